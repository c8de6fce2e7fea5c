"""Data in scripts, JSON-LD, microdata and JSON Lines."""

import json
from random import Random

import pytest

from scrapy_extract import Page, SchemaStrategy
from scrapy_extract.page.jsontext import loads_script
from tests.support.pages import run
from tests.support.servers import Answer

URL = "https://shop.example/a/b"


def from_script(script, **keys):
    page = Page(f"<h1>Tin</h1><script>{script}</script>")
    field = {"name": "v", "selector": "script", "jmespath": "v", **keys}
    schema = {"baseSelector": "html", "fields": [{"name": "n", "selector": "h1"}, field]}
    return SchemaStrategy(schema).run(page)[0]["v"], [reject.raw for reject in page.rejects]


def ld(*blocks):
    return "".join(f'<script type="application/ld+json">{json.dumps(it)}</script>' for it in blocks)


def stated(html, base, selector, lang="en", **keys):
    field = {"name": "v", "selector": selector, **keys}
    records = run(f'<html lang="{lang}">{html}', field, base=base, input="metadata")
    return [record["v"] for record in records]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("!0", True),
        ("void 0", None),
        ("False", False),
        ("07.50", 7.5),
        ("08", 8),
        ("0x1F", 31),
        ("-.5e1", -5),
        (r"'a\x26b\u{1F375}\ud83c\udf75\'\/'", "a&b🍵🍵'/"),
        ("`tea`", "tea"),
        ("'te' + \"a\"", "tea"),
        ("[1, /* two */ 2, // end\n]", [1, 2]),
    ],
)
def test_a_script_value_is_read_as_javascript_reads_it(written, value):
    assert from_script(f"var tin = {{a: f(1, {{b: /[,}}]/}}), v: {written}, z}};") == (value, [])


@pytest.mark.parametrize(
    "written", ["010", "price", "1 + 1", "'$' + price", "`${a}`", "f(1, 2)", "a ? 1 : 2", "!x"]
)
def test_a_value_that_needs_the_script_to_run_is_rejected(written):
    assert from_script(f"tin = {{v: {written}, w: 1}}") == (None, [written])
    assert from_script(f"tin = {{v: [1, {written}]}}") == ([1, None], [written])
    sizes = {
        "type": "list",
        "fields": [{"name": "a", "selector": "a"}, {"name": "b", "selector": "b", "pattern": ".+"}],
    }
    assert from_script(f"tin = {{v: [{{a: 1, b: {written}}}]}}", **sizes) == (
        [{"a": 1, "b": None}],
        [written],
    )


@pytest.mark.parametrize(
    "before", ["// old = {v: 1}\n", "/* old = {v: 1} */", "s = 'a={v: 1}';", "log = []; all = {};"]
)
def test_comments_strings_and_empty_beginnings_are_passed_over(before):
    assert from_script(f"{before} log.push({{v: 5}})") == (5, [])


def test_a_path_through_or_a_condition_on_an_expression_is_rejected():
    assert from_script("a = {v: offer}", jmespath="v.price") == (None, ["offer"])
    value, rejected = from_script("a = [{v: 1, ok: isOk}, {v: 2, ok: true}]", jmespath="[?ok].v")
    assert (value, len(rejected)) == (None, 1)


def test_a_script_that_is_cut_short_is_refused():
    script = """{a: [1, .5, 'x', /* note */ true, // more
        null], b: function () { return "}" }, c: {d: undefined}}"""
    for end in range(1, len(script)):
        with pytest.raises(ValueError, match=r"cut short|not an object"):
            loads_script(script[:end])


@pytest.mark.parametrize("seed", range(20))
def test_any_data_survives_being_written_as_a_script(seed):
    rng = Random(seed)

    def make(depth):
        kind = rng.randrange(4 if depth < 4 else 2)
        if kind == 0:
            value = "".join(rng.choices("a'\"\\/*{}[],:\n é", k=rng.randrange(8)))
            return value, repr(value)
        if kind == 1:
            return rng.choice([(True, "!0"), (None, "void 0"), (-1.5, "-1.5"), (1000, "1e3")])
        pairs = [make(depth + 1) for _ in range(rng.randrange(4))]
        if kind == 2:
            return [it for it, _ in pairs], f"[{''.join(f'{text},' for _, text in pairs)}]"
        members = ", ".join(f"k{n}: {text}" for n, (_, text) in enumerate(pairs))
        return {f"k{n}": it for n, (it, _) in enumerate(pairs)}, f"{{{members}}}"

    value, text = make(0)
    assert loads_script(f"window.state = {{v: {text}}}; go()") == {"v": value}


def test_a_number_beyond_a_floats_range_is_not_lost():
    page = Page('{"a": 1e999, "b": 1e999}')
    schema = {"input": "json", "fields": [{"name": "a"}, {"name": "b", "as": "float"}]}
    assert SchemaStrategy(schema).run(page) == [{"a": "1e999", "b": None}]
    assert [reject.field for reject in page.rejects] == ["b"]


def test_the_main_entity_comes_first():
    card = '<div itemscope itemtype="https://schema.org/Product"><b itemprop=name>Other</b></div>'
    main = {"@type": "Product", "@id": "#p", "name": "Main"}
    inline = ld({"@type": "ItemPage", "mainEntity": main})
    graph = [{"@type": "Product", "name": "Other"}, main, {"mainEntity": {"@id": f"{URL}#p"}}]
    assert stated(inline + card, "Product", "name") == ["Main", "Other"]
    assert stated(ld({"@graph": graph}), "Product", "name") == ["Main", "Other"]


@pytest.mark.parametrize(
    "block",
    [
        {"@type": "newsarticle", "keywords": ["a"]},
        {"type": "NewsArticle", "keywords": {"@list": ["a"]}},
        {"@context": {"kind": "@type"}, "kind": "NewsArticle", "keywords": {"@set": ["a"]}},
    ],
)
def test_json_lds_other_ways_to_say_a_thing(block):
    assert stated(ld(block), "NewsArticle", "keywords") == [["a"]]


def test_an_entity_described_twice_is_one_and_different_ones_are_not_mixed():
    shop = {"@type": "Store", "@id": "#s", "name": "Crumb"}
    assert stated(ld(shop, shop | {"phone": "1"}), "Store", "phone") == ["1"]
    branches = ld(shop | {"town": "Ely"}, shop | {"town": "Rye", "phone": "1"})
    linked = ld(*(shop | {"brand": {"@id": it}, "@context": "@id"} for it in ("#x", "#y")))
    assert stated(linked, "Store", 'brand."@id"') == ["#x", "#y"]
    assert stated(branches, "Store", "[town, phone]") == [["Ely", None], ["Rye", "1"]]


def test_an_image_object_is_a_url():
    images = [{"@type": "ImageObject", "url": "/page", "contentUrl": "/1.jpg"}, {"url": "2.jpg"}]
    assert stated(
        ld({"@type": "Product", "image": images}), "Product", "image", **{"as": "url"}
    ) == [["https://shop.example/1.jpg", "https://shop.example/a/2.jpg"]]


def test_repeated_opengraph_tags_come_with_multiple():
    html = "".join(f'<meta property="og:image" content="{name}">' for name in "ab")
    assert stated(html, "opengraph", "image") == ["a"]
    field = {"name": "v", "input": "metadata", "selector": "opengraph.image", "multiple": True}
    assert run(html, field) == [{"v": ["a", "b"]}]
    assert run(html, field | {"selector": "opengraph.image == 'a'"}) == [{"v": [True]}]


def test_microdata_values():
    html = """<div itemscope itemtype="https://schema.org/Book" itemref="more">
        <time itemprop="released">2024-01-02</time><img itemprop="image logo" src="c.jpg">
        <b itemprop="price">$24<sup>95</sup></b><i itemprop="size" content="L">Large</i></div>
        <p id="more"><data itemprop="isbn" value="7">seven</data></p>"""
    assert stated(html, "Book", "[released, image, logo, size, isbn]") == [
        ["2024-01-02", "https://shop.example/a/c.jpg", "https://shop.example/a/c.jpg", "L", "7"]
    ]
    assert stated(html, "Book", "price", **{"as": "float"}) == [24.95]


@pytest.mark.parametrize(
    ("shown", "lang", "price"),
    [
        ('<b itemprop="price">1.499</b> €', "de", 1499),
        ('Rp <b itemprop="price">45.000</b>', "en", 45000),
        ('<b itemprop="price" content="1.499">1,499</b> €', "de", 1.499),
        ('<b itemprop="price">1.499</b> €', "en", None),
    ],
)
def test_a_microdata_price_that_is_shown_is_written_for_readers(shown, lang, price):
    html = f'<p itemscope itemtype="https://schema.org/Offer">{shown}</p>'
    assert stated(html, "Offer", "price", lang, **{"as": "float"}) == ([price] if price else [])


def test_microdata_past_its_depth_is_listed_apart_and_reported():
    page = Page('<div itemscope itemprop=a itemtype="http://schema.org/A">' * 2000 + "x")
    assert len(page.view("metadata")["A"]) == 2000
    assert "nested too deeply" in page.rejects[0].reason


def test_json_lines_are_a_list_of_records(project, site):
    lines = "application/x-ndjson"
    site.pages = {
        "/two": Answer('{"a": 1}\r{"a": 2}\r\n\r\n', kind="text/plain"),
        "/one": Answer('{"a": 3}\n', kind=lines),
        "/plain": Answer('{"a": 5}\n{"a"\n{"a": 6}', kind="text/plain"),
        "/cut": Answer('{"a": 4}\n{"a": ', kind=lines),
    }
    schema = {"input": "json", "baseSelector": "[*]", "fields": [{"name": "a"}]}
    result = project.crawl(site.urls(), {"type": "schema", "schema": schema})
    assert sorted(item["a"] for item in result.items) == [1, 2, 3, 4, 5, 6]
    assert sorted(reject["raw"] for reject in result.rejects) == ['{"a"', '{"a": ']
