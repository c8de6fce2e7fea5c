"""Dates and times as any locale writes them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from scrapy_extract.values.locales import UnreadableError, find_locale, plain_digits

_NUMERIC = re.compile(
    r"(?<![0-9])(?<![0-9][-/.])([0-9]{1,4}) ?([-/.]) ?([0-9]{1,2}) ?\2 ?([0-9]{4}"
    r"|[0-9]{1,2})(?![0-9]|\2[0-9])"
)
_EAST_ASIAN = re.compile(r"([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}) ?[日일]")
_DAY = r"(?<![0-9:])(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|º)?(?![0-9:])"
_MONTH = r"(?<![^\W\d_])(?P<month>[^\W\d_]{3,12})"
_GAP = r"[-/., ]{0,3}(?:(?:of|de|del) )?"
_YEAR = r"(?P<year>[0-9]{4}|(?<=[-/])[0-9]{2})(?![0-9:])"
_WORDED = [
    re.compile(_DAY + _GAP + _MONTH + _GAP + _YEAR, re.IGNORECASE),
    re.compile(_MONTH + _GAP + _DAY + _GAP + _YEAR, re.IGNORECASE),
]
_CLOCK = re.compile(
    r"(?<![0-9])(?:[0-9]{1,2}(?::[0-9]{2}){1,2}(?:\.[0-9]+)?(?: ?[ap]\.?m\b\.?)?"
    r"|[0-9]{1,2} ?[ap]\.?m\b\.?)"
    r"(?: ?(?:Z\b|(?:GMT|UTC)?[-+][0-9]{2}:?[0-9]{2}|(?-i:[A-Z]{1,4}T|UTC|MES?Z)\b))?",
    re.IGNORECASE,
)
# IST, CST, BST and AST each name several zones.
_TIME_WORDS = re.compile(
    r"\b(?:[ICBA]ST|[A-Z][a-z]+/[A-Z]\w+|Eastern|Pacific|Central|Mountain|(?i:noon|midnight|afternoon|evening|night))\b"
)
_RANGE_START = re.compile(r"[0-9](?:st|nd|rd|th|\.)? ?(?:-|—|&|/|to|and|or|bis|au|al) ?$")
_MAX_LENGTH = 300


class Date:
    """The one date in a text, with what it is under each order of day, month and year."""

    def __init__(self, text: str, language: str | None, *, with_time: bool) -> None:
        text = plain_digits(text)
        if len(text) > _MAX_LENGTH:
            raise UnreadableError("the text is too long to be a date")
        self.readings = _read(text, language, with_time)
        # Thai, Persian and Hijri years lie centuries from the Gregorian ones.
        earliest = 1600 if (language or "")[:2] in ("fa", "ar") else 1
        if not all(earliest <= moment.year < 2400 for moment in self.readings.values()):
            raise UnreadableError("its year is not of the Gregorian calendar")

    def read(self, order: str | None) -> datetime:
        """Give the value, taking ``order`` if the text allows several."""
        if order in self.readings:
            return self.readings[order]
        # Only some locales put a two-digit year first, and ``order`` would have said so.
        values = {value for key, value in self.readings.items() if key != "ymd"}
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


def _read(text: str, language: str | None, with_time: bool) -> dict[str, datetime]:
    if text[4:5] == "-" and text[7:8] == "-":
        with suppress(ValueError):
            return {"": datetime.fromisoformat(text.replace("Z", "+00:00"))}
    found = [*_numeric_dates(text), *_worded_dates(text, language)]
    for other in () if found or find_locale(language) else _COMMON_LANGUAGES:
        found = found or list(_worded_dates(text, other))
    if not found:
        return {"": _ask_dateparser(text, language)}
    match, readings = found[0]
    before, after = text[: match.start()], text[match.end() :]
    if (
        len(found) > 1
        or _RANGE_START.search(before)
        or _has_day_and_month(f"{before} | {after}", language)
    ):
        raise UnreadableError("it holds more than one date")
    if not readings:
        raise UnreadableError("the calendar has no such day")
    if not with_time:
        return readings
    clock = _clock(f"{before} {after}", language)
    return {order: datetime.combine(day, clock) for order, day in readings.items()}


_Found = Iterable[tuple[re.Match[str], dict[str, datetime]]]


def _numeric_dates(text: str) -> _Found:
    for match in _EAST_ASIAN.finditer(text):
        yield match, _possible({"": (match[1], match[2], match[3])})
    for match in _NUMERIC.finditer(text):
        first, _, second, third = match.groups()
        if len(first) == 4:
            yield match, _possible({"": (first, second, third)})
        else:
            orders = {
                "dmy": (third, second, first),
                "mdy": (third, first, second),
                "ymd": (first, second, third),
            }
            yield match, _possible(orders)


def _worded_dates(text: str, language: str | None) -> _Found:
    months = _month_numbers(language)
    for pattern in _WORDED:
        for match in pattern.finditer(text):
            if month := months.get(match["month"].casefold()):
                yield match, _possible({"": (match["year"], str(month), match["day"])})


def _has_day_and_month(text: str, language: str | None) -> bool:
    """Tell whether half of another date is here, as in "3 March to ...".

    Three letters may as well be a weekday ("mar."), so a day must stand next to them.
    """
    pairs = re.findall(r"(?=\b(?:[0-9]{1,2}\.? ([^\W\d]+)|([^\W\d]+)\.? [0-9]{1,2}\b(?!:)))", text)
    return any((left or right).casefold() in _month_numbers(language) for left, right in pairs)


def _possible(orders: dict[str, tuple[str, str, str]]) -> dict[str, datetime]:
    readings = {}
    for order, (year, month, day) in orders.items():
        if len(year) in (2, 4):
            # The same pivot as strptime's %y.
            century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000
            with suppress(ValueError):
                readings[order] = datetime(century + int(year), int(month), int(day))
    return readings


@lru_cache(maxsize=64)
def _month_numbers(language: str | None) -> dict[str, int]:
    return {"sept": 9} | {
        name.casefold().rstrip("."): number
        for locale in (find_locale("en"), find_locale(language))
        if locale
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in locale.months[context][width].items()
    }


def _clock(text: str, language: str | None) -> time:
    text = re.sub(
        r"\b([0-9]{1,2})(?: ?[h時时] ?|\.(?=[0-9]{2} ?(?:Uhr|[ap]m)))([0-9]{2})", r"\1:\2", text
    )
    text = re.sub(r"(?:下午|午後|晚上|오후) ?([0-9:]+)", r"\1 pm", text)
    text = re.sub(r"\((UTC|GMT)\)", r"\1", text)
    if _TIME_WORDS.search(text):
        raise UnreadableError("its time of day or its time zone is not certain")
    clocks = _CLOCK.findall(text)
    if len(clocks) > 1:
        raise UnreadableError("it holds more than one time")
    if re.search("[0-9]", _CLOCK.sub("", text)):
        raise UnreadableError("its time of day cannot be read")
    return _ask_dateparser(f"2000-01-02 {clocks[0]}", language).timetz() if clocks else time()


def _ask_dateparser(text: str, language: str | None) -> datetime:
    # dateparser takes any small number for a year, so insist on a whole one and a day.
    numbers = re.findall("[0-9]+", _CLOCK.sub("", text))
    years = [number for number in numbers if len(number) == 4]
    is_worded = len(numbers) == 2 and any(map(str.isalpha, text))
    is_iso = bool(re.match("[0-9]{4}-[0-9]{2}-[0-9]{2} ", text))
    if len(years) == 1 and (is_worded or is_iso) and (value := _parse(text, language)):
        return value
    raise UnreadableError("it holds no whole date")


@lru_cache(maxsize=4096)
def _parse(text: str, language: str | None) -> datetime | None:
    locale = find_locale(language)
    languages = [(locale.language, "en")] if locale and text[4:5] != "-" else [("en",)]
    for choice in (*languages, _COMMON_LANGUAGES):
        with suppress(ValueError, OverflowError):
            if value := _parser(choice).get_date_data(text).date_obj:
                return value  # type: ignore[no-any-return]
    return None


# Trying all of dateparser's 200 languages takes seconds, and finds months in plain words.
_COMMON_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "sv", "ar")


@lru_cache(maxsize=64)
def _parser(languages: tuple[str, ...]) -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(
        list(languages), settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )


def dates_in(text: str, language: str | None) -> dict[date, tuple[int, int]]:
    """Map every day that a text could name to the span that names it."""
    found = (*_numeric_dates(text), *_worded_dates(text, language))
    return {
        moment.date(): match.span()
        for match, readings in reversed(found)
        for moment in readings.values()
    }
