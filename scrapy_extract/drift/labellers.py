"""What the controller asks of a source of true records, and the source that needs no model.

A label is the list of records that a page really holds.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from scrapy_extract.drift.checks import Checker
from scrapy_extract.drift.health import ALWAYS, SURE_MISS, Health
from scrapy_extract.drift.lifecycle import State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair, label_by_profile, mend
from scrapy_extract.drift.sampling import NEAR_A_VALUE, Novelties, is_rebuilt
from scrapy_extract.errors import LearningError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.agreement import RECORDS, Agreement, agreement
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.llm.fields import WORDS
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import SAME_TEMPLATE, is_block_page
from scrapy_extract.record import Origin, Record, Reject, to_plain
from scrapy_extract.schema.schema import Schema, as_written
from scrapy_extract.values.convert import apply_types

Rows = list[dict[str, Any]]
Pages = Sequence[LabelledPage]
#: Runs a slow function, in a thread or at once.
Runner = Callable[..., Awaitable[Any]]

#: The pages that a hand-written schema's profile is made of.
_BASELINE_PAGES = 3
#: Labels in vain for one fault, after which ever fewer pages with it are tried.
_TRIES = 3
_NOT_REPAIRED = "the site has changed, and no repair found it"


class Reading(NamedTuple):
    """A page, the template that fits it best if any does, and what its schema makes of it."""

    page: Page
    template: Template | None = None
    health: Health | None = None
    novelties: Novelties = {}
    #: What the other confirmed templates make of it.
    others: tuple[Health, ...] = ()

    @property
    def has_records(self) -> bool:
        return bool(self.health and self.health.has_records)

    @property
    def state(self) -> State | None:
        return self.template.state if self.template else None

    @property
    def is_confirmed(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def is_fine(self) -> bool:
        return bool(self.health and not self.health.faults)

    @property
    def is_blocked(self) -> bool:
        return self.health.is_blocked if self.health else is_block_page(self.page)


class Labeller(ABC):
    """A source of labels.

    For each page the controller calls ``wants``, perhaps ``label``, and then ``deliver``. A label
    goes to ``audit`` if the page's template is confirmed. Otherwise it goes to ``compare`` and
    ``learn``, until ``settle`` confirms the template.
    """

    #: Whether it gives whole records with no help from a schema, as a model does. Otherwise it
    #: gives the page's own texts, for some of a schema's fields and rows.
    is_independent: bool
    #: Whether each label costs money.
    is_paid = False
    #: What the rejects say of a page that gives no record.
    empty_reason = ""
    #: The similarity to a labelled page from which a held page is worth fetching again.
    likeness = SAME_TEMPLATE

    @abstractmethod
    def wants(self, site: Site, reading: Reading) -> bool:
        """Tell whether a page should be labelled. Each page is counted as it is asked about."""

    def misfit(self, reading: Reading) -> tuple[float, ...]:
        """Return a sort key that is lowest for the template that fits a page best."""
        template, health, novel = reading.template, reading.health, reading.novelties
        assert template
        assert health
        if not health.has_records:
            return 1, not health.is_expected, len(health.new_markup)
        is_foreign = is_rebuilt(health) and bool(novel or not health.is_expected)
        faults = len({*health.faults, *template.lost})
        return 0, is_foreign, faults, NEAR_A_VALUE in novel, len(health.gaps), len(novel)

    def working(self) -> AbstractContextManager[None]:
        """Mark the time that a page waits for a label, so that the downloads can slow down."""
        return nullcontext()

    @abstractmethod
    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        """Return a page's true records."""

    def opens_more(self, before: Reading, after: Reading, *, has_confirmed: bool) -> bool:
        """Tell whether pages like one that was just labelled may now give more than they did."""
        return not before.has_records and (after.has_records or self.is_independent)

    def may_improve(self, site: Site, reading: Reading) -> bool:
        """Tell whether a page should wait for the templates that others may teach."""
        return False

    def has_gap(self, site: Site, reading: Reading) -> bool:
        """Tell whether a waiting page has a record that lacks a needed value."""
        return False

    async def deliver(self, site: Site, reading: Reading, rows: Rows | None) -> Rows | None:
        """Return the records for the feed, or None if the page may hold some and gives none.

        ``rows`` is the page's label, if it got one.
        """
        return rows

    @abstractmethod
    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        """Tell whether a label agrees with a confirmed template. None means another layout."""

    @abstractmethod
    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement:
        """Count where a schema gives the labels of these pages, and where not."""

    @abstractmethod
    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        """Derive a schema for an unconfirmed template, or raise LearningError."""

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        """Make a template ready to answer alone, if the ``weak`` fields allow it."""
        return not weak


class ProfileLabeller(Labeller):
    """Finds a page's values again by what a schema's profile remembers.

    Every repair starts from the first template's profile, so no guess rests on another.
    """

    is_independent = False
    empty_reason = "no schema finds a record, and the page has new markup"

    def __init__(self, on_drift: str = "repair", *, is_hand_written: bool = False) -> None:
        self._on_drift, self._is_hand_written = on_drift, is_hand_written

    def wants(self, site: Site, reading: Reading) -> bool:
        _, template, health, *_ = reading
        if not template or not health or health.is_blocked:
            return False
        watch = site.watch(template)
        is_open = health.miss or template.lost or template.state is State.PROVISIONAL
        if not is_open or (watch.misses.has_fitted and not health.is_expected):
            return self._fills_profile(reading)
        faults = frozenset(health.faults.items())
        watch.tries[faults] += 1
        is_power_of_two = watch.tries[faults].bit_count() == 1
        return watch.tries[faults] <= _TRIES or is_power_of_two

    def _fills_profile(self, reading: Reading) -> bool:
        """Tell whether a page is to be added to a profile that is not complete yet."""
        _, template, health, *_ = reading
        if not template or template.parent or not health or not health.has_records:
            return False
        if self._is_hand_written and health.profile.pages < _BASELINE_PAGES:
            return True
        return reading.is_fine and not health.profile.has_surroundings

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        rows: Rows = await run(self._find, site, reading)
        return rows

    def _find(self, site: Site, reading: Reading) -> Rows:
        first = site.first_of(reading.template)
        if self._fills_profile(reading):
            return list(as_written(first.schema).run(reading.page)[0])
        health = site.check(first, reading.page)
        rows = label_by_profile(first.schema, health) if health.profile.pages else []
        # Another kind of page also has a heading and a date. A redesign keeps most of the fields.
        usual = len(health.profile.usual)
        is_other_kind = usual > 1 and len(set().union(*rows)) <= usual / 2
        return [] if is_other_kind and not health.has_records else rows

    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        return self._fills_profile(reading) or None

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

    async def deliver(self, site: Site, reading: Reading, rows: Rows | None) -> Rows | None:
        page, template, health, *_ = reading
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
        records = health.deliver(
            keeps_suspects=self._is_hand_written and self._on_drift != "repair"
        )
        if records and template.parent:
            _report_unrepaired(site.first_of(template), template, health)
        if records or health.is_blocked:
            return list(records)
        return None if is_missed or (health.is_expected and health.has_new_content) else []


def typed(specs: Sequence[FieldSpec], pages: Pages) -> Pages:
    """Keep these fields of the labels, and give back the types that rows lose as JSON."""
    names = [spec.name for spec in specs]
    found = []
    for page, rows in pages:
        own = [Record(to_plain({name: row[name] for name in names if name in row})) for row in rows]
        for record, row in zip(own, rows, strict=True):
            record.words = words_of(row)
        apply_types(specs, own, Origin(language="en"))
        found.append(LabelledPage(page, own))
    return found


def words_of(row: Mapping[str, Any]) -> Mapping[str, str]:
    """Return the page's words that a model named for the values of a label."""
    return row.words if isinstance(row, Record) else row.get(WORDS, {})


def _report_unrepaired(first: Template, repaired: Template, health: Health) -> None:
    """Reject the empty fields of a repaired template that the first one used to fill."""
    listed = {reject.field for reject in health.page.rejects}
    for name, known in first.profile["fields"].items():
        is_due = known["fill"] >= ALWAYS or (known["fill"] and repaired.lost)
        if is_due and name in health.gaps and name not in listed:
            health.page.report([Reject("value", _NOT_REPAIRED, None, name)])
