"""The add-on leaves alone what is not its own, and works with Scrapy's other commands."""

import gzip
import shutil
import subprocess
import sys

import pytest

from tests.support.pages import BY_MODEL, BY_SCHEMA, PRODUCTS, products, sentences
from tests.support.project import read_csv

OWN_ITEMS = """
def parse(self, response):
    yield {"tags": ["x", "y"], "text": "- Must hold a licence", "Unit price": {"a": None}}
    yield {"text": b"=1", "late": datetime(2026, 3, 5, 12, tzinfo=timezone.utc)}
"""
ROUTED = {"EXTRACT_STRATEGIES": {"p": BY_SCHEMA}, "EXTRACT_ROUTES": {"/p$": "p"}}
GZIP = {"format": "csv", "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}


def feeds_of(project, site, settings, body, saved=""):
    """Crawl, and return the bytes of a feed in each format."""
    site.pages = {"/": products(1)}
    project.spider(site.urls(), body, imports="from datetime import datetime, timezone")
    folder = project.root / "feeds"
    shutil.rmtree(folder, ignore_errors=True)
    project.write("feeds/out.csv", saved)
    feeds = {f"feeds/out.{kind}": {"format": kind} for kind in ("csv", "json", "jsonl", "xml")}
    project.configure(FEEDS=feeds | {"feeds/out.gz": GZIP}, **settings)
    assert "ERROR" not in project.scrapy("crawl", "test", feed=False).log
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    return files | {"out.gz": gzip.decompress(files["out.gz"])}


def test_a_spider_with_no_strategy_has_scrapys_own_feeds(project, site):
    body, saved = OWN_ITEMS.replace('b"=1"', '"=1"'), "text,tags\r\nold,z\r\n"
    without = feeds_of(project, site, {"ADDONS": {}}, body, saved)
    assert feeds_of(project, site, {}, body, saved) == without


@pytest.mark.parametrize("more", [{}, {"FEED_EXPORT_FIELDS": {"text": "=Text", "tags": "Tags"}}])
def test_a_spider_that_extracts_nothing_has_scrapys_own_rows(project, site, more):
    body = OWN_ITEMS.replace('b"=1", "late"', '"=1", "tags"')
    without = feeds_of(project, site, {"ADDONS": {}} | more, body)
    assert feeds_of(project, site, ROUTED | more, body) == without


def test_a_spider_that_extracts_nothing_keeps_the_columns_that_scrapy_drops(project, site):
    body = OWN_ITEMS.replace('b"=1"', '"=1"')
    assert feeds_of(project, site, ROUTED, body, "text,tags\r\nold,z\r\n")[
        "out.csv"
    ].splitlines() == [
        b"text,tags,Unit price,late",
        b"old,z,,",
        b"- Must hold a licence,\"x,y\",{'a': None},",
        b"=1,,,2026-03-05 12:00:00+00:00",
    ]


@pytest.mark.parametrize("reactor", [{}, {"TWISTED_REACTOR": None}], ids=["asyncio", "twisted"])
@pytest.mark.parametrize("saved", ["", "name\r\nOld\r\n"])
def test_in_a_mixed_feed_only_extracted_cells_are_guarded(project, site, saved, reactor):
    site.pages = {"/": "<p>Links</p>", "/p": '<p class="p"><b>=A1</b></p>'}
    body = """
        def parse(self, response):
            yield {"own": "=B1", "tags": ["x", "y"]}
            yield response.follow("/p")
    """
    project.spider([f"{site.url}/"], body)
    project.write(
        "shop/copy.py",
        "class Copy:\n    async def process_item(self, item):\n        return dict(item)",
    )
    project.write("out.csv", saved)
    feeds = {"out.csv": {"format": "csv"}, "out.gz": GZIP}
    project.configure(FEEDS=feeds, ITEM_PIPELINES={"shop.copy.Copy": 300}, **ROUTED, **reactor)
    project.scrapy("crawl", "test", feed=False)
    unzipped = project.write(
        "unzipped.csv", gzip.decompress((project.root / "out.gz").read_bytes())
    )
    own = {"own": "=B1", "tags": "x,y"}
    for path, earlier in (
        (project.root / "out.csv", [{"name": "Old"}] * bool(saved)),
        (unzipped, []),
    ):
        rows = [{key: cell for key, cell in row.items() if cell} for row in read_csv(path)]
        assert rows == [*earlier, own, own, {"name": "'=A1"}]


SCRIPT = """
import csv, gc, logging, sys
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

def state():
    names = ("asyncio", "twisted", "scrapy.crawler", "openai", "httpx2", "httpcore2")
    loggers = [(it.level, len(it.filters)) for it in map(logging.getLogger, names)]
    return loggers, csv.field_size_limit(), gc.isenabled(), gc.get_threshold()

import openai
process = AsyncCrawlerProcess({settings})
before = state()
for strategy in ({model}, {{"type": "shema"}}):
    own = {{"name": "own", "start_urls": {urls}, "custom_settings": {{"EXTRACT_STRATEGY": strategy}}}}
    process.crawl(type("Own", (Spider,), own))
process.start()
sys.exit(state() != before and f"{{before}} became {{state()}}")
"""


def test_the_process_is_left_as_it_was(project, site, model):
    site.pages = {"/": sentences(1)}
    project.write("out.csv", "a\r\n1\r\n")
    settings = model.settings | {
        "ADDONS": {"scrapy_extract.Addon": 500},
        "FEEDS": {"out.csv": {"format": "csv"}},
        "TELNETCONSOLE_ENABLED": False,
    }
    script = SCRIPT.format(settings=settings, model=BY_MODEL, urls=site.urls())
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True)
    assert read_csv(project.root / "out.csv")[1]["name"] == "Widget 1"


@pytest.mark.parametrize(
    "body",
    [
        "",
        "def parse(self, response):\n    pass",
        "async def parse(self, response):\n    return await extract(response)",
    ],
)
def test_parse_shows_the_records_and_leaves_the_last_crawl_alone(project, site, body):
    site.pages = {"/": products(1, 1)}
    project.spider([], body)
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA | {"unique": ["name"]})
    result = project.scrapy(
        "parse", f"{site.url}/", "--spider", "test", "--nocolour", "--pipelines"
    )
    assert result.out.count("'name': 'Widget 1'") == 2
    assert not list(project.state.glob("**/*"))


def test_parse_without_a_strategy_is_scrapys_own(project, site):
    site.pages = {"/": products(1)}
    project.spider([], "def parse(self, response):\n    yield {'own': 1}")
    assert (
        "[{'own': 1}]"
        in project.scrapy("parse", f"{site.url}/", "--spider", "test", "--nocolour").out
    )


@pytest.mark.parametrize(
    ("start", "end", "count", "code"),
    [
        ("", "pass", 2, 0),
        ("", "pass", 3, 1),
        ("", "1 / 0", 2, 1),
        ("async ", "return await extract(response)", 2, 0),
    ],
)
def test_contracts_see_the_records(project, site, start, end, count, code):
    site.pages = {"/": products(1, 2)}
    body = f"""
        {start}def parse(self, response):
            '''
            @url {site.url}/
            @returns items {count} {count}
            @scrapes name price
            '''
            {end}
    """
    project.spider([], body)
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA)
    result = project.scrapy("check")
    assert result.code == code
    assert code or "Ran 2 contracts" in result.log


def test_the_shell_runs_a_strategy_and_asks_no_model_by_itself(project, site, model):
    site.pages, project.forks = {"/": products(1)}, False
    project.configure(EXTRACT_STRATEGY=BY_MODEL, **model.settings)
    package = "__import__('scrapy_extract')"
    code = f"{package}.SchemaStrategy({PRODUCTS}).run(response), {package}.LLMStrategy(fields='name').run(response)"
    result = project.scrapy("shell", f"{site.url}/", "-c", code)
    assert result.out.strip() == "([{'name': 'Widget 1', 'price': '$11'}], [{'name': 'Widget 1'}])"
    assert len(model.calls) == 1


def test_the_start_names_the_processors_that_are_not_applied(project, site):
    site.pages = {"/": products(1)}
    item = """
        import scrapy

        class Product(scrapy.Item):
            name = scrapy.Field(output_processor=str.upper)
            price = scrapy.Field()
    """
    project.write("shop/items.py", item)
    result = project.crawl(site.urls(), BY_SCHEMA | {"item": "shop.items.Product"})
    assert "the input and output processors of Product (name) are not applied" in result.log


def test_a_spider_that_extracts_late_loses_no_column_and_guards_a_copied_record(project, site):
    site.pages = {"/": "<p>Links</p>", "/p": '<p class="p"><b>=A1</b></p>'}
    body = """
        def parse(self, response):
            if response.url.endswith("/"):
                yield from [{"a": 1}, {"a": 2, "late": 3}, response.follow("/p")]
    """
    middleware = """
        from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

        class Copy(BaseSpiderMiddleware):
            def get_processed_item(self, item, response):
                return {**item}
    """
    project.spider([f"{site.url}/"], body)
    project.write("shop/copy.py", middleware)
    project.crawl(None, None, "-o", "out.csv", SPIDER_MIDDLEWARES={"shop.copy.Copy": 500}, **ROUTED)
    assert (project.root / "out.csv").read_text().split() == [
        "a,late,name,price",
        "1,,,",
        "2,3,,",
        ",,'=A1,",
    ]
