"""What the commands share: their settings, reading sources by a crawl, and writing a schema."""

import os
import warnings
from abc import abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from copy import copy
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, cast

from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings, default_settings
from scrapy.utils.conf import feed_process_params_from_cli

from scrapy_extract.commands.progress import Progress
from scrapy_extract.errors import ConfigError, ExtractError
from scrapy_extract.record import as_list
from scrapy_extract.runtime.files import write_text
from scrapy_extract.runtime.log import print_error, print_out
from scrapy_extract.scrapy_internals import has_failed_to_start
from scrapy_extract.settings import STRATEGY_SETTINGS, Config, spider_settings

#: The settings through which a command would overwrite, or use up, what real crawls keep.
_OF_REAL_CRAWLS = (
    "FEEDS FEED_URI JOBDIR LOG_FILE SCHEDULER SCHEDULER_PERSIST DUPEFILTER_CLASS "
    "EXTRACT_REPORT EXTRACT_RETRY"
).split()
#: Files are read in order, and need no politeness.
_FOR_FILES = {"CONCURRENT_REQUESTS": 1, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
#: A command opens no port.
NO_CONSOLES = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
#: The options of a strategy that follow links, and what they lead to.
FOLLOWING = {"next": "next pages", "detail": "detail pages", "site": "the rest of the site"}
_UNSET, _TYPED = SETTINGS_PRIORITIES["default"], SETTINGS_PRIORITIES["cmdline"]
ABOVE_TYPED = _TYPED + 1
_ROWS_SHOWN = 8
_CELL_WIDTH = 32


def protect_real_crawls(settings: BaseSettings) -> None:
    """Give Scrapy's defaults to the settings that name a project's feeds, log, report and queue.

    Call it before the command line is read, so that ``-s``, ``-o`` and ``--logfile`` still apply.
    """
    defaults = {name: getattr(default_settings, name, None) for name in _OF_REAL_CRAWLS}
    replace_settings(settings, defaults, _TYPED)


def restore_protection(settings: BaseSettings, protected: BaseSettings) -> None:
    """Protect a crawler's settings again, as a spider may have changed a dict of them in place."""
    replace_settings(settings, {name: protected.get(name) for name in _OF_REAL_CRAWLS}, _TYPED)


def replace_settings(settings: BaseSettings, values: Mapping[str, Any], priority: int) -> None:
    for name, value in values.items():
        # Deleted first, as setting a dict would merge it with the project's.
        settings.pop(name, None)
        settings.set(name, copy(value), priority)


class BaseCommand(ScrapyCommand):
    """A command that shows this package's errors as one line, with exit code 1."""

    default_settings: ClassVar[dict[str, Any]] = {
        "LOG_LEVEL": "WARNING",
        "LOG_FORMAT": "%(levelname)s: %(message)s",
        # Without it, Scrapy 2.20 adds a warning about this setting to a redirect loop's message.
        "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    }
    settings: Settings
    #: What ``-h`` shows after the command's name, and its line in the list of commands.
    usage: str
    summary: str

    def syntax(self) -> str:
        return self.usage

    def short_desc(self) -> str:
        return self.summary

    def process_options(self, args: list[str], opts: Namespace) -> None:
        protect_real_crawls(self.settings)
        super().process_options(args, opts)

    def run(self, args: list[str], opts: Namespace) -> None:
        if option := next((arg for arg in args if arg.startswith("-")), None):
            raise UsageError(f"unknown option {option}")
        try:
            self.execute(args, opts)
        except (ExtractError, OSError) as error:
            self.fail(str(error))

    @abstractmethod
    def execute(self, args: list[str], opts: Namespace) -> None: ...

    def add_feed_options(self, parser: ArgumentParser, what: str) -> None:
        parser.add_argument(
            "-o", "--output", metavar="FILE", action="append", help=f"append the {what} to FILE"
        )
        parser.add_argument(
            "-O", "--overwrite-output", metavar="FILE", action="append", help="write them to FILE"
        )

    def feeds_of(self, opts: Namespace) -> dict[str, Any]:
        """Return the feeds that ``-o`` and ``-O`` ask for, if any."""
        from scrapy_extract.addon import register_exporters

        if not (opts.output or opts.overwrite_output):
            return {}
        register_exporters(self.settings)
        feeds = feed_process_params_from_cli(
            self.settings, opts.output, overwrite_output=opts.overwrite_output
        )
        # From Scrapy 2.20, -o appends only with this. Not every remote storage can.
        for uri, feed in feeds.items():
            if opts.output and "://" not in uri:
                feed.setdefault("mode", "append")
        return feeds

    def fail(self, message: str) -> None:
        print_error(f"Error: {message}")
        self.exitcode = 1


class SourcesCommand(BaseCommand):
    """A command that reads URLs, files and folders."""

    def add_report_option(self, parser: ArgumentParser) -> None:
        parser.add_argument("--report", metavar="FILE", help="write an HTML report to FILE")

    def use_spider(self, name: str | None) -> None:
        """Add a spider's own settings to the project's, but for those that protect real crawls."""
        own = cast(Settings, spider_settings(self.settings, name))
        restore_protection(own, self.settings)
        self.settings = own

    def crawl(
        self, sources: list[str], handle: Any, settings: dict[str, Any] | None = None
    ) -> Crawler:
        """Fetch the sources, and pass each response to ``handle``.

        ``settings`` overrides those of the project and the command line.
        """
        from scrapy_extract.commands.sources import SourcesSpider, source_urls

        assert self.crawler_process
        if not sources:
            raise UsageError("give at least one URL, file or folder")
        urls, settings = source_urls(sources), settings or {}
        crawler = self.crawler_process.create_crawler(SourcesSpider)
        crawler.settings.update(self.settings)
        own: dict[str, Any] = {"ITEM_PIPELINES": {}, **NO_CONSOLES}
        own |= dict.fromkeys([*STRATEGY_SETTINGS, "EXTRACT_HISTORY"])
        if all(url.startswith("file:") for url in urls):
            own |= _FOR_FILES
        follows = any(map(settings.get("EXTRACT_STRATEGY", {}).get, FOLLOWING))
        if follows and self.settings.getpriority("ROBOTSTXT_OBEY") == _UNSET:
            # As in a new project.
            own["ROBOTSTXT_OBEY"] = True
        addons = crawler.settings.getdict("ADDONS")
        if not any("scrapy_extract" in str(addon) for addon in addons):
            own["ADDONS"] = addons | {"scrapy_extract.Addon": 500}
        # Scrapy applies the process's settings again, those of the command line too.
        replace_settings(crawler.settings, own | settings, ABOVE_TYPED)
        with Progress("0 pages", 0 if follows else len(urls)).shown() as progress:
            self.crawler_process.crawl(crawler, urls=urls, handle=handle, progress=progress)
            self.crawler_process.start()
        if has_failed_to_start(self.crawler_process):
            self.exitcode = 1
        elif missed := len(urls) - getattr(crawler.spider, "handled", 0):
            self.fail(f"{missed} of {len(urls)} sources could not be read")
        return crawler

    def page_of(self, response: Any) -> Any:
        from scrapy_extract.crawl.routing import page_of

        return page_of(response, Config.from_settings(self.settings).max_page_bytes)

    def fetch(self, sources: list[str]) -> list[Response]:
        """Return the response of each source that could be read, in the order given."""
        responses = {}

        async def keep(response: Response) -> list[Any]:
            self.page_of(response)  # It refuses a page that is too large.
            # A copy, as Scrapy 2.20 stops downloading while its own responses take much memory.
            responses[response.meta["position"]] = response.replace()
            return []

        self.crawl(sources, keep)
        return [responses[position] for position in sorted(responses)]

    def fetch_pages(self, sources: list[str]) -> list[Any]:
        """Return a Page for each source, or exit if one could not be read."""
        responses = self.fetch(sources)
        if self.exitcode:
            raise SystemExit(self.exitcode)
        return list(map(self.page_of, responses))


class SchemaCommand(SourcesCommand):
    """A command that writes a schema, and shows what it extracts from the sources."""

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        self.add_report_option(parser)
        parser.add_argument(
            "-o", "--output", metavar="FILE", required=True, help="write the schema to FILE"
        )

    @abstractmethod
    def make(
        self, args: list[str], opts: Namespace
    ) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:
        """Return the old schema if there is one, the new one, and the pages."""

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.context import Context, Event
        from scrapy_extract.crawl.stats import CrawlStats
        from scrapy_extract.schema.stored import schema_text
        from scrapy_extract.strategies.schema import SchemaStrategy

        being_read = (*args, *(vars(opts).get("example") or ()))
        if os.path.realpath(opts.output) in map(os.path.realpath, being_read):
            raise ConfigError("-o names a file that is being read; write the schema to another")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_error(f"Warning: {message}")
            old, new, pages = self.make(args, opts)
        write_text(Path(opts.output), schema_text(new))
        strategy = SchemaStrategy(new)
        crawl_stats = CrawlStats(Context(self.settings), [strategy])
        records = []
        for page in pages:
            records += (found := strategy.run(page))
            crawl_stats.page(strategy.name, page.url, found, empty_pages=not found)
        print_out(
            f"Wrote {opts.output}. Records: {len(records):,}. Pages: "
            f"{len(pages):,}.\n\n{_table(strategy.field_names(), records)}"
        )
        if opts.report:
            from scrapy_extract.report.render import write_report

            kind = "repair" if old else "learned"
            event = Event(kind, strategy.name, pages[0].url, opts.output, old, new)
            crawl_stats.context.announce(event)
            stats = {"item_scraped_count": len(records)}
            write_report(Path(opts.report), crawl_stats, stats, "finished")


def _table(names: list[str], records: list[Any]) -> str:
    """Lay out the first records in columns, with each field's fill count below."""
    rows = [[as_cell(record.get(name)) for name in names] for record in records[:_ROWS_SHOWN]]
    counts = (sum(record.is_filled(name) for record in records) for name in names)
    filled = [f"{count}/{len(records)} filled" for count in counts]
    return in_columns([names], rows, [filled])


def in_columns(*parts: list[list[str]]) -> str:
    """Lay out rows of cells, with a rule between their parts."""
    widths = [max(map(len, column)) for column in zip(*chain(*parts), strict=True)]
    rule = ["-" * width for width in widths]
    lines = [line for part in parts for line in (rule, *part)][1:]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def as_cell(value: Any) -> str:
    text = "" if value is None else ", ".join(map(str, as_list(value)))
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 1]}…"
