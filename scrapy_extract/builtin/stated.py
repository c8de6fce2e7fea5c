"""Plain values from metadata, which may give any of them as a list or as an object."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from scrapy_extract.page.page import Page
from scrapy_extract.record import as_list
from scrapy_extract.selectors.text import one_line
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.numbers import Number
from scrapy_extract.values.types import is_unfilled

_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>")
_PROGRAM_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,8})?")
_VARIABLE = re.compile(r"\$[a-z_]+")
_MOST_DIGITS = 15
#: The objects of a page's data may refer to each other in a circle.
_DEEPEST = 3
#: What templates write for a value that they lack.
_NO_VALUE = frozenset({"null", "none", "undefined", "nan", "n/a", "na", "-", "false"})


Entity = dict[str, Any]


def values(holders: Any, *paths: str) -> list[Any]:
    """List what some objects have under these properties, in any letter case.

    >>> values({"SKU": "T-1", "offers": [{"price": 4}, {"price": 5}]}, "sku", "offers.price")
    ['T-1', 4, 5]
    """
    members = [{key.lower(): value for key, value in own.items()} for own in objects(holders)]
    found: list[Any] = []
    for path in paths:
        name, _, rest = path.lower().partition(".")
        for own in members:
            if (value := own.get(name)) is not None:
                found += values(value, rest) if rest else as_list(value)
    return found


def objects(value: Any) -> list[dict[str, Any]]:
    """List the objects in a value, which may be one, a list of them, or a list of such lists."""
    if isinstance(value, dict):
        return [value]
    return [own for entry in as_list(value) for own in as_list(entry) if isinstance(own, dict)]


def texts(value: Any) -> Iterator[str]:
    """Yield each text, and the name of each object."""
    for entry in _leaves(value, "name"):
        own = one_line(str(entry)) if type(entry) in (str, int) else ""
        is_lacking = own.lower() in _NO_VALUE or is_unfilled(own) or _VARIABLE.fullmatch(own)
        if own and not is_lacking:
            yield own


def _leaves(value: Any, *keys: str, depth: int = 0) -> Iterator[Any]:
    """Yield each entry, and for an object what stands under the first of its keys."""
    for entry in as_list(value):
        if not isinstance(entry, dict):
            yield entry
        elif depth < _DEEPEST:
            inner = next(filter(None, map(entry.get, keys)), None)
            yield from _leaves(inner, *keys, depth=depth + 1)


def text(value: Any) -> str | None:
    return next(texts(value), None)


def prose(value: Any) -> str | None:
    """Return a description as plain text, also where it is written as HTML."""
    written = next(
        (entry for entry in as_list(value) if isinstance(entry, str) and text(entry)), ""
    )
    written = unquote(written) if "%20" in written and " " not in written else written
    lines = Page(f"<div>{written}</div>").view("text") if _TAG.search(written) else written
    return "\n".join(filter(None, map(one_line, lines.splitlines()))) or None


def addresses(value: Any) -> Iterator[str]:
    """Yield the address of each image. An ImageObject's "url" may be the page that shows it."""
    return (leaf for leaf in _leaves(value, "contentUrl", "url", "src") if isinstance(leaf, str))


def number(value: Any, language: str | None) -> Decimal | None:
    """Read a stated number. A bare "1.299" has a decimal point in any language."""
    entry = next(iter(as_list(value)), None)
    if isinstance(entry, bool) or not isinstance(entry, str | int | float):
        return None
    with suppress(UnreadableError):
        written = str(entry).strip()
        is_plain = _PROGRAM_NUMBER.fullmatch(written)
        amount = Decimal(written) if is_plain else Number(written, language).read()
        return amount if amount.adjusted() < _MOST_DIGITS else None
    return None


def price(value: Any, language: str | None = None) -> Decimal | None:
    """Read a stated price. Shops write 0 for goods that have none."""
    amount = number(value, language)
    return amount if amount and amount > 0 else None


def is_of_type(entity: dict[str, Any], *names: str) -> bool:
    own = (re.split("[/#:]", name)[-1].lower() for name in texts(entity.get("@type")))
    return not {name.lower() for name in names}.isdisjoint(own)
