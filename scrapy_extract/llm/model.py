"""A model as strategies use it: cached, scheduled, and asked once more after a bad reply."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakSet

from scrapy.utils.asyncio import is_asyncio_available

from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError
from scrapy_extract.llm.budget import cost
from scrapy_extract.llm.client import Endpoint
from scrapy_extract.llm.faults import TooLongError
from scrapy_extract.llm.prompt import BadReplyError, Question
from scrapy_extract.llm.scheduler import CallScheduler
from scrapy_extract.record import digest
from scrapy_extract.settings import Config

#: Cached for a text that had to be split, so that only its halves are looked up.
_TOO_LONG = "\0too long"
#: The note in a cache that version 1 never wrote to, and the pattern of a reply's key.
_NO_VERSION_1, _REPLY_KEY = "replies:2", "[0-9a-f]" * 32
_POLL_SECONDS = 0.02


def _may_have_version_1(context: Context) -> bool:
    """Tell whether a cache may hold replies of version 1. A new one gets a note that it cannot."""
    store = context.store
    if not store.get(_NO_VERSION_1):
        if store.has_key_like(_REPLY_KEY):
            # Another worker may have written the note, and then a reply, since it was read.
            return not store.get(_NO_VERSION_1)
        store.put(_NO_VERSION_1, "only")
    return False


class Model:
    def __init__(self, context: Context, config: Config) -> None:
        self._context = context
        self._config = config
        self._endpoint = endpoint = Endpoint.from_config(config)
        if context.spider and not is_asyncio_available():
            raise ConfigError("a model needs asyncio; remove TWISTED_REACTOR from the settings")
        if config.llm_budget_usd and cost(endpoint.model, endpoint.address, 1, 1) is None:
            raise ConfigError(
                "EXTRACT_LLM_BUDGET_USD cannot be kept, as the price of "
                f"{endpoint.model!r} is not known; "
                "use EXTRACT_LLM_BUDGET_TOKENS"
            )
        self._scheduler = context.shared(CallScheduler)

    async def ask(self, question: Question, check: Callable[[str], object]) -> str:
        """Return the reply, and ask once more if ``check`` raises BadReplyError for it.

        A second bad reply is returned for the caller to salvage, and is not cached.
        """
        if (cached := self.cached(question)) is not None:
            self._context.count("extract/llm/cache_hits", 1)
        if cached == _TOO_LONG:
            raise TooLongError("the text is too long for the model", lasts=False)
        reply = cached or await self._scheduler.ask(question, self._endpoint, self._config)
        try:
            check(reply)
        except BadReplyError as error:
            again = question.again(str(error))
            reply = await self._scheduler.ask(again, self._endpoint, self._config)
            try:
                check(reply)
            except BadReplyError:
                return reply
        if reply != cached:
            self._cache(question, reply)
        return reply

    def has_old_replies(self) -> bool:
        """Tell whether replies may be cached under the questions of version 1."""
        return self._config.llm_cache and self._context.shared(_may_have_version_1)

    def note_too_long(self, question: Question) -> None:
        """Cache that a text must be split. Call it only once its halves are answered."""
        self._cache(question, _TOO_LONG)

    def cached(self, question: Question) -> str | None:
        return self._context.store.get(self.key(question)) if self._config.llm_cache else None

    def _cache(self, question: Question, reply: str) -> None:
        if self._config.llm_cache:
            # A new cache must have its note before its first reply.
            self._context.shared(_may_have_version_1)
            self._context.store.put(self.key(question), reply)

    def key(self, question: Question) -> str:
        """Hash all that shapes the answer."""
        endpoint = self._endpoint
        params = sorted(self._config.llm_params.items()) + sorted(endpoint.query.items())
        asked = [question.system, question.text, question.schema]
        return digest([endpoint.address, endpoint.model, params, *asked]).hex()

    async def close(self) -> None:
        await self._scheduler.close()


class Backlog:
    """Counts the pages that are with the model or on their way, so that downloads can wait."""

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
