"""``scrapy extract``."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from scrapy.exceptions import UsageError
from scrapy.http import Response

from scrapy_extract.commands.base import SourcesCommand
from scrapy_extract.commands.definition import add_strategy_options, definition_of, spiders_strategy
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.runtime.log import print_error, print_out

_FAILURES = re.compile(r"^extract/[^/]+/(?:failed_pages|unfetched_pages|stopped_short|errors)$")
_LIST_FILE = re.compile(r"(?!.*://).*\.(?:txt|[ct]sv|xlsx)", re.IGNORECASE)
_PRINTED = {
    "format": "jsonlines",
    "encoding": "utf-8",
    "mode": "append",
    "postprocessing": ["scrapy_extract.commands.sources.EscapeControls"],
}


class Command(SourcesCommand):
    usage = (
        "SOURCE... [--type NAME | --schema FILE | --regex NAMES | --fields NAMES | "
        "--strategy NAME_OR_JSON | --view NAME] [options]"
    )
    summary = "Extract records from URLs, files or folders of pages"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        self.add_report_option(parser)
        parser.add_argument(
            "--urls",
            metavar="FILE",
            action="append",
            default=[],
            help="take the sources from a text or CSV file, or from standard input for -",
        )
        parser.add_argument("--spider", metavar="NAME", help="use its settings and its strategy")
        add_strategy_options(parser)
        parser.add_argument(
            "--explain",
            action="store_true",
            help="show what each field matched, or where it stopped",
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="print tokens and cost, and call no model"
        )
        self.add_feed_options(parser, "records")

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.commands.url_list import read_url_list

        self.use_spider(opts.spider)
        sources = args + [source for name in opts.urls for source in read_url_list(name)]
        if opts.view:
            self._print_views(sources, opts)
            return
        if opts.spider:
            opts.strategy = spiders_strategy(opts, self.settings, sources)
        definition = definition_of(opts, self.settings)
        if opts.dry_run:
            self._print_estimate(sources, definition)
            return
        self._extract(sources, definition, opts)
        for name in filter(_LIST_FILE.fullmatch, args if self.exitcode else ()):
            print_error(f"{name} was read as a page. If it lists URLs, give it as --urls {name}")

    def _extract(self, sources: list[str], definition: dict[str, Any], opts: Namespace) -> None:
        from scrapy_extract.builtin.kinds import FINDERS
        from scrapy_extract.crawl.health import unstored_feeds
        from scrapy_extract.crawl.summary import counted, left_on_site
        from scrapy_extract.extension import Extension, extract, visit_of

        feeds = self.feeds_of(opts) or {"stdout:": _PRINTED}

        async def handle(response: Response) -> list[Any]:
            if definition.get("site") and not opts.explain:
                return []
            records = await extract(response)
            if opts.explain:
                _explain(response, records)
            elif not records and definition["type"] in FINDERS:
                why = visit_of(response).why_empty
                print_error(f"{response.url}: no {definition['type']} found{why and f' ({why})'}")
            return records

        settings: dict[str, Any] = {"EXTRACT_STRATEGY": definition, "FEEDS": feeds}
        settings["EXTRACT_HISTORY"] = opts.track
        if definition.get("track") and not opts.track:
            print_error("This run is added to no history. For that, give --track NAME.")
        if opts.report:
            settings["EXTRACT_REPORT"] = Path(opts.report).absolute()
        crawler = self.crawl(sources, handle, settings)
        if not getattr(crawler.spider, "handled", 0):
            return
        for counts in Extension.of(crawler).crawl_stats.by_strategy.values():
            if counts.on_site:
                print_error(f"On the site: {left_on_site(counts)}")
        if watch := Extension.of(crawler).watch:
            print_error(f"Changes in {watch.name!r}: {watch.summary}.")
        assert crawler.stats
        stats = crawler.stats.get_stats()
        has_failed = any(count and _FAILURES.search(key) for key, count in stats.items())
        is_stored = not unstored_feeds(crawler.settings, stats)
        if is_stored and sys.stderr.isatty() and "stdout:" not in feeds:
            written = counted(stats.get("item_scraped_count", 0), "record")
            print_error(f"Wrote {written} to {', '.join(feeds)}.")
        is_finished = stats["finish_reason"] == "finished"
        has_records = stats.get("item_scraped_count") or stats.get("extract/changes/unchanged")
        if has_failed or not (is_stored and is_finished and has_records):
            self.exitcode = 1

    def _print_estimate(self, sources: list[str], definition: dict[str, Any]) -> None:
        from scrapy_extract.commands.dry_run import Estimate, with_estimate
        from scrapy_extract.extension import Extension, extract

        if not (estimating := with_estimate(definition, self.settings)):
            print_out("This strategy calls no model: 0 tokens, $0.")
            return
        # Without the pipeline, no Item is built of the records that lack the model's fields.
        no_items = {"scrapy_extract.pipelines.ExtractPipeline": None}
        settings = {"EXTRACT_STRATEGY": estimating, "FEEDS": {}, "ITEM_PIPELINES": no_items}
        crawler = self.crawl(sources, extract, settings)
        if getattr(crawler.spider, "handled", 0):
            for strategy in Extension.of(crawler).strategies.by_name.values():
                if isinstance(strategy, Estimate):
                    print_out(strategy.summary())

    def _print_views(self, sources: list[str], opts: Namespace) -> None:
        from scrapy_extract.page.page import VIEWS

        if opts.view not in VIEWS:
            raise ConfigError(unknown("view", opts.view, VIEWS))
        if opts.output or opts.overwrite_output or opts.report:
            raise UsageError("--view prints to standard output; redirect it with >")

        async def handle(response: Response) -> list[Any]:
            view = self.page_of(response).view(opts.view, opts.scope)
            print_out(
                view if isinstance(view, str) else json.dumps(view, indent=2, ensure_ascii=False)
            )
            return []

        self.crawl(sources, handle)


def _explain(response: Response, records: list[Any]) -> None:
    from scrapy_extract.extension import visit_of
    from scrapy_extract.page.page import Page

    visit = visit_of(response)
    assert visit.strategy
    page = Page.from_response(response)
    page.on_reject = lambda _: None
    print_error("\n  ".join([response.url, *visit.strategy.explain(page, records)]))
