"""Following requests through Scrapy, so that none fails without a line in the rejects."""

import re
from collections.abc import Callable
from functools import partial
from itertools import chain, count, filterfalse
from typing import NamedTuple
from weakref import WeakSet

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from scrapy_extract.context import PAGES_HELD
from scrapy_extract.crawl.record_codec import ROW_KEY, rows_of
from scrapy_extract.crawl.resume import Resume
from scrapy_extract.crawl.retry import RetryQueue
from scrapy_extract.crawl.routing import (
    LINKS,
    TICKET_KEY,
    UNFILTERED_KEY,
    Miss,
    Router,
    is_later_page,
)
from scrapy_extract.items import Provenance
from scrapy_extract.scrapy_internals import (
    is_offsite,
    restore_offsite_filter,
    skip_duplicate_filter,
)

#: The meta keys in which spiders count their tries, or get past the cache or the filter for one.
_OF_A_RETRY = re.compile(r"retr[yi]|tries|attempt|dont_cache|dupefilter", re.IGNORECASE)
#: Takes a ticket's place while a request is queued, as another worker may take it.
_SCHEDULED = 0
_BY_SPIDER_MIDDLEWARE = "a spider middleware, as for DEPTH_LIMIT or URLLENGTH_LIMIT, dropped it"
_BY_DOWNLOADER_MIDDLEWARE = Miss("a downloader middleware dropped it, as in a redirect loop", True)
_BY_CLOSING = Miss("the spider closed during its download", True)
_OFFSITE = Miss("it leads outside allowed_domains", False)
_DUPLICATE = Miss("it leads to a page that was requested before", False)


def _is_unfiltered(request: Request) -> bool:
    # Two rows may share a page, or a redirect's target.
    return ROW_KEY in request.meta or bool(request.meta.get(UNFILTERED_KEY))


def _passes_filter(request: Request) -> bool:
    """Tell whether the spider, or Scrapy for a retry, has a request pass the duplicate filter."""
    return request.dont_filter or bool(request.meta.get("skip_dupefilter_once"))


def asks_the_same(one: Request, other: Request) -> bool:
    def identity(request: Request) -> tuple[object, ...]:
        jar = request.meta.get("cookiejar")
        return request.url, request.method, request.body, request.cb_kwargs, jar

    return identity(one) == identity(other)


def refuses_response(request: Request, again: Request) -> bool:
    """Tell whether a callback sends its page back, rather than asks for another view of it."""
    if again.url != request.url or not _passes_filter(again):
        return False
    if again.meta.get("retry_times", 0) > request.meta.get("retry_times", 0):
        return True
    changed = (key for key, value in again.meta.items() if request.meta.get(key) != value)
    return (
        asks_the_same(request, again)
        and _callback_name(again) == _callback_name(request)
        and again.cookies in ({}, request.cookies)
        and all(request.headers.getlist(name) == own for name, own in again.headers.items())
        and all(_OF_A_RETRY.search(str(key)) for key in changed)
    )


def _callback_name(request: Request) -> object:
    return getattr(request.callback, "__name__", request.callback) or "parse"


class _Failure(NamedTuple):
    request: Request
    #: The request as it failed. The spider may change the other's meta.
    copy: Request
    strategy: str
    miss: Miss


class Tracker:
    """Lists the requests that fail, or that a middleware drops.

    Scrapy has no signal for the latter. So a request gets a numbered ticket in its meta before each
    chain of middlewares, and gives it back after. A ticket that is left at the end is a lost
    request. A redirect or a retry has its request's meta, and gives the ticket back in its place.
    """

    def __init__(
        self,
        crawler: Crawler,
        provenance: Provenance,
        router: Router,
        retries: RetryQueue,
        resume: Resume,
    ) -> None:
        self._crawler, self._provenance, self._router = crawler, provenance, router
        self._retries, self._resume = retries, resume
        self._longest_url = crawler.settings.getint("URLLENGTH_LIMIT")
        self._numbers = count(1)
        self._tickets: dict[int, tuple[Request, Miss | None]] = {}
        #: By URL, the ticket of the last download that has an errback.
        self._watched: dict[str, int] = {}
        #: By URL, the failures that the spider has yet to see, and may answer with a retry.
        self._failures: dict[str, list[_Failure]] = {}
        #: Weak, so that requests which went to a queue on disk or in Redis drop out.
        self._queued: WeakSet[Request] = WeakSet()

    def yielded(self, request: Request) -> None:
        """Note a request on its way into the spider middlewares."""
        self._note_retry(request)
        if ROW_KEY in request.meta or rows_of(request) or 0 < self._longest_url < len(request.url):
            # The spider's own limits will say the same tomorrow. A row of ours must not be lost.
            self._issue(request, Miss(_BY_SPIDER_MIDDLEWARE, ROW_KEY in request.meta))

    def scheduled(self, request: Request) -> None:
        """Note a request that has passed them, or that comes from a redirect."""
        had_ticket = self.arrived(request)
        # First, or a second link to a page that has just failed would pass for its retry.
        self._note_retry(request)
        if _is_unfiltered(request):
            skip_duplicate_filter(request)
        if is_offsite(self._crawler, request):
            if had_ticket:
                self._list(request, _OFFSITE)
        elif self._is_repeat(request):
            self.dropped(request)
            raise IgnoreRequest("the crawl that this one retries has requested it")
        else:
            request.meta[TICKET_KEY] = _SCHEDULED
            self._queued.add(request)

    def dropped(self, request: Request) -> None:
        """List a duplicate, if a row or a redirected page is lost with it."""
        self._queued.discard(request)
        # Any other duplicate is just a second link to a page.
        if "redirect_urls" in request.meta or rows_of(request):
            self._list(request, _DUPLICATE)

    def downloading(self, request: Request) -> None:
        """Note a request on its way into the downloader middlewares."""
        if _is_unfiltered(request):
            restore_offsite_filter(request)
        self._queued.discard(request)
        # What a spider downloads past the scheduler is its own affair.
        if request.meta.get(TICKET_KEY) == _SCHEDULED:
            # A row has our errback for all else.
            is_row = ROW_KEY in request.meta
            self._issue(request, _BY_CLOSING if is_row else _BY_DOWNLOADER_MIDDLEWARE)
            if request.errback and not is_row:
                self._watched[request.url] = request.meta[TICKET_KEY]

    def downloaded(self, request: Request) -> bool:
        """Note a request that has passed them, and tell whether its failure is to be listed here.

        A row keeps its ticket until it is joined or listed, as a forced stop calls no errback.
        """
        return ROW_KEY not in request.meta and self.arrived(request)

    def arrived(self, request: Request) -> bool:
        """Take a request's ticket back, and tell whether it had one."""
        number = request.meta.pop(TICKET_KEY, _SCHEDULED)
        holder, _ = self._tickets.pop(number, (None, None))
        if holder and self._watched.get(holder.url) == number:
            del self._watched[holder.url]
        return bool(holder)

    def failed(self, request: Request, miss: Miss) -> None:
        """Note that there is no page. It is listed once the spider has not asked for it again."""
        # The records of a whole category may hang on a page that has no strategy itself.
        may_hold_links = miss.is_temporary and request.meta.get("extract") is not False
        if strategy := self._strategy_of(request, or_links=may_hold_links):
            failure = _Failure(request, request.copy(), strategy, miss)
            self._failures.setdefault(request.url, []).append(failure)
            if len(self._failures) > PAGES_HELD:
                self._settle(next(iter(self._failures.values()))[0].request)

    def settle(self, request: Request) -> None:
        """List a failure. That of a page of links waits to see whether the crawl extracts."""
        if request.url in self._failures and (
            self._is_extracting or self._router.strategy_of(request)
        ):
            self._settle(request)

    def _settle(self, request: Request) -> None:
        failure = self._take(request.url, lambda other: other is request)
        if failure and (self._is_extracting or self._router.strategy_of(failure.copy)):
            self._retries.not_fetched(failure.copy, failure.strategy, failure.miss)

    def excuse(self, request: Request) -> None:
        """Forget a failure, as the callback extracts the response all the same."""
        self._take(request.url, lambda other: other is request)

    def close(self, reason: str, *, is_fatal: bool) -> None:
        """List the failures, the lost requests and those that are only in memory or in start()."""
        for failure in list(chain.from_iterable(self._failures.values())):
            self._settle(failure.request)
        for request, miss in self._tickets.values():
            if miss:
                self._list(request, miss)
        miss = Miss(f"the spider closed ({reason})", True)
        queued = list(filterfalse(self._resume.is_queued_on_disk, list(self._queued)))
        for request in chain(queued, self._resume.unstarted(queued)):
            # A retry must also go through the pages that only hold links.
            if strategy := self._strategy_of(request, or_links=is_fatal or self._is_extracting):
                self._retries.not_fetched(request, strategy, miss)

    @property
    def _is_extracting(self) -> bool:
        return self._provenance.has_extracted or self._resume.is_partial

    def _strategy_of(self, request: Request, *, or_links: bool) -> str | None:
        return self._router.strategy_of(request) or (LINKS if or_links else None)

    def _is_repeat(self, request: Request) -> bool:
        """Tell whether the crawl that this one retries has had the page."""
        # Two regions may have next pages at one address, so those are told apart by their rows.
        is_filtered = not (_passes_filter(request) or is_later_page(request))
        return is_filtered and self._resume.answered.was_earlier(request)

    def _issue(self, request: Request, miss: Miss) -> None:
        self.arrived(request)
        number = request.meta[TICKET_KEY] = next(self._numbers)
        self._tickets[number] = request, miss

    def _list(self, request: Request, miss: Miss) -> None:
        if strategy := self._router.strategy_of(request):
            self._retries.not_fetched(request, strategy, miss)

    def _note_retry(self, request: Request) -> None:
        """Forget the failure that this request tries again, if it is such a retry."""
        if not _passes_filter(request) or self._take(request.url, partial(asks_the_same, request)):
            return
        number = self._watched.get(request.url)
        if number and asks_the_same(request, self._tickets[number][0]):
            # It may yet arrive, so the ticket stays, with nothing to list.
            self._tickets[number] = self._tickets[number][0], None

    def _take(self, url: str, is_wanted: Callable[[Request], bool]) -> _Failure | None:
        failures = self._failures.get(url, [])
        for place, failure in enumerate(failures):
            if is_wanted(failure.request):
                del failures[place]
                if not failures:
                    del self._failures[url]
                return failure
        return None
