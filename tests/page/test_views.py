import json

import pytest
from scrapy.http import HtmlResponse

from scrapy_extract import ConfigError, Page
from scrapy_extract.page.page import VIEWS

HTML = """<html><head><title>Shop</title><style>p {}</style></head><body>
<nav><a href="/">Home</a></nav><div class="cookie-bar"><a href="/ok">Accept</a></div>
<main onclick="go()"><h1>Tin</h1><script>track()</script><p><s>£9</s> now <a href="../buy">£4</a></p>
<ul class="menu"><li>Soup of the day</li></ul>
<table><tr><th>Size</th></tr><tr><td>80 g</td></tr></table>
<form><label>Count</label><input value="2"><input type="hidden" value="secret"></form></main>
<footer>Imprint</footer></body></html>"""


@pytest.fixture
def page():
    return Page(HTML, "https://shop.example/tea/tin/")


def test_text_is_a_block_a_line(page):
    assert page.view("text", "main").splitlines() == [
        "Tin",
        "£9 now £4",
        "Soup of the day",
        "Size",
        "80 g",
        "Count",
    ]


def test_markdown_keeps_links_tables_forms_and_struck_text(page):
    markdown = page.view("markdown")
    for part in (
        "# Tin",
        "~~£9~~",
        "[£4](https://shop.example/tea/buy)",
        "| Size |\n| --- |\n| 80 g |",
        "Count",
        " 2",
    ):
        assert part in markdown
    assert "track" not in markdown
    assert "secret" not in markdown


@pytest.mark.parametrize("view", ["fit_html", "fit_markdown"])
def test_fitting_drops_navigation_and_keeps_content(page, view):
    assert [
        word
        for word in ("Home", "Accept", "Imprint", "onclick", "track")
        if word in page.view(view)
    ] == []
    assert "Soup of the day" in page.view(view)


def test_no_view_changes_the_callback_tree():
    response = HtmlResponse(
        "https://shop.example/", body=HTML + "<p itemscope>late</p>", encoding="utf-8"
    )
    before = response.selector.get()
    for view in set(VIEWS) - {"json"}:
        for scope in (None, "main"):
            Page.from_response(response).view(view, scope)
    assert response.selector.get() == before


def test_bytes_are_decoded_as_the_page_declares():
    assert Page('<meta charset="shift_jis"><p>緑茶</p>'.encode("shift_jis")).view("text") == "緑茶"


def test_a_misspelt_view(page):
    with pytest.raises(ConfigError, match="did you mean 'markdown'"):
        page.view("markdwn")


def ld(*blocks):
    return Page("".join(f'<script type="application/ld+json">{block}</script>' for block in blocks))


@pytest.mark.parametrize(
    "block",
    [
        '//<![CDATA[\n{"@type": "Product", "name": "A & B"}\n//]]>',
        '<!-- {"@type": "Product", "name": "A &amp; B",} -->',
        "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;A &amp; B&quot;}",
        '{"@type": "WebSite"}\n{"@type": "http://schema.org/Product", "name": {"@value": "A & B"}}',
        '{"@type": "WebPage", "mainEntity": [{"@type": "Product", "name": "A & B", "note": "two\nlines"}]}',
    ],
)
def test_json_ld_as_sites_write_it(block):
    assert [product["name"] for product in ld(block).view("metadata")["Product"]] == ["A & B"]


def test_a_broken_block_is_reported_and_hides_no_other():
    page = ld('{"@type": "Recipe", "name": ', '{"@type": "Product", "name": "Tin"}')
    assert page.view("metadata")["Product"][0]["name"] == "Tin"
    assert "JSON-LD" in page.rejects[0].reason


def test_references_in_a_circle_end():
    graph = [
        {"@type": "Thing", "@id": str(n), "name": n, "next": [{"@id": str(m)} for m in range(30)]}
        for n in range(30)
    ]
    things = ld(json.dumps({"@graph": graph})).view("metadata")["Thing"]
    assert [entry["name"] for entry in things[0]["next"][1:]] == list(range(1, 30))
    assert len(json.dumps(things)) < 10_000_000


def test_microdata_and_opengraph():
    page = Page("""<meta property="og:title" content="Tin"><div itemscope itemtype="https://schema.org/Product">
    <p itemprop="offers" itemscope itemtype="https://schema.org/Offer"><meta itemprop="price" content="4"></p></div>""")
    view = page.view("metadata")
    assert (
        view["Product"][0]["offers"]["price"],
        view["Offer"][0]["price"],
        view["opengraph"],
    ) == ("4", "4", {"title": "Tin"})
