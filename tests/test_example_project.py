import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from example_project.demo_shop import TEAS, Shop, tea
from tests.support.pages import truth
from tests.support.servers import read_book

EXAMPLE = Path(__file__).parent.parent / "example_project"


@pytest.fixture
def crawl(project, tmp_path):
    folder = shutil.copytree(
        EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("output", ".scrapy")
    )
    with Shop() as shop:
        yield (
            lambda *arguments: (
                project.scrapy("crawl", *arguments, cwd=folder, env={"SHOP_URL": shop.url}).items
            )
        )


def test_the_demo_ends_with_a_repaired_crawl(tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLE / "demo.py", tmp_path / "out"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "18 of 18 teas are right" in done.stdout
    assert "6 of 6 edited teas are found, and 0 others" in done.stdout
    assert "60 of 60 books are right" in done.stdout
    assert "repair: new selectors" in done.stdout


@pytest.mark.parametrize(("spider", "count"), [("routes", 60), ("merged", 20)])
def test_schema_spiders(crawl, spider, count):
    items = {int(item.pop("url").rpartition("/")[2]): item for item in crawl(spider)}
    assert items == {n: truth(n) for n in range(1, count + 1)}


def test_teas(crawl):
    items = sorted(crawl("teas"), key=lambda item: TEAS.index(item["name"]))
    assert [(it["price"], it["in_stock"]) for it in items] == [
        (tea(n)["price"], tea(n)["in_stock"]) for n in range(1, 19)
    ]


def test_products(crawl):
    assert sorted(item["name"] for item in crawl("products")) == sorted(TEAS)


def test_news(crawl):
    [item] = crawl("news")
    assert (item["title"], item["published"]) == ("Frost delays the tea harvest", "2026-03-05")


def test_contacts(crawl):
    assert [item["value"] for item in crawl("contacts")] == [
        "+44 20 7946 0958",
        "desk@shop.example",
    ]


def test_returns(crawl, embedder):
    assert "refund" in crawl("returns")[0]["text"]


def test_model(crawl, model):
    model.script = read_book
    (item,) = crawl("model", *(f"-s{name}={value}" for name, value in model.settings.items()))
    assert item.items() >= truth(1).items()


def test_rendered(crawl, chromium):
    assert [item["price"] for item in crawl("rendered")] == [truth(n)["price"] for n in range(1, 6)]
