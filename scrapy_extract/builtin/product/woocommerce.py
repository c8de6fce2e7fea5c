"""The stock in the classes of a WooCommerce product, and the variations in its form."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from lxml import etree

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.statements import PLATFORM, Offer, Statement, availability_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.state import script_data

_PRODUCT = etree.XPath(
    "//div[starts-with(@id, 'product-')][contains(@class, 'type-product')]/@class"
)
_STOCK_CLASSES = ("instock", "outofstock", "onbackorder")


def statements(layout: Layout) -> Iterator[Statement]:
    forms = (it for it in layout.root.iter("form") if it.get("data-product_variations"))
    own = (
        it for it in forms if Flags.RECOMMENDED not in layout.flags(it) and layout.card(it) is None
    )
    written = next((form.get("data-product_variations", "") for form in own), "")
    asked = dict(parse_qsl(urlsplit(layout.page.url).query))
    offers = [_offer(it, asked) for it in stated.objects(script_data(written))]
    stock = [
        it for names in _PRODUCT(layout.root)[:1] for it in names.split() if it in _STOCK_CLASSES
    ]
    if offers or stock:
        yield Statement(PLATFORM, offers=offers or [Offer(availability=availability_of(stock))])


def _offer(variation: dict[str, Any], asked: dict[str, str]) -> Offer:
    options = next(iter(stated.nested(variation, "attributes")), {})
    return Offer(
        name=" / ".join(stated.texts(list(options.values()))) or None,
        sku=stated.text(variation.get("sku")),
        price=stated.price(variation.get("display_price")),
        regular_price=stated.price(variation.get("display_regular_price")),
        availability=availability_of(variation.get("is_in_stock")),
        is_selected=bool(options) and all(asked.get(key) == it for key, it in options.items()),
    )
