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
