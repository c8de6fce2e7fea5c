"""Every number that a running text states, with its sign, and which of them are money."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache

from scrapy_extract.values.amounts import MAX_DIGITS, NUMERAL, numbers_in, readings_of
from scrapy_extract.values.locales import UnreadableError, decimal_mark, plain_digits
from scrapy_extract.values.money import SIGN, codes_of, is_doubtful
from scrapy_extract.values.numbers import Number
from scrapy_extract.values.units import read_minutes

_WORD = r"[^\W\d_]"
_MARK = rf"[A-Z]{{0,3}}{SIGN}|{_WORD}{{1,10}}"
_MARK_BEFORE = re.compile(rf"(?<!{_WORD})({_MARK})\.?[ |~]{{0,3}}-?$")
_MARK_AFTER = re.compile(rf"(?:[.,]-{{1,2}})?[ |~]{{0,3}}({_MARK})(?!{_WORD})")
#: A dash that touches the number or its currency, and follows no word, is a minus.
_MINUS = re.compile(rf"(?:^|[\s(:=|~\[])(?:-[A-Z]{{0,3}}{SIGN}? ?(?<!- )|[A-Z]{{0,3}}{SIGN}-)$")
_RANGE = re.compile(rf"\d ?(?:{SIGN}|%|{_WORD}{{1,3}})? -\D{{0,4}}$")
_MAY_BE_LOSS = re.compile(rf"(?:\(|\0)[A-Z]{{0,3}}{SIGN}? ?$")
#: Dashes that part words as often as they are a minus.
_LONG_DASH = re.compile(rf"[–—](?=[A-Z]{{0,3}}{SIGN}?\d)|− ")
_RAISED_CENTS = re.compile(r"([0-9])[.,]?\^[.,]?([0-9]{2})\^?")
_SIGN_AS_POINT = re.compile(r"([0-9])(€)([0-9]{2})(?![0-9]|[.,][0-9])")
#: The word after "120-150" multiplies both numbers.
_SCALE_OF_A_RANGE = re.compile(rf" ?[-\0] ?(?:{SIGN})?[0-9.,]+( ?{_WORD}{{1,10}})")
_VULGAR = "[¼-¾⅐-⅞]"
_FRACTION = re.compile(
    rf"(?<![\d.,/])(?:(\d{{1,4}})[ -]?)??((?<!\d)\d\d?[/⁄][1-9]\d?|{_VULGAR})(?![\d/])"
)
_PART_OF_A_DURATION = rf"(?:\d{{1,4}}(?:[.,:/ ]\d\d?){{0,2}} ?{_VULGAR}?|{_VULGAR}) ?{_WORD}+\.?"
_DURATION = re.compile(
    rf"\bP[\dYMD]*T[\d.HMS]+|(?<![\d.,]){_PART_OF_A_DURATION}"
    rf"(?:,? ?(?:{_WORD}{{1,4}} )?{_PART_OF_A_DURATION}|\d\d\b| \d\d\b){{0,2}}"
)
_NUMBER_WORDS = [
    "zero|free(?! (?:shipping|delivery|returns?|trial))",
    *"one two three four five six seven eight nine ten eleven twelve".split(),
]
#: Characters either side of a number that may change what it means.
_REACH = 14
#: How far a third, written as a decimal, may be off.
_ROUNDING = Decimal("0.007")


class Quantities:
    """
    >>> found = Quantities("1 529 €, -3 °C and 1½ hours", "de")
    >>> [found.holds(Decimal(it)) for it in ("1529", "529", "-3", "3", "1.5", "90")]
    [True, False, True, False, True, True]
    """

    def __init__(self, text: str, language: str | None) -> None:
        text = _LONG_DASH.sub("\0", text).replace("\n", " | ")
        text = _SIGN_AS_POINT.sub(r"\1.\3 \2", plain_digits(text))
        self._text = _RAISED_CENTS.sub(r"\1.\2", text)
        self._language = language
        self._numbers: set[Decimal] = set()
        #: The numbers that stand beside a currency's mark, and those marks.
        self.money: set[Decimal] = set()
        self.marks: set[str] = set()
        self._with_words: list[tuple[str, str]] = []
        for match in NUMERAL.finditer(self._text):
            if len(match[0]) <= MAX_DIGITS:
                self._add(match)

    def holds(self, number: Decimal) -> bool:
        return (
            number in self._numbers
            or any(abs(number - it) < _ROUNDING for it in self._fractions)
            or self._is_spelled_out(number)
            or number in self._scaled
            or number in self.minutes
        )

    def _add(self, match: re.Match[str]) -> None:
        before = self._text[max(match.start() - _REACH, 0) : match.start()]
        after = self._text[match.end() : match.end() + _REACH]
        leading, trailing = _MARK_BEFORE.search(before), _MARK_AFTER.match(after)
        marks = {it[1] for it in (leading, trailing) if it and is_mark(it[1], self._language)}
        is_money = not all(map(is_doubtful, marks))
        values = self._readings(match[0], is_money=is_money)
        if after.lstrip().startswith("%"):
            # A discount of "-20%" is one of 20, and 0.2 is another way to write it.
            values |= {value / 100 for value in values}
            values |= {-value for value in values if re.search("[-\0]$", before)}
        elif _MINUS.search(before) and not _RANGE.search(before):
            values = {-value for value in values}
        elif _MAY_BE_LOSS.search(before) or re.match(r"-(?: |$)", after):
            values |= {-value for value in values}
        self._numbers |= values
        self.money |= values if is_money else set()
        self.marks |= marks
        if trailing and not re.search(SIGN, trailing[1]):
            self._with_words.append((min(marks, default=""), match[0] + trailing[0]))
        elif scale := _SCALE_OF_A_RANGE.match(self._text, match.end()):
            self._with_words.append((min(marks, default=""), match[0] + scale[1]))

    def _readings(self, numeral: str, *, is_money: bool) -> set[Decimal]:
        readings = readings_of(numeral)
        mark = decimal_mark(self._language, stated=False)
        if len(set(readings.values())) > 1 and mark and mark not in numeral:
            # Where the decimal mark is known, "2,499" is not two and a half.
            return {readings[mark]}
        values = set(readings.values())
        # "1,2,3" is three numbers. Where no space groups thousands, "3 100" may be two.
        if not values or (" " in numeral and mark == "." and not is_money):
            parts = filter(None, re.split(" " if values else "[ ,]", numeral))
            values |= {value for part in parts for value in readings_of(part).values()}
        return values

    def _is_spelled_out(self, number: Decimal) -> bool:
        if not 0 <= number < len(_NUMBER_WORDS) or number != int(number):
            return False
        return bool(re.search(rf"\b(?:{_NUMBER_WORDS[int(number)]})\b", self._text, re.IGNORECASE))

    @cached_property
    def _fractions(self) -> set[Decimal]:
        found = set()
        for whole, part in _FRACTION.findall(self._text):
            above, below = re.split("[/⁄]", unicodedata.normalize("NFKC", part))
            found.add(int(whole or 0) + Decimal(above) / Decimal(below))
        return found

    @cached_property
    def _scaled(self) -> set[Decimal]:
        """The numbers that a word such as "million" or "万" multiplies."""
        return {
            value
            for mark, text in set(self._with_words)
            for value in _worth((mark if re.fullmatch(SIGN, mark) else "") + text, self._language)
        }

    @cached_property
    def minutes(self) -> set[Decimal]:
        """The lengths of time in the text."""
        phrases = set(_DURATION.findall(self._text))
        return {it for phrase in phrases for it in _minutes_in(phrase, self._language)}


@lru_cache(maxsize=4096)
def is_mark(text: str, language: str | None) -> bool:
    return bool(re.search(SIGN, text) or codes_of(text, language))


@lru_cache(maxsize=4096)
def _worth(text: str, language: str | None) -> frozenset[Decimal]:
    """Give what a number and a word are worth, if the word multiplies it."""
    values = numbers_in(text)
    with suppress(UnreadableError):
        values |= set(Number(text, language).readings.values())
    return frozenset(values - numbers_in(re.sub(_WORD, "", text)))


def _minutes_in(phrase: str, language: str | None) -> Iterator[Decimal]:
    """A phrase may run on into the next one, as in "10 min Cook 1 hr 5 min"."""
    starts = [0, *(it.start() for it in re.finditer(r"(?<=[^\W\d_][ .])\d", phrase))]
    ends = [len(phrase), *(it.end() for it in re.finditer(rf"{_WORD}+", phrase))]
    for piece in {phrase[start:end] for start in starts for end in ends}:
        if re.search(_WORD, piece):
            with suppress(UnreadableError):
                yield Decimal(str(read_minutes(piece, language)))
