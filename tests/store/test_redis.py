"""Several workers on scrapy-redis, with a real redis-server."""

import asyncio
import json
import threading
from contextlib import ExitStack

import pytest
from scrapy.settings import Settings

from scrapy_extract import AutoStrategy, Page
from scrapy_extract.context import Context
from scrapy_extract.store.redis import RedisRun, connect
from tests.support import nursery
from tests.support.pages import BY_MODEL, BY_SCHEMA, names, products, sentences, shop_pages, truth
from tests.support.project import read_lines
from tests.support.servers import free_port, read_book, read_products, redis_server, wait_until
from tests.support.workers import as_workers


def test_three_workers_learn_once_though_one_is_killed_while_it_learns(project, site, model, redis):
    site.pages, site.delay = shop_pages(range(1, 121)), 0.05
    strategy = {"type": "auto", "fields": ["title", "isbn"], "unique": ["isbn"]}
    as_workers(project, redis, EXTRACT_STRATEGY=strategy, EXTRACT_LLM_CACHE=False, **model.settings)
    with (project.root / "shop/settings.py").open("a") as settings:
        settings.write("import os\nEXTRACT_LLM_HEADERS = {'X-Worker': os.getpid()}\n")
    killed = threading.Event()
    model.script = lambda call: (call.number != 2 or killed.wait(60)) and read_book(call)
    workers = [project.start("crawl", "test") for _ in range(3)]
    wait_until(lambda: redis.client.zcard("scrapy-extract:1:run:shop:test:workers") == 3)
    redis.client.rpush("urls", *(json.dumps({"url": url}) for url in site.urls()))
    wait_until(lambda: len(model.calls) == 2)
    # The one that asks holds the template's lock. Its pages are queued again, as a user would.
    (victim,) = (it for it in workers if str(it.process.pid) == model.calls[1].headers["x-worker"])
    victim.process.kill()
    killed.set()
    redis.client.rpush("urls", *(json.dumps({"url": url}) for url in site.urls()))
    results = [worker.wait() for worker in workers if worker is not victim]
    victim.wait()
    isbns = [
        item["isbn"] for path in project.root.glob("worker-*.jsonl") for item in read_lines(path)
    ]
    assert sorted(isbns) == sorted(truth(n)["isbn"] for n in range(1, 121))
    assert all(result.items for result in results)
    assert len(model.calls) <= 10
    assert not list(project.state.glob("schemas"))


def test_workers_share_one_budget_and_the_cache_outlives_the_run(project, site, model, redis):
    site.pages = {f"/{n}": sentences(n) for n in range(40)}
    project.spider(site.urls())
    project.configure(
        EXTRACT_STRATEGY=BY_MODEL,
        EXTRACT_STORE=redis.url,
        EXTRACT_LLM_BUDGET_TOKENS=3000,
        **model.settings,
    )
    # No reply comes until both workers are in the run.
    both_in = lambda: redis.client.zcard("scrapy-extract:1:run:shop:test:workers") == 2  # noqa: E731
    model.script = lambda call: (
        (call.number > 1 or wait_until(both_in) or True) and read_products(call)
    )
    results = [worker.wait() for worker in [project.start("crawl", "test") for _ in range(2)]]
    assert {result.reason for result in results} == {"extract_budget"}
    assert 0 < len(model.calls) * 120 <= 3000
    fresh = project.crawl()
    assert fresh.stats["extract/llm/cache_hits"] > 0
    assert fresh.stats["extract/llm/calls"] > 0


def test_unique_keys_belong_to_one_run(project, site, redis):
    site.pages = {"/": products(1, 1)}
    for _ in range(2):
        assert names(
            project.crawl(
                site.urls(), BY_SCHEMA | {"unique": ["name"]}, EXTRACT_STORE=redis.url
            ).items
        ) == [1]


def test_a_rate_is_shared(redis):
    one, other = (RedisRun(connect(redis.url), "shop", resumable=False) for _ in range(2))
    waits = [run.throttle("tokens", 40, 100) for run in (one, other, one)]
    assert waits[:2] == [0, 0]
    assert 0 < waits[2] <= 60
    for run in (one, other):
        run.close(finished=True)


def test_when_redis_goes_the_crawl_closes_and_spends_nothing_more(project, site, model, redis):
    site.pages = {f"/{n}": sentences(n) for n in range(60)}
    model.script = lambda call: (call.number != 5 or redis.kill() or True) and read_products(call)
    result = project.crawl(site.urls(), BY_MODEL, EXTRACT_STORE=redis.url, **model.settings)
    assert result.reason == "extract_store_down"
    assert len(model.calls) <= 9
    assert len(result.items) + len(result.rejects) == 60


@pytest.mark.parametrize("how", [{}, {"JOBDIR": "job"}], ids=["rejects", "job"])
def test_records_that_redis_could_not_check_are_delivered_later(project, site, redis, how):
    site.pages = {f"/{n}": products(n) for n in range(40)}
    site.pages["/9"] = lambda: redis.kill() or products(9)
    strategy = BY_SCHEMA | {"unique": ["name"], "on_drift": "off"}
    first = project.crawl(site.urls(), strategy, EXTRACT_STORE=redis.url, **how)
    assert any(line["kind"] == "record" for line in first.rejects)
    second = project.crawl(None, strategy, **how or {"EXTRACT_RETRY": True})
    assert names(first.items + second.items) == list(range(40))


@pytest.mark.parametrize("part", ["unique", "counters"])
def test_a_run_whose_keys_are_lost_closes(project, site, model, redis, part):
    def script(call):
        if call.number == 5:
            redis.client.delete(f"scrapy-extract:1:run:shop:test:{part}")
        return read_products(call)

    site.pages, model.script = {f"/{n}": sentences(n, 99) for n in range(40)}, script
    strategy = BY_MODEL | {"unique": ["name"]}
    result = project.crawl(site.urls(), strategy, EXTRACT_STORE=redis.url, **model.settings)
    assert result.reason == "extract_store_down"
    assert names(result.items).count(99) <= 1
    assert "has lost this crawl's budget" in result.log


@pytest.mark.usefixtures("redis")
def test_a_cluster_of_two_servers(project, site, model):
    site.pages = {f"/{n}": sentences(n, 99) for n in range(10)}
    with ExitStack() as stack:
        buses = [str(free_port()) for _ in range(2)]
        options = ("--cluster-enabled", "yes", "--cluster-config-file")
        first, second = (
            stack.enter_context(redis_server(*options, f"{it}.conf", "--cluster-port", it))
            for it in buses
        )
        first.client.execute_command("CLUSTER ADDSLOTSRANGE", 0, 8191)
        second.client.execute_command("CLUSTER ADDSLOTSRANGE", 8192, 16383)
        port = second.url.rpartition(":")[2]
        first.client.execute_command("CLUSTER MEET", "127.0.0.1", port, buses[1])
        for server in (first, second):
            wait_until(lambda own=server.client: own.cluster("INFO")["cluster_state"] == "ok")
        strategy = BY_MODEL | {"unique": ["name"]}
        result = project.crawl(site.urls(), strategy, EXTRACT_STORE=first.url, **model.settings)
        assert first.client.dbsize() > 0 < second.client.dbsize()
    assert (result.reason, names(result.items)) == ("finished", [*range(10), 99])


def test_a_redis_that_is_not_there_stops_the_start(project, site):
    result = project.crawl(
        [site.url], BY_SCHEMA, EXTRACT_STORE=f"redis://:hunter22@127.0.0.1:{free_port()}"
    )
    assert result.code == 1
    assert "Redis at EXTRACT_STORE does not answer" in result.log
    assert "hunter22" not in result.log


def test_a_worker_drops_a_schema_as_soon_as_another_has_retired_it(model, redis):
    def truth(number):
        colour, kind = nursery.plant(number)["name"].split()
        return {"code": nursery.plant(number)["code"], "colour": colour, "kind": kind}

    def page(number):
        words = [truth(number)["colour"], truth(number)["kind"]][:: 1 if number < 8 else -1]
        html = f"<h1>{truth(number)['code']}</h1><p><i>{words[0]}</i> <i>{words[1]}</i></p>"
        return Page(html, f"{nursery.URL}/plant/{number}")

    async def share():
        settings = model.settings | {"EXTRACT_STORE": redis.url}
        first, second = (AutoStrategy(fields=list(truth(0))) for _ in range(2))
        for worker in (first, second):
            worker.context = Context(Settings(settings), "test")
        for number in range(30):
            await (second if number in (6, 7) else first).arun(page(number))
        records = await second.arun(page(30))
        for worker in (first, second):
            await worker.close()
            worker.context.close(finished=True)
        return records

    model.script = nursery.reader(truth)
    assert asyncio.run(share()) == [truth(30)]


@pytest.mark.parametrize("policy", ["volatile-lru", "noeviction"])
def test_the_cache_leaves_room_for_the_run(project, site, model, redis, policy):
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] * 4)
    redis.client.config_set("maxmemory-policy", policy)
    site.pages = {f"/{n}": sentences(n, 99) for n in range(60)}
    model.script = lambda call: f'{{"records": {json.dumps(read_products(call))}{" " * 100_000}}}'
    strategy = BY_MODEL | {"unique": ["name"]}
    result = project.crawl(site.urls(), strategy, EXTRACT_STORE=redis.url, **model.settings)
    assert (result.reason, names(result.items)) == ("finished", [*range(60), 99])
    assert 0 < len(redis.client.keys("*:cache:*")) < 60
    assert result.log.count("half its maxmemory") == 1
