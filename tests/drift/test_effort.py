"""The dear parts of a page are built once, however often learning and the checks ask for them."""

import asyncio
from collections import Counter

import pytest
from scrapy.settings import Settings

from scrapy_extract import AutoStrategy, LLMStrategy, Page
from scrapy_extract.context import Context
from scrapy_extract.page import structure
from scrapy_extract.page.index import PageIndex
from scrapy_extract.selectors.tree import Tree
from tests.support.nursery import FIELDS, URL, detail, plant

PAGES = 8


@pytest.fixture
def built(monkeypatch):
    counts = Counter()

    def count(holder, name):
        function = getattr(holder, name)

        def counted(*arguments, **options):
            counts[holder.__name__] += 1
            return function(*arguments, **options)

        monkeypatch.setattr(holder, name, counted)

    count(PageIndex, "__init__")
    count(Tree, "__init__")
    count(structure, "_content")
    return counts


def test_auto_indexes_and_walks_each_page_once(tmp_path, built, monkeypatch):
    strategy, asked = AutoStrategy(fields=FIELDS, many=False), []

    async def always_right(self, page, only=None):
        asked.append(page.url)
        return [plant(int(page.url.rpartition("/")[2]))]

    monkeypatch.setattr(LLMStrategy, "read", always_right)
    strategy.context = Context(Settings({"EXTRACT_DIR": tmp_path, "EXTRACT_LLM_MODEL": "any"}))

    async def crawl():
        pages = (Page(detail(plant(n)), f"{URL}/plant/{n}") for n in range(PAGES))
        return [record["code"] for page in pages for record in await strategy.arun(page)]

    assert asyncio.run(crawl()) == [plant(n)["code"] for n in range(PAGES)]
    assert 0 < len(asked) < PAGES
    assert list(built.values()) == [PAGES] * 3
