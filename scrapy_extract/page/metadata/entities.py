"""A page's schema.org entities, listed by type, with their references followed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from scrapy_extract.record import as_list

# References form a graph, and following all of them would never end.
_MAX_HOPS = 3
#: The values that are walked in the entities which one entity refers to.
_MAX_LINKED = 600
#: The different entities under one ``@id`` that a further one is compared with.
_NAMESAKES_COMPARED = 20

Entity = dict[str, Any]


def by_type(blocks: list[Any], base_url: str) -> dict[str, list[Entity]]:
    """List every entity under each of its short types, the page's main entity first."""
    graph = _Graph(list(_entities(blocks)), base_url)
    names: dict[str, str] = {}
    listed: dict[str, list[Entity]] = defaultdict(list)
    mains = graph.main_entities(blocks)
    for entity in sorted(graph.entities, key=lambda entity: id(entity) not in mains):
        if types := _short_types(entity):
            resolved = graph.resolved(entity)
            for key, name in types.items():
                # "Product" is the likelier spelling than "product" or "PRODUCT".
                names[key] = max(names.get(key, ""), name, key=_spelling_rank)
                listed[key].append(resolved)
    return {names[key]: own for key, own in listed.items()}


def _spelling_rank(name: str) -> tuple[bool, bool, bool]:
    return bool(name), name[:1].isupper(), not name.isupper()


def _short_types(entity: Entity) -> dict[str, str]:
    written = (name for name in as_list(entity.get("@type")) if isinstance(name, str))
    names = (re.split("[/#:]", name.rstrip("/"))[-1] for name in written)
    return {name.casefold(): name[:1].upper() + name[1:] for name in names if name}


def _entities(value: Any) -> Iterator[Entity]:
    """Yield every object, outermost first."""
    level = [value]
    while level:
        objects: list[Entity] = []
        while level:
            objects += [entry for entry in level if isinstance(entry, dict)]
            level = [entry for entries in level if isinstance(entries, list) for entry in entries]
        yield from objects
        level = [member for entity in objects for member in entity.values()]


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and "@id" in value and value.keys() <= {"@id", "@type", "id"}


def _agree(entity: Entity, other: Entity) -> bool:
    """Sites reuse one ``@id`` for different things, which must stay apart."""
    shared = (entity.keys() & other.keys()) - {"@id", "@context", "id"}
    return all(_is_same(entity[key], other[key]) for key in shared)


def _is_same(value: Any, other: Any) -> bool:
    is_linked = _is_reference(value) or _is_reference(other)
    if is_linked and isinstance(value, dict) and isinstance(other, dict):
        return value.get("@id") == other.get("@id")
    return bool(value == other)


class _Graph:
    def __init__(self, found: list[Entity], base_url: str) -> None:
        self._base_url = base_url
        self._by_id: dict[str, list[Entity]] = defaultdict(list)
        #: What each object became part of, by its ``id()``.
        self._merged: dict[int, Entity] = {}
        #: Each entity once, however often the page describes it.
        self.entities: list[Entity] = []
        for entity in found:
            if not (key := self._key(entity)):
                self.entities.append(entity)
            elif not _is_reference(entity):
                self._merge(entity, self._by_id[key])
        self._linked = 0

    def _key(self, entity: Entity) -> str:
        if isinstance(key := entity.get("@id"), str) and key:
            with suppress(ValueError):
                return key if key.startswith("http") else urljoin(self._base_url, key)
        return ""

    def _merge(self, entity: Entity, namesakes: list[Entity]) -> None:
        merged = next(
            (other for other in namesakes[:_NAMESAKES_COMPARED] if _agree(entity, other)), None
        )
        if merged is None:
            namesakes.append(merged := {})
            self.entities.append(merged)
        for key, value in entity.items():
            if key not in merged or _is_reference(merged[key]):
                merged[key] = value
        self._merged[id(entity)] = merged

    def _whole(self, entity: Entity) -> Entity:
        """Return all that is known of an entity. A shared ``@id`` refers to its first holder."""
        if id(entity) in self._merged or not _is_reference(entity):
            return self._merged.get(id(entity), entity)
        namesakes = self._by_id.get(self._key(entity), [])[:_NAMESAKES_COMPARED]
        return next((other for other in namesakes if _agree(entity, other)), entity)

    def main_entities(self, blocks: list[Any]) -> set[int]:
        outermost = [
            entry for block in blocks for entry in as_list(block) if isinstance(entry, dict)
        ]
        graphs = [entry for own in outermost for entry in as_list(own.get("@graph"))]
        outermost += [entry for entry in graphs if isinstance(entry, dict)]
        mains = (entry for holder in outermost for entry in as_list(holder.get("mainEntity")))
        return {id(self._whole(entry)) for entry in mains if isinstance(entry, dict)}

    def resolved(self, entity: Entity) -> Entity:
        self._linked = 0
        return self._resolve_members(entity, (id(entity),)) if self._by_id else entity

    def _resolve(self, value: Any, trail: tuple[int, ...]) -> Any:
        if not isinstance(value, list | dict):
            return value
        if len(trail) > 1:
            self._linked += len(value)
            if self._linked > _MAX_LINKED:
                return value
        if isinstance(value, list):
            return [self._resolve(entry, trail) for entry in value]
        whole = self._whole(value)
        if whole is not value and id(whole) not in trail and len(trail) <= _MAX_HOPS:
            return self._resolve_members(whole, (*trail, id(whole)))
        return self._resolve_members(value, trail)

    def _resolve_members(self, entity: Entity, trail: tuple[int, ...]) -> Entity:
        return {name: self._resolve(member, trail) for name, member in entity.items()}
