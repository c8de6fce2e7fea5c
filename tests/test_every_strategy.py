"""One table of prices, hidden markup and stock notices, on which all strategies must agree."""

from decimal import Decimal
from typing import NamedTuple

import pytest

from scrapy_extract import ListStrategy, Page, ProductStrategy, SchemaStrategy, learn_schema
from tests.support.shop import entity

STYLE = """<style>.tier-b, #promo {display: none} .box .spare {display: none !important}
.wide {display: none} @media (min-width: 40em) {.wide {display: inline} .narrow {display: none}}</style>"""
NAMES = ["Sencha green tea", "Assam black tea", "Rooibos red tea", "Oolong blue tea"]


class Price(NamedTuple):
    markup: str
    right: str
    #: Another amount that the markup holds, or that a careless reader makes of it.
    wrong: str
    language: str = "en-US"


def beside(decoy):
    return Price(f"{decoy} <span>$24.50</span>", "24.50", "19.90")


PRICES = {
    "plain": Price("$24.50", "24.50", "24.05"),
    "a decimal comma": Price("1.024,50 €", "1024.50", "1.024", "de-DE"),
    "a sign for the comma": Price("27€90", "27.90", "2790", "fr-FR"),
    "raised cents": Price("$24<sup>95</sup>", "24.95", "2495"),
    "spaced thousands": Price("1 290 Kč", "1290", "290", "cs-CZ"),
    "an abbreviation": Price("2 450 руб.", "2450", "450", "ru-RU"),
    "lakhs": Price("Rs. 1,25,000", "125000", "25000", "en-IN"),
    "yen": Price("1,980円", "1980", "1.98", "ja-JP"),
    "a scale word": Price("$1.2 million", "1200000", "1.2"),
    "hidden by an attribute": beside("<span hidden>$19.90</span>"),
    "hidden by a style": beside('<span style="display: none">$19.90</span>'),
    "invisible": beside('<span style="visibility:hidden">$19.90</span>'),
    "hidden by a framework's class": beside('<span class="d-none">$19.90</span>'),
    "hidden by a class in the style sheet": beside('<span class="tier-b">$19.90</span>'),
    "hidden by an id in the style sheet": beside('<span id="promo">$19.90</span>'),
    "hidden inside a box": beside('<span class="spare"><b>$19.90</b></span>'),
    "shown on wide screens": Price('<span class="wide">$24.50</span>', "24.50", "24.05"),
    "hidden only on wide screens": Price('<span class="narrow">$24.50</span>', "24.50", "24.05"),
    "struck by a tag": Price("<del>$29.90</del> <span>$24.50</span>", "24.50", "29.90"),
    "struck by a class": Price('<span class="priceStrike">$29.90</span> <span>$24.50</span>', "24.50", "29.90"),
    "struck by a style": Price('<span style="text-decoration: line-through">$29.90</span> <span>$24.50</span>', "24.50", "29.90"),
    "a class that only has the letters": Price('<span class="tag-striker">$24.50</span>', "24.50", "24.05"),
    "struck only under the mouse": Price('<span class="hover:line-through">$24.50</span>', "24.50", "24.05"),
}  # fmt: skip
#: None stands for a notice that no strategy may take for "in stock".
NOTICES = {
    "In stock": ("en", True),
    "Only 3 left in stock": ("en", True),
    "Out of stock": ("en", False),
    "0 in stock": ("en", False),
    "Not currently available": ("en", False),
    "No longer in stock": ("en", False),
    "Nicht mehr verfügbar": ("de", False),
    "Sofort lieferbar": ("de", True),
    "Rupture de stock": ("fr", False),
    "Email me when available": ("en", None),
    "Available from 3 March": ("en", None),
    "Ask our staff": ("en", None),
    "Haipatikani kwa sasa": ("sw", None),
}

prices = pytest.mark.parametrize("price", PRICES.values(), ids=PRICES)
notices = pytest.mark.parametrize(("notice", "language", "right"), [(text, *rest) for text, rest in NOTICES.items()])  # fmt: skip


def document(body, language, head=""):
    return (
        f'<html lang="{language}"><head>{STYLE}{head}</head><body><main>{body}</main></body></html>'
    )


def detail(price="$24.50", notice="", language="en-US", head=""):
    stock = f'<p class="stock">{notice}</p>' if notice else ""
    box = f'<div class="box"><p class="price">{price}</p>{stock}</div>'
    html = document(f"<h1>Sencha</h1>{box}<button>Add to cart</button>", language, head)
    return Page(html, "https://shop.example/products/sencha")


def listing(price):
    rows = "".join(
        f'<li class="box"><a href="/p/{n}"><h2>{name}</h2></a><p class="price">{price.markup}</p></li>'
        for n, name in enumerate(NAMES)
    )
    html = document(f"<h1>Teas</h1><ul>{rows}</ul>", price.language)
    return Page(html, "https://shop.example/teas")


def read_with(strategy, page, field):
    """Return a field's value, once it is seen that a missing one is in the rejects."""
    [record] = strategy.run(page)
    assert record[field] is not None or field in {reject.field for reject in page.rejects}
    return record[field]


def schema_of(**field):
    return SchemaStrategy({"baseSelector": "main", "fields": [{"name": "name", "selector": "h1"}, field]})  # fmt: skip


@pytest.fixture
def checked(ask):
    def run(page, field, value):
        """Return what is delivered when a stand-in model gives this value."""
        kind = "boolean" if isinstance(value, bool) else "number"
        schema = {"properties": {"name": {"type": "string"}, field: {"type": kind}}}
        reply = [{"name": "Sencha", field: value}]
        [record], rejects = ask(page.view(), lambda _: reply, json_schema=schema, many=False, cache=False)  # fmt: skip
        assert record[field] is not None or field in {reject.field for reject in rejects}
        return record[field]

    return run


@prices
def test_product_reads_the_price(price):
    page = detail(price.markup, language=price.language)
    assert read_with(ProductStrategy(), page, "price") == Decimal(price.right)


@prices
def test_list_reads_the_price(price):
    rows = ListStrategy(["title", "price"]).run(listing(price))
    assert rows == [{"title": name, "price": Decimal(price.right)} for name in NAMES]


@prices
def test_a_schema_converts_the_price(price):
    strategy = schema_of(name="price", selector=".price", struck=False, **{"as": "decimal"})
    page = detail(price.markup, language=price.language)
    assert read_with(strategy, page, "price") == Decimal(price.right)


@prices
def test_learning_finds_the_price(price):
    example = {"name": "Sencha", "price": Decimal(price.right)}
    schema = learn_schema([(detail(price.markup, language=price.language), [example])])
    assert SchemaStrategy(schema).run(detail(price.markup, language=price.language)) == [example]


@prices
def test_a_models_price_passes_only_if_it_is_the_right_one(price, checked):
    page = detail(price.markup, language=price.language)
    assert checked(page, "price", float(price.right)) == float(price.right)
    assert checked(page, "price", float(price.wrong)) is None


@pytest.mark.parametrize("name", [name for name in PRICES if PRICES[name].wrong in ("19.90", "29.90")])  # fmt: skip
def test_a_learned_schema_never_gives_the_hidden_or_struck_price(name):
    pages = [
        (detail(f"<span>${amount}</span>"), [{"name": "Sencha", "price": Decimal(amount)}])
        for amount in ("12.10", "31.75", "8.40")
    ]
    strategy = SchemaStrategy(learn_schema(pages))
    assert read_with(strategy, detail(PRICES[name].markup), "price") in (Decimal("24.50"), None)


@notices
def test_product_reads_the_notice_whatever_the_metadata_says(notice, language, right):
    head = entity({"price": "24.50", "availability": "https://schema.org/InStock"})
    found = read_with(ProductStrategy(), detail(notice=notice, language=language, head=head), "in_stock")  # fmt: skip
    # Against the metadata and a working button, a plain "no" may also be rejected.
    assert found is True if right else found in (right, None)


@notices
def test_a_schema_converts_the_notice(notice, language, right):
    strategy = schema_of(name="in_stock", selector=".stock", **{"as": "bool"})
    assert read_with(strategy, detail(notice=notice, language=language), "in_stock") is right


@notices
def test_a_learned_schema_reads_the_notice(notice, language, right):
    pages = [
        (detail(notice=text), [{"name": "Sencha", "price": 24.5, "in_stock": is_in_stock}])
        for text, is_in_stock in (("Available", True), ("Sold out", False), ("Available", True))
    ]
    strategy = SchemaStrategy(learn_schema(pages))
    assert read_with(strategy, detail(notice=notice, language=language), "in_stock") in (
        right,
        None,
    )


@pytest.mark.parametrize("notice", [text for text, (_, right) in NOTICES.items() if right is not None])  # fmt: skip
def test_a_models_stock_passes_only_if_the_notice_agrees(notice, checked):
    language, right = NOTICES[notice]
    page = detail(notice=notice, language=language)
    assert checked(page, "in_stock", right) is right
    assert checked(page, "in_stock", not right) is None


def test_a_hidden_notice_counts_for_no_strategy(checked):
    notice = '<span class="tier-b">Out of stock</span><span>In stock</span>'
    strategy = schema_of(name="in_stock", selector=".stock", **{"as": "bool"})
    assert read_with(ProductStrategy(), detail(notice=notice), "in_stock") is True
    assert read_with(strategy, detail(notice=notice), "in_stock") is True
    assert checked(detail(notice=notice), "in_stock", False) is None
