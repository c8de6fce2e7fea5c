"""JMESPath over a record: computed fields with arithmetic, and the filter of ``where``."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

import jmespath
from jmespath.functions import Functions, signature

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.record import Record, Reject, is_blank

_TAKING_ANY_TYPE = ("add", "subtract", "multiply", "divide", "not_null", "to_array", "map")

_Row = TypeVar("_Row", bound=dict[str, Any])


def _calculate(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    for operand in (left, right):
        if isinstance(operand, bool) or not isinstance(operand, int | float | Decimal):
            raise TypeError(f"{operand!r} is not a number; convert its field with 'as'")
    if operation is operator.truediv and not right:
        raise ZeroDivisionError("division by zero")
    # In decimals, so that 3 times 0.1 is 0.3.
    result = operation(Decimal(str(left)), Decimal(str(right)))
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return result
    are_whole = isinstance(left, int) and isinstance(right, int)
    return int(result) if are_whole and operation is not operator.truediv else float(result)


def _function(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    takes_any_two = signature({"types": []}, {"types": []})
    return takes_any_two(lambda _, left, right: _calculate(operation, left, right))


class _Arithmetic(Functions):
    _func_add = _function(operator.add)
    _func_subtract = _function(operator.sub)
    _func_multiply = _function(operator.mul)
    _func_divide = _function(operator.truediv)

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        if function_name not in _TAKING_ANY_TYPE:
            resolved_args = _as_json(resolved_args)
        return super().call_function(function_name, resolved_args)


def _as_json(value: Any) -> Any:
    """Convert decimals and dates, which JMESPath's own functions and comparisons do not know."""
    if isinstance(value, dict):
        return {key: _as_json(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_as_json(entry) for entry in value]
    if isinstance(value, date):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else value


ARITHMETIC = jmespath.Options(custom_functions=_Arithmetic())


def compile_expression(text: str, fields: list[str] | None) -> Callable[[dict[str, Any]], Any]:
    """Compile an expression that may read ``fields``, or if that is None, any."""
    try:
        compiled = jmespath.compile(text)
    except (jmespath.exceptions.JMESPathError, RecursionError):
        raise ConfigError(
            f"bad expression {text!r}: write JMESPath, with arithmetic such as multiply(price, `2`)"
        ) from None
    _check(compiled.parsed, fields)
    if re.search("[<>=]", text):
        return lambda record: compiled.search(_as_json(record), ARITHMETIC)
    return lambda record: compiled.search(record, ARITHMETIC)


def _check(node: Any, fields: list[str] | None) -> None:
    """Catch misspelt names, which JMESPath would quietly read as null."""
    if not isinstance(node, dict):
        return
    if node["type"] == "field" and fields is not None and node["value"] not in fields:
        raise ConfigError(unknown("earlier field", node["value"], fields))
    if node["type"] == "function_expression" and node["value"] not in _Arithmetic.FUNCTION_TABLE:
        raise ConfigError(unknown("function", node["value"], _Arithmetic.FUNCTION_TABLE))
    descends = (
        node["type"] in ("subexpression", "pipe", "index_expression")
        or "projection" in node["type"]
    )
    for index, child in enumerate(node["children"]):
        _check(child, None if node["type"] == "expref" or (descends and index) else fields)


class RecordFilter:
    """Applies a schema's ``where``, ``required`` and ``output``."""

    def __init__(self, where: str | None, required: Mapping[str, str], helpers: set[str]) -> None:
        """``required`` maps names of fields to their paths, and ``helpers`` are not delivered."""
        self._where = compile_expression(where, None) if where else None
        self._tested = set(re.findall(r'\w+|(?<=")[^"]+(?=")', where or ""))
        self._required, self.helpers = required, helpers

    def __bool__(self) -> bool:
        return bool(self._where or self._required or self.helpers)

    def wants(self, row: Record, rejects: list[Reject]) -> bool | None:
        """Tell whether ``where`` is true of a record, or reject it and return None."""
        if unread := sorted(row.withheld & self._tested):
            reason = f"'where' needs a value that was withheld: {', '.join(unread)}"
            rejects.append(Reject("record", reason, dict(row)))
            return None
        try:
            verdict = self._where(row) if self._where else True
        except (TypeError, ValueError, ArithmeticError) as error:
            rejects.append(Reject("record", f"'where' failed on it: {error}"[:200], dict(row)))
            return None
        # As in JMESPath, zero is true.
        return verdict is not False and verdict not in (None, "", [], {})

    def finished(self, row: _Row, rejects: list[Reject]) -> _Row | None:
        """Return a row without its helpers, or None and a reject if a required field is missing."""
        if missing := [path for name, path in self._required.items() if is_blank(row.get(name))]:
            reason = f"a required field is missing: {', '.join(missing)}"
            holder = missing[0].rpartition(".")[0] or None
            rejects.append(Reject("value" if holder else "record", reason, dict(row), holder))
            return None
        for name in self.helpers:
            row.pop(name, None)
        return row
