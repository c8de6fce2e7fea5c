"""Reading the user's file of example records."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.fields import FieldSpec
from scrapy_extract.files import read_json_lines
from scrapy_extract.record import Origin
from scrapy_extract.values.annotations import apply_types


def read_examples_file(
    location: str, specs: tuple[FieldSpec, ...]
) -> dict[str, list[dict[str, Any]]]:
    fields = [spec.name for spec in specs]
    examples: dict[str, list[dict[str, Any]]] = {}
    for number, line in enumerate(read_json_lines(location), 1):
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
        # A typed value is found however the page writes it. One that cannot be typed is looked
        # for as text.
        typed = deepcopy(records)
        if not apply_types(specs, typed, Origin()):
            records = typed
        examples.setdefault(url.strip(), []).extend(records)
    if not any(examples.values()):
        raise ConfigError(f"{location} holds no example record")
    return examples
