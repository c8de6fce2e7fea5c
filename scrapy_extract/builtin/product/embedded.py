"""The product in a page's embedded data, whose keys each site and platform names its own way.

Next.js and Nuxt pages are searched for it. Shopify, WooCommerce and Magento have known places.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from lxml import etree

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.offers import FRAMEWORK, PLATFORM, Offer, Statement, availability_of
from scrapy_extract.builtin.stated import Entity, objects, text, values
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.jsontext import framework_data, objects_in, script_data
from scrapy_extract.page.layout import Layout
from scrapy_extract.values.matching import letters_and_digits

_NAMES = ("name", "title", "productName", "displayName")
# Keys are compared as lower-case letters and digits. Of each list, the first that is there counts.
_REDUCED = ("discounted", "discountedprice", "saleprice", "specialprice")
_PRICES = (*_REDUCED, "finalprice", "currentprice", "displayprice", "price", "prices", "pricing")
_AMOUNTS = (*_PRICES, "current", "sale", "final", "centamount", "amount", "value", "gross")
_FORMER_PRICES = (
    "compareatprice regularprice displayregularprice originalprice listprice oldprice wasprice "
    "regular original was"
).split()
_STOCK = "availability availableforsale instock isinstock available isavailable stockstatus".split()
#: These say that an amount is counted in the currency's smallest unit.
_MINOR_DIGITS = ("fractiondigits", "currencyminorunit")
_PROPERTIES = {
    "sku": ("sku",),
    "gtin": ("gtin", "ean", "upc", "barcode"),
    "brand": ("brand", "brandname", "vendor"),
    "description": ("description",),
    "image": ("images", "image"),
}
_CENT_DIGITS = 2
_DEEPEST_PRICE, _MOST_MINOR_DIGITS = 4, 3

#: The classes that Shopify, WooCommerce, Magento, PrestaShop and OpenCart give such a page's body.
_BODY_CLASS = re.compile(
    r"template-+product|single-product|catalog-product-view|page-product|product-product(?:-\d+)?"
)
_SHOPIFY_CURRENCY = re.compile(r'Shopify\.currency\s*=\s*\{\s*"active"\s*:\s*"([A-Z]{3})')
#: Every theme has this short account of the product, for analytics.
_SHOPIFY_ANALYTICS = re.compile(r'var meta\s*=\s*\{\s*"product"\s*:')
_WOOCOMMERCE_CLASSES = etree.XPath(
    "/descendant::div[starts-with(@id, 'product-')][contains(@class, 'type-product')]/@class"
)
_WOOCOMMERCE_STOCK = ("instock", "outofstock", "onbackorder")

_IN_MAIN_INFO = "[ancestor::*[contains(@class, 'product-info-main')]]"
_MAGENTO_PRICES = etree.XPath(
    f"/descendant::span[@data-price-amount][@data-price-type]{_IN_MAIN_INFO}"
)
_MAGENTO_SKUS = etree.XPath(f"//form{_IN_MAIN_INFO}/@data-product-sku", smart_strings=False)
#: The scripts of other products' swatches name other elements than these.
_MAGENTO_WIDGETS = ('"#product_addtocart_form"', '"[data-role=swatch-options]"')


def from_frameworks(layout: Layout, name: str) -> Iterator[Statement]:
    """Describe the first object that has the product's name, and a price or variants."""
    key = letters_and_digits(name)
    for entry in objects_in(list(framework_data(layout.root, linked=True))):
        names = (entry[key] for key in _NAMES if isinstance(entry.get(key), str))
        if key not in map(letters_and_digits, names):
            continue
        offers = [_offer_in(variant) for variant in _variants(entry)]
        offers = offers if any(offer.price for offer in offers) else [_offer_in(entry)]
        if any(offer.price for offer in offers):
            yield Statement(FRAMEWORK, _entity_in(entry), offers)
            return


def _variants(entry: Entity) -> list[Entity]:
    """List the variants, which GraphQL wraps in "edges" and "node", or in "nodes"."""
    held = entry.get("variants")
    entries = held.get("edges") or held.get("nodes") if isinstance(held, dict) else held
    return [own for entry in objects(entries) for own in objects(entry.get("node", entry))]


def _entity_in(entry: Entity) -> Entity:
    """Describe an object under schema.org's names."""
    members = _members(entry)
    return {name: _first(members, keys) for name, keys in _PROPERTIES.items()}


def _offer_in(entry: Entity, minor_digits: int | None = None) -> Offer:
    """Read an object's terms. ``minor_digits`` is 2 if whole numbers count cents, or 0 if not."""
    members = {"fractiondigits": minor_digits} | _members(entry)
    prices = list(_amounts(members, _PRICES))
    price, other_reading, around = prices[0] if prices else (None, None, members)
    # Beside a reduced price, the plain one is the former.
    formers = [*_amounts(around, _FORMER_PRICES), *(prices[1:] if _first(around, _REDUCED) else ())]
    return Offer(
        text([entry.get(key) for key in _NAMES]),
        text(members.get("sku")),
        text(_first(members, _PROPERTIES["gtin"])),
        price=price,
        regular_price=next((former for former, other, _ in formers if not other), None),
        other_reading=other_reading,
        currency=text(_first(around, ("currency", "currencycode"))),
        availability=availability_of(_first(members, _STOCK)),
    )


def _amounts(
    members: Entity, keys: Sequence[str], outer: Entity | None = None, depth: int = 0
) -> Iterator[tuple[Decimal, Decimal | None, Entity]]:
    """Yield the amounts under these keys, with their other readings and the members around them."""
    around = (outer or {}) | members
    for key in filter(members.__contains__, keys):
        if isinstance(members[key], dict) and depth < _DEEPEST_PRICE:
            yield from _amounts(_members(members[key]), _AMOUNTS, around, depth + 1)
        elif amount := stated.price(members[key]):
            digits = _first(around, _MINOR_DIGITS)
            digits = _CENT_DIGITS if digits is None and key == "centamount" else digits
            if digits in range(_MOST_MINOR_DIGITS + 1) and str(members[key]).isdecimal():
                yield amount.scaleb(-int(digits)), None, around
            elif amount != round(amount, _MOST_MINOR_DIGITS):
                # Some shops add the tax, and round only what they show.
                yield amount.quantize(Decimal(1).scaleb(-_CENT_DIGITS), ROUND_HALF_UP), None, around
            else:
                may_be_cents = re.fullmatch("[0-9]{3,}", str(members[key]))
                yield amount, amount.scaleb(-_CENT_DIGITS) if may_be_cents else None, around


def _members(entry: dict[str, Any]) -> dict[str, Any]:
    return {letters_and_digits(key): value for key, value in entry.items()}


def _first(members: dict[str, Any], keys: Sequence[str]) -> Any:
    return next((members[key] for key in keys if members.get(key) not in (None, "", {}, [])), None)


def is_product_template(layout: Layout) -> bool:
    has_class = any(map(_BODY_CLASS.fullmatch, layout.body_classes))
    return has_class or any(map(_SHOPIFY_ANALYTICS.search, layout.scripts))


def from_platforms(layout: Layout, name: str) -> Iterator[Statement]:
    yield from _shopify(layout, name)
    yield from _woocommerce(layout)
    yield from _magento(layout)


def _shopify(layout: Layout, name: str) -> Iterator[Statement]:
    """Read the product as a theme embeds it, with prices in cents."""
    product = next(_shopify_products(layout, name), None)
    if not product:
        return
    currencies = filter(None, map(_SHOPIFY_CURRENCY.search, layout.scripts))
    currency = next((found[1] for found in currencies), None)
    asked = _query(layout).get("variant")
    offers = [
        replace(
            _offer_in(variant, _CENT_DIGITS),
            name=text([variant.get("public_title"), variant.get("title")]),
            currency=currency,
            is_selected=str(variant.get("id")) == asked,
        )
        for variant in objects(product.get("variants"))
    ]
    yield Statement(PLATFORM, _entity_in(product), offers)


def _shopify_products(layout: Layout, name: str) -> Iterator[Entity]:
    """Yield the whole accounts of the product, and then the short one."""
    path = unquote(urlsplit(layout.page.url).path).rstrip("/")
    for script in layout.scripts:
        if '"compare_at_price"' not in script or '"variants"' not in script:
            continue
        for product in objects_in(script_data(script)):
            # Recommendations are embedded the same way, so the address or the name must agree.
            is_own = path.endswith(f"/{product.get('handle')}")
            is_own |= "/products/" not in path and text(product.get("title")) == name
            prices = [variant.get("price") for variant in objects(product.get("variants"))]
            if is_own and prices and all(isinstance(price, int) for price in prices):
                yield product
    for script in layout.scripts:
        if found := _SHOPIFY_ANALYTICS.search(script):
            yield from objects(values(script_data(script[found.start() :]), "product"))


def _woocommerce(layout: Layout) -> Iterator[Statement]:
    """Read the variations in the product's form, or else the stock in its classes."""
    forms = (
        written
        for form in layout.root.iter("form")
        if (written := form.get("data-product_variations"))
        and Flags.RECOMMENDED not in layout.flags(form)
        and layout.card(form) is None
    )
    variations = objects(script_data(written)) if (written := next(forms, "")) else []
    classes = " ".join(_WOOCOMMERCE_CLASSES(layout.root)[:1]).split()
    stock = [name for name in classes if name in _WOOCOMMERCE_STOCK]
    offers = [_woocommerce_offer(variation, _query(layout), stock) for variation in variations]
    if offers or stock:
        yield Statement(PLATFORM, offers=offers or [Offer(availability=availability_of(stock))])


def _woocommerce_offer(variation: Entity, asked: dict[str, str], stock: list[str]) -> Offer:
    # "is_in_stock" also holds for goods on back order.
    is_awaited = "onbackorder" in stock or "on-backorder" in str(variation.get("availability_html"))
    offer, options = _offer_in(variation, 0), next(iter(objects(variation.get("attributes"))), {})
    return replace(
        offer,
        name=" / ".join(stated.texts(list(options.values()))) or None,
        availability="BackOrder"
        if is_awaited and variation.get("is_in_stock")
        else offer.availability,
        is_selected=bool(options) and all(asked.get(key) == own for key, own in options.items()),
    )


def _magento(layout: Layout) -> Iterator[Statement]:
    """Read the amounts in the price box, and the variants of a configurable product."""
    boxes = reversed(_MAGENTO_PRICES(layout.root))
    if prices := {box.get("data-price-type"): box.get("data-price-amount") for box in boxes}:
        highest = _offer_in({"price": prices.get("maxPrice")}, 0).price
        offer = replace(
            _offer_in(prices | {"price": prices.get("minPrice")}, 0), highest_price=highest
        )
        offers = list(_magento_variants(next(_magento_configs(layout), {}))) or [offer]
        yield Statement(PLATFORM, {"sku": _MAGENTO_SKUS(layout.root)}, offers)


def _magento_configs(layout: Layout) -> Iterator[Entity]:
    for script in layout.scripts:
        if '"optionPrices"' in script and any(name in script for name in _MAGENTO_WIDGETS):
            found = objects_in(script_data(script))
            yield from (config for config in found if isinstance(config.get("optionPrices"), dict))


def _magento_variants(config: Entity) -> Iterator[Offer]:
    attributes = [own for by_id in objects(config.get("attributes")) for own in by_id.values()]
    options = objects(values(attributes, "options"))
    for key, prices in config.get("optionPrices", {}).items():
        labels = [own.get("label") for own in options if key in stated.texts(own.get("products"))]
        yield replace(
            _offer_in(next(iter(objects(prices)), {}), 0),
            name=" / ".join(stated.texts(labels)) or None,
            sku=text([by_id.get(key) for by_id in objects(config.get("sku"))]),
        )


def _query(layout: Layout) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(layout.page.url).query))
