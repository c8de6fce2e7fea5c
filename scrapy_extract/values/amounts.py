"""Finding the one number in a text, and the currency marks next to it."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from scrapy_extract.values import currencies
from scrapy_extract.values.currencies import SIGN
from scrapy_extract.values.locales import UnreadableError, plain_digits
from scrapy_extract.values.numerals import MAX_DIGITS, NUMERAL

#: The characters on each side of a number that are looked at.
_REACH = 48
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹]+")
_AS_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_TYPED_NOTE = re.compile(r"(?<=\S)\[(?:[a-z]+ )?[0-9]{1,3}\]")
_POWER_OF_UNIT = re.compile(r"(?:(?<=[mм])|(?<=ft|in|yd|mi))\^[23](?![0-9])")
_SPLIT_CENTS = re.compile(
    r"(?<![0-9.,])(?P<whole>[0-9]{1,3}(?:[.,' ][0-9]{3}){1,9}|[0-9]+)"
    rf"(?:[.,]?\^|(?P<sign>{SIGN}| ?{SIGN}(?:\^| (?=..$))))"
    r"(?P<cents>[0-9]{2})(?![.,]?[0-9]| ?%)"
)
_NOTE_AFTER_SIGN = re.compile(rf"(?<={SIGN})\^[0-9]$")
_AMBIGUOUS = re.compile("[1-9][0-9]{0,2}[.,][0-9]{3}")
_FRACTION = re.compile("[¼-¾⅐-⅞]")


@dataclass
class Amount:
    """A text of plain digits, cut at its number."""

    before: str
    numeral: str
    after: str
    language: str | None

    @cached_property
    def leading(self) -> str:
        """The currency's mark before the number, if there is one."""
        return currencies.mark_ending(self.before.rstrip(" (-"), self.language)

    @cached_property
    def trailing(self) -> str:
        return self.mark_starting(self.after)

    def mark_starting(self, text: str) -> str:
        mark = currencies.mark_starting(text.lstrip(" ).,-"), self.language)
        return "" if currencies.is_doubtful(mark) else mark

    @property
    def has_cents(self) -> bool:
        return bool(re.search(r"[.,٫][0-9]{2}$", self.numeral))


def amount_in(text: str, language: str | None) -> Amount:
    """
    >>> amount_in("Now 27€90", None).numeral, amount_in("$4.50 $4.50", None).numeral
    ('27.90', '4.50')
    """
    text = _SUPERSCRIPT.sub(lambda digits: f"^{digits[0].translate(_AS_DIGITS)}", text)
    text = with_cents(_POWER_OF_UNIT.sub("^", _TYPED_NOTE.sub("", text)), language)
    text = _NOTE_AFTER_SIGN.sub("", text)
    found = [_around(match, language) for match in islice(NUMERAL.finditer(text), 3)]
    if not found:
        raise UnreadableError("it holds no number")
    if len(found) == 2 and _is_repeated(*found) and not re.search("[-(]", text):
        return Amount(found[0].before, found[0].numeral, found[1].after, language)
    if len(found) > 1 or _FRACTION.search(text):
        raise UnreadableError("it holds more than one number")
    if found[0].before.endswith("^"):
        raise UnreadableError("its only digits are raised, as a footnote's are")
    if len(found[0].numeral) > MAX_DIGITS:
        raise UnreadableError(f"the number is over {MAX_DIGITS} characters long")
    return found[0]


def with_cents(text: str, language: str | None) -> str:
    """Write out "$19^99" and "27€90". With no currency, raised digits may be a power or a note."""

    def joined(match: re.Match[str]) -> str:
        around = _around(match, language)
        sign = (match["sign"] or "").strip(" ^")
        if bool(sign) == bool(around.leading or around.trailing):
            return match[0]
        return f"{match['whole']}{',' if '.' in match['whole'] else '.'}{match['cents']}{sign}"

    return _SPLIT_CENTS.sub(joined, text)


def with_its_currency(cut: str, whole: str, language: str | None) -> str:
    """Give back to a numeral the mark that it had in a text, if that may settle its separator.

    >>> with_its_currency("45.000", "From Rp 45.000 a night", "en")
    'Rp 45.000'
    """
    numeral = _AMBIGUOUS.fullmatch(cut.strip())
    if not numeral or not (match := re.search(re.escape(numeral[0]), plain_digits(whole))):
        return cut
    amount = _around(match, language)
    return f"{amount.leading} {amount.numeral} {'' if amount.leading else amount.trailing}".strip()


def _around(match: re.Match[str], language: str | None) -> Amount:
    text, (start, end) = match.string, match.span()
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return Amount(before, match[0], after, language)


def _is_repeated(one: Amount, other: Amount) -> bool:
    """Shops write a price once more for screen readers."""
    between = one.after.partition(other.numeral)[0]
    return (
        one.numeral == other.numeral
        and not re.search(r"[+×*]|\bx\b", between)
        and bool(
            (one.leading and one.leading == other.leading)
            or (one.trailing and one.trailing == other.trailing)
        )
    )
