"""Speed, memory and model calls over whole crawls."""

import json
import shutil
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.timing import show
from benchmarks.workloads import WORKLOADS
from tests.support.pages import BY_MODEL, BY_SCHEMA, products, sentences
from tests.support.project import PROXIED, Project
from tests.support.servers import Site, StandInModel, redis_server
from tests.support.shop import cards, page

LAZY_START = """
async def start(self):
    for number in range({count}):
        if self.crawler.engine.needs_backout():
            await self.crawler.signals.wait_for(scrapy.signals.scheduler_empty)
        yield scrapy.Request("{url}", dont_filter=True)
"""


@contextmanager
def new_project():
    with tempfile.TemporaryDirectory() as folder:
        yield Project(folder)


def whole_crawl(corpus):
    """`scrapy crawl` of 500 listing pages into JSON Lines, best of three"""
    html, schema, _ = WORKLOADS["listing"]
    best = {}
    with Site({f"/{n}": html for n in range(500)}) as site:
        for name in ("parsel", "warn") * 3:
            with new_project() as project:
                if name == "parsel":
                    shutil.copy(Path(__file__).with_name("workloads.py"), project.root)
                    project.spider(
                        site.urls(),
                        "def parse(self, response):\n    return parse_listing(response)",
                        imports="from workloads import parse_listing",
                    )
                    stats = project.crawl().stats
                else:
                    stats = project.crawl(
                        site.urls(), {"type": "schema", "schema": schema, "on_drift": name}
                    ).stats
            best[name] = max(best.get(name, 0), stats["item_scraped_count"] / stats["cpu"])
    show("items per CPU second, against a parsel callback", f"{best['warn'] / best['parsel']:.2f}x")


def memory(corpus):
    """peak memory of a crawl ten times as long"""
    with (
        Site(
            {"/schema": products(*range(10)), "/llm": sentences(1) + "<p>Filler text.</p>" * 100}
        ) as site,
        StandInModel(delay=0.05) as model,
    ):
        for name, strategy, count in (("schema", BY_SCHEMA, 2000), ("llm", BY_MODEL, 150)):
            peaks = []
            for pages in (count, count * 10):
                with new_project() as project:
                    project.spider([], LAZY_START.format(count=pages, url=f"{site.url}/{name}"))
                    peaks.append(
                        project.crawl(
                            None, strategy, EXTRACT_LLM_CACHE=False, **model.settings
                        ).stats["memory"]
                    )
            show(f"{name}: {count * 10:,} pages against {count:,}", f"{peaks[1] / peaks[0]:.2f}x")


def site_memory(corpus):
    """peak memory with `site`, where sitemaps name 10,000 or 100,000 pages with a link each"""

    def listing(tag, entry, urls):
        return f"<{tag}>{''.join(f'<{entry}><loc>{url}</loc></{entry}>' for url in urls)}</{tag}>"

    def page(number):
        return f'{products(number)}<a href="/print/{number}">Print</a>'

    peaks = []
    for count in (10_000, 100_000):
        pages = {f"/p/{n}": partial(page, n) for n in range(count)}
        with Site(pages) as site, new_project() as project:
            urls = site.urls()
            maps = {f"/products-{n}.xml": listing("urlset", "url", urls[n::2]) for n in range(2)}
            index = listing("sitemapindex", "sitemap", [site.url + path for path in maps])
            site.pages |= maps | {"/": "<h1>Shop</h1>", "/sitemap.xml": index}
            project.spider([site.url])
            project.configure(
                EXTRACT_STRATEGY=BY_SCHEMA | {"site": True, "on_drift": "off"},
                # Scrapy limits the pages in hand by their size, and these are tiny.
                SCRAPER_SLOT_MAX_ACTIVE_SIZE=100_000,
            )
            stats = project.start("crawl", "test").wait(4 * 3600).stats
        assert stats["item_scraped_count"] == count
        peaks.append(stats["memory"])
        show(f"{count:,} pages", f"{peaks[-1] / 1024:.0f} MB")
    show("for each further page", f"{(peaks[1] - peaks[0]) * 1024 / 90_000:.0f} bytes")


def workers(corpus):
    """scrapy-redis workers on a site that takes 0.2 s a page"""
    if not shutil.which("redis-server"):
        show("redis-server", "not installed")
        return
    rates = []
    for count in (1, 2):
        with (
            Site({f"/{n}": products(n) for n in range(400)}, delay=0.2) as site,
            redis_server() as redis,
            new_project() as project,
        ):
            project.spider(
                [],
                "redis_key = 'urls'\nmax_idle_time = 2",
                "RedisSpider",
                "from scrapy_redis.spiders import RedisSpider",
            )
            project.configure(
                EXTRACT_STRATEGY=BY_SCHEMA | {"unique": ["name"]},
                EXTRACT_STORE=redis.url,
                REDIS_URL=redis.url,
                CONCURRENT_REQUESTS=4,
            )
            redis.client.rpush("urls", *(json.dumps({"url": url}) for url in site.urls()))
            results = [
                worker.wait() for worker in [project.start("crawl", "test") for _ in range(count)]
            ]
            assert sum(len(result.items) for result in results) == 400
            # Without the first and last pages, as an idle worker looks for work only every 5 s.
            rates.append(240 / (site.times[360] - site.times[120]))
    show("pages a second, two workers against one", f"{rates[1] / rates[0]:.2f}x")


def teaching(corpus):
    """`product` in a crawl, against the same with `frozen`, which reads each page alone"""

    def crawl(count, host, **options):
        pages = {f"http://{host.format(n)}/p/{n}": product_page(n) for n in range(count)}
        with Site(pages) as site, new_project() as project:
            strategy = {"type": "product", **options}
            return project.crawl(pages, strategy, env={"SITE": site.url}, **PROXIED).stats

    for label, host in (("one page for each site", "shop{}.example"), ("one site", "shop.example")):
        taught, alone = crawl(400, host), crawl(400, host, frozen=True)
        ratios = (f"{taught[key] / alone[key]:.2f}x {key}" for key in ("cpu", "memory"))
        show(label, ", ".join(ratios))
        show(
            f"{label}: memory for five times the pages",
            f"{crawl(2000, host)['memory'] / taught['memory']:.2f}x",
        )


def product_page(number):
    box = f'<p class="price">${number + 1}.50</p><ul>{cards("$4.00", "$5.00", "$6.00")}</ul>'
    return page(box, heading=f"<h1>Sencha no. {number}</h1>").view("html")
