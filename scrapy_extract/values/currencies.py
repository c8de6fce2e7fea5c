"""Currency codes, and the marks that pages write for them."""

import re
from functools import lru_cache

from scrapy_extract.values.locales import find_locale

_SIGN = re.compile(r"[A-Z]{0,2}[$¢-¥₠-⃀฿﷼]")
# With no sign, a short word counts only if it and the number are the whole text.
_WORD = re.compile(r"([^\W\d_]{1,4}\.?) ?\d[\d.,' ]*|\d[\d.,' -]*([^\W\d_]{1,4}\.?)")
_STEM = 4
_AFTER_NUMBER = re.compile(rf"(?:(?<=\d)|(?<=\d ))(?:%|[^\W\d_]{{1,{_STEM}}})")


@lru_cache(maxsize=256)
def marks_of(code: str) -> frozenset[str]:
    """Give the marks of an ISO 4217 code, abroad and at home. Any other text has none.

    >>> sorted(marks_of("CAD")), marks_of("USA")
    (['$', 'CA$', 'CAD'], frozenset())
    """
    if not re.fullmatch("[A-Z]{3}", code):
        return frozenset()
    from babel.numbers import get_currency_symbol, is_currency

    if not is_currency(code):
        return frozenset()
    # A code begins with its country's.
    locales = filter(None, map(find_locale, ("en", "en-001", f"und-{code[:2]}")))
    return frozenset({code, *(get_currency_symbol(code, locale) for locale in locales)})


def unit_in(text: str) -> str:
    """Give what a text's number counts: its currency mark, or the stem of the word after it.

    >>> unit_in("From $4.50"), unit_in("17 reviews"), unit_in("Back in 3 weeks"), unit_in("2027")
    ('$', 'revi', 'week', '')
    """
    word = _AFTER_NUMBER.search(text)
    return (mark_in(text) or (word[0] if word else ""))[:_STEM].casefold()


def mark_in(text: str) -> str:
    """Give the currency mark or the unit beside a text's number, or an empty text."""
    if sign := _SIGN.search(text):
        return sign[0]
    word = _WORD.fullmatch(text)
    return word[1] or word[2] if word else ""
