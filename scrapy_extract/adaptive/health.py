"""What a schema makes of one page: fine, empty, blocked, or with faults."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from lxml import etree

from scrapy_extract.adaptive.witnesses import ELSEWHERE, Witness
from scrapy_extract.page.blocks import BLOCK_PAGE, is_block_page
from scrapy_extract.page.furniture import is_aside
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    SAME_TEMPLATE,
    Structure,
    hashed,
    new_texts,
    short_hash,
    similarity,
    unpack,
    url_shape,
)
from scrapy_extract.page.surroundings import ALONE, Surroundings, box_of, shows_former_amount
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.profile import VARIED, Profile
from scrapy_extract.schema.schema import Schema, declared_fields
from scrapy_extract.schema.sighting import Sighting, shape_of
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.agreement import RECORDS
from scrapy_extract.values.convert import UNLISTED
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.types import is_unfilled, related, value_type

PARTLY = "matches nothing in some rows"
UNSEEN = "matches nothing, though the page shows a former price"
MISSING, ODD, UNREADABLE = "matches nothing", "matches another sort of value", "cannot be read"
SUSPECT, FEWER = (
    "is contradicted by what stands around it",
    "misses rows: the record count has fallen",
)
#: How much a page counts toward a drift.
SURE_MISS, LIKELY_MISS, POSSIBLE_MISS = 1.0, 0.34, 0.1

#: The share of records from which a field counts as always there.
ALWAYS = 0.95
_RECORDS_SAMPLED = 4
_SHAPES_KEPT = 2000
_HOLDING_STRUCK = etree.XPath(
    "(//del | //s | //*[contains(@style, 'line-through') or contains(@class, 'old')])/.."
)


@dataclass
class Health:
    sighting: Sighting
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
        return self.sighting.page

    @property
    def records(self) -> list[Record]:
        return self.sighting.records

    @cached_property
    def gaps(self) -> list[str]:
        """The fields that no record on the page has."""
        names = self.sighting.fields
        return [name for name in names if not any(it.is_filled(name) for it in self.records)]

    @property
    def borrowed(self) -> set[str]:
        """The fields whose value belongs to another record."""
        return {name for (_, name), reason in self.doubts.items() if reason == ELSEWHERE}

    @property
    def has_records(self) -> bool:
        return len(self.records) > len(self.false_rows) and not self.is_blocked

    @property
    def is_expected(self) -> bool:
        """Whether pages at such a URL have had records."""
        url, known = self.page.url, self.profile.urls
        return not url.startswith("http") or "" in known or url_shape(url) in known

    @cached_property
    def new_markup(self) -> Structure:
        return self.sighting.structure - unpack(self.profile.structure)

    @cached_property
    def _new_texts(self) -> list[str]:
        return new_texts(self.page, unpack(self.profile.structure))

    @cached_property
    def _new_sorts(self) -> Counter[str]:
        return Counter(map(value_type, self._new_texts))

    def may_have_moved(self, name: str) -> bool:
        """Tell whether new markup holds a text of the sort that a field has."""
        if self.page.kind == "json":
            return bool(self.new_markup)
        return any(self._new_sorts[sort] for sort in related(self.profile.fields[name].sorts[:1]))

    @property
    def has_new_content(self) -> bool:
        """A notice that nothing was found is a line or two, where records would be many."""
        if self.page.kind == "json":
            return bool(self.new_markup)
        enough = max(len(self.profile.usual), 2) * (1 + self.profile.is_list)
        return bool(self.profile.pages) and len(self._new_texts) >= enough

    @cached_property
    def miss(self) -> float:
        """Weigh the page as evidence that the site has changed."""
        if not self.faults or self.is_blocked:
            return 0
        usual = self.profile.usual
        if not self.has_records:
            is_likely = self.has_new_content and all(map(self.may_have_moved, usual))
            return LIKELY_MISS if is_likely else POSSIBLE_MISS
        texts = [*self._new_texts, *(str(it.raw) for it in self.sighting.rejects)]
        texts += [str(self.records[0].get(name)) for name in self.faults]
        if len(self.faults) * 2 <= len(usual) + 1 and any(
            says(Concept.SOLD_OUT, it[:100]) for it in texts
        ):
            return 0
        return self._heaviest_fault

    @property
    def _heaviest_fault(self) -> float:
        return max(self._weight(name, fault) for name, fault in self.faults.items())

    def _weight(self, name: str, fault: str) -> float:
        if fault == FEWER:
            return SURE_MISS
        fill = self.profile.fields[name].fill
        if fault in (SUSPECT, UNSEEN):
            # A field that is often absent may then match a recommendation's value.
            return SURE_MISS * (fill >= ALWAYS or (fill > 0 and name not in self.borrowed))
        # Another sort of value in unchanged markup is just an unusual value.
        if fault == PARTLY or (fault == ODD and not self.new_markup):
            return 0
        is_always = fill >= ALWAYS
        return SURE_MISS if is_always and self.may_have_moved(name) else POSSIBLE_MISS * is_always

    def deliver(self, *, withholds: bool) -> list[Record]:
        """Report what is wrong, and give the records. ``withholds`` takes out what is suspect."""
        records = self.records
        if self.is_blocked:
            self.page.report([Reject("page", BLOCK_PAGE)])
            return []
        self.page.report(self.sighting.rejects)
        if not withholds:
            return records
        self.page.report(self._rejects())
        computed = [name for name, own in self.sighting.fields.items() if own.compute]
        for row, name in self.doubts:
            for own in (name, *computed):
                is_list = isinstance(records[row][own], list)
                records[row].withhold(own)
                records[row][own] = [] if is_list else None
        return [record for row, record in enumerate(records) if row not in self.false_rows]

    def _rejects(self) -> Iterator[Reject]:
        records = self.records
        for row, reason in self.false_rows.items():
            yield Reject("record", reason, dict(records[row]))
        for record in chain(*self.left_out.values()):
            yield Reject(
                "record", "it looks like a record, and the base selector misses it", dict(record)
            )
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
            if fault in (UNSEEN, PARTLY) or (
                is_gone and (is_changed or known.fill >= ALWAYS) and self.may_have_moved(name)
            ):
                yield Reject("value", "it was not found where it usually is", None, name)


class Checker:
    """Runs a schema, and holds each page against its profile."""

    def __init__(self, schema: Schema, profile: Profile) -> None:
        self.schema, self.profile = schema, profile
        # The user may have removed a field since the profile was made.
        profile.fields = {name: own for name, own in profile.fields.items() if name in schema.names}
        entries = {entry["name"]: entry for entry in declared_fields(schema.source)}
        self._witnesses = [Witness(entries[name], profile) for name in profile.fields]
        self._cut = [name for name in profile.usual if "pattern" in entries[name]]
        #: For each field, the shapes of row in which nothing could make its value suspect.
        self._plain: dict[str, set[str]] = defaultdict(set)

    def check(self, page: Page) -> Health:
        health = Health(Sighting(self.schema, page), self.profile)
        records = health.records
        if records:
            self._check_fields(health)
            self._check_rows(health)
        if len(records) <= 1:
            self._check_page(health)
        for row in {row for row, _ in health.doubts}:
            filled = filter(records[row].is_filled, records[row])
            if all((row, name) in health.doubts for name in filled):
                health.false_rows.setdefault(row, "all its values are suspect")
        if not health.has_records:
            health.faults[RECORDS] = MISSING
        return health

    def _check_page(self, health: Health) -> None:
        """A heading alone makes half a record of any page, a block page too."""
        profile, borrowed = self.profile, health.borrowed
        usual = profile.usual if profile.pages else self.schema.names
        present = [name for name in usual if name not in health.gaps and name not in borrowed]
        is_short = len(present) < len(usual)
        if len(present) * 2 <= len(usual) or len(usual) == 1:
            frame = profile.frame if is_short or health.faults else ""
            health.is_blocked = is_block_page(health.page, frame)
            if health.records and is_short and profile.pages and self._is_unlike(health, present):
                health.false_rows[0] = "the page is unlike those that the schema was learned from"

    def _is_unlike(self, health: Health, present: list[str]) -> bool:
        sighting, known = health.sighting, self.profile.fields
        is_moved = any(
            known[name].paths and " ".join(around.path) not in known[name].paths
            for name in present
            for around in sighting.around(name, [0]).values()
        )
        # A currency or a stock flag alone is no record.
        says_little = all(known[name].variety < VARIED for name in present)
        is_other = similarity(sighting.structure, unpack(self.profile.structure)) < SAME_TEMPLATE
        return is_moved or says_little or is_other or not health.is_expected

    def _check_fields(self, health: Health) -> None:
        sighting, records = health.sighting, health.sighting.records
        self._report_uncut(sighting)
        sample = records[:: -(-len(records) // _RECORDS_SAMPLED)]
        unread = {it.field for it in sighting.rejects if it.reason != UNLISTED}
        usual, listed = self.profile.usual, {it.field for it in sighting.rejects}
        for witness in self._witnesses:
            name = witness.name
            values = [record[name] for record in sample if record.is_filled(name)]
            if witness.is_text and sum(map(witness.known.is_odd, values)) * 2 > len(values):
                health.faults[name] = ODD
            elif not values and not any(record.is_filled(name) for record in records):
                if name in unread:
                    health.faults[name] = UNREADABLE
                elif (
                    name in usual and name not in listed and sighting.fields[name].shape != "exists"
                ):
                    health.faults[name] = MISSING
            elif (
                witness.known.fill >= ALWAYS
                and name not in listed
                and None in (it[name] for it in records)
            ):
                health.faults[name] = PARTLY
        odd = [name for name, fault in health.faults.items() if fault == ODD]
        shapes: dict[str, list[int]] = defaultdict(list)
        if len(records) > 1 and not sighting.found.plan.is_json:
            for row, node in enumerate(sighting.found.nodes):
                shapes[shape_of(node)].append(row)
        for witness in self._witnesses:
            name = witness.name
            is_stated = witness.is_stated(sighting)
            for row, around in self._arounds(witness, health, shapes).items():
                is_odd = witness.is_text and witness.known.is_odd(records[row][name])
                reason = witness.doubt(around, is_odd=is_odd, is_stated=is_stated)
                if not reason and is_odd and len(odd) > 1 and not is_stated and witness.is_counted:
                    reason = "it and another field both hold a new sort of value"
                if reason:
                    health.doubts[row, name] = reason
                    health.faults[name] = SUSPECT
        self._find_unread_former(health, [rows[0] for rows in shapes.values()] or [0])

    def _find_unread_former(self, health: Health, rows: list[int]) -> None:
        """A field for the former price is mostly empty, but not while the page shows one."""
        sighting = health.sighting
        for witness in self._witnesses:
            gaps = [
                row
                for row in rows
                if witness.is_former and sighting.records[row][witness.name] is None
            ]
            amounts = [
                it.name
                for it in self._witnesses
                if it.known.ranks and it.known.is_typed and not it.is_former
            ]
            boxes = [
                box_of(elements[0], sighting.found.nodes[row])
                for name in (amounts if gaps else ())
                for row, elements in sighting.elements(name, gaps).items()
            ]
            if gaps and not boxes and sighting.page.kind == "html" and len(health.records) == 1:
                # The price itself is gone, or comes from the metadata.
                boxes = [it for it in _HOLDING_STRUCK(sighting.page.root) if not is_aside(it)]
            if any(map(shows_former_amount, boxes)):
                health.faults.setdefault(witness.name, UNSEEN)

    def _arounds(
        self, witness: Witness, health: Health, shapes: dict[str, list[int]]
    ) -> dict[int, Surroundings]:
        """Describe the values that could be suspect. In a list, one row speaks for its shape."""
        sighting, name, plain = health.sighting, witness.name, self._plain[witness.name]
        is_beyond_shape = witness.known.ranks and sighting.fields[name].looks_outside
        if not shapes or is_beyond_shape or health.faults.get(name) == ODD:
            return sighting.around(name, range(len(sighting.records)))
        is_table = sighting.found.nodes[0].tag == "tr"
        firsts = {
            row: shape
            for shape, rows in shapes.items()
            if shape not in plain
            for row in [next((it for it in rows if sighting.records[it].is_filled(name)), rows[0])]
        }
        found = sighting.around(name, list(firsts))
        for row, around in list(found.items()):
            is_suspect = witness.doubt(around, is_odd=False, is_stated=None)
            if (
                is_suspect
                or around.rank not in ("", ALONE)
                or (witness.reads_labels and not is_table)
            ):
                found |= sighting.around(name, shapes[firsts[row]])
            elif not witness.reads_labels and len(plain) < _SHAPES_KEPT:
                plain.add(firsts[row])
        return found

    def _report_uncut(self, sighting: Sighting) -> None:
        """A learned pattern that does not fit a text would lose its value in silence."""
        found = sighting.found
        for name in self._cut if "profile" in self.schema.source else ():
            own = sighting.fields[name]
            rows = [
                row
                for row, it in enumerate(found.records)
                if it[name] is None and name not in it.withheld
            ]
            if rows and self.profile.fields[name].fill >= ALWAYS and not own.struck:
                scopes = Scopes([found.nodes[row] for row in rows], found.run.tree, found.scopes)
                texts = found.run.values(replace(own, steps=own.steps[:1], struck=None), scopes)
                reason = "the field's pattern does not fit its text"
                found.run.rejects += [
                    Reject("value", reason, str(text)[:200], name) for text in texts if text
                ]

    def _check_rows(self, health: Health) -> None:
        sighting, profile = health.sighting, self.profile
        first = next(iter(profile.usual), None)
        for row, record in enumerate(sighting.records):
            if is_unfilled(record.get(first or "")):
                health.false_rows[row] = "it is a template that a script has yet to fill"
        if profile.is_list and profile.confirmed:
            if hashed("aside") not in unpack(profile.confirmed):
                health.false_rows |= dict.fromkeys(sighting.aside(), ELSEWHERE)
            for node, record in sighting.left_out(profile):
                health.left_out.setdefault(short_hash(shape_of(node)), []).append(record)
            if health.left_out:
                health.faults[RECORDS] = FEWER
