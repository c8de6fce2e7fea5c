"""Joining rows with their detail pages. Each row ends in the feed, or waits in the rejects."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import MethodType
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from scrapy_extract.crawl.follow import Follower
from scrapy_extract.crawl.record_codec import ROW_KEY, packed, unpacked
from scrapy_extract.crawl.retry import RetryQueue
from scrapy_extract.crawl.routing import (
    NOT_A_PAGE,
    RETRY_KEY,
    Miss,
    asked_url,
    is_later_page,
    is_page,
    is_success,
)
from scrapy_extract.crawl.stats import CrawlStats, Tally
from scrapy_extract.crawl.tracker import Tracker
from scrapy_extract.page.structure import may_lead_to
from scrapy_extract.record import Record, Reject
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.registry import Strategies
from scrapy_extract.values.convert import Conversion

#: These say something only of the price that they were read with.
_OF_A_PRICE = ("max_price", "regular_price", "currency")
_LAST_WORD_CUT = re.compile(r"\w*\W?(?:…|\.\.\.)$")
_LONGEST_NAME = 300
_AS_IT_IS = "its row is delivered as it is"
#: Gives a response's records by a strategy, and the reason for a lack of them that is not listed.
Extract = Callable[[Response, Strategy], Awaitable[tuple[list[Record], str]]]


def joined(row: Record, detail: Record) -> Record:
    """Join a row with a built-in record, keeping a price together with its currency."""
    whole = row | detail
    if row.is_filled("price") and "price" in detail and row["price"] != detail["price"]:
        priced = detail if detail.is_filled("price") else row
        whole.update({name: priced.get(name) for name in _OF_A_PRICE if name in whole})
    return whole


def is_replacement(request: Request, row: Record, detail: Record) -> bool:
    """Tell whether a link was redirected to a thing of another name, as for goods that are gone."""
    if _last_part(asked_url(request)) == _last_part(request.url):
        return False
    names = (row.get("title"), detail.get("name") or detail.get("title"))
    own, other = (_words(str(name or "")[:_LONGEST_NAME]) for name in names)
    return not (own <= other or other <= own)


def _last_part(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", _LAST_WORD_CUT.sub("", name).casefold()))


class Details:
    """Sends each row to its detail page, and joins the two when that page comes."""

    def __init__(
        self,
        strategies: Strategies,
        crawl_stats: CrawlStats,
        retries: RetryQueue,
        tracker: Tracker,
        extract: Extract,
    ) -> None:
        settings = crawl_stats.context.settings
        self._strategies, self._crawl_stats, self._retries = strategies, crawl_stats, retries
        self._tracker, self._extract, self._follower = tracker, extract, Follower(settings)
        self._longest_url = settings.getint("URLLENGTH_LIMIT")
        self._handlers: dict[str, Any] = {}

    def open(self, spider: Spider) -> None:
        """Set the methods ``_extract_detail`` and ``_extract_detail_failed`` on the spider.

        They are the callback and the errback of a detail page's request. JOBDIR, Redis and a
        retry store a callback by its name on the spider, so these names must never change.
        """

        async def _extract_detail(_: Spider, response: Response) -> list[Record]:
            return await self._merged(response)

        def _extract_detail_failed(_: Spider, failure: Failure) -> list[Record]:
            return self._failed(failure)

        for role, function in (("callback", _extract_detail), ("errback", _extract_detail_failed)):
            self._handlers[role] = MethodType(function, spider)
            setattr(spider, function.__name__, self._handlers[role])

    def follow(self, response: Response, entry: Any) -> Any:
        """Turn a record that has a detail page into the request for it."""
        strategy = (
            self._strategies.by_name.get(entry.strategy) if isinstance(entry, Record) else None
        )
        if not strategy or not strategy.detail or strategy.name in entry.followed:
            return entry
        row, link = entry.copy(), entry.get(strategy.detail_field)
        row.followed += (strategy.name,)
        origin = row.borrowed.get(strategy.detail_field, row.origin)
        (url,) = Conversion("url").apply([str(link or "")], origin, "", [])
        meta = {"extract": strategy.detail, ROW_KEY: packed(row)}
        with suppress(ValueError):  # Scrapy refuses some addresses, such as one with a bad port.
            if url and response.request and may_lead_to(response.url, url):
                request = self._follower.detail(response.request, url, meta, **self._handlers)
                if not 0 < self._longest_url < len(request.url):
                    return request
        reason = f"it is no link that can be requested, so {_AS_IT_IS}"
        reject = Reject("value", reason, link, strategy.detail_field)
        self._crawl_stats.reject(strategy.name, row.url, reject)
        return row

    async def _merged(self, response: Response) -> list[Record]:
        assert response.request
        request = response.request
        self._tracker.arrived(request)
        if not is_success(response):
            return self._not_fetched(request, Miss.of_status(response.status))
        if not is_page(response):
            return self._not_fetched(request, NOT_A_PAGE)
        strategy, row = self._strategies[request.meta["extract"]], unpacked(request.meta[ROW_KEY])
        records, why_none = await self._extract(response, strategy)
        if why_none:
            return self._as_it_is(request, why_none)
        lister = self._strategies.by_name.get(row.strategy)
        if not (strategy.has_own_fields and lister and lister.has_own_fields):
            return [row | record for record in records]
        if len(records) == 1 and is_replacement(request, row, records[0]):
            return self._as_it_is(request, "the link was redirected to a thing of another name")
        return [joined(row, record) for record in records]

    def _failed(self, failure: Failure) -> list[Record]:
        request, error = failure.request, failure.value  # type: ignore[attr-defined]
        self._tracker.arrived(request)
        if isinstance(error, HttpError):
            return self._not_fetched(request, Miss.of_status(error.response.status))
        return self._not_fetched(request, Miss.of_error(error))

    def _not_fetched(self, request: Request, miss: Miss) -> list[Record]:
        if miss.is_temporary:
            self._retries.not_fetched(request, request.meta["extract"], miss)
            return []
        self._crawl_stats.add(request.meta["extract"], asked_url(request), Tally(skipped_pages=1))
        return self._as_it_is(request, f"not fetched ({miss.cause})")

    def _as_it_is(self, request: Request, cause: str) -> list[Record]:
        """List the page as empty, and return its row for the feed unless that was delivered."""
        # The first page of several, or an earlier try, may have delivered the row.
        is_due = not is_later_page(request) and not request.meta.get(RETRY_KEY, {}).get("delivered")
        reject = Reject("empty", f"{cause}, so {_AS_IT_IS}" if is_due else cause)
        self._crawl_stats.reject_page(request.meta["extract"], request, reject)
        return [unpacked(request.meta[ROW_KEY])] if is_due else []
