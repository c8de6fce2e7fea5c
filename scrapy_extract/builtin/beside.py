"""Where the value of a label stands, and where it ends."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from scrapy_extract.page.figures import is_note
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import BLOCKS, Element, is_unseen, one_line, pieces, text_of
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.types import value_type

#: A colon that ends a label, and is not that of a time or an address.
COLON = re.compile(r"(?<!\d)[:：](?!//)|[:：](?![\d/])")
#: The address of a map.
MAP = re.compile(r"//(?:www\.)?map(?:s?\.|y\.|quest)|/maps?\b|streetmap")
LABEL_MARKS = " \u200e\u200f:：|•·–—,;"

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NO_VALUE_TAGS = frozenset("button select textarea nav noscript".split())
_LABEL_TAGS = frozenset({"b", "strong", "label", "em", *_HEADINGS})
_OPENS_WITH_LABEL = re.compile(r"[^\W\d][^\d.:：]{0,40}[:：](?!//)")
#: As in "Salary: (per year):".
_REST_OF_A_LABEL = re.compile(rf"[{LABEL_MARKS}*]*(?:\([^()]*\) ?[:：])?")
_FIGURE = re.compile(r"\W{0,3}\d[^:：]{0,15}")
_SIBLINGS_READ, _MOST_COLUMNS = 1000, 30
#: The characters up to which a class may name a box.
_LARGEST_BOX = 10_000
_BOLD = ("th", "b", "strong")
#: A dash before a digit is its sign.
_LEADING_MARKS = re.compile(rf"^(?:(?![–—]\d)[{LABEL_MARKS}])+")
_SEPARATOR = re.compile(r" ?[;|•] ?| [/·] ")
_COMMA = re.compile(r" ?(?:[、，]|,(?!\d| ?(?:[JS]r|Inc|Ltd|LLC)\b)) ?")
#: With more words than this to each comma, a line has clauses and no entries.
_LONGEST_ENTRY = 4
#: Stands for the edge of a block, since a page's own line ends mean nothing.
_EDGE = "\0"


class Shown(NamedTuple):
    """A value as a page has it."""

    lines: tuple[str, ...]
    #: The element and the position of its first text. The metadata's values have neither.
    element: Element | None = None
    position: int = 0
    #: The elements that it is made of.
    boxes: tuple[Element, ...] = ()
    #: Whether its text holds more, as "3 beds, 2 baths" does.
    is_a_part: bool = False


def ends_label(text: str) -> bool:
    return text.endswith((":", "："))


def is_marked_as_label(layout: Layout, position: int) -> bool:
    """Tell whether a text is all of a table's header or a term, or has its colon in the next."""
    if any(node.text[0] in ":：" for node in layout.nodes[position + 1 : position + 2]):
        return True
    box: Element | None = layout.nodes[position].parent
    while box is not None and layout.index.extents[box] == (position, position + 1):
        if box.tag in ("dt", "th"):
            return True
        box = box.getparent()
    return False


def shown_in(layout: Layout, box: Element) -> Shown | None:
    """Read a whole element, unless it opens with a label, which says better what follows."""
    first, end = layout.index.extents[box]
    texts = [node.text for node in layout.nodes[first : min(end, first + 2)]]
    is_large = layout.index.size(box) > _LARGEST_BOX
    if not texts or is_large or _OPENS_WITH_LABEL.match("".join(texts)):
        return None
    return _shown(layout, first, [_text(layout, box)], [box])


def beside_label(layout: Layout, position: int, rest: str, *, is_marked: bool) -> Shown | None:
    """Read the value of the label at a position. ``rest`` follows it in the same text.

    A label ``is_marked`` by a colon or by its tag. Any other must be set apart from its value.
    """
    nodes, extents = layout.nodes, layout.index.extents
    holder, label, _ = nodes[position]
    if not _REST_OF_A_LABEL.fullmatch(rest):
        # The index has its texts without the space that parts them from the next tag.
        written = (holder.text if label is None else label.tail) or ""
        return _following(layout, holder, label, position, rest + " " * written[-1:].isspace())
    end = position + 1
    end += end < len(nodes) and not nodes[end].text.strip(LABEL_MARKS + "*")
    # A form's label asks for a value, and a word that a sentence stresses is no label.
    if end in layout.field_positions or (not is_marked and is_in_sentence(holder)):
        return None
    tail, box = "", None
    while extents[holder][0] == position and extents[holder][1] <= end:
        if (holder.tag == "a" and not is_marked) or (parent := holder.getparent()) is None:
            return None
        box, label, holder, tail = holder, holder, parent, holder.tail or ""
    first, last = extents[holder]
    ends_in_a_word = not re.search(r"\d", nodes[last - 1].text)
    if not is_marked and ends_in_a_word and _FIGURE.fullmatch(nodes[first].text):
        # As in "3 beds 2 baths", where each number stands before its word.
        element, _, text = nodes[position - 1]
        return Shown((text,), element, position - 1) if _FIGURE.fullmatch(text) else None
    if box is not None and box.tag in ("th", "td") and _heads_a_column(layout, box):
        return _below(layout, box)
    if end >= last or not (is_marked or _is_set_apart(layout, holder, box, position, end)):
        return None
    if holder.tag in ("th", "dt") and not is_marked:
        # The header goes on, as "Population (2011)" does.
        return None
    own, following = nodes[position].parent, nodes[end].parent
    is_alike = own is not following and _build(own) == _build(following)
    if is_alike and "label" in own.get("class", ""):
        # The value is empty, and the next label follows.
        return None
    return _following(layout, holder, label, end, tail, box)


def after_icon(layout: Layout, position: int) -> Shown | None:
    """Read the text that follows a picture, up to the next picture."""
    holder, icon, _ = layout.nodes[position]
    assert icon is not None
    return _following(layout, holder, icon, position, icon.tail or "", icon)


def _is_set_apart(
    layout: Layout, holder: Element, box: Element | None, position: int, end: int
) -> bool:
    """Tell a label with no colon from one of several tabs or keywords."""
    if box is None:
        return layout.position(holder) == position
    own, following = layout.nodes[position].parent, layout.nodes[end].parent
    if box.tag == "td":
        return holder.index(box) % 2 == 0
    is_a_pair = layout.position(holder) == position and len(holder) <= 3 and box.tag != "li"
    is_labelled = not _LABEL_TAGS.isdisjoint((own.tag, box.tag))
    is_like_the_next = following is not holder and _build(own) == _build(following)
    is_like_the_next &= (after := box.getnext()) is not None and _build(box) == _build(after)
    if is_like_the_next:
        return is_a_pair and layout.index.extents[holder][1] == end + 1
    return is_a_pair or is_labelled or "label" in own.get("class", "").lower()


def _heads_a_column(layout: Layout, cell: Element) -> bool:
    row = islice(next(cell.iterancestors()).iterchildren("th", "td"), _MOST_COLUMNS)
    cells = [own for own in row if layout.index.size(own)]
    holders = (layout.nodes[layout.position(own)].parent for own in cells)
    is_bold = len(cells) > 2 and all(own.tag in _BOLD for own in holders)
    return is_bold or (len(cells) > 1 and all(own.tag == "th" for own in cells))


def _below(layout: Layout, header: Element) -> Shown | None:
    """Read the cell under a header, in a table that has one row of values."""
    row, table = header.getparent(), next(header.iterancestors("table"), None)
    rows = [] if table is None else list(islice(table.iter("tr"), 3))
    if row is None or len(rows) != 2 or rows[0] is not row or len(rows[1]) != len(row):
        return None
    cell = rows[1][row.index(header)]
    return shown_in(layout, cell) if cell in layout.index.extents else None


def _following(
    layout: Layout,
    holder: Element,
    after: Element | None,
    position: int,
    text: str,
    label: Element | None = None,
) -> Shown | None:
    """Read on from a label's end, up to the next label or the end of the value's block."""
    parts, boxes = [text], list[Element]()
    is_section = label is not None and (label.tag in _HEADINGS or _is_a_bold_line(label))
    for sibling in islice(holder if after is None else after.itersiblings(), _SIBLINGS_READ):
        if isinstance(sibling.tag, str) and not _is_no_value(layout, sibling):
            own = _text(layout, sibling)
            # The next icon ends a value, and so does its cell where that is empty.
            is_icon = (
                label is not None and sibling.tag == label.tag and not layout.index.size(label)
            )
            if is_icon or (sibling.tag in ("td", "dd") and not layout.index.size(sibling)):
                break
            if layout.index.size(sibling):
                if _is_next_label(own, sibling, label, layout.language):
                    break
                is_more = is_section or (boxes and sibling.tag == boxes[-1].tag == "dd")
                if sibling.tag in BLOCKS and not is_more and any(_lines("".join(parts))):
                    break
                boxes.append(sibling)
            parts.append(own)
        if _OPENS_WITH_LABEL.match(one_line(sibling.tail or "").lstrip(LABEL_MARKS)):
            break
        parts.append(sibling.tail or "")
    return _shown(layout, position, parts, boxes)


def _is_next_label(text: str, box: Element, label: Element | None, language: str | None) -> bool:
    if box.tag == "tr" and box.find("th") is not None:
        return True
    text = one_line(text.replace(_EDGE, " "))
    if label is not None and label.tag in _HEADINGS:
        # "For the sauce" goes on with the ingredients, whatever its level.
        goes_on = is_just(Concept.OF, text.partition(" ")[0], language)
        return box.tag in _HEADINGS and str(box.tag) <= str(label.tag) and not goes_on
    if label is not None and _is_a_bold_line(label) and box.tag in (*_HEADINGS, "p"):
        return box.tag != "p" or _is_a_bold_line(box) or bool(_OPENS_WITH_LABEL.match(text))
    is_marked = _OPENS_WITH_LABEL.match(text + (box.tail or "").lstrip()[:1])
    is_like = label is not None and label.tag not in ("td", "div", "span", "p")
    return bool(is_marked) or (is_like and label is not None and _build(box) == _build(label))


def _is_a_bold_line(box: Element) -> bool:
    """Tell a paragraph that stands in for a heading."""
    is_one = box.tag == "p" and len(box) == 1 and not f"{box.text or ''}{box[0].tail or ''}".strip()
    return is_one and box[0].tag in _BOLD


def _build(element: Element) -> tuple[object, str | None]:
    return element.tag, element.get("class")


def _is_no_value(layout: Layout, element: Element) -> bool:
    is_skipped = element.tag in _NO_VALUE_TAGS or is_unseen(element) or layout.index.hides(element)
    is_button = (
        element.tag == "a" and element.get("role") == "button" and not layout.target(element)
    )
    # A page may have a text once for the eye, and again for screen readers.
    twin = element.getnext() if element.get("aria-hidden") == "true" else None
    if twin in layout.index.extents and not layout.index.hides(twin):
        is_skipped |= text_of(twin) == text_of(element)
    return is_skipped or is_button or is_note(element) or Flags.STRUCK in layout.flags(element)


def _text(layout: Layout, element: Element) -> str:
    edge = _EDGE if element.tag in BLOCKS else ""
    return edge + "".join(pieces(element, _EDGE, partial(_is_no_value, layout))) + edge


def _shown(layout: Layout, position: int, parts: list[str], boxes: list[Element]) -> Shown | None:
    text = "".join(parts)
    for link in (own for box in boxes for own in box.iter("a")):
        words = _text(layout, link) if MAP.search(link.get("href", "")) else ""
        if says(Concept.MAP, words, layout.language):
            text = _without_link(text, words)
    lines = tuple(_lines(text))
    return Shown(lines, layout.nodes[position].parent, position, tuple(boxes)) if lines else None


def _without_link(text: str, link: str) -> str:
    """Cut a link such as "Show on a map" off a place, unless it is all that there is."""
    before, _, after = text.rpartition(link)
    return before.rstrip("([ ") + after.lstrip(")]") if any(_lines(before)) else text


def _lines(text: str) -> Iterator[str]:
    lines = (one_line(line).rstrip(LABEL_MARKS) for line in text.split(_EDGE))
    return filter(None, (_LEADING_MARKS.sub("", line) for line in lines))


def entries_of(layout: Layout, value: Shown) -> list[str]:
    """List the entries of a value that is a list, a table or a run of links or of choices."""
    for tag in ("li", "tr", "dd", "label", "a"):
        boxes = (own for box in value.boxes for own in box.iter(tag))
        # An entry that holds a list is only its heading.
        seen = (it for it in boxes if it.find(".//li") is None and not _is_no_value(layout, it))
        skip = partial(_is_left_out, layout, tag)
        texts = (" ".join(_lines("".join(pieces(own, _EDGE, skip)))) for own in seen)
        entries, rest = list(filter(None, texts)), " ".join(value.lines)
        # The choice that was made may be shown again below.
        rest = value.lines[0] if tag == "label" else rest
        for entry in entries if tag not in BLOCKS else ():
            rest = rest.replace(entry, "", 1)
        # Links are the entries only where no more than a word such as "and" stands between them.
        is_whole = tag in BLOCKS or len(re.findall(r"\w+", rest)) < min(len(entries), 2)
        if is_whole and len(entries) > (tag in ("dd", "label")):
            return entries
    return []


def entries_in(line: str, *, has_commas: bool) -> list[str]:
    """Cut a line into entries. With ``has_commas`` each may have some, as a place does."""
    entries = _SEPARATOR.split(line)
    if not (entries[1:] or has_commas or value_type(line) == "date"):
        parts = _COMMA.split(line)
        is_a_sentence = len(line.split()) > _LONGEST_ENTRY * len(parts)
        entries = entries if is_a_sentence else parts
    return list(filter(None, entries))


def captions_in(layout: Layout, value: Shown, *, with_headings: bool) -> set[str]:
    """Return the texts of a value that only announce what follows, as "For the sauce:" does."""
    if value.element is None:
        return set(filter(ends_label, value.lines))
    end = max((layout.index.extents[box][1] for box in value.boxes), default=0)
    captions, others = set[str](), set[str]()
    for holder, _, text in layout.nodes[value.position : end]:
        is_caption = ends_label(text) or (with_headings and holder.tag in _HEADINGS)
        (captions if is_caption else others).update(_lines(text))
    return captions - others


def _is_left_out(layout: Layout, tag: str, element: Element) -> bool:
    return element.tag == tag or _is_no_value(layout, element)
