"""Writing the report: one file, with nothing loaded from outside and no script."""

import json
from collections.abc import Mapping
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from scrapy_extract.changes.summary import move_of
from scrapy_extract.context import Event
from scrapy_extract.crawl.health import percent
from scrapy_extract.crawl.routing import LINKS
from scrapy_extract.crawl.stats import CrawlStats, StrategyStats, Tally
from scrapy_extract.crawl.summary import ends
from scrapy_extract.crawl.watch import Watch
from scrapy_extract.record import to_json
from scrapy_extract.runtime.files import write_text
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.runtime.redact import hide_keys
from scrapy_extract.schema.schema import declared_fields

logger = get_logger(__name__)
_CELL_LENGTH = 160
_SITES_SHOWN = 500
_NUMBERS = (int, float, Decimal)


class SiteHealth(NamedTuple):
    site: str
    strategy: str
    tally: Tally
    #: The fields that are due, each with its fill rate on this site, where that is not full.
    gaps: dict[str, float]
    #: The share that it gave of the values which its requests should have given.
    score: float


def worst_first(by_strategy: Mapping[str, StrategyStats]) -> list[SiteHealth]:
    """List the sites of a crawl of several, the least healthy first. One site gives no list."""
    sites = [
        _health(site, name, tally, counts)
        for name, counts in by_strategy.items()
        for site, tally in counts.sites.items()
        if tally.requests
    ]
    return sorted(sites, key=_rank) if len({health.site for health in sites}) > 1 else []


def _rank(health: SiteHealth) -> tuple[float, ...]:
    return health.score > 0, not health.tally.has_open_drift, health.score, -health.tally.requests


def _health(site: str, strategy: str, tally: Tally, counts: StrategyStats) -> SiteHealth:
    due = [name for name in counts.declared if name not in counts.optional]
    rates = {name: tally.rate(name) for name in due} if tally.records else {}
    fill = sum(rates.values()) / len(rates) if rates else 1
    gaps = {name: rates[name] for name in sorted(rates, key=rates.__getitem__) if rates[name] < 1}
    return SiteHealth(site, strategy, tally, gaps, fill * tally.good_pages / tally.requests)


def write_report(
    path: Path,
    crawl_stats: CrawlStats,
    stats: Mapping[str, Any],
    reason: str,
    watch: Watch | None = None,
) -> None:
    """Write the report. A failure is only logged, as the crawl itself is over."""
    environment = Environment(
        loader=PackageLoader("scrapy_extract.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: hide_keys(value) if isinstance(value, str) else value,
    )
    environment.filters |= {
        "cell": _cell,
        "number": "{:,}".format,
        "changes": _changes,
        "percent": percent,
        "ends": ends,
        "move": move_of,
        "points": _points,
    }
    html = environment.get_template("report.html").render(
        spider=watch.name if watch else crawl_stats.context.spider or "schema",
        watch=watch,
        closed_at=datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
        reason=reason,
        links=LINKS,
        sites_shown=_SITES_SHOWN,
        by_strategy=crawl_stats.by_strategy,
        sites=worst_first(crawl_stats.by_strategy),
        events=crawl_stats.context.events,
        stats=stats,
        records=stats.get("item_scraped_count", 0),
        unchanged=stats.get("extract/changes/unchanged", 0),
        pages=sum(counts.total.pages for counts in crawl_stats.by_strategy.values()),
        rejects=crawl_stats.rejected,
    )
    try:
        write_text(path, html)
    except OSError as error:
        logger.error("Cannot write the report to %s: %s", path, error)
    else:
        logger.info("Wrote the report to %s", path)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = to_json(value) if isinstance(value, list | dict) else str(getattr(value, "value", value))
    # A key that is cut short would no longer be known as one.
    text = hide_keys(text)
    return text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}…"


def _points(past: list[tuple[datetime, Any]]) -> list[tuple[float, float]]:
    """Place a number's values in a chart of 100 by 20, with a step for each crawl."""
    values = [(at, float(it)) for at, (_, it) in enumerate(past) if type(it) in _NUMBERS]
    low, high = min(it for _, it in values), max(it for _, it in values)
    width, height = len(past) - 1 or 1, high - low or 1
    return [(round(at * 100 / width, 1), round((high - it) * 20 / height, 1)) for at, it in values]


def _changes(event: Event) -> list[tuple[str, str, str]]:
    """List each field with its old and its new selector."""
    old, new = _selectors(event.old), _selectors(event.new)
    return [(name, old.get(name, ""), new.get(name, "")) for name in old | new] if new else []


def _selectors(schema: Mapping[str, Any]) -> dict[str, str]:
    found = {"(records)": str(schema["baseSelector"])} if "baseSelector" in schema else {}
    for field in declared_fields(schema):
        details = [
            f"{key}: {field[key]}"
            for key in ("source", "column", "attribute", "pattern", "jmespath", "expression")
            if key in field
        ]
        selector = field.get("selector", "")
        if not isinstance(selector, str):
            selector = json.dumps(selector) if selector else "(none)"
        found[field["name"]] = "\n".join(filter(None, [selector, *details]))
    return found
