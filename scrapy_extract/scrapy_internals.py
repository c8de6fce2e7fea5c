"""Every use of a part of Scrapy that Scrapy does not document.

Each name here has a test of its own, so a release of Scrapy that changes one fails that test.
"""

import inspect
import logging
import re
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from functools import wraps
from http.cookiejar import Cookie
from types import MethodType
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from scrapy import Request, Spider
from scrapy.commands import parse
from scrapy.contracts import ContractsManager
from scrapy.crawler import Crawler, CrawlerRunnerBase
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exporters import BaseItemExporter, XmlItemExporter
from scrapy.http import Response
from scrapy.http.cookies import CookieJar, potential_domain_matches
from scrapy.settings import Settings
from scrapy.utils.asyncio import is_asyncio_available
from twisted.logger import globalLogBeginner

Callback = Callable[..., Any]
#: By a jar's key and a domain, the attributes of each cookie.
Cookies = dict[tuple[Any, str], list[dict[str, Any]]]

#: What Scrapy and its download handlers note in meta about one download.
_OF_ONE_DOWNLOAD = (
    "_dont_cache _httpcache_downloading cache_timestamp cached_response delayed download_latency "
    "playwright_page redirect_times redirect_ttl retry_times"
).split()
#: Scrapy notes more on a cookie than these, which differs between two runs.
_COOKIE_PARTS = inspect.signature(Cookie).parameters
_COMMAND_MODULE = re.compile(r"scrapy(?:_extract)?\.commands\.(\w+)")
_TWISTED_HEADING = "Unhandled error in Deferred:"


# Requests


def is_for_sitemap(request: Request) -> bool:
    """Tell whether a SitemapSpider will read the response as a sitemap."""
    return getattr(request.callback, "__name__", "") == "_parse_sitemap"


def notes_of_download(request: Request) -> tuple[list[str], list[str]]:
    """List the meta keys and the headers that a request got from its download, not its spider."""
    keys, headers = [*_OF_ONE_DOWNLOAD], ["If-None-Match", "If-Modified-Since"]
    # Where the spider names no slot, the downloader writes in the first host's name.
    urls = (request.url, *request.meta.get("redirect_urls", ()))
    if request.meta.get("download_slot") in {urlsplit(url).hostname or "" for url in urls}:
        keys += ("download_slot", "_download_slot_stamp")
    # The proxy came from a variable such as http_proxy.
    if request.meta.get("_scheme_proxy"):
        keys += ("proxy", "_auth_proxy", "_scheme_proxy")
        headers.append("Proxy-Authorization")
    return keys, headers


def requests_under_way(crawler: Crawler) -> tuple[list[Request], bool]:
    """List the requests whose responses will be scraped, and tell whether the scraper is full.

    A full scraper starts no download, so then only the responses that it has are listed.
    """
    assert crawler.engine
    slot = crawler.engine.scraper.slot
    assert slot
    requests = [*slot.active, *(request for _, request, _ in slot.queue)]
    downloads = crawler.engine.downloader.active
    is_busy = 0 < crawler.settings.getint("CONCURRENT_REQUESTS") <= len(downloads)
    is_full = crawler.engine.needs_backout() and not is_busy
    return requests if is_full else [*requests, *downloads], is_full


def rest_of_start(crawler: Crawler) -> Iterator[Any]:
    """Yield what ``start()`` and its middlewares still have, as far as that needs no waiting.

    From Scrapy 2.20, a spider that closes leaves it unread.
    """
    while crawler.engine and (start := crawler.engine._start):
        with closing(anext(start).__await__()) as steps:
            try:
                next(steps)
            except StopIteration as step:
                yield step.value
                continue
            except Exception:  # Its end, or an error of the spider's.
                pass
        return


def is_offsite(crawler: Crawler, request: Request) -> bool:
    """Tell whether Scrapy will drop a request for leading outside ``allowed_domains``."""
    spider = crawler.spider
    if request.dont_filter or request.meta.get("allow_offsite"):
        return False
    if not spider or not getattr(spider, "allowed_domains", None):
        return False
    offsite = crawler.get_downloader_middleware(OffsiteMiddleware)
    return bool(offsite and not offsite.should_follow(request, spider))


def skip_duplicate_filter(request: Request) -> None:
    """Let a request pass the duplicate filter. Call it on the signal ``request_scheduled``."""
    request.dont_filter = True


def restore_offsite_filter(request: Request) -> None:
    """Undo that before the download, where ``dont_filter`` would also lift ``allowed_domains``."""
    request.dont_filter = False


# Cookies


def copy_cookies(crawler: Crawler, request: Request | None = None) -> Cookies:
    """Copy the cookies of all jars, or those for a request's host in the request's jar.

    The copies never expire, as a crawl that goes on tomorrow is still to see today's region.
    """
    jars = _jars(crawler)
    if request:
        host = urlsplit(request.url).hostname or ""
        domains = potential_domain_matches(host) + potential_domain_matches(f"{host}.local")
        places = [(request.meta.get("cookiejar"), domain) for domain in domains]
    else:
        places = [(key, domain) for key, jar in jars.items() for domain in jar._cookies]
    return {
        (key, domain): [
            {name: own for name, own in vars(cookie).items() if name.lstrip("_") in _COOKIE_PARTS}
            | {"expires": None}
            for by_name in (jars[key]._cookies.get(domain, {}) if key in jars else {}).values()
            for cookie in by_name.values()
            if not cookie.is_expired()
        ]
        for key, domain in places
    }


def restore_cookies(crawler: Crawler, cookies: Cookies) -> None:
    """Put copied cookies in the place of those that the jars have for their domains."""
    if not crawler.get_downloader_middleware(CookiesMiddleware):
        return
    for (key, domain), copies in cookies.items():
        jar = _jars(crawler)[key]
        jar._cookies.pop(domain, None)
        for copy in copies:
            jar.set_cookie(Cookie(**{name.lstrip("_"): value for name, value in copy.items()}))


def _jars(crawler: Crawler) -> dict[Any, CookieJar]:
    middleware = crawler.get_downloader_middleware(CookiesMiddleware)
    return middleware.jars if middleware else {}


# Spiders and crawlers


def default_callback(spider: Spider) -> Callback:
    """Return what gets a response with no callback: a CrawlSpider's rules, or else ``parse``."""
    return spider.parse if type(spider)._parse is Spider._parse else spider._parse


def mutable_copy(settings: Settings) -> Settings:
    """Copy settings so that they can be changed, even if a crawler has frozen them."""
    copied = settings.copy()
    copied.frozen = False
    return copied


def command_of(crawler: Crawler) -> str | None:
    """Name the command that a crawler runs for, or return None for a real crawl.

    A command puts a ``start`` of its own in the place of the spider's.
    """
    if not crawler.spider:
        return "shell"
    match = _COMMAND_MODULE.fullmatch(crawler.spidercls.start.__module__)
    return match[1] if match else None


def apply_robots_to_all(crawler: Crawler) -> None:
    """Have robots.txt applied to every request that waits for it. Scrapy 2.19 checks only two."""
    if robots := crawler.get_downloader_middleware(RobotsTxtMiddleware):
        await_rules = robots.robot_parser

        async def rules_for(request: Request) -> Any:
            # A later waiter gets None from the shared Deferred, and the rules on asking again.
            return await await_rules(request) or await await_rules(request)

        robots.robot_parser = rules_for  # type: ignore[method-assign]


def hide_robots_traceback() -> None:
    """Log a robots.txt that cannot be fetched in one line. The page's own error names the cause."""

    def without_traceback(record: logging.LogRecord) -> bool:
        record.exc_info = None
        return True

    logging.getLogger(RobotsTxtMiddleware.__module__).addFilter(without_traceback)


def has_failed_to_start(process: CrawlerRunnerBase) -> bool:
    """Tell whether one of a process's crawlers raised an error before it could crawl."""
    return process.bootstrap_failed


def hide_traceback(error: Exception) -> None:
    """Keep the ``scrapy`` command from printing the traceback of an error that stops its start.

    The command is about to end. A program of the user's goes on, so its logging is left alone.
    """
    if "scrapy.cmdline" not in sys.modules:
        return
    last_line = f"{type(error).__name__}: {error}"

    def is_about_something_else(record: logging.LogRecord) -> bool:
        if record.exc_info and record.exc_info[1] is error:
            return False
        # Twisted writes its traceback into the message, under a heading of its own.
        message = record.getMessage()
        return last_line not in message and message.strip() != _TWISTED_HEADING

    for name in ("asyncio", "twisted", "scrapy.crawler"):
        logging.getLogger(name).addFilter(is_about_something_else)
    if not is_asyncio_available():
        # Until this is called, Twisted also prints each unhandled error to the terminal.
        globalLogBeginner.beginLoggingTo([], redirectStandardIO=False)


# Commands


class ParseCommand(parse.Command):
    """``scrapy parse``, with hooks around its spider, and the callback whose output it prints."""

    def wrap_spider(self, spider: type[Spider]) -> type[Spider]:
        """Return the class to run in the spider's place."""
        return spider

    def wrap_callback(self, crawler: Crawler, callback: Callback) -> Callback | None:
        """Return a function of the response to run in the callback's place, or None."""
        return None

    def start_parsing(self, url: str, opts: Namespace) -> None:
        assert self.spidercls
        self.spidercls = self.wrap_spider(self.spidercls)
        super().start_parsing(url, opts)

    def run_callback(
        self, response: Response, callback: Callback, cb_kwargs: dict[str, Any] | None = None
    ) -> Any:
        if wrapped := self.wrap_callback(self.pcrawler, callback):
            return super().run_callback(response, wrapped)
        return super().run_callback(response, callback, cb_kwargs)


class ContractOutputs:
    """Lets the contracts of ``scrapy check`` test what ``output_of`` makes of a method's output.

    A contract calls its method itself, where no middleware sees it, and may not await it. So
    ``output_of`` runs the method first, and the spider's method is replaced by one that returns
    that result.
    """

    def __init__(
        self, spider: Spider, output_of: Callable[[Callback, Response], Awaitable[list[Any]]]
    ) -> None:
        self._output_of = output_of
        self._outputs: WeakKeyDictionary[Response, list[Any] | Exception] = WeakKeyDictionary()
        self._methods: list[Callback] = []
        for name in ContractsManager(()).tested_methods_from_spidercls(type(spider)):
            self._methods.append(getattr(spider, name))
            setattr(spider, name, MethodType(self._replaying(self._methods[-1]), spider))

    def prepare(self, request: Request) -> None:
        """Make a contract's request run ``output_of`` before the contract."""
        checking = request.callback
        method = checking and inspect.unwrap(checking, stop=self._methods.__contains__)
        if not checking or method not in self._methods:
            return

        async def callback(response: Response, **arguments: Any) -> Any:
            try:
                self._outputs[response] = await self._output_of(method, response)
            except Exception as error:  # It is the contract's to report.
                self._outputs[response] = error
            return checking(response, **arguments)

        request.callback = callback

    def _replaying(self, method: Callback) -> Callback:
        @wraps(method)
        def replay(_: Spider, response: Response, *more: Any, **arguments: Any) -> Any:
            if response not in self._outputs:
                return method(response, *more, **arguments)
            if isinstance(output := self._outputs.pop(response), Exception):
                raise output
            return output

        return replay


# Exporters


def writer_options(exporter: BaseItemExporter) -> dict[str, Any]:
    """Return the options that an exporter has kept for its JSON encoder or its CSV writer."""
    return dict(exporter._kwargs)


class XmlExporter(XmlItemExporter):
    """Scrapy's XML exporter, with a hook for each element, however deep it is nested."""

    def prepare_element(self, tag: str, value: Any) -> tuple[str, Any]:
        """Return the tag and the value to write."""
        return tag, value

    def _export_xml_field(self, name: str, serialized_value: Any, depth: int) -> None:
        super()._export_xml_field(*self.prepare_element(name, serialized_value), depth)
