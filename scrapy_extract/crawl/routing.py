"""Which strategy a request is for, and whether it got a page to extract."""

import inspect
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK

from scrapy_extract.crawl.record_codec import ROW_KEY, records_of
from scrapy_extract.errors import ConfigError, PageError
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import breaks_off
from scrapy_extract.scrapy_internals import is_for_sitemap
from scrapy_extract.strategies.registry import Strategies

#: The meta key of a next page's place in its series of pages.
PLACE_KEY = "_extract_page"
#: The meta key of a request that is to pass the duplicate filter, and no other filter.
UNFILTERED_KEY = "_extract_unfiltered"
#: The meta key of the number by which a request is followed through the middlewares.
TICKET_KEY = "_extract_ticket"
#: The meta key of what earlier tries of a page have delivered.
RETRY_KEY = "_extract_retry"

#: The name under which a page with no strategy is listed, as records may hang on its links.
LINKS = "(links)"

#: The statuses below 500 after which a later try may still get the page.
_TEMPORARY_STATUSES = (401, 403, 407, 408, 425, 429)
_SITEMAP = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
#: A file is binary if more than this share of its first bytes are control characters.
_CONTROL_SHARE, _SNIFFED_BYTES = 0.02, 1000


class Miss(NamedTuple):
    """Why a request gave no page, and whether a later try may give one."""

    cause: str
    is_temporary: bool

    @classmethod
    def of_status(cls, status: int) -> "Miss":
        return cls(f"HTTP {status}", status >= 500 or status in _TEMPORARY_STATUSES)

    @classmethod
    def of_error(cls, error: object) -> "Miss":
        # robots.txt and allowed_domains will say the same tomorrow.
        if isinstance(error, IgnoreRequest | FileNotFoundError):
            return cls(str(error) or "a middleware ignored it", False)
        return cls(type(error).__name__, True)


NOT_A_PAGE = Miss("it is not a page", False)


def asked_url(request: Request) -> str:
    """Return the URL before any redirect."""
    return str(request.meta.get("redirect_urls", [request.url])[0])


def is_later_page(request: Request) -> bool:
    return PLACE_KEY in request.meta


def is_cut_off(request: Request, page: Page) -> bool:
    """Tell whether a next page's markup breaks off, where that of the page before did not."""
    return bool(request.meta.get(PLACE_KEY, {}).get("follows_a_whole_page")) and breaks_off(page)


def is_followed(request: Request) -> bool:
    return PLACE_KEY in request.meta or ROW_KEY in request.meta


def _asks_for_site_file(request: Request) -> bool:
    return is_for_sitemap(request) or urlsplit(request.url).path == "/robots.txt"


def is_site_file(request: Request, response: Response) -> bool:
    """Tell whether this is robots.txt or a sitemap."""
    return _asks_for_site_file(request) or (
        isinstance(response, TextResponse)
        and bool(_SITEMAP.match(response.body[:_SNIFFED_BYTES].decode("utf-8-sig", "ignore")))
    )


def is_success(response: Response) -> bool:
    return 200 <= response.status < 300


def is_page(response: Response) -> bool:
    """Tell whether this is neither an error page nor a binary file, whatever its label says."""
    if not is_success(response) or not isinstance(response, TextResponse):
        return False
    start = response.body[:_SNIFFED_BYTES].decode(response.encoding, "ignore")
    return not start.startswith("%PDF-") and (
        start.lstrip().startswith("<")
        or len(_CONTROL.findall(start)) <= len(start) * _CONTROL_SHARE
    )


def page_of(response: Response, max_bytes: int) -> Page:
    if 0 < max_bytes < len(response.body):
        raise PageError(f"the page is over EXTRACT_MAX_PAGE_BYTES, {max_bytes:,} bytes")
    return Page.from_response(response)


class Router:
    """Names the strategy under which a request is accounted for, before there is a response."""

    def __init__(self, strategies: Strategies, spider: Spider) -> None:
        self._strategies, self._spider = strategies, spider

    def strategy_of(self, request: Request) -> str | None:
        """Name the strategy that ``meta["extract"]``, a route or a carried row gives a request.

        Return LINKS for one that has none but may lead to records, and None for any other.
        """
        wish = request.meta.get("extract")
        if request.callback is NO_CALLBACK:
            return None
        if _asks_for_site_file(request) and not wish:
            return LINKS if RETRY_KEY in request.meta else None
        for url in (*request.meta.get("redirect_urls", ())[:1], request.url):
            with suppress(ConfigError, TimeoutError):
                if strategy := self._strategies.choose(url, wish):
                    return strategy.name
        if name := self.strategy_of_row(request):
            return name
        # Only an async callback can await extract().
        callback = inspect.unwrap(request.callback or self._spider.parse)
        is_async = inspect.iscoroutinefunction(callback) or inspect.isasyncgenfunction(callback)
        return LINKS if is_async or is_followed(request) or RETRY_KEY in request.meta else None

    def strategy_of_row(self, request: Request) -> str | None:
        """Name the strategy that made a record which the request carries."""
        names = (record.strategy for record in records_of(request))
        return next((name for name in names if name in self._strategies.by_name), None)

    def left_route(self, request: Request, chosen: str | None) -> str | None:
        """Name the strategy that a request had, if a redirect has led it to another or to none."""
        if "redirect_urls" not in request.meta or request.meta.get("extract") not in (None, True):
            return None
        with suppress(TimeoutError):
            meant = self._strategies.choose(asked_url(request))
            # The default strategy is for whatever has no route, so a route is no loss to it.
            if meant and meant.name != chosen:
                return None if chosen and meant.name == self._strategies.default else meant.name
        return None
