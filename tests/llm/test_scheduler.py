"""The call scheduler and its faults, through real crawls against a stand-in model."""

import json
import time

import pytest

from tests.support.pages import BY_MODEL, names, sentences
from tests.support.servers import (
    Answer,
    StandInModel,
    completion,
    error,
    free_port,
    read_products,
    wait_until,
)

KEY = "sk-not-a-real-key-0123456789"


@pytest.fixture
def crawl(project, site, model):
    def run(pages, script=None, strategy=BY_MODEL, *arguments, **settings):
        site.pages = (
            {f"/{n}": sentences(n) for n in range(pages)} if isinstance(pages, int) else pages
        )
        model.script = script or read_products
        return project.crawl(site.urls(), strategy, *arguments, **model.settings | settings)

    return run


def accounted_for(result):
    return sorted(
        names(result.items)
        + [int(line["url"].rpartition("/")[2]) for line in result.rejects if line["kind"] == "page"]
    )


def test_usage_is_counted_and_a_second_crawl_is_free(crawl, model):
    model.delay = 0.15
    settings = {
        "EXTRACT_LLM_MODEL": "gpt-4o-mini",
        "EXTRACT_TOKENIZER": "estimate",
        "EXTRACT_LLM_CONCURRENCY": 3,
        "LOGSTATS_INTERVAL": 0.2,
    }
    first = crawl(12, **settings)
    assert model.most_at_once == 3
    assert [
        first.stats[f"extract/llm/{key}"] for key in ("calls", "input_tokens", "output_tokens")
    ] == [12, 1200, 240]
    assert first.stats["extract/llm/cost_usd"] > 0
    assert first.log.count("INFO: Model: ") >= 2
    second = crawl(12, **settings)
    assert names(second.items) == names(first.items) == list(range(12))
    assert (len(model.calls), second.stats["extract/llm/cache_hits"]) == (12, 12)


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(500),
        Answer("<html>Bad gateway</html>"),
        Answer('{"choices": null}', kind="application/json"),
        Answer(" " * 99, drip=0.1),
    ],
    ids=["429", "500", "html", "no choices", "stall"],
)
def test_a_passing_fault_is_retried(crawl, fault):
    result = crawl(
        1, lambda call: fault if call.number == 1 else read_products(call), EXTRACT_LLM_TIMEOUT=2
    )
    assert (names(result.items), result.stats["extract/llm/retries"], result.rejects) == (
        [0],
        1,
        [],
    )


def test_retry_after_is_honoured(crawl, model):
    crawl(
        1,
        lambda call: (
            error(429, **{"Retry-After": "2"}) if call.number == 1 else read_products(call)
        ),
    )
    assert model.calls[1].at - model.calls[0].at >= 2


def test_a_reply_with_no_usage_is_still_charged(crawl):
    result = crawl(
        1, lambda call: completion(json.dumps({"records": read_products(call)}), usage=None)
    )
    assert result.stats["extract/llm/input_tokens"] > 100
    assert result.stats["extract/llm/output_tokens"] > 5


@pytest.mark.parametrize(
    "fault", [completion(None, refusal="No."), error(500)], ids=["refusal", "500"]
)
def test_a_failed_chunk_spares_the_rest_and_a_retry_doubles_nothing(crawl, fault):
    pages = {"/0": sentences(*range(40))}
    settings = {
        "EXTRACT_CHUNK_TOKENS": 100,
        "EXTRACT_CHUNK_OVERLAP": 0,
        "EXTRACT_LLM_RETRY_TIMES": 0,
    }
    first = crawl(
        pages, lambda call: fault if "Widget 20 " in call.text else read_products(call), **settings
    )
    assert 25 < len(first.items) < 40
    assert [line["kind"] for line in first.rejects] == ["page"]
    second = crawl(pages | {"/unlisted": sentences(99)}, EXTRACT_RETRY=True, **settings)
    assert names(first.items + second.items) == list(range(40))
    assert second.stats["extract/llm/calls"] == 1
    assert crawl(pages, EXTRACT_RETRY=True, **settings).items == []


@pytest.mark.parametrize(
    ("fault", "reason", "advice"),
    [
        (error(401, f"Incorrect key {KEY}"), "extract_llm_auth", "Check EXTRACT_LLM_API_KEY"),
        (error(429, "Spent", "insufficient_quota"), "extract_llm_quota", "Add credit"),
        (error(503), "extract_llm_down", "keeps failing"),
        (error(404, "No such model"), "extract_llm_down", "Check EXTRACT_LLM_MODEL"),
    ],
)
def test_a_lasting_fault_closes_the_spider_and_lists_every_page(
    crawl, project, model, fault, reason, advice
):
    result = crawl(
        60,
        lambda call: fault if call.number > 2 else read_products(call),
        EXTRACT_LLM_API_KEY=f"{KEY}\n",
        LOG_LEVEL="DEBUG",
        EXTRACT_LLM_RETRY_TIMES=1,
    )
    assert (result.reason, accounted_for(result)) == (reason, list(range(60)))
    assert advice in result.log
    assert len(model.calls) < 20
    assert model.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert [
        path.name
        for path in project.root.rglob("*")
        if path.is_file() and KEY.encode() in path.read_bytes()
    ] == ["settings.py"]


def test_a_server_that_is_not_there(crawl):
    result = crawl(
        2,
        EXTRACT_LLM_BASE_URL=f"http://user:hunter22@127.0.0.1:{free_port()}/v1",
        EXTRACT_LLM_RETRY_TIMES=0,
        LOG_LEVEL="DEBUG",
    )
    assert (result.reason, accounted_for(result)) == ("extract_llm_down", [0, 1])
    assert "hunter22" not in result.log


@pytest.mark.parametrize(
    ("budget", "stat", "limit"),
    [
        ("EXTRACT_LLM_BUDGET_TOKENS", "input_tokens", 6000),
        ("EXTRACT_LLM_BUDGET_USD", "cost_usd", 0.001),
    ],
)
def test_a_budget_is_never_passed_and_replies_are_capped_near_it(crawl, model, budget, stat, limit):
    def script(call):
        return completion(json.dumps({"records": read_products(call)}), usage=(300, 50))

    result = crawl(
        40, script, EXTRACT_LLM_MODEL="gpt-4o-mini", EXTRACT_TOKENIZER="estimate", **{budget: limit}
    )
    assert (result.reason, accounted_for(result)) == ("extract_budget", list(range(40)))
    spent = result.stats[f"extract/llm/{stat}"] + (
        result.stats["extract/llm/output_tokens"] if stat == "input_tokens" else 0
    )
    assert limit * 0.8 < spent <= limit
    assert all("max_tokens" in call.body for call in model.calls)


def test_back_pressure_bounds_the_calls_of_a_crawl_that_closes_early(crawl, model):
    model.delay = 0.1
    assert crawl(400, CLOSESPIDER_ITEMCOUNT=20).reason == "closespider_itemcount"
    assert 20 <= len(model.calls) <= 45


@pytest.mark.parametrize(
    "rate", [{"EXTRACT_LLM_REQUESTS_PER_MINUTE": 2}, {"EXTRACT_LLM_TOKENS_PER_MINUTE": 2000}]
)
def test_a_rate_holds_calls_back(project, site, model, rate):
    site.pages = {f"/{n}": sentences(n) for n in range(6)}
    project.spider(site.urls())
    project.configure(EXTRACT_STRATEGY=BY_MODEL, **model.settings, **rate)
    running = project.start("crawl", "test")
    wait_until(lambda: len(site.hits) == 6 and len(model.calls) >= 2)
    time.sleep(1)
    running.process.kill()
    running.wait()
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"EXTRACT_LLM_MODEL": ""}, "set EXTRACT_LLM_MODEL"),
        ({"EXTRACT_LLM_BASE_URL": ""}, "set EXTRACT_LLM_API_KEY"),
        ({"TWISTED_REACTOR": None}, "needs asyncio"),
        ({"EXTRACT_LLM_BUDGET_USD": 1}, "the price of 'stand-in' is not known"),
    ],
)
def test_what_cannot_work_fails_at_the_start(crawl, settings, words):
    result = crawl(1, **settings)
    assert result.code == 1
    assert words in result.log


def test_a_key_goes_only_to_its_own_server(project, site, model):
    site.pages = {"/a": sentences(1), "/b": sentences(2)}
    with StandInModel() as other:
        strategies = {"a": BY_MODEL, "b": BY_MODEL | {"base_url": f"{other.url}/v1"}}
        settings = model.settings | {
            "EXTRACT_LLM_API_KEY": KEY,
            "EXTRACT_STRATEGIES": strategies,
            "EXTRACT_ROUTES": {"/a$": "a", "/b$": "b"},
        }
        project.crawl(
            site.urls(), env={"OPENAI_API_KEY": "sk-from-env", "OPENAI_ORG_ID": "org-1"}, **settings
        )
    assert KEY in str(model.calls[0].headers)
    assert not [
        secret for secret in (KEY, "sk-from-env", "org-1") if secret in str(other.calls[0].headers)
    ]
