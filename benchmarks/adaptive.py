"""What watching, learning and repair cost in a crawl."""

from benchmarks.crawls import new_project
from benchmarks.pages import by_hand
from benchmarks.timing import show
from benchmarks.workloads import WORKLOADS
from scrapy_extract import learn_schema
from tests.support import nursery
from tests.support.project import PROXIED
from tests.support.servers import Site, StandInModel

HABITS = {"tree": "Standard", "shrub": "Bushy", "climber": "Trailing"}
PROPERTIES = {
    "name": {"type": "string"},
    "price": {"type": "number"},
    "code": {"type": "string"},
    "currency": {"type": "string"},
    "habit": {"enum": list(HABITS)},
    "in_stock": {"type": "boolean"},
}
AUTO = {"type": "auto", "json_schema": {"properties": PROPERTIES}}
HEARTBEAT = """
async def start(self):
    from twisted.internet.task import LoopingCall

    self.last = None
    LoopingCall(self.beat).start(0.005)
    async for request in super().start():
        yield request

def beat(self):
    now = time.monotonic()
    self.crawler.stats.max_value("stall", now - (self.last or now))
    self.last = now
"""


def _plant(number):
    habit = list(HABITS)[number % 7 % len(HABITS)]
    return nursery.plant(number) | {"currency": "GBP", "habit": habit, "in_stock": number % 6 != 5}


def _page(number, *, is_redesigned=False):
    own = _plant(number)
    stock, habit = "In stock" if own["in_stock"] else "Sold out", HABITS[own["habit"]]
    if is_redesigned:
        more = f'<li>Habit: <b>{habit}</b></li></ul><span class="availability">{stock}</span>'
        return nursery.redesigned(own).replace("</ul>", more)
    return nursery.detail(
        own, more=f'<p class="stock">{stock}</p><p><b>Habit:</b> <i>{habit}</i></p>'
    )


def calls(corpus):
    """auto on 1,000 pages with a currency code, a choice and a stock flag, redesigned half way"""
    pages = {f"/plant/{n}": _page(n, is_redesigned=n >= 500) for n in range(1000)}
    with (
        Site(pages) as site,
        StandInModel(nursery.reader(_plant)) as model,
        new_project() as project,
    ):
        for label in ("first crawl", "the same crawl again"):
            result = project.crawl(site.urls(), AUTO, EXTRACT_LLM_CACHE=False, **model.settings)
            asked = result.stats["extract/llm/calls"]
            right = sum(_plant(n) in result.items for n in range(1000))
            show(
                label,
                f"{right} of {len(result.items)} items right, {asked} calls",
            )


def stall(corpus):
    """the reactor's longest stall while a list of 5,000 rows is redesigned"""
    rows = nursery.plants(range(5000))
    old = nursery.listing(map(nursery.card, rows))
    new = old.replace('"card"', '"tile"').replace('"price"', '"cost"').replace("small>", "code>")
    schema, stalls = learn_schema([(old, rows[:3])]), {}
    with Site({f"/list/{n}": new if n > 1 else old for n in range(6)}) as site:
        for mode in ("off", "warn", "repair"):
            with new_project() as project:
                project.spider(site.urls(), HEARTBEAT, imports="import time")
                strategy = {"type": "schema", "schema": schema, "on_drift": mode}
                stalls[mode] = project.crawl(None, strategy, CONCURRENT_REQUESTS=1).stats["stall"]
            show(f"on_drift: {mode}", f"{stalls[mode]:.2f} s, {stalls[mode] / stalls['off']:.1f}x")


def sites(corpus):
    """peak memory for each further site under auto"""
    peaks = {}
    for count in (20, 120):
        # Both crawls have as many pages, and a site's are enough to learn it.
        pages = {
            f"http://nursery{n * count // 1200}.example/plant/{n}": _page(n) for n in range(1200)
        }
        with (
            Site(pages) as site,
            StandInModel(nursery.reader(_plant)) as model,
            new_project() as project,
        ):
            peaks[count] = project.crawl(
                pages,
                AUTO,
                env={"SITE": site.url},
                **PROXIED,
                **model.settings,
            ).stats["memory"]
    show("120 sites against 20", f"{(peaks[120] - peaks[20]) / 100 / 1024:.2f} MB a site")


def checks(corpus):
    """the checks' share of the CPU in a crawl of 500 pages, best of three"""
    for workload in ("listing", "detail"):
        html, written, _ = WORKLOADS[workload]
        learned = learn_schema([(html, by_hand(workload, html)()[:3])])
        with Site({f"/{n}": html for n in range(500)}) as site:
            for name, schema in (("hand-written", written), ("learned", learned)):
                seconds = {"off": [], "warn": []}
                for mode in [*seconds] * 3:
                    with new_project() as project:
                        strategy = {"type": "schema", "schema": schema, "on_drift": mode}
                        seconds[mode].append(project.crawl(site.urls(), strategy).stats["cpu"])
                show(f"{workload}, {name}", f"{1 - min(seconds['off']) / min(seconds['warn']):.1%}")
