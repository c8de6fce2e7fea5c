"""Telling a block page by its build, in any language."""

import re

from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import frame_of, unpack
from scrapy_extract.selectors.text import text_of
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.types import value_type

BLOCK_PAGE = "it looks like a block page"

_CHALLENGE = re.compile(r"captcha|challenge|turnstile|datadome|incapsula|perimeterx", re.IGNORECASE)
_MOST_CHARACTERS, _MOST_ELEMENTS, _FEW_LINES = 800, 400, 4
_ENOUGH_SIGNS = 2


def is_block_page(page: Page, usual_frame: str = "") -> bool:
    """A block page is nearly bare, shows no price, and has two further signs of it.

    ``usual_frame`` is given for a page that lacks its records. Its loss is then two signs.
    """
    page = page.whole
    if page.kind != "html" or page.root.xpath("count(//body//*)") > _MOST_ELEMENTS:
        return False
    lines = page.view("text").splitlines() if len(text_of(page.root)) < _MOST_CHARACTERS else None
    if lines is None or any(value_type(line) == "money" for line in lines):
        return False
    frame = frame_of(page)
    names = " ".join(
        page.root.xpath("//@class | //@id | //iframe/@src | //form/@action | //script/@src")
    )
    signs = [
        any(says(Concept.BLOCKED, line) for line in lines),
        bool(_CHALLENGE.search(names)),
        not frame and len(lines) <= _FEW_LINES,
        _ENOUGH_SIGNS * (bool(usual_frame) and frame.isdisjoint(unpack(usual_frame))),
    ]
    return sum(signs) >= _ENOUGH_SIGNS
