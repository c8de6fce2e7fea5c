"""``scrapy extract --dry-run``: what a model would cost, with no call to it."""

from typing import Any

from scrapy.settings import BaseSettings

from scrapy_extract.commands.base import FOLLOWING
from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError
from scrapy_extract.llm.budget import allowance, cost
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.strategies.auto import AutoStrategy
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.llm import LLMStrategy
from scrapy_extract.strategies.registry import build_strategy


def with_estimate(definition: dict[str, Any], settings: BaseSettings) -> dict[str, Any] | None:
    """Put an Estimate in the place of the first strategy that calls a model, if there is one."""
    if _model_reader(definition, Context(settings)):
        return {"type": Estimate, "of": definition}
    detail = definition.get("detail") and with_estimate(definition["detail"], settings)
    return definition | {"detail": detail} if detail else None


def _model_reader(definition: dict[str, Any], context: Context) -> LLMStrategy | None:
    strategy = build_strategy(definition)
    strategy.context = context
    does_without = isinstance(strategy, AutoStrategy) and not strategy.has_model
    if does_without or not isinstance(strategy, LLMStrategy):
        return None
    if not strategy.config.llm_model:
        raise ConfigError("a dry run needs the model's name: -s EXTRACT_LLM_MODEL=...")
    return strategy


class Estimate(Strategy):
    """Counts the calls and tokens that another strategy would spend on its pages."""

    def __init__(self, of: dict[str, Any]) -> None:
        super().__init__()
        self._definition = of
        self._pages: list[list[int]] = []

    def open(self) -> None:
        reader = _model_reader(self._definition, self.context)
        assert reader
        self._reader = reader

    def run(self, page: PageSource) -> list[Any]:
        self._pages.append(self._reader.call_sizes(Page.of(page)))
        # With no record at all, the page would be listed as empty.
        return [{}]

    def summary(self) -> str:
        model, url = self._reader.config.llm_model, self._reader.config.llm_base_url
        sent = [tokens for calls in self._pages for tokens in calls]
        costs = [cost(model, url, tokens, allowance(tokens)) for tokens in sent]
        known = [dollars for dollars in costs if dollars is not None]
        price = f"about ${sum(known):.4f}" if known else "no known price"
        lines = [
            f"Pages: {len(self._pages):,}. Calls: {len(sent):,}. Input tokens: {sum(sent):,}. "
            f"Output tokens allowed for: {sum(map(allowance, sent)):,}. Cost with {model}: {price}."
        ]
        if self._definition["type"] == "auto":
            lines.append("This counts every page, while auto stops calling once it has a schema.")
        if more := [pages for option, pages in FOLLOWING.items() if self._definition.get(option)]:
            lines.append(f"Not counted, as the model's answers decide them: {', '.join(more)}.")
        return "\n".join(lines)
