"""The fields that a JSON Schema asks of a model."""

import re

import pytest

from scrapy_extract import ConfigError, LLMStrategy

TEXT, WHOLE, NUMBER, NULL = ({"type": it} for it in ("string", "integer", "number", "null"))


def field(node):
    [spec] = LLMStrategy(
        json_schema={"properties": {"state": node}, "$defs": {"T": TEXT}}
    ).task.specs
    return spec


@pytest.mark.parametrize("key", ["allOf", "anyOf", "oneOf"])
def test_every_branch_gives_its_fields(key):
    branches = [
        {"type": "object", "properties": {"title": TEXT}},
        {"properties": {"price": NUMBER}},
    ]
    schema = {"properties": {"sku": TEXT}, key: branches}
    assert LLMStrategy(json_schema=schema).field_names() == ["sku", "title", "price"]


@pytest.mark.parametrize(
    ("node", "kind", "choices"),
    [
        ({"anyOf": [{"enum": ["new"]}, {"enum": ["used", None]}, NULL]}, "choice", ("new", "used")),
        ({"oneOf": [{"const": "new"}, {"const": "used"}]}, "choice", ("new", "used")),
        ({"allOf": [{"enum": ["new", "used"]}, {"enum": ["used", "old"]}, TEXT]}, "choice", ("used",)),
        ({"const": 0}, "choice", (0,)),
        ({"anyOf": [{"enum": ["new"]}, TEXT]}, None, ()),
        ({"anyOf": [WHOLE, NUMBER]}, "float", ()),
        ({"allOf": [NUMBER, WHOLE]}, "int", ()),
        ({"type": ["integer", "string"]}, None, ()),
        ({"allOf": [{"$ref": "#/$defs/T"}], "format": "date"}, "date", ()),
    ],
)  # fmt: skip
def test_a_field_of_several_branches(node, kind, choices):
    assert (field(node).kind, field(node).choices) == (kind, choices)


def test_a_null_description_is_none():
    assert field({"description": None}).description == ""


def test_one_value_or_a_list_of_them_is_a_list():
    assert field({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}).many


@pytest.mark.parametrize(
    "node",
    [
        {"anyOf": [TEXT, {"properties": {"name": TEXT}}]},
        {"allOf": [{"const": "new"}, {"const": "used"}]},
        {"const": {"name": "new"}},
    ],
)
def test_what_cannot_be_asked_for_is_refused_by_name(node):
    with pytest.raises(ConfigError, match="'state'"):
        field(node)


@pytest.mark.parametrize("node", [{"anyOf": None}, {"$ref": 5}, {"enum": "new"}])
def test_a_keyword_of_the_wrong_type_is_named(node):
    with pytest.raises(ConfigError, match=re.escape(next(iter(node)))):
        field(node)
