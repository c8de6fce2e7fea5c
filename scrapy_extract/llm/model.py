"""A model as strategies use it: cached, governed, and asked once more after a bad reply."""

from collections.abc import Callable
from typing import TypeVar

from scrapy.utils.asyncio import is_asyncio_available

from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError, PageError
from scrapy_extract.llm.budget import cost
from scrapy_extract.llm.client import Endpoint, TooLongError
from scrapy_extract.llm.prompt import BadReplyError, Question
from scrapy_extract.llm.scheduler import CallScheduler
from scrapy_extract.record import digest
from scrapy_extract.settings import Config

_T = TypeVar("_T")

# Stands in the cache for a text that had to be split, so that only its halves are looked up.
_TOO_LONG = "\0too long"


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

    async def ask(
        self,
        question: Question,
        read: Callable[[str], _T],
        salvage: Callable[[str], _T] | None = None,
    ) -> _T:
        """Return what ``read`` makes of the reply. ``salvage`` reads a second bad reply."""
        if (cached := self.cached(question)) is not None:
            self._context.count("extract/llm/cache_hits", 1)
            if cached == _TOO_LONG:
                raise TooLongError("the text is too long for the model", lasts=False)
            return read(cached)
        try:
            reply = await self._scheduler.ask(question, self._endpoint, self._config)
            try:
                answer = read(reply)
            except BadReplyError as error:
                reply = await self._scheduler.ask(
                    question.again(str(error)), self._endpoint, self._config
                )
                try:
                    answer = read(reply)
                except BadReplyError:
                    return (salvage or read)(reply)
        except BadReplyError as error:
            raise PageError(f"the model's reply was not usable twice: {error}") from None
        self.cache(question, reply)
        return answer

    @property
    def has_cache(self) -> bool:
        return self._config.llm_cache

    def note_too_long(self, question: Question) -> None:
        """Call it once the text's halves are answered, so that this verdict never loses a page."""
        self.cache(question, _TOO_LONG)

    def cached(self, question: Question) -> str | None:
        return self._context.store.get(self.key(question)) if self._config.llm_cache else None

    def cache(self, question: Question, reply: str) -> None:
        if self._config.llm_cache:
            self._context.store.put(self.key(question), reply)

    def key(self, question: Question) -> str:
        """Hash all that shapes the answer."""
        params = sorted(self._config.llm_params.items()) + sorted(self._endpoint.query.items())
        return digest(
            [
                self._endpoint.address,
                self._endpoint.model,
                params,
                question.system,
                question.text,
                question.schema,
            ]
        ).hex()

    async def close(self) -> None:
        await self._scheduler.close()
