"""Finding all the numbers, sums of money and dates in a text.

The scanner cuts the text at each of them, and asks the readers that conversion uses. Conversion
refuses a value that is in doubt, where the scanner lists all that it may be.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest

from scrapy_extract.values.amounts import (
    MAX_DIGITS,
    NUMERAL,
    SPLIT_CENTS,
    Amount,
    readings_of,
    sign_of,
    with_split_cents,
)
from scrapy_extract.values.cldr import likely_territory
from scrapy_extract.values.dates import LONGEST_DATE, Date, Day, days_in
from scrapy_extract.values.locales import (
    INVISIBLE,
    UnreadableError,
    date_order,
    decimal_mark,
    plain_characters,
)
from scrapy_extract.values.money import SIGN, codes_of, is_doubtful, used_in, users
from scrapy_extract.values.numbers import likely_factors, scale_word

#: A date, with its time where the text has one.
Moment = date | datetime

_POSITIVE, _NEGATIVE, _EITHER = (1,), (-1,), (1, -1)
_MINUS_SIGNS = ("-", "—", "△", "▲")
_SIGN, _WORD_CHARACTER = re.compile(SIGN), re.compile(r"[\w%]")
_NOT_SIGNIFICANT = re.compile("[eE].*|[^0-9]")
#: A dash after another number, as in "5%-10%". Only in "5 -10" may it be a minus.
_RANGE_DASH = re.compile(rf"\d(?: ?(?:{SIGN}|%|[^\W\d_]{{1,3}}))?( ?[-—] ?)$")
#: Accountants write a loss in brackets or with a dash after it, and prose has both for other ends.
_OPEN_BRACKET = re.compile(r"\([^\s\d-]{0,4} ?$")
_TRAILING_DASH = re.compile(r"-(?: |$)")
#: The word after "120-150" multiplies both numbers.
_REST_OF_A_RANGE = re.compile(rf" ?[-—] ?{SIGN}?[0-9][0-9.,]*")
_WORD = re.compile(r"[万萬億亿千]| ?[^\W\d_]{1,12}\b\.?")
_CLOCK = re.compile(r"\d(?::|h|時|时)\s?\d\d|\d ?(?:[ap]\.?m\b|Uhr)|\dT\d{4}", re.IGNORECASE)
_TWO_DIGITS = re.compile(r"\d\d")
_MAY_HOLD_DATE = re.compile(r"\d{4}|\d ?[./-] ?\d\d? ?[./-] ?\d|[^\W\d_][.,]?[ /'-]+\d\d\b")
#: The characters around a numeral that may tell if it is the same mark's as a neighbour.
_NUMERAL_CHARACTERS = "0123456789.,' -"


class Figure:
    """One number in a text. Its parts are worked out when they are first asked for.

    >>> [figure] = scan_numbers("Down by -$1.2 million", "en")
    >>> figure.mark, figure.written, Decimal(-1_200_000) in figure.readings
    ('$', '-$ 1.2 million', True)
    """

    def __init__(self, amount: Amount, start: int, end: int, inner_sign: str = "") -> None:
        #: The numeral, with the rest of its line or table cell on each side.
        self.amount = amount
        #: Where the numeral stands in the text.
        self.start, self.end = start, end
        #: The sign in the midst of "27€90", which ``amount`` has before the numeral.
        self._inner_sign = inner_sign

    @cached_property
    def leading(self) -> str:
        """The currency's mark before the number, unless it belongs to the number before."""
        mark = self.amount.leading
        if not mark or (not _SIGN.search(mark) and _SIGN.match(self.amount.trailing)):
            return ""
        may_be_word = mark.isalpha() and mark not in users()
        if may_be_word and self._is_local(self._mark_starting(0)) and not self._is_local(mark):
            # In Swedish, the "Nu" of "Nu 249 kr" is a word, and not Bhutan's currency.
            return ""
        earlier, _, gap = self.amount.before.rpartition(mark)
        if not earlier.rstrip(" .,-")[-1:].isdigit() or (earlier.endswith(" ") and not gap):
            return mark
        # In "$ 4 $ 5" each number follows its mark, and in "4 € 5 €" it comes first.
        first = earlier.rstrip(_NUMERAL_CHARACTERS + mark)
        return mark if earlier[len(first) :].lstrip(" .,-").startswith(mark) else ""

    @cached_property
    def scale(self) -> str:
        """The word, such as " million", that is a part of a sum of money."""
        word = _WORD.match(self.amount.after)
        if not word or not (self.leading or self._mark_starting(word.end())):
            return ""
        return scale_word(word[0], self.leading, self.amount.language)

    @cached_property
    def trailing(self) -> str:
        """The currency's mark after the number, unless it has one before it."""
        return "" if self.leading else self._mark_starting(len(self.scale))

    @property
    def mark(self) -> str:
        return self.leading or self.trailing

    @cached_property
    def is_money(self) -> bool:
        """Whether it has a mark, and one that is not likelier a word, as in "Gel 50 ml"."""
        mark = self.mark
        if not mark or is_doubtful(mark):
            return False
        is_word = len(mark) > 2 and mark.isascii() and mark.isalpha() and mark not in users()
        if not is_word or self.amount.has_cents or self.is_alone:
            return True
        return not self.leading and mark.upper() not in users()

    @property
    def is_alone(self) -> bool:
        """Whether its line holds no word or number but its own."""
        before = self.amount.before.replace(self.leading, "", 1)
        after = self.amount.after.removeprefix(self.scale).replace(self.trailing, "", 1)
        return not _WORD_CHARACTER.search(before + after)

    @property
    def is_negative(self) -> bool:
        return self._signs == _NEGATIVE

    @cached_property
    def span(self) -> tuple[int, int]:
        """Where it stands with its sign, its scale and its mark."""
        before, after = self.amount.before, self.amount.after
        outside = before.rpartition(self.leading)[0] if self.leading else before
        if self.is_negative and outside.endswith(_MINUS_SIGNS):
            outside = outside[:-1]
        length = len(self.scale)
        if self.trailing:
            length = after.index(self.trailing, length) + len(self.trailing)
        start = self.start - len(before) + len(outside) + len(self._inner_sign)
        return start, self.end + length

    @property
    def written(self) -> str:
        """The figure as a text of its own, for conversion to read."""
        text = f"{self.leading} {self.amount.numeral}{self.scale} {self.trailing}".strip()
        return f"-{text}" if self.is_negative else text

    @cached_property
    def keys(self) -> set[str]:
        """The significant digits of all its readings, by which it is found without reading it."""
        numeral = self.amount.numeral
        return set(map(significant_digits, {numeral, *re.split("[ ,]", numeral), *numeral.split()}))

    @cached_property
    def unsigned(self) -> set[Decimal]:
        """What its digits alone may be. "3 100" may be one number or two, and "1,2,3" is three."""
        numeral = self.amount.numeral
        values = set(readings_of(numeral).values())
        if not values or " " in numeral:
            parts = filter(None, re.split(" " if values else "[ ,]", numeral))
            values |= {value for part in parts for value in readings_of(part).values()}
        return values

    @cached_property
    def readings(self) -> set[Decimal]:
        """What it may be worth, with its sign and with a word such as "million"."""
        amount, factors = self.amount, likely_factors(self.amount)
        if more := _REST_OF_A_RANGE.match(amount.after):
            factors |= likely_factors(replace(amount, after=amount.after[more.end() :]))
        values = self._likely_values()
        return {it * factor * sign for it in values for factor in factors for sign in self._signs}

    def _likely_values(self) -> set[Decimal]:
        """Leave out the readings that the page's language speaks against."""
        numeral = self.amount.numeral
        whole, mark = readings_of(numeral), decimal_mark(self.amount.language, stated=False)
        if len(set(whole.values())) > 1 and mark and mark not in numeral:
            # Where the decimal mark is known, "2,499" is not two and a half.
            return {whole[mark]}
        # Only where no space groups thousands may "3 100" be two numbers.
        is_one = whole and (" " not in numeral or mark != "." or self.is_money)
        return set(whole.values()) if is_one else self.unsigned

    @cached_property
    def _signs(self) -> tuple[int, ...]:
        before, mark = self.amount.before, self.amount.leading
        if _OPEN_BRACKET.search(before) or _TRAILING_DASH.match(self.amount.after):
            return _EITHER
        try:
            is_negative = sign_of(self.amount, is_scaled=False).is_negative
        except UnreadableError:
            return _EITHER
        if is_negative is False:
            return _POSITIVE
        if mark and before.rstrip().endswith(mark):
            before = before.rpartition(mark)[0]
        if dash := _RANGE_DASH.search(before):
            return _EITHER if dash[1] == " -" else _POSITIVE
        # With a space after it, a dash may also be a bullet or part two words.
        return _NEGATIVE if before.endswith(_MINUS_SIGNS) else _EITHER

    def _is_local(self, mark: str) -> bool:
        language = self.amount.language
        return bool(mark and codes_of(mark, language) & used_in(likely_territory(language)))

    def _mark_starting(self, offset: int) -> str:
        after = self.amount.after[offset:]
        mark = self.amount.mark_starting(after)
        gap, _, rest = after.partition(mark) if mark else ("", "", "")
        # In "3 $5" the mark is the next number's, and in "2019. Real" it begins a sentence.
        is_foreign = (gap and rest[:1].isdigit()) or gap in (". ", ", ", " - ")
        return "" if is_foreign else mark


def scan_numbers(text: str, language: str | None) -> Iterator[Figure]:
    """Yield each number in a text. "27€90" and "$19^99" are one number each."""
    text, position = plain_characters(text), 0
    while match := NUMERAL.search(text, position):
        position = match.end()
        if len(match[0]) > MAX_DIGITS:
            continue
        if split := SPLIT_CENTS.match(text, match.start()):
            amount, is_sure = with_split_cents(split, language)
            # With no currency, raised digits may be cents as well as a footnote's number.
            if is_sure or not split["sign"]:
                yield Figure(amount, *split.span(), (split["sign"] or "").strip(" ^"))
            if is_sure:
                position = split.end()
                continue
        yield Figure(Amount.around(match, language), *match.span())


def scan_money(text: str, language: str | None) -> Iterator[Figure]:
    """Yield each number that has a currency's mark.

    >>> [figure.written for figure in scan_money("3 for 180 Kč or Rs. 50", "en")]
    ['180 Kč', 'Rs. 50']
    """
    return (figure for figure in scan_numbers(text, language) if figure.is_money)


def scan_dates(text: str, language: str | None) -> list[Day]:
    """Return each date in a text, in order. A short text may name a month in any language."""
    if not _TWO_DIGITS.search(text):
        return []
    text = plain_characters(text).replace(INVISIBLE, " ")
    if not _MAY_HOLD_DATE.search(text):
        return []
    may_be_foreign = len(text) <= LONGEST_DATE and bool(re.search(r"\d{4}", text))
    days = days_in(text, language, or_any_language=may_be_foreign)
    return sorted((day for day in days if day.readings), key=lambda day: day.start)


def significant_digits(numeral: str) -> str:
    """Return the digits that stay the same whatever a number's sign, separators and scale."""
    return _NOT_SIGNIFICANT.sub("", numeral).strip("0")


def holds_money(text: str, language: str | None) -> bool:
    return any(scan_money(text, language))


def numbers_in(text: str, language: str | None) -> set[Decimal]:
    """Return all that a text's numbers may be read as, or be cut down to."""
    figures = scan_numbers(text, language)
    return {value for figure in figures for value in figure.unsigned | figure.readings}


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
