"""What ``learn-schema`` and ``repair-schema`` share: writing a schema and showing its work."""

import os
import sys
import warnings
from abc import abstractmethod
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from scrapy_extract.commands.base import SourcesCommand
from scrapy_extract.errors import ConfigError

_ROWS_SHOWN = 8
_CELL_WIDTH = 32


class SchemaCommand(SourcesCommand):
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
        from scrapy_extract.runtime.files import write_text
        from scrapy_extract.schema.stored import schema_text
        from scrapy_extract.strategies.schema import SchemaStrategy

        being_read = (*args, *(vars(opts).get("example") or ()))
        if os.path.realpath(opts.output) in map(os.path.realpath, being_read):
            raise ConfigError("-o names a file that is being read; write the schema to another")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"Warning: {message}", file=sys.stderr
            )
            old, new, pages = self.make(args, opts)
        write_text(Path(opts.output), schema_text(new))
        strategy = SchemaStrategy(new)
        crawl_stats = CrawlStats(Context(self.settings), [strategy])
        records = []
        for page in pages:
            records += (found := strategy.run(page))
            crawl_stats.page(strategy.name, page.url, found, empty_pages=not found)
        print(
            f"Wrote {opts.output}. Records: {len(records):,}. Pages: "
            f"{len(pages):,}.\n\n{_table(strategy.field_names(), records)}"
        )
        if opts.report:
            from scrapy_extract.report.render import write_report

            crawl_stats.context.announce(
                Event(
                    "repair" if old else "learned",
                    strategy.name,
                    pages[0].url,
                    opts.output,
                    old,
                    new,
                )
            )
            write_report(Path(opts.report), crawl_stats, {}, "finished")


def _table(names: list[str], records: list[Any]) -> str:
    rows = [
        names,
        *([_cell(record.get(name)) for name in names] for record in records[:_ROWS_SHOWN]),
    ]
    rows.append(
        [
            f"{sum(record.is_filled(name) for record in records)}/{len(records)} filled"
            for name in names
        ]
    )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "  ".join(map(str.ljust, row, widths)).rstrip()
        for row in (rows[0], rule, *rows[1:-1], rule, rows[-1])
    )


def _cell(value: Any) -> str:
    text = (
        ""
        if value is None
        else ", ".join(map(str, value))
        if isinstance(value, list)
        else str(value)
    )
    # A page's text must not reach the terminal as an escape sequence.
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 1]}…"
