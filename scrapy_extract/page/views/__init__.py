"""A tree as text, as Markdown, and without its clutter.

What a browser shows only through a style sheet, such as the space between two tags or a row of
stars, is put into words.
"""

import re
from copy import deepcopy

from lxml import etree

from scrapy_extract.page.copies import remove
from scrapy_extract.page.flags import STRUCK_TAGS, strikes_out
from scrapy_extract.page.parse import storable
from scrapy_extract.page.views.clutter import clutter_in
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import (
    BLOCKS,
    SOFT_HYPHEN,
    Element,
    Skip,
    is_raised,
    one_line,
    pieces,
    text_of,
)
from scrapy_extract.values.money import SIGN

NOT_CONTENT = ("script", "style", "template", "svg", "link", "meta", "iframe", "object", "canvas")
_USEFUL_ATTRIBUTES = frozenset(
    "href src alt title id class itemprop content datetime colspan rowspan value type".split()
)
_STRUCK_BY_STYLE = ("span", "div", "p", "td", "b", "small", "font")
_UNSHOWN_INPUTS = ("hidden", "password", "checkbox", "radio")
_BREAK = "\x00"

#: These hold a part of a word or a number as often as a whole one.
_OF_A_PART = frozenset({"sub", "sup", "wbr", "ruby", "rb", "mark"})
#: The characters on each side of a seam between two tags that are looked at.
_REACH = 2
#: A seam, written as NUL, inside one number, or beside a space or punctuation.
_IN_A_NUMBER = re.compile(
    rf"(?:\d[.,]|(?<!\d){SIGN}|[-+(])\0\d|\d\0[.,]\d|\d\0(?:{SIGN}|%)$|(?<!\w)-\0{SIGN}"
)
_NEEDS_NO_GAP = re.compile(r"[\s@]\0|\0[\s.,;:!?)/]|\0@$|^\0|\0$")
#: Comes before raised cents.
RAISED = "^"

_ICON_TAGS = ("i", "span", "div", "p")
_RATING = re.compile(r"(?<![a-z])(?:rating|stars?)(?![a-z])", re.IGNORECASE)
#: A class that says how many: "stars-4", "rating45" or "Three".
_SCORE = re.compile(r"(?:rating|stars?)\D{0,3}\d|\b(?:one|two|three|four|five)\b", re.IGNORECASE)
_LONGEST_LABEL = 80


def to_html(element: Element, method: str = "html") -> str:
    return etree.tostring(
        element, encoding="unicode", method="xml" if method == "xml" else "html", with_tail=False
    )


def _is_drawing(element: Element) -> bool:
    return element.tag == "svg"


def to_text(root: Element, *, is_xml: bool = False, skip: Skip = _is_drawing) -> str:
    """Return the visible text, a block a line."""
    if is_xml:
        lines = list(root.itertext(etree.Element))
    else:
        lines = "".join(pieces(root, _BREAK, skip, carets=True)).split(_BREAK)
    return "\n".join(filter(None, map(one_line, lines)))


def to_markdown(element: Element, base_url: str, rejects: list[Reject]) -> str:
    return convert_copy(without_scripts(element), base_url, rejects)


def convert_copy(copy: Element, base_url: str, rejects: list[Reject]) -> str:
    """Return the Markdown of a copy that has no scripts. The copy is changed."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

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
    # The defaults drop forms, hidden tabs and a third of the links.
    options = ConversionOptions(
        base_url=base_url or None,
        extract_metadata=False,
        compact_tables=True,
        inline_data_media="alt_text_only",
        hidden_content="all",
        expand_abbreviations=False,
        sup_symbol="^",
        preprocessing=PreprocessingOptions(enabled=False),
    )
    result = convert(to_html(copy), options)
    rejects += [
        Reject("page", f"its Markdown is not whole: {warning.message}")
        for warning in result.warnings[:1]
    ]
    return (result.content or "").replace(SOFT_HYPHEN, "").strip()


def _mark_struck_text(root: Element) -> None:
    """Put a ``<del>`` around the text that a class or a style strikes out."""
    for element in list(root.iter(*_STRUCK_BY_STYLE)):
        if not strikes_out(element) or any(child.tag in BLOCKS for child in element):
            continue
        if next(element.iterancestors(*STRUCK_TAGS), None) is None:
            mark = etree.Element("del")
            mark.text, element.text = element.text and storable(element.text), None
            mark.extend(list(element))
            element.append(mark)


def _unwrap_layout_tables(root: Element) -> None:
    """Turn the tables that hold tables into boxes, as each would become one endless line."""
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
        if text := drawn_text(field):
            field.tag, field.text = "span", storable(text)


def name_icons(root: Element) -> None:
    """Change a tree so that each icon has words for what it draws."""
    for element in root.iter(*_ICON_TAGS):
        if text := drawn_text(element):
            element.text = storable(text)


def drawn_text(element: Element) -> str:
    """Return a form field's value, or words for a lone tick in a cell or a row of stars."""
    if element.tag == "input":
        is_shown = element.get("type", "text").lower() not in _UNSHOWN_INPUTS
        return f" {element.get('value')} " if is_shown and element.get("value") else ""
    if element.tag not in _ICON_TAGS or one_line(element.text or ""):
        return ""
    classes, cell = element.get("class", ""), element.getparent()
    is_alone = cell is not None and cell.tag == "td" and len(cell) == 1 and not text_of(cell)
    if not (is_alone or _RATING.search(classes)) or text_of(element):
        return ""
    words = element.get("aria-label") or element.get("title") or ""
    if not words and (_SCORE.search(classes) or (is_alone and element.tag == "i")):
        words = classes
    if not words or element.find(".//img") is not None:
        return ""
    return f" ({one_line(words)[:_LONGEST_LABEL]}) "


def part_values(root: Element) -> None:
    """Change a tree so that ``<b>5.00</b><i>2 ratings</i>`` no longer reads "5.002 ratings"."""
    # The last characters so far, which may be in several tags, as "12" and "." are.
    latest = ""
    for event, element in etree.iterwalk(root, events=("start", "end"), tag=etree.Element):
        if element.tag in BLOCKS:
            latest = ""
        elif latest and event == "start":
            left = element.getprevious()
            if are_cents(element, latest, element.text or ""):
                element.tag = "sup"
            elif left is not None and not left.tail and left.tag not in BLOCKS:
                before, after = _edge(left, last=True), _edge(element, last=False)
                gap = gap_between(left, element, latest, before or latest, after)
                if gap == RAISED:
                    element.tag = "sup"
                elif gap:
                    left.tail = gap
                    latest += gap
        if text := element.text if event == "start" else element.tail:
            latest = (latest + text)[-_REACH:]


def are_cents(element: Element, latest: str, text: str) -> bool:
    """Tell whether the text that opens an element is the cents of the number before it."""
    return latest[-1:].isdigit() and bool(re.fullmatch(r"\d\d", text)) and is_raised(element)


def gap_between(left: Element, right: Element, latest: str, before: str, after: str) -> str:
    """Return what parts the texts ``before`` and ``after`` of two tags that touch.

    ``latest`` is the end of all the text so far.
    """
    if are_cents(right, latest, after):
        return RAISED
    seam = f"{latest[-_REACH:]}\0{after[:_REACH]}"
    if _NEEDS_NO_GAP.search(seam) or _IN_A_NUMBER.search(seam):
        return ""
    if _is_one_word(left, right, before, after):
        return ""
    # With a space alone, two numbers would read as one whose thousands are spaced.
    return " · " if latest[-1].isdigit() and re.match(r"\d{3}", after) else " "


def _edge(element: Element, *, last: bool) -> str:
    """Return the first or the last text in an element."""
    while True:
        inner = element[-1 if last else 0] if len(element) else None
        text = inner.tail if last and inner is not None else element.text
        if text or inner is None:
            return text or ""
        element = inner


def _is_one_word(left: Element, right: Element, before: str, after: str) -> bool:
    """Tell whether two tags hold one word, as an editor's spans or a large first letter do."""
    if _OF_A_PART & {left.tag, right.tag}:
        return True
    if "a" in (left.tag, right.tag) or not (before[-1].isalpha() and after[0].isalpha()):
        return False
    are_alike = (left.tag, left.get("class")) == (right.tag, right.get("class"))
    is_plain = are_alike and not left.get("class") and after[0].islower()
    return is_plain or (len(before) == 1 and (after[0].islower() or len(after) == 1))


def without_scripts(root: Element) -> Element:
    root = deepcopy(root)
    etree.strip_elements(root, *NOT_CONTENT, etree.Comment, with_tail=False)
    return root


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
