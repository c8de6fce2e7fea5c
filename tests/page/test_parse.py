"""Pages are read as a browser shows them, however their tags are nested."""

from random import Random

import pytest
from scrapy.http import HtmlResponse

from scrapy_extract import Page, PageError, SchemaStrategy
from scrapy_extract.page.outline import Outline
from scrapy_extract.page.page import VIEWS
from tests.support.pages import run

NAME, PRICE = {"name": "name", "selector": "h3"}, {"name": "price", "selector": ".p"}
APART = [{"name": "Mate", "price": None}, {"name": "Chai", "price": "6"}]
CHAI = "<h3>Chai</h3><i class=p>6</i>"


def text(html, selector="p", **keys):
    (record,) = run(html, {"name": "v", "selector": selector, **keys})
    return record["v"]


@pytest.mark.parametrize(
    "html",
    [
        f"<ul><li class=r><div><h3>Mate</h3></li><li class=r><div>{CHAI}</div></li></ul>",
        f"<ul><li class=r><h3>Mate</h3><div></li><li class=r><td>{CHAI}</li></ul>",
        f"<div class=r><div class=clear /><h3>Mate</h3></div><div class=r>{CHAI}</div></p>",
        f"<ol><li class=r><h3>Mate</h3><span>new<li class=r>{CHAI}</ol>",
        f"<dl><dd class=r><h3>Mate</h3><label>new<dd class=r>{CHAI}</dl>",
        f"<table><tr class=r><td><h3>Mate</h3><label>new<tr class=r><td>{CHAI}</table>",
        f"<table><tr><td class=r><h3>Mate</h3><abbr>new<td class=r>{CHAI}</tr></table>",
        f"<article class=r><div><h3>Mate</h3></article><article class=r>{CHAI}</article>",
        f"<a class=r><table><tr><td><h3>Mate</h3></table></a><a class=r><table><tr><td>{CHAI}</table></a>",
        f"<ul><li class=r><div><h3>Mate</h3></li><li class=r {{x a\x01=\x02><o:p><a<b>{CHAI}<!-- a--b -->",
    ],
)
def test_a_record_ends_where_a_browser_ends_it(html):
    assert run(html, NAME, PRICE, base=".r") == APART


def test_an_unclosed_link_stays_in_its_own_record():
    fields = {"name": "name"}, {"name": "url", "selector": "a::attr(href)"}
    assert run("<ul><li><a href=/1>Mate<li>Chai</ul>", *fields, base="li") == [
        {"name": "Mate", "url": "/1"},
        {"name": "Chai", "url": None},
    ]


def test_paragraphs_and_headings_end_where_a_browser_ends_them():
    assert text("<div><p><span>Mate<p>Chai</div>") == "Mate"
    assert text("<div><h2>Mate<h2>Chai</div>", "h2") == "Mate"
    assert text("<h2><p>Mate</p></h2>", "h2") == "Mate"


def test_a_list_is_whole_where_its_unclosed_tags_would_pass_the_nesting_limit():
    html = "<ul>" + "<li><div><h3>Mate</h3></li>" * 3000
    assert len(run(html, NAME, base="li")) == 3000


@pytest.mark.parametrize("base", ["//table/tr", "table > tr", "//table/tbody/tr", "tbody > tr"])
def test_rows_are_found_with_or_without_the_tbody_that_a_browser_adds(base):
    html = f"<table><tr><td><h3>Mate</h3><font>new<tr><td>{CHAI}</table>"
    assert run(html, NAME, PRICE, base=base) == APART


def test_rows_that_come_without_their_table_are_kept():
    html = f"<tr><td><h3>Mate</h3></span></td></tr><tr><td>{CHAI}</td></tr>"
    assert run(html, NAME, PRICE, base="tr") == APART


@pytest.mark.parametrize("body", ["<ul><li>a<li><ul><li>b</ul></ul>", "<p>a</p></p></span>"])
def test_a_page_that_both_parsers_nest_alike_shares_the_responses_tree(body):
    response = HtmlResponse("https://shop.example/", body=body.encode())
    assert Page.from_response(response).root is response.selector.root


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Tin <svg><title>Add</title><desc>A heart</desc></svg>", "Tin"),
        ("<p><ruby>煎<rp>(</rp><rt>せん</rt><rp>)</rp></ruby>茶", "煎茶"),
        ("<p><ruby><rb>煎<rt>せん<rb>茶<rt>ちゃ</ruby>", "煎茶"),
        ("<p>Tin<iframe>No frames</iframe>", "Tin"),
        ("<p>Kräuter&shy;tee", "Kräutertee"),
        ("<p>Tin<template><b>{{ name }}</b></template>", "Tin"),
        ("<body><template><p>{{ name }}</p></template><p>Tin", "Tin"),
    ],
)
def test_what_no_reader_sees_is_not_text(html, expected):
    assert text(html) == text(html, "//p") == expected
    assert Page(html).view("text") == Page(html).view("markdown") == expected


def test_a_selector_can_still_ask_for_it():
    assert text("<svg><title>Sold out</title></svg>", "svg title") == "Sold out"
    assert text("<p>Now</p><template><p>Later</p></template>", "template p") == "Later"
    feed = "<rss><item><title>A</title></item></rss>"
    assert run(feed, {"name": "v"}, base="item") == [{"v": "A"}]


def test_a_counted_xpath_step_prefers_the_records_own_child():
    inner = "<table><tr><td>a<td>inner</table>"
    html = f"<table><tr class=r><td>{inner}<td>own<tr class=r><td>{inner}</table>"
    fields = {"name": "all", "selector": "td"}, {"name": "v", "selector": "td[2]"}
    assert [record["v"] for record in run(html, *fields, base=".r")] == ["own", None]
    assert text("<p><b>a</b><b>deep</b></p>", "b[2]") == "deep"


def test_htmls_case_blind_attributes_match_in_any_case():
    html = "<input TYPE=TEXT name=Q value=tea>"
    assert text(html, "[type=text]::attr(value)") == "tea"
    assert not run(html, {"name": "v", "selector": "[name=q], [type=text s]", "type": "html"})


@pytest.mark.parametrize("seed", range(20))
def test_no_view_fails_on_odd_markup(seed):
    rng = Random(seed)
    tags = "div p li ul table tr td th a b svg template input select o:p h2 form main".split()
    odd = [
        " {{if x}}",
        ' {x class="a\x02"',
        ' value="\x01"',
        " :a=1 @b",
        ' "=x',
        " itemscope itemprop=a",
    ]
    html = "".join(
        rng.choice([f"<{tag}{rng.choice(odd)}>", f"<{tag}>", f"</{tag}>", "x\x03", "<!--a--b-->"])
        for tag in rng.choices(tags, k=150)
    )
    page = Page(f"<body>Tea{html}")
    assert all(page.view(name) for name in VIEWS if name != "json")


def test_declared_xml_entities_are_spelled_out_and_none_is_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("key")
    entities = (
        f'<!ENTITY co "Acme &amp; &s;"><!ENTITY s "Sons"><!ENTITY far SYSTEM "{secret.as_uri()}">'
    )
    xml = f'<?xml version="1.0"?><!DOCTYPE r [{entities}]><r><p by="&co;">&co; &far;</p></r>'
    fields = {"name": "text"}, {"name": "by", "attribute": "by"}
    assert run(xml, *fields, base="p") == [{"text": "Acme & Sons &far;", "by": "Acme & Sons"}]


def test_xml_entities_that_multiply_are_refused():
    tens = [f"&e{n};" * 10 for n in range(9)]
    entities = "".join(f'<!ENTITY e{n} "{ten}">' for n, ten in enumerate(tens, 1))
    page = Page(f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e0 "x">{entities}]><r>&e9;</r>')
    with pytest.raises(PageError, match="entities"):
        page.view("text")


@pytest.mark.parametrize("tag", ["excluded", "removed"])
def test_leaving_out_a_part_takes_no_other_element_with_it(tag):
    page = Page(f"<?xml version='1.0'?><fare><ad>Sale </ad><{tag}>Meals</{tag}></fare>")
    schema = {"baseSelector": "fare", "fields": [{"name": "terms", "exclude": "ad"}]}
    assert SchemaStrategy(schema).run(page) == [{"terms": "Meals"}]
    assert page.shared(Outline).page_without([page.root[0]]).view("text") == "Meals"
