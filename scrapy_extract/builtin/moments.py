"""Dates as the built-in priors give them: with their time where the page has one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from scrapy_extract.values.dates import Date
from scrapy_extract.values.locales import UnreadableError, date_order, plain_digits
from scrapy_extract.values.scan import scan_dates

Moment = date | datetime

_CLOCK = re.compile(r"\d(?::|h|時|时)\s?\d\d|\d ?(?:[ap]\.?m\b|Uhr)|\dT\d{4}", re.IGNORECASE)


def day_of(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def moment_in(text: str, language: str | None, order: str | None = None) -> Moment | None:
    """
    >>> moment_in("5 March 2026", "en"), moment_in("2026-03-05T09:30", "en").hour
    (datetime.date(2026, 3, 5), 9)
    """
    for with_time in (True, False) if _CLOCK.search(text) else (False,):
        with suppress(UnreadableError):
            found = Date(text, language, with_time=with_time)
            moment = found.read(order or date_order(language, found.separator, stated=False))
            return moment if with_time else moment.date()
    return None


def moments_in(
    text: str, language: str | None, order: str | None = None
) -> Iterator[tuple[Moment, str]]:
    """Yield each date in a text, with the words before it."""
    text = plain_digits(text)
    spans = sorted({(day.start, day.end) for day in scan_dates(text, language)})
    ends = [0, *(end for _, end in spans)]
    for (start, end), last, following in zip(
        spans, ends, [*spans[1:], (len(text), 0)], strict=False
    ):
        whole = text if len(spans) == 1 else text[start : following[0]]
        if start >= last and (
            moment := moment_in(whole, language, order)
            or moment_in(text[start:end], language, order)
        ):
            yield moment, text[last:start]
