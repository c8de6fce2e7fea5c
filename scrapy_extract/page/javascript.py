"""Objects and arrays as a script writes them. Nothing is run, and nothing is guessed."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_SPACE = r"(?:\s+|//[^\n]*|/\*.*?(?:\*/|$))*"
_STRING = r"""(?:"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|`[^`\\]*(?:\\.[^`\\]*)*`)"""
_TOKEN = re.compile(
    rf"{_SPACE}(?P<text>{_STRING}|[-+]?\.?\d(?:[\w.]|(?<=[eE])[-+])*"
    r"|![01]\b|void[ (]+0\)?|-?[\w$]+|.|$)",
    re.DOTALL,
)
_REGEX_LITERAL = re.compile(r"/(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/")
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|([0-7]{1,3})|(\r\n|.))",
    re.DOTALL,
)
_ESCAPED = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True)) | dict.fromkeys(("\n", "\r\n"), "")
#: Templates written in Python leave its constants in a script too.
_CONSTANTS = {
    **dict.fromkeys(("true", "!0", "True"), True),
    **dict.fromkeys(("false", "!1", "False"), False),
    **dict.fromkeys(("null", "undefined", "NaN", "Infinity", "-Infinity", "None"), None),
}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_MAX_DEPTH = 200
_SOURCE_SHOWN = 200


@dataclass(frozen=True)
class Expression:
    """A value that only running the script would give, such as a variable or a call."""

    source: str

    def get(self, _: str) -> "Expression":
        """JMESPath calls this for a member, which is as little known as the whole."""
        return self


def evaluated(data: Any, value_of: Callable[[Expression], Any]) -> Any:
    """Copy some data, with what ``value_of`` gives in place of each expression."""
    if isinstance(data, Expression):
        return value_of(data)
    if isinstance(data, dict):
        return {key: evaluated(value, value_of) for key, value in data.items()}
    return [evaluated(entry, value_of) for entry in data] if isinstance(data, list) else data


def parse_literal(text: str, start: int = 0) -> tuple[Any, int]:
    """Read the object, array or string at ``start``, and give the offset after it.

    >>> parse_literal("{a: !1, 'b': 'x\\\\x26y', c: now(), d: [07.5, void 0,],}")[0]
    {'a': False, 'b': 'x&y', 'c': Expression(source='now()'), 'd': [7.5, None]}
    """
    reader = _Reader(text, start)
    return reader.literal(0), reader.start


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self._text, self._end = text, start
        self.token, self.start = "", start
        self._advance()

    def _advance(self) -> None:
        match = _TOKEN.match(self._text, self._end)
        assert match
        self.token, (self.start, self._end) = match["text"], match.span("text")

    def literal(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if self.token == "{":
            return self._object(depth)
        if self.token == "[":
            return self._array(depth)
        if self.token in ("(", "/", ",", "}", "]", "", "'", '"', "`"):
            return Expression(self.token)
        value = _scalar(self.token)
        self._advance()
        return value

    def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        self._advance()
        while self.token != "}":
            start, key = self.start, _key(self.token)
            if key is not None:
                self._advance()
            if key is not None and self.token == ":":
                self._advance()
                members[key] = self._value(depth, "}")
            elif key is not None and self.token in (",", "}", "("):
                # A variable under its own name, or a method.
                members[key] = self._expression(start)
            elif self.token != ",":
                raise ValueError(f"it is not an object: {self._text[start : start + 30]!r}")
            self._next_entry("}")
        self._advance()
        return members

    def _array(self, depth: int) -> list[Any]:
        entries = []
        self._advance()
        while self.token != "]":
            entries.append(None if self.token == "," else self._value(depth, "]"))
            self._next_entry("]")
        self._advance()
        return entries

    def _next_entry(self, closer: str) -> None:
        if self.token == ",":
            self._advance()
        elif self.token != closer:
            raise ValueError("it is cut short, or its brackets do not match")

    def _value(self, depth: int, closer: str) -> Any:
        start = self.start
        value = self.literal(depth + 1)
        while self.token == "+" and isinstance(value, str):
            self._advance()
            more = self.literal(depth + 1)
            value = value + more if isinstance(more, str) else Expression("")
        is_whole = self.token in (",", closer) and not isinstance(value, Expression)
        return value if is_whole else self._expression(start)

    def _expression(self, start: int) -> Expression:
        """Go on to the comma or bracket that ends an entry."""
        opened: list[str] = []
        previous = ":" if self.start == start else ")"
        while opened or self.token not in (",", "}", "]"):
            if self.token in ("", "'", '"', "`"):
                raise ValueError("it is cut short, or its brackets do not match")
            if self.token in _CLOSERS:
                opened.append(_CLOSERS[self.token])
            elif opened and self.token == opened[-1]:
                opened.pop()
            elif self.token == "/" and previous in "(,=:[!&|?{;":
                pattern = _REGEX_LITERAL.match(self._text, self.start)
                self._end = pattern.end() if pattern else self._end
            previous = self.token
            self._advance()
        return Expression(self._text[start : self.start].strip()[:_SOURCE_SHOWN])


def _key(token: str) -> str | None:
    if len(token) > 1 and token[0] in "\"'":
        return _unquoted(token)
    return token if re.fullmatch(r"[\w$.]+", token) and token != "." else None


def _scalar(token: str) -> Any:
    if token in _CONSTANTS or token.startswith(("void ", "void(")):
        return _CONSTANTS.get(token)
    if len(token) > 1 and token[0] in "\"'`":
        return Expression(token) if token[0] == "`" and "${" in token else _unquoted(token)
    # "010" is eight to a script and ten to a person, and a code would lose its zero.
    if re.match(r"[-+]?\.?\d", token) and not re.fullmatch(r"[-+]?0\d\d+", token):
        with suppress(ValueError):
            return int(token, 0 if token[1:2].isalpha() else 10)
        with suppress(ValueError):
            return finite(token)
    return Expression(token)


def finite(digits: str) -> float | str:
    """Read a float. A number beyond its range stays as it is written."""
    return number if math.isfinite(number := float(digits)) else digits


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    # A script writes an emoji as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(match: re.Match[str]) -> str:
    if digits := match[1] or match[2] or match[3]:
        return chr(int(digits, 16))
    return chr(int(match[4], 8)) if match[4] else _ESCAPED.get(match[5], match[5])
