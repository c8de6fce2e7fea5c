"""What a spreadsheet's cell may have been, before the spreadsheet spelled it in its own way."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from scrapy_extract.learning.example_files import Cell
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.index import PageIndex
from scrapy_extract.record import Origin
from scrapy_extract.values.convert import Conversion
from scrapy_extract.values.matching import ExampleValue, as_days

_GROUP_MARKS = " \u00a0\u202f'’"
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00)?|12:00(?::00)? AM)$")
_DAY = re.compile(r"\d\d?[-./]\d\d?[-./]\d{4}")
_LONE_DIGIT = re.compile(r"\b\d\b")
_DAY_MARKS = re.compile(r"[-./, ]+")
_DAY_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y", "%d %b %Y")

Column = list[ExampleValue]


def with_cells_read(labelled: Sequence[LabelledPage]) -> Sequence[LabelledPage]:
    """Put values in the place of the cells of a CSV file."""
    given = (row for _, rows in labelled for row in rows if isinstance(row, Mapping))
    if not any(isinstance(value, Cell) for row in given for value in row.values()):
        return labelled
    pages = [(page.index, [dict(row) for row in rows]) for page, rows in labelled]
    columns: dict[str, list[tuple[PageIndex, dict[str, Any]]]] = defaultdict(list)
    for index, rows in pages:
        for row in rows:
            for name in (name for name, value in row.items() if isinstance(value, Cell)):
                columns[name].append((index, row))
    for name, column in columns.items():
        cells, indexes = [str(row[name]) for _, row in column], [index for index, _ in column]
        reading = _best_reading(cells, indexes)
        for (_, row), wanted in zip(column, reading, strict=True):
            row[name] = wanted.value
    return [LabelledPage(index.page, rows) for index, rows in pages]


def _best_reading(cells: list[str], indexes: list[PageIndex]) -> Column:
    """Read a column in the way that its pages, one for each cell, bear out best."""

    def score(reading: Column) -> int:
        return sum(
            index.page.search.holds(wanted) for index, wanted in zip(indexes, reading, strict=True)
        )

    if all(cell.isascii() and cell.isdigit() for cell in cells):
        readings = [_as_whole_numbers(cells, [index.page.view("text") for index in indexes])]
    else:
        readings = [
            _as_shown_days(cells, indexes[0].origin, score),
            _only_best(list(_as_days(cells)), score),
            as_days(cells) or [],
            _only_best(list(_as_numbers(cells)), score),
        ]
    return max(filter(None, [*readings, _as_texts(cells)]), key=score)


def _as_texts(cells: Iterable[str]) -> Column:
    return list(map(ExampleValue, cells))


def _as_whole_numbers(cells: list[str], pages: list[str]) -> Column:
    """Restore the zeros that a spreadsheet drops from "12.00" and from the code "01067"."""
    pairs = list(zip(cells, pages, strict=True))
    if any(_shown(r"\D?".join(cell) + "[.,]00?", page) for cell, page in pairs):
        return [ExampleValue(Decimal(cell), "decimal") for cell in cells]
    return _as_texts(
        _shown(cell, page) or _shown(f"0+{cell}", page) or cell for cell, page in pairs
    )


def _as_shown_days(cells: list[str], origin: Origin, score: Callable[[Column], int]) -> Column:
    """Restore the zeros of "03/05/2026". If the page has that, its language gives the order."""
    padded = [_LONE_DIGIT.sub(r"0\g<0>", cell) for cell in cells if _DAY.fullmatch(cell)]
    if len(padded) < len(cells) or score(_as_texts(padded)) < len(cells):
        return []
    days = Conversion("date").apply(padded, origin, "", [])
    return [ExampleValue(day, "date") for day in days] if all(days) else _as_texts(padded)


def _shown(pattern: str, page: str) -> str | None:
    found = re.search(rf"(?<![\d.,]){pattern}(?![.,]?\d)", page)
    return found[0] if found else None


def _only_best(readings: list[Column], score: Callable[[Column], int]) -> Column:
    """Return the reading that the pages confirm best, or nothing if two are equally good."""
    best = max(map(score, readings), default=0)
    winners = [reading for reading in readings if best and score(reading) == best]
    return winners[0] if winners and all(other == winners[0] for other in winners) else []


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
