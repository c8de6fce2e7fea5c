"""Stops, crashes and crawls that share a folder."""

import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.pages import BY_MODEL, BY_SCHEMA, names, products, sentences
from tests.support.servers import Site, error, read_products, wait_until


def test_after_ctrl_c_every_item_comes_once(project, site):
    site.delay = 0.05
    links = "".join(f'<a href="/{n}">x</a>' for n in range(1, 60))
    site.pages = {"/": links + products(0), "/start": products(60)} | {
        f"/{n}": products(n) for n in range(1, 60)
    }
    project.spider(
        [site.url + "/", site.url + "/start"],
        "def parse(self, response):\n    yield from response.follow_all(css='a')",
    )
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, JOBDIR="job", CONCURRENT_REQUESTS=1)
    running = project.start("crawl", "test")
    wait_until(lambda: len(site.hits) >= 5)
    running.process.send_signal(signal.SIGINT)
    first = running.wait()
    assert first.reason == "shutdown"
    assert len(first.items) < 61
    assert names(first.items + project.crawl().items) == list(range(61))


def test_unique_the_budget_and_failed_pages_carry_over(project, site, model):
    site.pages = {f"/{n}": sentences(n, 99) for n in range(30)}
    strategy = BY_MODEL | {"unique": ["name"]}
    model.script = lambda call: error(400, "no") if call.number == 1 else read_products(call)
    first = project.crawl(
        site.urls(), strategy, JOBDIR="job", EXTRACT_LLM_BUDGET_TOKENS=2000, **model.settings
    )
    unchanged = project.crawl()
    assert (first.reason, unchanged.reason, unchanged.stats["extract/llm/calls"]) == (
        "extract_budget",
        "extract_budget",
        0,
    )
    last = project.crawl(None, None, "-sEXTRACT_LLM_BUDGET_TOKENS=0")
    assert names(first.items + unchanged.items + last.items) == [*range(30), 99]


@pytest.mark.parametrize("calls", [1, 9, 30])
def test_the_cache_opens_after_kill_9(project, site, model, calls):
    site.pages = {f"/{n}": sentences(n) for n in range(80)}
    project.spider(site.urls())
    project.configure(EXTRACT_STRATEGY=BY_MODEL, **model.settings)
    running = project.start("crawl", "test")
    wait_until(lambda: len(model.calls) >= calls)
    running.process.kill()
    running.wait()
    result = project.crawl()
    assert names(result.items) == list(range(80))
    assert "ERROR" not in result.log
    assert len(model.calls) <= 80 + 4


def test_a_full_disk_costs_the_cache_and_no_item(project, site, model):
    site.pages = {f"/{n}": sentences(n) for n in range(40)}
    padded = lambda call: f'{{"records": {read_products(call)}{" " * 9000}}}'.replace("'", '"')  # noqa: E731
    model.script = padded
    # No file may grow past 100 KB, which the cache soon needs.
    project.spider(
        site.urls(),
        imports="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))",
    )
    result = project.crawl(None, BY_MODEL, **model.settings)
    assert names(result.items) == list(range(40))
    assert result.log.count("Cannot use") == 1
    with closing(sqlite3.connect(project.state / "cache.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_two_crawls_share_one_folder(project, site, model):
    site.pages = {f"/{n}": sentences(n) for n in range(40)}
    model.script = lambda call: [*read_products(call), {"name": "Invented", "price": 1}]
    project.spider(site.urls())
    project.configure(EXTRACT_STRATEGY=BY_MODEL, **model.settings)
    for result in [
        running.wait() for running in [project.start("crawl", "test") for _ in range(2)]
    ]:
        assert names(result.items) == list(range(40))
        assert "ERROR" not in result.log
    assert len(project.rejects()) == 80


def test_a_retry_repeats_no_record_of_a_callback_and_outlasts_an_outage(project, site, model):
    site.pages = {"/": products(1)}
    project.spider(
        site.urls(),
        """
        async def parse(self, response):
            for name in ("schema", "model"):
                for record in await extract(response, name):
                    yield record | {"by": name}
        """,
    )
    model.script = lambda _: error(400, "no")
    first = project.crawl(
        EXTRACT_STRATEGIES={"schema": BY_SCHEMA, "model": BY_MODEL},
        RETRY_ENABLED=False,
        **model.settings,
    )
    model.script, site.pages["/"] = read_products, error(503)
    assert project.crawl(None, None, "-sEXTRACT_RETRY=1").items == []
    site.pages["/"] = products(1)
    model.script = lambda _: [{"name": "Widget 1", "price": 11}]
    last = project.crawl(None, None, "-sEXTRACT_RETRY=1")
    assert [item["by"] for item in first.items + last.items] == ["schema", "model"]


def test_a_finished_job_starts_afresh(project, site):
    site.pages = {"/": products(1)}
    for _ in range(2):
        assert names(
            project.crawl(site.urls(), BY_SCHEMA | {"unique": ["name"]}, JOBDIR="job").items
        ) == [1]


def test_a_crawl_starts_while_another_makes_the_data_folder(project, site):
    site.pages = {"/": products(1)}
    project.spider(
        site.urls(),
        imports="""
        from pathlib import Path
        make = Path.mkdir

        def make_too_late(path, *arguments, **options):
            if path.name == ".scrapy":
                make(path, exist_ok=True)
            make(path, *arguments, **options)

        Path.mkdir = make_too_late
        """,
    )
    assert names(project.crawl(None, BY_SCHEMA).items) == [1]


def test_a_retry_keeps_its_proxy_and_stores_no_password(project, site, model):
    url = f"{site.url}/1"
    with Site({url: sentences(1)}) as proxy:
        meta = {"proxy": proxy.url.replace("://", "://jo:hunter22@")}
        project.spider(
            [], f"async def start(self):\n    yield scrapy.Request({url!r}, meta={meta})"
        )
        model.script = lambda call: error(400, "no") if call.number == 1 else read_products(call)
        first = project.crawl(None, BY_MODEL, **model.settings)
        second = project.crawl(None, None, "-sEXTRACT_RETRY=1")
    assert (names(second.items), proxy.hits, site.hits) == ([1], [url, url], [])
    assert "hunter22" not in str(first.rejects)
