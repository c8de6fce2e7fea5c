"""The strategies that need no setup, on the corpus's pages."""

import statistics
import time
from collections import Counter
from datetime import date
from decimal import Decimal
from functools import partial

from parsel import Selector
from w3lib.url import safe_url_string

from benchmarks import shops
from benchmarks.corpus import page_of
from benchmarks.crawls import new_project
from benchmarks.timing import show
from scrapy_extract import ArticleStrategy, ListStrategy, Page, ProductStrategy, next_page
from scrapy_extract.values.scan import day_of, numbers_in, scan_dates
from tests.support.project import PROXIED, read_csv
from tests.support.servers import Site

STOCK = {True: "InStock", False: "OutOfStock", None: None}


def entries_of(corpus, name, sites=""):
    return [
        entry | {"site": site}
        for site, entries in corpus.labelled(name).items()
        for entry in entries
        if site.startswith(sites)
    ]


def shop_pages(corpus, kind):
    return [entry for entry in entries_of(corpus, "shops") if entry["kind"] == kind]


def predicted(entries, read):
    return [shops.prediction(it["site"], it, read(page_of(it))) for it in entries]


def show_taken(label, strategy, entries):
    taken = sum(bool(strategy.run(page_of(entry))) for entry in entries)
    show(label, f"{taken} of {len(entries)}, {taken / len(entries):.1%}")


def rates(score):
    return f"F1 {score['f1']:.3f}, precision {score['precision']:.3f}, recall {score['recall']:.3f}"


def products(corpus):
    """the product strategy"""
    strategy = ProductStrategy()

    def read(page):
        return [it | {"availability": STOCK[it["in_stock"]]} for it in strategy.run(page)]

    entries = entries_of(corpus, "structured", "shop-")
    lines = predicted(entries, read)
    for field in ("price", "sku", "availability", "brand"):
        show(f"structured shops: {field}", rates(corpus.score_field(entries, lines, field)))
    count = corpus.score_shops(predicted(shop_pages(corpus, "product"), strategy.run), 0)["product"]
    right, wrong = (count.get(it, 0) / count["values"] for it in ("right", "wrong"))
    show("saved shops", f"{right:.1%} right and {wrong:.1%} wrong of {count['values']:,}")
    others = [*shop_pages(corpus, "category"), *entries_of(corpus, "products", "category-")]
    show_taken(
        "articles and categories taken for one", strategy, others + entries_of(corpus, "articles")
    )


def articles(corpus):
    """the article strategy"""
    strategy = ArticleStrategy()

    def read(page):
        return [
            it | {"date": it["published"] and str(it["published"])} for it in strategy.run(page)
        ]

    scores = corpus.score_more("articles", predicted(entries_of(corpus, "articles"), read))
    for group in ("zyte", "wcxb"):
        show(f"body, {group}", rates(scores[group]["body"]))
    for field in ("title", "authors", "date"):
        show(field, rates(scores["all"][field]))
    others = [entries_of(corpus, *it) for it in (["shops"], ["products"], ["structured", "shop-"])]
    show_taken("shop pages taken for one", strategy, [it for own in others for it in own])


def lists(corpus):
    """the list strategy, and the link to the next page"""
    for name in ("listing_varied", "listing"):
        score = corpus.score_more(name, predicted(entries_of(corpus, name), ListStrategy().run))
        show(name, f"mean F1 by site {score['macro_f1']:.3f}, {rates(score)}")
        if score["title"]:
            show(f"{name}: right", f"title {score['title']:.3f}, url {score['url']:.3f}")
    lines = predicted(entries_of(corpus, "pagination"), lambda page: [{"next": next_page(page)}])
    show("next page", rates(corpus.score_more("pagination", lines)["all"]["next"]))


def list_fields(corpus):
    """the list strategy, given only the names of the labelled fields"""
    counts = {"all sites": Counter(), "the third kept apart": Counter()}
    for place, entries in enumerate(corpus.labelled("listing_varied").values()):
        for entry in entries:
            own = _named_values(corpus, entry)
            for count in list(counts.values())[: 2 if place % 3 == 1 else 1]:
                count.update(own)
    for label, count in counts.items():
        for group in ("title, url and price", "other fields"):
            right, given, wanted = (count[group, it] for it in ("right", "given", "wanted"))
            shares = f"precision {right / given:.3f}, recall {right / wanted:.3f}"
            show(f"{label}: {group}", f"{shares} of {wanted:,}")


def _named_values(corpus, entry):
    """Count a page's values. Each labelled row is paired with the record that has most of them."""
    names = list(dict.fromkeys(name for row in entry["records"] for name in row))
    page, count = page_of(entry), Counter()
    free = ListStrategy(names).run(page)

    def is_right(name, row, record):
        value = record.get(name)
        return value is not None and any(
            _is_same(corpus, name, it, value, page) for it in row[name]
        )

    for row in entry["records"]:
        record = max(free, key=lambda it: sum(is_right(name, row, it) for name in row), default={})
        free = [it for it in free if it is not record]
        for name in row:
            group = "title, url and price" if name in ("title", "url", "price") else "other fields"
            count[group, "wanted"] += bool(row[name])
            count[group, "given"] += record.get(name) is not None
            count[group, "right"] += is_right(name, row, record)
    return count


def _is_same(corpus, name, label, value, page):
    """The labels are texts as the page has them, so one is read as the value's type."""
    if name.endswith("url"):
        return corpus.more["same_url"]([label], [str(value)], page.url)
    if isinstance(value, date):
        days = {day for it in scan_dates(label, page.origin.language) for day in it.readings}
        # A label such as "1 year ago" names no day, so any day counts as right for it.
        return day_of(value) in days or not days
    if isinstance(value, Decimal):
        return value in numbers_in(label, page.origin.language)
    return corpus.more["letters"](value) == corpus.more["letters"](label)


def from_a_url(corpus):
    """`scrapy extract URL --next --detail product` on each saved shop, served on loopback"""
    for name, entries in corpus.labelled("shops").items():
        by_url = {_served(entry["url"]): entry for entry in entries}
        categories = [entry for entry in entries if entry["kind"] == "category"]
        later = {_served(url) for entry in categories for url in entry["next"]}
        starts = [url for entry in categories if (url := _served(entry["url"])) not in later]
        pages = {url: shops.plain_http(page_of(it).view("html")) for url, it in by_url.items()}
        with Site(pages) as site, new_project() as project:
            project.configure(**PROXIED)
            options = ("--next", "--detail", "product", "-O", "out.csv")
            project.scrapy("extract", *starts, *options, env={"SITE": site.url})
            rows = {_served(row["url"]): row for row in read_csv(project.root / "out.csv")}
        links = {_served(row["url"][0]) for entry in categories for row in entry["records"]}
        linked = links & by_url.keys()
        right = sum(_is_right(corpus, by_url[url]["records"][0], rows.get(url)) for url in linked)
        show(name, f"{right} of {len(linked)} linked products have name, price and stock right")


def _served(url):
    return safe_url_string(shops.plain_http(url))


def _is_right(corpus, labels, row):
    same, similar = corpus.more["same_value"], corpus.more["similar_name"]
    fields = [name for name in ("price", "in_stock") if labels.get(name)]
    is_named = row and similar(labels["name"], [row["name"]])
    return bool(is_named) and all(same(name, labels[name], row[name]) for name in fields)


def against_parsel(corpus):
    """CPU from a corpus page's text to its records, as a multiple of the parsel baseline"""
    if not corpus:
        show("it needs a corpus", "make bench CORPUS=folder")
        return
    sets = {
        ProductStrategy: entries_of(corpus, "structured", "shop-") + shop_pages(corpus, "product"),
        ListStrategy: entries_of(corpus, "listing_varied"),
        ArticleStrategy: entries_of(corpus, "articles"),
    }
    for kind, entries in sets.items():
        strategy, ours, baseline = kind(), [], []
        # The first page loads libraries and word lists.
        strategy.run(page_of(entries[0]))
        for page in map(page_of, entries):
            html = page.view("html")
            baseline.append(_seconds(_read_with_parsel, html))
            ours.append(_seconds(partial(_read_with, strategy, url=page.url), html))
        medians = statistics.median(ours) / statistics.median(baseline)
        show(
            f"{kind.kind}, {len(entries)} pages",
            f"{medians:.1f}x on the median page, {sum(ours) / sum(baseline):.1f}x in sum",
        )


def _read_with_parsel(html):
    """The baseline parses a page, and reads its heading and its links."""
    selector = Selector(html)
    return selector.css("h1::text").get(), selector.css("a::attr(href)").getall()


def _read_with(strategy, html, url):
    page = Page(html, url)
    page.on_reject = [].append
    return strategy.run(page)


def _seconds(function, argument):
    start = time.process_time()
    function(argument)
    return time.process_time() - start
