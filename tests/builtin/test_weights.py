"""Pages on which one piece of evidence decides. A weight that no page needs does not belong."""

from datetime import date
from decimal import Decimal

import pytest

from scrapy_extract import ArticleStrategy, ProductStrategy
from tests.support import news, shop

PRICE = '<p class="price">$19.99</p>'
BARE_PRICE = "<p>$19.99</p>"
SHORT_TEXT = f"<p>{news.PARAGRAPHS[0]}</p>"


def product(*arguments, **keys):
    return next(iter(ProductStrategy().run(shop.page(*arguments, **keys))), None)


def article(*arguments, **keys):
    return next(iter(ArticleStrategy().run(news.page(*arguments, **keys))), None)


@pytest.mark.parametrize(
    "other",
    [
        '<aside><p class="price">$12.00</p></aside>',
        '<p class="price" hidden>$12.00</p>',
        '<p class="price before-tax">$17.00</p>',
        '<p class="price">$17.00 excl. VAT</p>',
        '<p class="price">+ $4.00</p>',
        '<p class="price">$2.00 / 100 g</p>',
        '<p class="price member">$12.00</p>',
        "<p>Add a tin to your order today for just $4.00 more than this</p>",
        '<p class="price">Add a tin to your order today for just $4.00 more than this</p>',
        "<p>Engraving: $4.00</p>",
        '<label><input type="radio"><b class="price">$34.00</b></label>',
    ],
)
def test_a_sum_that_comes_first_and_is_not_the_price(other):
    assert product(f"{other}<p>Loose leaf</p>{PRICE}")["price"] == Decimal("19.99")


@pytest.mark.parametrize("box", ["<aside>{}</aside>", "<div hidden>{}</div>"])
def test_a_code_that_comes_first_and_is_not_the_products(box):
    other = box.format("<p>SKU: X-99</p>")
    assert product(f"{PRICE}{other}<p>SKU: T-17</p>")["sku"] == "T-17"


def test_a_brand_that_only_opengraph_states():
    assert product(PRICE, '<meta property="product:brand" content="Ippodo">')["brand"] == "Ippodo"


def test_a_hidden_heading_is_not_the_name():
    assert product(PRICE, heading="<h1 hidden>Your basket</h1><h1>Matcha</h1>")["name"] == "Matcha"


@pytest.mark.parametrize(
    "other",
    [
        '<aside><p class="stock">Out of stock</p></aside>',
        '<p class="stock" hidden>Out of stock</p>',
        '<span class="badge">Sold out</span>',
    ],
)
def test_a_notice_that_is_not_about_the_product(other):
    assert product(f"{PRICE}{other}")["in_stock"] is True


def test_the_platform_knows_the_stock_better_than_the_markup():
    box = f'<div id="product-7" class="type-product outofstock">{PRICE}</div>'
    head = shop.entity({"price": "19.99", "availability": "InStock"})
    assert product(box, head, after="")["in_stock"] is False


def test_a_field_for_the_quantity_marks_a_product_in_any_language():
    box = '<p>Majani ya chai</p><p>$19.99</p><input name="qty" value="1"><button>Nunua</button>'
    assert product(box, after="", lang="sw")["price"] == Decimal("19.99")


@pytest.mark.parametrize(
    ("before", "head", "url"),
    [
        ("", shop.script({"@type": "CollectionPage"}), shop.URL),
        ("", shop.script({"@type": "Event", "name": "Sencha"}), shop.URL),
        ("", "", "https://shop.example/cart"),
        (f"<ul>{shop.cards('$4.00', '$5.00', '$6.00')}</ul>", "", shop.URL),
    ],
)
def test_a_page_with_a_price_and_a_button_that_is_no_product(before, head, url):
    assert product(f"<p>Loose leaf</p>{BARE_PRICE}")
    assert not product(f"{before}<p>Loose leaf</p>{BARE_PRICE}", head, url=url)


def test_a_date_in_a_sentence_is_not_the_articles():
    byline = "<p>The first frost came on 2 March 2026 this year.</p><p>5 March 2026</p>"
    assert article(byline)["published"] == date(2026, 3, 5)


def test_a_date_outside_the_article_is_not_the_articles():
    page = news.page("<p>5 March 2026</p>").view()
    page = page.replace("<main>", "<main><time>9 June 2026</time>")
    assert ArticleStrategy().run(page)[0]["published"] == date(2026, 3, 5)


def test_a_hidden_byline_is_not_the_articles():
    assert article("<p hidden>By B. Scribe</p><p>By A. Penn</p>")["authors"] == ["A. Penn"]


def test_a_short_text_is_an_article_by_its_entity_or_its_tag():
    head = shop.script({"@type": "NewsArticle", "headline": news.TITLE})
    assert article("", head, text="<p>Picking starts late.</p>")
    assert article("<time>5 March 2026</time>", text=SHORT_TEXT)


def test_a_page_that_is_no_article():
    assert not article("<p>By A. Penn</p><time>5 March 2026</time>", text="")
    assert not article(url="https://news.example/")
    assert not article("", shop.script({"@type": "JobPosting"}))
