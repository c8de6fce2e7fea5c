"""Telling a detail page's own record from those of the things that it recommends."""

from scrapy_extract.builtin.kinds import SINGLE_KINDS, kind_of
from scrapy_extract.llm.checks.claims import Row, is_wordy
from scrapy_extract.page.outline import Outline
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.types import value_type

#: The ancestors of a card's name in which its link may stand.
_REACH = 3


def recommended(page: Page, rows: list[Row]) -> list[Row]:
    if page.kind != "html":
        return []
    outline = page.shared(Outline)
    places = [_places(row, outline) for row in rows]
    is_subject = [
        any(it.tag == "h1" for own in found for it in up_to(own, None)) for found in places
    ]
    has_subject = any(is_subject)
    # In any language, a linked name beside the one in the heading is another page's.
    is_other = [
        bool(found)
        and not own
        and all(outline.index.is_aside(it) or (has_subject and _is_linked(it)) for it in found)
        for found, own in zip(places, is_subject, strict=True)
    ]
    # A page's only list may well be named "popular".
    if not any(is_other) or (not has_subject and not kind_of(page, SINGLE_KINDS)):
        return []
    return [row for row, other in zip(rows, is_other, strict=True) if other]


def _places(row: Row, outline: Outline) -> list[Element]:
    """Find where a record's name stands, which is the first of its texts."""
    texts = [it for it in row.values() if is_wordy(it) and value_type(it) in ("words", "prose")]
    found = (outline.find(text) for text in texts)
    spots = next(filter(None, found), [])
    return [it.element for it in spots if it.is_whole] or [it.element for it in spots]


def _is_linked(element: Element) -> bool:
    near = list(up_to(element, None))[:_REACH]
    return any(it.tag == "a" and not it.get("href", "#").startswith("#") for it in near)
