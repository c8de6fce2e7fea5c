"""Running a strategy on a response, and accounting for what comes of it."""

from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from scrapy_extract.crawl.paging import Pages
from scrapy_extract.crawl.places import Places
from scrapy_extract.crawl.record_codec import ROW_KEY, unpacked
from scrapy_extract.crawl.retry import RetryQueue, Visit
from scrapy_extract.crawl.routing import PLACE_KEY, is_cut_off, is_later_page, page_of
from scrapy_extract.crawl.site.coverage import Coverage
from scrapy_extract.crawl.site.notes import Note, Role, note_of
from scrapy_extract.crawl.stats import CrawlStats, Tally
from scrapy_extract.errors import ExtractError, FatalError, PageError
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    BLOCK_PAGE,
    SCRIPT_PAGE,
    breaks_off,
    is_block_page,
    is_drawn_by_script,
)
from scrapy_extract.record import Record, Reject
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.strategies.base import Strategy

logger = get_logger(__name__)


class Extractor:
    """Runs a strategy on a response, and counts and lists the result."""

    def __init__(self, crawl_stats: CrawlStats, retries: RetryQueue, coverage: Coverage) -> None:
        self._crawl_stats, self._retries, self._coverage = crawl_stats, retries, coverage
        self._context = crawl_stats.context
        self._pages = Pages(self._context)
        #: Where a strategy has ``track``, the history is told of each page that is read.
        self.places: Places | None = None

    async def extract(self, response: Response, strategy: Strategy, visit: Visit) -> list[Record]:
        """Run a strategy. What goes wrong goes to the rejects, and never stops the callback."""
        rejects: list[Reject] = []
        records: list[Record] = []
        filtered, known, request = 0, 0, response.request
        assert request
        note = note_of(request)
        is_paged = strategy.paging.is_on and not note
        try:
            reply = visit.page or page_of(response, self._context.config.max_page_bytes)
            rejects = reply.rejects
            visit.page, reply.on_reject = None, lambda _: None
            _check_download(response, request, reply, strategy)
            page = self._pages.content(request, reply) if is_paged else reply
            if note:
                records, known = await self._on_site(request, note, page, strategy, visit)
            else:
                records = await _run(request, page, strategy)
            filtered, visit.markup = len(page.filtered), page.held_as
            if not (records or rejects or filtered) and is_block_page(page):
                page.report([Reject("page", BLOCK_PAGE)])
            elif not (records or filtered) and is_drawn_by_script(reply):
                # First, as it says more than the strategy's own reason.
                rejects.insert(0, Reject("empty", SCRIPT_PAGE))
            if is_paged:
                records = self._pages.follow(request, reply, page, strategy, records, visit)
            if self.places:
                self.places.read(request, page, strategy, records, visit.requests)
        except ExtractError as error:
            rejects.append(Reject("page", str(error)))
            if isinstance(error, FatalError):
                self._context.stop(error)
        except Exception as error:
            logger.exception("Strategy %r failed on %s", strategy.name, response.url)
            rejects.append(Reject("page", f"{type(error).__name__}: {error}"))
        for reject in rejects:
            if reject.kind == "page":
                self._fail(request, visit, strategy.name, reject)
            elif reject.kind != "empty" or records:
                self._crawl_stats.reject(strategy.name, response.url, reject)
        has_failed = any(reject.kind == "page" for reject in rejects)
        is_empty = not (records or filtered or known or has_failed)
        if is_empty:
            self._list_empty(request, visit, strategy.name, rejects)
        elif not has_failed:
            visit.extracted_by = strategy.name
        records = visit.undelivered(records)
        counts = {"empty_pages": is_empty, "failed_pages": has_failed, "filtered": filtered}
        self._crawl_stats.page(strategy.name, response.url, records, **counts)
        return records

    async def _on_site(
        self, request: Request, note: Note, page: Page, strategy: Strategy, visit: Visit
    ) -> tuple[list[Record], int]:
        """Return the new records of a site's page, and the number of those that it gave before."""
        is_read = not strategy.uses_model or self._coverage.is_worth_a_call(note, page)
        records = await _run(request, page, strategy) if is_read else []
        if records and b"Cookie" in request.headers and self._coverage.wants_offers(note):
            self._coverage.watch_currency(note, page)
        is_again = visit.is_retry or bool(visit.extracted_by)
        return self._coverage.sift(note, page, strategy, records, is_again=is_again)

    def callback_failed(self, request: Request, visit: Visit, cause: str, due: str | None) -> None:
        """List a page whose callback ended before its records were out. ``due`` had yet to run."""
        reject = Reject("page", f"the callback {cause}")
        if due:
            visit.is_due, visit.needs_rerun = False, True
            first = replace(reject, reason=f"{reject.reason} first")
            self._fail(request, visit, due, first)
            self._crawl_stats.page(due, visit.url, [], failed_pages=1)
        elif visit.extracted_by and not visit.failures:
            self._crawl_stats.add(visit.extracted_by, visit.url, Tally(failed_pages=1))
            if visit.has_output:
                why = "the callback had given some of its output, which would come twice"
                self._retries.give_up(request, visit.extracted_by, reject, why)
            else:
                visit.found.clear()
                self._fail(request, visit, visit.extracted_by, reject)
        visit.extracted_by = None

    def _list_empty(
        self, request: Request, visit: Visit, strategy: str, rejects: list[Reject]
    ) -> None:
        subject = (
            "the next page" if is_later_page(request) and ROW_KEY not in request.meta else "it"
        )
        visit.why_empty = f"{subject} gave no record"
        if own := next((reject for reject in rejects if reject.kind == "empty"), None):
            visit.why_empty = own.reason if subject == "it" else f"{visit.why_empty}: {own.reason}"
        elif any(reject.kind == "record" for reject in rejects):
            visit.why_empty = "all its records were withheld"
        # A detail page is listed as its row goes to the feed.
        if ROW_KEY not in request.meta:
            self._retries.empty(visit, request, strategy, Reject("empty", visit.why_empty))

    def _fail(self, request: Request, visit: Visit, strategy: str, reject: Reject) -> None:
        self._retries.fail(visit, request, strategy, reject)
        if not self._context.fatal:
            message = "Strategy %r could not extract all of %s: %s"
            logger.warning(message, strategy, visit.url, reject.reason)


async def _run(request: Request, page: Page, strategy: Strategy) -> list[Record]:
    if ROW_KEY in request.meta:
        page.linked_as = str(unpacked(request.meta[ROW_KEY]).get("title") or "")
    return strategy.finish(page, await strategy.arun(page.narrow(strategy.scope)))


def _check_download(response: Response, request: Request, page: Page, strategy: Strategy) -> None:
    """Raise PageError for a page that is cut off, or is blank where a site owes one."""
    # Scrapy calls every response "partial" that states no length, so only the markup can tell.
    is_partial = "partial" in response.flags and breaks_off(page)
    if is_partial or "dataloss" in response.flags or is_cut_off(request, page):
        raise PageError("its download broke off")
    note, place = note_of(request), request.meta.get(PLACE_KEY)
    # A start page that is blank has no note yet.
    is_owed = note.role != Role.VIEW and response.status == 200 if note else strategy.site
    if note and place:
        is_owed = place["is_due"] or place["sign"]
    if is_owed and not response.body.strip():
        raise PageError("it is blank")
