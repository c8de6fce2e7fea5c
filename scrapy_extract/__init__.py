"""Turn Scrapy responses into Items by a strategy chosen in settings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_extract.addon import Addon
    from scrapy_extract.builtin.pager import next_page
    from scrapy_extract.drift.repair import repair_schema
    from scrapy_extract.errors import (
        ConfigError,
        ExtractError,
        FatalError,
        LearningError,
        LearningWarning,
        PageError,
    )
    from scrapy_extract.extension import extract
    from scrapy_extract.learning.learn import learn_schema
    from scrapy_extract.page.chunkers import Chunker
    from scrapy_extract.page.page import Page
    from scrapy_extract.patterns.builtin import Pattern
    from scrapy_extract.record import Record, Reject
    from scrapy_extract.strategies.auto import AutoStrategy
    from scrapy_extract.strategies.base import Strategy
    from scrapy_extract.strategies.builtin import ArticleStrategy, ListStrategy, ProductStrategy
    from scrapy_extract.strategies.generate import (
        agenerate_schema,
        generate_pattern,
        generate_schema,
    )
    from scrapy_extract.strategies.llm import LLMStrategy
    from scrapy_extract.strategies.regex import RegexStrategy
    from scrapy_extract.strategies.schema import SchemaStrategy
    from scrapy_extract.strategies.semantic import SemanticStrategy

# Every `scrapy` command imports this package, so names are loaded when first used.
_MODULES = {
    "Addon": "addon",
    "ArticleStrategy": "strategies.builtin",
    "AutoStrategy": "strategies.auto",
    "Chunker": "page.chunkers",
    "ConfigError": "errors",
    "ExtractError": "errors",
    "FatalError": "errors",
    "LLMStrategy": "strategies.llm",
    "LearningError": "errors",
    "LearningWarning": "errors",
    "ListStrategy": "strategies.builtin",
    "Page": "page.page",
    "PageError": "errors",
    "Pattern": "patterns.builtin",
    "ProductStrategy": "strategies.builtin",
    "Record": "record",
    "RegexStrategy": "strategies.regex",
    "Reject": "record",
    "SchemaStrategy": "strategies.schema",
    "SemanticStrategy": "strategies.semantic",
    "Strategy": "strategies.base",
    "agenerate_schema": "strategies.generate",
    "extract": "extension",
    "generate_pattern": "strategies.generate",
    "generate_schema": "strategies.generate",
    "learn_schema": "learning.learn",
    "next_page": "builtin.pager",
    "repair_schema": "drift.repair",
}

__all__ = [
    "Addon",
    "ArticleStrategy",
    "AutoStrategy",
    "Chunker",
    "ConfigError",
    "ExtractError",
    "FatalError",
    "LLMStrategy",
    "LearningError",
    "LearningWarning",
    "ListStrategy",
    "Page",
    "PageError",
    "Pattern",
    "ProductStrategy",
    "Record",
    "RegexStrategy",
    "Reject",
    "SchemaStrategy",
    "SemanticStrategy",
    "Strategy",
    "agenerate_schema",
    "extract",
    "generate_pattern",
    "generate_schema",
    "learn_schema",
    "next_page",
    "repair_schema",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
