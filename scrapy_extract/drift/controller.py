"""A page's way from the template that fits it to its records, under ``schema`` and ``auto``."""

from contextlib import AsyncExitStack

from scrapy_extract.context import PAGES_HELD, Context
from scrapy_extract.drift.alarms import Alarms
from scrapy_extract.drift.health import POSSIBLE_MISS
from scrapy_extract.drift.labellers import Labeller, Reading, Rows, Runner
from scrapy_extract.drift.lifecycle import Unlearnable
from scrapy_extract.drift.registry import Site
from scrapy_extract.drift.sampling import NEAR, is_rebuilt
from scrapy_extract.drift.training import Lesson
from scrapy_extract.page.blocks import BLOCK_PAGE, is_block_page
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import url_shape
from scrapy_extract.record import Reject
from scrapy_extract.runtime.blocking import at_once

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
