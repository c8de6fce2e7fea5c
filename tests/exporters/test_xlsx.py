from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from io import BytesIO

import openpyxl
import pytest

from scrapy_extract.errors import ConfigError
from scrapy_extract.exporters import XlsxItemExporter, xlsx
from tests.support.pages import BY_SCHEMA, products

INDIA = timezone(timedelta(hours=5, minutes=30))
Size = Enum("Size", {"SMALL": "s"})


def exported(items, **options):
    exporter = XlsxItemExporter(file := BytesIO(), **options)
    exporter.start_exporting()
    for item in items:
        exporter.export_item(item)
    exporter.finish_exporting()
    return openpyxl.load_workbook(file)


def rows(path):
    return list(openpyxl.load_workbook(path).active.values)


@pytest.mark.parametrize(
    ("value", "read", "shown"),
    [
        (Decimal("4.50"), 4.5, "0.00"),
        (Decimal("-1E+3"), -1000.0, "0"),
        (0, 0, "0"),
        (9780306406157, 9780306406157, "0"),
        (0.25, 0.25, "General"),
        (False, False, "General"),
        (date(2026, 3, 5), datetime(2026, 3, 5), "yyyy-mm-dd"),
        (time(9, 30), time(9, 30), "hh:mm:ss"),
        (datetime(2026, 3, 5, 9, 30), datetime(2026, 3, 5, 9, 30), "yyyy-mm-dd hh:mm:ss"),
        (
            datetime(2026, 3, 5, 0, 30, tzinfo=INDIA),
            datetime(2026, 3, 5, 0, 30),
            'yyyy-mm-dd hh:mm:ss" +05:30"',
        ),
    ],
)
def test_numbers_dates_and_booleans_are_typed(value, read, shown):
    cell = exported([{"a": value}]).active["A2"]
    assert (cell.value, type(cell.value), cell.number_format) == (read, type(read), shown)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *(
            (text, text)
            for text in (
                "00123",
                " 12 ",
                "=1+1",
                "{=SUM(A1)}",
                "-2+3",
                "https://shop.example/",
                "mailto:a@shop.example",
                "<r><t>a & b</t></r>",
            )
        ),
        (1234567890123456, "1234567890123456"),
        (Decimal("0.1234567890123456"), "0.1234567890123456"),
        (Decimal("1E+400"), "1E+400"),
        (Decimal("NaN"), "NaN"),
        (float("inf"), "inf"),
        (date(1851, 10, 18), "1851-10-18"),
        ("half \ud83d", "half \\ud83d"),
        (Size.SMALL, "s"),
        (["p,q", Decimal("1.50")], '["p,q", "1.50"]'),
        ({"k": "é"}, '{"k": "é"}'),
    ],
)
def test_text_stays_text_and_so_does_what_excel_would_change(value, text):
    sheet = exported([{"=a": value}]).active
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]]
    assert cells == [("=a", "s", None), (text, "s", None)]


def test_late_columns_and_chosen_fields():
    @dataclass
    class Tea:
        b: str
        c: list

    items = [{"a": 1, "b": None}, {}, Tea("x", ["p", "q"])]
    assert list(exported(items).active.values) == [
        ("a", "b", "c"),
        (1, None, None),
        (None, "x", '["p", "q"]'),
    ]
    chosen = exported(items[2:], fields_to_export={"c": "Tags", "a": "A"}, join_multivalued="|")
    assert list(chosen.active.values) == [("Tags", "A"), ("p|q", None)]
    assert list(exported([]).active.values) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [("x" * 32_767, 1), ("x" * 32_768, 2), ("🍵" + "x" * 32_765, 1), ("🍵" * 40_000, 3)],
    ids=["full", "one more", "full with an emoji", "emoji"],
)
def test_a_long_text_goes_on_in_further_columns(text, count, caplog):
    header, parts = exported([{"body": text}]).active.values
    assert header == ("body", "body (2)", "body (3)")[:count]
    assert "".join(parts) == text
    assert max(len(part.encode("utf-16-le")) for part in parts) <= 2 * 32_767
    assert ("goes on in the column 'body (2)'" in caplog.text) == (count > 1)


def test_rows_and_columns_go_on_in_further_sheets(monkeypatch, caplog):
    monkeypatch.setattr(xlsx, "_MOST_ROWS", 2)
    monkeypatch.setattr(xlsx, "_MOST_COLUMNS", 2)
    workbook = exported({"a": n, "b": -n, "c": 10 * n} for n in (1, 2, 3))
    assert [list(sheet.values) for sheet in workbook] == [
        [("a", "b"), (1, -1), (2, -2)],
        [("a", "b"), (3, -3)],
        [("c",), (10,), (20,)],
        [("c",), (30,)],
    ]
    assert "They are in 4 sheets" in caplog.text


def test_the_exporter_itself_appends_to_no_workbook(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(b"PK")
    with path.open("ab") as file, pytest.raises(ConfigError, match="cannot append"):
        XlsxItemExporter(file)


def test_the_command_writes_a_workbook_outside_a_project_and_never_spoils_one(project, tmp_path):
    (tmp_path / "a.html").write_text("<h1>Sencha</h1><p class=price>$4.50</p><button>Add to cart")
    command = ("extract", "a.html", "--strategy", '{"type": "product", "fields": "name,price"}')
    assert project.scrapy(*command, "-o", "t.xlsx", cwd=tmp_path).code == 0
    again = project.scrapy(*command, "-o", "t.xlsx", cwd=tmp_path)
    assert (again.code, "cannot append to the workbook t.xlsx" in again.log) == (1, True)
    assert rows(tmp_path / "t.xlsx") == [("name", "price"), ("Sencha", 4.5)]
    assert project.scrapy(*command, "-O", "t.xlsx", cwd=tmp_path).code == 0


def test_feeds_have_the_format_with_or_without_a_strategy(project, site):
    site.pages = {"/": products(1)}
    feeds = {"%(name)s-%(batch_id)02d.xlsx": {"format": "xlsx", "batch_item_count": 5}}
    project.crawl(site.urls(), BY_SCHEMA, FEEDS=feeds)
    assert "cannot append to the workbook test-01.xlsx" in project.crawl().log
    assert rows(project.root / "test-01.xlsx") == [("name", "price"), ("Widget 1", "$11")]
    project.spider(site.urls(), "def parse(self, response):\n    yield {'a': 1}")
    project.crawl(FEEDS={"own.xlsx": {"format": "xlsx"}})
    assert rows(project.root / "own.xlsx") == [("a",), (1,)]


def test_a_spider_with_no_strategy_does_not_start_to_append_to_a_workbook(project, site):
    site.pages = {"/": products(1)}
    project.spider(site.urls(), "def parse(self, response):\n    yield {'a': 1}")
    assert project.crawl(FEEDS={"a.xlsx": {"format": "xlsx"}}).code == 0
    site.hits.clear()
    again = project.crawl()
    assert (again.code, len(site.hits)) == (1, 0)
    assert "cannot append to the workbook" in again.log
    assert "Traceback" not in again.log


@pytest.mark.parametrize("feed", ["scrapy.cfg/new/a.xlsx", "shop:csv"])
def test_a_feed_that_cannot_be_written_stops_the_start(project, site, feed):
    site.pages = {"/": products(1)}
    result = project.scrapy("extract", *site.urls(), "-O", feed)
    assert (result.code, len(site.hits)) == (1, 0)
    assert "cannot write to" in result.log
    assert "Traceback" not in result.log
