"""A page's way from the template that fits it to its records, under ``schema`` and ``auto``."""

import logging
from contextlib import AsyncExitStack

from scrapy_extract.context import PAGES_HELD, Context, Event
from scrapy_extract.drift import lifecycle
from scrapy_extract.drift.health import POSSIBLE_MISS, SURE_MISS
from scrapy_extract.drift.labellers import Labeller, Pages, Reading, Rows, Runner
from scrapy_extract.drift.lifecycle import (
    PATIENCE,
    SHORT_PATIENCE,
    Action,
    Active,
    Labelled,
    Retired,
    Suspect,
    Unlearnable,
)
from scrapy_extract.drift.registry import KeptPage, Site, Template
from scrapy_extract.drift.repair import Repair
from scrapy_extract.drift.sampling import NEAR, is_rebuilt
from scrapy_extract.errors import ConfigError, FatalError, LearningError
from scrapy_extract.learning.agreement import RECORDS
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    BLOCK_PAGE,
    is_block_page,
    structure_of,
    url_shape,
    widened,
)
from scrapy_extract.record import Reject
from scrapy_extract.runtime.blocking import at_once
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.schema import Schema, declared_fields
from scrapy_extract.schema.sighting import Sighting

logger = logging.getLogger(__name__)

ON_DRIFT = ("warn", "repair", "close", "off")

_NO_REPAIR = "No repair was found with confidence; see: scrapy extract URL --schema FILE --explain"
_GIVEN_UP = "Strategy %r could not learn pages like %s, so they stay with the model"
_GENERATED = (
    "Strategy %r: these fields stay with the model, at a call a page, as no selector gives them: %s"
)


class Alarms:
    def __init__(self, context: Context, strategy: str, on_drift: str) -> None:
        self._context, self._strategy, self._on_drift = context, strategy, on_drift

    def act(self, site: Site, action: Action, template: Template, url: str) -> None:
        if action is Action.CONFIRM:
            self._confirmed(site, template, url)
        elif action is Action.GIVE_UP and site.is_shared:
            logger.warning(_GIVEN_UP, self._strategy, url)
        elif site.is_shared:
            site.save(template)

    def _confirmed(self, site: Site, template: Template, url: str) -> None:
        parent, place = site.templates.get(template.parent), site.save(template)
        if site.is_shared:
            # Its first page has been audited already.
            self._context.run.add(f"pages:{site.group}/{template.name}", 1)
        if parent and isinstance(parent.state, Retired) and _changes(parent, template):
            self.count(site, url, template, 0, {})
            self._drifted(site, parent)
        elif self._on_drift == "repair":
            message = f"a schema for pages like {url}, at {place}"
            learned = Event("learned", self._strategy, url, message, {}, template.schema)
            self._announce(logging.INFO, learned)
        if template.generated and template.generated != (parent and parent.generated):
            logger.warning(_GENERATED, self._strategy, ", ".join(template.generated))

    def count(
        self, site: Site, url: str, template: Template, miss: float, faults: dict[str, str]
    ) -> None:
        """Note how a page fitted a template. One that needs a repair missed the template before."""
        watch, parent = site.watch(template), site.templates.get(template.parent)
        if not faults:
            watch.misses, watch.url, watch.faults = watch.misses.after_a_fit(), "", {}
            watch.successor = ""
        if parent and not parent.has_drifted and (changes := _changes(parent, template)):
            watch = site.watch(parent)
            watch.successor, template, miss, faults = template.name, parent, SURE_MISS, changes
        if miss:
            watch.misses, watch.url = watch.misses.after(miss), watch.url or url
            watch.faults = faults | watch.faults
            if watch.misses.is_drift(SHORT_PATIENCE if self._on_drift == "close" else PATIENCE):
                self._drifted(site, template)

    def close(self, site: Site) -> None:
        for template in site.templates.values():
            if site.watch(template).misses.is_drift(SHORT_PATIENCE, is_last=True):
                self._drifted(site, template)

    def _drifted(self, site: Site, template: Template) -> None:
        is_known, template.has_drifted = template.has_drifted, True
        # Of several workers, the first to notice tells.
        key, watch = f"drift:{site.group}/{template.name}", site.watch(template)
        if is_known or (site.is_shared and self._context.run.add(key, 1) > 1):
            return
        repair = site.templates.get(watch.successor)
        faults = "; ".join(f"{name} {fault}" for name, fault in watch.faults.items())
        outcome = Repair({}, repair.mended, repair.lost).describe() if repair else ""
        # A proposal harms nothing, while a stored template would serve the next crawl.
        if repair and (not site.is_shared or isinstance(repair.state, Active)):
            outcome += f"; the schema is at {site.save(repair)}"
            if site.is_shared:
                site.save(template)
        is_repaired = bool(repair) and self._on_drift == "repair"
        message = f"the site has changed at {watch.url}: {faults}"
        if not is_repaired:
            message += f". A repair is proposed: {outcome}" if repair else f". {_NO_REPAIR}"
        about = self._strategy, watch.url
        schemas = template.schema, repair.schema if repair else {}
        drift = Event("drift", *about, message, *schemas)
        self._announce(logging.WARNING if is_repaired else logging.ERROR, drift)
        if is_repaired:
            self._announce(logging.WARNING, Event("repair", *about, outcome, *schemas))
        if self._on_drift == "close":
            cause = "the schema no longer fits the site. Mend it, then retry the pages."
            self._context.stop(FatalError("extract_drift", cause))

    def _announce(self, level: int, event: Event) -> None:
        logger.log(level, "Strategy %r, %s: %s", event.strategy, event.kind, event.message)
        self._context.announce(event)


def _changes(parent: Template, child: Template) -> dict[str, str]:
    """Map what a new template had to replace. A late field is no change, nor is another kind."""
    profiles = [it.schema["profile"] for it in (parent, child) if it.schema]
    if RECORDS in child.mended and len({it["records"] > it["pages"] for it in profiles}) > 1:
        return {}
    unlearned = [it["name"] for it in declared_fields(parent.schema) if it.get("selector") == []]
    return {name: "no longer fits" for name in child.mended + child.lost if name not in unlearned}


_PAGES_KEPT = 8


class Lesson:
    def __init__(self, labeller: Labeller, site: Site, reading: Reading, rows: Rows) -> None:
        self._labeller, self._site, self._reading, self._rows = labeller, site, reading, rows
        self._labelled = LabelledPage(reading.page, rows)
        self._due: list[tuple[Action, Template]] = []

    def teach(self) -> list[tuple[Action, Template]]:
        """Return what is left to store and to announce."""
        site, template = self._site, self._reading.template
        if template and isinstance(template.state, Active | Suspect):
            agrees = self._labeller.audit(site, self._reading, self._rows)
            if agrees is not None:
                self._advance(template, Labelled(len(self._rows), agrees))
            parent = template if self._labeller.is_model else site.first_of(template)
            template = None if agrees or not self._rows else site.pupil(self._reading.page, parent)
        elif not template and self._rows:
            template = site.pupil(self._reading.page, None)
        if template and self._rows and not isinstance(template.state, Unlearnable):
            self._add_to(template)
        return self._due

    def _add_to(self, template: Template) -> None:
        template.labelled = [*template.labelled, KeptPage.of(self._labelled)][-_PAGES_KEPT:]
        template.structure = widened(template.structure, structure_of(self._reading.page))
        if template.schema:
            found = self._labeller.compare(template, template.schema, [self._labelled])
            self._advance(template, Labelled(found.agreed[RECORDS], not found.differing))
            return
        # Beside a schema that mostly works, one page is enough to start from.
        records = lifecycle.TO_LEARN if template.parent else len(self._rows)
        self._advance(template, Labelled(records))
        if not template.schema and not self._labeller.is_model:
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
                    self._remember(template)
                template.labelled = []
                self._due.append((action, template))

    def _pages(self, template: Template) -> Pages:
        return [*(kept.restored() for kept in template.labelled[:-1]), self._labelled]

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

    def _remember(self, template: Template) -> None:
        schema, are_texts = Schema(template.schema, self._site.specs), not self._labeller.is_model
        profile = Profile.of(template.schema)
        profile_from(schema, [self._labelled], profile, are_texts=are_texts)
        # What was new on the page is harmless, and rows that it left out are no records.
        left_out = Sighting(schema, self._reading.page).missed(profile)
        harmless = frozenset(left_out).union(*self._reading.surprises.values())
        profile.confirmed = widened(profile.confirmed, harmless)
        template.schema = template.schema | {"profile": profile.dump()}


#: Characters from which even reading a page would stall the reactor.
_LARGE_PAGE = 400_000


class Controller:
    def __init__(self, context: Context, strategy: str, labeller: Labeller, on_drift: str) -> None:
        self._context, self._labeller, self._on_drift = context, labeller, on_drift
        self.alarms = Alarms(context, strategy, on_drift)

    async def extract(self, site: Site, page: Page, run: Runner) -> Rows:
        """Give a page's records. ``run`` does the slow work."""
        async with AsyncExitStack() as stack:
            if site.gate.is_held:
                stack.enter_context(self._labeller.working())
            await stack.enter_async_context(site.gate)
            site.refresh()
            read = run if len(page.view("html")) > _LARGE_PAGE else at_once
            reading, rows = await read(self._read, site, page), None
            if self._wants(site, reading):
                with self._labeller.working():
                    reading, rows = await self._label_in_turn(site, reading, run)
        self._count(site, reading)
        records = await self._labeller.deliver(site, reading, rows, run)
        return self._hold(site, reading) if records is None else records

    def _wants(self, site: Site, reading: Reading) -> bool:
        is_given_up = reading.template and isinstance(reading.template.state, Unlearnable)
        return not is_given_up and self._labeller.wants(site, reading)

    def _read(self, site: Site, page: Page) -> Reading:
        """Pick the template that makes the most of a page. Of equals, the oldest."""
        readings, templates = [], site.templates_for(page)
        for template in (it for it in templates if it.schema):
            readings.append(self._labeller.read(page, template, site.check(template, page)))
            if readings[-1].is_fine and not site.is_shared and not template.lost:
                return readings[-1]
        pupils = [it for it in templates if not it.schema and self._labeller.is_model]
        if (pupils or not readings) and not any(reading.has_records for reading in readings):
            return Reading(page, next(reversed(pupils), None))
        return min(readings, key=_misfit) if len(readings) > 1 else readings[0]

    async def _label_in_turn(
        self, site: Site, reading: Reading, run: Runner
    ) -> tuple[Reading, Rows | None]:
        page = reading.page
        async with site.turn() as has_changed:
            if has_changed and not self._wants(site, reading := await run(self._read, site, page)):
                return reading, None
            rows = await self._labeller.label(site, reading, run)
            if any(reject.kind == "page" for reject in page.rejects):
                return reading, rows
            for action, template in await run(Lesson(self._labeller, site, reading, rows).teach):
                self.alarms.act(site, action, template, page.url)
            site.share()
            after = await run(self._read, site, page)
        if rows and not reading.has_records and (after.has_records or self._labeller.is_model):
            # Pages like this one can be read now.
            depth, held = url_shape(page.url).count("/"), site.held
            self._context.fetch_again([it for it in held if url_shape(it).count("/") == depth])
            site.held = [it for it in held if url_shape(it).count("/") != depth]
        return after, rows

    def _count(self, site: Site, reading: Reading) -> None:
        page, template, health, _ = reading
        if not template or not health or health.is_blocked or not health.profile.pages:
            return
        # What a model has seen and left alone is no miss, nor is a page of another kind.
        miss = 0 if self._labeller.is_model else health.miss
        if not health.is_expected and not health.has_records:
            miss = 0 if site.watch(template).misses.has_fitted else min(miss, POSSIBLE_MISS)
        elif not health.is_expected and not health.faults and not self._labeller.is_model:
            health.profile.add_url(page.url)
        self.alarms.count(site, page.url, template, miss, health.faults)

    def _hold(self, site: Site, reading: Reading) -> Rows:
        page, _, health, _ = reading
        if health.is_blocked if health else is_block_page(page):
            page.report([Reject("page", BLOCK_PAGE)])
        else:
            page.report([Reject("empty", self._labeller.empty_reason)])
            if self._on_drift == "repair":
                site.held = [*site.held, page.url][-PAGES_HELD:]
        return []


def _misfit(reading: Reading) -> tuple[float, ...]:
    _, template, health, surprises = reading
    assert template
    assert health
    if not health.has_records:
        return 1, not health.is_expected, len(health.new_markup)
    is_foreign = is_rebuilt(health) and bool(surprises or not health.is_expected)
    faults = len({*health.faults, *template.lost})
    return 0, is_foreign, faults, NEAR in surprises, len(health.gaps), len(surprises)
