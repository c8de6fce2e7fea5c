"""Checking and compiling a schema's fields."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from scrapy_extract.errors import ConfigError, near_miss, unknown
from scrapy_extract.fields import FieldSpec
from scrapy_extract.schema.expressions import ARITHMETIC, compile_expression
from scrapy_extract.schema.steps import STEP_NAMES, Step, compile_steps
from scrapy_extract.selectors.select import JmesPath, Selector, compile_selector
from scrapy_extract.values.convert import KINDS, NUMERIC_KINDS, Conversion, Lookup

SHAPES = ("nested", "list", "nested_list", "computed", "exists")
#: The keys of a field that say where its text is, and how it is cut out.
LOCATION_KEYS: dict[str, type | tuple[type, ...]] = {
    "input": str,
    "source": str,
    "column": str,
    "selector": (str, list),
    "struck": bool,
    "type": (str, list),
    "attribute": str,
    "jmespath": str,
    "pattern": object,
    "group": (str, int),
    "split": str,
    "multiple": bool,
    "fields": list,
    "value": object,
}
#: The keys that make a value of that text.
VALUE_KEYS: dict[str, type | tuple[type, ...]] = {
    "transform": object,
    "map": Mapping,
    "as": str,
    "locale": str,
    "format": str,
    "default": object,
}
FIELD_KEYS = {"name": str, **LOCATION_KEYS, **VALUE_KEYS, "expression": str, "function": object}
# What users also call these keys. Ignoring one would give a wrong value.
_OTHER_WORDS = dict.fromkeys(("css", "xpath", "sel", "path"), "selector") | {
    "attr": "attribute",
    "regex": "pattern",
    "many": "multiple",
    "all": "multiple",
}
#: How a selector that leaves its record begins.
OUTWARD = ("..", "./preceding", "./following")
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Field:
    name: str
    path: str
    #: "value", "nested", "list", "computed", "constant" or "exists".
    shape: str
    #: Fallbacks. With none, the field reads its scope itself.
    selectors: tuple[Selector, ...] = ()
    source: Selector | None = None
    column: str | None = None
    is_json: bool = False
    #: Whether its values are written for programs, whatever the page's language.
    is_data: bool = False
    reads_metadata: bool = False
    reads_attribute: bool = False
    steps: tuple[Step, ...] = ()
    multiple: bool = False
    default: Any = None
    lookup: Lookup | None = None
    conversion: Conversion | None = None
    #: Whether it reads only struck-out text, or none. None is either.
    struck: bool | None = None
    constant: Any = None
    children: tuple["Field", ...] = ()
    compute: Step | None = None

    @property
    def looks_outside(self) -> bool:
        """Whether it reads from beside or above its record's own element."""
        return bool(self.source) or any(it.text.startswith(OUTWARD) for it in self.selectors)


@dataclass(frozen=True)
class Parent:
    """What a field inherits from the schema or field that holds it."""

    path: str = ""
    selectors: tuple[str, ...] = ()
    is_json: bool = False
    is_table: bool = False
    specs: tuple[FieldSpec, ...] = ()


class FieldError(ConfigError):
    """A ConfigError that already names its field."""


def check_keys(mapping: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    """Unknown keys are ignored, as Crawl4AI ignores them, unless they look misspelt."""
    for key, value in mapping.items():
        if key not in types:
            match = _OTHER_WORDS.get(key) or near_miss(key, types, cutoff=0.8)
            if match and match in types and match not in mapping:
                raise ConfigError(f"unknown key {key!r}; did you mean {match!r}?")
        elif value is not None and not isinstance(value, types[key]):
            raise ConfigError(f"{key!r} cannot be {value!r}")


def selector_texts(value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ConfigError(f"a selector must be text, not {value!r}")
    return tuple(text.strip() for text in texts)


def compile_fields(
    sources: Iterable[Any], parent: Parent, earlier: Iterable[Field] = ()
) -> tuple[Field, ...]:
    fields: list[Field] = []
    for index, source in enumerate(sources):
        name = source.get("name") if isinstance(source, Mapping) else None
        path = f"{parent.path}{name or f'[{index}]'}"
        try:
            if not isinstance(source, Mapping):
                raise ConfigError(f"a field must be an object, not {source!r}")
            check_keys(source, FIELD_KEYS)
            if not name:
                raise ConfigError("it has no 'name'")
            if any(field.name == name for field in fields):
                raise ConfigError("the name is used twice")
            fields.append(
                _compile(source, path, parent, [field.name for field in (*earlier, *fields)])
            )
        except FieldError:
            raise
        except ConfigError as error:
            raise FieldError(f"field {path!r}: {error}") from None
    return tuple(fields)


def _compile(source: Mapping[str, Any], path: str, parent: Parent, earlier: list[str]) -> Field:
    types = _types(source)
    shape = types[0].replace("nested_list", "list") if types[0] in SHAPES else "value"
    spec = next((spec for spec in parent.specs if spec.name == source["name"]), None)
    if parent.specs and not spec:
        raise ConfigError(
            "the Item class lacks it: "
            f"{unknown('field', source['name'], [s.name for s in parent.specs])}"
        )
    field = Field(
        source["name"],
        path,
        shape,
        default=source.get("default"),
        lookup=None if source.get("map") is None else Lookup(source["map"]),
        conversion=_conversion(source, spec, shape),
        struck=source.get("struck"),
    )
    if field.lookup and shape in ("nested", "list"):
        raise ConfigError("'map' belongs on a field with a plain value")
    # Crawl4AI ignores the key, so a field that also says where to look goes on doing that.
    if source.get("value") is not None and LOCATION_KEYS.keys() & source.keys() == {"value"}:
        return replace(field, shape="constant", constant=source["value"])
    if shape == "computed":
        return replace(field, compute=_computation(source, earlier))
    if source.get("input") not in (None, "metadata"):
        raise ConfigError(unknown("input", source["input"], ["metadata"]))
    is_json = parent.is_json or bool(source.get("input"))
    texts = selector_texts(source.get("selector"))
    column = source.get("column")
    if (
        parent.is_table
        and not column
        and not texts
        and shape == "value"
        and "attribute" not in types
    ):
        column = field.name
    if is_json and source.get("selector") is None and shape == "value" and not parent.path:
        texts = (json.dumps(field.name),)
    if source.get("selector") == []:
        # No fallback at all: the field is declared, and never found.
        texts = ("`null`" if is_json else ":not(*)",)
    starts_elsewhere = column or source.get("source") or shape == "list"
    field = replace(
        field,
        selectors=tuple(
            JmesPath(text, ARITHMETIC)
            if is_json
            else compile_selector(text if starts_elsewhere else _own(text, parent))
            for text in (texts if any(texts) else ())
        ),
        source=compile_selector(source["source"], any_sibling=True)
        if source.get("source") and not is_json
        else None,
        column=None if is_json else column,
        is_json=is_json,
        is_data=is_json or "json" in types,
        reads_metadata=bool(source.get("input")),
        reads_attribute="attribute" in types,
        multiple=bool(source.get("multiple")),
    )
    if shape == "value":
        return replace(
            field,
            steps=tuple(
                compile_steps(
                    types,
                    source,
                    in_table=parent.is_table or bool(column),
                    is_number=bool(field.conversion and field.conversion.kind in NUMERIC_KINDS),
                )
            ),
        )
    if shape == "exists":
        return field
    if not source.get("fields"):
        raise ConfigError(
            f"the type {types[0]!r} needs 'fields'; for a list of plain values use "
            '"multiple": true'
        )
    if path.count(".") > _MAX_DEPTH:
        raise ConfigError(f"fields are nested over {_MAX_DEPTH} deep")
    if source.get("jmespath") and not is_json:
        # The objects stand in JSON, inside a script or an attribute.
        names = ["attribute", "json"] if source.get("attribute") else ["json"]
        steps = compile_steps(names, source, in_table=False, is_number=False)
        field, is_json = replace(field, steps=tuple(steps)), True
    stays = not field.selectors and not column
    inner = Parent(
        f"{path}.",
        parent.selectors if stays else texts,
        is_json,
        parent.is_table and stays,
        spec.children if spec else (),
    )
    return replace(
        field,
        shape="list" if field.multiple else shape,
        children=compile_fields(source["fields"], inner),
    )


def _types(source: Mapping[str, Any]) -> list[str]:
    written = source.get("type")
    if not written:
        # Taking the text while an "attribute" or "pattern" stands unused would give a wrong value.
        implied = {"attribute": "attribute", "pattern": "regex", "jmespath": "json"}
        if source.get("expression") or source.get("function"):
            return ["computed"]
        return (
            ["nested"]
            if source.get("fields")
            else [step for key, step in implied.items() if source.get(key)] or ["text"]
        )
    types = written if isinstance(written, list) else [written]
    known = STEP_NAMES if len(types) > 1 else (*STEP_NAMES, *SHAPES)
    for name in types:
        if name in KINDS:
            raise ConfigError(f'{name!r} is not a type; write "as": "{name}"')
        if name not in known:
            raise ConfigError(unknown("type", name, known))
    return types


def _own(text: str, parent: Parent) -> str:
    """Read the base selector, repeated in a field, as the record's own element."""
    body = re.sub(r"\s*::(?:text|attr\([^)]*\))$", "", text)
    return (
        ":scope" + text[len(body) :]
        if body.split() in [base.split() for base in parent.selectors]
        else text
    )


def _conversion(source: Mapping[str, Any], spec: FieldSpec | None, shape: str) -> Conversion | None:
    kind = source.get("as")
    if kind and kind not in KINDS:
        raise ConfigError(unknown("'as'", kind, KINDS))
    if shape not in ("value", "computed"):
        if kind:
            raise ConfigError("'as' belongs on a field with a plain value")
        return None
    kind = kind or (spec.kind if spec and spec.kind in KINDS else None)
    return Conversion(kind, source.get("locale"), source.get("format")) if kind else None


def _computation(source: Mapping[str, Any], earlier: list[str]) -> Step:
    function = source.get("function")
    if callable(function):
        # Crawl4AI leaves missing fields out, and its functions count on record.get(name, default).
        return lambda record, _: function(
            {name: value for name, value in record.items() if value is not None}
        )
    if function is not None:
        raise ConfigError("'function' must be a Python callable; in a file, use 'expression'")
    if not source.get("expression"):
        raise ConfigError("the type 'computed' needs 'expression' or 'function'")
    evaluate = compile_expression(source["expression"], earlier)
    return lambda record, _: evaluate(record)
