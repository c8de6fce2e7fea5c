"""A page's main content, as trafilatura finds it."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType

from lxml import etree

from scrapy_extract.selectors.text import Element, one_line

#: trafilatura's own tags for what begins a paragraph, and for what begins a line in one.
_BLOCKS, _LINES = ("p", "head", "quote", "list", "table", "div"), ("item", "row", "lb")
_PARAGRAPH, _LINE = "\x00", "\x01"


class MainContent:
    def __init__(self, root: Element, base_url: str) -> None:
        self._root, self._base_url = root, base_url

    def text(self, is_left_out: Callable[[str], bool]) -> str:
        """Return plain text, with a blank line between paragraphs."""
        blocks = (_plain(block) for block in self._blocks(is_left_out, is_marked_up=False))
        return "\n\n".join(filter(None, blocks))

    def markdown(self, is_left_out: Callable[[str], bool] = lambda _: False) -> str:
        body = etree.Element("body")
        body.extend(self._blocks(is_left_out, is_marked_up=True))
        return str(_trafilatura().xml.xmltotxt(body, include_formatting=True)).strip()

    def _blocks(self, is_left_out: Callable[[str], bool], *, is_marked_up: bool) -> list[Element]:
        found = _trafilatura().bare_extraction(
            self._root,
            url=self._base_url or None,
            # Its second opinions take a fifth longer, and were no more right.
            fast=True,
            include_comments=False,
            include_formatting=is_marked_up,
            include_links=is_marked_up,
        )
        body = getattr(found, "body", ())
        return [block for block in body if not is_left_out(_plain(block))]


@cache
def _trafilatura() -> ModuleType:
    """Import trafilatura, which is slow to load and warns of a library that is not needed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")
        return import_module("trafilatura")


def _plain(block: Element) -> str:
    if block.tag == "code":
        return "".join(_pieces(block)).replace(_LINE, "\n").replace(_PARAGRAPH, "\n").strip("\n")
    paragraphs = (
        "\n".join(filter(None, (one_line(line).strip("| ") for line in paragraph.split(_LINE))))
        for paragraph in "".join(_pieces(block)).split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))


def _pieces(block: Element) -> Iterator[str]:
    for event, element in etree.iterwalk(block, events=("start", "end")):
        is_inner = next(element.iterancestors("item", "cell"), None) is not None
        if element.tag in _LINES or element.tag in _BLOCKS:
            yield _LINE if element.tag in _LINES else " " if is_inner else _PARAGRAPH
        elif element.tag == "cell" and event == "end":
            yield " | "
        yield (element.text if event == "start" else element.tail) or ""
