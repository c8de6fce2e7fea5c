"""A family of like elements, cut into rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile
from statistics import fmean, median

from scrapy_extract.builtin.families import Family
from scrapy_extract.builtin.listing import members
from scrapy_extract.builtin.listing.members import FEW, MOST, ROWS_READ, sample_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.structure import similarity
from scrapy_extract.selectors.text import BLOCKS, Element

#: Characters beyond which a row's text no longer speaks for its list.
LONG_ROW = 1000
#: The kinds of element from which a build tells a reply from other nested boxes.
_TELLING_BUILD = 4


@dataclass(frozen=True, eq=False)
class Row:
    #: One element, or several siblings.
    elements: tuple[Element, ...]
    #: The positions of its first text, and of the one after its last.
    start: int
    end: int
    #: The rows inside it, as in a thread.
    replies: frozenset[Element] = frozenset()

    def iter(self, *tags: str) -> Iterator[Element]:
        for inner in (it for element in self.elements for it in element.iter(*tags)):
            if not self.replies or self.replies.isdisjoint(inner.iterancestors()):
                yield inner


class Rows:
    def __init__(self, layout: Layout, family: Family) -> None:
        self.layout, self.family = layout, family
        self._openers = members.openers(layout, family.members)
        self._usual = members.usual_build(layout, self._openers)
        self.heads = members.without_strays(layout, self._openers, self._usual)
        self.part = members.part_of(layout, self.heads[0])

    @cached_property
    def rows(self) -> list[Row]:
        alone = (Row((it,), *self.layout.index.extents[it]) for it in self.heads)
        return self._with_followers() or self._with_replies() or list(alone)

    def _with_followers(self) -> list[Row]:
        """Give each row the siblings and the loose text after it, if most rows have such."""
        layout, extents = self.layout, self.layout.index.extents
        pairs = [(a, b) for a, b in pairwise(self.heads) if a.getparent() is b.getparent()]
        gaps = sum(extents[b][0] > extents[a][1] for a, b in pairs)
        if gaps * 3 <= len(pairs) * 2 or len(pairs) < (
            1 if self.heads[0].tag in ("dt", "tr") else 2
        ):
            return []
        stops = set(self._openers)
        runs = {
            head: list(takewhile(lambda it: it not in stops, head.itersiblings("*")))
            for head in self.heads
        }
        # Links in running text are no rows.
        lines = fmean(any(it.tag in BLOCKS for it in (head, *runs[head])) for head, _ in pairs)
        if lines < MOST and not any(True for _ in self.heads[0].iterancestors("pre")):
            return []
        counts = Counter(name for head, _ in pairs for name in set(map(layout.name, runs[head])))
        longest = max(len(runs[head]) for head, _ in pairs)

        def is_usual(sibling: Element) -> bool:
            """What few rows have after them is a heading, an advertisement or the list's end."""
            return not layout.index.size(sibling) or counts[layout.name(sibling)] > len(pairs) * FEW

        spans = ((head, *takewhile(is_usual, run[:longest])) for head, run in runs.items())
        return [
            Row(
                span,
                extents[span[0]][0],
                extents[span[-1]][1] + bool((span[-1].tail or "").strip()),
            )
            for span in spans
        ]

    def _with_replies(self) -> list[Row]:
        layout, name = self.layout, self.layout.name(self.heads[0])
        if "." not in name or len(self._usual) < _TELLING_BUILD:
            return []
        replies: dict[Element, list[Element]] = {}
        for head in self.heads:
            replies[head] = []
            for inner in head.iterdescendants(str(head.tag)):
                if (
                    layout.name(inner) == name
                    and similarity(layout.build(inner), self._usual) > MOST
                ):
                    replies[next(it for it in inner.iterancestors() if it in replies)].append(inner)
                    replies[inner] = []
        rows = []
        for element, own in replies.items() if len(replies) > len(self.heads) else ():
            start, end = layout.index.extents[element]
            rows.append(
                Row((element,), start, layout.position(own[0]) if own else end, frozenset(own))
            )
        return rows

    def size(self, row: Row) -> int:
        return self.layout.index.size_between(row.start, row.end)

    @cached_property
    def mass(self) -> float:
        """The text that it holds, as far as its rows are alike."""
        return sum(min(self.size(row), LONG_ROW) for row in self.rows) * self.regularity**2

    @cached_property
    def values(self) -> float:
        """The number of texts in a usual row."""
        return median(row.end - row.start for row in self.rows)

    @cached_property
    def regularity(self) -> float:
        return fmean(similarity(self.layout.build(it), self._usual) for it in sample_of(self.heads))

    @cached_property
    def pictured(self) -> float:
        return fmean(any(True for _ in row.iter("img")) for row in sample_of(self.rows))

    @cached_property
    def linked(self) -> float:
        """The share of rows that lead to a page of their own."""
        sample = sample_of(self.rows)
        links = [{it.get("href") for it in islice(row.iter("a"), ROWS_READ)} for row in sample]
        counts = Counter(href for own in links for href in own)
        return fmean(any(it and counts[it] == 1 and it[0] != "#" for it in own) for own in links)
