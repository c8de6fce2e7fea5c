"""A table's title, header and body, and the names of its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import dropwhile, pairwise, zip_longest

from scrapy_extract.page.figures import is_note
from scrapy_extract.page.flags import is_hidden_by_markup
from scrapy_extract.page.grid import Cells, Hides, cell_text, check_size, is_banner, laid_out, span
from scrapy_extract.selectors.text import Element, text_of

#: A footnote's mark in plain text. "[km]" is a unit.
_TYPED_NOTE = re.compile(r"(?<=.)(?:\[(?:[a-z]+ )?\d{1,3}\]|(?<![*†‡])[*†‡]+$)")
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?")
#: The rows under a first row that tell whether it is a header.
_ROWS_COMPARED = 5
_DECADE = 10


class Table:
    """A table's column names, and the cells of each body row in column order."""

    def __init__(self, element: Element, hides: Hides) -> None:
        self._read_name = partial(_header_text, hides=hides)
        grid = laid_out(element, hides)
        # A title's "colspan=100%" reaches past the last column.
        widths = [len(cells) for cells in grid.values() if not is_banner(cells, len(cells))]
        width = max(widths or map(len, grid.values()), default=0)
        grid = {row: cells[:width] for row, cells in grid.items()}
        check_size(width * len(grid) - sum(map(len, grid.values())))
        rows = list(grid)
        start = _count_titles(rows, grid, width)
        end = start + _count_header_rows(rows[start:], grid)
        header = [grid[row] for row in rows[start:end]]
        self.labels = _all_labels(header, width, hides)
        body = dict(self._body({row: grid[row] for row in rows[end:]}, header))
        self.names = _unique_names(self.labels)
        check_size((len(self.names) - width) * len(body))
        self.rows = {
            row: cells + [None] * (len(self.names) - len(cells)) for row, cells in body.items()
        }

    def _body(
        self, grid: dict[Element, Cells], header: list[Cells]
    ) -> Iterator[tuple[Element, Cells]]:
        """Yield the rows of data. A later header with other names begins new columns."""
        repeats = {tuple(map(cell_text, cells)) for cells in header}
        openings = {texts[0] for texts in repeats}
        width, places = len(self.labels), None
        for row, cells in grid.items():
            # One header cell across the table names a section.
            if is_banner(cells, width) and _is_th(cells[0]) and len(cells) > 1:
                continue
            if (opening := cell_text(cells[0])) in openings:
                if tuple(map(cell_text, cells)) in repeats and not _has_own_links(cells, header):
                    places = None
                    continue
                if all(map(_is_th, cells)) and opening and len(header) == 1:
                    places = self._places(cells)
                    continue
            if places and not is_banner(cells, width):
                by_place = dict(zip(places, cells, strict=False))
                cells = list(map(by_place.get, range(len(self.labels))))
            yield row, cells

    def _places(self, header: Cells) -> list[int]:
        """Return the column of each cell of a later header, adding those that are new."""
        places: list[int] = []
        for labels in (_labels([header], index, self._read_name) for index in range(len(header))):
            alike = (at for at, own in enumerate(self.labels) if own == labels and at not in places)
            places.append(place := next(alike, len(self.labels)))
            if place == len(self.labels):
                self.labels.append(labels)
        return places

    def cell(self, row: Element, index: int | None) -> Element | None:
        """Return a row's cell in a column. A cell across the whole row is in no column."""
        cells = self.rows.get(row)
        if not cells or index is None or is_banner(cells, len(cells)):
            return None
        return cells[index]

    def index(self, column: str) -> int | None:
        """Find a column by its whole name, or by its lowest header where that is unique."""
        key = _column_key(column)
        keys = list(map(_column_key, self.names))
        # The name may have been copied with its footnote's mark.
        key = key if key in keys else re.sub(r"\[.{1,24}\]$|[*†‡]+$", "", key)
        if key in keys:
            return keys.index(key)
        lowest = [at for at, own in enumerate(self.labels) if own and _column_key(own[-1]) == key]
        return lowest[0] if len(lowest) == 1 else None


def _has_own_links(cells: Cells, header: list[Cells]) -> bool:
    """Tell whether a row has links that the header lacks, as "Agenda" under "Agenda" has."""

    def links(row: Cells) -> set[str | None]:
        return {link.get("href") for cell in row if cell is not None for link in cell.iter("a")}

    return not links(cells) <= set().union(*map(links, header))


def _all_labels(header: list[Cells], width: int, hides: Hides) -> list[list[str]]:
    """Leave out footnote marks, unless they tell columns apart, as in "x[0]" and "x[1]"."""
    plain = [_labels(header, index, partial(_header_text, hides=hides)) for index in range(width)]
    written = [_labels(header, index, partial(cell_text, hides=hides)) for index in range(width)]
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


def _header_text(cell: Element | None, hides: Hides = is_hidden_by_markup) -> str:
    """Return a header's text, without a filter's options or a footnote's mark."""
    text = cell_text(cell, lambda inner: inner.tag == "select" or hides(inner) or is_note(inner))
    return _TYPED_NOTE.sub("", text).strip() or text


def _column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold().strip(":")


def _filled(cells: Cells) -> list[Element]:
    return [cell for cell in cells if cell is not None and cell_text(cell)]


def _is_th(cell: Element | None) -> bool:
    return cell is not None and cell.tag == "th"


def _is_in_head(row: Element) -> bool:
    return (parent := row.getparent()) is not None and parent.tag == "thead"


def _count_titles(rows: list[Element], grid: dict[Element, Cells], width: int) -> int:
    """Count the rows above the header that hold the table's title."""
    for count, (row, below) in enumerate(zip_longest(rows, rows[1:])):
        cells = grid[row]
        # A title may also be one filled cell beside empty ones, above a full header.
        is_padded = width > 1 and below is not None and _filled(cells) == cells[:1]
        is_title = is_padded and _is_header(below, grid[below]) and cells[0] is not grid[below][0]
        if not is_title and not is_banner(cells, width):
            return count
    return 0


def _is_header(row: Element, cells: Cells) -> bool:
    if _is_in_head(row):
        return True
    if not (filled := _filled(cells)) or not all(map(_is_th, filled)):
        return False
    # One heading before plain, empty cells is that row's own.
    return filled != cells[:1] or all(cell is None or _is_th(cell) for cell in cells)


def _count_header_rows(rows: list[Element], grid: dict[Element, Cells]) -> int:
    count = 0
    # Where the body is of plain cells, a second row of <th> is no data.
    has_plain_body = len(rows) > 2 and not _is_header(rows[2], grid[rows[2]])
    for row in rows:
        cells = grid[row]
        if not _is_header(row, cells) or (count and is_banner(cells, len(cells))):
            break
        if count and not _continues(grid[rows[count - 1]], row):
            is_second = count == 1 and has_plain_body and not _is_total(cells, grid[rows[2]])
            return 2 if is_second else count
        count += 1
    if count or len(rows) < 2:
        return count
    return int(_reads_as_header(grid[rows[0]], [grid[row] for row in rows[1 : 1 + _ROWS_COMPARED]]))


def _continues(above: Cells, row: Element) -> bool:
    """Tell whether a row of <th> continues the header: in <thead>, or below merged cells."""
    texts = [cell_text(cell) for cell in above]
    is_merged = any(cell is not None and span(cell, "rowspan") > 1 for cell in above)
    return _is_in_head(row) or is_merged or "" in texts or len(set(texts)) < len(texts)


def _is_total(cells: Cells, below: Cells) -> bool:
    """Tell whether a bold row has figures where the body has them, and so is data."""
    return not _are_years(cells) and any(
        _has_figures(own) and _has_figures(other) for own, other in zip(cells, below, strict=False)
    )


def _has_figures(cell: Element | None) -> bool:
    return bool(re.match(r"\W{0,3}\d", cell_text(cell)))


def _has_years(cells: Cells) -> bool:
    return any(_YEAR.fullmatch(cell_text(cell)) for cell in cells[1:])


def _are_years(cells: Cells) -> bool:
    """Tell whether a row is a run of years, after any cells that name what is below them."""
    texts = list(dropwhile(lambda text: not _YEAR.fullmatch(text), map(_header_text, cells)))
    years = [int(text[:4]) for text in texts if _YEAR.fullmatch(text)]
    steps = {later - earlier for earlier, later in pairwise(years)}
    others = (text for text in map(_header_text, cells) if not _YEAR.fullmatch(text))
    is_steady = all(0 < it <= _DECADE for it in steps) or all(0 < -it <= _DECADE for it in steps)
    return bool(steps) and is_steady and not any(re.search(r"\d", text) for text in others)


def _is_labels_and_values(first: Cells, below: list[Cells]) -> bool:
    """Tell whether two columns list one thing's properties, whose values have different units."""
    if any(len(cells) != 2 for cells in (first, *below)):
        return False
    units = {re.sub(r"[\d\s.,'+−-]|s$", "", cell_text(cells[1])) for cells in below}
    return cell_text(first[0]).endswith(":") or len(units) * 3 > len(below) * 2 > 2


def _reads_as_header(first: Cells, below: list[Cells]) -> bool:
    """Judge a first row of plain cells: it is set in bold, or is words or years above figures."""
    filled = _filled(first)
    if sum(map(_is_th, filled)) * 2 > len(filled):
        return True
    if _are_years(first) and not any(map(_has_years, below)):
        return True
    # Rows that each begin with their own heading have none above them.
    if all(_is_th(cells[0]) for cells in (first, *below)):
        return False
    if all(map(_is_bold, filled)) and not all(map(_is_bold, below[0])):
        return bool(filled) and not _is_total(first, below[0])
    if any(re.search(r"\d", cell_text(cell)) for cell in filled):
        return False
    if _is_labels_and_values(first, below):
        return False
    return any(
        all(index < len(cells) and re.search(r"\d", cell_text(cells[index])) for cells in below)
        for index, cell in enumerate(first)
        if cell in filled
    )


def _is_bold(cell: Element | None) -> bool:
    if cell is None or _is_th(cell):
        return True
    bold = "".join(map(text_of, cell.iter("b", "strong")))
    return bold.replace(" ", "") == cell_text(cell).replace(" ", "")
