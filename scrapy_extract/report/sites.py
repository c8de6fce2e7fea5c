"""Each site's health, for the report of a crawl of many."""

from collections.abc import Mapping
from typing import NamedTuple

from scrapy_extract.crawl.stats import StrategyStats
from scrapy_extract.crawl.tally import Tally


class SiteHealth(NamedTuple):
    site: str
    strategy: str
    tally: Tally
    #: The fields that are due, each with its fill rate on this site, where that is not full.
    gaps: dict[str, float]
    #: The share that it gave of the values which its requests should have given.
    score: float


def worst_first(by_strategy: Mapping[str, StrategyStats]) -> list[SiteHealth]:
    """Give nothing for a crawl of one site, whose health is that of its strategies."""
    sites = [
        _health(site, name, tally, counts)
        for name, counts in by_strategy.items()
        for site, tally in counts.sites.items()
        if tally.requests
    ]
    sites.sort(
        key=lambda it: (it.score > 0, not it.tally.has_open_drift, it.score, -it.tally.requests)
    )
    return sites if len({it.site for it in sites}) > 1 else []


def _health(site: str, strategy: str, tally: Tally, counts: StrategyStats) -> SiteHealth:
    due = [name for name in counts.declared if name not in counts.optional]
    rates = {name: tally.rate(name) for name in due} if tally.records else {}
    fill = sum(rates.values()) / len(rates) if rates else 1
    gaps = {name: rates[name] for name in sorted(rates, key=rates.__getitem__) if rates[name] < 1}
    return SiteHealth(site, strategy, tally, gaps, fill * tally.good_pages / tally.requests)
