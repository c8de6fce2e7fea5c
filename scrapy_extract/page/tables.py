"""HTML tables as a grid of cells under named columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from scrapy_extract.page.grid import Cells, cell_text, check_size, is_banner, laid_out
from scrapy_extract.page.headers import column_key, count_header_rows, count_titles, header_text
from scrapy_extract.selectors.text import Element


class Table:
    """A table's column names, and the cells of each body row in column order."""

    def __init__(self, element: Element, max_rows: int | None = None) -> None:
        grid = laid_out(element, max_rows)
        # A title's "colspan=100%" reaches past the last column.
        widths = [len(cells) for cells in grid.values() if not is_banner(cells, len(cells))]
        width = max(widths or map(len, grid.values()), default=0)
        grid = {row: cells[:width] for row, cells in grid.items()}
        check_size(width * len(grid) - sum(map(len, grid.values())))
        rows = list(grid)
        start = count_titles(rows, grid, width)
        end = start + count_header_rows(rows[start:], grid)
        header = [grid[row] for row in rows[start:end]]
        self.labels = _all_labels(header, width)
        body = dict(self._body({row: grid[row] for row in rows[end:]}, header))
        self.names = _unique_names(self.labels)
        check_size((len(self.names) - width) * len(body))
        self.rows = {row: it + [None] * (len(self.names) - len(it)) for row, it in body.items()}

    def _body(
        self, grid: dict[Element, Cells], header: list[Cells]
    ) -> Iterator[tuple[Element, Cells]]:
        """Yield the rows of data. A later header with other names begins new columns."""
        repeats = {tuple(map(cell_text, cells)) for cells in header}
        openings = {texts[0] for texts in repeats}
        width, places = len(self.labels), None
        for row, cells in grid.items():
            if _is_heading(cells, width):
                continue
            if (opening := cell_text(cells[0])) in openings:
                if tuple(map(cell_text, cells)) in repeats and not _has_own_links(cells, header):
                    places = None
                    continue
                is_header = all(it is not None and it.tag == "th" for it in cells)
                if is_header and opening and len(header) == 1:
                    places = self._places(cells)
                    continue
            if places and not is_banner(cells, width):
                by_place = dict(zip(places, cells, strict=False))
                cells = list(map(by_place.get, range(len(self.labels))))
            yield row, cells

    def _places(self, header: Cells) -> list[int]:
        places: list[int] = []
        for labels in (_labels([header], index, header_text) for index in range(len(header))):
            alike = (at for at, own in enumerate(self.labels) if own == labels and at not in places)
            places.append(place := next(alike, len(self.labels)))
            self.labels += [labels] * (place == len(self.labels))
        return places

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
        key = key if key in keys else re.sub(r"\[.{1,24}\]$|[*†‡]+$", "", key)
        whole = [index for index, own in enumerate(keys) if own == key]
        lowest = [
            index
            for index, labels in enumerate(self.labels)
            if labels and column_key(labels[-1]) == key
        ]
        return whole[0] if whole else lowest[0] if len(lowest) == 1 else None


def _has_own_links(cells: Cells, header: list[Cells]) -> bool:
    """Under "Agenda" and "Minutes", links of the same words are data."""

    def links(row: Cells) -> set[str | None]:
        return {link.get("href") for cell in row if cell is not None for link in cell.iter("a")}

    return not links(cells) <= set().union(*map(links, header))


def _is_heading(cells: Cells, width: int) -> bool:
    """A lone header cell across the body names a section of it."""
    return (
        is_banner(cells, width) and cells[0] is not None and cells[0].tag == "th" and len(cells) > 1
    )


def _all_labels(header: list[Cells], width: int) -> list[list[str]]:
    """Leave out footnote marks, unless they tell columns apart, as in "x[0]" and "x[1]"."""
    plain = [_labels(header, index, header_text) for index in range(width)]
    written = [_labels(header, index, cell_text) for index in range(width)]
    forms = defaultdict(set)
    for own, marked in zip(plain, written, strict=True):
        forms[tuple(own)].add(tuple(marked))
    return [own if len(forms[tuple(own)]) == 1 else written[at] for at, own in enumerate(plain)]


def _labels(header: list[Cells], index: int, read: Callable[[Element | None], str]) -> list[str]:
    texts = (read(cells[index]) for cells in header if index < len(cells))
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
