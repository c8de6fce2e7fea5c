"""A page's text by element, for checking a model's values: where a value is, and how it is shown.

It reads ``page.index``. JSON is given a tree first, so that it is checked as a page is.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any

from lxml import etree

from scrapy_extract.page import views
from scrapy_extract.page.copies import copies_of, remove
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.page import Page
from scrapy_extract.page.parse import storable
from scrapy_extract.page.pictures import sources_of
from scrapy_extract.page.search import Occurrence
from scrapy_extract.selectors.text import BLOCKS, SOFT_HYPHEN, Element
from scrapy_extract.values.matching import ExampleValue, loose
from scrapy_extract.values.passage import Passage, without_markup

#: The text that is not the page's own, plainly shown content.
NOT_SHOWN = Flags.STRUCK | Flags.FORMER | Flags.HIDDEN | Flags.SPOKEN | Flags.RECOMMENDED

_LOOSE_TEXT = "loose-text"
_WORDED_ATTRIBUTES = ("alt", "title", "aria-label", "datetime", "content", "value", "data-")
_SPACES = re.compile(r"\s+")
_DEEPEST_DATA = 100


class Excerpt:
    """The text of some of a page's elements, without that of the ``skipped`` ones inside them."""

    def __init__(
        self, page: Page, elements: Iterable[Element], skipped: Container[Element] = ()
    ) -> None:
        self._page, self._elements, self._skipped = page, list(elements), skipped
        self._passages: dict[tuple[Flags, bool], Passage] = {}

    @cached_property
    def pieces(self) -> list[tuple[str, Element | None]]:
        """Each text with the element that it is in, and each gap between texts with None."""
        pieces: list[tuple[str, Element | None]] = []
        previous = None
        for element in self._elements:
            if previous is not None and previous.getnext() is not element:
                pieces.append(("\n", None))
            pieces += _pieces_of(element, self._skipped, is_xml=self._page.kind == "xml")
            previous = element
        return pieces

    @cached_property
    def whole(self) -> Passage:
        """All of it, followed by its links and attributes, which so part no phrase."""
        texts = [text for text, _ in self.pieces]
        texts += (f"\n{text}" for text, _ in self.attributes)
        return Passage("".join(texts), self._page.origin)

    @cached_property
    def attributes(self) -> list[tuple[str, Element]]:
        """The attributes that may hold a value, and the links, written as in Markdown."""
        is_xml, found = self._page.kind == "xml", []
        unread = self._elements[::-1]
        while unread:
            if (element := unread.pop()) in self._skipped:
                continue
            unread += element.iterchildren("*", reversed=True)
            for name, value in element.items():
                if name == "href":
                    found.append((f"[](<{value.strip()}>)", element))
                if is_xml or name.startswith(_WORDED_ATTRIBUTES):
                    found.append((value, element))
            if element.tag == "img":
                found += ((f"[](<{source}>)", element) for source in sources_of(element))
        return found

    def attributes_without(self, flags: Flags) -> Passage:
        """Return the attributes of the elements that have none of these flags."""
        index = self._page.index
        texts = (text for text, element in self.attributes if not index.flags(element) & flags)
        return Passage("\n".join(texts), self._page.origin)

    def texts_without(self, flags: Flags) -> Iterator[tuple[str, Element]]:
        """Yield each text that has none of these flags, with the element that it is in."""
        for text, holder in self.pieces:
            if holder is not None and not self._page.index.flags(holder) & flags:
                yield text, holder

    def has(self, flags: Flags) -> bool:
        """Tell whether any of the text has one of these flags."""
        return any(own & flags for own in self._flagged.values())

    def only(self, flags: Flags) -> Passage:
        """Return the text that has one of these flags."""
        return self._passage(flags, are_wanted=True)

    def without(self, flags: Flags) -> Passage:
        """Return the text that has none of these flags."""
        return self._passage(flags, are_wanted=False)

    def _passage(self, flags: Flags, *, are_wanted: bool) -> Passage:
        if (flags, are_wanted) not in self._passages:
            flagged = {holder for holder, own in self._flagged.items() if own & flags}
            text = "".join(
                text if holder is None or (holder in flagged) == are_wanted else " "
                for text, holder in self.pieces
            )
            self._passages[flags, are_wanted] = Passage(text, self._page.origin)
        return self._passages[flags, are_wanted]

    @cached_property
    def _flagged(self) -> dict[Element, Flags]:
        holders = (holder for _, holder in self.pieces if holder is not None)
        flags = {holder: self._page.index.flags(holder) for holder in holders}
        return {holder: own for holder, own in flags.items() if own is not Flags.NONE}


class Outline:
    """Get it with ``page.shared(Outline)``."""

    def __init__(self, page: Page) -> None:
        self._source = page
        self._data: dict[Element, Any] = {}
        if page.kind == "json":
            page = page.derived(root=self._tree_of(page.view("json"), "data", 0), kind="xml")
        #: The page whose elements this class gives and takes.
        self.page = page
        self.all = Excerpt(page, [page.root])

    def texts(self, elements: Sequence[Element]) -> list[str]:
        """List the texts in these elements, or else what their attributes say."""
        index = self.page.index
        nodes = (node for box in elements for node in index.nodes[slice(*index.extents[box])])
        texts = [node.text for node in nodes]
        return texts or [
            text for text, _ in Excerpt(self.page, elements).attributes if text.strip()
        ]

    def find(self, text: str) -> list[Occurrence]:
        """List where the page has a value, as text or else as the whole of an attribute."""
        wanted = ExampleValue(without_markup(text))
        return list(self.page.search.in_text(wanted)) or self._in_attributes.get(wanted.key, [])

    @cached_property
    def _in_attributes(self) -> dict[str, list[Occurrence]]:
        found = defaultdict(list)
        for text, element in self.all.attributes:
            with suppress(ValueError):
                value = self.page.origin.absolute(text[4:-2]) if text.startswith("[](<") else text
                if key := loose(value):
                    found[key].append(Occurrence(element, is_whole=True))
        return found

    @cached_property
    def wrapped(self) -> "Outline":
        """A copy with an element around each loose text and each line of a ``<pre>``.

        It is for the lists whose records, or some of their values, have no element of their own.
        """
        root = deepcopy(self.page.root)
        for block in list(root.iter("pre")):
            if block.text and not len(block):
                lines, block.text = block.text.splitlines(keepends=True), None
                block.extend(map(_wrap, lines))
        for element in list(root.iter()):
            if element.tail and element.tail.strip():
                text, element.tail = element.tail, None
                element.addnext(_wrap(text))
            if len(element) and element.text and element.text.strip():
                text, element.text = element.text, None
                element.insert(0, _wrap(text))
        # The texts that come before like tags are alike. The last line may have no break after it.
        for wrapper in root.iter(_LOOSE_TEXT):
            following = next(wrapper.itersiblings("*"), wrapper).tag
            wrapper.set("class", "beforebr" if following == _LOOSE_TEXT else f"before{following!s}")
        return Outline(self.page.derived(root=root, kind=self.page.kind))

    def page_without(self, elements: Collection[Element]) -> Page:
        """Make a page of all but these elements."""
        source = self._source
        if source.kind == "json":
            data = _pruned(source.view("json"), {id(self._data[element]) for element in elements})
            rest = source.derived(json.dumps(data, ensure_ascii=False, default=str))
        else:
            copies = copies_of(source.root)
            root = copies[source.root]
            unread = views.NOT_CONTENT if source.kind == "html" else ()
            etree.strip_elements(root, *unread, etree.Comment, etree.PI, with_tail=False)
            views.name_icons(root)
            views.part_values(root)
            remove(root, (twin for own, twin in copies.items() if own in elements))
            etree.strip_tags(root, _LOOSE_TEXT)
            rest = source.derived(views.to_html(root, source.kind), kind=source.kind)
        rest.on_reject = lambda _: None
        return rest

    def _tree_of(self, data: Any, key: str, depth: int) -> Element:
        element = etree.Element("div", {"class": storable(key)})
        self._data[element] = data
        if isinstance(data, dict | list) and depth < _DEEPEST_DATA:
            entries = data.items() if isinstance(data, dict) else (("", entry) for entry in data)
            element.extend(self._tree_of(entry, str(name), depth + 1) for name, entry in entries)
        elif data is not None:
            element.text = storable(str(data))
        return element


def best_of(matches: list[Occurrence]) -> list[Occurrence]:
    """Keep the whole texts if there are any, as "Red Lamp" is also a part of "Red Lamp XL"."""
    return [match for match in matches if match.is_whole] or matches


def _pieces_of(
    top: Element, skipped: Container[Element], *, is_xml: bool
) -> Iterator[tuple[str, Element | None]]:
    """Yield the texts in an element and the one after it, spaced as in the Markdown views."""
    latest = before = ""
    # The tags that have ended and begun since the last text.
    left = right = None
    walk = etree.iterwalk(top, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        tag = element.tag
        is_content = (is_xml or tag not in views.NOT_CONTENT) and element not in skipped
        if is_xml or tag in BLOCKS:
            yield "\n", None
            latest = ""
        if event != "start":
            text = element.tail
            left = element if event == "end" and is_content and right is None else left
        elif is_content:
            text = views.drawn_text(element) or element.text
            right = element if right is None else right
        else:
            text = None
            walk.skip_subtree()
        if not text:
            continue
        is_raised = event == "start" and (tag == "sup" or views.are_cents(element, latest, text))
        gap = views.RAISED if is_raised else ""
        if latest and not gap and left is not None and right is not None:
            gap = views.gap_between(left, right, latest, before, text)
        latest, before, left, right = latest[-1:] + gap + text, text, None, None
        if text.isspace():
            yield " ", None
        else:
            holder = element if event == "start" else element.getparent()
            yield gap + _SPACES.sub(" ", text).replace(SOFT_HYPHEN, ""), holder


def _wrap(text: str) -> Element:
    element = etree.Element(_LOOSE_TEXT)
    element.text = storable(text)
    return element


def _pruned(data: Any, gone: set[int]) -> Any:
    if isinstance(data, dict):
        return {key: _pruned(entry, gone) for key, entry in data.items() if id(entry) not in gone}
    if isinstance(data, list):
        return [_pruned(entry, gone) for entry in data if id(entry) not in gone]
    return data
