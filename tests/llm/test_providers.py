"""Each provider's ways, against a stand-in that behaves as the provider is said to."""

import json

import pytest

from scrapy_extract import ConfigError, LLMStrategy, Page, PageError
from scrapy_extract.errors import FatalError
from scrapy_extract.llm import scheduler
from scrapy_extract.llm.budget import cost
from scrapy_extract.llm.faults import fault_in
from tests.support.pages import BY_MODEL, names, sentences
from tests.support.servers import Answer, completion, error, read_products

KEY = "made-up-key-0123"


def answer(status, body, **headers):
    return Answer(json.dumps(body), status, "application/json", headers)


def fault(status, message, **more):
    return answer(status, {"error": {"message": message, **more}})


def gemini(status, message, /, **more):
    return answer(status, [{"error": {"code": status, "message": message, **more}}])


def counted(rows, tokens, **more):
    """Give a completion that says how many tokens its prompt had."""
    data = json.loads(completion(json.dumps({"records": rows}), usage=(tokens, 9)).body)
    return answer(200, data | more)


@pytest.fixture
def read(model):
    def run(script, count=1, fields=("name", "price"), first=0, **settings):
        model.script = script
        strategy = LLMStrategy(fields=fields, settings=model.settings | settings)
        return names(strategy.run(Page(sentences(*range(first, first + count)))))

    return run


def format_of(call):
    return call.body.get("response_format", {}).get("type", "text")


OF_THE_ACCOUNT = {
    "OpenAI key": (fault(401, "Incorrect API key provided", code="invalid_api_key"), "auth"),
    "OpenAI quota": (fault(429, "You exceeded your quota", code="insufficient_quota"), "quota"),
    "Azure deployment": (fault(404, "No such deployment", code="DeploymentNotFound"), "down"),
    "Anthropic credit": (fault(400, "Your credit balance is too low"), "quota"),
    "Gemini key": (gemini(400, "API key not valid.", status="INVALID_ARGUMENT"), "auth"),
    "OpenRouter credit": (fault(402, "This request requires more credits", code=402), "quota"),
    "Mistral key": (answer(401, {"message": "Unauthorized"}), "auth"),
    "Mistral model": (answer(400, {"object": "error", "message": "Invalid model: x"}), "down"),
    "LiteLLM budget": (fault(422, "Over the limit", type="budget_exceeded"), "quota"),
    "Ollama model": (answer(404, {"error": "model 'x' not found"}), "down"),
    "Groq day": (fault(429, "Rate limit reached. Please try again in 1h2m3.5s."), "quota"),
}


@pytest.mark.parametrize("case", OF_THE_ACCOUNT)
def test_a_fault_of_the_account_or_the_settings_ends_all_calls(read, model, case):
    reply, reason = OF_THE_ACCOUNT[case]
    with pytest.raises(FatalError) as raised:
        read(lambda _: reply)
    assert (raised.value.reason, len(model.calls)) == (f"extract_llm_{reason}", 1)


TOO_LONG = {
    "OpenAI": fault(400, "Too much", code="context_length_exceeded"),
    "OpenAI minute": fault(429, "Request too large for this model on tokens per min"),
    "Anthropic": fault(400, "prompt is too long: 201000 tokens > 200000 maximum"),
    "Gemini": gemini(400, "The input token count exceeds the maximum number of tokens allowed"),
    "Groq": fault(400, "Failed to generate JSON", code="json_validate_failed", failed_generation="max completion tokens reached before generating a valid document"),
    "Mistral": completion('{"records": [{"na', "model_length"),
    "Ollama": counted([], 2050, system_fingerprint="fp_ollama"),
    "vLLM": answer(400, {"object": "error", "message": "This model's maximum context length is 4096 tokens."}),
    "llama.cpp": fault(400, "the request is over the limit", type="exceed_context_size_error"),
    "LM Studio": answer(400, {"error": "The model is loaded with a context length of only 4096 tokens"}),
}  # fmt: skip


@pytest.mark.parametrize("case", TOO_LONG)
def test_a_text_that_is_too_long_is_split(read, case):
    def script(call):
        return rows if len(rows := read_products(call)) <= 30 else TOO_LONG[case]

    assert read(script, 60) == list(range(60))


def test_a_prompt_of_which_the_server_read_a_small_part_is_split(read):
    def script(call):
        rows = read_products(call)
        return rows if len(rows) <= 200 else completion('{"records": []}', usage=(1100, 9))

    assert read(script, 300) == list(range(300))


@pytest.mark.parametrize(
    ("count", "tokens", "server"),
    [(1, 1024, ""), (1, 1026, "fp_ollama"), (60, 1025, ""), (60, 2048, "fp_1"), (180, 2050, "")],
)
def test_a_whole_prompt_may_count_a_power_of_two(read, model, count, tokens, server):
    def script(call):
        return counted(read_products(call), tokens, system_fingerprint=server)

    assert (read(script, count), len(model.calls)) == (list(range(count)), 1)


@pytest.mark.parametrize("filler", ["It is made of oak. " * 8, "Կաղնուց է պատրաստված։ " * 2])
def test_a_prompt_that_was_cut_behind_a_gateway_is_split(model, filler):
    def script(call):
        return rows if len(rows := read_products(call)) < 55 else counted([], 2050)

    model.script = script
    page = sentences(*range(55)).replace("</p>", f" {filler}</p>")
    strategy = LLMStrategy(fields=["name", "price"], chunker="identity", settings=model.settings)
    assert names(strategy.run(page)) == list(range(55))


def test_no_verdict_on_a_length_is_kept_while_it_loses_the_page(read):
    with pytest.raises(PageError):
        read(lambda _: TOO_LONG["OpenAI"], 60)
    assert read(read_products, 60) == list(range(60))


REFUSED_FORMATS = {
    "Anthropic": (["json_schema"], fault(400, "The compiled grammar is too large")),
    "Groq": (["json_schema"], fault(400, "This model does not support `json_schema`")),
    "LM Studio": (["json_schema", "json_object"], answer(400, {"error": "Bad 'response_format.type'"})),
    "OpenAI": (["json_schema"], fault(400, "Invalid schema: 'flagged' is no valid type")),
    "llama.cpp": (["json_schema"], fault(500, "Failed to parse grammar")),
}  # fmt: skip


@pytest.mark.parametrize("case", REFUSED_FORMATS)
def test_a_refused_format_falls_back_for_that_schema_alone(read, model, case):
    refused, reply = REFUSED_FORMATS[case]

    def script(call):
        return (
            reply if "size" in call.fields and format_of(call) in refused else read_products(call)
        )

    assert read(script, 40, ["name", "price", "size"]) == list(range(40))
    assert len(model.calls) == len(refused) + 1
    read(script)
    assert format_of(model.calls[-1]) == "json_schema"
    model.calls.clear()
    # A server's own error may pass, so it is not remembered.
    read(script, 1, ["name", "price", "size"])
    assert len(model.calls) == 1 + (reply.status >= 500)


@pytest.mark.parametrize("name", ["json_schema", "json_object", "TEXT"])
def test_a_format_that_is_set_is_the_only_one_tried(read, model, name):
    with pytest.raises(PageError, match="response_format"):
        read(lambda _: error(400, "Bad response_format"), EXTRACT_LLM_FORMAT=name)
    assert list(map(format_of, model.calls)) == [name.lower()]


HIGH_CAPS = {
    "OpenAI": "max_tokens is too large: 8192. This model supports at most 4096 completion tokens",
    "Anthropic": "max_tokens: 8192 > 4096, which is the maximum allowed",
    "Groq": "`max_tokens` must be less than or equal to `4096`, which is less than the `context_window`",
    "vLLM": "The maximum context length is 8192 tokens. You requested 8500 (308 in the messages, 8192 in the completion)",
    "vLLM today": "This model's maximum context length is 8192 tokens. However, you requested 8192 output tokens and your prompt contains at least 1 input tokens",
    "a server that blames the text": "The request exceeds the context window",
}


@pytest.mark.parametrize("case", HIGH_CAPS)
def test_a_cap_over_the_models_limit_is_lowered(read, model, case):
    def script(call):
        return (
            error(400, HIGH_CAPS[case]) if call.body["max_tokens"] > 4096 else read_products(call)
        )

    assert read(script, 40, EXTRACT_LLM_BUDGET_TOKENS=100_000) == list(range(40))
    assert [call.body["max_tokens"] for call in model.calls] == [8192, 4096]


def test_a_cap_that_is_over_a_minutes_tokens_is_lowered(read):
    def script(call):
        refusal = fault(413, "Request too large on tokens per minute: Limit 3000")
        return refusal if call.body["max_tokens"] > 2500 else read_products(call)

    assert read(script, EXTRACT_LLM_BUDGET_TOKENS=100_000) == [0]


def test_a_text_that_is_too_long_under_any_cap_is_split(read):
    def script(call):
        return rows if len(rows := read_products(call)) <= 30 else TOO_LONG["vLLM"]

    assert read(script, 60, EXTRACT_LLM_BUDGET_TOKENS=100_000) == list(range(60))


def affording(tokens):
    """Act as OpenRouter does with credit for this many output tokens."""

    def script(call):
        if call.body.get("max_tokens", 65_536) <= tokens:
            return read_products(call)
        return fault(402, f"Add credits, or fewer max_tokens. You can only afford {tokens}.")

    return script


@pytest.mark.parametrize("budget", [0, 100_000])
@pytest.mark.parametrize("tokens", [30_104, 700])
def test_a_cap_is_lowered_to_what_the_credit_pays_for(read, tokens, budget):
    assert read(affording(tokens), EXTRACT_LLM_BUDGET_TOKENS=budget) == [0]


@pytest.mark.parametrize(("tokens", "params"), [(40, {}), (9000, {"max_tokens": 20_000})])
def test_credit_for_no_useful_cap_or_not_for_the_users_is_a_spent_quota(read, tokens, params):
    with pytest.raises(FatalError, match="can only afford") as raised:
        read(affording(tokens), EXTRACT_LLM_PARAMS=params)
    assert raised.value.reason == "extract_llm_quota"


def test_a_reasoning_model_gets_its_own_name_for_the_cap(read, model):
    def script(call):
        refusal = error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        return refusal if "max_tokens" in call.body else read_products(call)

    assert read(script, EXTRACT_LLM_BUDGET_TOKENS=100_000) == [0]
    assert model.calls[1].body["max_completion_tokens"] == 8192


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (error(429, **{"retry-after-ms": "1500", "retry-after": "9"}), 1.5),
        (gemini(429, "Quota exceeded", details=[{"retryDelay": "17s"}]), 17),
        (gemini(429, "Please retry in 17.5s.", details=[{"retryDelay": "17s"}]), 17.5),
        (fault(429, "Please try again in 1m2.5s. Need more?"), 62.5),
        (fault(429, "Please try again in 450ms."), 0.45),
        (fault(429, "Please retry after 6 seconds."), 6),
        (fault(429, "Please try again in a moment."), None),
    ],
)
def test_the_wait_that_a_server_asks_for(reply, seconds):
    assert fault_in(429, reply.body, reply.headers).wait == seconds


def test_a_rate_holds_every_call_and_outlasts_the_retries(read, model):
    def script(call):
        is_early = call.at < model.calls[0].at + 1.5
        return error(429, "Slow down") if is_early else read_products(call)

    settings = {"EXTRACT_LLM_RETRY_TIMES": 0, "EXTRACT_CHUNK_TOKENS": 100}
    assert read(script, 100, **settings) == list(range(100))
    assert sum(call.at < model.calls[0].at + 1.5 for call in model.calls) <= 8


def test_a_wait_of_nothing_does_not_use_up_a_pages_chances(read, model):
    def script(call):
        is_early = call.at < model.calls[0].at + 1
        return error(429, **{"retry-after": "0"}) if is_early else read_products(call)

    assert read(script) == [0]


def test_servers_that_differ_only_in_their_query_share_no_replies(read, model):
    for name in "aba":
        read(read_products, EXTRACT_LLM_BASE_URL=f"{model.url}/v1?deployment={name}")
    assert len(model.calls) == 2


def test_a_rate_that_never_lifts_is_a_quota(read, monkeypatch):
    monkeypatch.setattr(scheduler, "_PATIENCE", 0.1)
    with pytest.raises(FatalError, match="has refused every call"):
        read(lambda _: fault(429, "Try again in 50ms"))


def test_an_error_in_a_200_keeps_its_message(read):
    reply = answer(200, {"error": {"code": 502, "message": "Acme is overloaded"}})
    with pytest.raises(PageError, match="Acme is overloaded"):
        read(lambda _: reply, EXTRACT_LLM_RETRY_TIMES=0)


def test_json_that_is_filed_as_thinking(read):
    def script(call):
        return completion("", reasoning_content=json.dumps({"records": read_products(call)}))

    assert read(script) == [0]


def test_a_reply_that_groq_refused_is_asked_for_once_more(read):
    broken = fault(
        400, "Failed to generate JSON", code="json_validate_failed", failed_generation="No"
    )
    assert read(lambda call: broken if call.number == 1 else read_products(call)) == [0]


def test_azure_gets_its_query_and_its_header(read, model):
    url = f"{model.url}/openai/deployments/d?api-version=2024-10-21"
    read(read_products, EXTRACT_LLM_BASE_URL=url, EXTRACT_LLM_API_KEY=KEY)
    [call] = model.calls
    assert call.path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert call.headers["api-key"] == KEY


def test_headers_go_only_to_the_server_that_they_were_set_for(read, model, monkeypatch):
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "X-Gate: gate-1\nauthorization: Bearer gate-2\nx-team: gate-3"
    )
    settings = {"EXTRACT_LLM_HEADERS": {"X-Team": "team-secret"}, "EXTRACT_LLM_API_KEY": KEY}
    with pytest.raises(FatalError) as raised:
        read(lambda _: error(401, "team-secret is unknown"), **settings)
    sent = model.calls[0].headers
    assert (sent["x-team"], sent["authorization"]) == ("team-secret", f"Bearer {KEY}")
    assert "gate-" not in str(sent)
    assert "team-secret" not in str(raised.value)
    model.script = read_products
    elsewhere = {"base_url": f"{model.url}/other", "settings": model.settings | settings}
    LLMStrategy(fields=["name"], **elsewhere).run(sentences(1))
    assert "x-team" not in model.calls[1].headers
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    read(read_products)
    assert model.calls[2].headers["x-gate"] == "gate-1"


@pytest.mark.parametrize(
    "settings", [{"EXTRACT_LLM_FORMAT": "jsno"}, {"EXTRACT_LLM_HEADERS": {"X": "a\nb"}}]
)
def test_a_bad_setting_is_named(read, settings):
    with pytest.raises(ConfigError, match=next(iter(settings))):
        read(read_products, **settings)


def test_a_local_server_is_charged_only_for_a_model_that_it_cannot_run():
    assert cost("deepseek-r1", "http://localhost:11434/v1", 1000, 10) is None
    assert cost("gpt-oss-20b", "http://192.168.1.5:8000/v1", 1000, 10) is None
    assert cost("deepseek-r1", "https://gateway.example/v1", 1000, 10) > 0
    assert cost("gpt-4o-mini", "http://localhost:4000/v1", 1000, 10) > 0


@pytest.fixture
def crawl(project, site, model):
    def run(pages, script, **settings):
        site.pages, model.script = pages, script
        return project.crawl(site.urls(), BY_MODEL, **model.settings | settings)

    return run


def test_thinking_counts_once_however_it_is_reported(crawl):
    thought = {"completion_tokens_details": {"reasoning_tokens": 900}, "prompt_tokens": 300}
    usages = [
        thought | {"completion_tokens": 1000, "total_tokens": 1300},
        thought | {"completion_tokens": 100, "total_tokens": 1300},
        thought | {"completion_tokens": 100},
    ]

    def script(call):
        data = json.loads(completion(json.dumps({"records": read_products(call)})).body)
        return answer(200, data | {"usage": usages[call.number - 1]})

    result = crawl({f"/{n}": sentences(n) for n in range(3)}, script)
    assert result.stats["extract/llm/output_tokens"] == 3000


def test_a_refused_page_fails_alone(crawl):
    refusals = [
        fault(400, "The response was filtered", code="content_filter"),
        fault(403, "Your input was flagged", metadata={"flagged_input": "credit balance"}),
        answer(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        fault(400, "Something else is wrong"),
    ]

    def script(call):
        rows = read_products(call)
        return refusals[rows[0]["price"] // 100 - 1] if rows[0]["price"] > 100 else rows

    pages = {f"/{n}": sentences(*range(100 * n, 100 * n + 50)) for n in range(1, 5)}
    result = crawl(pages | {"/0": sentences(0)}, script, EXTRACT_CHUNK_TOKENS=100)
    assert (result.reason, names(result.items)) == ("finished", [0])
    assert [it["kind"] for it in result.rejects] == ["page"] * 4
