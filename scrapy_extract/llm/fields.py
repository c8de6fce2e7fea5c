"""The fields that a model is asked for: from names or a JSON Schema, to words and a schema."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.items import FieldSpec
from scrapy_extract.settings import as_names
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says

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
#: A longer list of choices is only given in words, as a strict schema may not be large.
_MOST_CHOICES = 250

_KINDS = {"integer": "int", "number": "float", "boolean": "bool", "string": "text"}
_FORMATS = {"date": "date", "date-time": "datetime", "uri": "url", "url": "url"}
_KEYWORDS = {"$ref": (str,), **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum"), (list, tuple))}
_MOST_HOPS = 20

_Combine = Callable[[FieldSpec, FieldSpec], FieldSpec]


def from_names(fields: Any) -> tuple[FieldSpec, ...]:
    if isinstance(fields, Mapping):
        return tuple(
            FieldSpec(str(name), description=str(text or "")) for name, text in fields.items()
        )
    return tuple(FieldSpec(name) for name in dict.fromkeys(as_names(fields)))


def is_about(wording: str, *concepts: Concept) -> bool:
    """Tell whether a field's name or description, in any language, has one of these concepts."""
    return any(says(concept, wording, ANY_LANGUAGE) for concept in concepts)


def _may_be_list(spec: FieldSpec) -> bool:
    """Tell whether a field is untyped and has a plural name, such as "tags"."""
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
    elif spec.kind == "choice" and len(spec.choices) <= _MOST_CHOICES:
        values = choice_values(spec)
        types = sorted({_JSON_TYPES.get(type(value).__name__, "string") for value in values})
        one = {"type": types if types[1:] else types[0], "enum": values}
    if spec.many:
        return {"type": "array", "items": one}
    if len(one) == 1 and not _may_be_list(spec):
        return {"type": [one["type"], "null"]}
    several = [{"type": "array", "items": one}] if _may_be_list(spec) else []
    return {"anyOf": [one, *several, {"type": "null"}]}


def described(specs: Iterable[FieldSpec], depth: int = 1) -> list[str]:
    """List the fields in words, as some servers enforce a schema without showing it."""
    lines = []
    for spec in _askable(specs, depth):
        kind = _WORDING.get(spec.kind or "", "text")
        if spec.kind == "choice":
            kind = f"one of {', '.join(map(repr, choice_values(spec)))}"
        if spec.many:
            kind = f"a list, each {kind}"
        elif _may_be_list(spec):
            kind = "text, or a list of texts"
        line = f"{'  ' * (depth - 1)}- {spec.name} ({kind})"
        lines.append(f"{line}: {spec.description}" if spec.description else line)
        lines += described(spec.children, depth + 1)
    return lines


def from_json_schema(schema: Mapping[str, Any]) -> tuple[FieldSpec, ...]:
    """Read a schema of one record, or of an array of them."""
    record = _Reader(schema).spec("", schema, 0)
    if not record or not record.children:
        raise ConfigError("it must describe an object with 'properties'")
    return record.children


class _Reader:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root
        #: A schema that refers to itself would else be read once for each path through it.
        self._known: dict[tuple[str, int, int, int], FieldSpec | None] = {}

    def spec(self, name: str, node: Any, depth: int, hops: int = 0) -> FieldSpec | None:
        """Return None for a schema that only null fits."""
        if (key := (name, id(node), depth, hops)) not in self._known:
            self._known[key] = self._read(name, node, depth, hops)
        return self._known[key]

    def _read(self, name: str, node: Any, depth: int, hops: int) -> FieldSpec | None:
        if not isinstance(node, Mapping) or depth > MAX_DEPTH * 2 or hops > _MOST_HOPS:
            return FieldSpec(name)

        for keyword, kind in _KEYWORDS.items():
            if keyword in node and not isinstance(node[keyword], kind):
                raise ConfigError(f"{keyword!r} cannot be {node[keyword]!r}")

        def specs(nodes: list[Any]) -> list[FieldSpec]:
            return list(filter(None, (self.spec(name, own, depth, hops + 1) for own in nodes)))

        if not (own := self._own(name, node, depth)):
            return None
        referred = [self._target(node["$ref"])] if "$ref" in node else []
        unions = filter(None, (specs(node.get(key, [])) for key in ("anyOf", "oneOf")))
        parts = specs([*referred, *node.get("allOf", [])])
        parts += (reduce(_either, union) for union in unions)
        return reduce(_both, parts, own)

    def _own(self, name: str, node: Mapping[str, Any], depth: int) -> FieldSpec | None:
        """Read a node's own keywords, apart from those that combine other schemas."""
        declared = node.get("type")
        types = declared if isinstance(declared, list) else [declared]
        types = [kind for kind in types if kind != "null"]
        allowed = [node["const"]] if "const" in node else node.get("enum")
        choices = tuple(choice for choice in allowed or () if choice is not None)
        if not types or (allowed and not choices):
            return None
        plain = FieldSpec(name, description=str(node.get("description") or ""))
        if any(isinstance(choice, dict | list) for choice in choices):
            raise ConfigError(f"the 'const' or 'enum' of {name!r} may hold only plain values")
        if choices:
            return replace(plain, kind="choice", choices=choices)
        if "array" in types or (types == [None] and "items" in node):
            entry = self.spec(name, node.get("items"), depth + 1) or plain
            return replace(entry, many=True, description=plain.description or entry.description)
        if isinstance(properties := node.get("properties"), Mapping):
            members = (
                self.spec(key, properties[key], depth + 1) or FieldSpec(key) for key in properties
            )
            return replace(plain, kind="object", members=tuple(members))
        kinds = (_FORMATS.get(node.get("format", "")) or _KINDS.get(own or "") for own in types)
        return reduce(_either, (replace(plain, kind=kind) for kind in kinds))

    def _target(self, reference: str) -> Any:
        target: Any = self._root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, Mapping) else None
        if not reference.startswith("#") or target is None:
            raise ConfigError(f"the reference {reference!r} is not in the schema")
        return target


def _either(one: FieldSpec, other: FieldSpec) -> FieldSpec:
    """Return a field that takes the values of both. A lone value is a list of one."""
    kinds, joined = {one.kind, other.kind}, _joined(one, other, _either)
    if len(kinds) == 1:
        return replace(joined, choices=tuple(dict.fromkeys(one.choices + other.choices)))
    if "object" in kinds and None not in kinds:
        raise ConfigError(f"the 'anyOf' or 'oneOf' of {one.name!r} mixes objects and plain values")
    kind = "object" if "object" in kinds else "float" if kinds == {"int", "float"} else None
    return replace(joined, kind=kind, choices=())


def _both(one: FieldSpec, other: FieldSpec) -> FieldSpec:
    """Return a field that takes only the values that fit both."""
    kinds = {one.kind, other.kind} - {None}
    narrowest = {"choice"} & kinds or kinds - {"text", "float"} or kinds
    choices = one.choices or other.choices
    if one.choices and other.choices:
        choices = tuple(choice for choice in one.choices if choice in other.choices)
    is_clash = len(kinds) > 1 and ("object" in kinds or len(narrowest) > 1)
    if is_clash or ("choice" in kinds and not choices):
        raise ConfigError(f"no value fits all of the 'allOf' of {one.name!r}")
    return replace(_joined(one, other, _both), kind=next(iter(narrowest), None), choices=choices)


def _joined(one: FieldSpec, other: FieldSpec, combine: _Combine) -> FieldSpec:
    members: dict[str, list[FieldSpec]] = defaultdict(list)
    for member in one.members + other.members:
        members[member.name].append(member)
    return replace(
        one,
        many=one.many or other.many,
        description=one.description or other.description,
        members=tuple(reduce(combine, own) for own in members.values()),
    )
