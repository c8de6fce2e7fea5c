"""The product as a Shopify theme embeds it, with prices in cents."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.statements import PLATFORM, Offer, Statement, availability_of
from scrapy_extract.builtin.stated import objects, text
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.state import objects_in, script_data

_CURRENCY = re.compile(r'Shopify\.currency\s*=\s*\{\s*"active"\s*:\s*"([A-Z]{3})')
#: Every theme has this short account of the product, for analytics.
_ANALYTICS = re.compile(r'var meta\s*=\s*\{\s*"product"\s*:')
_CENTS = -2


def is_product_page(layout: Layout) -> bool:
    return any(map(_ANALYTICS.search, layout.scripts))


def statements(layout: Layout, name: str) -> Iterator[Statement]:
    product = next(_whole_products(layout, name), None) or next(_short_products(layout), None)
    if not product:
        return
    currency = next((found[1] for found in map(_CURRENCY.search, layout.scripts) if found), None)
    asked = dict(parse_qsl(urlsplit(layout.page.url).query)).get("variant")
    offers = [
        Offer(
            name=text([variant.get("public_title"), variant.get("title")]),
            sku=text(variant.get("sku")),
            gtin=text(variant.get("barcode")),
            price=_from_cents(variant.get("price")),
            regular_price=_from_cents(variant.get("compare_at_price")),
            currency=currency,
            availability=availability_of(variant.get("available")),
            is_selected=str(variant.get("id")) == asked,
        )
        for variant in objects(product.get("variants"))
    ]
    yield Statement(
        PLATFORM,
        brand=text(product.get("vendor")),
        description=stated.prose(product.get("description")),
        images=list(stated.addresses(product.get("images"))),
        offers=offers,
    )


def _whole_products(layout: Layout, name: str) -> Iterator[dict[str, Any]]:
    """Recommendations are embedded the same way, so the address or the name must agree."""
    path = unquote(urlsplit(layout.page.url).path).rstrip("/")
    holders = (it for it in layout.scripts if '"variants"' in it and '"compare_at_price"' in it)
    for product in (it for script in holders for it in objects_in(script_data(script))):
        is_own = path.endswith(f"/{product.get('handle')}")
        is_own |= "/products/" not in path and text(product.get("title")) == name
        prices = [variant.get("price") for variant in objects(product.get("variants"))]
        if is_own and prices and all(isinstance(price, int) for price in prices):
            yield product


def _short_products(layout: Layout) -> Iterator[dict[str, Any]]:
    for script in layout.scripts:
        if found := _ANALYTICS.search(script):
            yield from stated.nested(script_data(script[found.start() :]), "product")


def _from_cents(value: Any) -> Decimal | None:
    return Decimal(value).scaleb(_CENTS) if isinstance(value, int) and value > 0 else None
