"""Turn Scrapy responses into Items by a strategy chosen in settings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_extract.addon import Addon as Addon
    from scrapy_extract.builtin.pager import next_page as next_page
    from scrapy_extract.drift.repair import repair_schema as repair_schema
    from scrapy_extract.errors import ConfigError as ConfigError
    from scrapy_extract.errors import ExtractError as ExtractError
    from scrapy_extract.errors import FatalError as FatalError
    from scrapy_extract.errors import LearningError as LearningError
    from scrapy_extract.errors import LearningWarning as LearningWarning
    from scrapy_extract.errors import PageError as PageError
    from scrapy_extract.extension import extract as extract
    from scrapy_extract.learning.learn import learn_schema as learn_schema
    from scrapy_extract.page.chunks.chunkers import Chunker as Chunker
    from scrapy_extract.page.page import Page as Page
    from scrapy_extract.patterns.builtin import Pattern as Pattern
    from scrapy_extract.record import Record as Record
    from scrapy_extract.record import Reject as Reject
    from scrapy_extract.strategies.auto import AutoStrategy as AutoStrategy
    from scrapy_extract.strategies.base import Strategy as Strategy
    from scrapy_extract.strategies.builtin import ArticleStrategy as ArticleStrategy
    from scrapy_extract.strategies.builtin import ListStrategy as ListStrategy
    from scrapy_extract.strategies.builtin import ProductStrategy as ProductStrategy
    from scrapy_extract.strategies.generate import agenerate_schema as agenerate_schema
    from scrapy_extract.strategies.generate import generate_pattern as generate_pattern
    from scrapy_extract.strategies.generate import generate_schema as generate_schema
    from scrapy_extract.strategies.llm import LLMStrategy as LLMStrategy
    from scrapy_extract.strategies.regex import RegexStrategy as RegexStrategy
    from scrapy_extract.strategies.schema import SchemaStrategy as SchemaStrategy
    from scrapy_extract.strategies.semantic import SemanticStrategy as SemanticStrategy
    from scrapy_extract.strategies.things import BusinessStrategy as BusinessStrategy
    from scrapy_extract.strategies.things import EventStrategy as EventStrategy
    from scrapy_extract.strategies.things import ItemStrategy as ItemStrategy
    from scrapy_extract.strategies.things import JobStrategy as JobStrategy
    from scrapy_extract.strategies.things import PropertyStrategy as PropertyStrategy
    from scrapy_extract.strategies.things import RecipeStrategy as RecipeStrategy

# Every `scrapy` command imports this package, so names are loaded when first used.
_MODULES = {
    "Addon": "addon",
    "ArticleStrategy": "strategies.builtin",
    "AutoStrategy": "strategies.auto",
    "BusinessStrategy": "strategies.things",
    "Chunker": "page.chunks.chunkers",
    "ConfigError": "errors",
    "EventStrategy": "strategies.things",
    "ExtractError": "errors",
    "FatalError": "errors",
    "ItemStrategy": "strategies.things",
    "JobStrategy": "strategies.things",
    "LLMStrategy": "strategies.llm",
    "LearningError": "errors",
    "LearningWarning": "errors",
    "ListStrategy": "strategies.builtin",
    "Page": "page.page",
    "PageError": "errors",
    "Pattern": "patterns.builtin",
    "ProductStrategy": "strategies.builtin",
    "PropertyStrategy": "strategies.things",
    "RecipeStrategy": "strategies.things",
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

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
