"""Small inputs with the right output, kept as data in cases/."""

import json
from pathlib import Path

import pytest

from scrapy_extract import ConfigError, Page, RegexStrategy, SchemaStrategy


def cases(*names):
    loaded = (
        json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text("utf-8"))
        for name in names
    )
    return pytest.mark.parametrize(
        "case", [case for group in loaded for case in group], ids=lambda case: case["id"]
    )


@cases("schema", "values", "reading")
def test_schema(case):
    if "error" in case:
        with pytest.raises(ConfigError) as caught:
            SchemaStrategy(case["schema"])
        assert all(word in str(caught.value) for word in case["error"])
        return
    strategy = SchemaStrategy(case["schema"])
    if "html_previous_page" in case:
        strategy.run(Page(case["html_previous_page"], case["url"]))
    records = json.loads(json.dumps(strategy.run(Page(case["html"], case["url"])), default=str))
    assert records == case["expected"]


@cases("regex")
def test_regex(case):
    records = RegexStrategy(case.get("patterns"), case.get("custom")).run(
        Page(case["html"], case["url"])
    )
    assert sorted((r["label"], r["value"]) for r in records) == sorted(
        (e["label"], e["value"]) for e in case["expected"]
    )
