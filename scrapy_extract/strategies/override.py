"""The option ``override``: schema fields that replace or add to a built-in strategy's own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.errors import ConfigError
from scrapy_extract.items import FieldSpec
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field, Parent, compile_fields, filter_for
from scrapy_extract.schema.keys import FIELD_KEYS, check_keys
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.stock import is_in_stock

#: A field that is replaced keeps its type, unless its own keys say otherwise.
_TYPES = {
    **dict.fromkeys(("price", "max_price", "regular_price", "salary_min", "salary_max"), "decimal"),
    **dict.fromkeys(("url", "canonical_url", "image", "images"), "url"),
    **dict.fromkeys(("published", "modified", "date", "date_posted", "valid_through"), "date"),
    "currency": "currency_code",
    **dict.fromkeys(("start", "end"), "datetime"),
    **dict.fromkeys(("in_stock", "remote"), "bool"),
    **dict.fromkeys(("rating", "bathrooms", "area"), "float"),
    **dict.fromkeys(("prep_time", "cook_time", "total_time"), "minutes"),
    **dict.fromkeys(("review_count", "bedrooms"), "int"),
}
_LISTS = ("images", "breadcrumbs", "authors", "ingredients", "instructions", "opening_hours")
_SELECTOR_KEYS: dict[str, dict[str, bool]] = {
    "price": {"struck": False},
    **{name: {"multiple": True} for name in _LISTS},
}
#: With none of these, a field would be the text of the whole page.
_SOURCES = ("selector", "value", "expression", "function", "input", "column", "source", "attribute")
_OUTDATED = "it does not go with the value from 'override'"


class Override:
    """Runs the fields on a page, or on each row of a list. Expressions may read ``own_names``."""

    def __init__(
        self, entries: object, own_names: Iterable[str], renamed: Mapping[str, str]
    ) -> None:
        """``renamed`` maps the names that the user gave to built-in fields to their own."""
        if not isinstance(entries, list | tuple) or not all(
            isinstance(it, Mapping) for it in entries
        ):
            raise ConfigError('it must be a list of fields, as in [{"name": ..., "selector": ...}]')
        entries = [_completed(entry, renamed) for entry in entries]
        names = [entry["name"] for entry in entries]
        specs = tuple(FieldSpec(name, _TYPES.get(name)) for name in names)
        earlier = [Field(name, name, "value") for name in own_names]
        self._fields = compile_fields(entries, Parent(selectors=("html",), specs=specs), earlier)
        self._filter = filter_for(self._fields)
        self.names = [name for name in names if name not in self._filter.helpers]

    def apply(self, page: Page, findings: Findings) -> Findings:
        if not self._fields or not findings.records:
            return findings
        run, records = Run(page, page.tree), list(map(Record, findings.records))
        run.fill(self._fields, Scopes(findings.elements or [page.root], run.tree), records)
        given = [name for name in self.names if all(own.is_filled(name) for own in records)]
        rejects = [reject for reject in findings.rejects if reject.field not in given]
        rejects += run.rejects
        for record, before in zip(records, findings.records, strict=True):
            for name in set(_outdated(record, before)).difference(self.names):
                rejects.append(Reject("value", _OUTDATED, record[name], name))
                record.withhold(name)
        kept = (self._filter.finished(record, rejects) for record in records)
        return replace(findings, records=list(filter(None, kept)), rejects=rejects)


def _completed(entry: Mapping[str, Any], renamed: Mapping[str, str]) -> dict[str, Any]:
    """Give an entry its built-in name, and the keys that a selector for that field needs."""
    check_keys(entry, FIELD_KEYS)
    name = renamed.get(written := entry.get("name", ""), written)
    if entry.keys().isdisjoint(_SOURCES):
        hint = f'give it a "selector", or start from the built-in value with "expression": "{name}"'
        raise ConfigError(f"field {written!r}: {hint}")
    usual = _SELECTOR_KEYS.get(name, {}) if "selector" in entry and "input" not in entry else {}
    return {**usual, **entry, "name": name}


def _outdated(record: Record, before: Mapping[str, Any]) -> Iterator[str]:
    """Name the fields that held only for a value which has been replaced."""
    if record.get("price") != before.get("price"):
        yield from (name for name in ("regular_price", "max_price") if record.is_filled(name))
    stock = ("availability", "in_stock")
    if all(map(record.is_filled, stock)) and is_in_stock(record[stock[0]]) != record[stock[1]]:
        yield from stock
