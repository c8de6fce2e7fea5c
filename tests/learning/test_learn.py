import json
from datetime import date
from decimal import Decimal

import pytest

from scrapy_extract import (
    LearningError,
    LearningWarning,
    Page,
    SchemaStrategy,
    generate_pattern,
    generate_schema,
    learn_schema,
)
from scrapy_extract.page.search import ValueSearch
from tests.support.pages import shop_page, typed_truth
from tests.support.servers import read_book

URL = "https://shop.example/list/"


def extract(schema, html):
    return SchemaStrategy(json.loads(json.dumps(schema))).run(
        html if isinstance(html, Page) else Page(html, URL)
    )


def test_typed_examples_give_a_readable_schema_that_converts():
    schema = learn_schema([(shop_page(n), [typed_truth(n)]) for n in (1, 2)])
    assert extract(schema, shop_page(45)) == [typed_truth(45)]
    assert schema["fields"][:2] == [
        {"name": "title", "selector": "h1"},
        {
            "name": "price",
            "selector": "p.price",
            "struck": False,
            "as": "decimal",
            "format": "#,##0.00",
        },
    ]
    assert schema["profile"]["version"] == 3


@pytest.mark.parametrize(
    ("template", "typed", "expected"),
    [
        ("<h2>“{}” – New</h2>", '"tin"  - new', "“Pot” – New"),
        ("<p>Made by {} in Leeds</p>", "Tin", "Pot"),
        ("<p><b>Maker:</b> {}<br><b>Town:</b> Leeds</p>", "Tin", "Pot"),
        ('<img class="main" alt="{}">', "Tin", "Pot"),
        (
            '<a class="buy" href="../buy/{}">Buy</a>',
            "https://shop.example/buy/Tin",
            "https://shop.example/buy/Pot",
        ),
        ('<p class="tags">{}, Steel</p>', ["Tin", "Steel"], ["Pot", "Steel"]),
        (
            '<script type="application/ld+json">{{"@type": "Product", "mpn": "{}"}}</script>',
            "Tin",
            "Pot",
        ),
        ("<script>var state = {{item: {{code: '{}'}}}};</script>", "Tin", "Pot"),
    ],
)
def test_where_a_value_may_stand(template, typed, expected):
    old, new = (
        f"<body><h1>Shop</h1>{template.format(word)}<p>Imprint</p>" for word in ("Tin", "Pot")
    )
    assert extract(learn_schema([(Page(old, URL), [{"v": typed}])]), new) == [{"v": expected}]


def test_an_example_settles_day_and_month():
    schema = learn_schema([(Page("<time>03/04/2025</time>"), [{"day": "2025-04-03"}])])
    assert extract(schema, "<time>05/06/2025</time>") == [{"day": date(2025, 6, 5)}]


def test_labels_beat_positions_and_generated_classes():
    def sheet(*pairs):
        return "<table>" + "".join(
            f'<tr><td>{label}:</td><td class="css-1x9z{n}q">{value}</td></tr>'
            for n, (label, value) in enumerate(pairs)
        )

    schema = learn_schema([(sheet(("Weight", "80 g"), ("Origin", "Kenya")), {"origin": "Kenya"})])
    assert extract(schema, sheet(("Origin", "Nepal"), ("Weight", "9 g"))) == [{"origin": "Nepal"}]
    assert extract(schema, sheet(("Weight", "9 g"), ("Grade", "A"))) == []


def test_none_rules_out_a_selector_and_a_missing_key_does_not():
    sale, plain = (
        '<h1>A</h1><p><i class="n">9</i> <u><i class="n">5</i></u></p>',
        '<h1>B</h1><p><i class="n">7</i></p>',
    )
    schema = learn_schema([(sale, {"name": "A", "sale": "5"}), (plain, {"sale": None})])
    assert extract(schema, plain) == [{"name": "B", "sale": None}]


def test_a_table_is_learned_by_its_headers():
    def table(order):
        rows = [("Name", "Town"), *((f"Shop {n}", f"Town {chr(65 + n)}") for n in range(6))]
        return "<table>" + "".join(
            "<tr>" + "".join(f"<t{'d' if n else 'h'}>{row[i]}" for i in order)
            for n, row in enumerate(rows)
        )

    schema = learn_schema(
        [(table((0, 1)), [{"name": f"Shop {n}", "town": f"Town {chr(65 + n)}"} for n in (0, 1)])]
    )
    assert extract(schema, table((1, 0))) == [
        {"name": f"Shop {n}", "town": f"Town {chr(65 + n)}"} for n in range(6)
    ]


def test_records_over_sibling_rows_under_headings():
    rows = [
        {"day": f"May {1 + n // 3}", "title": f"Story {n}", "votes": None if n == 4 else n + 10}
        for n in range(8)
    ]
    html = "<ul><li><a href='/'>Home</a></li></ul>"
    for n, row in enumerate(rows):
        html += ("</table>" if n else "") + f"<h3>{row['day']}</h3><table>" if n % 3 == 0 else ""
        html += f"<tr class='story'><td><a href='/{n}'>{row['title']}</a></td></tr>"
        html += (
            f"<tr class='meta'><td><span>{row['votes']} points</span></td></tr>"
            if row["votes"]
            else ""
        )
    assert extract(learn_schema([(html, rows[:3])]), html) == rows


def test_nested_objects_and_lists_of_them():
    def page(name, sizes):
        return f"<h1>{name}</h1><p class='by'>{name} Ltd</p><ul>" + "".join(
            f"<li><b>{size}</b><i>{len(size)} left</i></li>" for size in sizes
        )

    def record(name, sizes):
        return {
            "name": name,
            "maker": {"name": f"{name} Ltd"},
            "sizes": [{"size": size, "stock": len(size)} for size in sizes],
        }

    schema = learn_schema([(page("Tin", ["Small", "Medium"]), record("Tin", ["Small", "Medium"]))])
    assert extract(schema, page("Pot", ["Big", "Huge", "Giant"])) == [
        record("Pot", ["Big", "Huge", "Giant"])
    ]


def test_a_json_page():
    body = json.dumps(
        {
            "data": {
                "items": [
                    {"name": f"N{n}", "cost": {"now": n + 0.5}, "tags": ["a", f"t{n}"]}
                    for n in range(3)
                ]
            }
        }
    )
    rows = [{"name": f"N{n}", "price": n + 0.5, "tags": ["a", f"t{n}"]} for n in range(3)]
    assert extract(learn_schema([(body, rows[:2])]), body) == rows


def test_an_example_that_is_not_on_the_page_is_named_with_the_nearest_text():
    with pytest.raises(
        LearningError, match=r"title = 'The Amber Orchid'.*nearest text is 'The Amber Orchard'"
    ):
        learn_schema([(shop_page(1), [{"title": "The Amber Orchid"}])])


def test_a_field_that_cannot_be_learned_is_left_empty_with_a_warning():
    html = "<h1>{}</h1><p>red</p><p>blue</p>"
    examples = [
        (html.format("A"), {"name": "A", "colour": "red"}),
        (html.format("B"), {"name": "B", "colour": "blue"}),
    ]
    with pytest.warns(LearningWarning, match="'colour' is left empty"):
        assert extract(learn_schema(examples), html.format("C")) == [{"name": "C", "colour": None}]
    with pytest.raises(LearningError, match="no field could be learned"):
        learn_schema([(page, {"colour": record["colour"]}) for page, record in examples])


def test_a_label_with_quotes_stays_text_in_the_selector():
    html = """<p><b>Maker's "code":</b> <i>{}</i> <b>Other:</b> <i>x</i></p>"""
    assert extract(learn_schema([(html.format("A1"), {"code": "A1"})]), html.format("B2")) == [
        {"code": "B2"}
    ]


def test_generate_schema_survives_a_wrong_and_a_missed_label(model):
    def careless(call):
        (row,) = read_book(call)
        return [
            row
            | {
                "The Amber Orchard": {"title": "Catalogue"},
                "The Hollow Lantern": {"isbn": None},
            }.get(row["title"], {})
        ]

    model.script = careless
    schema = generate_schema(
        [shop_page(n) for n in (1, 2, 3, 4)], ["title", "isbn"], settings=model.settings
    )
    assert extract(schema, shop_page(9)) == [
        {name: typed_truth(9)[name] for name in ("title", "isbn")}
    ]
    assert len(model.calls) == 4
    assert schema["profile"]["fields"]["isbn"]["fill"] == 1


def test_generate_schema_never_returns_one_that_matches_nothing(model):
    model.script = lambda call: [{"title": "An invented book"}]
    with pytest.raises(LearningError, match="no record"):
        generate_schema([shop_page(1)], ["title"], settings=model.settings)


@pytest.mark.parametrize(
    "bad", [r"SKU-\d", "(", r"SKU-(?:\d|\d\d)+\b(?!\0)"], ids=["misses", "broken", "runs away"]
)
def test_generate_pattern_accepts_only_what_works(model, bad):
    model.script = lambda call: json.dumps(
        {"values": ["SKU-123"], "pattern": bad if call.number != 2 else r"SKU-\d+"}
    )
    assert (
        generate_pattern("a stock code", "<p>Tin, SKU-123.</p>", settings=model.settings)
        == r"SKU-\d+"
    )
    with pytest.raises(LearningError, match="no pattern was accepted"):
        generate_pattern("a product code", "<p>Tin, SKU-123.</p>", settings=model.settings)


def test_a_rows_only_link_is_not_tied_to_its_folder():
    def listing(folder):
        rows = "".join(f'<li><a href="/{folder}/{n}">Tea {n}</a></li>' for n in range(5))
        return Page(f"<ul>{rows}</ul>", "https://shop.example/")

    examples = [{"link": f"https://shop.example/green/{n}"} for n in range(3)]
    schema = learn_schema([(listing("green"), examples)])
    assert SchemaStrategy(schema).run(listing("black")) == [
        {"link": f"https://shop.example/black/{n}"} for n in range(5)
    ]


def test_a_pattern_does_not_rest_on_a_name_that_one_example_has():
    def page(judges):
        return Page(f'<p class="panel">Before: {judges}</p>')

    examples = [(page("Reyes, Okafor"), "Reyes"), (page("Lund"), "Lund"), (page("Sato"), "Sato")]
    schema = learn_schema([(sample, [{"chair": chair}]) for sample, chair in examples])
    assert SchemaStrategy(schema).run(page("Marsh, Idris")) == [{"chair": "Marsh"}]


@pytest.mark.parametrize("words", ["Notify me when available", "Benachrichtigen wenn verfügbar"])
def test_a_stock_word_inside_a_phrase_does_not_overrule_the_example(words):
    page = '<h1>{}</h1><p class="stock">{}</p>'.format
    stock = {"Dune": ("In stock", True), "Emma": (words, False)}
    schema = learn_schema(
        [(page(it, text), {"title": it, "in_stock": flag}) for it, (text, flag) in stock.items()]
    )
    assert SchemaStrategy(schema).run(page("Kim", words)) == [{"title": "Kim", "in_stock": False}]


@pytest.mark.parametrize("kind", [str, Decimal])
@pytest.mark.parametrize("form", ["{} €", "${}", "Price: {} €"])
def test_no_pattern_cuts_a_price_out_of_a_text_that_is_none(form, kind):
    texts = [
        *map(form.format, ["25", "40", "19<sup>99</sup>"]),
        "2 for 30 €",
        "10 – 20 €",
        "20 % off",
    ]
    page = "<ul>" + "".join(
        f"<li><h3>Tea {chr(65 + n)}</h3><span class=p>{it}</span>" for n, it in enumerate(texts)
    )
    schema = learn_schema(
        [(page, [{"name": "Tea A", "price": kind(25)}, {"name": "Tea B", "price": kind(40)}])]
    )
    prices = [record["price"] for record in SchemaStrategy(schema).run(page)]
    assert prices == [25, 40, Decimal("19.99"), None, None, None]


def test_a_list_of_objects_is_learned_beside_a_script_with_no_json():
    html = '<h1>Tea</h1><ul><li><b>250</b> <i>4.5</i></li><li><b>500</b> <i>8.5</i></li></ul><script id="track">track();</script>'
    record = {"name": "Tea", "sizes": [{"grams": 250, "price": 4.5}, {"grams": 500, "price": 8.5}]}
    assert extract(learn_schema([(html, record)]), html) == [record]


def test_a_date_that_the_page_has_as_it_was_given_is_not_searched_for_in_other_forms(monkeypatch):
    kinds, spots = set(), ValueSearch.spots
    monkeypatch.setattr(
        ValueSearch, "spots", lambda self, wanted: kinds.add(wanted.kind) or spots(self, wanted)
    )
    learn_schema([("<h1>Dune</h1><p>1965-08-01</p>", {"published": "1965-08-01"})])
    assert kinds == {None}
