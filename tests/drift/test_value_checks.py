"""A learned schema's values are held against what stood around them."""

import json
from datetime import date

import pytest

from scrapy_extract import LearningWarning, Page, SchemaStrategy, learn_schema, repair_schema
from scrapy_extract.schema.profile import location_of
from tests.support.nursery import (
    URL,
    amount,
    card,
    detail,
    framed,
    json_ld,
    learned,
    listing,
    plant,
    plants,
    redesigned,
    related,
)


def run(schema, html):
    page = Page(html, f"{URL}/plant/99")
    return SchemaStrategy(schema).run(page), [(it.field, it.reason) for it in page.rejects]


def assert_withheld(schema, html, name, reason):
    records, rejects = run(schema, html)
    assert records == [plant(9) | {name: None}]
    assert [field for field, cause in rejects if reason in cause] == [name]


def test_two_prices_that_change_places():
    def page(record, order=1):
        return detail(
            record, " ".join([amount(record["price"]), amount(record["price"] + 9)][::order])
        )

    schema = learned(page)
    assert run(schema, page(plant(9))) == ([plant(9)], [])
    assert_withheld(schema, page(plant(9), -1), "price", "the amounts beside it")


def test_a_rival_beside_the_price_though_recommendations_always_had_one():
    def pair(record):
        return amount(record["price"] + 9) + " " + amount(record["price"])

    def page(record, price=None):
        return detail(
            record, price, after=related(card(it, price=pair(it)) for it in plants((20, 21)))
        )

    assert_withheld(learned(page), page(plant(9), pair(plant(9))), "price", "")


def test_a_price_that_the_metadata_contradicts():
    def page(record, shown=None):
        return detail(record, shown, json_ld(offers={"price": record["price"]}))

    assert_withheld(learned(page), page(plant(9), amount(2.5)), "price", "metadata gives another")


def test_a_price_that_only_a_recommendation_has():
    schema = learned()
    html = detail(plant(9), "", after=related([card(plant(20))]))
    assert run(schema, html)[0] == [plant(9) | {"price": None}]


HIDING = [
    '<span class="price" hidden>£2.50</span>',
    '<span class="price" style="display: none">£2.50</span>',
    '<span class="price d-none">£2.50</span>',
    '<span class="price members">£2.50</span><style>.members { display: none }</style>',
    '<span style="visibility:hidden"><span class="price">£2.50</span></span>',
]
STRIKING = [
    '<del><span class="price">£2.50</span></del>',
    '<span class="price" style="text-decoration: line-through">£2.50</span>',
    '<span class="price line-through">£2.50</span>',
]


@pytest.mark.parametrize("price", HIDING + STRIKING)
class TestAPriceThatIsNotShownAsOne:
    def test_on_a_page(self, price):
        assert_withheld(learned(), detail(plant(9), price), "price", "")

    def test_in_one_row_after_others_like_it(self, price):
        schema = learn_schema([(listing(map(card, plants(range(5)))), plants(range(3)))])
        strategy, page = (
            SchemaStrategy(schema),
            Page(listing([card(plant(8)), card(plant(9), price=price)])),
        )
        strategy.run(listing(map(card, plants(range(5)))))
        assert strategy.run(page) == [plant(8), plant(9) | {"price": None}]
        assert {reject.field for reject in page.rejects} == {"price"}

    def test_is_not_taken_by_a_repair(self, price, recwarn):
        html = redesigned(plant(9) | {"price": 2.5}).replace("£2.50", price.replace("price", "sum"))
        assert run(repair_schema(learned(), [Page(html)]), html)[0] == [plant(9) | {"price": None}]


def test_a_hidden_part_of_a_price_that_is_read_as_text():
    records = [own | {"price": f"£{own['price']:.2f}"} for own in plants(range(3))]
    schema = learn_schema((detail(plant(n)), records[n]) for n in range(3))
    html = detail(plant(9), '<span class="price"><b hidden>£2.50</b></span>')
    assert_withheld(schema, html, "price", "it is hidden")


def test_a_hidden_price_that_the_page_also_shows():
    html = detail(plant(9), '<span class="price" hidden>£13.25</span><b>£13.25</b>')
    assert run(learned(), html) == ([plant(9)], [])


def test_a_price_that_was_hidden_in_the_examples_too():
    def page(record):
        return detail(record, f'<span class="price" hidden>£{record["price"]:.2f}</span>')

    assert run(learned(page), page(plant(9))) == ([plant(9)], [])


def test_a_value_under_another_label():
    def page(record, label="Code"):
        return framed(
            f"<h1>{record['name']}</h1>{amount(record['price'])}<p>{label}: <b class='v'>{record['code']}</b></p>"
        )

    schema = learned(page)
    schema["fields"][2]["selector"] = "b.v"
    schema["profile"]["fields"]["code"]["located"] = location_of(schema["fields"][2])
    assert_withheld(schema, page(plant(9), "Batch"), "code", "its label is 'Batch:'")


@pytest.mark.parametrize("unusual", [{"code": "none"}, {"name": "1066"}, {"price": 18250.0}])
def test_an_unusual_value_in_its_usual_place_is_delivered(unusual):
    assert run(learned(), detail(plant(9) | unusual)) == ([plant(9) | unusual], [])


@pytest.mark.parametrize("heading", ["Access denied", "Åtkomst nekad", "접근이 거부되었습니다"])
def test_a_block_page_gives_no_record_in_any_language(heading):
    html = f"<html><body><h1>{heading}</h1><p>Ray 81f2</p></body></html>"
    assert run(learned(), html) == ([], [(None, "it looks like a block page")])


@pytest.mark.parametrize("text", ["Ready in 2028", "15% off", "85 kr", "€13.25"])
def test_a_number_that_counts_something_else(text):
    html = detail(plant(9), f'<span class="price">{text}</span>')
    assert_withheld(learned(), html, "price", "another unit")


def test_one_end_of_a_range_though_the_metadata_gives_it():
    def page(record, price=None):
        return detail(record, price, json_ld(offers={"price": record["price"]}))

    html = page(plant(9), f"{amount(13.25)} – {amount(30)}")
    assert_withheld(learned(page), html, "price", "one end of a range")


@pytest.mark.parametrize("offer", ["or 3 payments of", "ou 12x de", "oder 6 Raten à"])
def test_an_instalment_is_no_rival(offer):
    html = detail(plant(9), f"{amount(13.25)} <small>{offer} <b>£4.42</b></small>")
    assert run(learned(), html) == ([plant(9)], [])


def test_the_placeholder_of_a_lazy_image():
    def page(record, source='src="{}"'):
        return detail(record, more=f'<img class="photo" {source.format(record["photo"])}>')

    records = [own | {"photo": f"{URL}/{own['code']}.jpg"} for own in plants(range(4))]
    html = page(records[3], 'src="/spacer.gif" data-src="{}"')
    (record,), rejects = run(learned(page, records[:3]), html)
    assert (record["photo"], [field for field, _ in rejects]) == (None, ["photo"])


def test_a_position_that_now_holds_another_field():
    def page(record):
        trail = filter(None, ["Home", record["group"], record["name"]])
        return detail(record, after="<ol>" + "".join(f"<li>{step}</li>" for step in trail))

    groups = ["Perennials", "Trees", "Lawns"]
    schema = learned(page, [plant(n) | {"group": group} for n, group in enumerate(groups)])
    assert run(schema, page(plant(9) | {"group": None}))[0] == [plant(9) | {"group": None}]


def test_a_badge_that_the_selector_matches_first():
    schema = learn_schema([(listing(map(card, plants(range(5)))), plants(range(3)))])
    badged = card(plant(9)).replace("<h3>", '<h3 class="badge">Our pick</h3><h3>')
    assert run(schema, listing([card(plant(8)), badged]))[0] == [
        plant(8),
        plant(9) | {"name": None},
    ]


def test_a_notice_in_the_usual_template_is_no_record():
    records, rejects = run(learned(), framed('<div class="plant"><h1>Växten finns inte</h1></div>'))
    assert (records, len(rejects)) == ([], 1)


def test_a_value_that_was_always_there_is_missed_aloud():
    html = detail(plant(9), '<span class="now">13 pounds 25</span>')
    assert_withheld(learned(), html, "price", "not found where it usually is")


def test_only_what_is_computed_from_a_suspect_value_is_withheld_with_it():
    schema = learned()
    schema["fields"] += [
        {"name": "id", "expression": "code"},
        {"name": "pair", "expression": "multiply(price, `2`)"},
    ]
    schema["baseFields"] = [{"name": "code", "value": "unknown"}]
    (record,), rejects = run(
        schema,
        detail(plant(9), f"{amount(20)} {amount(13.25)}".replace('"price"', '"price was"', 1)),
    )
    assert (record["id"], record["price"], record["pair"]) == (plant(9)["code"], None, None)
    assert [field for field, _ in rejects] == ["price", "pair"]


def test_a_selector_mended_by_hand_is_not_held_against_the_old_one():
    schema = learned()
    schema["fields"][1]["selector"] = "em.cost"
    html = detail(plant(9), "", after='<div class="offer"><em class="cost">£13.25</em></div>')
    assert run(schema, html) == ([plant(9)], [])


def test_json_entries_of_another_shape_are_rejected():
    schema = learn_schema([(json.dumps({"plants": plants(range(4))}), plants(range(2)))])
    entries = [plant(7), {"plant": plant(8)}, plant(9) | {"price": {"net": 11}}]
    records, rejects = run(schema, json.dumps({"plants": entries}))
    assert records == [plant(7), plant(9) | {"price": None}]
    assert [field for field, _ in rejects] == [None, "price"]


class TestRepair:
    @pytest.mark.filterwarnings("ignore::scrapy_extract.LearningWarning")
    def test_a_lookalike_in_a_sentence_is_not_taken(self):
        html = framed(
            "<h1>Winter Sage</h1><p>or 3 payments of <b>£4.42</b></p><p>Save with voucher <b>XM-2027</b></p>"
        )
        assert run(repair_schema(learned(), [Page(html)]), html)[0] in (
            [],
            [{"name": "Winter Sage", "price": None, "code": None}],
        )

    @pytest.mark.filterwarnings("ignore::scrapy_extract.LearningWarning")
    def test_a_lone_regular_price_is_not_the_former_one(self):
        def page(record):
            return detail(
                record,
                f'<b class="new">£{record["price"]}</b> <i class="old">£{record["old_price"]}</i>',
            )

        schema = learned(page, [plant(0) | {"old_price": 9.75}])
        html = detail(plant(9), '<u class="regular">£13.25</u>')
        assert run(repair_schema(schema, [Page(html)]), html)[0][0]["old_price"] is None

    def test_a_struck_out_amount_is_the_former_price_again(self):
        def page(record):
            return detail(record, f"<del>£{record['before']:.2f}</del> {amount(record['price'])}")

        schema = learned(page, [own | {"before": own["price"] + 5} for own in plants(range(3))])
        html = redesigned(plant(9)).replace('<em class="cost"', '<s>£20</s> <em class="price"')
        assert run(repair_schema(schema, [Page(html)]), html)[0] == [plant(9) | {"before": 20}]

    def test_a_text_that_the_fields_map_lists_is_found_again(self):
        def page(record):
            return detail(record, more=f"<p class='kind'>{record['habit']}</p>")

        schema = learned(page, [plant(n) | {"habit": it} for n, it in enumerate(("Bushy", "Tall"))])
        schema["fields"][3]["map"] = {"Bushy": "shrub", "Tall": "tree", "Trailing": "climber"}
        html = redesigned(plant(9)).replace("<ul", "<p><u>Trailing</u></p><p><i>Sunny</i></p><ul")
        assert run(repair_schema(schema, [Page(html)]), html)[0] == [
            plant(9) | {"habit": "climber"}
        ]

    @pytest.mark.filterwarnings("ignore::scrapy_extract.LearningWarning")
    def test_the_only_amount_is_not_taken_from_a_sentence(self):
        html = redesigned(plant(9)).replace('<em class="cost">', "Orders leave today above <em>")
        assert run(repair_schema(learned(), [Page(html)]), html)[0] == [plant(9) | {"price": None}]

    def test_a_mended_field_keeps_its_other_keys(self):
        schema = learn_schema(
            (
                f"<h1>{name}</h1><p>Sown: <span class='day'>{day}</span></p>",
                {"name": name, "sown": day},
            )
            for name, day in (("Fern", "02/05/2026"), ("Sage", "04/06/2026"))
        )
        keys = {"as": "date", "format": "%d/%m/%Y", "description": "When it was sown"}
        schema["fields"][1] |= keys
        html = "<html lang='en-US'><h1>Iris</h1><p>Sown: <time>01/09/2026</time></p>"
        mended = repair_schema(schema, [Page(html)])
        assert mended["fields"][0] == schema["fields"][0]
        assert keys.items() <= mended["fields"][1].items()
        assert run(mended, html)[0] == [{"name": "Iris", "sown": date(2026, 9, 1)}]

    @pytest.mark.parametrize("extra", ["versandkosten", "frais-livraison", "shipping-price"])
    def test_the_cost_of_shipping_is_not_the_price(self, extra):
        html = redesigned(plant(9)).replace("<ul", f'<p><span class="{extra}">£3.95</span></p><ul')
        assert run(repair_schema(learned(), [Page(html)]), html)[0] == [plant(9)]

    @pytest.mark.filterwarnings("ignore::scrapy_extract.LearningWarning")
    def test_two_fields_never_become_one(self):
        def page(record):
            return detail(
                record, f"<del class='was'>£{record['was']}</del> {amount(record['price'])}"
            )

        schema = learned(page, [own | {"was": own["price"] + 5} for own in plants(range(3))])
        mended = repair_schema(schema, [Page(redesigned(plant(n))) for n in (7, 8)])
        assert run(mended, redesigned(plant(9)))[0] == [plant(9) | {"was": None}]

    @pytest.mark.parametrize(
        ("name", "value", "shown"),
        [
            ("price", lambda n: 1310.5 + n, lambda it: f"£{it:,.2f}"),
            ("weight", lambda n: 410 + n, lambda it: f"{it} g"),
            ("releaseDate", lambda n: date(2027, 3, 13 + n), lambda it: f"{it:%d %B %Y}"),
        ],
    )
    def test_nor_do_they_where_one_is_read_from_the_metadata(self, name, value, shown):
        def page(number, classes, other):
            stated = json_ld(**{name: str(value(number))})
            return (
                f'<h1>{plant(number)["name"]}</h1><p class="{classes}">{shown(other)}</p>{stated}'
            )

        schema = learn_schema(
            (
                page(n, "fact-later", value(n + 9)),
                {"name": plant(n)["name"], "fact": value(n), "fact_later": value(n + 9)},
            )
            for n in range(3)
        )
        with pytest.warns(LearningWarning, match="'fact_later' was not found"):
            mended = repair_schema(schema, [page(n, "fact", value(n)) for n in (4, 5)])
        (record,), _ = run(mended, page(6, "fact", value(6)))
        assert (record["fact"], record["fact_later"]) == (value(6), None)

    def test_the_metadata_settles_which_of_two_amounts_is_the_price(self):
        def stated(record):
            return json_ld(offers={"price": record["price"]})

        schema = learned(lambda record: detail(record, more=stated(record)))
        html = redesigned(plant(9)).replace('class="cost"', 'class="b"')
        html = html.replace("<ul", '<p class="note"><em class="a">£99.00</em></p><ul')
        with pytest.warns(LearningWarning, match="'price' was not found"):
            repair_schema(schema, [Page(html)])
        html += stated(plant(9))
        assert run(repair_schema(schema, [Page(html)]), html)[0] == [plant(9)]

    def test_a_schema_with_no_profile_is_repaired_by_its_fields_names(self):
        schema = {
            "baseSelector": "html",
            "fields": [
                {"name": "name", "selector": ".plant h1"},
                {"name": "cost", "selector": ".price", "as": "float"},
                {"name": "code", "selector": "dt:contains('Code') + dd"},
            ],
        }
        mended = repair_schema(schema, [Page(redesigned(plant(8)))])
        (record,), _ = run(mended, redesigned(plant(9)))
        assert list(record.values()) == list(plant(9).values())


FILMS = [("Baker", "Studio Leeds"), ("Porter", "Northern Pictures"), ("Nurse", "Bath Films")]


@pytest.mark.parametrize(
    ("frame", "line"),
    [
        ("<h1>{}</h1>{}", "<p>{}</p>"),
        ("<h1>{}</h1><hr><div class='über'>{}</div>", "<div><b>{}</b></div>"),
        ("<h1>{}</h1><ul><li><span>Långfilm</span></li>{}</ul>", "<li><span>{}</span></li>"),
    ],
)
def test_a_value_found_by_position_is_not_taken_from_the_next_element(frame, line):
    def film(title, *lines):
        return framed(frame.format(title, "".join(map(line.format, lines))))

    schema = learn_schema(
        (film(title, studio, f"A tale of one {title}"), {"title": title, "studio": studio})
        for title, studio in FILMS
    )
    whole = film("Vet", "Kendal Kino", "A long night", "Rated 15")
    assert run(schema, whole) == ([{"title": "Vet", "studio": "Kendal Kino"}], [])
    records, rejects = run(schema, film("Joiner", "A short day"))
    assert records == [{"title": "Joiner", "studio": None}]
    assert [field for field, reason in rejects if "by its position" in reason] == ["studio"]


def test_a_shorter_text_still_has_its_first_paragraph():
    def story(title, length):
        texts = [f"Part {n} of {title}: " + "it went on and on, " * 7 for n in range(length)]
        body = "".join(f"<p>{text}</p>" for text in texts)
        record = {"title": title, "lead": texts[0].strip()}
        return framed(f"<h1>{title}</h1><div class='story'>{body}</div>"), record

    html, record = story("Vet", 2)
    assert run(learn_schema([story("Baker", 5), story("Porter", 4)]), html) == ([record], [])


def test_the_first_of_two_prices_is_delivered_when_the_sale_ends():
    def page(record, before=""):
        return framed(f"<h1>{record['name']}</h1><p><b>£{record['price']:.2f}</b>{before}</p>")

    records = [{"name": own["name"], "price": own["price"]} for own in plants(range(4))]
    schema = learn_schema((page(own, " <b>£99.00</b>"), own) for own in records[:3])
    assert run(schema, page(records[3])) == ([records[3]], [])
