"""Whether what stands around a value still agrees with the schema's profile."""

import re
from collections.abc import Mapping
from typing import Any

from scrapy_extract.learning.agreement import corroborates
from scrapy_extract.page.surroundings import (
    ASIDE,
    FORMER,
    LAZY,
    NO_RIVAL,
    RANGE,
    STRUCK,
    Surroundings,
    qualifiers_in,
)
from scrapy_extract.record import Record
from scrapy_extract.schema.fields import OUTWARD
from scrapy_extract.schema.profile import FieldProfile, Profile, is_contested, is_former
from scrapy_extract.schema.sighting import Sighting
from scrapy_extract.values.lexicon import is_named
from scrapy_extract.values.matching import loose

IN_RANGE = "it is one end of a range"
MOVED = "it stands in another place than usual"
ELSEWHERE = "it stands among recommendations or in the page's furniture"

_POSITION = re.compile(r":nth|:last|:first|(?<!\])\[\d+\](?!\[self)|last\(\)")
_ANCHOR = re.compile(r"\bh1$|#|itemprop|normalize-space|contains")
_FEW_UNITS = 4
_OTHER_UNIT = "its number has another unit or currency than usual"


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

    def other_kinds(self, sighting: Sighting) -> dict[int, str]:
        """Find the numbers that count something new, and plain JSON values that became objects."""
        known = self.known
        units = sighting.units(self.name) if 0 < len(known.units) <= _FEW_UNITS else {}
        found = {row: _OTHER_UNIT for row, unit in units.items() if unit not in known.units}
        for row, record in enumerate(sighting.records if known.sorts else ()):
            if isinstance(record[self.name], dict):
                found[row] = "it is an object, where it used to be a plain value"
        return found

    def is_stated(self, sighting: Sighting) -> bool | None:
        """Tell whether the page's metadata agrees with its one record, if it says anything."""
        value = sighting.records[0].get(self.name)
        if value is None or isinstance(value, list | dict) or len(sighting.records) > 1:
            return None
        stated = [other for route in self.known.routes for other in sighting.stated(route, value)]
        if any(corroborates(other, value) for other in stated):
            return True
        if stated and isinstance(value, str) and not self.known.is_typed:
            # Metadata words a name its own way. It contradicts only with what the page shows.
            texts = map(loose, sighting.page.root.itertext("h1", "h2", "p", "td", "span"))
            return False if loose(str(stated[0])) in texts else None
        return False if stated else None
