"""Whether a value has changed, how far, and whether the change looks like a misreading."""

import re
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

from scrapy_extract.record import is_blank, to_json
from scrapy_extract.runtime.redact import hide_keys
from scrapy_extract.values.addresses import is_address, site_address
from scrapy_extract.values.matching import loose

#: The lists whose order means something.
_ORDERED = ("breadcrumbs", "instructions", "steps")
#: The fields that come and go with an offer.
_OF_AN_OFFER = ("regular_price", "max_price")
_MONEY = re.compile("price|salary|cost", re.IGNORECASE)
#: The query after a file's name, which is often a version that only serves a cache.
_QUERY = re.compile(r'(?:(?<=\.(?:jpg|png|gif|svg|pdf))|(?<=\.(?:jpeg|webp|avif)))\?[^"\s]+')
_NEEDLESS_ZEROS = re.compile(r"(?:(?<=\d)[.,]00?|(?<=\d[.,]\d)0)(?![.,]?\d)")
#: A sum that moves by the first factor is in doubt, and any other number that moves by the second.
_SUM_JUMP, _NUMBER_JUMP = 8, 80


def normal_form(value: Any, *, is_ordered: bool = False) -> str:
    """Return one text for all the spellings of a value.

    >>> normal_form([Decimal("4.50"), " Green  TEA"]) == normal_form(["green tea", 4.5])
    True
    """
    if is_blank(value):
        return ""
    if isinstance(value, dict):
        pairs = ((name, normal_form(it, is_ordered=name in _ORDERED)) for name, it in value.items())
        return to_json(sorted(pair for pair in pairs if pair[1]))
    if isinstance(value, list):
        forms = list(filter(None, map(normal_form, value)))
        return to_json(forms if is_ordered else sorted(forms))
    if (number := _number(value)) is not None:
        return f"{number.normalize():f}"
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(timezone.utc)
    text = value.isoformat() if isinstance(value, date) else str(value)
    if is_address(text):
        # A picture's address may be signed anew for each visitor.
        return to_json(site_address(hide_keys(text)))
    return loose(_NEEDLESS_ZEROS.sub("", text))


def is_same(field: str, old: Any, new: Any) -> bool:
    """Compare two values of a field. A day is the same as a time on that day."""
    if old == new:
        return True
    if {type(old), type(new)} == {date, datetime}:
        return bool(old.toordinal() == new.toordinal())
    is_ordered = field in _ORDERED
    return normal_form(old, is_ordered=is_ordered) == normal_form(new, is_ordered=is_ordered)


def is_money(field: str) -> bool:
    return bool(_MONEY.search(field))


def ratio(old: Any, new: Any) -> float | None:
    """Return what a number was multiplied by, or None unless both are numbers above zero."""
    before, after = _number(old) or 0, _number(new) or 0
    return float(after / before) if before > 0 and after > 0 else None


def factor(old: Any, new: Any) -> float:
    """Return how many times the larger of two numbers is the smaller, or 1 for other values."""
    moved = ratio(old, new) or 1
    return max(moved, 1 / moved)


def doubt_of(field: str, old: Any, new: Any) -> str:
    """Say why a change may be a misreading, if it may.

    >>> doubt_of("price", Decimal("3565"), Decimal("35.65"))
    'it moved by a factor of 100'
    """
    if is_blank(new):
        return "" if field in _OF_AN_OFFER else "the value is no longer found"
    if is_money(field) and _number(new) == 0:
        return "it fell to zero"
    if _QUERY.sub("", to_json(old)) == _QUERY.sub("", to_json(new)):
        return "only the query of its address differs"
    moved = factor(old, new)
    is_jump = moved >= (_SUM_JUMP if is_money(field) else _NUMBER_JUMP)
    return f"it moved by a factor of {moved:,.0f}" if is_jump else ""


def _number(value: Any) -> Decimal | None:
    if type(value) not in (int, float, Decimal):
        return None
    return number if (number := Decimal(str(value))).is_finite() else None
