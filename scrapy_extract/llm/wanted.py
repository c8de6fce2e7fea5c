"""The fields that a model is asked for, from names or a JSON Schema, and as a strict schema."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.settings import as_names

#: Levels of objects that are asked for. Strict schemas allow ten, lists included.
MAX_DEPTH = 4

_JSON_TYPES = {"int": "integer", "float": "number", "decimal": "number", "bool": "boolean"}
_KINDS = {"integer": "int", "number": "float", "boolean": "bool", "string": "text"}
_FORMATS = {"date": "date", "date-time": "datetime", "uri": "url", "url": "url"}
_WORDING = {
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "bool": "true or false",
    "date": "a date, YYYY-MM-DD",
    "datetime": "a date and time, ISO 8601",
    "url": "a URL",
    "object": "an object",
}


def from_names(fields: Any) -> tuple[FieldSpec, ...]:
    if isinstance(fields, Mapping):
        return tuple(
            FieldSpec(str(name), description=str(text or "")) for name, text in fields.items()
        )
    return tuple(FieldSpec(name) for name in dict.fromkeys(as_names(fields)))


def from_json_schema(schema: Mapping[str, Any]) -> tuple[FieldSpec, ...]:
    """Read a schema of one record, or of an array of them."""
    children = _spec("", schema, schema, 0).children
    if not children:
        raise ConfigError("it must describe an object with 'properties'")
    return children


def _resolved(node: Any, root: Mapping[str, Any], hops: int = 0) -> dict[str, Any]:
    if not isinstance(node, Mapping) or hops > 20:
        return {}
    own = {
        key: value for key, value in node.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")
    }
    if reference := node.get("$ref"):
        target: Any = root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, Mapping) else None
        if not reference.startswith("#") or target is None:
            raise ConfigError(f"the reference {reference!r} is not in the schema")
        return _resolved(target, root, hops + 1) | own
    options = [
        _resolved(option, root, hops + 1)
        for key in ("anyOf", "oneOf", "allOf")
        for option in node.get(key, ())
    ]
    return next((option for option in options if option.get("type") != "null"), {}) | own


def _spec(name: str, node: Any, root: Mapping[str, Any], depth: int) -> FieldSpec:
    node = _resolved(node, root)
    types = node.get("type")
    kind = (
        next((entry for entry in types if entry != "null"), None)
        if isinstance(types, list)
        else types
    )
    description = str(node.get("description", ""))
    if depth > MAX_DEPTH * 2:
        return FieldSpec(name, description=description)
    if kind == "array":
        entry = _spec(name, node.get("items"), root, depth + 1)
        return replace(entry, many=True, description=description or entry.description)
    if "enum" in node:
        return FieldSpec(
            name,
            "choice",
            False,
            description,
            tuple(value for value in node["enum"] if value is not None),
        )
    if isinstance(properties := node.get("properties"), Mapping):
        members = tuple(_spec(key, value, root, depth + 1) for key, value in properties.items())
        return FieldSpec(name, "object", False, description, members=members)
    return FieldSpec(
        name, _FORMATS.get(node.get("format", "")) or _KINDS.get(kind or ""), False, description
    )


def may_be_list(spec: FieldSpec) -> bool:
    """An untyped field with a plural name, such as "tags", may hold one value or several."""
    return spec.kind is None and not spec.many and bool(re.search(r"[^sui]s$", spec.name))


def choice_values(spec: FieldSpec) -> list[Any]:
    return [getattr(choice, "value", choice) for choice in spec.choices]


def _askable(specs: Iterable[FieldSpec], depth: int) -> list[FieldSpec]:
    return [spec for spec in specs if spec.kind != "object" or depth < MAX_DEPTH]


def strict_schema(specs: Iterable[FieldSpec]) -> dict[str, Any]:
    """Describe a reply. Every value may be null, or the model would have to invent one."""
    return strict_object({"records": {"type": "array", "items": _record(specs, 1)}})


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _record(specs: Iterable[FieldSpec], depth: int) -> dict[str, Any]:
    return strict_object({spec.name: _property(spec, depth) for spec in _askable(specs, depth)})


def _property(spec: FieldSpec, depth: int) -> dict[str, Any]:
    one: dict[str, Any] = {"type": _JSON_TYPES.get(spec.kind or "", "string")}
    if spec.kind == "object":
        one = _record(spec.children, depth + 1)
    elif spec.kind == "choice" and len(spec.choices) <= 250:
        values = choice_values(spec)
        one = {"type": _JSON_TYPES.get(type(values[0]).__name__, "string"), "enum": values}
    if spec.many:
        return {"type": "array", "items": one}
    if len(one) == 1 and not may_be_list(spec):
        return {"type": [one["type"], "null"]}
    return {
        "anyOf": [
            one,
            *([{"type": "array", "items": one}] if may_be_list(spec) else []),
            {"type": "null"},
        ]
    }


def described(specs: Iterable[FieldSpec], depth: int = 1) -> list[str]:
    """List the fields in words, as some servers enforce a schema without showing it."""
    lines = []
    for spec in _askable(specs, depth):
        kind = _WORDING.get(spec.kind or "", "text")
        if spec.kind == "choice":
            kind = f"one of {', '.join(map(repr, choice_values(spec)))}"
        kind = (
            f"a list, each {kind}"
            if spec.many
            else "text, or a list of texts"
            if may_be_list(spec)
            else kind
        )
        lines.append(
            f"{'  ' * (depth - 1)}- {spec.name} ({kind})"
            + (f": {spec.description}" if spec.description else "")
        )
        lines += described(spec.children, depth + 1)
    return lines
