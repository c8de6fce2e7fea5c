"""JSON as pages really hold it."""

import json
import math
import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

Path = tuple[str | int, ...]

#: chompjs reads past the end of a text that is cut short, unless this stops it with an error.
SCRIPT_END = "\n;*/;;"

_DEEPEST_PATH = 12
_BACKTICK = r"\u0060"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_WRAPPER = re.compile(r"^(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)+")
_JSON_PARSE = re.compile(r"""JSON\.parse\(\s*(["'](?:[^\\]|\\.)*?["'])\s*\)""", re.DOTALL)
_ASSIGNED = re.compile(r"[=(]\s*(?=[{\[])")


def loads(text: str) -> Any:
    """Parse strict JSON into values that every feed can write: no NaN, no half characters."""
    try:
        data = json.loads(text, strict=False, parse_constant=lambda _: None, parse_float=_finite)
        if _SURROGATE_ESCAPE.search(text):
            return json.loads(
                re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(data, ensure_ascii=False))
            )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return data


def _finite(digits: str) -> float | None:
    return number if math.isfinite(number := float(digits)) else None


def loads_script(text: str) -> Any:
    """Parse JSON, or the first object or array that a script assigns."""
    try:
        return loads(text)
    except ValueError:
        import chompjs

    text = _WRAPPER.sub("", text)
    assigned = None if text.startswith(("{", "[")) else _ASSIGNED.search(text)
    quoted = _JSON_PARSE.search(text)
    if (
        quoted
        and not text.startswith(("{", "["))
        and (not assigned or quoted.start() < assigned.start())
    ):
        return loads(chompjs.parse_js_object(f"[{quoted[1]}]", loader=loads)[0])
    text = text[assigned.end() :] if assigned else text
    return chompjs.parse_js_object(text + SCRIPT_END, loader=loads)


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the plain values in JSON, with the keys and indexes that lead to each."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if len(path) < _DEEPEST_PATH:
                yield from leaves(value, (*path, key))
    elif data is not None:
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
