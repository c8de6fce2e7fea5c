"""Item classes with no model and no examples, on the corpus."""

from contextlib import contextmanager
from dataclasses import make_dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import html_of
from benchmarks.crawls import new_project
from benchmarks.stores import sites_scorer
from benchmarks.timing import cpu_seconds, show
from scrapy_extract import ItemStrategy, Page, ProductStrategy
from tests.support.servers import Site

TYPES = {"str": str, "list[str]": list[str], "int": int, "minutes": int, "float": float}
TYPES |= {"Decimal": Decimal, "date": date, "datetime": datetime}
ITEM = """
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

minutes = int

@dataclass
class {name}:
    source: str
"""
WITH_NO_TABLE = ("film", "book")


def things(corpus):
    """`auto` crawls of each site, given only the names and types of its fields"""
    scorer, lines = sites_scorer(corpus), []
    sites = corpus.labelled("things")
    for site, entries in sites.items():
        kind = entries[0]["kind"]
        lines += crawl(site, entries, kind, scorer.KINDS[kind])
    no_table = [site for site in sites if site.startswith(WITH_NO_TABLE)]
    for label, chosen in (parts_of(sites, sites) | {"film and book": no_table}).items():
        with only(corpus, "things", chosen) as folder:
            score = scorer.score_things(folder, lines)["all"]
        show(label, f"precision {score['precision']:.3f}, recall {score['recall']:.3f}")


def named_details(corpus):
    """the same for the SWDE sites of `detail`, where every field is a text or a list of texts"""
    sites, lines = corpus.labelled("detail"), []
    swde = [site for site in sites if site.startswith("swde-")]
    for site in swde:
        multi, [record] = sites[site][0].get("multi", ()), sites[site][0]["records"]
        fields = {name: "list[str]" if name in multi else "str" for name in record}
        lines += crawl(site, sites[site], site.split("-")[1], fields)
    for label, chosen in parts_of(swde, sites).items():
        with only(corpus, "detail", chosen) as folder:
            score = corpus.scorer["score"](folder, "detail", lines)["all"]
        show(label, ", ".join(f"{it} {score[it]:.3f}" for it in ("f1", "precision", "recall")))


def cost_of_names(corpus):
    """CPU time of an Item class, against that of `product`"""
    kinds, jobs = sites_scorer(corpus).KINDS, []
    for entries in corpus.labelled("things").values():
        fields = [(name, TYPES[own]) for name, own in kinds[entries[0]["kind"]].items()]
        strategy = ItemStrategy(item=make_dataclass(entries[0]["kind"], fields))
        jobs += [(strategy, html_of(entry), entry["url"]) for entry in entries[:2]]
    product = ProductStrategy()
    goods = (own[0] for own in corpus.labelled("products").values() if own[0]["records"])
    groups = [
        jobs,
        [(product, html, url) for _, html, url in jobs],
        [(product, html_of(entry), entry["url"]) for entry in goods],
    ]
    runs = (
        lambda own=own: [it.run(Page(html, url or "")) for it, html, url in own] for own in groups
    )
    seconds = cpu_seconds(*runs)
    a_page = [time / len(own) for time, own in zip(seconds, groups, strict=True)]
    a_byte = [
        time / sum(len(it[1]) for it in own) for time, own in zip(seconds, groups, strict=True)
    ]
    show("on the same pages, most of which `product` refuses", f"{a_page[0] / a_page[1]:.2f}x")
    each = f"{a_page[0] / a_page[2]:.2f}x a page, {a_byte[0] / a_byte[2]:.2f}x a byte"
    show("each on pages of its own kind", each)


def parts_of(chosen, sites):
    """Group some of a set's sites. Every third one was kept apart while the reader was written."""
    apart = [site for site in chosen if sorted(sites).index(site) % 3 == 1]
    seen = [site for site in chosen if site not in apart]
    return {"all": chosen, f"{len(seen)} seen": seen, f"{len(apart)} kept apart": apart}


@contextmanager
def only(corpus, name, sites):
    """Yield a corpus folder that has just these sites of a set."""
    with TemporaryDirectory() as folder:
        (Path(folder) / name).mkdir()
        for site in sites:
            (Path(folder) / name / site).symlink_to((corpus.folder / name / site).absolute())
        yield Path(folder)


def crawl(site, entries, kind, fields):
    pages = {f"/{kind}/{n}": Page(html_of(entry)).view("html") for n, entry in enumerate(entries)}
    source = ITEM.format(name=kind.title()) + "".join(f"    {n}: {t}\n" for n, t in fields.items())
    strategy = {"type": "auto", "item": f"wanted.{kind.title()}", "url_field": "source"}
    with Site(pages) as server, new_project() as project:
        project.write("wanted.py", source)
        # A saved page may send its reader on to the real site.
        items = project.crawl(server.urls(), strategy, METAREFRESH_ENABLED=False).items
    numbers = (int(item.pop("source").rpartition("/")[2]) for item in items)
    return [
        {"site": site, "page": entries[number]["page"], "records": [item]}
        for number, item in zip(numbers, items, strict=True)
    ]
