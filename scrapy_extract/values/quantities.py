"""The numbers that a running text states, in figures, fractions, words or lengths of time."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

from scrapy_extract.values.lexicon import Concept, phrases
from scrapy_extract.values.locales import UnreadableError, plain_characters
from scrapy_extract.values.money import SIGN
from scrapy_extract.values.scan import Figure, scan_numbers, significant_digits
from scrapy_extract.values.units import read_minutes

_WORD = r"[^\W\d_]"
#: Markdown's bullets and emphasis, and the borders around a sign in a line or a cell of its own.
_MARKDOWN = re.compile(r"^[ >]*- |\*+|~~", re.MULTILINE)
_LONE_SIGN = re.compile(
    rf"(?:^|\|) *({SIGN}) *[|\n][|\s]*(?=\d)|(?<=\d) *[|\n][|\s]*({SIGN}) *(?=$|\|)", re.MULTILINE
)
_MAY_HAVE_LONE_SIGN = re.compile(rf"{SIGN} *(?:[|\n]|$)")
_DIGIT, _NOT_DIGITS = re.compile(r"\d"), re.compile(r"\D+")
_VULGAR = "[¼-¾⅐-⅞]"
_FRACTION = re.compile(
    rf"(?<![\d.,/])(?:(\d{{1,4}})[ -]?)??((?<!\d)\d\d?[/⁄][1-9]\d?|{_VULGAR})(?![\d/])"
)
_PART_OF_A_DURATION = rf"(?:\d{{1,4}}(?:[.,:/ ]\d\d?){{0,2}} ?{_VULGAR}?|{_VULGAR}) ?{_WORD}+\.?"
_DURATION = re.compile(
    rf"\bP[\dYMD]*T[\d.HMS]+|(?<![\d.,]){_PART_OF_A_DURATION}"
    rf"(?:,? ?(?:{_WORD}{{1,4}} )?{_PART_OF_A_DURATION}|\d\d\b| \d\d\b){{0,2}}"
)
_FREE = re.compile(r"\bfree\b(?! (?:shipping|delivery|returns?|trial))", re.IGNORECASE)
#: How far a third, written as a decimal, may be off.
_ROUNDING = Decimal("0.007")


class Quantities:
    """The numbers in a text or in Markdown, each read only when a question needs it.

    >>> found = Quantities("1 529 €, -3 °C and 1½ hours", "de")
    >>> [found.holds(Decimal(it)) for it in ("1529", "529", "-3", "3", "1.5", "90")]
    [True, False, True, False, True, True]
    """

    def __init__(self, text: str, language: str | None) -> None:
        self._text = _MARKDOWN.sub("", plain_characters(text))
        self._language = language
        self._scanned: dict[str, list[Figure]] = {}

    def holds(self, number: Decimal) -> bool:
        """Tell whether the text states a number, with its sign."""
        digits = significant_digits(str(number))
        # Only the lines that have its digits are read.
        lines = (line for line, own in self._digits_by_line.items() if digits in own)
        figures = (figure for line in lines for figure in self._figures_in(line))
        return (
            any(number in _readings(figure) for figure in figures if digits in figure.keys)
            or any(abs(number - it) < _ROUNDING for it in self._fractions)
            or self._is_spelled_out(number)
            or number in self.minutes
        )

    @cached_property
    def money(self) -> set[Decimal]:
        """The numbers that stand beside a currency's mark."""
        return {value for it in self._figures if it.is_money for value in it.readings}

    @cached_property
    def marks(self) -> set[str]:
        """The currency marks beside its numbers, also where "$5 CAD" has two."""
        figures = (figure for figure in self._figures if figure.mark)
        return {mark for it in figures for mark in (it.mark, it.amount.trailing) if mark}

    @cached_property
    def minutes(self) -> set[Decimal]:
        """The lengths of time in the text."""
        found = set(_DURATION.findall(self._text))
        return {it for phrase in found for it in _minutes_in(phrase, self._language)}

    @cached_property
    def _digits_by_line(self) -> dict[str, str]:
        text = self._text
        if _MAY_HAVE_LONE_SIGN.search(text):
            text = _LONE_SIGN.sub(r" \1\2 ", text)
        lines = filter(_DIGIT.search, text.split("\n"))
        return {line: _NOT_DIGITS.sub("", line) for line in lines}

    def _figures_in(self, line: str) -> list[Figure]:
        if line not in self._scanned:
            self._scanned[line] = list(scan_numbers(line, self._language))
        return self._scanned[line]

    @cached_property
    def _figures(self) -> list[Figure]:
        return [figure for line in self._digits_by_line for figure in self._figures_in(line)]

    def _is_spelled_out(self, number: Decimal) -> bool:
        words = phrases(Concept.NUMBER, "en")
        if not 0 <= number < len(words) or number != int(number):
            return False
        is_free = not number and _FREE.search(self._text)
        return bool(is_free or re.search(rf"(?i)\b{words[int(number)]}\b", self._text))

    @cached_property
    def _fractions(self) -> set[Decimal]:
        found = set()
        for whole, part in _FRACTION.findall(self._text):
            above, below = re.split("[/⁄]", unicodedata.normalize("NFKC", part))
            found.add(int(whole or 0) + Decimal(above) / Decimal(below))
        return found


def _readings(figure: Figure) -> set[Decimal]:
    """Add the other way to write a percentage, which is 0.2 for "20%"."""
    if not figure.amount.after.lstrip(") ").startswith("%"):
        return figure.readings
    return figure.readings | {value / 100 for value in figure.readings}


def _minutes_in(phrase: str, language: str | None) -> Iterator[Decimal]:
    """A phrase may run on into the next one, as in "10 min Cook 1 hr 5 min"."""
    starts = [0, *(it.start() for it in re.finditer(r"(?<=[^\W\d_][ .])\d", phrase))]
    ends = [len(phrase), *(it.end() for it in re.finditer(rf"{_WORD}+", phrase))]
    for piece in {phrase[start:end] for start in starts for end in ends}:
        if re.search(_WORD, piece):
            with suppress(UnreadableError):
                yield Decimal(str(read_minutes(piece, language)))
