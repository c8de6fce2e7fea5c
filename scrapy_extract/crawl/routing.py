"""Which strategy a request is meant for, before there is a response."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.http.request import NO_CALLBACK

from scrapy_extract.crawl.follow import LINKS, RETRY_KEY, asked_url, is_followed
from scrapy_extract.crawl.responses import asks_for_site_file
from scrapy_extract.crawl.rows import records_of
from scrapy_extract.errors import ConfigError
from scrapy_extract.strategies.registry import Strategies


class Intent:
    def __init__(self, strategies: Strategies, spider: Spider, extract: Callable[..., Any]) -> None:
        self._strategies, self._spider, self._extract = strategies, spider, extract

    def of(self, request: Request) -> str | None:
        """Name the strategy, or give None for a request that no strategy waits for."""
        wish = request.meta.get("extract")
        if request.callback is NO_CALLBACK:
            return None
        if asks_for_site_file(request) and not wish:
            return LINKS if RETRY_KEY in request.meta else None
        for url in (*request.meta.get("redirect_urls", ())[:1], request.url):
            with suppress(ConfigError, TimeoutError):
                if strategy := self._strategies.choose(url, wish):
                    return strategy.name
        is_owed = is_followed(request) or RETRY_KEY in request.meta
        return self.by_callback(request) or (LINKS if is_owed else None)

    def by_callback(self, request: Request) -> str | None:
        """Name the strategy that its callback may call for, or that of a record which it gets."""
        rows = records_of(request)
        own = (row.strategy for row in rows if row.strategy in self._strategies.by_name)
        return self._named_in_callback(request) or next(own, None)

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

    def _named_in_callback(self, request: Request) -> str | None:
        """A callback that may await ``extract()`` mostly spells out its strategy's name."""
        callback = inspect.unwrap(request.callback or self._spider.parse)
        if not (inspect.iscoroutinefunction(callback) or inspect.isasyncgenfunction(callback)):
            return None
        code, known = getattr(callback, "__code__", None), getattr(callback, "__globals__", {})
        is_imported = "scrapy_extract" in known or any(it is self._extract for it in known.values())
        if not code or not is_imported:
            return None
        names = [name for name in self._strategies.by_name if name in code.co_consts]
        if not names and "extract" in code.co_names:
            names = list(self._strategies.by_name)
        return next(iter(names), None)
