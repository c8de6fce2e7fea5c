"""What the log says when the spider closes."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from scrapy_extract.crawl.routing import LINKS
from scrapy_extract.crawl.stats import CrawlStats, StrategyStats, Tally
from scrapy_extract.runtime.files import shown

_REASONS_SHOWN = 5


def summarize(
    crawl_stats: CrawlStats, stats: Mapping[str, Any], *, is_partial: bool
) -> Iterator[tuple[int, str]]:
    """Yield log levels and lines."""
    for name, counts in crawl_stats.by_strategy.items():
        # A crawl that completes an earlier one may have no page left for a strategy.
        if name != LINKS and (counts.total.pages or not is_partial):
            yield from _strategy(name, counts)
        yield from _withheld(name, counts)
    repaired = {
        (event.strategy, event.url)
        for event in crawl_stats.context.events
        if event.kind == "repair"
    }
    for event in crawl_stats.context.events:
        is_open = event.kind == "drift" and (event.strategy, event.url) not in repaired
        level = (
            logging.ERROR
            if is_open
            else logging.INFO
            if event.kind == "learned"
            else logging.WARNING
        )
        yield level, f"Strategy {event.strategy!r}, {event.kind}: {event.message}"
    if usage := model_usage(stats):
        yield logging.INFO, usage
    if withheld := sum(counts.reasons.total() for counts in crawl_stats.by_strategy.values()):
        yield (
            logging.WARNING,
            f"{counted(withheld, 'reject')} written to {shown(crawl_stats.rejects.path)}",
        )


def model_usage(stats: Mapping[str, Any]) -> str | None:
    if "extract/llm/calls" not in stats:
        return None
    calls, hits, retries, sent, received = (
        stats.get(f"extract/llm/{key}", 0)
        for key in ("calls", "cache_hits", "retries", "input_tokens", "output_tokens")
    )
    cost = (
        f"${stats['extract/llm/cost_usd']:.4f}"
        if "extract/llm/cost_usd" in stats
        else "price unknown"
    )
    return (
        f"Model: {counted(calls, 'call')} ({retries:,} retried), {counted(hits, 'cache hit')}, "
        f"{sent:,} tokens in, {received:,} out, {cost}"
    )


def label_of(strategy: str) -> str:
    return "Following links" if strategy == LINKS else f"Strategy {strategy!r}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def breakdown(counts: Mapping[str, int]) -> str:
    """List the counts that are not zero, each before its word."""
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def ends(tally: Tally) -> str:
    """Say how the requests ended.

    >>> ends(Tally(pages=5, empty_pages=1, unfetched_pages=2))
    '7 requests: 4 with records, 1 empty, 2 not fetched'
    """
    counts = {
        "with records": tally.good_pages,
        "empty": tally.empty_pages,
        "failed": tally.failed_pages,
        "not fetched": tally.unfetched_pages,
        "skipped": tally.skipped_pages,
    }
    parts = breakdown(counts)
    return counted(tally.requests, "request") + (f": {parts}" if parts else "")


def _strategy(name: str, counts: StrategyStats) -> Iterator[tuple[int, str]]:
    total = counts.total
    label = label_of(name)
    details = breakdown({"empty": total.empty_pages, "failed": total.failed_pages})
    pages = counted(total.pages, "page") + (f" ({details})" if details else "")
    if total.filtered:
        pages += f", and {total.filtered:,} left out by 'where'"
    if total.good_pages < total.requests:
        yield logging.INFO, f"{label}: {ends(total)}"
    if not total.pages:
        yield (
            logging.WARNING,
            f"{label} NEVER MATCHED a page: it ran on {pages}. Check the URLs and the routes.",
        )
    elif not total.records and total.filtered:
        yield logging.WARNING, f"{label}: no record from {pages}"
    elif not total.records:
        yield (
            logging.ERROR,
            f"{label} NEVER MATCHED: no record in {pages}. See why with: scrapy extract URL "
            f"--explain, and --schema FILE or --strategy {name}",
        )
    else:
        rates = ", ".join(
            f"{field} {count * 100 // total.records}%"
            for field, count in total.filled.items()
            if "." not in field
        )
        yield (
            logging.INFO,
            f"{label}: {counted(total.records, 'record')} from {pages}. Filled: {rates}",
        )
        for field in total.never_filled(counts.optional):
            yield (
                logging.WARNING,
                f"{label}: the field {field!r} NEVER MATCHED in {counted(total.records, 'record')}",
            )


def _withheld(name: str, counts: StrategyStats) -> Iterator[tuple[int, str]]:
    label = label_of(name)
    for key, count in counts.reasons.most_common(_REASONS_SHOWN):
        kind, withheld_field, reason = key
        url, raw = counts.examples[key]
        what = counted(count, "page" if kind == "empty" else kind) + (
            f" of {withheld_field!r}" if withheld_field else ""
        )
        example = f"{repr(raw)[:80]} at {url}" if kind == "value" and raw is not None else url
        verb = "got no record from" if kind == "empty" else "withheld"
        yield (
            logging.ERROR if kind == "page" else logging.WARNING,
            f"{label} {verb} {what}: {reason} (such as {example})",
        )
