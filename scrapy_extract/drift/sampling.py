"""Which pages are worth a label, though nothing on them is known to be wrong."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy_extract.drift.health import SUSPECT, Health
from scrapy_extract.learning.profile import varied_rows
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    Structure,
    hashed,
    shape_among,
    structure_of,
    typed_structure,
    unpack,
    url_shape,
    widened,
)

#: The pages of a template that are audited. After the last, one in as many is.
AUDITED_PAGES = (1, 16, 64, 256, 1024, 4096)
NEAR = "near a value"
#: For each kind of surprise, the looks that may find nothing before further ones thin out.
PATIENCE = {"fault": 8, NEAR: 8, "unlearned": 6, "figures": 3, "markup": 2, "address": 3}

#: A page is rebuilt if more than one in this many of its features is new.
_REBUILT = 6
_SIGHTINGS_KEPT = 2000
#: Pages of one kind that must be found empty before the next is passed over.
_EMPTY_TO_TRUST = 2
_SHAPES_KEPT = 200

Surprises = Mapping[str, Structure]


def is_routine_audit(page_number: float) -> bool:
    return page_number in AUDITED_PAGES or page_number % AUDITED_PAGES[-1] == 0


def is_rebuilt(health: Health) -> bool:
    return len(health.new_markup) * _REBUILT > len(health.sighting.structure)


def surprises(health: Health) -> Surprises:
    """Sort what a page has that no confirmed page of its template had."""
    sighting, profile = health.sighting, health.profile
    rows = varied_rows(sighting, range(len(sighting.records)))
    faults = {f"{name} {fault}" for name, fault in health.faults.items() if fault != SUSPECT}
    faults |= {f"{it.field} {it.raw}"[:100] for it in sighting.rejects}
    is_unlearned = not all(known.fill for known in profile.fields.values())
    found = {
        "fault": frozenset(map(hashed, faults)) | (health.new_markup if faults else frozenset()),
        NEAR: frozenset().union(*(sighting.near(name, rows) for name in sighting.fields)),
        # A value may have turned up elsewhere, or the list may be a side box of another page.
        "figures": typed_structure(health.page) if health.gaps or profile.is_list else frozenset(),
        "unlearned": health.new_markup if is_unlearned else frozenset(),
        "markup": health.new_markup if health.gaps or is_rebuilt(health) else frozenset(),
        "address": frozenset(() if health.is_expected else [hashed(url_shape(health.page.url))]),
    }
    confirmed = unpack(profile.confirmed)
    return {kind: new for kind, features in found.items() if (new := features - confirmed)}


@dataclass
class Curiosity:
    """Most surprises are harmless. The more were, the more often a new one must recur."""

    harmless: Counter[str] = field(default_factory=Counter)
    sightings: Counter[str] = field(default_factory=Counter)

    def is_roused(self, found: Surprises) -> bool:
        if len(self.sightings) > _SIGHTINGS_KEPT:
            self.sightings = Counter(dict(self.sightings.most_common(_SIGHTINGS_KEPT // 4)))
        self.sightings.update(frozenset().union(*found.values()))
        return any(
            max(map(self.sightings.__getitem__, features))
            >= 2 ** (self.harmless[kind] - PATIENCE[kind])
            for kind, features in found.items()
        )

    def note(self, found: Surprises, *, was_harmless: bool) -> None:
        for kind in found:
            self.harmless[kind] = self.harmless[kind] + 1 if was_harmless else 0


class EmptyPages:
    """The markup of pages with no record, for each shape of URL."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[int, str]] = {}
        self._curiosity: dict[str, Curiosity] = defaultdict(Curiosity)
        self._passed: Counter[str] = Counter()

    def covers(self, page: Page) -> bool:
        """Tell whether pages just like this one were found empty, so that it needs no label."""
        shape = shape_among(page.url, self._known)
        if self._known.get(shape, (0, ""))[0] < _EMPTY_TO_TRUST:
            return False
        if self._curiosity[shape].is_roused(self._surprises(page)):
            return False
        self._passed[shape] += 1
        return not is_routine_audit(self._passed[shape] + 1)

    def add(self, page: Page) -> None:
        shape, found = shape_among(page.url, self._known), self._surprises(page)
        if shape in self._known or len(self._known) < _SHAPES_KEPT:
            count, markup = self._known.get(shape) or (0, self._known.get("any", (0, ""))[1])
            markup = widened(markup, frozenset().union(*found.values()))
            self._known[shape] = min(count + 1, _EMPTY_TO_TRUST), markup
            self._curiosity[shape].note(found, was_harmless=True)

    def refute(self, page: Page) -> None:
        """End the verdict on pages at such URLs, as one has a record."""
        self._curiosity.pop(shape := shape_among(page.url, self._known), None)
        if not self._surprises(page):
            self._known.pop(shape, None)

    def _surprises(self, page: Page) -> Surprises:
        known = unpack(self._known.get(shape_among(page.url, self._known), (0, ""))[1])
        markup = structure_of(page)
        # Other main content is no mild surprise.
        kind = "fault" if len(markup - known) * _REBUILT > len(markup) else "markup"
        found = {kind: markup - known, NEAR: typed_structure(page) - known}
        return {kind: features for kind, features in found.items() if features}

    def dump(self) -> dict[str, Any]:
        return {"empty": self._known}

    def load(self, saved: Mapping[str, Any]) -> None:
        for shape, (count, packed) in saved.get("empty", {}).items():
            self._known[shape] = int(count), str(packed)
        # Format 1 did not note the URLs, so its markup is a start for every shape.
        if markup := unpack(saved.get("barren", "")):
            self._known["any"] = 0, widened(self._known.get("any", (0, ""))[1], markup)
