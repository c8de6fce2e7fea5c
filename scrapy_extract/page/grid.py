"""A table as rows of cells, with each merged cell in every place that it covers."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator

from scrapy_extract.errors import PageError
from scrapy_extract.page.flags import is_hidden_by_markup
from scrapy_extract.selectors.text import Element, text_of

#: Cells that merging may add to a table.
MAX_SPANNED_CELLS = 1_000_000
#: The columns at which browsers cut a span.
_WIDEST_SPAN = 1000
SECTIONS = ("table", "thead", "tbody", "tfoot")
Cells = list[Element | None]
#: Tells whether an element is hidden, as ``page.index.hides`` does.
Hides = Callable[[Element], bool]


def cell_text(cell: Element | None, hides: Hides = is_hidden_by_markup) -> str:
    return "" if cell is None else text_of(cell, hides)


def _own(parent: Element, wanted: tuple[str, ...]) -> Iterator[Element]:
    """Yield a table's rows or a row's cells, through any wrappers but not into inner tables."""
    stack = list(reversed(parent))
    while stack:
        node = stack.pop()
        if node.tag in wanted:
            yield node
        elif node.tag not in ("table", "tr", "td", "th", "template"):
            stack.extend(reversed(node))


def span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", cell.get(name, ""))
    return int(digits[1]) if digits else 1


def check_size(added_cells: int) -> None:
    if added_cells > MAX_SPANNED_CELLS:
        raise PageError(
            f"a table's merged cells and gaps would make over {MAX_SPANNED_CELLS:,} cells"
        )


def laid_out(table: Element, hides: Hides) -> dict[Element, Cells]:
    """Map each row to its cells. A hidden cell has a column only if most rows leave it one."""

    def grid(skipped: Container[Element]) -> dict[Element, Cells]:
        return {row: cells for row, cells in _grid(table, skipped) if not _is_empty(cells)}

    whole = grid(skipped=())
    hidden = set(filter(_takes_no_room, filter(hides, table.iter("td", "th"))))
    if not hidden:
        return whole
    # Each row's width, and the places of its hidden cells.
    layouts = Counter(
        (len(cells), *(at for at, cell in enumerate(cells) if cell in hidden))
        for cells in whole.values()
        if not is_banner(cells, len(cells))
    )
    hiding = [layout for layout in layouts if len(layout) > 1]
    header = next(iter(layouts), ())
    if header in hiding and layouts[header] * 2 > layouts.total():
        return whole
    shifts = len({tuple(places) for _, *places in hiding}) > 1 or any(
        (width - len(places),) in layouts for width, *places in hiding
    )
    return grid(skipped=hidden) if shifts else whole


def _takes_no_room(cell: Element) -> bool:
    """Tell whether a hidden cell leaves no gap in its row."""
    style = cell.get("style", "").replace(" ", "").lower()
    return "display:none" in style or "visibility:hidden" not in style


def _grid(table: Element, skipped: Container[Element]) -> Iterator[tuple[Element, Cells]]:
    hanging: dict[int, tuple[Element, int]] = {}
    spanned = 0
    section = None
    for row in _own(table, ("tr",)):
        # A cell never spans out of its <thead> or <tbody>.
        if (parent := next(row.iterancestors(*SECTIONS), None)) is not section:
            section, hanging = parent, {}
        own = [cell for cell in _own(row, ("td", "th")) if cell not in skipped]
        if not hanging and not any(cell.get("colspan") or cell.get("rowspan") for cell in own):
            yield row, [*own]
            continue
        placed = {index: cell for index, (cell, _) in hanging.items()}
        hanging = {index: (cell, left - 1) for index, (cell, left) in hanging.items() if left != 1}
        index = 0
        for cell in own:
            across, down = span(cell, "colspan") or 1, span(cell, "rowspan")
            # A span that is too wide and also runs down is refused.
            check_size(spanned + len(placed) + (across * down if across > _WIDEST_SPAN else 0))
            while index in placed:
                index += 1
            for place in range(index, index + min(across, _WIDEST_SPAN)):
                placed[place] = cell
                if down != 1:
                    # A rowspan of 0 reaches the section's end, and counts down past 1.
                    hanging[place] = (cell, down - 1)
        spanned += len(placed) - len(own)
        check_size(spanned)
        cells = [placed.get(place) for place in range(max(placed, default=-1) + 1)]
        yield row, cells if own else []


def _is_empty(cells: Cells) -> bool:
    return not any(
        cell_text(cell) or next(cell.iter("img", "a"), None) is not None
        for cell in cells
        if cell is not None
    )


def is_banner(cells: Cells, width: int) -> bool:
    """Tell whether a row is one cell across a table of several columns."""
    return width > 1 and cells[0] is cells[-1]
