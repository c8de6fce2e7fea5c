"""Back-pressure: downloads wait while the model has enough to do."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from scrapy_extract.context import Context

_POLL_SECONDS = 0.02


class Backlog:
    """Counts the pages that are on their way to the model, or with it."""

    def __init__(self, context: Context) -> None:
        # One page more than the model takes at once keeps it from ever waiting.
        self._limit = context.config.llm_concurrency + 1
        self._admitted: WeakSet[object] = WeakSet()
        self._busy = 0
        self._last_busy: float | None = None

    async def admit(self, page: object, *, needs_model: bool) -> None:
        """Wait for room. Only work in hand is waited for, so a hold always ends."""
        if needs_model and self._last_busy is None:
            self._last_busy = time.monotonic()
        while self._is_full():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        if needs_model:
            self._admitted.add(page)

    def _is_full(self) -> bool:
        # A page that was let through takes a moment to reach the model.
        was_just_busy = self._last_busy is not None and time.monotonic() - self._last_busy < 1
        is_busy = bool(self._busy) or was_just_busy
        return is_busy and max(self._busy, len(self._admitted)) >= self._limit

    def release(self, page: object) -> None:
        self._admitted.discard(page)

    @contextmanager
    def working(self) -> Iterator[None]:
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self._last_busy = time.monotonic()
