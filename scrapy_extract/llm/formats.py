"""The strictest form of reply that a server takes for a schema."""

import logging

from scrapy_extract.context import Context
from scrapy_extract.llm.endpoint import Endpoint
from scrapy_extract.llm.prompt import Question
from scrapy_extract.record import digest
from scrapy_extract.settings import REPLY_FORMATS, Config

logger = logging.getLogger(__name__)


class Formats:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, str] = {}

    def choices(self, question: Question, endpoint: Endpoint, config: Config) -> tuple[str, ...]:
        """List the formats to try, in order."""
        possible = _possible(question)
        if config.llm_format != "auto":
            return (config.llm_format if config.llm_format in possible else possible[0],)
        return possible[possible.index(self._first(question, endpoint)) :]

    def remember(self, question: Question, endpoint: Endpoint, taken: str) -> None:
        if REPLY_FORMATS.index(taken) > REPLY_FORMATS.index(self._first(question, endpoint)):
            logger.info("%s takes these fields only with the format %r", endpoint.address, taken)
            self._known[key := _key(question, endpoint)] = taken
            self._context.store.put(key, taken)

    def _first(self, question: Question, endpoint: Endpoint) -> str:
        if (key := _key(question, endpoint)) not in self._known:
            self._known[key] = self._context.store.get(key) or _possible(question)[0]
        return self._known[key]


def _possible(question: Question) -> tuple[str, ...]:
    return REPLY_FORMATS if question.schema else REPLY_FORMATS[1:]


def _key(question: Question, endpoint: Endpoint) -> str:
    """A server may refuse one schema, such as a large one, and take others."""
    return f"format:{digest([endpoint.address, endpoint.model, question.schema]).hex()}"
