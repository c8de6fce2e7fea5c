"""Giving records the types that their Item class declares."""

from collections.abc import Iterable, Sequence
from typing import Any

from scrapy_extract.items import FieldSpec
from scrapy_extract.record import Origin, Record, Reject, as_list, is_blank
from scrapy_extract.values.convert import Conversion


def apply_types(
    specs: Iterable[FieldSpec], rows: Sequence[dict[str, Any]], origin: Origin, path: str = ""
) -> list[Reject]:
    """Convert one page's rows in place, and return what could not be read."""
    rejects: list[Reject] = []
    for spec in specs:
        if spec.kind is None and not spec.many:
            continue
        name = spec.name
        # A default is the user's own value, and stays as they wrote it.
        holders = [
            row
            for row in rows
            if row.get(name) is not None and name not in getattr(row, "unfilled", ())
        ]
        values = [_shaped(spec, row[name], path + name, rejects) for row in holders]
        if spec.kind == "object":
            members = [entry for value in values for entry in (value if spec.many else [value])]
            if objects := [member for member in members if isinstance(member, dict)]:
                rejects += apply_types(spec.children, objects, origin, f"{path}{name}.")
        elif spec.kind and not (
            spec.kind == "text" and all(isinstance(value, str) for value in values)
        ):
            values = Conversion(spec.kind, choices=spec.choices).apply(
                values, origin, path + name, rejects
            )
        for row, value in zip(holders, values, strict=True):
            if value is None and isinstance(row, Record) and not is_blank(row[name]):
                row.withhold(name)
            row[name] = value
    return rejects


def _shaped(spec: FieldSpec, value: Any, field: str, rejects: list[Reject]) -> Any:
    """Make a value a list or a single one, as the field is declared."""
    if isinstance(value, tuple | set):
        value = list(value)
    if spec.many:
        return as_list(value)
    if not isinstance(value, list):
        return value
    if len(value) > 1:
        rejects.append(Reject("value", "several values for a field that holds one", value, field))
    return value[0] if len(value) == 1 else None
