"""What the controller asks of a source of true records."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from scrapy_extract.drift.checker import Checker
from scrapy_extract.drift.health import ALWAYS, SURE_MISS, Health
from scrapy_extract.drift.lifecycle import Provisional
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair, agreement, label_by_profile, mend
from scrapy_extract.drift.sampling import Surprises
from scrapy_extract.errors import LearningError
from scrapy_extract.learning.agreement import RECORDS, Agreement
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.schema.schema import Schema, as_written

Rows = list[dict[str, Any]]
Pages = Sequence[LabelledPage]
#: Runs a slow function, in a thread or at once.
Runner = Callable[..., Awaitable[Any]]


class Reading(NamedTuple):
    """A page, the template that fits it best if any does, and what its schema makes of it."""

    page: Page
    template: Template | None = None
    health: Health | None = None
    surprises: Surprises = {}

    @property
    def has_records(self) -> bool:
        return bool(self.health and self.health.has_records)

    @property
    def is_fine(self) -> bool:
        return bool(self.health and not self.health.faults)


class Labeller(ABC):
    #: A model gives whole records. A profile gives the page's own texts, for some fields and rows.
    is_model: bool
    #: What the rejects say of a page that gives no record.
    empty_reason: str

    def read(self, page: Page, template: Template, health: Health) -> Reading:
        return Reading(page, template, health)

    def working(self) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def wants(self, site: Site, reading: Reading) -> bool:
        """Tell whether a page should be labelled. Each page is counted as it is asked about."""

    @abstractmethod
    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows: ...

    @abstractmethod
    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        """Tell whether a label bears out a confirmed template, or None if the page is a variant."""

    @abstractmethod
    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement: ...

    @abstractmethod
    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        """Derive a schema for an unconfirmed template, or raise LearningError."""

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        """Make a template ready to answer alone, if the fields that keep differing allow it."""
        return not weak

    @abstractmethod
    async def deliver(
        self, site: Site, reading: Reading, rows: Rows | None, run: Runner
    ) -> Rows | None:
        """Give a page's records, or None for a page that may hold some and gives none."""


#: The pages that a hand-written schema's profile is made of.
BASELINE_PAGES = 3
#: Labels in vain for one fault, after which ever fewer pages with it are tried.
_TRIES = 3
_NOT_REPAIRED = "the site has changed, and no repair found it"


class ProfileLabeller(Labeller):
    """Every repair starts from the first template's profile, so no guess rests on another."""

    is_model = False
    empty_reason = "no schema finds a record, and the page has new markup"

    def __init__(self, on_drift: str = "repair", *, is_hand_written: bool = False) -> None:
        self._on_drift, self._is_hand_written = on_drift, is_hand_written

    def wants(self, site: Site, reading: Reading) -> bool:
        _, template, health, _ = reading
        if not template or not health or health.is_blocked:
            return False
        watch = site.watch(template)
        is_open = health.miss or template.lost or isinstance(template.state, Provisional)
        if not is_open or not (health.is_expected or not watch.misses.has_fitted):
            return self._is_baseline(reading)
        seen = watch.curiosity.sightings
        seen[key := str(sorted(health.faults.items()))] += 1
        return seen[key] <= _TRIES or seen[key].bit_count() == 1

    def _is_baseline(self, reading: Reading) -> bool:
        """The profile of a hand-written schema, or of an earlier release, has yet to be filled."""
        if not reading.health or not reading.has_records:
            return False
        is_new = self._is_hand_written and reading.health.profile.pages < BASELINE_PAGES
        is_older = reading.is_fine and not reading.health.profile.confirmed
        return (is_new or is_older) and not (reading.template and reading.template.parent)

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        rows: Rows = await run(self._find, site, reading)
        return rows

    def _find(self, site: Site, reading: Reading) -> Rows:
        first = site.first_of(reading.template)
        if self._is_baseline(reading):
            return list(as_written(first.schema).run(reading.page)[0])
        health = site.check(first, reading.page)
        rows = label_by_profile(first.schema, health) if health.profile.pages else []
        # Another kind of page also has a heading and a date. A redesign keeps most of the fields.
        usual = len(health.profile.usual)
        is_other_kind = usual > 1 and len(set().union(*rows)) <= usual / 2
        return [] if is_other_kind and not health.has_records else rows

    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        return self._is_baseline(reading) or None

    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement:
        found = agreement(as_written(schema), pages, is_whole=False)
        # A page confirms a repair only by a field that was mended, and once for all its rows.
        names = [name for name in template.mended if name != RECORDS] or list(found.agreed)
        found.agreed[RECORDS] = len(pages) * any(found.agreed[name] for name in names)
        return found

    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        first = site.first_of(template)
        broken = {name for page, _ in pages for name in site.check(first, page).faults}
        found = mend(first.schema, pages, broken, are_texts=True)
        health = Checker(Schema(found.schema)).check(reading.page)
        assert reading.health
        assert reading.template
        before = {*reading.health.faults, *reading.template.lost}
        gain = len(before) - len({*health.faults, *found.lost})
        is_better = gain > 0 or (gain == 0 and reading.template is template)
        if not health.has_records or (reading.has_records and not is_better):
            raise LearningError("the repair makes no more of the page")
        return found

    async def deliver(
        self, site: Site, reading: Reading, rows: Rows | None, run: Runner
    ) -> Rows | None:
        page, template, health, _ = reading
        if not template or not health:
            return None
        is_missed = health.miss >= SURE_MISS
        if template.parent and self._on_drift != "repair":
            # The repair is only a proposal.
            is_missed = bool(template.mended or template.lost)
            health = site.check(template := site.first_of(template), page)
        if self._on_drift == "close" and (is_missed or (template.has_drifted and health.miss)):
            page.report([Reject("page", "the schema no longer fits the site")])
            return []
        records = health.deliver(withholds=not self._is_hand_written or self._on_drift == "repair")
        listed = {reject.field for reject in page.rejects}
        first = site.first_of(template).profile["fields"] if template.parent and records else {}
        for name, known in first.items():
            is_due = known["fill"] >= ALWAYS or (known["fill"] and template.lost)
            if is_due and name in health.gaps and name not in listed:
                page.report([Reject("value", _NOT_REPAIRED, None, name)])
        if records or health.is_blocked:
            return list(records)
        return None if is_missed or (health.is_expected and health.has_new_content) else []
