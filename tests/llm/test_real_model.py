"""Against the real server that EXTRACT_LLM_MODEL, _BASE_URL and _API_KEY name: `make test-model`.

A small model misses values, so these ask that what comes out is right, and that some does.
"""

import os

import pytest

from scrapy_extract import SchemaStrategy, generate_schema
from tests.support.pages import shop_page, shop_pages, truth

pytestmark = pytest.mark.real_model

FIELDS = {"title": "the book's title, from the heading", "isbn": "the ISBN"}


@pytest.fixture
def settings():
    chosen = {name: value for name, value in os.environ.items() if name.startswith("EXTRACT_LLM_")}
    return {"EXTRACT_LLM_TIMEOUT": 600, "EXTRACT_LLM_PARAMS": {"max_tokens": 300}} | chosen


@pytest.mark.parametrize(("kind", "pages"), [("llm", 4), ("auto", 40)])
def test_a_crawl(project, site, settings, kind, pages):
    site.pages = shop_pages(range(1, pages + 1))
    result = project.crawl(
        site.urls(), {"type": kind, "fields": FIELDS, "many": False, "url_field": "url"}, **settings
    )
    right = [
        item
        for item in result.items
        if all(item[name] == truth(int(item["url"].rpartition("/")[2]))[name] for name in FIELDS)
    ]
    print(
        f"\n{kind}: {len(right)} of {pages} right, {result.stats['extract/llm/calls']} calls, {len(result.rejects)} rejects"
    )
    assert result.reason == "finished"
    assert len(right) * 4 >= pages * 3


def test_generate_schema(settings):
    schema = generate_schema(
        [shop_page(n) for n in (1, 2, 3)], FIELDS, many=False, settings=settings
    )
    assert SchemaStrategy(schema).run(shop_page(30)) == [{name: truth(30)[name] for name in FIELDS}]
