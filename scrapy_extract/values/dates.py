"""The one date in a text, read only if all that stands next to it is understood."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from scrapy_extract.values import cldr
from scrapy_extract.values.clocks import DATE, clock_in
from scrapy_extract.values.days import Day, days_in, has_day_and_month
from scrapy_extract.values.locales import UnreadableError, plain_digits

_MAX_LENGTH = 300
# A time with no seconds and no "T" may be followed by the end of a range, and not by an offset.
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|T| [0-9]{2}:[0-9]{2}(?:$|:[0-9]{2}(?!.*:.*:)))")
_BASIC_ISO = re.compile(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)")
_RANGE_MARK = r"[-—~〜&/]"
_SHORT_WORDS = rf"(?: ?(?:{cldr.LETTER}|[/']){{1,8}}\.?){{1,3}}"
_EARLIER_DAY = re.compile(
    rf"(?<![0-9:])(?<![0-9][.h])([0-9]{{1,2}})(?:{cldr.LETTER}{{1,2}}|\.)?"
    rf"(?:( ?{_RANGE_MARK})|,?{_SHORT_WORDS},?|,) ?$"
)
_LATER_DAY = re.compile(
    rf"\.? ?(?:{_RANGE_MARK}|to|bis|至|到|から) ?[0-9]{{1,2}}(?:[-/月월] ?[0-9]{{1,2}})?"
    r"(?:[日일]|\.?$)"
)
_YEAR_DIGITS = re.compile("(?<![0-9+-])[0-9]{4}(?![0-9])")
#: Where a year of two digits is likelier to be of the Buddhist, Persian or Taiwanese calendar.
_OWN_CALENDARS = ("th", "fa", "ne", "zh_Hant_TW")
_ERA_BEFORE = re.compile(r"(?:(?<![A-Za-z])[A-Z][. ]?|令和|平成|昭和|民[國国])$")
_LUNAR = re.compile("农历|農曆|阴历|旧暦|음력")
_BUDDHIST_LEAD, _BUDDHIST_YEARS = 543, range(2400, 2700)
_SOLAR_AND_HIJRI_YEARS, _NEPALI_YEARS = range(1300, 1500), range(2060, 2200)


class Date:
    """
    >>> Date("17 Jun 25, 4 pm ET", "en", with_time=True).read(None).isoformat()
    '2025-06-17T16:00:00-04:00'
    """

    def __init__(
        self, text: str, language: str | None, *, with_time: bool, home: str | None = None
    ) -> None:
        text = plain_digits(text)
        if len(text) > _MAX_LENGTH:
            raise UnreadableError("the text is too long to be a date")
        #: What it is under each order of day, month and year, or under "" if it names its month.
        self.readings: dict[str, datetime] = {}
        self.separator = ""
        text = _BASIC_ISO.sub(r"\1-\2-\3T\4:\5:\6", text)
        if _ISO.match(text) and "1600" <= text < "2060":
            with suppress(ValueError):
                self.readings = {"": datetime.fromisoformat(text.replace("Z", "+00:00"))}
                return
        day = _only_day(text, language)
        before, after = text[: day.start], text[day.end :]
        self.separator = day.separator
        self.readings = _gregorian(day, text, language)
        _refuse_range(before, after, day, language)
        if with_time:
            clock = clock_in(f"{before}{DATE}{day.inside}{after}", language, home)
            self.readings = {order: clock.on(own) for order, own in self.readings.items()}

    def read(self, order: str | None, *, year_may_lead: bool = False) -> datetime:
        """Give the value, taking ``order`` if the text allows several."""
        if order in self.readings:
            return self.readings[order]
        values = {it for key, it in self.readings.items() if year_may_lead or key != "ymd"}
        if not values:
            raise UnreadableError("the calendar has no such day, unless the year comes first")
        if len(values) > 1:
            raise UnreadableError(
                "nothing settles the order of day and month; set 'locale' or 'format'"
            )
        return values.pop()


def shared_order(dates: Iterable[Date], *, year_may_lead: bool) -> set[str]:
    """Return the orders of day and month that some of these dates can only be read in."""
    orders = (
        entry.readings.keys() & {"dmy", "mdy"}
        for entry in dates
        if not (year_may_lead and "ymd" in entry.readings)
    )
    return {order.pop() for order in orders if len(order) == 1}


def _only_day(text: str, language: str | None) -> Day:
    found = days_in(text, language) or days_in(text, language, in_any_language=True)
    # Beside a whole year, "16.45.10" is a time and "March 5-17" a range.
    if _YEAR_DIGITS.search(text) or not all(day.has_short_year for day in found):
        found = [day for day in found if not day.has_short_year]
    found = [day for day in found if day.readings] or found[:1]
    if not found:
        raise UnreadableError("it holds no whole date")
    if len(found) > 1:
        raise UnreadableError("it holds more than one date")
    return found[0]


def _gregorian(day: Day, text: str, language: str | None) -> dict[str, datetime]:
    locales = cldr.lineage(language)
    is_thai = "th" in locales or bool(re.search("[ก-๛]", text))
    has_own_calendar = is_thai or any(name in locales for name in _OWN_CALENDARS)
    if day.has_short_year and (has_own_calendar or _ERA_BEFORE.search(text[: day.start])):
        raise UnreadableError("its year may be of another calendar")
    if _LUNAR.search(text):
        raise UnreadableError("it is a day of the lunar calendar")
    readings = {}
    for order, (year, month, number) in day.parts.items():
        year -= _BUDDHIST_LEAD if is_thai and year in _BUDDHIST_YEARS else 0
        if (
            year >= _BUDDHIST_YEARS.start
            or (year in _SOLAR_AND_HIJRI_YEARS and (day.separator or has_own_calendar))
            or (year in _NEPALI_YEARS and "ne" in locales)
            or re.match(
                r"[ ,]*(?:B\.?C\b|BCE|v\. ?Chr|av\. J|a\. ?C\b|A\.?H\b|هـ)", text[day.end :]
            )
        ):
            raise UnreadableError("its year is not of the Gregorian calendar")
        with suppress(ValueError):
            readings[order] = datetime(year, month, number)
    if not readings:
        raise UnreadableError("the calendar has no such day")
    return readings


def _refuse_range(before: str, after: str, day: Day, language: str | None) -> None:
    earlier = _EARLIER_DAY.search(before)
    latest = max(number for _, _, number in day.parts.values())
    if (
        (earlier and (earlier[2] or int(earlier[1]) < latest) and not _is_clock(before, earlier))
        or _LATER_DAY.match(after)
        or has_day_and_month(f"{before} | {after}", language)
    ):
        raise UnreadableError("it holds more than one date")


def _is_clock(before: str, number: re.Match[str]) -> bool:
    return bool(re.match(r"(?i) ?(?:[ap]\.? ?m\b|h\b|uhr)", before[number.end(1) :]))
