"""The way of writing numbers and dates that the examples show."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from scrapy_extract.values.convert import NUMERIC_KINDS
from scrapy_extract.values.dates import Date
from scrapy_extract.values.locales import UnreadableError, date_order
from scrapy_extract.values.matching import ExampleValue, same
from scrapy_extract.values.numbers import Number

_FORMATS = {".": "#,##0.00", ",": "#.##0,00"}
_LOCALES = {"dmy": "en-GB", "mdy": "en-US", "ymd": "ja"}


def style_of(cases: Sequence[tuple[Any, ExampleValue]], language: str | None) -> dict[str, str]:
    """Give the keys that read later texts as these were, whatever language a page declares."""
    fitting = [set(_fitting(text, wanted, language)) for text, wanted in cases]
    shown = set.intersection(*filter(None, fitting)) if any(fitting) else set()
    if len(shown) != 1:
        return {}
    if (style := shown.pop()) in _FORMATS:
        return {"format": _FORMATS[style]}
    if language and date_order(language, stated=False) == style:
        return {"locale": language}
    return {"locale": _LOCALES[style]} if style else {}


def _fitting(text: Any, wanted: ExampleValue, language: str | None) -> Iterator[str]:
    """Yield the decimal marks, or the orders of day and month, under which a text is the value."""
    with suppress(UnreadableError):
        if wanted.kind in NUMERIC_KINDS and isinstance(text, str):
            readings = Number(text, language).readings
            yield from (mark for mark, number in readings.items() if same(number, wanted.value))
        elif wanted.kind in ("date", "datetime") and isinstance(text, str):
            day = wanted.value.date() if isinstance(wanted.value, datetime) else wanted.value
            moments = Date(text, language, with_time=False).readings
            yield from (
                order for order, moment in moments.items() if order and moment.date() == day
            )
