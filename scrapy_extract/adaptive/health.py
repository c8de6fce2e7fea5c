"""Telling a redesign from a page that is merely empty, blocked or a little different."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from scrapy_extract.learning.profile import RECORDS, FieldProfile, Profile
from scrapy_extract.learning.structure import (
    is_block_page,
    says_nothing_found,
    structure_of,
    unpack,
    url_shape,
)
from scrapy_extract.page.page import Page
from scrapy_extract.page.tables import Table, cell_text
from scrapy_extract.record import Record
from scrapy_extract.selectors.text import text_of
from scrapy_extract.values.types import value_type

MISSING, ODD = "matches nothing", "matches another sort of value"
#: The key and the fault of a list that has lost most of its records.
COUNT, FEWER = "the record count", "has fallen by two thirds"

_RECORDS_READ = 6
_USUAL_FILL = 0.5
#: A run of faults less likely than this by chance is a drift, even if no repair confirms it.
_UNLIKELY = 0.001
_ODD_VALUES = 3
_EMPTY_PAGES = 3
_LONG_RUN = 10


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


def moved_columns(profile: Profile, page: Page, records: Sequence[Record]) -> list[str]:
    """List the fields that now read a table's other column, while their own is still there."""
    moved = []
    for element in islice(page.root.iter("table"), 20):
        table = Table(element)
        for name, known in profile.fields.items():
            own = next(
                (
                    index
                    for label in known.labels
                    if table.labels.count([label]) == 1
                    and (index := table.index(label)) is not None
                ),
                None,
            )
            values = [
                value
                for record in records[:_RECORDS_READ]
                if isinstance(value := record.get(name), str) and value
            ]
            if own is not None and values:
                holders = {
                    index
                    for cells in islice(table.rows.values(), 50)
                    for index, cell in enumerate(cells)
                    if any(value in cell_text(cell) for value in values)
                }
                moved += [name] * (bool(holders) and own not in holders)
    return moved


@dataclass
class _Streak:
    pages: int = 0
    records: int = 0
    sorts: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)


class Monitor:
    """Follows one schema on one site. A fault that heals by itself becomes usual."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._structure = unpack(profile.structure)
        self._streaks: dict[str, _Streak] = {}
        self._pages = 0
        self._headers: tuple[str, ...] | None = None
        self._moved: list[str] = []
        self._empty_urls: set[str] = set()
        self._urls_in_doubt: set[str] = set()

    def observe(self, page: Page, records: Sequence[Record]) -> dict[str, str]:
        """Return the page's faults, unless it is a page that nothing should be read into."""
        faults = faults_of(self.profile, records)
        if faults and self._is_no_evidence(page, records, faults):
            return {}
        if records:
            faults |= self._list_faults(page, records)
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
                streak.values.update(
                    str(record[name]) for record in records[:2] if len(streak.values) < 3
                )
                streak.sorts.update(
                    value_type(record[name])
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
        if name == COUNT:
            return streak.pages >= _EMPTY_PAGES
        if name in self._moved:
            return True
        # Goods that are sold out come in runs: the same words or no price, in the usual markup.
        if len(streak.values) <= 1 and streak.pages < _LONG_RUN and not self.has_new_markup(page):
            return False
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

    def _list_faults(self, page: Page, records: Sequence[Record]) -> dict[str, str]:
        """Notice faults that leave the values looking right: lost records, moved columns."""
        if not self.profile.is_list or page.kind != "html":
            return {}
        headers = tuple(text_of(cell) for cell in islice(page.root.iter("th"), 12))
        if headers != self._headers:
            self._headers, self._moved = headers, moved_columns(self.profile, page, records)
        is_short = len(
            records
        ) * 3 < self.profile.records / self.profile.pages and self.has_new_markup(page)
        return dict.fromkeys(self._moved, ODD) | ({COUNT: FEWER} if is_short else {})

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
        elif name == COUNT:
            return
        elif streak.sorts:
            _widen(self.profile.fields[name], streak.sorts)
        else:
            known = self.profile.fields[name]
            known.fill = min(known.fill, 0.99)


def _widen(known: FieldProfile, sorts: set[str]) -> None:
    known.sorts += sorted(sorts.difference(known.sorts))
    vars(known).pop("likeness", None)
