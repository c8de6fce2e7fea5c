"""What the fields of an article are looked for in: its entities, and the texts near its title."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE
from scrapy_extract.builtin.stated import objects, text
from scrapy_extract.builtin.subjects import ARTICLES
from scrapy_extract.builtin.titles import is_alike, title_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import TextNode
from scrapy_extract.page.layout import Layout
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor

#: What a value's place weighs, for any field.
PLACE_WEIGHTS = {
    "near_the_text": FAIR + HINT,
    "of_another_page": -SURE,
    "outside_the_article": -FAIR - HINT,
    "aside": -STRONG,
    "hidden": -HINT,
}
#: Bytes from which a text is running prose. Scripts with fewer letters have longer ones.
_PROSE = 80
#: The texts between two of its paragraphs at which an article has ended.
_LONGEST_GAP = 40
_NEAR = 12
#: The texts around an article that may still be about it.
_MARGIN = 30


class Story:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        plain = title_of(layout, [])
        self.entities = self._own_entities(plain.value if plain else "")
        headlines = [own for it in self.entities if (own := _headline(it))]
        title = title_of(layout, headlines[:1]) if headlines else plain
        self.title = title.value if title else None
        self.heading: Element | None = title.element if title else None
        self.paragraphs = self._paragraphs()
        first = self.paragraphs[0] if self.paragraphs else 0
        self.start = first if self.heading is None else layout.position(self.heading)
        self.end = max([self.start, *self.paragraphs[-1:]])

    def _own_entities(self, title: str) -> list[dict[str, Any]]:
        layout, entities = self.layout, self.layout.entities(*ARTICLES)

        def is_own(entity: dict[str, Any]) -> bool:
            page = entity.get("mainEntityOfPage")
            links = [entity.get("url"), page, *(it.get("@id") for it in objects(page))]
            return layout.is_own(links) or is_alike(_headline(entity) or "\0", title)

        return list(filter(is_own, entities)) or (entities if len(entities) == 1 else [])

    def _paragraphs(self) -> list[int]:
        """Give the positions of the longest run of prose that is the page's own."""
        layout = self.layout
        start = 0 if self.heading is None else layout.index.extents[self.heading][1]
        runs: list[list[int]] = [[]]
        for position, node in enumerate(layout.nodes[start:], start):
            if len(node.text.encode(errors="replace")) >= _PROSE and self._is_own(node.parent):
                if runs[-1] and position - runs[-1][-1] > _LONGEST_GAP:
                    runs.append([])
                runs[-1].append(position)
        return max(runs, key=self.length_of)

    @cached_property
    def _box(self) -> Element:
        """The element that holds the title and the text, with the byline that belongs to them."""
        ends = [
            self.layout.nodes[it].parent for it in (*self.paragraphs[:1], *self.paragraphs[-1:])
        ]
        if self.heading is None or not ends:
            return self.layout.root
        box = common_ancestor([self.heading, *ends])
        return next(box.iterancestors("article"), box)

    def length_of(self, positions: Iterable[int]) -> int:
        return sum(len(self.layout.nodes[it].text.encode(errors="replace")) for it in positions)

    def _is_own(self, element: Element) -> bool:
        is_apart = self.layout.flags(element, self.heading) & (
            Flags.ASIDE & ~Flags.NAMED_NAVIGATION
        )
        return not is_apart and not self.layout.is_listed(element, self.heading)

    @cached_property
    def margins(self) -> list[tuple[int, TextNode]]:
        """The texts around the title and around the end, where a byline and a date stand."""
        nodes, opening = self.layout.nodes, max(self.start, *self.paragraphs[:1], 0)
        head = range(max(self.start - _MARGIN, 0), min(opening, self.start + 3 * _MARGIN) + _MARGIN)
        tail = range(max(self.end - _NEAR, 0), self.end + _MARGIN)
        return [(at, nodes[at]) for at in sorted({*head, *tail}) if at < len(nodes)]

    def place(self, element: Element, position: int) -> dict[str, float]:
        """Give the evidence of a value's place, by the names in PLACE_WEIGHTS."""
        part = self.layout.flags(element, self.heading)
        distance = position - self.start
        distance = min(max(distance, -2 * distance), abs(position - self.end) + _NEAR)
        is_other = part & (Flags.RECOMMENDED | Flags.COMMENTS)
        return {
            "near_the_text": _NEAR / (_NEAR + distance),
            "of_another_page": bool(is_other) or self.layout.is_listed(element, self.heading),
            "outside_the_article": not self.layout.holds(self._box, element),
            "aside": bool(part & Flags.NAVIGATION) / 2 or bool(part & Flags.NAMED_NAVIGATION) / 4,
            "hidden": bool(Flags.UNSEEN & part),
        }


def _headline(entity: dict[str, Any]) -> str | None:
    return text([entity.get("headline"), entity.get("name")])
