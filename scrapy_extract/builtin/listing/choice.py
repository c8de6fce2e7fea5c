"""Which of a page's groups of rows is its main list."""

from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count, islice, starmap, takewhile

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.listing.heading import Heading
from scrapy_extract.builtin.listing.measures import LONG_ROW, RECORD_TAGS, SEVERAL, Listing
from scrapy_extract.builtin.ranking import (
    ENOUGH,
    STRONG,
    SURE,
    Candidate,
    Choice,
    Evidence,
    Ranker,
    any_will_do,
)
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.families import Family, name_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import NEARLY_ALL, RowFinder
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor, up_to

_RANKER: Ranker[Listing] = Ranker(weights.MAIN_LIST, overlap=any_will_do)

_LISTS_WEIGHED, _LINKS_READ = 20, 40
#: A list with this score leaves no chance to those aside, or with a small share of its text.
CONVINCING, _SMALL_SHARE = ENOUGH + SURE, 0.25
_RECORD_WORDS = frozenset({"product", "card", "result", "post", "entry", "tile", "listing"})
_NO_ROWS = ("body", "th", "tbody", "label", "button")
_NO_LISTS_INSIDE = ("head", "select", "svg", "noscript", "template", "thead", "tfoot")


def main_list(page: Page) -> Choice[Listing] | None:
    return _Search(page).best()


def lists_on(page: Page) -> Iterator[Listing]:
    """Yield the groups that may be lists, those with the most text first and those aside last."""
    return _Search(page).largest_first()


class _Search:
    """Weighs a page's lists from the largest down, until none of the rest can win."""

    def __init__(self, page: Page) -> None:
        self._page, self._index, self._finder = page, page.index, page.shared(RowFinder)
        self._families, self._heading = self._finder.families, Heading(page.shared(Layout))
        self._listings: dict[Family, Listing | None] = {}
        #: The mass of the largest convincing list so far.
        self._to_beat = 0.0

    def best(self) -> Choice[Listing] | None:
        weighed = {}
        for listing in islice(self.largest_first(), _LISTS_WEIGHED):
            if self._finder.leader(listing.family) is listing.family:
                evidence = weighed[listing] = listing.evidence() | self._of_place(listing)
                is_sure = _RANKER.score(evidence | {"most_text": 1}) >= CONVINCING
                if is_sure and not listing.flags and not self._heading.may_yield(listing):
                    self._to_beat = max(self._to_beat, listing.mass)
        # A category may well have one row.
        sound = [it for it, own in weighed.items() if _is_sound(own | {"few_rows": 0})]
        for listing in self._heading.beside_its_offers(sound):
            weighed[listing]["beside_the_offers"] = 1
        masses = (it.mass for it, evidence in weighed.items() if _is_sound(evidence))
        most, whole = max(masses, default=0), self._index.size(self._page.root)
        for listing, evidence in weighed.items():
            evidence["most_text"] = listing.mass / max(
                whole if listing.flags else most, listing.mass, 1
            )
        ranked = _RANKER.rank(Candidate(*entry) for entry in weighed.items())
        for place, choice in enumerate(ranked):
            # A page that describes one subject has other such boxes, so the next must be stronger.
            doubt = choice.score >= ENOUGH and self._heading.is_described_by(choice.value)
            score = choice.score + doubt * weights.MAIN_LIST["about_the_subject"]
            needs_more = place or (doubt and self._heading.names_a_subject)
            if score >= (ENOUGH + STRONG if needs_more else ENOUGH):
                return replace(choice, score=score)
        return None

    def largest_first(self) -> Iterator[Listing]:
        """Yield the lists by their mass, those aside last. Small families stay unopened."""
        order = count()
        queue: list[tuple[bool, float, int, Family | Listing]] = []
        heappush(queue, (False, 0, next(order), self._families.root))
        while queue:
            is_aside, minus_size, _, entry = heappop(queue)
            if self._to_beat and (is_aside or -minus_size < self._to_beat * _SMALL_SHARE):
                return
            if isinstance(entry, Listing):
                yield entry
            elif not is_aside and all(map(self._families.flags, entry.members)):
                heappush(queue, (True, minus_size, next(order), entry))
            else:
                if listing := self._listing(entry):
                    heappush(queue, (bool(listing.flags), -listing.mass, next(order), listing))
                for inner in self._inside(entry):
                    heappush(queue, (is_aside, -self._reach(inner), next(order), inner))

    def _reach(self, family: Family) -> int:
        """Return the text in a family's members, and between those that are siblings."""
        extents, spans = self._index.extents, dict[Element | None, tuple[int, int]]()
        for member in family.members:
            start, end = extents[member]
            parent = member.getparent()
            spans[parent] = (spans[parent][0] if parent in spans else start, end)
        return sum(starmap(self._index.size_between, spans.values()))

    def _inside(self, family: Family) -> list[Family]:
        children = self._families.children(family)
        return [child for child in children if child.members[0].tag not in _NO_LISTS_INSIDE]

    def _listing(self, family: Family) -> Listing | None:
        if family not in self._listings:
            is_list = self._may_be_a_list(family)
            self._listings[family] = Listing(self._finder, family) if is_list else None
        return self._listings[family]

    def _may_be_a_list(self, family: Family) -> bool:
        first, members = family.members[0], family.members
        if not family.parent or first.tag in _NO_ROWS:
            return False
        if len(members) > 1:
            # With one member to a parent, it is a part of the rows that its parents are.
            share_parents = len({member.getparent() for member in members}) < len(members)
            return share_parents or family.parent.members[0].tag == "tbody"
        return self._holds_its_like(family) or self._is_lone_record(first)

    def _holds_its_like(self, family: Family) -> bool:
        """Tell whether a lone box has all the other rows inside it, for want of an end tag."""
        [box] = family.members
        name, children = name_of(box), box.findall("*")[2:]
        if name not in map(name_of, children):
            return False
        # Inside another such box, it is one of that box's rows.
        outer = next(box.iterancestors())
        is_inner = name_of(outer) == name and outer[0].tag == box[0].tag
        return not is_inner and len(self._finder.group(family).rows) > 2

    def _is_lone_record(self, box: Element) -> bool:
        """Tell whether a box may be the one row of a last page, and not just the grid around it."""
        if self._index.size(box) >= LONG_ROW or not _is_called_a_record(box):
            return False
        links, extents = list(islice(box.iter("a"), _LINKS_READ)), self._index.extents
        if box.find(".//h1") is not None or not any(map(self._page.shared(Layout).target, links)):
            return False
        inner = takewhile(
            lambda it: it is not box, up_to(common_ancestor([*links, *box.iter("img")]), box)
        )
        cards = (it for it in inner if extents[it][1] == extents[box][1])
        return box.tag in RECORD_TAGS or not any(map(_is_called_a_record, cards))

    def _of_place(self, own: Listing) -> dict[str, float]:
        are_linked = len(own.rows) > 2 and own.linked > NEARLY_ALL and own.tag != "p"
        outer = (listing for listing in self._around(own) if listing.are_records)
        return {
            "all_of_the_content": own.share > 2 / 3 and are_linked,
            "holds_lists": self._holds_lists(own),
            "inside_records": not all(map(self._holds_lists, outer)),
            "parts_of_the_page": own.are_page_parts,
            "navigation": Flags.NAVIGATION in own.flags,
            "named_navigation": Flags.NAMED_NAVIGATION in own.flags,
            "recommended": Flags.RECOMMENDED in own.flags,
            "above_the_heading": self._heading.stands_below(own),
        }

    def _holds_lists(self, own: Listing) -> bool:
        """Tell whether the rows only hold the records, as a grid's lines or sections do."""
        total = sum(own.sizes)
        followers = {element for row in own.rows for element in row.elements[1:]}
        inner = self._inside(own.family)
        inner += [it for it in self._families.siblings(own.family) if it.members[0] in followers]
        for family in inner:
            if sum(map(self._index.size, family.members)) * 3 >= total * 2:
                listing = self._listing(family) if len(family.members) > len(own.rows) else None
                if listing and _outranks(listing, own):
                    return True
                inner += self._inside(family)
        return False

    def _around(self, own: Listing) -> Iterator[Listing]:
        """Yield the lists in most of whose rows this one stands."""
        family, parents = own.family.parent, len({head.getparent() for head in own.heads})
        while family:
            if (listing := self._listing(family)) and parents * 2 > len(listing.heads):
                yield listing
            family = family.parent


def _is_called_a_record(box: Element) -> bool:
    return box.tag in RECORD_TAGS or bool(_RECORD_WORDS & class_words(box, 0))


def _is_sound(evidence: Evidence) -> bool:
    return _RANKER.against(evidence) > -STRONG


def _outranks(inner: Listing, outer: Listing) -> bool:
    is_linked = inner.linked > NEARLY_ALL
    # The colours or sizes in a product's card have no prices.
    if outer.are_offers and not inner.typed:
        return False
    if len(inner.rows) <= len(outer.rows) or (inner.tag in ("td", "p") and not is_linked):
        return False
    are_entries = is_linked or (inner.tag in ("tr", "li") and inner.values > 1)
    return inner.are_records or (are_entries and len(inner.rows) > len(outer.rows) * SEVERAL)
