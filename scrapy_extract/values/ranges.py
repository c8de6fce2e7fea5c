"""The start and end of a range of dates or times, and dates that leave out their year.

Each end takes from the other what it does not say itself.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.clocks import DATE, clock_in, weekdays_of
from scrapy_extract.values.dates import LONGEST_DATE, Date, days_in, months_of, shared_order
from scrapy_extract.values.lexicon import Concept, is_just, phrases, says
from scrapy_extract.values.locales import UnreadableError, date_order, plain_digits
from scrapy_extract.values.scan import Moment, day_of, moment_in

_DAY = r"(?<![0-9:])(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|[º°ª日일号]|\.(?![0-9]))?(?![0-9:])"
_YEAR = re.compile(r"(?<![0-9:+])((?:19|20)[0-9]{2})(?![0-9:]) ?[年년]?")
_IN_FIGURES = re.compile(r"(?<![0-9.:/])(?:[0-9]{1,2}\. ?[0-9]{1,2}\.|[0-9]{2}/[0-9]{2})(?![0-9/])")
_CLOCKS = re.compile(
    r"(?i)(?:[0-9]+ ?- ?)?[0-9]+(?:(?:[:.h][0-9]{2})+| ?(?:[ap]\.?m\b|h\b|uhr|[時时시点]))"
)
#: A range in running text that gives its month or year only once.
_MONTH_WORD = r"[^\W\d_]{3,12}\.?"
_END = rf"(?:{_MONTH_WORD} )?(?<![\d:])\d\d?(?:\.|[a-z]{{2}})?(?:(?: de)? {_MONTH_WORD}|\.\d\d?\.)?"
_IN_TEXT = re.compile(
    rf"(?<!\w)({_END})(?: ?[-–—&/] ?| [^\W\d_]{{1,5}} )({_END},?(?: de)? ?\d{{4}})\b"
)
#: A day with no year is this near after a day that the page states, if it is of that season.
_SOON = timedelta(days=120)
_HALF_A_DAY = timedelta(hours=12)


class DateRange(NamedTuple):
    start: Moment
    #: None if the text gives one date.
    end: Moment | None = None


class _End(NamedTuple):
    """What one end of a range says. A part that it leaves out is 0."""

    year: int
    month: int
    day: int
    #: Its text, in which DATE stands for those parts.
    rest: str


def read_range(
    text: str, language: str | None, known: Collection[date | int] = (), order: str | None = None
) -> DateRange:
    """Read a date or a range. ``known`` are the days and years that its page states.

    >>> [str(it) for it in read_range("Oct 30 - Nov 2, 2026", "en")]
    ['2026-10-30', '2026-11-02']
    >>> str(read_range("Sat 17 Oct, 6-9pm", "en", known=[2026]).start)
    '2026-10-17 18:00:00'
    """
    text = plain_digits(text)
    if len(text) > LONGEST_DATE:
        raise UnreadableError("the text is too long to be a date")
    reader = _Reader(text, language, known, order)
    # The dashes in a timestamp part no range.
    if isinstance(moment := moment_in(text, language, reader.order), datetime):
        return DateRange(moment if text[0].isdigit() else reader.single(text))
    ranges = set()
    for start, end in joints(text, language):
        with suppress(UnreadableError):
            ranges.add(reader.between(text[:start].strip(), text[end:].strip()))
    if len(ranges) > 1:
        raise UnreadableError("it may be more than one range")
    return ranges.pop() if ranges else DateRange(reader.single(text))


def joints(text: str, language: str | None, *more: Concept) -> list[tuple[int, int]]:
    """List where a dash, a "to" or a phrase of more concepts may part the ends of a range."""
    return [it.span() for it in _joint(language, Concept.TO, Concept.UNTIL, *more).finditer(text)]


@lru_cache(maxsize=64)
def _joint(language: str | None, *concepts: Concept) -> re.Pattern[str]:
    words = cldr.any_of(phrase for concept in concepts for phrase in phrases(concept, language))
    return re.compile(f"(?i)[-—~〜]+|{words}")


def range_ends(text: str, language: str | None) -> Iterator[date]:
    """Yield the first and last day of each range in a running text.

    >>> [str(it) for it in range_ends("We meet March 19 - 20, 2016, in Rome", "en")]
    ['2016-03-19', '2016-03-20']
    """
    for left, right in _IN_TEXT.findall(text):
        with suppress(UnreadableError):
            reader = _Reader(right, language, (), None)
            yield from reader.days(reader.end(left), reader.end(right))


def same_moment(one: Moment, other: Moment) -> bool:
    """Tell whether two moments agree in all that both of them say, to the minute.

    >>> stated = datetime.fromisoformat("2026-10-17T23:00-04:00")
    >>> [same_moment(it, stated) for it in (date(2026, 10, 17), datetime(2026, 10, 18, 3))]
    [True, False]
    """
    if not (isinstance(one, datetime) and isinstance(other, datetime)):
        return day_of(one) == day_of(other)
    if not (one.tzinfo and other.tzinfo):
        one, other = one.replace(tzinfo=None), other.replace(tzinfo=None)
    return abs(one - other) < timedelta(minutes=1)


class _Reader:
    def __init__(
        self, text: str, language: str | None, known: Collection[date | int], order: str | None
    ) -> None:
        self._language, self._known = language, known
        # One end may settle the order of day and month for both.
        written = (text[it.start : it.end] for it in days_in(text, language) if it.readings)
        dates = (Date(it, language, with_time=False) for it in written)
        orders = shared_order(dates, year_may_lead=date_order(language, stated=True) == "ymd")
        self.order = order or (orders.pop() if len(orders) == 1 else None)

    def single(self, text: str) -> Moment:
        own = self.end(text)
        before, language = own.rest.partition(DATE)[0], self._language
        if not own.month:
            raise UnreadableError("it holds no whole date")
        follows_month = "-" in before and months_of(language).name.search(before)
        if follows_month or says(Concept.UNTIL, " ".join(self._words(before)[-2:]), language):
            raise UnreadableError("it gives only the end of a range")
        if not (moment_in(text, language, self.order) or _is_dated(own)):
            raise UnreadableError("it holds more than a date or a range")
        day = _date(own.year or self._year_of(own), own)
        return self._timed(day, own.rest) or day

    def between(self, left: str, right: str) -> DateRange:
        first, last = self.end(left), self.end(right)
        if not (first.day and last.day):
            return self._hours(first, last)
        if not (first.month and last.month):
            # A bare number is a day only right beside the other one.
            before, after = first.rest.split(DATE), last.rest.split(DATE)
            pieces = re.split(r"[:,|(]", _CLOCKS.sub("|", after[1] if first.month else before[0]))
            if self._words(pieces[0 if first.month else -1]) or re.search(
                "[0-9]", before[1] + after[0]
            ):
                raise UnreadableError("one of its numbers may not be a day")
        if not (_is_dated(first) and _is_dated(last)):
            raise UnreadableError("it holds more than a range")
        start, end = self.days(first, last)
        # After "17-18 May", a time is that of each day and not the end.
        if not (opening := self._timed(start, first.rest)):
            return DateRange(start, end)
        closing = self._timed(end, last.rest)
        return _in_order(opening, closing) if closing else DateRange(opening, end)

    def days(self, first: _End, last: _End) -> tuple[date, date]:
        first, last = (
            first._replace(month=first.month or last.month),
            last._replace(month=last.month or first.month),
        )
        turns = first.month > last.month
        year = first.year or (last.year - turns if last.year else self._year_of(first))
        start, end = _date(year, first), _date(last.year or year + turns, last)
        if end < start:
            raise UnreadableError("it ends before it starts")
        return start, end

    def end(self, text: str) -> _End:
        """Take the year, month and day out of one end of a range."""
        language = self._language
        for it in days_in(text, language, or_any_language=True)[:1]:
            if it.has_short_year and "," in text[it.start : it.end]:
                raise UnreadableError("its last number may be a day or a year")
            written = Date(text[it.start : it.end], language, with_time=False)
            whole = written.read(self.order or date_order(language, it.separator, stated=False))
            return _End(
                whole.year, whole.month, whole.day, text[: it.start] + DATE + text[it.end :]
            )
        year = _YEAR.search(text)
        text = _YEAR.sub(" ", text, count=1)
        month, day, (start, end) = self._month_and_day(text)
        rest = text[:start] + DATE + text[end:] if day else text
        return _End(int(year[1]) if year else 0, month, day, rest)

    def _month_and_day(self, text: str) -> tuple[int, int, tuple[int, int]]:
        months = months_of(self._language)
        name = f"(?P<month>[0-9]{{1,2}} ?[月월]|{months.name.pattern.removeprefix('(?i)')})"
        for pattern in (rf"{_DAY}[ -]?(?:de |of )?{name}(?<![月월])", rf"{name}\.? ?{_DAY}"):
            if found := re.search(pattern, text, re.IGNORECASE):
                month = months.numbers.get(cldr.word_key(found["month"])) or found["month"][:-1]
                return int(month), int(found["day"]), found.span()
        if found := _IN_FIGURES.search(text):
            one, other = map(int, re.findall("[0-9]+", found[0]))
            order = self.order or date_order(self._language, stated=False)
            if not order and "/" in found[0]:
                raise UnreadableError("nothing settles the order of day and month; set 'locale'")
            month, day = (other, one) if order in (None, "dmy") else (one, other)
            return month, day, found.span()
        found = re.search(_DAY, _CLOCKS.sub(lambda clock: " " * len(clock[0]), text))
        return (0, int(found["day"]), found.span()) if found else (0, 0, (0, 0))

    def _hours(self, first: _End, last: _End) -> DateRange:
        """Read two times of one day. The first may leave "pm" or "Uhr" to the second."""
        own = first if first.day else last
        if not own.month:
            raise UnreadableError("it holds no date")
        day = _date(own.year or self._year_of(own), own)
        suffix = re.split("[0-9]", last.rest.partition(DATE)[0])[-1]
        borrows = first.rest[-1:].isdigit()
        start = self._timed(day, first.rest + suffix * borrows)
        end = self._timed(day, last.rest)
        if not (start and end):
            raise UnreadableError("its time of day cannot be read")
        if borrows and start.time() > end.time() and re.match(r"(?i) ?p\.? ?m", suffix):
            start -= _HALF_A_DAY
        # "7 pm - 9:30" does not last until the next morning.
        if end.replace(tzinfo=None) + _HALF_A_DAY <= start.replace(tzinfo=None):
            end += timedelta(days=1)
        return _in_order(start, end)

    def _timed(self, day: date, rest: str) -> datetime | None:
        if re.search("[0-9]", rest):
            with suppress(UnreadableError):
                clock = clock_in(rest if DATE in rest else f"{DATE} {rest}", self._language, None)
                return clock.on(datetime(day.year, day.month, day.day))
        return None

    def _words(self, text: str) -> list[str]:
        """List a text's words, less weekdays and those that lead into a range."""
        return [
            word
            for word in re.findall(f"{cldr.LETTER}+", text)
            if not weekdays_of(self._language).meanings_in(word)
            and not is_just((Concept.SINCE, Concept.IN_A_TIME), word, self._language)
        ]

    def _year_of(self, own: _End) -> int:
        stated = [day_of(it) for it in self._known if isinstance(it, date)]
        years = {it for it in self._known if isinstance(it, int)}
        nearby = {
            year + step for year in (*years, *(it.year for it in stated)) for step in (-1, 0, 1)
        }
        days = set()
        for year in nearby:
            with suppress(UnreadableError):
                days.add(_date(year, own))
        if weekdays := weekdays_of(self._language).meanings_in(own.rest):
            days = {day for day in days if {day.weekday()} == weekdays}
        else:
            soon = {day for day in days for it in stated if it < day <= it + _SOON}
            days = days.intersection(stated) or soon | {day for day in days if day.year in years}
        if len(days) != 1:
            raise UnreadableError("it gives no year, and the page does not settle it")
        return days.pop().year


def _is_dated(own: _End) -> bool:
    """Tell whether its only other numbers are times."""
    return not re.search("[0-9]", _CLOCKS.sub("", own.rest))


def _date(year: int, own: _End) -> date:
    try:
        return date(year, own.month, own.day)
    except ValueError:
        raise UnreadableError("the calendar has no such day") from None


def _in_order(start: datetime, end: datetime) -> DateRange:
    """A zone that is given once holds for both ends."""
    zone = start.tzinfo or end.tzinfo
    start, end = (it.replace(tzinfo=it.tzinfo or zone) for it in (start, end))
    if end < start:
        raise UnreadableError("it ends before it starts")
    return DateRange(start, end)
