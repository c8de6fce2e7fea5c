"""A sum or a range of sums with the period that it is for, such as a salary or a rent."""

import re
from contextlib import suppress
from decimal import Decimal
from itertools import dropwhile
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.amounts import NUMERAL
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.locales import UnreadableError, plain_digits
from scrapy_extract.values.money import Money, codes_of
from scrapy_extract.values.numbers import Number, Style, scale_word
from scrapy_extract.values.ranges import joints
from scrapy_extract.values.scan import scan_money
from scrapy_extract.values.units import time_unit_named

PERIODS = {
    "hour": Concept.HOURLY,
    "day": Concept.DAILY,
    "week": Concept.WEEKLY,
    "month": Concept.MONTHLY,
    "year": Concept.YEARLY,
}

#: In a sum that is paid, a "k" can only be a thousand.
_THOUSAND = re.compile(r"(?<=[0-9]) ?[kKк](?![^\W\d_])")
#: What is paid on top, or a remark.
_EXTRAS = re.compile(r"(?i) \+|\+ ?(?=[0-9])| plus |[;|]|\((?=[^)]*[0-9])")
_WORD = re.compile(f"{cldr.LETTER}+|/")
_OPEN_END = re.compile("[+~〜]|以上|or more|and up")
_NO_RANGE = "it holds two numbers that are no range"
_EVENING = re.compile(r"(?i)^[\w ]*\b[0-9]{1,2}(?:[:.][0-9]{2})? ?p\.?m\b")
#: The 40 of "£40-50,000" is not the low end.
_WIDEST = 100
_LONGEST, _LONGEST_PHRASE = 200, 3


class Pay(NamedTuple):
    """One sum is both ends. The open end of "up to 50" or "from 40" is None."""

    low: Decimal | None
    high: Decimal | None
    #: An ISO 4217 code, and a key of PERIODS. Each is None unless the text settles it.
    currency: str | None
    period: str | None


def read_pay(
    text: str, language: str | None, money: Money | None = None, decimal_mark: str | None = None
) -> Pay:
    """Read a salary or a rent. ``money`` knows the currencies of its page.

    >>> read_pay("45–55k € a year", "en")
    Pay(low=Decimal('45000'), high=Decimal('55000'), currency='EUR', period='year')
    """
    text, style = _sums(text), Style(decimal_mark, is_whole=True)
    numerals = list(NUMERAL.finditer(text))
    if len(numerals) == 2:
        ends = _ends(text, numerals[0].end(), numerals[1].start(), language, style)
    else:
        ends = _bounds(_number(text, language), style)
    currency = period = None
    with suppress(UnreadableError):
        # A word such as "thousand" may stand between a number and its mark.
        sums = scan_money(text.replace(". ", " "), language)
        marks = (f" 1 {it.trailing}" for it in sums if it.scale)
        currency = (money or Money("", language, None)).code(text + "".join(marks))
    with suppress(UnreadableError):
        period = read_period(text, language)
    return Pay(*ends, currency, period)


def read_period(text: str, language: str | None) -> str:
    """Read the period right after a sum or in its label, or in a text that has no sum.

    >>> [read_period(it, "en") for it in ("€950 pcm", "/month", "YEAR", "Hourly rate: $25")]
    ['month', 'month', 'year', 'hour']
    """
    label, *afters = NUMERAL.split(_sums(text))
    if not afters and (unit := time_unit_named(label, language)) in PERIODS:
        return unit
    words = _WORD.findall(label)
    found = {_period_starting(words[start:], language) for start in range(len(words))}
    for after in afters:
        words = list(dropwhile(lambda it: _is_of_the_sum(it, language), _WORD.findall(after)))
        found.add(_period_starting(words, language))
    periods = set(filter(None, found))
    if len(periods) != 1:
        raise UnreadableError("it names more than one period" if periods else "it names no period")
    return periods.pop()


def _sums(text: str) -> str:
    """Cut a text off where it goes on to something other than its sums."""
    if len(text := plain_digits(text)) > _LONGEST:
        raise UnreadableError("the text is too long to be a sum")
    if _EVENING.match(text):
        raise UnreadableError("it may be a time of day")
    first = NUMERAL.search(text)
    extras = _EXTRAS.search(text, first.end()) if first else None
    return _THOUSAND.sub(" thousand", text[: extras.start()] if extras else text)


def _number(text: str, language: str | None) -> Number:
    """With no currency, an unknown word may be a scale or say that the number is no sum."""
    number = Number(text, language)
    amount, words = number.amount, _WORD.findall(number.amount.after)
    is_known = not words or _is_of_the_sum(words[0], language) or _period_starting(words, language)
    is_sum = amount.leading or amount.trailing or (is_known and "%" not in amount.after)
    if number.sign.is_negative or not is_sum:
        raise UnreadableError("its number may not be a sum that is paid")
    return number


def _bounds(number: Number, style: Style) -> tuple[Decimal | None, Decimal | None]:
    value, language = number.read(style), number.amount.language
    before, after = number.amount.before, number.amount.after
    if says(Concept.UNTIL, before, language) or re.search("[~〜]", before):
        return None, value
    is_lowest = says((Concept.FROM, Concept.OVER), before, language) or _OPEN_END.search(after)
    return value, None if is_lowest else value


def _ends(
    text: str, start: int, end: int, language: str | None, style: Style
) -> tuple[Decimal | None, Decimal | None]:
    """Read the sums around a gap. Each takes the other's currency, and the first its scale."""
    between = [Concept.AND] if says(Concept.SINCE, text[:start], language) else []
    if not (found := joints(text[start:end], language, *between)):
        raise UnreadableError(_NO_RANGE)
    left, right = text[: start + found[-1][0]].strip(), text[start + found[-1][1] :].strip()
    first, last = (_number(it, language).amount for it in (left, right))
    words = _WORD.findall(first.after)
    is_plain = _period_starting(words, language) or all(
        _is_of_the_sum(it, language) for it in words
    )
    if not is_plain or last.before.strip() != last.leading:
        raise UnreadableError(_NO_RANGE)
    marks = [it.leading or it.trailing for it in (first, last)]
    if all(marks) and not codes_of(marks[0], language) & codes_of(marks[1], language):
        raise UnreadableError("it names more than one currency")
    high = Number(right if marks[1] else f"{first.leading} {right}", language).read(style)
    for written in (left if words else left + last.after, left):
        with suppress(UnreadableError):
            if (low := Number(written, language).read(style)) <= high <= low * _WIDEST:
                return low, high
    raise UnreadableError(_NO_RANGE)


def _is_of_the_sum(word: str, language: str | None) -> bool:
    """Tell whether a word is a currency or a scale, or says that the sum is before tax."""
    is_part = codes_of(word, language) or scale_word(f" {word}", "", language)
    return bool(is_part) or is_just(Concept.GROSS, word, language)


def _period_starting(words: list[str], language: str | None) -> str | None:
    if words[1:] and (words[0] == "/" or is_just(Concept.RATE, words[0], language)):
        if (unit := time_unit_named(words[1], language)) in PERIODS:
            return unit
        words = words[1:]
    starts = [" ".join(words[:length]) for length in range(1, _LONGEST_PHRASE + 1)]
    named = (name for name, own in PERIODS.items() for it in starts if is_just(own, it, language))
    return next(named, None)
