"""A retry or a resumed job is the same crawl, and what is owed stays owed."""

import shutil
import sqlite3
import stat
from contextlib import closing, contextmanager
from threading import Event

import pytest

from tests.support.pages import BY_SCHEMA, LISTING, listing, names, products
from tests.support.servers import Answer, Site, wait_until

QUIET = BY_SCHEMA | {"on_drift": "off"}
JOINED = LISTING | {"detail": QUIET}
REFUSED = Answer(status=403)
RETRY = "-sEXTRACT_RETRY=1"
BY_ARGUMENT = "def __init__(self, urls=''):\n    self.start_urls = urls.split()"
#: No file may grow past this many bytes.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


class Regions(Site):
    """The list /10 sets the region 10, in which /p/1 is the product 11."""

    def __init__(self):
        super().__init__()
        self.is_down, self.attributes = True, ""

    def answer(self, request):
        if not request.path.startswith("/p/"):
            cookie = f"region={request.path[1:]}; Path=/{self.attributes}"
            return Answer(listing(["/p/1", "/p/2"]), headers={"Set-Cookie": cookie})
        if self.is_down:
            return REFUSED
        region = request.headers.get("Cookie", "region=90").removeprefix("region=")
        return Answer(products(int(region) + int(request.path[3:])))


@pytest.fixture
def regions():
    with Regions() as site:
        yield site


def retry(project):
    return project.crawl(None, None, RETRY)


def check(project, *arguments):
    return project.scrapy("check-crawl", "test", *arguments)


@contextmanager
def held_at(project, site, path, *arguments):
    """Start a crawl, and keep it waiting for a page."""
    release, page, asked = Event(), site.pages[path], site.hits.count(path)
    site.pages[path] = lambda: release.wait(240) and page
    running = project.start("crawl", "test", *arguments)
    try:
        wait_until(lambda: site.hits.count(path) > asked)
        yield running
    finally:
        site.pages[path] = page
        release.set()


@pytest.mark.parametrize("settings", [{}, {"JOBDIR": "job"}], ids=["retry", "job"])
def test_each_jar_is_restored(project, regions, settings):
    body = f"""
        async def start(self):
            yield scrapy.Request("{regions.url}/10")
            yield scrapy.Request("{regions.url}/20", meta={{"cookiejar": ("de", 1)}})
    """
    project.spider([], body)
    project.crawl(None, JOINED, **settings)
    regions.is_down = False
    second = project.crawl() if settings else retry(project)
    assert (names(second.items), check(project).code) == ([11, 12, 21, 22], 0)
    assert stat.S_IMODE((project.state / "test/owed.sqlite3").stat().st_mode) == 0o600


def test_a_jobs_queue_has_its_cookies_after_another_crawl(project, regions):
    regions.is_down = False
    body = f"""
        async def start(self):
            yield scrapy.Request("{regions.url}/10", meta={{"extract": False}})

        def parse(self, response):
            if response.url.endswith("/10"):
                self.crawler.engine.pause()
                yield from response.follow_all(css="a")
                raise scrapy.exceptions.CloseSpider
    """
    project.spider([], body)
    assert project.crawl(None, QUIET, "-sJOBDIR=job").items == []
    project.crawl()
    assert names(project.crawl(None, None, "-sJOBDIR=job").items) == [11, 12]


def test_a_jar_that_changes_its_region_gives_each_page_its_own(project, regions):
    body = f"""
        async def start(self):
            yield scrapy.Request("{regions.url}/10")
            while self.crawler.stats.get_value("extract/default.detail/rejected") != 2:
                await asyncio.sleep(0.01)
            yield scrapy.Request("{regions.url}/20")
    """
    project.spider([], body, imports="import asyncio")
    project.crawl(None, JOINED)
    regions.is_down = False
    assert names(retry(project).items) == [11, 12, 21, 22]


def test_a_cookie_outlasts_its_expiry(project, regions):
    regions.attributes = "; Max-Age=3600"
    project.crawl([f"{regions.url}/10"], JOINED)
    regions.is_down = False
    project.spider([], imports="import time; now = time.time; time.time = lambda: now() + 86400")
    assert names(retry(project).items) == [11, 12]


def test_a_job_says_when_its_file_is_gone(project, regions):
    project.crawl([f"{regions.url}/10"], JOINED, JOBDIR="job")
    shutil.rmtree(project.state)
    assert "cookies and failed pages are lost" in project.crawl().log
    assert "pages that no retry can fetch" in check(project).out


def test_a_retry_does_not_pass_when_its_file_is_gone(project, site):
    site.pages = {"/1": products(1), "/2": REFUSED}
    project.crawl(site.urls(), QUIET)
    (project.state / "test/owed.sqlite3").unlink()
    assert "not in owed.sqlite3" in retry(project).rejects[0]["reason"]
    assert check(project).code == 1


def test_a_killed_retry_loses_nothing_and_owes_nothing_twice(project, site):
    site.pages = {"/0": products(0), "/list": REFUSED, "/1": REFUSED, "/2": REFUSED}
    body = "def parse(self, response):\n    yield from response.follow_all(css='a')"
    project.spider(site.urls(), body)
    project.crawl(None, QUIET)
    site.pages |= {"/list": listing(["/0", "/3", "/4"]), "/3": REFUSED, "/4": products(4)}
    site.pages["/2"] = products(2)
    with held_at(project, site, "/4", RETRY) as running:
        wait_until(lambda: len([it for it in project.rejects() if it["kind"] == "page"]) == 5)
        running.process.kill()
        running.wait()
    assert check(project).code == 1
    site.pages |= {"/1": products(1), "/3": products(3)}
    assert (names(retry(project).items), check(project).code) == ([1, 2, 3, 4], 0)
    assert retry(project).items == []


def test_a_page_that_cannot_be_written_down_is_a_gap(project, site):
    site.pages = {"/1": products(1), "/2": REFUSED}
    body = f"""
        async def start(self):
            for url in {site.urls()}:
                yield scrapy.Request(url, meta={{"note": "x" * 200_000}})
    """
    project.spider([], body, imports=FULL_DISK.format(100_000))
    assert "no retry can be complete" in project.crawl(None, QUIET).log
    project.spider([])
    retry(project)
    assert "pages that no retry can fetch" in check(project).out


def test_a_retry_whose_feed_is_not_stored_leaves_its_pages_owed(project, site):
    site.pages = {"/1": REFUSED}
    project.crawl(site.urls(), QUIET)
    site.pages["/1"] = products(1)
    project.scrapy("crawl", "test", RETRY, "-o", "/dev/full:jsonl", feed=False)
    assert names(retry(project).items) == [1]


def test_a_page_whose_callback_is_gone_stays_owed(project, site):
    site.pages = {"/1": products(1), "/2": REFUSED}
    body = f"""
        async def start(self):
            for url in {site.urls()}:
                yield scrapy.Request(url, self.read)

        def read(self, response):
            pass
    """
    project.spider([], body)
    project.crawl(None, QUIET)
    site.pages["/2"] = products(2)
    project.spider([])
    assert "cannot be rebuilt" in retry(project).log
    assert "still owes 1 page" in check(project).out
    project.spider([], body)
    assert (names(retry(project).items), check(project).code) == ([2], 0)


def test_a_new_crawl_takes_the_place_of_the_last(project, site):
    site.pages = {"/1": REFUSED}
    project.crawl(site.urls(), QUIET)
    site.pages["/1"] = products(1)
    assert "still owed pages: 1" in project.crawl().log
    assert (retry(project).items, check(project).code) == ([], 0)


def test_the_pages_of_all_workers_stay_owed_with_their_own_cookies(project, site, regions):
    site.pages = {"/": listing(["/1"]), "/1": products(1)}
    project.spider([], BY_ARGUMENT)
    project.configure(EXTRACT_STRATEGY=JOINED)
    with held_at(project, site, "/", f"-aurls={site.url}/") as last_to_close:
        for region in (10, 20):
            project.crawl(None, None, f"-aurls={regions.url}/{region}")
        regions.is_down = False
        early = retry(project)
    last_to_close.wait()
    assert (early.items, "another run is under way" in early.log) == ([], True)
    assert "still owes 4 pages" in check(project).out
    assert (names(retry(project).items), check(project).code) == ([11, 12, 21, 22], 0)


def test_a_worker_that_was_killed_fails_the_check(project, site):
    site.pages = {"/1": products(1), "/2": products(2)}
    project.spider([], BY_ARGUMENT)
    project.configure(EXTRACT_STRATEGY=QUIET)
    with held_at(project, site, "/1", f"-aurls={site.url}/1") as running:
        project.crawl(None, None, f"-aurls={site.url}/2")
        running.process.kill()
        running.wait()
    assert "Another run in this folder has not closed" in check(project).out


def test_a_newer_file_is_left_as_it_is(project, site):
    site.pages = {"/1": products(1)}
    path = project.write(".scrapy/extract/test/owed.sqlite3", "")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before, result = path.read_bytes(), project.crawl(site.urls(), QUIET)
    assert (names(result.items), path.read_bytes()) == ([1], before)
    assert "from a newer scrapy-extract" in result.log


def test_a_retry_takes_the_settings_as_they_are_now(project, site):
    def answer(request):
        is_welcome = (request.headers["User-Agent"], request.headers["Accept"]) == ("new", "*/*")
        return Answer(products(1)) if is_welcome else REFUSED

    site.answer = answer
    project.crawl([site.url], QUIET)
    mended = {"USER_AGENT": "new", "DEFAULT_REQUEST_HEADERS": {"Accept": "*/*"}}
    assert names(project.crawl(None, QUIET, RETRY, **mended).items) == [1]


def test_a_next_page_finds_the_environments_proxy_anew(project, site):
    first, second = f"{site.url}/1", f"{site.url}/2"
    with (
        Site({first: products(1) + '<a rel="next" href="/2">Next</a>', second: REFUSED}) as old,
        Site({second: products(2)}) as new,
    ):
        project.crawl([first], QUIET | {"next": True}, env={"http_proxy": old.url, "no_proxy": ""})
        result = project.crawl(None, None, RETRY, env={"http_proxy": new.url, "no_proxy": ""})
    assert (names(result.items), site.hits) == ([2], [])


def test_keys_in_addresses_are_retried_and_written_nowhere(project, site):
    links = ["/1?sid=hunter22a8d9", "/2;jsessionid=hunter22?to=%2Fa%3Ftoken%3Dhunter22"]
    site.pages = {"/?api_key=hunter22": listing([*links, "/3?key=hunter22"])}
    site.pages |= {links[0]: REFUSED, links[1]: "<h1>Are you a robot?</h1><p class=captcha>"}
    first = project.crawl(site.urls()[:1], JOINED, EXTRACT_REPORT="report.html")
    own_log = [line for line in first.log.splitlines() if "[scrapy_extract" in line]
    report = (project.root / "report.html").read_text()
    assert (len(first.rejects), "hunter22" in f"{first.rejects}{own_log}{report}") == (3, False)
    site.pages |= {link: products(n) for n, link in enumerate(links, 1)}
    assert names(retry(project).items) == [1, 2]
