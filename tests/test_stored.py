"""What each stored format version wrote, kept in tests/stored, still opens whole."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from scrapy_extract import SchemaStrategy
from scrapy_extract.store.local import LocalStore
from tests.pages import BY_MODEL, names, sentences, shop_page, shop_pages, truth
from tests.servers import read_book

STORED = Path(__file__).parent / "stored"
HOST = "http://shop.example"
UNIQUE = BY_MODEL | {"unique": ["name"]}
AUTO = {"type": "auto", "fields": ["title", "isbn"], "many": False}
# Stored state names its site, so the loopback server stands in for one with a lasting name.
PROXY = """
import os

class ToLoopback:
    def process_request(self, request, spider=None):
        request.meta["proxy"] = os.environ["SITE"]
"""


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def stored(request, project):
    shutil.copytree(request.param / "extract", project.state)
    shutil.copytree(request.param / "job", project.root / "job")


@pytest.fixture
def crawl(project, site, model):
    def run(pages, strategy, **settings):
        site.pages = {HOST + path: page for path, page in pages.items()}
        project.write("shop/proxy.py", PROXY)
        return project.crawl(
            site.pages,
            strategy,
            env={"SITE": site.url},
            DOWNLOADER_MIDDLEWARES={"shop.proxy.ToLoopback": 700},
            **model.settings | settings,
        )

    return run


@pytest.mark.usefixtures("stored")
class TestStored:
    def test_a_learned_schema(self, project, crawl, model):
        model.script = read_book
        result = crawl(shop_pages(range(31, 41)), AUTO)
        assert sorted(item["isbn"] for item in result.items) == sorted(
            truth(n)["isbn"] for n in range(31, 41)
        )
        assert len(model.calls) == 1  # the audit of the first page
        [path] = project.state.glob("schemas/*/*/*.json")
        assert SchemaStrategy(path).run(shop_page(50))[0]["title"] == truth(50)["title"]

    def test_the_reply_cache(self, project):
        with closing(sqlite3.connect(project.state / "cache.sqlite3")) as database:
            replies = dict(database.execute("SELECT key, value FROM entries"))
        with closing(LocalStore(project.state)) as store:
            assert {key: store.get(key) for key in replies} == replies
        assert any("Widget 1" in reply for reply in replies.values())

    def test_a_job_owes_its_failed_page_and_knows_its_keys(self, crawl):
        pages = {f"/{n}": sentences(n, 99) for n in (1, 2)}
        assert names(crawl(pages, UNIQUE, JOBDIR="job").items) == [2]

    def test_the_rejects_name_the_page_to_retry(self, crawl):
        pages = {f"/{n}": sentences(n) for n in (1, 2)}
        assert names(crawl(pages, UNIQUE, EXTRACT_RETRY=True).items) == [2]
