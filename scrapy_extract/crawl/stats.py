"""The counts of a crawl: what each strategy extracted, and what it rejected."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

from scrapy import Request

from scrapy_extract import signals
from scrapy_extract.context import Context, Event
from scrapy_extract.crawl.advice import advice_for
from scrapy_extract.crawl.record_codec import shown_row
from scrapy_extract.crawl.rejects import RejectsFile
from scrapy_extract.crawl.routing import asked_url
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Record, Reject, as_list, is_blank
from scrapy_extract.runtime.redact import hide_keys
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.options import Expectation

_MOST_NESTED_KEYS = 30
_SAMPLES, _SAMPLES_A_PAGE = 5, 2
_MAX_REASONS = 200
_MAX_SLICES = 60


@dataclass
class Tally:
    """The counts of a strategy, a site or a part of the crawl. Each is the stat of its name."""

    pages: int = 0
    empty_pages: int = 0
    failed_pages: int = 0
    unfetched_pages: int = 0
    skipped_pages: int = 0
    #: The lists and sites that had more, apart from those that the user's own limit cut.
    stopped_short: int = 0
    records: int = 0
    filtered: int = 0
    rejected: int = 0
    drifts: int = 0
    repairs: int = 0
    filled: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, records: list[Record], **counts: Any) -> "Tally":
        return cls(records=len(records), filled=Counter(dict(_count_filled(records))), **counts)

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Tally":
        counts = {name: saved.get(name, 0) for name in COUNTS}
        return cls(**counts, filled=Counter(saved["filled"]))

    @property
    def requests(self) -> int:
        return self.pages + self.unfetched_pages + self.skipped_pages

    @property
    def good_pages(self) -> int:
        return self.pages - self.empty_pages - self.failed_pages

    @property
    def lost_pages(self) -> int:
        """The pages that may well hold records, and wait in the rejects."""
        return self.failed_pages + self.unfetched_pages

    @property
    def has_open_drift(self) -> bool:
        return self.drifts > self.repairs

    def rate(self, name: str) -> float:
        return self.filled[name] / self.records if self.records else 0

    def never_filled(self, optional: Container[str]) -> list[str]:
        unfilled = (name for name, count in self.filled.items() if self.records and not count)
        return [name for name in unfilled if name not in optional]

    def add(self, other: "Tally") -> "Tally":
        for name in COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.filled.update(other.filled)
        return self

    def stats(self) -> Iterator[tuple[str, int]]:
        yield "requests", self.requests
        yield from ((name, getattr(self, name)) for name in COUNTS)
        yield from ((f"filled/{name}", count) for name, count in self.filled.items())


COUNTS = [entry.name for entry in fields(Tally) if entry.type is int]


def _count_filled(records: list[Any], path: str = "") -> Iterator[tuple[str, int]]:
    """Count the records that fill each field, and each key of the objects in a field."""
    for name in dict.fromkeys(name for record in records for name in record):
        values = [
            value
            for record in records
            if not is_blank(value := record.get(name)) and (path or name not in record.unfilled)
        ]
        yield f"{path}{name}", len(values)
        if values and isinstance(values[0], dict | list) and not path:
            members = [entry for value in values for entry in as_list(value)]
            # Objects with no fixed keys would make a stat of every key.
            objects = [entry for entry in members if isinstance(entry, dict)]
            if (
                objects
                and len(objects[0]) <= _MOST_NESTED_KEYS
                and all(entry.keys() == objects[0].keys() for entry in objects)
            ):
                yield from _count_filled(objects, f"{name}.")


@dataclass
class Yield:
    """What one strategy gave. This much of its counts is kept for the next crawl."""

    total: Tally = field(default_factory=Tally)
    sites: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    #: The records that passed the pipeline, if any reached it. A callback may keep them all.
    items: Tally | None = None
    optional: list[str] = field(default_factory=list)
    expect: Expectation = field(default_factory=Expectation)


@dataclass
class StrategyStats(Yield):
    """One strategy's counts, in memory that grows with its sites and not with their pages."""

    timeline: list[Tally] = field(default_factory=list)
    samples: list[Record] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)
    reasons: Counter[tuple[str, str | None, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str | None, str], tuple[str, Any]] = field(default_factory=dict)
    #: For the option ``site``: the pages and links that gave no record, and the skipped by shape.
    on_site: Counter[str] = field(default_factory=Counter)
    skipped_shapes: Counter[str] = field(default_factory=Counter)
    _pages_a_slice: int = 1

    def extend_timeline(self, page: Tally) -> None:
        """Add a page to the report's chart, whose slices double in size when there are too many."""
        if self.timeline and self.timeline[-1].pages < self._pages_a_slice:
            self.timeline[-1].add(page)
            return
        if len(self.timeline) == _MAX_SLICES:
            self.timeline = [
                a.add(b) for a, b in zip(self.timeline[::2], self.timeline[1::2], strict=True)
            ]
            self._pages_a_slice *= 2
        self.timeline.append(page)


class CrawlStats:
    """Counts each page and each reject, for Scrapy's stats, the rejects file and the report."""

    def __init__(self, context: Context, strategies: Iterable[Strategy]) -> None:
        self.context = context
        self.by_strategy: dict[str, StrategyStats] = defaultdict(StrategyStats)
        self.rejects = RejectsFile(context.spider_folder, is_trial=context.is_trial)
        #: The extension replaces this with its way to send a signal.
        self.send: Callable[..., object] = lambda signal, **arguments: None
        #: Where a strategy has ``track``, the history is told of each page that is rejected.
        self.on_page_reject: Callable[[Request, str, Reject], None] = lambda *_: None
        context.on_event = self._announce
        for strategy in strategies:
            counts = self.by_strategy[strategy.name]
            counts.declared, counts.optional = strategy.field_names(), strategy.optional_names()
            counts.total.filled.update(dict.fromkeys(counts.declared, 0))
            counts.expect = strategy.expect

    def open(self) -> None:
        """Put every stat at zero, so that a monitor never finds one missing."""
        for name, counts in self.by_strategy.items():
            for key, _ in counts.total.stats():
                self.context.count(f"extract/{name}/{key}", 0)

    @property
    def rejected(self) -> int:
        return sum(counts.reasons.total() for counts in self.by_strategy.values())

    def add(self, strategy: str, url: str, tally: Tally) -> None:
        counts = self.by_strategy[strategy]
        counts.total.add(tally)
        counts.sites[site_of(url)].add(tally)
        for key, amount in tally.stats():
            if amount or key.startswith("filled/"):
                self.context.count(f"extract/{strategy}/{key}", amount)

    def page(self, strategy: str, url: str, records: list[Record], **counts: int) -> None:
        """Count a page that the strategy ran on."""
        own, tally = self.by_strategy[strategy], Tally.of(records, pages=1, **counts)
        self.add(strategy, url, tally)
        own.extend_timeline(tally)
        own.samples += map(
            Record.copy, records[: min(_SAMPLES_A_PAGE, _SAMPLES - len(own.samples))]
        )

    def item(self, strategy: str, record: Record | None, change: int = 1) -> None:
        """Count a record that passed our pipeline, or with None note that one did not."""
        own = self.by_strategy[strategy]
        own.items = own.items or Tally()
        if record is not None:
            own.items.records += change
            # Counting every field of every item would cost as much as extracting it.
            if own.expect.filled:
                filled = Tally.of([record]).filled
                own.items.filled.update({name: count * change for name, count in filled.items()})

    def reject(self, strategy: str, url: str, reject: Reject, **more: Any) -> None:
        """Count a reject, write its line with the keys of ``more``, and send the signal."""
        counts, url = self.by_strategy[strategy], hide_keys(url)
        key = (reject.kind, reject.field, reject.reason)
        if key not in counts.reasons and len(counts.reasons) >= _MAX_REASONS:
            key = (reject.kind, None, "other reasons")
        counts.reasons[key] += 1
        counts.examples.setdefault(key, (url, reject.raw))
        is_short = reject.kind == "more" and not reject.field
        self.add(
            strategy, more.get("redirected_to", url), Tally(rejected=1, stopped_short=is_short)
        )
        line = {
            "url": url,
            "strategy": strategy,
            "kind": reject.kind,
            "field": reject.field,
            "reason": reject.reason,
            "raw": reject.raw,
        }
        if reject.kind not in ("value", "record") and (advice := advice_for(reject.reason)):
            line["advice"] = advice
        self.rejects.write(line | more)
        self.send(signals.rejected, reject=reject, strategy=strategy, url=url)

    def reject_page(self, strategy: str, request: Request, reject: Reject, **more: Any) -> None:
        """List a page by the URL that was asked for, with the row that came along."""
        self.on_page_reject(request, strategy, reject)
        asked = asked_url(request)
        if asked != request.url:
            more["redirected_to"] = request.url
        if (row := shown_row(request)) is not None:
            reject = replace(reject, raw=row)
        self.reject(strategy, asked, reject, **more)

    def _announce(self, event: Event) -> None:
        if event.kind == "learned":
            return
        is_drift = event.kind == "drift"
        self.add(event.strategy, event.url, Tally(drifts=1) if is_drift else Tally(repairs=1))
        arguments = {name: value for name, value in vars(event).items() if name != "kind"}
        self.send(signals.drift_detected if is_drift else signals.schema_repaired, **arguments)
