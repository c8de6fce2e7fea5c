"""``scrapy extract --dry-run``: what a model would cost, with no call to it."""

from collections import Counter
from typing import Any

from scrapy.http import Response

from scrapy_extract.commands.base import SourcesCommand
from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.log import print_out
from scrapy_extract.strategies.auto import AutoStrategy
from scrapy_extract.strategies.llm import LLMStrategy
from scrapy_extract.strategies.registry import build_strategy


def print_estimate(command: SourcesCommand, sources: list[str], definition: dict[str, Any]) -> None:
    strategy = build_strategy(definition)
    strategy.context = Context(command.settings)
    strategy = strategy.reader if isinstance(strategy, AutoStrategy) else strategy
    if not isinstance(strategy, LLMStrategy):
        print_out("This strategy calls no model: 0 tokens, $0.")
        return
    if not strategy.config.llm_model:
        raise ConfigError("a dry run needs the model's name: -s EXTRACT_LLM_MODEL=...")
    totals: Counter[str] = Counter()

    async def handle(response: Response) -> list[Any]:
        totals.update(strategy.estimate(command.page_of(response)), pages=1)
        return []

    command.crawl(sources, handle)
    cost = f"about ${totals['cost_usd']:.4f}" if "cost_usd" in totals else "no known price"
    print_out(
        f"Pages: {totals['pages']:,}. Calls: {totals['calls']:,}. Input tokens: "
        f"{totals['input_tokens']:,}. "
        f"Output tokens allowed for: {totals['output_tokens']:,}. "
        f"Cost with {strategy.config.llm_model}: {cost}."
    )
