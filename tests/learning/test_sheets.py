"""Examples from a CSV file."""

import csv
import io
import json
from datetime import date
from decimal import Decimal
from random import Random

import pytest

from example_project.demo_shop import catalogue_page
from scrapy_extract import ConfigError, Page, SchemaStrategy, learn_schema
from scrapy_extract.learning.example_files import read_sheet
from scrapy_extract.runtime.files import read_text
from tests.support.pages import shop_pages, truth

pytestmark = pytest.mark.filterwarnings("error::scrapy_extract.LearningWarning")

ROWS = [
    {"title": "Tea, green", "unit_price": "4,50"},
    {"title": 'The "Uva"; 2', "unit_price": "12"},
]


def read(text):
    return [row.values for row in read_sheet("e.csv", text)]


@pytest.mark.parametrize("seed", range(60))
def test_a_sheet_reads_alike_however_it_was_saved(seed):
    rng, text = Random(seed), io.StringIO()
    separator, margin = rng.choice(",;\t"), [""] * rng.randrange(2)
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    spell = rng.choice([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "])
    above = rng.choice(
        [[], [["Tea prices"]], [["Prices, March; all", ""], []], [["Exported", "2026-03-05"]]]
    )
    gap = rng.choice([[], [[]], [["", ""]]])
    table = [
        *above,
        list(map(spell, ROWS[0])),
        [*ROWS[0].values()],
        *gap,
        [*ROWS[1].values()],
        *gap,
    ]
    text.write(f"sep={separator}\n" * rng.randrange(2))
    writer.writerows([*margin, *row, *margin] for row in table)
    assert read(text.getvalue()) == ROWS


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        *((sign, "cp1252") for sign in ("£1.50", "¥500", "1 €", "½ kg", "±3 °C", "Thé", "it’s")),
        *(("2 × £3", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        ("Зелёный чай", "cp1251"),
        ("緑茶です", "cp932"),
    ],
)
def test_a_file_is_read_in_its_encoding_and_a_guess_is_named(tmp_path, caplog, cell, encoding):
    (tmp_path / "e.csv").write_bytes(f"title,price\r\nSencha,{cell}\r\n".encode(encoding))
    assert read(read_text("e.csv")) == [{"title": "Sencha", "price": cell}]
    assert ("is a guess" in caplog.text) == encoding.startswith("cp")


def test_what_a_feed_or_a_spreadsheet_made_of_a_cell_is_undone():
    text = 'a,b,c,d,e\n\'-1+1,"=""007""",TRUE,"[""x"", ""y""]",\n'
    assert read(text) == [{"a": "-1+1", "b": "007", "c": True, "d": ["x", "y"]}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("title,isbn\nDune,9.78044E+12", "row 2, has '9.78044E.12', a long number"),
        ("title,price\nDune,4\nEmma,4,50", "row 3, has '50' in a column with no name"),
        ("Title,title\nDune,Emma", "two columns for 'title'"),
        ("title,price\n,\n", "holds no example"),
    ],
)
def test_what_cannot_be_read_is_named(text, words):
    with pytest.raises(ConfigError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("cell", "shown", "later", "value"),
    [
        ("4,5", "£4.50", "£1,204.25", Decimal("1204.25")),
        ("1.234,5", "£1,234.50", "£3.25", Decimal("3.25")),
        ("1.234", "£1,234", "£3.25", Decimal("3.25")),
        ("12", "£12.00", "£12.99", Decimal("12.99")),
        ("1650", "£1,650.00", "£12.99", Decimal("12.99")),
        ("25", "£25", "£12.99", Decimal("12.99")),
        ("3/5/2026", "03/05/2026", "04/07/2026", "04/07/2026"),
        ("1067", "01067", "04109", "04109"),
        ("10115", "10115", "04109", "04109"),
        ("05/03/2026", "5 March 2026", "7 April 2026", date(2026, 4, 7)),
        ("3/5/26", "5 March 2026", "7 April 2026", date(2026, 4, 7)),
        ("05-Mar-26", "2026-03-05", "2026-04-07", date(2026, 4, 7)),
    ],
)
def test_the_page_settles_what_a_cell_means(cell, shown, later, value):
    page = '<html lang="en"><h1>{}</h1><p><b>Value:</b> <i>{}</i></p></html>'.format
    schema = learn_schema([(Page(page("Dune", shown)), read(f"title;value\nDune;{cell}"))])
    assert SchemaStrategy(schema).run(page("Emma", later)) == [{"title": "Emma", "value": value}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_auto_learns_from_a_sheet(project, site, encoding):
    site.pages = shop_pages(range(1, 9))
    sheet = f"""Our books, £
URL;Title;Price;Published;Tags;Remarks
{site.url}/book/1;The Amber Orchard;12,13;31.07.1990;history, science;signed
{site.url}/book/2;The Hollow Lantern;1,926E+01;27.02.1991;cooking, mystery, history
"""
    project.write("books.csv", sheet.encode(encoding))
    result = project.crawl(
        site.urls(), {"type": "auto", "item": "shop.items.Book", "examples": "books.csv"}
    )
    assert truth(8) in result.items


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        ("title\nDune", "needs its page's address under 'url'"),
        ("url,titel\nhttp://a.example,Dune", "did you mean 'title'"),
    ],
)
def test_a_sheet_that_auto_cannot_use_stops_the_start(project, site, sheet, words):
    project.write("books.csv", sheet)
    result = project.crawl([site.url], {"type": "auto", "fields": "title", "examples": "books.csv"})
    assert (result.code, words in result.log) == (1, True)


@pytest.mark.parametrize("way", ["urls alone", "urls and sources", "saved pages", "no urls"])
def test_learn_schema_finds_each_rows_page(project, site, way):
    site.pages = shop_pages([1, 2])
    files = [project.write(f"{n}.html", page) for n, page in enumerate(site.pages.values())]
    lines = [
        "title,price,url",
        *(f"{truth(n)['title']},{truth(n)['price']},{site.url}/book/{n}" for n in (2, 1)),
    ]
    project.write(
        "e.csv", "\n".join(it.rpartition(",")[0] if way == "no urls" else it for it in lines)
    )
    sources = {"urls alone": [], "saved pages": files}.get(way, site.urls())
    assert project.scrapy("learn-schema", *sources, "-o", "s.json", "--example", "e.csv").code == 0
    records = SchemaStrategy(project.root / "s.json").run(shop_pages([5])["/book/5"])
    assert records == [{"title": truth(5)["title"], "price": Decimal(truth(5)["price"])}]


def test_on_a_list_the_url_is_each_rows_link(project, site):
    site.pages = {"/": catalogue_page(1, 20)}
    project.write(
        "e.csv",
        "title,url\n" + "".join(f"{truth(n)['title']},{site.url}/book/{n}\n" for n in (1, 2)),
    )
    project.scrapy("learn-schema", *site.urls(), "-o", "s.json", "--example", "e.csv")
    lines = project.scrapy("extract", *site.urls(), "--schema", "s.json").out.splitlines()
    assert json.loads(lines[-1]) == {"title": truth(20)["title"], "url": f"{site.url}/book/20"}


def test_a_header_may_have_a_year_and_a_column_of_row_numbers():
    text = "#,title,author,place,2024\n1,Dune,Herbert,Arrakis,good\n2,Emma,Austen,Highbury,fair"
    assert read(text)[0] == {
        "title": "Dune",
        "author": "Herbert",
        "place": "Arrakis",
        "2024": "good",
    }
