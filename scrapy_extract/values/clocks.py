"""The time of day and the zone in what is left of a text when its date is taken out."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, phrases, says
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.money import SIGN
from scrapy_extract.values.zones import Zone, take_zone

#: These stand in the text for the date, and for the clock once it is found.
DATE, _CLOCK_PLACE = "\x01", "\x02"

_WEEKDAYS = ("wide", "abbreviated")
_AM_PM = r"(?<![^\W\d_])(?:[ap]\.? ?m(?![^\W\d_])|(?<=\x02)[ap](?![^\W\d_]))"
_WORD = re.compile(f"{cldr.LETTER}+")
_LATIN, _EUROPEAN = re.compile("[a-zà-ɏḀ-ỿ]"), re.compile("[A-ԯḀ-ỿ]")
# In German, "am" leads to the date.
_AM_BEFORE_DATE = re.compile(rf"{_CLOCK_PLACE}\W*(?:Uhr )?(am)\W*{DATE}")
_PART_OF_HOUR = re.compile(
    rf"(?i)\b(?:past|to|till?|until|half|halb|viertel|vor|nach|bis) {_CLOCK_PLACE}"
    rf"|{_CLOCK_PLACE}.{{0,5}}(?:半|刻|반|\b(?:demie?|quart|moins|media|cuarto|menos|meia|mezza)\b)"
)
# As in "9:24 pm • 2 min read".
_COUNT_APART = re.compile(rf"[•·|] ?[0-9]+ {cldr.LETTER}{{3,}}[^0-9•·|{DATE}]*(?=$|[•·|])")
_UNCERTAIN = "its time of day is not certain"
_HOURS_A_DAY = 24
#: The hours by which a time may lie outside its day period, as "5 in the evening" does.
_SLACK = 2

#: The first hour of a day period, and the one after its last.
_Span = tuple[float, float]
_AM, _PM, _NOON, _MIDNIGHT = (0, 12), (12, 24), (12, 12), (0, 0)
_INFORMAL_PERIODS = dict.fromkeys(("tonight", "晚", "今晚"), (17, 24)) | {"ikindi": (15, 19)}


class Clock(NamedTuple):
    time: time
    zone: Zone | None

    def on(self, day: datetime) -> datetime:
        moment = datetime.combine(day, self.time)
        return self.zone(moment) if self.zone else moment


class _Words(NamedTuple):
    clock: re.Pattern[str]
    period: re.Pattern[str]
    periods: cldr.Vocabulary[_Span]
    #: The words that say nothing, such as a weekday or "at".
    filler: re.Pattern[str]
    #: Either of those.
    known: re.Pattern[str]


def clock_in(text: str, language: str | None, home: str | None) -> Clock:
    """Read a text in which DATE stands for the date. ``home`` is the zone that it is likely in.

    >>> clock_in(f"{DATE}, 4:45 p. m.", "es", None).time
    datetime.time(16, 45)
    """
    words = _words(language)
    text, zone = take_zone(text, language, home, words.known)
    if re.search("[0-9]:[0-9]", text):
        text = _COUNT_APART.sub("", text)
    matches = list(words.clock.finditer(text))
    if len(matches) > 1:
        raise UnreadableError("it holds more than one time, or other numbers")
    if not matches:
        return Clock(_without_clock(text, words), zone)
    match = matches[0]
    before, after = text[: match.start()], text[match.end() :]
    if re.search("[0-9]", before + after):
        raise UnreadableError("its time of day cannot be read")
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    spans = _day_period(f"{before}{_CLOCK_PLACE}{after}", hour, words)
    # As in "ore 18" and "kl. 18".
    is_announced = hour > 12 and words.filler.fullmatch("".join(before.split()[-1:]).strip("."))
    # "3 h ago" is a length of time, and "$5.30" a price.
    is_hour = match["unit"] and (hour > 12 or not _WORD.search(words.filler.sub("", after)))
    is_price = re.search(f"{SIGN} ?$", before) or re.match(f" ?{SIGN}", after)
    if is_price or not (spans or match["minute"] or is_hour or is_announced):
        raise UnreadableError("its time of day cannot be read")
    if not match["minute"] and _PART_OF_HOUR.search(f"{before}{_CLOCK_PLACE}{after}"):
        raise UnreadableError("a part of its time is in words")
    hour = _hour_within(hour, minute, spans) if spans else hour
    try:
        microseconds = int(f"{match['fraction'] or ''}000000"[:6])
        return Clock(time(hour, minute, second, microseconds), zone)
    except ValueError:
        raise UnreadableError("the day has no such time") from None


@lru_cache(maxsize=64)
def weekdays_of(language: str | None) -> cldr.Vocabulary[int]:
    """Return the names of the days of the week, which count from 0 for Monday."""
    days = cldr.entries(cldr.with_english(language), "days")
    return cldr.Vocabulary((name, day) for (_, width, day), name in days if width in _WEEKDAYS)


def _without_clock(text: str, words: _Words) -> time:
    """A date alone is its midnight. Beside "TBD" or "evening", it is not."""
    if re.search("[0-9]", text):
        raise UnreadableError("its time of day cannot be read")
    periods = [words.periods.meanings_of(it) for it in words.period.findall(text)]
    if periods and all(_NOON in spans for spans in periods):
        if says(Concept.HALF, text, ANY_LANGUAGE):
            raise UnreadableError("a part of its time is in words")
        return time(12)
    before, _, after = words.filler.sub(" ", text).partition(DATE)
    following = _WORD.search(after)
    is_known = not following or says(Concept.BYLINE, following[0], ANY_LANGUAGE)
    if (
        not is_known
        or says(Concept.UNDECIDED, before, ANY_LANGUAGE)
        or any(len(it) > 2 for it in words.period.findall(before))
    ):
        raise UnreadableError("it gives no time of day, and its words may stand for one")
    return time()


def _day_period(text: str, hour: int, words: _Words) -> set[_Span]:
    """Return the meanings of the day period next to the clock, if there is one."""
    if (german := _AM_BEFORE_DATE.search(text)) and hour > 12:
        text = text[: german.start(1)] + text[german.end(1) :]
    elif german and hour == 12 and words.periods.meanings_of("nachts"):
        raise UnreadableError(_UNCERTAIN)
    near, far = [], []
    for match in words.period.finditer(text):
        spans = words.periods.meanings_of(match[0]) or {_PM if match[0] in "pP" else _AM}
        clock = text.index(_CLOCK_PLACE)
        between = text[match.end() : clock] or text[clock : match.start()]
        if not re.search(rf"\w|{DATE}", words.filler.sub("", between)):
            near.append(spans)
        elif len(match[0]) > 2:
            far.append(spans)
    if near:
        # "a.m." is surer than a word such as "night" beside it.
        return next((spans for spans in near if spans <= {_AM, _PM}), near[0])
    if hour > 12:
        return set()
    # "Friday evening, 17 June, 7:30", but also "Evening Standard, 17 June, 7:30".
    if any(_moves(hour, spans) for spans in far):
        raise UnreadableError(_UNCERTAIN)
    return _foreign_period(words.filler.sub(" ", text), hour)


def _foreign_period(text: str, hour: int) -> set[_Span]:
    """Make sure that no word next to the clock is a day period of another language."""
    left, _, right = text.partition(_CLOCK_PLACE)
    before = re.search(rf"((?:{cldr.LETTER}|\.)+) *$", left)
    after = re.match(rf"[ (]*((?:{cldr.LETTER}|[. ])*)", right)
    runs = list(accumulate(after[1].split())) if after else []
    keys = list(filter(None, map(cldr.word_key, [before[1] if before else "", *runs])))
    for key in keys:
        if spans := _periods(cldr.world()).meanings_of(key):
            if not _LATIN.match(key):
                return spans
            if _moves(hour, spans):
                raise UnreadableError(_UNCERTAIN)
    # The languages of Asia put a day period first, and have more of them than CLDR lists.
    if before and _WORD.search(before[1]) and not _EUROPEAN.match(before[1].strip(".")):
        raise UnreadableError("the word before its time may be a time of day")
    return set()


def _moves(hour: int, spans: set[_Span]) -> bool:
    return _hours_within(hour, 0, spans) != {hour}


def _hour_within(hour: int, minute: int, spans: set[_Span]) -> int:
    hours = _hours_within(hour, minute, spans)
    # Midnight, and "12 in the evening", may end the day that is named or begin it.
    ends_day = hours == {0} and all(end == _HOURS_A_DAY for _, end in spans)
    if len(hours) != 1 or ends_day or (spans == {_MIDNIGHT} and not minute):
        raise UnreadableError(_UNCERTAIN)
    return hours.pop()


def _hours_within(hour: int, minute: int, spans: set[_Span]) -> set[int]:
    """Return the hours of the day that an hour on the dial comes nearest to being in a period."""
    halves = spans & {_AM, _PM}
    distances = {
        own: min(_distance(own + minute / 60, span) for span in halves or spans)
        for own in ((hour,) if hour > 12 else (hour % 12, hour % 12 + 12))
    }
    reach = min(*distances.values(), 0 if halves else _SLACK)
    return {own for own, distance in distances.items() if distance <= reach}


def _distance(hour: float, span: _Span) -> float:
    start, end = span
    since, length = (hour - start) % _HOURS_A_DAY, (end - start) % _HOURS_A_DAY
    # A period does not include the minute at which it ends.
    return 0 if since < length else min(since - length + 1 / 60, _HOURS_A_DAY - since)


@lru_cache(maxsize=64)
def _periods(locales: cldr.Locales) -> cldr.Vocabulary[_Span]:
    return cldr.Vocabulary(_named_periods(locales))


def _named_periods(locales: cldr.Locales) -> Iterator[tuple[str, _Span]]:
    yield from _INFORMAL_PERIODS.items()
    for locale in locales:
        spans = {"am": _AM, "pm": _PM, "noon": _NOON, "midnight": _MIDNIGHT}
        family = (locale, locale.partition("_")[0])
        for (period,), (rule, *_) in cldr.entries(family, "day_period_rules", None):
            if "from" in rule:
                spans[period] = (rule["from"] / 3600, rule["before"] / 3600)
        for (_, width, period), name in cldr.entries([locale], "day_periods"):
            # A narrow name is often one letter, which is also a word.
            if period in spans and (width != "narrow" or len(name) > 2 or not name.isascii()):
                yield name, spans[period]


@lru_cache(maxsize=64)
def _words(language: str | None) -> _Words:
    locales = cldr.with_english(language)
    periods = _periods(locales)
    times = [it for _, it in cldr.entries(locales, "time_formats")]
    hours, minutes, seconds = (
        cldr.any_of(
            [
                *phrases(concept, ANY_LANGUAGE),
                *(cldr.literal_after(fields, pattern) for pattern in times),
            ]
        )
        for concept, fields in ((Concept.HOUR, "Hh"), (Concept.MINUTE, "m"), (Concept.SECOND, "s"))
    )
    # After "h" or "時", each further part may have its own word too.
    second = rf"(?P<second>[0-9]{{1,2}})(?:[.,](?P<fraction>[0-9]+)| ?{seconds})?"
    minute = r"(?P<minute>[0-9]{2}|(?(unit)[0-9]|(?<=:)[0-9]))"
    minute += rf"(?:(?:[:.]|(?(unit) ?{minutes} ?|(?!)))(?:{second})?)?"
    clock = rf"(?<![0-9])(?P<hour>[0-9]{{1,2}})(?:(?:[:.]| ?(?P<unit>{hours}) ?)(?:{minute})?)?"
    fillers = [
        *phrases(Concept.IN_A_TIME, ANY_LANGUAGE),
        *phrases(Concept.HOUR, ANY_LANGUAGE),
        *cldr.literals(locales, "date_formats", "time_formats", "datetime_formats"),
        *(name for (_, width, _), name in cldr.entries(locales, "days") if width in _WEEKDAYS),
        *(name for (width, era), name in cldr.entries((*locales, "root"), "eras") if era == 1),
    ]
    names = periods.pattern.pattern
    return _Words(
        re.compile(f"{clock}(?![0-9])", re.IGNORECASE),
        re.compile(f"{names}|{_AM_PM}", re.IGNORECASE),
        periods,
        re.compile(filler := cldr.any_of(fillers), re.IGNORECASE),
        re.compile(f"{names}|{_AM_PM}|{filler}", re.IGNORECASE),
    )
