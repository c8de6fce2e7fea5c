"""A response's way through the crawl, and the list of pages that were not extracted whole."""

from collections import Counter
from dataclasses import dataclass, field
from weakref import WeakSet

from scrapy import Request

from scrapy_extract.encoding import digest
from scrapy_extract.ledger import Ledger
from scrapy_extract.record import Record, Reject
from scrapy_extract.resume import RETRY_KEY, Resume
from scrapy_extract.strategies.base import Strategy


@dataclass(eq=False)
class Visit:
    """What is known of one response."""

    url: str
    strategy: Strategy | None = None
    #: Whether the spider middleware is to run the strategy.
    is_due: bool = False
    #: Whether the callback's output is wanted. On a retry it may have been delivered before.
    wants_callback: bool = True
    #: Whether a retry must run the callback again.
    needs_rerun: bool = False
    #: Digests of the records that earlier tries delivered, and of those that this one found.
    delivered: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, Reject]] = field(default_factory=list)

    def undelivered(self, records: list[Record]) -> list[Record]:
        """Leave out the records that an earlier try gave, and remember the rest."""
        # Most pages succeed at once, and need no digests.
        if not (self.delivered or self.failures or self.needs_rerun):
            return records
        fresh = []
        for record in records:
            key = digest(record).hex()
            self.found[key] += 1
            if self.found[key] > self.delivered[key]:
                fresh.append(record)
        return fresh


class Unfinished:
    """Lists each failed or unfetched page once, with what is needed to try it again."""

    def __init__(self, ledger: Ledger, resume: Resume) -> None:
        self._ledger, self._resume = ledger, resume
        self._failed: dict[Visit, Request] = {}
        #: Weak, so that requests which went to a queue on disk or in Redis drop out.
        self.queued: WeakSet[Request] = WeakSet()

    def enqueue(self, request: Request) -> None:
        self.queued.add(request)

    def dequeue(self, request: Request) -> None:
        self.queued.discard(request)

    def fail(self, visit: Visit, request: Request, strategy: str, reject: Reject) -> None:
        visit.failures.append((strategy, reject))
        self._failed[visit] = request

    def settle(self, visit: Visit) -> None:
        """List a visit's failures. Only when its callback has ended are all its records known."""
        if request := self._failed.pop(visit, None):
            delivered = list((visit.delivered | visit.found).elements())
            retry = self._resume.owe(request, delivered, rerun=visit.needs_rerun)
            for strategy, reject in visit.failures:
                self._ledger.reject(strategy, visit.url, reject, retry)
                retry = None

    def not_fetched(self, request: Request, strategy: str, cause: str) -> None:
        earlier = request.meta.get(RETRY_KEY, {"delivered": [], "rerun": True})
        retry = self._resume.owe(request, earlier["delivered"], rerun=earlier["rerun"])
        self._ledger.reject(strategy, request.url, Reject("page", f"not fetched: {cause}"), retry)

    def close(self) -> None:
        for visit in list(self._failed):
            self.settle(visit)
