"""No command changes what the project's real crawls have left."""

import pytest

from tests.support.pages import BY_SCHEMA, products, shop_pages
from tests.support.project import read_lines
from tests.support.servers import Answer

KEPT = {
    "EXTRACT_STRATEGY": BY_SCHEMA,
    "FEEDS": {"kept/all.jsonl": {"format": "jsonlines", "overwrite": True}},
    "FEED_URI": "kept/old-style.jsonl",
    "JOBDIR": "kept/job",
    "LOG_FILE": "kept/crawl.log",
    "LOG_FILE_APPEND": False,
    "EXTRACT_REPORT": "kept/report.html",
}
SPIDER = """
name = "extract"

@classmethod
def update_settings(cls, settings):
    super().update_settings(settings)
    {more}
"""
OWN_FEED = 'settings["FEEDS"]["kept/own.csv"] = {"format": "csv", "overwrite": True}'
COMMANDS = """
extract {site}/p
extract {site}/p --strategy default
extract {site}/p --strategy default -o appended.jsonl
extract {site}/p --strategy default -O one.jsonl
extract {site}/p --view text
learn-schema {site}/book/1 {site}/book/2 -o old.json
repair-schema old.json {site}/book/1 {site}/book/2 -o new.json
save-fixture {site}/p --spider extract
check-fixtures
check-crawl extract
parse {site}/p --spider extract
parse {site}/p --spider extract -o parsed.jsonl
"""


def kept_files(project):
    folders = project.root / "kept", project.state / "extract"
    return {path: path.read_bytes() for top in folders for path in top.rglob("*") if path.is_file()}


@pytest.mark.parametrize("place", ["project", "spider"])
def test_every_command_leaves_the_last_crawls_files_alone(project, site, place):
    site.pages = {"/": products(1), "/gone": Answer(status=404)}
    body = SPIDER.format(more=OWN_FEED if place == "spider" else "")
    if place == "spider":
        body += f"custom_settings = {KEPT}"
    project.spider(site.urls(), body)
    project.configure(**KEPT if place == "project" else {"EXTRACT_STRATEGY": BY_SCHEMA})
    project.write("kept/crawl.log", "")
    assert project.scrapy("crawl", "extract", feed=False).code == 0
    before = kept_files(project)
    assert {"all.jsonl", "report.html", "rejects.jsonl", "health.json"} < {p.name for p in before}

    site.pages = {"/p": products(2)} | shop_pages([1, 2])
    for command in COMMANDS.format(site=site.url).strip().splitlines():
        result = project.scrapy(*command.split())
        assert "Traceback" not in result.log
        assert kept_files(project) == before, command
    for name in ("appended.jsonl", "one.jsonl", "parsed.jsonl"):
        assert read_lines(project.root / name) == [{"name": "Widget 2", "price": "$12"}]
    assert (project.root / "new.json").exists()
    assert list(project.root.glob("fixtures/**/records.json"))


def test_what_the_command_line_sets_is_still_used(project, site):
    site.pages = {"/": products(1)}
    project.configure(**KEPT, EXTRACT_RETRY=True)
    typed = ["--logfile", "own.log", "-sEXTRACT_REPORT=own.html"]
    result = project.scrapy("extract", *site.urls(), "--strategy", "default", *typed)
    assert "Widget 1" in result.out
    assert {path.name for path in project.root.glob("own.*")} == {"own.log", "own.html"}
    assert not (project.root / "kept").exists()


def test_a_schema_does_not_replace_its_examples(project, site):
    site.pages = shop_pages([1])
    path = project.write("e.json", {"title": "The Amber Orchard"})
    before = path.read_bytes()
    result = project.scrapy("learn-schema", *site.urls(), "--example", "e.json", "-o", "e.json")
    assert (result.code, path.read_bytes()) == (1, before)
