"""Refusing, before a crawl starts, a feed whose file cannot be written or appended to."""

import os
import re
from pathlib import Path

from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object
from w3lib.url import file_uri_to_path

from scrapy_extract.errors import ConfigError
from scrapy_extract.exporters.csv import CsvItemExporter
from scrapy_extract.exporters.xlsx import NO_APPENDING, XlsxItemExporter

_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:")
_PARAMETER = re.compile(r"%\((\w+)\)\d*[sd]")


def check_feeds(crawler: Crawler) -> None:
    """Raise ConfigError for a file that cannot be written, or that appending would spoil."""
    settings = crawler.settings
    by_format = settings.getwithbase("FEED_EXPORTERS")
    for uri, feed in settings.getdict("FEEDS").items():
        if _REMOTE.match(str(uri)):
            continue
        _check_writable(path := _first_file(str(uri), crawler))
        mode = feed.get("mode") or settings.get("FEED_MODE") or "append"
        if mode == "create" and "overwrite" not in feed and path.exists():
            raise ConfigError(
                f"cannot write to {path}: it exists, and the feed's mode is 'create'. Replace it "
                "with -O, or append to it with -s FEED_MODE=append"
            )
        is_appended = not feed.get("overwrite", mode != "append")
        if not is_appended or feed.get("postprocessing") or not path.is_file():
            continue
        exporter = by_format.get(feed.get("format") or path.suffix[1:])
        exporter = exporter and load_object(exporter)
        if exporter is CsvItemExporter:
            _check_encoding(path, feed.get("encoding", settings["FEED_EXPORT_ENCODING"]) or "utf-8")
        elif exporter is XlsxItemExporter and path.stat().st_size:
            raise ConfigError(NO_APPENDING.format(path))


def _first_file(uri: str, crawler: Crawler) -> Path:
    """Fill in those of a feed's parameters that are known before the crawl."""

    def filled(parameter: re.Match[str]) -> str:
        if parameter[1] == "batch_id":
            return parameter[0] % {"batch_id": 1}
        return str(getattr(crawler.spider, parameter[1], parameter[0]))

    name = _PARAMETER.sub(filled, uri)
    return Path(file_uri_to_path(name) if name.startswith("file:") else name)


def _check_writable(path: Path) -> None:
    # Scrapy makes the missing folders. Unlike Path.exists(), this raises no error in a closed one.
    nearest = next(filter(os.path.exists, (path, *path.absolute().parents)))
    if nearest.is_dir() == (nearest == path):
        kind = "a folder" if nearest == path else "no folder"
        raise ConfigError(f"cannot write to {path}, as {nearest} is {kind}")
    if not os.access(nearest, os.W_OK):
        raise ConfigError(f"cannot write to {path}: there is no permission for {nearest}")


def _check_encoding(path: Path, encoding: str) -> None:
    try:
        with path.open(encoding=encoding) as file:
            for _ in file:
                pass
    except UnicodeError:
        raise ConfigError(
            f"cannot append to {path}, as it is not all in {encoding}. Save it in that encoding, "
            "set FEED_EXPORT_ENCODING to its own, or name another file"
        ) from None
