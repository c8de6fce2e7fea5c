"""`testing.run_callback`."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest
from scrapy import Spider
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from scrapy_extract import ConfigError, extract
from scrapy_extract.testing import run_callback
from tests.support.pages import BY_MODEL, BY_SCHEMA, LISTING, listing, products, sentences

URL = "https://shop.example/"


@dataclass
class Product:
    name: str
    price: Decimal
    row: str | None = None
    url: str | None = None


TYPED = BY_SCHEMA | {"item": Product, "unique": ["name"]}


class Plain(Spider):
    name = "plain"
    custom_settings = {"EXTRACT_STRATEGY": TYPED}


class ByHand(Spider):
    name = "by-hand"
    custom_settings = {"EXTRACT_STRATEGIES": {"listing": LISTING, "product": TYPED}}

    async def parse(self, response):
        for row in await extract(response, "listing"):
            yield response.follow(row["url"], self.parse_product, cb_kwargs={"row": row})

    async def parse_product(self, response, row):
        return [row | product for product in await extract(response, "product")]


def response_to(request, html):
    return HtmlResponse(request.url, body=html, encoding="utf-8", request=request)


def page(html):
    return HtmlResponse(URL, body=html, encoding="utf-8")


@pytest.mark.parametrize("spider", [Plain, Plain()])
def test_it_gives_items_and_rejects_and_writes_nothing(spider):
    output = run_callback(spider, page(products(1, 1)))
    assert output == output.items == [Product("Widget 1", Decimal(11))]
    assert [it.reason for it in output.rejects] == ["a duplicate by name"]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("spider", "settings"),
    [
        (ByHand(), {}),
        (Plain, {"EXTRACT_STRATEGY": LISTING | {"detail": TYPED, "item": None, "unique": []}}),
    ],
)
def test_a_request_can_be_answered_in_turn(spider, settings):
    (request,) = run_callback(spider, page(listing(["/1"])), settings=settings).requests
    output = run_callback(spider, response_to(request, products(1)), settings=settings)
    assert output == [Product("Widget 1", Decimal(11), "Row 0", f"{URL}1")]


def test_a_crawl_spiders_rules_apply():
    class Rules(CrawlSpider, Plain):
        rules = [Rule(LinkExtractor())]

    output = run_callback(Rules, page(listing(["/1"]) + products(1)))
    assert ([it.url for it in output.requests], len(output.items)) == ([f"{URL}1"], 1)


def test_a_model_is_asked(model):
    class Asking(Spider):
        name = "asking"

    settings = model.settings | {"EXTRACT_STRATEGY": BY_MODEL}
    assert run_callback(Asking, page(sentences(1)), settings=settings)[0]["name"] == "Widget 1"


def test_an_error_of_the_callback_or_of_the_settings_is_raised():
    with pytest.raises(TypeError, match="row"):
        run_callback(ByHand, page(products(1)), "parse_product")
    with pytest.raises(ConfigError, match="no strategy is set"):
        run_callback(Spider("bare"), page(""))


def test_auto_asks_its_model_and_stores_no_schema(model):
    settings = model.settings | {"EXTRACT_STRATEGY": BY_MODEL | {"type": "auto"}}
    output = run_callback(Spider("asking"), page(products(1, 2, 3)), settings=settings)
    assert (len(output.items), output.rejects, list(Path().glob("**/schemas"))) == (3, [], [])


def test_a_detail_page_that_is_gone_gives_its_row_and_a_reject():
    class Lister(Spider):
        name = "lister"
        custom_settings = {"EXTRACT_STRATEGY": LISTING | {"detail": BY_SCHEMA}}

    (request,) = run_callback(Lister, page(listing(["/1"]))).requests
    output = run_callback(Lister, response_to(request, "Gone").replace(status=404))
    assert (output.items[0]["row"], [it.kind for it in output.rejects]) == ("Row 0", ["empty"])
