"""JSON as pages really hold it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from scrapy_extract.page.javascript import Expression, finite, parse_literal

Path = tuple[str | int, ...]

_DEEPEST_PATH = 12
_BACKTICK = r"\u0060"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_WRAPPER = re.compile(r"^(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)+")
# Strings and comments are matched only to be passed over.
_CANDIDATE = re.compile(
    r"""(?P<quoted>JSON\.parse\(\s*(?=["'`]))|(?P<assigned>[=(]\s*(?=[{\[]))"""
    r"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?<!\S)//[^\n]*|/\*(?:.*?\*/|.*)""",
    re.DOTALL,
)
_OPENING = re.compile(r"[{\[]")
_ANOTHER = re.compile(r"[\s,;]*(?=\{)")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None, parse_float=finite)


def unescaped(text: str) -> str:
    """Put characters in place of the escapes in any piece of JSON."""
    return _ESCAPES.sub(lambda escapes: loads(f'"{escapes[0]}"'), text)


def loads(text: str) -> Any:
    """Parse strict JSON into values that every feed can write: no NaN, no half characters."""
    try:
        data = _DECODER.decode(text)
        if _SURROGATE_ESCAPE.search(text):
            return json.loads(
                re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(data, ensure_ascii=False))
            )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return data


def loads_lines(text: str) -> tuple[list[Any], list[str]]:
    """Parse JSON Lines. Give the values, and the lines that are broken."""
    values, broken = [], []
    for line in filter(str.strip, re.split("[\r\n]", text)):
        try:
            values.append(loads(line))
        except ValueError:
            broken.append(line)
    return values, broken


def loads_script(text: str) -> Any:
    """Parse JSON, or the first object or array that a script assigns and that is not empty.

    A value that only running the script would give is an :class:`Expression`.
    """
    with suppress(ValueError):
        return loads(text)
    return _first_literal(text)[0]


def loads_all(text: str) -> Iterator[Any]:
    """Parse objects that are written one after another."""
    try:
        blocks = loads(f"[{text}]")
    except ValueError:
        block, end = _first_literal(text)
        yield block
        while following := _ANOTHER.match(text, end):
            block, end = _literal_at(text, following.end())
            yield block
    else:
        yield from blocks


def _first_literal(text: str) -> tuple[Any, int]:
    start = len(text) - len(_WRAPPER.sub("", text))
    if text.startswith(("{", "["), start):
        return _literal_at(text, start)
    empty = None
    for match in _CANDIDATE.finditer(text):
        if match["quoted"]:
            inner, end = parse_literal(text, match.end())
            if not isinstance(inner, str):
                raise ValueError("its JSON is put together by the script")
            return loads(inner), end
        if match["assigned"]:
            # As in "dataLayer = []; dataLayer.push({...})".
            if (found := _literal_at(text, match.end()))[0]:
                return found
            empty = empty or found
    if empty:
        return empty
    if opening := _OPENING.search(text, start):
        return _literal_at(text, opening.start())
    raise ValueError("it holds no object or array")


def _literal_at(text: str, start: int) -> tuple[Any, int]:
    # Most scripts assign strict JSON, which is read many times faster.
    with suppress(ValueError, RecursionError):
        data, end = _DECODER.raw_decode(text, start)
        return loads(text[start:end]) if _SURROGATE_ESCAPE.search(text, start, end) else data, end
    return parse_literal(text, start)


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the plain values in JSON, with the keys and indexes that lead to each."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if len(path) < _DEEPEST_PATH:
                yield from leaves(value, (*path, key))
    elif data is not None and not isinstance(data, Expression):
        yield path, data


def jmespath_of(path: Path, spread: int | None = None) -> str:
    """Write a path as JMESPath, with the index at ``spread`` opened to the whole list."""
    steps = (
        ("[]" if place == spread else f"[{key}]")
        if isinstance(key, int)
        else f".{key if re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]*', key) else json.dumps(key)}"
        for place, key in enumerate(path)
    )
    return "".join(steps).removeprefix(".") or "@"


def is_entry(key: str | int) -> bool:
    """Tell whether a key numbers one of many: an index, or an id that serves as a key."""
    return isinstance(key, int) or bool(re.search(r"^\d+$|\d{3}", key))


def to_every_entry(path: Path) -> str:
    """
    >>> to_every_entry(("shops", 2, "items", "4711"))
    'shops[].items.*[]'
    """
    steps = (
        "[]" if isinstance(key, int) else ".*[]" if is_entry(key) else f".{jmespath_of((key,))}"
        for key in path
    )
    return "".join(steps).removeprefix(".") or "@"


def by_sibling(data: Any, path: Path) -> Iterator[tuple[str, str, str]]:
    """Write a path with its last index as a filter. Yield each with the key and text it tests.

    >>> next(by_sibling([{"is": "Brand", "value": "Hay"}], (0, "value")))
    ('[?is == `"Brand"`] | [0].value', 'is', 'Brand')
    """
    for place in [at for at, key in enumerate(path[:-1]) if isinstance(key, int)][-1:]:
        entry = reduce(getitem, path[: place + 1], data)
        for key, text in entry.items() if isinstance(entry, dict) else ():
            if isinstance(text, str) and key != path[place + 1]:
                test = f"{jmespath_of((key,))} == `{json.dumps(text).replace('`', _BACKTICK)}`"
                start = jmespath_of(path[:place]).removeprefix("@")
                yield f"{start}[?{test}] | {jmespath_of((0, *path[place + 1 :]))}", key, text


def expressions(path: Path, *, is_list: bool) -> list[str]:
    indexes = [place for place, key in enumerate(path) if isinstance(key, int) and is_list]
    return [jmespath_of(path, spread) for spread in indexes[:-3:-1]] + [jmespath_of(path)]
