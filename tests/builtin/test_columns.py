"""The list strategy with the user's own names."""

from dataclasses import dataclass, make_dataclass
from datetime import date
from decimal import Decimal

import pytest

from scrapy_extract import AutoStrategy, ConfigError, ListStrategy, Page

FIRMS = ["Crust Ltd", "Oven & Co", "Rye House", "Dough Inc"]
JOB = '<li><h3><a href="/jobs/{n}">Night baker no. {n}</a></h3>%s</li>'
TEXT = "I tried the new kettle last week, and its lid keeps sticking."


def read(row, fields=(), frame="<ul>{}</ul>", lang="en", **options):
    rows = "".join(row.format(n=n, firm=firm) for n, firm in enumerate(FIRMS))
    page = Page(f'<html lang="{lang}">{frame.format(rows)}', "https://site.example/")
    return ListStrategy(fields, **options).run(page), page.rejects


def column(records, name):
    return [record[name] for record in records]


@pytest.mark.parametrize(
    ("lang", "cell"),
    [
        ("en", "<p class=job_company>{firm}</p>"),
        ("en", "<p class=job-tile-employer>{firm}</p>"),
        ("en", "<p class='grey employer'>{firm}</p>"),
        ("en", "<a href=/companies/{n}>{firm}</a>"),
        ("de", "<p>Arbeitgeber: {firm}</p>"),
    ],
)
def test_a_field_takes_the_column_that_means_it(lang, cell):
    records, rejects = read(JOB % f"{cell}<p class=company-size>{{n}}0</p>", ["company"], lang=lang)
    assert (column(records, "company"), rejects) == (FIRMS, [])


@dataclass
class Job:
    name: str
    company: str
    posted: date
    cost: Decimal


def test_an_item_class_takes_a_tables_columns():
    frame = "<table><tr><th>Role<th>Employer<th>Date<th>Price</tr>{}</table>"
    row = "<tr><td><a href=/jobs/{n}>Night baker {n}</a><td>{firm}<td>1{n} May 2026<td>£{n}.50</tr>"
    records, rejects = read(row, frame=frame, item=Job)
    assert list(records[1].values()) == ["Night baker 1", FIRMS[1], date(2026, 5, 11), 1.5]
    assert rejects == []


def test_rival_columns_are_rejected_until_a_label_picks_one():
    row = JOB % "<p class=parent-company>Big {n}</p><p class=client-company>{firm}</p>"
    records, [reject] = read(row, ["title", "company"])
    assert column(records, "company") == [None] * 4
    assert reject.raw == {"parent_company": "Big 0", "client_company": FIRMS[0]}
    records, rejects = read(row, ["company"], labels={"company": ["Client company"]})
    assert (column(records, "company"), rejects) == (FIRMS, [])


def test_a_column_fills_one_field():
    records, _ = read(JOB % "<p class=employer>{firm}</p>", ["company", "employer"])
    assert records[0] == {"company": None, "employer": FIRMS[0]}


def test_the_type_picks_among_columns():
    @dataclass
    class Home:
        bedrooms: int

    records, _ = read(JOB % "<p>Bedroom: en suite</p><p>Beds: {n}</p>", item=Home)
    assert column(records, "bedrooms") == [0, 1, 2, 3]


def test_a_withheld_price_is_reported_under_the_users_name():
    records, rejects = read(JOB % "<p class=price>£1{n} - £2{n}</p>", ["title", "cost"])
    assert column(records, "cost") == [None] * 4
    assert [it.field for it in rejects] == ["cost"] * 4


@pytest.mark.parametrize("options", [{}, {"fields": ["company"]}])
def test_labels_need_their_fields(options):
    with pytest.raises(ConfigError, match="labels"):
        ListStrategy(labels={"firm": ["Employer"]}, **options)


@pytest.mark.parametrize(
    "opening",
    [
        "<div class=question><p class=question-body>%s</p><a class=asker href=/u/op>Ann</a> <time>9 May 2026</time></div>",
        "<article><header><a href=/users/op>Ann</a> <i>9 May 2026</i></header><div class=content>%s</div></article>",
    ],
)
def test_a_thread_gives_every_post_its_author_date_and_body(opening):
    row = f"""<li class=reply><a class=nick href=/u/{{n}}>{{firm}}</a>
        <p class=author><time>1{{n}} May 2026</time></p><div class=message>{TEXT} {{n}}</div></li>"""
    frame = f"<h1>Sticky lid</h1>{opening % f'<b>Help!</b> {TEXT}'}<ol>{{}}</ol>"
    records, _ = read(row, ["author", "date", "body"], frame)
    assert column(records, "author") == ["Ann", *FIRMS]
    assert column(records, "date") == [date(2026, 5, day) for day in range(9, 14)]
    assert column(records, "body") == [f"Help! {TEXT}", *(f"{TEXT} {n}" for n in range(4))]


def test_short_posts_show_that_the_quotes_in_the_others_are_a_part_of_the_body():
    quoted = (
        "<div class=quote><p class=who>Ann said:</p><p>Why?</p></div>Because <a href=/x>of this</a>"
    )
    texts = ["Why?", "Thanks", *[quoted] * 7]
    posts = "".join(
        f"<li><a href=/u/{n}>user{n}</a> <time>1{n} May 2026</time><div class=post-body>{text}</div></li>"
        for n, text in enumerate(texts)
    )
    records = ListStrategy(["body"]).run(f"<ol>{posts}</ol>")
    assert column(records, "body")[1:3] == ["Thanks", "Ann said: Why? Because of this"]


def test_the_last_to_reply_is_not_a_threads_author():
    row = JOB % "<p>Started by <a href=/u/a{n}>a{n}</a></p><a class=username href=/u/b{n}>b{n}</a>"
    records, [reject] = read(row, ["title", "author"])
    assert (column(records, "author"), reject.field) == ([None] * 4, "author")


def test_auto_with_no_model_matches_the_columns_too():
    rows = "".join(
        (JOB % "<p>Client: {firm}</p>").format(n=n, firm=it) for n, it in enumerate(FIRMS)
    )
    strategy = AutoStrategy(fields=["company"], many=True, labels={"company": ["Client"]})
    assert column(strategy.run(f"<ul>{rows}</ul>"), "company") == FIRMS


def test_a_field_for_a_link_takes_where_its_column_leads():
    row = JOB % "<a class=employer href=/c/{n}>{firm}</a><p class=location>Town {n}</p>"
    records, _ = read(row, ["company", "company_url", "location_link"])
    assert records[1] == {
        "company": FIRMS[1],
        "company_url": "https://site.example/c/1",
        "location_link": None,
    }


def test_links_and_texts_do_not_fill_each_others_fields():
    row = JOB % "<a class=brand href=/jobs/{n}#top>{firm}</a><a class=link href=/%s{n}>Town {n}</a>"
    records, _ = read(row % ("long" * 20), ["link", "brand_url", "description"])
    assert list(records[1].values()) == ["https://site.example/jobs/1", None, None]


@pytest.mark.parametrize(
    "options",
    [
        {"fields": ["job_title", "job_url", "company_name"]},
        {"item": make_dataclass("JobItem", [("jobName", str), ("jobLink", str), ("firm", str)])},
    ],
)
def test_a_fields_name_may_begin_with_what_the_rows_are(options):
    row = JOB % "<p class=company>{firm}</p><a class=job href=/apply/{n}>Apply now</a>"
    records, _ = read(row, **options)
    title, url = "Night baker no. 1", "https://site.example/jobs/1"
    assert list(records[1].values()) == [title, url, FIRMS[1]]


def test_a_sentence_that_every_row_has_is_no_description():
    row = JOB % "<p>{n}1 reviews with an average rating of 4.{n} out of 5 stars</p>"
    records, [reject] = read(row, ["title", "description"])
    assert (set(column(records, "description")), reject.field) == ({None}, "description")


def test_an_authors_name_is_not_the_rows():
    row = JOB % "<p itemprop=author itemscope>by <b itemprop=name>{firm}</b></p>"
    assert read(row, ["name"])[0][1] == {"name": "Night baker no. 1"}


def test_a_name_beside_a_title_is_a_field_of_its_own():
    item = make_dataclass("CompanyJob", [("title", str), ("company_name", str)])
    records, _ = read(JOB % "<p class=company>{firm}</p>", item=item)
    assert column(records, "company_name") == FIRMS


def test_a_box_of_several_texts_is_no_rating():
    row = JOB % "<p class=star-rating>9.{n}, ({n}2K), Rate</p>"
    records, [reject] = read(row, ["title", "rating"])
    assert (set(column(records, "rating")), reject.field) == ({None}, "rating")


@pytest.mark.parametrize(
    ("cell", "name", "values"),
    [
        ("Flight: {n} hours", "flight_minutes", [0, 60, 120, 180]),
        ("Weight (kg): {n}", "weight_kg", [0, 1, 2, 3]),
        ("Weight: {n} kg", "weight_kg", [0, 1, 2, 3]),
        ("Weight: {n} lb", "weight_kg", [None] * 4),
    ],
)
def test_a_number_is_in_the_unit_that_its_name_ends_in(cell, name, values):
    item = make_dataclass("Row", [("title", str), (name, int)])
    records, rejects = read(JOB % f"<p>{cell}</p>", item=item)
    assert (column(records, name), len(rejects)) == (values, values.count(None))


SAYING = f"""<div class=saying><span itemprop=text>{TEXT} {{n}}</span>
    <span>by <small class=author>{{firm}}</small> <a href=/author/{{n}}>(about)</a></span>
    <div class=tags>Tags: <a class=tag href=/tag/tea{{n}}/page/1/>tea{{n}}</a>
    <a class=tag href=/tag/life/page/1/>life</a></div></div>"""


def test_a_row_has_all_its_tags_and_none_for_its_address():
    records, _ = read(SAYING, ["url", "tags"], "<div>{}</div>")
    assert records[1] == {"url": None, "tags": "tea1, life"}


def test_a_field_that_is_a_list_has_an_entry_for_each_tag():
    item = make_dataclass("Saying", [("author", str), ("tags", list[str])])
    records, _ = read(SAYING, frame="<div>{}</div>", item=item)
    assert records[1] == {"author": FIRMS[1], "tags": ["tea1", "life"]}


def test_the_title_fills_the_field_that_its_markup_declares():
    assert read(SAYING, ["text"], "<div>{}</div>")[0][1] == {"text": f"{TEXT} 1"}


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("<a class=post-number href=/p/{n}>#{n}</a>", "post_count"),
        ("<a href=/posts/{n}/likes>1{n} others</a>", "post_count"),
        (f"<p class=review>{TEXT} {{firm}}</p>", "review_count"),
        ("<p>Rating: Named for the best film of {firm}</p>", "rating"),
        ("<i class=tag>-1{n}.00 €</i><b class=price>9{n}.00 €</b>", "tags"),
        ("<i class=badge-brand>Lifetime guarantee</i>", "brand"),
        ("<p>By <a href=/u/a{n}>a{n}</a></p><a class=username href=/u/b{n}>b{n}</a>", "author_url"),
    ],
)
def test_a_column_that_only_is_called_like_the_field(cell, name):
    assert column(read(JOB % cell, ["title", name])[0], name) == [None] * 4


def test_all_rows_may_have_one_brand():
    records, _ = read(JOB % "<i class=product-brand>Fen</i>", ["title", "brand"])
    assert column(records, "brand") == ["Fen"] * 4


@pytest.mark.parametrize(
    ("tooltip", "title"), [("Tales of {firm}", "Tales of Oven & Co"), ("Buy", "Tales of ...")]
)
def test_a_title_that_is_cut_short_is_taken_from_its_tooltip(tooltip, title):
    row = f'<li><h3><a href="/{{n}}" title="{{n}} {tooltip}">{{n}} Tales of ...</a></h3> £{{n}}.50</li>'
    assert read(row, ["title"])[0][1] == {"title": f"1 {title}"}


def test_a_body_goes_on_past_a_link_into_a_long_quotation():
    row = (
        JOB
        % f"<div class=body>Reader <a href=/u/{{n}}>{{firm}}</a> writes: <i>{TEXT * 3}</i></div>"
    )
    assert read(row, ["body"])[0][0] == {"body": f"Reader {FIRMS[0]} writes: {TEXT * 3}"}


def test_the_day_of_an_edit_is_not_a_rows_date():
    line = "<p><a href=#log>%s <span class=when>%s{n} May 2026</span></a></p>"
    records, _ = read(JOB % (line % ("edited", 2) + line % ("answered", 1)), ["date"])
    assert column(records, "date") == [date(2026, 5, day) for day in range(10, 14)]


def test_each_entry_of_a_column_is_in_its_fields_unit():
    item = make_dataclass("Row", [("weights_kg", list[int]), ("weights_lb", list[int])])
    records, rejects = read(JOB % "<p>Weights: {n} lb, 9 lb</p>", item=item)
    assert (records[1], len(rejects)) == ({"weights_kg": None, "weights_lb": [1, 9]}, 4)


@pytest.mark.parametrize(
    ("name", "cell", "entries"),
    [
        ("locations", "Austin, TX", ["Austin, TX"]),
        ("locations", "<a href=/in/a>Ely</a> <a href=/in/b>York</a>", ["Ely", "York"]),
        ("locations", "Locations: Austin, TX", ["Austin, TX"]),
        ("notes", TEXT, [TEXT]),
        ("days", "May 1, 2026", ["May 1, 2026"]),
        ("makers", "Acme, Inc., Fen", ["Acme, Inc.", "Fen"]),
        ("writers", "Lee, Ann; Wu, Bo", ["Lee, Ann", "Wu, Bo"]),
    ],
)
def test_an_entry_keeps_its_own_comma(name, cell, entries):
    item = make_dataclass("Row", [(name, list[str])])
    assert read(JOB % f"<p class={name}>{cell}</p>", item=item)[0][0] == {name: entries}


@pytest.mark.parametrize(
    ("cell", "name", "value"),
    [
        ("<a href=/comments/{n}>1{n}</a>", "comment_count", "10"),
        ("<p class=room>Hall A</p>", "room", "Hall A"),
        (
            "<p class=meta><a href=/en/author/{n}>{firm}</a> <a href=/en/genre/{n}>News</a></p>",
            "genre",
            "News",
        ),
    ],
)
def test_a_column_with_the_form_of_its_field(cell, name, value):
    assert read(JOB % cell, [name])[0][0] == {name: value}


def test_a_footnotes_mark_is_no_part_of_a_cell():
    row = "<tr><td><a href=/{n}>Baker {n}</a><td>{firm}<sup><a href=#n{n}>[{n}]</a></sup></tr>"
    records, _ = read(row, ["company"], "<table><tr><th>Role<th>Company</tr>{}</table>")
    assert column(records, "company") == FIRMS


def test_a_rows_keywords_are_not_its_description():
    words = "".join(f"<a href=/t/{it}>{it}-for-bakers</a> " for it in "abcdefghijklm")
    row = JOB % f"<p>{TEXT} {{firm}}</p><div class=labels>{words}</div>"
    assert read(row, ["description"])[0][0] == {"description": f"{TEXT} {FIRMS[0]}"}


def test_a_name_is_in_the_column_that_is_headed_by_the_subject():
    row = "<tr><td>{firm}<td><a href=/towns/{n}>Little Bakewell {n}, Yorkshire</a></tr>"
    frame = "<table><tr><th>Bakery<th>Seat</tr>{}</table>"
    records, _ = read(row, frame=frame, item=make_dataclass("Bakery", [("name", str)]))
    assert column(records, "name") == FIRMS


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("<a href=https://f{n}.example/>link</a>", "https://f0.example/"),
        ("f{n}.example", "f0.example"),
    ],
)
def test_a_rows_website_is_an_address(cell, value):
    row = f"<tr><td><a href=/{{n}}>{{firm}}</a><td>{cell}</tr>"
    records, _ = read(row, ["homepage"], "<table><tr><th>Name<th>Homepage</tr>{}</table>")
    assert records[0] == {"homepage": value}


def test_a_website_may_be_the_rows_own_link():
    row = "<tr><td>{firm}<td><a href=https://f{n}.example/en>link</a></tr>"
    last = "<tr><td><a href=/fen>Fen Bakers</a><td><a href=https://fen.example/en>link</a></tr>"
    records, _ = read(row, ["homepage"], f"<table><tr><th>Name<th>Homepage</tr>{{}}{last}</table>")
    assert column(records, "homepage")[3:] == ["https://f3.example/en", "https://fen.example/en"]


def test_words_among_a_columns_addresses_are_no_link():
    row = "<tr><td><a href=/{n}>{firm}</a><td>f{n}.example</tr>"
    last = "<tr><td><a href=/fen>Fen Bakers</a><td>coming soon</tr>"
    records, _ = read(row, ["shop_url"], f"<table><tr><th>Name<th>Shop</tr>{{}}{last}</table>")
    assert records[-1] == {"shop_url": None}
