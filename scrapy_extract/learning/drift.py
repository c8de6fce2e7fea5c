"""Telling a redesign from a page that is merely empty, blocked or a little different."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scrapy_extract.learning.profile import FieldProfile, Profile
from scrapy_extract.learning.shapes import sort_of
from scrapy_extract.learning.structure import (
    is_block_page,
    says_nothing_found,
    structure_of,
    unpack,
    url_shape,
)
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record

#: The key under which a fault of the base selector is reported.
RECORDS = "baseSelector"
MISSING, ODD = "matches nothing", "matches another sort of value"

_RECORDS_READ = 6
_USUAL_FILL = 0.5
#: A run of faults less likely than this by chance is a drift, even if no repair confirms it.
_UNLIKELY = 0.001
_ODD_VALUES = 3
_EMPTY_PAGES = 3


def faults_of(profile: Profile, records: Sequence[Record]) -> dict[str, str]:
    """Map each field that looks wrong on one page to what is wrong with it."""
    if not records:
        return {RECORDS: MISSING}
    faults = {}
    some = records[:: -(-len(records) // _RECORDS_READ)]
    for name, known in profile.fields.items():
        values = [record[name] for record in some if record.is_filled(name)]
        if sum(map(known.is_odd, values)) * 3 > len(values) * 2:
            faults[name] = ODD
        elif (
            not values
            and known.fill >= _USUAL_FILL
            and not any(record.is_filled(name) for record in records)
        ):
            faults[name] = MISSING
    return faults


@dataclass
class _Streak:
    pages: int = 0
    records: int = 0
    sorts: set[str] = field(default_factory=set)


class Monitor:
    """Follows one schema on one site. A fault that heals by itself becomes usual."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._structure = unpack(profile.structure)
        self._streaks: dict[str, _Streak] = {}
        self._pages = 0
        self._empty_urls: set[str] = set()
        self._urls_in_doubt: set[str] = set()

    def observe(self, page: Page, records: Sequence[Record]) -> dict[str, str]:
        """Return the page's faults, unless it is a page that nothing should be read into."""
        faults = faults_of(self.profile, records)
        if faults and self._is_no_evidence(page, records, faults):
            return {}
        self._pages += 1
        for name in [
            name for name in self._streaks if name not in faults and (records or name == RECORDS)
        ]:
            self._heal(name, self._streaks.pop(name))
        for name, fault in faults.items():
            streak = self._streaks.setdefault(name, _Streak())
            streak.pages += 1
            streak.records += len(records)
            if fault == ODD:
                streak.sorts.update(
                    sort_of(record[name])
                    for record in records[:_RECORDS_READ]
                    if record.is_filled(name)
                )
        if not records:
            self._urls_in_doubt.add(url_shape(page.url))
        elif (
            not faults
            and len(self.profile.urls) < 20
            and (shape := url_shape(page.url)) not in self.profile.urls
        ):
            self.profile.urls.append(shape)
        return faults

    def streak(self, name: str) -> int:
        return self._streaks[name].pages if name in self._streaks else 0

    def is_beyond_chance(self, name: str, fault: str, page: Page) -> bool:
        """Tell whether a fault has lasted long enough to be a drift on its own evidence."""
        streak = self._streaks[name]
        if name == RECORDS:
            return streak.pages >= _EMPTY_PAGES * (1 if self.is_expected(page) else 10)
        if fault == ODD:
            return streak.pages >= _ODD_VALUES or (
                streak.records >= 2 * _ODD_VALUES and self.is_rebuilt(page)
            )
        if self.profile.fields[name].fill < 1:
            return False
        # Laplace's rule: after n pages with the field, the next lacks it once in n + 2.
        seen = self.profile.pages + self._pages - streak.pages
        return (
            streak.pages >= _EMPTY_PAGES
            and (1 / (min(seen, 30) + 2)) ** streak.pages < _UNLIKELY / 10
        )

    def is_expected(self, page: Page) -> bool:
        """Tell whether pages at such a URL have had records."""
        return (
            not page.url
            or "" in self.profile.urls
            or page.url.startswith("file:")
            or url_shape(page.url) in self.profile.urls
        )

    def is_rebuilt(self, page: Page) -> bool:
        structure = structure_of(page)
        return len(structure - self._structure) * 3 > len(structure)

    def has_new_markup(self, page: Page) -> bool:
        return not structure_of(page) <= self._structure

    def _is_no_evidence(
        self, page: Page, records: Sequence[Record], faults: dict[str, str]
    ) -> bool:
        if records and len(faults) * 2 < len(self.profile.fields):
            return False
        # With no markup of its own, an empty page is the usual template with nothing to list.
        if not records and (
            url_shape(page.url) in self._empty_urls or not self.has_new_markup(page)
        ):
            return True
        return is_block_page(page) or (ODD not in faults.values() and says_nothing_found(page))

    def _heal(self, name: str, streak: _Streak) -> None:
        if name == RECORDS:
            self._empty_urls |= self._urls_in_doubt.difference(self.profile.urls)
            self._urls_in_doubt.clear()
        elif streak.sorts:
            _widen(self.profile.fields[name], streak.sorts)
        else:
            known = self.profile.fields[name]
            known.fill = min(known.fill, 0.99)


def _widen(known: FieldProfile, sorts: set[str]) -> None:
    known.sorts += sorted(sorts.difference(known.sorts))
    vars(known).pop("likeness", None)
