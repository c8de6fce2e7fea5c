"""A kind of page that is only a table of the shared readers."""

from datetime import date
from decimal import Decimal

from scrapy_extract import Page
from scrapy_extract.builtin.dates import Date
from scrapy_extract.builtin.fields import Description, Metadata, Text, Title, Url
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.money import Currency, Money
from scrapy_extract.builtin.people import People
from scrapy_extract.values.lexicon import Concept
from tests.support.shop import script

URL = "https://school.example/courses/tea"
COURSE = Kind(
    "course",
    types=["Course"],
    required=("title", "price", "code"),
    fields={
        "url": Url(),
        "title": Title(),
        "code": Text(Concept.SKU, stated=("courseCode",)),
        "teachers": People(),
        "posted": Date(Concept.PUBLISHED, stated=("datePublished",)),
        "price": Money(),
        "currency": Currency(),
        "school": Metadata(("provider.name",)),
        "description": Description(),
    },
)
STATED = {
    "@type": "Course",
    "name": "Tasting tea",
    "courseCode": "TEA-101",
    "creator": {"@type": "Person", "name": "A. Penn"},
    "datePublished": "2026-03-05",
    "offers": {"price": "120", "priceCurrency": "GBP"},
    "provider": {"name": "Leaf School"},
    "description": "Six evenings.",
}
RECORD = {
    "url": URL,
    "title": "Tasting tea",
    "code": "TEA-101",
    "teachers": ["A. Penn"],
    "posted": date(2026, 3, 5),
    "price": Decimal(120),
    "currency": "GBP",
}


def find(body):
    return COURSE.find(Page(f'<html lang="en-GB"><h1>Tasting tea</h1>{body}', URL))


def test_from_the_metadata():
    more = {"school": "Leaf School", "description": "Six evenings."}
    assert find(script(STATED)).records == [RECORD | more]


def test_from_the_page():
    body = """<p>By A. Penn</p><p>Posted 5 March 2026</p><p class="price">£120</p>
    <dl><dt>Reference</dt><dd>TEA-101</dd></dl>"""
    assert find(body).records == [RECORD | {"school": None, "description": None}]


def test_two_values_that_are_as_likely_are_rejected():
    findings = find(script(STATED) + script(STATED | {"courseCode": "TEA-202"}))
    assert findings.records[0]["code"] is None
    assert [(reject.field, reject.raw) for reject in findings.rejects] == [
        ("code", ["TEA-101", "TEA-202"])
    ]


def test_a_page_with_no_such_subject_gives_no_record():
    assert not find('<p class="price">£120</p>').records
    assert not find(script(STATED | {"name": "Roasting coffee"})).records
