"""A spider that closes early lists all that it has not fetched, and a retry fetches that."""

import pytest

from tests.support.pages import BY_SCHEMA, names, products
from tests.support.shop import listing

CLOSING = """
    from scrapy.exceptions import CloseSpider

    class AtTheThird:
        def process_request(self, request):
            if request.url.endswith("/3"):
                raise CloseSpider("enough")
"""


def start(site, numbers, then=""):
    return f"""
        async def start(self):
            for n in {numbers}:
                yield scrapy.Request(f"{site.url}/{{n}}")
            {then}
    """


def test_start_requests_that_were_never_sent_are_retried(project, site):
    site.pages = {f"/{n}": products(n) for n in range(80)}
    site.delay = 0.05
    project.spider(site.urls())
    first = project.crawl(None, BY_SCHEMA, "-sCLOSESPIDER_ITEMCOUNT=1")
    assert len(first.items) == 80 - len(first.rejects) < 80
    assert names(first.items + project.crawl(None, None, "-sEXTRACT_RETRY=1").items) == [*range(80)]
    assert project.scrapy("check-crawl", "test").code == 0


@pytest.mark.parametrize("then", ["await asyncio.sleep(3600)", "raise OSError"])
def test_a_start_that_waits_or_fails_lets_the_spider_close_and_fails_the_check(project, site, then):
    site.pages = {f"/{n}": products(n) for n in range(40)}
    project.spider([], start(site, "range(40)", then), imports="import asyncio")
    first = project.crawl(None, BY_SCHEMA, "-sCLOSESPIDER_ITEMCOUNT=1")
    assert len(first.items) + len(first.rejects) == 40
    project.crawl(None, None, "-sEXTRACT_RETRY=1")
    assert "no retry can fetch" in project.scrapy("check-crawl", "test").out


def test_a_row_whose_download_closes_the_spider_is_not_lost(project, site):
    """Scrapy calls no errback for it, just as for the downloads that a forced stop cancels."""
    site.pages = {"/": listing(1, 2, 3, 4)} | {f"/p/{n}": products(n) for n in range(1, 5)}
    project.write("shop/closing.py", CLOSING)
    strategy = {"type": "list", "detail": BY_SCHEMA}
    closing = {"shop.closing.AtTheThird": 500}
    first = project.crawl(site.urls()[:1], strategy, DOWNLOADER_MIDDLEWARES=closing)
    assert f"{site.url}/p/3" in [line["url"] for line in first.rejects]
    retry = project.crawl(None, strategy, EXTRACT_RETRY=True)
    assert names(first.items + retry.items) == [1, 2, 3, 4]


def test_start_requests_that_a_filter_would_drop_are_not_retried(project, site):
    site.pages = {f"/{n}": products(n) for n in range(40)}
    middleware = """
        class NoThirty:
            async def process_start(self, start):
                async for request in start:
                    if not request.url.endswith("/30"):
                        yield request
    """
    project.write("shop/filters.py", middleware)
    project.spider([], start(site, "[*range(40)] * 3"))
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, SPIDER_MIDDLEWARES={"shop.filters.NoThirty": 500})
    first = project.crawl(None, None, "-sCLOSESPIDER_ITEMCOUNT=1")
    retry = project.crawl(None, None, "-sEXTRACT_RETRY=1")
    assert names(first.items + retry.items) == [n for n in range(40) if n != 30]


def test_a_job_ends_though_its_only_start_request_left_is_barred(project, site):
    links = "".join(f'<a href="/{n}">Tea</a>' for n in range(1, 9))
    site.pages = {f"/{n}": links * (not n) + products(n) for n in range(9)}
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /no"
    body = "def parse(self, response):\n    return response.follow_all(css='a')"
    project.spider([f"{site.url}/0", f"{site.url}/no"], body)
    project.configure(
        EXTRACT_STRATEGY=BY_SCHEMA, ROBOTSTXT_OBEY=True, JOBDIR="job", CONCURRENT_REQUESTS=1
    )
    first = project.crawl(None, None, "-sCLOSESPIDER_ITEMCOUNT=1")
    assert names(first.items + project.crawl().items) == [*range(9)]
    assert "closed with the reason" not in project.scrapy("check-crawl", "test").out
