"""Which of a list's columns holds the rows' dates, and those dates."""

import re
from contextlib import suppress
from itertools import islice

from scrapy_extract.builtin.listing.cells import Cell, Column, says_title
from scrapy_extract.builtin.moments import Moment, moment_in, moments_in
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import Row
from scrapy_extract.values.dates import Date, shared_order
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.locales import UnreadableError

_LONGEST_LINE = 120
_NUMERIC_DATE = re.compile(r"\d[./-]\d\d?[./-]\d")


def dates_of(layout: Layout, columns: dict[str, Column], rows: int) -> dict[Row, Moment]:
    """Take the first column that mostly holds dates. One of titles or of other days comes last."""
    for name in sorted(
        columns, key=lambda it: (says_title(it), _is_of_another_day(it, columns[it]))
    ):
        column = columns[name]
        if len(column) * 3 < rows:
            continue
        order = _order(layout, column)
        dates = {row: own for row, it in column.items() if (own := _read(layout, it, order))}
        if len(dates) * 2 > len(column):
            return dates
    return {}


def _is_of_another_day(name: str, column: Column) -> bool:
    """A label such as "Joined:" in a post names another day than the row's own."""
    cell = next(iter(column.values()))
    is_labelled = cell.label and not (cell.is_column or cell.is_part)
    return says(Concept.UPDATED, name) or bool(
        is_labelled and not says(Concept.PUBLISHED, name) and "date" not in name
    )


def _order(layout: Layout, column: Column) -> str | None:
    """The dates that can be read only one way settle the order of day and month for the rest."""
    parsed = []
    for cell in (it for it in column.values() if _NUMERIC_DATE.search(it.text)):
        with suppress(UnreadableError):
            parsed.append(Date(cell.text, layout.language, with_time=False))
    orders = shared_order(parsed, year_may_lead=False)
    return orders.pop() if len(orders) == 1 else None


def _read(layout: Layout, cell: Cell, order: str | None) -> Moment | None:
    inner = (it for it in cell.element.iter("time") if cell.start <= layout.position(it) < cell.end)
    for tag in (*inner, *islice(cell.element.iterancestors("time"), 1)):
        if moment := moment_in(tag.get("datetime", ""), layout.language):
            return moment
    if len(cell.text) > _LONGEST_LINE:
        return None
    written = [moment for moment, _ in moments_in(cell.text, layout.language, order)]
    return written[0] if len(written) == 1 else None
