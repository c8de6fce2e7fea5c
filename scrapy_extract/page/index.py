"""The one index of a page: its texts in order, how each is shown, and where a value stands."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from scrapy_extract.page.flags import Flags, is_hidden_by_markup, own_flags
from scrapy_extract.page.jsontext import Path, leaves, loads_script
from scrapy_extract.page.stylesheet import StyleSheet
from scrapy_extract.selectors.text import Element, is_unseen, one_line, text_of
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values.matching import ExampleValue, loose

if TYPE_CHECKING:
    from scrapy_extract.page.page import Page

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
    """Get it with ``page.index``. Each part is built when it is first needed."""

    def __init__(self, page: "Page") -> None:
        self.page = page
        self.origin = page.origin
        self.tree = page.tree()
        self._flags: dict[Element | None, Flags] = {None: Flags.NONE}
        self._spots: dict[ExampleValue, list[Occurrence]] = {}
        self._parsed: dict[tuple[Element, str | None], Any] = {}

    @cached_property
    def nodes(self) -> list[TextNode]:
        """The page's texts, in order."""
        return self._texts[0]

    @cached_property
    def extents(self) -> dict[Element, tuple[int, int]]:
        """Each element's first text node, and the one after its last."""
        return self._texts[1]

    @cached_property
    def _texts(self) -> tuple[list[TextNode], dict[Element, tuple[int, int]]]:
        nodes: list[TextNode] = []
        extents: dict[Element, tuple[int, int]] = {}
        if self.page.kind == "json":
            return nodes, extents
        opened: list[int] = []
        for event, element in etree.iterwalk(
            self.tree.root, events=("start", "end", "comment", "pi")
        ):
            if event == "start":
                opened.append(len(nodes))
                if (text := element.text) and not text.isspace() and not is_unseen(element):
                    nodes.append(TextNode(element, None, one_line(text)))
                continue
            if event == "end":
                extents[element] = (opened.pop(), len(nodes))
            if (
                (tail := element.tail)
                and not tail.isspace()
                and (parent := element.getparent()) is not None
            ):
                nodes.append(TextNode(parent, element, one_line(tail)))
        return nodes, extents

    @cached_property
    def _keys(self) -> list[str]:
        return [loose(node.text) for node in self.nodes]

    @cached_property
    def _key(self) -> str:
        return "".join(self._keys)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._keys))]

    def flags(self, element: Element, apart_from: Element | None = None) -> Flags:
        """Classify an element's text. What also holds for ``apart_from`` is left out."""
        flags = self._flags.get(element)
        if flags is None:
            unknown = [element]
            while (parent := unknown[-1].getparent()) not in self._flags:
                unknown.append(parent)  # type: ignore[arg-type]
            flags = self._flags[parent]
            for box in reversed(unknown):
                if (own := self._own_flags(box)) is not Flags.NONE:
                    flags |= own
                self._flags[box] = flags
        if apart_from is None or flags is Flags.NONE:
            return flags
        return flags & ~self.flags(apart_from)

    def is_unseen(self, element: Element) -> bool:
        """Tell whether an element, or one above it, is hidden when the page opens."""
        return bool(self.flags(element) & Flags.UNSEEN)

    def is_aside(self, element: Element, within: Element | None = None) -> bool:
        """Tell whether an element is in navigation or recommendations, at or below ``within``."""
        above = None if within is None else within.getparent()
        return bool(self.flags(element, above) & Flags.SURELY_ASIDE)

    def hides(self, element: Element) -> bool:
        """Tell whether an element itself is hidden, by its markup or by the style sheet."""
        return is_hidden_by_markup(element) or self._style_sheet.hides(element)

    @cached_property
    def _style_sheet(self) -> StyleSheet:
        return StyleSheet(self.tree)

    def _own_flags(self, box: Element) -> Flags:
        if self.page.kind != "html" or not isinstance(box.tag, str):
            return Flags.NONE
        flags = own_flags(box, self.origin.language, is_hidden=self.hides(box))
        if flags is Flags.NONE or not self._is_frame(box):
            return flags
        # "has-sidebar" and "modal-open" describe the page, and a script shows it once loaded.
        return Flags.NONE if box.tag == "aside" else flags & Flags.NAVIGATION

    def _is_frame(self, box: Element) -> bool:
        """Tell whether a box holds the page's main part, its only heading, or most of its text."""
        if box in self._around_main:
            return True
        return box in self.extents and self.size(box) * 4 > self.size(self.tree.root) * 3

    @cached_property
    def _around_main(self) -> set[Element]:
        root = self.tree.root
        headings = [heading for heading in root.iter("h1") if text_of(heading)]
        anchors = [*islice(root.iter("main"), 1), *(headings if len(headings) == 1 else ())]
        return {box for anchor in anchors for box in up_to(anchor, None)}

    def size(self, element: Element) -> int:
        """The number of characters in an element, spaces aside."""
        first, end = self.extents[element]
        return self._starts[end] - self._starts[first]

    def position_after(self, node: Element) -> int:
        """The number of texts up to the end of an element, or of a comment."""
        earlier = (it for it in (node, *node.itersiblings(preceding=True)) if it in self.extents)
        last = node if node in self.extents else next(earlier, None)
        return self.extents[node.getparent()][0] if last is None else self.extents[last][1]  # type: ignore[index]

    def size_between(self, first: int, end: int) -> int:
        return self._starts[end] - self._starts[first]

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
        return bool(self.spots(wanted)) or any(
            any(self.paths(block.data, wanted)) for block in self.data_blocks(wanted)
        )

    def nearest_text(self, wanted: ExampleValue) -> str:
        texts = {node.text[:200] for node in self.nodes} | {
            value[:200] for _, _, value, _ in self._attributes
        }
        if self.page.kind == "json":
            texts = {str(value)[:200] for _, value in leaves(self.page.view("json"))}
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
                elif len(node.text) < _LONGEST_PIECE:
                    wrappers.update(
                        dict.fromkeys([node.parent, *islice(node.parent.iterancestors(), 2)])
                    )
        for element in wrappers:
            first, end = self.extents[element]
            if (
                end - first > 1
                and self.size(element) < _LONGEST_PIECES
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

    def data_blocks(self, wanted: ExampleValue) -> Iterator[DataBlock]:
        """Yield the JSON that may hold a value: the page's own, its metadata, or what it embeds."""
        if self.page.kind == "json":
            yield DataBlock(self.page.view("json"))
            return
        yield DataBlock(self.metadata)
        words = re.findall(r"[a-z0-9]+", str(wanted.value).lower())
        longest = max(words, key=len, default="")
        for element, attribute, text in self._embedded:
            if longest in text.lower():
                if (element, attribute) not in self._parsed:
                    self._parsed[element, attribute] = None
                    with suppress(ValueError):
                        self._parsed[element, attribute] = loads_script(text)
                yield DataBlock(self._parsed[element, attribute], element, attribute)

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
            elif clue.search(str(value)) and wanted.spans(str(value), self.origin):
                yield path, 1
            elif value and value == cents:
                yield path, _CENTS

    @property
    def metadata(self) -> dict[str, Any]:
        return self.page.stated

    @cached_property
    def _embedded(self) -> list[tuple[Element, str | None, str]]:
        scripts = self.tree.tagged(self.tree.root, "script")
        return [
            *(
                (tag, None, tag.text or "")
                for tag in scripts
                if "ld+json" not in tag.get("type", "")
            ),
            *((tag, name, text) for tag, name, text, _ in self._attributes if _JSON.match(text)),
        ]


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
