"""Whole saved stores through `scrapy crawl`, where each site teaches its own templates."""

import sys
from collections import Counter, defaultdict
from importlib import import_module
from random import Random
from urllib.parse import parse_qsl, unquote, urlsplit

from w3lib.url import safe_url_string

from benchmarks import shops
from benchmarks.crawls import new_project
from benchmarks.timing import show

#: Makes the reader of one page give up on half of the pages, as it may on another site.
ABSTAINING = """
from zlib import crc32
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.ranking import Findings

find = Kind.find

def abstaining(self, page, usual=None):
    is_left = not usual and crc32(page.url.split("/", 3)[3].encode()) % 2
    return Findings() if is_left else find(self, page, usual)

Kind.find = abstaining
"""


def stores(corpus):
    """`scrapy crawl` of each store's saved pages, in a seeded order"""
    sites = corpus.labelled("stores")
    for label, imports in (("product", ""), ("product, abstaining on half", ABSTAINING)):
        lines = [
            shops.prediction(site, entry, records)
            for site, entries in sites.items()
            for entry, records in crawl_store(corpus, entries, "product", imports=imports)[0]
        ]
        scores = sites_scorer(corpus).score_stores(corpus.folder, lines)
        others = scores.pop("other pages")
        for field, count in scores.items():
            outcomes = (f"{count.get(it, 0)} {it}" for it in ("right", "wrong", "missing"))
            show(f"{label}: {field}", ", ".join(outcomes))
        show(f"{label}: other pages taken for one", f"{others['taken']} of {others['all']}")
    categories = [
        pair
        for entries in sites.values()
        for pair in crawl_store(corpus, [it for it in entries if it["kind"] == "category"], "list")[
            0
        ]
    ]
    misread = sum(not has_its_rows(entry, records) for entry, records in categories)
    show("list: categories misread", f"{misread} of {len(categories)}")


def whole_sites(corpus):
    """`scrapy crawl` with `site`, from each store's home page"""
    total = Counter()
    for name, entries in corpus.labelled("stores").items():
        total.update(counts := crawl_site(corpus, entries)[0])
        show(name, ", ".join(f"{count} {what}" for what, count in counts.items()))
    show("products found", f"{total['found'] / total['products']:.1%}")
    show("products doubled", f"{total['doubled'] / total['products']:.1%}")
    for what in ("fetched", "requests"):
        show(
            f"{what}, against the pages that links lead to", f"{total[what] / total['pages']:.2f}x"
        )


def crawl_site(corpus, entries):
    """Crawl a store from its home page. Return the counts, and the crawl's result."""

    def thing(entry):
        # One store has each product in four versions, which share the id in their query.
        query = parse_qsl(urlsplit(entry["url"]).query)
        ids = [value for key, value in query if "product" in key]
        return ids[0] if ids else entry["page"]

    store = sites_scorer(corpus).Store(entries)
    with store.served() as local, new_project() as project:
        project.spider([local(store.home["url"])], "allowed_domains = ['127.0.0.1']")
        result = project.crawl(None, {"type": "product", "site": True})
    reachable = store.reachable()
    wanted = {thing(entry) for entry in reachable if entry["kind"] == "product"}
    found = Counter(thing(store.page_at(item["url"])) for item in result.items)
    return {
        "products": len(wanted),
        "found": len(wanted & found.keys()),
        "doubled": found.total() - len(found),
        "pages": len(reachable),
        "fetched": sum(bool(entry) for _, entry in store.requests),
        "requests": len(store.requests),
    }, result


def has_its_rows(entry, records):
    """Tell whether a category's rows lead to its products, and to nothing else."""

    def address(url):
        parts = urlsplit(unquote(url or ""))
        return parts.path, parts.query

    wanted = [{address(url) for url in row["url"]} for row in entry["records"]]
    found = [address(record.get("url")) for record in records]
    return len(found) == len(wanted) and all(any(it in own for it in found) for own in wanted)


def crawl_store(corpus, entries, strategy, *, imports="", seed=0):
    """Crawl saved pages on loopback. Return each with its records, and the crawl's result."""
    with sites_scorer(corpus).Store(entries).served() as local, new_project() as project:
        by_url = {safe_url_string(local(entry["url"])): entry for entry in entries}
        project.spider(Random(seed).sample(list(by_url), len(by_url)), imports=imports)
        result = project.crawl(None, {"type": strategy, "url_field": "page"})
    records = defaultdict(list)
    for item in result.items:
        records[item["page"]].append(item)
    return [(entry, records[url]) for url, entry in by_url.items()], result


def sites_scorer(corpus):
    # It imports the folder's other scorer by its name.
    sys.path.insert(0, str(corpus.folder))
    return import_module("score_sites")
