"""Which of a page's texts are its main text, and a copy of just those.

trafilatura picks the paragraphs. Their words are the page's own, as trafilatura loses some.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from itertools import islice, pairwise, takewhile
from types import ModuleType
from typing import TYPE_CHECKING
from unicodedata import normalize

from lxml import etree, html

from scrapy_extract.page.classes import names_around, stable_classes
from scrapy_extract.page.copies import copies_of, remove
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import (
    PARAGRAPH_TAGS,
    SUBHEADINGS,
    PageIndex,
    Paragraph,
    between,
    size_of,
)
from scrapy_extract.page.parse import storable
from scrapy_extract.selectors.text import Element, one_line, pieces, text_of
from scrapy_extract.selectors.tree import common_ancestor, up_to

if TYPE_CHECKING:
    from scrapy_extract.page.page import Page

#: trafilatura builds a new tree, so each text is given its number. The digits are symbols of
#: SignWriting, which it takes neither for letters nor for control characters.
_ZERO, _BASE = 0x1D800, 512
_NUMBER = re.compile(f"[{chr(_ZERO)}-{chr(_ZERO + _BASE - 1)}]+")
#: trafilatura would copy these several times before it drops them.
_NO_TEXT = ("style", "svg", "nav", "select", "link", "meta", "source")
#: The boxes around a text that may make it a subheading.
_LEVELS = 3
_BESIDE_THE_TEXT = re.compile("caption|credit|byline|author|disclos|disclaim", re.IGNORECASE)
#: Characters up to which a text is some words of a sentence, and not a tooltip or a caption.
_FEW_WORDS = 60

#: These keep their place in a line or a row when they have no text.
_PLACE_HOLDERS = ("br", "td", "th")
_PARAGRAPH, _LINE, _BREAK, _CODE = "\x00", "\x01", "\x02", "\x03"
#: What is written where an element begins, and where it ends.
_EDGES: dict[object, tuple[str, str]] = {
    "br": (_BREAK, ""),
    "pre": (_PARAGRAPH + _CODE, _PARAGRAPH),
    **dict.fromkeys(("td", "th"), ("", " | ")),
    **dict.fromkeys(("li", "tr", "dt", "dd"), (_LINE, _LINE)),
}
_ENTRY_TAGS = ("li", "td", "th", "dd")
_TEX = etree.XPath("string(.//annotation[@encoding = 'application/x-tex'])")


def main_text(
    page: "Page", heading: Element | None, is_left_out: Callable[[str], bool] = lambda _: False
) -> Element:
    """Return a copy of the main text under a heading, less the paragraphs that are left out."""
    return _Choice(page, heading).copy(is_left_out)


class _Choice:
    def __init__(self, page: "Page", heading: Element | None) -> None:
        self._page, self._index, self._heading = page, page.index, heading
        self._paragraphs = page.index.paragraphs
        self._title = range(0) if heading is None else range(*page.index.extents[heading])

    def copy(self, is_left_out: Callable[[str], bool]) -> Element:
        found, picked = self._ask(self._page.root)
        if not picked:
            # A page that a script draws may have its text in its metadata.
            return found
        if (box := self._likelier_box(picked)) is not None:
            picked = self._ask(box)[1] or picked
        below = {at for at in picked if at >= self._title.stop}
        if len(self._prose_in(below)) > 1 or self._are_most(below, picked):
            picked = below
        # Where most of the text is hidden, a script shows it.
        shown = {at for at in picked if Flags.HIDDEN not in self._flags(at)}
        picked = shown if self._are_most(shown, picked) else picked
        others = {at for own in self._holding(picked) for at in own.positions} - picked
        picked.update(filter(self._is_in_the_line, others))
        # Subheadings come last, as the paragraphs that are added have them too.
        finders = (self._lead, self._continued, self._between) if self._prose_in(picked) else ()
        for missed in finders:
            positions = [at for own in missed(picked) for at in own.positions]
            picked.update(filter(self._is_shown, positions))
        picked.difference_update(*(own.positions for own in self._extra(picked, is_left_out)))
        return _excerpt(self._index, picked - {*self._title})

    def _ask(self, box: Element) -> tuple[Element, set[int]]:
        """Return what trafilatura finds in a box, and the positions of those texts."""
        numbers = {_number(at): at for at in range(*self._index.extents[box])}
        copy = _rewritten(self._index, box, lambda at, text: _number(at) + text)[box]
        remove(copy, (own for own in copy.iter("script") if "ld+json" not in own.get("type", "")))
        etree.strip_elements(copy, *_NO_TEXT, with_tail=False)
        if copy.tag != "html" or not isinstance(copy, html.HtmlElement):
            # trafilatura reads only a whole document of lxml.html's own classes.
            document: Element = html.Element("html")
            copy.tag = "div"
            etree.SubElement(document, "body").append(copy)
            copy = document
        # Its second opinions take a fifth longer, and were no more right.
        found = _trafilatura().bare_extraction(copy, fast=True, include_comments=False)
        body = found.body if found else etree.Element("body")
        written = _NUMBER.findall("".join(body.itertext()))
        return body, {numbers[number] for number in written if number in numbers}

    def _likelier_box(self, picked: set[int]) -> Element | None:
        """Find a box around the heading with none of the picked prose, and more of its own."""
        below = self._prose_in({at for at in picked if at >= self._title.stop})
        first = below[0].positions.start if below else len(self._index.nodes)
        prose = self._prose_before(first)
        for box in () if self._heading is None else self._heading.iterancestors():
            inside = between(prose, 0, end := self._index.extents[box][1])
            if len(inside) > 1 and size_of(inside) > size_of(below):
                return box if end <= first else None
        return None

    def _are_most(self, some: set[int], whole: set[int]) -> bool:
        part, total = (sum(len(self._index.nodes[at].text) for at in own) for own in (some, whole))
        return part * 2 > total

    def _is_in_the_line(self, position: int) -> bool:
        """Tell whether a text in a picked paragraph is among its words, as a date or a term is."""
        element, _, text = self._index.nodes[position]
        boxes = list(up_to(element, None))
        if any(box.get("aria-hidden") == "true" or box.get("role") == "tooltip" for box in boxes):
            return False
        if any(box.tag in ("pre", "code") for box in boxes):
            return Flags.HIDDEN not in self._flags(position)
        return len(text) <= _FEW_WORDS and self._is_shown(position)

    def _lead(self, picked: set[int]) -> list[Paragraph]:
        """List the prose between the heading and the first of the picked prose."""
        end = 0 if self._heading is None else self._prose_in(picked)[0].positions.start
        return [own for own in self._prose_before(end) if own.block.tag in ("p", "div")]

    def _continued(self, picked: set[int]) -> list[Paragraph]:
        """List the paragraphs that are built like the picked prose, in further boxes."""
        prose = self._prose_in(picked)
        top = prose[0].block if self._heading is None else self._heading
        end = self._index.extents[common_ancestor([top, prose[-1].block])][1]
        later = between(self._paragraphs, prose[0].positions.stop, end)
        missed = (own for own in later if picked.isdisjoint(own.positions))
        # An endless page goes on with the next article.
        same = takewhile(lambda own: own.block.tag != "h1", missed)
        builds = set(map(_build, prose))
        return [own for own in same if own.is_prose and _build(own) in builds and self._is_own(own)]

    def _between(self, picked: set[int]) -> Iterator[Paragraph]:
        """Yield the subheadings above picked text, and the code and the dates in its midst."""
        opening, last = self._prose_in(picked)[0].positions.start, max(picked)
        inner = between(self._paragraphs, self._title.stop or opening, last + 1)
        for own, following in pairwise(inner):
            if (first := own.positions.start) in picked or not own.unlinked:
                continue
            element, _, text = self._index.nodes[first]
            tags = {box.tag for box in up_to(element, None)}
            is_code = "pre" in tags and any(map(str.isalpha, text_of(own.block)))
            is_a_date = "time" in tags and own.block.tag in ("td", "th", "dt")
            is_above = not picked.isdisjoint(following.positions) and _is_subheading(element, text)
            if ((is_code or is_a_date) and first > opening) or (is_above and self._is_own(own)):
                yield own

    def _extra(self, picked: set[int], is_left_out: Callable[[str], bool]) -> Iterator[Paragraph]:
        """Yield what is left out around the prose, and prose that is there twice in a row."""
        chosen = self._holding(picked)
        texts = [" ".join(self._index.nodes[at].text for at in own.positions) for own in chosen]
        prose = [at for at, own in enumerate(chosen) if own.is_prose]
        for at, (own, text) in enumerate(zip(chosen, texts, strict=True)):
            if prose and prose[0] < at <= prose[-1]:
                if own.is_prose and text == texts[at - 1]:
                    yield own
            elif is_left_out(text):
                yield own

    def _prose_before(self, end: int) -> list[Paragraph]:
        below = between(self._paragraphs, self._title.stop, end)
        return [own for own in below if own.is_prose and self._is_own(own)]

    def _is_own(self, paragraph: Paragraph) -> bool:
        """Tell whether nothing marks a paragraph as a caption, a note or another page's."""
        block = paragraph.block
        if self._index.flags(block, self._heading) & Flags.NOT_CONTENT:
            return False
        is_caption = any(box.tag == "figure" for box in up_to(block, None))
        return not is_caption and not _BESIDE_THE_TEXT.search(names_around(block, 2))

    def _holding(self, positions: set[int]) -> list[Paragraph]:
        return [own for own in self._paragraphs if not positions.isdisjoint(own.positions)]

    def _prose_in(self, positions: set[int]) -> list[Paragraph]:
        return [own for own in self._holding(positions) if own.is_prose]

    def _is_shown(self, position: int) -> bool:
        return not self._flags(position) & (Flags.UNSEEN | Flags.SPOKEN)

    def _flags(self, position: int) -> Flags:
        return self._index.flags(self._index.nodes[position].parent, self._heading)


def _is_subheading(element: Element, text: str) -> bool:
    """Tell whether a text heads a section, or is the button that opens one."""
    tags = (*SUBHEADINGS, "button", "label") if text.endswith(("?", "？")) else SUBHEADINGS
    boxes = islice(up_to(element, None), _LEVELS)
    return any(box.tag in tags or box.get("aria-controls") for box in boxes)


def _build(paragraph: Paragraph) -> tuple[object, ...]:
    boxes = up_to(paragraph.block, None)
    return tuple((box.tag, stable_classes(box.get("class"))[:1]) for box in boxes)


@lru_cache(maxsize=8192)
def _number(position: int) -> str:
    rest, digit = divmod(position, _BASE)
    return (_number(rest) if rest else "") + chr(_ZERO + digit)


@cache
def _trafilatura() -> ModuleType:
    """Import trafilatura, which is slow to load and warns of a library that is not needed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")
        return import_module("trafilatura")


def _rewritten(
    index: PageIndex, box: Element, rewrite: Callable[[int, str], str]
) -> dict[Element, Element]:
    """Copy a box with each text as ``rewrite`` gives it. Map each element to its copy."""
    copies = copies_of(box)
    for position in range(*index.extents[box]):
        parent, after, _ = index.nodes[position]
        if after is None:
            copies[parent].text = storable(rewrite(position, parent.text or ""))
        else:
            copies[after].tail = storable(rewrite(position, after.tail or ""))
    copies[box].tail = None
    return copies


def _excerpt(index: PageIndex, positions: set[int]) -> Element:
    """Copy the texts at these positions, with the tags that hold them."""
    if not positions:
        return etree.Element("div")
    parents = {index.nodes[at].parent for at in positions}
    box = common_ancestor(list(parents))
    copies = _rewritten(index, box, lambda at, text: text if at in positions else " ")
    holders = {holder for parent in parents for holder in up_to(parent, box)}
    for child in (child for holder in holders for child in holder.iterchildren(etree.Element)):
        copy = copies[child]
        if child.tag == "math" and (tex := _TEX(child) or child.get("alttext")):
            _replace(copy, "span", rf"\({one_line(tex)}\)")
        elif child not in holders:
            tag = "div" if child.tag in PARAGRAPH_TAGS else "span"
            spaces = copy.text if copy.text and copy.text.isspace() else ""
            _replace(copy, child.tag if child.tag in _PLACE_HOLDERS else tag, spaces)
    etree.strip_tags(copies[box], etree.Comment, etree.PI)
    for code in list(copies[box].iter("pre")):
        _replace(code, "pre", re.sub(f"{_LINE}+", "\n", "".join(pieces(code, _LINE))))
    return copies[box]


def _replace(element: Element, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, storable(text)


def to_paragraphs(copy: Element) -> str:
    """Return an excerpt's text, with a blank line between paragraphs and a line for each row."""
    written = re.sub(rf"{_BREAK}\s*{_BREAK}", _PARAGRAPH, "".join(_pieces(copy)))
    paragraphs = map(_tidied, normalize("NFC", written).split(_PARAGRAPH))
    return "\n\n".join(filter(None, paragraphs))


def _tidied(paragraph: str) -> str:
    if paragraph.startswith(_CODE):
        return paragraph.lstrip(f"{_CODE}\n").rstrip()
    lines = (one_line(line).strip("| ") for line in re.split(f"[{_LINE}{_BREAK}]", paragraph))
    return "\n".join(filter(None, lines))


def _pieces(copy: Element) -> Iterator[str]:
    for event, element in etree.iterwalk(copy, events=("start", "end")):
        if element.tag in _EDGES:
            yield _EDGES[element.tag][event == "end"]
        elif element.tag in PARAGRAPH_TAGS:
            yield " " if _is_in_a_line(element) else _PARAGRAPH
        yield (element.text if event == "start" else element.tail) or ""


def _is_in_a_line(block: Element) -> bool:
    """Tell whether a block is a part of a list or a table, or all that one of its lines holds."""
    parent = block.getparent()
    if parent is None or parent.tag in ("ul", "ol", "dl", "table", "tbody"):
        return True
    return parent.tag in _ENTRY_TAGS and (len(parent) == 1 or block.tag in ("ul", "ol"))
