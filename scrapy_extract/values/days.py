"""Finding the days that a text names, in figures or with the name of a month."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.locales import date_order, plain_digits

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
_JOINING = ("of", "the", "de", "del", "di", "d'", "năm", "พ.ศ.")
#: The characters before a month's name in which its day and year may stand.
_REACH = 40
#: The first two-digit year of the last century, as with strptime's %y.
_PIVOT = 69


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


def days_in(text: str, language: str | None, *, in_any_language: bool = False) -> list[Day]:
    if in_any_language:
        return list(_worded(text, _months(cldr.world(), is_own=False)))
    months = _months(cldr.with_english(language), is_own=True)
    found = list(_numeric(text, language))
    # In Chinese, "6月" is also the name of a month.
    starts = {day.start for day in found}
    return [*found, *(day for day in _worded(text, months) if day.start not in starts)]


def dates_in(text: str, language: str | None) -> dict[date, tuple[int, int]]:
    """Map every day that a text could name to the span that names it."""
    found = reversed(days_in(text, language))
    return {own: (day.start, day.end) for day in found for own in day.readings}


def has_day_and_month(text: str, language: str | None) -> bool:
    """Tell whether half of a date is here, as in "3 March to ...".

    Three letters may as well be a weekday ("mar."), so a day must stand next to them.
    """
    return any(
        re.search(r"(?<![0-9:.])[0-9]{1,2}(?:\.|[a-z]{2})? (?:de |of )?$", text[: match.start()])
        or re.match(r"\.? [0-9]{1,2}\b(?![:.][0-9])", text[match.end() :])
        for match in _months(cldr.with_english(language), is_own=True).name.finditer(text)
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
                    key: it
                    for match in (before, after)
                    for key, it in match.groupdict().items()
                    if it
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
    literals = cldr.any_of([*_JOINING, *eras, *cldr.literals(locales, "date_formats")])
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
