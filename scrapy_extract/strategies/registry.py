"""Reading the strategies and routes in the settings, building them, and choosing among them."""

import inspect
from collections.abc import Collection
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.runtime.userregex import TIMEOUT, compile_pattern
from scrapy_extract.settings import as_class, as_dict, as_options, blaming
from scrapy_extract.strategies.base import Strategy

# Import paths, so that a crawl loads only the strategies that it uses.
TYPES = {
    "product": "scrapy_extract.strategies.builtin.ProductStrategy",
    "article": "scrapy_extract.strategies.builtin.ArticleStrategy",
    "list": "scrapy_extract.strategies.builtin.ListStrategy",
    "job": "scrapy_extract.strategies.things.JobStrategy",
    "event": "scrapy_extract.strategies.things.EventStrategy",
    "property": "scrapy_extract.strategies.things.PropertyStrategy",
    "recipe": "scrapy_extract.strategies.things.RecipeStrategy",
    "business": "scrapy_extract.strategies.things.BusinessStrategy",
    "schema": "scrapy_extract.strategies.schema.SchemaStrategy",
    "regex": "scrapy_extract.strategies.regex.RegexStrategy",
    "llm": "scrapy_extract.strategies.llm.LLMStrategy",
    "semantic": "scrapy_extract.strategies.semantic.SemanticStrategy",
    "auto": "scrapy_extract.strategies.auto.AutoStrategy",
}
#: How the name ends of a strategy that is written out in another's ``detail``.
DETAIL = ".detail"


class Definitions:
    """The strategies and routes that the settings name, before any strategy is built."""

    def __init__(self, settings: BaseSettings) -> None:
        with blaming("EXTRACT_STRATEGIES"):
            self.by_name = as_dict(settings.get("EXTRACT_STRATEGIES") or {})
        #: Where each is in the settings, for error messages.
        self.places = {name: f"EXTRACT_STRATEGIES[{name!r}]" for name in self.by_name}
        self.default = self._default(settings.get("EXTRACT_STRATEGY"))
        with blaming("EXTRACT_ROUTES"):
            routes = as_dict(settings.get("EXTRACT_ROUTES") or {})
            self.routes = [(compile_pattern(pattern), name) for pattern, name in routes.items()]

    def route(self, url: str) -> Any:
        """Return the name of the first route that matches, else that of the default."""
        names = (name for pattern, name in self.routes if pattern.search(url, timeout=TIMEOUT))
        return next(names, self.default)

    def options(self, name: Any) -> dict[str, Any]:
        """Return the options of a strategy from the settings, of a type, or of JSON or a dict."""
        if not isinstance(name, str):
            return as_options(name)
        if name in self.by_name or (name == "default" and self.default):
            return as_options(self.by_name[name if name in self.by_name else self.default])
        if name.endswith(DETAIL) and (own := self.options(name.removesuffix(DETAIL)).get("detail")):
            return self.options(own)
        if name not in TYPES and (name.endswith(DETAIL) or not set(name) & set(".{[")):
            raise ConfigError(unknown("strategy", name, [*self.by_name, *TYPES]))
        return as_options(name)

    def _default(self, given: Any) -> str | None:
        is_name = isinstance(given, str)
        if not given or (is_name and given in self.by_name):
            return given or None
        if "default" in self.by_name:
            raise ConfigError("EXTRACT_STRATEGIES: the name 'default' belongs to EXTRACT_STRATEGY")
        if self.by_name and is_name and given.isidentifier() and given not in TYPES:
            raise ConfigError(f"EXTRACT_STRATEGY: {unknown('strategy', given, self.by_name)}")
        self.by_name["default"], self.places["default"] = given, "EXTRACT_STRATEGY"
        return "default"


def build_strategy(definition: Any) -> Strategy:
    """Build a strategy from ``{"type": ..., **options}``, or from a type alone."""
    options = as_options(definition)
    kind = options.pop("type", None)
    if kind is None:
        raise ConfigError(f"it has no 'type'; the types are: {', '.join(TYPES)}")
    if isinstance(kind, str) and "." not in kind and kind not in TYPES:
        raise ConfigError(unknown("type", kind, TYPES))
    cls = as_class(TYPES.get(kind, kind) if isinstance(kind, str) else kind)
    if not issubclass(cls, Strategy) or (cls.run is Strategy.run and cls.arun is Strategy.arun):
        raise ConfigError(
            f"{cls.__name__} must subclass scrapy_extract.Strategy and define run() or arun()"
        )
    try:
        inspect.signature(cls).bind(**options)
    except TypeError as error:
        raise ConfigError(f"{cls.__name__}: {error}") from None
    return cls(**options)


class Strategies:
    """A crawl's strategies by name, and its routes."""

    def __init__(self, settings: BaseSettings, context: Context) -> None:
        self._definitions = Definitions(settings)
        definitions, places = self._definitions.by_name, self._definitions.places
        self.default = self._definitions.default
        self.by_name: dict[str, Strategy] = {}
        for name, definition in definitions.items():
            with blaming(places[name]):
                self._add(name, definition, definitions, context)
        for name in definitions:
            with blaming(places[name]):
                for strategy in self.with_details(name):
                    self._check_field_names(strategy)
        with blaming("EXTRACT_ROUTES"):
            for name in filter(None, (name for _, name in self._definitions.routes)):
                self[name]  # An unknown name stops the start.

    def _add(self, name: str, definition: Any, named: Collection[str], context: Context) -> None:
        strategy = self.by_name[name] = build_strategy(definition)
        strategy.name, strategy.context = name, context
        strategy.open()
        detail = strategy.detail
        if not detail or (isinstance(detail, str) and detail in named):
            return
        with blaming("detail"):
            if isinstance(detail, str) and detail.isidentifier() and detail not in TYPES:
                raise ConfigError(unknown("strategy", detail, [*named, *TYPES]))
            strategy.detail = name + DETAIL
            self._add(strategy.detail, detail, named, context)

    def with_details(self, name: str) -> list[Strategy]:
        """List a strategy, that of its detail pages, and so on."""
        chain = [self[name]]
        while chain[-1].detail:
            if (detail := self[chain[-1].detail]) in chain:
                raise ConfigError(f"detail: {detail.name!r} leads back to itself")
            chain.append(detail)
        return chain

    def tracked_chain(self, name: str) -> list[Strategy]:
        """Return :meth:`with_details` if one of those has the option ``track``."""
        chain = self.with_details(name)
        return chain if any(strategy.track for strategy in chain) else []

    def __getitem__(self, name: object) -> Strategy:
        if not isinstance(name, str) or name not in self.by_name:
            raise ConfigError(unknown("strategy", name, self.by_name))
        return self.by_name[name]

    def choose(self, url: str, wish: object = None) -> Strategy | None:
        """Pick by ``meta["extract"]``, else by the first route that matches, else the default."""
        if wish is None or wish is True:
            wish = self._definitions.route(url)
        return self[wish] if wish else None

    def _check_field_names(self, strategy: Strategy) -> None:
        """Raise ConfigError if an option names a field that no record can have."""
        known, own = [spec.name for spec in strategy.specs], strategy.field_names()
        is_a_detail = any(other.detail == strategy.name for other in self.by_name.values())
        if strategy.detail and own and strategy.detail_field not in own and not is_a_detail:
            raise ConfigError(f"detail_field: {unknown('field', strategy.detail_field, own)}")
        is_merged = is_a_detail or strategy.detail
        is_open = is_merged and not all(other.field_names() for other in self.by_name.values())
        if not known and own and not is_open:
            # A record may be merged from those of several strategies.
            known = [
                name
                for other in self.by_name.values()
                for name in (*other.field_names(), other.url_field)
                if name
            ]
        expected = [
            name if name in known else name.partition(".")[0] for name in strategy.expect.filled
        ]
        named = {"required": strategy.required, "unique": strategy.unique, "expect": expected}
        named["track"] = strategy.tracked
        for option, names in named.items():
            for name in names:
                if known and name not in known:
                    raise ConfigError(f"{option}: {unknown('field', name, dict.fromkeys(known))}")
