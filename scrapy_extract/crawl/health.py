"""What is wrong with a crawl, as sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from math import floor, inf

from scrapy_extract.crawl.follow import LINKS
from scrapy_extract.crawl.outcome import Outcome, Yield
from scrapy_extract.crawl.summary import counted, label_of
from scrapy_extract.crawl.tally import Tally

#: Below this many records, a half is lost by chance. Losing them all still counts.
_FEWEST_COMPARED = 4
#: A field that few records had comes and goes, as a former price does with a sale.
_USUAL_RATE = 0.5


@dataclass(frozen=True)
class Tolerance:
    #: The share of a strategy's requests that may fail.
    failed: float = 0
    #: The share by which records, or a field's fill rate, must fall to be a problem.
    fall: float = 0.5
    #: The hours within which the crawl must have started.
    hours: float = inf


def problems(outcome: Outcome, tolerance: Tolerance) -> Iterator[str]:
    age = datetime.now(timezone.utc) - datetime.fromisoformat(outcome.started)
    if age.total_seconds() > tolerance.hours * 3600:
        yield f"No crawl has started in the last {tolerance.hours:g} hours."
    if outcome.reason is None:
        yield "The crawl has not closed: it is still running, was killed, or could not start."
        return
    if outcome.reason != "finished":
        yield f"The crawl closed with the reason {outcome.reason!r}."
    elif outcome.leaves_unlisted:
        yield "The crawl left pages that no retry can fetch, as when start() raises an error."
    if outcome.has_gaps:
        yield "The run that this one completes left pages that no retry can fetch. Crawl afresh."
    if not any(own.total.records for own in outcome.strategies.values()):
        yield "The crawl gave no record."
    if outcome.delivery_errors:
        yield f"{counted(outcome.delivery_errors, 'error')} in pipelines or feeds; see the log."
    everything = sum(own.total.requests for own in outcome.strategies.values())
    for name, own in outcome.strategies.items():
        # Pages of links are counted only when they fail.
        requests = everything if name == LINKS else own.total.requests
        found = list(_failures(own.total, requests, tolerance))
        found += [*_faults(own), *shortfalls(own)] if name != LINKS else []
        if name in outcome.before:
            found += _falls(own, outcome.before[name], tolerance.fall)
        yield from (f"{label_of(name)}: {problem}." for problem in found)


def shortfalls(own: Yield) -> Iterator[str]:
    """Hold what a strategy delivered against its ``expect``."""
    given = own.items or own.total
    if given.records < own.expect.records:
        yield f"{counted(given.records, 'record')}, where {own.expect.records:,} are expected"
    for name, share in own.expect.filled.items():
        if given.rate(name) < share:
            rate = percent(given.rate(name))
            yield f"{name!r} is filled in {rate} of the records, where {percent(share)} is expected"


def percent(share: float) -> str:
    """Round down, so that a share just short of a limit does not read as the limit.

    >>> percent(0.9499), percent(0.95), percent(1)
    ('94.9%', '95%', '100%')
    """
    return f"{floor(round(share * 1000, 6)) / 10:g}%"


def _failures(total: Tally, requests: int, tolerance: Tolerance) -> Iterator[str]:
    if total.lost_pages > requests * tolerance.failed:
        yield f"{total.lost_pages:,} of {counted(requests, 'page')} failed or were not fetched"


def _faults(own: Yield) -> Iterator[str]:
    total = own.total
    if total.requests and not (total.records or total.filtered):
        yield f"no record from {counted(total.requests, 'page')}"
    elif total.records and own.items and not own.items.records:
        yield "all its records were rejected or dropped"
    for site, tally in own.sites.items():
        if total.records and tally.skipped_pages == tally.requests >= _FEWEST_COMPARED:
            yield f"none of the {tally.requests:,} requests to {site} gave a page"
        if tally.drifts:
            outcome = "with no repair" if tally.has_open_drift else "and was repaired"
            yield f"a drift was found on {site}, {outcome}"
    for name in total.never_filled(own.optional):
        yield f"the field {name!r} never matched in {counted(total.records, 'record')}"


def _falls(own: Yield, before: Yield, share: float) -> list[str]:
    falls = list(_fall(own.total, before.total, share))
    if own.items and before.items and not falls:
        counts = Tally(records=own.items.records), Tally(records=before.items.records)
        falls += _fall(*counts, share)
    # One shop of many can break and leave the totals almost as they were.
    for site, earlier in before.sites.items() if len(before.sites) > 1 else ():
        if site in own.sites or earlier.records >= _FEWEST_COMPARED:
            now = own.sites.get(site, Tally())
            falls += (f"on {site}, {fall}" for fall in _fall(now, earlier, share))
    return falls


def _fall(now: Tally, before: Tally, share: float) -> Iterator[str]:
    def has_fallen(new: float, old: float) -> bool:
        is_telling = before.records >= _FEWEST_COMPARED or not new
        return is_telling and share < 1 and new < old and new <= old * (1 - share)

    if has_fallen(now.records, before.records):
        yield f"the records fell from {before.records:,} to {now.records:,}"
    for name in before.filled if now.records else ():
        old, new = before.rate(name), now.rate(name)
        # On a site of a few pages, only a field that all had says anything.
        is_usual = old >= (_USUAL_RATE if before.records >= _FEWEST_COMPARED else 1)
        if is_usual and "." not in name and has_fallen(new, old):
            yield f"the fill rate of {name!r} fell from {percent(old)} to {percent(new)}"
