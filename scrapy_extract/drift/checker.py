"""Running a schema, and holding each page against its profile."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from math import ceil

from lxml import etree

from scrapy_extract.drift.health import (
    ALWAYS,
    FEWER,
    MISSING,
    ODD,
    PARTLY,
    SUSPECT,
    UNREADABLE,
    UNSEEN,
    Health,
)
from scrapy_extract.drift.value_checks import ELSEWHERE, Witness
from scrapy_extract.learning.agreement import RECORDS
from scrapy_extract.learning.builtin import bears_out
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import SAME_TEMPLATE, is_block_page, similarity, unpack
from scrapy_extract.page.surroundings import ALONE, Surroundings, box_of, shows_former_amount
from scrapy_extract.record import Reject
from scrapy_extract.schema.profile import IN_ASIDE, USUAL_FILL, VALUE_LENGTH, VARIED, Profile
from scrapy_extract.schema.schema import Schema, declared_fields
from scrapy_extract.schema.sighting import Sighting, shape_of
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.convert import UNLISTED
from scrapy_extract.values.types import is_unfilled

_RECORDS_SAMPLED = 4
_SHAPES_KEPT = 2000
_ANOTHER_PRICE = "the page, read as a product, gives another price"
#: A base selector that leaves rows out on purpose. No learned one ends so.
_FILTER = re.compile(r"not\(|position\(|(?::(?:nth|first|last|contains)|\.[\w-]+[.\[])[^ ]*$")
_HOLDING_STRUCK = etree.XPath(
    "(//del | //s | //*[contains(@style, 'line-through') or contains(@class, 'old')])/.."
)


class Checker:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.profile = schema, (profile := Profile.of(schema.source))
        entries = {entry["name"]: entry for entry in declared_fields(schema.source)}
        self._witnesses = [Witness(entries[name], profile) for name in profile.fields]
        always = (entries[name] for name, own in profile.fields.items() if own.fill >= ALWAYS)
        self._cut = [it["name"] for it in always if it.get("pattern") and not it.get("struck")]
        self._is_filtered = bool(_FILTER.search(str(schema.source.get(RECORDS))))
        #: For each field, the shapes of row in which nothing could make its value suspect.
        self._plain: dict[str, set[str]] = defaultdict(set)
        self._borne_out: set[str] = set()

    def check(self, page: Page) -> Health:
        health = Health(Sighting(self.schema, page), self.profile)
        records = health.records
        if records:
            self._check_fields(health)
            self._check_rows(health)
        if len(records) == 1:
            self._check_price(health)
        if len(records) <= 1:
            self._check_page(health)
        for row in {row for row, _ in health.doubts}:
            filled = filter(records[row].is_filled, records[row])
            if all((row, name) in health.doubts for name in filled):
                health.false_rows.setdefault(row, "all its values are suspect")
        if not health.has_records:
            health.faults[RECORDS] = MISSING
        return health

    def _check_price(self, health: Health) -> None:
        """In markup that is new, the ``product`` strategy is asked, until it has agreed once."""
        record = health.records[0]
        names = [
            it.name for it in self._witnesses if it.known.found_as and record.is_filled(it.name)
        ]
        if not names or health.doubts or health.new_markup <= self._borne_out:
            return
        verdicts = {name: bears_out(health.page, record[name]) for name in names}
        for name in (it for it in names if verdicts[it] is False):
            health.doubts[0, name], health.faults[name] = _ANOTHER_PRICE, SUSPECT
        if all(verdicts.values()) and len(self._borne_out) < _SHAPES_KEPT:
            self._borne_out |= health.new_markup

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
        gone = [name for name in self.profile.usual if name not in present]
        # A notice in the usual template has a heading, and no place where the rest may have gone.
        is_notice = len(gone) > len(present) and not any(map(health.may_have_moved, gone))
        return is_moved or says_little or is_other or is_notice or not health.is_expected

    def _check_fields(self, health: Health) -> None:
        sighting, records = health.sighting, health.records
        self._report_uncut(sighting)
        faults = {it.name: self._fault(it, health) for it in self._witnesses}
        health.faults = {name: fault for name, fault in faults.items() if fault}
        shapes: dict[str, list[int]] = defaultdict(list)
        if len(records) > 1 and not sighting.found.plan.is_json:
            for row, node in enumerate(sighting.found.nodes):
                shapes[shape_of(node)].append(row)
        for witness in self._witnesses:
            name, is_stated = witness.name, witness.is_stated(sighting)
            doubts = {} if is_stated else witness.other_kinds(sighting)
            for row, around in self._arounds(witness, health, shapes).items():
                if reason := witness.doubt(around, records[row], is_stated=is_stated):
                    doubts[row] = reason
            for row, reason in doubts.items():
                health.doubts[row, name], health.faults[name] = reason, SUSPECT
        for witness in (it for it in self._witnesses if it.is_former):
            firsts = [rows[0] for rows in shapes.values()] or [0]
            gaps = [row for row in firsts if records[row][witness.name] is None]
            if self._shows_former(sighting, gaps):
                health.faults.setdefault(witness.name, UNSEEN)

    def _fault(self, witness: Witness, health: Health) -> str | None:
        name, known, records = witness.name, witness.known, health.records
        sample = records[:: ceil(len(records) / _RECORDS_SAMPLED)]
        values = [record[name] for record in sample if record.is_filled(name)]
        reasons = {reject.reason for reject in health.sighting.rejects if reject.field == name}
        if witness.is_text and sum(map(known.is_odd, values)) * 2 > len(values):
            return ODD
        if name not in health.gaps:
            is_due = known.fill >= ALWAYS and not reasons
            return PARTLY if is_due and any(it[name] is None for it in records) else None
        if reasons:
            return UNREADABLE if reasons - {UNLISTED} else None
        is_due = known.fill >= USUAL_FILL and health.sighting.fields[name].shape != "exists"
        return MISSING if is_due else None

    def _shows_former(self, sighting: Sighting, rows: list[int]) -> bool:
        """A field for the former price is mostly empty, but not while these rows show one."""
        boxes = [
            box_of(elements[0], sighting.found.nodes[row])
            for it in self._witnesses
            if it.known.ranks and it.known.is_typed and not it.is_former
            for row, elements in sighting.elements(it.name, rows).items()
        ]
        if rows and not boxes and sighting.page.kind == "html" and len(sighting.records) == 1:
            # The price itself is gone, or comes from the metadata.
            boxes = [
                it
                for it in _HOLDING_STRUCK(sighting.page.root)
                if not sighting.page.index.is_aside(it)
            ]
        return any(map(shows_former_amount, boxes))

    def _arounds(
        self, witness: Witness, health: Health, shapes: dict[str, list[int]]
    ) -> dict[int, Surroundings]:
        """Describe the values that could be suspect. In a list, one row speaks for its shape."""
        sighting, name, plain = health.sighting, witness.name, self._plain[witness.name]
        is_beyond_shape = witness.known.ranks and sighting.fields[name].looks_outside
        if not shapes or is_beyond_shape or health.faults.get(name) == ODD:
            return sighting.around(name, range(len(sighting.records)))
        has_own_labels = witness.reads_labels and sighting.found.nodes[0].tag != "tr"
        firsts = {
            next((row for row in rows if health.records[row].is_filled(name)), rows[0]): shape
            for shape, rows in shapes.items()
            if shape not in plain
        }
        found = sighting.around(name, list(firsts))
        for row, around in list(found.items()):
            is_suspect = witness.doubt(around, health.records[row], is_stated=None)
            if is_suspect or has_own_labels or around.rank not in ("", ALONE):
                found |= sighting.around(name, shapes[firsts[row]])
            elif not witness.reads_labels and len(plain) < _SHAPES_KEPT:
                plain.add(firsts[row])
        return found

    def _report_uncut(self, sighting: Sighting) -> None:
        """A learned pattern that does not fit a text would lose its value in silence."""
        found, reason = sighting.found, "the field's pattern does not fit its text"
        for own in (sighting.fields[name] for name in self._cut):
            name, pairs = own.name, zip(found.nodes, found.records, strict=True)
            gaps = [node for node, it in pairs if it[name] is None and name not in it.withheld]
            uncut = replace(own, steps=own.steps[:1], struck=None)
            scopes = Scopes(gaps, found.run.tree, found.scopes)
            for text in filter(None, found.run.values(uncut, scopes) if gaps else ()):
                found.run.rejects.append(Reject("value", reason, str(text)[:VALUE_LENGTH], name))

    def _check_rows(self, health: Health) -> None:
        sighting, profile = health.sighting, self.profile
        first = next(iter(profile.usual), None)
        for row, record in enumerate(sighting.records):
            if is_unfilled(record.get(first or "")):
                health.false_rows[row] = "it is a template that a script has yet to fill"
        if profile.is_list and profile.confirmed:
            if IN_ASIDE not in unpack(profile.confirmed):
                health.false_rows |= dict.fromkeys(sighting.aside(), ELSEWHERE)
            if sighting.found.plan.is_json or not self._is_filtered:
                health.left_out = sighting.missed(profile)
            missed = chain(*health.left_out.values())
            if any(all(map(record.is_filled, profile.usual)) for record in missed):
                health.faults[RECORDS] = FEWER
