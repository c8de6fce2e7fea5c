"""Joining the lists of records that a page's chunks gave."""

from collections import Counter
from collections.abc import Container
from typing import Any

from scrapy_extract.llm.briefing import Briefing
from scrapy_extract.llm.checks.claims import Row, values_of
from scrapy_extract.llm.wanted import QUOTE, WORDS
from scrapy_extract.page.chunks import Chunk
from scrapy_extract.record import is_blank
from scrapy_extract.values.passage import Passage
from scrapy_extract.values.phrases import squeeze

Answered = tuple[Chunk, list[Row]]


def merge_many(briefing: Briefing, parts: list[Answered]) -> list[Row]:
    """List the records in page order, with those that two chunks both saw given once.

    Two records are one only if their values stand in the text that the chunks share,
    and only as often as they stand there. A row that the page repeats stays repeated.
    """
    written = briefing.task.written
    merged: list[Row] = []
    earlier: list[Row] = []
    end = 0
    for chunk, rows in parts:
        shared = briefing.evidence(briefing.view[chunk.start : end]) if chunk.start < end else None
        tail = [row for row in reversed(earlier) if shared and _anchors(row, written, shared)]
        frequency = (
            Counter(str(leaf) for row in (*earlier, *rows) for leaf in _leaves(values_of(row)))
            if tail
            else Counter()
        )
        used: Counter[str] = Counter()
        earlier = []
        for row in rows:
            twin = _twin(row, tail, shared, written, used, frequency) if shared and tail else None
            if twin is None:
                merged.append(row)
            else:
                tail = [other for other in tail if other is not twin]
                complete(twin, row)
            earlier.append(row if twin is None else twin)
        end = chunk.end
    return merged


def copied(row: Row, written: Container[str]) -> Row:
    """Give the values that stand on the page, by which a record is known."""
    values = {name: value for name, value in values_of(row).items() if not is_blank(value)}
    quote = {QUOTE.name: values.pop(QUOTE.name)} if QUOTE.name in values else {}
    return {name: value for name, value in values.items() if name not in written} or quote


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        return [
            leaf
            for entry in (value.values() if isinstance(value, dict) else value)
            for leaf in _leaves(entry)
        ]
    return [] if is_blank(value) or isinstance(value, bool) else [value]


def _anchors(row: Row, written: Container[str], shared: Passage) -> list[Any]:
    return [leaf for leaf in _leaves(copied(row, written)) if shared.holds(leaf)]


def _twin(
    row: Row,
    tail: list[Row],
    shared: Passage,
    written: Container[str],
    used: Counter[str],
    frequency: Counter[str],
) -> Row | None:
    values = copied(row, written)
    candidates = []
    for other in tail:
        theirs = copied(other, written)
        both = [name for name in values if name in theirs]
        if both and all(agree(values[name], theirs[name]) for name in both):
            common = [leaf for name in both for leaf in _in_both(values[name], theirs[name])]
            # A value that many rows have, such as a currency, may stand in a heading far above.
            rarest = min((frequency[str(leaf)] for leaf in common), default=0)
            common = [leaf for leaf in common if frequency[str(leaf)] == rarest]
            if common and all(map(shared.holds, common)):
                candidates.append(
                    (sum(values[name] == theirs[name] for name in both), common, other)
                )
    if not candidates:
        return None
    _, common, twin = max(candidates, key=lambda candidate: candidate[0])
    key = repr(common)
    used[key] += 1
    times = min((count for leaf in common if (count := shared.count(leaf))), default=1)
    return twin if used[key] <= times else None


def agree(one: Any, other: Any) -> bool:
    """Equal, or one is what a chunk's edge left of the other."""
    if one == other or (isinstance(one, list) and isinstance(other, list)):
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return all(
            is_blank(value) or is_blank(other.get(name)) or agree(value, other[name])
            for name, value in one.items()
            if name != WORDS
        )
    short, long = sorted((squeeze(str(one)), squeeze(str(other))), key=len)
    return short == long or (len(short) > 60 and (long.startswith(short) or long.endswith(short)))


def complete(row: Row, other: Row) -> list[tuple[str, Any]]:
    """Fill ``row`` from ``other``, and return the values that conflict."""
    conflicts = []
    for name, value in other.items():
        held = row.get(name)
        if is_blank(held):
            row[name] = value if not is_blank(value) or name not in row else held
        elif isinstance(held, list) and isinstance(value, list):
            row[name] = held + [entry for entry in value if entry not in held]
        elif isinstance(held, dict) and isinstance(value, dict):
            conflicts += [(f"{name}.{inner}", lost) for inner, lost in complete(held, value)]
        elif not is_blank(value) and not agree(held, value):
            conflicts.append((name, value))
        elif isinstance(value, str) and len(value) > len(str(held)):
            row[name] = value
    return conflicts


def _in_both(one: Any, other: Any) -> list[Any]:
    if isinstance(one, dict | list):
        return [leaf for leaf in _leaves(one) if leaf in _leaves(other)]
    return _leaves(min(one, other, key=lambda value: len(str(value))))
