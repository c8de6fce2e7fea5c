"""The pipeline, through real crawls."""

import pytest

from tests.support.pages import BY_SCHEMA, names, products

CLASSES = """
import dataclasses, enum, attrs, pydantic, scrapy
from decimal import Decimal
from typing import Optional

class Size(enum.Enum):
    EXTRA_LARGE = "xl"

class ScrapyPart(scrapy.Item):
    count: int = scrapy.Field()

class Scrapy(scrapy.Item):
    price: Decimal = scrapy.Field()
    size: Size = scrapy.Field()
    parts: list[ScrapyPart] = scrapy.Field()

def declare(decorate, base=object):
    part = decorate(type("Part", (base,), {"__annotations__": {"count": int}}))
    return decorate(type("Whole", (base,), {"__annotations__": {"price": Optional[Decimal], "size": Size, "parts": list[part]}}))

Dataclass = declare(dataclasses.dataclass)
Attrs = declare(attrs.define)
Pydantic = declare(lambda cls: cls, pydantic.BaseModel)

class Cheap(pydantic.BaseModel):
    name: str = pydantic.Field(alias="title")
    price: int = pydantic.Field(lt=12)
    shop: pydantic.HttpUrl | None = None

class Types:
    def process_item(self, item):
        from itemadapter import ItemAdapter
        print(type(item).__name__, type(ItemAdapter(item)["parts"][0]).__name__, repr(ItemAdapter(item)["price"]))
        return item
"""


@pytest.mark.parametrize("kind", ["Scrapy", "Dataclass", "Attrs", "Pydantic"])
def test_each_kind_of_item_is_built_and_typed(project, site, kind):
    project.write("shop/kinds.py", CLASSES)
    site.pages = {"/": "<b>£51.77</b><u>Extra large</u><i>3 left</i>"}
    parts = {"name": "parts", "selector": "i", "type": "list", "fields": [{"name": "count"}]}
    schema = {
        "baseSelector": "html",
        "fields": [{"name": "price", "selector": "b"}, {"name": "size", "selector": "u"}, parts],
    }
    result = project.crawl(
        site.urls(),
        {"type": "schema", "schema": schema, "item": f"shop.kinds.{kind}"},
        ITEM_PIPELINES={"shop.kinds.Types": 300},
    )
    assert result.items == [{"price": "51.77", "size": "xl", "parts": [{"count": 3}]}]
    assert result.out.split() == [
        *(["Scrapy", "ScrapyPart"] if kind == "Scrapy" else ["Whole", "Part"]),
        "Decimal('51.77')",
    ]


def test_a_record_that_its_class_refuses_takes_no_other_with_it(project, site):
    project.write("shop/kinds.py", CLASSES)
    site.pages = {"/": products(1, 2)}
    result = project.crawl(
        site.urls(), BY_SCHEMA | {"item": "shop.kinds.Cheap", "url_field": "shop"}
    )
    assert result.items == [{"name": "Widget 1", "price": 11, "shop": f"{site.url}/"}]
    assert result.rejects[0]["reason"] == "Cheap refused it: price: Input should be less than 12"


def test_required_and_unique(project, site):
    unpriced = '<p class="p"><b>Widget 9</b></p>'
    site.pages = {"/": products(1, 2, 1) + unpriced + '<p class="p"><i>$1</i></p>' * 2}
    result = project.crawl(site.urls(), BY_SCHEMA | {"required": ["price"], "unique": ["name"]})
    assert names(item for item in result.items if item["name"]) == [1, 2]
    assert len(result.items) == 4
    assert [(line["reason"], line["raw"]["name"]) for line in result.rejects] == [
        ("a duplicate by name", "Widget 1"),
        ("a required field is missing: price", "Widget 9"),
    ]


def test_an_unreadable_value_is_withheld_and_the_record_kept(project, site):
    site.pages = {"/": "<h1>Tin</h1><b>3 for $10</b>"}
    schema = {
        "baseSelector": "html",
        "fields": [{"name": "title", "selector": "h1"}, {"name": "price", "selector": "b"}],
    }
    result = project.crawl(
        site.urls(), {"type": "schema", "schema": schema, "item": "shop.items.Book"}
    )
    assert [(item["title"], item["price"]) for item in result.items] == [("Tin", None)]
    assert (result.rejects[0]["raw"], result.rejects[0]["field"]) == ("3 for $10", "price")
    assert "more than one number (such as '3 for $10'" in result.log


def test_a_record_merged_from_two_pages_under_jobdir(project, site):
    rows = "".join(f'<li><a href="/{n}">Book {n}</a><i>1.299 €</i></li>' for n in (1, 2, 3))
    site.pages = {
        "/": f'<html lang="de"><ul>{rows}',
        "/1": '<html lang="en"><b>A</b>',
        "/2": "<b>A</b>",
        "/3": "<u>No ISBN</u>",
    }
    listing = [
        {"name": "title", "selector": "a"},
        {"name": "price", "selector": "i"},
        {"name": "link", "selector": "a::attr(href)"},
    ]
    book = [
        {"name": "isbn", "selector": "b"},
        {"name": "price", "selector": "i"},
        {"name": "tags", "selector": "u"},
    ]
    project.spider(
        [site.url + "/"],
        """
        async def parse(self, response):
            for row in await extract(response, "listing"):
                yield response.follow(row["link"], self.parse_book, cb_kwargs={"row": row})

        async def parse_book(self, response, row):
            for book in await extract(response, "book"):
                yield row | book
        """,
    )
    strategies = {
        "listing": {"type": "schema", "schema": {"baseSelector": "li", "fields": listing}},
        "book": {
            "type": "schema",
            "schema": {"baseSelector": "html", "fields": book},
            "item": "shop.items.Book",
            "required": ["title", "isbn"],
            "unique": ["isbn"],
        },
    }
    result = project.crawl(EXTRACT_STRATEGIES=strategies, JOBDIR="job")
    assert [(item["price"], item["isbn"]) for item in result.items] == [("1299", "A")]
    assert {line["reason"] for line in result.rejects} == {
        "Book has no such field",
        "a duplicate by isbn",
        "a required field is missing: isbn",
    }
    assert "scheduler/unserializable" not in result.stats
