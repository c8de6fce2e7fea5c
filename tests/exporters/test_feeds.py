import csv
import gzip
import json

import pytest
from lxml import etree

from scrapy_extract.exporters.csv import spreadsheet_safe
from tests.support.pages import BY_SCHEMA, products
from tests.support.project import read_csv, read_lines

ITEMS = [{"a": 1}, {"b": "x\ny", "a": 2}, {"c": ["p,q", "r"], "=d": {"k": "é"}}]
WHOLE = [
    {"a": "1", "b": "", "c": "", "'=d": ""},
    {"a": "2", "b": "x\ny", "c": "", "'=d": ""},
    {"a": "", "b": "", "c": '["p,q", "r"]', "'=d": '{"k": "é"}'},
]


def yielding(items):
    """A callback whose items count as extracted, as it has called extract()."""
    return f"async def parse(self, response):\n    await extract(response)\n    return {items!r}"


@pytest.fixture
def export(project, site):
    def crawl(items, *arguments, **settings):
        site.pages = {"/": "<p>No records</p>"}
        project.spider(site.urls(), yielding(items))
        return project.crawl(None, BY_SCHEMA, *arguments, **settings)

    return crawl


def test_no_column_is_lost_in_a_file_or_on_standard_output(project, export):
    result = export(ITEMS, "-o", "out.csv", "-o", "-:csv")
    assert read_csv(project.root / "out.csv") == WHOLE
    assert list(csv.DictReader(result.out.splitlines(keepends=True))) == WHOLE


def test_no_column_is_lost_through_compression(project, site):
    site.pages = {"/": products(1)}
    feeds = {
        "out.csv.gz": {
            "format": "csv",
            "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
        }
    }
    project.spider(site.urls(), "def parse(self, response):\n    yield {'a': 1}")
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, FEEDS=feeds)
    project.scrapy("runspider", "shop/spider.py")
    assert (
        gzip.decompress((project.root / "out.csv.gz").read_bytes())
        == b"a,name,price\r\n1,,\r\n,Widget 1,$11\r\n"
    )


@pytest.mark.parametrize(
    ("saved", "delimiter"), [(b"b,a\r\n8,9\r\n", ","), (b"\xef\xbb\xbfb;a\n8;9", ";")]
)
def test_appending_keeps_the_header_and_its_order(project, export, saved, delimiter):
    path = project.write("out.csv", saved)
    export([{"a": 1, "b": 2}], "-o", "out.csv")
    assert path.read_bytes().startswith(saved)
    export([{"c": 3}], "-o", "out.csv")
    assert read_csv(path, delimiter=delimiter) == [
        {"b": "8", "a": "9", "c": ""},
        {"b": "2", "a": "1", "c": ""},
        {"b": "", "a": "", "c": "3"},
    ]


def test_chosen_fields_and_the_users_own_exporter_are_respected(project, export):
    export(ITEMS[:2], "-o", "chosen.csv", FEED_EXPORT_FIELDS={"b": "Bee"})
    assert read_csv(project.root / "chosen.csv") == [{"Bee": ""}, {"Bee": "x\ny"}]
    export(
        [{"a": ["=1", "b"]}],
        "-o",
        "own.csv",
        FEED_EXPORTERS={"csv": "scrapy.exporters.CsvItemExporter"},
    )
    assert read_csv(project.root / "own.csv") == [{"a": "=1,b"}]


def test_xml_and_json_stay_well_formed(project, export):
    export([{"Unit price": "a\x01", "2025": None}], "-o", "out.xml", "-o", "out.json")
    assert [
        (field.tag, field.text) for field in etree.parse(project.root / "out.xml").find("item")
    ] == [("Unit_price", "a\ufffd"), ("_2025", None)]
    assert json.loads((project.root / "out.json").read_text()) == [
        {"Unit price": "a\x01", "2025": None}
    ]


@pytest.mark.parametrize(
    "cell",
    ["=1+1", " =A1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1", "-cmd|' /C calc'!A0", "+1+cmd|x"],
)
def test_a_formula_becomes_text(cell):
    assert spreadsheet_safe(cell) == f"'{cell}"


@pytest.mark.parametrize(
    "cell",
    [
        "-5",
        "-$1,250.50",
        "-12 %",
        "-3.5°C",
        "+1 (202) 555-0100",
        "+44 20 7946 0958",
        "@tea_time",
        "-",
        "a=b",
    ],
)
def test_numbers_phones_and_handles_stay(cell):
    assert spreadsheet_safe(cell) == cell


@pytest.mark.parametrize(
    "saved",
    ["a\r\nCafé\r\n".encode("cp1252"), "a\r\nCafé\r\n".encode("utf-16"), "a\r\n茶".encode()[:-1]],
    ids=["cp1252", "utf-16", "cut short"],
)
def test_a_file_in_another_encoding_stops_the_start_and_stays(project, export, saved):
    path = project.write("test.csv", saved)
    result = export([{"a": "茶"}], "-o", "%(name)s.csv")
    assert (result.code, path.read_bytes()) == (1, saved)
    assert "cannot append to test.csv" in result.log


@pytest.mark.parametrize(("above", "encoding"), [("", "cp1252"), ("sep=;\r\n", "utf-8")])
def test_appending_in_the_files_own_encoding(project, site, above, encoding):
    site.pages = {"/": "<p>No records</p>"}
    path = project.write("out.csv", f"{above}a;b\r\nCafé;1\r\n".encode(encoding))
    project.spider(site.urls(), "def parse(self, response):\n    yield {'a': 'Thé', 'c': 2}")
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, FEED_EXPORT_ENCODING=encoding)
    project.scrapy("crawl", "test", "-o", "out.csv", feed=False)
    assert path.read_bytes().decode(encoding) == f"{above}a;b;c\r\nCafé;1;\r\nThé;;2\r\n"


def test_the_users_quoting_holds_through_compression(project, site):
    site.pages = {"/": "<p>No records</p>"}
    items = [{"a": "x\n" * 70_000, "n": 12345678901234567891}, {"a": "7", "sale": False}]
    feed = {
        "format": "csv",
        "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
        "item_export_kwargs": {"quoting": csv.QUOTE_NONNUMERIC},
    }
    project.spider(site.urls(), yielding(items))
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, FEEDS={"out.csv.gz": feed})
    project.scrapy("runspider", "shop/spider.py")
    text = gzip.decompress((project.root / "out.csv.gz").read_bytes()).decode()
    assert (
        text.replace("x\n", "")
        == '"a","n","sale"\r\n"",12345678901234567891,""\r\n"7","",False\r\n'
    )


def test_appending_finds_a_header_that_was_retyped_below_a_title(project, export):
    path = project.write("out.csv", b"Tea prices;\r\nUnit Price; NAME\r\n4;Sencha\r\n")
    export([{"name": "Assam", "unit_price": 3}, {"name": "Uva", "year": 2020}], "-o", "out.csv")
    assert path.read_text().splitlines() == [
        "Tea prices;",
        "Unit Price; NAME;year",
        "4;Sencha;",
        "3;Assam;",
        ";Uva;2020",
    ]


@pytest.mark.parametrize(
    ("saved", "then"),
    [
        ('"a"|"b"\n\n1|2\n', '"a"|"b"|c\n\n1|2|\n3||\r\n4||5\r\n'),
        ("a,2024,2025\r\n", "a,2024,2025,c\r\n3,,,\r\n4,,,5\r\n"),
        ("c %,a\r\nx,y\r\n", "c %,a,c\r\nx,y,\r\n,3,\r\n,4,5\r\n"),
        ("sep=,\r\n\r\n", "sep=,\r\n\r\na,c\r\n3,\r\n4,5\r\n"),
    ],
    ids=["quotes and gaps", "years", "a title with a sign", "no header"],
)
def test_appending_adds_to_the_files_text_and_changes_none_of_it(project, export, saved, then):
    path = project.write("out.csv", saved.encode())
    export([{"a": 3}, {"a": 4, "c": 5}], "-o", "out.csv")
    assert path.read_bytes().decode() == then


def test_a_feed_that_may_only_be_created_is_refused_before_the_crawl(project, site):
    site.pages = {"/": products(1)}
    project.write("kept.jsonl", "")
    feeds = {"kept.jsonl": {"format": "jsonlines", "mode": "create"}}
    result = project.crawl(site.urls(), BY_SCHEMA, FEEDS=feeds)
    assert (result.code, site.hits, "it exists" in result.log) == (1, [], True)


def test_the_commands_append_in_a_project_that_only_creates_feeds(project, site):
    site.pages = {"/": products(1)}
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA, FEED_MODE="create")
    for _ in range(2):
        assert (
            project.scrapy("extract", *site.urls(), "--strategy", "default", "-o", "a.jl").code == 0
        )
    assert len(read_lines(project.root / "a.jl")) == 2
