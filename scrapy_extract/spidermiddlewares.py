"""The spider middleware, which adds a response's records to the callback's output."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from scrapy_extract.extension import Extension, Visit, visits
from scrapy_extract.llm.backlog import Backlog
from scrapy_extract.record import Reject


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
        visit = _visit_of(response) or Visit(self._extension)
        try:
            if result is not None and visit.wants_callback:
                async for entry in result:
                    yield entry
            if visit.is_due and visit.strategy:
                visit.is_due = False
                for record in await self._extension.extract(response, visit.strategy, visit):
                    yield record
        finally:
            self._backlog.release(visit)

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> AsyncIterator[Any] | Iterable[Any] | None:
        if isinstance(exception, NotImplementedError) and self._has_no_callback(response):
            return self.process_spider_output(response, None)
        visit = _visit_of(response)
        if visit and visit.is_due and visit.strategy:
            if isinstance(exception, CloseSpider):
                reason = "the callback closed the spider first"
            else:
                reason = f"the callback failed first, with {type(exception).__name__}"
            visit.is_due = False
            self._extension.fail(
                response,
                visit.strategy.name,
                Reject("page", reason),
                list(visit.delivered.elements()),
                rerun=True,
            )
            self._extension.ledger.page(visit.strategy.name, [], failed=True)
        self._backlog.release(visit or self)
        return None

    def _has_no_callback(self, response: Response) -> bool:
        spider = self._extension.crawler.spider
        callback = response.request and response.request.callback
        return getattr(callback or (spider and spider.parse), "__func__", None) is Spider.parse


def _visit_of(response: Response) -> Visit | None:
    return visits.get(response.request) if response.request else None
