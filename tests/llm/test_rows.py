"""A stand-in model that loses its place in a list."""

import json
import re
from random import Random

import pytest

from tests.support.pages import BY_MODEL, names, products
from tests.support.servers import error, read_products

ROWS = [
    {"name": name, "price": f"${11 * n}", "code": f"K-{700 + n}"}
    for n, name in enumerate(["Red Lamp", "Red Lamp XL", "Desk", "Oak Chair", "Bed", "Rug"], 1)
]
FIELDS = list(ROWS[0])


def each(row, around="{}"):
    return around.format("".join(row.format(**it) for it in ROWS))


LAYOUTS = {
    "cards": each("<div><h2>{name}</h2><p>{price}</p><small>{code}</small></div>"),
    "a table": each("<tr><td>{code}<td>{name}<td>{price}", "<table><tr><th>Code<th>Name<th>Price{}"),
    "sibling rows": each('<tr class="a"><td>{name}<tr class="b"><td>{price} {code}', "<table>{}"),
    "no wrappers": each("<h3>{name}</h3><p>{price}</p><p>{code}</p>"),
    "sentences": each("<li>{name} ({code}) costs {price}", "<ul>{}</ul>"),
    "ruled": each("<b>{code}</b><br><p>{name}</p>{price}<hr>"),
    "loose text first": each("{price} for <a href='/'>{name}</a> {code}<br>"),
    "lines": each("{name} {code} {price}<br>", "<p>{}</p>"),
    "prices first": each("<p>{price}</p><h3>{name}</h3><small>{code}</small>"),
    "preformatted": each("{name}  {code}  {price}\n", "<pre>{}</pre>"),
    "JSON arrays": json.dumps([list(it.values()) for it in ROWS]),
    "XML attributes": each("<it c='{code}' n='{name}' p='{price}'/>", "<?xml version='1.0'?><all>{}</all>"),
    "JSON": json.dumps({"total": 6, "items": ROWS}),
    "XML": each("<it code='{code}'><n>{name}</n><p>{price}</p></it>", "<?xml version='1.0'?><all>{}</all>"),
}  # fmt: skip
layouts = pytest.mark.parametrize("layout", LAYOUTS)


@pytest.fixture
def replay(ask):
    def run(html, *replies, **options):
        def script(call):
            return replies[call.number - 1] if call.number <= len(replies) else []

        return ask(html, script, fields=list(replies[0][0]), **options)

    return run


@layouts
def test_a_right_reply_passes_in_one_call(replay, model, layout):
    assert replay(LAYOUTS[layout], ROWS) == (ROWS, [])
    assert len(model.calls) == 1


@layouts
def test_values_of_other_rows_are_withheld(replay, layout):
    rng = Random(layout)
    name = rng.choice(["price", "code"])
    values = rng.sample([row[name] for row in ROWS], len(ROWS))
    reply = [row | {name: it} for row, it in zip(ROWS, values, strict=True)]
    records, rejects = replay(LAYOUTS[layout], reply)
    assert records == [row if row in ROWS else row | {name: None} for row in reply]
    assert [it.raw for it in rejects] == [row[name] for row in reply if row not in ROWS] != []


@layouts
def test_a_doubled_row_comes_once(replay, layout):
    records, rejects = replay(LAYOUTS[layout], [*ROWS[:3], *ROWS[2:]])
    assert (records, [it.raw for it in rejects]) == (ROWS, [ROWS[2]])


@layouts
def test_dropped_rows_are_asked_for_alone(replay, model, layout):
    assert replay(LAYOUTS[layout], ROWS[::2], ROWS[1::2]) == (ROWS, [])
    assert re.findall(r"K-\d+", model.calls[1].text) == [row["code"] for row in ROWS[1::2]]


@layouts
def test_rows_that_never_come_are_reported(replay, model, layout):
    records, rejects = replay(LAYOUTS[layout], ROWS[:4])
    assert (records, len(model.calls)) == (ROWS[:4], 2)
    assert [re.search("Bed|Rug", it.raw)[0] for it in rejects] == ["Bed", "Rug"]


def test_a_groups_heading_and_a_spanning_cell_belong_to_their_rows(ask):
    rows = [
        {"room": room, "name": f"{room[0]}-lamp {n}"} for room in ("Hall", "Den") for n in (1, 2)
    ]
    pages = [
        "<h2>Hall</h2><ul><li>H-lamp 1<li>H-lamp 2</ul><h2>Den</h2><ul><li>D-lamp 1<li>D-lamp 2</ul>",
        "<table><tr><td>Hall<td>H-lamp 1<tr><td><td>H-lamp 2"
        "<tr><td>Den<td>D-lamp 1<tr><td>〃<td>D-lamp 2</table>",
        "<table><tr><td rowspan=2>Hall<td>H-lamp 1<tr><td>H-lamp 2"
        "<tr><td rowspan=2>Den<td>D-lamp 1<tr><td>D-lamp 2</table>",
    ]
    for html in pages:
        assert ask(html, lambda _: rows, fields=["room", "name"]) == (rows, [])
        all_in_the_hall = [row | {"room": "Hall"} for row in rows]
        records, _ = ask(
            html, lambda _, own=all_in_the_hall: own, fields=["room", "name"], cache=False
        )
        assert [it["room"] for it in records] == ["Hall", "Hall", None, None]


@pytest.mark.parametrize("width", [3, 6])
def test_a_table_whose_records_are_columns(ask, width):
    lines = (
        "<tr>" + "".join(f"<td>{row[name]}" for row in ROWS[start : start + width])
        for start in range(0, len(ROWS), width)
        for name in FIELDS
    )
    reply = [ROWS[0] | {"price": ROWS[1]["price"]}, *ROWS[1:]]
    records, rejects = ask(f"<table>{''.join(lines)}</table>", lambda _: reply, fields=FIELDS)
    assert (records, len(rejects)) == ([ROWS[0] | {"price": None}, *ROWS[1:]], 1)


def table(*lines):
    return "<table>" + "".join("<tr><td>" + "<td>".join(map(str, it)) for it in lines)


def test_rows_of_only_numbers_are_told_apart(replay):
    html = table(*((2000 + n, 500 + 37 * n) for n in range(4)))
    reply = [{"year": 2000 + n, "sales": it} for n, it in enumerate([537, 500, 574])]
    records, rejects = replay(html, reply)
    assert ([it["sales"] for it in records], rejects[-1].raw) == ([None, None, 574], "2003 611")


def test_a_name_may_stand_in_two_rows_and_be_linked_in_one(replay):
    rows = [
        {"name": name, "from": str(2010 + n)} for n, name in enumerate(["Ash", "Elm", "Oak", "Ash"])
    ]
    linked = [(f'<a href="/">{it["name"]}</a>', it["from"]) for it in rows[:3]]
    assert replay(table(*linked, ("Ash", 2013)), rows) == (rows, [])


def test_only_tables_with_the_same_header_have_more_rows(replay):
    facts = table(("Facts", ""), ("Bed", "since 1990"), ("Staff", 12))
    more = "<table><tr><th>Code<th>Name<th>Price<tr><td>K-9<td>Stool<td>$3"
    _, rejects = replay(f"{facts}</table>{LAYOUTS['a table']}</table>{more}", ROWS)
    assert [it.raw for it in rejects] == ["K-9 Stool $3"]


def test_broken_metadata_is_no_fault_of_the_rows(replay):
    broken = '<script type="application/ld+json">{"@type": </script>'
    assert replay(broken + LAYOUTS["cards"], ROWS) == (ROWS, [])


def test_one_of_two_equal_rows_is_missed(replay):
    reply = [{"name": "Coffee", "price": "$3"}, {"name": "Bagel", "price": "$4"}]
    _, rejects = replay(table(("Coffee", "$3"), ("Coffee", "$3"), ("Bagel", "$4")), reply)
    assert [it.raw for it in rejects] == ["Coffee $3"]


def test_the_pages_own_value_holds_for_every_row_though_one_repeats_it(replay):
    html = LAYOUTS["sentences"].replace("Desk", "Desk, only at Leaf Ltd")
    rows = [row | {"seller": "Leaf Ltd"} for row in ROWS]
    assert replay(f'<meta property="og:site_name" content="Leaf Ltd">{html}', rows) == (rows, [])


@pytest.mark.parametrize(
    "html",
    [
        "<ul><li>Desk <em>In stock</em><li>Rug <em>Sold out</em></ul>",
        json.dumps([{"name": "Desk", "in_stock": True}, {"name": "Rug", "in_stock": False}]),
    ],
)
def test_a_flag_is_checked_against_its_own_row(replay, html):
    records, _ = replay(html, [{"name": it, "in_stock": True} for it in ("Desk", "Rug")])
    assert [it["in_stock"] for it in records] == [True, None]


def test_the_entries_of_a_records_list_are_checked_as_rows(ask):
    entry = {"properties": {name: {"type": "string"} for name in FIELDS}}
    schema = {"properties": {"title": {}, "parts": {"type": "array", "items": entry}}}
    reply = [{"title": "Set", "parts": [ROWS[0] | {"price": "$22"}, ROWS[1], *ROWS[1:5]]}]
    html = f"<h1>Set</h1>{LAYOUTS['cards']}"
    (record,), rejects = ask(html, lambda _: reply, json_schema=schema, many=False)
    assert record["parts"] == [ROWS[0] | {"price": None}, *ROWS[1:5]]
    assert [it.field for it in rejects] == ["parts.price", "parts", "parts"]


def test_a_failed_chunk_hides_no_dropped_row_of_another(ask):
    def script(call):
        if "Widget 59" in call.text:
            return error(400, "Refused", code="content_filter")
        return [row for row in read_products(call) if row["name"] != "Widget 2"]

    _, rejects = ask(products(*range(60)), script, chunk_tokens=200)
    assert [it.raw for it in rejects if it.kind == "record"] == ["Widget 2 costs $12"]


def test_a_price_is_struck_out_in_its_own_row_though_another_row_asks_it(replay):
    html = "<ul><li>Desk <s>$20</s> $15<li>Rug $20<li>Bed $30</ul>"
    reply = [
        {"name": name, "price": price} for name, price in [("Desk", 20), ("Rug", 20), ("Bed", 30)]
    ]
    assert [it["price"] for it in replay(html, reply)[0]] == [None, 20, 30]


def test_a_record_without_its_name_is_checked_against_the_row_of_its_other_values(replay, model):
    reply = [*ROWS[:5], ROWS[5] | {"name": None}]
    assert (replay(LAYOUTS["cards"], reply), len(model.calls)) == ((reply, []), 1)


def test_a_record_made_of_several_rows_is_rejected_whole(replay):
    mixed = {"name": "Rug", "price": ROWS[0]["price"], "code": ROWS[1]["code"]}
    records, rejects = replay(LAYOUTS["cards"], [*ROWS[:5], mixed])
    assert (records, [reject.raw for reject in rejects]) == (ROWS[:5], [mixed])


@pytest.mark.parametrize("times", [1, 2])
def test_a_record_in_no_list_comes_as_often_as_the_page_has_it(replay, times):
    html = f"<p>{'The Red Lamp, K-701, is $11. ' * times}</p>"
    records, rejects = replay(html, ROWS[:1] * 3)
    assert (records, len(rejects)) == (ROWS[:1] * times, 3 - times)


def test_a_row_does_not_have_the_values_of_the_rows_inside_it(replay):
    html = each('<div class="card"><b>{name}</b> <i>{price}</i> <small>{code}</small>')
    records, [reject] = replay(html, [ROWS[0] | {"price": ROWS[1]["price"]}, *ROWS[1:]])
    assert (records, reject.field) == ([ROWS[0] | {"price": None}, *ROWS[1:]], "price")


@pytest.mark.parametrize("heading", ["h1", "h2"])
def test_the_other_sections_of_a_detail_page_are_no_rows(replay, model, heading):
    parts = [
        f"<{heading}>Red Lamp</{heading}><p>$11</p><p>K-701</p>",
        "<h2>Reviews</h2><ul><li><q>Good</q></ul>",
        "<dl><dt>Care<dd>Dust it</dl>",
    ]
    html = "".join(f'<div class="section">{part}</div>' for part in parts)
    assert (replay(html, ROWS[:1]), len(model.calls)) == ((ROWS[:1], []), 1)


def test_one_record_of_a_list_shows_the_other_rows(replay):
    assert replay(LAYOUTS["cards"], ROWS[:1], ROWS[1:]) == (ROWS, [])


def test_a_hidden_row_is_not_asked_for_and_is_delivered_if_given(replay, model):
    html = LAYOUTS["sentences"].replace("<li>Rug", "<li hidden>Rug")
    assert (replay(html, ROWS[:5], cache=False), len(model.calls)) == ((ROWS[:5], []), 1)
    model.calls.clear()
    assert replay(html, ROWS) == (ROWS, [])


def test_a_crawl_gets_all_rows_from_a_model_that_stops_early(project, site, model):
    site.pages = {"/a": products(*range(25)), "/b": products(*range(100, 200))}
    model.script = lambda call: read_products(call)[:10]
    result = project.crawl(site.urls(), BY_MODEL, **model.settings)
    assert names(result.items) == [*range(25), *range(100, 150)]
    assert [it["raw"].split()[1] for it in result.rejects] == list(map(str, range(150, 200)))
