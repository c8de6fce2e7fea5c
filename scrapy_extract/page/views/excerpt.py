"""A copy of some of a page's texts, and that copy as plain text."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from unicodedata import normalize

from lxml import etree

from scrapy_extract.page.index import PARAGRAPH_TAGS, PageIndex
from scrapy_extract.page.parse import storable
from scrapy_extract.selectors.text import Element, one_line, pieces
from scrapy_extract.selectors.tree import common_ancestor, up_to

#: These keep their place in a line or a row when they have no text.
_PLACE_HOLDERS = ("br", "td", "th")
_PARAGRAPH, _LINE, _BREAK, _CODE = "\x00", "\x01", "\x02", "\x03"
#: What is written where an element begins, and where it ends.
_EDGES: dict[object, tuple[str, str]] = {
    "br": (_BREAK, ""),
    "pre": (_PARAGRAPH + _CODE, _PARAGRAPH),
    **dict.fromkeys(("td", "th"), ("", " | ")),
    **dict.fromkeys(("li", "tr", "dt", "dd"), (_LINE, _LINE)),
}
_ENTRY_TAGS = ("li", "td", "th", "dd")
_TEX = etree.XPath("string(.//annotation[@encoding = 'application/x-tex'])")


def rewritten(
    index: PageIndex, box: Element, rewrite: Callable[[int, str], str]
) -> dict[Element, Element]:
    """Copy a box with each text as ``rewrite`` gives it. Map each element to its copy."""
    copies = dict(zip(box.iter(), deepcopy(box).iter(), strict=True))
    for position in range(*index.extents[box]):
        parent, after, _ = index.nodes[position]
        if after is None:
            copies[parent].text = storable(rewrite(position, parent.text or ""))
        else:
            copies[after].tail = storable(rewrite(position, after.tail or ""))
    copies[box].tail = None
    return copies


def excerpt(index: PageIndex, positions: set[int]) -> Element:
    """Copy the texts at these positions, with the tags that hold them."""
    if not positions:
        return etree.Element("div")
    parents = {index.nodes[at].parent for at in positions}
    box = common_ancestor(list(parents))
    copies = rewritten(index, box, lambda at, text: text if at in positions else " ")
    holders = {holder for parent in parents for holder in up_to(parent, box)}
    for child in (child for holder in holders for child in holder.iterchildren(etree.Element)):
        copy = copies[child]
        if child.tag == "math" and (tex := _TEX(child) or child.get("alttext")):
            _replace(copy, "span", rf"\({one_line(tex)}\)")
        elif child not in holders:
            tag = "div" if child.tag in PARAGRAPH_TAGS else "span"
            spaces = copy.text if copy.text and copy.text.isspace() else ""
            _replace(copy, child.tag if child.tag in _PLACE_HOLDERS else tag, spaces)
    etree.strip_tags(copies[box], etree.Comment, etree.PI)
    for code in list(copies[box].iter("pre")):
        _replace(code, "pre", re.sub(f"{_LINE}+", "\n", "".join(pieces(code, _LINE))))
    return copies[box]


def _replace(element: Element, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, storable(text)


def to_paragraphs(copy: Element) -> str:
    """Return an excerpt's text, with a blank line between paragraphs and a line for each row."""
    written = re.sub(rf"{_BREAK}\s*{_BREAK}", _PARAGRAPH, "".join(_pieces(copy)))
    paragraphs = map(_tidied, normalize("NFC", written).split(_PARAGRAPH))
    return "\n\n".join(filter(None, paragraphs))


def _tidied(paragraph: str) -> str:
    if paragraph.startswith(_CODE):
        return paragraph.lstrip(f"{_CODE}\n").rstrip()
    lines = (one_line(line).strip("| ") for line in re.split(f"[{_LINE}{_BREAK}]", paragraph))
    return "\n".join(filter(None, lines))


def _pieces(copy: Element) -> Iterator[str]:
    for event, element in etree.iterwalk(copy, events=("start", "end")):
        if element.tag in _EDGES:
            yield _EDGES[element.tag][event == "end"]
        elif element.tag in PARAGRAPH_TAGS:
            yield " " if _is_in_a_line(element) else _PARAGRAPH
        yield (element.text if event == "start" else element.tail) or ""


def _is_in_a_line(block: Element) -> bool:
    """Tell whether a block is a part of a list or a table, or all that one of its lines holds."""
    parent = block.getparent()
    if parent is None or parent.tag in ("ul", "ol", "dl", "table", "tbody"):
        return True
    return parent.tag in _ENTRY_TAGS and (len(parent) == 1 or block.tag in ("ul", "ol"))
