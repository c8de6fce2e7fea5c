"""What a locale says about writing numbers and dates."""

import re
import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_FOREIGN_DIGIT = re.compile(r"(?![0-9])\d")
#: What the marks of direction and other characters without width are rewritten as.
INVISIBLE = "\u200b"
_PLAIN_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "‐‑‒–’॰", "----'."
)
_ODD_SPACE = re.compile(r"[^\S\n ]")
_WITHOUT_WIDTH = re.compile("[\u061c\u200c-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


class UnreadableError(ValueError):
    """A text does not certainly hold a value of the wanted kind."""


def plain_digits(text: str) -> str:
    """Rewrite the digits, signs and spaces of any script as ASCII, on one line."""
    return " ".join(plain_characters(text).replace(INVISIBLE, "").split())


def plain_characters(text: str) -> str:
    """Rewrite the same as ``plain_digits``, but one character for one, so that offsets hold."""
    if text.isascii():
        return text
    text = _NOT_ASCII.sub(lambda run: _as_ascii(run[0]), text)
    # A true minus sign is one even with a space after it, unlike a hyphen.
    return text.replace("− ", " -").replace("−", "-")


def _as_ascii(text: str) -> str:
    text = _WITHOUT_WIDTH.sub(INVISIBLE, _ODD_SPACE.sub(" ", text)).translate(_PLAIN_CHARACTERS)
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)


@lru_cache(maxsize=256)
def find_locale(tag: str | None) -> "Locale | None":
    """Look up a tag such as ``de-CH``, or its language alone if the region is unknown."""
    if not tag:
        return None
    from babel import Locale, UnknownLocaleError

    parts = re.split("[-_]", tag.strip())
    for length in range(len(parts), 0, -1):
        try:
            return Locale.parse("_".join(parts[:length]))
        except (ValueError, UnknownLocaleError):
            continue
    return None


@lru_cache(maxsize=256)
def decimal_mark(tag: str | None, *, stated: bool) -> str | None:
    """Return "." or ",", or None if the tag does not decide it."""
    locale = find_locale(tag)
    # Spain writes 1.299,00 and Mexico 1,299.00, and pages of both say just "es".
    if not locale or (not stated and str(locale) in ("es", "ar")):
        return None
    return "," if locale.number_symbols["latn"]["decimal"] == "," else "."


def territory_of(tag: str | None) -> str | None:
    """A page may name a country in which its language has no locale, as ``en-MX`` does."""
    regions = re.findall(r"[-_]([A-Za-z]{2})(?![A-Za-z])", tag or "")
    return regions[0].upper() if regions else None


@lru_cache(maxsize=256)
def date_order(tag: str | None, separator: str = "", *, stated: bool) -> str | None:
    """Return an order such as "dmy" for figures parted so, or None if the tag does not decide."""
    locale = find_locale(tag)
    # Britain and the United States disagree, and pages of both say just "en".
    if not locale or (not stated and str(locale) == "en"):
        return None
    short, medium, long = (
        re.sub("'.*?'", "", locale.date_formats[width].pattern).lower()
        for width in ("short", "medium", "long")
    )
    numeric = [it for it in (short, medium) if separator in it and "mmm" not in it]
    orders = {"".join(dict.fromkeys(re.findall("[dmy]", it))) for it in numeric or [short]}
    # Canada and Sweden write 2025-06-17, and put the year last in other forms.
    is_only_iso = not numeric and short[0] == "y" and long[0] != "y"
    return orders.pop() if len(orders) == 1 and not (is_only_iso and not stated) else None
