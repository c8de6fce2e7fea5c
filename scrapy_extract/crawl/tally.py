"""The counts of a strategy, of one of its sites, or of a stretch of the crawl."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from scrapy_extract.record import Record, as_list, is_blank

_MOST_NESTED_KEYS = 30


@dataclass
class Tally:
    """Each attribute is the stat of the same name."""

    pages: int = 0
    empty_pages: int = 0
    failed_pages: int = 0
    unfetched_pages: int = 0
    skipped_pages: int = 0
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
        return cls(**{name: saved[name] for name in COUNTS}, filled=Counter(saved["filled"]))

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
