"""The strategies and routes that the settings name, before any strategy is built."""

from typing import Any

from scrapy.settings import BaseSettings

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.runtime.userregex import TIMEOUT, compile_pattern
from scrapy_extract.settings import as_dict, as_options, blaming

# Import paths, so that a crawl loads only the strategies that it uses.
TYPES = {
    "product": "scrapy_extract.strategies.builtin.ProductStrategy",
    "article": "scrapy_extract.strategies.builtin.ArticleStrategy",
    "list": "scrapy_extract.strategies.builtin.ListStrategy",
    "schema": "scrapy_extract.strategies.schema.SchemaStrategy",
    "regex": "scrapy_extract.strategies.regex.RegexStrategy",
    "llm": "scrapy_extract.strategies.llm.LLMStrategy",
    "semantic": "scrapy_extract.strategies.semantic.SemanticStrategy",
    "auto": "scrapy_extract.strategies.auto.AutoStrategy",
}
#: How the name ends of a strategy that is written out in another's ``detail``.
DETAIL = ".detail"


class Definitions:
    def __init__(self, settings: BaseSettings) -> None:
        with blaming("EXTRACT_STRATEGIES"):
            self.by_name = as_dict(settings.get("EXTRACT_STRATEGIES") or {})
        #: Where each stands in the settings.
        self.places = {name: f"EXTRACT_STRATEGIES[{name!r}]" for name in self.by_name}
        self.default = self._default(settings.get("EXTRACT_STRATEGY"))
        with blaming("EXTRACT_ROUTES"):
            routes = as_dict(settings.get("EXTRACT_ROUTES") or {})
            self.routes = [(compile_pattern(pattern), name) for pattern, name in routes.items()]

    def route(self, url: str) -> Any:
        """Give the name of the first route that matches, else that of the default."""
        names = (name for pattern, name in self.routes if pattern.search(url, timeout=TIMEOUT))
        return next(names, self.default)

    def options(self, name: Any) -> dict[str, Any]:
        """Give the options of a strategy from the settings, of a type, or of JSON or a dict."""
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
