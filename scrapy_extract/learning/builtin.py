"""What the built-in strategies add to learning: labels, a check of prices, and whole fields."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from scrapy_extract.builtin.kinds import (
    COMMON_KINDS,
    COMMON_SUBJECTS,
    SINGLE_KINDS,
    findings_of,
    kind_of,
)
from scrapy_extract.errors import LearningError
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.page import Page
from scrapy_extract.record import as_list, is_blank
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says, words_of
from scrapy_extract.values.matching import same
from scrapy_extract.values.scan import numbers_in

_ROWS_LABELLED = 8


def labels_for(pages: Sequence[Page], *, many: bool | None) -> tuple[str, list[LabelledPage]]:
    """Return the kind that most of the pages are, and the records of those that are."""
    wanted = COMMON_KINDS if many is None else ["list"] if many else COMMON_SUBJECTS
    kinds = [kind_of(page, wanted) for page in pages]
    if not (kind := max(filter(None, kinds), key=kinds.count, default=None)):
        raise LearningError(f"no {' or '.join(wanted)} was found; give an example of a record")
    labelled = []
    for page in (page for page, own in zip(pages, kinds, strict=True) if own == kind):
        rows = findings_of(page, kind).records[:_ROWS_LABELLED]
        if kind in SINGLE_KINDS:
            rows = [{name: rows[0][name] for name in SINGLE_KINDS[kind].in_one_place}]
        labelled.append(LabelledPage(page, rows))
    return kind, labelled


def reading(kind: str, name: str) -> dict[str, Any]:
    """Return the keys of a field that takes what a built-in strategy finds."""
    return {"input": kind, "selector": name}


def found_as(name: str, values: Sequence[tuple[Page, Any]]) -> tuple[str, str] | None:
    """Name the built-in field that is called like this one, and has its value on each page."""
    if not values or any(page.kind != "html" for page, _ in values):
        return None
    for kind, own in product(COMMON_SUBJECTS, _counterparts(name)):
        if all(_gives(page, kind, own, value) for page, value in values):
            return kind, own
    return None


def is_confirmed_price(name: str, page: Page, value: Any) -> bool:
    """Tell whether a field is called the price, and the product strategy confirms its value."""
    is_price = _counterparts(name) == ["price"] and bool(numbers_in(str(value), None))
    return is_price and bool(is_product_price(page, value))


def is_product_price(page: Page, value: Any) -> bool | None:
    """Tell whether a value is the price that ``product`` finds, if that finds one."""
    records = findings_of(page.whole, "product").records
    if not records or records[0]["price"] is None:
        return None
    return records[0]["price"] in numbers_in(str(value), None)


def _counterparts(name: str) -> list[str]:
    """List the built-in fields that a field of this name may be."""
    if says(Concept.STOCK, name, ANY_LANGUAGE):
        return ["in_stock", "availability"]
    if says(Concept.PRICE, name, ANY_LANGUAGE):
        if words_of(name) & {"currency", "währung", "devise", "moneda", "valuta", "moeda"}:
            return ["currency"]
        if says(Concept.EXTRA, name, ANY_LANGUAGE):
            return []
        return ["regular_price"] if says(Concept.FORMER, name, ANY_LANGUAGE) else ["price"]
    return [name.lower()]


def _gives(page: Page, kind: str, name: str, example: Any) -> bool:
    records = findings_of(page.whole, kind).records
    if not records or name not in records[0]:
        return False
    found = records[0][name]
    if is_blank(found) or is_blank(example):
        return is_blank(found) and is_blank(example)
    return same(as_list(found), as_list(example))
