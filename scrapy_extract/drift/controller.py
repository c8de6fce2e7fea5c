"""Taking a page from the template that fits it to its records.

A template is one layout of a site's pages, with its schema. ``Controller`` picks it and decides
whether to label the page, ``_Trainer`` learns from the label, and ``alarms`` tells the user.
"""

from contextlib import nullcontext
from functools import partial

from scrapy_extract.context import Context
from scrapy_extract.drift import lifecycle
from scrapy_extract.drift.alarms import Alarms
from scrapy_extract.drift.health import POSSIBLE_MISS
from scrapy_extract.drift.labellers import Labeller, Pages, Reading, Rows, Runner
from scrapy_extract.drift.lifecycle import (
    Action,
    Active,
    Labelled,
    Suspect,
    Unlearnable,
)
from scrapy_extract.drift.registry import KeptPage, Site, Template
from scrapy_extract.drift.sampling import novelties
from scrapy_extract.drift.waiting import WaitingPages
from scrapy_extract.errors import ConfigError, LearningError
from scrapy_extract.learning.agreement import RECORDS
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    BLOCK_PAGE,
    pack,
    similarity,
    site_of,
    structure_of,
    unpack,
    widened,
)
from scrapy_extract.record import Reject
from scrapy_extract.runtime.blocking import at_once
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.schema.schema import Schema

logger = get_logger(__name__)

ON_DRIFT = ("warn", "repair", "close", "off")

_LABELLED_PAGES_KEPT = 8


class Controller:
    def __init__(self, context: Context, strategy: str, labeller: Labeller, on_drift: str) -> None:
        self._context, self._labeller, self._on_drift = context, labeller, on_drift
        self.alarms = Alarms(context, strategy, on_drift, is_paid=labeller.is_paid)
        self._waiting = context.shared(WaitingPages)
        #: The labelled pages of the template that was trained last, as they are parsed already.
        self._parsed: dict[str, Page] = {}

    async def extract(self, site: Site, page: Page, run: Runner) -> Rows:
        """Return a page's records. ``run`` does the slow work."""
        reading, rows = await self.read(site, page, run)
        records = await self._labeller.deliver(site, reading, rows)
        return self._reject_page(reading) if records is None else records

    async def read(self, site: Site, page: Page, run: Runner) -> tuple[Reading, Rows | None]:
        """Return a page as the best template reads it, and its label if it got one."""
        site.pages += 1
        with self._labeller.working() if site.gate.is_held else nullcontext():
            async with site.gate:
                site.refresh()
                read = run if page.is_large else at_once
                reading, rows = await read(self._read, site, page), None
                if self._wants(site, reading):
                    with self._labeller.working():
                        reading, rows = await self._label_and_train(site, reading, run)
        while self._labeller.may_improve(site, reading):
            has_gap = self._labeller.has_gap(site, reading)
            has_learned = await self._waiting.wait(site_of(page.url), has_gap=has_gap)
            async with site.gate:
                site.refresh()
                reading = await read(self._read, site, page)
            if not has_learned:
                break
        self._count(site, reading)
        return reading, rows

    def _is_like(self, page: Page, url: str, markup: str) -> bool:
        """Tell whether a held page may be like one that has taught something."""
        is_alike = (
            not markup or similarity(unpack(markup), structure_of(page)) >= self._labeller.likeness
        )
        return is_alike and site_of(url) == site_of(page.url)

    def _wants(self, site: Site, reading: Reading) -> bool:
        is_given_up = reading.template and isinstance(reading.template.state, Unlearnable)
        return not is_given_up and self._labeller.wants(site, reading)

    def _read(self, site: Site, page: Page) -> Reading:
        """Pick the template that fits a page best. Of equals, the oldest."""
        is_independent = self._labeller.is_independent
        readings, unlearned = [], None
        for template in site.templates_for(page):
            if not template.schema:
                unlearned = template if is_independent else None
                continue
            health = site.check(template, page)
            reading = Reading(page, template, health, novelties(health) if is_independent else {})
            if reading.is_fine and not site.is_shared and not template.lost:
                return reading
            readings.append(reading)
        if (unlearned or not readings) and not any(reading.has_records for reading in readings):
            return Reading(page, unlearned)
        best, *rest = sorted(readings, key=self._labeller.misfit) if readings[1:] else readings
        return best._replace(
            others=tuple(own.health for own in rest if own.health and own.is_confirmed)
        )

    async def _label_and_train(
        self, site: Site, reading: Reading, run: Runner
    ) -> tuple[Reading, Rows | None]:
        """Return the page as it is read after the training, and its label."""
        page = reading.page
        async with site.turn() as has_changed:
            if has_changed and not self._wants(site, reading := await run(self._read, site, page)):
                return reading, None
            rows = await self._labeller.label(site, reading, run)
            if any(reject.kind == "page" for reject in page.rejects):
                return reading, rows
            trainer = _Trainer(self._labeller, site, reading, rows, self._parsed)
            due = await run(trainer.train)
            for action, template in due:
                self.alarms.act(site, action, template, page.url)
            self._parsed = trainer.parsed
            site.share()
            after = await run(self._read, site, page)
        has_confirmed = any(action is Action.CONFIRM for action, _ in due)
        if rows and self._labeller.opens_more(reading, after, has_confirmed=has_confirmed):
            self._waiting.wake(site_of(page.url))
            self._context.fetch_again(partial(self._is_like, page))
        return after, rows

    def _count(self, site: Site, reading: Reading) -> None:
        """Count a page toward a drift of its template, or against one."""
        page, template, health, *_ = reading
        if not template or not health or health.is_blocked or not health.profile.pages:
            return
        # What a model has seen and left alone is no miss, nor is a page of another kind.
        miss = 0 if self._labeller.is_independent else health.miss
        if not health.is_expected and not health.has_records:
            miss = 0 if site.watch(template).misses.has_fitted else min(miss, POSSIBLE_MISS)
        elif not health.is_expected and not health.faults and not self._labeller.is_independent:
            health.profile.add_url(page.url)
        self.alarms.count(site, page.url, template, miss, health.faults)

    def _reject_page(self, reading: Reading) -> Rows:
        """List a page with no record in the rejects, and hold it in case a repair follows."""
        if reading.is_blocked:
            reading.page.report([Reject("page", BLOCK_PAGE)])
        else:
            reading.page.report([Reject("empty", self._labeller.empty_reason)])
            if self._on_drift == "repair":
                reading.page.hold(pack(structure_of(reading.page)))
        return []


class _Trainer:
    """Moves a site's templates through their lifecycle with one labelled page. This is slow."""

    def __init__(
        self, labeller: Labeller, site: Site, reading: Reading, rows: Rows, parsed: dict[str, Page]
    ) -> None:
        self._labeller, self._site, self._reading = labeller, site, reading
        self._rows, self._labelled = rows, LabelledPage(reading.page, rows)
        self._due: list[tuple[Action, Template]] = []
        #: The kept pages that are parsed, so that each is parsed and indexed once.
        self.parsed = dict(parsed)

    def train(self) -> list[tuple[Action, Template]]:
        """Return what is left to store and to announce."""
        site, rows, (page, template, *_) = self._site, self._rows, self._reading
        if template and isinstance(template.state, Active | Suspect):
            agrees = self._labeller.audit(site, self._reading, rows)
            if agrees is not None:
                self._advance(template, Labelled(len(rows), agrees))
            parent = template if self._labeller.is_independent else site.first_of(template)
            template = None if agrees or not rows else site.unconfirmed_for(page, parent)
        elif not template and rows:
            template = site.unconfirmed_for(page, None)
        if template and rows and not isinstance(template.state, Unlearnable):
            self._add_to(template)
            needed = {kept.key for kept in template.labelled}
            self.parsed = {key: own for key, own in self.parsed.items() if key in needed}
        return self._due

    def _add_to(self, template: Template) -> None:
        page, rows = self._labelled
        kept = KeptPage.of(self._labelled)
        # Where a key was hidden, only the kept page agrees with the kept rows.
        if kept.origin == page.origin:
            self.parsed[kept.key] = page
        template.labelled = [*template.labelled, kept][-_LABELLED_PAGES_KEPT:]
        template.structure = widened(template.structure, structure_of(page))
        if template.schema:
            found = self._labeller.compare(template, template.schema, [self._labelled])
            self._advance(template, Labelled(found.agreed[RECORDS], not found.differing))
        else:
            # Beside a schema that mostly works, one page is enough to start from.
            self._advance(template, Labelled(lifecycle.TO_LEARN if template.parent else len(rows)))
        # A repair that failed is dropped, so that it does not bar the next.
        if not template.schema and not self._labeller.is_independent:
            del self._site.templates[template.name]

    def _advance(self, template: Template, event: lifecycle.Event) -> None:
        template.state, actions = lifecycle.step(template.state, event)
        for action in actions:
            if action is Action.LEARN:
                self._advance(template, self._learn(template, self._pages(template)))
            elif action is Action.CONFIRM:
                self._confirm(template, self._pages(template))
            else:
                if action is Action.REMEMBER:
                    self._add_to_profile(template)
                template.labelled = []
                self._due.append((action, template))

    def _pages(self, template: Template) -> Pages:
        pages = []
        for kept in template.labelled[:-1]:
            if kept.key not in self.parsed:
                self.parsed[kept.key] = kept.page()
            pages.append(LabelledPage(self.parsed[kept.key], kept.rows))
        return [*pages, self._labelled]

    def _learn(self, template: Template, pages: Pages) -> lifecycle.Event:
        def score(schema: dict[str, object]) -> float:
            return self._labeller.compare(template, schema, pages).score

        try:
            found = self._labeller.learn(self._site, template, pages, self._reading)
            if not template.schema or score(found.schema) > score(template.schema):
                template.schema = found.schema
                template.mended, template.lost = found.mended, found.lost
                return lifecycle.Learned()
        except (LearningError, ConfigError) as error:
            logger.debug("Nothing is learned from %s: %s", self._reading.page.url, error)
        if not template.schema:
            return lifecycle.NotLearned()
        last = self._labeller.compare(template, template.schema, pages[-1:])
        return lifecycle.NotLearned(0 if last.disputed else last.agreed[RECORDS])

    def _confirm(self, template: Template, pages: Pages) -> None:
        overall = self._labeller.compare(template, template.schema, pages)
        weak = [name for name in overall.disputed if overall.differed[name] > 1]
        template.labelled = []
        if self._labeller.settle(template, pages, weak):
            self._due.append((Action.CONFIRM, template))
        else:
            template.schema = {}
            self._advance(template, lifecycle.Failed())
        if parent := self._site.templates.get(template.parent):
            self._advance(parent, lifecycle.Replaced())

    def _add_to_profile(self, template: Template) -> None:
        schema, profile = Schema(template.schema, self._site.specs), Profile.of(template.schema)
        profile_from(schema, [self._labelled], profile, are_texts=not self._labeller.is_independent)
        # What was new on the page is harmless, and rows that it left out are no records.
        left_out = SchemaResult(schema, self._reading.page).missed(profile)
        harmless = frozenset(left_out).union(*self._reading.novelties.values())
        profile.confirmed = widened(profile.confirmed, harmless)
        template.schema = template.schema | {"profile": profile.dump()}
