"""Running a field's keys on the records that a schema is learned from."""

from collections.abc import Collection
from statistics import fmean
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.index import PageIndex
from scrapy_extract.record import Record, as_list, is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field, Parent, compile_fields
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.selectors.text import BLOCKS, Element, text_of

_NAME = "value"


class TrainingRecords:
    """The records that candidates are tried on: labelled ones, and others from the same pages."""

    def __init__(self, parts: list[tuple[PageIndex, Scopes]], *, is_json: bool = False) -> None:
        self._parts = [(Run(index.page, index.tree), scopes) for index, scopes in parts]
        self.is_json = is_json
        self.nodes = [node for _, scopes in parts for node in scopes.nodes]
        self.indexes = [index for index, scopes in parts for _ in scopes.nodes]
        self._places = {id(node): place for place, node in enumerate(self.nodes)}

    def place_of(self, node: Any) -> int:
        return self._places[id(node)]

    def read(self, keys: dict[str, Any]) -> list[Any]:
        """Return the texts that a field's keys find in each record."""
        if not (field := self._compile(keys)):
            return [None] * len(self.nodes)
        values = (value for run, scopes in self._parts for value in run.values(field, scopes))
        return [None if is_blank(value) else value for value in values]

    def values(self, keys: dict[str, Any]) -> list[Any]:
        """Return each record's value as a schema would give it: mapped, converted or by default."""
        records: list[Record] = []
        field = self._compile(keys)
        for run, scopes in self._parts:
            own = [Record() for _ in scopes.nodes]
            run.fill([field] if field else [], scopes, own)
            records += own
        return [None if is_blank(value := record.get(_NAME)) else value for record in records]

    def elements(self, keys: dict[str, Any]) -> list[list[Element]]:
        field = self._compile(keys)
        if not field or field.is_json:
            return [[] for _ in self.nodes]
        return [found for run, scopes in self._parts for found in run.elements(field, scopes)]

    def is_data(self, keys: dict[str, Any]) -> bool:
        return self.is_json or "input" in keys or "jmespath" in keys

    def is_shown(self, keys: dict[str, Any]) -> bool:
        """Tell whether these keys read the page's text, or the moment that a <time> stands for."""
        if self.is_data(keys) or keys.get("attribute", "datetime") != "datetime":
            return False
        return not any(own[0].tag == "title" for own in self.elements(keys) if own)

    def doubts(self, keys: dict[str, Any], given: Collection[int]) -> dict[str, float]:
        """Return the evidence against a selector that gives the examples at these places."""
        if self.is_data(keys):
            return {}
        found = self.read(keys | {"multiple": True})
        counts = [len(set(map(str, as_list(own)))) for own in found]
        fewest = min(counts[place] for place in given)
        # Being the first of several different matches is only a position. In a row with fewer
        # matches than the examples have, the first may well be another of them.
        crowded = (fmean(count > 1 for count in counts) * 4 + (max(counts) > 1)) / 5
        doubts = {"first_of_several": crowded + 4 * fmean(0 < count < fewest for count in counts)}
        if len(given) < len(found) and "attribute" not in keys:
            # Beside the tag that holds the value, other rows may have a badge or a note.
            firsts = [own[0] if own else None for own in self.elements(keys)]
            if all(_only_wraps(firsts[place]) for place in given):
                others = (it for it in firsts if it is not None and len(it))
                doubts["amid_other_text"] = 3 * fmean([not _only_wraps(it) for it in others])
        if keys.get("struck") and self.nodes[0].getparent() is None:
            # On a page with no sale, the first struck-out match may be a recommendation's.
            matches = self.elements(keys | {"struck": None})
            doubts["other_record"] = any(
                index.is_aside(found[-1])
                for index, found in zip(self.indexes, matches, strict=True)
                if found
            )
        return doubts

    def _compile(self, keys: dict[str, Any]) -> Field | None:
        try:
            return compile_fields([{"name": _NAME, **keys}], Parent(is_json=self.is_json))[0]
        except ConfigError:
            return None


def _only_wraps(element: Element | None) -> bool:
    """Tell whether all of an element's text stands in one inline tag inside it."""
    if element is None:
        return False
    inner = (it for it in element.iterdescendants("*") if it.tag not in BLOCKS)
    return text_of(element) in map(text_of, inner)
