"""Back-pressure: downloads wait while the model has enough to do."""

import asyncio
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

    async def admit(self, page: object, *, needs_model: bool) -> None:
        """Wait for room. Only work in hand is waited for, so a hold always ends."""
        while self._busy and max(self._busy, len(self._admitted)) >= self._limit:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        if needs_model:
            self._admitted.add(page)

    def release(self, page: object) -> None:
        self._admitted.discard(page)

    @contextmanager
    def working(self) -> Iterator[None]:
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
