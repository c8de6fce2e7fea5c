"""What the built-in strategies add to learning."""

import json
from decimal import Decimal

import pytest

from scrapy_extract import (
    ArticleStrategy,
    LearningError,
    ListStrategy,
    Page,
    ProductStrategy,
    SchemaStrategy,
    learn_schema,
)
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.learn import derive
from tests.support import news
from tests.support.shop import listing


def product(n, price=None, offer=None):
    offer = offer or '<form><input type="image" name="add" src="/buy.png"></form>'
    price = price or f'<span class="amount">£{n}.25</span>'
    html = f'<html lang="en-GB"><body class="single-product"><h1>Tea number {n}</h1><div class="buy">{price}</div><p>SKU: <b>T-{n}</b></p>{offer}</html>'
    return Page(html, f"https://shop.example/p/{n}")


def keys_of(schema):
    return {field["name"]: field for field in schema["fields"]}


def test_products_with_no_examples():
    schema = json.loads(json.dumps(learn_schema([(product(n), []) for n in (1, 2, 3)])))
    assert all("input" not in keys_of(schema)[name] for name in ("name", "price", "sku"))
    [wanted] = ProductStrategy().run(product(9))
    assert SchemaStrategy(schema).run(product(9)) == [wanted]


def test_an_article_with_no_examples():
    page = news.page("<p>By <b>A. Penn</b></p><time>5 March 2026</time>")
    [wanted] = ArticleStrategy().run(page)
    assert SchemaStrategy(learn_schema([page])).run(page) == [wanted]


def test_a_list_with_no_examples():
    first, second = (Page(listing(*range(n, n + 12)), "https://shop.example/teas") for n in (1, 20))
    schema = learn_schema([first])
    assert not any("input" in field for field in schema["fields"])
    assert SchemaStrategy(schema).run(second) == ListStrategy().run(second)


def test_a_page_of_no_kind_asks_for_an_example():
    with pytest.raises(LearningError, match="give an example"):
        learn_schema([Page("<h1>Hello</h1>")])


def test_one_record_is_not_made_of_a_list():
    with pytest.raises(LearningError, match="no product or article was found"):
        learn_schema([Page(listing(1, 2, 3))], many=False)


@pytest.mark.parametrize("keys", [{}, {"selector": "price"}])
def test_no_default_stands_in_for_a_value_that_the_built_in_strategy_withholds(keys):
    price = {"name": "price", "input": "product", "default": 0, **keys}
    schema = {"baseSelector": "html", "fields": [{"name": "name", "selector": "h1"}, price]}
    page = product(1, "£4.00 – £9.00")
    assert SchemaStrategy(schema).run(page)[0]["price"] is None
    assert [it.field for it in page.rejects] == ["price"]


def test_the_command(project):
    project.write("teas.html", listing(*range(1, 6)))
    assert project.scrapy("learn-schema", "teas.html", "-o", "teas.json").code == 0
    assert (
        len(project.scrapy("extract", "teas.html", "--schema", "teas.json").out.splitlines()) == 5
    )


def examples(**more):
    return [
        (product(n), {"name": f"Tea number {n}", "price": Decimal(f"{n}.25")} | more)
        for n in (1, 2, 3)
    ]


def test_fields_that_the_examples_cannot_settle():
    strategy = SchemaStrategy(learn_schema(examples(available=True, old_price=None)))
    [sold_out] = strategy.run(product(8, offer='<p class="stock">Sold out</p>'))
    [on_sale] = strategy.run(product(9, '<del>£12.00</del> <span class="amount">£9.25</span>'))
    assert (sold_out["available"], sold_out["old_price"]) == (False, None)
    assert (on_sale["available"], on_sale["old_price"]) == (True, 12)


def test_a_field_may_read_the_product_and_gets_its_rejects():
    schema = {
        "baseSelector": "html",
        "fields": [
            {"name": "name", "selector": "h1"},
            {"name": "cost", "input": "product", "selector": "price"},
        ],
    }
    page = product(1, "£4.00 – £9.00")
    assert SchemaStrategy(schema).run(page)[0]["cost"] is None
    assert [(it.field, it.reason) for it in page.rejects] == [
        ("cost", "the page gives a range of prices")
    ]
    schema["fields"].append({"name": "max_price", "input": "product"})
    [record] = SchemaStrategy(schema).run(page)
    assert (record["cost"], record["max_price"]) == (4, 9)


def test_the_product_strategy_checks_a_learned_price():
    schema = learn_schema(examples())
    state = '<script id="__NEXT_DATA__">{"name": "Tea number 9", "price": 7.5}</script>'
    moved = f'<section class="offer"><p class="price">£7.50</p></section><p>Gift wrap</p>{state}'
    page = product(9)
    page = Page(
        page.view("html").replace(
            "</h1>", f"</h1>{moved}<ul>{'<li>Steep for two minutes</li>' * 12}</ul>"
        ),
        page.url,
    )
    assert SchemaStrategy(schema).run(page)[0]["price"] is None
    assert "read as a product" in page.rejects[0].reason


def test_only_what_a_page_shows_may_be_asked_for():
    def labelled(n):
        row = {"name": f"Tea number {n}", "sku": f"T-{n}", "brand": f"Leaf {'ABC'[n]}"}
        stated = json.dumps({"@type": "Product", "sku": row["sku"], "brand": row["brand"]})
        html = (
            f'<title>{row["name"]}</title><script type="application/ld+json">{stated}</script>'
            f'<p>Teas</p><p>{row["name"]}</p><p data-sku="T-{n}">Ask for T-{n} at the desk</p>'
        )
        return LabelledPage(Page(html), [row])

    fields = keys_of(derive(list(map(labelled, range(3))), shown_only=True).schema)
    assert "title" not in fields["name"]["selector"]
    assert fields["sku"]["type"] == "regex"
    assert fields["brand"] == {"name": "brand", "selector": []}
