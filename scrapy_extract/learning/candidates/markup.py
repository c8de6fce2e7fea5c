"""The selectors that could lead from a record to where its value stands."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from lxml import etree

from scrapy_extract.learning.candidates.anchors import Anchors, Way, up_to
from scrapy_extract.learning.candidates.names import (
    css_tag,
    tag_of,
)
from scrapy_extract.page.index import Occurrence, PageIndex, TextNode
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.matching import ExampleValue

#: A cost, and the keys of a field that say where to look.
Route = tuple[float, dict[str, Any]]


class Router:
    """Proposes routes for one field on one page. Whether they work is found by trying them."""

    def __init__(self, sample: PageIndex, field: str, avoid: frozenset[str]) -> None:
        self._sample = sample
        self._anchors = Anchors(sample, field, avoid)

    def routes(self, spot: Occurrence, scope: Element, wanted: ExampleValue) -> Iterator[Route]:
        if spot.element is scope or scope in spot.element.iterancestors():
            yield from self._inside(spot, scope, wanted)
            yield from self._by_column(spot, scope, wanted)
        else:
            yield from self._from_later_sibling(spot, scope, wanted)
            yield from self._outside(spot, scope)

    def _inside(self, spot: Occurrence, scope: Element, wanted: ExampleValue) -> Iterator[Route]:
        if spot.attribute:
            extra = (
                1.7
                if spot.element.tag == "meta"
                else 0
                if spot.attribute in ("href", "src", "datetime", "content")
                else 1.2
            )
            for cost, selector in (
                *self._anchors.by_name(spot.element, scope),
                *self._anchors.by_label(spot.element, scope),
                *self._anchors.by_own_text(spot.element),
            ):
                yield (
                    cost + extra,
                    _located(selector) | {"type": "attribute", "attribute": spot.attribute},
                )
            return
        size = self._sample.size(spot.element)
        for height, element in enumerate(islice(up_to(spot.element, scope), 5)):
            grown = self._sample.size(element) - size
            if grown > 400 or element.tag in ("html", "body", "head"):
                break
            extra = 0.02 * height + (0 if not grown else 2.0 if spot.is_whole else 0.5)
            for cost, selector in (
                *self._anchors.by_name(element, scope),
                *self._anchors.by_label(element, scope),
            ):
                yield cost + extra, _located(selector)
            if (grown or not spot.is_whole) and element is not scope:
                yield from (
                    (cost + extra, _located(selector))
                    for cost, selector in self._anchors.by_opening(element, wanted)
                )
        if spot.node:
            yield from (
                (cost, _located(selector))
                for cost, selector in self._anchors.to_text_node(spot.node, scope, wanted)
            )

    def _by_column(self, spot: Occurrence, scope: Element, wanted: ExampleValue) -> Iterator[Route]:
        table = next(scope.iterancestors("table"), None) if scope.tag == "tr" else None
        if table is None:
            return
        grid = self._sample.page.table(table)
        holders = set(up_to(spot.element, scope))
        for index, cell in enumerate(grid.rows.get(scope, ())):
            if (
                cell in holders
                and cell is not None
                and grid.labels[index]
                and self._anchors.label_cost(grid.names[index][:40], table)
            ):
                for cost, route in self._inside(spot, cell, wanted):
                    yield (
                        0.6 + cost / 2 - 0.4 * ("selector" not in route),
                        {"column": grid.names[index], **route},
                    )
                return

    def _from_later_sibling(
        self, spot: Occurrence, scope: Element, wanted: ExampleValue
    ) -> Iterator[Route]:
        holders = set(up_to(spot.element, None))
        between: list[Element] = []
        for sibling in islice(scope.itersiblings(etree.Element), 12):
            between.append(sibling)
            if sibling in holders:
                sources = [
                    (name.cost / 4, f"+ {name.css}") for name in self._anchors.names(sibling)[:3]
                ]
                if len(between) > 1:
                    sources.append(
                        (1 + len(between) / 4, " ".join(f"+ {css_tag(step)}" for step in between))
                    )
                for cost, route in self._inside(spot, sibling, wanted):
                    yield from (
                        (cost + extra + 0.3, {"source": source, **route})
                        for extra, source in sources
                    )

    def _outside(self, spot: Occurrence, scope: Element) -> Iterator[Route]:
        """Reach a heading above the record, a sibling before it, or a loose text beside it."""
        reading = {"type": "attribute", "attribute": spot.attribute} if spot.attribute else {}
        holders = list(up_to(spot.element, None))
        height, ours = next(
            (height, outer)
            for height, outer in enumerate(up_to(scope, None))
            if outer.getparent() in holders or outer.getparent() is None
        )
        up, shared = "../" * height, ours.getparent()
        cost = 2.0 + 0.2 * height + bool(spot.attribute) + 0.2 * (height > 3)
        if shared is spot.element:
            if spot.node:
                yield from (
                    (cost + extra, {"selector": f"{up or './'}{step}"})
                    for extra, step in self._sibling_text(spot.node, ours)
                )
            else:
                yield cost + 0.5, {"selector": f"{up}..", **reading}
            return
        theirs = holders[holders.index(shared) - 1] if shared is not None else spot.element
        is_before = self._sample.tree.order[theirs] < self._sample.tree.order[ours]
        if not is_before and not height:
            # That is for "source", which never reaches into the next record.
            return
        axis = "preceding-sibling::" if is_before else "following-sibling::"
        if not is_before and next(ours.itersiblings(etree.Element)) is theirs:
            axis += "*[1]/self::"
        inner = (
            [(0.0, "")]
            if theirs is spot.element
            else [
                (name.cost / 5, f"//{name.xpath}") for name in self._anchors.names(spot.element)[:2]
            ]
        )
        if (
            theirs is not spot.element
            and not spot.attribute
            and self._sample.size(theirs) == self._sample.size(spot.element)
        ):
            inner.append((0.1, ""))
        for extra, step in inner:
            tests = [(name.cost / 4, name.xpath) for name in self._anchors.names(theirs)[:3]]
            tests += [(0.8, f"{tag_of(theirs)}[.{step}]")] if step else []
            for name_cost, test in tests:
                yield (
                    cost + extra + name_cost + (not is_before),
                    {"selector": f"{up or './'}{axis}{test}[1]{step}", **reading},
                )
        for element in holders[:3]:
            if element is shared or (reading and element is not spot.element):
                break
            for name in self._anchors.names(element)[:2]:
                if is_before:
                    yield (
                        2.9 + name.cost / 2,
                        {"selector": f"./preceding::{name.xpath}[1]", **reading},
                    )
                yield cost + 0.8 + name.cost / 2, {"selector": f"{up}..//{name.xpath}", **reading}

    def _sibling_text(self, node: TextNode, element: Element) -> Iterator[Way]:
        first, end = self._sample.extents[element]
        for axis, others in (
            ("following", self._sample.nodes[end : end + 30]),
            ("preceding", self._sample.nodes[max(first - 30, 0) : first][::-1]),
        ):
            siblings = [other for other in others if other.parent is node.parent]
            if node in siblings:
                place = siblings.index(node) + 1
                yield 0.5 * place, f"{axis}-sibling::text()[normalize-space()][{place}]"


def _located(selector: str) -> dict[str, Any]:
    return {"selector": selector} if selector else {}
