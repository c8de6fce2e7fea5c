import gzip

import pytest

from tests.support.servers import Answer

TITLES = {
    "type": "schema",
    "schema": {"baseSelector": "h2", "fields": [{"name": "title"}]},
    "site": True,
}


def sitemap(urls, tag="urlset", entry="url"):
    return f"<{tag}>{''.join(f'<{entry}><loc>{url}</loc></{entry}>' for url in urls)}</{tag}>"


def index(urls):
    return sitemap(urls, "sitemapindex", "sitemap")


def crawl(project, site, files, **settings):
    site.pages = {
        "/": '<a href="/linked">Tea</a>',
        "/linked": "<h2>Linked</h2>",
        "/mapped": "<h2>Mapped</h2>",
        "/robots.txt": f"Sitemap: /odd.xml\nSitemap: {site.url}/sound.txt",
        "/sound.txt": f"{site.url}/mapped\nhttps://other.invalid/page\n{site.url}/?add-to-cart=1",
        **files,
    }
    result = project.crawl([site.url], TITLES, **settings)
    assert {"Linked", "Mapped"} <= {item["title"] for item in result.items}
    assert "/?add-to-cart=1" not in site.hits
    return result


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda url: sitemap(f"{url}/p/{n}" for n in range(50_001)), "50,000 entries"),
        (lambda _: gzip.compress(b"<urlset>" + b" " * 53_000_000, 1), "50 MB"),
        (lambda _: Answer("<urlset>", headers={"Content-Length": 53_000_000}), "50 MB"),
    ],
    ids=["entries", "packed", "announced"],
)
def test_an_oversized_sitemap_is_refused_and_the_rest_goes_on(project, site, body, reason):
    answer = body(site.url)
    if isinstance(answer, bytes):
        answer = Answer(answer, kind="application/gzip")
    [line] = crawl(project, site, {"/odd.xml": answer}).rejects
    assert (line["kind"], line["url"]) == ("more", f"{site.url}/odd.xml")
    assert reason in line["reason"]
    assert project.scrapy("check-crawl", "test").code == 1


@pytest.mark.parametrize(
    "packed",
    [
        lambda xml: gzip.compress(xml[:20]) + gzip.compress(xml[20:]),
        lambda xml: gzip.compress(xml) + b"<!-- cached -->",
        lambda xml: gzip.compress(xml)[:-8] + bytes(8),
    ],
    ids=["two parts", "comment", "wrong sum"],
)
def test_a_packed_sitemap_is_read_as_far_as_it_is_sound(project, site, packed):
    answer = Answer(packed(sitemap([f"{site.url}/more"]).encode()), kind="application/gzip")
    result = crawl(project, site, {"/odd.xml": answer, "/more": "<h2>More</h2>"})
    assert ({"title": "More"} in result.items, result.rejects) == (True, [])


def test_a_retry_of_robots_txt_ends_and_its_sitemaps_pages_obey_it(project, site):
    crawl_settings = {"ROBOTSTXT_OBEY": True, "RETRY_TIMES": 1}
    site.pages = {"/": "<h2>Home</h2>", "/robots.txt": Answer("", 503)}
    project.crawl([site.url], TITLES, **crawl_settings)
    answers = iter([Answer("", 503)])
    rules = Answer("User-agent: *\nDisallow: /no\nSitemap: /map.xml", kind="text/plain")
    site.pages = {
        "/robots.txt": lambda: next(answers, rules),
        "/map.xml": sitemap([f"{site.url}/no", f"{site.url}/yes"]),
        "/yes": "<h2>Yes</h2>",
    }
    assert project.crawl(None, None, "-sEXTRACT_RETRY=1").items == [{"title": "Yes"}]
    assert "/no" not in site.hits


def test_indexes_that_are_nested_without_end_are_refused(project, site):
    files = {
        f"/{n}.xml": index(f"{site.url}/{n * 4 + step}.xml" for step in range(4))
        for n in range(1, 2000)
    }
    result = crawl(project, site, files | {"/odd.xml": files["/1.xml"]})
    assert {line["reason"] for line in result.rejects} == {
        "the sitemap is refused, as its indexes are nested without end"
    }
    assert len(site.hits) < 70


def test_a_named_sitemap_that_is_missing_is_listed_and_a_guessed_one_is_not(project, site):
    result = crawl(project, site, {"/sitemap.xml": Answer("No", 403)})
    assert [(line["kind"], line["url"]) for line in result.rejects] == [
        ("empty", f"{site.url}/odd.xml")
    ]


def test_a_long_sitemap_is_read_to_its_end_and_never_reaches_the_callback(project, site):
    pages = {f"/p/{n}": f"<h2>Tea {n}</h2>" for n in range(230)}
    site.pages = pages | {"/": "Hello", "/sitemap.xml": sitemap(site.url + it for it in pages)}
    project.spider([site.url], "def parse(self, response):\n    yield {'seen': response.url}")
    items = project.crawl(None, TITLES).items
    assert sum("title" in item for item in items) == len(pages)
    assert not any("sitemap" in item.get("seen", "") for item in items)


@pytest.mark.parametrize("meta", [{"download_maxsize": 900}, {"download_maxsize": 0}, {}])
def test_a_sitemaps_pages_have_the_size_limit_of_the_start_request(project, site, meta):
    site.pages = {
        "/": "Hello",
        "/sitemap.xml": index([f"{site.url}/long.xml"]),
        "/long.xml": sitemap([f"{site.url}/mapped"] * 50),
        "/mapped": "<h2>Mapped</h2>",
    }
    body = f"""
        async def start(self):
            yield scrapy.Request("{site.url}/", meta={meta})

        def parse(self, response):
            print(response.meta.get("download_maxsize"))
    """
    project.spider([], body)
    assert project.crawl(None, TITLES).out.split() == [str(meta.get("download_maxsize"))] * 2
