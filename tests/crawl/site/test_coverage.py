"""What a crawl of a site could not get is in the rejects."""

import json

import pytest

from tests.support.servers import Answer, Site
from tests.support.shop import listing

SITE = {"type": "product", "site": True}


def product(number):
    return f'<h1>Tea number {number}</h1><p class="price">£5.50</p><button>Add to cart</button>'


def shop(**pages):
    return {f"/p/{n}": product(n) for n in range(1, 9)} | pages


def lines(result):
    return [(line["kind"], line["reason"]) for line in result.rejects if line["kind"] != "value"]


DEAD = ("empty", "not fetched: HTTP 404")
CUT = listing(5, 6, 7, 8).partition("Tea number 7")[0]


def check(project):
    return project.scrapy("check-crawl", "test").code


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (CUT, [("page", "its download broke off")]),
        ("", [("page", "it is blank")]),
        (Answer("No", 404), [DEAD, ("more", "the next page was not fetched: HTTP 404")]),
    ],
    ids=["cut", "blank", "dead"],
)
def test_a_next_page_that_is_missing(project, site, answer, expected):
    home = listing(1, 2, 3, 4, onward="/?page=2") + '<a href="/orders">Orders</a>'
    site.pages = shop(**{"/": home, "/?page=2": answer, "/orders": Answer("Who?", 401)})
    assert (lines(project.crawl([site.url], SITE)), check(project)) == (expected, 1)


def test_a_retry_completes_a_list_that_was_cut_off(project, site):
    site.pages = shop(**{"/": listing(1, 2, 3, 4, onward="/?page=2"), "/?page=2": CUT})
    first = project.crawl([site.url], SITE)
    site.pages["/?page=2"] = listing(5, 6, 7, 8)
    second = project.crawl(None, None, "-sEXTRACT_RETRY=1")
    assert (len(first.items + second.items), check(project)) == (8, 0)


def test_each_list_that_ends_too_soon_is_short_and_no_other(project, site):
    def rows(start, count=4, onward=None, after=""):
        numbers = range(start, start + count)
        site.pages |= {f"/p/{n}": product(n) for n in numbers}
        return listing(*numbers, onward=onward).replace("</ul>", f"</ul>{after}")

    lists = {
        "/barred": rows(10, onward="?page=2"),
        "/numbered": rows(20, onward="?page=2", after='<a href="?page=3">3</a>'),
        "/numbered?page=2": rows(24, onward="?page=3"),
        "/button": rows(30, after="<button>Load more</button>"),
        "/emptied": rows(40, onward="?page=2", after="<p>Showing 4 of 8</p>"),
        "/emptied?page=2": "<html><h1>Teas</h1><p>Something went wrong.</p></html>",
        "/past": rows(50, onward="?page=2"),
        "/past?page=2": rows(54, 3, onward="?page=3"),
        "/counted": rows(60, onward="?page=2", after="<p>Showing 4 of 4</p>"),
        "/script": rows(70, after='<button data-url="/more?page=2">Load more</button>'),
    }
    site.pages |= lists | {
        "/": "".join(f'<a href="{path}">{path}</a>' for path in lists if "?" not in path),
        "/more?page=2": "",
        "/robots.txt": "User-agent: *\nDisallow: /barred?",
    }
    result = project.crawl([site.url], SITE, ROBOTSTXT_OBEY=True)
    failed = (it["url"] for it in result.rejects if it["kind"] in ("more", "page"))
    assert sorted(url.removeprefix(site.url) for url in failed) == [
        "/barred?page=2",
        "/button",
        "/emptied?page=2",
        "/numbered?page=3",
    ]


@pytest.mark.parametrize("address", ['data-url="/more?page=2"', ""])
def test_load_more_is_followed_or_reported(project, site, address):
    more = f'</ul><p>Showing 4 of 8</p><button class="load-more" {address}>Load more</button>'
    rows = Answer(json.dumps({"html": listing(5, 6, 7, 8)}), kind="application/json")
    site.pages = shop(**{"/": listing(1, 2, 3, 4).replace("</ul>", more), "/more?page=2": rows})
    result = project.crawl([site.url], SITE)
    assert len(result.items) == (8 if address else 4)
    assert [kind for kind, _ in lines(result)] == ([] if address else ["more"])


def test_rows_with_odd_addresses(project, site):
    rows = [(n, f"/p/tea-{n // 2}?variant={40_000_000 + n}") for n in range(12)]
    rows += [(12, "/p/node.js"), (13, "/p/vote"), (14, "/zoom/14.jpg")]
    site.pages = {"/": listing(*rows)} | {url: product(n) for n, url in rows}
    result = project.crawl([site.url], SITE)
    assert len(result.items) == 13
    assert lines(result) == [("empty", "not fetched: its link may act")]


def test_a_cut_off_sitemap_and_the_depth_limit(project, site):
    cut = f"<urlset><url><loc>{site.url}/p/8</loc></url><url><lo"
    teas = listing(1, 2, 3, 4, onward="/teas?page=2")
    site.pages = shop(**{"/": '<a href="/teas">Teas</a>', "/teas": teas, "/sitemap.xml": cut})
    assert set(lines(project.crawl([site.url], SITE, DEPTH_LIMIT=1))) == {
        ("more", "the sitemap is cut off"),
        ("more", "DEPTH_LIMIT was reached"),
    }


def test_a_start_page_that_leads_to_another_site(project, site):
    with Site(shop(**{"/": listing(1, 2, 3, 4)})) as other:
        target = other.url.replace("127.0.0.1", "localhost")
        site.pages = {"/": Answer(status=302, headers={"Location": target})}
        result = project.crawl([site.url], SITE)
    assert other.hits == ["/"]
    assert ("more", "the start page is redirected to another site") in lines(result)


def test_each_region_gets_the_whole_site(project, site):
    site.pages = shop(**{"/": listing(1, 2, 3, 4)})
    start = """
    async def start(self):
        for region in ("uk", "us"):
            yield scrapy.Request(self.start_urls[0], headers={"X-Region": region}, dont_filter=True)
    """
    project.spider([site.url], start)
    assert len(project.crawl(None, SITE).items) == 8
