"""The keys of a field that shape its value: value, map, struck, and objects in embedded JSON."""

from decimal import Decimal

import pytest

from scrapy_extract import ConfigError, Page, SchemaStrategy
from tests.pages import run

NAME = {"name": "name", "selector": "b"}


def read(html, field):
    page = Page(html)
    schema = {"baseSelector": "html", "fields": [NAME, {"name": "v", **field}]}
    (record,) = SchemaStrategy(schema).run(page)
    return record["v"], [reject.raw for reject in page.rejects]


def test_a_constant_is_in_every_record_and_makes_none():
    html = "<li><b>Tin</b></li><li></li>"
    assert run(html, NAME, {"name": "shop", "value": "north"}, base="li") == [
        {"name": "Tin", "shop": "north"}
    ]


@pytest.mark.parametrize(
    ("html", "expected", "rejected"),
    [
        ("<i>In  STOCK</i>", True, []),
        ("<i>sold out</i>", False, []),
        ("<i>Soon</i>", None, ["Soon"]),
        ("<i>Ask</i>", None, []),
        ("", "unknown", []),
    ],
)
def test_a_map_rejects_a_text_that_it_does_not_list(html, expected, rejected):
    entries = {"in stock": True, "Sold Out": False, "ask": None}
    field = {"selector": "i", "map": entries, "default": "unknown"}
    assert read(f"<b>Tin</b>{html}", field) == (expected, rejected)


def test_a_map_takes_each_entry_of_a_list_and_comes_before_the_conversion():
    field = {"selector": "i", "multiple": True, "map": {"one": "1", "two": "2"}, "as": "int"}
    assert read("<b>Tin</b><i>Two</i><i>many</i><i>one</i>", field) == ([2, 1], ["many"])


def test_a_map_that_contradicts_itself_is_refused():
    with pytest.raises(ConfigError, match="two values for 'YES'"):
        read("", {"selector": "i", "map": {"yes": 1, "YES": 2}})


@pytest.mark.parametrize(
    ("html", "live", "struck"),
    [
        ("<del><i>$9</i></del> <ins><i>$7</i></ins>", 7, 9),
        ("<i><s>$9</s> $7</i>", 7, 9),
        ("<i style='text-decoration: line-through'>$9</i><i>$7</i>", 7, 9),
        ("<i>$7</i>", 7, None),
    ],
)
def test_struck_picks_the_live_text_or_the_struck_out_one(html, live, struck):
    for wanted, expected in ((False, live), (True, struck)):
        field = {"selector": "i", "struck": wanted, "as": "int"}
        assert read(f"<b>Tin</b>{html}", field) == (expected, [])


def test_a_value_that_is_only_struck_out_is_rejected():
    assert read("<b>Tin</b><i><s>$9</s></i>", {"selector": "i", "struck": False}) == (None, ["$9"])


def test_objects_in_embedded_json_have_fields_of_their_own():
    html = """<b>Tin</b><form data-sizes='{"all": [{"t": "S", "c": 350}, {"t": "L", "c": 999}]}'>"""
    fields = [
        {"name": "size", "selector": "t"},
        {"name": "price", "selector": "divide(c, `100`)", "as": "decimal"},
    ]
    field = {"selector": "form", "attribute": "data-sizes", "jmespath": "all", "fields": fields}
    sizes = [{"size": "S", "price": Decimal("3.5")}, {"size": "L", "price": Decimal("9.99")}]
    assert read(html, field | {"type": "list"}) == (sizes, [])
    assert read(html, field | {"type": "nested"}) == (sizes[0], [])
