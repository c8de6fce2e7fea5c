"""The ``metadata`` view: JSON-LD, microdata and OpenGraph in one shape."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from scrapy_extract.page.jsontext import SCRIPT_END, Path, loads, loads_script
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element

_ENTITY = re.compile(r"&(?:#\d+|#[xX][0-9a-fA-F]+|[A-Za-z][A-Za-z0-9]+);")
_SCHEMA_PREFIX = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)")
_OPENGRAPH = ("og:", "product:", "article:", "book:", "profile:", "music:", "video:")
# References form a graph, and following all of them would never end.
_MAX_HOPS = 3
_MAX_LINKED = 200
_MAX_DEPTH = 100

Entity = dict[str, Any]
#: Entities that describe the site or a detail, and not the page's subject.
_BACKGROUND_TYPES = frozenset(
    """WebSite Organization NewsMediaOrganization BreadcrumbList ListItem ImageObject
    VideoObject Review Comment SiteNavigationElement""".split()
)


def metadata(root: Element, base_url: str, rejects: list[Reject]) -> dict[str, Any]:
    return _by_type(root, [*_json_ld(root, rejects), *_microdata(root, base_url, rejects)])


def separate_metadata(root: Element) -> dict[str, Any]:
    """Leave out microdata, which only marks up the text that the page shows."""
    return _by_type(root, list(_json_ld(root, [])))


def _by_type(root: Element, blocks: list[Any]) -> dict[str, Any]:
    entities = list(_entities(blocks))
    by_id: dict[str, Entity] = {}
    for entity in entities:
        if isinstance(key := entity.get("@id"), str) and not _is_reference(entity):
            by_id[key] = by_id.get(key, {}) | {
                k: v for k, v in entity.items() if k not in by_id.get(key, {})
            }
    view: dict[str, Any] = defaultdict(list)
    listed = set()
    for entity in entities:
        key = entity.get("@id")
        if isinstance(key, str) and key in by_id and _agree(entity, by_id[key]):
            if key in listed:
                continue
            listed.add(key)
            entity = by_id[key]
        if types := [name for name in _listed(entity.get("@type")) if isinstance(name, str)]:
            resolved = _Resolver(by_id).resolve(entity, (key,))
            for name in dict.fromkeys(re.split("[/#:]", name.rstrip("/"))[-1] for name in types):
                view[name].append(resolved)
    return {**view, "opengraph": _opengraph(root)}


def _agree(entity: Entity, merged: Entity) -> bool:
    """Sites reuse one @id for different things, which must stay apart."""
    return all(
        entity[key] == merged[key]
        for key in ("@type", "name", "sku")
        if key in entity and key in merged
    )


def _json_ld(root: Element, rejects: list[Reject]) -> Iterator[Any]:
    for script in root.iter("script"):
        text = script.text or ""
        if "ld+json" in script.get("type", "").lower() and text.strip():
            try:
                yield _tidied(_parse_block(text))
            except ValueError as error:
                rejects.append(
                    Reject(
                        "value",
                        f"a JSON-LD block is broken: {error}"[:200],
                        text[:1000],
                        "metadata",
                    )
                )


def _parse_block(text: str) -> Any:
    if re.match(r"[\s\[{]*&(?:quot|#34);", text):
        text = html.unescape(text)
    try:
        # As a list, so that objects written one after another are all read.
        return loads(f"[{text}]")
    except ValueError:
        import chompjs

        several = (
            list(chompjs.parse_js_objects(text + SCRIPT_END, loader=loads))
            if re.search(r"\}\s*\{", text)
            else []
        )
        first = loads_script(text)
        return several if several[:1] == [first] else first


def _tidied(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    if isinstance(value, str):
        return _unescaped(value).strip()
    if isinstance(value, list):
        return [_tidied(entry, depth + 1) for entry in value]
    if isinstance(value, dict):
        if "@value" in value:
            return _tidied(value["@value"], depth + 1)
        return {
            _SCHEMA_PREFIX.sub("", key): _tidied(entry, depth + 1) for key, entry in value.items()
        }
    return value


def _unescaped(text: str) -> str:
    # Sites escape up to three times. Only whole entities count: "?a=1&copy=2" is a URL.
    for _ in range(3 if "&" in text else 0):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text


def _microdata(root: Element, base_url: str, rejects: list[Reject]) -> list[Any]:
    if not root.xpath("boolean(//@itemscope)"):
        return []
    from extruct.w3cmicrodata import MicrodataExtractor

    try:
        return [
            _as_json_ld(item)
            for item in MicrodataExtractor().extract_items(deepcopy(root), base_url)
        ]
    except (ValueError, RecursionError) as error:
        rejects.append(Reject("value", f"the microdata is broken: {error}", None, "metadata"))
        return []


def _as_json_ld(item: Any) -> Any:
    if isinstance(item, list):
        return [_as_json_ld(entry) for entry in item]
    if not isinstance(item, dict):
        return item.strip() if isinstance(item, str) else item
    entity = {f"@{key}": item[key] for key in ("type", "id") if key in item}
    if "properties" not in item:
        return entity | {"name": item.get("value")}
    return entity | {
        _SCHEMA_PREFIX.sub("", key): _as_json_ld(value) for key, value in item["properties"].items()
    }


def _opengraph(root: Element) -> dict[str, str]:
    found: dict[str, str] = {}
    for meta in root.iter("meta"):
        name = (meta.get("property") or meta.get("name") or "").strip().lower()
        if name.startswith(_OPENGRAPH) and (content := meta.get("content", "").strip()):
            found.setdefault(name.removeprefix("og:"), content)
    return found


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entities(value: Any) -> Iterator[Entity]:
    """Yield every object, outermost first, so that a page's main entity leads its type."""
    level = [value]
    while level:
        objects: list[Entity] = []
        while level:
            objects += [entry for entry in level if isinstance(entry, dict)]
            level = [entry for entries in level if isinstance(entries, list) for entry in entries]
        yield from objects
        level = [member for entity in objects for member in entity.values()]


def _is_reference(entity: Entity) -> bool:
    return isinstance(entity.get("@id"), str) and entity.keys() <= {"@id", "@type"}


class _Resolver:
    def __init__(self, by_id: dict[str, Entity]) -> None:
        self._by_id = by_id
        self._linked = 0

    def resolve(self, value: Any, trail: tuple[Any, ...]) -> Any:
        if isinstance(value, list):
            return [self.resolve(entry, trail) for entry in value]
        if not isinstance(value, dict):
            return value
        key = value.get("@id")
        if (
            isinstance(key, str)
            and key in self._by_id
            and key not in trail
            and _agree(value, self._by_id[key])
        ):
            self._linked += len(trail) > 1
            if len(trail) == 1 or (len(trail) <= _MAX_HOPS and self._linked <= _MAX_LINKED):
                value, trail = self._by_id[key] | value, (*trail, key)
        return {name: self.resolve(member, trail) for name, member in value.items()}


def is_subject(path: Path) -> bool:
    """Tell whether a path in the metadata is about the page's own record."""
    is_later = any(isinstance(key, int) and key for key in path[2:])
    return path[0] not in _BACKGROUND_TYPES and not is_later
