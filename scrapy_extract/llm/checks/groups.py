"""What holds for several rows of a list: the heading of their group, or a cell above them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from scrapy_extract.llm.checks.boxes import Boxes
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "caption", "th", "thead", "legend", "summary")
_LONGEST_HEADING = 100
_SPAN = re.compile(r"\s*([1-9][0-9]{0,2})\s*")
_DITTO = re.compile(r"[\"〃”„″']*")


class Groups:
    def __init__(self, boxes: Boxes) -> None:
        self._boxes = boxes
        self._holders = {outer for box in boxes.all for outer in up_to(box, None)}
        self._owned = {it for box in boxes.all for it in boxes.parts(box, boxes.sides[0])}
        self._above: dict[Element, tuple[Element, ...]] = {}

    def headings(self, box: Element) -> Iterator[Element]:
        """Yield the latest heading of each sort that stands before a box, at each level."""
        for outer in up_to(box, None):
            if outer not in self._above and (parent := outer.getparent()) is not None:
                latest: dict[object, Element] = {}
                for child in parent:
                    self._above[child] = tuple(latest.values())
                    if self._is_heading(child):
                        latest[child.tag, len(child) > 1] = child
            yield from self._above.get(outer, ())

    def cells(self, box: Element) -> list[Element]:
        """List the cells of earlier rows that also hold for this one."""
        return self._cells.get(box, [])

    def _is_heading(self, element: Element) -> bool:
        if element in self._holders or not (text := text_of(element)):
            return False
        is_short = len(text) <= _LONGEST_HEADING
        return element.tag in _HEADINGS or (is_short and element not in self._owned)

    @cached_property
    def _cells(self) -> dict[Element, list[Element]]:
        """A cell spans the rows below it, or those leave their first cell empty."""
        found: dict[Element, list[Element]] = defaultdict(list)
        for body in {it.getparent() for it in self._boxes.all if it.tag == "tr"}:
            first = None
            for row in () if body is None else body.iterfind("tr[td]"):
                first = first if _DITTO.fullmatch(text_of(row[0])) else row[0]
                found[row] += [] if first is None else [first]
                for cell in row:
                    span = _SPAN.fullmatch(cell.get("rowspan", ""))
                    for below in islice(row.itersiblings("tr"), int(span[1]) - 1 if span else 0):
                        found[below].append(cell)
        return found
