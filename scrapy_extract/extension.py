"""The extension that owns a crawl's strategies, and ``extract()``."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro

from scrapy_extract.config import Strategies
from scrapy_extract.context import Context
from scrapy_extract.encoding import digest
from scrapy_extract.errors import ConfigError, ExtractError, FatalError, PageError
from scrapy_extract.files import project_path
from scrapy_extract.ledger import Ledger
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject
from scrapy_extract.responses import is_page
from scrapy_extract.resume import RETRY_KEY, Resume
from scrapy_extract.settings import STRATEGY_SETTINGS, misspelt_settings
from scrapy_extract.startup import explain_failed_start
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.summary import model_usage, summarize

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Visit:
    """What is known of one response on its way through the crawl."""

    extension: "Extension"
    strategy: Strategy | None = None
    #: Whether the spider middleware is to run the strategy.
    is_due: bool = False
    #: Whether the callback's output is wanted. On a retry it may have been delivered before.
    wants_callback: bool = True
    #: Digests of the records that an earlier try delivered.
    delivered: Counter[str] = field(default_factory=Counter)
    is_owed: bool = False


# Keyed by request, which survives response.replace(). Meta would have to be picklable.
visits: WeakKeyDictionary[Request, Visit] = WeakKeyDictionary()


async def extract(response: Response, strategy: str | None = None) -> list[Record]:
    """Return a response's records by the named strategy, or by the one that it was given.

    The response is then not extracted by itself: yield the records that you want.
    """
    visit = visits.get(response.request) if response.request else None
    if not visit:
        raise ConfigError(
            "extract() needs a response from a crawl with scrapy_extract.Addon in ADDONS, "
            "and EXTRACT_STRATEGY or EXTRACT_STRATEGIES set"
        )
    visit.is_due = False
    chosen = (
        visit.extension.strategies[strategy]
        if strategy
        else visit.strategy or visit.extension.strategies.choose(response.url)
    )
    if not chosen:
        raise ConfigError(
            f"no strategy applies to {response.url}; name one: extract(response, name)"
        )
    return await visit.extension.extract(response, chosen, visit, by_callback=True)


class Extension:
    """Reads the settings once, runs strategies on responses, and keeps the account."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.stats
        self.crawler = crawler
        self.stats = crawler.stats
        self.context = Context(
            crawler.settings, crawler.spider.name if crawler.spider else crawler.spidercls.name
        )
        self.context.count = self.stats.inc_value
        self.context.stop = self.stop
        self.context.fetch = self._fetch
        self.strategies = Strategies(crawler.settings, self.context)
        self.ledger = Ledger(self.context, self.strategies.by_name.values())
        self.resume = Resume(crawler)
        self.context.run  # noqa: B018  (a store that cannot be reached stops the start)
        self._fatal: FatalError | None = None
        # Weak, so that requests which went to a queue on disk or in Redis drop out.
        self._queued: WeakSet[Request] = WeakSet()
        if self.context.config.retry:
            self.resume.retry_from(self.ledger.rejects.of_last_crawl())
        self._progress = create_looping_call(self._log_progress)
        crawler.signals.connect(self._spider_opened, signals.spider_opened)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)
        if not crawler.settings.get("JOBDIR"):
            crawler.signals.connect(self._enqueue, signals.request_scheduled)
            crawler.signals.connect(self.dequeue, signals.request_dropped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "Extension":
        if not is_wanted(crawler.settings):
            raise NotConfigured
        try:
            return cls(crawler)
        except ExtractError as error:
            raise explain_failed_start(error, crawler.settings) from None

    @classmethod
    def of(cls, crawler: Crawler) -> "Extension":
        """Give another component the crawl's extension, or turn that component off."""
        extension = crawler.get_extension(cls)
        if not extension:
            raise NotConfigured
        return extension

    async def extract(
        self, response: Response, strategy: Strategy, visit: Visit, *, by_callback: bool = False
    ) -> list[Record]:
        """Run a strategy. What goes wrong goes to the rejects, and never stops the callback."""
        rejects: list[Reject] = []
        records: list[Record] = []
        try:
            limit = self.context.config.max_page_bytes
            if 0 < limit < len(response.body):
                raise PageError(f"the page is over EXTRACT_MAX_PAGE_BYTES, {limit:,} bytes")
            page = Page.from_response(response)
            page.on_reject = rejects.append
            records = strategy.finish(page, await strategy.arun(page.narrow(strategy.scope)))
        except ExtractError as error:
            rejects.append(Reject("page", str(error)))
            if isinstance(error, FatalError):
                self.stop(error)
        except Exception as error:
            logger.exception("Strategy %r failed on %s", strategy.name, response.url)
            rejects.append(Reject("page", f"{type(error).__name__}: {error}"))
        failures = [reject for reject in rejects if reject.kind == "page"]
        delivered = (
            [digest(record).hex() for record in records] if failures or visit.delivered else []
        )
        for reject in rejects:
            if reject.kind == "page":
                owed = list((visit.delivered | Counter(delivered)).elements())
                self.fail(response, strategy.name, reject, owed, rerun=by_callback)
            else:
                self.ledger.reject(strategy.name, response.url, reject)
        if visit.delivered:
            earlier = visit.delivered.copy()
            records = [
                record
                for record, key in zip(records, delivered, strict=True)
                if not _take(earlier, key)
            ]
        self.ledger.page(strategy.name, records, failed=bool(failures))
        return records

    def fail(
        self,
        response: Response,
        strategy: str,
        reject: Reject,
        delivered: list[str],
        *,
        rerun: bool,
    ) -> None:
        """List a page that was not extracted whole, so that it can be tried again."""
        assert response.request
        visit = visits[response.request]
        retry = None if visit.is_owed else self.resume.owe(response.request, delivered, rerun=rerun)
        visit.is_owed = True
        if not self._fatal:
            logger.warning(
                "Strategy %r could not extract all of %s: %s", strategy, response.url, reject.reason
            )
        self.ledger.reject(strategy, response.url, reject, retry)

    def attach(self, request: Request) -> Visit:
        retry = request.meta.pop(RETRY_KEY, None)
        visit = visits[request] = Visit(self)
        if retry:
            visit.wants_callback, visit.delivered = retry["rerun"], Counter(retry["delivered"])
        if self.resume.is_repeat(request):
            visit.wants_callback = False
            request.meta["extract"] = False
        return visit

    def stop(self, error: FatalError) -> None:
        if not self._fatal:
            self._fatal = error
            logger.error("Closing the spider (%s): %s", error.reason, error)
            assert self.crawler.engine
            deferred_from_coro(self.crawler.engine.close_spider_async(reason=error.reason))

    async def _fetch(self, url: str) -> Response:
        assert self.crawler.engine
        try:
            response = await self.crawler.engine.download_async(Request(url, NO_CALLBACK))
        except Exception as error:  # Each download handler and middleware has its own errors.
            raise PageError(f"{url} cannot be fetched: {error}") from None
        if not is_page(response):
            raise PageError(f"{url} is not a page (HTTP {response.status})")
        return response

    def _enqueue(self, request: Request) -> None:
        self._queued.add(request)

    def dequeue(self, request: Request) -> None:
        self._queued.discard(request)

    def _spider_opened(self) -> None:
        self.ledger.open()
        interval = self.crawler.settings.getfloat("LOGSTATS_INTERVAL")
        if interval and model_usage(self.stats.get_stats()):
            self._progress.start(interval, now=False)

    def _log_progress(self) -> None:
        logger.info("%s", model_usage(self.stats.get_stats()))

    async def _spider_closed(self, reason: str) -> None:
        if self._progress.running:
            self._progress.stop()
        for request in list(self._queued) if self._fatal else ():
            self._list_unfetched(request, reason)
        for strategy in self.strategies.by_name.values():
            with suppress(FatalError):
                await strategy.close()
        stats = self.stats.get_stats()
        for level, line in summarize(self.ledger, stats):
            logger.log(level, "%s", line)
        self.context.close(finished=reason == "finished")
        self.resume.close(finished=reason == "finished")
        if self.ledger.rejects.path.exists():
            self.ledger.rejects.make_current()
        if self.context.config.report:
            from scrapy_extract.report.render import write_report

            write_report(project_path(self.context.config.report), self.ledger, stats, reason)

    def _list_unfetched(self, request: Request, reason: str) -> None:
        try:
            strategy = self.strategies.choose(request.url, request.meta.get("extract"))
        except (ConfigError, TimeoutError):
            strategy = None
        name = strategy.name if strategy else next(iter(self.strategies.by_name))
        earlier = request.meta.get(RETRY_KEY, {"delivered": [], "rerun": True})
        retry = self.resume.owe(request, earlier["delivered"], rerun=earlier["rerun"])
        self.ledger.reject(
            name,
            request.url,
            Reject("page", f"not fetched, as the spider closed ({reason})"),
            retry,
        )


def is_wanted(settings: Any) -> bool:
    """Tell whether the user set a strategy, or tried to."""
    meant = misspelt_settings(settings).values()
    return any(settings.get(name) or name in meant for name in STRATEGY_SETTINGS)


def _take(counts: Counter[str], key: str) -> bool:
    counts[key] -= 1
    return counts[key] >= 0
