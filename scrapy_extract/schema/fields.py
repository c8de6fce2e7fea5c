"""Checking and compiling a schema's fields."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.record import as_list
from scrapy_extract.schema.expressions import ARITHMETIC, RecordFilter, compile_expression
from scrapy_extract.schema.keys import FIELD_KEYS, LOCATION_KEYS, check_keys, idle_keys
from scrapy_extract.schema.steps import STEP_NAMES, Step, compile_replacements, compile_steps
from scrapy_extract.selectors.select import JmesPath, Selector, compile_selector
from scrapy_extract.values.convert import KINDS, Conversion, Lookup

SHAPES = ("nested", "list", "nested_list", "computed", "exists")
#: How a selector that leaves its record begins.
OUTWARD = ("..", "./preceding", "./following")
GIVES_TEXT = re.compile(r"::(text|attr)\b|/(text\(\)|@[\w-]+)$")
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Field:
    """One entry of a schema's ``fields``, compiled."""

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
    #: "metadata", or the kind of page whose built-in record it reads.
    input: str | None = None
    reads_page: bool = False
    reads_attribute: bool = False
    #: Whether its values come from a script, and so may be expressions.
    reads_script: bool = False
    #: The parts of a matched element that are left out.
    excluded: tuple[Selector, ...] = ()
    steps: tuple[Step, ...] = ()
    multiple: bool = False
    #: What its matches are joined with, if they are.
    joiner: str | None = None
    default: Any = None
    lookup: Lookup | None = None
    conversion: Conversion | None = None
    #: Whether it reads only struck-out text, or none. None is either.
    struck: bool | None = None
    constant: Any = None
    children: tuple["Field", ...] = ()
    compute: Step | None = None
    #: The earlier fields whose text it converts, read again as helpers are.
    inputs: tuple["Field", ...] = ()
    is_required: bool = False
    is_output: bool = True
    #: What to warn of: its keys that do nothing.
    warnings: tuple[str, ...] = ()

    @property
    def looks_outside(self) -> bool:
        """Whether it reads from beside or above its record's own element."""
        is_outward = any(it.text.startswith(OUTWARD) for it in self.selectors)
        return bool(self.source) or self.reads_page or is_outward


@dataclass(frozen=True)
class Parent:
    """What a field inherits from the schema or field that holds it."""

    path: str = ""
    selectors: tuple[str, ...] = ()
    is_json: bool = False
    is_table: bool = False
    specs: tuple[FieldSpec, ...] = ()
    is_script: bool = False
    #: Whether its JSON stands inside an HTML page, in a script or in the metadata.
    is_embedded: bool = False


class FieldError(ConfigError):
    """A ConfigError that already names its field."""


def selector_texts(value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ConfigError(f"a selector must be text, not {value!r}")
    return tuple(text.strip() for text in texts)


def compile_fields(
    sources: Sequence[Any], parent: Parent, earlier: Iterable[Field] = ()
) -> tuple[Field, ...]:
    """Check and compile entries. Their expressions may also read the ``earlier`` fields."""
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
            field = _compile(source, path, parent, [it.name for it in (*earlier, *fields)])
            fields.append(replace(field, inputs=_inputs(field, source, sources[:index], parent)))
        except FieldError:
            raise
        except ConfigError as error:
            raise FieldError(f"field {path!r}: {error}") from None
    return tuple(fields)


def _inputs(
    field: Field, source: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]], parent: Parent
) -> tuple[Field, ...]:
    """Compile the earlier fields that a computed number reads, so as to keep their figures apart.

    The plain text of "$24<sup>95</sup>" is "$2495", which must not become a number.
    """
    if not field.compute or not field.conversion or parent.is_json:
        return ()
    names = re.findall(r"\w+", source.get("expression") or "")
    helpers = (
        _compile({**entry, "output": False}, parent.path + entry["name"], parent, names)
        for entry in earlier
        if entry["name"] in names
        and _types(entry)[0] in ("text", "regex")
        and entry.get("output", True)
    )
    return tuple(it for it in helpers if it.shape == "value" and not (it.conversion or it.lookup))


def _compile(source: Mapping[str, Any], path: str, parent: Parent, earlier: list[str]) -> Field:
    types = _types(source)
    shape = types[0].replace("nested_list", "list") if types[0] in SHAPES else "value"
    spec = next((spec for spec in parent.specs if spec.name == source["name"]), None)
    is_output = source.get("output") is not False
    if parent.specs and not spec and is_output:
        names = [spec.name for spec in parent.specs]
        raise ConfigError(f"the Item class lacks it: {unknown('field', source['name'], names)}")
    conversion = _conversion(source, spec, shape)
    # Crawl4AI ignores the key, so a field that also says where to look goes on doing that.
    if "value" in source and LOCATION_KEYS.keys() & source.keys() == {"value"}:
        shape = "constant"
    idle = idle_keys(source, types, shape, conversion.kind if conversion else None)
    field = Field(
        source["name"],
        path,
        shape,
        joiner=source.get("join") if shape in ("value", "computed") else None,
        default=source.get("default"),
        lookup=None
        if source.get("map") is None
        else Lookup(source["map"], reads_stock=source.get("as") == "bool"),
        conversion=conversion,
        struck=source.get("struck"),
        is_required=bool(source.get("required")),
        is_output=is_output,
        warnings=tuple(f"field {path!r}: {warning}" for warning in idle),
    )
    if field.lookup and shape in ("nested", "list"):
        raise ConfigError("'map' belongs on a field with a plain value")
    if shape == "constant":
        return replace(field, constant=source["value"])
    if shape == "computed":
        steps = tuple(compile_replacements(source))
        return replace(field, compute=_computation(source, earlier), steps=steps)
    field = _located(field, source, types, parent)
    if source.get("exclude") and any(GIVES_TEXT.search(it.text) for it in field.selectors):
        raise ConfigError("'exclude' needs a selector that finds an element, and not its text")
    if shape == "value":
        in_table = parent.is_table or bool(field.column)
        return replace(
            field,
            steps=tuple(compile_steps(types, source, conversion, in_table=in_table)),
            excluded=tuple(map(compile_selector, selector_texts(source.get("exclude") or None))),
        )
    return field if shape == "exists" else _with_children(field, source, parent, spec)


def _located(field: Field, source: Mapping[str, Any], types: list[str], parent: Parent) -> Field:
    """Add to a field where it looks."""
    if source.get("input") not in (None, "metadata"):
        # Most schemas never need the built-in kinds, which take a while to load.
        from scrapy_extract.builtin.kinds import SINGLE_KINDS

        if source["input"] not in (inputs := ("metadata", *SINGLE_KINDS)):
            raise ConfigError(unknown("input", source["input"], inputs))
    reads_page = source.get("from") == "page"
    if reads_page:
        parent = Parent(selectors=("html",), is_json=parent.is_json and not parent.is_embedded)
    is_json = parent.is_json or bool(source.get("input"))
    texts, column = selector_texts(source.get("selector")), source.get("column")
    is_plain = field.shape == "value"
    if parent.is_table and not column and not texts and is_plain and "attribute" not in types:
        column = field.name
    if is_json and source.get("selector") is None and is_plain and not parent.path:
        texts = (json.dumps(field.name),)
    if source.get("selector") == []:
        # No fallback at all: the field is declared, and never found.
        texts = ("`null`" if is_json else ":not(*)",)
    starts_elsewhere = column or source.get("source") or field.shape == "list"
    sibling = None if is_json else source.get("source")
    return replace(
        field,
        selectors=tuple(
            JmesPath(text, ARITHMETIC)
            if is_json
            else compile_selector(text if starts_elsewhere else _own(text, parent))
            for text in (texts if any(texts) else ())
        ),
        source=compile_selector(sibling, any_sibling=True) if sibling else None,
        column=None if is_json else column,
        is_json=is_json,
        is_data=is_json or "json" in types,
        input=source.get("input"),
        reads_page=reads_page,
        reads_attribute="attribute" in types,
        reads_script=parent.is_script or "json" in types,
        multiple=bool(source.get("multiple")) and field.joiner is None,
    )


def _with_children(
    field: Field, source: Mapping[str, Any], parent: Parent, spec: FieldSpec | None
) -> Field:
    if not source.get("fields"):
        raise ConfigError(
            f"the type {_types(source)[0]!r} needs 'fields'; for a list of plain values use "
            '"multiple": true'
        )
    if field.path.count(".") > _MAX_DEPTH:
        raise ConfigError(f"fields are nested over {_MAX_DEPTH} deep")
    # The objects may stand in JSON, inside a script or an attribute.
    opens_script = bool(source.get("jmespath")) and not field.is_json
    if opens_script:
        names = ["attribute", "json"] if source.get("attribute") else ["json"]
        location = {key: source.get(key) for key in ("attribute", "jmespath")}
        field = replace(field, steps=tuple(compile_steps(names, location, None, in_table=False)))
    stays = not field.selectors and not field.column
    inner = Parent(
        f"{field.path}.",
        parent.selectors if stays else selector_texts(source.get("selector")),
        field.is_json or opens_script,
        parent.is_table and stays,
        spec.children if spec else (),
        field.reads_script or opens_script,
        parent.is_embedded or opens_script or (bool(field.input) and not parent.is_json),
    )
    return replace(
        field,
        shape="list" if field.multiple else field.shape,
        children=compile_fields(source["fields"], inner),
    )


def _types(source: Mapping[str, Any]) -> list[str]:
    """List a field's steps or its shape, as its ``type`` or else its other keys say."""
    written = source.get("type")
    if not written:
        # Taking the text while an "attribute" or "pattern" stands unused would give a wrong value.
        implied = {"attribute": "attribute", "pattern": "regex", "jmespath": "json"}
        if source.get("expression") or source.get("function"):
            return ["computed"]
        if source.get("fields"):
            return ["nested"]
        return [step for key, step in implied.items() if source.get(key)] or ["text"]
    types = as_list(written)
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
    is_base = body.split() in [base.split() for base in parent.selectors]
    return ":scope" + text[len(body) :] if is_base else text


def _conversion(source: Mapping[str, Any], spec: FieldSpec | None, shape: str) -> Conversion | None:
    kind = source.get("as")
    if kind and kind not in KINDS:
        raise ConfigError(unknown("'as'", kind, KINDS))
    if shape not in ("value", "computed"):
        if kind:
            raise ConfigError("'as' belongs on a field with a plain value")
        return None
    kind = kind or (spec.kind if spec and spec.kind in KINDS else None)
    options: dict[str, Any] = {key: source.get(key) for key in ("locale", "format", "timezone")}
    return Conversion(kind, **options) if kind else None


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


def warnings_of(fields: Iterable[Field]) -> list[str]:
    return [it for field in fields for it in (*field.warnings, *warnings_of(field.children))]


def filter_for(fields: Sequence[Field], where: str | None = None) -> RecordFilter:
    required = {field.name: field.path for field in fields if field.is_required}
    return RecordFilter(where, required, {field.name for field in fields if not field.is_output})
