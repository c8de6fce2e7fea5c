"""The value of the one number in a text, with words such as "million" applied.

A number is read only if all that stands next to it is understood.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from scrapy_extract.values import cldr, money
from scrapy_extract.values.amounts import Amount, Sign, amount_in, readings_of, sign_of
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, says
from scrapy_extract.values.locales import UnreadableError, decimal_mark, plain_digits

#: What people write besides CLDR's words, by power of ten. None is for those of no sure meaning.
_INFORMAL = {
    2: "hundred",
    3: "tsd",
    5: "lac",
    6: "mio mn",
    9: "bn mrd",
    None: """k к К crs dozen grand mill thou mkr mnkr mdkr tkr teur meur tsek msek mnok mdkk mdp mdd
        tỉ ngàn الف 角 毛""",
}
_WORD = re.compile(f"{cldr.LETTER}+|[¢￠]")
# As in "39 de miliarde" and "3 millions d'euros".
_OF = re.compile("^(?:d[ei] |d'|of )")
_SUBUNIT_BEFORE = re.compile(r"\b(?:USc|ZAc|GBp|GBX) ?$")
_WORDS_LOOKED_AT = 4
#: The length from which a word is known by its stem, and the length of its ending.
_STEM, _ENDING = 6, 3
#: A word of up to this length may be an abbreviation.
_SHORT_WORD = 4
#: A scaled number is short, as "12.50" is. "2,500.50 Cr" and "50.00 Cr" are a bank's credits.
_SCALED_LENGTH = 5

_ABBREVIATED = "the number is abbreviated"

#: Most texts are just this, which leaves nothing to weigh.
_PLAIN = re.compile(r"((?:[$£€] ?)?)([0-9]{1,15}(?:[.,][0-9]{1,2})?)( ?€|)")
#: Fuel and other rates have three decimals, but the price of a thing has not.
_RATE = re.compile(r"[0-9].[0-9]{2}[1-9]")
#: From this many on, brackets around all of a field's numbers are only their usual dress.
_MANY_BRACKETED = 3


class _Scale(NamedTuple):
    word: str
    #: None if it is not known, or is not the same in all languages.
    power: int | None


def factor_of(amount: Amount) -> Decimal:
    """Return what the words next to a number multiply it by, or refuse where that is not sure."""
    before = re.search(f"({cldr.LETTER}+) ?$", amount.before)
    if before and before[1] in _leading_words(cldr.lineage(amount.language)):
        raise UnreadableError(_ABBREVIATED)
    after = _OF.sub("", amount.after.lstrip(") ").removeprefix("-"))
    if _SUBUNIT_BEFORE.search(amount.before) or _has_part_in_words(after):
        raise UnreadableError("a part of it is in words, or in a smaller unit")
    if not (match := _WORD.match(after)):
        return Decimal(1)
    word, own = match[0], cldr.with_english(amount.language)
    if _is_hundredth(word) and not amount.leading:
        return Decimal("0.01")
    scale = _scale_starting(word, own)
    # CLDR knows "mil" as a Swedish mile, which no page means by it.
    is_measure = _is_unit(word, own) and not amount.leading and word != "mil"
    if not scale and not amount.trailing and not is_measure:
        scale = _foreign_scale(word, amount)
    rest = after[len(scale.word if scale else word) :].lstrip(". ")
    if scale and len(amount.trailing) <= len(scale.word):
        return _understood(scale, amount, rest)
    if not amount.trailing and _may_be_scale(word, amount, rest):
        raise UnreadableError(f"{word!r} may change what the number is worth")
    return Decimal(1)


def likely_factors(amount: Amount) -> set[Decimal]:
    """Return what a number may be multiplied by. The "k" of "1.2k" may or may not be a scale."""
    with suppress(UnreadableError):
        return {factor_of(amount)}
    if not (word := _WORD.match(amount.after.lstrip(") "))):
        return {Decimal(1)}
    spelling = word[0].upper() if len(word[0]) == 1 else word[0]
    known = (cldr.with_english(amount.language), ("en_IN",))
    scales = filter(None, (_scale_starting(spelling, locales) for locales in known))
    return {Decimal(1), *(Decimal(10**scale.power) for scale in scales if scale.power)}


@lru_cache(maxsize=4096)
def scale_word(word: str, mark: str, language: str | None) -> str:
    """Return the word after a sum if it is a part of it, as "M" is even if its worth is unsure."""
    try:
        is_scale = factor_of(Amount(mark or "$", "1", word, language)) > 1
    except UnreadableError:
        letters = word.rstrip(".")
        is_scale = bool(mark) and (len(letters) == 1 or (len(letters) == 2 and letters.isupper()))
    return word.rstrip(".") if is_scale else ""


def _has_part_in_words(after: str) -> bool:
    """Find the words of "1 and a half", and of "5 dollars and fifty cents"."""
    later = _WORD.findall(after)[1:_WORDS_LOOKED_AT]
    return any(_is_hundredth(it) or says(Concept.HALF, it, ANY_LANGUAGE) for it in later)


def _is_hundredth(word: str) -> bool:
    return word in ("¢", "￠") or is_just(Concept.HUNDREDTH, word, ANY_LANGUAGE)


def _understood(scale: _Scale, amount: Amount, rest: str) -> Decimal:
    """Read a scale that can mean nothing else. "4K" is also a screen, and "千克" a kilogram."""
    rest = _OF.sub("", rest)
    following = _WORD.match(rest)
    is_money = amount.leading or amount.mark_starting(rest)
    if cldr.is_unspaced(scale.word):
        is_sure = is_money or not following
    else:
        is_sure = len(scale.word) > (2 if scale.word.isascii() and not is_money else 1)
        is_sure &= len(amount.numeral) <= _SCALED_LENGTH and not amount.numeral.endswith(".00")
    known = (cldr.with_english(amount.language), cldr.world())
    is_chained = following and any(_scale_starting(following[0], locales) for locales in known)
    if scale.power is None or is_chained or not is_sure:
        raise UnreadableError(_ABBREVIATED)
    return Decimal(10**scale.power)


def _may_be_scale(word: str, amount: Amount, rest: str) -> bool:
    """Tell whether a word that is known as no scale stands where only one would."""
    own = cldr.with_english(amount.language)
    is_glued = not amount.after.lstrip(")").startswith(" ")
    has_leading = bool(amount.leading) and not money.is_doubtful(amount.leading)
    is_between = not has_leading and bool(amount.mark_starting(rest))
    if word in ("c", "p") or (word in ("ct", "cts") and own[0][:2] != "en"):
        return not has_leading
    if word in ("m", "b", "t") and not rest.startswith(("^", "/")):
        return has_leading or is_between or (is_glued and word != "t")
    if has_leading and (word in ("MM", "mm", "L") or (is_glued and word == "w")):
        return True
    # As in "50 т.р.", and "1.2w人" for 12,000 people.
    if (is_between and len(word) == 1) or (word[0] == "w" and cldr.is_unspaced(word[1:])):
        return True
    if _is_unit(word, own) or says((Concept.PER, Concept.EXTRA), word, ANY_LANGUAGE):
        return False
    # As in "₹68 Lks": a short last word after a small sum with no cents.
    is_short = len(word) <= _SHORT_WORD and not cldr.is_unspaced(word) and not _WORD.match(rest)
    is_small = len(amount.numeral) < _SCALED_LENGTH and not amount.has_cents
    return is_between or (has_leading and is_short and is_small)


def _foreign_scale(word: str, amount: Amount) -> _Scale | None:
    """Another language's word is read only beside the currency of a country that speaks it."""
    if (len(word) == 1 and word.isascii()) or not (scale := _scale_starting(word, cldr.world())):
        return None
    rest = amount.after.partition(scale.word)[2]
    mark = amount.leading or amount.mark_starting(rest)
    codes = money.likeliest(mark, amount.language) if mark else ()
    homes = {name for code in codes for home in money.home_locales(code) for name in home}
    return _scale_starting(word, tuple(sorted(homes))) or _Scale(scale.word, None)


def _scale_starting(word: str, locales: cldr.Locales) -> _Scale | None:
    """
    >>> _scale_starting("百万円", ()), _scale_starting("Crores", ("en_IN",))
    (_Scale(word='百万', power=6), _Scale(word='Crores', power=7))
    """
    if numerals := "".join(takewhile(str.isnumeric, word)):
        digits = f"{math.prod(map(unicodedata.numeric, numerals)):.0f}"
        return _Scale(numerals, len(digits) - 1 if re.fullmatch("10+", digits) else None)
    powers, key = _powers(locales), _key(word)
    if cldr.is_unspaced(word):
        # Korean writes a million as a hundred ten thousands.
        part = max((it for it in powers if it in word[: len(it) + 1]), key=len, default="")
        return _Scale(part, powers[part] if word.startswith(part) else None) if part else None
    stems = (key[:-cut] for cut in range(1, _ENDING + 1) if len(key) - cut >= _STEM)
    forms = (key, key.removesuffix("s") if len(key) > _ENDING else key, *stems)
    return next((_Scale(word, powers[form]) for form in forms if form in powers), None)


def _key(word: str) -> str:
    """An "M" is a million, and an "m" a metre."""
    return word if len(word) == 1 else cldr.word_key(word)


@lru_cache(maxsize=64)
def _powers(locales: cldr.Locales) -> dict[str, int | None]:
    found: dict[str, set[int | None]] = defaultdict(set)
    for (*_, magnitude), pattern in cldr.entries(locales, "compact_decimal_formats"):
        written = plain_digits(pattern.partition(";")[0])
        words = [word for word in _WORD.findall(written) if word != "de"]
        # The words of "0 mil millones" are known, but only so as to refuse by them.
        for word in words:
            found[_key(word)] |= {len(magnitude) - written.count("0")} if len(words) == 1 else set()
    for power, informal in _INFORMAL.items():
        for word in informal.split():
            found[word].add(power)
    return {word: own.pop() if len(own) == 1 else None for word, own in found.items()}


@lru_cache(maxsize=64)
def _leading_words(locales: cldr.Locales) -> set[str]:
    """Swahili and a few others put the scale before the number."""
    patterns = (plain_digits(it) for _, it in cldr.entries(locales, "compact_decimal_formats"))
    return {match[0] for match in map(_WORD.match, patterns) if match}


def _is_unit(word: str, locales: cldr.Locales) -> bool:
    return _key(word) in _units(locales)


@lru_cache(maxsize=64)
def _units(locales: cldr.Locales) -> frozenset[str]:
    words = (_WORD.search(pattern) for _, pattern in cldr.entries(locales, "unit_patterns"))
    return frozenset(_key(word[0]) for word in words if word)


class Style(NamedTuple):
    """What a field's keys and its other values on the page say of how its numbers are written."""

    decimal_mark: str | None = None
    #: Whether the other values disagree about that mark.
    is_mixed: bool = False
    brackets_mean_loss: bool | None = None
    is_whole: bool = False


_UNKNOWN = Style()


class Number:
    """The one number in a text, under each decimal mark that it allows.

    >>> Number("(1.299,50 €)").read(), Number("₹2.4 Cr").read(), Number("Rp 45.000", "en").read()
    (Decimal('-1299.50'), Decimal('24000000'), Decimal('45000'))
    """

    def __init__(self, text: str, language: str | None = None) -> None:
        text = plain_digits(text)
        if plain := _PLAIN.fullmatch(text):
            self.amount = Amount(plain[1], plain[2], plain[3], language)
            self._factor, self.sign = Decimal(1), Sign(is_negative=False)
        else:
            self.amount = amount_in(text, language)
            self._factor = factor_of(self.amount)
            self.sign = sign_of(self.amount, is_scaled=self._factor != 1)
        #: What it is worth under each decimal mark that it allows.
        self.readings = {
            mark: self._worth(value) for mark, value in readings_of(self.amount.numeral).items()
        }
        if not self.readings:
            raise UnreadableError("its separators do not make a number")

    def read(self, style: Style = _UNKNOWN) -> Decimal:
        values = set(self.readings.values())
        value = values.pop() if len(values) == 1 else self.readings[self._decimal_mark(style)]
        if self.sign.is_doubtful and style.brackets_mean_loss:
            return -value
        if self.sign.is_negative is None and style.brackets_mean_loss is None:
            raise UnreadableError("its brackets may or may not mean a loss")
        return value

    def _worth(self, value: Decimal) -> Decimal:
        if self._factor != 1:
            value *= self._factor
            value = Decimal(int(value)) if self._factor > 1 and value == int(value) else value
        return value.copy_negate() if self.sign.is_negative and value else value

    def _decimal_mark(self, style: Style) -> str:
        """Settle "1.299", in which one separator stands before three digits."""
        if style.decimal_mark:
            return style.decimal_mark
        separator, other = sorted(self.readings, key=lambda mark: abs(self.readings[mark]))
        usual = None if style.is_mixed else decimal_mark(self.amount.language, stated=False)
        is_fraction = usual == separator if usual else None
        if self._factor == 1 and (self.amount.leading or self.amount.trailing):
            is_fraction = _is_fraction_of_money(self.amount, separator, usual)
        if is_fraction is None and not (style.is_whole and self._factor == 1):
            raise UnreadableError("nothing settles the decimal mark; set 'locale'")
        return separator if is_fraction else other


def _is_fraction_of_money(amount: Amount, separator: str, usual: str | None) -> bool | None:
    """Weigh the ``usual`` mark of the page's language against the currency's own way of writing."""
    codes = money.likeliest(amount.leading or amount.trailing, amount.language)
    habits = money.habits_of(codes, mark_leads=bool(amount.leading))
    votes = {mark == separator for mark in (*habits.decimal_marks, usual) if mark}
    if usual and usual != separator and habits.decimal_marks - {separator}:
        return False
    if 3 in habits.minor_digits:
        return True if usual == separator or votes == {True} else None
    may_be_rate = bool(_RATE.fullmatch(amount.numeral))
    if votes == {True} and may_be_rate and usual:
        return True
    if votes == {False} or habits.minor_digits == {0}:
        return False
    return None if may_be_rate or False not in votes else False


def style_among(numbers: Collection[Number]) -> Style:
    """Sum up what a field's numbers on one page show of how they are written."""
    marks = {next(iter(number.readings)) for number in numbers if len(number.readings) == 1}
    is_loss = None
    if bracketed := sum(number.sign.is_doubtful for number in numbers):
        texts = (it.amount.before + it.amount.after for it in numbers if any(it.readings.values()))
        if any(not re.search(r"[(\w]", text) for text in texts):
            is_loss = True
        elif bracketed >= _MANY_BRACKETED:
            is_loss = False
    return Style(min(marks) if len(marks) == 1 else None, len(marks) > 1, is_loss)
