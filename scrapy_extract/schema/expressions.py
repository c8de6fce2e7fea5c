"""Computed fields: JMESPath with arithmetic."""

import operator
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

import jmespath
from jmespath.functions import Functions, signature

from scrapy_extract.errors import ConfigError, unknown

_BINARY = signature({"types": []}, {"types": []})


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
    is_whole = (
        isinstance(left, int) and isinstance(right, int) and operation is not operator.truediv
    )
    return int(result) if is_whole else float(result)


class _Arithmetic(Functions):
    @_BINARY
    def _func_add(self, left: Any, right: Any) -> Any:
        return _calculate(operator.add, left, right)

    @_BINARY
    def _func_subtract(self, left: Any, right: Any) -> Any:
        return _calculate(operator.sub, left, right)

    @_BINARY
    def _func_multiply(self, left: Any, right: Any) -> Any:
        return _calculate(operator.mul, left, right)

    @_BINARY
    def _func_divide(self, left: Any, right: Any) -> Any:
        return _calculate(operator.truediv, left, right)

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        if function_name not in (
            "add",
            "subtract",
            "multiply",
            "divide",
            "not_null",
            "to_array",
            "map",
        ):
            resolved_args = _as_json(resolved_args)
        return super().call_function(function_name, resolved_args)


def _as_json(value: Any) -> Any:
    """JMESPath's own functions and comparisons know neither decimals nor dates."""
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
