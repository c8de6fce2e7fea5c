"""The ``schema`` strategy."""

from typing import Any

from scrapy_extract.adaptive.controller import ON_DRIFT, Watch
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.learning.profile import Profile
from scrapy_extract.learning.structure import site_of
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record
from scrapy_extract.schema.explain import explain
from scrapy_extract.schema.schema import Schema, SchemaSource
from scrapy_extract.settings import blaming
from scrapy_extract.strategies.base import Strategy

#: A schema that runs on more sites than this is a general one, which no redesign breaks.
MAX_WATCHED_SITES = 20


class SchemaStrategy(Strategy):
    """Extracts with CSS, XPath or JMESPath selectors. In a crawl, it watches for drift.

    >>> schema = {"baseSelector": "li", "fields": [{"name": "price", "as": "float"}]}
    >>> SchemaStrategy(schema).run(Page("<ul><li>£4.50</li></ul>"))
    [{'price': 4.5}]
    """

    def __init__(
        self, schema: SchemaSource | None = None, *, on_drift: str = "warn", **options: Any
    ) -> None:
        super().__init__(**options)
        if schema is None:
            raise ConfigError("the option 'schema' is missing")
        if on_drift not in ON_DRIFT:
            raise ConfigError(unknown("on_drift", on_drift, ON_DRIFT))
        with blaming("schema"):
            self.schema = Schema(schema, self.specs, self.input)
            if "profile" in self.schema.source and on_drift != "off":
                Profile.load(self.schema.source["profile"] or {})
        if self.url_field in self.schema.names:
            raise ConfigError(f"url_field: the schema has a field {self.url_field!r} of its own")
        self._on_drift = on_drift
        self._is_watching = False
        self._watches: dict[str, Watch] = {}

    def open(self) -> None:
        self._is_watching = self._on_drift != "off"

    def run(self, page: Page) -> list[Record]:
        page = page.narrow(self.scope)
        if self._is_watching and (watch := self._watch(site_of(page.url))):
            return [
                record
                for source, records in watch.run(page)
                for record in self.finish(source, records)
            ]
        records, rejects = self.schema.run(page)
        page.report(rejects)
        return self.finish(page, records)

    async def close(self) -> None:
        for watch in self._watches.values():
            watch.close()

    def field_names(self) -> list[str]:
        return self.schema.names

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        return list(explain(self.schema, page.narrow(self.scope)))

    def _watch(self, site: str) -> Watch | None:
        if site not in self._watches and len(self._watches) < MAX_WATCHED_SITES:
            self._watches[site] = Watch(
                self.schema, self.specs, self._on_drift, self.context, self.name, site
            )
        return self._watches.get(site)
