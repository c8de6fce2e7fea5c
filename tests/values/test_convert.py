import pytest

from scrapy_extract import Page, SchemaStrategy


def read(kind, *texts, lang="", **keys):
    page = Page(
        f'<html lang="{lang}"><base href="/base/">'
        + "".join(f'<p id="x">{text}</p>' for text in texts),
        "https://a.example/x/y",
    )
    fields = [{"name": "id", "attribute": "id"}, {"name": "v", "as": kind, **keys}]
    values = [
        record["v"] for record in SchemaStrategy({"baseSelector": "p", "fields": fields}).run(page)
    ]
    assert [reject.raw for reject in page.rejects] == [
        " ".join(text.split()) for text, value in zip(texts, values, strict=True) if value is None
    ]
    return [value if value is None else str(value) for value in values]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        *(
            ("decimal", text, "-5.50")
            for text in ("-5.50", "−5,50 €", "$-5.50", "-£5.50", "($5.50)", "5.50-", "EUR -5,50")
        ),
        ("decimal", "Mug - $5.50", "5.50"),
        ("decimal", "1 299,00 zł", "1299.00"),
        ("decimal", "CHF 1’299.–", "1299"),
        ("decimal", "₹1,23,456", "123456"),
        ("decimal", "$1,299", "1299"),
        ("decimal", "Rs.499", "499"),
        ("decimal", "$.99", "0.99"),
        ("decimal", "١٢٣٫٥", "123.5"),
        ("decimal", "１２００円", "1200"),
        ("float", "1.5e3", "1500.0"),
        ("int", "(12)", "12"),
        ("int", "SKU-12", "12"),
        ("int", "4.0", "4"),
        ("int", "80 m²", "80"),
        *(
            ("decimal", text, None)
            for text in (
                "1.299",
                "1,299",
                "10-20",
                "4.5 of 5",
                "1.2k",
                "£5m",
                "1½",
                "1.2.3",
                "12 34",
            )
        ),
        ("int", "4.5", None),
        ("currency", "1.299,00 €", "€"),
        ("currency", "12", None),
        ("bool", "Yes", "True"),
        ("bool", "https://schema.org/OutOfStock", "False"),
        ("bool", "maybe", None),
        ("url", "a b?x=1", "https://a.example/base/a b?x=1"),
        ("url", "javascript:void(0)", None),
        *(
            ("date", text, "2025-03-14")
            for text in (
                "Posted on Friday, March 14th, 2025 at 9:30",
                "14.03.2025",
                "3/14/25",
                "2025年3月14日",
                "14 mars 2025",
                "14-Mar-25",
                "2025-03-14T23:30:00-08:00",
            )
        ),
        ("date", "04/04/2025", "2025-04-04"),
        *(
            ("date", text, None)
            for text in (
                "March 2025",
                "14 March",
                "2025",
                "2 days ago",
                "31/02/2025",
                "31/04/24",
                "15/03/2567",
                "3-5 March 2025",
                "3 March to 5 April 2025",
                "2025-01-01 to 2025-02-02",
                "03/04/2025",
            )
        ),
        ("datetime", "Mar 14, 2025, 9:05 pm", "2025-03-14 21:05:00"),
        ("datetime", "2025-03-14T09:05:00Z", "2025-03-14 09:05:00+00:00"),
        ("datetime", "14.03.2025, 9.05 Uhr", "2025-03-14 09:05:00"),
        *(
            ("datetime", f"14 March 2025 {clock}", None)
            for clock in ("9:00-17:00", "17:00 IST", "at midnight")
        ),
        ("datetime", "14 mars 2025 à 17h30", "2025-03-14 17:30:00"),
    ],
)
def test_one_value(kind, text, expected):
    assert read(kind, text) == [expected]


def test_locale_outranks_neighbours_which_outrank_the_language():
    assert read("decimal", "1.299", lang="de") == ["1299"]
    assert read("decimal", "1.299", "4.50", lang="de") == ["1.299", "4.50"]
    assert read("decimal", "1.299", "4.50", lang="en", locale="de") == ["1299", "4.50"]
    assert read("decimal", "1.299", format="#.##0,00") == ["1299"]
    assert read("date", "03/04/2025", lang="en-US") == ["2025-03-04"]
    assert read("date", "03/04/2025", "25/04/2025", lang="en-US") == ["2025-04-03", "2025-04-25"]
    assert read("date", "03/04/2025", lang="en-US", format="%d/%m/%Y") == ["2025-04-03"]


def test_what_does_not_decide_settles_nothing():
    assert read("date", "03/04/2025", lang="en") == [None]
    assert read("decimal", "1.299", lang="es") == [None]
    assert read("date", "03/04/2025", "25/04/2025", "04/25/2025", lang="de")[0] is None
