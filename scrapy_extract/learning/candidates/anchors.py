"""Selectors for an element or a text inside a record: by its name, its label or its place."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from lxml import etree

from scrapy_extract.learning.candidates.names import (
    LABEL_TAGS,
    Name,
    css_tag,
    names,
    position,
    tag_of,
    words_of,
)
from scrapy_extract.page.index import PageIndex, TextNode
from scrapy_extract.selectors.text import BLOCKS, Element, text_of
from scrapy_extract.selectors.tree import previous_of
from scrapy_extract.selectors.xpath import xpath_literal
from scrapy_extract.values.matching import ExampleValue, letters_and_digits, loose

#: A cost and a selector.
Way = tuple[float, str]

_POSITION_COST = 1.6


def _in_a_list(name: Name, element: Element, record: Element) -> Name:
    """Raise the cost of a name that these records may have by luck."""
    # An id belongs to one element.
    is_id = name.css[0] == "#"
    # A record's only link needs no path to tell it apart, and the next page may use another.
    is_path = bool(re.search(r'\[href\*="[^.]', name.css))
    is_needless = is_path and all(link is element for link in record.iter("a"))
    return name._replace(cost=name.cost + 2.5 * (is_id or is_needless))


class Anchors:
    def __init__(self, sample: PageIndex, field: str, avoid: frozenset[str]) -> None:
        self._sample = sample
        self._field = field
        #: The examples' own values, which no selector may rest on.
        self._avoid = avoid
        self._known: dict[Element, list[Name]] = {}

    def names(self, element: Element) -> list[Name]:
        if element not in self._known:
            self._known[element] = names(element, self._field, self._avoid)
        return self._known[element]

    def _best_names(self, element: Element, count: int) -> list[Name]:
        """The cheapest names, and the bare tag."""
        return [
            name
            for rank, name in enumerate(self.names(element))
            if rank < count or "[" not in name.xpath
        ]

    def by_name(self, element: Element, scope: Element) -> Iterator[Way]:
        if element is scope:
            yield 1.5, ""
            return
        own = self._best_names(element, 4)
        # A bare tag says little in a record, and nothing on a whole page.
        vague = 2.0 if scope.getparent() is None else -0.6
        if vague < 0:
            own = [_in_a_list(name, element, scope) for name in own]
        yield from ((name.cost + vague * (name.cost >= 2.4), name.css) for name in own)
        path, steps = position(element), 0.0
        for height, ancestor in enumerate(islice(up_to(element, scope), 1, 9)):
            steps += _POSITION_COST if ":nth" in path.partition(" ")[0] else 0.25
            if ancestor is scope:
                yield 2.2 + steps, f"> {path}"
                if height == 0:
                    yield from ((name.cost + 0.3, f"> {name.css}") for name in own)
                    if element.getnext() is None:
                        yield 2.2 + steps, f"> {css_tag(element)}:last-child"
                break
            for outer in self.names(ancestor)[:3]:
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
        if (before := previous_of(element)) is not None:
            yield from (
                (name.cost + 1.2, f"{name.css} + {own[0].css}")
                for name in self.names(before)[:2]
                if name.cost < 2.5
            )

    def _by_xpath_name(self, element: Element, scope: Element) -> Iterator[Way]:
        vague = 2.0 if scope.getparent() is None else 0
        yield from (
            (name.cost + vague * (name.cost >= 2.4), f".//{name.xpath}")
            for name in self.names(element)[:3]
        )
        path, steps = "", 0.0
        for inner in islice(up_to(element, scope), 5):
            if inner is scope:
                yield 2.0 + steps, f".{path}"
                return
            if path:
                yield from (
                    (name.cost + 0.6 + steps, f".//{name.xpath}{path}")
                    for name in self.names(inner)[:2]
                    if name.cost < 2.5
                )
            place = re.search(r"\((\d+)\)", position(inner))
            path, steps = (
                f"/{tag_of(inner)}{f'[{place[1]}]' if place else ''}{path}",
                steps + (_POSITION_COST if place else 0.25),
            )

    def by_label(self, element: Element, scope: Element) -> Iterator[Way]:
        """Anchor on a label that stands just before the element, or before one that holds it."""
        for height, holder in enumerate(islice(up_to(element, scope), 5)):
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

    def _labelled(self, element: Element) -> Iterator[Way]:
        first = self._sample.extents[element][0]
        if not first:
            return
        node, tag = self._sample.nodes[first - 1], tag_of(element)
        if node.parent is element.getparent():
            if cost := self.label_cost(node.text, node.parent):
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
                for outer in up_to(node.parent, None)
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
            elif previous_of(element) is label:
                # Not just the next such tag, which may belong to the next label.
                yield cost, f"{to_label}/following-sibling::*[1][self::{tag}]"
            yield cost + 0.7, f"{to_label}/following-sibling::{tag}"

    def _label_step(self, label: Element) -> Way | None:
        if self._sample.size(label) > 40 or not (cost := self.label_cost(text_of(label), label)):
            return None
        return (
            cost,
            f".//{tag_of(label)}[normalize-space()={_xpath_text(''.join(label.itertext(etree.Element)))}]",
        )

    def label_cost(self, text: str, element: Element) -> float:
        """Rate a text as a label, or give 0 if it is none."""
        plain = letters_and_digits(text)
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

    def by_own_text(self, element: Element) -> Iterator[Way]:
        """A link that says "Download" is named by that."""
        if step := self._label_step(element):
            yield 2.4, step[1]

    def by_opening(self, element: Element, wanted: ExampleValue) -> Iterator[Way]:
        for cost, label, opens in self._labels_within(text_of(element), wanted, element):
            if opens:
                yield (
                    cost + 0.2,
                    f".//{tag_of(element)}[starts-with(normalize-space(), {xpath_literal(label)})]",
                )

    def _labels_within(
        self, text: str, wanted: ExampleValue, element: Element
    ) -> Iterator[tuple[float, str, bool]]:
        for start, end in wanted.spans(text, self._sample.origin)[:1]:
            before = re.search(
                r"(?:[^\W\d_][^\W\d_.#]*[ .#]{0,2}){1,4}[:：]?(?=\W{0,3}$)", text[:start][-50:]
            )
            if before and (cost := self.label_cost(label := before[0].strip(), element)):
                yield cost, label, text.startswith(label)
            if (opening := re.match(r"[^\d:：]{2,30}[:：]", text[:start])) and (
                cost := self.label_cost(opening[0], element)
            ):
                yield cost + 0.1, opening[0], True
            if after := re.match(r" ?[^\W\d_]{3,}", text[end:]):
                yield 3.0, after[0].strip(), False

    def to_text_node(self, node: TextNode, scope: Element, wanted: ExampleValue) -> Iterator[Way]:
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
                for cost, selector in self.by_name(node.parent, scope)
            )
        holders = (
            [(1.5, ".")]
            if node.parent is scope
            else [*self.by_label(node.parent, scope), *self._by_xpath_name(node.parent, scope)]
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
            before, breaks = previous_of(before), breaks + 1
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
                (name.cost + 0.9, f".//{name.xpath}/{onward}") for name in self.names(before)[:2]
            )


def up_to(element: Element, top: Element | None) -> Iterator[Element]:
    """Yield an element and its ancestors, ending with ``top``."""
    yield element
    if element is not top:
        for ancestor in element.iterancestors():
            yield ancestor
            if ancestor is top:
                return


def _raw(node: TextNode) -> str:
    return (node.parent.text if node.after is None else node.after.tail) or ""


def _xpath_text(text: str) -> str:
    """Quote a text as normalize-space() gives it, which leaves no-break spaces alone."""
    return xpath_literal(re.sub(r"[ \t\r\n]+", " ", text).strip(" "))
