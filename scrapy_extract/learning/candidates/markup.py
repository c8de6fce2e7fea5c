"""The keys of a field that could lead from a record to its value, in markup or in JSON."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lxml import etree

from scrapy_extract.learning.candidates.names import NOT_OPENERS, names
from scrapy_extract.learning.candidates.selectors import Anchors, Labels, Selectors
from scrapy_extract.learning.records import nearest
from scrapy_extract.learning.weights import VAGUE, Candidate, propose
from scrapy_extract.page.flags import is_struck
from scrapy_extract.page.index import PageIndex, TextNode
from scrapy_extract.page.jsontext import Path, by_sibling, expressions
from scrapy_extract.page.search import DataBlock, Occurrence
from scrapy_extract.page.surroundings import ASIDE, LONGEST_LABEL, Surroundings, qualifiers_in
from scrapy_extract.selectors.syntax import css_tag, tag_of, xpath_literal
from scrapy_extract.selectors.text import BLOCKS, Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, is_named
from scrapy_extract.values.matching import ExampleValue

#: The keys of a field that say where to look.
Location = Candidate[dict[str, Any]]

_USUAL_ATTRIBUTES = ("href", "src", "datetime", "content")
_WHOLE_PAGE = ("html", "body", "head")
_LEVELS_TRIED = 5
_SPOTS_ON_A_PAGE, _SPOTS_IN_A_ROW = 24, 5
#: Characters beside the value, beyond which an element is not cut down to it.
_MOST_OTHER_TEXT = 400
_SIBLINGS_TRIED = 12
_CUT_ANYWAY = 0.25

_VARIABLE = re.compile(r"([\w$]{3,40})\W{0,2}\s*=\s*(?:[{\[]|JSON)")
_KINDS = ("type", "kind")
_SCRIPT_OPENING = 2000
_SELECTORS_TRIED, _PATHS_TRIED = 4, 20


class Markup:
    """Proposes locations for one field on one page. Whether they work is found by trying them."""

    def __init__(self, index: PageIndex, field: str, avoid: frozenset[str]) -> None:
        self._index, self.field = index, field
        self._anchors = Anchors(field, avoid)
        self._labels = Labels(index, self._anchors, field, avoid)

    def to_values(
        self, values: list[ExampleValue], record: Any, *, is_list: bool
    ) -> Iterator[Location]:
        """Propose all the ways from a record to where an example's values stand."""
        for wanted in dict.fromkeys([values[0], values[-1]]):
            for block in self.blocks(record, wanted):
                paths = self._index.page.search.paths(block.data, wanted)
                yield from self.in_block(block, paths, record, is_list=is_list)
            for spot in self._spots(wanted, record):
                strike, doubts = _strike(spot, wanted), self.doubts(spot.element, record)
                for plain in self.locations(spot, record, wanted):
                    keys = plain.proposal
                    is_text = re.search(r"text(\(\)|$)", keys.get("selector", ""))
                    found = plain.to(keys if is_text else keys | strike, **doubts)
                    if is_list:
                        yield from self._for_several(found, values)
                    if not is_list or not spot.is_whole:
                        yield found

    def _spots(self, wanted: ExampleValue, record: Any) -> list[Occurrence]:
        if not etree.iselement(record):
            return []
        spots = self._index.page.search.spots(wanted)
        if record.getparent() is not None:
            return nearest(self._index, spots, record, _SPOTS_IN_A_ROW)
        spots = sorted(spots, key=lambda it: bool(it.attribute) and it.element.tag != "meta")
        spots.sort(key=lambda it: not it.is_whole)
        parts = [spot for spot in spots[_SPOTS_ON_A_PAGE:] if not spot.is_whole]
        return spots[:_SPOTS_ON_A_PAGE] + parts[: _SPOTS_ON_A_PAGE // 2]

    def doubts(self, element: Element, record: Element) -> dict[str, float]:
        """Note that a value stands in another record, or as a former, extra or hidden amount."""
        found = Surroundings(self._index.page, element, record).qualifiers
        found -= qualifiers_in(self.field, ANY_LANGUAGE)
        is_page = record.getparent() is None
        return {"other_record": is_page and ASIDE in found, "qualified": bool(found - {ASIDE})}

    def _for_several(self, location: Location, values: list[ExampleValue]) -> Iterator[Location]:
        """Adapt a location to a list, which may have more entries than its examples had."""
        keys: dict[str, Any] = location.proposal | {"multiple": True}
        if not (selector := keys.get("selector")):
            yield location.to(keys)
            return
        is_single = re.search(r"\[1\](?:\[self::\w+\])?$|:nth[^ ]*$|(?:^| )#[^ ]*$", selector)
        # "Author:" becomes "Authors:" on a page with two.
        opening = re.sub(
            r"normalize-space\(\)='(\w{4,}?)s?:'", r"starts-with(normalize-space(), '\1')", selector
        )
        yield location.to(keys | {"selector": opening}, exact_path=bool(is_single))
        for test in NOT_OPENERS if re.fullmatch(r"[^/]*\b(?:option|li)", selector) else ():
            yield location.plus(test, 1).to(keys | {"selector": selector + test.proposal})
        # A list's entries may be of several tags, such as steps under subheadings.
        blocks = (self._block_of(wanted) for wanted in values)
        tags = sorted({css_tag(block) for block in blocks if block is not None})
        mixed = re.fullmatch(rf"([^./(].* )(?:{'|'.join(map(re.escape, tags))})", selector)
        if len(tags) > 1 and mixed:
            selector = f"{mixed[1]}:is({', '.join(tags)})"
            yield location.to(keys | {"selector": selector}, exact_path=1)

    def _block_of(self, wanted: ExampleValue) -> Element | None:
        """Return the block that holds just this text, or else its element."""
        size = self._index.size
        for spot in self._index.page.search.spots(wanted):
            if spot.is_whole and not spot.attribute:
                holders = (it for it in up_to(spot.element, None) if size(it) == size(spot.element))
                return next((it for it in holders if it.tag in BLOCKS), spot.element)
        return None

    def locations(
        self, spot: Occurrence, scope: Element, wanted: ExampleValue
    ) -> Iterator[Location]:
        if scope in up_to(spot.element, scope):
            yield from self._inside(spot, scope, wanted)
            yield from self._by_column(spot, scope, wanted)
        else:
            yield from self._from_later_sibling(spot, scope, wanted)
            for found in self._outside(spot, scope):
                keys = _reading(found, spot.attribute).proposal
                yield found.to(keys, other_attribute=bool(spot.attribute))

    def to_element(self, element: Element, scope: Element) -> Selectors:
        yield from self._anchors.by_name(element, scope)
        yield from self._labels.by_label(element, scope)

    def _inside(self, spot: Occurrence, scope: Element, wanted: ExampleValue) -> Iterator[Location]:
        if spot.attribute:
            yield from self._to_attribute(spot.element, spot.attribute, scope)
            return
        size = self._index.size(spot.element)
        for height, element in enumerate(islice(up_to(spot.element, scope), _LEVELS_TRIED)):
            grown = self._index.size(element) - size
            if grown > _MOST_OTHER_TEXT or element.tag in _WHOLE_PAGE:
                break
            selectors = list(self.to_element(element, scope))
            if (grown or not spot.is_whole) and element is not scope:
                selectors += self._labels.by_opening(element, wanted)
            # A value that is only a part of its text has to be cut out anyway.
            amid = bool(grown) * (1 + (grown > LONGEST_LABEL) if spot.is_whole else _CUT_ANYWAY)
            for found in selectors:
                yield found.to(_reading(found).proposal, level=height / 2, amid_other_text=amid)
        if spot.node:
            yield from map(_reading, self._labels.to_text_node(spot.node, scope, wanted))

    def _to_attribute(self, element: Element, name: str, scope: Element) -> Iterator[Location]:
        selectors = list(self.to_element(element, scope))
        # A link that says "Download" is named by that.
        if own := self._labels.by_own_text(element):
            selectors.append(propose(own.proposal, own_text=1))
        for found in selectors:
            yield found.to(
                _reading(found, name).proposal,
                meta_tag=element.tag == "meta",
                other_attribute=name not in _USUAL_ATTRIBUTES,
                named_for_field=is_named(self.field, name, ANY_LANGUAGE) * 0.1,
            )

    def _by_column(
        self, spot: Occurrence, scope: Element, wanted: ExampleValue
    ) -> Iterator[Location]:
        table = next(scope.iterancestors("table"), None) if scope.tag == "tr" else None
        if table is None:
            return
        grid, holders = self._index.page.table(table), set(up_to(spot.element, scope))
        cells = grid.rows.get(scope, ())
        for cell, name, labels in zip(cells, grid.names, grid.labels, strict=False):
            if cell is not None and cell in holders and labels:
                for found in self._inside(spot, cell, wanted):
                    column = propose(
                        {"column": name, **found.proposal},
                        column=1,
                        label_of_field=self._labels.naming(name) / 4,
                    )
                    yield column.plus(found, 0.5 if "selector" in found.proposal else 0.25)
                return

    def _from_later_sibling(
        self, spot: Occurrence, scope: Element, wanted: ExampleValue
    ) -> Iterator[Location]:
        holders, steps = set(up_to(spot.element, None)), []
        for sibling in islice(scope.itersiblings(etree.Element), _SIBLINGS_TRIED):
            steps.append(f"+ {css_tag(sibling)}")
            if sibling in holders:
                names = self._anchors.names(sibling)
                sources = [propose(f"+ {name.proposal.css}", step=1).plus(name) for name in names]
                if len(steps) > 1:
                    sources.append(propose(" ".join(steps), exact_path=1, step=len(steps) + 1))
                for found in self._inside(spot, sibling, wanted):
                    for source in sources:
                        keys = {"source": source.proposal, **found.proposal}
                        yield found.plus(source, 1).to(keys)

    def _outside(self, spot: Occurrence, scope: Element) -> Selectors:
        """Reach a heading above the record, a sibling before it, or a loose text beside it."""
        holders = list(up_to(spot.element, None))
        height, ours = next(
            (height, outer)
            for height, outer in enumerate(up_to(scope, None))
            if outer.getparent() in holders or outer.getparent() is None
        )
        up, shared = "../" * height, ours.getparent()
        start = propose(up or "./", outside_record=1, step=height)
        if shared is spot.element:
            if spot.node:
                yield from self._to_sibling_text(start, spot.node, ours)

            return
        theirs = holders[holders.index(shared) - 1] if shared is not None else spot.element
        is_before = self._index.tree.order[theirs] < self._index.tree.order[ours]
        if not is_before and not height:
            # That is for "source", which never reaches into the next record.
            return
        axis = "preceding-sibling::" if is_before else "following-sibling::"
        if not is_before and next(ours.itersiblings(etree.Element)) is theirs:
            axis += "*[1]/self::"
        along = start.to(start.proposal + axis, exact_path=not is_before)
        yield from self._in_sibling(along, theirs, spot)

    def _in_sibling(self, axis: Candidate[str], sibling: Element, spot: Occurrence) -> Selectors:
        size = self._index.size
        is_whole = not spot.attribute and size(sibling) == size(spot.element)
        steps = [propose("")] if sibling is spot.element or is_whole else []
        if sibling is not spot.element:
            inner = self._anchors.names(spot.element, 2)
            steps += [propose(f"//{name.proposal.xpath}").plus(name) for name in inner]
        for step in steps:
            tests = [propose(it.proposal.xpath).plus(it) for it in self._anchors.names(sibling)]
            if step.proposal:
                tests.append(propose(f"{tag_of(sibling)}[.{step.proposal}]", step=3))
            for test in tests:
                path = f"{axis.proposal}{test.proposal}[1]{step.proposal}"
                yield axis.plus(step, 1).plus(test, 1).to(path)

    def _to_sibling_text(self, start: Candidate[str], node: TextNode, ours: Element) -> Selectors:
        first, end = self._index.extents[ours]
        reach = 2 * _SIBLINGS_TRIED
        for axis, others in (
            ("following", self._index.nodes[end : end + reach]),
            ("preceding", self._index.nodes[max(first - reach, 0) : first][::-1]),
        ):
            siblings = [other for other in others if other.parent is node.parent]
            if node in siblings:
                place = siblings.index(node) + 1
                step = f"{axis}-sibling::text()[normalize-space()][{place}]"
                yield start.to(start.proposal + step, detour=place)

    def blocks(self, record: Any, wanted: ExampleValue) -> Iterable[DataBlock]:
        """List the JSON that may hold a value: the record if it is JSON, or else its page's."""
        is_markup = etree.iselement(record)
        return self._index.page.search.data_blocks(wanted) if is_markup else [DataBlock(record)]

    def in_block(
        self, block: DataBlock, paths: Iterable[tuple[Path, int]], scope: Any, *, is_list: bool
    ) -> Iterator[Location]:
        """Lead from a record to these paths in a JSON, which may be the record itself."""
        for path, scale in islice(paths, _PATHS_TRIED):
            for inner in _in_data(block.data, path, scale, self.field, is_list=is_list):
                if block.data is scope:
                    yield inner
                elif block.element is None and scope.getparent() is None:
                    yield inner.to({"input": "metadata", **inner.proposal}, metadata=1)
                for holder in self.to_block(block, scope):
                    keys = holder.proposal | {"jmespath": inner.proposal["selector"]}
                    yield inner.plus(holder, 1).to(keys)

    def to_block(self, block: DataBlock, scope: Element) -> Iterator[Location]:
        """Propose the keys that lead from a record to the JSON in a script or an attribute."""
        element = block.element
        if element is None or scope not in up_to(element, scope):
            return
        if block.attribute:
            selectors = sorted(self.to_element(element, scope))[:_SELECTORS_TRIED]
            if element is not scope and re.fullmatch(r"[\w-]+", block.attribute):
                selectors.insert(0, propose(f"[{block.attribute}]", microdata=1))
        else:
            selectors = [name.to(name.proposal.css) for name in names(element) if name.cost < VAGUE]
            if re.fullmatch(r"[\w/+-]*json", kind := element.get("type", "")):
                selectors.append(propose(f'script[type="{kind}"]', bare_tag=1))
            if variable := _VARIABLE.search((element.text or "")[:_SCRIPT_OPENING]):
                test = f"contains(., {xpath_literal(variable[1])})"
                selectors.append(propose(f".//script[{test}]", own_text=1))
        steps = ["attribute", "json"] if block.attribute else "json"
        for found in islice(selectors, _SELECTORS_TRIED):
            keys = _reading(found, block.attribute).proposal | {"type": steps}
            yield propose(keys, script=1, level=found.cost * 5)


def _strike(spot: Occurrence, wanted: ExampleValue) -> dict[str, bool]:
    """Return the key ``struck``. An amount gets it whether or not any example was on sale."""
    if spot.attribute:
        return {}
    if is_struck(spot.element) and (wanted.is_amount or spot.is_whole):
        return {"struck": True}
    return {"struck": False} if wanted.is_amount else {}


def _reading(selector: Candidate[str], attribute: str | None = None) -> Location:
    keys = {"selector": selector.proposal} if selector.proposal else {}
    return selector.to(keys | {"type": "attribute", "attribute": attribute} if attribute else keys)


def _in_data(data: Any, path: Path, scale: int, field: str, *, is_list: bool) -> Iterator[Location]:
    """Return the selectors for a path in JSON. Shops keep cents, which ``scale`` divides."""
    keys = [key for key in path if isinstance(key, str)]
    # Any index but the first is a position.
    is_counted = any(isinstance(key, int) and key for key in path)
    # In a list of pairs, the entry's own name or type is its label.
    labelled = [
        expression
        for expression, key, text in by_sibling(data, path)
        if key in _KINDS or is_named(field, text, ANY_LANGUAGE)
    ]
    for expression in expressions(path, is_list=is_list) + ([] if is_list else labelled):
        selector = expression if scale == 1 else f"divide({expression}, `{scale}`)"
        yield propose(
            {"selector": selector} | ({"multiple": True} if is_list else {}),
            key=len(path),
            position=is_counted and expression not in labelled,
            label_of_field=expression in labelled,
            named_for_field=any(is_named(field, key, ANY_LANGUAGE) for key in keys[-2:]),
            longer=keys[-1:] != [field],
            cut=scale != 1,
        )
