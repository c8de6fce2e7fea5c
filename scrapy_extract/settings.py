"""The ``EXTRACT_*`` settings, read and checked once."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings, Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.misc import load_object
from scrapy.utils.project import ENVVAR, data_path, get_project_settings

from scrapy_extract.errors import ConfigError, near_miss, unknown
from scrapy_extract.runtime.files import parse_json, project_path

STRATEGY_SETTINGS = ("EXTRACT_STRATEGY", "EXTRACT_STRATEGIES", "EXTRACT_ROUTES")

#: The forms in which a model may be asked to reply, the strictest first.
REPLY_FORMATS = ("json_schema", "json_object", "text")

_POSITIVE = ("chunk_tokens", "llm_concurrency", "llm_timeout")
_TRUE, _FALSE = ("1", "true", "on", "yes"), ("0", "false", "off", "no")


@dataclass(frozen=True)
class Config:
    """Each attribute is the setting of the same name, in capitals after ``EXTRACT_``."""

    chunker: Any = "blocks"
    chunk_tokens: int = 4000
    chunk_overlap: int = 200
    tokenizer: str = ""
    llm_model: str = ""
    llm_base_url: str = field(default="", repr=False)
    llm_api_key: str = field(default="", repr=False)
    llm_headers: dict[str, str] = field(default_factory=dict, repr=False)
    llm_format: str = "auto"
    llm_concurrency: int = 4
    llm_timeout: float = 120
    llm_retry_times: int = 3
    llm_requests_per_minute: int = 0
    llm_tokens_per_minute: int = 0
    llm_budget_tokens: int = 5_000_000
    llm_budget_usd: float = 0
    llm_params: dict[str, Any] = field(default_factory=dict)
    llm_cache: bool = True
    max_page_bytes: int = 32 * 1024 * 1024
    dir: str = ""
    store: str = field(default="", repr=False)
    history: str = ""
    report: str = ""
    retry: bool = False

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> "Config":
        if misspelt := misspelt_settings(settings):
            name, match = misspelt.popitem()
            raise ConfigError(f"unknown setting {name}; did you mean {match}?")
        config = cls()
        for name in _TYPES:
            with blaming(setting_name(name)):
                config = config.override(**{name: settings.get(setting_name(name))})
        return config

    def override(self, **values: Any) -> "Config":
        """Return a copy with these values, leaving alone any that is None."""
        return replace(
            self,
            **{name: _checked(name, value) for name, value in values.items() if value is not None},
        )

    @property
    def folder(self) -> Path:
        if self.dir:
            return project_path(self.dir)
        # Scrapy's making of .scrapy fails if another crawl makes it at the same moment.
        with suppress(NotConfigured, OSError):
            data_path("extract")
        # It also fails in a read-only project, and with no scrapy.cfg, as under Scrapyd.
        with suppress(NotConfigured, OSError):
            return Path(data_path("extract")).absolute()
        return project_path(".scrapy/extract").absolute()


_TYPES = {entry.name: entry.type for entry in fields(Config)}


def setting_name(attribute: str) -> str:
    return f"EXTRACT_{attribute.upper()}"


SETTINGS = (*STRATEGY_SETTINGS, *map(setting_name, _TYPES))


def misspelt_settings(settings: BaseSettings) -> dict[str, str]:
    """Map near misses to the settings that were meant. Other names may be the user's own."""
    endings = {name.removeprefix("EXTRACT_"): name for name in SETTINGS}
    return {
        name: endings[match]
        for name in map(str, settings)
        if name not in SETTINGS
        and name.upper().startswith("EXTRACT_")
        and (match := near_miss(name.partition("_")[2], endings, cutoff=0.75))
    }


def is_wanted(settings: BaseSettings) -> bool:
    """Tell whether the user set a strategy, or tried to."""
    meant = misspelt_settings(settings).values()
    return any(settings.get(name) or name in meant for name in STRATEGY_SETTINGS)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put the name of a setting or option before any ConfigError raised inside."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None


def as_dict(value: Any) -> dict[Any, Any]:
    """Read a dict setting, which after ``-s`` is JSON text."""
    if isinstance(value, str):
        value = parse_json(value, "the text")
    if not isinstance(value, Mapping):
        raise ConfigError(f"it must be a dict, not {type(value).__name__}")
    return dict(value)


def as_options(definition: Any) -> dict[str, Any]:
    """Read ``{"type": ..., **options}``, or a type alone."""
    is_dict = isinstance(definition, Mapping) or str(definition).lstrip().startswith(("{", "["))
    return as_dict(definition) if is_dict else {"type": definition}


def as_names(value: Any) -> tuple[str, ...]:
    """Read a list of names, or one text with commas between them."""
    names = value.split(",") if isinstance(value, str) else value or ()
    if not isinstance(names, list | tuple | set) or not all(
        isinstance(name, str) for name in names
    ):
        raise ConfigError(f"it must be a list of names, not {value!r}")
    return tuple(name.strip() for name in names if name.strip())


def as_class(value: Any) -> type:
    """Read a class, or its import path."""
    try:
        loaded = load_object(value) if isinstance(value, str) else value
    except (ImportError, NameError, ValueError) as error:
        raise ConfigError(f"cannot import {value!r}: {error}") from None
    if not isinstance(loaded, type):
        raise ConfigError(f"it must be a class or its import path, not {value!r}")
    return loaded


def as_number(value: Any, kind: type = float, *, positive: bool = False) -> Any:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf or (positive and not number) or kind(number) != number:
        noun = "whole number" if kind is int else "number"
        raise ConfigError(
            f"it must be a {noun} {'above 0' if positive else 'of 0 or more'}, not {value!r}"
        )
    return kind(number)


def as_bool(value: Any) -> bool:
    if str(value).lower() not in _TRUE + _FALSE:
        raise ConfigError(f"it must be True or False, not {value!r}")
    return str(value).lower() in _TRUE


def _checked(name: str, value: Any) -> Any:
    kind = _TYPES[name]
    if kind is int or kind is float:
        return as_number(value, kind, positive=name in _POSITIVE)
    if kind is bool:
        return as_bool(value)
    if name == "llm_format":
        choices = ("auto", *REPLY_FORMATS)
        if (value := str(value).strip().lower() or "auto") not in choices:
            raise ConfigError(unknown("format", value, choices))
    if kind is str:
        return str(value).strip()
    return value if kind is Any else as_dict(value)


def settings_here() -> Settings:
    """Return the settings of the project around the working folder, and leave no trace of it."""
    was_set = ENVVAR in os.environ
    try:
        return get_project_settings()
    finally:
        if not was_set:
            os.environ.pop(ENVVAR, None)


def spider_names(settings: BaseSettings) -> list[str]:
    return get_spider_loader(settings).list()


def spider_settings(settings: BaseSettings, spider: str | None) -> BaseSettings:
    """Return a copy of the project's settings, with the named spider's own."""
    own = settings.copy()
    if spider:
        loader = get_spider_loader(settings)
        if spider not in loader.list():
            raise ConfigError(unknown("spider", spider, loader.list()))
        loader.load(spider).update_settings(own)
    return own
