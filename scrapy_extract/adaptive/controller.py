"""A page's way from the template that fits it to its records, under ``schema`` and ``auto``."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from scrapy_extract.adaptive.alarms import Alarms
from scrapy_extract.adaptive.blocks import BLOCK_PAGE, is_block_page
from scrapy_extract.adaptive.curiosity import is_rebuilt
from scrapy_extract.adaptive.health import POSSIBLE_MISS, SURE_MISS, Checker, Health
from scrapy_extract.adaptive.labellers import Labeller, ModelLabeller, Reading, Runner
from scrapy_extract.adaptive.lifecycle import Active, Retired, Unlearnable
from scrapy_extract.adaptive.registry import Site, Template
from scrapy_extract.adaptive.teacher import Teacher
from scrapy_extract.blocking import Gate, at_once
from scrapy_extract.context import Context
from scrapy_extract.learning.structure import (
    SAME_TEMPLATE,
    similarity,
    structure_of,
    unpack,
    url_shape,
)
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.schema import Schema

_TEMPLATES_TRIED = 5
_PAGES_HELD = 1000


class Controller:
    """``withholds`` says whether a suspect value is kept from the feed."""

    def __init__(
        self,
        context: Context,
        strategy: str,
        labeller: Labeller,
        teacher: Teacher,
        *,
        on_drift: str = "repair",
        withholds: bool = True,
    ) -> None:
        self._context, self._labeller, self._teacher = context, labeller, teacher
        self._on_drift, self._withholds = on_drift, withholds
        self._alarms = Alarms(context, strategy, on_drift)
        self._gates: dict[str, Gate] = {}

    async def extract(self, site: Site, page: Page, run: Runner) -> list[Any]:
        """Give a page's records. ``run`` does the slow work."""
        # While one page of a site is labelled, no other passes on trust.
        revision, reading = site.revision, None if site.waiting else self._read(site, page)
        if not reading or self._wants(site, reading):
            site.waiting += 1
            try:
                with self._labeller.working():
                    async with self._turn(site, run):
                        site.refresh()
                        is_wanted = bool(reading) and revision == site.revision
                        reading = (
                            reading if reading and is_wanted else await run(self._read, site, page)
                        )
                        if is_wanted or self._wants(site, reading):
                            rows = await self._label(site, reading, run)
                            if self._labeller.is_trusted:
                                return rows
                            reading = await run(self._read, site, page)
            finally:
                site.waiting -= 1
        return await self._deliver(site, reading, run)

    def close(self, site: Site) -> None:
        self._alarms.close(site)

    def _turn(self, site: Site, run: Runner) -> AbstractAsyncContextManager[object]:
        if site.is_shared:
            return self._context.run.lock(site.group)
        return nullcontext() if run is at_once else self._gates.setdefault(site.group, Gate())

    def _wants(self, site: Site, reading: Reading) -> bool:
        is_given_up = reading.template and isinstance(reading.template.state, Unlearnable)
        return not is_given_up and self._labeller.wants(site, reading)

    def _read(self, site: Site, page: Page) -> Reading:
        """Pick the template that makes the most of a page. Of equals, the oldest."""
        readings: list[Reading] = []
        for template in self._candidates(site, page):
            if not template.schema:
                if not any(it.health and it.health.has_records for it in readings):
                    return Reading(page, template)
                continue
            readings.append(
                self._labeller.read(page, template, health := self._check(site, template, page))
            )
            if (
                not self._labeller.is_trusted
                and not health.faults
                and not (site.is_shared and is_rebuilt(health))
            ):
                return readings[-1]
        return min(readings, key=_misfit) if len(readings) > 1 else [*readings, Reading(page)][0]

    def _candidates(self, site: Site, page: Page) -> list[Template]:
        usable = [it for it in site.templates.values() if not isinstance(it.state, Retired)]
        if not site.is_shared:
            return [it for it in usable if it.schema]
        structure, shape = structure_of(page), url_shape(page.url)
        likeness = {}
        for it in usable:
            profile = (it.schema or {}).get("profile", {})
            share = similarity(unpack(profile.get("structure", it.structure)), structure)
            is_usable = it.schema or self._labeller.is_trusted
            if is_usable and (share >= SAME_TEMPLATE or shape in profile.get("urls", ())):
                likeness[it.name] = share
        nearest = sorted(likeness, key=likeness.__getitem__)[-_TEMPLATES_TRIED:]
        return sorted((it for it in usable if it.name in nearest), key=lambda it: not it.schema)

    def _check(self, site: Site, template: Template, page: Page) -> Health:
        watch, source = site.watch(template), template.schema
        assert source
        if not watch.compiled or watch.compiled[0] is not source:
            schema = Schema(source, self._teacher.specs)
            watch.compiled = source, Checker(schema, Profile.load(source["profile"]))
        return watch.compiled[1].check(page)

    async def _label(self, site: Site, reading: Reading, run: Runner) -> list[Any]:
        page, health = reading.page, reading.health
        rows = await self._labeller.label(site, reading, run)
        if any(reject.kind == "page" for reject in page.rejects):
            return rows
        schemas = {name: it.schema and it.schema["fields"] for name, it in site.templates.items()}
        is_contradiction = bool(
            health and health.has_records and not health.faults and not reading.surprises
        )
        if self._labeller.is_trusted and not rows:
            if health and health.has_records and not health.faults:
                page.report(
                    Reject("record", "the model finds no record here", dict(it))
                    for it in health.sighting.records
                )
            site.empty.add(page)
            site.save_empty_pages()
        if rows or (is_contradiction and self._labeller.is_trusted):
            for action, template in await run(self._teacher.teach, site, reading, rows):
                self._alarms.act(site, action, template, page.url)
        if self._labeller.is_trusted and rows:
            if not (health and health.has_records and not health.faults) and site.empty.refute(
                page
            ):
                self._fetch_again(site, url_shape(page.url))
            self._count(site, await run(self._read, site, page), is_labelled=True)
        elif self._on_drift == "repair" and any(
            it.mended and it.name not in schemas for it in site.templates.values()
        ):
            self._fetch_again(site, url_shape(page.url))
        site.share()
        return rows

    def _fetch_again(self, site: Site, shape: str) -> None:
        self._context.fetch_again([url for url in site.held if url_shape(url) == shape])
        site.held = [url for url in site.held if url_shape(url) != shape]

    def _count(self, site: Site, reading: Reading, *, is_labelled: bool = False) -> None:
        template, health = reading.template, reading.health
        if template and health and not health.is_blocked and health.profile.pages:
            # What a model has seen and left alone is no miss, nor is a page of another kind.
            miss = 0 if is_labelled else health.miss
            if not health.is_expected and not health.has_records:
                miss = min(miss, POSSIBLE_MISS) * (not site.watch(template).misses.has_fitted)
            self._alarms.count(site, reading.page.url, template, miss, health.faults)

    async def _deliver(self, site: Site, reading: Reading, run: Runner) -> list[Any]:
        page, template, health = reading.page, reading.template, reading.health
        if isinstance(self._labeller, ModelLabeller):
            if template and isinstance(template.state, Unlearnable):
                with self._labeller.working():
                    return await self._labeller.label(site, reading, run)
            if (
                not template
                or not health
                or not health.has_records
                or not isinstance(template.state, Active)
                or health.doubts
            ):
                return self._hold(site, reading, "pages just like it had no record")
            self._count(site, reading, is_labelled=True)
            return await self._labeller.complete(page, template, health.deliver(withholds=True))
        self._count(site, reading)
        if template and template.parent and self._on_drift != "repair":
            # The repair is only a proposal.
            is_missed, template = (
                bool(template.mended or template.lost),
                next(iter(site.templates.values())),
            )
            health = self._check(site, template, page)
        else:
            is_missed = bool(health and health.miss >= SURE_MISS)
        if not template or not health:
            return self._hold(site, reading, "no example page is like it")
        if self._on_drift == "close" and (is_missed or (template.has_drifted and health.miss)):
            page.report([Reject("page", "the schema no longer fits the site")])
            return []
        records = health.deliver(withholds=self._withholds)
        if records:
            page.report(
                Reject("value", "the site has changed, and no repair found it", None, name)
                for name in template.lost
            )
        elif not health.is_blocked and (
            is_missed or (health.is_expected and health.has_new_content)
        ):
            return self._hold(
                site, reading, "the schema finds no record, and the page has new markup"
            )
        return records

    def _hold(self, site: Site, reading: Reading, reason: str) -> list[Any]:
        page, health = reading.page, reading.health
        if health.is_blocked if health else is_block_page(page):
            page.report([Reject("page", BLOCK_PAGE)])
        else:
            page.report([Reject("empty", reason)])
            site.held = [*site.held[-_PAGES_HELD:], page.url]
        return []


def _misfit(reading: Reading) -> tuple[float, ...]:
    health = reading.health
    assert health
    if not health.has_records:
        return (1, not health.is_expected, len(health.new_markup))
    filled = sum(
        any(it.is_filled(name) for it in health.sighting.records) for name in health.sighting.fields
    )
    is_near = "near a value" in reading.surprises
    return (
        0,
        is_rebuilt(health) and bool(reading.surprises),
        len(health.faults),
        is_near,
        -filled,
        len(reading.surprises),
    )
