"""Learning, the compact view and plain text find the numbers that conversion reads."""

import pytest

from scrapy_extract import ListStrategy, Page, SchemaStrategy, learn_schema


def page(name, figure):
    return Page(
        f'<html lang="en"><h1>{name}</h1><p class="levy">{figure}</p>', "https://a.example/"
    )


def read(figure, **keys):
    fields = [{"name": "levy", "selector": ".levy", **keys}]
    return dict(SchemaStrategy({"baseSelector": "html", "fields": fields}).run(page("", figure))[0])


@pytest.mark.parametrize(
    "form",
    ["{}€90", "₹{}.4 Cr", "${}<sup>99</sup>", "${}⁹⁵", "{}¢", "−{}.5 %", "{} million Kč", "-${}"],
)
def test_a_number_that_conversion_reads_is_learned(form):
    figures = [form.format(whole) for whole in (27, 31, 45)]
    records = [read(figure, **{"as": "decimal"}) for figure in figures]
    *known, other = map(page, ("Oak", "Elm", "Ash"), figures)
    schema = learn_schema(list(zip(known, records, strict=False)))
    assert SchemaStrategy(schema).run(other) == records[-1:]


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        ("From $1,024<sup>95</sup> each", "From $1,024.95 each"),
        ('24<span class="cents">95</span> €', "24.95 €"),
        ("$24.<sup>95</sup>", "$24.95"),
        ("2<sup>10</sup> bytes", "210 bytes"),
    ],
)
def test_plain_text_keeps_cents_apart(figure, text):
    assert read(figure) == {"levy": text}


@pytest.mark.parametrize("form", ["{} €", "{} Kč", "{} руб.", "{}円", "Rs. {}", "{} Ft", "{} lei"])
def test_a_menu_with_prices_is_content(form):
    rows = "".join(
        f'<div><a href="/{n}">Roast duck with cabbage</a> {form.format(180 + n)}</div>'
        for n in range(3)
    )
    assert "duck" in Page(f'<h1>Lunch</h1><div class="menu">{rows}</div>').view("compact")


def test_a_title_that_ends_in_a_digit_is_no_part_of_the_price():
    cards = "".join(
        f'<li><a href="/p/{n}">Green tea {n}</a><b class="price">£1{n}</b>' for n in range(4)
    )
    rows = ListStrategy(["price"]).run(Page(f"<h1>Teas</h1><ul>{cards}</ul>", "https://a.example/"))
    assert [row["price"] for row in rows] == [10, 11, 12, 13]


@pytest.mark.parametrize("marking", ['class="cent"', 'class="priceCents"', 'class="sup"'])
def test_a_model_is_shown_the_cents_that_conversion_reads(marking):
    figure = f"$24<span {marking}>99</span>"
    assert str(read(figure, **{"as": "decimal"})["levy"]) == "24.99"
    assert "2499" not in page("Oak", figure).view("markdown")
