"""``scrapy changes``."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import AsyncIterator, Iterable
from contextlib import closing
from datetime import datetime
from os.path import commonprefix
from typing import Any

from scrapy import Spider
from scrapy.exceptions import UsageError

from scrapy_extract.commands.base import (
    ABOVE_TYPED,
    NO_CONSOLES,
    BaseCommand,
    as_cell,
    in_columns,
    replace_settings,
)
from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.log import print_error, print_out
from scrapy_extract.settings import spider_names, spider_settings

#: The project's components are for its own items.
_COMPONENTS = ("ADDONS", "EXTENSIONS", "ITEM_PIPELINES", "SPIDER_MIDDLEWARES")
_MINUTE = "%Y-%m-%d %H:%M"
#: The characters that are shown before the place where two texts differ.
_LEAD = 8


class _RowsSpider(Spider):
    """Hands rows to Scrapy's feed exports."""

    rows: Iterable[Any] = ()

    async def start(self) -> AsyncIterator[Any]:
        for row in self.rows:
            yield row


def day(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError:
        raise ArgumentTypeError("it must be a day, such as 2027-03-01") from None


class Command(BaseCommand):
    usage = "NAME [options]"
    summary = "Show what the last crawl of a tracked spider, or of --track NAME, has changed"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--since", metavar="DATE", type=day, help="take all crawls from a day, as in 2027-03-01"
        )
        self.add_feed_options(parser, "changes")

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.changes.history import History
        from scrapy_extract.context import Context

        if len(args) != 1:
            raise UsageError("give a spider's name, or the one that --track had")
        is_spider = args[0] in spider_names(self.settings)
        context = Context(spider_settings(self.settings, args[0] if is_spider else None))
        name = (is_spider and context.config.history) or args[0]
        with closing(context.ledger(name, may_create=False)) as ledger:
            history = History(ledger, name)
            if not (last := history.head.last):
                raise ConfigError(
                    f"no crawl is recorded under {name!r}. Crawl with the option 'track' or with "
                    "--track, and with the same EXTRACT_STORE"
                )
            crawls, when = [last], f"in the crawl of {history.began(last).astimezone():{_MINUTE}}"
            if opts.since:
                crawls = [own for own in range(1, last + 1) if history.began(own) >= opts.since]
                when = f"since {opts.since:{_MINUTE}}"
            rows = (row for crawl in crawls for _, row in history.rows(crawl))
            if feeds := self.feeds_of(opts):
                self._export(name, rows, feeds)
            elif last == 1:
                print_out(f"{name!r} has one crawl so far. That is the baseline, with no change.")
            else:
                _print(f"Changes in {name!r} {when}", list(rows), with_times=len(crawls) > 1)
            if history.head.is_empty:
                print_error("No crawl has given a record that can be tracked. Its log says why.")
            if unseen := history.head.unseen:
                print_error(f"Known records that the last crawl did not see: {unseen:,}.")
            if last < len(history.head.crawls):
                print_error("A later crawl is under way or was killed, and is left out.")

    def _export(self, name: str, rows: Iterable[Any], feeds: dict[str, Any]) -> None:
        from scrapy_extract.changes.history import COLUMNS
        from scrapy_extract.crawl.health import unstored_feeds
        from scrapy_extract.exporters.feeds import check_feeds

        assert self.crawler_process
        own: dict[str, Any] = {setting: {} for setting in _COMPONENTS}
        own |= {"FEEDS": feeds, "FEED_EXPORT_FIELDS": list(COLUMNS), "FEED_STORE_EMPTY": True}
        crawler = self.crawler_process.create_crawler(_RowsSpider)
        replace_settings(crawler.settings, own | NO_CONSOLES, ABOVE_TYPED)
        check_feeds(crawler)
        self.crawler_process.crawl(crawler, name=name, rows=rows)
        self.crawler_process.start()
        assert crawler.stats
        stats = crawler.stats.get_stats()
        if unstored_feeds(crawler.settings, stats) or stats.get("log_count/ERROR"):
            self.fail("the changes could not all be written")


def _differing(old: Any, new: Any) -> dict[str, str]:
    """Give the cells of two values. Long ones that start alike are shown from where they differ."""
    if as_cell(old) == as_cell(new) and old != new:
        shared = len(commonprefix([str(old), str(new)]))  # noqa: RUF071  (these are no paths)
        old, new = (f"…{str(value)[max(shared - _LEAD, 0) :]}" for value in (old, new))
    return {"old": as_cell(old), "new": as_cell(new)}


def _print(title: str, rows: list[dict[str, Any]], *, with_times: bool) -> None:
    from scrapy_extract.changes.summary import counts_of, in_words, move_of, rank

    print_out(f"{title}: {in_words(counts_of(rows))}.")
    lines = [
        {
            "seen": f"{row['seen'].astimezone():{_MINUTE}}" if with_times else "",
            **{key: as_cell(row[key]) for key in ("change", "name", "field")},
            **_differing(row["old"], row["new"]),
            "move": move_of(row),
            **{key: " ".join((row[key] or "").split()) for key in ("url", "doubt")},
        }
        for row in sorted(rows, key=lambda row: (row["seen"], rank(row)))
    ]
    if lines:
        titles = [key for key in lines[0] if any(line[key] for line in lines)]
        print_out(f"\n{in_columns([titles], [[line[key] for key in titles] for line in lines])}")
