"""Scrapy's ``parse``, which prints only what the callback gives, with the records added."""

from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy.commands import parse
from scrapy.http import Response


class Command(parse.Command):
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
