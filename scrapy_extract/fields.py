"""What an Item class says about its fields."""

import typing
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any

from itemadapter import ItemAdapter

from scrapy_extract.errors import ConfigError

_KINDS: dict[object, str] = {
    str: "text",
    int: "int",
    float: "float",
    Decimal: "decimal",
    bool: "bool",
    date: "date",
    datetime: "datetime",
}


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
