"""Narrowing what a selector has matched, by ``struck`` and ``exclude``, or widening it."""

import operator
from collections.abc import Iterable
from typing import Any

from lxml import etree

from scrapy_extract.page.metadata import with_repeats
from scrapy_extract.page.parse import without_parts
from scrapy_extract.selectors.select import Scopes, Selector
from scrapy_extract.selectors.text import Element, is_struck, strikes_out, text_of
from scrapy_extract.selectors.tree import Tree


def with_strike(nodes: list[Any], *, struck: bool) -> list[Any]:
    """Keep the struck-out elements among these and inside them, or else those with live text."""
    if not struck:
        return [node for node in nodes if not etree.iselement(node) or not _is_all_struck(node)]
    return [
        inner
        for node in filter(etree.iselement, nodes)
        for inner in ([node] if is_struck(node) else filter(strikes_out, node.iter(etree.Element)))
    ]


def _is_all_struck(element: Element) -> bool:
    return is_struck(element) or (
        len(element) > 0 and not text_of(element, strikes_out) and bool(text_of(element))
    )


def without_excluded(nodes: list[Any], selectors: Iterable[Selector], tree: Tree) -> list[Any]:
    """Replace each element by a copy without the parts that these selectors find in it."""
    parts: dict[Element, set[Element]] = {node: set() for node in nodes if etree.iselement(node)}
    scopes = Scopes(list(parts), tree)
    for selector in selectors if parts else ():
        for own, found in zip(parts.values(), selector.elements(scopes), strict=True):
            own.update(found)
    return [without_parts(node, parts[node]) if etree.iselement(node) else node for node in nodes]


def with_repeated_tags(
    groups: list[list[Any]], selector: Selector, scopes: Scopes
) -> list[list[Any]]:
    """Where a selector has found an OpenGraph tag's first value, give all its values."""
    repeats = list(map(with_repeats, scopes.nodes))
    if all(map(operator.is_, repeats, scopes.nodes)):
        return groups
    longer = selector.all(Scopes(repeats, scopes.tree))
    return [more if more[:1] == own else own for own, more in zip(groups, longer, strict=True)]
