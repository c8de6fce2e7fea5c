"""Stored schemas of format 1 are converted when they are loaded."""

import json
from pathlib import Path

import pytest

from scrapy_extract import Page, SchemaStrategy
from scrapy_extract.drift.sampling import EmptyPages
from scrapy_extract.schema import stored
from scrapy_extract.schema.profile import PROFILE_VERSION
from scrapy_extract.store.local import LocalStore

[FORMAT_1] = (Path(__file__).parents[1] / "stored/1").glob("extract/schemas/*/*/*.json")
FIELDS = {"title": "5ea41c", "isbn": "5ea41c"}


@pytest.fixture
def load(tmp_path):
    def loaded(**files):
        store = LocalStore(tmp_path)
        for name, saved in files.items():
            store.write_schema("default/shop.example", name, json.dumps(saved))
        return [schema for _, schema in stored.load(store, "default/shop.example")]

    return loaded


def test_a_template(load):
    old = json.loads(FORMAT_1.read_text())
    old["template"] |= {"familiar": "fffff", "written": ["summary"]}
    [new] = load(template=old)
    assert (new["version"], new["profile"]["version"]) == (stored.FORMAT_VERSION, PROFILE_VERSION)
    assert new["template"] == {"fields": FIELDS, "generated": ["summary"]}
    assert new["profile"]["structure"] == old["profile"]["structure"] + "fffff"
    assert (new["fields"], new["profile"]["fields"]) == (old["fields"], old["profile"]["fields"])
    assert load(template=new) == [new]


def test_the_markup_of_empty_pages_is_gathered_from_all_files(load):
    def barren(markup):
        return {"version": 1, "template": {"barren": markup, "barren_pages": 3, "fields": FIELDS}}

    empty = EmptyPages()
    for saved in load(one=barren("aaaaa"), other=barren("bbbbb")):
        empty.load(saved["template"])
    assert empty.dump() == {"empty": {stored.ANY_URL: [0, "aaaaabbbbb"]}}


@pytest.mark.parametrize("template", ["text", {"familiar": 7}])
def test_a_damaged_template_is_reported(load, caplog, template):
    assert load(template=json.loads(FORMAT_1.read_text()) | {"template": template}) == [None]
    assert "its 'template' is damaged" in caplog.text


@pytest.mark.parametrize(
    ("name", "clues", "value"),
    [
        ("before", {"places": ["del"]}, "£9.50"),
        ("amount_2", {"places": ["span"], "marks": ["compare", "msrp"]}, "£9.50"),
        ("old_price", {"places": ["span"]}, "£9.50"),
        ("price", {"places": ["span"]}, None),
        ("price", {"places": ["span"], "marks": ["price", "regular"]}, None),
    ],
)
def test_a_profile_tells_by_its_clues_whether_a_field_was_struck_out(name, clues, value):
    fields = {"title": {"fill": 1}, name: {"fill": 1, "sorts": ["money"], **clues}}
    schema = {
        "baseSelector": "html",
        "fields": [{"name": "title", "selector": "h1"}, {"name": name, "selector": ".amount"}],
        "profile": {"version": 1, "pages": 2, "records": 2, "fields": fields},
    }
    page = Page("<h1>Dune</h1><del><span class='amount'>£9.50</span></del>")
    assert SchemaStrategy(schema).run(page) == [{"title": "Dune", name: value}]
    assert bool(page.rejects) is (value is None)


def test_a_profile_of_version_3_knows_how_many_like_elements_a_value_had():
    strategy = SchemaStrategy(Path(__file__).parents[1] / "stored/3/schema.json")
    assert strategy.run("<h1>Vet</h1><p>Kendal Kino</p><p>A tale</p>")[0]["studio"] == "Kendal Kino"
    assert strategy.run("<h1>Vet</h1><p>A tale</p>")[0]["studio"] is None
