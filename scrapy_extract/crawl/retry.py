"""What became of each response, and listing the failed ones with what a retry needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request

from scrapy_extract.context import PAGES_HELD, IsWanted
from scrapy_extract.crawl.record_codec import shown_row
from scrapy_extract.crawl.resume import Resume
from scrapy_extract.crawl.routing import PLACE_KEY, RETRY_KEY, Miss, asked_url, is_followed
from scrapy_extract.crawl.site.coverage import Coverage
from scrapy_extract.crawl.stats import CrawlStats, Tally
from scrapy_extract.items import Handmade
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import SCRIPT_PAGE
from scrapy_extract.record import Record, Reject, digest, to_plain
from scrapy_extract.strategies.base import Strategy


@dataclass(eq=False)
class Visit:
    """What is known of one response."""

    url: str
    strategy: Strategy | None = None
    #: The page, from when its links are read until it is extracted.
    page: Page | None = None
    #: Whether the spider middleware is to run the strategy.
    is_due: bool = False
    #: Whether the callback's output is wanted. On a retry it may have been delivered before.
    wants_callback: bool = True
    is_retry: bool = False
    #: Whether a retry must run the callback again.
    needs_rerun: bool = False
    #: Digests of the records that earlier tries delivered, and of those that this one found.
    delivered: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, Reject]] = field(default_factory=list)
    empties: list[tuple[str, Reject]] = field(default_factory=list)
    #: Why it gave no record, if so, and its markup if it is worth holding.
    why_empty: str = ""
    markup: str | None = None
    #: The strategies that have looked for its next page, and the requests that they made.
    paged: set[str] = field(default_factory=set)
    requests: list[Request] = field(default_factory=list)
    #: The strategy that gave it records, and whether the callback has yielded anything, or items.
    extracted_by: str | None = None
    has_output: bool = False
    has_items: bool = False
    #: Whether the callback was handed a record, or has called ``extract()``.
    has_records: bool = False
    handmade: Handmade = field(default_factory=Handmade)

    def so_far(self) -> dict[str, Any]:
        """Return what a retry must know of this try and the earlier ones."""
        delivered = list((self.delivered | self.found).elements())
        return {"delivered": delivered, "rerun": self.needs_rerun, "paged": sorted(self.paged)}

    def carry_on(self, so_far: dict[str, Any]) -> None:
        """Take over what :meth:`so_far` gave for an earlier try."""
        self.is_retry, self.wants_callback = True, so_far["rerun"]
        self.delivered, self.paged = Counter(so_far["delivered"]), set(so_far.get("paged", ()))

    def undelivered(self, records: list[Record]) -> list[Record]:
        """Leave out the records that an earlier try gave, and remember the rest."""
        # Most pages succeed at once, and need no digests.
        if not (self.delivered or self.failures or self.needs_rerun):
            return records
        fresh = []
        for record in records:
            key = digest(record).hex()
            self.found[key] += 1
            if self.found[key] > self.delivered[key]:
                fresh.append(record)
        return fresh


class RetryQueue:
    """Lists the pages that gave no records, or not all, with what a retry needs."""

    def __init__(self, crawl_stats: CrawlStats, resume: Resume, coverage: Coverage) -> None:
        self._crawl_stats, self._resume, self._coverage = crawl_stats, resume, coverage
        self._failed: dict[Visit, Request] = {}
        self._held: dict[str, tuple[Visit, Request, str, Reject]] = {}

    def fail(self, visit: Visit, request: Request, strategy: str, reject: Reject) -> None:
        """Note a failure, which :meth:`settle` lists."""
        visit.failures.append((strategy, reject))
        self._failed[visit] = request

    def empty(self, visit: Visit, request: Request, strategy: str, reject: Reject) -> None:
        """Note a page with no record, and hold it if its strategy may yet learn to read it."""
        may_repeat = request.method == "GET" and not (visit.is_retry or visit.url in self._held)
        if visit.markup is None or not may_repeat:
            visit.empties.append((strategy, reject))
            self._failed[visit] = request
            return
        self._held[visit.url] = visit, request, strategy, reject
        # Pages beyond these are listed at once, oldest first, and not fetched again.
        if len(self._held) > PAGES_HELD:
            self._list(next(iter(self._held)))

    def take_back(self, visit: Visit) -> None:
        """Forget how a page ended, as its callback has asked for it again."""
        self._failed.pop(visit, None)
        if visit.url in self._held and self._held[visit.url][0] is visit:
            visit.empties.append(self._held.pop(visit.url)[2:])
        for strategy in {strategy for strategy, _ in visit.failures}:
            self._crawl_stats.add(strategy, visit.url, Tally(pages=-1, failed_pages=-1))
        for strategy, _ in visit.empties:
            self._crawl_stats.add(strategy, visit.url, Tally(pages=-1, empty_pages=-1))
        visit.failures, visit.empties = [], []

    def give_up(self, request: Request, strategy: str, reject: Reject, cause: str) -> None:
        """List a failed page that must not be tried again."""
        self._resume.give_up(strategy, asked_url(request), to_plain(shown_row(request)), cause)
        self._crawl_stats.reject_page(strategy, request, reject, no_retry=cause)

    def release(self, is_wanted: IsWanted) -> Iterator[Request]:
        """Yield the requests of held pages. Each keeps its callback and ``cb_kwargs``."""
        for url, (visit, request, strategy, _) in list(self._held.items()):
            would_double = visit.needs_rerun and visit.has_items
            if is_wanted(url, visit.markup or "") and not would_double:
                del self._held[url]
                # The page counts once, by how it ends.
                self._crawl_stats.add(strategy, url, Tally(pages=-1, empty_pages=-1))
                meta = request.meta | {RETRY_KEY: visit.so_far()}
                yield request.replace(meta=meta, dont_filter=True)

    def _list(self, url: str) -> None:
        _, request, strategy, reject = self._held.pop(url)
        self._list_empty(request, strategy, reject)

    def _list_empty(self, request: Request, strategy: str, reject: Reject) -> None:
        # A site's start page need give no record, but one that scripts draw gives no links either.
        is_dead_end = reject.reason == SCRIPT_PAGE and not request.meta.get("depth")
        if not is_dead_end and self._coverage.excuses(request):
            self._crawl_stats.add(strategy, request.url, Tally(pages=-1, empty_pages=-1))
        else:
            self._crawl_stats.reject_page(strategy, request, reject)

    def settle(self, visit: Visit) -> None:
        """List a visit's failures. Only when its callback has ended are all its records known."""
        if not (request := self._failed.pop(visit, None)):
            return
        if visit.failures:
            self._owe(request, *visit.failures.pop(0), visit.so_far(), keeps_job_open=True)
        for strategy, reject in visit.failures:
            self._crawl_stats.reject_page(strategy, request, reject)
        for strategy, reject in visit.empties:
            self._list_empty(request, strategy, reject)
        visit.failures, visit.empties = [], []

    def not_fetched(self, request: Request, strategy: str, miss: Miss) -> None:
        """List a request that got no page: for a retry, if the cause may pass."""
        reason = f"not fetched: {miss.cause}"
        if not miss.is_temporary:
            self.skip(request, strategy, reason)
            return
        earlier = request.meta.get(RETRY_KEY, {"delivered": [], "rerun": True})
        self._crawl_stats.add(strategy, request.url, Tally(unfetched_pages=1))
        reject = Reject("page", reason)
        self._owe(request, strategy, reject, earlier, keeps_job_open=is_followed(request))

    def _owe(
        self, request: Request, strategy: str, reject: Reject, so_far: Any, *, keeps_job_open: bool
    ) -> None:
        """Keep a page for a later try, and list it. A dead link must not keep a job open."""
        if obstacle := self._resume.add(request, so_far, keeps_job_open=keeps_job_open):
            self.give_up(request, strategy, reject, obstacle)
        else:
            self._crawl_stats.reject_page(strategy, request, reject)

    def skip(self, request: Request, strategy: str, reason: str) -> None:
        """List a request that gave its strategy no page, and would give none tomorrow."""
        if self._coverage.excuses(request):
            return
        self._crawl_stats.add(strategy, asked_url(request), Tally(skipped_pages=1))
        self._crawl_stats.reject_page(strategy, request, Reject("empty", reason))
        # A link past a list's end is often dead, while one that robots.txt bars may well have rows.
        place = request.meta.get(PLACE_KEY)
        if place and (place.get("sign") or place.get("is_due") or "robots.txt" in reason):
            more = Reject("more", f"the next page was {reason}", place.get("sign"))
            self._crawl_stats.reject(strategy, asked_url(request), more)

    def withhold(self, record: Record, reason: str) -> None:
        """List a sound record that could not be delivered, for a retry to deliver."""
        self._resume.add_record(record)
        reject = Reject("record", reason, dict(record))
        self._crawl_stats.reject(record.strategy, record.url, reject)

    def carry_over(self) -> None:
        """List again the pages that a retry cannot fetch, as they are still missing."""
        for line in self._resume.not_retried:
            reject = Reject("page", f"not retried: {line['no_retry']}", line["raw"])
            self._crawl_stats.add(line["strategy"], line["url"], Tally(unfetched_pages=1))
            self._crawl_stats.reject(
                line["strategy"], line["url"], reject, no_retry=line["no_retry"]
            )

    def close(self) -> None:
        for visit in list(self._failed):
            self.settle(visit)
        for url in list(self._held):
            self._list(url)
