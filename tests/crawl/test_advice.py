import pytest

from scrapy_extract.crawl.advice import advice_for
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import is_drawn_by_script
from tests.support.pages import BY_SCHEMA, products
from tests.support.servers import Answer

SCRIPT = '<script src="/app.js"></script>'
SHELL = f'{SCRIPT}<noscript>You need to enable JavaScript.</noscript><div id="root"></div>'
STEPS = {
    "/app": ("drawn by JavaScript", "scrapy-playwright"),
    "/refused": ("HTTP 403", "USER_AGENT"),
    "/private": ("robots.txt", "ROBOTSTXT_OBEY"),
}


@pytest.mark.parametrize(
    ("markup", "is_drawn"),
    [
        (SHELL, True),
        (f"<title>Laden</title>{SCRIPT}<body><shop-page></shop-page>", True),
        (f"<nav>Home</nav><h1>Thés</h1><main>Chargement…</main><footer>©</footer>{SCRIPT}", True),
        (f"<h1>お茶</h1><noscript>JavaScriptを有効にしてください</noscript>{SCRIPT}", True),
        ("<h1>Teas</h1><script>for (const tea of teas) document.write(tea)</script>", True),
        (f"<h1>Teas</h1><p>Nothing matches your search.</p>{SCRIPT}", False),
        (f"<div id=root><h1>Teas</h1><p>Nothing matches your search.</p></div>{SCRIPT}", False),
        (f"<main><h1>No teas</h1></main>{SCRIPT}", False),
        (f"{SHELL}<p>{'We have sold tea since 1851. ' * 10}</p>", False),
        ('<div id="root"></div><script type="application/ld+json">{}</script>', False),
        ('<div id="root"></div>', False),
        ('{"teas": []}', False),
    ],
)
def test_a_page_that_scripts_draw_is_told_from_one_that_has_little(markup, is_drawn):
    assert is_drawn_by_script(Page(markup)) == is_drawn


@pytest.mark.parametrize("strategy", ["product", BY_SCHEMA])
def test_a_crawl_its_rejects_and_the_command_give_one_cause_and_next_step(project, site, strategy):
    # The barred page is first, as Scrapy checks only two of the requests that await robots.txt.
    site.pages = {"/private": products(1), "/app": SHELL, "/refused": Answer(status=403)}
    urls = site.urls()
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    crawl = project.crawl(urls, strategy, ROBOTSTXT_OBEY=True)
    command = project.scrapy("extract", *urls, "--strategy", "default")
    for result in (crawl, command):
        lines = {line["url"].removeprefix(site.url): line for line in result.rejects}
        assert lines.keys() == STEPS.keys()
        for path, (cause, step) in STEPS.items():
            reason, advice = lines[path]["reason"], lines[path]["advice"]
            assert cause in reason
            assert step in advice
            assert f"{reason} (such as {site.url}{path}). {advice}" in result.log


def test_a_whole_site_that_scripts_draw_is_named_so(project, site):
    site.pages = {"/": SHELL}
    assert "drawn by JavaScript" in project.scrapy("extract", site.url, "--site").log


def test_a_command_with_no_strategy_gives_the_next_step_too(project, site):
    site.pages = {"/": Answer(status=403)}
    assert "HTTP 403. The site refuses" in project.scrapy("extract", site.url, "--view", "text").log


def test_a_models_status_is_not_taken_for_the_sites():
    assert advice_for("the model's server answered HTTP 403") is None
    assert "USER_AGENT" in advice_for("not fetched (HTTP 403), so its row is delivered as it is")


def test_the_summary_counts_the_records_in_the_feed(project, site):
    site.pages = {"/": products(1, 2, 1)}
    result = project.crawl(site.urls(), BY_SCHEMA | {"unique": ["name"]})
    assert len(result.items) == 2
    assert "2 records (of 3 found) from 1 page" in result.log
    assert "2 records from" in project.scrapy("check-crawl", "test").out
