"""Taking a page from the template that fits it to its records.

A template is one layout of a site's pages, with its schema. ``Controller`` picks it and decides
whether to label the page, ``Trainer`` learns from the label, and ``alarms`` tells the user.
"""

from contextlib import nullcontext
from functools import partial

from scrapy_extract.context import Context
from scrapy_extract.drift.alarms import Alarms
from scrapy_extract.drift.health import POSSIBLE_MISS
from scrapy_extract.drift.labellers import Labeller, Pages, Reading, Rows, Runner
from scrapy_extract.drift.lifecycle import AUDITED, IN_TRAINING, State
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

#: Records to learn from, and records of later pages that the schema must then get right.
_TO_LEARN, _TO_CONFIRM = 2, 2
#: Labelled pages after which what still disagrees is not learned.
MAX_LABELS = 12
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
        return reading.state is not State.UNLEARNABLE and self._labeller.wants(site, reading)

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
            trainer = Trainer(self._labeller, site, reading, rows, self._parsed)
            await run(trainer.train)
            if trainer.settled:
                self.alarms.settled(site, trainer.settled, page.url)
            if trainer.changed and site.is_shared:
                site.save(trainer.changed)
            self._parsed = trainer.parsed
            site.share()
            after = await run(self._read, site, page)
        has_confirmed = bool(trainer.settled and trainer.settled.schema)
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


class Trainer:
    """Moves a site's templates through their lifecycle with one labelled page. This is slow."""

    def __init__(
        self, labeller: Labeller, site: Site, reading: Reading, rows: Rows, parsed: dict[str, Page]
    ) -> None:
        self._labeller, self._site, self._reading = labeller, site, reading
        self._rows, self._labelled = rows, LabelledPage(reading.page, rows)
        #: The template whose training has ended, and an older one that is to be stored again.
        self.settled: Template | None = None
        self.changed: Template | None = None
        #: The kept pages that are parsed, so that each is parsed and indexed once.
        self.parsed = dict(parsed)

    def train(self) -> None:
        site, rows, (page, template, *_) = self._site, self._rows, self._reading
        if template and template.state in AUDITED:
            agrees = self._labeller.audit(site, self._reading, rows)
            if agrees is not None:
                template.state = State.ACTIVE if agrees else State.SUSPECT
            if agrees:
                self._add_to_profile(template)
            parent = template if self._labeller.is_independent else site.first_of(template)
            template = None if agrees or not rows else site.unconfirmed_for(page, parent)
        elif not template and rows:
            template = site.unconfirmed_for(page, None)
        if template and rows and template.state in IN_TRAINING:
            self._keep_page(template)
            self._teach(template)
            # A repair that failed is dropped, so that it does not bar the next.
            if not template.schema and not self._labeller.is_independent:
                del site.templates[template.name]
            needed = {kept.key for kept in template.labelled}
            self.parsed = {key: own for key, own in self.parsed.items() if key in needed}

    def _keep_page(self, template: Template) -> None:
        page, kept = self._labelled.page, KeptPage.of(self._labelled)
        # Where a key was hidden, only the kept page agrees with the kept rows.
        if kept.origin == page.origin:
            self.parsed[kept.key] = page
        template.labelled = [*template.labelled, kept][-_LABELLED_PAGES_KEPT:]
        template.structure = widened(template.structure, structure_of(page))

    def _teach(self, template: Template) -> None:
        """Count the label toward a first schema, or toward confirming the one that there is."""
        template.labels += 1
        if template.schema:
            found = self._labeller.compare(template, template.schema, [self._labelled])
            # Differences that no better schema explains may be mere slips.
            if found.differing and (self._learn(template) or found.disputed):
                template.records = 0
            else:
                template.records += found.agreed[RECORDS]
            if template.records >= _TO_CONFIRM or template.labels >= MAX_LABELS:
                self._confirm(template)
        elif template.labels >= MAX_LABELS:
            self._settle(template, State.UNLEARNABLE)
        else:
            template.records += len(self._rows)
            # Beside a schema that mostly works, one page is enough to start from.
            if (template.parent or template.records >= _TO_LEARN) and self._learn(template):
                template.state, template.records = State.PROVISIONAL, 0

    def _pages(self, template: Template) -> Pages:
        pages = []
        for kept in template.labelled[:-1]:
            if kept.key not in self.parsed:
                self.parsed[kept.key] = kept.page()
            pages.append(LabelledPage(self.parsed[kept.key], kept.rows))
        return [*pages, self._labelled]

    def _learn(self, template: Template) -> bool:
        """Give a template a schema that explains its labels better, if one is found."""
        pages = self._pages(template)

        def score(schema: dict[str, object]) -> float:
            return self._labeller.compare(template, schema, pages).score

        try:
            found = self._labeller.learn(self._site, template, pages, self._reading)
            if not template.schema or score(found.schema) > score(template.schema):
                template.schema = found.schema
                template.mended, template.lost = found.mended, found.lost
                return True
        except (LearningError, ConfigError) as error:
            logger.debug("Nothing is learned from %s: %s", self._reading.page.url, error)
        return False

    def _confirm(self, template: Template) -> None:
        """Leave the fields that keep differing to the labeller, or give up if that cannot be."""
        pages = self._pages(template)
        overall = self._labeller.compare(template, template.schema, pages)
        weak = [name for name in overall.disputed if overall.differed[name] > 1]
        if not self._labeller.settle(template, pages, weak):
            template.schema = {}
        self._settle(template, State.ACTIVE if template.schema else State.UNLEARNABLE)
        parent = self._site.templates.get(template.parent)
        if parent and parent.state is State.SUSPECT:
            parent.state, self.changed = State.RETIRED, parent

    def _settle(self, template: Template, state: State) -> None:
        template.state, template.labelled, self.settled = state, [], template

    def _add_to_profile(self, template: Template) -> None:
        schema, profile = Schema(template.schema, self._site.specs), Profile.of(template.schema)
        profile_from(schema, [self._labelled], profile, are_texts=not self._labeller.is_independent)
        # What was new on the page is harmless, and rows that it left out are no records.
        left_out = SchemaResult(schema, self._reading.page).missed(profile)
        harmless = frozenset(left_out).union(*self._reading.novelties.values())
        profile.confirmed = widened(profile.confirmed, harmless)
        template.schema = template.schema | {"profile": profile.dump()}
        self.changed = template
