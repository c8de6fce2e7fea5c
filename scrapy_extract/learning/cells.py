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
from scrapy_extract.page.page import Page
from scrapy_extract.record import Origin
from scrapy_extract.values.amounts import readings_of
from scrapy_extract.values.convert import Conversion
from scrapy_extract.values.matching import ExampleValue, as_days

#: Digits with a leading zero are a code.
_NUMBER = re.compile(r"-?(?!0[0-9])[0-9](?:[.,\s'’]?[0-9])*")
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
    copies = [(page, [dict(row) for row in rows]) for page, rows in labelled]
    columns: dict[str, list[tuple[Page, dict[str, Any]]]] = defaultdict(list)
    for page, rows in copies:
        for row in rows:
            for name in (name for name, value in row.items() if isinstance(value, Cell)):
                columns[name].append((page, row))
    for name, column in columns.items():
        cells, pages = [str(row[name]) for _, row in column], [page for page, _ in column]
        for (_, row), wanted in zip(column, _best_reading(cells, pages), strict=True):
            row[name] = wanted.value
    return [LabelledPage(page, rows) for page, rows in copies]


def _best_reading(cells: list[str], pages: list[Page]) -> Column:
    """Read a column in the way that its pages, one for each cell, confirm best."""

    def score(reading: Column) -> int:
        return sum(page.search.holds(wanted) for page, wanted in zip(pages, reading, strict=True))

    if all(cell.isascii() and cell.isdigit() for cell in cells):
        readings = [_as_whole_numbers(cells, [page.view("text") for page in pages])]
    else:
        readings = [
            _as_shown_days(cells, pages[0].origin, score),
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
    readings = [readings_of(cell.lstrip("-")) if _NUMBER.fullmatch(cell) else {} for cell in cells]
    signs = [-1 if cell.startswith("-") else 1 for cell in cells]
    for mark in ".,":
        if all(mark in own for own in readings):
            pairs = zip(signs, readings, strict=True)
            yield [ExampleValue(sign * own[mark], "decimal") for sign, own in pairs]


def _as_days(cells: list[str]) -> Iterator[Column]:
    texts = [_DAY_MARKS.sub(" ", _MIDNIGHT.sub("", cell)).strip() for cell in cells]
    for order in _DAY_ORDERS:
        with suppress(ValueError):
            days: list[date] = [datetime.strptime(text, order).date() for text in texts]
            yield [ExampleValue(day, "date") for day in days]
