"""A crawl's changes for a person: their counts, their order, and each number's past."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from scrapy_extract.changes.compare import factor, is_money, ratio
from scrapy_extract.changes.history import KINDS, History, Row

#: A number's past is looked for in this many crawls.
_CRAWLS_CHARTED = 90


def counts_of(rows: Iterable[Row]) -> Counter[str]:
    """Count the rows of each kind, and those with a doubt."""
    counts = Counter(dict.fromkeys((*KINDS, "doubted"), 0))
    for row in rows:
        counts[row["change"]] += 1
        counts["doubted"] += bool(row["doubt"])
    return counts


def in_words(counts: Counter[str]) -> str:
    """Say what changed.

    >>> in_words(Counter(changed=2, gone=1, doubted=1))
    '2 changed, 1 gone (1 in doubt)'
    """
    words = ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind])
    doubted = f" ({counts['doubted']:,} in doubt)" if counts["doubted"] else ""
    return (words or "no change") + doubted


def rank(row: Row) -> tuple[Any, ...]:
    """Sort by this for the largest moves of prices first, and then those of other numbers."""
    moved, field = factor(row["old"], row["new"]), row["field"] or ""
    is_price = moved > 1 and is_money(field)
    return KINDS.index(row["change"]), not is_price, -moved, row["name"] or "", field


def move_of(row: Row) -> str:
    """Give a number's move in percent, or nothing for another change."""
    moved = ratio(row["old"], row["new"])
    return f"{moved - 1:+,.1%}" if moved else ""


def past_of(history: History, key: str, row: Row) -> list[tuple[datetime, Any]]:
    """List a changed number's value in each of the last crawls, the oldest first."""
    if not move_of(row) or not (entry := history.entry(key)):
        return []
    past, last, value = [], history.head.last, row["new"]
    for crawl in range(last, max(last - _CRAWLS_CHARTED, entry.first - 1), -1):
        past.append((history.began(crawl), value))
        olds = (own["old"] for _, own in history.rows(crawl, key) if own["field"] == row["field"])
        value = next(olds, value)
    return past[::-1]
