"""The offers of a schema.org product, in each of their forms."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.statements import Offer, availability_of
from scrapy_extract.builtin.stated import is_of_type, member, objects, text
from scrapy_extract.page.layout import Layout
from scrapy_extract.record import as_list

BARCODES = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn", "ean")
_FORMER_PRICE = re.compile("ListPrice|StrikethroughPrice|MSRP|SRP|RegularPrice", re.IGNORECASE)
#: A price with one of these is for a measure, a period, a member or a larger order.
_CONDITIONS = ("billingDuration", "billingIncrement", "validForMemberTier", "priceComponentType")
_OTHER_CHARGES = ("DeliveryChargeSpecification", "PaymentChargeSpecification")
_PIECE_CODES = (None, "C62", "H87", "EA")
_DEEPEST_OFFER = 3

Entity = dict[str, Any]


def offers_of(layout: Layout, entity: Entity) -> list[Offer]:
    """List a product's offers, or those of a group's variants."""
    found = []
    for variant in objects(entity.get("hasVariant")):
        own = _identity(layout, variant)
        found += list(_offers(layout, objects(variant.get("offers")), own)) or [own]
    holder = member(entity, "offers") or member(entity, "offer") or entity
    return found or list(_offers(layout, objects(holder), Offer()))


def _identity(layout: Layout, entity: Entity) -> Offer:
    return Offer(
        name=text(entity.get("name")),
        sku=text(member(entity, "sku")),
        gtin=text([member(entity, name) for name in BARCODES]),
        is_selected=_is_asked_for(layout, entity.get("url")),
    )


def _offers(layout: Layout, entities: list[Entity], base: Offer, depth: int = 0) -> Iterator[Offer]:
    for entity in entities:
        own = _identity(layout, next(iter(objects(entity.get("itemOffered"))), {}) | entity)
        prices, former = _prices(layout, entity)
        specifications = objects(entity.get("priceSpecification"))
        currency = text([member(it, "priceCurrency") for it in (entity, *specifications)])
        offer = Offer(
            base.name or own.name,
            own.sku or base.sku,
            own.gtin or base.gtin,
            regular_price=former,
            currency=currency or base.currency,
            availability=availability_of(member(entity, "availability")) or base.availability,
            is_selected=own.is_selected or base.is_selected,
        )
        inner = objects(entity.get("offers")) if depth < _DEEPEST_OFFER else []
        if inner:
            yield from _offers(layout, inner, replace(offer, name=base.name), depth + 1)
        elif prices:
            yield from (replace(offer, price=price) for price in prices)
        else:
            low, high = (
                stated.price(member(entity, it), layout.language)
                for it in ("lowPrice", "highPrice")
            )
            yield replace(offer, price=low, highest_price=high if high != low else None)


def _prices(layout: Layout, offer: Entity) -> tuple[list[Decimal], Decimal | None]:
    """Give what an offer asks for one piece today, and its former price."""
    written, former = [member(offer, "price")], None
    for entry in objects(offer.get("priceSpecification")):
        if _FORMER_PRICE.search(str(entry.get("priceType"))):
            former = stated.price(entry.get("price"), layout.language)
        elif not _is_conditional(entry):
            written.append(entry.get("price"))
    prices = [stated.price(it, layout.language) for own in written for it in as_list(own)]
    return list(dict.fromkeys(filter(None, prices))), former


def _is_conditional(specification: Entity) -> bool:
    measures = objects(specification.get("referenceQuantity"))
    least = (it.get("minValue") for it in objects(specification.get("eligibleQuantity")))
    return (
        any(map(specification.get, _CONDITIONS))
        or is_of_type(specification, *_OTHER_CHARGES)
        or any(it.get("unitCode") not in _PIECE_CODES for it in (specification, *measures))
        or any((stated.number(it, None) or 0) > 1 for it in least)
    )


def _is_asked_for(layout: Layout, link: Any) -> bool:
    """Tell whether the page's URL has the query that picks a variant."""
    query = set(parse_qsl(urlsplit(layout.absolute(link)).query))
    return bool(query) and query <= set(parse_qsl(urlsplit(layout.page.url).query))
