"""Reading the user's examples from CSV, as people and their spreadsheets save it, or from JSON."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from itertools import zip_longest
from typing import Any, NamedTuple

from scrapy_extract.errors import ConfigError, near_miss, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.record import Origin, as_list
from scrapy_extract.runtime.files import (
    column_key,
    find_csv_table,
    parse_json,
    parse_json_lines,
    read_text,
    typed_path,
)
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.values.convert import apply_types
from scrapy_extract.values.matching import loose

logger = get_logger(__name__)

#: The columns that may name a row's page. The first is for rows that have a ``url`` of their own.
_PAGE_URL, _URL = "page_url", "url"

_EXPONENT = re.compile(r"-?\d(?:[.,]\d+)?E([-+]\d\d)")
#: From this exponent on, a spreadsheet has shortened a code such as an ISBN, and lost its digits.
_ROUNDED_FROM = 11
#: The ways of keeping a spreadsheet from taking a text for a formula or a number.
_GUARDED = re.compile(r"""'(?=[-=+@\d])(.*)|="(.*)\"""", re.DOTALL)
_WORKBOOKS = (".xls", ".xlsx", ".ods", ".numbers")

_Records = list[dict[str, Any]]


class Cell(str):
    """A text from a CSV file, which does not say whether it is a number, a date or a code."""

    __slots__ = ()


class Row(NamedTuple):
    number: int
    values: dict[str, Any]


def is_sheet(location: str, text: str) -> bool:
    """Tell whether a file is CSV, and not JSON."""
    name = location.lower()
    if name.endswith(_WORKBOOKS):
        raise ConfigError(f"{location} is a workbook; save its sheet as CSV")
    return not (name.endswith((".json", ".jsonl")) or text.lstrip().startswith(("{", "[")))


def read_sheet(location: str, text: str, specs: tuple[FieldSpec, ...] = ()) -> list[Row]:
    """Return the rows below the header. An empty cell says nothing, and is left out."""
    known = [_PAGE_URL, _URL, *(spec.name for spec in specs)]
    try:
        table = find_csv_table(text, known)
    except csv.Error as error:
        raise ConfigError(f"{location} cannot be read as CSV: {error}") from None
    if not table or not table.rows:
        raise ConfigError(f"{location} holds no example below a row of field names")
    by_key = {column_key(name): name for name in known}
    names = [by_key.get(column_key(title)) or _field_name(title) for title in table.header.cells]
    used = _used_columns(location, list(filter(None, names)), known if specs else None)
    lists = {spec.name for spec in specs if spec.many}
    rows = []
    for number, cells in table.rows:
        values = {}
        for name, cell in zip_longest(names, cells):
            if cell:
                _check_cell(cell, name, f"{location}, row {number},")
            if cell and name in used:
                values[name] = _value(cell, is_list=name in lists)
        rows.append(Row(number, values))
    return rows


def _used_columns(location: str, names: list[str], fields: list[str] | None) -> set[str]:
    """Return the columns that are among ``fields``, or with None all that have a real name."""
    used = set()
    for name in names:
        if names.count(name) > 1:
            raise ConfigError(f"{location} has two columns for {name!r}")
        if name in fields if fields else column_key(name):
            used.add(name)
        elif fields and near_miss(name, fields):
            raise ConfigError(f"{location}: {unknown('field', name, dict.fromkeys(fields))}")
        else:
            logger.warning("%s: the column %r is no field, and is not used", location, name)
    return used


def _check_cell(cell: str, column: str | None, place: str) -> None:
    if not column:
        raise ConfigError(f"{place} has {cell!r} in a column with no name")
    exponent = _EXPONENT.fullmatch(cell)
    if exponent and int(exponent[1]) >= _ROUNDED_FROM:
        cause = "a long number that the spreadsheet has rounded. Format its column as text"
        raise ConfigError(f"{place} has {cell!r}, {cause}")


def _by_page(location: str, rows: list[Row]) -> dict[str, _Records]:
    """Group rows by the page that they name. An empty cell there repeats the one above."""
    column = _PAGE_URL if any(_PAGE_URL in row.values for row in rows) else _URL
    pages: dict[str, _Records] = {}
    page = ""
    for number, values in rows:
        if not (page := str(values.get(column, page))):
            raise ConfigError(
                f"{location}, row {number}, needs its page's address under {column!r}"
            )
        record = {name: value for name, value in values.items() if name != column}
        pages.setdefault(page, []).extend([record] if record else [])
    return pages


def _field_name(title: str) -> str:
    """Make a field's name of a column's title.

    >>> [_field_name(title) for title in ("Unit Price", "SKU", "inStock")]
    ['unit_price', 'sku', 'inStock']
    """
    if title[:1].islower() and title.isidentifier():
        return title
    return re.sub(r"\s+", "_", title.lower())


def _value(cell: str, *, is_list: bool) -> Any:
    """Undo what a feed or a spreadsheet has made of a value."""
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
    for url, records in _by_page(location, read_sheet(location, text, specs)).items():
        if "://" not in url:
            raise ConfigError(f"{location}: the url {url!r} must start with https://")
        yield url, records


def _from_lines(
    location: str, text: str, specs: tuple[FieldSpec, ...]
) -> Iterator[tuple[str, _Records]]:
    fields = [spec.name for spec in specs]
    for number, line in enumerate(parse_json_lines(text, location), 1):
        url = line.get("url") if isinstance(line, dict) else None
        records = as_list(line.get("records")) if url else []
        are_records = all(isinstance(record, dict) for record in records)
        if not (isinstance(url, str) and "://" in url and are_records):
            raise ConfigError(
                f'example {number} must be {{"url": "https://...", "records": [{{...}}]}}'
            )
        for name in (name for record in records for name in record):
            if fields and name not in fields:
                raise ConfigError(f"example {number}: {unknown('field', name, fields)}")
        yield url.strip(), records


class GivenExamples:
    """The examples of ``scrapy learn-schema``, and the pages that they belong to."""

    def __init__(self, options: list[str], sources: list[str]) -> None:
        #: The records whose page is named, and the groups of records that share one.
        self._named: dict[str, _Records] = {}
        self._groups: list[_Records] = []
        self._has_rows = False
        for option in options:
            is_inline = option.lstrip().startswith(("{", "["))
            text = option if is_inline else read_text(typed_path(option))
            if is_inline or not is_sheet(option, text):
                self._groups.append(_from_json(text, "--example" if is_inline else option))
            else:
                self._add_sheet(option, text, sources)
        self.sources = [*self._named, *(page for page in sources if page not in self._named)]

    def _add_sheet(self, location: str, text: str, sources: list[str]) -> None:
        rows = read_sheet(location, text)
        # On a list's page, a row's "url" is its own link.
        urls = [row.values[_URL] for row in rows if _URL in row.values]
        has_own_urls = not any(not sources or url in sources for url in urls)
        if has_own_urls and not any(_PAGE_URL in row.values for row in rows):
            self._groups += ([row.values] for row in rows)
            self._has_rows = True
            return
        for page, records in _by_page(location, rows).items():
            self._named.setdefault(page, []).extend(records)

    def on(self, pages: list[Page], *, is_list: bool) -> list[LabelledPage]:
        """Return a group to the page that holds most of it, or else to the one in its place."""
        placed = {index: list(records) for index, records in enumerate(self._named.values())}
        texts = [loose(page.view("text") + page.view("html")) for page in pages]
        for position, records in enumerate(self._groups):
            values = [loose(str(value)) for _, value in leaves(records)]
            index = max(
                range(len(pages)),
                key=lambda index: (
                    sum(value in texts[index] for value in values),
                    index == position and len(self._groups) == len(pages),
                ),
            )
            placed.setdefault(index, []).extend(records)
        if self._has_rows and not is_list and all(len(rows) == 1 for rows in placed.values()):
            # These are saved pages, each with the address that it came from.
            for (record,) in placed.values():
                record.pop("url", None)
        return [LabelledPage(pages[index], records) for index, records in placed.items() if records]


def _from_json(text: str, source: str) -> _Records:
    records = as_list(parse_json(text, source))
    if not all(isinstance(record, dict) for record in records):
        raise ConfigError(
            """--example must be like '{"title": "Dune"}', or a list of such records"""
        )
    return records
