"""How a spider's last crawl went: ``health.json``, and the problems that it shows."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from math import floor, inf
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_extract.crawl.owed import Debts
from scrapy_extract.crawl.routing import LINKS
from scrapy_extract.crawl.stats import Tally, Yield
from scrapy_extract.crawl.summary import counted, label_of
from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import shown, write_text
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.strategies.options import Expectation

logger = get_logger(__name__)

FORMAT_VERSION = 1
FILE_NAME = "health.json"
#: Below this many records, a half is lost by chance. Losing them all still counts.
_FEWEST_COMPARED = 4
#: A field that few records had comes and goes, as a former price does with a sale.
_USUAL_RATE = 0.5


def _loaded(saved: Mapping[str, Any]) -> Yield:
    sites = {name: Tally.load(tally) for name, tally in saved["sites"].items()}
    items = saved["items"] and Tally.load(saved["items"])
    expect = Expectation(**saved["expect"])
    return Yield(Tally.load(saved["total"]), sites, items, saved["optional"], expect)


def _completed(own: Yield, earlier: Yield, *, is_mended: bool) -> Yield:
    """Add what the crawl gave that this one retried or resumed, if there is one."""

    def joined(own: Tally | None, other: Tally | None) -> Tally:
        other = other or Tally()
        # The pages that it had lost were this crawl's to fetch.
        kept = replace(other, pages=other.pages - other.failed_pages, failed_pages=0)
        kept.unfetched_pages, kept.drifts = 0, 0 if is_mended else other.drifts
        return Tally().add(own or Tally()).add(kept)

    sites = {
        name: joined(own.sites.get(name), earlier.sites.get(name))
        for name in earlier.sites | own.sites
    }
    items = (own.items or earlier.items) and joined(own.items, earlier.items)
    return Yield(joined(own.total, earlier.total), sites, items, own.optional, own.expect)


@dataclass
class Outcome:
    """How one crawl went."""

    started: str
    #: The close reason, or None for a crawl that is running, was killed, or could not start.
    reason: str | None = None
    strategies: dict[str, Yield] = field(default_factory=dict)
    #: The feeds that could not be stored, and the items that a pipeline raised an error on.
    delivery_errors: int = 0
    #: Whether it left pages that no retry can fetch, and whether a crawl that it completes did.
    leaves_unlisted: bool = True
    has_gaps: bool = False
    #: The strategies of the last crawl before it that finished.
    before: dict[str, Yield] = field(default_factory=dict)


def read_outcome(folder: Path) -> Outcome | None:
    """Return the last crawl's outcome in a spider's folder, or None if there was no crawl."""
    path = folder / FILE_NAME
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("version") > FORMAT_VERSION:
            raise ValueError("it comes from a newer scrapy-extract")
        for key in ("strategies", "before"):
            saved[key] = {name: _loaded(own) for name, own in saved[key].items()}
        return Outcome(**saved)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigError(f"cannot read {shown(path)}: {error}") from None


class OutcomeFile:
    """Writes ``health.json``: at the start too, so a crawl that never closes does not pass."""

    def __init__(self, folder: Path | None, *, is_partial: bool, is_retry: bool = False) -> None:
        self._folder, self._is_mended = folder, False
        self._outcome = Outcome(datetime.now(timezone.utc).isoformat(timespec="seconds"))
        # What a retry has taken stays owed if it is killed.
        self._outcome.leaves_unlisted = not is_retry
        try:
            last = folder and read_outcome(folder)
        except ConfigError as error:
            logger.error(
                "This crawl's health is not kept, and the file is left in place: %s", error
            )
            last = self._folder = None
        if last:
            is_whole = last.reason == "finished" and not (last.has_gaps or is_partial)
            self._outcome.before = last.strategies if is_whole else last.before
        if last and is_partial:
            self._outcome.strategies = last.strategies
            self._is_mended = last.reason == "extract_drift"
            self._outcome.has_gaps = last.has_gaps or last.leaves_unlisted
            self._outcome.delivery_errors = last.delivery_errors
        with suppress(OSError):
            self._write()

    def item_failed(self) -> None:
        self._outcome.delivery_errors += 1

    def feeds_failed(self, count: int) -> None:
        """Add the feeds that were not stored, which is known only after the spider has closed."""
        self._outcome.delivery_errors += count
        with suppress(OSError):
            if count:
                self._write()

    def close(self, reason: str, yields: Mapping[str, Yield], *, leaves_unlisted: bool) -> Outcome:
        earlier = self._outcome.strategies
        self._outcome.strategies = {
            name: _completed(own, earlier.get(name, Yield()), is_mended=self._is_mended)
            for name, own in yields.items()
        }
        self._outcome.reason, self._outcome.leaves_unlisted = reason, leaves_unlisted
        try:
            self._write()
        except OSError as error:
            logger.warning("Cannot write this crawl's health for check-crawl: %s", error)
        return self._outcome

    def _write(self) -> None:
        if self._folder:
            saved = {"version": FORMAT_VERSION, **vars(self._outcome)}
            write_text(self._folder / FILE_NAME, json.dumps(saved, default=vars))


@dataclass(frozen=True)
class Tolerance:
    #: The share of a strategy's requests that may fail.
    failed: float = 0
    #: The share by which records, or a field's fill rate, must fall to be a problem.
    fall: float = 0.5
    #: The hours within which the crawl must have started.
    hours: float = inf


def problems(outcome: Outcome, tolerance: Tolerance) -> Iterator[str]:
    """Yield a sentence for each thing that is wrong with a crawl."""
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
        if name != LINKS:
            found += [*_faults(own), *shortfalls(own)]
        if name in outcome.before:
            found += _falls(own, outcome.before[name], tolerance.fall)
        yield from (f"{label_of(name)}: {problem}." for problem in found)


def problems_of_other_runs(outcome: Outcome, debts: Debts, tolerance: Tolerance) -> Iterator[str]:
    """Yield a sentence for what a crawl has left, beyond the counts of its last run."""
    total = Tally()
    for own in outcome.strategies.values():
        total.add(own.total)
    if debts.entries > max(total.lost_pages, total.requests * tolerance.failed):
        yield f"The crawl still owes {counted(debts.entries, 'page')}. Run it with EXTRACT_RETRY."
    if debts.broken_runs:
        yield "Another run in this folder has not closed, or left pages that no retry can fetch."


def shortfalls(own: Yield) -> Iterator[str]:
    """Yield a phrase for each way in which a strategy gave less than its ``expect``."""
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
    if total.stopped_short > requests * tolerance.failed:
        yield f"it stopped short in {counted(total.stopped_short, 'place')}; see the rejects"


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
    for site, earlier in before.sites.items():
        if len(before.sites) > 1 and (site in own.sites or earlier.records >= _FEWEST_COMPARED):
            now = own.sites.get(site, Tally())
            falls += (f"on {site}, {fall}" for fall in _fall(now, earlier, share))
    return falls


def _fall(now: Tally, before: Tally, share: float) -> Iterator[str]:
    def has_fallen(new: float, old: float) -> bool:
        is_telling = before.records >= _FEWEST_COMPARED or not new
        return is_telling and share < 1 and new < old and new <= old * (1 - share)

    if has_fallen(now.records, before.records):
        yield f"the records fell from {before.records:,} to {now.records:,}"
    if not now.records:
        return
    for name in before.filled:
        old, new = before.rate(name), now.rate(name)
        # On a site of a few pages, only a field that all had says anything.
        is_usual = old >= (_USUAL_RATE if before.records >= _FEWEST_COMPARED else 1)
        if is_usual and "." not in name and has_fallen(new, old):
            yield f"the fill rate of {name!r} fell from {percent(old)} to {percent(new)}"


def unstored_feeds(settings: BaseSettings, stats: Mapping[str, Any]) -> int:
    """Count the feeds that Scrapy could not store."""

    def count(outcome: str) -> int:
        return sum(n for key, n in stats.items() if key.startswith(f"feedexport/{outcome}"))

    # A feed that cannot even be opened is counted neither way.
    feeds = settings.getdict("FEEDS").values() if stats.get("item_scraped_count") else ()
    due = sum(not (feed.get("item_classes") or feed.get("item_filter")) for feed in feeds)
    return max(count("failed_count") + count("conflicts"), due - count("success_count"))
