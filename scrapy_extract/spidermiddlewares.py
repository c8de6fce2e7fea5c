"""The spider middleware, which adds a response's records to the callback's output."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import arg_to_iter

from scrapy_extract.crawl.paging import markup_in
from scrapy_extract.crawl.record_codec import ROW_KEY
from scrapy_extract.crawl.retry import Visit
from scrapy_extract.crawl.routing import Miss, is_page, page_of
from scrapy_extract.crawl.site.notes import Role, note_of
from scrapy_extract.crawl.tracker import refuses_response
from scrapy_extract.errors import FatalError, PageError
from scrapy_extract.extension import Extension, visit_of
from scrapy_extract.llm.model import Backlog
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.scrapy_internals import Callback, ContractOutputs, command_of

logger = get_logger(__name__)


class _SitemapError(Exception):
    """Takes a sitemap past the spider's callback, for which Scrapy has no other way."""


class ExtractSpiderMiddleware:
    """Passes a callback's output on, and then yields the records and the next page's request."""

    def __init__(self, extension: Extension) -> None:
        self._extension = extension
        self._backlog = extension.context.shared(Backlog)
        spider = extension.crawler.spider
        is_check = command_of(extension.crawler) == "check"
        self._contracts = ContractOutputs(spider, self.output_of) if spider and is_check else None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "ExtractSpiderMiddleware":
        return cls(Extension.of(crawler))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for entry in self._extension.resume.start(start):
            yield entry

    def process_spider_input(self, response: Response) -> None:
        if self._contracts and response.request:
            self._contracts.prepare(response.request)
        if response.request and (note := note_of(response.request)) and note.role == Role.SITEMAP:
            frontier = self._extension.frontier
            visit_of(response).requests += frontier.read(response.request, response, note)
            raise _SitemapError

    async def output_of(self, callback: Callback, response: Response) -> list[Any]:
        """Return a callback's output with the records, to a caller that passes no middleware."""
        output = None if _is_missing(callback) else _called(callback, response)
        return [entry async for entry in self.process_spider_output(response, output)]

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any] | None
    ) -> AsyncIterator[Any]:
        if response is None:
            # From Scrapy 2.20, the output of a failed download's errback comes this way too.
            async for entry in result or as_async_generator(()):
                if isinstance(entry, Request):
                    self._extension.tracker.yielded(entry)
                yield entry
            return
        visit = visit_of(response)
        try:
            # The links go first, as the page may wait for what their pages teach.
            for request in await self._links_on_site(response, visit):
                yield request
            if result is not None and visit.wants_callback:
                async for entry in result:
                    self._note_output(response, visit, entry)
                    yield self._passed_on(response, entry)
            if visit.is_due and visit.strategy:
                visit.is_due = False
                extractor = self._extension.extractor
                for record in await extractor.extract(response, visit.strategy, visit):
                    yield self._passed_on(response, record)
            while visit.requests:
                yield visit.requests.pop()
        finally:
            self._leave(response, visit)

    def process_spider_exception(
        self, response: Response | None, exception: Exception
    ) -> AsyncIterator[Any] | Iterable[Any] | None:
        if response is None:
            return None
        is_unset = isinstance(exception, NotImplementedError) and self._has_no_callback(response)
        if is_unset or isinstance(exception, _SitemapError):
            return self.process_spider_output(response, None)
        visit = visit_of(response)
        if response.request and is_page(response):
            self._note_failure(response.request, visit, exception)
        # The next page is wanted even so, and the error is still Scrapy's to log.
        while visit.requests and self._extension.crawler.engine:
            self._extension.crawler.engine.crawl(visit.requests.pop())
        self._leave(response, visit)
        return None

    async def _links_on_site(self, response: Response, visit: Visit) -> list[Request]:
        """Return the requests for a page's links, if the option ``site`` applies to it."""
        request, strategy = response.request, visit.strategy
        if not request or ROW_KEY in request.meta or not response.url.startswith("http"):
            return []
        note, own = note_of(request), strategy.name if strategy and strategy.site else ""
        if not (note.role != Role.SITEMAP if note else own) or not is_page(response):
            return []
        if not response.body.strip():
            return []
        try:
            reply = page_of(response, self._extension.context.config.max_page_bytes)
            markup = note and note.is_next and markup_in(reply)
            page = Page(markup, reply.url) if markup else reply
            page.on_reject, visit.page = lambda _: None, page if visit.is_due else None
            return await self._extension.frontier.follow(request, reply, page, own)
        except (PageError, FatalError):
            # The strategy meets the same error, and lists the page.
            visit.page = None
        except Exception as error:  # The page's own records are still wanted.
            logger.exception("Cannot read the links of %s", response.url)
            reject = Reject("more", f"its links could not be read ({type(error).__name__})")
            self._extension.crawl_stats.reject(note.strategy if note else own, response.url, reject)
        return []

    def _note_output(self, response: Response, visit: Visit, entry: Any) -> None:
        visit.has_output = True
        if not isinstance(entry, Request):
            visit.has_items = True
            if not (visit.has_records or isinstance(entry, Record)):
                self._extension.provenance.note_handmade(entry, visit.handmade)
        elif response.request and refuses_response(response.request, entry):
            # A better response is to come.
            visit.is_due = False
            self._extension.retries.take_back(visit)

    def _note_failure(self, request: Request, visit: Visit, exception: Exception) -> None:
        """List a page whose callback raised an error, unless nothing was lost with it."""
        is_closing = isinstance(exception, CloseSpider)
        due = visit.strategy.name if visit.strategy and visit.is_due else None
        if not (visit.strategy or visit.needs_rerun or visit.has_output):
            due = self._extension.router.strategy_of_row(request)
        # A callback that has given its items and then closes the spider has lost nothing.
        if is_closing and visit.has_output and not due:
            return
        cause = "closed the spider" if is_closing else f"raised {type(exception).__name__}"
        self._extension.extractor.callback_failed(request, visit, cause, due)
        if not (due or visit.strategy or visit.has_records or visit.handmade):
            miss = Miss(f"its links, as the callback {cause}", is_temporary=True)
            self._extension.tracker.failed(request, miss)

    def _passed_on(self, response: Response, entry: Any) -> Any:
        entry = self._extension.details.follow(response, entry)
        if isinstance(entry, Request):
            self._extension.tracker.yielded(entry)
        return entry

    def _leave(self, response: Response, visit: Visit) -> None:
        self._backlog.release(visit)
        self._extension.retries.settle(visit)
        if response.request:
            self._extension.tracker.settle(response.request)

    def _has_no_callback(self, response: Response) -> bool:
        spider = self._extension.crawler.spider
        callback = response.request and response.request.callback
        return _is_missing(callback or (spider and spider.parse))


def _is_missing(callback: object) -> bool:
    return getattr(callback, "__func__", None) is Spider.parse


async def _called(callback: Callback, response: Response) -> AsyncIterator[Any]:
    output = await ensure_awaitable(callback(response, **response.cb_kwargs))
    if not isinstance(output, AsyncIterator):
        output = as_async_generator(arg_to_iter(output))
    async for entry in output:
        yield entry
