"""A shop that changes from day to day, spells things anew, and fails now and then."""

from collections import namedtuple
from decimal import Decimal
from random import Random

from scrapy_extract.changes.history import Entry, History, key_of, page_key
from scrapy_extract.changes.sources import START, Outcome, PageNote
from scrapy_extract.changes.tracker import ChangeTracker
from scrapy_extract.record import tagged
from tests.support.pages import BLOCK_PAGE
from tests.support.project import read_lines
from tests.support.servers import Answer

Tea = namedtuple("Tea", "shelf price in_stock")
SHELVES, ROWS_A_PAGE = ("green", "black"), 4
FRAME = '<!doctype html><html lang="en-GB"><title>Leaf</title><body><main>{}</main></body></html>'
ROWS = {
    "baseSelector": "li",
    "fields": [
        {"name": "url", "selector": "a::attr(href)", "as": "url"},
        {"name": "name", "selector": "h3"},
        {"name": "price", "selector": ".price", "as": "decimal"},
    ],
}
DETAILS = {
    "fields": [
        {"name": "in_stock", "selector": "button", "type": "exists"},
        {"name": "tags", "selector": ".tags span", "multiple": True},
    ],
    "baseSelector": "main:has(h1)",
}
BY_ROWS = {"type": "schema", "schema": ROWS, "on_drift": "off", "track": True}
BY_DETAILS = {"type": "schema", "schema": DETAILS, "on_drift": "off"}


def changes(project, *arguments, name="test"):
    """Return the rows that `scrapy changes` writes."""
    result = project.scrapy("changes", name, "-O", "changes.jsonl", *arguments)
    assert result.code == 0, result.log
    return read_lines(project.root / "changes.jsonl")


RECEIVER = """
@classmethod
def from_crawler(cls, crawler):
    from scrapy_extract.signals import changed

    spider = super().from_crawler(crawler)
    crawler.signals.connect(spider.note, changed)
    return spider

def note(self, row):
    from scrapy_extract.record import to_json

    with open("signals.jsonl", "a") as file:
        print(to_json(row), file=file)
"""


def signalled(project):
    """Return the rows that a spider with RECEIVER has been sent since the last call."""
    rows = read_lines(path := project.root / "signals.jsonl")
    path.unlink(missing_ok=True)
    return rows


def number_of(row):
    last = row["url"].partition("?")[0].rpartition("/")[2]
    return int(last if last.isdigit() else row["name"].split()[-1])


def briefly(rows):
    keys = ("change", "field", "old", "new")
    return sorted(
        " ".join(str(it) for it in (number_of(row), *map(row.get, keys)) if it is not None)
        + "?" * bool(row["doubt"])
        for row in rows
    )


def rows_page(prices, onward=None, link="/tea/{}"):
    cards = "".join(
        f'<li><a href="{link.format(n)}"><img src="/{n}.jpg"><h3>Tea no. {n}</h3></a>'
        f'<p class="price">£{price}</p></li>'
        for n, price in prices.items()
    )
    pager = f'<p class="pager"><a href="{onward}" rel="next">Next</a></p>' if onward else ""
    return FRAME.format(f"<h2>Teas</h2><ul>{cards}</ul>{pager}")


def tea_page(number, price, in_stock=True, name="Tea no. {}", tags=()):
    offer = "<button>Add to basket</button>" if in_stock else "<p>Sold out</p>"
    chips = "".join(f"<span>{tag}</span> " for tag in tags)
    return FRAME.format(
        f'<h1>{name.format(number)}</h1><p class="price">£{price}</p>{offer}<p class="tags">{chips}</p>'
    )


class Days:
    """``teas`` is the truth. ``pages()`` shows it, with a share of the pages spoiled."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.teas = {n: self._tea() for n in range(1, 19)}
        self.removed = {}

    def _tea(self):
        return Tea(self.random.choice(SHELVES), Decimal(self.random.randrange(40, 99)) / 10, True)

    def next_day(self):
        repriced, restocked, moved, removed = self.random.sample(sorted(self.teas), 4)
        teas = self.teas
        teas[repriced] = teas[repriced]._replace(price=teas[repriced].price + Decimal("0.3"))
        teas[restocked] = teas[restocked]._replace(in_stock=not teas[restocked].in_stock)
        teas[moved] = teas[moved]._replace(shelf=self.random.choice(SHELVES))
        if self.removed and self.random.random() < 0.5:
            number = self.random.choice(sorted(self.removed))
            teas[number] = self.removed.pop(number)
        teas[max(teas | self.removed) + 1] = self._tea()
        self.removed[removed] = teas.pop(removed)

    def pages(self, flakiness):
        random = self.random
        links = " ".join(f'<a href="/{shelf}">{shelf.title()} teas</a>' for shelf in SHELVES)
        pages, session = {}, f"?utm_source={random.randrange(99)}"
        for shelf in SHELVES:
            numbers = [n for n, tea in self.teas.items() if tea.shelf == shelf]
            random.shuffle(numbers)
            for page, at in enumerate(range(0, len(numbers), ROWS_A_PAGE), 1):
                prices = {n: self._price(n, flakiness) for n in numbers[at : at + ROWS_A_PAGE]}
                onward = f"/{shelf}?page={page + 1}" if numbers[at + ROWS_A_PAGE :] else None
                path = f"/{shelf}?page={page}" if at else f"/{shelf}"
                pages[path] = self._spoiled(
                    rows_page(prices, onward, "/tea/{}" + session), flakiness
                )
        for n, tea in self.teas.items():
            name = random.choice(["Tea no. {}", "TEA  No. {}", "Tea\u00a0no. {}"])
            tags = random.sample(["loose", "fresh", "organic"], 3)
            page = tea_page(n, self._price(n, flakiness), tea.in_stock, name, tags)
            pages[f"/tea/{n}"] = pages[f"/tea/{n}{session}"] = self._spoiled(page, flakiness)
        return pages | {"/": FRAME.format(f"<h2>Welcome</h2>{links}")}

    def _price(self, number, flakiness):
        price = self.teas[number].price
        if self.random.random() < flakiness / 2:
            return f"{price:.2f} £{price + 9:.2f} £{price + 20:.2f}"
        return self.random.choice([f"{price:.1f}", f"{price:.2f}"])

    def _spoiled(self, page, flakiness):
        faults = [Answer(status=500), Answer(status=429), BLOCK_PAGE, ""]
        return self.random.choice(faults) if self.random.random() < flakiness else page


def commit_prices(ledger, prices):
    """Add a crawl of product pages to a history, with no Scrapy. ``prices`` has numbered pairs."""
    tracker = ChangeTracker(History(ledger, "test", key_of([])))
    tracker.begin(lambda: False, is_partial=False)
    for number, price in prices:
        url = f"https://shop.example/tea/{number}"
        key, name = page_key(url), f"Tea no. {number}"
        tracker.note(key, PageNote(Outcome.READ, [START]))
        values = {"name": name, "price": tagged(price), "currency": "GBP", "in_stock": True}
        tracker.see(key, Entry(url, name, values, page=key, way=START), [])
    tracker.end({}, is_finished=True, has_lost=False)
    return tracker.history
