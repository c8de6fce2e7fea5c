"""Checking one field's values against what the schema's profile knows of them."""

import re
from collections.abc import Mapping
from math import ceil
from typing import Any

from scrapy_extract.drift.health import (
    ALWAYS,
    CONTESTED,
    ELSEWHERE,
    IN_RANGE,
    MISSING,
    MOVED,
    ODD,
    PARTLY,
    SHIFTED,
    UNREADABLE,
    Health,
)
from scrapy_extract.learning.agreement import corroborates
from scrapy_extract.page.page import Page
from scrapy_extract.page.surroundings import (
    ALONE,
    ASIDE,
    FORMER,
    HIDDEN,
    LAZY,
    NO_RIVAL,
    RANGE,
    STRUCK,
    Surroundings,
    is_only_hidden,
    qualifiers_in,
)
from scrapy_extract.record import Record
from scrapy_extract.schema.fields import OUTWARD
from scrapy_extract.schema.profile import USUAL_FILL, Profile, is_contested, is_former
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.values.convert import UNLISTED
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_named, says
from scrapy_extract.values.matching import loose

#: A selector that counts positions, and one that names its element.
_POSITION = re.compile(r" [+~] |:nth|:last|:first|(?<!\])\[\d+\](?!\[self)|last\(\)")
_ANCHOR = re.compile(r"\bh1$|#|itemprop|normalize-space|contains")
_FEW_UNITS = 4
_RECORDS_SAMPLED = 4
_SHAPES_KEPT = 2000
_OTHER_UNIT = "its number has another unit or currency than usual"


class FieldChecker:
    """Checks one field's values against their type, label, markup and metadata."""

    def __init__(self, entry: Mapping[str, Any], profile: Profile) -> None:
        self.name = name = entry["name"]
        self.known = known = profile.fields[name]
        self.is_former = is_former(name, known)
        self.expects_pattern_to_fit = bool(
            known.fill >= ALWAYS and entry.get("pattern") and not entry.get("struck")
        )
        selector = f"{entry.get('column', '')} {entry.get('selector', '')}"
        self._is_counted = bool(_POSITION.search(selector))
        self._is_anchored = not self._is_counted and bool(
            "column" in entry or _ANCHOR.search(selector) or is_named(name, selector, ANY_LANGUAGE)
        )
        # Only a value that is one element of its record has one place and one label.
        self._is_several = bool(entry.get("multiple")) or selector.lstrip().startswith(OUTWARD)
        #: Whether its values are the page's own texts, whose type the profile knows.
        self._is_text = entry.keys().isdisjoint(("map", "transform"))
        is_price = known.main_type == "money" or says(Concept.PRICE, name, ANY_LANGUAGE)
        self._is_shown_price = (is_price or bool(known.ranks)) and HIDDEN not in known.qualifiers
        others = {other: own for other, own in profile.fields.items() if other != name}
        #: The fields that never had a value of this one's.
        self._distinct = [
            other
            for other, own in others.items()
            if known.values and {*known.values}.isdisjoint(own.values)
        ]
        self._names = {"", *(own for path in known.paths for own in path.split())}
        self._labels = known.steady_labels
        self._other_labels = set().union(*(own.steady_labels for own in others.values()))
        self._other_labels -= self._labels
        # An unmarked text before a value may be another value, which just happened to recur.
        self._is_marked = bool(self._labels) and all(key[-1] == ":" for key in known.own_labels)
        # Hidden prices have a check of their own.
        self._qualifiers = {*known.qualifiers, *qualifiers_in(name, ANY_LANGUAGE), HIDDEN}
        if entry.get("struck") or (not known.paths and FORMER in self._qualifiers):
            self._qualifiers.add(STRUCK)
        #: The shapes of row in which nothing could make a value suspect.
        self._safe_shapes: set[str] = set()

    def fault(self, health: Health) -> str | None:
        """Say what is wrong with the field on a page as a whole."""
        name, known, records = self.name, self.known, health.records
        sample = records[:: ceil(len(records) / _RECORDS_SAMPLED)]
        values = [record[name] for record in sample if record.is_filled(name)]
        reasons = {reject.reason for reject in health.result.rejects if reject.field == name}
        if self._is_text and sum(map(known.is_odd, values)) * 2 > len(values):
            return ODD
        if name not in health.gaps:
            is_due = known.fill >= ALWAYS and not reasons
            return PARTLY if is_due and any(record[name] is None for record in records) else None
        if reasons:
            return UNREADABLE if reasons - {UNLISTED} else None
        is_due = known.fill >= USUAL_FILL and health.result.fields[name].shape != "exists"
        return MISSING if is_due else None

    def doubts(self, health: Health, shapes: dict[str, list[int]]) -> dict[int, str]:
        """Map the rows whose value is suspect to the reason. ``shapes`` groups a list's rows."""
        result = health.result
        is_stated = self._is_stated(result)
        doubts = {} if is_stated else self._of_other_kinds(result) | self._of_hidden(result)
        for row, around in self._worth_checking(health, shapes).items():
            if reason := self._doubt(around, health.page, result.records[row], is_stated=is_stated):
                doubts[row] = reason
        return doubts

    def _worth_checking(
        self, health: Health, shapes: dict[str, list[int]]
    ) -> dict[int, Surroundings]:
        """Describe the values that could be suspect. In a list, one row stands for its shape."""
        result, name, records = health.result, self.name, health.records
        is_beyond_shape = self.known.ranks and result.fields[name].looks_outside
        if not shapes or is_beyond_shape or health.faults.get(name) == ODD:
            return result.around(name, range(len(records)))
        # Such a value may become suspect by its label alone, in unchanged markup.
        reads_labels = self._is_marked and not self._is_anchored
        has_own_labels = reads_labels and result.found.nodes[0].tag != "tr"
        firsts = {
            next((row for row in rows if records[row].is_filled(name)), rows[0]): shape
            for shape, rows in shapes.items()
            if shape not in self._safe_shapes
        }
        found = result.around(name, firsts)
        for row, around in list(found.items()):
            is_suspect = self._doubt(around, health.page, records[row], is_stated=None)
            if is_suspect or has_own_labels or around.rank not in ("", ALONE):
                found |= result.around(name, shapes[firsts[row]])
            elif not reads_labels and len(self._safe_shapes) < _SHAPES_KEPT:
                self._safe_shapes.add(firsts[row])
        return found

    def _doubt(
        self, around: Surroundings, page: Page, record: Record, *, is_stated: bool | None
    ) -> str | None:
        """Say why a value is suspect. ``is_stated`` is the metadata's word on it."""
        if reason := self._by_qualifier(around, is_stated=bool(is_stated)):
            return reason
        if is_contested(self.name, self.known, around):
            if around.rank == RANGE:
                return IN_RANGE
            if not is_stated:
                return CONTESTED
        if is_stated is not None or not self.known.paths:
            return "the page's metadata gives another value" if is_stated is False else None
        value = record[self.name]
        is_odd = self._is_text and self.known.is_odd(value)
        # A selector that counts has no usual place, as a missing neighbour moves it along.
        if self._is_counted and (
            value in map(record.get, self._distinct)
            or (is_odd and around.label.key not in self._labels)
        ):
            return "its position now holds another thing"
        if self._is_several:
            return MOVED if is_odd and not set(around.path) <= self._names else None
        if self._labels and around.label.key in self._labels:
            return None if self._is_marked else self._by_peers(around)
        reason = self._by_label(around) or self._by_place(around, is_odd=is_odd)
        if reason and around.label.is_marked:
            # A new label that names the field outweighs a new place.
            return None if is_named(self.name, around.label.text, page.origin.language) else reason
        return reason or self._by_peers(around)

    def _by_peers(self, around: Surroundings) -> str | None:
        """Judge a value that only its position tells from others. The next may have moved up."""
        # Being the first of several bare tags is a position too. But every text has a first
        # paragraph, and a price loses its neighbour when a sale ends.
        is_first = min(self.known.matches, default=1) > 1 and "." not in around.name
        is_first &= self.known.main_type != "prose" and not self.known.ranks
        fewest = min(self.known.peers, default=1) if self._is_counted or is_first else 1
        if fewest == 1 or around.peers >= fewest:
            return None
        return None if is_named(self.name, around.label.text, ANY_LANGUAGE) else SHIFTED

    def _by_qualifier(self, around: Surroundings, *, is_stated: bool) -> str | None:
        known, former = self.known, {STRUCK, FORMER}
        if not known.paths:
            strange = around.markup_qualifiers & {STRUCK}
        elif not known.is_typed:
            strange = around.markup_qualifiers - (set() if "@src" in known.places else {LAZY})
        elif is_stated and FORMER in around.qualifiers and around.rank in NO_RIVAL:
            strange = around.qualifiers - {FORMER}
        else:
            strange = around.qualifiers
        if strange := strange - self._qualifiers:
            return ELSEWHERE if ASIDE in strange else f"it is marked as {min(strange)}"
        if self.is_former and former & set(known.qualifiers) and not former & around.qualifiers:
            return "nothing marks it as a former value"
        return None

    def _by_label(self, around: Surroundings) -> str | None:
        """Judge a value whose field has steady labels, and that has none of them."""
        if not self._labels:
            return None
        label = around.label
        needs_label = self._is_marked and not (self._is_anchored and around.matches == 1)
        if needs_label or label.key in self._other_labels:
            return f"its label is {label.text!r}" if label.text else "its label is gone"
        return None

    def _by_place(self, around: Surroundings, *, is_odd: bool) -> str | None:
        if around.name not in self._names and not self._names.isdisjoint(around.later_names):
            return "its selector now matches another element first"
        if self._is_anchored and not self.known.is_typed and not is_odd:
            return None
        if max(self.known.matches, default=1) == 1 and around.matches > 1:
            return "its selector matches several values, where it used to match one"
        usual = (set(path.split()) for path in self.known.paths)
        is_away = all(path and len(path - set(around.path)) >= min(2, len(path)) for path in usual)
        return MOVED if (is_away or is_odd) and not set(around.path) <= self._names else None

    def _of_other_kinds(self, result: SchemaResult) -> dict[int, str]:
        """Find the numbers that count something new, and plain JSON values that became objects."""
        known = self.known
        units = result.units(self.name) if 0 < len(known.units) <= _FEW_UNITS else {}
        found = {row: _OTHER_UNIT for row, unit in units.items() if unit not in known.units}
        for row, record in enumerate(result.records):
            if known.sorts and isinstance(record[self.name], dict):
                found[row] = "it is an object, where it used to be a plain value"
        return found

    def _of_hidden(self, result: SchemaResult) -> dict[int, str]:
        """Find the hidden prices. A style sheet may hide any row's, whatever its shape."""
        if not self._is_shown_price or result.fields[self.name].reads_attribute:
            return {}
        nodes, records = result.found.nodes, result.records
        return {
            row: "it is hidden"
            for row, element in result.elements(self.name, range(len(records))).items()
            if is_only_hidden(result.page, element, nodes[row], records[row][self.name])
        }

    def _is_stated(self, result: SchemaResult) -> bool | None:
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
