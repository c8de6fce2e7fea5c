"""The extension that owns a crawl's strategies, and ``extract()``."""

from collections import Counter
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import Settings
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro

from scrapy_extract.context import Context, IsWanted
from scrapy_extract.crawl.details import Details
from scrapy_extract.crawl.extractor import Extractor
from scrapy_extract.crawl.health import OutcomeFile, shortfalls, unstored_feeds
from scrapy_extract.crawl.record_codec import ROW_KEY
from scrapy_extract.crawl.resume import Resume
from scrapy_extract.crawl.retry import RetryQueue, Visit
from scrapy_extract.crawl.routing import RETRY_KEY, Router, is_page, is_success
from scrapy_extract.crawl.site.coverage import Coverage
from scrapy_extract.crawl.site.frontier import Frontier
from scrapy_extract.crawl.site.switches import ignore_switches
from scrapy_extract.crawl.stats import CrawlStats
from scrapy_extract.crawl.summary import counted, log_summary, model_usage
from scrapy_extract.crawl.tracker import Tracker
from scrapy_extract.crawl.watch import Watch
from scrapy_extract.errors import ConfigError, ExtractError, FatalError, PageError
from scrapy_extract.exporters.feeds import check_feeds
from scrapy_extract.items import Provenance
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Record
from scrapy_extract.runtime.files import project_path, shown
from scrapy_extract.runtime.log import get_logger, print_error
from scrapy_extract.scrapy_internals import command_of, hide_traceback, requests_under_way
from scrapy_extract.settings import is_wanted
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.registry import Strategies

logger = get_logger(__name__)

#: These commands only show a response, so extracting it could only cost money.
_SHOWING = ("shell", "fetch")
#: These try a callback, and must leave the state of the real crawls alone.
_TRYING = ("parse", "check")

# Keyed by request, which survives response.replace(). Meta would have to be picklable.
_visits: WeakKeyDictionary[Request, tuple["Extension", Visit]] = WeakKeyDictionary()


def visit_of(response: Response) -> Visit:
    """Return what is known of a response, which is nothing if it passed no middleware of ours."""
    if response.request and response.request in _visits:
        return _visits[response.request][1]
    return Visit(response.url)


async def extract(response: Response, strategy: str | None = None) -> list[Record]:
    """Return a response's records by the named strategy, or by the one that it was given.

    The response is then not extracted by itself: yield the records that you want.
    """
    if not response.request or response.request not in _visits:
        raise ConfigError(
            "extract() needs a response from a crawl with scrapy_extract.Addon in ADDONS, "
            "and EXTRACT_STRATEGY or EXTRACT_STRATEGIES set"
        )
    extension, visit = _visits[response.request]
    visit.is_due, visit.needs_rerun = False, True
    strategies = extension.strategies
    chosen = strategies[strategy] if strategy else visit.strategy or strategies.choose(response.url)
    visit.strategy = visit.strategy or (None if strategy else chosen)
    if not chosen:
        raise ConfigError(
            f"no strategy applies to {response.url}; name one: extract(response, name)"
        )
    visit.has_records = extension.provenance.has_extracted = True
    extension.tracker.excuse(response.request)
    return await extension.extractor.extract(response, chosen, visit)


class Extension:
    """Reads the settings once, and joins the parts of a crawl to Scrapy's signals."""

    def __init__(self, crawler: Crawler, *, is_trial: bool = False) -> None:
        assert crawler.stats
        assert crawler.spider
        self.crawler, self.stats, settings = crawler, crawler.stats, crawler.settings
        self.context = context = Context(settings, crawler.spider.name, is_trial=is_trial)
        context.count, context.stop = self.stats.inc_value, self.stop
        context.fetch, context.fetch_again = self._fetch, self._fetch_again
        context.under_way = self._under_way
        self.provenance = Provenance()
        self.resume = Resume(crawler, context)
        self._is_crawl = not is_trial and not command_of(crawler)
        self._outcome = OutcomeFile(
            context.spider_folder if self._is_crawl else None,
            is_partial=self.resume.is_partial,
            is_retry=self.resume.is_retry,
        )
        self.strategies = Strategies(settings, context)
        context.run  # noqa: B018  (a store that cannot be reached stops the start)
        self.crawl_stats = CrawlStats(context, self.strategies.by_name.values())
        self.crawl_stats.send = partial(crawler.signals.send_catch_log, spider=crawler.spider)
        self.coverage = Coverage(self.strategies, self.crawl_stats, self.resume.answered)
        self.retries = RetryQueue(self.crawl_stats, self.resume, self.coverage)
        self.router = Router(self.strategies, crawler.spider)
        self.tracker = Tracker(crawler, self.provenance, self.router, self.retries, self.resume)
        self.frontier = Frontier(self.coverage, settings)
        self.extractor = Extractor(self.crawl_stats, self.retries, self.coverage)
        self.details = Details(
            self.strategies, self.crawl_stats, self.retries, self.tracker, self._extract_detail
        )
        self.watch: Watch | None = None
        # A command keeps a history only under a name that it was given.
        may_track = self._is_crawl or (context.config.history and not is_trial)
        if may_track and any(own.track for own in self.strategies.by_name.values()):
            self.watch = Watch(crawler, self.strategies, self.crawl_stats, self.resume)
            self.extractor.places = self.watch.places
            self.crawl_stats.on_page_reject = self.watch.places.rejected
        self._progress = create_looping_call(self._log_model_usage)
        crawler.signals.connect(self.spider_opened, signals.spider_opened)
        crawler.signals.connect(self._spider_idle, signals.spider_idle)
        crawler.signals.connect(self.spider_closed, signals.spider_closed)
        crawler.signals.connect(self._outcome.item_failed, signals.item_error)
        crawler.signals.connect(self._engine_stopped, signals.engine_stopped)
        crawler.signals.connect(ignore_switches, signals.response_downloaded)
        crawler.signals.connect(self.tracker.scheduled, signals.request_scheduled)
        crawler.signals.connect(self.tracker.dropped, signals.request_dropped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "Extension":
        command = command_of(crawler)
        try:
            if command not in (*_SHOWING, *_TRYING):
                check_feeds(crawler)
            if is_wanted(crawler.settings) and command not in _SHOWING:
                return cls(crawler, is_trial=command in _TRYING)
        # Scrapy would take NotConfigured as permission to crawl on, and extract nothing.
        except (ExtractError, NotConfigured) as error:
            if not command and is_wanted(crawler.settings):
                _note_failed_start(crawler)
            logger.error("Cannot start: %s", error)
            if crawler.settings.get("LOG_FILE") or not crawler.settings.getbool("LOG_ENABLED"):
                print_error(f"Cannot start: {error}")
            hide_traceback(failure := ConfigError(str(error)))
            raise failure from None
        raise NotConfigured

    @classmethod
    def of(cls, crawler: Crawler) -> "Extension":
        """Return the crawl's extension to another component, or turn that component off."""
        extension = crawler.get_extension(cls)
        if not extension:
            raise NotConfigured
        return extension

    def attach(self, request: Request, response: Response) -> Visit:
        """Start the visit of a response, with what an earlier try or run has done of it."""
        visit = Visit(response.url)
        _visits[request] = self, visit
        if is_success(response) and self.resume.is_repeat(request):
            visit.wants_callback = False
            request.meta["extract"] = False
        elif so_far := request.meta.get(RETRY_KEY):
            visit.carry_on(so_far)
            # A row's request still has an errback to meet. Any other's meta may be handed on.
            if ROW_KEY not in request.meta:
                del request.meta[RETRY_KEY]
        return visit

    def stop(self, error: FatalError) -> None:
        """Close the spider for an error that would spoil every further page."""
        if not self.context.fatal:
            self.context.fatal = error
            logger.error("Closing the spider (%s): %s", error.reason, error)
            assert self.crawler.engine
            deferred_from_coro(self.crawler.engine.close_spider_async(reason=error.reason))

    async def _extract_detail(
        self, response: Response, strategy: Strategy
    ) -> tuple[list[Record], str]:
        visit = visit_of(response)
        visit.is_due, visit.needs_rerun = False, True
        records = await self.extractor.extract(response, strategy, visit)
        return records, "" if visit.delivered else visit.why_empty

    async def _fetch(self, url: str) -> Response:
        assert self.crawler.engine
        try:
            response = await self.crawler.engine.download_async(Request(url, NO_CALLBACK))
        except Exception as error:  # Each download handler and middleware has its own errors.
            raise PageError(f"{url} cannot be fetched: {error}") from None
        if not is_page(response):
            raise PageError(f"{url} is not a page (HTTP {response.status})")
        return response

    def _fetch_again(self, is_wanted: IsWanted) -> None:
        assert self.crawler.engine
        for request in self.retries.release(is_wanted):
            self.crawler.engine.crawl(request)

    def _under_way(self) -> tuple[Counter[str], bool]:
        requests, is_full = requests_under_way(self.crawler)
        return Counter(site_of(request.url) for request in requests), is_full

    def spider_opened(self, spider: Spider) -> None:
        if any(strategy.detail for strategy in self.strategies.by_name.values()):
            self.details.open(spider)
        self.crawl_stats.open()
        self.resume.open(is_crawl=self._is_crawl)
        if self.watch:
            self.watch.open()
        self.retries.carry_over()
        interval = self.crawler.settings.getfloat("LOGSTATS_INTERVAL")
        if interval and model_usage(self.stats.get_stats()):
            self._progress.start(interval, now=False)

    def _spider_idle(self) -> None:
        if self.resume.next_turn() or (self.watch and self.watch.ask_for_unlinked()):
            raise DontCloseSpider

    def _engine_stopped(self) -> None:
        unstored = unstored_feeds(self.crawler.settings, self.stats.get_stats())
        self._outcome.feeds_failed(unstored)
        self.resume.settle(is_delivered=not unstored)
        if self.watch:
            self.watch.settle(is_delivered=not unstored)

    def _log_model_usage(self) -> None:
        if usage := model_usage(self.stats.get_stats()):
            logger.info("%s", usage)

    async def spider_closed(self, reason: str) -> None:
        if self._progress.running:
            self._progress.stop()
        if reason == "robotstxt_denied" and self.resume.is_partial:
            # Scrapy 2.20 says so if no start request got through, but an earlier run had those.
            reason = "finished"
        with self.resume.batch():
            self.retries.close()
            self.frontier.order.close()
            if not self.context.is_trial:
                self.tracker.close(reason, is_fatal=bool(self.context.fatal))
        for strategy in self.strategies.by_name.values():
            with suppress(FatalError):
                await strategy.close()
        if self.watch:
            self.watch.close(reason)
            self._outcome.feeds_failed(self.watch.counts["errors"])
        is_over = reason == "finished" and not self.resume.owes_pages
        self.context.close(finished=is_over)
        self.resume.close(finished=is_over)
        if not self.context.is_trial:
            self._sum_up(reason)

    def _sum_up(self, reason: str) -> None:
        stats = self.stats.get_stats()
        log_summary(
            self.crawl_stats, logger, is_partial=self.resume.is_partial, is_crawl=self._is_crawl
        )
        self._log_model_usage()
        if rejected := self.crawl_stats.rejected:
            path = shown(self.crawl_stats.rejects.path)
            logger.warning("%s written to %s", counted(rejected, "reject"), path)
        outcome = self._outcome.close(
            reason, self.crawl_stats.by_strategy, leaves_unlisted=self.resume.leaves_unlisted
        )
        for name, own in outcome.strategies.items():
            for shortfall in shortfalls(own):
                logger.error("Strategy %r falls short: %s", name, shortfall)
        with suppress(OSError):
            if self.crawl_stats.rejects.path.exists():
                self.crawl_stats.rejects.make_current()
        if self.context.config.report:
            from scrapy_extract.report.render import write_report

            report = project_path(self.context.config.report)
            write_report(report, self.crawl_stats, stats, reason, self.watch)


def _note_failed_start(crawler: Crawler) -> None:
    """Note that the crawl has not started, so ``check-crawl`` does not report the one before."""
    assert crawler.spider
    own = Settings({"EXTRACT_DIR": crawler.settings.get("EXTRACT_DIR")})
    OutcomeFile(Context(own, crawler.spider.name).spider_folder, is_partial=False)
