"""What the log says when the spider closes."""

import logging
import shlex
from collections.abc import Mapping
from typing import Any

from scrapy_extract.crawl.advice import with_advice
from scrapy_extract.crawl.routing import LINKS
from scrapy_extract.crawl.stats import CrawlStats, StrategyStats, Tally

_REASONS_SHOWN = 5
_NO_PAGE = "%s NEVER MATCHED a page: it ran on %s. Check the URLs and the routes."
_NO_RECORD = "%s NEVER MATCHED: no record in %s. See why with: %s"


def log_summary(
    crawl_stats: CrawlStats, logger: logging.Logger, *, is_partial: bool, is_crawl: bool
) -> None:
    """Log what each strategy gave and rejected, and what became of the schemas."""
    totals = [counts.total for counts in crawl_stats.by_strategy.values()]
    is_shut_out = any(own.requests for own in totals) and not any(own.pages for own in totals)
    for name, counts in crawl_stats.by_strategy.items():
        # A strategy may lack pages as an earlier run had them, or as those before them failed.
        is_due = not is_partial and (counts.total.requests or not is_shut_out)
        if name != LINKS and (counts.total.pages or is_due):
            options = ["--spider", crawl_stats.context.spider or "", "--strategy", name]
            explain = f"scrapy extract URL {shlex.join(options)} --explain"
            _log_records(name, counts, logger, explain if is_crawl else "--explain")
        _log_rejects(name, counts, logger)
        if counts.on_site:
            logger.info("%s: %s", label_of(name), left_on_site(counts))
    events = crawl_stats.context.events
    repaired = {(event.strategy, event.url) for event in events if event.kind == "repair"}
    for event in events:
        level = logging.INFO if event.kind == "learned" else logging.WARNING
        if event.kind == "drift" and (event.strategy, event.url) not in repaired:
            level = logging.ERROR
        logger.log(level, "Strategy %r, %s: %s", event.strategy, event.kind, event.message)


def model_usage(stats: Mapping[str, Any]) -> str | None:
    """Say what the model was asked and what that cost, or return None if the crawl uses none."""
    if "extract/llm/calls" not in stats:
        return None
    calls, hits, retries, sent, received = (
        stats.get(f"extract/llm/{key}", 0)
        for key in ("calls", "cache_hits", "retries", "input_tokens", "output_tokens")
    )
    dollars = stats.get("extract/llm/cost_usd")
    cost = "price unknown" if dollars is None else f"${dollars:.4f}"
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


def left_on_site(counts: StrategyStats) -> str:
    """Say what the crawl of a whole site did without."""
    shapes = breakdown(dict(counts.skipped_shapes.most_common(_REASONS_SHOWN)))
    words = {
        "other_pages": "other pages with no record",
        "passed_over": "pages passed over with no model call",
        "acting_links": "links not followed, as they may act",
        "skipped_links": f"links skipped, as their like brought nothing new ({shapes})",
    }
    return "; ".join(f"{word}: {n:,}" for key, word in words.items() if (n := counts.on_site[key]))


def _log_records(name: str, counts: StrategyStats, logger: logging.Logger, explain: str) -> None:
    total, label = counts.total, label_of(name)
    pages, records = counted(total.pages, "page"), counted(total.records, "record")
    if details := breakdown({"empty": total.empty_pages, "failed": total.failed_pages}):
        pages += f" ({details})"
    if total.filtered:
        pages += f", and {total.filtered:,} left out by 'where'"
    if total.good_pages < total.requests:
        logger.info("%s: %s", label, ends(total))
    limit = next((field for kind, field, _ in counts.reasons if kind == "more" and field), None)
    if limit and not total.records:
        logger.warning("%s: %s was reached before any page gave a record", label, limit)
    elif not total.pages:
        # Where requests failed, their rejects name the cause.
        if not total.requests:
            logger.warning(_NO_PAGE, label, pages)
    elif total.records:
        filled = ((field, count) for field, count in total.filled.items() if "." not in field)
        rates = ", ".join(f"{field} {count * 100 // total.records}%" for field, count in filled)
        kept = (counts.items or total).records
        given = counted(kept, "record") + f" (of {total.records:,} found)" * (kept != total.records)
        logger.info("%s: %s from %s. Filled: %s", label, given, pages, rates)
        for field in total.never_filled(counts.optional):
            logger.warning("%s: the field %r NEVER MATCHED in %s", label, field, records)
    elif total.filtered:
        logger.warning("%s: no record from %s", label, pages)
    else:
        logger.error(_NO_RECORD, label, pages, explain)


def _log_rejects(name: str, counts: StrategyStats, logger: logging.Logger) -> None:
    # One list that was cut short may lack more than all the other rejects hold.
    reasons = sorted(counts.reasons.most_common(), key=lambda entry: entry[0][0] != "more")
    for (kind, field, reason), count in reasons[:_REASONS_SHOWN]:
        url, raw = counts.examples[kind, field, reason]
        if kind == "empty":
            what = f"got no record from {counted(count, 'page')}"
        elif kind == "more":
            what = f"stopped short in {counted(count, 'place')}"
        else:
            what = f"withheld {counted(count, kind)}" + (f" of {field!r}" if field else "")
        example = f"{raw!r:.80} at {url}" if kind == "value" and raw is not None else url
        level = logging.ERROR if kind in ("page", "more") and not field else logging.WARNING
        line = f"{label_of(name)} {what}: {reason} (such as {example})"
        logger.log(level, "%s", with_advice(line, reason))
