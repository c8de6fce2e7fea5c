"""A tree as text, as Markdown, and without its clutter."""

import re
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import lru_cache
from typing import Any

from lxml import etree

from scrapy_extract.page.flags import STRUCK_TAGS, strikes_out
from scrapy_extract.page.furniture import clutter_in
from scrapy_extract.page.parse import storable
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import (
    BLOCKS,
    SOFT_HYPHEN,
    Element,
    is_raised,
    one_line,
    pieces,
    text_of,
)
from scrapy_extract.values.currencies import SIGN

#: These dress a part of a word or a number as often as a whole one.
_OF_A_PART = frozenset({"sub", "sup", "wbr", "ruby", "rb", "mark"})
#: The two sides of a seam inside one number, one word of mere letters, or before punctuation.
_IN_A_NUMBER = re.compile(
    rf"(?:\d[.,]|(?<!\d){SIGN}|[-+(])\0\d|\d\0[.,]\d|\d\0(?:{SIGN}|%)$|(?<!\w)-\0{SIGN}"
)
_NO_SEAM = re.compile(r"[\s@]\0|\0[\s.,;:!?)/]|\0@$|^\0|\0$")
_REACH = 2


def part_values(root: Element) -> None:
    """Change a tree so that ``<b>5.00</b><i>2 ratings</i>`` no longer reads "5.002 ratings"."""
    # The last characters so far, which may stand in several tags, as "12" and "." do.
    latest = ""
    for event, element in etree.iterwalk(root, events=("start", "end"), tag=etree.Element):
        if event == "start" and (left := element.getprevious()) is not None and not left.tail:
            left.tail = _gap(left, element, latest) or None
            latest += left.tail or ""
        text = element.text if event == "start" else element.tail
        latest = (("" if element.tag in BLOCKS else latest) + (text or ""))[-_REACH:]


def _gap(left: Element, right: Element, latest: str) -> str:
    if left.tag in BLOCKS or right.tag in BLOCKS:
        return ""
    before, after = _edge(left, last=True) or latest, _edge(right, last=False)
    seam = f"{latest}\0{after[:_REACH]}"
    if latest[-1:].isdigit() and re.fullmatch(r"\d\d", after) and is_raised(right):
        right.tag = "sup"
        return ""
    if (
        _NO_SEAM.search(seam)
        or _IN_A_NUMBER.search(seam)
        or _is_one_word(left, right, before, after)
    ):
        return ""
    # With a space alone, two numbers would read as one whose thousands are spaced.
    return " · " if latest[-1].isdigit() and re.match(r"\d{3}", after) else " "


def _edge(element: Element, *, last: bool) -> str:
    """Give the first or the last text in an element."""
    while True:
        inner = element[-last] if len(element) else None
        text = inner.tail if last and inner is not None else element.text
        if text or inner is None:
            return text or ""
        element = inner


def _is_one_word(left: Element, right: Element, before: str, after: str) -> bool:
    """Editors cut words into like spans, and a first letter may have a tag of its own."""
    if _OF_A_PART & {left.tag, right.tag}:
        return True
    if "a" in (left.tag, right.tag) or not (before[-1].isalpha() and after[0].isalpha()):
        return False
    are_alike = (left.tag, left.get("class")) == (right.tag, right.get("class"))
    is_plain = are_alike and not left.get("class") and after[0].islower()
    return is_plain or (len(before) == 1 and (after[0].islower() or len(after) == 1))


_NOT_CONTENT = ("script", "style", "template", "svg", "link", "meta", "iframe", "object", "canvas")
_USEFUL_ATTRIBUTES = frozenset(
    "href src alt title id class itemprop content datetime colspan rowspan value type".split()
)
_STRUCK_BY_STYLE = ("span", "div", "p", "td", "b", "small", "font")
_BREAK = "\x00"


def to_html(element: Element, method: str = "html") -> str:
    return etree.tostring(
        element, encoding="unicode", method="xml" if method == "xml" else "html", with_tail=False
    )


def _is_drawing(element: Element) -> bool:
    return element.tag == "svg"


def to_text(
    root: Element, *, is_xml: bool = False, skip: Callable[[Element], bool] = _is_drawing
) -> str:
    """Give the visible text, a block a line."""
    if is_xml:
        lines = list(root.itertext(etree.Element))
    else:
        lines = "".join(pieces(root, _BREAK, skip, carets=True)).split(_BREAK)
    return "\n".join(filter(None, map(one_line, lines)))


def to_markdown(element: Element, base_url: str, rejects: list[Reject]) -> str:
    import html_to_markdown

    copy = without_scripts(element)
    etree.strip_elements(copy, "rt", "rp", with_tail=False)
    part_values(copy)
    _mark_struck_text(copy)
    # The converter would spend a third of its time on these.
    etree.strip_attributes(
        copy, "class", "id", "style", "srcset", "sizes", "target", "rel", "onclick"
    )
    _unwrap_layout_tables(copy)
    _show_form_values(copy)
    if copy.tag in ("td", "th", "tr", "tbody", "thead", "li"):
        copy.tag = "div"
    result = html_to_markdown.convert(to_html(copy), _markdown_options(base_url))
    rejects += [
        Reject("page", f"its Markdown is not whole: {warning.message}")
        for warning in result.warnings[:1]
    ]
    return (result.content or "").replace(SOFT_HYPHEN, "").strip()


@lru_cache(maxsize=16)
def _markdown_options(base_url: str) -> Any:
    from html_to_markdown import ConversionOptions, PreprocessingOptions

    # The defaults drop forms, hidden tabs and a third of the links.
    return ConversionOptions(
        base_url=base_url or None,
        extract_metadata=False,
        compact_tables=True,
        inline_data_media="alt_text_only",
        hidden_content="all",
        expand_abbreviations=False,
        sup_symbol="^",
        preprocessing=PreprocessingOptions(enabled=False),
    )


def _mark_struck_text(root: Element) -> None:
    """A class or a style strikes text out as a tag does."""
    for element in list(root.iter(*_STRUCK_BY_STYLE)):
        is_inner = next(element.iterancestors(*STRUCK_TAGS), None) is not None
        if strikes_out(element) and not is_inner and not any(it.tag in BLOCKS for it in element):
            mark = etree.Element("del")
            mark.text, element.text = element.text and storable(element.text), None
            mark.extend(list(element))
            element.append(mark)


def _unwrap_layout_tables(root: Element) -> None:
    """A table that holds tables lays out the page, and would become one endless line."""
    layout = {
        outer
        for table in root.iter("table")
        if (outer := next(table.iterancestors("table"), None)) is not None
    }
    for table in layout:
        if not table.xpath("thead | tr/th | tbody/tr/th"):
            for part in table.xpath(". | tbody | tr | tr/td | tbody/tr | tbody/tr/td"):
                part.tag = "div"
    for row in root.xpath(".//tr[not(ancestor::table)]/.."):
        if row.tag in ("body", "div"):
            row.tag = "table"


def _show_form_values(root: Element) -> None:
    for field in root.iter("input"):
        if field.get("value") and field.get("type", "text").lower() not in (
            "hidden",
            "password",
            "checkbox",
            "radio",
        ):
            field.tag, field.text = "span", storable(f" {field.get('value')} ")


def without_scripts(root: Element) -> Element:
    root = deepcopy(root)
    etree.strip_elements(root, *_NOT_CONTENT, etree.Comment, with_tail=False)
    return root


def remove(root: Element, elements: Iterable[Element]) -> None:
    """Take elements out of a tree, and keep the text that follows each."""
    for element in list(elements):
        element.tag = "removed"
    etree.strip_elements(root, "removed", with_tail=False)


def fitted(root: Element) -> Element:
    """Copy a document without scripts, styles, navigation and useless attributes."""
    root = without_scripts(root)
    etree.strip_elements(root, "noscript", with_tail=False)
    remove(root, clutter_in(root))
    for element in root.iter(etree.Element):
        _keep_useful_attributes(element)
    return root


def _keep_useful_attributes(element: Element) -> None:
    attributes = element.items()
    kept = {
        name: storable(value)
        for name, value in attributes
        if name in _USEFUL_ATTRIBUTES and not value.startswith("data:")
    }
    if len(kept) < len(attributes):
        # lxml parses a name such as "{{if", but cannot remove an attribute by it.
        element.attrib.clear()
        element.attrib.update(kept)


_RATING = re.compile(r"(?<![a-z])(?:rating|stars?)(?![a-z])", re.IGNORECASE)
#: A class that says how many: "stars-4", "rating45" or "Three".
_SCORE = re.compile(r"(?:rating|stars?)\D{0,3}\d|\b(?:one|two|three|four|five)\b", re.IGNORECASE)
_LONGEST_LABEL = 80


def name_icons(root: Element) -> None:
    """Change a tree so that each such element has its label, or else its class, as its text."""
    for element in root.iter("i", "span", "div", "p"):
        classes, cell = element.get("class", ""), element.getparent()
        is_alone = cell is not None and cell.tag == "td" and len(cell) == 1 and not text_of(cell)
        if (is_alone or _RATING.search(classes)) and not text_of(element):
            words = element.get("aria-label") or element.get("title") or ""
            if not words and (_SCORE.search(classes) or (is_alone and element.tag == "i")):
                words = classes
            if words and element.find(".//img") is None:
                element.text = storable(f" ({one_line(words)[:_LONGEST_LABEL]}) ")
