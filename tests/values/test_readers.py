"""A value is converted only if all that stands next to it is understood."""

import pytest

from scrapy_extract import ConfigError, Page, SchemaStrategy


def read(kind, *texts, lang="en", url="https://shop.example/", head="", **keys):
    """Convert the texts as one field's values. Each that gives None must be in the rejects."""
    rows = "".join(f"<div id=r>{text}</div>" for text in texts)
    page = Page(f'<html lang="{lang}"><head>{head}</head><body>{rows}', url)
    fields = [{"name": "id", "attribute": "id"}, {"name": "v", "as": kind, **keys}]
    values = [it["v"] for it in SchemaStrategy({"baseSelector": "#r", "fields": fields}).run(page)]
    assert len(page.rejects) == values.count(None)
    return [None if value is None else str(value) for value in values]


def table(text):
    """Make cases of lines such as "de | 1.299 € | 1299". A dash stands for a refusal."""
    rows = ([cell.strip() for cell in line.split(" | ")] for line in text.strip().splitlines())
    cases = [(lang, written, None if value == "-" else value) for lang, written, value in rows]
    return pytest.mark.parametrize(("lang", "text", "expected"), cases)


@table("""
    en | $30<span>99</span> | 30.99
    en | <span>$</span><span>24</span><span>95</span> | 24.95
    en | <sup>$</sup>1,299<sup>00</sup> | 1299.00
    en | <b class=price>42<sup>75</sup></b> | 42.75
    de | 19,<sup>99</sup> € | 19.99
    en | $24⁹⁵ | 24.95
    en | 10<sup>12</sup> | -
    en | 640<sup>2</sup> | -
    en | $3.49<sup>9</sup> | -
    en | 80 m<sup>2</sup> | 80
    en | 640<a href="#n2"><sup>2</sup></a> | 640
    en | 48,210[5] | 48210
    en | <del>89</del> <ins>690</ins> | -
    en | <b class=old>$89</b><b class=new>69</b> | -
    en | <b>$4.50</b><b>3 left</b> | -
    en | 5<br>120 | -
    fr | 1<span>&nbsp;</span>299 | 1299
    en | <i>1</i><i>2</i><i>3</i> | 123
    en | <b class=sr-only>$24.95</b><b aria-hidden=true>$24<sup>95</sup></b> | 24.95
    en | <b class=sr-only>24 dollars and 95 cents</b><b aria-hidden=true>$24.95</b> | 24.95
    en | <b class=sr-only>$24.00</b><b aria-hidden=true>$24</b> | 24
    en | $5 + $5 | -
    en | <s>$29.00</s> FREE! | -
    en | Was <s>$29.00</s> each | 29.00
    en | <s>29</s> euros | 29
    en | <b class=price>$20</b> <b class=percent>15% off</b> | -
    en | <b class=price>$49 <small>12 months</small></b> | -
    en | <a href="#replies">[12]</a> | 12
    en | <sup><a href="#n7">[7]</a></sup> | -
    de | 19,99 €¹ | 19.99
    fr | 1 299€90 | 1299.90
    fr | 27 € 90 | 27.90
    fr | 89€69€ | -
    en | 3 $10 | -
""")
def test_digits_in_several_parts(lang, text, expected):
    assert read("decimal", text, lang=lang) == [expected]


@table("""
    en | $5 million | 5000000
    en | $1.2bn | 1200000000
    en | ₹68 Lac onwards | 6800000
    en | Rp2,5jt | 2500000
    en | 2 milyon TL | 2000000
    de | 1,2 Mrd. Euro | 1200000000
    ru | 2 тыс. руб. | 2000
    ro | 39 de miliarde | 39000000000
    ja | 1,200百万円 | 1200000000
    ko | 3만원 | 30000
    en | 50 cents | 0.50
    en | $2.5-million | 2500000
    ru | 5 млн просмотров | 5000000
    en | £2.5 mil | -
    ru | 50 т.р. | -
    zh | 1.2w人付款 | -
    en | 5 USD cents | -
    fr | 2 millions et demi | -
    en | a 5-star hotel | 5
    en | 3 rb | -
    en | 4K | -
    en | 1.8m | -
    en | $5 MM | -
    en | ₹68 Lks | -
    en | 2 xyzzy € | -
    en | 5 lakh crore | -
    en | ₹2,500.00 Cr | -
    en | ₹50.00 Cr | -
    en | 1.2 mil views | -
    en | 99p | -
    de | 79 ct | -
    es | 2 mil millones | -
    ja | 5千克 | -
    ko | 5백만 원 | -
    sw | elfu 5 | -
    en | &lt;5 | -
    en | 5 m | 5
    en | 5 min | 5
    en | 12 mi | 12
    en | $28 each | 28
    en | $19 per month | 19
    de | 12 Bewertungen | 12
""")
def test_scales_and_units(lang, text, expected):
    assert read("decimal", text, lang=lang) == [expected]


@table("""
    en | -US$5 | -5
    en | US$-5 | -5
    en | -Rs. 500 | -500
    ja | -￥1,200 | -1200
    ja | (￥2,886) | -2886
    bn | (9,35,584.22৳) | -935584.22
    en | $(5.2) million | -5200000
    de | 5,50 €- | -5.50
    ja | ▲1,200 | -1200
    ja | △5.2% | -5.2
    en | ▲5% | 5
    en | ▼5% | -
    en | minus 5 | -
    de | -,99 € | -
    en | 5.50 DR | -
    en | 500- | -
    en | (4.75) | -
    en | (20%) | -
    en | (12 reviews) | 12
    en | ($0.25/oz) | 0.25
    ja | ¥1,200- | 1200
    en | Rs. 500/- | 500
""")
def test_signs(lang, text, expected):
    assert read("decimal", text, lang=lang) == [expected]


def test_cutting_a_text_loses_neither_its_cents_nor_what_its_currency_settles():
    texts = "$24<sup>95</sup> each, 2 left", "Rp 45.000 each"
    assert [read("decimal", it, pattern=r"[\d.,]+") for it in texts] == [["24.95"], ["45000"]]


def test_a_fields_other_values_tell_what_brackets_mean():
    assert read("int", "9,400", "(615)") == ["9400", "-615"]
    assert read("int", "Teas (40)", "(615)", "0") == ["40", "615", "0"]
    assert read("int", "(5%)", "(20%)", "(30%)") == ["5", "20", "30"]


@table("""
    en | S/.25 | 25
    hi | रु.500 | 500
    en | Rp 150.000 | 150000
    en | 150.000₫ | 150000
    en | 12.345 € | 12345
    en | €1,299 | 1299
    en | 1.299 TL | -
    en | 1,659 € | -
    en | $45.000 | -
    es | $1.299 | -
    de | $1,299 | -
    en | $3.459 | 3.459
    de | 1,659 € | 1.659
    en | KD 1.250 | 1.250
""")
def test_separators_beside_a_currency(lang, text, expected):
    assert read("decimal", text, lang=lang) == [expected]


@table("""
    en | US $12.00 | US $
    en | NOW$5 | $
    en | Rs. 499 | Rs.
    en | 500 Ft | Ft
    en | Price in € | €
    en | USD | USD
    en | 1200円 | 円
    en | 50 د.إ | د.إ
    en | 100 грн | грн
    en | 10 euros | euros
    en | $5 or €4 | -
    en | TOP 10 | -
    en | 5 ft | -
    en | 5 L | -
    en | CALL FOR PRICE | -
    en | Skrivbord | -
    en | Currently unavailable | -
""")
def test_currency_marks(lang, text, expected):
    assert read("currency", text, lang=lang) == [expected]


@table("""
    en | €5 | EUR
    en | £5 | GBP
    en | $5 CAD | CAD
    en | AU $5 | AUD
    en | 5 zł | PLN
    en-NZ | $5 | NZD
    en-US | CDN$ 19.99 | CAD
    en-US | Price (CAD): $5 | CAD
    en-US | $5 Canadian | CAD
    en-US | $5 aud | AUD
    en-CA | $5 U.S. | USD
    en-CA | $5 each | CAD
    es-AR | U$D 50.000 | USD
    es-AR | $ 50 dólares | -
    es-MX | $5 | MXN
    sv | 5 kr | SEK
    ja | ¥5 | JPY
    zh | ¥5 | CNY
    en | $5 | -
    en-GB | $5 | -
    en | 5 kr | -
    en | 5 DM | -
""")
def test_currency_codes(lang, text, expected):
    assert read("currency_code", text, lang=lang) == [expected]


def test_what_settles_a_currency_code():
    stated = '<meta property="og:price:currency" content="AUD">'
    assert read("currency_code", "$5", "€5", lang="en-US", head=stated) == ["AUD", "EUR"]
    assert read("currency_code", "$5", head=stated, locale="en-SG") == ["SGD"]
    assert read("currency_code", "$5", url="https://shop.example.ca/") == ["CAD"]
    assert read("currency_code", "$5", url="https://shop.example.co/") == [None]
    assert read("currency_code", "$5", lang="en-US", url="https://shop.example.ca/") == [None]


@table("""
    en | July 4, 2024 10 a.m. Eastern | 10:00:00-04:00
    en | July 4, 2024 10:00 MT | 10:00:00-06:00
    en | July 4, 2024 10:00 EST | 10:00:00-05:00
    en | July 4, 2024 10:00 GMT+2 | 10:00:00+02:00
    en | July 4, 2024 10:00 MSK | 10:00:00+03:00
    en | 4 July 2024 10:00 (Europe/Berlin) | 10:00:00+02:00
    en | Thu, 04 Jul 2024 10:00:00 -0400 (EDT) | 10:00:00-04:00
    en-GB | 4 July 2024 10:00 BST | 10:00:00+01:00
    en-IN | 4 July 2024 10:00 IST | 10:00:00+05:30
    de | 4.7.2024, 18:30 MEZ | 18:30:00+02:00
    zh | 北京时间2024年7月4日 10:30 | 10:30:00+08:00
    en | July 4, 2024 6:30 P.M. E.T. | 18:30:00-04:00
    en | July 4, 2024 at 9:24 pm ET • 2 min read | 21:24:00-04:00
    en | <b>Updated on</b><time>July 4 2024<i></i>4:29 AM</time> | 04:29:00
    en | 20240704T183000Z | 18:30:00+00:00
    ru | 4 июля 2024 г. в 18:30 МСК | 18:30:00+03:00
    it | 4 luglio 2024 ore 18 | 18:00:00
    fr | 4 juillet 2024 à midi et demi | -
    en | July 4, 2024 10:00 am WEST CONFERENCE ROOM | -
    en-AU | 4 July 2024 6:30pm Eastern Standard Time | -
    en | 4 July 2024 10:00 CST | -
    en | 4 July 2024 10:00 XYZ | -
    en | 4 July 2024 10:00 London time | -
    fr | 4 juillet 2024 18h30 heure de Paris | -
    en | July 4, 2024, 7:30 PM Central Library | 19:30:00
    en | 2024-07-04 10:00-12:00 | -
    en | July 4, 2024 7:00pm-10:00pm | -
    en | July 4, 2024 7-9 pm | -
    en | 2024-07-04 10:00:00-12:00 | 10:00:00-12:00
    en | July 4, 2024 at noon | 12:00:00
    en | July 4, 2024 at noon ET | 12:00:00-04:00
    en | July 4, 2024 at 7:30 pm, Hartford, CT | 19:30:00
    en | JULY 4, 2024 AT 7:30 PM AT | 19:30:00-03:00
    en | July 4, 2024 7pm est | 19:00:00-05:00
    fr | 4 juillet 2024 18h30 et plus | 18:30:00
    en | July 4, 2024 7:30 in the evening | 19:30:00
    en | July 4, 2024 7:30 tonight | 19:30:00
    en | <b>7/14/2024</b><b>4:45 pm</b> | 2024-07-14 16:45:00
    en | July 4, 2024 10:30 by Jane | 10:30:00
    en | 4 July 2024 4:45 下午 | 16:45:00
    en | 4 July 2024 7:30 abends | -
    en | Thursday evening, July 4, 2024 7:30 | -
    en | July 4, 2024 13:00 am | -
    en | July 4, 2024 half past 7 pm | -
    el | 4 Ιουλ 2024, 3:48 μ.μ. | 15:48:00
    zh-TW | 2024年7月4日 凌晨12:27 | 00:27:00
    zh | 2024年7月4日 下午3点半 | -
    fr | 4 juillet 2024 à 7h du soir | 19:00:00
    es | 4 de julio de 2024 a las 12:30 | 12:30:00
    de | 18:30 Uhr am 4. Juli 2024 | 18:30:00
    tr | 4 Temmuz 2024 ikindi 4:30 | 16:30:00
    tr | July 4, 2024 7:30 İN THE EVENİNG | 19:30:00
    de | 12:30 am 4. Juli 2024 | -
    en | July 4, 2024 $5.30 | -
    en | July 4, 2024, 3 h ago | -
    en | July 4, 2024 10:00 sharp ET | -
    en | July 4, 2024 TBD | -
    en | TBA, July 4, 2024 | -
    fr | 4 juillet 2024, horaire à confirmer | -
    en | Posted Thursday, July 4, 2024 by Jane | 00:00:00
""")
def test_times(lang, text, expected):
    is_whole = not expected or " " in expected
    assert read("datetime", text, lang=lang) == [expected if is_whole else f"2024-07-04 {expected}"]


def test_timezone_is_for_times_that_give_none():
    texts = "July 4, 2024 10:00", "July 4, 2024 10:00 ET", "Jan 4, 2024 10:00 CST"
    assert read("datetime", *texts, "March 10, 2024 2:30 am", timezone="America/Chicago") == [
        "2024-07-04 10:00:00-05:00",
        "2024-07-04 10:00:00-04:00",
        "2024-01-04 10:00:00-06:00",
        None,
    ]
    assert read("datetime", "4/7/24", format="%d/%m/%y", timezone="asia/tokyo") == [
        "2024-07-04 00:00:00+09:00"
    ]
    assert read("date", "1752085800", format="%s", timezone="Asia/Tokyo") == ["2025-07-10"]
    with pytest.raises(ConfigError, match="unknown timezone 'Paris'"):
        read("datetime", timezone="Paris")


@table("""
    en | June 17 '25 | 2025-06-17
    en | 17 June 2025<sup>[1]</sup> | 2025-06-17
    en | 12 comments · 17 June 2025 | 2025-06-17
    en | 9 am, 17 June 2025 | 2025-06-17
    en | 17 de junio de 2025 | 2025-06-17
    th | 17 มิถุนายน พ.ศ. 2568 | 2025-06-17
    ja | 25/06/17 | 2025-06-17
    tr | 17 HAZİRAN 2025 | 2025-06-17
    tr | 17 MAYIS 2025 | 2025-05-17
    en | 5 through 7 March 2024 | -
    pt | 5 a 7 de março de 2024 | -
    nl | 5 t/m 7 maart 2024 | -
    de | 5.-7.3.2024 | -
    ja | 2024年3月5日～7日 | -
    en | March 5-17, 2024 | -
    en | March 5-17 | -
    en | 17 Jun 10 am | -
    en | <s>17 June 2025</s> postponed | -
    en | March 5, 10 to 11:30 am | -
    en | March 5, 12, 19 | -
    th | 17/6/68 | -
    fa | 1403/03/28 | -
    en-CA | 06/07/25 | -
    en | 17 listopada 2025 | -
""")
def test_days(lang, text, expected):
    assert read("date", text, lang=lang) == [expected]


@table("""
    en | 1,204 in stock | True
    en | In stock (22 available) | True
    en | Only 3 left in stock - order soon. | True
    en | Availability: In Stock | True
    de | Nur noch 5 auf Lager | True
    ja | 残り3点 | True
    en | ✅ | True
    en | ✔ Yes | True
    en | https://schema.org/OnlineOnly | True
    en | 0 in stock | False
    en | In stock: no | False
    en | Currently unavailable. | False
    en | ❌ | False
    en | https://schema.org/PreOrder | False
    en | http://schema.org/Discontinued | False
    en | ✗ In stock | -
    en | Back in stock soon | -
    en | Available from March | -
    en | Available (soon) | -
    en | Almost sold out | -
    en | In stock? | -
    de | Lieferbar: 12.05.2026 | -
""")
def test_booleans(lang, text, expected):
    assert read("bool", text, lang=lang) == [expected]


@table("""
    en | P0Y0M0DT1H20M0.000S | 80
    en | PT90S | 1.5
    en | Cook: 1 hour and 10 minutes | 70
    en | 1h 30m | 90
    en | 1 1/2 hours | 90
    en | 1:30:00 | 90
    en | 5 min read | 5
    en | a 30-minute meal | 30
    en | 45 | 45
    de | 1 Std. 15 Min. | 75
    ja | 1時間30分 | 90
    en | 1 heure 15 | 75
    en | Prep Time 5 minutes | 5
    en | 1 hour hr 5 minutes mins | 65
    ru | 2 с половиной часа | -
    ar | ساعتان و 15 دقيقة | -
    en | Overnight + 10 min | -
    en | .5 hours | 30
    en | ten to 15 minutes | -
    en | 10 mins plus overnight | -
    en | 1:30 | -
    en | P1M | -
    en | 20-30 mins | -
    en | 1 hour to 90 minutes | -
    en | an hour and 10 minutes | -
    en | 1 hour and a half | -
    en | Cook 1 hr, rest 20 mins | -
    en | 3 months | -
    en | Serves 4 | -
""")
def test_minutes(lang, text, expected):
    assert read("minutes", text, lang=lang) == [expected]
