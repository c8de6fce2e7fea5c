"""A page indexed for finding where values stand."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from scrapy_extract.page.jsontext import loads_script
from scrapy_extract.page.metadata import metadata
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import UNSEEN, Element, text_of
from scrapy_extract.selectors.tree import common_ancestor, signature
from scrapy_extract.values.matching import ExampleValue, loose

_MAX_TEXT = 3000
_MAX_SPOTS = 20_000
_IGNORED_ATTRIBUTES = frozenset(
    {"style", "id", "name", "width", "height", "colspan", "rowspan", "tabindex", "d", "srcset"}
)

Path = tuple[str | int, ...]


class TextNode(NamedTuple):
    parent: Element
    #: The sibling that this text follows, or None if it opens ``parent``.
    after: Element | None
    text: str


class Occurrence(NamedTuple):
    """Where a value stands: in an attribute, in one text node, or across an element's text."""

    element: Element
    #: Whether nothing but the value stands in the attribute or the element.
    is_whole: bool
    attribute: str | None = None
    node: TextNode | None = None


class PageIndex:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.origin = page.origin
        self.tree = page.tree()
        self.nodes: list[TextNode] = []
        #: Each element's first text node, and the one after its last.
        self.extents: dict[Element, tuple[int, int]] = {}
        self._spots: dict[ExampleValue, list[Occurrence]] = {}
        self._index_text()
        keys = [loose(node.text) for node in self.nodes]
        self._key = "".join(keys)
        self._starts = [0, *accumulate(map(len, keys))]

    def _index_text(self) -> None:
        opened: list[int] = []
        for event, element in etree.iterwalk(
            self.tree.root, events=("start", "end", "comment", "pi")
        ):
            if event == "start":
                opened.append(len(self.nodes))
                if element.tag not in UNSEEN and (text := element.text) and not text.isspace():
                    self.nodes.append(TextNode(element, None, " ".join(text.split())))
                continue
            if event == "end":
                self.extents[element] = (opened.pop(), len(self.nodes))
            if (
                (tail := element.tail)
                and not tail.isspace()
                and (parent := element.getparent()) is not None
            ):
                self.nodes.append(TextNode(parent, element, " ".join(tail.split())))

    def size(self, element: Element) -> int:
        """The number of characters in an element, spaces aside."""
        first, end = self.extents[element]
        return self._starts[end] - self._starts[first]

    @cached_property
    def opening_paragraph(self) -> Element | None:
        """The first paragraph of the page's longest run of them."""
        runs: dict[tuple[object, ...], list[Element]] = {}
        for paragraph in self.tree.tagged(self.tree.root, "p"):
            if self.size(paragraph) > 40:
                # Some sites wrap each paragraph, so a run is known by its look and not by its
                # parent.
                runs.setdefault(signature(paragraph)[1:], []).append(paragraph)
        longest = max(runs.values(), key=lambda run: sum(map(self.size, run)), default=[])
        return longest[0] if len(longest) > 1 else None

    @cached_property
    def lead(self) -> Element | None:
        """The first long text between the heading and the opening paragraph."""
        heading = next(self.tree.root.iter("h1"), None)
        if heading is None or self.opening_paragraph is None:
            return None
        between = self.nodes[self.extents[heading][1] : self.extents[self.opening_paragraph][0]]
        return next(
            (
                node.parent
                for node in between
                if len(node.text) > 70 and next(node.parent.iterancestors("figure"), None) is None
            ),
            None,
        )

    def spots(self, wanted: ExampleValue) -> list[Occurrence]:
        if wanted not in self._spots:
            in_text = (
                self._literal(wanted) if wanted.kind in (None, "url") else self._converted(wanted)
            )
            self._spots[wanted] = [
                *islice(in_text, _MAX_SPOTS),
                *islice(self._in_attributes(wanted), _MAX_SPOTS),
            ]
        return self._spots[wanted]

    def holds(self, wanted: ExampleValue) -> bool:
        return bool(self.spots(wanted) or next(self.data_paths(wanted), None))

    def nearest_text(self, wanted: ExampleValue) -> str:
        texts = {node.text[:200] for node in self.nodes} | {
            value[:200] for _, _, value, _ in self._attributes
        }
        return next(iter(get_close_matches(str(wanted.value)[:200], texts, n=1, cutoff=0)), "")

    def _literal(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        start = -1
        while wanted.key and (start := self._key.find(wanted.key, start + 1)) >= 0:
            end = start + len(wanted.key)
            first, last = (
                bisect_right(self._starts, start) - 1,
                bisect_right(self._starts, end - 1) - 1,
            )
            element = self.nodes[first].parent
            if first != last:
                element = common_ancestor([element, self.nodes[last].parent])
            is_whole = self.size(element) == len(wanted.key)
            fills_nodes = (self._starts[first], self._starts[last + 1]) == (start, end)
            text = (
                self.nodes[first].text
                if first == last
                else text_of(element)
                if self.size(element) < _MAX_TEXT
                else ""
            )
            if is_whole or (fills_nodes and text) or wanted.spans(text, self.origin):
                yield Occurrence(
                    element, is_whole, node=self.nodes[first] if first == last else None
                )

    def _converted(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        clue = _clue(wanted)
        wrappers: dict[Element, None] = {}
        for node in self.nodes:
            if len(node.text) < _MAX_TEXT and (clue.search(node.text) or not node.text.isascii()):
                if wanted.spans(node.text, self.origin):
                    yield Occurrence(
                        node.parent, self.size(node.parent) == len(loose(node.text)), node=node
                    )
                # A price's cents, or a date's day, often have a tag of their own.
                elif len(node.text) < 12:
                    wrappers.update(
                        dict.fromkeys([node.parent, *islice(node.parent.iterancestors(), 2)])
                    )
        for element in wrappers:
            first, end = self.extents[element]
            if (
                end - first > 1
                and self.size(element) < 30
                and wanted.spans(text_of(element), self.origin)
            ):
                yield Occurrence(element, is_whole=True)

    def _in_attributes(self, wanted: ExampleValue) -> Iterator[Occurrence]:
        clue = _clue(wanted) if wanted.kind else None
        for element, name, value, key in self._attributes:
            if not (clue.search(unquote(value)) if clue else wanted.key in key):
                continue
            if not wanted.kind and key == wanted.key:
                yield Occurrence(element, True, name)
            elif len(value) < _MAX_TEXT and (spans := wanted.spans(value, self.origin)):
                yield Occurrence(element, spans[0] == (0, len(value)), name)

    @cached_property
    def _attributes(self) -> list[tuple[Element, str, str, str]]:
        return [
            (element, name, value, loose(value))
            for element in self.extents
            for name, value in element.items()
            if value and name not in _IGNORED_ATTRIBUTES and re.fullmatch(r"[\w:-]+", name)
        ]

    def data_paths(self, wanted: ExampleValue) -> Iterator[tuple[Element | None, Path]]:
        """Yield where the value stands in the metadata (None) or in a script's JSON."""
        for script, data in ((None, self.metadata), *self._scripts_with(wanted)):
            for path, value in leaves(data):
                text = str(value)
                if (
                    loose(text) == wanted.key
                    if not wanted.kind
                    else _clue(wanted).search(text) and wanted.spans(text, self.origin)
                ) and not isinstance(value, bool):
                    yield script, path

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return (
            metadata(self.tree.root, self.origin.base_url, []) if self.page.kind == "html" else {}
        )

    def _scripts_with(self, wanted: ExampleValue) -> Iterator[tuple[Element, Any]]:
        longest = max(re.findall(r"[A-Za-z0-9]+", str(wanted.value)), key=len, default="").lower()
        for script in self.tree.tagged(self.tree.root, "script"):
            text = script.text or ""
            if "ld+json" not in script.get("type", "") and longest in text.lower():
                with suppress(ValueError):
                    yield script, loads_script(text)


def _clue(wanted: ExampleValue) -> re.Pattern[str]:
    """A quick search that any text holding the value passes."""
    if wanted.kind == "url":
        ending = unquote(str(wanted.value)).rstrip("/").rpartition("/")[2]
        return re.compile(re.escape(ending.partition("?")[2] or ending))
    if wanted.kind in ("date", "datetime"):
        return re.compile(rf"(?<!\d)0?{wanted.value.day}(?!\d)")
    return re.compile(
        r"^\D{1,20}$"
        if wanted.kind == "bool"
        else str(abs(int(wanted.value)))[-3:].lstrip("0") or r"\d"
    )


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the plain values in JSON, with the keys and indexes that lead to each."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if len(path) < 12:
                yield from leaves(value, (*path, key))
    elif data is not None:
        yield path, data


def jmespath_of(path: Path, spread: int | None = None) -> str:
    """Write a path as JMESPath, with the index at ``spread`` opened to the whole list."""
    steps = (
        ("[]" if place == spread else f"[{key}]")
        if isinstance(key, int)
        else f".{key if re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]*', key) else json.dumps(key)}"
        for place, key in enumerate(path)
    )
    return "".join(steps).removeprefix(".") or "@"
