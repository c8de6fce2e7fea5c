"""The keys of a schema that shape its values and its records."""

from collections import UserString
from decimal import Decimal

import pytest
from scrapy.http import HtmlResponse

from scrapy_extract import ConfigError, Page, RegexStrategy, SchemaStrategy
from tests.support.pages import run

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


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"replace": [[r"^Room\s*", ""], [r"(\d)(\w)", r"\2-\1"]]}, "b-4 new"),
        ({"replace": ["(?i)ROOM", "Hall"], "transform": "uppercase"}, "HALL 4B NEW"),
        ({"replace": [[".*", ""]], "default": "none"}, "none"),
        ({"multiple": True, "join": "; "}, "Room 4b new; Annex"),
        ({"join": "", "exclude": "u"}, "Room 4bAnnex"),
        ({"exclude": ["s", ".//u"], "as": "int", "pattern": r"\d"}, 4),
        ({"exclude": "u", "type": "html"}, "<i>Room 4b </i>"),
    ],
)
def test_replace_join_and_exclude(field, expected):
    html = "<b>Tin</b><i>Room 4b <u>new</u></i><i></i><i>Annex</i>"
    assert read(html, {"selector": "i", **field}) == (expected, [])


@pytest.mark.parametrize("is_output", [False, True])
def test_raised_cents_stay_apart_for_a_computed_field_that_converts_them(is_output):
    text, fee = (
        {"name": "t", "output": is_output},
        {"name": "fee", "expression": "t", "as": "float"},
    )
    assert run("<p>$24<sup>95</sup></p>", text, fee, base="p")[0]["fee"] == 24.95


def test_a_field_from_the_page_is_in_every_record_and_makes_none():
    html = '<html lang="en"><h1>Teas</h1><ul><li><b>Tin</b><li><b>Pot</b><li></ul>'
    fields = [
        NAME,
        {"name": "shelf", "selector": "h1", "from": "page"},
        {"name": "lang", "selector": "html::attr(lang)", "from": "page"},
    ]
    expected = [{"name": name, "shelf": "Teas", "lang": "en"} for name in ("Tin", "Pot")]
    assert run(html, *fields, base="li") == expected
    assert (
        SchemaStrategy({"baseSelector": "li", "fields": fields}, scope="ul").run(html) == expected
    )
    data = '{"shelf": "Teas", "rows": [{"name": "Tin"}]}'
    assert run(data, {"name": "name"}, {"name": "shelf", "from": "page"}, base="rows") == [
        {"name": "Tin", "shelf": "Teas"}
    ]


def test_a_nested_object_has_helpers_and_required_fields_too():
    fields = [
        {"name": "g", "selector": "u", "as": "int", "output": False, "required": True},
        {"name": "kg", "expression": "divide(g, `1000`)"},
    ]
    html = "<b>Tin</b><p><u>250</u></p><p><u></u></p>"
    assert read(html, {"selector": "p", "type": "list", "fields": fields}) == (
        [{"kg": 0.25}],
        [{"g": None, "kg": None}],
    )


def test_where_works_on_a_table_with_no_fields_and_rejects_what_it_cannot_judge():
    page = Page("<table><tr><th>Name<th>Cups<tr><td>Tin<td>4<tr><td>Pot<td>9</table>")
    schema = {"type": "table", "baseSelector": "table"}
    assert SchemaStrategy(schema | {"where": "Name != 'Tin'"}).run(page) == [
        {"Name": "Pot", "Cups": "9"}
    ]
    assert SchemaStrategy(schema | {"where": "Cups > `5`"}).run(page) == []
    assert [reject.raw["Name"] for reject in page.rejects] == ["Tin", "Pot"]


def test_where_does_not_judge_by_a_value_that_was_withheld():
    page = Page("<p><b>Tin</b><i>maybe</i></p>")
    fields = [NAME, {"name": "off", "selector": "i", "as": "bool"}]
    assert SchemaStrategy({"baseSelector": "p", "fields": fields, "where": "!off"}).run(page) == []
    assert [reject.kind for reject in page.rejects] == ["value", "record"]


def test_a_crawl_watches_a_schema_whose_only_output_is_computed(project, site):
    site.pages = {"/": "<p><b>Tin</b></p>"}
    fields = [NAME | {"output": False}, {"name": "size", "expression": "length(name)"}]
    strategy = {"type": "schema", "schema": {"baseSelector": "p", "fields": fields}}
    assert project.crawl(site.urls(), strategy).items == [{"size": 3}]


def test_digits_around_an_excluded_part_stay_apart():
    field = {"selector": "i", "exclude": "u", "as": "int"}
    assert read("<b>Tin</b><i>12<u> for </u>99</i>", field) == (None, ["12 99"])


@pytest.mark.parametrize(
    ("field", "keys", "words"),
    [
        ({"replace": [["a"]]}, {}, "pairs"),
        ({"replace": [["(a)", r"\2"]]}, {}, "bad replacement"),
        ({"selector": "i::text", "exclude": "u"}, {}, "finds an element"),
        ({"selector": "i", "requierd": True}, {}, "did you mean 'required'"),
        ({}, {"where": "nmae == 'x'"}, "where: unknown field 'nmae'"),
    ],
)
def test_mistakes_are_refused(field, keys, words):
    with pytest.raises(ConfigError, match=words):
        run("", NAME, {"name": "v", **field}, **keys)


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"trim": True}, "the key 'trim' is unknown"),
        ({"value": "x"}, "'value' is ignored"),
        ({"from": "parent"}, "'from' is ignored"),
        ({"type": "text", "attribute": "href"}, "'attribute' does nothing"),
        ({"as": "date", "timezone": "UTC"}, "'timezone' does nothing"),
        ({"description": "A link", "_note": 1}, None),
    ],
)
def test_a_key_that_means_nothing_gets_one_warning(field, words, caplog):
    read("<b>Tin</b>", {"selector": "a", **field})
    assert [words in record.message for record in caplog.records] == ([True] if words else [])


def test_run_takes_a_page_a_response_or_a_text():
    html, url = '<a href="x">ann@shop.example</a>', "https://shop.example/"
    response = HtmlResponse(url, body=html.encode())
    links = SchemaStrategy(
        {"baseSelector": "a", "fields": [{"name": "u", "attribute": "href", "as": "url"}]}
    )
    assert links.run(response) == links.run(Page(html, UserString(url))) == [{"u": f"{url}x"}]
    assert links.run(html) == [{"u": "x"}]
    assert RegexStrategy(["email"]).run(html)[0]["value"] == "ann@shop.example"
    with pytest.raises(TypeError, match="a Page, a response or a text"):
        links.run(response.selector)


MEETINGS = """<html lang="en-US"><h1>Parks Board</h1><table>
<tr><th>Date<th>Time<th>Status<th>Place
<tr><td>July 9, 2025<td>6:30 p.m.<td>Held<td>Hall <a href="/map">map</a><br>1 Quay
<tr><td>July 16, 2025<td>6:30 p.m.<td>CANCELLED<td>Hall
<tr><td>July 23, 2025<td>TBD<td>Held<td>Hall</table>"""
ITEM = """
@dataclasses.dataclass
class Meeting:
    board: str
    kind: str
    start: datetime.datetime
    place: str
"""


def test_a_crawl_delivers_shaped_items_and_accounts_for_the_rest(project, site):
    site.pages = {"/": MEETINGS}
    fields = [
        {"name": "board", "selector": "h1", "from": "page"},
        {"name": "kind", "value": "meeting"},
        {"name": "date", "output": False},
        {"name": "time", "output": False},
        {
            "name": "is_on",
            "column": "status",
            "map": {"held": True, "cancelled": False},
            "output": False,
        },
        {
            "name": "start",
            "expression": "join(' ', [date, time])",
            "timezone": "America/Chicago",
            "required": True,
        },
        {"name": "place", "exclude": "a"},
    ]
    schema = {"type": "table", "baseSelector": "table", "where": "is_on", "fields": fields}
    project.spider(site.urls(), imports=f"import dataclasses, datetime\n{ITEM}")
    result = project.crawl(
        None, {"type": "schema", "schema": schema, "item": "shop.spider.Meeting"}
    )
    (item,) = result.items
    assert item.pop("start").replace("T", " ") == "2025-07-09 18:30:00-05:00"
    assert item == {"board": "Parks Board", "kind": "meeting", "place": "Hall 1 Quay"}
    assert [reject["kind"] for reject in result.rejects] == ["value", "record"]
    assert result.stats["extract/default/filtered"] == 1
    assert "1 left out by 'where'" in result.log
