"""A response's way through the crawl."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request

from scrapy_extract.exporters.provenance import Handmade
from scrapy_extract.record import Record, Reject, digest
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
    is_retry: bool = False
    #: Whether a retry must run the callback again.
    needs_rerun: bool = False
    #: Digests of the records that earlier tries delivered, and of those that this one found.
    delivered: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, Reject]] = field(default_factory=list)
    empties: list[tuple[str, Reject]] = field(default_factory=list)
    #: The strategies that have looked for its next page, and the requests that they made.
    paged: set[str] = field(default_factory=set)
    requests: list[Request] = field(default_factory=list)
    #: The records that a schema's ``where`` left out.
    filtered: int = 0
    #: The strategy that gave it records, and whether the callback has yielded anything.
    extracted_by: str | None = None
    has_output: bool = False
    #: Whether the callback was handed a record, or has called ``extract()``.
    has_records: bool = False
    handmade: Handmade = field(default_factory=Handmade)

    def so_far(self) -> dict[str, Any]:
        """Give what a retry must know of this try and the earlier ones."""
        delivered = list((self.delivered | self.found).elements())
        return {"delivered": delivered, "rerun": self.needs_rerun, "paged": sorted(self.paged)}

    def carry_on(self, so_far: dict[str, Any]) -> None:
        self.is_retry, self.wants_callback = True, so_far["rerun"]
        self.delivered, self.paged = Counter(so_far["delivered"]), set(so_far.get("paged", ()))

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
