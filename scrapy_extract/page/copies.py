"""Copies of a tree with only some of its elements, or without some."""

from collections.abc import Collection, Iterable
from copy import deepcopy

from lxml import etree

from scrapy_extract.page.parse import storable
from scrapy_extract.selectors.text import BLOCKS, Element

#: Marks an element for removal. An XML document may well have a tag such as <removed>.
_REMOVED = "scrapy-extract-removed"


def holding(elements: list[Element]) -> Element:
    """Build a document of just these elements, each once even if one holds another."""
    # An HTML document allows tags such as "fb:like".
    root = etree.HTMLParser().makeelement("html")
    body = etree.SubElement(root, "body")
    chosen = set(elements)
    for element in elements:
        if chosen.isdisjoint(element.iterancestors()):
            copy = deepcopy(element)
            copy.tail = "\n"
            if copy.tag in ("html", "body"):
                copy.tag = "div"
            body.append(copy)
    return root


def copies_of(top: Element) -> dict[Element, Element]:
    """Copy an element, and map it and all that it holds to their copies."""
    return dict(zip(top.iter(), deepcopy(top).iter(), strict=True))


def remove(root: Element, elements: Iterable[Element]) -> None:
    """Take elements out of a tree, and keep the text that follows each."""
    for element in list(elements):
        element.tag = _REMOVED
    etree.strip_elements(root, _REMOVED, with_tail=False)


def without_parts(element: Element, parts: Collection[Element]) -> Element:
    """Copy an element without some of its descendants."""
    if not parts:
        return element
    copies = copies_of(element)
    gone = [copies[own] for own in element.iterdescendants() if own in parts]
    for twin in gone:
        # The words around a block, and the digits around anything, stay apart.
        is_gap = twin.tag in BLOCKS or (twin.tail or "")[:1].isdigit()
        twin.tail = storable(" " * is_gap + (twin.tail or ""))
    remove(copies[element], gone)
    return copies[element]
