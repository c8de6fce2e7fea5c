"""Finding the days that a text names, and reading the one date of a text.

A date is read only if all that stands next to it is understood.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.clocks import DATE, clock_in
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, phrases
from scrapy_extract.values.locales import UnreadableError, date_order, plain_digits

_NUMERIC = re.compile(
    r"(?<![0-9])(?<![0-9][-/.:])([0-9]{1,4}) ?([-/.]) ?([0-9]{1,2}) ?\2 ?([0-9]{4}"
    r"|[0-9]{1,2})(?![0-9]|\2[0-9]|:[0-9]{2}(?![0-9]))"
)
_EAST_ASIAN = re.compile(r"([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}) ?[日일号號]")
_DAY = r"(?<![0-9:])(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|º|°|ª)?(?![0-9:])"
_YEAR = r"(?<![0-9:])(?P<year>[12][0-9]{3})(?![0-9:])"
# After a space, two digits are a year only if they cannot be an hour or a count.
_SHORT_YEAR = (
    r"(?P<short>(?<=[/'])[0-9]{2}(?![0-9:])|(?<=[^0-9]-)[0-9]{2}(?![0-9:])"
    r"|(?<=-[0-9]-)[0-9]{2}(?![0-9:])|(?<=-[0-9]{2}-)[0-9]{2}(?![0-9:])"
    r"|(?<![0-9-])(?<!- )[0-9]{2}"
    r"(?= ?(?:$|[|·(]|,(?! ?[0-9])|,? ?(?:at )?[0-9]{1,2}(?:[:h][0-9]{2}| ?[ap]\.?m))))"
)
# As C and Twitter write it: "Jun 17 14:05:09 +0800 2025".
_CLOCK_INSIDE = r"(?P<inside> [0-9]{2}:[0-9]{2}:[0-9]{2}(?: [A-Z+-][A-Z0-9]{1,4})? )"
#: The characters before a month's name in which its day and year may stand.
_REACH = 40
#: The first two-digit year of the last century, as with strptime's %y.
_PIVOT = 69

LONGEST_DATE = 300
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


class Day(NamedTuple):
    start: int
    end: int
    #: The year, month and day under each order that the text allows, or under "" if it is plain.
    parts: dict[str, tuple[int, int, int]]
    has_short_year: bool
    #: What parts the figures of a date that has no words.
    separator: str = ""
    #: A clock that stands in the midst of the date.
    inside: str = ""

    @property
    def readings(self) -> list[date]:
        found = []
        for parts in self.parts.values():
            with suppress(ValueError):
                found.append(date(*parts))
        return found


class _Months(NamedTuple):
    name: re.Pattern[str]
    numbers: dict[str, int]
    #: Patterns for what stands before the name and after it, for each order.
    orders: list[tuple[re.Pattern[str], re.Pattern[str]]]


def days_in(text: str, language: str | None, *, or_any_language: bool = False) -> list[Day]:
    """List a text's dates. If it has none, ``or_any_language`` tries all the world's months."""
    found = list(_numeric(text, language))
    # In Chinese, "6月" is also the name of a month.
    starts = {day.start for day in found}
    found += (day for day in _worded(text, months_of(language)) if day.start not in starts)
    if or_any_language and not found:
        return list(_worded(text, _months(cldr.world(), is_own=False)))
    return found


def months_of(language: str | None) -> _Months:
    """Return the names of the months in a language and in English."""
    return _months(cldr.with_english(language), is_own=True)


def has_day_and_month(text: str, language: str | None) -> bool:
    """Tell whether half of a date is here, as in "3 March to ...".

    Three letters may as well be a weekday ("mar."), so a day must stand next to them.
    """
    return any(
        re.search(r"(?<![0-9:.])[0-9]{1,2}(?:\.|[a-z]{2})? (?:de |of )?$", text[: match.start()])
        or re.match(r"\.? [0-9]{1,2}\b(?![:.][0-9])", text[match.end() :])
        for match in months_of(language).name.finditer(text)
    )


def _numeric(text: str, language: str | None) -> Iterator[Day]:
    for match in _EAST_ASIAN.finditer(text):
        yield Day(*match.span(), _parts({"": (match[1], match[2], match[3])}), has_short_year=False)
    for match in _NUMERIC.finditer(text):
        first, separator, second, third = match.groups()
        orders = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
            "ymd": (first, second, third),
        }
        if len(first) == 4:
            is_day_second = date_order(language, separator, stated=False) == "ydm"
            orders = {"": orders["ymd"]} | (
                {"ydm": (first, third, second)} if is_day_second else {}
            )
        yield Day(*match.span(), _parts(orders), max(len(first), len(third)) < 4, separator)


def _worded(text: str, months: _Months) -> Iterator[Day]:
    for name in months.name.finditer(text):
        start = max(name.start() - _REACH, 0)
        found = []
        for left, right in months.orders:
            after = right.match(text, name.end())
            if after and (before := left.search(text, start, name.start())):
                own = {
                    key: part
                    for match in (before, after)
                    for key, part in match.groupdict().items()
                    if part
                }
                month = str(months.numbers.get(cldr.word_key(name[0]), 0))
                parts = _parts({"": (own.get("year") or own["short"], month, own["day"])})
                span = before.start(), after.end()
                found.append(Day(*span, parts, "short" in own, inside=own.get("inside", "")))
        # "17 Jun 25" is not June 25 of some year.
        yield from sorted(found, key=lambda day: day.has_short_year)[:1]


def _parts(orders: dict[str, tuple[str, str, str]]) -> dict[str, tuple[int, int, int]]:
    def whole(year: str) -> int:
        return int(year) + (0 if len(year) == 4 else 1900 if int(year) >= _PIVOT else 2000)

    return {
        order: (whole(year), int(month), int(day))
        for order, (year, month, day) in orders.items()
        if len(year) in (2, 4) and len(day) <= 2
    }


@lru_cache(maxsize=64)
def _months(locales: cldr.Locales, *, is_own: bool) -> _Months:
    """A locale's own meaning of a name comes first. Foreign names count if their meanings agree."""
    spellings = [("sept", 9), *(it for locale in (*locales, "root") for it in _names(locale))]
    meanings = defaultdict(list)
    for name, number in spellings:
        meanings[cldr.word_key(name)].append(number)
    numbers = {key: own[0] for key, own in meanings.items() if is_own or len(set(own)) == 1}
    names = cldr.any_of(name for name, _ in spellings if cldr.word_key(name) in numbers)
    eras = (name for _, name in cldr.entries(locales[:-1], "eras", "abbreviated", 1))
    literals = cldr.any_of(
        [*phrases(Concept.IN_A_DATE, ANY_LANGUAGE), *eras, *cldr.literals(locales, "date_formats")]
    )
    gap = rf"(?:[-/.,،၊⹁' ]|{literals}){{0,7}}?"
    year = f"(?:{_YEAR}|{_SHORT_YEAR})"
    orders = [
        (_DAY + gap, gap + year),
        ("", gap + _DAY + gap + year),
        ("", gap + _DAY + _CLOCK_INSIDE + _YEAR),
        (_YEAR + gap, gap + _DAY),
        (_YEAR + gap + _DAY + gap, ""),
    ]
    compiled = [(re.compile(f"(?i){left}$"), re.compile(f"(?i){right}")) for left, right in orders]
    return _Months(re.compile(f"(?i){names}"), numbers, compiled)


def _names(locale: str) -> Iterator[tuple[str, int]]:
    """Yield each month's names, also with what Hebrew or Basque dates write onto them."""
    affixes = {cldr.affixes("MMM", it) for _, it in cldr.entries([locale], "date_formats")}
    for (_, width, number), name in cldr.entries([locale], "months"):
        if width != "narrow" and re.search("[^0-9. ]", plain_digits(name)):
            yield from ((left + name + right, number) for left, right in {("", ""), *affixes})


class Date:
    """The one date in a text, under each order of day and month that it allows.

    >>> Date("17 Jun 25, 4 pm ET", "en", with_time=True).read(None).isoformat()
    '2025-06-17T16:00:00-04:00'
    """

    def __init__(
        self, text: str, language: str | None, *, with_time: bool, home: str | None = None
    ) -> None:
        text = plain_digits(text)
        if len(text) > LONGEST_DATE:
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
        """Return the value, taking ``order`` if the text allows several."""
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
    found = days_in(text, language, or_any_language=True)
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
