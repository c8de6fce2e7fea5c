"""A Scrapy project in a folder, and real `scrapy` runs in it."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import dedent, indent

from tests.support.forked import Forked

SETTINGS = """
BOT_NAME = "shop"
SPIDER_MODULES = ["shop.spider"]
ADDONS = {"scrapy_extract.Addon": 500}
STATS_CLASS = "shop.stats.Dumping"
TELNETCONSOLE_ENABLED = False
LOG_LEVEL = "INFO"
"""
STATS = """
import json, os, time
from contextlib import suppress
from scrapy.statscollectors import MemoryStatsCollector

class Dumping(MemoryStatsCollector):
    def open_spider(self, spider=None):
        self.began = time.process_time(), time.monotonic()

    def close_spider(self, spider=None, reason=None):
        spent = {"cpu": time.process_time() - self.began[0], "wall": time.monotonic() - self.began[1]}
        # getrusage would give the peak of the parent process, if that is higher.
        with suppress(OSError), open("/proc/self/status") as status:
            spent["memory"] = int(status.read().partition("VmHWM:")[2].split()[0])
        with open(os.environ["STATS_FILE"], "w") as file:
            json.dump(self.get_stats() | spent, file, default=str)
"""
SPIDER = """
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from scrapy_extract import extract
{imports}

class TheSpider({base}):
    name = "test"
    start_urls = {urls!r}
{body}
"""
BOOK = """
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

@dataclass
class Book:
    title: str
    price: Decimal | None = None
    isbn: str | None = None
    published: date | None = None
    tags: list[str] = field(default_factory=list)
"""
PROXY = """
import os

class ToLoopback:
    def process_request(self, request, spider=None):
        request.meta["proxy"] = os.environ["SITE"]
"""
#: Sends the requests for any host to the server that the variable SITE names.
PROXIED = {"DOWNLOADER_MIDDLEWARES": {"shop.proxy.ToLoopback": 700}}


def read_lines(path):
    lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def read_csv(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **dialect))


@dataclass
class Result:
    code: int
    out: str
    log: str
    stats: dict
    items: list
    rejects: list

    @property
    def reason(self):
        return self.stats["finish_reason"]


class Running:
    def __init__(self, project, arguments, number, env=(), cwd=None, feed=True):
        self._project = project
        self._files = {
            name: project.root / f"{name}-{number}.jsonl"
            for name in ("out", "log", "stats", "items")
        }
        self._earlier_rejects = len(project.rejects())
        if arguments[0] == "crawl" and feed:
            arguments = [*arguments, "-o", self._files["items"]]
        clean = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OPENAI_", "SCRAPY_"))
        }
        env = clean | {"STATS_FILE": str(self._files["stats"]), **dict(env)}
        arguments, cwd = list(map(str, arguments)), cwd or project.root
        with self._files["out"].open("w") as out, self._files["log"].open("w") as log:
            if project.forks:
                self.process = Forked(arguments, cwd, env, out.name, log.name)
            else:
                command = [sys.executable, "-B", "-m", "scrapy", *arguments]
                self.process = subprocess.Popen(command, cwd=cwd, env=env, stdout=out, stderr=log)

    def log(self):
        return self._files["log"].read_text("utf-8")

    def wait(self, seconds=240):
        try:
            code = self.process.wait(seconds)
        finally:
            self.process.kill()
        stats = (
            json.loads(self._files["stats"].read_text()) if self._files["stats"].exists() else {}
        )
        out = self._files["out"].read_text("utf-8")
        return Result(
            code,
            out,
            self.log(),
            stats,
            read_lines(self._files["items"]),
            self._project.rejects()[self._earlier_rejects :],
        )


class Project:
    def __init__(self, root, forks=False):
        self.root, self.forks = Path(root), forks
        self.state = self.root / ".scrapy" / "extract"
        self._numbers = count()
        self.write("scrapy.cfg", "[settings]\ndefault = shop.settings\n")
        self.write("shop/__init__.py", "")
        self.write("shop/stats.py", STATS)
        self.write("shop/items.py", BOOK)
        self.write("shop/proxy.py", PROXY)
        self.configure()
        self.spider([])

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = dedent(content) if isinstance(content, str) else content
        data = (
            text
            if isinstance(text, bytes)
            else (text if isinstance(text, str) else json.dumps(text)).encode()
        )
        path.write_bytes(data)
        return path

    def configure(self, **settings):
        self.write(
            "shop/settings.py",
            SETTINGS + "".join(f"{name} = {value!r}\n" for name, value in settings.items()),
        )

    def spider(self, urls, body="", base="scrapy.Spider", imports=""):
        self.write(
            "shop/spider.py",
            SPIDER.format(
                urls=list(urls),
                body=indent(dedent(body), "    "),
                base=base,
                imports=dedent(imports),
            ),
        )

    def start(self, *arguments, **options):
        return Running(self, arguments, next(self._numbers), **options)

    def scrapy(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def crawl(self, urls=None, strategy=None, *arguments, env=(), **settings):
        """Run `scrapy crawl`. With no ``urls``, the spider and settings stay as they were."""
        if urls is not None:
            self.spider(urls)
        if strategy or settings:
            self.configure(**({"EXTRACT_STRATEGY": strategy} if strategy else {}), **settings)
        return self.scrapy("crawl", "test", *arguments, env=env)

    def rejects(self):
        return [line for path in self.state.glob("*/rejects.jsonl") for line in read_lines(path)]
