"""What is wrong with a schema's result on one page, and how much that counts toward a drift."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    ANY_FOLDER,
    BLOCK_PAGE,
    Structure,
    new_texts,
    shape_among,
    structure_of,
    unpack,
)
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.profile import VALUE_LENGTH, Profile
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.values.convert import UNLISTED
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.types import related, value_type

# The faults of a field, and of the base selector.
PARTLY = "matches nothing in some rows"
UNSEEN = "matches nothing, though the page shows a former price"
MISSING, ODD, UNREADABLE = "matches nothing", "matches another sort of value", "cannot be read"
SUSPECT = "is contradicted by what stands around it"
FEWER = "misses rows: the record count has fallen"
# The reasons for a suspect value that other code tells apart.
IN_RANGE = "it is one end of a range"
SHIFTED = "it is found by its position, and one of its neighbours or its own element is missing"
CONTESTED = "the amounts beside it are not as usual"
MOVED = "it stands in another place than usual"
ELSEWHERE = "it stands among recommendations or in the page's furniture"
#: How much a page counts toward a drift.
SURE_MISS, LIKELY_MISS, POSSIBLE_MISS = 1.0, 0.34, 0.1

#: The share of records from which a field counts as always there.
ALWAYS = 0.95
_LEFT_OUT = "it looks like a record, and the schema misses it"


@dataclass(eq=False)
class Health:
    """The findings of the checks on one page."""

    result: SchemaResult
    profile: Profile
    #: What is wrong with each field on this page, and with the base selector.
    faults: dict[str, str] = field(default_factory=dict)
    #: The reason for each suspect value by its row and field, and for each false record.
    doubts: dict[tuple[int, str], str] = field(default_factory=dict)
    false_rows: dict[int, str] = field(default_factory=dict)
    #: Rows that look like records and that the base selector misses, by the hash of their shape.
    left_out: dict[str, list[Record]] = field(default_factory=dict)
    is_blocked: bool = False

    @property
    def page(self) -> Page:
        return self.result.page

    @property
    def records(self) -> list[Record]:
        return self.result.records

    @cached_property
    def gaps(self) -> list[str]:
        """The fields that no record on the page has."""
        names = self.result.fields
        return [name for name in names if not any(it.is_filled(name) for it in self.records)]

    @property
    def borrowed(self) -> set[str]:
        """The fields whose value belongs to another record."""
        return {name for (_, name), reason in self.doubts.items() if reason == ELSEWHERE}

    @property
    def has_unlisted(self) -> bool:
        return any(reject.reason == UNLISTED for reject in self.result.rejects)

    @property
    def has_records(self) -> bool:
        return len(self.records) > len(self.false_rows) and not self.is_blocked

    @cached_property
    def is_expected(self) -> bool:
        """Whether pages at such a URL have had records."""
        url, known = self.page.url, self.profile.urls
        if "" in known or not url.startswith("http"):
            return True
        return shape_among(url, known) in (*known, ANY_FOLDER)

    @cached_property
    def new_markup(self) -> Structure:
        return structure_of(self.page) - unpack(self.profile.structure)

    @cached_property
    def _new_texts(self) -> list[str]:
        return new_texts(self.page, unpack(self.profile.structure), at_any_depth=not self.records)

    @cached_property
    def _new_types(self) -> set[str]:
        return set(map(value_type, self._new_texts))

    def may_have_moved(self, name: str) -> bool:
        """Tell whether new markup holds a text of the type that a field has."""
        if self.page.kind == "json":
            return bool(self.new_markup)
        return not self._new_types.isdisjoint(related(self.profile.fields[name].sorts[:1]))

    @property
    def has_new_content(self) -> bool:
        """Whether new markup holds more texts than a notice that nothing was found would."""
        if self.page.kind == "json":
            return bool(self.new_markup)
        if self.page.is_emptied:
            return bool(self.profile.pages)
        enough = max(len(self.profile.usual), 2) * (2 if self.profile.is_list else 1)
        return bool(self.profile.pages) and len(self._new_texts) >= enough

    @cached_property
    def miss(self) -> float:
        """The page's weight as evidence that the site has changed, from 0 to 1."""
        if not self.faults or self.is_blocked:
            return 0
        usual = self.profile.usual
        if not self.has_records:
            is_likely = self.has_new_content and all(map(self.may_have_moved, usual))
            return LIKELY_MISS if is_likely else POSSIBLE_MISS
        texts = [*self._new_texts, *(str(reject.raw) for reject in self.result.rejects)]
        texts += [str(self.records[0].get(name)) for name in self.faults]
        language = self.page.origin.language
        # A page of goods that are sold out may well lack a field or two.
        is_sold_out = any(says(Concept.SOLD_OUT, text[:VALUE_LENGTH], language) for text in texts)
        return 0 if is_sold_out and len(self.faults) * 2 <= len(usual) + 1 else self._heaviest_fault

    @property
    def _heaviest_fault(self) -> float:
        return max(self._weight(name, fault) for name, fault in self.faults.items())

    def _weight(self, name: str, fault: str) -> float:
        if fault == FEWER:
            is_most = sum(map(len, self.left_out.values())) >= len(self.records)
            return (SURE_MISS if is_most else POSSIBLE_MISS) if self.new_markup else 0
        fill = self.profile.fields[name].fill
        # A range, a missing line, or a doubt about a few of a list's rows is no change to the site.
        reasons = (why for (_, own), why in self.doubts.items() if own == name)
        doubts = sum(why not in (IN_RANGE, SHIFTED) for why in reasons)
        if fault == SUSPECT and doubts * 2 < sum(it.is_filled(name) for it in self.records):
            return 0
        if fault in (SUSPECT, UNSEEN):
            # A field that is often absent may then match a recommendation's value.
            return SURE_MISS if fill >= ALWAYS or (fill and name not in self.borrowed) else 0
        # Another type of value in unchanged markup is just an unusual value.
        if fill < ALWAYS or fault == PARTLY or (fault == ODD and not self.new_markup):
            return 0
        return SURE_MISS if self.may_have_moved(name) else POSSIBLE_MISS

    def deliver(self, *, keeps_suspects: bool = False) -> list[Record]:
        """Report what is wrong, and return the records without what is suspect."""
        records = self.records
        if self.is_blocked:
            self.page.report([Reject("page", BLOCK_PAGE)])
            return []
        self.page.report(self.result.rejects)
        if keeps_suspects:
            return records
        self.page.report(self._rejects())
        for row, name in self.doubts:
            is_list = isinstance(records[row][name], list)
            records[row].withhold(name)
            records[row][name] = [] if is_list else None
        doubted = [records[row] for row in {row for row, _ in self.doubts}]
        found = self.result.found
        self.page.report(found.run.recompute(found.plan.fields, doubted))
        return [record for row, record in enumerate(records) if row not in self.false_rows]

    def _rejects(self) -> Iterator[Reject]:
        records = self.records
        for row, reason in self.false_rows.items():
            yield Reject("record", reason, dict(records[row]))
        for record in chain(*self.left_out.values()):
            yield Reject("record", _LEFT_OUT, dict(record))
        for (row, name), reason in self.doubts.items():
            if row not in self.false_rows:
                yield Reject("value", f"suspect: {reason}", records[row][name], name)
        if not self.has_records or not self.faults:
            return
        # Where one field has surely moved, so may those that are often empty.
        is_changed = self._heaviest_fault >= SURE_MISS
        for name, known in self.profile.fields.items():
            fault = self.faults.get(name)
            is_gone = name in self.gaps and fault in (None, MISSING) and known.fill > 0
            is_gone &= not any(name in record.withheld for record in records)
            is_due = known.fill >= ALWAYS or (is_changed and self.may_have_moved(name))
            if fault in (UNSEEN, PARTLY) or (is_gone and is_due):
                yield Reject("value", "it was not found where it usually is", None, name)
