"""Running a schema, and holding each page against its profile."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from math import ceil
from typing import Any

from lxml import etree

from scrapy_extract.drift.health import (
    ALWAYS,
    ELSEWHERE,
    FEWER,
    IN_RANGE,
    MISSING,
    MOVED,
    ODD,
    PARTLY,
    SUSPECT,
    UNREADABLE,
    UNSEEN,
    Health,
)
from scrapy_extract.learning.agreement import RECORDS, corroborates
from scrapy_extract.learning.builtin import bears_out
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import SAME_TEMPLATE, is_block_page, similarity, unpack
from scrapy_extract.page.surroundings import (
    ALONE,
    ASIDE,
    FORMER,
    LAZY,
    NO_RIVAL,
    RANGE,
    STRUCK,
    Surroundings,
    box_of,
    qualifiers_in,
    shows_former_amount,
)
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.fields import OUTWARD
from scrapy_extract.schema.profile import (
    IN_ASIDE,
    USUAL_FILL,
    VALUE_LENGTH,
    VARIED,
    FieldProfile,
    Profile,
    is_contested,
    is_former,
)
from scrapy_extract.schema.result import SchemaResult, shape_of
from scrapy_extract.schema.schema import Schema, declared_fields
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.convert import UNLISTED
from scrapy_extract.values.lexicon import is_named
from scrapy_extract.values.matching import loose
from scrapy_extract.values.types import is_unfilled

_POSITION = re.compile(r":nth|:last|:first|(?<!\])\[\d+\](?!\[self)|last\(\)")
_ANCHOR = re.compile(r"\bh1$|#|itemprop|normalize-space|contains")
_FEW_UNITS = 4
_OTHER_UNIT = "its number has another unit or currency than usual"

_RECORDS_SAMPLED = 4
_SHAPES_KEPT = 2000
_ANOTHER_PRICE = "the page, read as a product, gives another price"
#: A base selector that leaves rows out on purpose. No learned one ends so.
_FILTER = re.compile(r"not\(|position\(|(?::(?:nth|first|last|contains)|\.[\w-]+[.\[])[^ ]*$")
_HOLDING_STRUCK = etree.XPath(
    "(//del | //s | //*[contains(@style, 'line-through') or contains(@class, 'old')])/.."
)


def _labels_of(known: FieldProfile) -> set[str]:
    """Give a field's labels if it always had one: marked ones, or a single other."""
    labels = known.own_labels
    is_sure = "" not in labels and (len(labels) == 1 or all(key.endswith(":") for key in labels))
    return {key.rstrip(":") for key in labels if is_sure}


class Witness:
    """Judges one field's values."""

    def __init__(self, entry: Mapping[str, Any], profile: Profile) -> None:
        self.name = name = entry["name"]
        self.known = known = profile.fields[name]
        selector = f"{entry.get('column', '')} {entry.get('selector', '')}"
        values, fields = set(known.values), profile.fields.items()
        self._unlike = [it for it, own in fields if values and values.isdisjoint(own.values)]
        self._is_counted = bool(_POSITION.search(selector))
        is_named_so = "column" in entry or _ANCHOR.search(selector) or is_named(name, selector)
        self._is_anchored = bool(is_named_so) and not self._is_counted
        # Only a value that is one element of its record has one place and one label.
        self._is_several = bool(entry.get("multiple")) or selector.lstrip().startswith(OUTWARD)
        #: Whether its values are the page's own texts, whose sort the profile knows.
        self.is_text = entry.keys().isdisjoint(("map", "transform"))
        self._names = {"", *(own for path in known.paths for own in path.split())}
        self._labels = _labels_of(known)
        # An unmarked text before a value may be another value, which just happened to recur.
        self._is_marked = bool(self._labels) and all(key[-1] == ":" for key in known.own_labels)
        others = (_labels_of(other) for other in profile.fields.values() if other is not known)
        self._other_labels = set().union(*others) - self._labels
        self._qualifiers = {*known.qualifiers, *qualifiers_in(name)}
        if entry.get("struck") or (not known.paths and FORMER in self._qualifiers):
            self._qualifiers.add(STRUCK)
        self.is_former = is_former(name, known)

    @property
    def reads_labels(self) -> bool:
        """Whether a value may become suspect by its label alone, in unchanged markup."""
        return self._is_marked and not self._is_anchored

    def doubt(self, around: Surroundings, record: Record, *, is_stated: bool | None) -> str | None:
        """Give the reason why a value is suspect. ``is_stated`` is the metadata's word on it."""
        if reason := self._by_qualifier(around, is_stated=bool(is_stated)):
            return reason
        is_vouched = is_stated and around.rank != RANGE
        if is_contested(self.name, self.known, around.rank, around.qualifiers) and not is_vouched:
            return IN_RANGE if around.rank == RANGE else "the amounts beside it are not as usual"
        if is_stated is not None or not self.known.paths:
            return "the page's metadata gives another value" if is_stated is False else None
        is_odd = self.is_text and self.known.is_odd(record[self.name])
        # A selector that counts has no usual place, as a missing neighbour moves it along.
        is_twin = record[self.name] in map(record.get, self._unlike)
        if self._is_counted and (is_twin or (is_odd and around.label.key not in self._labels)):
            return "its position now holds another thing"
        if self._is_several:
            return MOVED if is_odd and not set(around.path) <= self._names else None
        label = around.label
        if label.key in self._labels or (label.is_marked and is_named(self.name, label.text)):
            return None
        is_lone = self._is_anchored and around.matches == 1
        if (self._is_marked and not is_lone) or (self._labels and label.key in self._other_labels):
            return f"its label is {label.text!r}" if label.text else "its label is gone"
        return self._by_place(around, is_odd=is_odd)

    def _by_qualifier(self, around: Surroundings, *, is_stated: bool) -> str | None:
        known, strange, former = self.known, around.qualifiers - self._qualifiers, {STRUCK, FORMER}
        if not known.paths:
            strange &= {STRUCK}
        elif not known.is_typed:
            strange &= {STRUCK, ASIDE, LAZY} if "@src" in known.places else {STRUCK, ASIDE}
        elif is_stated and around.rank in NO_RIVAL:
            strange -= {FORMER}
        if strange:
            return ELSEWHERE if ASIDE in strange else f"it is marked as {min(strange)}"
        is_unmarked = former & set(known.qualifiers) and not former & around.qualifiers
        return "nothing marks it as a former value" if self.is_former and is_unmarked else None

    def _by_place(self, around: Surroundings, *, is_odd: bool) -> str | None:
        if around.name not in self._names and not self._names.isdisjoint(around.later_names):
            return "its selector now matches another element first"
        if self._is_anchored and not self.known.is_typed and not is_odd:
            return None
        if around.matches > 1 and max(self.known.matches, default=1) == 1:
            return "its selector matches several values, where it used to match one"
        usual = (set(path.split()) for path in self.known.paths)
        is_away = all(path and len(path - set(around.path)) >= min(2, len(path)) for path in usual)
        return MOVED if (is_away or is_odd) and not set(around.path) <= self._names else None

    def other_kinds(self, result: SchemaResult) -> dict[int, str]:
        """Find the numbers that count something new, and plain JSON values that became objects."""
        known = self.known
        units = result.units(self.name) if 0 < len(known.units) <= _FEW_UNITS else {}
        found = {row: _OTHER_UNIT for row, unit in units.items() if unit not in known.units}
        for row, record in enumerate(result.records if known.sorts else ()):
            if isinstance(record[self.name], dict):
                found[row] = "it is an object, where it used to be a plain value"
        return found

    def is_stated(self, result: SchemaResult) -> bool | None:
        """Tell whether the page's metadata agrees with its one record, if it says anything."""
        value = result.records[0].get(self.name)
        if value is None or isinstance(value, list | dict) or len(result.records) > 1:
            return None
        stated = [other for route in self.known.routes for other in result.stated(route, value)]
        if any(corroborates(other, value) for other in stated):
            return True
        if stated and isinstance(value, str) and not self.known.is_typed:
            # Metadata words a name its own way. It contradicts only with what the page shows.
            texts = map(loose, result.page.root.itertext("h1", "h2", "p", "td", "span"))
            return False if loose(str(stated[0])) in texts else None
        return False if stated else None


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
        result, known = health.result, self.profile.fields
        is_moved = any(
            known[name].paths and " ".join(around.path) not in known[name].paths
            for name in present
            for around in result.around(name, [0]).values()
        )
        # A currency or a stock flag alone is no record.
        says_little = all(known[name].variety < VARIED for name in present)
        is_other = similarity(result.structure, unpack(self.profile.structure)) < SAME_TEMPLATE
        gone = [name for name in self.profile.usual if name not in present]
        # A notice in the usual template has a heading, and no place where the rest may have gone.
        is_notice = len(gone) > len(present) and not any(map(health.may_have_moved, gone))
        return is_moved or says_little or is_other or is_notice or not health.is_expected

    def _check_fields(self, health: Health) -> None:
        result, records = health.result, health.records
        self._report_uncut(result)
        faults = {it.name: self._fault(it, health) for it in self._witnesses}
        health.faults = {name: fault for name, fault in faults.items() if fault}
        shapes: dict[str, list[int]] = defaultdict(list)
        if len(records) > 1 and not result.found.plan.is_json:
            for row, node in enumerate(result.found.nodes):
                shapes[shape_of(node)].append(row)
        for witness in self._witnesses:
            name, is_stated = witness.name, witness.is_stated(result)
            doubts = {} if is_stated else witness.other_kinds(result)
            for row, around in self._arounds(witness, health, shapes).items():
                if reason := witness.doubt(around, records[row], is_stated=is_stated):
                    doubts[row] = reason
            for row, reason in doubts.items():
                health.doubts[row, name], health.faults[name] = reason, SUSPECT
        for witness in (it for it in self._witnesses if it.is_former):
            firsts = [rows[0] for rows in shapes.values()] or [0]
            gaps = [row for row in firsts if records[row][witness.name] is None]
            if self._shows_former(result, gaps):
                health.faults.setdefault(witness.name, UNSEEN)

    def _fault(self, witness: Witness, health: Health) -> str | None:
        name, known, records = witness.name, witness.known, health.records
        sample = records[:: ceil(len(records) / _RECORDS_SAMPLED)]
        values = [record[name] for record in sample if record.is_filled(name)]
        reasons = {reject.reason for reject in health.result.rejects if reject.field == name}
        if witness.is_text and sum(map(known.is_odd, values)) * 2 > len(values):
            return ODD
        if name not in health.gaps:
            is_due = known.fill >= ALWAYS and not reasons
            return PARTLY if is_due and any(it[name] is None for it in records) else None
        if reasons:
            return UNREADABLE if reasons - {UNLISTED} else None
        is_due = known.fill >= USUAL_FILL and health.result.fields[name].shape != "exists"
        return MISSING if is_due else None

    def _shows_former(self, result: SchemaResult, rows: list[int]) -> bool:
        """A field for the former price is mostly empty, but not while these rows show one."""
        boxes = [
            box_of(elements[0], result.found.nodes[row])
            for it in self._witnesses
            if it.known.ranks and it.known.is_typed and not it.is_former
            for row, elements in result.elements(it.name, rows).items()
        ]
        if rows and not boxes and result.page.kind == "html" and len(result.records) == 1:
            # The price itself is gone, or comes from the metadata.
            boxes = [
                it for it in _HOLDING_STRUCK(result.page.root) if not result.page.index.is_aside(it)
            ]
        return any(map(shows_former_amount, boxes))

    def _arounds(
        self, witness: Witness, health: Health, shapes: dict[str, list[int]]
    ) -> dict[int, Surroundings]:
        """Describe the values that could be suspect. In a list, one row speaks for its shape."""
        result, name, plain = health.result, witness.name, self._plain[witness.name]
        is_beyond_shape = witness.known.ranks and result.fields[name].looks_outside
        if not shapes or is_beyond_shape or health.faults.get(name) == ODD:
            return result.around(name, range(len(result.records)))
        has_own_labels = witness.reads_labels and result.found.nodes[0].tag != "tr"
        firsts = {
            next((row for row in rows if health.records[row].is_filled(name)), rows[0]): shape
            for shape, rows in shapes.items()
            if shape not in plain
        }
        found = result.around(name, list(firsts))
        for row, around in list(found.items()):
            is_suspect = witness.doubt(around, health.records[row], is_stated=None)
            if is_suspect or has_own_labels or around.rank not in ("", ALONE):
                found |= result.around(name, shapes[firsts[row]])
            elif not witness.reads_labels and len(plain) < _SHAPES_KEPT:
                plain.add(firsts[row])
        return found

    def _report_uncut(self, result: SchemaResult) -> None:
        """A learned pattern that does not fit a text would lose its value in silence."""
        found, reason = result.found, "the field's pattern does not fit its text"
        for own in (result.fields[name] for name in self._cut):
            name, pairs = own.name, zip(found.nodes, found.records, strict=True)
            gaps = [node for node, it in pairs if it[name] is None and name not in it.withheld]
            uncut = replace(own, steps=own.steps[:1], struck=None)
            scopes = Scopes(gaps, found.run.tree, found.scopes)
            for text in filter(None, found.run.values(uncut, scopes) if gaps else ()):
                found.run.rejects.append(Reject("value", reason, str(text)[:VALUE_LENGTH], name))

    def _check_rows(self, health: Health) -> None:
        result, profile = health.result, self.profile
        first = next(iter(profile.usual), None)
        for row, record in enumerate(result.records):
            if is_unfilled(record.get(first or "")):
                health.false_rows[row] = "it is a template that a script has yet to fill"
        if profile.is_list and profile.confirmed:
            if IN_ASIDE not in unpack(profile.confirmed):
                health.false_rows |= dict.fromkeys(result.aside(), ELSEWHERE)
            if result.found.plan.is_json or not self._is_filtered:
                health.left_out = result.missed(profile)
            missed = chain(*health.left_out.values())
            if any(all(map(record.is_filled, profile.usual)) for record in missed):
                health.faults[RECORDS] = FEWER
