"""Reading the user's file of example records."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.record import Origin
from scrapy_extract.runtime.files import parse_json_lines, read_text
from scrapy_extract.values.annotations import apply_types
from scrapy_extract.values.sheet import PAGE_COLUMNS, by_page, is_sheet, read_sheet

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
