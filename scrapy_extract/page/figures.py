"""The text that a number or a date is read from.

Markup says things about digits that their plain text loses: that they are raised, are a footnote's
number, or belong to another value than the digits before them.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from scrapy_extract.page.classes import names_around
from scrapy_extract.page.flags import is_for_screen_readers, is_struck, not_live
from scrapy_extract.selectors.text import (
    BLOCKS,
    CENTS_CLASS,
    Element,
    Skip,
    is_raised,
    is_unseen,
    one_line,
    text_of,
)
from scrapy_extract.values.amounts import with_cents
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.money import SIGN, mark_starting
from scrapy_extract.values.scan import scan_numbers

#: Written before raised digits, and between digits that are two values.
RAISED, APART = "^", " | "

_NOTE_CLASS = re.compile(r"(?<![a-z])(?:ref|reference|(?:foot)?note(?:ref)?|fn|cite)s?(?![a-z])")
_NOTE_MARK = re.compile(r"\[.{1,24}\]|\(?\w{1,2}\)|[*†‡§¶#]+|\d{1,2}(?:, ?\d{1,2})+")
_LONGEST_NOTE = 26
_CENTS_TAGS = ("sup", "sub", "small", "span")
_CENTS = re.compile(r"\d\d(?![.,]?\d| ?%) ?(.*)")
#: "Green tea 9" and "£10" are not the "9£10" that some shops write for 9.10.
_NAME_WITH_A_NUMBER, _SUM = re.compile(r"[^\W\d_] ?\d+$"), re.compile(rf"{SIGN}\d")
_CLOCK = re.compile(r"\d\d?:\d\d")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_LAST_NUMBER = re.compile(r"(\S?) ?(\d[\d.,]*)$")
_ONLY_SHOWN = etree.XPath(
    "descendant::*[@aria-hidden = 'true'][translate(., '0123456789', '') != .]"
)
#: The characters before a tag that may belong to the number which ends there.
_REACH = 40
#: The ancestors that are looked at for a shared one, and for one that is called a price.
_INLINE_LEVELS, _PRICE_LEVELS = 20, 4


def figures_of(element: Element, skip: Skip = None) -> str:
    """Return an element's text without footnote marks, and with no digits joined by mistake.

    >>> from lxml.html import fromstring
    >>> figures_of(fromstring("<p><del>89</del><ins>69</ins> €<sup>1)</sup></p>"))
    '89 | 69 €'
    """
    if not len(element):
        return text_of(element)
    parts: list[str] = []
    before, gap, last = "", "", element
    for text, owner in _pieces(element, skip):
        if owner is None or text.isspace():
            gap += text
            continue
        gap += text[: len(text) - len(text.lstrip())]
        parts += [_joint(before, gap, core := text.strip(), last, owner, element), core]
        before, last = (before + parts[-2] + core)[-_REACH:], owner
        gap = text[len(text.rstrip()) :]
    text = one_line("".join(parts))
    if not text and (whole := text_of(element, skip)):
        # A footnote's mark alone is refused, and a link that only looks like one is read.
        return whole if element.find(".//sup") is None else RAISED + whole
    return with_cents(text, None) if RAISED in text else text


def text_with_cents(element: Element, skip: Skip = None) -> str:
    """Return an element's text as it is, but for a point before cents that have their own tag.

    >>> from lxml.html import fromstring
    >>> text_with_cents(fromstring("<p>From $24<sup>95</sup></p>"))
    'From $24.95'
    """
    text = text_of(element, skip)
    if not len(element) or not _THOUSANDS.search(text):
        return text
    if any(_CENTS.fullmatch(inner.text or "") for inner in element.iterdescendants(*_CENTS_TAGS)):
        for figure in scan_numbers(figures_of(element, skip), None):
            numeral = figure.amount.numeral
            if figure.amount.has_cents and (figure.is_money or _is_price(element)):
                joined = rf"(?<![\d.,]){re.escape(numeral[:-3] + numeral[-2:])}(?!\d)"
                text = re.sub(joined, numeral, text, count=1)
    return text


def is_note(element: Element) -> bool:
    """Tell whether an element is the mark of a footnote."""
    if element.tag not in ("sup", "a", "span", "small"):
        return False
    is_link = element.get("href", "").startswith("#")
    is_named = bool(_NOTE_CLASS.search(element.get("class", "").lower()))
    if element.tag != "sup" and not is_link and not is_named:
        return False
    if len(text := text_of(element)) > _LONGEST_NOTE:
        return False
    if element.tag == "sup":
        return is_named or element.find(".//a") is not None or bool(_NOTE_MARK.fullmatch(text))
    # A count such as "(12)" also links to a place on its page.
    is_bracketed = text.startswith("[") and bool(_NOTE_MARK.fullmatch(text))
    return is_bracketed or (is_link and element.find("sup") is not None)


def _pieces(top: Element, skip: Skip) -> Iterator[tuple[str, Element | None]]:
    """Yield each text with the element that holds it, and each edge of a block with None."""
    # What is only spoken is left out where the page also has a form that is only shown.
    is_twice, skipped = bool(_ONLY_SHOWN(top)), None
    walk = etree.iterwalk(top, events=("start", "end", "comment", "pi"))
    for event, node in walk:
        if event == "start" and node is not top:
            is_spoken = is_twice and is_for_screen_readers(node)
            if is_spoken or is_unseen(node) or (skip and skip(node)) or is_note(node):
                walk.skip_subtree()
                skipped = node
                continue
        if node.tag in BLOCKS and node not in (top, skipped):
            yield "\v", None
        if event == "start" and node.text:
            yield node.text, node
        elif event != "start" and node.tail and node is not top:
            yield node.tail, node.getparent()


def _joint(before: str, gap: str, text: str, last: Element, owner: Element, top: Element) -> str:
    """Return what to write between the text so far and the next piece."""
    if owner is last and "\v" not in gap:
        # Only an empty tag, such as an icon, parts a date from its time.
        return gap or (" " if before[-1:].isdigit() and _CLOCK.match(text) else "")
    if re.search(r"\d\|[.,]\d\d(?!\d)|\d[.,]\|\d\d(?![.,]?\d)", f"{before[-2:]}|{text[:4]}"):
        return ""
    is_next_sum = _SUM.match(text) and _NAME_WITH_A_NUMBER.search(before)
    if is_next_sum and not gap and not is_raised(owner):
        return APART
    if not text[0].isdigit():
        return gap or (" " if before[-1:].islower() and text[0].isupper() else "")
    wrappers = list(_wrappers(owner, last, top))
    if not (number := _LAST_NUMBER.search(before)) or not before[-1].isdigit():
        is_set_apart = before and any(it.tag == "sup" for it in wrappers)
        return RAISED if is_set_apart else gap
    is_rival = is_struck(owner) != is_struck(last) or any(map(_is_former, (owner, last)))
    if _are_cents(text) and not is_rival and not re.search(r"[.,]\d\d?$", before):
        is_set_apart = any(map(is_raised, wrappers))
        if any(CENTS_CLASS.search(it.get("class", "")) for it in wrappers) or (
            is_set_apart and _is_price(owner)
        ):
            return "," if "." in number[2] else "."
        is_inner = any(it.getparent() is last for it in wrappers)
        has_sign = bool(number[1]) and unicodedata.category(number[1]) == "Sc"
        if is_set_apart or (not gap and (is_inner or has_sign)):
            return RAISED
    if gap:
        # A no-break space says that the thousands go on, and a plain one says nothing.
        return APART if _THOUSANDS.match(text) and re.search("[ \t\n\r\v]", gap) else gap
    if any(it.tag in ("sup", "sub") for it in wrappers):
        return RAISED
    # A counter has a box for each digit.
    is_boxed = owner.tag == last.tag and not len(last) and len(text) == len(text_of(last)) == 1
    return "" if is_boxed and not is_rival else APART


def _are_cents(text: str) -> bool:
    """Two digits may have a currency or a sign after them. "12 months" is another value."""
    if not (match := _CENTS.fullmatch(text)):
        return False
    return not match[1][:1].isalpha() or bool(mark_starting(match[1], None))


def _wrappers(owner: Element, last: Element, top: Element) -> Iterator[Element]:
    """Yield the elements that begin between the last piece and this one, innermost first."""
    outer = {top, last, *islice(last.iterancestors(), _INLINE_LEVELS)}
    node: Element | None = owner
    while node is not None and node not in outer:
        yield node
        node = node.getparent()


def _is_former(element: Element) -> bool:
    return not set(re.findall("[a-z]+", element.get("class", "").lower())).isdisjoint(
        ("old", "new", "was", "now")
    )


def _is_price(element: Element) -> bool:
    return says(Concept.PRICE, names_around(element, _PRICE_LEVELS), ANY_LANGUAGE)


def is_withdrawn(element: Element) -> bool:
    """Tell whether words have taken the place of struck-out figures, as in "<s>$29</s> Free"."""
    if not len(element) or not (is_dead := not_live(element)) or is_struck(element):
        return False
    whole, live = text_of(element), text_of(element, is_dead)
    if re.search(r"\d", live) or not (ending := re.search(r"\d\D*$", whole[-_REACH:])):
        return False
    words = (word for word in re.findall(r"[^\W\d_]{3,}", ending[0]) if word in live)
    return not all(_is_label(word) or mark_starting(word, None) for word in words)


def _is_label(word: str) -> bool:
    return says((Concept.FORMER, Concept.PER, Concept.EXTRA, Concept.PRICE), word, ANY_LANGUAGE)
