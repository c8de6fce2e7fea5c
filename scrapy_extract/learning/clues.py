"""What stands around a value, and may help to find it again after a redesign."""

from itertools import islice

from scrapy_extract.learning.candidates.names import LABEL_TAGS, words_of
from scrapy_extract.page.index import PageIndex
from scrapy_extract.selectors.text import Element

_MARKED_BY = ("class", "id", "itemprop", "property", "name", "rel", "data-testid", "data-label")
_EMPTY_WORDS = words_of(
    """text font col row flex grid container wrapper wrap inner outer block inline item
    left right center top bottom main field views view css base default component
    element module styled page bold small large mobile desktop hidden"""
)


def class_words(element: Element, height: int = 2) -> set[str]:
    """The words in the classes and ids of an element and its nearest ancestors."""
    nearby = (element, *islice(element.iterancestors(), height))
    return (
        words_of(
            " ".join(
                node.get(name, "")
                for node in nearby
                if node.tag not in ("body", "html")
                for name in _MARKED_BY
            )
        )
        - _EMPTY_WORDS
    )


def label_of(sample: PageIndex, element: Element, node: int | None = None) -> str:
    """The header of an element's column, or else the short text just before it."""
    cell = next(
        (outer for outer in (element, *islice(element.iterancestors(), 4)) if outer.tag == "td"),
        None,
    )
    row = None if cell is None else cell.getparent()
    table = None if row is None else next(row.iterancestors("table"), None)
    first = sample.extents[element][0] if node is None else node
    before = sample.nodes[first - 1] if first else None
    if before and before.text.endswith(":") and len(before.text) < 40:
        return before.text
    if row is not None and table is not None:
        grid = sample.page.table(table)
        if cell in (cells := grid.rows.get(row, [])) and (labels := grid.labels[cells.index(cell)]):
            return labels[-1][:40]
    if not before or len(before.text) > 30 or any(map(str.isdigit, before.text)):
        return ""
    is_near = before.parent.getparent() in (
        element.getparent(),
        *islice(element.iterancestors(), 2),
    )
    return (
        before.text
        if before.parent.tag in LABEL_TAGS or (is_near and before.parent.tag in ("span", "td"))
        else ""
    )
