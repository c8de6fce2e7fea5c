"""What a model is shown of a page."""

import json
import re
from random import Random

import pytest

from scrapy_extract import Page
from tests.support.nursery import framed, json_ld
from tests.support.pages import sentences

PROSE = "<p>It keeps tea dry, and looks well on any shelf.</p>" * 15


def compact(html):
    return Page(html, "https://shop.example/").view("compact")


def test_furniture_goes_and_content_stays():
    text = compact(framed(f"<h1>Tin</h1><p><s>£9</s> <b>£4</b></p>{PROSE}"))
    assert text.count("# Tin\n\n~~£9~~ £4") == 1
    assert not re.search("Plants|Opening hours", text)


@pytest.mark.parametrize("view", ["compact", "fit_markdown"])
@pytest.mark.parametrize("name", ["dataTable no-footer", "masthead", "has-sidebar", "footer"])
def test_no_class_name_removes_content(view, name):
    links = "".join(f'<a href="/{n}">Link number {n}</a> ' for n in range(9))
    page = Page(f'<div class="{name}">{links}<p>Case SX-341</p></div>{PROSE}')
    assert "Case SX-341" in page.view(view)


@pytest.mark.parametrize("view", ["compact", "markdown"])
@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<span>5.00</span><span>2 ratings</span>", "5.00 2 ratings"),
        ("<span>$9.99</span><small>SK-1</small>", "$9.99 SK-1"),
        ("<span>12</span><span>345 sold</span>", "12 · 345 sold"),
        ("<span>$</span><span>9</span><span>.99</span>", "$9.99"),
        ("<span>$12<span>.</span></span><span>99</span>", "$12.99"),
        ("<span>$1</span><span>,</span><span>299</span>", "$1,299"),
        ("<span>jo</span><span>@</span><span>shop</span>", "jo@shop"),
        ("<span>Cama</span><span>raderie</span>", "Camaraderie"),
    ],
)
def test_a_space_stands_where_only_tags_part_two_values(view, html, text):
    assert Page(f"<p>{html}</p>").view(view).strip() == text


def test_the_metadata_and_the_subjects_embedded_data_are_shown():
    state = {"menu": [{"name": "Teapots"}], "item": {"name": "Tin", "weight": 80}}
    script = f'<script id="__NEXT_DATA__" type="application/json">{json.dumps(state)}</script>'
    text = compact(f"{json_ld(offers={'price': 14.99})}{script}<h1>Tin</h1>{PROSE}")
    assert "offers.price=14.99" in text
    assert "weight=80" in text
    assert "Teapots" not in text


def test_long_metadata_gives_way_to_short_facts():
    text = compact(f"{json_ld(description='word ' * 5000, sku='T-1')}<h1>Tin</h1>{PROSE}")
    assert "sku=T-1" in text
    assert "word word" not in text


@pytest.mark.parametrize("seed", range(5))
def test_every_reference_leads_to_its_own_target(ask, seed):
    rng = Random(seed)
    endings = ["", "?a=1&b=(2)", "/90210", "#post-7", "/%C3%A9", "/é"]
    links = [f"/p/{n}x{rng.choice(endings)}" for n in range(60)]
    html = "".join(f'<p><a href="{it}">Widget {n}</a></p>' for n, it in enumerate(links))

    def script(call):
        assert "/p/" not in call.text
        pairs = re.findall(r"\[(Widget \d+)\]\((.*?)\)", call.text)
        return [{"name": name, "url": url} for name, url in pairs]

    records, rejects = ask(html, script, fields=["name", "url"], chunk_tokens=300)
    assert ([it["url"] for it in records], rejects) == (
        [f"https://shop.example{it}" for it in links],
        [],
    )


@pytest.mark.parametrize(
    ("given", "kept"), [("https://shop.example/p/1", True), ("url:9", False), ("/p/2", False)]
)
def test_a_link_may_come_back_whole_but_not_made_up(ask, given, kept):
    reply = [{"name": "Tin", "url": given}]
    (record,), _ = ask('<a href="/p/1">Tin</a>', lambda _: reply, fields=["name", "url"])
    assert record["url"] == (given if kept else None)


def test_a_cached_reply_gets_the_links_of_its_own_page(ask, model):
    reply = [{"name": "Tin", "url": "url:1"}]
    pages = (f'<a href="/{it}">Tin</a>' for it in ("red", "blue"))
    urls = [ask(it, lambda _: reply, fields=["name", "url"])[0][0]["url"] for it in pages]
    assert (urls, len(model.calls)) == (
        ["https://shop.example/red", "https://shop.example/blue"],
        1,
    )


def test_each_chunk_has_the_title_and_its_place(ask, model):
    ask(f"<title>All widgets</title>{sentences(*range(60))}", chunk_tokens=200)
    count = len(model.calls)
    assert count > 1
    assert {it.text.partition("\n\n")[0] for it in model.calls} == {
        f"Page: All widgets\nPart {n} of {count}" for n in range(1, count + 1)
    }
    assert "Leave out what it recommends" in model.calls[0].system


CAST = "".join(f'<li><a href="/{it}">Actor {it}</a>' for it in "ABCDEF")
CARD = '<div><header><a href="/p">Lamp</a></header><footer>$15</footer></div>'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (CARD * 3, "[Lamp](url:1)\n\n$15"),
        (f"<main>{CARD}</main>", "[Lamp](url:1)\n\n$15"),
        ('<div><h3>Jo Bloggs</h3><p class="social"><a href="/jo">CV</a></div>' * 3, "[CV](url:1)"),
        ('<div class="masthead">By <a href="/jo">Jo Bloggs</a></div>', "Jo Bloggs"),
        (f"<h2>Cast</h2><ul>{CAST}</ul>", "Actor F"),
        ('<nav aria-label="Breadcrumb"><a href="/t">Green teas</a></nav>', "Green teas"),
        ('<b class="price">$39</b><i hidden></i><b class="old-price">$49</b>', "~~$49~~"),
        ('<p class="star-rating Three"><i class="icon-star"></i></p>', "(star-rating Three)"),
        ('<span class="stars" title="4 of 5"></span>', "(4 of 5)"),
        ('<table><tr><th>Wifi<th>Room<tr><td><i class="fa-check"></i><td>A</table>', "(fa-check)"),
        ('<p><a href="#">Tin</a>\x0cLid</p>', "Lid"),
    ],
)
def test_values_that_look_like_furniture_or_are_only_drawn(html, text):
    assert text in compact(f"{html}{PROSE * 3}")


@pytest.mark.parametrize(("count", "shown"), [(9, 9), (49, 0), (200, 0)])
def test_a_list_in_the_metadata_is_whole_or_absent(count, shown):
    parts = [f"a spare part with the number {n}" for n in range(count)]
    text = compact(f"{json_ld(material=parts, sku='T-1')}{PROSE}")
    assert (text.count("spare part"), text.count("T-1")) == (shown, 1)


@pytest.mark.parametrize(("count", "rejects"), [(50, []), (500, ["page"])])
def test_a_page_of_nothing_but_data_is_shown_whole_or_reported(count, rejects):
    data = json.dumps({"items": [{"name": f"Widget {n}", "price": n} for n in range(count)]})
    page = Page(f'<script id="__NEXT_DATA__" type="application/json">{data}</script>')
    assert "Widget 49;" in page.view("compact")
    assert [it.kind for it in page.rejects] == rejects


def test_a_scope_keeps_the_title_and_xml(ask, model):
    ask(f"<title>Tin</title><main>{PROSE}</main>", scope="main")
    ask("<rss><item><link>https://shop.example/1</link></item></rss>", scope="item")
    assert model.calls[0].text.startswith("Page: Tin\n")
    assert "<link>https://shop.example/1</link>" in model.calls[1].text


def test_a_carts_total_does_not_make_a_header_content():
    header = '<header><a href="/">Home of the inn</a> <a href="/cart">Cart: 0 Kč</a></header>'
    assert Page(f"{header}<h1>Lunch</h1>").view("compact") == "# Lunch"
