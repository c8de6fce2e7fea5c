"""Which of a table's rows are its title and its header."""

import re
from itertools import dropwhile, pairwise

from scrapy_extract.page.figures import is_note
from scrapy_extract.page.flags import is_hidden_by_markup
from scrapy_extract.page.grid import Cells, cell_text, is_banner, span
from scrapy_extract.selectors.text import Element, text_of

#: A footnote's mark in plain text. "[km]" is a unit.
_TYPED_NOTE = re.compile(r"(?<=.)(?:\[(?:[a-z]+ )?\d{1,3}\]|(?<![*†‡])[*†‡]+$)")
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?")
#: The rows under a first row that tell whether it is a header.
_ROWS_COMPARED = 5
_DECADE = 10


def header_text(cell: Element | None) -> str:
    text = "" if cell is None else text_of(cell, _is_no_part_of_a_name)
    return _TYPED_NOTE.sub("", text).strip() or text


def _is_no_part_of_a_name(element: Element) -> bool:
    return element.tag == "select" or is_hidden_by_markup(element) or is_note(element)


def column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold().strip(":")


def count_titles(rows: list[Element], grid: dict[Element, Cells], width: int) -> int:
    for count, row in enumerate(rows):
        cells = grid[row]
        # A title may also be one filled cell beside empty ones, above a full header.
        is_padded = (
            count + 1 < len(rows)
            and sum(bool(cell_text(cell)) for cell in cells) == 1
            and bool(cell_text(cells[0]))
        )
        if not is_banner(cells, width) and not (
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


def count_header_rows(rows: list[Element], grid: dict[Element, Cells]) -> int:
    count = 0
    # Where the body is of plain cells, a second row of <th> is no data.
    has_plain_body = len(rows) > 2 and not _is_header(rows[2], grid[rows[2]])
    for row in rows:
        cells = grid[row]
        if not _is_header(row, cells) or (count and is_banner(cells, len(cells))):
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
    is_merged = any(cell is not None and span(cell, "rowspan") > 1 for cell in above)
    return (
        (parent is not None and parent.tag == "thead")
        or is_merged
        or "" in texts
        or len(set(texts)) < len(texts)
    )


def _is_total(cells: Cells, below: Cells) -> bool:
    """A bold row that has figures where the body has them is data."""
    return not _are_years(cells) and any(
        _has_figures(own) and _has_figures(other) for own, other in zip(cells, below, strict=False)
    )


def _has_figures(cell: Element | None) -> bool:
    return bool(re.match(r"\W{0,3}\d", cell_text(cell)))


def _has_years(cells: Cells) -> bool:
    return any(_YEAR.fullmatch(cell_text(cell)) for cell in cells[1:])


def _are_years(cells: Cells) -> bool:
    """Tell whether a row is a run of years, after any cells that name what is below them."""
    texts = list(dropwhile(lambda text: not _YEAR.fullmatch(text), map(header_text, cells)))
    years = [int(text[:4]) for text in texts if _YEAR.fullmatch(text)]
    steps = {later - earlier for earlier, later in pairwise(years)}
    others = (text for text in map(header_text, cells) if not _YEAR.fullmatch(text))
    is_steady = all(0 < it <= _DECADE for it in steps) or all(0 < -it <= _DECADE for it in steps)
    return bool(steps) and is_steady and not any(re.search(r"\d", text) for text in others)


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


def _is_bold(cell: Element) -> bool:
    return cell.tag == "th" or "".join(
        "".join(map(text_of, cell.iter("b", "strong"))).split()
    ) == "".join(cell_text(cell).split())
