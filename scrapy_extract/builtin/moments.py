"""Dates as the built-in priors give them: with their time where the page has one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import zip_longest

from scrapy_extract.values.dates import Date
from scrapy_extract.values.locales import UnreadableError, date_order
from scrapy_extract.values.scan import scan_dates

Moment = date | datetime

_CLOCK = re.compile(r"\d(?::|h|時|时)\s?\d\d|\d ?(?:[ap]\.?m\b|Uhr)|\dT\d{4}", re.IGNORECASE)


def day_of(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def moment_in(text: str, language: str | None, order: str | None = None) -> Moment | None:
    """Read a text's one date, with its time if that can be read too.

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
    days = scan_dates(text, language)
    last_end = 0
    for day, following in zip_longest(days, days[1:]):
        if day.start < last_end:
            continue
        # Its time of day stands before the next date.
        wide = text if len(days) == 1 else text[day.start : following and following.start]
        found = (moment_in(it, language, order) for it in (wide, text[day.start : day.end]))
        if moment := next(filter(None, found), None):
            yield moment, text[last_end : day.start]
        last_end = day.end
