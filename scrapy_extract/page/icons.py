"""Words for the values that a page only draws, such as a tick in a cell or a row of stars."""

import re

from scrapy_extract.page.parse import storable
from scrapy_extract.selectors.text import Element, one_line, text_of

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
