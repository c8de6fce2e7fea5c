"""Reading records from a CSV file, as people and their spreadsheets save one."""

import csv
import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from io import StringIO
from typing import Any, NamedTuple

from scrapy_extract.errors import ConfigError, near_miss, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.record import Origin
from scrapy_extract.runtime.files import parse_json_lines, read_text
from scrapy_extract.values.annotations import apply_types
from scrapy_extract.values.matching import letters_and_digits

logger = logging.getLogger(__name__)

#: The columns that may name a row's page. The first is for rows that have a ``url`` of their own.
PAGE_COLUMNS = ("page_url", "url")

_SEPARATORS = ",;\t|"
_TOP_ROWS = 20
_NO_NAME = re.compile(r"[\W\d]*|sep=.?", re.DOTALL)
_EXPONENT = re.compile(r"-?\d(?:[.,]\d+)?E([-+]\d\d)")
#: From this exponent on, a spreadsheet has shortened a code such as an ISBN, and lost its digits.
_ROUNDED_FROM = 11
#: The ways of keeping a spreadsheet from taking a text for a formula or a number.
_GUARDED = re.compile(r"""'(?=[-=+@\d])(.*)|="(.*)\"""", re.DOTALL)
_WORKBOOKS = (".xls", ".xlsx", ".ods", ".numbers")


class Cell(str):
    """A text from a CSV file, which does not say whether it is a number, a date or a code."""

    __slots__ = ()


class Row(NamedTuple):
    number: int
    values: dict[str, Any]


def is_sheet(location: str, text: str) -> bool:
    name = location.lower()
    if name.endswith(_WORKBOOKS):
        raise ConfigError(f"{location} is a workbook; save its sheet as CSV")
    return not (name.endswith((".json", ".jsonl")) or text.lstrip().startswith(("{", "[")))


def read_sheet(location: str, text: str, specs: tuple[FieldSpec, ...] = ()) -> list[Row]:
    """Give the rows below the header. An empty cell says nothing, and is left out."""
    known = {letters_and_digits(it): it for it in (*PAGE_COLUMNS, *(own.name for own in specs))}
    try:
        _, header, rows = max(_layouts(text, known), default=((), [], []), key=lambda it: it[0])
    except csv.Error as error:
        raise ConfigError(f"{location} cannot be read as CSV: {error}") from None
    if not rows:
        raise ConfigError(f"{location} holds no example below a row of field names")
    names = [known.get(letters_and_digits(title)) or _field_name(title) for title in header]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise ConfigError(f"{location} has two columns for {name!r}")

    def is_wanted(name: str) -> bool:
        return name in known.values() if specs else bool(letters_and_digits(name))

    unused = [name for name in names if name and not is_wanted(name)]
    for name in unused:
        if near_miss(name, known.values()):
            raise ConfigError(f"{location}: {unknown('field', name, known.values())}")
        logger.warning("%s: the column %r is no field, and is not used", location, name)
    lists = {spec.name for spec in specs if spec.many}
    found = []
    for number, cells in rows:
        place, values = f"{location}, row {number},", {}
        for column, cell in ((column, cell) for column, cell in enumerate(cells) if cell):
            if column >= len(names) or not names[column]:
                raise ConfigError(f"{place} has {cell!r} in a column with no name")
            exponent = _EXPONENT.fullmatch(cell)
            if exponent and int(exponent[1]) >= _ROUNDED_FROM:
                cause = "a long number that the spreadsheet has rounded. Format its column as text"
                raise ConfigError(f"{place} has {cell!r}, {cause}")
            if names[column] not in unused:
                values[names[column]] = _value(cell, is_list=names[column] in lists)
        found.append(Row(number, values))
    return found


def by_page(location: str, rows: list[Row], column: str) -> dict[str, list[dict[str, Any]]]:
    """Sort rows by the page that ``column`` names. An empty cell there repeats the one above."""
    pages: dict[str, list[dict[str, Any]]] = {}
    page = ""
    for number, values in rows:
        if not (page := str(values.get(column, page))):
            raise ConfigError(
                f"{location}, row {number}, needs its page's address under {column!r}"
            )
        record = {name: value for name, value in values.items() if name != column}
        pages.setdefault(page, []).extend([record] if record else [])
    return pages


def _layouts(
    text: str, known: dict[str, str]
) -> Iterator[tuple[tuple[float, ...], list[str], list[tuple[int, list[str]]]]]:
    """Yield each separator with each row that may be the header, and how likely that is."""
    for separator in _SEPARATORS:
        reader = csv.reader(
            StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        table = [(number, [it.strip() for it in row]) for number, row in enumerate(reader, 1)]
        table = [(number, row) for number, row in table if any(row)]
        for place, (_, header) in enumerate(table[:_TOP_ROWS]):
            titles, rows = list(filter(None, header)), table[place + 1 :]
            is_unsplit = len(titles) == 1 and any(mark in titles[0] for mark in _SEPARATORS)
            are_names = sum(bool(_NO_NAME.fullmatch(it)) for it in titles) * 2 < len(titles)
            if rows and are_names and not is_unsplit and "://" not in "".join(titles):
                named = sum(letters_and_digits(title) in known for title in titles)
                fitting = sum(len(row) == len(header) for _, row in rows)
                covered = sum(sum(map(bool, row)) <= len(titles) for _, row in rows) / len(rows)
                yield (named, len(titles) > 1 and bool(fitting), covered, fitting), header, rows


def _field_name(title: str) -> str:
    """
    >>> [_field_name(it) for it in ("Unit Price", "SKU", "inStock")]
    ['unit_price', 'sku', 'inStock']
    """
    return (
        title
        if title[:1].islower() and title.isidentifier()
        else re.sub(r"\s+", "_", title.lower())
    )


def _value(cell: str, *, is_list: bool) -> Any:
    if guarded := _GUARDED.fullmatch(cell):
        text = guarded[1] or guarded[2]
        return [text] if is_list else text
    if _EXPONENT.fullmatch(cell):
        cell = f"{Decimal(cell.replace(',', '.')).normalize():f}"
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    # A feed writes a list or an object into its cell as JSON.
    with suppress(ValueError, RecursionError):
        if cell[0] in "[{":
            return json.loads(cell)
    if not is_list:
        return Cell(cell)
    separator = next((mark for mark in "\n|;" if mark in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]


_Records = list[dict[str, Any]]


def read_examples_file(location: str, specs: tuple[FieldSpec, ...]) -> dict[str, _Records]:
    """Map each page's URL to its records, from CSV or JSON Lines."""
    text = read_text(location)
    read = _from_sheet if is_sheet(location, text) else _from_lines
    examples: dict[str, _Records] = {}
    for url, records in read(location, text, specs):
        # A typed value is found however the page writes it. One that cannot be typed is looked
        # for as text.
        typed = deepcopy(records)
        is_typed = not apply_types(specs, typed, Origin())
        examples.setdefault(url, []).extend(typed if is_typed else records)
    if not any(examples.values()):
        raise ConfigError(f"{location} holds no example record")
    return examples


def _from_sheet(
    location: str, text: str, specs: tuple[FieldSpec, ...]
) -> Iterator[tuple[str, _Records]]:
    rows = read_sheet(location, text, specs)
    column = next((it for it in PAGE_COLUMNS if any(it in row.values for row in rows)), "url")
    for url, records in by_page(location, rows, column).items():
        if "://" not in url:
            raise ConfigError(f"{location}: the {column} {url!r} must start with https://")
        yield url, records


def _from_lines(
    location: str, text: str, specs: tuple[FieldSpec, ...]
) -> Iterator[tuple[str, _Records]]:
    fields = [spec.name for spec in specs]
    for number, line in enumerate(parse_json_lines(text, location), 1):
        url, records = (
            (line.get("url"), line.get("records")) if isinstance(line, Mapping) else (None, None)
        )
        records = [records] if isinstance(records, Mapping) else records
        if (
            not isinstance(url, str)
            or "://" not in url
            or not isinstance(records, list)
            or not all(isinstance(record, Mapping) for record in records)
        ):
            raise ConfigError(
                f'example {number} must be {{"url": "https://...", "records": [{{...}}]}}'
            )
        for name in (name for record in records for name in record):
            if fields and name not in fields:
                raise ConfigError(f"example {number}: {unknown('field', name, fields)}")
        yield url.strip(), records
