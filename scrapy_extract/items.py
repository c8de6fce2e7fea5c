"""Building the user's Item from a record."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from itemadapter import ItemAdapter

from scrapy_extract.fields import describe

_PROCESSORS = {"input_processor", "output_processor"}

Report = Callable[[str, Any], None]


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
