"""JSON as pages really hold it: in a response, in a script, or as Next.js and Nuxt embed it."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from scrapy_extract.page.javascript import Expression, evaluated, finite, parse_literal
from scrapy_extract.selectors.text import Element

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
        for key, value in _entries(data):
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


_NEXT_CHUNK = re.compile(r'\s*self\.__next_f\.push\(\[1,\s*(?=")')
#: A row of the App Router's stream. A long text gives its length in bytes, and ends no line.
_NEXT_ROW = re.compile(rb"\s*([0-9a-f]*):(?:T([0-9a-f]{1,8}),|(.*))|.+|\n")
_NEXT_REFERENCE = re.compile(r"\$[L@]?([0-9a-f]+(?::.*)?)")
#: References may form a circle.
_MOST_STEPS = 50
_NUXT_CALL = re.compile(r"\s*window\.__NUXT__\s*=\s*\(function\(([\w$,\s]*)\)\s*\{")
_NUXT_RETURN = re.compile(r"\breturn\s*(?=\{)")
_NUXT_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef")


def framework_data(root: Element, *, linked: bool = False) -> Iterator[Any]:
    """Yield what Next.js and Nuxt embed. ``linked`` follows the App Router's references."""
    chunks = []
    for script in root.iter("script"):
        text, name = script.text or "", script.get("id")
        with suppress(ValueError, RecursionError):
            if name == "__NEXT_DATA__":
                yield loads(text)
            elif name == "__NUXT_DATA__":
                yield _unflattened(loads(text))
            elif chunk := _NEXT_CHUNK.match(text):
                chunks.append(parse_literal(text, chunk.end())[0])
            elif call := _NUXT_CALL.match(text):
                yield _called(text, call)
            elif text.lstrip().startswith("window.__NUXT__"):
                yield loads_script(text)
    # The App Router's stream is cut into chunks at any place.
    rows = dict(_next_rows("".join(map(str, chunks)).encode()))
    if linked:
        _link(rows)
    yield from (row for row in rows.values() if isinstance(row, dict | list))


def _next_rows(stream: bytes) -> Iterator[tuple[str, Any]]:
    start = 0
    while row := _NEXT_ROW.match(stream, start):
        start = row.end() + int(row[2] or "0", 16)
        if row[2]:
            # A text is no reference, so it gets the escape that JSON's strings have.
            text = stream[row.end() : start].decode(errors="replace")
            yield row[1].decode(), f"${text}" if text.startswith("$") else text
        elif row[3] and row[3][:1] in b'[{"':
            yield row[1].decode(), script_data(row[3].decode(errors="replace"))


def _referred(rows: dict[str, Any], written: Any) -> Any:
    """Return what a value such as "$1f" or "$5:props:price" refers to. "$$" is a plain "$"."""
    value, path = written, list[str]()
    for _ in range(_MOST_STEPS):
        if isinstance(value, str) and value.startswith("$"):
            if not (reference := _NEXT_REFERENCE.fullmatch(value)):
                return value[1:] if value.startswith("$$") and not path else None
            value, path = rows, reference[1].split(":") + path
        elif not path:
            return value
        try:
            # A React element is written as a list, whose fourth entry is its "props".
            key = path.pop(0)
            value = value[int(key.replace("props", "3")) if isinstance(value, list) else key]
        except (LookupError, TypeError, ValueError):
            break
    return None


def _link(rows: dict[str, Any]) -> None:
    links = [
        (holder, key, _referred(rows, entry))
        for holder in _containers([*rows.values()])
        for key, entry in _entries(holder)
        if isinstance(entry, str) and entry.startswith("$")
    ]
    for holder, key, value in links:
        holder[key] = value


def script_data(text: str) -> Any:
    """Return the data that a script holds, or None."""
    with suppress(ValueError):
        return loads_script(text)
    return None


def objects_in(data: Any) -> Iterator[dict[str, Any]]:
    """Yield each object once, outermost first."""
    return (value for value in _containers(data) if isinstance(value, dict))


def _containers(data: Any) -> Iterator[Any]:
    queue, seen = deque([data]), set()
    while queue:
        value = queue.popleft()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            queue.extend(value.values() if isinstance(value, dict) else value)
            yield value


def _entries(holder: dict[str, Any] | list[Any]) -> Iterable[tuple[Any, Any]]:
    return holder.items() if isinstance(holder, dict) else enumerate(holder)


def _unflattened(table: Any) -> Any:
    """Nuxt 3 writes one list of values, in which objects hold the places of their members.

    >>> _unflattened([["Reactive", 1], {"price": 2, "sizes": 3}, 4.5, [2]])
    {'price': 4.5, 'sizes': [4.5]}
    """
    if not isinstance(table, list):
        return None
    values: list[Any] = [
        type(entry)() if isinstance(entry, dict | list) else entry for entry in table
    ]

    def at(place: Any) -> Any:
        if not isinstance(place, int) or not 0 <= place < len(table):
            return None
        entry = table[place]
        is_wrapper = isinstance(entry, list) and len(entry) == 2 and entry[0] in _NUXT_WRAPPERS
        return at(entry[1]) if is_wrapper else values[place]

    for entry, value in zip(table, values, strict=True):
        if isinstance(entry, dict):
            value.update((key, at(place)) for key, place in entry.items())
        elif isinstance(entry, list):
            value.extend(map(at, entry))
    return at(0)


def _called(text: str, call: re.Match[str]) -> Any:
    """Nuxt 2 writes a function that returns the data, and passes it the values that recur."""
    if not (returned := _NUXT_RETURN.search(text, call.end())):
        return None
    data, end = parse_literal(text, returned.end())
    listed = text[end:].partition("(")[2].rstrip("; \n").removesuffix(")").removesuffix(")")
    names = [name.strip() for name in call[1].split(",")]
    arguments = dict(zip(names, parse_literal(f"[{listed}]")[0], strict=False))
    return evaluated(data, lambda name: arguments.get(name.source))
