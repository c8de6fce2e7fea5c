"""Finding where a known value stands on a page: in its texts, attributes or embedded data."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.index import PageIndex, TextNode
from scrapy_extract.page.jsontext import Path, leaves, script_data
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import common_ancestor
from scrapy_extract.values.matching import ExampleValue, loose

_MAX_TEXT = 3000
_MAX_SPOTS = 20_000
_IGNORED_ATTRIBUTES = frozenset(
    {"style", "id", "name", "width", "height", "colspan", "rowspan", "tabindex", "d", "srcset"}
)

_JSON = re.compile(r'\s*\[?\s*\{\s*"')
_CENTS = 100
#: Characters up to which a text may be one piece of a number or a date, and all its pieces.
_LONGEST_PIECE, _LONGEST_PIECES = 12, 30


class DataBlock(NamedTuple):
    """JSON, and the script or the attribute that holds it, if any."""

    data: Any
    element: Element | None = None
    attribute: str | None = None


class Occurrence(NamedTuple):
    """Where a value stands: in an attribute, in one text node, or across an element's text."""

    element: Element
    #: Whether nothing but the value stands in the attribute or the element.
    is_whole: bool
    attribute: str | None = None
    node: TextNode | None = None


class ValueSearch:
    """Get it with ``page.search``."""

    def __init__(self, index: PageIndex) -> None:
        self._index, self._page, self._origin = index, index.page, index.page.origin
        keys = [loose(node.text) for node in index.nodes]
        #: All the page's text in the form that is searched, and where each text starts in it.
        self._key = "".join(keys)
        self._starts = [0, *accumulate(map(len, keys))]
        self._spots: dict[ExampleValue, list[Occurrence]] = {}
        self._parse = cache(script_data)

    def _size(self, element: Element) -> int:
        first, end = self._index.extents[element]
        return self._starts[end] - self._starts[first]

    def spots(self, wanted: ExampleValue) -> list[Occurrence]:
        if wanted not in self._spots:
            find = self.in_text if wanted.kind in (None, "url") else self._converted
            self._spots[wanted] = [
                *islice(find(wanted), _MAX_SPOTS),
                *islice(self._in_attributes(wanted), _MAX_SPOTS),
            ]
        return self._spots[wanted]

    def holds(self, wanted: ExampleValue) -> bool:
        return bool(self.spots(wanted)) or any(
            any(self.paths(block.data, wanted)) for block in self.data_blocks(wanted)
        )

    def nearest_text(self, wanted: ExampleValue) -> str:
        texts = {node.text[:200] for node in self._index.nodes} | {
            value[:200] for _, _, value, _ in self._attributes
        }
        if self._page.kind == "json":
            texts = {str(value)[:200] for _, value in leaves(self._page.view("json"))}
        return next(iter(get_close_matches(str(wanted.value)[:200], texts, n=1, cutoff=0)), "")

    def in_text(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        """Yield where the page's text has a value as it is written."""
        start, nodes = -1, self._index.nodes
        while wanted.key and (start := self._key.find(wanted.key, start + 1)) >= 0:
            end = start + len(wanted.key)
            first, last = (bisect_right(self._starts, at) - 1 for at in (start, end - 1))
            if first == last:
                node, element, text = nodes[first], nodes[first].parent, nodes[first].text
            else:
                node, element = None, common_ancestor([nodes[first].parent, nodes[last].parent])
                text = text_of(element) if self._size(element) < _MAX_TEXT else ""
            is_whole = self._size(element) == len(wanted.key)
            fills_nodes = (self._starts[first], self._starts[last + 1]) == (start, end)
            if is_whole or (fills_nodes and text) or wanted.spans(text, self._origin):
                yield Occurrence(element, is_whole, node=node)

    def _converted(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        clue = _clue(wanted)
        wrappers: dict[Element, None] = {}
        for node in self._index.nodes:
            if len(node.text) < _MAX_TEXT and (clue.search(node.text) or not node.text.isascii()):
                if wanted.spans(node.text, self._origin):
                    is_whole = self._size(node.parent) == len(loose(node.text))
                    yield Occurrence(node.parent, is_whole, node=node)
                # A price's cents, or a date's day, often have a tag of their own.
                elif len(node.text) < _LONGEST_PIECE:
                    wrappers.update(
                        dict.fromkeys([node.parent, *islice(node.parent.iterancestors(), 2)])
                    )
        for element in wrappers:
            first, end = self._index.extents[element]
            is_split = end - first > 1 and self._size(element) < _LONGEST_PIECES
            if is_split and wanted.spans(figures_of(element), self._origin):
                yield Occurrence(element, is_whole=True)

    def _in_attributes(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        clue = _clue(wanted) if wanted.kind else None
        for element, name, value, key in self._attributes:
            if not (clue.search(unquote(value)) if clue else wanted.key in key):
                continue
            if not wanted.kind and key == wanted.key:
                yield Occurrence(element, True, name)
            elif len(value) < _MAX_TEXT and (spans := wanted.spans(value, self._origin)):
                yield Occurrence(element, spans[0] == (0, len(value)), name)

    @cached_property
    def _attributes(self) -> list[tuple[Element, str, str, str]]:
        return [
            (element, name, value, loose(value))
            for element in self._index.extents
            for name, value in element.items()
            if value and name not in _IGNORED_ATTRIBUTES and re.fullmatch(r"[\w:-]+", name)
        ]

    def data_blocks(self, wanted: ExampleValue) -> Iterator[DataBlock]:
        """Yield the JSON that may hold a value: the page's own, its metadata, or what it embeds."""
        if self._page.kind == "json":
            yield DataBlock(self._page.view("json"))
            return
        yield DataBlock(self._page.stated)
        words = re.findall(r"[a-z0-9]+", str(wanted.value).lower())
        longest = max(words, key=len, default="")
        for element, attribute, text in self._embedded:
            if longest in text.lower():
                yield DataBlock(self._parse(text), element, attribute)

    def paths(self, data: Any, wanted: ExampleValue) -> Iterator[tuple[Path, int]]:
        """Yield where a value stands in JSON, and by how much it is multiplied there."""
        clue = _clue(wanted) if wanted.kind else None
        is_amount = wanted.kind in ("float", "decimal")
        cents = Decimal(str(wanted.value)) * _CENTS if is_amount else None
        for path, value in leaves(data):
            if isinstance(value, bool) or wanted.kind == "bool":
                if value is wanted.value:
                    yield path, 1
            elif not clue:
                if loose(str(value)) == wanted.key:
                    yield path, 1
            elif clue.search(str(value)) and wanted.spans(str(value), self._origin):
                yield path, 1
            elif value and value == cents:
                yield path, _CENTS

    @cached_property
    def _embedded(self) -> list[tuple[Element, str | None, str]]:
        scripts = self._index.tree.tagged(self._index.tree.root, "script")
        own = [(it, None, it.text or "") for it in scripts if "ld+json" not in it.get("type", "")]
        held = [(it, name, text) for it, name, text, _ in self._attributes if _JSON.match(text)]
        return [*own, *held]


def _clue(wanted: ExampleValue) -> re.Pattern[str]:
    """Return a quick search that any text holding the value passes."""
    if wanted.kind == "url":
        ending = unquote(str(wanted.value)).rstrip("/").rpartition("/")[2]
        return re.compile(re.escape(ending.partition("?")[2] or ending))
    if wanted.kind in ("date", "datetime"):
        return re.compile(rf"(?<!\d)0?{wanted.value.day}(?!\d)")
    if wanted.kind in ("bool", "period"):
        return re.compile(r"^\D{1,20}$" if wanted.kind == "bool" else r"^.{2,80}$")
    digits = str(abs(int(wanted.value)))[-3:].lstrip("0") or r"\d"
    return re.compile(
        rf"{digits}|^\D{{0,30}}\d\d?\W?[^\W\d].{{0,30}}$" if wanted.may_be_hours else digits
    )
