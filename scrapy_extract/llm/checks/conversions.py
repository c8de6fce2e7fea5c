"""Whether a value that the page lacks can follow from the page's words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from math import isclose

from scrapy_extract.llm.checks.claims import Claim
from scrapy_extract.values.currencies import marks_of
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.numerals import numbers_in
from scrapy_extract.values.passage import Passage, amounts_of
from scrapy_extract.values.types import value_type
from scrapy_extract.values.units import measures_in, units_in

#: The most words that spell a number, as "half a dozen" does, and the largest such number.
_LONGEST_NUMERAL, _LARGEST_SPELLED = 3, 100
_ASKS_FOR_CENTS = re.compile(r"(?<![a-z])(?:cents?|minor|pence|pennies)(?![a-z])", re.IGNORECASE)
_NO_INCHES = re.compile(r"\bin\b|['\"]")
_CENTS = 100
#: Minutes in a second, an hour, a day and a week.
_TIME_UNITS = (1 / 60, 60, 24 * 60, 7 * 24 * 60)
#: A converted number may be off by this share, or by its rounding.
_TOLERANCE = 0.015


def follows(claim: Claim, page: Passage, instruction: str) -> bool:
    """Tell whether a value is the model's words for it, in another unit or form."""
    if claim.words and not page.holds(claim.words):
        return False
    words = Passage(claim.words, page.origin)
    if not (amounts := amounts_of(claim.value, page.origin.language)):
        return bool(claim.words) and _is_reworded(claim, f"{claim.spec.description}{instruction}")
    if claim.words and not re.search(r"\d", claim.words):
        return any(_is_spelled(claim, words, it) for it in amounts)
    asked = claim.spec.name + _NO_INCHES.sub(" ", f" {claim.spec.description} {instruction}")
    converted = list(_converted(words if claim.words else page, asked, is_quoted=bool(claim.words)))
    return any(_is_rounded(exact, it) for exact in converted for it in amounts)


def _converted(text: Passage, asked: str, *, is_quoted: bool) -> Iterator[float]:
    """Only a unit that the user named is converted to, or a feed would mix them."""
    for unit in units_in(asked, text.origin.language):
        yield from measures_in(text.text, text.origin.language, unit)
    if _ASKS_FOR_CENTS.search(asked):
        yield from (float(it * _CENTS) for it in text.quantities.money)
    for minutes in text.quantities.minutes if is_quoted else ():
        yield from (float(minutes) / unit for unit in _TIME_UNITS)


def _is_rounded(exact: float, number: Decimal) -> bool:
    is_near = isclose(exact, number, rel_tol=_TOLERANCE)
    return is_near or (bool(number) and any(round(exact, it) == float(number) for it in (1, 2)))


def _is_spelled(claim: Claim, words: Passage, number: Decimal) -> bool:
    """Tell whether words without digits, such as "zwei", "$$" or "★★★☆☆", may be a number."""
    marks = claim.words.replace(" ", "")
    if not any(map(str.isalpha, marks)):
        return 0 <= number - marks.count(marks[0]) < 1
    if any(map(words.holds, range(_LARGEST_SPELLED))):
        # These words are understood, and say another number.
        return False
    is_short = len(claim.words.split()) <= _LONGEST_NUMERAL
    is_plain = number < 1 or number == number.to_integral_value()
    is_sum = says(Concept.PRICE, claim.spec.name)
    return is_short and is_plain and not is_sum and 0 <= number <= _LARGEST_SPELLED


def _is_reworded(claim: Claim, asked: str) -> bool:
    text, name = str(claim.value), claim.spec.name
    is_exact = value_type(text) in ("url", "date", "code", "money") or marks_of(text) or "@" in text
    is_proper = any(says(it, name) for it in (Concept.BRAND, Concept.SKU, Concept.AUTHOR))
    # A title may be asked for in translation.
    is_proper |= says(Concept.NAME, name) and not says(Concept.WRITTEN, asked)
    return (
        bool(asked)
        and not is_exact
        and not is_proper
        and claim.words not in claim.holder.values()
        and numbers_in(text) <= numbers_in(claim.words)
    )
