"""Speed on single pages."""

import json
import tempfile
from functools import partial
from importlib.util import find_spec

from scrapy.http import HtmlResponse

from benchmarks.corpus import html_of
from benchmarks.timing import cpu_seconds, show
from benchmarks.workloads import BASELINES, WORKLOADS, build
from scrapy_extract import LLMStrategy, Page, RegexStrategy, SchemaStrategy, learn_schema
from tests.support.servers import StandInModel

URL = "https://shop.example/"
HAS_PEER = bool(find_spec("crawl4ai"))


def fresh(body):
    return HtmlResponse(URL, body=body, encoding="utf-8")


def runner(schema, html):
    strategy, body = SchemaStrategy(schema), html.encode()
    return lambda: strategy.run(Page.from_response(fresh(body)))


def by_hand(name, html):
    body = html.encode()
    return lambda: BASELINES[name](fresh(body))


def schemas(corpus):
    """fresh response to records, times as fast as the other"""
    for name, (html, schema, _) in WORKLOADS.items():
        ours, others = runner(schema, html), {"parsel": by_hand(name, html)}
        assert ours() == others["parsel"]()
        if HAS_PEER:
            from crawl4ai import JsonCssExtractionStrategy

            others["Crawl4AI"] = partial(JsonCssExtractionStrategy(schema).extract, URL, html)
        # In pairs, as whatever runs after a third job starts with cold caches.
        times = {label: cpu_seconds(ours, job, seconds=4) for label, job in others.items()}
        show(
            name,
            ", ".join(f"{label} {theirs / own:.2f}x" for label, (own, theirs) in times.items()),
        )


def scaling(corpus):
    """time for ten times the input"""
    for name, (html, schema, _) in build(scale=10).items():
        small, large = cpu_seconds(runner(schema, WORKLOADS[name][0]), runner(schema, html))
        show(name, f"{large / small:.1f}x")
    pair = '<tr class="a"><td>x</td></tr><tr><td>y</td></tr>'
    tables = [f"<table>{pair * pairs}</table>" for pairs in (2500, 25_000)]
    cases = [(base, {}) for base in ("tr.a + tr", "tr.a ~ tr", "tr:nth-child(odd)", "tr td")]
    for base, keys in [*cases, ("tr.a", {"selector": "~ tr td"}), ("tr.a", {"source": "+ tr"})]:
        schema = {"baseSelector": base, "fields": [{"name": "v", **keys}]}
        small, large = cpu_seconds(*(runner(schema, table) for table in tables))
        show(f"50,000 rows: {base} {keys or ''}", f"{large / small:.1f}x")


def learning(corpus):
    """learning from three rows, and the learned schema against hand-written parsel"""
    for name, (html, _, count) in WORKLOADS.items():
        examples = by_hand(name, html)()[:3]
        (seconds,) = cpu_seconds(
            lambda html=html, examples=examples: learn_schema([(html, examples)]), seconds=0
        )
        ours, parsel = cpu_seconds(
            runner(learn_schema([(html, examples)]), html), by_hand(name, html)
        )
        show(
            f"{name}, {count:,} records",
            f"learned in {seconds:.2f} s, runs at {parsel / ours:.2f}x",
        )


def text(corpus):
    """Markdown and the built-in patterns, times as fast as Crawl4AI"""
    patterns = RegexStrategy()
    units = [
        "a",
        "1",
        "1 ",
        "a@",
        "a@b.co ",
        "1,",
        "1%",
        "$1",
        "::1 ",
        "+1 2 ",
        "http://",
        "#a",
        "4111 ",
    ]
    texts = [f"<p>{unit * (100_000 // len(unit))}" for unit in units]
    worst = max(cpu_seconds(*(lambda html=html: patterns.run(Page(html)) for html in texts)))
    show("all patterns on the worst of 13 hostile 100 KB texts", f"{worst:.2f} s")
    if not HAS_PEER:
        show("Crawl4AI", "not installed")
        return
    from crawl4ai import DefaultMarkdownGenerator, LXMLWebScrapingStrategy, RegexExtractionStrategy
    from crawl4ai.utils import preprocess_html_for_schema

    pages = [html for html, _, _ in WORKLOADS.values()]
    if corpus:
        sites = [*corpus.labelled("detail").values(), *corpus.labelled("redesign").values()]
        pages = [Page(html_of(entries[0])).view("html") for entries in sites[::2]]

    def peer_markdown(html):
        cleaned = LXMLWebScrapingStrategy().scrap(URL, html).cleaned_html
        return DefaultMarkdownGenerator().generate_markdown(cleaned, base_url=URL)

    def peer_patterns(html):
        fitted = preprocess_html_for_schema(html, text_threshold=500, max_size=300_000)
        return RegexExtractionStrategy(RegexExtractionStrategy.All).extract(URL, fitted)

    for label, ours, theirs in (
        ("Markdown", lambda html: Page(html, URL).view("markdown"), peer_markdown),
        ("all patterns", lambda html: patterns.run(Page(html, URL)), peer_patterns),
    ):
        mine, other = cpu_seconds(
            *(lambda job=job: list(map(job, pages)) for job in (ours, theirs))
        )
        show(
            f"{label}, {len(pages)} {'corpus' if corpus else 'workload'} pages",
            f"{other / mine:.1f}x",
        )


def model_overhead(corpus):
    """CPU of the llm strategy's own work on a 200 KB page, with the replies cached"""
    html = WORKLOADS["listing"][0]
    rows = [
        {"title": row["title"], "price": float(row["price"][1:]), "url": URL + row["url"][1:]}
        for row in by_hand("listing", html)()
    ]

    def script(call):
        return json.dumps(
            {
                "records": [
                    row
                    for row in rows
                    if f"[{row['title']}]" in call.text and f"${row['price']}" in call.text
                ]
            }
        )

    with StandInModel(script) as model, tempfile.TemporaryDirectory() as folder:
        strategy = LLMStrategy(
            fields=list(rows[0]), settings=model.settings | {"EXTRACT_DIR": folder}
        )
        found = len(strategy.run(Page(html, URL)))
        (seconds,) = cpu_seconds(lambda: strategy.run(Page(html, URL)))
        show(
            f"{len(html) // 1000} KB, {len(model.calls)} chunks, {found} records",
            f"{seconds * 1000:.0f} ms",
        )
