import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest
from openpyxl import load_workbook

from scrapy_extract.commands.changes import _differing
from scrapy_extract.store.ledger import SqliteLedger
from tests.support.days import BY_ROWS, briefly, changes, commit_prices, rows_page
from tests.support.project import read_csv

COLUMNS = ["change", "url", "name", "field", "old", "new", "seen", "doubt"]
HOSTILE = "=cmd()\x1b[31m\nred"


@pytest.fixture
def history(project):
    ledger = SqliteLedger(project.state / "history/test.sqlite3")
    for prices in (["4", "4", "4"], ["5", "4", "4"], ["5.50", "400", HOSTILE, "4"]):
        commit_prices(ledger, enumerate(it if it == HOSTILE else Decimal(it) for it in prices))


def test_the_table_has_the_largest_move_first_and_text_stays_text(project, history):
    title, _, header, _, *lines = project.scrapy("changes", "test").out.splitlines()
    assert title.endswith(": 3 changed, 1 new (1 in doubt).")
    assert header.split() == ["change", "name", "field", "old", "new", "move", "url", "doubt"]
    assert [" ".join(line.replace("https://shop.example", "").split()) for line in lines] == [
        "changed Tea no. 1 price 4 400 +9,900.0% /tea/1 it moved by a factor of 100",
        "changed Tea no. 0 price 5 5.50 +10.0% /tea/0",
        "changed Tea no. 2 price 4 =cmd() [31m red /tea/2",
        "new Tea no. 3 /tea/3",
    ]


def test_feeds_are_of_the_changes_alone(project, history):
    project.configure(FEEDS={"own.csv": {"format": "csv"}}, FEED_EXPORT_FIELDS=["title"])
    assert project.scrapy("changes", "test", "-O", "a.csv", "-O", "a.xlsx").code == 0
    project.scrapy("changes", "test", "-o", "a.csv")
    rows = read_csv(project.root / "a.csv")
    assert (list(rows[0]), len(rows)) == (COLUMNS, 8)
    assert f"'{HOSTILE}" in [row["new"] for row in rows]
    assert 5.5 in [row[5] for row in load_workbook(project.root / "a.xlsx").active.values]
    assert not (project.root / "own.csv").exists()
    assert project.scrapy("changes", "test", "-o", "a.xlsx").code == 1
    assert project.scrapy("changes", "test", "-O", "a.csv/b.csv").code == 1


def test_since(project, history):
    assert len(changes(project, "--since", "2020-01-01")) == 5
    assert changes(project, "--since", "2999-01-01") == []
    assert project.scrapy("changes", "test", "--since", "Monday").code == 2


def test_an_unknown_name(project):
    result = project.scrapy("changes", "../tea")
    assert (result.code, "no crawl is recorded under '../tea'" in result.log) == (1, True)
    assert not (project.state / "history").exists()


def test_extract_keeps_a_history_only_under_a_name(project, site):
    def extract(prices, *arguments):
        site.pages = {"/a": rows_page(prices)}
        return project.scrapy("extract", f"{site.url}/a", "--strategy", "default", *arguments)

    project.configure(EXTRACT_STRATEGY=BY_ROWS | {"only_changes": True})
    extract({1: 4, 2: 4}, "--track", "teas")
    assert len(extract({1: 5, 2: 4}).out.splitlines()) == 2
    result = extract({1: 4, 2: 4}, "--track", "teas")
    assert (result.code, result.out) == (0, "")
    assert result.log.endswith("\nChanges in 'teas': no change.\n")
    extract({1: 6, 2: 4}, "--track", "teas")
    assert briefly(changes(project, name="teas")) == ["1 changed price 4 6"]


def test_a_history_that_cannot_be_written_loses_no_record(project, site):
    site.pages = {"/a": rows_page({1: 4, 2: 4})}
    project.crawl(site.urls(), BY_ROWS | {"only_changes": True})
    with closing(sqlite3.connect(project.state / "history/test.sqlite3")) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    result = project.crawl()
    assert len(result.items) == 2
    assert "ERROR: This crawl is not added to the history 'test'" in result.log
    assert project.scrapy("check-crawl", "test").code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": ["prize"]}, "track: unknown field 'prize'; did you mean 'price'?"),
        ({"track": False, "only_changes": True}, "only_changes: it needs the option 'track'"),
    ],
)
def test_wrong_options(project, options, message):
    assert message in project.crawl([], BY_ROWS | options).log


def test_long_values_are_shown_from_where_they_differ():
    old, new = (f"https://cdn.example/shop/images/teas/sencha.jpg?v={n}" for n in (1, 2))
    assert _differing(old, new) == {"old": "…a.jpg?v=1", "new": "…a.jpg?v=2"}
