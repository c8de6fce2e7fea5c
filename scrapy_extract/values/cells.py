"""What a spreadsheet's cell may have been, before the spreadsheet spelled it in its own way."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from scrapy_extract.values.matching import ExampleValue, as_days, retyped

_GROUP_MARKS = " \u00a0\u202f'’"
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00)?|12:00(?::00)? AM)$")
_DAY_MARKS = re.compile(r"[-./, ]+")
_DAY_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y", "%d %b %Y")

Column = list[ExampleValue]


class Cell(str):
    """A text from a CSV file, which does not say whether it is a number, a date or a code."""

    __slots__ = ()


def best_reading(cells: list[str], pages: list[str], score: Callable[[Column], int]) -> Column:
    """Read a column in the way that its pages, one for each cell, bear out best."""
    literal = [ExampleValue(str(cell)) for cell in cells]
    is_whole = all(cell.isascii() and cell.isdigit() for cell in cells)
    pairs = list(zip(cells, pages, strict=True))
    # A spreadsheet drops the zeros of "12.00" and of "01067".
    has_cents = is_whole and any(_shown(rf"{cell}[.,]00?", page) for cell, page in pairs)
    padded = (
        [
            ExampleValue(_shown(cell, page) or _shown(f"0+{cell}", page) or cell)
            for cell, page in pairs
        ]
        if is_whole
        else []
    )
    numbers = list(_as_numbers(cells)) if has_cents or not is_whole else []
    typed = retyped(cells) or as_days(cells) or []
    is_plain = not typed or typed[0].kind in ("int", "decimal")
    readings = [_only_best(numbers, score), _only_best(list(_as_days(cells)), score)]
    readings += [literal, padded, typed] if is_plain else [typed, literal]
    return max(filter(None, readings), key=score)


def _shown(pattern: str, page: str) -> str | None:
    found = re.search(rf"(?<![\d.,]){pattern}(?![.,]?\d)", page)
    return found[0] if found else None


def _only_best(readings: list[Column], score: Callable[[Column], int]) -> Column:
    """Give nothing where the pages bear out two readings alike, as they may both of 05/03/2026."""
    best = max(map(score, readings), default=0)
    winners = [reading for reading in readings if best and score(reading) == best]
    return winners[0] if winners and all(it == winners[0] for it in winners) else []


def _as_numbers(cells: list[str]) -> Iterator[Column]:
    for point, group in (".,", ",."):
        number = (
            rf"-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}{_GROUP_MARKS}]\d{{3}})+)(?:[{point}]\d+)?"
        )
        if all(re.fullmatch(number, cell, re.ASCII) for cell in cells):
            digits = (re.sub(rf"[^-\d{point}]", "", cell).replace(point, ".") for cell in cells)
            yield [ExampleValue(Decimal(text), "decimal") for text in digits]


def _as_days(cells: list[str]) -> Iterator[Column]:
    texts = [_DAY_MARKS.sub(" ", _MIDNIGHT.sub("", cell)).strip() for cell in cells]
    for order in _DAY_ORDERS:
        with suppress(ValueError):
            days: list[date] = [datetime.strptime(text, order).date() for text in texts]
            yield [ExampleValue(day, "date") for day in days]
