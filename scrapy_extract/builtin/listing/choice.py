"""Which of a page's groups of rows is its main list."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush
from itertools import count, islice, starmap
from statistics import fmean, median

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.ranking import (
    ENOUGH,
    STRONG,
    SURE,
    Candidate,
    Choice,
    Ranker,
    any_will_do,
)
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.families import SAMPLE_SIZE, Family, name_of, sample_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import NEARLY_ALL, Row, RowFinder
from scrapy_extract.page.structure import similarity
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.types import is_unfilled, value_type

_RANKER: Ranker["Listing"] = Ranker(weights.MAIN_LIST, overlap=any_will_do)

#: Characters beyond which a row's text no longer speaks for its list.
LONG_ROW = 1000
#: Characters below which a row is short, and from which it may be prose.
_SHORT_ROW, _PROSE = 25, 100
_SEVERAL, _MANY_ROWS = 4, 20
_REGULAR = 0.65
_LISTS_WEIGHED, _TEXTS_READ = 20, 40
#: A list with this score leaves no chance to those aside, or with a small share of its text.
_CONVINCING, _SMALL_SHARE = ENOUGH + SURE, 0.25
_RECORD_WORDS = frozenset({"product", "card", "result", "post", "entry", "tile", "listing"})
_RECORD_TAGS = ("li", "article", "tr")
_NO_ROWS = ("body", "th", "tbody", "label", "button")
_NO_LISTS_INSIDE = ("head", "select", "svg", "noscript", "template", "thead", "tfoot")
_PROSE_TAGS = ("p", "h2", "h3", "h4", "section", "ul", "ol", "blockquote")


class Listing:
    """A group of rows, with the measures that tell whether it is a list of records."""

    def __init__(self, finder: RowFinder, family: Family) -> None:
        self.family, self._group, self._families = family, finder.group(family), finder.families
        self.index = finder.families.index
        self.rows, self.heads = self._group.rows, self._group.heads
        self.sample, self.tag = sample_of(self.rows), self.heads[0].tag
        self.flags = finder.families.flags(self.heads[0])
        self.sizes = [self.index.size_between(row.start, row.end) for row in self.rows]
        #: The number of texts in a usual row.
        self.values = median([row.end - row.start for row in self.rows])

    @cached_property
    def mass(self) -> float:
        """The text that it holds, as far as its rows are alike."""
        return sum(min(size, LONG_ROW) for size in self.sizes) * self.regularity**2

    @cached_property
    def regularity(self) -> float:
        builds = map(self._families.build, sample_of(self.heads))
        return fmean([similarity(build, self._group.usual_build) for build in builds])

    @cached_property
    def pictured(self) -> float:
        return fmean([_has(row, "img") for row in self.sample])

    @cached_property
    def linked(self) -> float:
        """The share of rows that lead to a page of their own."""
        links = [
            {link.get("href", "") for link in islice(row.iter("a"), SAMPLE_SIZE)}
            for row in self.sample
        ]
        counts = Counter(href for own in links for href in own if href and href[0] != "#")
        return fmean([any(counts[href] == 1 for href in own) for own in links])

    @property
    def is_headed(self) -> bool:
        table = next(self.heads[0].iterancestors("table"), None) if self.tag == "tr" else None
        return table is not None and any(self.index.page.table(table).labels)

    @cached_property
    def are_page_parts(self) -> bool:
        """Whether the rows are a page's header, content and footer, which may have like tags."""
        *others, largest = sorted(self.sizes)
        is_lopsided = bool(others) and largest > max(2 * LONG_ROW, sum(others))
        return is_lopsided or sum(_has(row, "h1", "main") for row in self.rows) == 1

    @property
    def are_controls(self) -> bool:
        """Whether the rows are filters or toolbars. A card may have a box or a choice too."""
        first = self.rows[0]
        has_box = any(field.get("type") in ("checkbox", "radio") for field in first.iter("input"))
        is_filter = has_box and self.values < _SEVERAL and not self.pictured
        return is_filter or (_has(first, "select") and self.linked < NEARLY_ALL)

    @cached_property
    def are_records(self) -> bool:
        is_regular = len(self.rows) > 2 and self.regularity > _REGULAR
        is_card = self.linked > NEARLY_ALL and self.values + self.pictured >= 2
        return is_regular and (is_card or self.values >= _SEVERAL) and not self.are_page_parts


def main_list(page: Page) -> Choice[Listing] | None:
    return _Search(page).best()


class _Search:
    """Weighs a page's lists from the largest down, until none of the rest can win."""

    def __init__(self, page: Page) -> None:
        self._page, self._index, self._finder = page, page.index, page.shared(RowFinder)
        self._families = self._finder.families
        self._listings: dict[Family, Listing | None] = {}
        #: The mass of the largest convincing list so far.
        self._to_beat = 0.0

    def best(self) -> Choice[Listing] | None:
        weighed = {}
        for listing in islice(self._largest_first(), _LISTS_WEIGHED):
            if self._finder.leader(listing.family) is listing.family:
                evidence = weighed[listing] = self._of_rows(listing) | self._of_place(listing)
                if not listing.flags and _RANKER.score(evidence | {"most_text": 1}) >= _CONVINCING:
                    self._to_beat = max(self._to_beat, listing.mass)
        sound = (it.mass for it, evidence in weighed.items() if _RANKER.against(evidence) > -STRONG)
        most, whole = max(sound, default=0), self._index.size(self._page.root)
        for listing, evidence in weighed.items():
            evidence["most_text"] = listing.mass / max(
                whole if listing.flags else most, listing.mass, 1
            )
        return _RANKER.choose(Candidate(*entry) for entry in weighed.items()).choice

    def _largest_first(self) -> Iterator[Listing]:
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
        """Tell whether a box may be the one row of a last page."""
        if self._index.size(box) >= LONG_ROW:
            return False
        is_record = box.tag in _RECORD_TAGS or bool(_RECORD_WORDS & class_words(box, 0))
        if not is_record or box.find(".//h1") is not None:
            return False
        return any(map(self._page.shared(Layout).target, islice(box.iter("a"), _TEXTS_READ)))

    def _of_rows(self, own: Listing) -> dict[str, float]:
        rows, nodes = len(own.rows), self._index.nodes
        texts = [[it.text for it in nodes[row.start : row.end][:_TEXTS_READ]] for row in own.sample]
        length = median(sample_of(own.sizes))
        typed = fmean([any(map(_is_price_or_date, row)) for row in texts])
        is_stray = rows == 1 and not typed and not own.pictured
        return {
            "many_rows": min(math.log(rows, _MANY_ROWS), 1),
            "several_values": min((own.values - 1) / (_SEVERAL - 1), 1),
            "own_links": own.linked,
            "record_tag": own.tag in _RECORD_TAGS,
            "pictures": own.pictured,
            "prices_or_dates": typed,
            "headed_table": own.is_headed,
            "irregular": 1 - own.regularity,
            "bare": own.values < 2 and own.pictured < 1 / 2,
            "short": length < _SHORT_ROW and not typed,
            "prose": _is_prose(own, length),
            "few_rows": (2 if is_stray else 1) / rows**1.5,
            "controls": own.are_controls,
            "hidden": bool(Flags.UNSEEN & own.flags) or any(map(is_unfilled, texts[0])),
        }

    def _of_place(self, own: Listing) -> dict[str, float]:
        content = next(own.heads[0].iterancestors("main"), self._page.root)
        is_all = sum(own.sizes) > self._index.size(content) * 2 / 3
        are_linked = len(own.rows) > 2 and own.linked > NEARLY_ALL and own.tag != "p"
        outer = (listing for listing in self._around(own) if listing.are_records)
        return {
            "all_of_the_content": is_all and are_linked,
            "holds_lists": self._holds_lists(own),
            "inside_records": not all(map(self._holds_lists, outer)),
            "parts_of_the_page": own.are_page_parts,
            "navigation": Flags.NAVIGATION in own.flags,
            "named_navigation": Flags.NAMED_NAVIGATION in own.flags,
            "recommended": Flags.RECOMMENDED in own.flags,
            "above_the_heading": own.rows[-1].end <= self._heading_position,
        }

    @cached_property
    def _heading_position(self) -> int:
        for heading in self._page.root.iter("h1"):
            if self._index.size(heading) and not self._index.flags(heading) & Flags.NOT_CONTENT:
                return self._index.extents[heading][0]
        return 0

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


def _outranks(inner: Listing, outer: Listing) -> bool:
    is_linked = inner.linked > NEARLY_ALL
    if len(inner.rows) <= len(outer.rows) or (inner.tag in ("td", "p") and not is_linked):
        return False
    are_entries = is_linked or (inner.tag in ("tr", "li") and inner.values > 1)
    return inner.are_records or (are_entries and len(inner.rows) > len(outer.rows) * _SEVERAL)


def _is_prose(own: Listing, length: float) -> float:
    """Tell how far the rows are a text's paragraphs or sections, which are built alike too."""
    if own.tag not in _PROSE_TAGS:
        return 0
    first_links = [next(row.iter("a"), None) for row in own.sample]
    in_sentences = fmean([link is not None and is_in_sentence(link) for link in first_links])
    return 1 if in_sentences > 1 / 2 else (own.linked < NEARLY_ALL and length > _PROSE) / 2


def _has(row: Row, *tags: str) -> bool:
    return next(row.iter(*tags), None) is not None


def _is_price_or_date(text: str) -> bool:
    return any(map(str.isdigit, text[:_SHORT_ROW])) and value_type(text) in ("money", "date")
