"""Whether a text holds a value."""

from decimal import Decimal
from random import Random

import pytest
from babel.numbers import format_currency

from scrapy_extract.record import Origin
from scrapy_extract.values.passage import Passage

PAGE = """# **Café** Noir’s *Widget 12*, 80g, steam ~~$1,299~~ 1.050,5 € (4.5 stars, 1.2k sold, three left) SKU AB-123
[Buy](https://shop.example/p/77?x=a%20b) 14. März 2025, 9:05 pm. Call (202) 555-0100. 绿茶１２３元 ١٢٥"""


@pytest.mark.parametrize(
    "value",
    [
        "CAFÉ NOIR'S Widget 12",
        "80 g",
        "1299.0",
        1299,
        1050.5,
        "$1299",
        1200,
        3,
        "AB-123",
        "/p/77?x=a b",
        "https://shop.example/p/77?x=a%20b",
        "2025-03-14",
        "2025-03-14T21:05:00",
        "2025550100",
        "绿茶",
        123,
        125,
    ],
)
def test_a_value_written_another_way_is_found(value):
    assert Passage(PAGE, Origin(base_url="https://shop.example/", language="de")).holds(value)


@pytest.mark.parametrize(
    "value",
    [
        "Widget 1",
        "tea",
        12.99,
        "$12.99",
        299,
        77,
        "AB-12",
        "https://shop.example/p/7",
        "2025-03-15",
        "2025-03-14T10:00:00",
        "2025550101",
        "红茶",
    ],
)
def test_a_near_miss_is_not(value):
    assert not Passage(PAGE, Origin(base_url="https://shop.example/", language="de")).holds(value)


@pytest.mark.parametrize(
    "value",
    ["Anna Smith", "AB-1234", "anna@shop.com", "joanna@shop.com", 0, "€49.99", "-49.99", 2.499],
)
def test_a_part_of_a_word_or_another_amount_is_not_found(value):
    text = "Joanna Smithson, AB-1234X, joanna@shop.com.au. Free shipping: $49.99 or $2,499"
    assert not Passage(text, Origin(language="en")).holds(value)


@pytest.mark.parametrize(
    ("language", "text", "held", "not_held"),
    [
        ("sk", "s DPH 4,27 €", ["EUR", 4.27, "4.27 €"], ["USD", 427, 27, "$4.27"]),
        ("en", "$90,000 - $140,000 a year", ["USD", 90000, 140000], [-140000, 90, "GBP"]),
        ("en", "CAD $12", ["CAD"], ["USD"]),
        ("en", "1 1/2 cups and ¾ tsp", [1.5, 0.75], [11, 0.34]),
        ("de", "1 Std. 25 Min.", [85], [125, 86]),
        ("da", "2 timer", [120], [200]),
        ("en", "Phone: 907/457-5282", ["+1 907-457-5282"], ["+1 907-457-5283"]),
        ("de", "Tel. 030 1234567", ["+49 30 1234567"], ["+49 30 123456"]),
        ("de", r"29\. September 2024, rule\_7", ["2024-09-29", "rule_7"], ["2024-09-28"]),
        ("en", "[More](/item/9780441018642?id=4)", ["9780441018642"], ["978044101864"]),
        ("ru", "1 529 ₽", [1529, "RUB"], [529, 1]),
        ("en", "- 100.00€", [100], [-100]),
        ("en", "Balance: -$40", [-40], [40]),
        ("en", "1200 g", [1200], ["NUT-1200", "SEK-1200"]),
        ("en", "A natural blend from Ghana", ["Ghana"], ["NA"]),
        ("en", "March 19 - 20, 2016", ["2016-03-19", "2016-03-20"], ["2016-03-21"]),
        ("de", "19.–21. März 2016, 3.-5.6.2025", ["2016-03-19", "2025-06-03"], ["2025-05-03"]),
        ("en", "Dec 30 to Jan 2, 2025", ["2024-12-30"], ["2025-12-30"]),
        ("en", "May 9, 2016 7:30 PM", ["19:30", "2016-05-09T19:30"], ["2016-05-09T07:30", "19:00"]),
        ("en", "Set in 1 - 5 March 2500, out on 3 May 2025", ["2025-05-03"], ["2025-05-01"]),
        (None, "du 3 au 5 juin 2025", ["2025-06-03"], ["2025-06-04"]),
        ("en", "Case 4:22-cv-0103-JJT, AB-12-3", ["4:22-cv-0103"], ["4:22-cv-010", "AB-12"]),
        ("en", "Ann Lee^[4]^ ![Spain](/es.png) Bo Ray", ["Ann Lee, Bo Ray"], ["Ann Ray"]),
        ("en", "$120-150k", [120000, 150000], [12000]),
        ("fr", "19€99", [19.99], [99, 1999]),
        ("en", "<b>Salt</b> &amp; Caf&eacute;", ["Salt & Café", "Salt &amp; Café"], [10**400]),
        ("zh", "龙井绿茶每罐250克产自杭州", ["杭州", 250], ["苏州", 25]),
    ],
)
def test_another_form_is_found_and_another_value_is_not(language, text, held, not_held):
    passage = Passage(text, Origin(language=language))
    assert list(filter(passage.holds, held + not_held)) == held


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "ru_RU", "de_CH", "hi_IN", "ja_JP"])
def test_any_price_is_found_whole_and_with_its_sign(locale):
    rng = Random(locale)
    for _ in range(50):
        thousands, rest = rng.randint(1, 999), Decimal(rng.randint(10_000, 99_999)) / 100
        price = thousands * 1000 + rest
        text = f"Lamp: {format_currency(price, 'EUR', locale=locale)} each"
        passage = Passage(text, Origin(language=locale))
        assert list(filter(passage.holds, [price, "EUR", -price, rest, price + 1])) == [
            price,
            "EUR",
        ]


@pytest.mark.parametrize("seed", range(5))
def test_a_text_holds_each_of_its_words_whatever_stands_around_them(seed):
    rng = Random(seed)
    parts = [
        "tea",
        "Größe",
        "绿茶",
        "½",
        "1/0",
        "12",
        "4.5",
        "-",
        "$",
        "(",
        "]",
        "\\",
        "٣",
        "^",
        "1e9",
    ]
    for _ in range(100):
        noise = "".join(rng.choices([*parts, " "], k=12))
        word = rng.choice(["Kettle", "AB-123", "Größe 4", "茶壶"])
        passage = Passage(f"{noise} | {word} | {noise}", Origin(language="en"))
        assert passage.holds(word)
        assert not passage.holds(f"{noise} missing")
