"""The amounts in Magento's price box, and the variants of a configurable product."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from lxml import etree

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.statements import PLATFORM, Offer, Statement
from scrapy_extract.builtin.stated import nested, objects
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.state import objects_in, script_data

_IN_MAIN_INFO = "[ancestor::*[contains(@class, 'product-info-main')]]"
_PRICES = etree.XPath(f"//span[@data-price-amount][@data-price-type]{_IN_MAIN_INFO}")
_SKUS = etree.XPath(f"//form{_IN_MAIN_INFO}/@data-product-sku", smart_strings=False)
#: The scripts of other products' swatches name other elements than these.
_OWN_WIDGETS = ('"#product_addtocart_form"', '"[data-role=swatch-options]"')


def statements(layout: Layout) -> Iterator[Statement]:
    prices: dict[str, Decimal | None] = {}
    for box in _PRICES(layout.root):
        prices.setdefault(box.get("data-price-type"), stated.price(box.get("data-price-amount")))
    if prices:
        offer = Offer(
            price=prices.get("finalPrice") or prices.get("minPrice"),
            regular_price=prices.get("oldPrice"),
            highest_price=prices.get("maxPrice"),
        )
        offers = list(_variants(next(_configs(layout), {}))) or [offer]
        yield Statement(PLATFORM, sku=stated.text(_SKUS(layout.root)), offers=offers)


def _configs(layout: Layout) -> Iterator[dict[str, Any]]:
    for script in layout.scripts:
        if '"optionPrices"' in script and any(name in script for name in _OWN_WIDGETS):
            found = objects_in(script_data(script))
            yield from (it for it in found if isinstance(it.get("optionPrices"), dict))


def _variants(config: dict[str, Any]) -> Iterator[Offer]:
    attributes = [it for by_id in nested(config, "attributes") for it in by_id.values()]
    options = nested(attributes, "options")
    for key, prices in config.get("optionPrices", {}).items():
        labels = [it.get("label") for it in options if key in stated.texts(it.get("products"))]
        yield Offer(
            name=" / ".join(stated.texts(labels)) or None,
            sku=stated.text([by_id.get(key) for by_id in objects(config.get("sku"))]),
            price=stated.price([it.get("amount") for it in nested(prices, "finalPrice")]),
            regular_price=stated.price([it.get("amount") for it in nested(prices, "oldPrice")]),
        )
