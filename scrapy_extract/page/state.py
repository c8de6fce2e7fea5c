"""The data that Next.js and Nuxt embed in a page, for its scripts to draw it from."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scrapy_extract.page.javascript import Expression, parse_literal
from scrapy_extract.page.jsontext import loads, loads_script
from scrapy_extract.selectors.text import Element

_NEXT_CHUNK = re.compile(r'\s*self\.__next_f\.push\(\[1,\s*(?=")')
_NEXT_ROW = re.compile(r"^[0-9a-f]+:(?=[\[{])(.*)", re.MULTILINE)
_NUXT_CALL = re.compile(r"\s*window\.__NUXT__\s*=\s*\(function\(([\w$,\s]*)\)\s*\{")
_NUXT_RETURN = re.compile(r"\breturn\s*(?=\{)")
_NUXT_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef")


def framework_data(root: Element) -> Iterator[Any]:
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
    # The App Router streams lines of JSON, cut into chunks at any place.
    yield from map(script_data, _NEXT_ROW.findall("".join(map(str, chunks))))


def script_data(text: str) -> Any:
    """Return the data that a script holds, or None."""
    with suppress(ValueError):
        return loads_script(text)
    return None


def objects_in(data: Any) -> Iterator[dict[str, Any]]:
    """Yield each object once, outermost first."""
    queue, seen = deque([data]), set()
    while queue:
        value = queue.popleft()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            queue.extend(value.values() if isinstance(value, dict) else value)
            if isinstance(value, dict):
                yield value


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

    def bound(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: bound(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return list(map(bound, value))
        return arguments.get(value.source) if isinstance(value, Expression) else value

    return bound(data)
