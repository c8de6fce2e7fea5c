"""The one number in a text, read only if all that stands next to it is understood."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from scrapy_extract.values import currencies
from scrapy_extract.values.amounts import Amount, amount_in
from scrapy_extract.values.locales import UnreadableError, decimal_mark, plain_digits
from scrapy_extract.values.numerals import readings_of
from scrapy_extract.values.scales import factor_of
from scrapy_extract.values.signs import Sign, sign_of

#: Most texts are just this, which leaves nothing to weigh.
_PLAIN = re.compile(r"((?:[$£€] ?)?)([0-9]{1,15}(?:[.,][0-9]{1,2})?)( ?€|)")
#: Fuel and other rates have three decimals, but the price of a thing has not.
_RATE = re.compile(r"[0-9].[0-9]{2}[1-9]")
#: From this many on, brackets around all of a field's numbers are only their usual dress.
_MANY_BRACKETED = 3


class Style(NamedTuple):
    """What a field's keys and its other values on the page say of how its numbers are written."""

    decimal_mark: str | None = None
    #: Whether the other values disagree about that mark.
    is_mixed: bool = False
    brackets_mean_loss: bool | None = None
    is_whole: bool = False


_UNKNOWN = Style()


class Number:
    """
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
    codes = currencies.likeliest(amount.leading or amount.trailing, amount.language)
    habits = currencies.habits_of(codes, mark_leads=bool(amount.leading))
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
