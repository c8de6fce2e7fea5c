"""`expect`, `check-crawl` and the signals."""

import pytest

from tests.support.pages import (
    BLOCK_PAGE,
    BY_HAND,
    BY_SCHEMA,
    LISTING,
    PRODUCTS,
    listing,
    names,
    products,
    shop_pages,
)
from tests.support.project import PROXIED
from tests.support.servers import Answer, wait_until

UNPRICED = '<div class="p"><b>Widget 9</b></div>'
QUIET = BY_SCHEMA | {"on_drift": "off"}


@pytest.fixture
def check(project, site):
    def crawl_and_check(pages, strategy=QUIET, *arguments, **settings):
        site.pages = pages
        project.spider(site.urls())
        project.configure(EXTRACT_STRATEGY=strategy, **settings)
        project.scrapy("crawl", "test", feed=False)
        return project.scrapy("check-crawl", "test", *arguments)

    return crawl_and_check


def test_a_sound_crawl_passes_with_dead_links_and_empty_pages(check):
    pages = {"/": products(1, 2), "/about": "<p>About us</p>", "/gone": Answer(status=404)}
    result = check(pages, QUIET | {"expect": {"records": 2, "filled": {"price": 1}}})
    assert result.code == 0
    assert "2 records from 3 requests: 1 with records, 1 empty, 1 skipped" in result.out


@pytest.mark.parametrize(
    ("pages", "options", "settings", "words"),
    [
        ({"/": "<p>None</p>"}, {}, {}, "The crawl gave no record"),
        ({"/": UNPRICED}, {}, {}, "the field 'price' never matched"),
        ({"/": products(1), "/b": BLOCK_PAGE}, {}, {}, "1 of 2 pages failed"),
        ({"/": products(1), "/b": Answer(status=403)}, {}, {}, "1 of 2 pages failed"),
        ({"/": products(1)}, {}, {"CLOSESPIDER_PAGECOUNT": 1}, "'closespider_pagecount'"),
        ({"/": products(1)}, {}, {"FEEDS": {"/dev/full": {"format": "json"}}}, "or feeds"),
        (
            {"/": products(1, 1)},
            {"unique": "name", "expect": {"records": 2}},
            {},
            "1 record, where 2",
        ),
        (
            {"/": products(1) + UNPRICED},
            {"expect": {"filled": {"price": 0.95}}},
            {},
            "in 50% of the",
        ),
        ({"/": products(1)}, {"expect": {"filled": {"cost": 1}}}, {}, "could not start"),
    ],
)
def test_a_poor_crawl_fails(check, pages, options, settings, words):
    result = check(pages, QUIET | options, **settings)
    assert (result.code, words in result.out) == (1, True)


@pytest.mark.parametrize(
    ("link", "limit", "code"), [("http://other.example/2", None, 1), ("/2", 1, 0)]
)
def test_a_short_crawl_fails_unless_its_own_limit_cut_it(project, site, link, limit, code):
    site.pages = {"/": f'{products(1, 2)}<a href="{link}">On</a>'}
    strategy = QUIET | {"next": "a", "max_pages": limit}
    result = project.crawl(site.urls(), strategy)
    assert [(it["kind"], it["field"]) for it in result.rejects] == [("more", limit and "max_pages")]
    assert "stopped short in 1 place" in result.log
    assert project.scrapy("check-crawl", "test").code == code
    assert project.scrapy("extract", site.url, "--strategy", "default").code == code


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ({"record": 5}, "did you mean 'records'?"),
        ({"filled": {"price": 95}}, "price must be a share from 0 to 1"),
        ({"filled": {"prise": 1}}, "expect: unknown field 'prise'"),
        (500, "expect: it must be a dict"),
    ],
)
def test_a_bad_expectation_stops_the_start(project, site, expect, words):
    result = project.crawl([site.url], BY_SCHEMA | {"expect": expect})
    assert (result.code, words in result.log) == (1, True)


def test_a_list_is_held_to_the_fields_of_its_detail_pages(project, site):
    site.pages = {"/": listing(["/1", "/2"]), "/1": products(1), "/2": UNPRICED}
    strategy = LISTING | {"detail": QUIET, "expect": {"filled": {"name": 1, "price": 1}}}
    log = project.crawl([f"{site.url}/"], strategy).log
    assert (log.count("falls short"), "'price' is filled in 50%" in log) == (1, True)


@pytest.mark.parametrize("on_drift", ["warn", "repair"])
def test_a_drift_fails(check, on_drift):
    pages = shop_pages(range(1, 9)) | shop_pages(range(9, 17), redesigned=True)
    strategy = {"type": "schema", "schema": BY_HAND, "on_drift": on_drift}
    assert "a drift was found on 127.0.0.1" in check(pages, strategy, CONCURRENT_REQUESTS=1).out


def test_a_sharp_fall_from_the_last_whole_crawl_fails(check):
    assert check({"/": products(*range(20))}).code == 0
    assert check({"/": products(*range(15))}).code == 0
    check({"/": products(1)}, CLOSESPIDER_PAGECOUNT=1)
    assert "the records fell from 15 to 5" in check({"/": products(*range(5))}).out
    assert "'price' fell from 100% to 20%" in check({"/": products(1) + UNPRICED * 4}).out
    assert check({"/": products(1)}, QUIET, "--fall", "1").code == 0


def test_one_site_of_many_that_breaks_fails(project, site):
    site.pages = {f"http://shop{n}.example/": products(n) for n in range(10)}
    project.crawl(site.pages, QUIET, env={"SITE": site.url}, **PROXIED)
    site.pages |= {"http://shop3.example/": UNPRICED, "http://shop4.example/": "<p>None</p>"}
    project.crawl(env={"SITE": site.url})
    assert set(project.scrapy("check-crawl", "test").out.splitlines()[-3:]) == {
        "2 problems:",
        "- Strategy 'default': on shop3.example, the fill rate of 'price' fell from 100% to 0%.",
        "- Strategy 'default': on shop4.example, the records fell from 1 to 0.",
    }


def test_a_retry_completes_the_crawl_before_it(project, site, check):
    pages = {f"/{n}": products(n) for n in range(10)}
    strategy = QUIET | {"expect": {"records": 9}}
    check(pages, strategy)
    assert check(pages | {"/3": Answer(status=403)}, strategy).code == 1
    assert project.scrapy("check-crawl", "test", "--failed", "0.1").code == 0
    result = check(pages, strategy, EXTRACT_RETRY=True)
    assert (result.code, "10 records from 10 requests" in result.out) == (0, True)


def test_a_crawl_that_was_killed_or_never_ran_fails(project, site, check):
    assert "no crawl of 'test' is recorded" in project.scrapy("check-crawl", "test").log
    check({"/": products(1)})
    site.delay = 2
    running = project.start("crawl", "test")
    wait_until(lambda: len(site.hits) == 2)
    running.process.kill()
    running.wait()
    assert "has not closed" in project.scrapy("check-crawl", "test").out


def test_the_spiders_own_folder_is_read_and_a_newer_file_is_left(project, site):
    site.pages = {"/": products(1)}
    project.spider(site.urls(), "custom_settings = {'EXTRACT_DIR': 'own'}")
    project.crawl(None, {"type": "schema", "schema": PRODUCTS})
    assert project.scrapy("check-crawl", "test").code == 0
    path = project.write("own/test/health.json", '{"version": 99}')
    assert "from a newer scrapy-extract" in project.crawl().log
    assert (project.scrapy("check-crawl", "test").code, path.read_text()) == (1, '{"version": 99}')


def test_the_signals(project, site):
    site.pages = shop_pages(range(1, 9)) | shop_pages(range(9, 17), redesigned=True)
    body = """
        @classmethod
        def from_crawler(cls, crawler):
            spider = super().from_crawler(crawler)
            for name in ("rejected", "drift_detected", "schema_repaired"):
                crawler.signals.connect(getattr(spider, name), getattr(signals, name))
            return spider

        def rejected(self, reject, strategy, url, spider):
            print("rejected", reject.kind, strategy, url[-5:], spider.name)

        def drift_detected(self, url, message):
            print("drift", url[-7:], "has changed" in message)

        def schema_repaired(self, old, new):
            print("repair", old["fields"] != new["fields"])
    """
    project.spider(
        [f"{site.url}/gone", *site.urls()], body, imports="from scrapy_extract import signals"
    )
    strategy = {"type": "schema", "schema": BY_HAND, "on_drift": "repair"}
    lines = project.crawl(None, strategy, CONCURRENT_REQUESTS=1).out.splitlines()
    assert lines == ["rejected empty default /gone test", "drift /book/9 True", "repair True"]


def test_a_site_that_is_no_longer_reached_fails(project, site):
    site.pages = {f"http://shop{n}.example/": products(*range(5)) for n in range(3)}
    for urls in (list(site.pages), list(site.pages)[1:]):
        project.crawl(urls, QUIET, env={"SITE": site.url}, **PROXIED)
    assert (
        "on shop0.example, the records fell from 5 to 0"
        in project.scrapy("check-crawl", "test").out
    )


def test_no_retry_mends_a_crawl_whose_start_was_cut_short(project, site):
    site.pages = {"/": products(1)}
    project.spider(
        [], f"async def start(self):\n    yield scrapy.Request('{site.url}/')\n    1 / 0"
    )
    project.crawl(None, QUIET)
    assert project.scrapy("check-crawl", "test").code == 1
    project.crawl(None, QUIET, EXTRACT_RETRY=True)
    assert "pages that no retry can fetch" in project.scrapy("check-crawl", "test").out


@pytest.mark.parametrize("fault", [Answer(status=403), "<p>Boom</p>"])
def test_a_page_of_links_that_fails_is_a_problem_until_it_is_retried(project, site, fault):
    site.pages = {"/a": fault, "/b": listing(["/p/2"]), "/p/1": products(1), "/p/2": products(2)}
    body = "def parse(self, response):\n    assert 'Boom' not in response.text\n    yield from response.follow_all(css='a')"
    project.spider(site.urls()[:2], body)
    project.crawl(EXTRACT_STRATEGIES={"p": QUIET}, EXTRACT_ROUTES={"/p/": "p"})
    assert "Following links: 1 of 2 pages failed" in project.scrapy("check-crawl", "test").out
    site.pages["/a"] = listing(["/p/1", "/p/2"])
    assert names(project.crawl(None, None, "-sEXTRACT_RETRY=1").items) == [1]
    assert project.scrapy("check-crawl", "test").code == 0


def test_items_that_a_later_pipeline_drops_do_not_meet_the_expectation(project, check):
    drop = "from scrapy.exceptions import DropItem\nclass Drop:\n    def process_item(self, item):\n        if '1' in item['name']:\n            raise DropItem('no')\n        return item"
    project.write("shop/drop.py", drop)
    result = check(
        {"/": products(1, 2, 3)},
        QUIET | {"expect": {"records": 3}},
        ITEM_PIPELINES={"shop.drop.Drop": 300},
    )
    assert "2 records, where 3 are expected" in result.out


def test_an_old_crawl_and_a_misspelt_setting_fail(project, check):
    assert check({"/": products(1)}, QUIET, "--hours", "1").code == 0
    assert "No crawl has started" in project.scrapy("check-crawl", "test", "--hours", "0").out
    project.crawl(None, None, "-sEXTRACT_STRATEGYY=1")
    assert "could not start" in project.scrapy("check-crawl", "test").out
