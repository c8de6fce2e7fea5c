"""Which ``scrapy`` command a crawler runs for."""

import re

from scrapy.crawler import Crawler

#: These only show a response, so extracting it could only cost money.
SHOWING = ("shell", "fetch")
#: These try a callback, and must leave the state of the real crawls alone.
TRYING = ("parse", "check")

_COMMAND_MODULE = re.compile(r"scrapy(?:_extract)?\.commands\.(\w+)")


def command_of(crawler: Crawler) -> str | None:
    """Give None for a crawl. A command puts a ``start`` of its own in the spider's place."""
    if not crawler.spider:
        return "shell"
    match = _COMMAND_MODULE.fullmatch(crawler.spidercls.start.__module__)
    return match[1] if match else None
