"""Running a schema on a page, and checking the page and its rows against the schema's profile."""

import re
from collections import defaultdict
from itertools import chain

from scrapy_extract.drift.field_checks import FieldChecker
from scrapy_extract.drift.health import ELSEWHERE, FEWER, MISSING, SUSPECT, UNSEEN, Health
from scrapy_extract.learning.agreement import RECORDS
from scrapy_extract.learning.builtin import is_product_price
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    SAME_TEMPLATE,
    is_block_page,
    similarity,
    structure_of,
    unpack,
)
from scrapy_extract.page.surroundings import box_of, former_boxes, shows_former_amount
from scrapy_extract.schema.profile import IN_ASIDE, VARIED, Profile
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.schema.schema import Schema, declared_fields
from scrapy_extract.values.types import is_unfilled

#: A base selector that leaves rows out on purpose. No learned one ends so.
_FILTER = re.compile(r"not\(|position\(|(?::(?:nth|first|last|contains)|\.[\w-]+[.\[])[^ ]*$")
_FEATURES_KEPT = 2000
_ANOTHER_PRICE = "the page, read as a product, gives another price"


class Checker:
    """Checks the pages of one schema."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.profile = schema, Profile.of(schema.source)
        entries = {entry["name"]: entry for entry in declared_fields(schema.source)}
        self._fields = [FieldChecker(entries[name], self.profile) for name in self.profile.fields]
        self._is_filtered = bool(_FILTER.search(str(schema.source.get(RECORDS))))
        #: The fields of which a list's row needs one. A currency or a stock flag is no record.
        self._telling = [
            name
            for name, known in self.profile.fields.items()
            if self.profile.is_list and known.fill and known.variety > VARIED
        ]
        #: New markup in which the ``product`` strategy has confirmed the price.
        self._price_confirmed_in: set[str] = set()

    def check(self, page: Page) -> Health:
        health = Health(SchemaResult(self.schema, page), self.profile)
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

    def _check_fields(self, health: Health) -> None:
        result = health.result
        shapes: dict[str, list[int]] = defaultdict(list)
        if len(result.records) > 1:
            for row, shape in enumerate(result.shapes):
                shapes[shape].append(row)
        for field in self._fields:
            if field.expects_pattern_to_fit:
                result.report_unfitting(field.name)
            if fault := field.fault(health):
                health.faults[field.name] = fault
        for field in self._fields:
            for row, reason in field.doubts(health, shapes).items():
                health.doubts[row, field.name], health.faults[field.name] = reason, SUSPECT
            if field.is_former:
                firsts = [rows[0] for rows in shapes.values()] or [0]
                gaps = [row for row in firsts if result.records[row][field.name] is None]
                if gaps and self._shows_former(result, gaps):
                    health.faults.setdefault(field.name, UNSEEN)

    def _shows_former(self, result: SchemaResult, rows: list[int]) -> bool:
        """Tell whether any of these rows shows a former price beside its present one."""
        page = result.page
        boxes = [
            box_of(element, result.found.nodes[row])
            for field in self._fields
            if field.known.ranks and field.known.is_typed and not field.is_former
            for row, element in result.elements(field.name, rows).items()
        ]
        if not boxes and page.kind == "html" and len(result.records) == 1:
            # The price itself is gone, or comes from the metadata.
            boxes = former_boxes(page)
        return any(map(shows_former_amount, boxes))

    def _check_rows(self, health: Health) -> None:
        """Find the rows that are no records, and the records that the base selector misses."""
        result, profile, usual = health.result, self.profile, self.profile.usual
        for row, record in enumerate(result.records):
            if usual and is_unfilled(record.get(usual[0])):
                health.false_rows[row] = "it is a template that a script has yet to fill"
            elif self._telling and not any(map(record.is_filled, self._telling)):
                health.false_rows[row] = "it has none of the values that tell records apart"
        if profile.is_list and profile.has_surroundings:
            if IN_ASIDE not in unpack(profile.confirmed):
                health.false_rows |= dict.fromkeys(result.aside(), ELSEWHERE)
            if result.found.plan.is_json or not self._is_filtered:
                health.left_out = result.missed(profile)
            missed = chain(*health.left_out.values())
            if any(all(map(record.is_filled, usual)) for record in missed):
                health.faults[RECORDS] = FEWER

    def _check_price(self, health: Health) -> None:
        """Ask the ``product`` strategy about a price in new markup, until it has agreed once."""
        record, fields = health.records[0], self.profile.fields
        names = [
            name for name, known in fields.items() if known.found_as and record.is_filled(name)
        ]
        if not names or health.doubts or health.new_markup <= self._price_confirmed_in:
            return
        verdicts = {name: is_product_price(health.page, record[name]) for name in names}
        for name, verdict in verdicts.items():
            if verdict is False:
                health.doubts[0, name], health.faults[name] = _ANOTHER_PRICE, SUSPECT
        if all(verdicts.values()) and len(self._price_confirmed_in) < _FEATURES_KEPT:
            self._price_confirmed_in |= health.new_markup

    def _check_page(self, health: Health) -> None:
        """Check a page that gives half a record at most, as any page with a heading does."""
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
        known = self.profile.fields
        is_moved = any(
            known[name].paths and " ".join(around.path) not in known[name].paths
            for name in present
            for around in health.result.around(name, [0]).values()
        )
        # A currency or a stock flag alone is no record.
        says_little = all(known[name].variety < VARIED for name in present)
        shared = similarity(structure_of(health.page), unpack(self.profile.structure))
        gone = [name for name in self.profile.usual if name not in present]
        # A notice in the usual template has a heading, and no place where the rest may have gone.
        is_notice = len(gone) > len(present) and not any(map(health.may_have_moved, gone))
        return (
            is_moved or says_little or shared < SAME_TEMPLATE or is_notice or not health.is_expected
        )
