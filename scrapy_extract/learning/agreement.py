"""Comparing a schema's records with labelled rows."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from operator import add
from typing import Any

from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.record import Origin, is_blank, to_json, to_plain
from scrapy_extract.schema.schema import Schema
from scrapy_extract.values.convert import apply_types
from scrapy_extract.values.matching import as_days, loose, retyped, same

#: The name under which records that only one side has are counted, as a fault of that key.
RECORDS = "baseSelector"

Row = Mapping[str, Any]

#: A field is in dispute from one difference in this many agreements.
_AGREEMENTS_A_SLIP = 3
#: Characters that a currency or a unit adds to a number.
_UNIT_LENGTH = 5
#: Records beyond which a value that they share no longer helps to pair them.
_COMMON = 50


@dataclass
class Agreement:
    """For each field: how often the two gave the same value, and how often not."""

    agreed: Counter[str] = field(default_factory=Counter)
    differed: Counter[str] = field(default_factory=Counter)
    #: Values that only the schema has. A model overlooks more often than a selector invents.
    extra: Counter[str] = field(default_factory=Counter)
    #: The texts of each field that the schema found and could not read.
    unread: Counter[tuple[object, object]] = field(default_factory=Counter)

    @property
    def differing(self) -> list[str]:
        return list(self.differed + self.extra)

    @property
    def disputed(self) -> list[str]:
        """List the fields that differ too often for a model's slips."""
        return [
            name
            for name in self.differing
            if (self.differed[name] + self.extra[name] / 2) * _AGREEMENTS_A_SLIP > self.agreed[name]
        ]

    @property
    def score(self) -> float:
        return self.agreed.total() - self.differed.total() - self.extra.total() / 2

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(*map(add, vars(self).values(), vars(other).values()))


def agreement(schema: Schema, labelled: Iterable[LabelledPage], *, is_whole: bool) -> Agreement:
    """Run a schema on labelled pages, and compare its records with the labels."""
    total = Agreement()
    for page, rows in labelled:
        records, rejects = schema.run(page)
        apply_types(schema.specs, records, page.origin)
        total += compare(records, rows, schema.names, is_whole=is_whole)
        total.unread.update((reject.field, str(reject.raw).strip()) for reject in rejects)
    return total


def compare(
    records: Sequence[Row], rows: Sequence[Row], names: Iterable[str], *, is_whole: bool = True
) -> Agreement:
    """Count agreements by field. A key that a row leaves out says nothing.

    ``is_whole`` says that the rows are all of the page's, so a further record is a difference.
    """
    names = list(names)
    outcome = Agreement()
    ours, theirs = to_plain(records), to_plain(rows)
    pairs = paired(ours, theirs, names)
    outcome.agreed[RECORDS] = len(pairs)
    outcome.differed[RECORDS] = max(len(ours) * is_whole, len(theirs)) - len(pairs)
    for record, row in ((ours[own], theirs[other]) for own, other in pairs.items()):
        for name in row.keys() & names:
            if not is_blank(row[name]):
                is_alike = alike(record.get(name), row[name])
                (outcome.agreed if is_alike else outcome.differed)[name] += 1
            elif not is_blank(record.get(name)):
                outcome.extra[name] += 1
    return outcome


def alike(found: Any, label: Any) -> bool:
    """Tell whether a value is its label, in whichever form each is written."""
    if isinstance(found, dict) and isinstance(label, dict):
        return all(alike(found.get(name), value) for name, value in label.items())
    if isinstance(found, list) and isinstance(label, list):
        orders = [(found, label), (sorted(found, key=_key), sorted(label, key=_key))]
        return len(found) == len(label) and any(all(map(alike, *pair)) for pair in orders)
    if same(found, label):
        return True
    # A model writes "1299.00" or an ISO date where the page has "$1,299" or "3 May 2025".
    is_plain = isinstance(found, str | int | float) and not isinstance(label, list | dict)
    typed = (retyped([str(label)]) or as_days([str(label)])) if is_plain else None
    spans = typed[0].spans(str(found), Origin()) if typed else []
    return any(len(str(found)) - (end - start) <= _UNIT_LENGTH for start, end in spans)


def corroborates(stated: Any, value: Any) -> bool:
    """Tell whether metadata gives a value, perhaps in other words or in another time zone."""
    if isinstance(stated, date) and isinstance(value, date):
        return abs(stated.toordinal() - value.toordinal()) <= 1
    if alike(value, stated):
        return True
    short, long = sorted((loose(str(stated)), loose(str(value))), key=len)
    return any(map(str.isalpha, short)) and isinstance(value, str) and short in long


def _key(value: Any) -> str:
    return loose(to_json(value))


def paired(records: Sequence[Row], rows: Sequence[Row], names: Sequence[str]) -> dict[int, int]:
    """Map the places of records to those of the rows that are about the same things."""
    if len(records) == len(rows) == 1:
        return {0: 0}
    holders: dict[object, deque[int]] = defaultdict(deque)
    for place, record in enumerate(records):
        for name in names:
            if not is_blank(record.get(name)):
                holders[name, _pairing_key(record[name])].append(place)
    pairs: dict[int, int] = {}
    for other, row in enumerate(rows):
        found = sorted(
            filter(None, (holders.get((name, _pairing_key(row.get(name)))) for name in names)),
            key=len,
        )
        # Rare values tell which record it is. Common ones would only cost time.
        telling = found[:1] + [places for places in found[1:] if len(places) < _COMMON]
        while telling and telling[0] and telling[0][0] in pairs:
            telling[0].popleft()
        votes = Counter(at for own in telling for at in islice(own, _COMMON) if at not in pairs)
        for place, _ in votes.most_common(1):
            pairs[place] = other
    return pairs


def _pairing_key(value: Any) -> str:
    text = _key(value).strip("'")
    is_decimal = "." in text and text.replace(".", "", 1).isdigit()
    return text.rstrip("0").rstrip(".") if is_decimal else text
