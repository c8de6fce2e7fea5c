"""A page's way from the template that fits it to its records, under ``schema`` and ``auto``."""

from scrapy_extract.adaptive.alarms import Alarms
from scrapy_extract.adaptive.curiosity import NEAR, is_rebuilt
from scrapy_extract.adaptive.health import POSSIBLE_MISS
from scrapy_extract.adaptive.labellers import Labeller, Reading, Rows, Runner
from scrapy_extract.adaptive.lifecycle import Unlearnable
from scrapy_extract.adaptive.registry import Site
from scrapy_extract.adaptive.teacher import Lesson
from scrapy_extract.context import Context
from scrapy_extract.page.blocks import BLOCK_PAGE, is_block_page
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import url_shape
from scrapy_extract.record import Reject

_PAGES_HELD = 1000


class Controller:
    def __init__(self, context: Context, strategy: str, labeller: Labeller, on_drift: str) -> None:
        self._context, self._labeller, self._on_drift = context, labeller, on_drift
        self.alarms = Alarms(context, strategy, on_drift)

    async def extract(self, site: Site, page: Page, run: Runner) -> Rows:
        """Give a page's records. ``run`` does the slow work."""
        # While one page of a site is labelled, no other passes on trust.
        reading, rows = None if site.waiting else self._read(site, page), None
        if not reading or self._wants(site, reading):
            with self._labeller.working():
                async with site.turn() as has_changed:
                    is_wanted = reading is not None and not has_changed
                    if not reading or has_changed:
                        reading = await run(self._read, site, page)
                    if is_wanted or self._wants(site, reading):
                        rows = await self._learn_from(site, reading, run)
                        reading = await run(self._read, site, page)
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
        pupils = [it for it in templates if not it.schema and not self._labeller.gives_texts]
        if (pupils or not readings) and not any(reading.has_records for reading in readings):
            return Reading(page, next(reversed(pupils), None))
        return min(readings, key=_misfit) if len(readings) > 1 else readings[0]

    async def _learn_from(self, site: Site, reading: Reading, run: Runner) -> Rows:
        page = reading.page
        rows = await self._labeller.label(site, reading, run)
        if any(reject.kind == "page" for reject in page.rejects):
            return rows
        for action, template in await run(Lesson(self._labeller, site, reading, rows).teach):
            self.alarms.act(site, action, template, page.url)
        site.share()
        if rows and not reading.is_fine and self._on_drift == "repair":
            shape = url_shape(page.url)
            self._context.fetch_again([url for url in site.held if url_shape(url) == shape])
            site.held = [url for url in site.held if url_shape(url) != shape]
        return rows

    def _count(self, site: Site, reading: Reading) -> None:
        page, template, health, _ = reading
        if template and health and not health.is_blocked and health.profile.pages:
            # What a model has seen and left alone is no miss, nor is a page of another kind.
            miss = health.miss if self._labeller.gives_texts else 0
            if not health.is_expected and not health.has_records:
                miss = min(miss, POSSIBLE_MISS) * (not site.watch(template).misses.has_fitted)
            self.alarms.count(site, page.url, template, miss, health.faults)

    def _hold(self, site: Site, reading: Reading) -> Rows:
        page, _, health, _ = reading
        if health.is_blocked if health else is_block_page(page):
            page.report([Reject("page", BLOCK_PAGE)])
        else:
            page.report([Reject("empty", self._labeller.empty_reason)])
            site.held = [*site.held[-_PAGES_HELD:], page.url]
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
