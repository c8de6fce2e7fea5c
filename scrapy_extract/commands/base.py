"""What the commands share: reading sources through a real crawl."""

import sys
from abc import abstractmethod
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, ClassVar

from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from scrapy_extract.errors import ExtractError


class BaseCommand(ScrapyCommand):
    default_settings: ClassVar[dict[str, Any]] = {
        "LOG_LEVEL": "WARNING",
        "LOG_FORMAT": "%(levelname)s: %(message)s",
    }

    def run(self, args: list[str], opts: Namespace) -> None:
        if option := next((arg for arg in args if arg.startswith("-")), None):
            raise UsageError(f"unknown option {option}")
        try:
            self.execute(args, opts)
        except (ExtractError, OSError) as error:
            self.fail(str(error))

    @abstractmethod
    def execute(self, args: list[str], opts: Namespace) -> None: ...

    def fail(self, message: str) -> None:
        print(f"Error: {message}", file=sys.stderr)
        self.exitcode = 1


class SourcesCommand(BaseCommand):
    def add_report_option(self, parser: ArgumentParser) -> None:
        parser.add_argument("--report", metavar="FILE", help="write an HTML report to FILE")

    def crawl(
        self,
        sources: list[str],
        handle: Any,
        settings: dict[str, Any] | None = None,
        base: BaseSettings | None = None,
    ) -> Crawler:
        """Fetch the sources with the project's settings, and pass each response to ``handle``."""
        from scrapy_extract.commands.sources import SourcesSpider, source_urls

        assert self.settings is not None
        assert self.crawler_process
        if not sources:
            raise UsageError("give at least one URL, file or folder")
        urls = source_urls(sources)
        # A look at a few pages must not write to the project's feeds, databases or job.
        isolated: dict[str, Any] = {
            "ITEM_PIPELINES": {},
            "FEEDS": {},
            "JOBDIR": None,
            "SCHEDULER": "scrapy.core.scheduler.Scheduler",
        }
        isolated |= {
            "DUPEFILTER_CLASS": "scrapy.dupefilters.RFPDupeFilter",
            "TELNETCONSOLE_ENABLED": False,
        }
        isolated |= dict.fromkeys(("EXTRACT_STRATEGY", "EXTRACT_STRATEGIES", "EXTRACT_ROUTES"))
        if all(url.startswith("file:") for url in urls):
            # Files are read in order, and need no politeness.
            isolated |= {
                "CONCURRENT_REQUESTS": 1,
                "DOWNLOAD_DELAY": 0,
                "AUTOTHROTTLE_ENABLED": False,
            }
        crawler = self.crawler_process.create_crawler(SourcesSpider)
        crawler.settings.update(base or {})
        addons = crawler.settings.getdict("ADDONS")
        if not any("scrapy_extract" in str(addon) for addon in addons):
            isolated["ADDONS"] = addons | {"scrapy_extract.Addon": 500}
        for name, value in (isolated | (settings or {})).items():
            # Deleted first, as setting a dict would merge it with the project's.
            crawler.settings.pop(name, None)
            crawler.settings.set(name, value, priority="cmdline")
        self.crawler_process.crawl(crawler, urls=urls, handle=handle)
        self.crawler_process.start()
        if self.crawler_process.bootstrap_failed:
            self.exitcode = 1
        elif missed := len(urls) - getattr(crawler.spider, "handled", 0):
            self.fail(f"{missed} of {len(urls)} sources could not be read")
        return crawler

    def page_of(self, response: Any) -> Any:
        from scrapy_extract.crawl.responses import page_of
        from scrapy_extract.settings import Config

        assert self.settings is not None
        return page_of(response, Config.from_settings(self.settings).max_page_bytes)

    def fetch_pages(self, sources: list[str]) -> list[Any]:
        """Return a Page for each source, in the order given."""

        pages = {}

        async def keep(response: Any) -> list[Any]:
            pages[response.meta["position"]] = self.page_of(response)
            return []

        self.crawl(sources, keep)
        if self.exitcode:
            raise SystemExit(self.exitcode)
        return [pages[position] for position in sorted(pages)]


def typed_path(path: str) -> str:
    """A path on the command line starts from the current folder, if it is there."""
    return str(Path(path).absolute()) if len(path) < 250 and Path(path).exists() else path
