"""What babel writes in each of its locales is read back rightly or refused, and seldom refused."""

from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest
from babel import Locale, localedata
from babel.dates import format_date, format_datetime, get_timezone_name
from babel.numbers import (
    format_currency,
    format_decimal,
    get_currency_precision,
    get_territory_currencies,
)

from scrapy_extract.record import Origin
from scrapy_extract.values.convert import Conversion

LEAST_RIGHT = 0.97
SHARES = 6
CURRENCIES = ["USD", "EUR", "JPY", "GBP", "INR", "KWD", "CHF", "BRL"]
ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Asia/Tokyo", "Australia/Sydney"]


def locales(share):
    """Yield a share of the locales, whole languages at a time, each with its own random numbers."""
    for name in sorted(localedata.locale_identifiers()):
        if Random(name.partition("_")[0]).randrange(SHARES) == share:
            yield Locale.parse(name), Random(name)
            # babel would keep a gigabyte, and lets one locale's names leak into the next.
            localedata._cache.clear()


def amount(rng, decimals):
    limit = 10 ** rng.randint(1, 10)
    return Decimal(rng.randint(-limit, limit)).scaleb(-decimals)


def numbers(locale, rng):
    has_own_digits = "decimal" in locale.number_symbols[locale.default_numbering_system]
    own = get_territory_currencies(locale.territory) if locale.territory else []
    for form in ("standard", "accounting", "name"):
        options = {"locale": locale, "numbering_system": rng.choice(["latn", "default"])}
        options["numbering_system"] = options["numbering_system"] if has_own_digits else "latn"
        number = amount(rng, rng.choice([0, 1, 2, 3]))
        yield "decimal", format_decimal(number, **options), number
        currency = rng.choice(own * len(CURRENCIES) + CURRENCIES)
        price = amount(rng, get_currency_precision(currency))
        yield "decimal", format_currency(price, currency, format_type=form, **options), price


def times(locale, rng):
    for width in ("short", "medium", "long", "full"):
        day = datetime(2020, 1, 1) + timedelta(days=rng.randrange(2500))
        # Clocks change before four in the morning.
        wall = day + timedelta(minutes=rng.randrange(4 * 60, 25 * 60))
        moment = wall.replace(tzinfo=ZoneInfo(rng.choice(ZONES)))
        yield "date", format_date(wall, width, locale), wall.date()
        text = format_datetime(moment, width, moment.tzinfo, locale)
        if width in ("short", "medium"):
            yield "datetime", text, wall
        # A few locales have only a dash for the short name of UTC.
        elif get_timezone_name(moment, "short", locale=locale) != "-":
            yield "datetime", text, moment


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("write", [numbers, times])
def test_read_back(write, share):
    results = [
        (tag, text, value, Conversion(kind).apply([text], Origin(language=tag), "", [])[0])
        for locale, rng in locales(share)
        for tag in [str(locale).replace("_", "-")]
        for kind, text, value in write(locale, rng)
    ]
    assert [it for it in results if it[3] not in (it[2], None)] == []
    assert sum(value == found for *_, value, found in results) >= len(results) * LEAST_RIGHT
