"""The rows or cards of a page's list, found from one value of each of a model's records."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.outline import Display, Outline, Spot
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values.types import outline as sketch

_ENTRIES = ("li", "tr", "article")
#: Elements beside a box that may be a part of its record.
_MOST_SIBLINGS = 30
_PATHS_TRIED = 2
#: The share of the boxes that have what a box usually has.
_USUAL = 0.8

_Feature = tuple[object, ...]


class Guess(NamedTuple):
    """The paths, as an outline numbers them, of the boxes and of the keys in them."""

    box_path: int
    key_path: int


class Boxes:
    """All elements at one depth that hold a record's key, or look like those."""

    def __init__(self, outline: Outline, spots: dict[str, list[Spot]], guess: Guess) -> None:
        self._outline, self._path, self._key_path = outline, guess.box_path, guess.key_path
        inside = {key: list(self._inside(own)) for key, own in spots.items()}
        #: For each key, the boxes that have it, and how often each does.
        self.of_key = {key: self._holding(own) for key, own in inside.items()}
        #: For each key, also those that have it in a longer text or in another place.
        self.mentions = {key: [box for box, _ in own] for key, own in inside.items()}
        #: How many different keys each of those boxes has.
        self.keyed = Counter(box for own in self.of_key.values() for box in own)

    def _inside(self, spots: list[Spot]) -> Iterator[tuple[Element, Spot]]:
        for spot in spots:
            boxes = (
                it for it in up_to(spot.element, None) if self._outline.paths[it] == self._path
            )
            yield from ((box, spot) for box in islice(boxes, 1))

    def _holding(self, inside: list[tuple[Element, Spot]]) -> dict[Element, int]:
        paths = self._outline.paths
        # "Red Lamp" is also a part of "Red Lamp XL".
        inside = [it for it in inside if it[1].is_whole] or inside
        inside = [it for it in inside if paths[it[1].element] == self._key_path] or inside
        # A card may give its name twice, while a page with no list repeats a record anywhere.
        places = Counter(
            (box, paths[it.element] if box.getparent() is None else it.element)
            for box, it in inside
        )
        times: dict[Element, int] = {}
        for (box, *_), count in places.items():
            times[box] = max(count, times.get(box, 0))
        return times

    @cached_property
    def all(self) -> list[Element]:
        """In the page's order."""
        peers = [it for it, path in self._outline.paths.items() if path == self._path]
        if self._are_columns:
            peers = [it for it in peers if it.getparent() in self._keyed_rows]
        counts = Counter(it for box in self.keyed for it in self._features(box))
        core = {it for it, count in counts.items() if count >= _USUAL * len(self.keyed)}
        is_telling = len({it[0] for it in core}) > 1 or any("sketch" in it for it in core)
        is_telling |= next(iter(self.keyed)).tag in _ENTRIES or self._outline.is_data
        region, found = self._region(), list[Element]()
        outer = {it for box in self.keyed for it in box.iterancestors()}
        allows_aside = all(map(self._outline.index.is_aside, islice(self.keyed, 1)))
        for peer in peers:
            if peer in self.keyed:
                found.append(peer)
            elif (
                is_telling
                and not _is_header(peer)
                and peer not in outer
                and region in up_to(peer, None)
            ):
                lacking = len(core - self._features(peer))
                # A table's header is like its rows but for the digits, and comes first.
                is_alike = lacking * 4 <= len(core) if found else not lacking
                if is_alike and (allows_aside or not self._outline.index.is_aside(peer, region)):
                    found.append(peer)
        return found

    def _region(self) -> Element:
        """A grid may have a wrapper for each of its lines."""
        region = common_ancestor(list(self.keyed))
        parent = region.getparent()
        region = parent if region in self.keyed and parent is not None else region
        after = next(region.itersiblings(), None)
        is_line = (
            after is not None
            and _kind(after) == _kind(region)
            and all(len(it) and self._outline.paths[it[0]] == self._path for it in (region, after))
        )
        return next(region.iterancestors()) if is_line else region

    def _features(self, box: Element) -> set[_Feature]:
        """List where a box has texts, and which of them have digits."""
        paths = self._outline.paths
        shown = Display.SHOWN | Display.RECOMMENDED
        pieces = [
            it
            for it in self._outline.stretch([box]).pieces
            if it.display & shown and it.text.strip()
        ]
        found: set[_Feature] = set()
        columns = (
            {it: place for place, cell in enumerate(box) for it in cell.iter()}
            if box.tag == "tr"
            else {}
        )
        for text, holder, _ in pieces:
            place = (paths[holder], columns.get(holder), stable_classes(holder.get("class"))[:1])
            found |= {(place,), (place, "digits")} if re.search(r"\d", text) else {(place,)}
            if len(pieces) == 1:
                found.add((place, "sketch", sketch(text.strip())))
        return found

    @cached_property
    def sides(self) -> list[bool | None]:
        """Where records reach past their boxes: whether onwards, or both ways if that is open."""
        if self._are_columns:
            return [True, False]
        pairs = [(it, self._beside(it, onwards=True)) for it in self.all]
        inner = [gap for box, gap in pairs if (gap or [box])[-1].getnext() in self._members]
        if sum(any(map(text_of, gap)) for gap in inner) * 2 <= len(inner):
            return [None]
        ends = {True: (self.all[-1], self.all[0]), False: (self.all[0], self.all[1])}
        sides: list[bool | None] = [
            onwards
            for onwards, boxes in ends.items()
            if len({tuple(map(_kind, self._beside(it, onwards=onwards)[:1])) for it in boxes}) == 1
        ]
        return sides or [True, False]

    def parts(self, box: Element, side: bool | None) -> list[Element]:
        """List the elements of a box's record."""
        before, after = (
            self._beside(box, onwards=it) if side is it or self._is_ruled else []
            for it in (False, True)
        )
        return [*reversed(before), box, *after]

    def all_parts(self, boxes: Iterable[Element]) -> list[Element]:
        """List the elements that these boxes' records may have, on any side."""
        parts = (it for box in boxes for side in self.sides for it in self.parts(box, side))
        return list(dict.fromkeys(parts))

    @cached_property
    def _is_ruled(self) -> bool:
        """Whether a line parts each record from the next, and so shows where it ends."""
        ends = ([box, *self._beside(box, onwards=True)][-1].getnext() for box in self.all[:-1])
        return sum(it is not None and it.tag == "hr" for it in ends) * 2 >= len(self.all)

    def _beside(self, box: Element, *, onwards: bool) -> list[Element]:
        if self._are_columns:
            row = next(box.iterancestors())
            rows = islice(row.itersiblings("tr", preceding=not onwards), _MOST_SIBLINGS)
            column = row.index(box)
            own = takewhile(lambda it: it not in self._keyed_rows, rows)
            return [cell for it in own for cell in it[column : column + 1]]
        siblings = islice(box.itersiblings(preceding=not onwards), _MOST_SIBLINGS)
        return list(takewhile(lambda it: it not in self._members and it.tag != "hr", siblings))

    @cached_property
    def _are_columns(self) -> bool:
        """Whether the keys stand side by side in a table, with their values above or below."""
        are_bare = all(
            it.tag in ("td", "th") and not self._outline.texts(it)[1:] for it in self.keyed
        )
        return are_bare and any(it.getnext() in self.keyed for it in self.keyed)

    @cached_property
    def _keyed_rows(self) -> set[Element | None]:
        return {it.getparent() for it in self.keyed}

    @cached_property
    def _members(self) -> set[Element]:
        return set(self.all)


def guesses_for(outline: Outline, spots: Collection[list[Spot]]) -> Iterator[Guess]:
    """Propose boxes in each list that has most of these keys, as a table of contents also may."""
    by_path: dict[int, list[Element]] = defaultdict(list)
    for own in spots:
        # The first whole text comes last, and so takes the place of the others.
        ranked = sorted(own, key=lambda it: not it.is_whole)[::-1]
        for path, element in {outline.paths[it.element]: it.element for it in ranked}.items():
            by_path[path].append(element)
    most = max(map(len, by_path.values()), default=0)
    for path, keys in by_path.items():
        if len(keys) == most:
            votes = Counter(outline.paths[box] for box in _widest_boxes(list(dict.fromkeys(keys))))
            usual = [own for own, _ in votes.most_common(_PATHS_TRIED if most > 1 else None)]
            # A later path lies deeper, and of boxes that do as well the smaller one is right.
            yield from (Guess(own, path) for own in sorted(usual, reverse=True))


def _widest_boxes(keys: list[Element]) -> Iterator[Element]:
    """Yield the largest element around each key that holds no other."""
    if len(keys) == 1:
        yield from filter(_has_twin, up_to(keys[0], None))
        return
    inside = Counter(outer for key in keys for outer in up_to(key, None))
    for key in keys:
        yield [key, *takewhile(lambda it: inside[it] == 1, key.iterancestors())][-1]


def _is_header(element: Element) -> bool:
    return element.tag == "tr" and element.find("td") is None


def _kind(element: Element) -> _Feature:
    return element.tag, stable_classes(element.get("class"))[:1]


def _has_twin(element: Element) -> bool:
    neighbours = (element.getprevious(), element.getnext())
    return any(it is not None and _kind(it) == _kind(element) for it in neighbours)
