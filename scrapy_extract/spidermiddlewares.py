"""The spider middleware, which adds a response's records to the callback's output."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from scrapy_extract.crawl.responses import is_page
from scrapy_extract.crawl.visit import Visit
from scrapy_extract.extension import Extension, visit_of
from scrapy_extract.llm.backlog import Backlog


class ExtractSpiderMiddleware:
    def __init__(self, extension: Extension) -> None:
        self._extension = extension
        self._backlog = extension.context.shared(Backlog)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "ExtractSpiderMiddleware":
        return cls(Extension.of(crawler))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for entry in self._extension.resume.start(start):
            yield entry

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any] | None
    ) -> AsyncIterator[Any]:
        visit = visit_of(response) or Visit(response.url)
        try:
            if result is not None and visit.wants_callback:
                async for entry in result:
                    # The callback has refused this response, and a better one is to come.
                    visit.is_due &= not _is_retry_of(response, entry)
                    visit.has_output = True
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
        self, response: Response, exception: Exception
    ) -> AsyncIterator[Any] | Iterable[Any] | None:
        if isinstance(exception, NotImplementedError) and self._has_no_callback(response):
            return self.process_spider_output(response, None)
        visit = visit_of(response) or Visit(response.url)
        if response.request and is_page(response):
            self._note_failure(response.request, visit, exception)
        # The next page is wanted even so, and the error is still Scrapy's to log.
        while visit.requests and self._extension.crawler.engine:
            self._extension.crawler.engine.crawl(visit.requests.pop())
        self._leave(response, visit)
        return None

    def _note_failure(self, request: Request, visit: Visit, exception: Exception) -> None:
        is_closing = isinstance(exception, CloseSpider)
        due = visit.strategy.name if visit.strategy and visit.is_due else None
        if not (visit.strategy or visit.needs_rerun or visit.has_output):
            due = self._extension.intent.by_callback(request)
        # A callback that has given its items and then closes the spider has lost nothing.
        if due or not (is_closing and visit.has_output):
            cause = "closed the spider" if is_closing else f"raised {type(exception).__name__}"
            self._extension.extractor.callback_failed(request, visit, cause, due)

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
        return getattr(callback or (spider and spider.parse), "__func__", None) is Spider.parse


def _is_retry_of(response: Response, entry: Any) -> bool:
    """Tell whether this is what Scrapy's ``get_retry_request`` makes of the response's request."""
    request = response.request
    if not isinstance(entry, Request) or not request or entry.url != request.url:
        return False
    return bool(entry.meta.get("retry_times", 0) > request.meta.get("retry_times", 0))
