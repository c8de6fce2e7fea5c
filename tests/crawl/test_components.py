"""The add-on and its components, through real crawls."""

import json

import pytest

from tests.support.pages import BY_SCHEMA, PRODUCTS, names, products
from tests.support.servers import Answer

TITLES = {"type": "schema", "schema": {"baseSelector": "html", "fields": [{"name": "text"}]}}


def test_a_spider_needs_no_callback(project, site):
    site.pages = {
        "/1": products(1, 2),
        "/2": '<p class="p"><b>Widget 3</b></p>',
        "/3": "<p>None</p>",
    }
    result = project.crawl(site.urls(), BY_SCHEMA)
    assert names(result.items) == [1, 2, 3]
    assert {"name": "Widget 3", "price": None} in result.items
    expected = {
        "pages": 3,
        "empty_pages": 1,
        "records": 3,
        "rejected": 1,
        "filled/name": 3,
        "filled/price": 2,
    }
    assert {key: result.stats[f"extract/default/{key}"] for key in expected} == expected
    assert "3 records from 3 pages (1 empty). Filled: name 100%, price 66%" in result.log
    assert "3 requests: 2 with records, 1 empty" in result.log
    assert "ERROR" not in result.log


def test_settings_come_from_the_spider_or_the_command_line(project, site):
    site.pages = {"/": products(1)}
    project.write("schemas/p.json", PRODUCTS)
    strategy = {"type": "schema", "schema": "schemas/p.json"}
    project.spider(site.urls(), f"custom_settings = {{'EXTRACT_STRATEGY': {strategy}}}")
    assert names(project.scrapy("crawl", "test", cwd=project.root / "shop").items) == [1]
    project.spider(site.urls())
    options = [
        f"-sEXTRACT_STRATEGIES={json.dumps({'p': strategy})}",
        '-sEXTRACT_ROUTES={".": "p"}',
        "-sITEM_PIPELINES={}",
    ]
    assert names(project.scrapy("crawl", "test", *options).items) == [1]


@pytest.mark.parametrize(
    "settings",
    [{"TWISTED_REACTOR": None}, {"TWISTED_REACTOR_ENABLED": False}],
    ids=["twisted", "none"],
)
def test_it_runs_under_other_reactors(project, site, settings):
    site.pages = {"/": products(1)}
    assert names(project.crawl(site.urls(), BY_SCHEMA, **settings).items) == [1]


def test_meta_then_the_final_url_then_the_default_choose(project, site):
    site.pages = {f"/{name}": products(1) for name in ("meta/p", "off/p", "p", "other", "typo")}
    site.pages["/moved"] = Answer(status=302, headers={"Location": "/p"})
    wishes = {"meta/p": "default", "off/p": False, "moved": None, "other": None, "typo": "prodcts"}
    project.spider(
        [],
        f"""
        async def start(self):
            for path, wish in {wishes}.items():
                yield scrapy.Request("{site.url}/" + path, meta={{"extract": wish}})
        """,
    )
    result = project.crawl(
        None, TITLES, EXTRACT_STRATEGIES={"products": BY_SCHEMA}, EXTRACT_ROUTES={"/p$": "products"}
    )
    assert (result.stats["extract/default/pages"], result.stats["extract/products/pages"]) == (2, 1)
    assert "did you mean 'products'" in result.rejects[0]["reason"]


def test_records_follow_the_callback_unless_it_extracts_itself(project, site):
    site.pages = {"/1": products(1), "/2": products(2, 3)}
    project.spider(
        site.urls(),
        """
        async def parse(self, response):
            if response.url.endswith("1"):
                yield {"name": "Callback 0"}
            else:
                yield (await extract(response.replace(url=response.url)))[1]
        """,
    )
    order = [item["name"] for item in project.crawl(None, BY_SCHEMA).items]
    assert sorted(order) == ["Callback 0", "Widget 1", "Widget 3"]
    assert order.index("Callback 0") < order.index("Widget 1")


def test_a_crawl_spider_and_the_http_cache(project, site):
    site.pages = {"/": '<a href="/1">a</a><a href="/2">b</a>', "/1": products(1), "/2": products(2)}
    project.spider([site.url + "/"], "rules = [Rule(LinkExtractor())]", "CrawlSpider")
    for _ in range(2):
        assert names(project.crawl(None, BY_SCHEMA, HTTPCACHE_ENABLED=True).items) == [1, 2]
    assert len(site.hits) == 3


def test_only_pages_are_extracted(project, site):
    paths = ["/page", "/404", "/500", "/a.png", "/mislabelled"]
    site.pages = {
        "/robots.txt": Answer(f"Sitemap: {site.url}/map.xml", kind="text/plain"),
        "/map.xml": Answer(
            "<urlset>"
            + "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in paths)
            + "</urlset>",
            kind="text/xml",
        ),
        "/page": "<p>Page</p>",
        "/500": Answer("<p>Oops</p>", 500),
        "/a.png": Answer(b"\x89PNG\r\n\x1a\n\x00\x01", kind="image/png"),
        "/mislabelled": Answer("%PDF-1.4 text"),
    }
    project.spider(
        [],
        f"sitemap_urls = ['{site.url}/robots.txt']\nhandle_httpstatus_list = [404]",
        "SitemapSpider",
    )
    assert project.crawl(None, TITLES, ROBOTSTXT_OBEY=True, RETRY_ENABLED=False).items == [
        {"text": "Page"}
    ]


def test_a_spider_with_no_strategy_is_untouched(project, site):
    site.pages = {"/": products(1)}
    project.spider(
        site.urls(),
        "def parse(self, response):\n    yield {'a': ['=1', 'b']}\n    raise NotImplementedError",
    )
    result = project.scrapy("crawl", "test", "-o", "out.csv")
    assert (project.root / "out.csv").read_text().split() == ["a", '"=1,b"']
    assert result.stats["spider_exceptions/NotImplementedError"] == 1
    assert not [key for key in result.stats if key.startswith("extract")]
    assert not project.state.exists()


def test_a_users_strategy_gets_the_common_options_and_fails_alone(project, site):
    project.write(
        "shop/lines.py",
        """
        from scrapy_extract import Strategy

        class Lines(Strategy):
            input = "text"

            def run(self, page):
                title, price = page.view("text").splitlines()
                return [{"title": title, "price": price}]
        """,
    )
    site.pages = {
        "/good": "<h1>Shop</h1><main><p>Tin</p><p>£4.50</p></main>",
        "/bad": "<main>Tin</main>",
    }
    result = project.crawl(
        site.urls(), {"type": "shop.lines.Lines", "scope": "main", "item": "shop.items.Book"}
    )
    assert [(item["title"], item["price"]) for item in result.items] == [("Tin", "4.50")]
    assert [(line["kind"], line["url"]) for line in result.rejects] == [("page", f"{site.url}/bad")]


def test_pages_too_big_too_deep_or_lost_to_the_callback_are_reported(project, site):
    site.pages = {
        "/big": products(*range(999)),
        "/deep": products(1) + "<div>" * 3000,
        "/crash": products(2),
        "/fine": products(3),
    }
    project.spider(
        site.urls(), "def parse(self, response):\n    assert 'crash' not in response.url"
    )
    result = project.crawl(None, BY_SCHEMA, EXTRACT_MAX_PAGE_BYTES=20_000)
    assert names(result.items) == [1, 3]
    assert sorted(line["url"].removeprefix(site.url) for line in result.rejects) == [
        "/big",
        "/crash",
        "/deep",
    ]
    assert result.stats["extract/default/failed_pages"] == 3


def test_the_summary_is_loud_about_what_never_matched(project, site):
    site.pages = {"/a": products(1), "/b": products(2)}
    fields = [
        *PRODUCTS["fields"],
        {"name": "stock", "selector": "u", "default": 0},
        {"name": "ad", "selector": "u", "type": "exists"},
    ]
    strategies = {
        "partial": {"type": "schema", "schema": PRODUCTS | {"fields": fields}},
        "blind": {"type": "schema", "schema": PRODUCTS | {"baseSelector": "li"}},
        "idle": BY_SCHEMA,
    }
    result = project.crawl(
        site.urls(),
        EXTRACT_STRATEGIES=strategies,
        EXTRACT_ROUTES={"/a$": "partial", "/b$": "blind"},
    )
    for words in (
        "the field 'stock' NEVER MATCHED",
        "the field 'ad' NEVER",
        "ERROR: Strategy 'blind' NEVER MATCHED",
        "'idle' NEVER MATCHED a page",
    ):
        assert words in result.log


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"EXTRACT_STRATEGEY": BY_SCHEMA},
            "unknown setting EXTRACT_STRATEGEY; did you mean EXTRACT_STRATEGY?",
        ),
        (
            {"EXTRACT_STRATEGY": {"type": "shema"}},
            "EXTRACT_STRATEGY: unknown type 'shema'; did you mean 'schema'?",
        ),
        ({"EXTRACT_STRATEGY": BY_SCHEMA | {"requierd": []}}, "did you mean 'required'?"),
        (
            {"EXTRACT_STRATEGY": BY_SCHEMA | {"unique": ["nme"]}},
            "unique: unknown field 'nme'; did you mean 'name'?",
        ),
        (
            {"EXTRACT_STRATEGY": BY_SCHEMA | {"item": "shop.items.Book"}},
            "field 'name': the Item class lacks it",
        ),
        ({"EXTRACT_STRATEGY": BY_SCHEMA | {"item": "shop.items.Bok"}}, "item: cannot import"),
        (
            {"EXTRACT_STRATEGY": {"type": "schema", "schema": "scrapy.cfg"}},
            "scrapy.cfg is not valid JSON",
        ),
        ({"EXTRACT_STRATEGY": '{"type": '}, "EXTRACT_STRATEGY: the text is not valid JSON"),
        (
            {"EXTRACT_STRATEGIES": {"book": BY_SCHEMA}, "EXTRACT_ROUTES": {"/": "boks"}},
            "EXTRACT_ROUTES: unknown strategy 'boks'; did you mean 'book'?",
        ),
        ({"EXTRACT_STRATEGY": BY_SCHEMA, "EXTRACT_ROUTES": {"/": True}}, "unknown strategy True"),
        ({"EXTRACT_ROUTES": {"/": "book"}}, "EXTRACT_ROUTES: unknown strategy 'book'"),
        (
            {
                "EXTRACT_STRATEGY": BY_SCHEMA,
                "EXTRACT_CHUNK_TOKENS": "many",
                "TWISTED_REACTOR": None,
            },
            "EXTRACT_CHUNK_TOKENS: it must be a whole number",
        ),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_message(project, site, settings, words):
    result = project.crawl([site.url], **settings)
    assert (result.code, site.hits) == (1, [])
    assert result.log.count(words) == 1
    assert "Traceback" not in result.log


def test_heavy_libraries_stay_unloaded_in_a_schema_crawl(project, site):
    site.pages, project.forks = {"/": products(1)}, False
    heavy = {
        "openai",
        "tiktoken",
        "babel",
        "turbohtml",
        "onnxruntime",
        "scipy",
        "redis",
        "jinja2",
        "phonenumbers",
        "genai_prices",
    }
    project.spider(
        site.urls(),
        f"def closed(self, reason):\n    print(sorted({heavy} & set(sys.modules)))",
        imports="import sys",
    )
    assert project.crawl(None, BY_SCHEMA).out.strip() == "[]"


def test_a_response_that_the_callback_retries_is_not_extracted(project, site):
    answers = iter([products(0) + "Loading", products(1)])
    site.pages = {"/": lambda: next(answers)}
    body = """
        def parse(self, response):
            if "Loading" in response.text:
                yield get_retry_request(response.request, spider=self)
    """
    imports = "from scrapy.downloadermiddlewares.retry import get_retry_request"
    project.spider(site.urls(), body, imports=imports)
    assert names(project.crawl(None, BY_SCHEMA).items) == [1]


def test_a_url_that_is_redirected_off_its_route_is_listed(project, site):
    site.pages = {"/p/old": Answer(status=301, headers={"Location": "/new"}), "/new": products(1)}
    routes = {"EXTRACT_STRATEGIES": {"p": BY_SCHEMA}, "EXTRACT_ROUTES": {"/p/": "p"}}
    result = project.crawl([f"{site.url}/p/old"], **routes)
    assert [(it["kind"], it["url"], it["redirected_to"]) for it in result.rejects] == [
        ("empty", f"{site.url}/p/old", f"{site.url}/new")
    ]
