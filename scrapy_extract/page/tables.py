"""HTML tables as a grid of cells under named columns."""

import re
from collections import Counter
from collections.abc import Iterable

from scrapy_extract.page.grid import Cells, cell_text, check_size, is_banner, laid_out
from scrapy_extract.page.headers import column_key, count_header_rows, count_titles, header_text
from scrapy_extract.selectors.text import Element


class Table:
    """A table's column names, and the cells of each body row in column order."""

    def __init__(self, element: Element, max_rows: int | None = None) -> None:
        grid = laid_out(element, max_rows)
        width = max(map(len, grid.values()), default=0)
        check_size(width * len(grid) - sum(map(len, grid.values())))
        rows = list(grid)
        start = count_titles(rows, grid, width)
        end = start + count_header_rows(rows[start:], grid)
        header = [grid[row] for row in rows[start:end]]
        self.labels = [_labels(header, index) for index in range(width)]
        self.names = _unique_names(self.labels)
        repeats = {tuple(map(cell_text, cells)) for cells in header}
        openings = {texts[0] for texts in repeats}
        self.rows: dict[Element, Cells] = {
            row: cells + [None] * (width - len(cells))
            for row in rows[end:]
            if not _is_heading(cells := grid[row], width)
            and not (cell_text(cells[0]) in openings and tuple(map(cell_text, cells)) in repeats)
        }

    def cell(self, row: Element, index: int | None) -> Element | None:
        """Give a row's cell in a column. One across the whole row is a note, and in none."""
        cells = self.rows.get(row)
        return (
            cells[index]
            if cells and index is not None and not is_banner(cells, len(cells))
            else None
        )

    def index(self, column: str) -> int | None:
        """Find a column by its whole name, or by its lowest header where that is unique."""
        key = column_key(column)
        keys = list(map(column_key, self.names))
        # The name may have been copied with its footnote's mark.
        key = key if key in keys else re.sub(r"\[.{1,24}\]$", "", key)
        whole = [index for index, own in enumerate(keys) if own == key]
        lowest = [
            index
            for index, labels in enumerate(self.labels)
            if labels and column_key(labels[-1]) == key
        ]
        return whole[0] if whole else lowest[0] if len(lowest) == 1 else None


def _is_heading(cells: Cells, width: int) -> bool:
    """A lone header cell across the body names a section of it."""
    return (
        is_banner(cells, width) and cells[0] is not None and cells[0].tag == "th" and len(cells) > 1
    )


def _labels(header: list[Cells], index: int) -> list[str]:
    texts = (header_text(cells[index]) for cells in header if index < len(cells))
    return [text for text in dict.fromkeys(texts) if text]


def _unique_names(labels: Iterable[list[str]]) -> list[str]:
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for number, parts in enumerate(labels, 1):
        name = base = " ".join(parts) or f"column_{number}"
        while name in names:
            uses[base] += 1
            name = f"{base}_{uses[base] + 1}"
        names[name] = None
    return list(names)
