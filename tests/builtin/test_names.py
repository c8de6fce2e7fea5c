"""Matching a field's name with labels, classes and properties."""

from configparser import ConfigParser
from importlib.resources import files

import pytest

from scrapy_extract.builtin.names import LOOSE, OWN, SYNONYM, Name
from scrapy_extract.values.lexicon import field_labels


@pytest.mark.parametrize(
    ("name", "text", "language", "fit"),
    [
        (Name("date_posted"), "Posted date:", "en", OWN),
        (Name("date_posted"), "datePosted", "en", OWN),
        (Name("pages"), "numberOfPages", "en", OWN),
        (Name("category"), "Categories", "en", OWN),
        (Name("area"), "Area (sq ft)", "en", OWN),
        (Name("job_location", subject="job"), "Location", "en", OWN),
        (Name("location", subject="job"), "job-location", "en", SYNONYM),
        (Name("beds", labels=("Kammern",)), "Kammern", "en", OWN),
        (Name("company"), "hiringOrganization", "en", SYNONYM),
        (Name("employer"), "Arbeitgeber", "de-AT", SYNONYM),
        (Name("verlag"), "Publisher", "en", SYNONYM),
        (Name("directors"), "导演", "zh-CN", SYNONYM),
        (Name("who", "The employer, as the page names it"), "Company", "en", SYNONYM),
        (Name("translators"), "Translated by", "en", SYNONYM),
        (Name("height"), "Listed height", "en", SYNONYM),
        (Name("height"), "Pot height", "en", LOOSE),
        (Name("isbn_13"), "ISBN", "en", SYNONYM),
        (Name("date_posted"), "Date", "en", LOOSE),
        (Name("employer"), "Arbeitgeber", "en", 0),
        (Name("company"), "Company size", "en", 0),
        (Name("address"), "Email address", "en", 0),
        (Name("location"), "Company location", "en", 0),
        (Name("price"), "Old price", "en", 0),
        (Name("weight"), "Shipping weight", "en", 0),
        (Name("agent_phone"), "Phone", "en", 0),
        (Name("salary"), "Pays", "fr", 0),
        (Name("make"), "Makes", "en", 0),
        (Name("notes"), "ratingValue", "en", 0),
        (Name("doors"), "Author", "en", 0),
        (Name("total_time"), "Prep time", "en", 0),
    ],
)
def test_fit(name, text, language, fit):
    assert name.fit(text, language) == fit


def test_every_language_names_only_fields_that_english_has():
    parser = ConfigParser(interpolation=None)
    for file in (files("scrapy_extract.values") / "words").iterdir():
        parser.read_string(file.read_text("utf-8"))
    assert set(parser["labels"]) == set(field_labels("en"))


def test_every_language_has_labels():
    codes = [
        it.name.removesuffix(".ini") for it in (files("scrapy_extract.values") / "words").iterdir()
    ]
    assert [it for it in codes if field_labels(it) == field_labels("en")] == ["en"]
