"""Items: what a class says about its fields, building one, and knowing which were extracted."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any
from weakref import WeakValueDictionary

from itemadapter import ItemAdapter

from scrapy_extract.errors import ConfigError
from scrapy_extract.record import Record

_KINDS: dict[object, str] = {
    str: "text",
    int: "int",
    float: "float",
    Decimal: "decimal",
    bool: "bool",
    date: "date",
    datetime: "datetime",
}
_PROCESSORS = {"input_processor", "output_processor"}
Report = Callable[[str, Any], None]
#: Set for each item as it enters the pipelines. Unlike a mark on the item itself, it still holds
#: at the exporter when a later pipeline has put another object in the item's place.
IS_EXTRACTED = ContextVar("is_extracted", default=True)


@dataclass(frozen=True)
class FieldSpec:
    """One field, whether an Item class, a list of names or a JSON Schema declared it."""

    name: str
    #: "text", "object", "choice", a conversion such as "int", or None when untyped.
    kind: str | None = None
    many: bool = False
    description: str = ""
    choices: tuple[Any, ...] = ()
    item: type | None = None
    members: tuple["FieldSpec", ...] = ()

    @property
    def children(self) -> tuple["FieldSpec", ...]:
        # Looked up late, because a class may contain itself.
        return describe(self.item) if self.item else self.members


@cache
def describe(item: type) -> tuple[FieldSpec, ...]:
    """List the fields of an Item class. A plain ``dict`` declares none."""
    hints = _annotations(item)
    names = ItemAdapter.get_field_names_from_class(item) or hints
    return tuple(_spec(name, hints.get(name), _description(item, name)) for name in names)


def _annotations(item: type) -> dict[str, Any]:
    if model_fields := getattr(item, "model_fields", None):
        return {name: field.annotation for name, field in model_fields.items()}
    try:
        hints = typing.get_type_hints(item, localns={item.__name__: item})
    except NameError as error:
        raise ConfigError(
            f"cannot read the annotations of {item.__name__}: {error}; "
            f"import it at the top of {item.__module__}"
        ) from None
    return {
        name: hint
        for name, hint in hints.items()
        if name != "fields" or not hasattr(item, "fields")
    }


def _description(item: type, name: str) -> str:
    meta = ItemAdapter.get_field_meta_from_class(item, name)
    extra = meta.get("json_schema_extra")
    described = extra if isinstance(extra, Mapping) and "description" in extra else meta
    return str(described.get("description") or "")


def _spec(name: str, hint: Any, description: str) -> FieldSpec:
    hint = _without_none(hint)
    container = typing.get_origin(hint) or hint
    many = container in (list, tuple, set, frozenset, Collection, Sequence)
    if many:
        hint = _without_none(next(iter(typing.get_args(hint)), None))
    if typing.get_origin(hint) is typing.Literal:
        return FieldSpec(name, "choice", many, description, typing.get_args(hint))
    if isinstance(hint, type) and not typing.get_origin(hint):
        if issubclass(hint, Enum):
            return FieldSpec(name, "choice", many, description, tuple(hint))
        if hint is not dict and ItemAdapter.is_item_class(hint):
            return FieldSpec(name, "object", many, description, item=hint)
        # pydantic's URL types, known by name so that pydantic stays optional.
        if hint.__name__.endswith("Url"):
            return FieldSpec(name, "url", many, description)
    return FieldSpec(name, _KINDS.get(hint), many, description)


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) is typing.Annotated:
        return _without_none(typing.get_args(hint)[0])
    if typing.get_origin(hint) not in (typing.Union, UnionType):
        return hint
    options = [option for option in typing.get_args(hint) if option is not NoneType]
    if set(options) == {int, float}:
        return float
    return _without_none(options[0]) if len(options) == 1 else None


def build_item(item: type, values: Mapping[str, Any], on_unknown: Report, path: str = "") -> Any:
    """Build ``item``, and the Items inside it, telling ``on_unknown`` of keys that it lacks."""
    specs = {spec.name: spec for spec in describe(item)}
    if not specs:
        return item(values)
    known = {}
    for name, value in values.items():
        if name not in specs:
            if value is not None:
                on_unknown(path + name, value)
        elif inner := specs[name].item:
            known[name] = _build_nested(inner, value, on_unknown, f"{path}{name}.")
        else:
            known[name] = value
    withheld = {
        name: None for name in getattr(values, "withheld", ()) if known.get(name, "") is None
    }
    return _construct(item, known, withheld)


def with_processors(item: type) -> list[str]:
    """List the fields that have an ItemLoader's processors."""
    return [
        spec.name
        for spec in describe(item)
        if ItemAdapter.get_field_meta_from_class(item, spec.name).keys() & _PROCESSORS
    ]


def _build_nested(item: type, value: Any, on_unknown: Report, path: str) -> Any:
    if isinstance(value, list):
        return [_build_nested(item, entry, on_unknown, path) for entry in value]
    return build_item(item, value, on_unknown, path) if isinstance(value, dict) else value


def _construct(item: Any, values: dict[str, Any], withheld: dict[str, None]) -> Any:
    """Call the class, so that its validators run and its defaults fill missing values."""
    if issubclass(item, Mapping):
        return item(values)
    present = {name: value for name, value in values.items() if value is not None}
    if model_fields := getattr(item, "model_fields", None):
        needed = {name: None for name, field in model_fields.items() if field.is_required()}
        built = item.model_validate(needed | present, by_name=True)
        return built.model_copy(update=withheld) if withheld else built
    parameters = _parameters(item)
    arguments = {name: None for name, has_default in parameters.items() if not has_default}
    late = {}
    for name, value in (present | withheld).items():
        # attrs drops the underscore of a private attribute from its argument.
        parameter = name if name in parameters else name.lstrip("_")
        if parameter in parameters:
            arguments[parameter] = value
        else:
            late[name] = value
    built = item(**arguments)
    if late:
        ItemAdapter(built).update(late)
    return built


@cache
def _parameters(item: type) -> dict[str, bool]:
    return {
        name: parameter.default is not parameter.empty
        for name, parameter in inspect.signature(item).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


class Handmade(list[Any]):
    """The items that a callback made with no record. Keeping them keeps their ids unique."""


class Provenance:
    """Tells extracted items from the others, whose values the exporters leave to Scrapy."""

    def __init__(self) -> None:
        #: Whether any response has been given to a strategy so far.
        self.has_extracted = False
        self._handmade: WeakValueDictionary[int, Handmade] = WeakValueDictionary()

    def note_handmade(self, item: Any, handmade: Handmade) -> None:
        handmade.append(item)
        self._handmade[id(item)] = handmade

    def enter(self, item: Any) -> None:
        """Set IS_EXTRACTED for an item. One of unknown origin may be a copy of a record."""
        self.has_extracted |= isinstance(item, Record)
        IS_EXTRACTED.set(self.has_extracted and id(item) not in self._handmade)
