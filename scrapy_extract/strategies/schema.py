"""The ``schema`` strategy."""

from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record
from scrapy_extract.schema.explain import explain
from scrapy_extract.schema.schema import Schema, SchemaSource
from scrapy_extract.settings import blaming
from scrapy_extract.strategies.base import Strategy


class SchemaStrategy(Strategy):
    """Extracts with CSS, XPath or JMESPath selectors.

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
        with blaming("schema" if isinstance(schema, dict) else f"schema {str(schema)[:80]}"):
            self.schema = Schema(schema, self.specs, self.input)

    def run(self, page: Page) -> list[Record]:
        records, rejects = self.schema.run(page.narrow(self.scope))
        page.report(rejects)
        return self.finish(page, records)

    def field_names(self) -> list[str]:
        return self.schema.names

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        return list(explain(self.schema, page.narrow(self.scope)))

    def open(self) -> None:
        pass
