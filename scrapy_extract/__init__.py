"""Turn Scrapy responses into Items by a strategy chosen in settings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_extract.addon import Addon
    from scrapy_extract.errors import ConfigError, ExtractError, LearningError, PageError
    from scrapy_extract.extension import extract
    from scrapy_extract.page.chunkers import Chunker
    from scrapy_extract.page.page import Page
    from scrapy_extract.record import Record, Reject
    from scrapy_extract.strategies.base import Strategy
    from scrapy_extract.strategies.schema import SchemaStrategy

# Every `scrapy` command imports this package, so names are loaded when first used.
_MODULES = {
    "Addon": "addon",
    "Chunker": "page.chunkers",
    "ConfigError": "errors",
    "ExtractError": "errors",
    "LearningError": "errors",
    "Page": "page.page",
    "PageError": "errors",
    "Record": "record",
    "Reject": "record",
    "SchemaStrategy": "strategies.schema",
    "Strategy": "strategies.base",
    "extract": "extension",
}

__all__ = [
    "Addon",
    "Chunker",
    "ConfigError",
    "ExtractError",
    "LearningError",
    "Page",
    "PageError",
    "Record",
    "Reject",
    "SchemaStrategy",
    "Strategy",
    "extract",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
