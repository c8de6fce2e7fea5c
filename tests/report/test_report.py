import json

from playwright.sync_api import sync_playwright

from tests.support.days import BY_DETAILS, BY_ROWS, rows_page, tea_page
from tests.support.pages import BY_HAND, BY_SCHEMA, products, shop_pages
from tests.support.project import PROXIED
from tests.support.servers import Answer

MARKUP = "<img src=x onerror=document.title='run'><script>document.title='run'</script>"


def test_the_report_in_a_browser(project, site, chromium):
    site.pages = shop_pages(range(1, 9)) | shop_pages(range(9, 17), redesigned=True)
    site.pages["/book/1"] = site.pages["/book/1"].replace(
        "<h1>", f"<h1>{MARKUP.replace('<', '&lt;')}"
    )
    site.pages["/book/99"] = site.pages["/book/16"]
    strategy = {"type": "schema", "schema": BY_HAND, "on_drift": "repair", "unique": ["isbn"]}
    project.crawl(site.urls(), strategy, EXTRACT_REPORT="report.html", CONCURRENT_REQUESTS=1)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((project.root / "report.html").as_uri())
        text = page.inner_text("body")
        assert (len(requests), page.locator("img, script").count()) == (1, 0)
        assert MARKUP in text
        assert page.get_by_label("Fill rate of price").locator("rect").count() == 17
        assert "a duplicate by isbn" in text
        assert page.locator("tr", has_text="span.amount").locator("td").all_inner_texts() == [
            "price",
            ".price",
            "span.amount",
        ]


def test_the_report_of_a_command_shows_the_models_cost(project, site, model):
    site.pages = {"/": "<p>Widget 1 costs $11</p>"}
    project.configure(
        **model.settings | {"EXTRACT_LLM_MODEL": "gpt-4o", "EXTRACT_TOKENIZER": "estimate"}
    )
    result = project.scrapy(
        "extract",
        site.url + "/",
        "--strategy",
        json.dumps({"type": "llm", "fields": "name,price"}),
        "--report",
        "r.html",
    )
    assert f"${result.stats['extract/llm/cost_usd']:.4f}" in (project.root / "r.html").read_text()


def test_many_sites_are_listed_worst_first(project, site, chromium):
    bodies = {
        "fine": products(1),
        "unpriced": '<p class="p"><b>Widget 2</b></p>',
        "blocked": Answer(status=403),
    }
    site.pages = {f"http://{name}.example/": body for name, body in bodies.items()}
    project.crawl(site.pages, BY_SCHEMA, env={"SITE": site.url}, EXTRACT_REPORT="r.html", **PROXIED)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page()
        page.goto((project.root / "r.html").as_uri())
        rows = [" ".join(it.split()) for it in page.locator(".sites tr").all_inner_texts()]
    assert rows[1:] == [
        "blocked.example 0% 1 0 1 not fetched.",
        "unpriced.example 50% 1 1 price is never filled.",
        "fine.example 100% 1 1",
    ]


def test_changes_come_largest_first_with_a_chart_of_each_price(project, site, chromium):
    for prices in ({1: 4, 2: 4, 3: 4}, {1: 5, 2: 4, 3: 4}, {1: 6, 2: 400, 4: 4}):
        site.pages = {"/a": rows_page(prices).replace("Tea no. 4", MARKUP.replace("<", "&lt;"))}
        project.crawl(site.urls(), BY_ROWS, EXTRACT_REPORT="r.html")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page()
        page.goto((project.root / "r.html").as_uri())
        rows = [" ".join(it.split()) for it in page.locator(".changes tr").all_inner_texts()]
        charts = page.get_by_label("price over time").locator("polyline").all()
        assert [chart.get_attribute("points") for chart in charts] == [
            "0.0,20.0 50.0,20.0 100.0,0.0",
            "0.0,20.0 50.0,10.0 100.0,0.0",
        ]
        assert page.locator("img, script").count() == 0
    assert [row.replace(site.url, "") for row in rows[1:]] == [
        "changed Tea no. 2 /tea/2 In doubt: it moved by a factor of 100. price 4 400 +9,900.0%",
        "changed Tea no. 1 /tea/1 price 5 6 +20.0%",
        f"new {MARKUP} /tea/4",
        "gone Tea no. 3 /tea/3",
    ]


def test_a_report_with_no_record_is_not_green(project, site):
    site.pages = {"/": "<p>Nothing</p>"}
    project.crawl(site.urls(), BY_SCHEMA, EXTRACT_REPORT="r.html")
    html = (project.root / "r.html").read_text()
    assert '<span class="bad">finished, with no record' in html
    assert 'class="good"' not in html


def test_the_total_is_the_number_in_the_feed(project, site):
    site.pages = {"/a": rows_page({1: 4, 2: 5}), "/tea/1": tea_page(1, 4), "/tea/2": tea_page(2, 5)}
    strategy = BY_ROWS | {"detail": BY_DETAILS, "only_changes": True}
    for figure in ('Records</dt><dd class="">2<', "Unchanged</dt><dd>2<"):
        project.crawl([f"{site.url}/a"], strategy, EXTRACT_REPORT="r.html")
        html = (project.root / "r.html").read_text()
        assert figure in html
        assert '<span class="good">finished<' in html
