"""The numbers that a running text states, in figures, fractions, words or lengths of time."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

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

    def holds(self, number: Decimal) -> bool:
        """Tell whether the text states a number, with its sign."""
        figures = self._by_digits.get(significant_digits(str(number)), ())
        return (
            any(number in _readings(figure) for figure in figures)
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
        phrases = set(_DURATION.findall(self._text))
        return {it for phrase in phrases for it in _minutes_in(phrase, self._language)}

    @cached_property
    def _figures(self) -> list[Figure]:
        text = _LONE_SIGN.sub(r" \1\2 ", self._text) if re.search(SIGN, self._text) else self._text
        return list(scan_numbers(text, self._language))

    @cached_property
    def _by_digits(self) -> dict[str, list[Figure]]:
        index = defaultdict(list)
        for figure in self._figures:
            for key in figure.keys:
                index[key].append(figure)
        return index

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
