"""Scrapy's ``parse``, which prints only what the callback gives, with the records added."""

from argparse import Namespace
from functools import partial

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings
from scrapy.spiderloader import get_spider_loader
from w3lib.url import is_url

from scrapy_extract.commands.base import protect_real_crawls, restore_protection
from scrapy_extract.scrapy_internals import Callback, ParseCommand
from scrapy_extract.settings import is_wanted, spider_settings


class Command(ParseCommand):
    settings: Settings
    _is_protected = False

    def process_options(self, args: list[str], opts: Namespace) -> None:
        self._is_protected = self._has_strategy(args, opts)
        if self._is_protected:
            protect_real_crawls(self.settings)
        super().process_options(args, opts)

    def _has_strategy(self, args: list[str], opts: Namespace) -> bool:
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

    def wrap_spider(self, spider: type[Spider]) -> type[Spider]:
        if not self._is_protected:
            return spider

        def update_settings(settings: BaseSettings) -> None:
            spider.update_settings(settings)
            restore_protection(settings, self.settings)

        return type(spider.__name__, (spider,), {"update_settings": staticmethod(update_settings)})

    def wrap_callback(self, crawler: Crawler, callback: Callback) -> Callback | None:
        from scrapy_extract.spidermiddlewares import ExtractSpiderMiddleware

        middleware = crawler.get_spider_middleware(ExtractSpiderMiddleware)
        return partial(middleware.output_of, callback) if middleware else None
