"""The product in the data of a Next.js or Nuxt page, whose keys each site names its own way."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.offers import FRAMEWORK, Offer, Statement, availability_of
from scrapy_extract.builtin.stated import objects, text
from scrapy_extract.page.jsontext import framework_data, objects_in
from scrapy_extract.page.layout import Layout
from scrapy_extract.values.matching import letters_and_digits

_NAMES = ("name", "title", "productName", "displayName")
# Keys are compared as lower-case letters and digits. Of each list, the first that is there counts.
_PRICES = ("saleprice", "finalprice", "currentprice", "specialprice", "price", "prices", "pricing")
_AMOUNTS = (*_PRICES, "current", "sale", "final", "amount", "value", "gross")
_FORMER_PRICES = (
    "compareatprice",
    "regularprice",
    "originalprice",
    "listprice",
    "oldprice",
    "wasprice",
    "regular",
    "original",
    "was",
)
_STOCK = (
    "availability",
    "availableforsale",
    "instock",
    "isinstock",
    "available",
    "isavailable",
    "stockstatus",
)
_PROPERTIES = {
    "sku": ("sku",),
    "gtin": ("gtin", "ean", "upc", "barcode"),
    "brand": ("brand", "brandname", "vendor"),
    "description": ("description",),
    "image": ("images", "image"),
}
_CENTS = -2
_DEEPEST_PRICE = 3


def from_frameworks(layout: Layout, name: str) -> Iterator[Statement]:
    """Describe the first object that has the product's name, and a price or variants."""
    key = letters_and_digits(name)
    for entry in (own for data in framework_data(layout.root) for own in objects_in(data)):
        names = (entry[key] for key in _NAMES if isinstance(entry.get(key), str))
        if key not in map(letters_and_digits, names):
            continue
        offers = [_offer(variant) for variant in _variants(entry)]
        offers = offers if any(offer.price for offer in offers) else [_offer(entry)]
        if any(offer.price for offer in offers):
            members = _members(entry)
            entity = {name: _first(members, keys) for name, keys in _PROPERTIES.items()}
            yield Statement(FRAMEWORK, entity, offers)
            return


def _variants(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """List the variants, which GraphQL wraps in "edges" and "node", or in "nodes"."""
    held = entry.get("variants")
    entries = held.get("edges") or held.get("nodes") if isinstance(held, dict) else held
    return [own for entry in objects(entries) for own in objects(entry.get("node", entry))]


def _offer(entry: dict[str, Any]) -> Offer:
    members = _members(entry)
    held = _first(members, _PRICES)
    inner = _members(held) if isinstance(held, dict) else {}
    price, other_reading = _amount(held)
    former, other_former = _amount(_first(inner | members, _FORMER_PRICES))
    return Offer(
        text([entry.get(key) for key in _NAMES]),
        text(members.get("sku")),
        price=price,
        regular_price=None if other_former else former,
        other_reading=other_reading,
        currency=text(_first(inner | members, ("currency", "currencycode"))),
        availability=availability_of(_first(members, _STOCK)),
    )


def _amount(value: Any, depth: int = 0) -> tuple[Decimal | None, Decimal | None]:
    """Return an amount, and its other reading: a bare whole number may count cents."""
    if isinstance(value, dict) and depth < _DEEPEST_PRICE:
        members = _members(value)
        if isinstance(cents := members.get("centamount"), int):
            digits = members.get("fractiondigits", -_CENTS)
            return (Decimal(cents).scaleb(-digits) or None) if digits in range(4) else None, None
        return _amount(_first(members, _AMOUNTS), depth + 1)
    amount = stated.number(value, None)
    if not amount or amount < 0:
        return None, None
    may_be_cents = re.fullmatch("[0-9]{3,}", str(value))
    return amount, amount.scaleb(_CENTS) if may_be_cents else None


def _members(entry: dict[str, Any]) -> dict[str, Any]:
    return {letters_and_digits(key): value for key, value in entry.items()}


def _first(members: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((members[key] for key in keys if members.get(key) not in (None, "", {}, [])), None)
