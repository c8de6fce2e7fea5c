"""The account of a crawl: what was extracted, and what was withheld."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from scrapy import Request

from scrapy_extract import signals
from scrapy_extract.context import Context, Event
from scrapy_extract.crawl.follow import asked_url
from scrapy_extract.crawl.redact import public_url
from scrapy_extract.crawl.rejects import RejectsFile
from scrapy_extract.crawl.rows import shown_row
from scrapy_extract.crawl.tally import Tally
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Record, Reject
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.expect import Expectation

_SAMPLES = 5
_MAX_REASONS = 200
_MAX_SLICES = 60


@dataclass
class StrategyStats:
    """One strategy's account, in memory that grows with its sites and not with their pages."""

    total: Tally = field(default_factory=Tally)
    sites: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    timeline: list[Tally] = field(default_factory=list)
    samples: list[Record] = field(default_factory=list)
    #: The records that passed the pipeline, once any has reached it.
    items: Tally | None = None
    declared: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    expect: Expectation = field(default_factory=Expectation)
    reasons: Counter[tuple[str, str | None, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str | None, str], tuple[str, Any]] = field(default_factory=dict)
    _pages_a_slice: int = 1

    def extend_timeline(self, page: Tally) -> None:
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
    def __init__(self, context: Context, strategies: Iterable[Strategy]) -> None:
        self.context = context
        self.by_strategy: dict[str, StrategyStats] = defaultdict(StrategyStats)
        self.rejects = RejectsFile(context.spider_folder, is_trial=context.is_trial)
        #: The extension replaces this with its way to send a signal.
        self.send: Callable[..., object] = lambda signal, **arguments: None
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
        own.samples += [it.copy() for it in records[: min(2, _SAMPLES - len(own.samples))]]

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
        counts, url = self.by_strategy[strategy], public_url(url)
        key = (reject.kind, reject.field, reject.reason)
        if key not in counts.reasons and len(counts.reasons) >= _MAX_REASONS:
            key = (reject.kind, None, "other reasons")
        counts.reasons[key] += 1
        counts.examples.setdefault(key, (url, reject.raw))
        self.add(strategy, more.get("redirected_to", url), Tally(rejected=1))
        line = {
            "url": url,
            "strategy": strategy,
            "kind": reject.kind,
            "field": reject.field,
            "reason": reject.reason,
            "raw": reject.raw,
        }
        self.rejects.write(line | more)
        self.send(signals.rejected, reject=reject, strategy=strategy, url=url)

    def reject_page(self, strategy: str, request: Request, reject: Reject, **more: Any) -> None:
        """List a page by the URL that was asked for, with the row that came along."""
        asked = asked_url(request)
        if asked != request.url:
            more["redirected_to"] = public_url(request.url)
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
