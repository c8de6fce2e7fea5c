"""A project that is built as an egg, deployed to a real Scrapyd, and run there."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.pages import PRODUCTS, names, products, shop_pages, truth
from tests.project import read_lines
from tests.servers import free_port, read_book, wait_until

BIN = Path(sys.executable).parent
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


class Scrapyd:
    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.url = f"http://127.0.0.1:{port}"
        folder.mkdir()
        options = f"bind_address = 127.0.0.1\nhttp_port = {port}\npoll_interval = 0.1"
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\n{options}\n")

    def ask(self, path, **form):
        with (
            suppress(OSError),
            urlopen(f"{self.url}/{path}", urlencode(form).encode() or None) as reply,
        ):
            return json.load(reply)

    def crawl(self, spider):
        feeds = json.dumps({f"{spider}.jsonl": {"format": "jsonl"}})
        job = self.ask("schedule.json", project="shop", spider=spider, setting=f"FEEDS={feeds}")
        finished = lambda: self.ask("listjobs.json?project=shop")["finished"]  # noqa: E731
        wait_until(lambda: job["jobid"] in (it["id"] for it in finished()))
        return read_lines(self.folder / f"{spider}.jsonl")


@pytest.fixture
def scrapyd(tmp_path, monkeypatch):
    monkeypatch.setenv("STATS_FILE", str(tmp_path / "stats.json"))
    monkeypatch.delenv("SCRAPY_SETTINGS_MODULE", raising=False)
    server = Scrapyd(tmp_path / "server")
    with subprocess.Popen(
        [BIN / "scrapyd"], cwd=server.folder, stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_until(lambda: server.ask("daemonstatus.json"))
            yield server
        finally:
            process.terminate()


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

    items = scrapyd.crawl("test")
    assert names(it for it in items if "name" in it) == [0, 1, 2]
    assert {it["isbn"] for it in items if "isbn" in it} == {truth(n)["isbn"] for n in range(1, 9)}
    assert project.scrapy("check-crawl", "test", cwd=scrapyd.folder).code == 0
