"""What a crawl of a site could not get is in the rejects."""

import json
from hashlib import md5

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
        site.pages.update({f"/p/{n}": product(n) for n in numbers})
        return listing(*numbers, onward=onward).replace("</ul>", f"</ul>{after}")

    lists = {
        "/barred": rows(10, onward="?page=2"),
        "/numbered": rows(20, onward="?page=2", after='<a href="?page=3">3</a>'),
        "/numbered?page=2": rows(24, onward="?page=3"),
        "/button": rows(30, after="<button>Load more</button>"),
        "/emptied": rows(40, onward="?page=2", after="<p>Showing 4 of 8</p>"),
        "/emptied?page=2": "<html><h1>Teas</h1><p>Something went wrong.</p></html>",
        "/one": rows(80, onward="?page=2", after="<p>Showing 4 of 5</p>"),
        "/one?page=2": listing(10),
        "/men": rows(90, after='<a href="/men/shoes">Shoes</a>'),
        "/women": rows(100, after='<a href="/women/shoes">Shoes</a>'),
        "/past": rows(50, onward="?page=2"),
        "/past?page=2": rows(54, 3, onward="?page=3"),
        "/counted": rows(60, onward="?page=2", after="<p>Showing 4 of 4</p>"),
        "/script": rows(70, after='<button data-url="/more?page=2">Load more</button>'),
    }
    site.pages |= lists | {
        "/": "".join(f'<a href="{path}">{path}</a>' for path in lists if "?" not in path),
        "/men/shoes": rows(110, onward="?page=2"),
        "/women/shoes": rows(120, onward="?page=2"),
        "/more?page=2": "",
        "/robots.txt": "User-agent: *\nDisallow: /barred?",
    }
    result = project.crawl([site.url], SITE, ROBOTSTXT_OBEY=True)
    failed = (it["url"] for it in result.rejects if it["kind"] in ("more", "page"))
    assert sorted(url.removeprefix(site.url) for url in failed) == [
        "/barred?page=2",
        "/button",
        "/emptied?page=2",
        "/men/shoes?page=2",
        "/numbered?page=3",
        "/women/shoes?page=2",
    ]


SITEMAP = "<urlset>{}</urlset>".format(
    "".join(f"<url><loc>@/p/{n}</loc></url>" for n in range(1, 9))
)


@pytest.mark.parametrize(
    ("second", "sitemap", "products", "is_short"),
    [
        ((5, 1, 6, 7), "", 7, True),
        ((5, 1, 6, 7), SITEMAP, 8, False),
        ((4, 5, 6, 7, 8), "", 8, False),
        ((5, 2, 6, 7, 8), "", 8, False),
        ((5, 6, 7, 8, 4), "", 8, False),
    ],
    ids=["shuffled", "in a sitemap", "pushed down", "pinned", "pinned last"],
)
def test_a_list_that_changes_its_order(project, site, second, sitemap, products, is_short):
    site.pages = shop(**{"/": listing(1, 2, 3, 4, onward="/?page=2"), "/?page=2": listing(*second)})
    site.pages |= {"/sitemap.xml": sitemap.replace("@", site.url)} if sitemap else {}
    result = project.crawl([site.url], SITE)
    assert (len(result.items), check(project)) == (products, is_short)
    assert ["order changed" in reason for _, reason in lines(result)] == [True] * is_short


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


def test_a_switch_that_the_session_keeps_is_reported(project, site):
    def answer(request):
        site.hits.append(request.path)
        if request.path == "/":
            home = listing(1, 2, 3, 4) + '<a href="/w">Saksa</a>'
            return Answer(home, headers={"Set-Cookie": "s=0a1b2c3d4e5f6a7b"})
        page = shop(**{"/w": listing(5, 6, 7, 8)}).get(request.path, "")
        return Answer(page.replace("£", "€") if "/w" in site.hits else page, 200 if page else 404)

    site.answer = answer
    result = project.crawl([site.url], SITE | {"fields": ["name", "price"]}, CONCURRENT_REQUESTS=1)
    assert [it["raw"] for it in result.rejects if it["kind"] == "more"] == ["EUR"]
    assert check(project) == 1


@pytest.mark.parametrize("forms", [["/{}"], ["/{}", "/share/{}"]], ids=["one name", "two shapes"])
def test_a_site_that_invents_pages_ends(project, site, forms):
    def answer(request):
        site.hits.append(request.path)
        name = md5(request.path.encode()).hexdigest()
        link = f'<a href="{forms[request.path.count("/") % len(forms)].format(name)}">Share</a>'
        return Answer(shop().get(request.path, listing(1, 2, 3, 4) + link))

    site.answer = answer
    result = project.crawl([site.url], SITE, CLOSESPIDER_PAGECOUNT=200)
    assert (result.reason, len(result.items)) == ("finished", 4)
    assert "links skipped" in result.log


@pytest.mark.parametrize("module", ["paging", "site.frontier"])
def test_a_pager_that_invents_rows_ends_and_is_short(project, site, module):
    def answer(request):
        page = int(request.path.partition("=")[2] or 1)
        rows = listing(*range(page * 4, page * 4 + 4), onward=f"/?page={page + 1}")
        return (
            Answer(rows) if request.path[:2] in ("/", "/?") else Answer(product(request.path[3:]))
        )

    site.answer = answer
    project.spider(
        [site.url], imports=f"import scrapy_extract.crawl.{module} as m; m._MOST_PAGES = 9"
    )
    result = project.crawl(None, {"type": "list", "next": True} if module == "paging" else SITE)
    assert ("more", "it has over 9 pages and may be endless; set max_pages") in lines(result)
    assert (result.reason, check(project)) == ("finished", 1)


def test_links_of_one_shape_do_not_pile_up_in_the_queue(project, site):
    site.pages = {f"/p/{n}": f'{product(n)}<a href="/print/{n}">Print</a>' for n in range(40)}
    site.pages["/"] = listing(*range(20), onward="/?page=2")
    site.pages["/?page=2"] = listing(*range(20, 40))
    patch = "from scrapy_extract.crawl.site import shapes; shapes._MOST_WAITING = 5"
    project.spider([site.url], imports=patch)
    # Each page is done with before the next is fetched, so the order is the queue's alone.
    in_turn = {"CONCURRENT_REQUESTS": 1, "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 1}
    assert len(project.crawl(None, SITE | {"frozen": True}, **in_turn).items) == 40
    assert any(hit.startswith("/print/") for hit in site.hits[: site.hits.index("/?page=2")])


def test_a_double_names_the_first_address(project, site):
    page = product(1).replace("</h1>", '</h1><p>SKU: <span itemprop="sku">TEA-001</span></p>')
    site.pages = {"/": '<a href="/a">A</a>', "/a": page + '<a href="/b">B</a>', "/b": page}
    [double] = project.crawl([site.url], SITE).rejects
    assert {double["url"], double["raw"]["first_seen_at"]} == {f"{site.url}/a", f"{site.url}/b"}


def test_max_pages_is_named_as_the_cause_of_no_record(project, site):
    site.pages = shop(**{"/": '<a href="/teas">Teas</a>', "/teas": listing(1, 2, 3, 4)})
    log = project.crawl([site.url], SITE | {"max_pages": 2}).log
    assert "max_pages was reached before any page gave a record" in log
    assert "NEVER MATCHED" not in log


def test_each_region_gets_the_whole_site(project, site):
    site.pages = shop(**{"/": listing(1, 2, 3, 4)})
    start = """
    async def start(self):
        for region in ("uk", "us"):
            yield scrapy.Request(self.start_urls[0], headers={"X-Region": region}, dont_filter=True)
    """
    project.spider([site.url], start)
    assert len(project.crawl(None, SITE).items) == 8


@pytest.mark.parametrize(
    ("more", "strategy", "is_short"),
    [
        ({}, SITE, True),
        ({"/sitemap.xml": "<urlset><url><loc>@/p/1</loc></url></urlset>"}, SITE, True),
        ({"/sitemap.xml": SITEMAP}, SITE | {"type": "list"}, True),
        (
            {"/?page=3": listing(7, 1, 8).replace("</ul>", "</ul><p>Showing 6-8 of 8</p>")},
            SITE,
            False,
        ),
    ],
    ids=[
        "a row of the first page",
        "a stale sitemap",
        "rows and a sitemap",
        "the total is reached",
    ],
)
def test_what_makes_up_for_a_shuffled_list(project, site, more, strategy, is_short):
    lists = {
        "/": listing(1, 2, 3, onward="/?page=2"),
        "/?page=2": listing(4, 5, 6, onward="/?page=3"),
    }
    pages = shop(**lists, **{"/?page=3": listing(7, 1, 9), "/p/9": product(9)}) | more
    site.pages = {path: page.replace("@", site.url) for path, page in pages.items()}
    reasons = [reason for _, reason in lines(project.crawl([site.url], strategy))]
    assert any("order changed" in reason for reason in reasons) == is_short
