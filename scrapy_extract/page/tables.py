"""HTML tables as a grid of cells under named columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice, pairwise

from lxml import etree

from scrapy_extract.errors import PageError
from scrapy_extract.page.figures import is_note
from scrapy_extract.selectors.text import Element, is_hidden, text_of

#: Cells that merging may add to a table.
MAX_SPANNED_CELLS = 1_000_000

#: A footnote's mark in plain text. "[km]" is a unit.
_TYPED_NOTE = re.compile(r"(?<=.)(?:\[(?:[a-z]+ )?\d{1,3}\]|(?<![*†‡])[*†‡]+$)")
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?")
_MAY_HIDE = etree.XPath("boolean(descendant::*/@hidden | descendant::*/@style[contains(.,'none')])")
#: The rows under a first row that tell whether it is a header.
_ROWS_COMPARED = 5
_SECTIONS = ("table", "thead", "tbody", "tfoot")

Cells = list[Element | None]


def cell_text(cell: Element | None) -> str:
    return "" if cell is None else text_of(cell, is_hidden)


def _header_text(cell: Element | None) -> str:
    text = "" if cell is None else text_of(cell, lambda it: is_hidden(it) or is_note(it))
    return _TYPED_NOTE.sub("", text).strip() or text


def column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", _TYPED_NOTE.sub("", name)).casefold().strip(":")


class Table:
    """A table's column names, and the cells of each body row in column order."""

    def __init__(self, element: Element, max_rows: int | None = None) -> None:
        grid = _laid_out(element, max_rows)
        width = max(map(len, grid.values()), default=0)
        _check_size(width * len(grid) - sum(map(len, grid.values())))
        rows = list(grid)
        start = _count_titles(rows, grid, width)
        end = start + _count_header_rows(rows[start:], grid)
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
            if cells and index is not None and not _is_banner(cells, len(cells))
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


def _own(parent: Element, wanted: tuple[str, ...]) -> Iterator[Element]:
    """Yield a table's rows or a row's cells, through any wrappers but not into inner tables."""
    stack = list(reversed(parent))
    while stack:
        node = stack.pop()
        if node.tag in wanted:
            yield node
        elif node.tag not in ("table", "tr", "td", "th", "template"):
            stack.extend(reversed(node))


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", cell.get(name, ""))
    return int(digits[1]) if digits else 1


def _check_size(added_cells: int) -> None:
    if added_cells > MAX_SPANNED_CELLS:
        raise PageError(
            f"a table's merged cells and gaps would make over {MAX_SPANNED_CELLS:,} cells"
        )


def _laid_out(table: Element, max_rows: int | None) -> dict[Element, Cells]:
    """Map each row to its cells. A hidden cell has a column only if every row leaves it one."""

    def grid(skips_hidden: bool) -> dict[Element, Cells]:
        rows = islice(_grid(table, skips_hidden=skips_hidden), max_rows)
        return {row: cells for row, cells in rows if not _is_empty(cells)}

    whole = grid(skips_hidden=False)
    if not _MAY_HIDE(table):
        return whole
    # Each row's width, and the places of its hidden cells.
    layouts = {
        (len(cells), *(at for at, it in enumerate(cells) if it is not None and _takes_no_room(it)))
        for cells in whole.values()
        if not _is_banner(cells, len(cells))
    }
    hiding = [layout for layout in layouts if len(layout) > 1]
    shifts = len({tuple(places) for _, *places in hiding}) > 1 or any(
        (width - len(places),) in layouts for width, *places in hiding
    )
    return grid(skips_hidden=True) if shifts else whole


def _takes_no_room(cell: Element) -> bool:
    style = cell.get("style", "").replace(" ", "").lower()
    return cell.get("hidden") is not None or "display:none" in style


def _grid(table: Element, *, skips_hidden: bool) -> Iterator[tuple[Element, Cells]]:
    hanging: dict[int, tuple[Element, int]] = {}
    spanned = 0
    section = None
    for row in _own(table, ("tr",)):
        # A cell never spans out of its <thead> or <tbody>.
        if (parent := next(row.iterancestors(*_SECTIONS), None)) is not section:
            section, hanging = parent, {}
        own = [it for it in _own(row, ("td", "th")) if not (skips_hidden and _takes_no_room(it))]
        if not hanging and not any(cell.get("colspan") or cell.get("rowspan") for cell in own):
            yield row, [*own]
            continue
        placed = {index: cell for index, (cell, _) in hanging.items()}
        hanging = {index: (cell, left - 1) for index, (cell, left) in hanging.items() if left != 1}
        index = 0
        for cell in own:
            across, down = _span(cell, "colspan") or 1, _span(cell, "rowspan")
            # Browsers cut a span at 1,000 columns. One that also runs down is refused.
            _check_size(spanned + len(placed) + (across * down if across > 1000 else 0))
            while index in placed:
                index += 1
            for place in range(index, index + min(across, 1000)):
                placed[place] = cell
                if down != 1:
                    # A rowspan of 0 reaches the section's end, and counts down past 1.
                    hanging[place] = (cell, down - 1)
        spanned += len(placed) - len(own)
        _check_size(spanned)
        cells = [placed.get(place) for place in range(max(placed, default=-1) + 1)]
        yield row, cells if own else []


def _is_empty(cells: Cells) -> bool:
    return not any(
        cell_text(cell) or next(cell.iter("img", "a"), None) is not None
        for cell in cells
        if cell is not None
    )


def _is_banner(cells: Cells, width: int) -> bool:
    return width > 1 and cells[0] is cells[-1]


def _is_heading(cells: Cells, width: int) -> bool:
    """A lone header cell across the body names a section of it."""
    return (
        _is_banner(cells, width)
        and cells[0] is not None
        and cells[0].tag == "th"
        and len(cells) > 1
    )


def _count_titles(rows: list[Element], grid: dict[Element, Cells], width: int) -> int:
    for count, row in enumerate(rows):
        cells = grid[row]
        # A title may also be one filled cell beside empty ones, above a full header.
        is_padded = (
            count + 1 < len(rows)
            and sum(bool(cell_text(cell)) for cell in cells) == 1
            and bool(cell_text(cells[0]))
        )
        if not _is_banner(cells, width) and not (
            is_padded
            and width > 1
            and _is_header(rows[count + 1], grid[rows[count + 1]])
            and cells[0] is not grid[rows[count + 1]][0]
        ):
            return count
    return 0


def _is_header(row: Element, cells: Cells) -> bool:
    if (parent := row.getparent()) is not None and parent.tag == "thead":
        return True
    filled = [cell for cell in cells if cell is not None and cell_text(cell)]
    return (
        bool(filled)
        and all(cell.tag == "th" for cell in filled)
        and (
            len(filled) > 1
            or all(cell is None or cell.tag == "th" for cell in cells)
            or filled[0] is not cells[0]
        )
    )


def _count_header_rows(rows: list[Element], grid: dict[Element, Cells]) -> int:
    count = 0
    # Where the body is of plain cells, a second row of <th> is no data.
    has_plain_body = len(rows) > 2 and not _is_header(rows[2], grid[rows[2]])
    for row in rows:
        cells = grid[row]
        if not _is_header(row, cells) or (count and _is_banner(cells, len(cells))):
            break
        if count and not _continues(grid[rows[count - 1]], row):
            return count + (count == 1 and has_plain_body and not _is_total(cells, grid[rows[2]]))
        count += 1
    if count or len(rows) < 2:
        return count
    return int(_reads_as_header(grid[rows[0]], [grid[row] for row in rows[1 : 1 + _ROWS_COMPARED]]))


def _continues(above: Cells, row: Element) -> bool:
    """A header goes on in <thead>, or below merged or empty cells. Else a row of <th> is data."""
    parent = row.getparent()
    texts = [cell_text(cell) for cell in above]
    is_merged = any(cell is not None and _span(cell, "rowspan") > 1 for cell in above)
    return (
        (parent is not None and parent.tag == "thead")
        or is_merged
        or "" in texts
        or len(set(texts)) < len(texts)
    )


def _is_total(cells: Cells, below: Cells) -> bool:
    """A row of <th> that has figures where the body has them is data, set in bold."""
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
    is_steady = bool(steps) and (min(steps) > 0 or max(steps) < 0)
    return is_steady and not any(re.search(r"\d", text) for text in others)


def _is_labels_and_values(first: Cells, below: list[Cells]) -> bool:
    """In two columns, a field's values are of one sort. Those of a thing's properties are not."""
    if any(len(cells) != 2 for cells in (first, *below)):
        return False
    units = {re.sub(r"[\d\s.,'+−-]|s$", "", cell_text(cells[1])) for cells in below}
    return cell_text(first[0]).endswith(":") or len(units) * 3 > len(below) * 2 > 2


def _reads_as_header(first: Cells, below: list[Cells]) -> bool:
    """Judge a first row of plain cells: it is set in bold, or is words or years above figures."""
    filled = [cell for cell in first if cell is not None and cell_text(cell)]
    if sum(cell.tag == "th" for cell in filled) * 2 > len(filled):
        return True
    if _are_years(first) and not any(map(_has_years, below)):
        return True
    # Rows that each begin with their own heading have none above them.
    if all(cells[0] is not None and cells[0].tag == "th" for cells in (first, *below)):
        return False
    if all(map(_is_bold, filled)) and not all(
        _is_bold(cell) for cell in below[0] if cell is not None
    ):
        return bool(filled)
    if any(re.search(r"\d", cell_text(cell)) for cell in filled):
        return False
    if _is_labels_and_values(first, below):
        return False
    return any(
        all(index < len(cells) and re.search(r"\d", cell_text(cells[index])) for cells in below)
        for index, cell in enumerate(first)
        if cell in filled
    )


def _is_bold(cell: Element) -> bool:
    return cell.tag == "th" or "".join(
        "".join(map(text_of, cell.iter("b", "strong"))).split()
    ) == "".join(cell_text(cell).split())


def _labels(header: list[Cells], index: int) -> list[str]:
    texts = (_header_text(cells[index]) for cells in header if index < len(cells))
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
