"""The selectors that could lead from a record to where its value stands."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from lxml import etree

from scrapy_extract.learning.names import (
    LABEL_TAGS,
    Name,
    css_tag,
    names,
    position,
    tag_of,
    words_of,
)
from scrapy_extract.learning.sample import Sample, Spot, TextNode
from scrapy_extract.learning.wanted import Wanted, loose
from scrapy_extract.selectors.text import BLOCKS, Element, text_of
from scrapy_extract.selectors.xpath import xpath_literal

#: A cost, and the keys of a field that say where to look.
Route = tuple[float, dict[str, Any]]
_Way = tuple[float, str]

_POSITION_COST = 1.6


class Router:
    """Proposes routes for one field on one page. Whether they work is found by trying them."""

    def __init__(self, sample: Sample, field: str, avoid: frozenset[str]) -> None:
        self._sample = sample
        self._field = field
        #: The examples' own values, which no selector may rest on.
        self._avoid = avoid
        self._known: dict[Element, list[Name]] = {}

    def routes(self, spot: Spot, scope: Element, wanted: Wanted) -> Iterator[Route]:
        if spot.element is scope or scope in spot.element.iterancestors():
            yield from self._inside(spot, scope, wanted)
            yield from self._by_column(spot, scope, wanted)
        else:
            yield from self._from_later_sibling(spot, scope, wanted)
            yield from self._outside(spot, scope)

    def _names(self, element: Element) -> list[Name]:
        if element not in self._known:
            self._known[element] = names(element, self._field, self._avoid)
        return self._known[element]

    def _best_names(self, element: Element, count: int) -> list[Name]:
        """The cheapest names, and the bare tag."""
        return [
            name
            for rank, name in enumerate(self._names(element))
            if rank < count or "[" not in name.xpath
        ]

    def _inside(self, spot: Spot, scope: Element, wanted: Wanted) -> Iterator[Route]:
        if spot.attribute:
            extra = (
                1.7
                if spot.element.tag == "meta"
                else 0
                if spot.attribute in ("href", "src", "datetime", "content")
                else 1.2
            )
            for cost, selector in (
                *self._by_name(spot.element, scope),
                *self._by_label(spot.element, scope),
                *self._by_own_text(spot.element),
            ):
                yield (
                    cost + extra,
                    _located(selector) | {"type": "attribute", "attribute": spot.attribute},
                )
            return
        size = self._sample.size(spot.element)
        for height, element in enumerate(islice(_up_to(spot.element, scope), 5)):
            grown = self._sample.size(element) - size
            if grown > 400 or element.tag in ("html", "body", "head"):
                break
            extra = 0.02 * height + (0 if not grown else 2.0 if spot.is_whole else 0.5)
            for cost, selector in (*self._by_name(element, scope), *self._by_label(element, scope)):
                yield cost + extra, _located(selector)
            if (grown or not spot.is_whole) and element is not scope:
                yield from (
                    (cost + extra, _located(selector))
                    for cost, selector in self._by_opening(element, wanted)
                )
        if spot.node:
            yield from (
                (cost, _located(selector))
                for cost, selector in self._to_text_node(spot.node, scope, wanted)
            )

    def _by_name(self, element: Element, scope: Element) -> Iterator[_Way]:
        if element is scope:
            yield 1.5, ""
            return
        own = self._best_names(element, 4)
        # A bare tag says little in a record, and nothing on a whole page.
        vague = 2.0 if scope.getparent() is None else -0.6
        for name in own:
            # An id belongs to one element, so in a list it is luck if every record has it.
            yield (
                name.cost + vague * (name.cost >= 2.4) + 1.5 * (vague < 0 and name.css[0] == "#"),
                name.css,
            )
        path, steps = position(element), 0.0
        for height, ancestor in enumerate(islice(_up_to(element, scope), 1, 9)):
            steps += _POSITION_COST if ":nth" in path.partition(" ")[0] else 0.25
            if ancestor is scope:
                yield 2.2 + steps, f"> {path}"
                if height == 0:
                    yield from ((name.cost + 0.3, f"> {name.css}") for name in own)
                    if element.getnext() is None:
                        yield 2.2 + steps, f"> {css_tag(element)}:last-child"
                break
            for outer in self._names(ancestor)[:3]:
                if outer.cost < 3 or height == 0 or scope.getparent() is not None:
                    base = outer.cost + 0.05 * height + max(vague, 0) * (outer.cost >= 2.9)
                    for name in own:
                        yield base + 0.1 + name.cost / 5, f"{outer.css} {name.css}"
                        if height == 0:
                            yield base + 0.15 + name.cost / 5, f"{outer.css} > {name.css}"
                    if outer.cost < 2.5 and vague > 0:
                        # Pages often hold a list twice, for wide and narrow screens.
                        yield from (
                            (base + 1.5, f"(.//{outer.xpath})[1]//{name.xpath}")
                            for name in own[-1:]
                        )
                    yield base + 0.9 + steps, f"{outer.css} > {path}"
            if (
                scope.getparent() is not None
                and ancestor.getparent() is scope
                and ":nth" in (cell := position(ancestor))
            ):
                yield from (
                    (2.2 + _POSITION_COST + name.cost / 10, f"> {cell} {name.css}") for name in own
                )
            path = f"{position(ancestor)} > {path}"
        if (before := _previous_element(element)) is not None:
            yield from (
                (name.cost + 1.2, f"{name.css} + {own[0].css}")
                for name in self._names(before)[:2]
                if name.cost < 2.5
            )

    def _by_label(self, element: Element, scope: Element) -> Iterator[_Way]:
        """Anchor on a label that stands just before the element, or before one that holds it."""
        for height, holder in enumerate(islice(_up_to(element, scope), 5)):
            if holder is scope:
                return
            for cost, to_holder in self._labelled(holder):
                # In a row, the cell before is another value.
                cost += 2.5 * (scope.tag == "tr" and holder.getparent() is scope and cost > 1.5)
                if not height:
                    yield cost, to_holder
                else:
                    yield from (
                        (cost + 0.15 * height + name.cost / 10, f"{to_holder}//{name.xpath}")
                        for name in self._best_names(element, 2)
                    )

    def _labelled(self, element: Element) -> Iterator[_Way]:
        first = self._sample.extents[element][0]
        if not first:
            return
        node, tag = self._sample.nodes[first - 1], tag_of(element)
        if node.parent is element.getparent():
            if cost := self._label_cost(node.text, node.parent):
                yield (
                    cost + 0.3,
                    f".//text()[normalize-space()={_xpath_text(_raw(node))}]/following-sibling::*[1][self::{tag}]",
                )
                if node.after is None:
                    yield (
                        cost + 0.4,
                        f".//{tag_of(node.parent)}[normalize-space(text())={_xpath_text(_raw(node))}]/{tag}",
                    )
            if any(map(str.isalnum, node.text)) or first < 2:
                return
            node = self._sample.nodes[first - 2]
        label = next(
            (
                outer
                for outer in _up_to(node.parent, None)
                if outer.getparent() is element.getparent()
            ),
            None,
        )
        if label is not None and (step := self._label_step(label)):
            cost, to_label = step
            if tag in BLOCKS:
                place = 1 + sum(
                    1
                    for _ in takewhile(
                        lambda sibling: sibling is not element, label.itersiblings(str(element.tag))
                    )
                )
                yield cost + 0.3 * (place - 1), f"{to_label}/following-sibling::{tag}[{place}]"
            elif _previous_element(element) is label:
                # Not just the next such tag, which may belong to the next label.
                yield cost, f"{to_label}/following-sibling::*[1][self::{tag}]"
            yield cost + 0.7, f"{to_label}/following-sibling::{tag}"

    def _label_step(self, label: Element) -> _Way | None:
        if self._sample.size(label) > 40 or not (cost := self._label_cost(text_of(label), label)):
            return None
        return (
            cost,
            f".//{tag_of(label)}[normalize-space()={_xpath_text(''.join(label.itertext(etree.Element)))}]",
        )

    def _label_cost(self, text: str, element: Element) -> float:
        """Rate a text as a label, or give 0 if it is none."""
        plain = re.sub(r"[\W_]", "", text).lower()
        if not 1 < len(plain) <= 40 or sum(map(str.isdigit, plain)) > 2 or plain.isdigit():
            return 0
        if any(value == plain or (len(value) > 5 and value in plain) for value in self._avoid):
            return 0
        is_marked = (
            text.endswith((":", "："))
            or element.tag in ("th", "dt", "label")
            or "label" in element.get("class", "").lower()
        )
        cost = (
            0.9 if is_marked else 2.0 if element.tag in LABEL_TAGS or element.tag == "td" else 2.8
        )
        return cost - (cost - 0.6) * 0.6 * bool(words_of(text) & words_of(self._field))

    def _by_own_text(self, element: Element) -> Iterator[_Way]:
        """A link that says "Download" is named by that."""
        if step := self._label_step(element):
            yield 2.4, step[1]

    def _by_opening(self, element: Element, wanted: Wanted) -> Iterator[_Way]:
        for cost, label, opens in self._labels_within(text_of(element), wanted, element):
            if opens:
                yield (
                    cost + 0.2,
                    f".//{tag_of(element)}[starts-with(normalize-space(), {xpath_literal(label)})]",
                )

    def _labels_within(
        self, text: str, wanted: Wanted, element: Element
    ) -> Iterator[tuple[float, str, bool]]:
        for start, end in wanted.spans(text, self._sample.origin)[:1]:
            before = re.search(
                r"(?:[^\W\d_][^\W\d_.#]*[ .#]{0,2}){1,4}[:：]?(?=\W{0,3}$)", text[:start][-50:]
            )
            if before and (cost := self._label_cost(label := before[0].strip(), element)):
                yield cost, label, text.startswith(label)
            if (opening := re.match(r"[^\d:：]{2,30}[:：]", text[:start])) and (
                cost := self._label_cost(opening[0], element)
            ):
                yield cost + 0.1, opening[0], True
            if after := re.match(r" ?[^\W\d_]{3,}", text[end:]):
                yield 3.0, after[0].strip(), False

    def _to_text_node(self, node: TextNode, scope: Element, wanted: Wanted) -> Iterator[_Way]:
        for cost, label, opens in self._labels_within(node.text, wanted, node.parent):
            if opens:
                yield (
                    cost + 0.1,
                    f".//text()[starts-with(normalize-space(), {xpath_literal(label)})]",
                )
            yield cost + 0.6, f".//text()[contains(., {xpath_literal(label)})][not(parent::script)]"
        own = [
            other
            for other in self._sample.nodes[slice(*self._sample.extents[node.parent])]
            if other.parent is node.parent
        ]
        if self._sample.size(node.parent) == len(loose(node.text)):
            return
        place = own.index(node) + 1
        if place == 1:
            yield from (
                (cost + 0.3, f"{selector}::text")
                for cost, selector in self._by_name(node.parent, scope)
            )
        holders = (
            [(1.5, ".")]
            if node.parent is scope
            else [*self._by_label(node.parent, scope), *self._by_xpath_name(node.parent, scope)]
        )
        for cost, holder in holders:
            yield (
                cost + (0.4 if place == 1 else _POSITION_COST + 0.3),
                f"{holder}/text()[normalize-space()][{place}]",
            )
            if place == len(own) > 1:
                yield cost + _POSITION_COST + 0.4, f"{holder}/text()[normalize-space()][last()]"
        before = node.after
        breaks = 0
        while before is not None and not (
            isinstance(before.tag, str) and self._sample.size(before)
        ):
            before, breaks = _previous_element(before), breaks + 1
            if before is not None and (before.tail or "").strip():
                return
        if before is not None:
            onward = (
                "following-sibling::text()[normalize-space()][1]"
                if breaks
                else "following-sibling::node()[1][self::text()]"
            )
            if step := self._label_step(before):
                yield step[0] + 0.1 * breaks, f"{step[1]}/{onward}"
            yield from (
                (name.cost + 0.9, f".//{name.xpath}/{onward}") for name in self._names(before)[:2]
            )

    def _by_xpath_name(self, element: Element, scope: Element) -> Iterator[_Way]:
        vague = 2.0 if scope.getparent() is None else 0
        yield from (
            (name.cost + vague * (name.cost >= 2.4), f".//{name.xpath}")
            for name in self._names(element)[:3]
        )
        path, steps = "", 0.0
        for inner in islice(_up_to(element, scope), 5):
            if inner is scope:
                yield 2.0 + steps, f".{path}"
                return
            if path:
                yield from (
                    (name.cost + 0.6 + steps, f".//{name.xpath}{path}")
                    for name in self._names(inner)[:2]
                    if name.cost < 2.5
                )
            place = re.search(r"\((\d+)\)", position(inner))
            path, steps = (
                f"/{tag_of(inner)}{f'[{place[1]}]' if place else ''}{path}",
                steps + (_POSITION_COST if place else 0.25),
            )

    def _by_column(self, spot: Spot, scope: Element, wanted: Wanted) -> Iterator[Route]:
        table = next(scope.iterancestors("table"), None) if scope.tag == "tr" else None
        if table is None:
            return
        grid = self._sample.run.table(table)
        holders = set(_up_to(spot.element, scope))
        for index, cell in enumerate(grid.rows.get(scope, ())):
            if (
                cell in holders
                and cell is not None
                and grid.labels[index]
                and self._label_cost(grid.names[index][:40], table)
            ):
                for cost, route in self._inside(spot, cell, wanted):
                    yield (
                        0.6 + cost / 2 - 0.4 * ("selector" not in route),
                        {"column": grid.names[index], **route},
                    )
                return

    def _from_later_sibling(self, spot: Spot, scope: Element, wanted: Wanted) -> Iterator[Route]:
        holders = set(_up_to(spot.element, None))
        between: list[Element] = []
        for sibling in islice(scope.itersiblings(etree.Element), 12):
            between.append(sibling)
            if sibling in holders:
                sources = [(name.cost / 4, f"+ {name.css}") for name in self._names(sibling)[:3]]
                if len(between) > 1:
                    sources.append(
                        (1 + len(between) / 4, " ".join(f"+ {css_tag(step)}" for step in between))
                    )
                for cost, route in self._inside(spot, sibling, wanted):
                    yield from (
                        (cost + extra + 0.3, {"source": source, **route})
                        for extra, source in sources
                    )

    def _outside(self, spot: Spot, scope: Element) -> Iterator[Route]:
        """Reach a heading above the record, a sibling before it, or a loose text beside it."""
        reading = {"type": "attribute", "attribute": spot.attribute} if spot.attribute else {}
        holders = list(_up_to(spot.element, None))
        height, ours = next(
            (height, outer)
            for height, outer in enumerate(_up_to(scope, None))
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
            else [(name.cost / 5, f"//{name.xpath}") for name in self._names(spot.element)[:2]]
        )
        if (
            theirs is not spot.element
            and not spot.attribute
            and self._sample.size(theirs) == self._sample.size(spot.element)
        ):
            inner.append((0.1, ""))
        for extra, step in inner:
            tests = [(name.cost / 4, name.xpath) for name in self._names(theirs)[:3]]
            tests += [(0.8, f"{tag_of(theirs)}[.{step}]")] if step else []
            for name_cost, test in tests:
                yield (
                    cost + extra + name_cost + (not is_before),
                    {"selector": f"{up or './'}{axis}{test}[1]{step}", **reading},
                )
        for element in holders[:3]:
            if element is shared or (reading and element is not spot.element):
                break
            for name in self._names(element)[:2]:
                if is_before:
                    yield (
                        2.9 + name.cost / 2,
                        {"selector": f"./preceding::{name.xpath}[1]", **reading},
                    )
                yield cost + 0.8 + name.cost / 2, {"selector": f"{up}..//{name.xpath}", **reading}

    def _sibling_text(self, node: TextNode, element: Element) -> Iterator[_Way]:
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


def _up_to(element: Element, top: Element | None) -> Iterator[Element]:
    """Yield an element and its ancestors, ending with ``top``."""
    yield element
    if element is not top:
        for ancestor in element.iterancestors():
            yield ancestor
            if ancestor is top:
                return


def _previous_element(element: Element) -> Element | None:
    return next(element.itersiblings(etree.Element, preceding=True), None)


def _raw(node: TextNode) -> str:
    return (node.parent.text if node.after is None else node.after.tail) or ""


def _xpath_text(text: str) -> str:
    """Quote a text as normalize-space() gives it, which leaves no-break spaces alone."""
    return xpath_literal(re.sub(r"[ \t\r\n]+", " ", text).strip(" "))
