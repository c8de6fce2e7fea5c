"""Moving through a document, many elements at a time.

Every move remembers where it has been, which keeps it linear where the same
selector translated to XPath is quadratic.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, count, filterfalse, islice
from typing import Any

from lxml import etree

from scrapy_extract.selectors.text import Element, is_unseen


class Tree:
    """What is worked out once about a document and shared by its selectors."""

    def __init__(self, root: Element, *, is_xml: bool = False) -> None:
        self.root = root
        self.is_xml = is_xml
        #: Keeps visited nodes alive: lxml builds a new Python object for a node that nobody holds.
        self.held: set[Element | None] = set()
        self._positions: dict[tuple[bool, bool], dict[Element, int]] = defaultdict(dict)
        self._grouped: dict[tuple[bool, bool], tuple[list[Element], dict[int, list[Element]]]] = {}
        self._tagged: dict[tuple[Element, str | None], list[Element]] = {}
        self._classed: dict[tuple[Element, str | None], dict[str | None, list[Element]]] = {}

    def tags(self, name: str) -> tuple[str, ...]:
        """Return the tags that a lower-case name in a selector stands for."""
        return tuple(self._xml_names.get(name, ())) if self.is_xml else (name,)

    def tagged(self, top: Element, name: str | None) -> list[Element]:
        """List ``top`` and its descendants that have this name, or any."""
        if (top, name) not in self._tagged:
            tags = self.tags(name) if name else (etree.Element,)
            # The usual base selector of a page with one record needs no walk.
            is_root = name == "html" and top is self.root and not self.is_xml
            self._tagged[top, name] = [top] if is_root else list(top.iter(*tags)) if tags else []
        return self._tagged[top, name]

    def classed(self, top: Element, name: str | None, token: str) -> list[Element]:
        """List those of :meth:`tagged` that have the class ``token``."""
        if (top, name) not in self._classed:
            by_classes = self._classed[top, name] = defaultdict(list)
            for element in self.tagged(top, name):
                by_classes[element.get("class")].append(element)
        index = self._classed[top, name]
        groups = [own for classes, own in index.items() if token in _tokens(classes)]
        if len(groups) == 1:
            return groups[0]
        wanted = set(chain(*groups))
        if not wanted:
            return []
        return [element for element in self.tagged(top, name) if element in wanted]

    def shown(self, matches: list[Any]) -> list[Any]:
        """Leave out the matches inside a ``<template>``, unless there are no others."""
        if not self._in_templates:
            return matches
        return [match for match in matches if match not in self._in_templates] or matches

    @cached_property
    def _in_templates(self) -> set[Element]:
        templates = () if self.is_xml else self.root.iter("template")
        return set(forward(filter(is_unseen, templates), " "))

    def positions(
        self, elements: list[Element], *, of_type: bool, from_end: bool
    ) -> dict[Element, int]:
        """Map elements to their place among their siblings, counted from 1."""
        known = self._positions[of_type, from_end]
        for element in filterfalse(known.__contains__, elements):
            parent = element.getparent()
            tag = str(element.tag) if of_type else etree.Element
            siblings = [element] if parent is None else parent.iterchildren(tag, reversed=from_end)
            known.update(zip(siblings, count(1)))
        return known

    def at_position(
        self, elements: list[Element], position: int, *, of_type: bool, from_end: bool
    ) -> list[Element]:
        """Keep those at one place among their siblings. A table's columns all ask of one list."""
        last, groups = self._grouped.get((of_type, from_end), (None, {}))
        if last is not elements:
            places = self.positions(elements, of_type=of_type, from_end=from_end)
            groups = defaultdict(list)
            for element in elements:
                groups[places[element]].append(element)
            self._grouped[of_type, from_end] = elements, groups
        return groups.get(position, [])

    @cached_property
    def order(self) -> dict[Element, int]:
        return {element: index for index, element in enumerate(self.tagged(self.root, None))}

    @cached_property
    def _xml_names(self) -> dict[str, set[str]]:
        written: dict[str, set[str]] = defaultdict(set)
        local: dict[str, set[str]] = defaultdict(set)
        for tag, prefix in {
            (str(element.tag), element.prefix) for element in self.root.iter(etree.Element)
        }:
            name = tag.rpartition("}")[2].lower()
            written[f"{prefix.lower()}:{name}" if prefix else name].add(tag)
            local[name].add(tag)
        # "link" means <atom:link> only in a document with no plain <link>.
        return local | written


@lru_cache(maxsize=4096)
def _tokens(classes: str | None) -> frozenset[str]:
    return frozenset((classes or "").split())


def previous_of(element: Element) -> Element | None:
    sibling = element.getprevious()
    while sibling is not None and not isinstance(sibling.tag, str):
        sibling = sibling.getprevious()
    return sibling


def links_back(elements: Iterable[Element], combinator: str) -> dict[Element, Element | None]:
    """Map each element to its parent or previous sibling; for " " and "~", those in turn too."""
    move: Callable[[Element], Element | None] = (
        etree._Element.getparent if combinator in " >" else previous_of
    )
    if combinator in ">+":
        return {element: move(element) for element in elements}
    links: dict[Element, Element | None] = {}
    for element in elements:
        node: Element | None = element
        while node is not None and node not in links:
            links[node] = move(node)
            node = links[node]
    return links


def preceded_by(
    elements: list[Element], combinator: str, keep: Callable[[list[Element]], list[Element]]
) -> list[Element]:
    """Keep the elements that ``combinator`` leads to from one that ``keep`` accepts."""
    links = links_back(elements, combinator)
    accepted = set(keep([node for node in dict.fromkeys(links.values()) if node is not None]))
    if combinator in ">+":
        return [element for element in elements if links[element] in accepted]
    answers: dict[Element | None, bool] = {None: False}
    answers.update((node, True) for node, link in links.items() if link in accepted)
    for element in elements:
        trail = []
        node: Element | None = element
        while node is not None and node not in answers:
            trail.append(node)
            node = links[node]
        for visited in trail:
            answers[visited] = answers[node]
    return [element for element in elements if answers[element]]


def forward(
    elements: Iterable[Element], combinator: str, stops: Container[Element] = ()
) -> list[Element]:
    """List all that ``combinator`` leads to from these elements. Siblings end at a stop."""
    reached: dict[Element, None] = {}
    for element in elements:
        if combinator == ">":
            reached.update(dict.fromkeys(element.iterchildren(etree.Element)))
        elif combinator == " ":
            if element not in reached:
                reached.update(dict.fromkeys(element.iterdescendants(etree.Element)))
        else:
            sibling = element.getnext()
            while sibling is not None and sibling not in reached and sibling not in stops:
                if isinstance(sibling.tag, str):
                    reached[sibling] = None
                    if combinator == "+":
                        break
                sibling = sibling.getnext()
    return list(reached)


def common_ancestor(elements: list[Element]) -> Element:
    """Return the lowest element that is, or holds, all of these."""
    path = [elements[0], *elements[0].iterancestors()]
    heights = {element: height for height, element in enumerate(path)}
    for element in elements:
        trail = []
        node: Element | None = element
        while node is not None and node not in heights:
            trail.append(node)
            node = node.getparent()
        for visited in trail:
            heights[visited] = len(path) - 1 if node is None else heights[node]
    return path[max(heights[element] for element in elements)]


def signature(element: Element) -> tuple[object, ...]:
    """Return the tags and classes of an element and of its nearest ancestors."""
    return tuple(
        (node.tag, node.get("class")) for node in (element, *islice(element.iterancestors(), 3))
    )


def up_to(element: Element, top: Element | None) -> Iterator[Element]:
    """Yield an element and its ancestors, ending with ``top``."""
    yield element
    if element is not top:
        for ancestor in element.iterancestors():
            yield ancestor
            if ancestor is top:
                return
