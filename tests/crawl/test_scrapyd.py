"""A project that is built as an egg, deployed to a real Scrapyd, and run there."""

import json
import subprocess

import pytest

from tests.support.pages import PRODUCTS, names, products, shop_pages, truth
from tests.support.project import read_lines
from tests.support.scrapyd import BIN, Scrapyd
from tests.support.servers import read_book

SETUP = """
from setuptools import find_packages, setup

setup(
    name="shop",
    version="1.0",
    packages=find_packages(),
    package_data={"shop": ["schemas/*.json", "learned/schemas/*/*/*.json"]},
    entry_points={"scrapy": ["settings = shop.settings"]},
)
"""


@pytest.fixture
def scrapyd(tmp_path, monkeypatch):
    monkeypatch.setenv("STATS_FILE", str(tmp_path / "stats.json"))
    monkeypatch.delenv("SCRAPY_SETTINGS_MODULE", raising=False)
    with Scrapyd(tmp_path / "server") as server:
        yield server


def test_an_egg_with_its_schemas_under_scrapyd(project, site, model, scrapyd):
    books = shop_pages(range(1, 9))
    site.pages, model.script = books | {f"/{n}": products(n) for n in range(3)}, read_book
    auto = {"type": "auto", "fields": ["title", "isbn"], "many": False}
    project.crawl(site.urls()[:8], auto, EXTRACT_STORE="shop/learned", **model.settings)
    project.write("shop/schemas/p.json", PRODUCTS)
    project.write("setup.py", SETUP)
    project.write(
        "scrapy.cfg",
        f"[settings]\ndefault = shop.settings\n[deploy]\nurl = {scrapyd.url}/\nproject = shop\n",
    )
    body = """
        custom_settings = {
            "EXTRACT_STRATEGIES": {
                "0": {"type": "schema", "schema": "shop/schemas/p.json"},
                "1": {"type": "schema", "schema": "shop:schemas/p.json"},
                "2": {"type": "schema", "schema": Path(__file__).parent / "schemas/p.json"},
            },
            "EXTRACT_ROUTES": {rf"\\d/{n}$": n for n in "012"},
        }
    """
    project.spider(site.urls(), body, imports="from pathlib import Path")
    project.configure(EXTRACT_STRATEGY=auto | {"frozen": True}, EXTRACT_STORE="shop/learned")
    subprocess.run([BIN / "scrapyd-deploy"], cwd=project.root, check=True)

    feeds = json.dumps({"items.jsonl": {"format": "jsonl"}})
    scrapyd.ask("schedule.json", project="shop", spider="test", setting=f"FEEDS={feeds}")
    scrapyd.wait_for_a_job()
    items = read_lines(scrapyd.folder / "items.jsonl")
    assert names(it for it in items if "name" in it) == [0, 1, 2]
    assert {it["isbn"] for it in items if "isbn" in it} == {truth(n)["isbn"] for n in range(1, 9)}
    assert project.scrapy("check-crawl", "test", cwd=scrapyd.folder).code == 0
