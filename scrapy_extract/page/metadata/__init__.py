"""The ``metadata`` view: JSON-LD, microdata and OpenGraph in one shape."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from scrapy_extract.page.javascript import Expression
from scrapy_extract.page.jsontext import Path, leaves, loads_all
from scrapy_extract.page.metadata.entities import by_type
from scrapy_extract.page.metadata.microdata import SCHEMA_PREFIX, microdata
from scrapy_extract.record import Origin, Reject
from scrapy_extract.selectors.text import Element

_ENTITY = re.compile(r"&(?:#\d+|#[xX][0-9a-fA-F]+|[A-Za-z][A-Za-z0-9]+);")
_OPENGRAPH = ("og:", "product:", "article:", "book:", "profile:", "music:", "video:")
#: The keys under which JSON-LD wraps a plain value or a list.
_WRAPPERS = ("@value", "@list", "@set")
_KEYWORDS = ("@type", "@id", "@graph", *_WRAPPERS)
#: schema.org's own context lets a page leave out the "@" of these.
_ALIASES = {"type": "@type", "id": "@id"}
_MAX_DEPTH = 100

#: Entities that describe the site or a detail, and not the page's subject.
_BACKGROUND_TYPES = frozenset(
    """WebSite Organization NewsMediaOrganization BreadcrumbList ListItem ImageObject
    VideoObject Review Comment SiteNavigationElement""".split()
)


class _Types(dict[str, Any]):
    """JMESPath looks a name up with ``get``, which here takes a type in any letter case."""

    def get(self, name: str, default: Any = None) -> Any:
        alike = (own for key, own in self.items() if key.casefold() == name.casefold())
        return self[name] if name in self else next(alike, default)


class _OpenGraph(dict[str, str]):
    """The first value of each name, as the protocol prefers."""

    repeats: dict[str, list[str]]


def metadata(root: Element, origin: Origin, rejects: list[Reject]) -> dict[str, Any]:
    items, is_whole = microdata(root, origin, _MAX_DEPTH // 2)
    if not is_whole:
        rejects.append(_reject("the microdata is nested too deeply, and is not whole"))
    blocks = [*_json_ld(root, rejects), *items]
    return _view(root, blocks, origin.base_url)


def separate_metadata(root: Element, base_url: str) -> dict[str, Any]:
    """Leave out microdata, which only marks up the text that the page shows."""
    return _view(root, list(_json_ld(root, [])), base_url)


def _view(root: Element, blocks: list[Any], base_url: str) -> dict[str, Any]:
    metas = metas_of(root).items()
    repeats = {name.removeprefix("og:"): own for name, own in metas if name.startswith(_OPENGRAPH)}
    firsts = _OpenGraph({name: contents[0] for name, contents in repeats.items()})
    firsts.repeats = repeats
    return _Types(by_type(blocks, base_url), opengraph=firsts)


def with_repeats(data: Any) -> Any:
    """Return a view, or its OpenGraph part, with a list of values for each OpenGraph name."""
    if isinstance(data, _Types):
        return _Types(data, opengraph=with_repeats(data["opengraph"]))
    return data.repeats if isinstance(data, _OpenGraph) else data


def _reject(reason: str, raw: str | None = None) -> Reject:
    return Reject("value", reason[:200], raw, "metadata")


def _json_ld(root: Element, rejects: list[Reject]) -> Iterator[Any]:
    for script in root.iter("script"):
        # The type comes first, as merely reading another script's text may take long.
        text = script.text if "ld+json" in script.get("type", "").lower() else None
        if not text or text.isspace():
            continue
        if re.match(r"[\s\[{]*&(?:quot|#34);", text):
            text = html.unescape(text)
        try:
            for block in loads_all(text):
                yield _tidied(block, _ALIASES, rejects)
        except ValueError as error:
            rejects.append(_reject(f"a JSON-LD block is broken: {error}", text[:1000]))


def _tidied(value: Any, aliases: dict[str, str], rejects: list[Reject], depth: int = 0) -> Any:
    """Write JSON-LD's several ways to say a thing in one way."""
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    if isinstance(value, str):
        return _unescaped(value).strip()
    if isinstance(value, list):
        return [_tidied(entry, aliases, rejects, depth + 1) for entry in value]
    if isinstance(value, Expression):
        rejects.append(_reject("a value in JSON-LD is not JSON", value.source))
        return None
    if not isinstance(value, dict):
        return value
    if "@context" in value:
        declared = (leaf for leaf in leaves(value["@context"]) if leaf[0])
        aliases = aliases | {str(path[-1]): it for path, it in declared if it in _KEYWORDS}
    for alias in aliases.keys() & value.keys():
        # A "type" that begins in lower case, and an "id" that is a number, are properties.
        if alias not in _ALIASES or re.match(r"[\[']*[A-Z#/]|\w+:", str(value[alias])):
            value = {aliases[alias]: value[alias]} | value
    for wrapper in filter(value.__contains__, _WRAPPERS):
        return _tidied(value[wrapper], aliases, rejects, depth + 1)
    return {
        SCHEMA_PREFIX.sub("", key): _tidied(entry, aliases, rejects, depth + 1)
        for key, entry in value.items()
    }


def _unescaped(text: str) -> str:
    # Sites escape up to three times. Only whole entities count: "?a=1&copy=2" is a URL.
    for _ in range(3 if "&" in text else 0):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text


def metas_of(root: Element) -> dict[str, list[str]]:
    """Map each name that a ``<meta>`` has, in lower case, to the contents given under it."""
    found = defaultdict(list)
    for meta in root.iter("meta"):
        if content := meta.get("content", "").strip():
            names = (meta.get(key, "").strip().lower() for key in ("property", "name", "itemprop"))
            for name in filter(None, dict.fromkeys(names)):
                found[name].append(content)
    return dict(found)


def stated_currencies(view: dict[str, Any]) -> set[str]:
    """Return the currency codes in a page's metadata."""
    offers = (entity for own in view.values() if isinstance(own, list) for entity in own)
    codes = [offer.get("priceCurrency") for offer in offers]
    codes += [it for name, it in view["opengraph"].items() if name.endswith("price:currency")]
    return {code.upper() for code in codes if isinstance(code, str)}


def is_subject(path: Path) -> bool:
    """Tell whether a path in the metadata is about the page's own record."""
    is_later = any(isinstance(key, int) and key for key in path[2:])
    return path[0] not in _BACKGROUND_TYPES and not is_later
