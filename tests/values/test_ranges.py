"""Ranges of dates, dates with no year, pay and postal addresses."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from babel.dates import format_date, format_interval
from babel.numbers import format_currency

from scrapy_extract import SchemaStrategy, learn_schema
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.pay import read_pay, read_period
from scrapy_extract.values.postal import read_address
from scrapy_extract.values.ranges import read_range, same_moment

LOCALES = ["en-US", "en-GB", "de", "fr", "es", "it", "pt", "nl", "pl", "cs", "ru", "ja", "zh", "ko"]


def written(values):
    return " | ".join(str(it) for it in values if it is not None)


@pytest.mark.parametrize(
    ("language", "text", "ends"),
    [
        ("en", "From Monday 30 November to Friday 4 December 2026", "2026-11-30 | 2026-12-04"),
        ("en", "03/04/2026 - 25/04/2026", "2026-04-03 | 2026-04-25"),
        ("en", "2026-10-17 - 2026-10-19", "2026-10-17 | 2026-10-19"),
        ("en", "2026-10-17T18:00-04:00", "2026-10-17 18:00:00-04:00"),
        ("en", "Oct 17, 2026 6-9pm ET", "2026-10-17 18:00:00-04:00 | 2026-10-17 21:00:00-04:00"),
        ("en", "Oct 17, 2026, 11:00 - 1:00 pm", "2026-10-17 11:00:00 | 2026-10-17 13:00:00"),
        ("en", "19:00 - 21:00, 17 October 2026", "2026-10-17 19:00:00 | 2026-10-17 21:00:00"),
        ("en", "17 Oct 2026 18:00 - 18 Oct 02:00", "2026-10-17 18:00:00 | 2026-10-18 02:00:00"),
        ("en", "17–18 October 2026, 19:00", "2026-10-17 | 2026-10-18"),
        ("en", "17 Oct 2026 7pm - 9:30", "2026-10-17"),
        ("en", "6-9pm, 17 October 2026", "2026-10-17"),
        ("en", "17 October 2026 - 20 places left", "2026-10-17"),
        ("de", "17.10.2026, 18–21 Uhr", "2026-10-17 18:00:00 | 2026-10-17 21:00:00"),
        ("de", "vom 17. bis zum 19. Oktober 2026", "2026-10-17 | 2026-10-19"),
        ("fr", "17 octobre 2026 de 18h à 21h", "2026-10-17 18:00:00 | 2026-10-17 21:00:00"),
        ("tr", "30 MAYIS - 2 HAZİRAN 2026", "2026-05-30 | 2026-06-02"),
        ("es", "del 17 al 19 de octubre de 2026", "2026-10-17 | 2026-10-19"),
    ],
)
def test_a_range_gives_its_ends(language, text, ends):
    assert written(read_range(text, language)) == ends


@pytest.mark.parametrize(
    "text",
    [
        "Hall 5 - 17 October 2026",
        "Room 5, Oct 17",
        "until 17 October 2026",
        "until 17 October 2026, 18:00",
        "October - 17 November 2026",
        "03/04/2026 - 05/04/2026",
        "17, 18 and 20 October 2026",
        "20 - 17 Oct 2026",
        "Oct - Nov 2026",
        "Saturday 17 October",
    ],
)
def test_a_doubtful_range_is_refused(text):
    with pytest.raises(UnreadableError):
        read_range(text, "en")


@pytest.mark.parametrize("tag", LOCALES)
def test_the_ranges_that_a_locale_writes_are_read_back(tag):
    rng = Random(tag)
    for _ in range(30):
        start = date(2020, 1, 1) + timedelta(days=rng.randrange(3000))
        end = start + timedelta(days=rng.randint(1, rng.choice([5, 40, 300])))
        text = format_interval(start, end, "yMMMd", locale=tag.replace("-", "_"))
        assert read_range(text, tag) == (start, end), text


@pytest.mark.parametrize("tag", ["en-US", "en-GB", "de", "fr", "nl", "cs"])
def test_a_weekday_picks_the_year(tag):
    rng = Random(tag)
    for _ in range(30):
        day = date(2020, 1, 1) + timedelta(days=rng.randrange(3000))
        text = format_date(day, "EEEE d MMMM", tag.replace("-", "_"))
        assert read_range(text, tag, [day.year + rng.randint(-1, 1)]) == (day, None), text


@pytest.mark.parametrize(
    ("text", "known", "ends"),
    [
        ("5 Jan", [date(2026, 12, 20)], "2027-01-05"),
        ("Dec 30 - Jan 2", [2026], "2026-12-30 | 2027-01-02"),
        ("Oct 17, 7:30 pm", [date(2024, 10, 17), date(2026, 9, 1)], "2024-10-17 19:30:00"),
        ("1 March", [date(2026, 10, 3)], None),
        ("17 October", [2025, 2026], None),
        ("Wednesday 17 October", [2026], None),
    ],
)
def test_a_missing_year_is_the_one_that_the_page_settles(text, known, ends):
    try:
        assert written(read_range(text, "en", known)) == ends
    except UnreadableError:
        assert ends is None


def test_a_schema_takes_a_missing_year_from_the_metadata():
    page = """<script type="application/ld+json">{"@type": "JobPosting",
        "datePosted": "2026-12-20"}</script><p>Apply by 5 January</p>"""
    schema = {"baseSelector": "p", "fields": [{"name": "due", "as": "start"}]}
    assert SchemaStrategy(schema).run(page) == [{"due": date(2027, 1, 5)}]


@pytest.mark.parametrize(
    ("shown", "is_same"),
    [
        (date(2026, 10, 17), True),
        (date(2026, 10, 18), False),
        (datetime(2026, 10, 17, 23), True),
        (datetime(2026, 10, 17, 22), False),
        (datetime.fromisoformat("2026-10-18T03:00+00:00"), True),
        (datetime.fromisoformat("2026-10-17T23:00+00:00"), False),
    ],
)
def test_a_local_time_is_compared_as_it_is_written(shown, is_same):
    stated = datetime.fromisoformat("2026-10-17T23:00:20-04:00")
    assert same_moment(shown, stated) is same_moment(stated, shown) is is_same


@pytest.mark.parametrize(
    ("language", "text", "pay"),
    [
        ("en", "between £40,000 and £50,000 a year", (40000, 50000, "GBP", "year")),
        ("en", "£40k-£50k + 10% bonus", (40000, 50000, "GBP", None)),
        ("en-US", "$900 - 1.2k/wk", (900, 1200, "USD", "week")),
        ("en", "$100k+", (100000, None, None, None)),
        ("en", "£40,000 (four days a week)", (40000, 40000, "GBP", None)),
        ("cs", "od 30 000 Kč měsíčně", (30000, None, "CZK", "month")),
        ("cs", "30–40 tis. Kč", (30000, 40000, "CZK", None)),
        ("de", "bis zu 60.000 € brutto im Jahr", (None, 60000, "EUR", "year")),
        ("fr", "de 35 000 à 40 000 € brut par an", (35000, 40000, "EUR", "year")),
        ("ja", "年収400～600万円", (4000000, 6000000, "JPY", "year")),
        ("zh", "15-25K/月", (15000, 25000, None, "month")),
    ],
)
def test_pay_gives_its_ends_currency_and_period(language, text, pay):
    assert read_pay(text, language) == pay


@pytest.mark.parametrize(
    "text",
    ["12 LPA", "£40,000 - €46,000", "£40-50,000", "£50,000 - £40,000", "2 for $30", "7 pm", "10%"],
)
def test_doubtful_pay_is_refused(text):
    with pytest.raises(UnreadableError):
        read_pay(text, "en")


@pytest.mark.parametrize("text", ["€12/m²", "$25/hr or $200/day", "Competitive"])
def test_a_doubtful_period_is_refused(text):
    with pytest.raises(UnreadableError):
        read_period(text, "en")


@pytest.mark.parametrize("tag", LOCALES)
def test_the_sums_that_a_locale_writes_are_read_back(tag):
    rng = Random(tag)
    for _ in range(30):
        low = Decimal(rng.randrange(800, 10**7)) / 100
        ends = low, low + rng.randrange(int(low))
        sums = (format_currency(it, "EUR", locale=tag.replace("-", "_")) for it in ends)
        period = rng.choice(["hour", "day", "week", "month", "year"])
        text = rng.choice(["-", " – ", " to "]).join(sums) + rng.choice(["/", " per "]) + period
        assert read_pay(text, tag) == (*ends, "EUR", period), text


@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        (["1 York Rd", "York", None, "YO1 7HH", "null"], "1 York Rd, York, YO1 7HH"),
        (["Weg 1, 10115 Berlin", "Berlin", "Berlin", 10115, "DE"], "Weg 1, 10115 Berlin, DE"),
        (["1 Elm St Salem OR 97301", "Salem", "OR", "97301", ""], "1 Elm St Salem OR 97301"),
        ([" , ", "Kansas City", "Kansas", "-", {"name": "US"}], "Kansas City, Kansas, US"),
    ],
)
def test_an_address_says_each_part_once(parts, whole):
    names = ["streetAddress", "addressLocality", "addressRegion", "postalCode", "addressCountry"]
    address = dict(zip(names, parts, strict=True))
    assert read_address(address) == read_address({"name": "Hall", "address": address}) == whole


def test_the_ends_of_ranges_are_learned_from_an_example():
    def page(days, pay, length):
        return f"""<html lang="en"><h1>Camp cook</h1><p class="days">{days}</p>
            <p class="pay">{pay}</p><p class="shift">{length}</p>"""

    example = {"first": "2026-10-17", "last": "2026-10-19", "least": 45000, "most": 55000}
    example |= {"per": "year", "shift": 450}
    schema = learn_schema([(page("17–19 October 2026", "45–55k € p.a.", "7 hrs 30 mins"), example)])
    [record] = SchemaStrategy(schema).run(page("Dec 30 - Jan 2, 2027", "£9 to £12/hr", "6h"))
    assert written(record.values()) == "2026-12-30 | 2027-01-02 | 9 | 12 | hour | 360"
