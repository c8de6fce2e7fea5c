"""Each undocumented part of Scrapy that the package uses still works as it is used."""

import asyncio
import inspect
import json
from io import BytesIO
from types import SimpleNamespace
from unittest import TestResult as ContractResults

import pytest
from scrapy import Request, Spider
from scrapy.contracts import ContractsManager
from scrapy.contracts.default import ReturnsContract, UrlContract
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exporters import JsonLinesItemExporter
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import Settings
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider

from scrapy_extract import scrapy_internals as internals
from tests.support.servers import Answer

URL = "http://shop.example/"
COMMAND = """
    from scrapy.commands import ScrapyCommand
    from scrapy_extract.scrapy_internals import *

    {}
"""
IMPORTS = "from scrapy_extract.scrapy_internals import *"


def run_own_command(project, source, *arguments):
    project.write("shop/commands/__init__.py", "")
    project.write("shop/commands/own.py", COMMAND.format(source.strip()))
    project.configure(COMMANDS_MODULE="shop.commands")
    return project.scrapy("own", *arguments)


def test_is_for_sitemap():
    spider = SitemapSpider.from_crawler(Crawler(SitemapSpider), "s", sitemap_urls=[URL])

    async def first_request():
        return await anext(spider.start())

    assert internals.is_for_sitemap(asyncio.run(first_request()))
    assert not internals.is_for_sitemap(Request(URL))


def test_notes_of_download(project, site):
    site.pages = {f"{URL}{name}": Answer(status=302, headers={"Location": "/to"}) for name in "ab"}
    site.pages[f"{URL}to"] = "<p>"
    body = f"""
        async def start(self):
            own = {{"download_slot": "slow", "proxy": "{site.url}"}}
            yield scrapy.Request("{URL}a", dont_filter=True)
            yield scrapy.Request("{URL}b", dont_filter=True, meta=own)

        def parse(self, response):
            keys, headers = notes_of_download(response.request)
            left = response.meta.keys() - {{*keys, "depth", "download_timeout", "is_start_request"}}
            print(*sorted(left), "Proxy-Authorization" in headers)
    """
    project.spider([], body, imports="from scrapy_extract.scrapy_internals import *")
    proxy = site.url.replace("://", "://jo:made-up@")
    assert sorted(project.crawl(env={"http_proxy": proxy}).out.splitlines()) == [
        "download_slot proxy redirect_reasons redirect_urls False",
        "redirect_reasons redirect_urls True",
    ]


def test_copy_cookies_and_restore_cookies(project, site):
    site.pages = {"/": Answer("<p>", headers={"Set-Cookie": "region=uk; HttpOnly"}), "/2": "<p>"}
    body = """
        def parse(self, response):
            own = copy_cookies(self.crawler, response.request)
            print(copy_cookies(self.crawler).items() <= own.items())
            moved = {("other", domain): copies for (_, domain), copies in own.items()}
            restore_cookies(self.crawler, moved | dict.fromkeys(own, []))
            for jar in (None, "other"):
                yield response.follow("/2", self.show, meta={"cookiejar": jar}, dont_filter=True)

        def show(self, response):
            print(response.meta["cookiejar"], response.request.headers.get("Cookie"))
    """
    project.spider(site.urls()[:1], body, imports="from scrapy_extract.scrapy_internals import *")
    assert set(project.crawl().out.splitlines()) == {"True", "None None", "other b'region=uk'"}


def test_is_offsite(project, site):
    site.pages = {"/": "<p>"}
    body = """
        allowed_domains = ["127.0.0.1"]

        def parse(self, response):
            away = scrapy.Request("http://localhost/")
            requests = response.follow("/2"), away, away.replace(dont_filter=True)
            yield {"offsite": [is_offsite(self.crawler, request) for request in requests]}
    """
    project.spider(site.urls(), body, imports=IMPORTS)
    assert project.crawl().items == [{"offsite": [False, True, False]}]


def test_skip_duplicate_filter_and_restore_offsite_filter(project, site):
    site.pages = {"/": "<p>", "/2": "<p>"}
    body = """
        allowed_domains = ["127.0.0.1"]

        def parse(self, response):
            self.crawler.signals.connect(skip_duplicate_filter, scrapy.signals.request_scheduled)
            away = response.urljoin("/away").replace("127.0.0.1", "localhost")
            yield from response.follow_all(["/2", "/2"], self.end)
            yield scrapy.Request(away, self.end, dont_filter=True)

        def end(self, response):
            pass
    """
    middleware = f"""
        {IMPORTS}

        class Restore:
            def process_request(self, request):
                restore_offsite_filter(request)
    """
    project.write("shop/restore.py", middleware)
    project.spider(site.urls()[:1], body, imports=IMPORTS)
    project.crawl(DOWNLOADER_MIDDLEWARES={"shop.restore.Restore": 40})
    assert site.hits == ["/", "/2", "/2"]


def test_default_callback():
    class Links(CrawlSpider):
        name, rules = "links", [Rule(LinkExtractor())]

    async def output():
        spider = Links.from_crawler(Crawler(Links))
        response = HtmlResponse(URL, body=b"<a href=/2>2</a>")
        return [request.url async for request in internals.default_callback(spider)(response)]

    assert asyncio.run(output()) == [f"{URL}2"]
    assert internals.default_callback(plain := Spider("plain")) == plain.parse


def test_mutable_copy():
    frozen = Settings({"A": 1}).frozencopy()
    copied = internals.mutable_copy(frozen)
    copied.set("A", 2)
    assert (frozen["A"], copied["A"]) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("crawl test", None),
        ("parse {} --spider test", "parse"),
        ("check", "check"),
        ("fetch {} --spider test", "fetch"),
    ],
)
def test_command_of(project, site, arguments, named):
    site.pages = {"/": "<p>"}
    body = f"""
        def parse(self, response):
            '@url {site.url}/'

        def closed(self, reason):
            print("command:", command_of(self.crawler))
    """
    project.spider([], body, imports=IMPORTS)
    assert f"command: {named}" in project.scrapy(*arguments.format(site.url + "/").split()).out


@pytest.mark.parametrize(("body", "has_failed"), [("", False), ("__init__ = None", True)])
def test_has_failed_to_start(project, body, has_failed):
    command = """
    class Own(ScrapyCommand):
        def short_desc(self):
            return ""

        def run(self, args, opts):
            self.crawler_process.crawl("test")
            self.crawler_process.start()
            print(has_failed_to_start(self.crawler_process))
    """
    project.spider([], body)
    assert run_own_command(project, command).out == f"{has_failed}\n"


@pytest.mark.parametrize("reactor", [{}, {"TWISTED_REACTOR": None}], ids=["asyncio", "twisted"])
def test_hide_traceback(project, reactor):
    extension = f"""
        {IMPORTS}

        class Failing:
            def __init__(self):
                hide_traceback(error := ValueError("no start"))
                raise error
    """
    project.write("shop/failing.py", extension)
    result = project.crawl(EXTENSIONS={"shop.failing.Failing": 0}, **reactor)
    assert (result.code, "Traceback" in result.log, "no start" in result.log) == (1, False, False)


def test_parse_command(project, site):
    site.pages = {"/": "<p>"}
    command = """
    class Own(ParseCommand):
        def wrap_spider(self, spider):
            return type("Renamed", (spider,), {"name": "renamed"})

        def wrap_callback(self, crawler, callback):
            return lambda response: [{crawler.spider.name: callback(response)}]
    """
    project.spider([], "def parse(self, response):\n    return 7")
    result = run_own_command(project, command, *site.urls(), "--spider", "test", "--nocolour")
    assert "[{'renamed': 7}]" in result.out


def test_contract_outputs():
    class Checked(Spider):
        name = "checked"

        def parse(self, response):
            """
            @url http://shop.example/
            @returns items 2 2
            """
            return [{"own": 1}]

    async def with_one_more(method, response):
        return [*method(response), {"added": 2}]

    spider, results = Checked(), ContractResults()
    manager = ContractsManager([UrlContract, ReturnsContract])
    outputs = internals.ContractOutputs(spider, with_one_more)
    (request,) = manager.from_spider(spider, results)
    outputs.prepare(request)
    asyncio.run(request.callback(HtmlResponse(URL, request=request)))
    assert (results.testsRun, results.failures, results.errors) == (1, [], [])


def test_writer_options():
    exporter = JsonLinesItemExporter(BytesIO(), encoding="utf-8", sort_keys=True)
    assert json.dumps({"é": 1, "a": 2}, **internals.writer_options(exporter)) == '{"a": 2, "é": 1}'


def test_xml_exporter():
    class Capitals(internals.XmlExporter):
        def prepare_element(self, tag, value):
            return tag.upper(), value

    exporter = Capitals(file := BytesIO())
    exporter.export_item({"a": {"b": 1}})
    assert file.getvalue() == b"<item><A><B>1</B></A></item>"


@pytest.mark.parametrize(("room", "is_full"), [(10**6, False), (1, True)])
def test_requests_under_way(project, site, room, is_full):
    site.pages, site.delay = {"/a": "<p>A</p>"}, 0.1
    body = """
    async def parse(self, response):
        if response.url.endswith("/a"):
            self.crawler.engine.crawl(scrapy.Request(response.urljoin("/b")))
            await asyncio.sleep(0.05)
            requests, is_full = requests_under_way(self.crawler)
            yield {"paths": sorted(it.url[-2:] for it in requests), "is_full": is_full}
    """
    project.spider(site.urls(), body, imports=f"import asyncio\n{IMPORTS}")
    project.configure(SCRAPER_SLOT_MAX_ACTIVE_SIZE=room)
    paths = ["/a"] if is_full else ["/a", "/b"]
    assert project.crawl().items == [{"paths": paths, "is_full": is_full}]


def test_rest_of_start():
    async def start():
        yield 1
        yield 2
        await asyncio.sleep(60)
        yield 3

    async def rest():
        crawler = Crawler(Spider)
        crawler.engine = SimpleNamespace(_start=start())
        return list(internals.rest_of_start(crawler))

    assert asyncio.run(rest()) == [1, 2]
    assert "self._start = await" in inspect.getsource(ExecutionEngine)
