"""The product strategy, on pages that shops of each kind write."""

import json
from dataclasses import dataclass
from decimal import Decimal
from html import escape

import pytest

from scrapy_extract import ConfigError, Page, ProductStrategy
from tests.support.shop import BUY, FRAME, URL, cards, entity, page, script


def read(*arguments, **keys):
    [record] = ProductStrategy().run(page(*arguments, **keys))
    return record


def prices(record):
    return tuple(record[it] and str(record[it]) for it in ("price", "regular_price"))


def test_a_whole_record():
    product = {
        "sku": "T-17",
        "gtin13": "4006381333931",
        "brand": {"@type": "Brand", "name": "Uji Garden"},
        "description": "<p>Steamed &amp; rolled.</p><p>From Uji.</p>",
        "image": ["/a.jpg", {"@type": "ImageObject", "contentUrl": "/b.jpg"}],
        "aggregateRating": {"ratingValue": "4.5", "reviewCount": "12"},
    }
    offer = {"price": "4.50", "priceCurrency": "USD", "availability": "https://schema.org/InStock"}
    trail = '<nav class="breadcrumb"><a href="/">Home</a> › <a href="/teas">Teas</a></nav>'
    box = '<p class="price"><del>$6.00</del> <ins>$4.50</ins></p>'
    assert read(box, entity(offer, **product), heading=f"{trail}<h1>Sencha</h1>") == {
        "url": URL,
        "canonical_url": URL,
        "name": "Sencha",
        "price": Decimal("4.50"),
        "max_price": None,
        "regular_price": Decimal("6.00"),
        "currency": "USD",
        "availability": "InStock",
        "in_stock": True,
        "sku": "T-17",
        "gtin": "4006381333931",
        "brand": "Uji Garden",
        "description": "Steamed & rolled.\nFrom Uji.",
        "images": ["https://shop.example/a.jpg", "https://shop.example/b.jpg"],
        "rating": 4.5,
        "review_count": 12,
        "breadcrumbs": ["Home", "Teas"],
        "variants": [],
    }


@pytest.mark.parametrize(
    ("box", "price", "regular"),
    [
        ("<p>$19.99</p>", "19.99", None),
        ('<p class="price">$19<sup>99</sup></p>', "19.99", None),
        ("<p><span>$</span><span>19</span><span>.99</span></p>", "19.99", None),
        ("<p><s>$30.00</s> $19.99</p>", "19.99", "30.00"),
        ("<p>Was $30.00, now $19.99</p>", "19.99", "30.00"),
        ('<p><span class="x1">$30.00</span><span class="y7">$19.99</span></p>', "19.99", "30.00"),
        ('<p><b class="old-price">$30.00</b></p><p>Our price: <b>$19.99</b></p>', "19.99", "30.00"),
        ("<p>Regular price <b>$19.99</b></p>", "19.99", None),
        ('<p>Save $10.01</p><p class="price">$19.99</p>', "19.99", None),
        ('<p>Shipping: $4.95</p><p class="price">$19.99</p>', "19.99", None),
        ('<p class="price">$4.95 shipping</p><p class="price">$19.99</p>', "19.99", None),
        ('<p class="price">$19.99</p><p>or 4 payments of <b class="price">$5.00</b></p>', "19.99", None),
        ('<p class="price">$5.00/month</p><p class="price">$19.99</p>', "19.99", None),
        ('<p class="price">$9.99 / 100 g</p><p class="price">$19.99</p>', "19.99", None),
        ('<p class="price">$19.99 each</p>', "19.99", None),
        ('<p class="price">$19.99 incl. VAT</p><p class="price">Ex Tax: $16.66</p>', "19.99", None),
        ('<p class="price">$16.66 excl. VAT</p><p class="price">$19.99 incl. VAT</p>', "19.99", None),
        ('<p class="price">$19.99</p><p class="member-price">Members pay $16.00</p>', "19.99", None),
        ("<p>$19.99</p><p>$16.00 with code LEAF</p>", "19.99", None),
        ('<p class="price">$19.99</p><label><input type="checkbox"> Tin <s>$25.00</s> $15.00</label>', "19.99", None),
        ('<nav><b class="price"><s>$40.00</s> <ins>$35.00</ins></b></nav><p class="price">$19.99</p>', "19.99", None),
        ('<p class="price">$1.2 million</p>', "1200000", None),
        ('<p class="price">$1.2M</p>', None, None),
        ('<p class="price">$4.00 – 9.00</p>', "4.00", None),
        ('<p class="price">4.00 – 9.00 €</p>', "4.00", None),
        ('<p class="price"><s hidden>$25.00</s> <b>$19.99</b></p>', "19.99", None),
        ('<p class="price"><b>$19.99</b> <s>$39.98 / kg</s></p>', "19.99", None),
        ('<p class="price">$19.99</p><p>Was $24.00 incl. VAT</p>', "19.99", "24.00"),
        ('<p class="price">Price -£45.00</p>', "45.00", None),
        ('<p class="price">UVP 59,00 €</p><p class="price">Jetzt 45,00 €</p>', "45.00", "59.00"),
        ('<p class="price">$16.80 zzgl. MwSt.</p><p class="price">$19.99 inkl. MwSt.</p>', "19.99", None),
        ("<p>Price with delivery: $19.99</p>", "19.99", None),
        ('<p class="price">$19.99</p><label>Tin <span class="price">(+$3.00)</span></label>', "19.99", None),
        ('<p class="price">$19.99</p><ul><li><button>$19.99</button><li><button>$12.00</button></ul>', "19.99", None),
        ('<p class="price" hidden>$12.00</p><p class="price">$19.99</p>', "19.99", None),
        ("<p>Holds 2.50 pounds</p><p>$19.99</p>", "19.99", None),
        (f'<ul>{cards("$3.00", "$4.00")}</ul><p class="price">$19.99</p>', "19.99", None),
    ],
)  # fmt: skip
def test_the_price_on_a_page_with_no_metadata(box, price, regular):
    assert prices(read(box, head='<meta property="og:type" content="product">')) == (price, regular)


@pytest.mark.parametrize("lang", ["de-AT", ""])
def test_the_words_for_tax_are_those_of_the_pages_language(lang):
    box = '<p class="price">16,80 € zzgl. MwSt.</p><p class="price">19,99 € inkl. MwSt.</p>'
    assert prices(read(box, lang=lang)) == ("19.99", None)


@pytest.mark.parametrize(
    ("lang", "host", "text", "price", "currency"),
    [
        ("de", "shop.example", "1.299,00 €", "1299.00", "EUR"),
        ("fr", "shop.example", "27€90", "27.90", "EUR"),
        ("pl", "shop.example", "1 299,50 zł", "1299.50", "PLN"),
        ("sv", "shop.example.se", "249 kr", "249", "SEK"),
        ("sv", "shop.example.se", "Idag 249 kr", "249", "SEK"),
        ("tr", "shop.example", "Fiyat: 13.599 TL", "13599", "TRY"),
        ("ja", "shop.example", "1,980円", "1980", "JPY"),
        ("es", "shop.example.cl", "$24.990", "24990", "CLP"),
        ("pt-BR", "shop.example", "R$ 89,90 <small>ou 3x de R$ 29,97</small>", "89.90", "BRL"),
        ("en", "shop.example", "$19.99 CAD", "19.99", "CAD"),
        ("en", "shop.example", "$19.99", "19.99", None),
    ],
)
def test_prices_and_currencies_of_the_world(lang, host, text, price, currency):
    buy = '<button class="add-to-cart">→</button>'
    record = read(f'<p class="price">{text}</p>', lang=lang, url=f"https://{host}/p", after=buy)
    assert (str(record["price"]), record["currency"]) == (price, currency)


@pytest.mark.parametrize(
    ("offers", "price", "regular"),
    [
        ({"price": 4.5}, "4.5", None),
        ([{"price": "4.50"}, {"price": "4.50"}], "4.50", None),
        ({"price": "4,50"}, "4.50", None),
        ({"@type": "AggregateOffer", "lowPrice": "4.50", "highPrice": "4.50"}, "4.50", None),
        ({"@type": "AggregateOffer", "offers": [{"price": "4.50"}]}, "4.50", None),
        ({"priceSpecification": {"price": "4.50"}}, "4.50", None),
        ({"priceSpecification": [{"price": 6, "priceType": "https://schema.org/ListPrice"}, {"price": 4}]}, "4", "6"),
        ({"priceSpecification": [{"price": 45, "referenceQuantity": {"value": 1, "unitCode": "KGM"}}, {"price": 4}]}, "4", None),
        ({"price": 4, "priceSpecification": {"price": 3, "validForMemberTier": {"name": "Gold"}}}, "4", None),
        ({"price": 4, "priceSpecification": {"@type": "DeliveryChargeSpecification", "price": 2}}, "4", None),
        ({"price": 4, "shippingDetails": {"shippingRate": {"value": 2}}}, "4", None),
    ],
)  # fmt: skip
def test_every_form_of_offer(offers, price, regular):
    assert prices(read(head=entity(offers))) == (price, regular)


def test_microdata_and_opengraph():
    offer = '<p itemprop="offers" itemscope itemtype="https://schema.org/Offer"><meta itemprop="price" content="4.50"></p>'
    marked = f'<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Sencha</h1>{offer}</div>'
    assert read(heading=marked)["price"] == Decimal("4.50")
    tags = {"price:amount": "6", "sale_price:amount": "4", "availability": "oos"}
    head = "".join(f'<meta property="product:{n}" content="{it}">' for n, it in tags.items())
    record = read(
        head=f'<meta property="og:type" content="product">{head}', body="single-product", after=""
    )
    assert (*prices(record), record["in_stock"]) == ("4", "6", False)


@pytest.mark.parametrize(
    ("box", "price", "regular"),
    [
        ('<p class="price"><del>$6.00</del> <ins>$4.50</ins></p>', "4.50", "6.00"),
        ('<p class="price">$4.50</p>', "4.50", None),
    ],
)
def test_the_page_outranks_stale_metadata(box, price, regular):
    assert prices(read(box, entity({"price": "6.00"}))) == (price, regular)


def test_the_mark_on_the_page_outranks_the_shops_own_currency():
    record = read('<p class="price">£3.60</p>', entity({"price": "4.50", "priceCurrency": "USD"}))
    assert (str(record["price"]), record["currency"]) == ("3.60", "GBP")


@pytest.mark.parametrize(
    ("box", "head", "reason"),
    [
        ("", entity({"price": 4}) + '<meta property="product:price:amount" content="6">', "two values"),
        ("", entity([{"price": 4}, {"price": 6}]), "two values"),
        ("", entity({"@type": "AggregateOffer", "lowPrice": 4, "highPrice": 9}), "range"),
        ('<p class="price"><b>$4.00</b> – <b>$9.00</b></p>', "", "range"),
        ('<p class="price">From $4.00</p>', entity([{"price": 4}, {"price": 9}]), "range"),
        ("<p>Delivery: $4.95</p>", entity({"availability": "InStock"}), "nothing shows"),
    ],
)  # fmt: skip
def test_a_price_that_nothing_settles_is_withheld_with_its_reason(box, head, reason):
    own = page(box, head, body="single-product")
    assert ProductStrategy(["name", "price"]).run(own)[0]["price"] is None
    [reject] = [it for it in own.rejects if it.field == "price"]
    assert reason in reject.reason


SIZES = [{"sku": "S", "price": 4}, {"sku": "M", "price": 6}, {"sku": "L", "price": 9}]


@pytest.mark.parametrize(
    ("box", "head", "ends"),
    [
        ('<p class="price"><b>£4.00</b> – <b>£9.00</b></p>', "", (4, 9)),
        ('<p class="price">£4.00 to £900.00</p>', "", (4, 900)),
        ('<p class="price">4,00 - 9,00 €</p>', "", (4, 9)),
        ('<p class="price">£4.00-9.00</p>', "", (4, 9)),
        ('<p class="price"><del>£5.00 – £12.00</del> <ins>£4.00 – £9.00</ins></p>', "", (4, 9)),
        ('<p class="price">£4.00 – £9.00</p>', entity({"price": 9}), (4, 9)),
        ('<p class="price">From £4.00</p>', entity(SIZES), (4, 9)),
        ("", entity(SIZES), (4, 9)),
        ("", entity({"@type": "AggregateOffer", "lowPrice": 4, "highPrice": 9}), (4, 9)),
        ('<p class="price">£6.00</p>', entity(SIZES), (6, None)),
        ('<p class="price">From £4.00</p>', "", (4, None)),
        ('<p class="price">From £3.20</p>', entity(SIZES), (None, None)),
        ('<p class="price">4 - £9.50</p>', "", (None, None)),
        ("", entity({"@type": "AggregateOffer", "lowPrice": 0, "highPrice": 9}), (None, None)),
        ("", entity([SIZES[0] | {"priceCurrency": "GBP"}, SIZES[1] | {"priceCurrency": "EUR"}]), (None, None)),
    ],
)  # fmt: skip
def test_a_range_gives_both_its_ends_or_neither(box, head, ends):
    own = page(box, head, body="single-product")
    [record] = ProductStrategy().run(own)
    assert (record["price"], record["max_price"]) == ends
    assert any(it.field == "price" for it in own.rejects) == (ends[0] is None)


def test_a_range_needs_a_field_for_its_high_end():
    @dataclass
    class Tea:
        name: str
        price: Decimal | None

    own = page('<p class="price">£4.00 – £9.00</p>')
    renamed = ProductStrategy({"from": "price", "to": "max_price"})
    assert renamed.run(own) == [{"from": 4, "to": 9}]
    assert ProductStrategy(item=Tea).run(own) == [{"name": "Sencha", "price": None}]


@pytest.mark.parametrize("banner", ["Free delivery over $30.00", "<i>$30.00</i>"])
def test_a_sum_above_the_heading_is_no_former_price(banner):
    heading = f"<p>{banner}</p><h1>Sencha</h1>"
    assert prices(read("<p><b>$19.99</b></p>", heading=heading)) == ("19.99", None)


def test_a_sold_out_product_does_not_take_a_recommendations_price():
    others = script(
        [{"@type": "Product", "name": f"Other tea {n}", "offers": {"price": 3}} for n in (0, 1)]
    )
    head = others + entity({"availability": "OutOfStock"})
    record = read("<p>Sold out</p>", head, after=f"<ul>{cards('$3.00', '$4.00')}</ul>")
    assert (record["price"], record["in_stock"]) == (None, False)


GROUP = {
    "@type": "ProductGroup",
    "name": "Sencha",
    "hasVariant": [
        {"@type": "Product", "name": size, "sku": sku, "offers": {"price": price, "availability": stock, "url": f"{URL}?variant={sku}"}}
        for size, sku, price, stock in (("50 g", "S", 4, "OutOfStock"), ("200 g", "L", 12, "InStock"))
    ],
}  # fmt: skip


def test_a_product_group():
    record = read('<p class="price">$4.00</p>', script(GROUP))
    assert record["variants"] == [
        {"name": "50 g", "sku": "S", "price": 4, "regular_price": None, "in_stock": False},
        {"name": "200 g", "sku": "L", "price": 12, "regular_price": None, "in_stock": True},
    ]
    assert (record["price"], record["sku"], record["in_stock"]) == (4, "S", True)


def test_the_address_picks_a_variant():
    record = read(head=script(GROUP), url=f"{URL}?variant=S", after="")
    assert (record["price"], record["sku"], record["in_stock"]) == (4, "S", False)


def test_the_variant_in_the_address_outranks_the_one_that_the_page_opens_with():
    box = '<p class="price"><s>$20.00</s> $4.00</p>'
    record = read(box, script(GROUP), url=f"{URL}?variant=L")
    assert (record["sku"], record["regular_price"]) == ("L", None)
    assert record["price"] == record["variants"][1]["price"] != 4


def shopify(handle, *variants):
    keys = ("id", "title", "sku", "price", "compare_at_price", "available")
    own = [dict(zip(keys, it, strict=True)) for it in variants]
    return script(
        {"title": handle, "handle": handle, "vendor": "Uji", "variants": own}, "application/json"
    )


WOO = [
    {"attributes": {"attribute_size": size}, "sku": sku, "display_price": price, "display_regular_price": regular, "is_in_stock": stock}
    for size, sku, price, regular, stock in (("50 g", "S", 4.5, 6, True), ("200 g", "L", 12, 12, False))
]  # fmt: skip
MAGENTO = {
    "attributes": {"9": {"options": [{"label": "50 g", "products": ["1"]}, {"label": "200 g", "products": ["2"]}]}},
    "optionPrices": {key: {"finalPrice": {"amount": now}, "oldPrice": {"amount": old}} for key, now, old in (("1", 4.5, 6), ("2", 12, 12))},
    "sku": {"1": "S", "2": "L"},
}  # fmt: skip
PLATFORMS = {
    "shopify": shopify("other", (7, "Tin", "X", 999, None, True))
    + shopify("sencha", (1, "50 g", "S", 450, 600, True), (2, "200 g", "L", 1200, None, False)),
    "woocommerce": f'<div id="product-1" class="type-product instock"><form data-product_variations="{escape(json.dumps(WOO))}"></form></div>',
    "magento": '<div class="product-info-main"><span data-price-type="finalPrice" data-price-amount="4.5"></span></div>'
    + script({"#product_addtocart_form": {"configurable": {"spConfig": MAGENTO}}}, "text/x-magento-init"),
}  # fmt: skip


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_variants_that_a_platform_embeds(platform):
    record = read(f'<p class="price">$4.50</p>{PLATFORMS[platform]}')
    found = [(it["name"], it["sku"], it["price"], it["regular_price"]) for it in record["variants"]]
    assert found == [("50 g", "S", Decimal("4.5"), 6), ("200 g", "L", 12, None)]
    assert (record["price"], record["regular_price"], record["sku"]) == (Decimal("4.5"), 6, "S")


OWN = {
    "name": "Sencha",
    "sku": "T-17",
    "price": {"amount": 4.5, "currency": "EUR"},
    "inStock": False,
}
DATA = {"related": [{"name": "Matcha", "price": 9.5}], "product": OWN}
STATES = {
    "next": script({"props": {"pageProps": DATA}}, "application/json", id="__NEXT_DATA__"),
    "next app router": "".join(
        f"<script>self.__next_f.push([1,{json.dumps(part)}])</script>"
        for line in [f"5:{json.dumps(DATA)}\n"]
        for part in (line[:40], line[40:])
    ),
    "nuxt 3": script(
        [["Reactive", 1], {"name": 2, "sku": 3, "price": 4, "inStock": 7}, "Sencha", "T-17", {"amount": 5, "currency": 6}, 4.5, "EUR", False],
        "application/json",
        id="__NUXT_DATA__",
    ),
    "nuxt 2": '<script>window.__NUXT__=(function(a,b,c){return {data:[{name:a,sku:"T-17",price:{amount:b,currency:"EUR"},inStock:c}]}}("Sencha",4.5,false));</script>',
}  # fmt: skip


@pytest.mark.parametrize("framework", STATES)
def test_a_page_that_a_script_has_yet_to_draw(framework):
    record = read(STATES[framework], heading="", after="")
    found = [record[name] for name in ("name", "price", "currency", "sku", "in_stock")]
    assert found == ["Sencha", Decimal("4.5"), "EUR", "T-17", False]


@pytest.mark.parametrize(("box", "price"), [("", None), ("<p>$12.99</p>", Decimal("12.99"))])
def test_a_whole_number_in_a_pages_data_may_count_cents(box, price):
    data = script(
        {"product": {"name": "Sencha", "price": 1299}}, "application/json", id="__NEXT_DATA__"
    )
    assert read(box, data)["price"] == price


@pytest.mark.parametrize(
    ("box", "stated", "availability"),
    [
        (BUY, None, "InStock"),
        ("<p>Only 3 left in stock</p>", None, "InStock"),
        ('<p class="stock">Out of stock</p>', None, "OutOfStock"),
        (f'<p class="stock">Out of stock</p>{BUY}', None, "OutOfStock"),
        ('<button name="add" disabled>Sold out</button>', "InStock", "OutOfStock"),
        (f'<p class="stock" hidden>Out of stock</p>{BUY}', None, "InStock"),
        (f"<select><option>50 g</option><option>Sold out</option></select>{BUY}", None, "InStock"),
        ("<button disabled>Add to cart</button>", None, None),
        (BUY, "https://schema.org/PreOrder", "PreOrder"),
        (f'<p class="stock">0 in stock</p>{BUY}', None, "OutOfStock"),
        (f'<p class="stock">Almost sold out!</p>{BUY}', None, None),
        (f"<p>Out of stock at our Leeds store</p>{BUY}", None, None),
        (f'<p class="stock">Available on backorder</p>{BUY}', "InStock", "BackOrder"),
        ("<button>Pre-order now</button>", "InStock", "PreOrder"),
        ("", "LimitedAvailability", "LimitedAvailability"),
    ],
)
def test_stock(box, stated, availability):
    record = read(f'<p class="price">$4.50</p>{box}', entity({"availability": stated}), after="")
    assert record["availability"] == availability
    assert record["in_stock"] == (availability and availability.startswith(("In", "Limited")))


@pytest.mark.parametrize(
    ("box", "field", "value"),
    [
        ("<p>SKU: T-17</p>", "sku", "T-17"),
        ("<table><tr><th>Item number</th><td>T-17</td></tr></table>", "sku", "T-17"),
        ('<p>SKU: <span class="sku">N/A</span></p>', "sku", None),
        ('<input type="hidden" name="item_id" value="B0123456XY">', "sku", "B0123456XY"),
        ("", "sku", None),
        ('<span class="sku-property-name">Colour</span>', "sku", None),
        ('<span class="sku">T-17</span>', "sku", "T-17"),
        ("<p>SKU: sencha</p>", "sku", "sencha"),
        ("<p>EAN: 4006381333931</p>", "gtin", "4006381333931"),
        ("<p>EAN: 4006381333932</p>", "gtin", None),
        ("<p>ISBN-10: 0-306-40615-2</p>", "gtin", "9780306406157"),
        ('<p>Brand: <a href="/uji">Uji Garden</a></p>', "brand", "Uji Garden"),
    ],
)
def test_codes_on_a_page_with_no_metadata(box, field, value):
    record = read(f'<p class="price">$4.50</p>{box}', url="https://shop.example/dp/B0123456XY")
    assert record[field] == value


@pytest.mark.parametrize(("lang", "sku"), [("de-AT", "T-17"), ("", "T-17"), ("fr", None)])
def test_a_label_is_read_in_the_pages_language(lang, sku):
    box = '<p class="price">4 €</p><table><tr><th>Artikelnummer</th><td>T-17</td></tr></table>'
    assert read(box, lang=lang)["sku"] == sku


@pytest.mark.parametrize(
    ("heading", "main", "head"),
    [
        ("Teas", f"<ul>{cards('$3.00', '$4.00', '$5.00')}</ul>", ""),
        ("Teas", f"<ul>{cards('$3.00')}</ul>", ""),
        ("Teas", f"<ul>{cards('$3.00', '$4.00', '$5.00')}</ul>", script({"@type": "Product", "name": "Teas", "offers": {"@type": "AggregateOffer", "lowPrice": 3, "highPrice": 5}})),
        ("Teas", f"<ul>{cards('$3.00', '$4.00')}</ul>", script([{"@type": "Product", "name": f"Other tea {n}", "offers": {"price": 3}} for n in (0, 1)])),
        ("Tea is dearer", "<p>A kilo now costs $40.00, say traders in Uji.</p>", script({"@type": "NewsArticle", "headline": "Tea is dearer"})),
        ("Plans", "".join(f"<div><h2>Plan {n}</h2><p class='price'>${n}.00</p><button>Buy now</button></div>" for n in (9, 29)), ""),
        ("Teas", f"<ul>{cards('$3.00', '$4.00', '$5.00').replace('Other tea', 'Teas')}</ul>", ""),
        ("Delivery", "<table><tr><td>Standard</td><td class='price'>$4.95</td></tr></table>", ""),
    ],
)  # fmt: skip
def test_a_page_of_another_kind_gives_nothing(heading, main, head):
    own = Page(
        FRAME.format(
            main=f"<h1>{heading}</h1>{main}", head=head, lang="en", body="", title=heading
        ),
        URL,
    )
    assert ProductStrategy().run(own) == []
    assert [reject.kind for reject in own.rejects] == ["empty"]


def test_fields_pick_and_rename_also_in_the_rejects():
    own = page('<p class="price">$4.00 – $9.00</p><p>SKU: T-17</p>', lang="en")
    assert ProductStrategy({"title": "name", "cost": "price"}).run(own) == [
        {"title": "Sencha", "cost": None}
    ]
    assert [reject.field for reject in own.rejects] == ["cost"]
    with pytest.raises(ConfigError, match="did you mean 'price'"):
        ProductStrategy(["prize"])


@dataclass
class Size:
    sku: str


@dataclass
class Tea:
    title: str
    price: float
    variants: list[Size]


def test_an_item_class_picks_the_fields_and_their_types():
    [record] = ProductStrategy({"title": "name"}, item=Tea).run(page("<p>$4.00</p>", script(GROUP)))
    assert record == {"title": "Sencha", "price": 4.0, "variants": [{"sku": "S"}, {"sku": "L"}]}
    assert isinstance(record["price"], float)


def test_json_gives_nothing_and_says_why():
    own = Page('{"name": "Sencha"}')
    assert ProductStrategy().run(own) == []
    assert "needs a schema" in own.rejects[0].reason


def test_data_that_refers_to_itself():
    data = [{"product": 1}, {"name": 2, "price": 3, "brand": 4}, "Sencha", 4.5, {"name": 4}]
    assert read(head=script(data, "application/json", id="__NUXT_DATA__"))["brand"] is None


@pytest.mark.parametrize(
    "markup",
    [
        "<label>Brand</label><select><option>Choose one<option>Uji</select>",
        "<p>SKU: <input> <i>e.g. A-100</i></p>",
        "<table><tr><th>Brand<th>SKU<th>B2<tr><td>Uji<td>A-1<td>x<tr><td>Ise<td>A-2<td>y</table>",
    ],
    ids=["menu", "field", "columns"],
)
def test_what_follows_a_forms_label_or_a_columns_header_is_not_its_value(markup):
    record = read(f'<p class="price">£4.50</p>{BUY}{markup}')
    assert (record["brand"], record["sku"]) == (None, None)


def test_a_category_whose_name_is_in_those_of_its_products_is_no_product():
    offer = {"price": "9", "priceCurrency": "GBP"}
    goods = [{"@type": "Product", "name": f"Loafers by {n}", "offers": offer} for n in range(20)]
    assert ProductStrategy().run(Page(f"{script(goods)}<h1>Loafers</h1>", URL)) == []


@pytest.mark.parametrize("tag", ["div", "span"])
def test_labels_and_values_may_take_turns_in_like_tags(tag):
    facts = "".join(f"<{tag}>{text}</{tag}> " for text in ("Brand", "Uji", "SKU", "T-17"))
    record = read(f'<p class="price">£4.50</p><div>{facts}</div>')
    assert (record["brand"], record["sku"]) == ("Uji", "T-17")


def test_controls_are_neither_breadcrumbs_nor_pictures():
    trail = '<a href="javascript:back()">Back</a> <a href="/">Home</a> :: <a href="/t">Teas</a> :: Sencha'
    pictures = '<img src="/a.jpg"><img class="btn-zoom" src="/zoom.gif">'
    gallery = f'<div class="product-gallery">{pictures}</div>'
    record = read(f'<nav class="breadcrumb">{trail}</nav><p class="price">£4.50</p>{gallery}')
    assert record["breadcrumbs"] == ["Home", "Teas", "Sencha"]
    assert [url.rpartition("/")[2] for url in record["images"]] == ["a.jpg"]
