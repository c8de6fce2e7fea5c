"""Saved shops: learning from the first three product pages and cards, as a new user would."""

import json
import re
from contextlib import suppress
from decimal import Decimal

from w3lib.url import safe_url_string

from benchmarks.corpus import page_of
from benchmarks.crawls import new_project
from scrapy_extract import LearningError, SchemaStrategy, learn_schema
from tests.support.project import PROXIED
from tests.support.servers import Site, StandInModel

EXAMPLES = 3
KINDS = ("product", "category")
TYPES = {
    "price": {"type": "number"},
    "regular_price": {"type": "number"},
    "in_stock": {"type": "boolean"},
}


def typed(record):
    """Turn a record's labels into the values that a user would type."""
    example = {}
    for field, values in record.items():
        value = values[0] if values else None
        if value and "price" in field:
            value = Decimal(value)
        example[field] = value == "true" if value and field == "in_stock" else value
    return example


def examples(entries, kind):
    if kind == "product":
        return [(entry, [typed(entry["records"][0])]) for entry in entries[:EXAMPLES]]
    return [(entries[0], list(map(typed, entries[0]["records"][:EXAMPLES])))]


def by_kind(corpus):
    """Yield each shop's name, a kind of page, and its pages of that kind."""
    for site, entries in corpus.labelled("shops").items():
        for kind in KINDS:
            yield site, kind, [entry for entry in entries if entry["kind"] == kind]


def predictions(corpus):
    for site, kind, entries in by_kind(corpus):
        with suppress(LearningError):
            schema = learn_schema((page_of(entry), rows) for entry, rows in examples(entries, kind))
            strategy = SchemaStrategy(schema)
            for entry in entries:
                yield prediction(site, entry, strategy.run(page_of(entry)))


def prediction(site, entry, records):
    return {"site": site, "page": entry["page"], "records": records}


def crawl(name, entries, *, has_model):
    """Crawl a shop's pages of both kinds with auto, and give the predictions and the calls."""
    # Every request goes to the loopback server, which is a proxy for plain HTTP.
    entries = [
        entry | json.loads(plain_http(json.dumps({key: entry[key] for key in ("url", "records")})))
        for entry in entries
    ]
    urls = [safe_url_string(entry["url"]) for entry in entries]
    # A line of text tells the stand-in which page it is looking at.
    pages = {
        url: f"{plain_http(page_of(entry).view('html'))}<p>PAGE{number}</p>"
        for number, (url, entry) in enumerate(zip(urls, entries, strict=True))
    }

    def script(call):
        rows = map(typed, entries[int(re.search(r"PAGE(\d+)", call.text)[1])]["records"])
        return json.loads(
            json.dumps([{n: row.get(n) for n in call.fields} for row in rows], default=float)
        )

    fields = dict.fromkeys(field for entry in entries for field in entry["records"][0])
    properties = {field: TYPES.get(field, {"type": "string"}) for field in fields}
    strategy = {"type": "auto", "json_schema": {"properties": properties}, "url_field": "from"}
    with Site(pages) as site, StandInModel(script) as model, new_project() as project:
        if has_model:
            strategy |= {"chunker": "identity"}
        else:
            lines = (
                {"url": entry["url"], "records": rows}
                for kind in KINDS
                for entry, rows in examples([it for it in entries if it["kind"] == kind], kind)
            )
            project.write(
                "examples.jsonl", "\n".join(json.dumps(it, default=float) for it in lines)
            )
            strategy["examples"] = "examples.jsonl"
        settings = model.settings | {"EXTRACT_LLM_BUDGET_TOKENS": 0} if has_model else {}
        items = project.crawl(urls, strategy, env={"SITE": site.url}, **PROXIED, **settings).items
    return [
        prediction(name, entry, [item for item in items if item["from"] == url])
        for url, entry in zip(urls, entries, strict=True)
    ], len(model.calls)


def plain_http(text):
    return text.replace("https://", "http://")


def summary(corpus, lines):
    counts = corpus.score_shops(list(lines), EXAMPLES).values()
    wrong, right, values, lost, extra = (
        sum(count.get(key, 0) for count in counts)
        for key in ("wrong", "right", "values", "lost", "extra")
    )
    rows = f"{lost} rows lost, {extra} extra"
    return f"{wrong} wrong and {right / values:.1%} right of {values:,}; {rows}"
