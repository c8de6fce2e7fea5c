"""What the built-in priors add to learning: labels, a witness, and fields that stay open."""

from collections.abc import Sequence
from typing import Any

from scrapy_extract.builtin.kinds import FINDERS, SINGLE_KINDS, findings_of, kind_of
from scrapy_extract.errors import LearningError
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.page import Page
from scrapy_extract.record import as_list, is_blank
from scrapy_extract.values.lexicon import Concept, says, words_of
from scrapy_extract.values.matching import same
from scrapy_extract.values.numerals import numbers_in

#: The fields of a product or an article that stand in one place. The others are weighed from
#: several, or have a check digit, so a selector that fits a few pages would be wrong on others.
_IN_ONE_PLACE = ("name", "price", "sku", "brand", "title", "published")
_ROWS_LABELLED = 8


def labels_for(pages: Sequence[Page], *, many: bool | None) -> tuple[str, list[LabelledPage]]:
    """Give the kind that most of the pages are, and the records of those that are."""
    wanted = FINDERS if many is None else ["list"] if many else SINGLE_KINDS
    kinds = [kind_of(page, wanted) for page in pages]
    if not (kind := max(filter(None, kinds), key=kinds.count, default=None)):
        raise LearningError(f"no {' or '.join(wanted)} was found; give an example of a record")
    labelled = []
    for page in (page for page, own in zip(pages, kinds, strict=True) if own == kind):
        rows = findings_of(page, kind).records[:_ROWS_LABELLED]
        if kind in SINGLE_KINDS:
            rows = [{name: it for name, it in rows[0].items() if name in _IN_ONE_PLACE}]
        labelled.append(LabelledPage(page, rows))
    return kind, labelled


def reading(kind: str, name: str) -> dict[str, Any]:
    """Give the keys of a field that takes what a built-in strategy finds."""
    return {"input": kind, "selector": name}


def found_as(name: str, values: Sequence[tuple[Page, Any]]) -> tuple[str, str] | None:
    """Name the built-in field that is called like this one, and has its value on each page."""
    for kind in SINGLE_KINDS if all(page.kind == "html" for page, _ in values) else ():
        for own in _counterparts(name):
            records = (findings_of(page.whole, kind).records for page, _ in values)
            pairs = zip(records, values, strict=True)
            if values and all(
                it and own in it[0] and _is_same(it[0][own], value) for it, (_, value) in pairs
            ):
                return kind, own
    return None


def witness_of(name: str, page: Page, value: Any) -> list[str]:
    """A price has the most neighbours that look just like it, so it gets a second opinion."""
    is_price = _counterparts(name) == ["price"] and bool(numbers_in(str(value)))
    return ["price"] if is_price and bears_out(page, value) else []


def bears_out(page: Page, value: Any) -> bool | None:
    """Tell whether a value is the price that ``product`` finds, if that finds one."""
    records = findings_of(page.whole, "product").records
    if not records or records[0]["price"] is None:
        return None
    return records[0]["price"] in numbers_in(str(value))


def _counterparts(name: str) -> list[str]:
    if says(Concept.STOCK, name):
        return ["in_stock", "availability"]
    if says(Concept.PRICE, name):
        if words_of(name) & {"currency", "währung", "devise", "moneda", "valuta", "moeda"}:
            return ["currency"]
        if says(Concept.EXTRA, name):
            return []
        return ["regular_price"] if says(Concept.FORMER, name) else ["price"]
    return [name.lower()]


def _is_same(found: Any, example: Any) -> bool:
    if is_blank(found) or is_blank(example):
        return is_blank(found) and is_blank(example)
    return same(as_list(found), as_list(example))
