"""How a spider's last crawl went, kept in ``health.json`` for ``scrapy check-crawl``."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from scrapy_extract.crawl.stats import StrategyStats
from scrapy_extract.crawl.tally import Tally
from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import shown, write_text
from scrapy_extract.strategies.expect import Expectation

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
FILE_NAME = "health.json"


@dataclass
class Yield:
    """What one strategy gave."""

    total: Tally = field(default_factory=Tally)
    sites: dict[str, Tally] = field(default_factory=dict)
    #: The records that passed the pipeline, if any reached it. A callback may keep them all.
    items: Tally | None = None
    optional: list[str] = field(default_factory=list)
    expect: Expectation = field(default_factory=Expectation)

    @classmethod
    def of(cls, counts: StrategyStats) -> "Yield":
        return cls(counts.total, dict(counts.sites), counts.items, counts.optional, counts.expect)

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> "Yield":
        sites = {name: Tally.load(tally) for name, tally in saved["sites"].items()}
        items = saved["items"] and Tally.load(saved["items"])
        expect = Expectation(**saved["expect"])
        return cls(Tally.load(saved["total"]), sites, items, saved["optional"], expect)

    def completing(self, earlier: "Yield", *, is_mended: bool) -> "Yield":
        """Add what the crawl gave that this one retried or resumed."""

        def joined(own: Tally | None, other: Tally | None) -> Tally:
            other = other or Tally()
            # The pages that it had lost were this crawl's to fetch.
            kept = replace(other, pages=other.pages - other.failed_pages, failed_pages=0)
            kept.unfetched_pages, kept.drifts = 0, 0 if is_mended else other.drifts
            return Tally().add(own or Tally()).add(kept)

        sites = {
            name: joined(self.sites.get(name), earlier.sites.get(name))
            for name in earlier.sites | self.sites
        }
        items = (self.items or earlier.items) and joined(self.items, earlier.items)
        return replace(self, total=joined(self.total, earlier.total), sites=sites, items=items)


@dataclass
class Outcome:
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
    path = folder / FILE_NAME
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("version") > FORMAT_VERSION:
            raise ValueError("it comes from a newer scrapy-extract")
        for key in ("strategies", "before"):
            saved[key] = {name: Yield.load(own) for name, own in saved[key].items()}
        return Outcome(**saved)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigError(f"cannot read {shown(path)}: {error}") from None


class OutcomeFile:
    """Written as the crawl starts too, so that one which never closes is not taken for sound."""

    def __init__(self, folder: Path | None, *, is_partial: bool) -> None:
        self._folder, self._earlier = folder, None
        self._outcome = Outcome(datetime.now(timezone.utc).isoformat(timespec="seconds"))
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
            self._earlier, self._outcome.strategies = last, last.strategies
            self._outcome.has_gaps = last.has_gaps or last.leaves_unlisted
            self._outcome.delivery_errors = last.delivery_errors
        with suppress(OSError):
            self._write()

    def item_failed(self) -> None:
        self._outcome.delivery_errors += 1

    def feeds_failed(self, count: int) -> None:
        """Feeds are stored while the spider closes, and may fail after the file is written."""
        self._outcome.delivery_errors += count
        with suppress(OSError):
            if count:
                self._write()

    def close(
        self, reason: str, by_strategy: Mapping[str, StrategyStats], *, leaves_unlisted: bool
    ) -> Outcome:
        yields = {name: Yield.of(counts) for name, counts in by_strategy.items()}
        if earlier := self._earlier:
            is_mended = earlier.reason == "extract_drift"
            for name in yields.keys() & earlier.strategies.keys():
                yields[name] = yields[name].completing(
                    earlier.strategies[name], is_mended=is_mended
                )
        self._outcome.reason, self._outcome.strategies = reason, yields
        self._outcome.leaves_unlisted = leaves_unlisted
        try:
            self._write()
        except OSError as error:
            logger.warning("Cannot write this crawl's health for check-crawl: %s", error)
        return self._outcome

    def _write(self) -> None:
        if self._folder:
            saved = {"version": FORMAT_VERSION, **vars(self._outcome)}
            write_text(self._folder / FILE_NAME, json.dumps(saved, default=vars))
