"""In a crawl, the built-in strategies learn each site's templates from its sure pages."""

import json
from decimal import Decimal
from random import Random

import pytest

from scrapy_extract import ArticleStrategy, ListStrategy, Page, ProductStrategy
from tests.support.pages import truth
from tests.support.shop import script

FRAME = """<html lang="en-GB"><head><title>{title} | Leaves</title></head><body>
<nav><a href="/">Home</a> <a href="/all">All</a></nav><main>{main}</main>
<footer><a href="/terms">Terms</a></footer></body></html>"""
PROSE = "The leaves are picked in spring, and dried on the same day in the sun. "
APART = f"</p><ul>{'<li>Leaf</li>' * 30}</ul><p>"
PRODUCT = {"type": "product", "fields": ["url", "name", "price", "regular_price", "currency"]}


def name(number):
    return truth(number)["title"]


def product(number, *, is_sure=True, sums=None):
    """With no metadata and no button, too little says that it is a product."""
    sums = sums or f'<b class="x1">£{number + 10}.50</b>'
    data = script({"@type": "Product", "name": name(number)}) + "<button>Add to cart</button>"
    main = f"""<div class="sheet"><h1>{name(number)}</h1><p>Picked by hand.</p><p>Keep it dry.</p>
    <div class="lane">{sums}</div>{data if is_sure else ""}</div>"""
    return FRAME.format(title=name(number), main=main)


def card(number):
    return f"""<div class="tile"><a href="/p/{number}"><img src="/{number}.jpg"></a>
    <span class="words">{name(number)}</span> <span class="price">£{number + 10}.50</span>
    <button>Add to cart</button></div>"""


def category(numbers, beside=""):
    main = f'<h1>Shelf {numbers[0]}</h1><div class="grid">{"".join(map(card, numbers))}</div>'
    return FRAME.format(title=f"Shelf {numbers[0]}", main=main + beside)


def prices(result):
    return {item["name"]: item["price"] for item in result.items}


def true_prices(numbers):
    return {name(number): f"{number + 10}.50" for number in numbers}


@pytest.fixture
def crawl(project, site):
    def run(pages, strategy=PRODUCT, **settings):
        site.pages = pages
        result = project.crawl(site.urls(), strategy, **{"CONCURRENT_REQUESTS": 1} | settings)
        assert "Traceback" not in result.log
        return result

    return run


def half_sure(numbers):
    return {f"/p/{number}": product(number, is_sure=number >= 10) for number in numbers}


def test_the_unsure_pages_give_nothing_alone():
    assert not ProductStrategy().run(product(1, is_sure=False))
    assert ProductStrategy().run(product(1))


@pytest.mark.parametrize("order", [range(16), range(15, -1, -1), Random(1).sample(range(16), 16)])
def test_a_page_built_like_known_products_is_one_in_any_order(crawl, site, order):
    result = crawl(half_sure(order))
    assert prices(result) == true_prices(range(16))
    assert {item["currency"] for item in result.items} == {"GBP"}
    assert (len(result.items), result.rejects) == (16, [])
    assert result.stats["downloader/request_count"] == 16


def test_a_page_that_could_not_wait_is_fetched_again(crawl):
    result = crawl(half_sure(range(16)), SCRAPER_SLOT_MAX_ACTIVE_SIZE=3000)
    assert prices(result) == true_prices(range(16))
    assert (len(result.items), result.rejects) == (16, [])
    assert result.stats["downloader/request_count"] > 16


def test_an_open_price_waits_while_other_pages_make_room(crawl):
    pages = {"/p/1": product(1).replace("Picked by hand.", f"Tin: £30.20{APART}")}
    pages |= {f"/c/{n}": category([n, n + 1, n + 2]) for n in range(110)}
    result = crawl(pages | half_sure(range(10, 15)))
    assert prices(result) == true_prices([1, *range(10, 15)])


def test_open_prices_that_cannot_wait_are_listed(crawl):
    pages = {
        f"/p/{n}": product(n).replace("Picked by hand.", f"Tin: £30.20{APART}") for n in range(8)
    }
    result = crawl(pages | half_sure(range(10, 15)), SCRAPER_SLOT_MAX_ACTIVE_SIZE=3000)
    given = {title: price for title, price in prices(result).items() if price}
    assert given.items() < true_prices(range(15)).items()
    assert [line["field"] for line in result.rejects] == ["price"] * (13 - len(given)) != []


def test_a_spider_that_closes_delivers_the_pages_that_wait(crawl, site):
    site.delay = 0.3
    result = crawl(
        {f"/p/{number}": product(number) for number in range(10, 30)}, CLOSESPIDER_PAGECOUNT=2
    )
    assert result.reason == "closespider_pagecount"
    assert len(result.items) == result.stats["response_received_count"] < 4


def test_pages_that_can_teach_nothing_do_not_wait(crawl):
    def page(number):
        data = {"@type": "Product", "name": name(number), "offers": {"price": "4.50"}}
        return FRAME.format(title=name(number), main=f"<h1>{name(number)}</h1>{script(data)}")

    result = crawl({f"/p/{number}": page(number) for number in range(200)}, CLOSESPIDER_ITEMCOUNT=2)
    assert result.stats["response_received_count"] < 100


@pytest.mark.parametrize(
    ("other", "alone", "joined"), [("Tin: £30.20", None, "11.50"), ("£3.20", "3.20", None)]
)
def test_the_template_settles_an_open_price_and_casts_doubt_on_another(crawl, other, alone, joined):
    page = product(1).replace("Picked by hand.", other + APART)
    assert ProductStrategy(["price"]).run(page) == [{"price": alone and Decimal(alone)}]
    result = crawl({"/p/1": page} | half_sure(range(10, 15)))
    assert prices(result)[name(1)] == joined
    assert [line["raw"] for line in result.rejects] == ([] if joined else [[alone, "11.50"]])


@pytest.mark.parametrize(
    "sums",
    [
        '<b class="x1">£{old}</b> <b class="x2">£{new}</b>',
        '<b class="x2">£{new}</b> <b class="x1">£{old}</b>',
        '<s><b class="x1">£{old}</b></s> <b class="x1">£{new}</b>',
        '<b class="x1">£{old}</b></div><div class="flash">Today £{new}',
        '<b class="x1">£{old}</b> <b class="x1">£{new}</b>',
        '<b class="x1">£{old}</b></div><p>Ours.</p><div class="drive"><i class="low">£{new}</i>',
    ],
)
def test_a_sale_that_starts_late_never_gives_the_old_price(crawl, sums):
    pages = {f"/p/{number}": product(number) for number in range(10, 16)}
    for number in range(16, 24):
        both = sums.format(old=f"{number + 14}.00", new=f"{number + 10}.50")
        pages[f"/p/{number}"] = product(number, is_sure=number % 2, sums=both)
    result = crawl(pages)
    assert "learned: a schema" in result.log
    for title, price in prices(result).items():
        assert price in (true_prices(range(24))[title], None)
    priced = sum(map(bool, prices(result).values()))
    assert priced + len({line["url"] for line in result.rejects}) == len(pages)


def announcing(number, above="", below=""):
    """A page with notes far from its price. Every second one states the usual price."""
    page = product(number).replace("<p>Picked by hand.</p>", f"{above}<p>{APART}</p>")
    page = page.replace("</button>", f"</button><p>{APART}</p>{below}")
    offer = f'"offers": {{"price": "{number + 10}.50"}}, "name"'
    return page.replace('"name"', offer) if number % 2 else page


def test_a_lower_sum_in_a_new_place_is_a_rival_to_the_price(crawl):
    notes = [
        '<div class="deal"><strong>£9.00</strong></div>',
        '<div class="sale-price">£9.00</div>',
        "<p>Sasa £9.00</p>",
        "<p>It is yours for £19.00 while it lasts</p>",
        '<div class="burst"><div class="lane"><b class="x1">£4.00</b></div></div>',
    ]
    sales = {n: announcing(n, notes[n % 5]) for n in range(20, 30)}
    sales |= {n: announcing(n, below=notes[n % 5]) for n in range(30, 40)}
    pages = {number: announcing(number) for number in range(10, 16)} | sales
    result = crawl({f"/p/{number}": page for number, page in pages.items()})
    found, listed = prices(result), {line["url"].split("/")[-1] for line in result.rejects}
    assert found.items() >= true_prices(range(10, 16)).items()
    for number in sales:
        price = found[name(number)]
        assert price in ("9.00", "19.00", "4.00") or (price is None and str(number) in listed)


def test_a_long_sale_never_teaches_the_old_price(crawl):
    deal = '<div class="deal">£9.00</div>'
    pages = {f"/p/{n}": announcing(n, below=deal * (n > 15)) for n in range(10, 50)}
    for _ in range(2):
        found = prices(crawl(pages))
        assert {key: own for key, own in found.items() if own} == true_prices(range(10, 16))


def test_a_lower_sum_is_no_rival_if_it_is_explained_or_usual(crawl):
    notes = ["Delivery: £3.95", "or 3 x £9.00", "£8.00 per kg", "You save £7.00", "€9.00"]
    notes += ['<i class="compare-at">£9.00</i>', "<nav>£9.00</nav>"]
    end = '<i class="fee">Amana £4.00</i><p>Ours.</p><div class="note">{}</div>'.format
    pages = {f"/p/{n}": announcing(n, below=end(notes[n % 7] * (n > 15))) for n in range(10, 26)}
    assert prices(crawl(pages)) == true_prices(range(10, 26))


def test_cheaper_cards_beside_the_price_do_not_keep_a_page_from_teaching(crawl):
    pages = {
        path: page.replace("</b></div>", f"</b>{card(0)}{card(1)}</div>")
        for path, page in half_sure(range(10, 15)).items()
    }
    assert "learned: a schema" in crawl(pages).log


def test_a_wrong_first_page_teaches_nothing(crawl):
    other = f'<span class="price">Price: £99.00</span>{APART}'
    first, numbers = product(9).replace("Picked by hand.", other), [*range(10, 18), *range(5)]
    assert ProductStrategy(["price"]).run(first) == [{"price": 99}]
    result = crawl({"/p/9": first} | half_sure(numbers))
    assert prices(result) == true_prices(numbers) | {name(9): None}


def test_a_category_with_one_card_gives_one_row_and_no_product(crawl):
    pages = {"/c/1": category([1]), "/c/2": category([2, 3, 4, 5]), "/c/6": category([6, 7, 8])}
    pages |= {f"/p/{number}": product(number) for number in range(10, 15)}
    result = crawl(pages)
    assert prices(result) == true_prices(range(10, 15))
    assert all("taken for a list" in line["reason"] for line in result.rejects)
    rows = crawl(dict(list(pages.items())[:3]), {"type": "list", "fields": ["title"]}).items
    assert sorted(row["title"] for row in rows) == sorted(map(name, range(1, 9)))


def test_a_short_category_gives_the_rows_that_the_long_ones_have(crawl):
    teaser = (
        '<li><h4><a href="/n/{0}">News no. {0}</a></h4><time>{0} May 2026</time><p>{1}</p></li>'
    )
    news = f"<ul>{''.join(teaser.format(n, PROSE) for n in range(1, 5))}</ul>"

    def page(numbers):
        row = '<div class="line"><a href="/p/{}">{}</a> <i>in boxes</i><p>{}</p></div>'.format
        rows = "".join(row(n, name(n), PROSE * (len(numbers) > 1)) for n in numbers)
        return FRAME.format(title="Shelf", main=f"<div>{rows}</div>{news}")

    assert ListStrategy(["title"]).run(Page(page([1]), "http://x/")) != [{"title": name(1)}]
    pages = {"/c/1": page([1])} | {f"/c/{n}": page(range(n, n + 12)) for n in (10, 30, 50, 70)}
    titles = [row["title"] for row in crawl(pages, {"type": "list"}).items]
    numbers = [1, *(first + k for first in (10, 30, 50, 70) for k in range(12))]
    assert sorted(titles) == sorted(map(name, numbers))


def test_a_post_built_like_known_articles_is_one(crawl):
    def post(number, text, day=None):
        day = f'<p class="day">{number} May 2026</p>' if day is None else day
        main = f"""<div class="post"><h1>{name(number)}</h1>{day}<div class="text">{text}</div></div>"""
        return FRAME.format(title=name(number), main=main)

    long = "".join(f"<p>{name(n)}. {PROSE * 4}</p>" for n in range(6))
    short = post(1, "<p>We are closed on Monday, and open again on Tuesday.</p>")
    assert not ArticleStrategy().run(short)
    pages = {"/a/1": short} | {f"/a/{number}": post(number, long) for number in range(10, 15)}
    pages["/gone"] = post(2, "<p>This page does not exist.</p>", day="")
    bodies = {item["title"]: item["body"] for item in crawl(pages, {"type": "article"}).items}
    assert bodies[name(1)].endswith("We are closed on Monday, and open again on Tuesday.")
    assert name(2) not in bodies


def test_the_templates_are_stored_and_frozen_learns_none(crawl, project):
    frozen = PRODUCT | {"frozen": True}
    assert prices(crawl(half_sure(range(16)), frozen)) == true_prices(range(10, 16))
    assert not list(project.state.glob("schemas/*/*/*.json"))
    crawl(half_sure(range(10, 16)))
    [path] = project.state.glob("schemas/default/*/template-*.json")
    before = path.read_text()
    assert [field["name"] for field in json.loads(before)["fields"]] == ["name", "price"]
    assert prices(crawl(half_sure(range(16)), frozen)) == true_prices(range(16))
    assert path.read_text() == before


def test_a_fixture_is_read_with_the_stored_templates(crawl, project, site):
    crawl(half_sure(range(16)))
    assert project.scrapy("save-fixture", site.url + "/p/1").code == 0
    [saved] = project.root.glob("**/records.json*")
    assert "11.50" in saved.read_text()
    assert project.scrapy("check-fixtures").code == 0


@pytest.mark.parametrize("options", [(), ("--type", "product")])
def test_the_command_learns_too(project, site, options):
    site.pages = half_sure(range(16))
    lines = project.scrapy("extract", *site.urls(), *options).out.splitlines()
    assert {row["name"]: row["price"] for row in map(json.loads, lines)} == true_prices(range(16))


def test_the_detail_pages_of_a_list_teach_each_other(project, site):
    site.pages = {"/c": category(range(16))} | half_sure(range(16))
    strategy = {"type": "list", "fields": ["url"], "detail": PRODUCT}
    assert prices(project.crawl([site.url + "/c"], strategy)) == true_prices(range(16))


def test_a_site_with_no_template_stores_nothing(crawl, project):
    assert not crawl({"/c/2": category([2, 3, 4]), "/c/5": category([5, 6, 7])}).items
    assert not (project.state / "schemas").exists()


def test_with_no_asyncio_each_page_is_read_alone(crawl):
    reactor = "twisted.internet.selectreactor.SelectReactor"
    result = crawl(half_sure(range(16)), TWISTED_REACTOR=reactor, FORCE_CRAWLER_PROCESS=True)
    assert prices(result) == true_prices(range(10, 16))


@pytest.mark.parametrize("text", ["Save £14.95", "£4.95 per month", "£4.95 kwa mwezi"])
def test_another_kind_of_sum_in_the_usual_place_is_no_price(crawl, text):
    page = product(1, is_sure=False, sums=f'<b class="x1">{text}</b>')
    assert prices(crawl({"/p/1": page} | half_sure(range(10, 15)))).get(name(1)) is None


@pytest.mark.parametrize("text", ["£4.95</b><i>kwa mwezi</i>", "£4.95/kk</b>"])
def test_a_sum_with_a_new_caption_settles_nothing(crawl, text):
    page = product(1, sums=f'<b class="x1">{text}')
    page = page.replace("Picked by hand.", f"Tin: £30.20{APART}")
    result = crawl({"/p/1": page} | half_sure(range(10, 15)))
    assert prices(result)[name(1)] is None
    assert [line["field"] for line in result.rejects] == ["price"]


def test_a_placeholder_in_the_usual_place_is_no_code(crawl):
    def page(number, code):
        return product(number).replace("Keep it dry.", f'SKU: <span class="sku">{code}</span>')

    pages = {f"/p/{n}": page(n, f"T-{n}7" if n > 1 else "N/A") for n in (1, *range(10, 15))}
    codes = {item["name"]: item["sku"] for item in crawl(pages, {"type": "product"}).items}
    assert (codes[name(1)], codes[name(10)]) == (None, "T-107")


def test_a_product_whose_own_box_is_built_like_a_card_is_kept(crawl):
    offer = {"@type": "Offer", "price": "11.50", "priceCurrency": "GBP"}
    data = script({"@type": "Product", "name": name(1), "offers": offer})
    box = card(1).replace("/p/1", "/brands/ito").replace(name(1), "By Ito Tea Gardens")
    page = FRAME.format(title=name(1), main=f"<h1>{name(1)}</h1>{box}{data}")
    assert prices(crawl({"/c/2": category([2, 3, 4]), "/p/1": page})) == true_prices([1])


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_form_or_a_callbacks_own_item_never_comes_twice(project, site, method):
    site.pages = half_sure(range(16))
    body = f"""
    async def start(self):
        for url in self.start_urls:
            yield scrapy.Request(url, method={method!r})

    async def parse(self, response):
        await extract(response)
        if response.request.method == "GET":
            yield {{"seen": response.url}}
    """
    project.spider(site.urls(), body)
    result = project.crawl(None, PRODUCT, CONCURRENT_REQUESTS=1, SCRAPER_SLOT_MAX_ACTIVE_SIZE=3000)
    assert result.rejects
    assert sorted(site.hits) == sorted(site.pages)


def test_a_sold_out_page_with_no_price_is_a_product_and_a_notice_is_none(crawl):
    pages = {
        "/p/1": product(1, is_sure=False, sums='<b class="x1">Sold out</b>'),
        "/p/2": product(2, is_sure=False, sums='<b class="x1">Write to us</b>'),
    }
    assert not ProductStrategy().run(pages["/p/1"])
    items = crawl(pages | half_sure(range(10, 15)), {"type": "product"}).items
    assert {item["name"]: item["in_stock"] for item in items if not item["price"]} == {
        name(1): False
    }


def test_an_empty_category_gives_no_side_panel(crawl):
    band = '<li><a href="/by/{0}">From £{0}.00 up</a> <i>({0} items)</i></li>'.format
    panel = f"<ul>{band(10)}{band(20)}</ul>"
    empty = category([1], panel).replace(card(1), "<p>Nothing here yet.</p>")
    assert ListStrategy().run(Page(empty, "http://x/"))
    pages = {"/c/1": empty} | {f"/c/{n}": category(range(n, n + 9), panel) for n in (10, 20, 30)}
    result = crawl(pages, {"type": "list"})
    assert len(result.items) == 27
    assert ["an empty list" in line["reason"] for line in result.rejects] == [True]
