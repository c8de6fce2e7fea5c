"""Checking that appending to a feed is safe, and after the crawl that each feed was stored."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from scrapy_extract.errors import ConfigError
from scrapy_extract.exporters import CsvItemExporter

_BLOCK = 2**20
_PARAMETER = re.compile(r"%\((\w+)\)s")


def check_appended_feeds(crawler: Crawler) -> None:
    settings = crawler.settings
    exporters = settings.getwithbase("FEED_EXPORTERS")
    for uri, given in settings.getdict("FEEDS").items():
        name = _PARAMETER.sub(lambda it: str(getattr(crawler.spider, it[1], it[0])), str(uri))
        path = Path(file_uri_to_path(name) if name.startswith("file:") else name)
        is_plain = not given.get("overwrite") and not given.get("postprocessing")
        if exporters.get(given.get("format")) is CsvItemExporter and is_plain and path.is_file():
            _check_encoding(
                path, given.get("encoding", settings["FEED_EXPORT_ENCODING"]) or "utf-8"
            )


def unstored_feeds(settings: BaseSettings, stats: Mapping[str, Any]) -> int:
    def count(outcome: str) -> int:
        return sum(n for key, n in stats.items() if key.startswith(f"feedexport/{outcome}_count"))

    # A feed that cannot even be opened is counted neither way.
    feeds = settings.getdict("FEEDS").values() if stats.get("item_scraped_count") else ()
    due = sum(not (feed.get("item_classes") or feed.get("item_filter")) for feed in feeds)
    return max(count("failed"), due - count("success"))


def _check_encoding(path: Path, encoding: str) -> None:
    try:
        with path.open(encoding=encoding) as file:
            while file.read(_BLOCK):
                pass
    except UnicodeError:
        raise ConfigError(
            f"cannot append to {path}, as it is not all in {encoding}. Save it in that encoding, "
            "set FEED_EXPORT_ENCODING to its own, or name another file"
        ) from None
