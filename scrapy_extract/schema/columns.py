"""Finding a row's cell by the name of its column."""

from functools import cached_property
from typing import Any

from lxml import etree

from scrapy_extract.page.page import Page
from scrapy_extract.page.tables import Table
from scrapy_extract.selectors.text import Element


class Columns:
    def __init__(self, page: Page, root: Element) -> None:
        self._page, self._root = page, root

    def cells(self, rows: list[Any], column: str) -> list[Element | None]:
        indexes: dict[Element, int | None] = {}
        cells: list[Element | None] = []
        for row in rows:
            element = next(row.iterancestors("table"), None) if etree.iselement(row) else None
            if element is None:
                cells.append(None)
                continue
            table = self._page.table(element)
            if element not in indexes:
                indexes[element] = self._headed(element).index(column)
            cells.append(table.cell(row, indexes[element]))
        return cells

    def _headed(self, element: Element) -> Table:
        """A table with no header may continue an earlier one of the same width."""
        table = self._page.table(element)
        return table if any(table.labels) else self._continued.get(element, table)

    @cached_property
    def _continued(self) -> dict[Element, Table]:
        continued = {}
        headed: dict[int, Table] = {}
        for element in self._root.iter("table", "h1", "h2", "h3", "h4", "h5", "h6"):
            if element.tag != "table":
                # A heading begins something else.
                headed.clear()
            elif any((table := self._page.table(element)).labels):
                headed[len(table.names)] = table
            elif len(table.names) in headed:
                continued[element] = headed[len(table.names)]
        return continued
