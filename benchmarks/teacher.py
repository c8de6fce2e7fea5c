"""A simulated teacher: a stand-in model that answers from labels, and gets some values wrong."""

import re
from random import Random

from benchmarks.corpus import examples_of, html_of, page_of
from benchmarks.crawls import new_project
from scrapy_extract import Page
from tests.support.servers import Site, StandInModel

ERROR_RATE = 0.1


def crawl_site(name, entries):
    """Crawl one site with auto, and return its predictions and the number of calls."""
    fields = list(dict.fromkeys(field for entry in entries for field in entry["records"][0]))
    answers = [_answer(entry, Random(f"{name}{entry['page']}")) for entry in entries]

    def script(call):
        answer = answers[int(re.search(r"PAGE(\d+)", call.text)[1])]
        return [{field: answer.get(field) for field in call.fields}]

    # A line of text tells the teacher which page it is looking at.
    pages = {
        f"/page/{n}": f"{Page(html_of(entry)).view('html')}<p>PAGE{n}</p>"
        for n, entry in enumerate(entries)
    }
    multi = entries[0].get("multi", ())
    properties = {field: {"type": "array" if field in multi else "string"} for field in fields}
    strategy = {
        "type": "auto",
        "json_schema": {"properties": properties},
        "url_field": "from",
        "many": False,
        "chunker": "identity",
    }
    with Site(pages) as site, StandInModel(script) as model, new_project() as project:
        items = project.crawl(
            site.urls(), strategy, EXTRACT_LLM_BUDGET_TOKENS=0, **model.settings
        ).items
    pages_of = (entries[int(item["from"].rpartition("/")[2])]["page"] for item in items)
    return [
        {"site": name, "page": page, "records": [item]}
        for page, item in zip(pages_of, items, strict=True)
    ], len(model.calls)


def _answer(entry, rng):
    """Wrong values are other texts of the page, which no check against the page can catch."""
    page = page_of(entry)
    texts = [line for line in page.view("text").splitlines() if 3 < len(line) < 40]
    (right,) = examples_of(entry, page)
    wrong = {
        field: [rng.choice(texts)] if isinstance(value, list) else rng.choice(texts)
        for field, value in right.items()
        if value and rng.random() < ERROR_RATE
    }
    return right | wrong
