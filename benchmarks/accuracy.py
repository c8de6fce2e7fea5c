"""`make accuracy CORPUS=folder`. Name parts to run only those: `ARGS="detail tables"`."""

import argparse
import asyncio
import logging
import statistics
import tempfile
import time
import warnings
from contextlib import suppress
from multiprocessing import Pool

from scrapy.settings import Settings

from benchmarks import builtin, model, shops, stores, teacher, things
from benchmarks.corpus import Corpus, examples_of, page_of
from benchmarks.crawls import new_project
from benchmarks.timing import run_parts, show
from scrapy_extract import LearningError, SchemaStrategy, learn_schema, repair_schema
from scrapy_extract.context import Context
from scrapy_extract.values.passage import without_link_targets
from scrapy_extract.values.phrases import squeeze
from tests.support import messy

MESSY_SEEDS = range(100)
RECIPE = {
    "input": "metadata",
    "baseSelector": "Recipe[0]",
    "fields": [
        {"name": "title", "selector": "name"},
        {"name": "author", "selector": ["author.name", "author[0].name", "author[0]", "author"]},
        {"name": "description", "selector": "description"},
        {"name": "image", "selector": ["image.url", "image[0].url", "image[0]", "image"]},
        {"name": "ingredients", "selector": ["recipeIngredient", "ingredients"], "multiple": True},
    ],
}


def show_score(label, score):
    show(
        label,
        f"mean F1 by site {score['macro_f1']:.3f}, precision {score['precision']:.3f}, "
        f"recall {score['recall']:.3f}",
    )


def predict(site, entries, schema):
    strategy = SchemaStrategy(schema)
    return [
        {"site": site, "page": entry["page"], "records": strategy.run(page_of(entry))}
        for entry in entries
    ]


def learned(corpus, name, rows=None):
    """Yield each site that can be learned, its test pages, its schema and the seconds taken."""
    for site, pages in corpus.protocol(name).items():
        examples = [
            (page := page_of(entry), examples_of(entry, page)[:rows]) for entry in pages["train"]
        ]
        start = time.process_time()
        with suppress(LearningError):
            schema = learn_schema(examples, many=name.startswith("listing") or None)
            yield site, pages["test"], schema, time.process_time() - start


def tables(corpus):
    """a table schema with no fields"""
    predictions = []
    for site, pages in corpus.protocol("tables").items():
        for entry in pages["test"]:
            base = f"(//table[has-class('wikitable')])[{entry['wikitable_index'] + 1}]"
            predictions += predict(site, [entry], {"type": "table", "baseSelector": base})
    score = corpus.score("tables", predictions)["all"]
    show(f"{score['sites']} tables", f"cell F1 {score['f1']:.3f}, exact {score['sites_right']:.0%}")


def recipes(corpus):
    """one metadata schema for every recipe site"""
    predictions = [
        line
        for site, pages in corpus.protocol("structured").items()
        for line in predict(site, pages["test"], RECIPE)
    ]
    score = corpus.score("structured", predictions)["recipe"]
    show(f"{score['sites']} sites", f"F1 {score['f1']:.3f}, precision {score['precision']:.3f}")


def views(corpus):
    """labelled values in a page's visible text that each view keeps"""
    kept, sizes, total = {"markdown": 0, "fit_markdown": 0}, {"markdown": 0, "fit_markdown": 0}, 0
    for entry in (
        entry
        for name in ("detail", "listing", "redesign")
        for entries in corpus.labelled(name).values()
        for entry in entries
    ):
        page = page_of(entry)
        text = squeeze(page.view("text"))
        labels = (
            [squeeze(value) for value in values]
            for record in entry["records"]
            for values in record.values()
        )
        visible = [value for values in labels for value in values if value and value in text]
        total += len(visible)
        for view in kept:
            shown = squeeze(without_link_targets(page.view(view)))
            kept[view] += sum(value in shown for value in visible)
            sizes[view] += len(page.view(view))
    for view, count in kept.items():
        show(
            view,
            f"{count / total:.2%} of {total:,}, at {sizes[view] / sizes['markdown']:.0%} "
            "of the size",
        )


def learning(corpus):
    """learn_schema from three pages or three rows, and false drift alarms on the other pages"""
    for name in ("detail", "listing", "listing_varied"):
        sites = list(learned(corpus, name))
        lines = [line for site, test, schema, _ in sites for line in predict(site, test, schema)]
        show_score(name, corpus.score(name, lines)["all"])
        if name == "listing":
            linked = list(map(with_a_document, lines))
            show_score(
                f"{name}: the rows that link to a document", corpus.score(name, linked)["all"]
            )
        seconds = [entry[-1] for entry in sites]
        show(
            f"{name}: time to learn a site",
            f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.1f} s",
        )
        alarmed = [site for site, test, schema, _ in sites if raises_an_alarm(schema, test)]
        show(
            f"{name}: sites with a false alarm",
            f"{len(alarmed)} of {len(sites)} {' '.join(alarmed)}",
        )


def with_a_document(line):
    """Keep the rows that the courts' labels cover, which leave out a case with no document."""
    linked = [record for record in line["records"] if record.get("link")]
    return line | {"records": linked or line["records"]}


def one_row(corpus):
    """learn_schema from the first row alone"""
    sites = learned(corpus, "listing_varied", rows=1)
    lines = [line for site, test, schema, _ in sites for line in predict(site, test, schema)]
    show_score("listing_varied", corpus.score("listing_varied", lines)["all"])


def saved_shops(corpus):
    """learning from a shop's first three product pages and cards, alone and in auto crawls"""
    show("learn_schema", shops.summary(corpus, shops.predictions(corpus)))
    sites = corpus.labelled("shops")
    for label, has_model in (("auto with examples", False), ("auto with a stand-in model", True)):
        crawls = [shops.crawl(name, pages, has_model=has_model) for name, pages in sites.items()]
        show(label, shops.summary(corpus, (line for lines, _ in crawls for line in lines)))
    pages = sum(map(len, sites.values()))
    show("model calls", f"{sum(calls for _, calls in crawls)} for {pages} pages")


def messy_shops(corpus):
    """crawls of generated shops with sales, swaps, redesigns and block pages, in five languages"""
    for mode in messy.MODES:
        with Pool() as pool:
            accounts = pool.starmap(_messy_crawl, ((seed, mode) for seed in MESSY_SEEDS))
        show(
            f"{mode}, {len(accounts)} shops",
            f"{sum(len(it.wrong) for it in accounts)} wrong, "
            f"{sum(len(it.silent) for it in accounts)} lost in silence, "
            f"{sum(it.right for it in accounts):,} right, "
            f"{sum(it.listed for it in accounts):,} in the rejects",
        )


def _messy_crawl(seed, mode):
    shop = messy.MessyShop(seed)
    with new_project() as project:
        return messy.account(shop, messy.crawl(project, shop, mode)[0])


def raises_an_alarm(schema, entries):
    with tempfile.TemporaryDirectory() as folder:
        strategy = SchemaStrategy(schema)
        strategy.context = Context(Settings({"EXTRACT_DIR": folder}))
        strategy.open()
        for entry in entries:
            strategy.run(page_of(entry))
        asyncio.run(strategy.close())
        return bool(strategy.context.events)


def redesign(corpus):
    """learn on the old pages, then repair_schema on the new ones, with no model"""
    predictions = []
    for site, test, schema, _ in learned(corpus, "redesign"):
        with suppress(LearningError):
            predictions += predict(site, test, repair_schema(schema, map(page_of, test)))
    scores = corpus.score("redesign", predictions)
    for group in ("all", "same_record", "different_record"):
        show_score(group, scores[group])


def taught(corpus):
    """auto crawls of the detail sites, with a simulated teacher that gets one value in ten wrong"""
    sites = corpus.labelled("detail")
    crawls = [teacher.crawl_site(site, entries) for site, entries in sites.items()]
    show_score(
        "detail", corpus.score("detail", [line for lines, _ in crawls for line in lines])["all"]
    )
    show(
        "model calls",
        f"{sum(calls for _, calls in crawls)} for {sum(map(len, sites.values()))} pages",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Corpus)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    parts = (builtin.products, builtin.articles, builtin.lists, builtin.list_fields)
    parts += (builtin.from_a_url, stores.stores, stores.whole_sites)
    parts += (things.things, things.named_details, things.cost_of_names)
    parts += (model.prompts, model.answers)
    parts += (tables, recipes, views, learning, one_row, redesign, taught, saved_shops, messy_shops)
    run_parts(
        {part.__name__: part for part in parts},
        arguments.parts,
        arguments.corpus,
    )
