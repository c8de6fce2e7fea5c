"""How a page presents a text: plainly, struck out, hidden, or among its recommendations."""

import re
from enum import Flag, auto
from itertools import islice

from scrapy_extract.page.classes import names_of
from scrapy_extract.page.furniture import is_recommending
from scrapy_extract.selectors.text import (
    Element,
    is_for_screen_readers,
    is_hidden,
    strikes_out,
    text_of,
)
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, says

#: A visitor opens these with a click, so they are not hidden.
_PANEL = re.compile(
    r"\btabs?\b|tab[-_]?(?:pan|cont)|accordion|collaps|expand|toggle", re.IGNORECASE
)
_LONGEST_PRICE = 40
#: The levels, and the neighbours on each, where the price in a former one's place is looked for.
_REACH = 2


class Display(Flag):
    SHOWN = auto()
    STRUCK = auto()
    HIDDEN = auto()
    RECOMMENDED = auto()
    #: For screen readers, who are told a struck-out price too.
    SPOKEN = auto()
    #: In an attribute.
    NOTED = auto()


def display_of(element: Element, of_parent: Display) -> Display:
    if of_parent not in (Display.SHOWN, Display.RECOMMENDED):
        return of_parent
    if strikes_out(element) or is_named_former(element):
        return Display.STRUCK
    if is_for_screen_readers(element):
        return Display.SPOKEN
    if is_hidden(element) and not _PANEL.search(f"{names_of(element)} {element.get('role')}"):
        return Display.HIDDEN
    if of_parent is Display.SHOWN and is_recommending(element) and element.find(".//h1") is None:
        return Display.RECOMMENDED
    return of_parent


def is_named_former(element: Element) -> bool:
    """A style sheet strikes out an "old-price", if the price to pay stands next to it."""
    if not _is_price(element) or not _is_former(element):
        return False
    beside = (
        it
        for own in islice(up_to(element, None), _REACH)
        for preceding in (True, False)
        for it in islice(own.itersiblings("*", preceding=preceding), _REACH)
    )
    return any(_is_price(it) and not _is_former(it) for it in beside)


def _is_price(element: Element) -> bool:
    names = names_of(element)
    if not says(Concept.PRICE, names) or says(Concept.EXTRA, names):
        return False
    return len(text := text_of(element)) <= _LONGEST_PRICE and any(map(str.isdigit, text))


def _is_former(element: Element) -> bool:
    # A "regular" price is as often the one to pay.
    return says(Concept.FORMER, names_of(element).replace("regular", ""))
