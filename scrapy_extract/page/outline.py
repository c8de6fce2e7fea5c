"""A page as a tree of texts, to tell where a value stands and whether a visitor sees it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from enum import Flag, auto
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urljoin

from lxml import etree

from scrapy_extract.page import views
from scrapy_extract.page.classes import is_layout_class, stable_classes
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.page import Page
from scrapy_extract.page.parse import storable
from scrapy_extract.page.pictures import sources_of
from scrapy_extract.page.views import name_icons, part_values
from scrapy_extract.record import Origin
from scrapy_extract.selectors.text import BLOCKS, SOFT_HYPHEN, Element
from scrapy_extract.selectors.tree import common_ancestor
from scrapy_extract.values.passage import Passage, without_markup

#: Holds a text that stands among elements, so that every text has an element of its own.
_LOOSE_TEXT = "loose-text"
_TELLING_ATTRIBUTE = re.compile(r"alt|title|aria-label|datetime|content|value|data-.*")
#: From Thai onwards, scripts put no space between words.
_TOKEN = re.compile(r"[^\W_\u0e00-\U0010ffff]+|[^\W_]")
_DEEPEST_DATA = 100


class Display(Flag):
    SHOWN = auto()
    STRUCK = auto()
    HIDDEN = auto()
    RECOMMENDED = auto()
    SPOKEN = auto()
    #: In an attribute.
    NOTED = auto()


_DISPLAYS = {
    Flags.STRUCK | Flags.FORMER: Display.STRUCK,
    Flags.SPOKEN: Display.SPOKEN,
    Flags.HIDDEN: Display.HIDDEN,
    Flags.RECOMMENDED: Display.RECOMMENDED,
}


class Piece(NamedTuple):
    text: str
    holder: Element
    display: Display


class Spot(NamedTuple):
    element: Element
    #: Whether the value is all of a text, and not some words in a longer one.
    is_whole: bool


class Stretch:
    """The text of some of a page's elements."""

    def __init__(self, pieces: list[Piece], origin: Origin) -> None:
        self.pieces, self._origin = pieces, origin
        self._passages: dict[Display, Passage] = {}

    def text(self, display: Display) -> str:
        return "".join(it.text for it in self.pieces if it.display & display)

    def passage(self, display: Display) -> Passage:
        if display not in self._passages:
            self._passages[display] = Passage(self.text(display), self._origin)
        return self._passages[display]

    @cached_property
    def whole(self) -> Passage:
        """With its link targets and attributes, which follow so that they part no phrase."""
        return Passage(f"{self.text(~Display.NOTED)}\n{self.text(Display.NOTED)}", self._origin)


class Outline:
    def __init__(self, page: Page) -> None:
        self._page, self.is_data = page, page.kind != "html"
        self._data: dict[Element, Any] = {}
        if page.kind == "json":
            self.root = self._tree_of(page.view("json"), "data", 0)
        else:
            self.root = (
                views.without_scripts(page.root) if page.kind == "html" else deepcopy(page.root)
            )
            etree.strip_elements(self.root, etree.Comment, etree.PI, with_tail=False)
            name_icons(self.root)
            part_values(self.root)
            _wrap_loose_texts(self.root)
            _wrap_lines(self.root)
        copy = Page("", page.url)
        vars(copy).update(root=self.root, kind=page.kind, origin=page.origin)
        self.index = copy.index
        self._pieces: list[Piece] = []
        self.extents: dict[Element, tuple[int, int]] = {}
        #: A number for each element, which those with the same tags above them share.
        self.paths: dict[Element, int] = {}
        self._walk()

    def stretch(self, elements: Iterable[Element]) -> Stretch:
        pieces, reached = list[Piece](), 0
        for element in elements:
            start, end = self.extents[element]
            pieces += [_line_break(element)] * (start != reached) + self._pieces[start:end]
            reached = end
        return Stretch(pieces, self._page.origin)

    @cached_property
    def all(self) -> Stretch:
        return self.stretch([self.root])

    def texts(self, element: Element) -> list[str]:
        """List an element's texts, or else what its attributes say."""
        pieces = [it for it in self.stretch([element]).pieces if it.text.strip()]
        own = [it for it in pieces if it.display is not Display.NOTED] or pieces
        return [it.text.strip() for it in own]

    def find(self, text: str) -> list[Spot]:
        """List the smallest elements that have these words, as text or in an attribute."""
        wanted = _tokens(text)
        tokens, owners, places = self._index
        rarest = min(range(len(wanted)), key=lambda at: len(places.get(wanted[at], ())), default=0)
        spots = []
        for start in (at - rarest for at in places.get(wanted[rarest], ())) if wanted else ():
            end = start + len(wanted)
            if start >= 0 and tokens[start:end] == wanted:
                first, last = owners[start], owners[end - 1]
                is_whole = (
                    first not in owners[start - 1 : start] and last not in owners[end : end + 1]
                )
                holders = [self._pieces[at].holder for at in (first, last)]
                spots.append(Spot(common_ancestor(holders), is_whole))
        return spots or [Spot(it, is_whole=True) for it in self._noted.get(tuple(wanted), ())]

    def without(self, elements: Collection[Element]) -> Page:
        """Make a page of all but these elements."""
        if self._page.kind == "json":
            gone = {id(self._data[it]) for it in elements}
            data = _pruned(self._page.view("json"), gone)
            rest = Page(json.dumps(data, ensure_ascii=False, default=str), self._page.url)
        else:
            root = deepcopy(self.root)
            twins = zip(self.root.iter(), root.iter(), strict=True)
            views.remove(root, [twin for own, twin in twins if own in elements])
            etree.strip_tags(root, _LOOSE_TEXT)
            rest = Page(views.to_html(root, self._page.kind), self._page.url)
            vars(rest).update(kind=self._page.kind)
        vars(rest).update(origin=self._page.origin, on_reject=lambda _: None)
        return rest

    def _tree_of(self, data: Any, key: str, depth: int) -> Element:
        element = etree.Element("div", dict.fromkeys(("class", "title"), storable(key)))
        self._data[element] = data
        if isinstance(data, dict | list) and depth < _DEEPEST_DATA:
            entries = data.items() if isinstance(data, dict) else (("", it) for it in data)
            element.extend(self._tree_of(it, str(name), depth + 1) for name, it in entries)
        elif data is not None:
            element.text = storable(str(data))
        return element

    def _walk(self) -> None:
        is_html, pieces = not self.is_data, self._pieces
        numbers: dict[tuple[int, object], int] = {}
        above = [(0, 0, Display.SHOWN)]
        enclosing: dict[tuple[object, str], Element] = {}
        for event, element in etree.iterwalk(self.root, events=("start", "end")):
            is_block = not is_html or element.tag in BLOCKS
            kind = (element.tag, " ".join(stable_classes(element.get("class"))))
            if event == "end":
                start, _, display = above.pop()
                pieces += [_line_break(element)] * is_block
                self.extents[element] = (start, len(pieces))
                if enclosing.get(kind) is element:
                    del enclosing[kind]
                if element.tail:
                    pieces.append(Piece(" ", element, ~Display.NOTED))
                continue
            _, path, display = above[-1]
            path = numbers.setdefault((path, element.tag), len(numbers) + 1)
            if element.tag in ("li", "article") or not is_layout_class(kind[1]):
                # A reply inside a comment is a comment like any other.
                path = self.paths.get(enclosing.setdefault(kind, element), path)
            self.paths[element] = path
            flags = self.index.flags(element)
            display = next((own for mask, own in _DISPLAYS.items() if flags & mask), Display.SHOWN)
            above.append((len(pieces), path, display))
            pieces += [_line_break(element)] * is_block
            pieces += (Piece(f"{it}\n", element, Display.NOTED) for it in self._notes(element))
            if text := re.sub(r"\s+", " ", element.text or "").replace(SOFT_HYPHEN, ""):
                pieces.append(Piece("^" * (element.tag == "sup") + text, element, display))

    def _notes(self, element: Element) -> Iterator[str]:
        links = [element.get("href"), *(sources_of(element) if element.tag == "img" else ())]
        for link in filter(None, links):
            with suppress(ValueError):
                yield f"[](<{urljoin(self._page.origin.base_url, link.strip())}>)"
        for name, value in element.items():
            if self._page.kind == "xml" or _TELLING_ATTRIBUTE.fullmatch(name):
                yield value

    @cached_property
    def _index(self) -> tuple[list[str], list[int], dict[str, list[int]]]:
        """The text's words, the piece that each stands in, and the places of each word."""
        tokens: list[str] = []
        owners: list[int] = []
        places = defaultdict(list)
        for number, piece in enumerate(self._pieces):
            for token in () if piece.display is Display.NOTED else _tokens(piece.text):
                places[token].append(len(tokens))
                tokens.append(token)
                owners.append(number)
        return tokens, owners, places

    @cached_property
    def _noted(self) -> dict[tuple[str, ...], list[Element]]:
        found = defaultdict(list)
        for piece in self._pieces:
            if piece.display is Display.NOTED:
                found[tuple(_tokens(piece.text))].append(piece.holder)
        return found


def _line_break(element: Element) -> Piece:
    return Piece("\n", element, ~Display.NOTED)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(without_markup(text).casefold())


def _wrapped(text: str) -> Element:
    element = etree.Element(_LOOSE_TEXT)
    element.text = storable(text)
    return element


def _wrap_loose_texts(root: Element) -> None:
    for element in list(root.iter()):
        if element.tail and element.tail.strip():
            text, element.tail = element.tail, None
            element.addnext(_wrapped(text))
        if len(element) and element.text and element.text.strip():
            text, element.text = element.text, None
            element.insert(0, _wrapped(text))


def _wrap_lines(root: Element) -> None:
    """In preformatted text, each line may be a record."""
    for element in list(root.iterfind(".//pre")):
        if element.text and not len(element):
            lines, element.text = element.text.splitlines(keepends=True), None
            element.extend(map(_wrapped, lines))


def _pruned(data: Any, gone: set[int]) -> Any:
    if isinstance(data, dict):
        return {key: _pruned(it, gone) for key, it in data.items() if id(it) not in gone}
    return (
        [_pruned(it, gone) for it in data if id(it) not in gone] if isinstance(data, list) else data
    )
