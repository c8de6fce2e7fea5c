"""The fields that a model is asked for, in words and as a strict schema."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from scrapy_extract.items import FieldSpec
from scrapy_extract.settings import as_names

#: Levels of objects that are asked for. Strict schemas allow ten, lists included.
MAX_DEPTH = 4

QUOTE = FieldSpec(
    "_quote", "text", description="a few words copied from the page that this record rests on"
)
#: The key of the page's own words for the values that a model did not copy.
WORDS = "_words"

_JSON_TYPES = {"int": "integer", "float": "number", "decimal": "number", "bool": "boolean"}
_NOT_COPIED = (*_JSON_TYPES, "choice")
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


def may_be_list(spec: FieldSpec) -> bool:
    """An untyped field with a plural name, such as "tags", may hold one value or several."""
    return spec.kind is None and not spec.many and bool(re.search(r"[^sui]s$", spec.name))


def choice_values(spec: FieldSpec) -> list[Any]:
    return [getattr(choice, "value", choice) for choice in spec.choices]


def _askable(specs: Iterable[FieldSpec], depth: int) -> list[FieldSpec]:
    return [spec for spec in specs if spec.kind != "object" or depth < MAX_DEPTH]


def wants_words(specs: Iterable[FieldSpec], *, rewords: bool, depth: int = 1) -> bool:
    """Tell whether any value may be other than a copy. An instruction may ask that of each."""
    return any(
        wants_words(spec.children, rewords=rewords, depth=depth + 1)
        if spec.kind == "object"
        else spec is not QUOTE and (rewords or spec.description or spec.kind in _NOT_COPIED)
        for spec in _askable(specs, depth)
    )


def strict_schema(specs: Iterable[FieldSpec], *, rewords: bool | None = None) -> dict[str, Any]:
    """Describe a reply. Every value may be null, or the model would have to invent one.

    Unless ``rewords`` is None, objects also have the page's words, as :func:`wants_words` says.
    """
    return strict_object({"records": {"type": "array", "items": _record(specs, 1, rewords)}})


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _record(specs: Iterable[FieldSpec], depth: int, rewords: bool | None) -> dict[str, Any]:
    specs = _askable(specs, depth)
    properties = {spec.name: _property(spec, depth, rewords) for spec in specs}
    plain = [spec for spec in specs if spec.kind != "object"]
    if rewords is not None and wants_words(plain, rewords=rewords):
        entry = strict_object({"field": {"type": "string"}, "words": {"type": "string"}})
        properties[WORDS] = {"type": "array", "items": entry}
    return strict_object(properties)


def _property(spec: FieldSpec, depth: int, rewords: bool | None) -> dict[str, Any]:
    one: dict[str, Any] = {"type": _JSON_TYPES.get(spec.kind or "", "string")}
    if spec.kind == "object":
        one = _record(spec.children, depth + 1, rewords)
    elif spec.kind == "choice" and len(spec.choices) <= 250:
        values = choice_values(spec)
        types = sorted({_JSON_TYPES.get(type(it).__name__, "string") for it in values})
        one = {"type": types if types[1:] else types[0], "enum": values}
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
