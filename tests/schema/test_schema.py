import asyncio
import codecs
import json
import pickle
from dataclasses import dataclass
from decimal import Decimal

import pytest

from scrapy_extract import ConfigError, Page, PageError, Record, SchemaStrategy
from tests.support.pages import PRODUCTS, products, run

RSS = """<?xml version="1.0"?><rss xmlns:dc="urn:dc" xmlns:atom="urn:atom" xmlns:media="urn:m"><channel><item>
<atom:link href="/self"/><link>https://a.example/1</link><pubDate>Tue, 04 Mar 2025 10:30:00 +0100</pubDate>
<dc:creator>Desk</dc:creator><media:content URL="x.jpg"/><description>&lt;b&gt;Hot&lt;/b&gt;</description></item></channel></rss>"""


def test_every_declared_field_is_in_every_record():
    fields = [
        {"name": "a", "selector": "b"},
        {"name": "b", "selector": "u"},
        {"name": "c", "selector": "u", "multiple": True},
    ]
    assert run("<b>x</b>", *fields) == [{"a": "x", "b": None, "c": []}]


def test_defaults_and_blanks_alone_make_no_record():
    fields = [
        {"name": "a", "selector": "b", "default": "n/a"},
        {"name": "ad", "selector": "u", "type": "exists"},
    ]
    assert run("<p>heading</p>", *fields, base="p") == []
    assert run("<p><b> </b></p>", {"name": "a", "selector": "b"}, base="p") == []


def test_a_default_is_not_shared_between_records():
    first, second = run(
        "<p>1</p><p>2</p>", {"name": "a"}, {"name": "b", "selector": "u", "default": []}, base="p"
    )
    assert first["b"] is not second["b"]


def test_a_fallback_takes_over_from_an_empty_match():
    assert run("<b></b><s>5</s>", {"name": "v", "selector": ["b", "s"]}) == [{"v": "5"}]


def test_split_makes_a_list_of_one_text():
    assert run("<b>1, 2,3</b>", {"name": "v", "selector": "b", "split": ",", "as": "int"}) == [
        {"v": [1, 2, 3]}
    ]


def test_a_failing_function_costs_only_its_own_value():
    field = {"name": "double", "type": "computed", "function": lambda record: int(record["n"]) * 2}
    page = Page("<p>2</p><p>x</p>")
    records = SchemaStrategy({"baseSelector": "p", "fields": [{"name": "n"}, field]}).run(page)
    assert records == [{"n": "2", "double": 4}, {"n": "x", "double": None}]
    assert [reject.field for reject in page.rejects] == ["double"]


def test_a_runaway_pattern_is_timed_out_and_the_other_records_stay():
    page = Page(f"<p>{'a' * 60}!</p><p>aa</p>")
    records = SchemaStrategy(
        {"baseSelector": "p", "fields": [{"name": "v", "pattern": "^(?:a|aa)+$"}]}
    ).run(page)
    assert records == [{"v": "aa"}]
    assert page.rejects[0].reason == "the pattern timed out"


def test_expressions_calculate_exactly_with_the_item_class_types():
    @dataclass
    class Line:
        price: Decimal
        count: int
        total: Decimal
        share: float

    fields = [
        {"name": "price", "selector": "b"},
        {"name": "count", "selector": "i"},
        {"name": "total", "expression": "multiply(price, count)"},
        {"name": "share", "expression": "divide(count, `0`)"},
    ]
    page = Page("<b>$0.10</b><i>3</i>")
    (record,) = SchemaStrategy({"baseSelector": "html", "fields": fields}, item=Line).run(page)
    assert (record["total"], record["share"]) == (Decimal("0.30"), None)
    assert "division by zero" in page.rejects[0].reason


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"type": "attribute"}, "needs the key 'attribute'"),
        ({"type": "regex", "pattern": "("}, "bad pattern"),
        ({"type": "regex", "pattern": "a", "group": 2}, "no group 2"),
        ({"type": "int"}, '"as": "int"'),
        ({"as": "decimel"}, "did you mean 'decimal'"),
        ({"as": "date", "locale": "zz"}, "unknown locale"),
        ({"as": "date", "format": "%d/%m"}, "lacks a year"),
        ({"transform": "lowercas"}, "did you mean 'lowercase'"),
        ({"type": "list"}, "needs 'fields'"),
        ({"css": "h2"}, "did you mean 'selector'"),
        ({"multiple": "yes"}, "'multiple' cannot be"),
        ({"type": "computed", "function": "os.system"}, "must be a Python callable"),
        ({"expression": "__import__('os')"}, "unknown function"),
        ({"expression": "n * 2"}, "write JMESPath"),
        ({"expression": "add(prise, `1`)"}, "unknown earlier field 'prise'"),
        ({"type": "list", "fields": [{"name": "inner", "type": "txt"}]}, "'v.inner'"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(field, words):
    with pytest.raises(ConfigError, match="field 'v") as caught:
        run("", {"name": "v", **field})
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
    ],
)
def test_a_schema_file_reads_as_windows_saves_it(tmp_path, encode):
    schema = {"baseSelector": "p", "fields": [{"name": "café"}]}
    (tmp_path / "s.json").write_bytes(
        encode(json.dumps(schema, indent=1, ensure_ascii=False).replace("\n", "\r\n"))
    )
    assert SchemaStrategy(tmp_path / "s.json").run(Page("<p>x</p>")) == [{"café": "x"}]


def test_a_schema_is_found_inside_a_package():
    assert SchemaStrategy("example_project.shop:schemas/quotes.json").field_names() == [
        "text",
        "author",
        "tags",
    ]


def test_common_options_apply_without_a_crawl():
    strategy = SchemaStrategy(PRODUCTS, scope=".p:last-child", url_field="from")
    page = Page(products(1, 2), "https://a.example/")
    assert asyncio.run(strategy.arun(page)) == [
        {"name": "Widget 2", "price": "$12", "from": page.url}
    ]


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"selector": "link"}, "https://a.example/1"),
        ({"selector": "pubdate", "as": "datetime"}, "2025-03-04 10:30:00+01:00"),
        ({"selector": "./pubDate", "as": "date"}, "2025-03-04"),
        *(
            ({"selector": spelling}, "Desk")
            for spelling in ("dc|creator", r"dc\:creator", "dc:creator", "creator", "./dc:creator")
        ),
        ({"selector": "media|content::attr(url)"}, "x.jpg"),
        ({"selector": "description", "type": "markdown"}, "**Hot**"),
    ],
)
def test_rss(field, expected):
    assert [str(record["v"]) for record in run(RSS, {"name": "v", **field}, base="item")] == [
        expected
    ]


@pytest.mark.parametrize("base", ["entry", "//entry"])
def test_atom_with_a_default_namespace(base):
    feed = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>A</title></entry></feed>'
    assert run(feed, {"name": "v", "selector": "./title"}, base=base) == [{"v": "A"}]


def test_a_json_response_needs_no_input_and_never_gives_nan():
    body = '{"items": [{"n": "\\ud83d", "p": NaN, "by": {"id": 1}, "parts": [{"k": "1.299"}]}, {}]}'
    fields = [
        {"name": "n", "selector": "n"},
        {"name": "p", "selector": "p"},
        {
            "name": "by",
            "selector": "by",
            "type": "nested",
            "fields": [{"name": "id", "selector": "id"}],
        },
        {
            "name": "parts",
            "selector": "parts",
            "type": "list",
            "fields": [{"name": "k", "selector": "k", "as": "float"}],
        },
    ]
    assert run(body, *fields, base="items[*]") == [
        {"n": "\ufffd", "p": None, "by": {"id": 1}, "parts": [{"k": 1.299}]}
    ]
    with pytest.raises(PageError, match="the page is HTML"):
        run("<p>x</p>", *fields, base="items[*]")


@pytest.mark.parametrize(
    "script",
    [
        '{"a": 1}',
        "window['state'] = {a: 1,};",
        "if (x) { go() }; var s = {'a': 1}",
        'var s = JSON.parse("{\\"a\\": 1}")',
        "//<![CDATA[\ninit({a: 1})",
    ],
)
def test_json_in_a_script(script):
    assert run(
        f"<script>{script}</script>",
        {"name": "v", "selector": "script", "type": "json", "jmespath": "a"},
    ) == [{"v": 1}]


def test_merging_keeps_a_record_and_never_blanks_a_value():
    row, book = Record(title="List", price=4), Record(title="Detail", price=None)
    book.strategy = "book"
    for merged in (row | book, dict(row) | book, pickle.loads(pickle.dumps((row | book).copy()))):
        assert (merged, merged.strategy) == ({"title": "Detail", "price": 4}, "book")
    assert (book | {"title": None})["title"] is None


def test_a_bad_entity_in_xml_harms_no_value():
    feed = "<rss><item><t>AT&T caf&eacute;</t></item><item><t>B &amp; Q<![CDATA[ &amp;]]></t></item></rss>"
    assert run(feed, {"name": "v", "selector": "t"}, base="item") == [
        {"v": "AT&T café"},
        {"v": "B & Q &amp;"},
    ]


def test_many_leading_comments_do_not_hang():
    assert run("<!-- a -->\n" * 150 + "Warning<p>x</p>", {"name": "v"}, base="p")[-1] == {"v": "x"}


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("$19<sup>99</sup>", 19.99),
        ('1.299<i class="cents">50</i> €', 1299.5),
        ("10<sup>3</sup>", None),
        ("<s hidden>9</s>4", 4),
        ("1.2k", None),
    ],
)
def test_raised_and_hidden_digits_and_no_default_for_an_unreadable_value(html, expected):
    fields = [
        {"name": "t", "selector": "u"},
        {"name": "v", "selector": "b", "as": "float", "default": 0},
    ]
    assert run(f"<u>x</u><b>{html}</b>", *fields)[0]["v"] == expected


def test_a_bare_numeral_in_data_has_a_decimal_point_in_any_language():
    html = '<html lang="de"><script>{"p": "1.299"}</script><p itemscope itemtype="Offer"><b itemprop="price">1.299 €</b></p>'
    fields = [
        {"name": "a", "selector": "script", "jmespath": "p"},
        {"name": "b", "input": "metadata", "selector": "Offer[0].price"},
    ]
    assert run(html, *(field | {"as": "float"} for field in fields)) == [{"a": 1.299, "b": 1299}]


def test_one_json_record_does_not_fail_the_page():
    assert run(
        '[{"a": "xx"}, {"b": 2}]', {"name": "n", "selector": "length(a)"}, {"name": "b"}, base="@"
    ) == [{"n": 2, "b": None}, {"n": None, "b": 2}]


def test_decimals_compare_in_expressions():
    assert (
        run(
            "<b>9.99</b>",
            {"name": "p", "as": "decimal"},
            {"name": "hit", "expression": "p == `9.99`"},
        )[0]["hit"]
        is True
    )


def test_clashing_names_are_refused():
    with pytest.raises(ConfigError, match="appears twice"):
        SchemaStrategy('{"baseSelector": "p", "fields": [{"name": "a", "name": "b"}]}')
    with pytest.raises(ConfigError, match="url_field"):
        SchemaStrategy(PRODUCTS, url_field="name")
