"""What a model is sent for real pages, and what the checks make of a strong model's answers."""

import json
import statistics
from collections import Counter
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from random import Random

from benchmarks.corpus import page_of
from benchmarks.timing import show
from scrapy_extract import LLMStrategy
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.record import is_blank
from scrapy_extract.values.passage import Passage
from tests.support.servers import StandInModel

SETS = ("structured", "detail", "shops")
#: Their labels are the syntax of the metadata, such as "@type", which no model is asked for.
MARKUP_SITES = "/extruct-"
LISTS = ("listing_varied", "shops")
FIELDS = "name brand price old_price currency sku in_stock rating review_count image_url".split()
ANSWERS = Path("../cases/model-answers.jsonl")
TYPES = {
    "text": {"type": "string"},
    "url": {"type": "string", "format": "uri"},
    "date": {"type": "string", "format": "date"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "decimal": {"type": "number"},
    "bool": {"type": "boolean"},
}
FEWEST_ROWS = 4


def entries_of(corpus, names):
    return [it for name in names for site in corpus.labelled(name).values() for it in site]


def strategy_of(model, **options):
    settings = model.settings | {"EXTRACT_LLM_BUDGET_TOKENS": 0}
    return LLMStrategy(cache=False, settings=settings, **options)


def reaching(entry, page, shown):
    """For each label that a page's text or metadata has, yield whether the model is shown it."""
    stated = json.dumps(page.view("metadata"), ensure_ascii=False)
    source = Passage(f"{page.view('markdown')}\n{stated}", page.origin)
    for spellings in (it for row in entry["records"] for it in row.values()):
        if spellings not in (["true"], ["false"]) and has(source, spellings):
            yield has(shown, spellings)


def has(passage, spellings):
    return any(it in passage.text or passage.holds(it) for it in spellings)


def prompts(corpus):
    """all that is sent for a page with ten fields, many off and the other options as they come"""
    sizes, calls, reached = [], [], Counter()
    with StandInModel(lambda _: []) as model:
        strategy = strategy_of(model, fields=FIELDS, many=False)
        for entry in entries_of(corpus, SETS):
            model.calls.clear()
            strategy.run(page := page_of(entry))
            sizes.append(sum(len((it.system + it.text).encode()) for it in model.calls))
            calls.append(len(model.calls))
            if MARKUP_SITES not in str(entry["path"]):
                reached.update(reaching(entry, page, strategy.evidence(page)))
    show(
        f"a median page of {len(sizes)}",
        f"{statistics.median(sizes) / 1000:.1f} KB in {statistics.median(calls):g} calls; "
        f"the mean is {statistics.mean(sizes) / 1000:.1f} KB in {statistics.mean(calls):.1f}",
    )
    show(
        "labels in the page's text or metadata that are sent",
        f"{reached[True] / reached.total():.1%} of {reached.total():,}",
    )


def json_schema_of(fields):
    def one(field, kind):
        if kind.startswith("list["):
            return {"type": "array", "items": one(field, kind[5:-1])}
        if kind == "object":
            return json_schema_of(field["fields"])
        return {"enum": field["choices"]} if kind == "choice" else TYPES[kind]

    return {
        "type": "object",
        "properties": {
            name: one(it, it["type"]) | {"description": it["description"]}
            for name, it in fields.items()
        },
    }


def replay(model, case, records):
    """Have a stand-in give these records for the whole page, and none when it is asked again."""
    model.calls.clear()
    model.script = lambda call: records if call.number == 1 else []
    options = {"json_schema": json_schema_of(case["fields"]), "many": case["many"]}
    page = page_of(case)
    return strategy_of(model, chunker="identity", **options).run(page), page.rejects


def saved_answers(corpus):
    lines = (corpus.folder / ANSWERS).read_text().splitlines()
    return [case | {"path": corpus.folder / case["page"]} for case in map(json.loads, lines)]


def labelled_lists(corpus):
    """Yield the first list of each site, with its labels as a model's answers."""
    for name in LISTS:
        for entries in corpus.labelled(name).values():
            for entry in [it for it in entries if len(it["records"]) >= FEWEST_ROWS][:1]:
                names = [it for it in entry["records"][0] if it != "in_stock"]
                rows = [
                    {it: [*row.get(it, ()), None][0] for it in names} for row in entry["records"]
                ]
                fields = {name: {"type": "text", "description": ""} for name in names}
                yield entry | {"fields": fields, "many": True, "records": rows}


def count_values(records):
    return sum(not is_blank(value) for _, value in leaves(records))


def spoiled(records, rng):
    """Yield the replies of a model that loses its place in a list."""
    others = list(records[0])[1:]
    for name in rng.sample(others, len(others)):
        values = [row[name] for row in records]
        differing = [
            at for at, (one, other) in enumerate(pairwise(values)) if one and other and one != other
        ]
        if len(differing) * 2 >= len(records):
            at, swapped = rng.choice(differing), deepcopy(records)
            swapped[at][name], swapped[at + 1][name] = values[at + 1], values[at]
            yield "swapped", swapped
            shifted = rng.choice([[*values[1:], None], [None, *values[:-1]]])
            yield "shifted", [row | {name: it} for row, it in zip(records, shifted, strict=True)]
            break
    at = rng.randrange(len(records))
    yield "doubled", [*records[: at + 1], *records[at:]]
    yield "one dropped", [*records[:at], *records[at + 1 :]]
    yield "half dropped", records[: len(records) // 2]


def answers(corpus):
    """saved answers through the checks, as they are and spoiled; a stand-in replays them"""
    cases = saved_answers(corpus)
    firsts = list({case["path"].parent: case for case in reversed(cases)}.values())
    groups = {
        "a strong model's answers, one page a site": firsts,
        "the same, all pages": cases,
        "the labels of other lists": list(labelled_lists(corpus)),
    }
    with StandInModel() as model:
        for label, group in groups.items():
            given = kept = 0
            caught, tried = Counter(), Counter()
            for case in group:
                records, usual = replay(model, case, case["records"])
                given, kept = given + count_values(case["records"]), kept + count_values(records)
                rng = Random(case["page"])
                for how, reply in spoiled(case["records"], rng) if case["many"] else ():
                    tried[how] += 1
                    caught[how] += any(it not in usual for it in replay(model, case, reply)[1])
            show(f"{label}: withheld", f"{given - kept} of {given:,}, {1 - kept / given:.1%}")
            show("  caught", ", ".join(f"{how} {caught[how]} of {tried[how]}" for how in tried))
