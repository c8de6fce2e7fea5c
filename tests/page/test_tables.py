import pytest

from scrapy_extract import PageError
from tests.support.pages import run


def table(*rows):
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def read(html, *fields):
    return run(html, *fields, base="body > table", type="table")


HEADER, ROW = "<th>Name<th>Price", "<td>Tin<td>4"


@pytest.mark.parametrize(
    "rows",
    [
        ("<td colspan=2>Price list", HEADER, ROW),
        ("<td colspan=100%>Price list", HEADER, ROW),
        ("<td>Price list<td>", "", HEADER, ROW),
        (HEADER, ROW, HEADER, "<td> <td>&nbsp;"),
        (HEADER, "<th colspan=2>Kitchen", ROW),
        ("<td><b>Name</b><td><b>Price</b>", ROW),
        ("<td>Name<td>Price", ROW),
        (
            HEADER,
            '<th>Tin<td><span style="display: none">0004</span><span class="sortkey">4</span>4',
        ),
        ("<th>Name<sup><a href=#n>[a]</a></sup><th>Price<sup>1)</sup>", ROW),
        ("<th>Name[1]<th>Price*", ROW),
        (HEADER, f"<td style='display: none'>8841{ROW}"),
        (HEADER, "<td>Tin<td hidden>400<td>4"),
        (HEADER, "<td>Tin<td class=d-none>400<td>4"),
        (HEADER, "<td>Tin<style>.key { display: none }</style><td class=key>400<td>4"),
        (
            f"{HEADER}<i class=key>, sorted</i>",
            f"{ROW}<i class=key>00</i><style>.key{{display:none}}</style>",
        ),
        (f"{HEADER}<th hidden>Id", f"<td hidden>8841{ROW}"),
        (HEADER, f"{ROW}</tr><template><tr><td>{{name}}<td>0</tr></template><tr>"),
        (HEADER, "<td colspan=junk>Tin<td rowspan=0 colspan=0>4"),
    ],
)
def test_untidy_tables_read_like_a_clean_one(rows):
    assert read(table(*rows)) == [{"Name": "Tin", "Price": "4"}]


def test_a_header_of_several_rows():
    html = table("<th rowspan=2>Name<th colspan=2>Price", "<th>Net<th>Gross", "<td>Tin<td>4<td>5")
    assert read(html) == [{"Name": "Tin", "Price Net": "4", "Price Gross": "5"}]
    assert read(html, {"name": "a", "column": "price  NET"}, {"name": "gross"}) == [
        {"a": "4", "gross": "5"}
    ]


def test_repeated_and_blank_names_lose_no_cell():
    assert read(table("<th>A<th>A<th>", "<td>1<td>2<td>3<td>4")) == [
        {"A": "1", "A_2": "2", "column_3": "3", "column_4": "4"}
    ]


def test_an_inner_table_stays_in_its_cell():
    assert read(table(HEADER, f"<td>Tin<td>{table('<td>4', '<td>5')}")) == [
        {"Name": "Tin", "Price": "4 5"}
    ]


def test_a_selector_looks_inside_its_column():
    html = table(HEADER, '<td><a href="/t">Tin</a><td><a href="/buy">4</a>')
    assert read(html, {"name": "u", "column": "Price", "selector": "a::attr(href)"}) == [
        {"u": "/buy"}
    ]


def test_a_column_works_for_any_row_and_in_a_continued_table():
    html = table(HEADER, ROW) + table("<td>Pot 2<td>9")
    assert run(html, {"name": "p", "column": "price"}, base="tr") == [{"p": "4"}, {"p": "9"}]


@pytest.mark.parametrize(
    "rows",
    [
        ["<td colspan=99999 rowspan=99999>x"],
        ["<td colspan=1000 rowspan=0>x" * 50, *["<td>y"] * 500],
    ],
)
def test_a_span_of_millions_of_cells_is_refused(rows):
    with pytest.raises(PageError, match="merged cells"):
        read(table(*rows))


def test_a_note_across_the_table_is_in_no_column():
    assert read(table(HEADER, ROW, "<td colspan=2>Page 2"), {"name": "price"}) == [{"price": "4"}]


def test_a_table_under_its_own_heading_borrows_no_header():
    html = table(HEADER, ROW) + "<h2>Hours</h2>" + table("<td>Day 1<td>9")
    assert run(html, {"name": "p", "column": "price"}, base="tr") == [{"p": "4"}]


def test_rows_with_their_own_headings_lose_none_to_a_header():
    assert len(read(table("<th>Name<td>Tin", "<th>Price<td>4"))) == 2


def test_a_hidden_column_with_its_own_header_is_kept():
    html = table(f"<th hidden>Id{HEADER}", f"<td hidden>7{ROW}", "<td>Total<td>4")
    assert read(html)[0] == {"Id": "7", "Name": "Tin", "Price": "4"}


def test_a_header_keeps_its_units_and_is_found_by_a_name_copied_with_its_mark():
    html = table("<th>Lake<sup>[b]</sup><th>Area [km<sup>2</sup>]", "<td>Green<td>4")
    assert read(html) == [{"Lake": "Green", "Area [km2]": "4"}]
    assert read(html, {"name": "lake", "column": "Lake[b]"}) == [{"lake": "Green"}]


@pytest.mark.parametrize(
    ("rows", "names", "count"),
    [
        (("<th>Depth<th>Flow", "<th>m<th>l/s", "<td>3<td>40"), ["Depth m", "Flow l/s"], 1),
        (("<th>Town<th>Homes", "<th>All<th>90", "<td>Ely<td>40"), ["Town", "Homes"], 2),
        (("<td>Town<td>2023<td>2024", "<td>Ely<td>3<td>40"), ["Town", "2023", "2024"], 1),
        (("<td><td>2024<td>2023", "<th>Sales<td>3<td>40"), ["column_1", "2024", "2023"], 1),
        (("<td>Ann<td>1990<td>1994", "<td>Bo<td>1994<td>1998"), None, 2),
        (("<td>Colour<td>Green", "<td>Weight<td>2 kg", "<td>Height<td>18 cm"), None, 3),
        (("<td><b>Ann</b><td><b>500</b>", "<td>Bo<td>300"), None, 2),
        (("<td>Rent<td>1800<td>1950", "<td>Food<td>400<td>420"), None, 2),
        (("<th>x[0]<th>x[1]<th>y*", "<td>1<td>2<td>3"), ["x[0]", "x[1]", "y"], 1),
        (("<td>Colour:<td>Green", "<td>Pages:<td>320"), None, 2),
        (("<td>Tea<td>Weight", "<td>Assam<td>250 g", "<td>Mate<td>80 g"), ["Tea", "Weight"], 2),
    ],
)
def test_which_rows_are_the_header(rows, names, count):
    records = read(table(*rows))
    assert len(records) == count
    assert list(records[0]) == (names or [f"column_{n + 1}" for n in range(len(records[0]))])


def test_a_later_header_with_other_names_begins_new_columns():
    html = table("<th>Name<th>2023", "<td>Tin<td>1", "<th>Name<th>2024", "<td>Pot<td>2")
    assert read(html) == [
        {"Name": "Tin", "2023": "1", "2024": None},
        {"Name": "Pot", "2023": None, "2024": "2"},
    ]


def test_links_with_the_words_of_their_header_are_data():
    html = table("<th>Agenda<th>Minutes", "<td><a href=1>Agenda</a><td><a href=2>Minutes</a>")
    assert read(html, {"name": "u", "column": "Agenda", "selector": "a::attr(href)"}) == [
        {"u": "1"}
    ]


def test_a_filter_in_the_header_is_no_part_of_a_name():
    html = f"<table><thead><tr>{HEADER}<tr><th><select><option>All</select><th></thead><tr>{ROW}</table>"
    assert read(html) == [{"Name": "Tin", "Price": "4"}]
