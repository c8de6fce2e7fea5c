"""A history outlasts a crash and a full disk, in either store."""

import multiprocessing
import os
import shutil
import signal
from decimal import Decimal
from pathlib import Path

import pytest

from scrapy_extract import ConfigError
from scrapy_extract.changes.history import History
from scrapy_extract.errors import StoreError
from scrapy_extract.store.ledger import SqliteLedger
from scrapy_extract.store.redis import connect
from scrapy_extract.store.redis_ledger import RedisLedger
from tests.support.days import BY_ROWS, briefly, changes, commit_prices, rows_page
from tests.support.project import PROXIED

MANY = range(1200)


class Crash(BaseException):
    pass


@pytest.fixture(params=["sqlite", "redis"])
def ledger(request, tmp_path):
    """Open the same ledger anew, as the next process would."""
    if request.param == "sqlite":
        return lambda: SqliteLedger(tmp_path / "test.sqlite3")
    url = request.getfixturevalue("redis").url
    return lambda: RedisLedger(connect(url), "test")


def priced(price):
    return [(n, Decimal(price)) for n in MANY]


def last_changes(ledger):
    history = History(ledger, "test")
    return [(row["old"], row["new"]) for _, row in history.rows(history.head.last)]


def test_a_commit_that_breaks_off_changes_nothing(ledger):
    commit_prices(ledger(), priced(4))
    commit_prices(ledger(), priced(5))
    breaking = ledger()
    commit = breaking.commit

    def some(writes):
        for number, write in enumerate(writes):
            if number > len(MANY):
                raise Crash
            yield write

    breaking.commit = lambda writes: commit(some(writes))
    with pytest.raises(Crash):
        commit_prices(breaking, priced(6))
    assert last_changes(ledger()) == [(4, 5)] * len(MANY)
    commit_prices(ledger(), priced(7))
    assert last_changes(ledger()) == [(5, 7)] * len(MANY)


def test_a_journal_in_redis_is_applied_by_whoever_finds_it(redis):
    client = connect(redis.url)
    commit_prices(RedisLedger(client, "test"), priced(4))
    pop = client.lpop

    def lpop(key):
        if client.llen(key) == 3:
            raise Crash
        return pop(key)

    client.lpop = lpop
    with pytest.raises(Crash):
        commit_prices(RedisLedger(client, "test"), priced(5))
    assert last_changes(RedisLedger(connect(redis.url), "test")) == [(4, 5)] * len(MANY)


@pytest.mark.parametrize("room", [0, 30])
def test_a_full_disk_leaves_the_last_crawl(tmp_path, room):
    commit_prices(full := SqliteLedger(tmp_path / "test.sqlite3"), priced(4))
    (pages,) = full._database.execute("PRAGMA page_count").fetchone()
    full._database.execute(f"PRAGMA max_page_count = {pages + room}")
    with pytest.raises(StoreError, match="full"):
        commit_prices(full, priced(5))
    history = commit_prices(SqliteLedger(tmp_path / "test.sqlite3"), priced(6))
    assert last_changes(history.ledger) == [(4, 6)] * len(MANY)


def test_crawls_that_change_nothing_take_no_room(tmp_path):
    sizes = []
    for _ in range(5):
        commit_prices(SqliteLedger(path := tmp_path / "test.sqlite3"), priced(4))
        sizes.append(path.stat().st_size)
    assert sizes[-1] < sizes[0] * 1.1


def test_a_newer_format_is_refused(ledger):
    with (own := ledger()).lock():
        own.commit([("head", "", '{"version": 2}')])
    with pytest.raises(ConfigError, match="newer scrapy-extract"):
        History(ledger(), "test")


def test_a_history_of_version_1_goes_on(project, site):
    shutil.copytree(Path(__file__).parents[1] / "stored/3/history", project.state / "history")
    assert briefly(changes(project)) == ["1 changed price 4.50 5.00", "3 gone", "4 new"]
    site.pages = {"http://shop.example/a": rows_page({1: "5.50", 3: "4.50", 4: "4.50"})}
    project.crawl(site.pages, BY_ROWS, env={"SITE": site.url}, **PROXIED)
    assert briefly(changes(project)) == ["1 changed price 5.00 5.50", "2 gone", "3 back"]


def test_a_process_that_is_killed_in_its_commit_changes_nothing(tmp_path):
    commit_prices(SqliteLedger(path := tmp_path / "test.sqlite3"), priced(4))
    commit_prices(SqliteLedger(path), priced(5))

    def crawl():
        ledger = SqliteLedger(path)
        # With so small a cache, the file itself is changed before the transaction ends.
        ledger._database.execute("PRAGMA cache_size = 1")
        commit = ledger.commit

        def commit_and_die(writes):
            commit(writes)
            if any(ledger.scan("log 3")):
                os.kill(os.getpid(), signal.SIGKILL)

        ledger.commit = commit_and_die
        commit_prices(ledger, priced(6))

    (process := multiprocessing.get_context("fork").Process(target=crawl)).start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert path.with_name("test.sqlite3-journal").exists()
    assert last_changes(SqliteLedger(path)) == [(4, 5)] * len(MANY)
    commit_prices(SqliteLedger(path), priced(7))
    assert last_changes(SqliteLedger(path)) == [(5, 7)] * len(MANY)
