import pytest

from scrapy_extract import ConfigError, Page, Pattern, RegexStrategy
from scrapy_extract.patterns.builtin import NAMES

# For each pattern: real values, and texts that hold none.
EXAMPLES = {
    "email": (
        ["desk+a@mail.shop.co.uk", "josé@shop.example", "o'neil@shop.com"],
        ["logo@2x.png", "a..b@shop.com", "@shop.com", "desk@shop"],
    ),
    "phone_intl": (
        ["+44 20 7946 0958", "+49 (0)30 901820", "+12025550100", "+1 (202) 555-0100"],
        ["+44 1234", "+999 1234 5678", "1+2025550100"],
    ),
    "phone_us": (
        ["(202) 555-0100", "1-800-555-0199", "202.555.0100"],
        ["123-456-7890", "2025550100", "978-202-555-0100", "+44 202 555 0100"],
    ),
    "url": (
        ["https://a.example/wiki/Tea_(drink)", "www.shop.com/a?b=1", "http://localhost:8000"],
        ["http://", "www.", "https://nodot"],
    ),
    "ipv4": (["192.0.2.7"], ["1.2.3.4.5", "256.1.1.1", "version 1.2.3.4", "v1.2.3.4"]),
    "ipv6": (
        ["2001:db8::1", "::1", "::ffff:192.0.2.7"],
        ["12:30:45", "Face::add", "00:1a:2b:3c:4d:5e", "1::2::3"],
    ),
    "uuid": (["123e4567-e89b-12d3-a456-426614174000"], ["123e4567-e89b-12d3-a456-4266141740001"]),
    "currency": (
        [
            "$1,299.00",
            "1.299,00 €",
            "-£5",
            "USD 40",
            "1 299 zł",
            "₹1,23,456",
            "$1.5 Million",
            "MX$500",
        ],
        ["$", "USD", "12 kroner"],
    ),
    "percentage": (["15%", "-0.5 %", "1,200%"], ["a%20b", "x15%", "20%2C"]),
    "number": (["1,299.50", "-3", "42"], ["2025-03-14", "1.2.3", "A4", "09:30", "COVID-19"]),
    "date_iso": (["2024-02-29"], ["2025-02-29", "12025-03-14", "2025-03-14-01"]),
    "date_us": (["3/14/2025", "03/14/25"], ["14/03/2025", "2/30/2025", "1/2/3"]),
    "time_24h": (["09:30", "23:59:59"], ["24:61", "9:30 pm", "00:1a:22:33:44:55", "1:234"]),
    "postal_us": (["94105-1804"], ["10000", "order 94105-1804", "CA 941051"]),
    "postal_uk": (["SW1A 1AA", "M1 1AE"], ["QQ1 1AA", "SW1A 1AAA"]),
    "html_color_hex": (
        ["#1A2B3C", "#fff", "#336699"],
        ["#123", "#482913", "#12345", "&#169;", "page#fff"],
    ),
    "twitter_handle": (["@tea_time"], ["desk@shop.example", "@waytoolongforahandle", "@2025"]),
    "hashtag": (["#TeaTime", "#café", "#चाय"], ["#1", "C#", "page#top", "#1a2b3c"]),
    "mac_addr": (
        ["00:1A:2B:3C:4D:5E", "001a.2b3c.4d5e"],
        ["00:1A:2B:3C:4D", "00:1A:2B:3C:4D:5E:6F", "00:1A-2B:3C:4D:5E"],
    ),
    "iban": (["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000"], ["DE00370400440532013000"]),
    "credit_card": (
        ["4111-1111-1111-1111", "3782 822463 10005"],
        ["4111 1111 1111 1112", "0000 0000 0000 0000", "9780306406157"],
    ),
}


def values(html, patterns, **options):
    return [record["value"] for record in RegexStrategy(patterns, **options).run(Page(html))]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("frame", ["{}", "See ({}), or {}.", "请看{}。"])
def test_real_values_are_found_whole(name, frame):
    for value in EXAMPLES[name][0]:
        assert values(f"<p>{frame.format(value, value)}</p>", [name]) == [value] * frame.count("{}")


@pytest.mark.parametrize("name", NAMES)
def test_look_alikes_are_not(name):
    assert [
        found
        for text in EXAMPLES[name][1]
        for found in values(f"<p>{text.replace('&', '&amp;')}</p>", name)
    ] == []


def test_a_zip_code_needs_its_state_or_its_name():
    assert values("<p>Oakland, CA 94607. ZIP code: 10001. We sold 12345.</p>", "postal_us") == [
        "94607",
        "10001",
    ]


def test_a_link_is_reported_once_and_spans_index_the_view():
    page = Page("""<p>Mail <a href="mailto:Desk@shop.example?subject=Hi">desk@shop.example</a>
    <a href="tel:+442079460958">Call</a> <a href="https://a.example/"><img></a><a href="https://a.example/">A</a>""")
    records = RegexStrategy(Pattern.EMAIL | Pattern.PHONE_INTL | Pattern.URL).run(page)
    assert [(record["value"], record["span"]) for record in records] == [
        ("desk@shop.example", [5, 22]),
        ("+442079460958", None),
        ("https://a.example/", None),
    ]
    assert page.view("text")[5:22] == "desk@shop.example"


def test_a_runaway_custom_pattern_reports_its_page_and_spares_the_others():
    page = Page(f"<p>{'a' * 60}! 15%</p>")
    records = RegexStrategy("percentage", {"slow": "^(?:a|aa)+$"}).run(page)
    assert [record["value"] for record in records] == ["15%"]
    assert [(reject.kind, reject.reason) for reject in page.rejects] == [
        ("page", "the pattern 'slow' timed out")
    ]


def test_a_misspelt_name():
    with pytest.raises(ConfigError, match="did you mean 'email'"):
        RegexStrategy(["emial"])
