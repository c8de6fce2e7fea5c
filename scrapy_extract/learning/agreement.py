"""Comparing a schema's records with a model's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scrapy_extract.learning.profile import RECORDS
from scrapy_extract.record import Origin, is_blank
from scrapy_extract.serialize import to_json, to_plain
from scrapy_extract.values.matching import loose, retyped, same

Row = Mapping[str, Any]


@dataclass
class Agreement:
    """For each field: how often the two gave the same value, and how often not."""

    agreed: Counter[str] = field(default_factory=Counter)
    differed: Counter[str] = field(default_factory=Counter)
    #: Values that only the schema has. A model overlooks more often than a selector invents.
    extra: Counter[str] = field(default_factory=Counter)

    @property
    def disputed(self) -> list[str]:
        return [name for name, count in self.differed.items() if count * 3 > self.agreed[name]]

    @property
    def score(self) -> float:
        return self.agreed.total() - self.differed.total() - self.extra.total() / 2

    def add(self, other: "Agreement") -> "Agreement":
        return Agreement(
            self.agreed + other.agreed, self.differed + other.differed, self.extra + other.extra
        )


def compare(records: Sequence[Row], rows: Sequence[Row], names: Iterable[str]) -> Agreement:
    names = list(names)
    outcome = Agreement()
    ours, theirs = to_plain(records), to_plain(rows)
    pairs = _paired(ours, theirs, names)
    outcome.agreed[RECORDS], outcome.differed[RECORDS] = (
        len(pairs),
        max(len(ours), len(theirs)) - len(pairs),
    )
    for record, row in pairs:
        for name in names:
            mine, other = record.get(name), row.get(name)
            if not is_blank(other):
                (outcome.agreed if _alike(mine, other) else outcome.differed)[name] += 1
            elif not is_blank(mine):
                outcome.extra[name] += 1
    return outcome


def _alike(one: Any, other: Any) -> bool:
    if same(one, other):
        return True
    # A model writes "1299.00" or an ISO date where the page has "$1,299" or "3 May 2025".
    typed = (
        retyped([str(other)])
        if isinstance(one, str | int | float) and not isinstance(other, list | dict)
        else None
    )
    spans = typed[0].spans(str(one), Origin()) if typed else []
    return any(len(str(one)) - (end - start) < 6 for start, end in spans)


def _paired(records: list[Row], rows: list[Row], names: list[str]) -> list[tuple[Row, Row]]:
    if len(records) == len(rows) == 1:
        return [(records[0], rows[0])]
    holders = defaultdict(list)
    for index, record in enumerate(records):
        for name in names:
            if not is_blank(record.get(name)):
                holders[name, loose(to_json(record[name]))].append(index)
    pairs, free = [], set(range(len(records)))
    for row in rows:
        # Rare values tell which record it is. Common ones would only cost time.
        found = sorted(
            filter(None, (holders.get((name, loose(to_json(row.get(name))))) for name in names)),
            key=len,
        )
        votes = Counter(
            index
            for indexes in found[:1] + [rare for rare in found[1:] if len(rare) < 50]
            for index in indexes
            if index in free
        )
        for index, _ in votes.most_common(1):
            free.remove(index)
            pairs.append((records[index], row))
    return pairs
