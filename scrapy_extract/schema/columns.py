"""Finding a row's cell by the name of its column."""

from typing import Any

from lxml import etree

from scrapy_extract.page.page import Page
from scrapy_extract.page.tables import Table
from scrapy_extract.selectors.text import Element


def cells_under(column: str, rows: list[Any], page: Page, root: Element) -> list[Element | None]:
    """Return each row's cell in a column, or None. ``root`` is that of the rows' tree."""
    owners = [next(it.iterancestors("table"), None) if etree.iselement(it) else None for it in rows]
    tables = {owner: page.table(owner) for owner in owners if owner is not None}
    are_headed = all(any(table.labels) for table in tables.values())
    continued = {} if are_headed else _continued(page, root)
    indexes = {owner: continued.get(owner, table).index(column) for owner, table in tables.items()}
    return [
        None if owner is None else tables[owner].cell(row, indexes[owner])
        for row, owner in zip(rows, owners, strict=True)
    ]


def _continued(page: Page, root: Element) -> dict[Element, Table]:
    """A table with no header may continue an earlier one of the same width."""
    continued = {}
    headed: dict[int, Table] = {}
    for element in root.iter("table", "h1", "h2", "h3", "h4", "h5", "h6"):
        if element.tag != "table":
            # A heading begins something else.
            headed.clear()
        elif any((table := page.table(element)).labels):
            headed[len(table.names)] = table
        elif len(table.names) in headed:
            continued[element] = headed[len(table.names)]
    return continued
