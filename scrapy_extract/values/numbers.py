"""Numbers as any locale writes them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from scrapy_extract.values.locales import UnreadableError, plain_digits

#: A pattern for a whole number with any separators. Half of "1 299" would be a wrong one.
NUMBER = r"\d+(?:[,.]\d+|['\s]\d{3}(?!\d))*"

_NUMBER = re.compile(
    r"(?:[0-9]{1,3}(?:[ '][0-9]{3}(?![0-9]))+|[0-9]+|(?<![\w.,])(?=[.,][0-9]))"
    r"(?:[.,٫٬][0-9]+)*(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?"
)
# Thousands, or the Indian lakhs and crores.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:_[0-9]{3})+|[1-9][0-9]?(?:_[0-9]{2})+_[0-9]{3}")
_SIGN = r"[$¢-¥₠-⃀฿﷼]"
_CURRENCY = rf"(?:[A-Z]{{0,3}}{_SIGN}|[A-Z]{{3}}|[Kk]r\.?|Rs\.?|Rp|R|zł|Kč|Ft|Fr\.)"
_MINUS_BEFORE = re.compile(
    rf"(?:(?<![\w-])-(?:{_CURRENCY} ?)?|^- (?:{_CURRENCY} ?)?|(?:{_SIGN} ?|^{_CURRENCY} "
    r"|USD|EUR|GBP|CHF)- ?)$"
)
_BRACKETED = re.compile(
    rf"(?:{_CURRENCY} ?)?\((?:{_CURRENCY} ?)?#(?: ?{_CURRENCY})?\)(?: ?{_CURRENCY})?"
)
_MINUS_AFTER = re.compile(rf"-(?: ?{_CURRENCY})?")
_SCALED = re.compile(
    r"(?:[kKMB]|bn)\b| ?[万萬億亿千만억천]| [kKM]\b"
    r"|(?i: ?(?:hundred|thousand|[mb]illi[oó]n\w*|trillion|milliard\w*|millones"
    r"|milh[õã]\w+|mil|mio|mrd|mln|mld"
    r"|bn|mill|md|mkr|bin|rb|jt|triệu|tsd|tys|lakhs?|crores?|тыс|млн|млрд)\b)"
)
_POWERS = {
    "k": 3,
    "thousand": 3,
    "千": 3,
    "万": 4,
    "萬": 4,
    "lakh": 5,
    "m": 6,
    "million": 6,
    "mio": 6,
}
_POWERS |= {"crore": 7, "億": 8, "亿": 8, "b": 9, "bn": 9, "billion": 9, "mrd": 9, "trillion": 12}
_SCALE = re.compile(rf" ?({'|'.join(_POWERS)})(?:s|en)?(?![a-z])", re.IGNORECASE)
# Beside a currency, "m" is not metres.
_MONEY_SCALE = re.compile(r" ?(?:mn?|tn?|[bBT])\b")
_RAISED_CENTS = re.compile(r"([0-9][0-9.,]*)\^([0-9]{2})(?![0-9])")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_DOLLARS = re.compile(r"(?<![A-Z])[$£¥₹]$")
_MAX_DIGITS = 100


class Number:
    """The one number in a text, with what it is worth under each decimal mark."""

    def __init__(self, text: str) -> None:
        text = _RAISED_CENTS.sub(_with_cents, plain_digits(text))
        matches = _NUMBER.finditer(text)
        match = next(matches, None)
        if not match:
            raise UnreadableError("it holds no number")
        if next(matches, None) or _FRACTION.search(text):
            raise UnreadableError("it holds more than one number")
        if len(match[0]) > _MAX_DIGITS:
            raise UnreadableError(f"the number is over {_MAX_DIGITS} characters long")
        before, after = text[: match.start()][-20:], text[match.end() :]
        if _SCALED.match(after) or (_MONEY_SCALE.match(after) and re.search(_SIGN, text)):
            raise UnreadableError("the number is abbreviated")
        sign = "-" if _is_negative(before, match[0], after) else ""
        self.readings = {
            mark: Decimal(sign + plain) for mark in ".," if (plain := _plain(match[0], mark))
        }
        if not self.readings:
            raise UnreadableError("its separators do not make a number")
        self._in_dollars = "," in match[0] and bool(_DOLLARS.search(before))

    def read(self, mark: str | None, *, whole: bool = False) -> Decimal:
        """Give the value, taking ``mark`` as the decimal mark if the text allows both."""
        values = set(self.readings.values())
        if len(values) == 1:
            return values.pop()
        if mark:
            return self.readings[mark]
        if whole or self._in_dollars:
            return max(values, key=abs)
        raise UnreadableError("nothing settles the decimal mark; set 'locale'")


def _with_cents(match: re.Match[str]) -> str:
    """Read "$19^99" as 19.99. With no currency it may be a power, and stays two numbers."""
    if not re.search(_SIGN, match.string):
        return match[0]
    return f"{match[1]}{',' if '.' in match[1] else '.'}{match[2]}"


def shared_mark(numbers: Iterable[Number]) -> set[str]:
    """Return the decimal marks that some of these numbers can only be read with."""
    return {next(iter(number.readings)) for number in numbers if len(number.readings) == 1}


def _is_negative(before: str, digits: str, after: str) -> bool:
    if _MINUS_BEFORE.search(before):
        return True
    # Accountants bracket a loss or put the sign last, but "(12)" is a count.
    has_cents = bool(re.search(r"[.,][0-9]{2}$", digits))
    if _BRACKETED.fullmatch(f"{before}#{after}"):
        return has_cents or before + after != "()"
    return has_cents and bool(_MINUS_AFTER.fullmatch(after))


def _plain(digits: str, mark: str) -> str | None:
    digits, _, exponent = digits.lower().partition("e")
    whole, point, fraction = digits.replace("٫", mark).partition(mark)
    whole = re.sub("[^0-9]", "_", whole)
    if (point and not fraction.isdigit()) or ("_" in whole and not _GROUPED.fullmatch(whole)):
        return None
    return f"{whole.replace('_', '') or 0}{point and '.'}{fraction}{exponent and 'e'}{exponent}"


def numbers_in(text: str, mark: str | None = None) -> set[Decimal]:
    """Return every value that some number in a text could be read as."""
    text = re.sub(r"([0-9])\^([0-9]{2})\^", r"\1.\2", text)
    if mark:
        # Where the decimal mark is known, "2,499" is not two and a half.
        group = "," if mark == "." else "[.]"
        text = re.sub(
            rf"(?<![0-9.,])([1-9][0-9]{{0,2}}){group}([0-9]{{3}})(?![.,]?[0-9])", r"\1\2", text
        )
    return {value for _, values in number_spans(text) for value in values}


def number_spans(text: str) -> Iterable[tuple[tuple[int, int], set[Decimal]]]:
    text = plain_digits(text)
    for match in _NUMBER.finditer(text):
        if len(match[0]) > _MAX_DIGITS:
            continue
        values = set(_possible_values(match[0]))
        if scale := _SCALE.match(text, match.end()):
            values |= {value * 10 ** _POWERS[scale[1].lower()] for value in values}
        if re.search(
            r"[-(]\D{0,4}$", text[max(match.start() - 5, 0) : match.start()]
        ) or text.startswith("-", match.end()):
            values |= {-value for value in values}
        yield match.span(), values


@lru_cache(maxsize=4096)
def _possible_values(digits: str) -> frozenset[Decimal]:
    """ "3 100" may be one number or two, and "1,2,3" is three."""
    whole = [plain for mark in ".," if (plain := _plain(digits, mark))]
    parts = filter(None, re.split(" " if whole else "[ ,]", digits))
    return frozenset(
        map(
            Decimal,
            [*whole, *(plain for part in parts for mark in ".," if (plain := _plain(part, mark)))],
        )
    )
