"""Testing a spider's callbacks with no crawl."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_extract import signals
from scrapy_extract.downloadermiddlewares import ExtractDownloaderMiddleware
from scrapy_extract.errors import ConfigError
from scrapy_extract.extension import Extension
from scrapy_extract.pipelines import ExtractPipeline
from scrapy_extract.record import Reject
from scrapy_extract.runtime.blocking import wait_for
from scrapy_extract.scrapy_internals import default_callback, mutable_copy
from scrapy_extract.settings import is_wanted, settings_here
from scrapy_extract.spidermiddlewares import ExtractSpiderMiddleware

__all__ = ["Output", "run_callback"]


class Output(list[Any]):
    """A callback's Items and requests, in their order."""

    def __init__(self) -> None:
        #: What a crawl would have written to the rejects.
        self.rejects: list[Reject] = []

    @property
    def items(self) -> list[Any]:
        return [entry for entry in self if not isinstance(entry, Request)]

    @property
    def requests(self) -> list[Request]:
        return [entry for entry in self if isinstance(entry, Request)]


def run_callback(
    spider: Spider | type[Spider],
    response: Response,
    callback: Callable[..., Any] | str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
) -> Output:
    """Return what a crawl would make of a response, up to the project's own middlewares.

    The callback is that of the response's request, or ``parse``. The settings are the project's
    and the spider's, under ``settings``.
    """
    return wait_for(_run(_crawler(spider, settings or {}), response, callback))


def _crawler(spider: Spider | type[Spider], given: Mapping[str, Any]) -> Crawler:
    settings = mutable_copy(getattr(spider, "settings", None) or settings_here())
    settings.setdict(dict(given), priority="cmdline")
    crawler = Crawler(spider if isinstance(spider, type) else type(spider), settings)
    crawler.stats = MemoryStatsCollector(crawler)
    crawler.spider = spider.from_crawler(crawler) if isinstance(spider, type) else spider
    vars(crawler.spider).setdefault("crawler", crawler)
    vars(crawler.spider).setdefault("settings", crawler.settings)
    if not is_wanted(crawler.settings):
        raise ConfigError("no strategy is set; run the tests in the project, or pass settings=")
    return crawler


async def _run(
    crawler: Crawler, response: Response, callback: Callable[..., Any] | str | None
) -> Output:
    spider, output = crawler.spider, Output()
    assert spider

    def note(reject: Reject) -> None:
        output.rejects.append(reject)

    crawler.signals.connect(note, signals.rejected)
    extension = Extension(crawler, is_trial=True)
    # There is no engine. A fault that would close the spider is in the rejects.
    extension.context.stop, extension.context.fetch = lambda _: None, None
    extension.context.fetch_again = lambda _: None
    request = response.request or Request(response.url)
    extension.spider_opened(spider)
    chosen = callback or request.callback
    # A request from an earlier call has the methods of that call's spider.
    if isinstance(getattr(chosen, "__self__", None), Spider):
        chosen = getattr(spider, getattr(chosen, "__name__", ""), chosen)
    request = request.replace(
        callback=getattr(spider, chosen) if isinstance(chosen, str) else chosen
    )
    response, pipeline = response.replace(request=request), ExtractPipeline(extension)
    try:
        await ExtractDownloaderMiddleware(extension).process_response(request, response)
        run = request.callback or default_callback(spider)
        for entry in await ExtractSpiderMiddleware(extension).output_of(run, response):
            with suppress(DropItem):
                output.append(pipeline.process_item(entry))
    finally:
        await extension.spider_closed("finished")
    return output
