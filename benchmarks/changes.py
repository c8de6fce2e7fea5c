"""What the option `track` costs."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path

from benchmarks.crawls import new_project, product_page
from benchmarks.timing import show
from scrapy_extract.store.ledger import SqliteLedger
from tests.support.days import commit_prices
from tests.support.servers import Site


def tracking(corpus):
    """CPU of a `product` crawl of 500 pages with `track` against one without, best of three"""
    best = {}
    with Site({f"/p/{n}": product_page(n) for n in range(500)}) as site, new_project() as project:
        # The first crawl learns the templates, and is the baseline.
        project.crawl(site.urls(), {"type": "product", "track": True})
        for track in (False, True) * 3:
            spent = project.crawl(None, {"type": "product", "track": track}).stats["cpu"]
            best[track] = min(best.get(track, spent), spent)
    show("with against without", f"{best[True] / best[False]:.2f}x")


def million(corpus):
    """two crawls into a history in SQLite with no Scrapy, where one price in a hundred changes"""
    for count in (100_000, 1_000_000):
        # A new process, as the peak of memory is the process's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            show(f"{count:,} records", pool.submit(_two_crawls, count).result())


def _two_crawls(count):
    with tempfile.TemporaryDirectory() as folder:
        ledger = SqliteLedger(path := Path(folder, "history.sqlite3"))
        commit_prices(ledger, ((n, Decimal(4)) for n in range(count)))
        began = time.process_time()
        history = commit_prices(ledger, ((n, Decimal(4 if n % 100 else 5)) for n in range(count)))
        spent = time.process_time() - began
        assert sum(1 for _ in history.rows(2)) == count // 100
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return (
            f"peak {peak / 1024:.0f} MB, {spent / count * 1e6:.0f} µs a record in the second "
            f"crawl, {path.stat().st_size / count:.0f} bytes a record on disk"
        )
