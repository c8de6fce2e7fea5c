"""The one index of a page: its texts in order, and how each is shown."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from lxml import etree

from scrapy_extract.page.flags import Flags, is_hidden_by_markup, own_flags
from scrapy_extract.page.stylesheet import StyleSheet
from scrapy_extract.selectors.text import BLOCKS, Element, is_unseen, one_line, text_of
from scrapy_extract.selectors.tree import previous_of, up_to

if TYPE_CHECKING:
    from scrapy_extract.page.page import Page

#: What a box around a page's whole content may be called, or seem to be until a script has run.
_SAID_OF_THE_PAGE = Flags.ASIDE | Flags.UNSEEN
#: A box with no more elements than this cannot be most of a real page.
_FEW_ELEMENTS = 10
PARAGRAPH_TAGS = BLOCKS - {"button"}
SUBHEADINGS = ("h2", "h3", "h4", "h5", "h6", "summary")
#: Bytes from which a text is running prose. Scripts with fewer letters have longer ones.
_PROSE = 80


class TextNode(NamedTuple):
    parent: Element
    #: The sibling that this text follows, or None if it opens ``parent``.
    after: Element | None
    text: str


class Paragraph(NamedTuple):
    """The texts from one edge of a block to the next."""

    block: Element
    #: Where its texts are among the index's nodes.
    positions: range
    #: Its bytes, in all and outside links.
    size: int
    unlinked: int

    @property
    def is_prose(self) -> bool:
        return self.unlinked >= max(_PROSE, self.size / 2)


def size_of(paragraphs: Iterable[Paragraph]) -> int:
    return sum(paragraph.size for paragraph in paragraphs)


def between(paragraphs: Iterable[Paragraph], start: int, end: int) -> list[Paragraph]:
    """List the paragraphs that begin at the position ``start`` or later, and before ``end``."""
    return [paragraph for paragraph in paragraphs if start <= paragraph.positions.start < end]


class PageIndex:
    """Get it with ``page.index``. Each part is built when it is first needed."""

    def __init__(self, page: "Page") -> None:
        self.page = page
        self.origin = page.origin
        self.tree = page.tree
        self._flags: dict[Element | None, Flags] = {None: Flags.NONE}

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
    def paragraphs(self) -> list[Paragraph]:
        """The texts, grouped into the paragraphs that a reader sees."""
        nodes, root = self.nodes, self.tree.root
        blocks, linked = [root] * len(nodes), [False] * len(nodes)
        # Inner blocks come later, and take their texts from the outer ones.
        for element in root.iter("a", *PARAGRAPH_TAGS):
            start, end = self.extents[element]
            if element.tag != "a":
                blocks[start:end] = [element] * (end - start)
            elif element.get("href"):
                linked[start:end] = [True] * (end - start)
        sizes = [len(node.text.encode(errors="replace")) for node in nodes]
        found = []
        for block, group in groupby(range(len(nodes)), blocks.__getitem__):
            own = list(group)
            size, in_links = sum(sizes[at] for at in own), sum(sizes[at] * linked[at] for at in own)
            found.append(Paragraph(block, range(own[0], own[-1] + 1), size, size - in_links))
        return found

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(text) - text.count(" ") for _, _, text in self.nodes)]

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
        if flags is Flags.NONE or not flags & _SAID_OF_THE_PAGE or not self._is_frame(box):
            return flags
        # "has-sidebar" and "modal-open" describe the page, and a script shows it once loaded.
        kept = Flags.NONE if box.tag == "aside" else flags & Flags.NAVIGATION
        if flags & Flags.SURELY_ASIDE & ~kept and box not in self._around_main:
            return kept | Flags.MOSTLY_RECOMMENDED
        return kept

    def _is_frame(self, box: Element) -> bool:
        """Tell whether a box holds the page's main part, its only heading, or most of its text."""
        if box in self._around_main:
            return True
        if next(islice(box.iter(), _FEW_ELEMENTS, None), None) is None:
            return False
        return self.size(box) * 4 > self.size(self.tree.root) * 3

    @cached_property
    def _around_main(self) -> set[Element]:
        root = self.tree.root
        headings = [heading for heading in root.iter("h1") if text_of(heading)]
        anchors = [*islice(root.iter("main"), 1), *(headings if len(headings) == 1 else ())]
        return {box for anchor in anchors for box in up_to(anchor, None)}

    def size(self, element: Element) -> int:
        """Return the number of characters in an element, spaces aside."""
        first, end = self.extents[element]
        return self._starts[end] - self._starts[first]

    def position_after(self, node: Element) -> int:
        """Return the number of texts up to the end of an element, or of a comment."""
        last = node if node in self.extents else previous_of(node)
        return self.extents[node.getparent()][0] if last is None else self.extents[last][1]  # type: ignore[index]

    def size_between(self, first: int, end: int) -> int:
        return self._starts[end] - self._starts[first]
