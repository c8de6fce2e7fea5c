"""A row's texts, cut into cells."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from itertools import islice, takewhile, zip_longest

from scrapy_extract.builtin.listing.names import (
    Place,
    is_body,
    name_given_by,
    says_title,
    snake_case,
    step_of,
)
from scrapy_extract.errors import PageError
from scrapy_extract.page.families import FEW
from scrapy_extract.page.figures import figures_of, is_note
from scrapy_extract.page.flags import is_for_screen_readers
from scrapy_extract.page.grid import is_banner
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.rows import HEADINGS, Row
from scrapy_extract.page.surroundings import LONGEST_LABEL
from scrapy_extract.page.views import to_text
from scrapy_extract.selectors.text import BLOCKS, Element, is_raised, is_unseen, one_line, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.amounts import NUMBER
from scrapy_extract.values.lexicon import Concept, is_just, says, words_of
from scrapy_extract.values.types import value_type

#: A label and its value, in one text.
LABELLED = re.compile(r"([^\W\d][^\d:：]{1,24})[:：]\s+(.+)")
_JUST_MARKS = re.compile(r"[\s|·•,;:/()\[\]–—>›»-]*")
_ONE_NUMBER = re.compile(rf"\D{{0,5}}{NUMBER}\D{{0,5}}")
_SUM = re.compile(
    rf"\D{{0,5}}{NUMBER}(?:([^\d%]{{1,10}}){NUMBER}(?! ?%))?\D{{0,5}}(?:/ ?[^\W\d]+)?"
)
_DASH = re.compile(r" ?\S{0,3} ?[-–—~] ?\S{0,3} ?")
_DIGIT = re.compile(r"\d")
_PROSE_TAGS = ("p", "ul", "ol", "pre", "blockquote")
_TITLE_TAGS = frozenset({*HEADINGS, "a"})
#: Characters from which loose text is a sentence, and from which paragraphs are a text.
SENTENCE, _PASSAGE = 30, 100
_LABEL_WORDS, _TITLE_LEVELS, _DEEPEST = 3, 4, 60
#: The places that a table's cells may fill: so many, and so many more for each cell.
_FREE_PLACES, _PLACES_FOR_A_CELL = 10_000, 10


@dataclass(eq=False, slots=True)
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


def cells_of(index: PageIndex, rows: Iterable[Row]) -> dict[Row, list[Cell]]:
    """Return the cells of each row that has any."""
    reader = _Reader(index)
    found = {row: cells for row in rows if (cells := reader.read(row))}
    # A box that holds one long text in many rows holds one in the others too, however formatted.
    boxes = {row: {_box_of_text(index, cell) for cell in own} for row, own in found.items()}
    counts = Counter(box for own in boxes.values() for box in own if box)
    bodies = {_box_of_text(index, it) for own in found.values() for it in own if is_body(it.name)}
    usual = {it for it in counts if counts[it] > (1 if it in bodies else len(found) * FEW)}
    reader = _Reader(index, usual)
    return {row: own if usual <= boxes[row] else reader.read(row) for row, own in found.items()}


class _Reader:
    def __init__(self, index: PageIndex, text_boxes: Container[str] = ()) -> None:
        self._index, self._extents, self._nodes = index, index.extents, index.nodes
        self._text_boxes = text_boxes
        self._checked_tables: set[Element] = set()
        self._cells: list[Cell] = []

    def read(self, row: Row) -> list[Cell]:
        self._row = row
        columns, others = self._in_table(row)
        self._cells = []
        if len(others) == 1 and not columns and self._extents[row.head][1] >= row.end:
            self._add(row.head, Place(), 0)
        else:
            self._add_siblings(others, Place(), 1)
        return columns + self._labelled(self._cells)

    def _is_left_out(self, element: Element) -> bool:
        if is_unseen(element) or is_note(element) or element in self._row.replies:
            return True
        if element.tag != "noscript" and not self._index.hides(element):
            return False
        # A whole row may wait for a click on "Show more".
        return not (element in self._row.elements and self._index.hides(self._row.head))

    def _in_table(self, row: Row) -> tuple[list[Cell], list[Element]]:
        """Return the cells of a row under a table's header, and the row's other elements."""
        holder = next(row.head.iterancestors("table"), None) if row.head.tag == "tr" else None
        if holder is None or not any((table := self._index.page.table(holder)).labels):
            return [], list(row.elements)
        self._check_size(holder)
        # A line across the whole table is a heading or a note, and stands under no one header.
        lines = (line for line in row.elements if line in table.rows)
        line = next((it for it in lines if not is_banner(table.rows[it], len(table.names))), None)
        columns = []
        for name, cell in () if line is None else zip(table.names, table.rows[line], strict=True):
            if cell is not None and not self._is_left_out(cell) and (text := self._text(cell)):
                columns.append(Cell(name, text, cell, *self._extents[cell], name, is_column=True))
                self._cells = []
                if self._extents[cell][1] - self._extents[cell][0] > 1:
                    self._add(cell, Place(name), 0)
                for part in self._cells if len(self._cells) > 1 else ():
                    columns.append(
                        replace(part, name=f"{name}/{part.name}", label=name, is_part=True)
                    )
        return columns, [element for element in row.elements if element is not line]

    def _check_size(self, holder: Element) -> None:
        """Refuse a table whose merged cells would be read over and over."""
        if holder not in self._checked_tables:
            self._checked_tables.add(holder)
            table = self._index.page.table(holder)
            limit = _FREE_PLACES + _PLACES_FOR_A_CELL * len(list(holder.iter("td", "th")))
            if len(table.rows) * len(table.names) > limit:
                raise PageError(f"a table's merged cells and gaps would make over {limit:,} cells")

    def _add(self, element: Element, place: Place, depth: int) -> None:
        start, end = self._extents[element]
        if start == end or self._is_left_out(element):
            return
        if end - start == 1 and self._nodes[start].parent is element:
            text = self._nodes[start].text
        elif depth and self._is_passage(element):
            is_long = self._index.size(element) >= _PASSAGE
            text = to_text(element, skip=self._is_left_out) if is_long else self._text(element)
        elif depth > _DEEPEST or self._is_one_value(element):
            text = self._text(element)
        else:
            if element.text and (text := one_line(element.text)):
                self._cells.append(Cell(place.column, text, element, start, start + 1))
            is_named = bool(place.name) and not place.path and end - start > 1
            are_entries = is_named and holds_like_links(self._index, element)
            self._add_siblings(element, place, depth + 1, are_entries=are_entries)
            return
        self._cells.append(Cell(place.column, _in_full(text, element), element, start, end))

    def _add_siblings(
        self, siblings: Iterable[Element], place: Place, depth: int, *, are_entries: bool = False
    ) -> None:
        seen: dict[str, int] = {}
        for child in siblings:
            parent, step = child.getparent(), ""
            assert parent is not None
            if extent := self._extents.get(child):
                step = step_of(child)
                seen[step] = count = seen.get(step, 0) + 1
                # Like entries of a list, or paragraphs, share a column.
                if count > 1 and child.tag not in ("li", "p"):
                    step += f"[{count}]"
                if extent[0] < extent[1]:
                    is_all = are_entries or extent == self._extents[parent]
                    self._add(child, place.of_child(child, "" if is_all else step), depth)
            if (tail := child.tail) and not tail.isspace():
                position = self._index.position_after(child)
                after = Place(place.name, f"{place.path}/{step}+") if step else place
                cell = Cell(after.column, one_line(tail), parent, position, position + 1)
                self._cells.append(cell)

    def _text(self, element: Element) -> str:
        """Return an element's text, in which raised cents do not run into the number before."""
        start, end = self._extents[element]
        text = text_of(element, self._is_left_out)
        later = self._nodes[start + 1 : end]
        has_cents = any(node.text[:1].isdigit() and is_raised(node.parent) for node in later)
        is_number = later and _ONE_NUMBER.fullmatch(text)
        return figures_of(element, self._is_left_out) if has_cents or is_number else text

    def _is_passage(self, element: Element) -> bool:
        """Tell whether an element is a running text, which is one value whatever it holds."""
        if not self._text_boxes or step_of(element) not in self._text_boxes:
            size = self._index.size(element)
            if size < _PASSAGE or element[0].tag in HEADINGS:
                return False
            plain = (it for it in element.iterchildren(*_PROSE_TAGS) if not it.get("class"))
            lengths = [*map(self._index.size, plain), *_loose_lengths(element)]
            # A shorter text in italics may be the title of a work.
            stressed = map(self._index.size, element.iterchildren("i", "em"))
            lengths += (own for own in stressed if own >= _PASSAGE)
            if max(lengths, default=0) <= SENTENCE or sum(lengths) * 2 <= size:
                return False
        return all(heading.find(".//a") is None for heading in element.iter(*HEADINGS))

    def _is_one_value(self, element: Element) -> bool:
        """Tell whether an element is a line of plain tags, or a sum or a sentence with tags."""
        first, end = self._extents[element]
        if element.tag == "select" or end - first == 1:
            return element.tag == "select"
        inner = []
        for box in element.iterdescendants("*"):
            if self._extents[box][0] < self._extents[box][1]:
                if box.tag in BLOCKS:
                    return False
                inner.append(box)
            elif box.tag == "br" and element.tag not in HEADINGS:
                return False
        loose = sum(_loose_lengths(element))
        if len(inner) > 1 and self._extents[inner[0]] == (first, end):
            return False
        is_sentence = loose >= SENTENCE and loose * 2 > self._index.size(element)
        if is_sentence or _is_sum(text_of(element), self._index.origin.language):
            return True
        is_title = element.tag in _TITLE_TAGS
        is_spaced = is_title and all(
            (child.tail or "").isspace() and not child.get("class") for child in element[:-1]
        )
        # Search results stress the words that were looked for.
        stressed = ("em", "mark", "b", "strong") if is_title and loose else ()
        return bool(loose or is_spaced) and not any(
            (box.tag not in stressed and name_given_by(box))
            or (box.tag in ("a", "time", "del", "s") and not is_title)
            or text_of(box).endswith(":")
            for box in inner
        )

    def _labelled(self, cells: list[Cell]) -> list[Cell]:
        """Name a value by the label before it, and leave out the marks between values."""
        found: list[Cell] = []
        label: Cell | None = None
        for cell in cells:
            if _JUST_MARKS.fullmatch(cell.text) or self._is_spoken_label(cell):
                continue
            if self._is_label(cell) and not _is_title(cell):
                found += filter(None, [label])
                label = cell
                continue
            if label:
                cell.label, label = label.text, None
            elif len(cell.text) <= _PASSAGE and (inline := LABELLED.fullmatch(cell.text)):
                is_short = len(inline[1].split()) <= _LABEL_WORDS and not self._fills_a_body(cell)
                if is_short and not _is_title(cell) and not says_title(cell.name):
                    cell.label, cell.text = inline.groups()
            if cell.label:
                cell.name = snake_case(cell.label) or cell.name
            elif found and self._is_day_of_an_edit(found[-1], cell):
                cell.name = "updated"
            found.append(cell)
        return [*found, *filter(None, [label])]

    def _is_day_of_an_edit(self, before: Cell, cell: Cell) -> bool:
        """Tell the date after "edited", whose markup is often that of the row's own."""
        is_edited = is_just(Concept.UPDATED, before.text, self._index.origin.language)
        return is_edited and value_type(cell.text) == "date"

    def _fills_a_body(self, cell: Cell) -> bool:
        """Tell whether a cell is a post's formatted text, which may begin with "Ann said:"."""
        return cell.end - cell.start > 2 and is_body(cell.name)

    def _is_spoken_label(self, cell: Cell) -> bool:
        is_spoken = is_for_screen_readers(cell.element) and not _DIGIT.search(cell.text)
        return is_spoken and says(Concept.PRICE, cell.text, self._index.origin.language)

    def _is_label(self, cell: Cell) -> bool:
        is_term = cell.element.tag in ("dt", "th") and cell.start > self._row.start
        is_marked = is_term or cell.text.endswith((":", "："))
        return is_marked and len(cell.text) <= LONGEST_LABEL and not _DIGIT.search(cell.text)


def _in_full(text: str, element: Element) -> str:
    """Complete a text that the page cuts short, if its tooltip has all of it."""
    if not text.endswith(("...", "…")) or not (start := text.rstrip(". …")):
        return text
    boxes = (*islice(up_to(element, None), _TITLE_LEVELS), *element.iter("a"))
    tooltips = (one_line(box.get("title", "")) for box in boxes)
    return next((own for own in tooltips if own.startswith(start)), text)


def _is_title(cell: Cell) -> bool:
    """Tell whether a cell stands in a heading or a link, or is all of one."""
    boxes = islice(up_to(cell.element, None), _TITLE_LEVELS)
    return any(
        box.tag in _TITLE_TAGS and (at < 2 or text_of(box) == cell.text)
        for at, box in enumerate(boxes)
    )


def _box_of_text(index: PageIndex, cell: Cell) -> str:
    """Return the kind of the named box that a cell fills, if that is a long text or a body."""
    is_long = len(cell.text) > 2 * SENTENCE or is_body(cell.name)
    if not is_long or _is_title(cell) or says_title(cell.name):
        return ""
    extent = (cell.start, cell.end)
    filled = takewhile(lambda it: index.extents[it] == extent, up_to(cell.element, None))
    return next(map(step_of, filter(name_given_by, filled)), "")


def holds_like_links(index: PageIndex, box: Element) -> bool:
    """Tell whether a box has only links to several pages of one folder, as a row's tags are."""
    links = list(filter(index.size, box.iterchildren("a")))
    if len({link.get("href") for link in links}) < 2:
        return False
    loose = "".join(child.tail or "" for child in links)
    others = (it for it in box.iterchildren("*") if it.tag != "a" and index.size(it))
    paths = [re.split("[/=]", link.get("href", "").rstrip("/")) for link in links]
    steps = [own for own in zip_longest(*paths, fillvalue="") if any(own)]
    differing = [own for own in steps if len(set(own)) > 1]
    if len(differing) != 1 or differing[0] is steps[0]:
        return False
    # Before the address's end, a step must spell its entry, as in "/tag/tea/page/1".
    is_spelt = words_of(differing[0][0]) == words_of(text_of(links[0]))
    is_a_name = differing[0] is steps[-1] or is_spelt
    are_alike = is_a_name and len({link.get("class") for link in links}) == 1
    return are_alike and bool(_JUST_MARKS.fullmatch(loose)) and next(others, None) is None


def _is_sum(text: str, language: str | None) -> bool:
    """Tell whether a text is one number or a range, with no more than a mark and a rate."""
    if not (found := _SUM.fullmatch(text)):
        return False
    return not found[1] or bool(_DASH.fullmatch(found[1])) or says(Concept.TO, found[1], language)


def _loose_lengths(element: Element) -> list[int]:
    texts = (element.text, *(child.tail for child in element))
    return [len(text.strip()) for text in texts if text]
