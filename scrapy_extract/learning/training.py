"""The records that candidates are tried on: labelled ones, and others from the same pages."""

from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.index import PageIndex
from scrapy_extract.record import is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field, Parent, compile_fields
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.convert import Conversion


class TrainingRecords:
    def __init__(self, parts: list[tuple[PageIndex, Scopes]], *, is_json: bool = False) -> None:
        self._parts = [(Run(index.page, index.tree), scopes) for index, scopes in parts]
        self.is_json = is_json
        self.nodes = [node for _, scopes in parts for node in scopes.nodes]
        self.indexes = [index for index, scopes in parts for _ in scopes.nodes]
        self._places = {id(node): place for place, node in enumerate(self.nodes)}

    def place_of(self, node: Any) -> int:
        return self._places[id(node)]

    def read(self, keys: dict[str, Any]) -> list[Any]:
        """Give the texts that a field's keys find in each record."""
        if not (field := self._compile(keys)):
            return [None] * len(self.nodes)
        values = (value for run, scopes in self._parts for value in run.values(field, scopes))
        return [None if is_blank(value) else value for value in values]

    def elements(self, keys: dict[str, Any]) -> list[list[Element]]:
        field = self._compile(keys)
        if not field or field.is_json:
            return [[] for _ in self.nodes]
        return [found for run, scopes in self._parts for found in run.elements(field, scopes)]

    def convert(self, values: list[Any], keys: dict[str, Any]) -> list[Any]:
        if "as" not in keys:
            return values
        conversion = Conversion(keys["as"], keys.get("locale"), keys.get("format"))
        converted: list[Any] = []
        for run, scopes in self._parts:
            own = values[len(converted) : len(converted) + len(scopes.nodes)]
            converted += conversion.apply(own, run.page.origin, "", [], is_data=self.is_data(keys))
        return converted

    def is_data(self, keys: dict[str, Any]) -> bool:
        return self.is_json or "input" in keys or "jmespath" in keys

    def _compile(self, keys: dict[str, Any]) -> Field | None:
        try:
            return compile_fields([{"name": "value", **keys}], Parent(is_json=self.is_json))[0]
        except ConfigError:
            return None
