"""A stock notice is read only if all of it is understood."""

import pytest

from scrapy_extract import SchemaStrategy, learn_schema
from scrapy_extract.values.stock import mentions_stock, read_availability, read_stock

NOTICES = {
    True: """
        en | In stock
        en | ✓ Available now
        en | Hurry! Only 2 left
        en | Only a few left in stock
        en | More than 10 available
        en | 10+ in stock
        en | In stock (25 units)
        en | In stock and ready to ship
        en | In stock, ships in 24 hours
        en | 5 in stock (can be backordered)
        en | Stock: 5 items
        en | Sold out: no
        de-AT | Auf Lager, Lieferzeit 1-3 Tage
        de | In stock
        fr | Derniers articles en stock
        tr | Stokta — 100 adet
        fr | Plus que 3 en stock
        it | Disponibilità: solo 1
        ru | В наличии на складе
    """,
    False: """
        en | Not currently available
        en | Not currently in stock
        en | Not yet available
        en | This item isn't available right now
        en | None left
        en | 0 in stock
        en | Availability: 0
        en | Available: no
        en | Sold out. Email me when available
        en | Out of stock - back soon
        en | Available on backorder
        de | Leider nicht mehr lieferbar
        de | Noch nicht verfügbar
        fr | Ce produit n'est plus disponible
        es | Ya no está disponible
        nl | Momenteel niet leverbaar
        pl | Produkt chwilowo niedostępny
        sv | Ej i lager
    """,
    None: """
        en | Notify me when available
        en | Available from 12 March
        en | Available 2027
        en | Available: 2027
        en | Available, ships from 12 March
        en | Available (pre-order)
        en | In stock - at our supplier
        en | In stock, but not in your region
        en | In stock. Sold out
        en | In stock (0)
        en | Available (2027)
        en | In stock, cannot be shipped
        en | Sold out, available in blue
        en | Not sold out
        en | Not all items are available
        en | Almost in stock
        en | Almost sold out
        en | Availability: 2-3 weeks
        en | Gift wrap available
        en | No backorders
        en | Stock No.
        en | Yes
        en | Auf Lager
        de | Bald wieder verfügbar
        de | Lieferbar ab 12.05.
        fr | Bientôt disponible
        fr | Plus de produits disponibles
        ja | 在庫ありません
        lv | Nav pieejams
    """,
}
CASES = [
    (*line.strip().split(" | "), answer)
    for answer, lines in NOTICES.items()
    for line in lines.strip().splitlines()
]


@pytest.mark.parametrize(("language", "text", "answer"), CASES)
def test_a_notice(language, text, answer):
    assert read_stock(text, language) is answer
    assert answer is None or mentions_stock(text, language)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Pre-order now", "PreOrder"),
        ("Availability: on backorder", "BackOrder"),
        ("http://schema.org/InStoreOnly/", "InStoreOnly"),
        ("out_of_stock", "OutOfStock"),
    ],
)
def test_the_name_of_a_state(text, name):
    assert read_availability(text, "en") == name


def test_a_page_with_no_language_is_read_in_all():
    assert [read_stock(it, None) for it in ("Auf Lager", "Épuisé", "1 en stock")] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(("field", "value"), [("in_stock", True), ("sold_out", False)])
def test_a_learned_flag_reads_notices_that_no_example_has(field, value):
    page = '<h1>{}</h1><p class="stock">{}</p>'.format
    stock = {"Dune": ("4 in stock", value), "Emma": ("Sold out", not value)}
    examples = [
        (page(name, text), {"title": name, field: own}) for name, (text, own) in stock.items()
    ]
    strategy = SchemaStrategy(learn_schema(examples))
    texts = ("Only 3 left in stock", "Not currently available", "Available from May")
    assert [strategy.run(page("Kim", it))[0][field] for it in texts] == [value, not value, None]
