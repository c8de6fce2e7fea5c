"""Scrapy's ``parse``, which prints only what the callback gives, with the records added."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.commands import parse
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.spiderloader import get_spider_loader
from w3lib.url import is_url

from scrapy_extract.commands.base import protect_real_crawls


class Command(parse.Command):
    settings: Settings

    def process_options(self, args: list[str], opts: Namespace) -> None:
        if self._has_strategy(args, opts):
            protect_real_crawls(self.settings)
        super().process_options(args, opts)

    def _has_strategy(self, args: list[str], opts: Namespace) -> bool:
        from scrapy_extract.settings import is_wanted, spider_settings

        loader = get_spider_loader(self.settings)
        if opts.spider:
            names = [opts.spider] if opts.spider in loader.list() else []
        else:
            names = [
                name
                for url in filter(is_url, args)
                for name in loader.find_by_request(Request(url))
            ]
        is_typed = any(option.startswith("EXTRACT_") for option in opts.set)
        return is_typed or any(is_wanted(spider_settings(self.settings, name)) for name in names)

    def run_callback(
        self,
        response: Response,
        callback: Callable[..., Any],
        cb_kwargs: dict[str, Any] | None = None,
    ) -> Any:
        from scrapy_extract.spidermiddlewares import ExtractSpiderMiddleware

        middleware = self.pcrawler.get_spider_middleware(ExtractSpiderMiddleware)
        if not middleware:
            return super().run_callback(response, callback, cb_kwargs)
        return super().run_callback(response, partial(middleware.output_of, callback))
