"""The scanner finds every number, sum and date, and all that conversion reads."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest
from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_currency, format_decimal, format_percent

from scrapy_extract.record import Origin
from scrapy_extract.values.convert import Conversion
from scrapy_extract.values.passage import Passage
from scrapy_extract.values.scan import scan_dates, scan_money, scan_numbers
from scrapy_extract.values.types import value_type

LOCALES = "en_US en_IN de_DE de_CH fr_FR es_ES pt_BR ru_RU sv_SE cs_CZ ja_JP ar_EG he_IL".split()
FORMS = ["{}€{}", "${}^{}", "{} € {}", "₹{}.{} Cr", "({}.{})", "{}.{}-", "− {},{} %", "{}{}¢"]
FRAMES = ["{}", "Lamp: {} each", "| 7 | {} | 12 |", "Lamp\n{}\n3 left"]


def converted(kind, text, language):
    return Conversion(kind).apply([text], Origin(language=language), "", [])[0]


def written_numbers(rng, locale):
    number = Decimal(rng.randint(-(10 ** rng.randint(2, 9)), 10 ** rng.randint(2, 9))) / 100
    currency, form = rng.choice(["USD", "EUR", "JPY", "CZK"]), rng.choice(["standard", "name"])
    yield format_decimal(number, locale=locale, numbering_system="default")
    yield format_currency(number, currency, locale=locale, format_type=form)
    yield format_currency(number, currency, locale=locale, format_type="accounting")
    yield format_percent(number / 100, locale=locale)
    yield format_compact_decimal(abs(number), format_type="long", locale=locale)
    yield rng.choice(FORMS).format(rng.randint(1, 99), rng.randint(10, 99))


@pytest.mark.parametrize("locale", LOCALES)
def test_what_conversion_reads_is_found(locale):
    rng, language = Random(locale), locale.replace("_", "-")
    for _ in range(25):
        for text in written_numbers(rng, locale):
            value = converted("decimal", text, language)
            # A sum with a space before its cents is read only where nothing follows it.
            frame = "{}" if text[-4:-2] == "€ " else rng.choice(FRAMES)
            found = scan_numbers(frame.format(text), language)
            assert value is None or any(value in it.readings for it in found), frame.format(text)
        day = date(2020, 1, 1) + timedelta(days=rng.randrange(2500))
        text = format_date(day, rng.choice(["short", "medium", "long", "full"]), locale)
        if value := converted("date", text, language):
            assert any(value in it.readings for it in scan_dates(text, language)), text


@pytest.mark.parametrize(
    ("text", "sums"),
    [
        ("$4 $5", ["$4", "$5"]),
        ("4 € 5 € and 3 left", ["4 €", "5 €"]),
        ("€ 4 € 5 € 6 each", ["€ 4", "€ 5", "€ 6"]),
        ("4,99 € 5 reviews", ["4,99 €"]),
        ("Pack of 3 $5", ["$5"]),
        ("4 € - 9 €", ["4 €", "9 €"]),
        ("Balance: -$40", ["-$40"]),
        ("Sold for 2.5 million €", ["2.5 million €"]),
        ("１８０円、180 руб.、27€90", ["１８０円", "180 руб.", "27€90"]),
        ("Gel 50 ml, Top 10, size 5 R", []),
    ],
)
def test_each_sum_has_its_own_mark(text, sums):
    assert [text[slice(*figure.span)] for figure in scan_money(text, "en")] == sums


@pytest.mark.parametrize(
    ("text", "held", "not_held"),
    [
        ("−3,5 %", [-3.5, -0.035, "-3,5 %"], [3.5, 0.035, "3,5 %"]),
        ("Umsatz: –3,5 %", [-3.5], [3.5]),
        ("Umsatz − 3,5 %", [-3.5], [3.5]),
        ("| 7 | **-3,5** |", [7, -3.5], [-7, 3.5]),
        ("+3,5 %", [3.5, "3,5%"], [-3.5, "-3,5 %"]),
        ("5%-10%", [5, 10], [-10]),
        ("4 € - 9 €", [4, 9], [-9]),
        ("1,2 Millionen €", [1_200_000], [1.2]),
        ("(4,7)", [4.7, -4.7], []),
    ],
)
def test_a_sign_counts(text, held, not_held):
    passage = Passage(text, Origin(language="de"))
    assert list(filter(passage.holds, held + not_held)) == held


@pytest.mark.parametrize("text", ["$5", "180 Kč", "180 руб.", "180円", "Rs. 180", "CHF 12.50"])
def test_a_sum_in_any_currency_has_the_type_money(text):
    assert value_type(text) == "money"


@pytest.mark.parametrize("text", ["2497.73", "2 497,73", "1\N{NO-BREAK SPACE}002 497.5"])
def test_a_sum_with_spaces_between_its_thousands_has_the_type_number(text):
    assert value_type(text) == "number"


@pytest.mark.parametrize(
    ("language", "text", "mark"),
    [("sv", "Nu 249,00 kr", "kr"), ("da", "Nu 249 kr.", "kr."), ("sv", "USD 25 kr 249", "USD")],
)
def test_of_two_marks_the_local_one_is_the_currency(language, text, mark):
    assert next(scan_money(text, language)).mark == mark
