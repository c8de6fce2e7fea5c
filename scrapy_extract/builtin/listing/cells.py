"""A row's texts, cut into values."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from scrapy_extract.builtin.listing.naming import Place, own_name, snake_case, step_to
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.flags import Flags, is_for_screen_readers
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import HEADINGS, Row
from scrapy_extract.page.surroundings import LONGEST_LABEL
from scrapy_extract.page.views import to_text
from scrapy_extract.selectors.text import BLOCKS, Element, is_unseen, one_line, text_of
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.numerals import NUMBER

_LABELLED = re.compile(r"([^\W\d][^\d:：]{1,24})[:：]\s+(.+)")
_JUST_MARKS = re.compile(r"[\s|·•,;:/()\[\]–—>›»-]*")
_ONE_NUMBER = re.compile(rf"\D{{0,5}}{NUMBER}\D{{0,5}}")
_PROSE_TAGS = frozenset({"p", "ul", "ol", "pre", "blockquote"})
_LABEL_WORDS = 3
#: Characters from which loose text is a sentence, and from which paragraphs are a text.
_SENTENCE, _PASSAGE = 30, 100
_DEEPEST = 60


@dataclass(eq=False)
class Cell:
    name: str
    text: str
    element: Element
    #: The positions of its first text, and of the one after its last.
    start: int
    end: int
    #: The header or the label that names it.
    label: str = ""
    #: Whether it is a cell of a table with headers, or only a part of one.
    is_column: bool = False
    is_part: bool = False
    #: Whether a typed value says all that its text does.
    is_typed: bool = False


Column = dict[Row, Cell]


def cells_of(layout: Layout, row: Row) -> list[Cell]:
    reader, first = _Reader(layout, row), row.head
    if in_table := list(reader.in_table()):
        return [*in_table, *_labelled(reader.among(row.elements[1:], Place()), row)]
    is_single = len(row.elements) == 1 and layout.index.extents[first][1] >= row.end
    cells = reader.of(first, Place()) if is_single else reader.among(row.elements, Place())
    return _labelled(cells, row)


class _Reader:
    def __init__(self, layout: Layout, row: Row) -> None:
        self._layout, self._index, self._row = layout, layout.index, row

    def _is_left_out(self, element: Element) -> bool:
        is_hidden = bool(Flags.UNSEEN & self._layout.flags(element, self._row.head))
        return is_hidden or is_unseen(element) or element in self._row.replies

    def in_table(self) -> Iterator[Cell]:
        row = self._row.head
        holder = next(row.iterancestors("table"), None) if row.tag == "tr" else None
        table = None if holder is None else self._layout.page.table(holder)
        if not table or not any(table.labels) or row not in table.rows:
            return
        for name, cell in zip(table.names, table.rows[row], strict=True):
            if cell is not None and (text := text_of(cell, self._is_left_out)):
                yield Cell(name, text, cell, *self._index.extents[cell], name, is_column=True)
                parts = list(self.of(cell, Place(name))) if len(cell) else []
                for part in parts if len(parts) > 1 else ():
                    yield replace(part, name=f"{name}/{part.name}", label=name, is_part=True)

    def of(self, element: Element, place: Place, depth: int = 0) -> Iterator[Cell]:
        if not self._index.size(element) or self._is_left_out(element):
            return
        start, end = self._index.extents[element]
        if depth and self._is_passage(element):
            yield Cell(place.column, to_text(element, skip=self._is_left_out), element, start, end)
        elif depth > _DEEPEST or self._is_one_value(element):
            text = text_of(element, self._is_left_out)
            if end - start > 1 and _ONE_NUMBER.fullmatch(text):
                # Raised cents would run into the number before them.
                text = figures_of(element, self._is_left_out)
            yield Cell(place.column, text, element, start, end)
        else:
            if text := one_line(element.text or ""):
                yield Cell(place.column, text, element, start, start + 1)
            yield from self.among(element, place, depth + 1)

    def among(self, siblings: Iterable[Element], place: Place, depth: int = 1) -> Iterator[Cell]:
        seen: Counter[str] = Counter()
        for child in siblings:
            parent, step = child.getparent(), ""
            assert parent is not None
            if child in self._index.extents:
                step = step_to(child)
                seen[step] += 1
                # Like entries of a list, or paragraphs, share a column.
                if seen[step] > 1 and child.tag not in ("li", "p"):
                    step += f"[{seen[step]}]"
                yield from self.of(child, self._place_of(child, parent, place, step), depth)
            if text := one_line(child.tail or ""):
                position = self._index.position_after(child)
                after = place.then(f"{step}+") if step else place
                yield Cell(after.column, text, parent, position, position + 1)

    def _place_of(self, child: Element, parent: Element, outer: Place, step: str) -> Place:
        fills_parent = self._index.size(child) == self._index.size(parent)
        # The class of a link that fills a named box tends to be about its look.
        is_outer = fills_parent and child.tag == "a" and outer.name and not outer.path
        if not is_outer and (name := own_name(child)):
            return Place(name)
        return outer if fills_parent else outer.then(step)

    def _is_passage(self, element: Element) -> bool:
        """A post's body is one value, whatever lists and links it holds."""
        size = self._index.size(element)
        if size < _PASSAGE or any(it.find(".//a") is not None for it in element.iter(*HEADINGS)):
            return False
        plain = (it for it in element.iterchildren(*_PROSE_TAGS) if not it.get("class"))
        lengths = [*map(self._index.size, plain), *_loose_lengths(element)]
        has_heading = element.find("*") is not None and element[0].tag in HEADINGS
        return max(lengths, default=0) > _SENTENCE and sum(lengths) * 2 > size and not has_heading

    def _is_one_value(self, element: Element) -> bool:
        """A line of plain tags is one value, and so are a sum and a sentence with tags in them."""
        first, end = self._index.extents[element]
        if element.tag == "select":
            return True
        if end - first == 1:
            return self._layout.nodes[first].parent is element
        inner = [it for it in element.iterdescendants("*") if self._index.size(it)]
        has_lines = element.tag not in HEADINGS and element.find(".//br") is not None
        if has_lines or any(it.tag in BLOCKS for it in inner):
            return False
        if (
            len(inner) > 1
            and not any(_loose_lengths(element))
            and self._index.size(inner[0]) == self._index.size(element)
        ):
            return False
        loose, text = sum(_loose_lengths(element)), text_of(element)
        if _ONE_NUMBER.fullmatch(text) or (
            loose >= _SENTENCE and loose * 2 > self._index.size(element)
        ):
            return True
        is_title = element.tag in (*HEADINGS, "a")
        has_parts = any(
            (own_name(it) and not (is_title and loose and it.tag in ("em", "mark", "b", "strong")))
            or (it.tag in ("a", "time", "del", "s") and not is_title)
            or text_of(it).endswith(":")
            for it in inner
        )
        is_spaced = is_title and all(
            (it.tail or "").isspace() and not it.get("class") for it in element[:-1]
        )
        return not has_parts and bool(loose or is_spaced)


def _loose_lengths(element: Element) -> list[int]:
    return [len(it.strip()) for it in (element.text, *(child.tail for child in element)) if it]


def _labelled(cells: Iterable[Cell], row: Row) -> list[Cell]:
    """Name a value by the label before it, and leave out the marks between values."""
    found: list[Cell] = []
    label: Cell | None = None
    for cell in (
        it for it in cells if not _JUST_MARKS.fullmatch(it.text) and not _is_spoken_label(it)
    ):
        boxes = (cell.element, cell.element.getparent())
        is_title = any(it is not None and it.tag in (*HEADINGS, "a") for it in boxes)
        if _is_label(cell, row) and not is_title:
            found += filter(None, [label])
            label = cell
            continue
        inline = None if is_title or len(cell.text) > _PASSAGE else _LABELLED.fullmatch(cell.text)
        if label:
            cell.label = label.text
        elif inline and len(inline[1].split()) <= _LABEL_WORDS and not says_title(cell.name):
            cell.label, cell.text = inline.groups()
        cell.name, label = snake_case(cell.label) or cell.name, None
        found.append(cell)
    return [*found, *filter(None, [label])]


def says_title(name: str) -> bool:
    return bool(re.search("title|headline|subject|heading|topic", name, re.IGNORECASE))


def _is_spoken_label(cell: Cell) -> bool:
    is_spoken = is_for_screen_readers(cell.element) and not re.search(r"\d", cell.text)
    return is_spoken and says(Concept.PRICE, cell.text)


def _is_label(cell: Cell, row: Row) -> bool:
    is_term = cell.element.tag in ("dt", "th") and cell.start > row.start
    is_short = len(cell.text) <= LONGEST_LABEL and not re.search(r"\d", cell.text)
    return is_short and (is_term or cell.text.endswith((":", "：")))
