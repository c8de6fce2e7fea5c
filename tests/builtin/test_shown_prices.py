"""Which of the sums that a page shows is its product's price, where no metadata tells."""

import pytest

from scrapy_extract import Page, ProductStrategy
from tests.support.shop import BUY, URL, cards, entity

SHARED = '<meta property="og:type" content="product">'


def shop(main, lang="en", head=SHARED):
    return Page(f'<html lang="{lang}"><head>{head}</head><main>{main}</main></html>', URL)


def read(box, *arguments):
    page = shop(f"<h1>Sencha</h1>{box}", *arguments)
    [record] = ProductStrategy().run(page)
    assert record["price"] or any(reject.field == "price" for reject in page.rejects)
    return tuple(record[it] and float(record[it]) for it in ("price", "regular_price", "max_price"))


@pytest.mark.parametrize(
    ("lang", "box"),
    [
        ("es", '<p class="price"><b>18,00 €</b> sin IVA</p><p id="old_price"><i>20,00 €</i> sin IVA</p>'),
        ("de", '<p class="old-price">20,00 €</p><p class="price">18,00 € zzgl. MwSt.</p>'),
        ("fr", '<p id="old_price"><i>20,00 €</i> HT</p><p class="price"><b>18,00 €</b> HT</p>'),
        ("en", '<p class="price">£18.00 ex VAT</p><p class="price-old">£20.00</p>'),
        ("en", "<div><b>$20.00</b><i>Regular Price</i></div><div><b>$18.00</b><i>Sale Price</i></div>"),
        ("en", "<div><b>$18.00</b> <i>Sale price</i></div><div><b>$20.00</b> <i>List price</i></div>"),
        ("de", "<div><b>20,00 €</b><i>Alter Preis</i></div><div><b>18,00 €</b><i>Neuer Preis</i></div>"),
    ],
)  # fmt: skip
def test_a_former_price_with_words_after_it(lang, box):
    assert read(box + BUY, lang) == (18, 20, None)


@pytest.mark.parametrize(
    ("lang", "box"),
    [
        ("en", '<span class="price">$20.00</span> <span class="price">$18.00</span>'),
        ("en", "<p>Price: $20.00</p><p>Special offer: $18.00</p>"),
        ("en", "<p>Retail price: $20.00</p><p>Our price: $18.00</p>"),
        ("tr", "<p>Fiyat: 20,00 TL</p><p>İndirimli fiyat: 18,00 TL</p>"),
    ],
)
def test_a_price_beside_what_may_be_its_reduction_is_withheld(lang, box):
    assert read(f"<div>{box}</div>{BUY}", lang)[0] is None


@pytest.mark.parametrize(
    "box",
    [
        '<p><a href="#">-</a><input value="1"><a href="#">+</a></p><p class="price">$18.00</p>',
        '<p><i>−</i><b>1</b><i>+</i></p><p class="price">$18.00</p>',
        '<p>3x of <b class="price">$6.00</b></p><p class="price">$18.00</p>',
        "<p>Free delivery over <b>$50</b></p><p>$18.00</p>",
        '<p class="price">$18.00 - 2 pack</p>',
        '<p class="price">$18.00</p><p>Delivery: $4.00 - $9.00</p>',
        "<div><p><span>18</span> <span>₽</span></p><div><i>41</i></div></div>",
        '<ul><li><a href="/products/a">Small tin <b>$9.00</b></a><li>Box <b>$18.00</b>'
        '<li><a href="/products/b">Large tin <b>$29.00</b></a></ul>',
    ],
)  # fmt: skip
def test_what_stands_around_a_price(box):
    assert read(box + BUY) == (18, None, None)


@pytest.mark.parametrize(
    ("lang", "box", "ends"),
    [
        ("ru", "от 400 до 900 ₽", (400, 900)),
        ("es", "Desde 4,00 € hasta 9,00 €", (4, 9)),
        ("ja", "1,000円～2,000円", (1000, 2000)),
        ("en", "<i>From</i> <b>$4.00</b> <i>To</i> <b>$9.00</b>", (4, 9)),
        ("en", "$1.2 - 1.5 million", (None, None)),
        ("en", "Save $5.00 - $18.00", (None, None)),
    ],
)
def test_a_range_in_words(lang, box, ends):
    assert read(f'<p class="price">{box}</p>{BUY}', lang)[::2] == ends


def test_a_lowest_price_is_withheld_where_the_page_shows_higher_ones():
    tiers = '<div><p class="price">$9.00</p><p class="price">$7.00</p></div>'
    box = f'<p>As low as <b class="price">$0.40</b></p><p>{"Steamed. " * 60}</p>'
    assert read(box + BUY)[0] == 0.4
    assert read(box + tiers + BUY) == (None, None, None)


@pytest.mark.parametrize(("ranks", "price"), [(1, 19), (3, None)])
def test_several_prices_below_the_stated_one_are_no_sale(ranks, price):
    lines = (f'<li>Rank price: <b class="price">${19 - n}.00</b></li>' for n in range(ranks))
    box = f"<ul><li>Price: <s>$20.00</s></li>{''.join(lines)}</ul>{BUY}"
    assert read(box, "en", entity({"price": 20}))[0] == price


@pytest.mark.parametrize(
    "other",
    [
        '<div><h2>Try this instead</h2><a href="/x">Matcha</a> <b class="price">$9.00</b></div>',
        "<section><header><h3><span>A set</span></h3></header>"
        '<p>Total price: <b class="price">$9.00</b></p><button>Take all</button></section>',
    ],
)
def test_a_sum_in_another_section_is_not_the_price(other):
    assert read(f'<p class="stock">Sold out</p><p>SKU: T-1</p>{other}')[0] is None
    box = f'<div><p>Price: <b class="price">$18.00</b></p>{BUY}</div><p>One</p><p>Two</p>'
    assert ProductStrategy().run(shop(f"{box}<h1>Sencha</h1>{other}"))[0]["price"] == 18


@pytest.mark.parametrize("price", ["<b>19</b><i>€</i><b>,99</b>", "19<sup>€,99</sup>"])
def test_a_sign_between_the_whole_and_its_cents(price):
    assert read(f'<p class="price">{price}</p>{BUY}', "fr")[0] == 19.99


def test_the_metadata_settles_what_only_looks_like_cents():
    assert read(f'<p class="price">$19<sup>12</sup></p>{BUY}', "en", entity({"price": 19}))[0] == 19


def test_the_box_for_buying_may_have_a_heading():
    assert read(f'<div><h3>Your order</h3><b class="price">$18.00</b>{BUY}</div>')[0] == 18


PICTURE, PRICE = '<img src="/a.jpg">', '<em class="price">$14.50</em>'


@pytest.mark.parametrize(
    "card",
    [
        f'<ul><li><a href="/hose/">{PICTURE}</a><a href="/hose/">Green hose</a>{PRICE}</li></ul>',
        f'<div role="listitem"><a href="/hose">{PICTURE}</a><p><a href="/hose">Hose</a></p>{PRICE}</div>',
        f'<a href="/hose">{PICTURE}<div>Green hose</div>{PRICE}</a>',
    ],
)  # fmt: skip
def test_a_category_with_one_card_is_no_product(card):
    assert ProductStrategy().run(shop(f"<h1>Hoses</h1>{card}", head="")) == []


def test_a_sold_out_product_with_no_price_above_its_recommendations():
    others = f"<h2>Customers also viewed</h2><ul>{cards('$3.00', '$4.00', '$5.00')}</ul>"
    main = f'<h1>Sencha</h1><p class="stock">Currently unavailable.</p><p>SKU: T-1</p>{others}'
    [record] = ProductStrategy(["price", "in_stock"]).run(shop(main, head=""))
    assert record == {"price": None, "in_stock": False}


@pytest.mark.parametrize("name", ["Velo Popular", "Best Seller Box"])
def test_a_name_with_a_word_for_recommendations(name):
    page = shop(f"<h2>{name}</h2><p>{PRICE}</p>{BUY}", head=f"<title>{name} | Leaf</title>")
    assert ProductStrategy(["name", "price"]).run(page) == [{"name": name, "price": 14.5}]


@pytest.mark.parametrize(
    ("lang", "button"),
    [
        ("en", '<a href="/cart?add=1">Add to cart</a>'),
        ("en", '<a class="btn" href="https://cart.shop.example/add">Add to cart</a>'),
        ("ru", "<button>Купить</button>"),
    ],
)
def test_a_buy_button_shows_a_product(lang, button):
    page = shop(f"<h1>Sencha</h1><p>Green</p><p>$4.50</p>{button}", lang, "")
    assert ProductStrategy(["in_stock"]).run(page) == [{"in_stock": True}]
