"""A schema's records on one page, and where their values stand."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import jmespath
from lxml import etree

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.flags import STRUCK_TAGS
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.metadata import separate_metadata
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    Structure,
    hashed,
    short_hash,
    structure_of,
    structure_under,
    unpack,
)
from scrapy_extract.page.surroundings import Surroundings, box_of, surroundings
from scrapy_extract.record import Record, is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field
from scrapy_extract.schema.profile import VALUE_LENGTH, Profile
from scrapy_extract.schema.schema import Extraction, Schema
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector, compile_selector
from scrapy_extract.selectors.syntax import prefixes
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.convert import NUMERIC_KINDS, Conversion
from scrapy_extract.values.currencies import unit_in
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.matching import kind_of_type
from scrapy_extract.values.types import is_unfilled

#: The levels between a record and the row that repeats.
_REACH = 3
_MATCHES_READ = 24
_CLASSES: Any = etree.XPath("descendant-or-self::*/@class", smart_strings=False)
_STYLES: Any = etree.XPath(".//@style", smart_strings=False)
_SIZE = etree.XPath("count(.//node())")


class SchemaResult:
    def __init__(self, schema: Schema, page: Page) -> None:
        self.page = page
        self.found: Extraction = schema.extract(page)
        self.records = self.found.records
        self.rejects = self.found.run.rejects
        self.fields = {field.name: field for field in self.found.plan.fields}

    def elements(self, name: str, rows: Sequence[int]) -> dict[int, list[Element]]:
        """Map those of these records that have a value to the elements which the field matched."""
        field, found = self.fields[name], self.found
        rows = [row for row in rows if self.records[row].is_filled(name)]
        if not rows or field.is_data or field.reads_page or field.shape not in ("value", "exists"):
            return {}
        scopes = Scopes([found.nodes[row] for row in rows], found.scopes.tree, found.scopes)
        pairs = zip(rows, found.run.elements(field, scopes), strict=True)
        return {row: self._outside_inner_records(row, own) for row, own in pairs if own}

    def _outside_inner_records(self, row: int, elements: list[Element]) -> list[Element]:
        """A reply's values are no further matches in the post that holds it."""
        node, later = self.found.nodes[row], elements[1:_MATCHES_READ]
        inner = set()
        if later and len(self.records) > 1:
            inner = self._nodes.intersection(node.iterdescendants(node.tag))
        return [elements[0], *(it for it in later if inner.isdisjoint(it.iterancestors()))]

    @cached_property
    def _nodes(self) -> set[Element]:
        return set(self.found.nodes)

    def around(self, name: str, rows: Sequence[int]) -> dict[int, Surroundings]:
        return {
            row: surroundings(self.page, elements, self.found.nodes[row], self.records[row][name])
            for row, elements in self.elements(name, rows).items()
        }

    def units(self, name: str) -> dict[int, str]:
        """Map the records whose value is a converted number to the unit that its text has."""
        field, found = self.fields[name], self.found
        if not field.conversion or field.conversion.kind not in NUMERIC_KINDS or field.multiple:
            return {}
        scopes = Scopes(found.nodes, found.run.tree, found.scopes)
        texts = Run(self.page, found.run.tree).values(replace(field, conversion=None), scopes)
        filled = (row for row, record in enumerate(self.records) if record.is_filled(name))
        return {row: unit_in(str(texts[row])) for row in filled}

    def near(self, name: str, rows: Sequence[int]) -> Structure:
        """Hash the markup close to the values, apart for each field.

        So markup that the page has elsewhere vouches for nothing.
        """
        return frozenset(
            short_hash(name + feature)
            for row, elements in self.elements(name, rows).items()
            if re.search(r"\d", str(self.records[row][name])[:VALUE_LENGTH])
            for feature in structure_under(box_of(elements[0], self.found.nodes[row]))
        )

    def aside(self) -> list[int]:
        """List the records that stand among recommendations, or in the page's furniture."""
        nodes = [] if self.found.plan.is_json else self.found.nodes
        return [row for row, node in enumerate(nodes) if self.page.index.is_aside(node)]

    def missed(self, profile: Profile) -> dict[str, list[Record]]:
        """Sort what looks like a record and is none by the hash of its shape, if that is new."""
        read, groups = set(map(id, self.found.nodes)), defaultdict(list)
        for entry in self.found.scopes.nodes if self.found.plan.is_json else ():
            if isinstance(entry, dict) and entry and id(entry) not in read:
                groups[short_hash(str(sorted(entry)))].append(Record(entry))
        for node, record in self.left_out(profile):
            groups[short_hash(shape_of(node))].append(record)
        return {
            shape: own for shape, own in groups.items() if shape not in unpack(profile.confirmed)
        }

    def left_out(self, profile: Profile, *, anywhere: bool = False) -> list[tuple[Element, Record]]:
        """List the rows that look like records, beside them or ``anywhere``, and are none."""
        found = self.found
        if found.plan.is_json or not found.nodes or found.nodes[0].getparent() is None:
            return []
        rows = found.scopes.nodes
        inner: list[str] = []
        # A record may be the only one in its row, which is then what repeats.
        while len(inner) < _REACH and len(rows) > 1:
            parents = {row.getparent() for row in rows}
            if len(parents) < len(rows) or None in parents:
                break
            rows, inner = [row.getparent() for row in rows], [rows[0].tag, *inner]
        # A record may go on in the rows after it.
        sources = (found.run.start_of(it, found.scopes)[1] for it in found.plan.fields if it.source)
        taken = set(rows).union(*(scopes.nodes for scopes in sources))
        siblings = [
            _descend(sibling, inner)
            for parent in dict.fromkeys(row.getparent() for row in rows)
            for sibling in (() if parent is None else parent.iterchildren(rows[0].tag))
            if sibling not in taken and not says(Concept.PLACEHOLDER, sibling.get("class", ""))
        ]
        if anywhere and (own_class := stable_classes(rows[0].get("class"))[:1]) and not inner:
            others = found.run.tree.classed(found.run.tree.root, rows[0].tag, own_class[0])
            siblings = list(
                dict.fromkeys(
                    [
                        *siblings,
                        *(
                            it
                            for it in others
                            if it not in taken and not self.page.index.is_aside(it)
                        ),
                    ]
                )
            )
        known = unpack(profile.confirmed)
        nodes = [it for it in siblings if it is not None and short_hash(shape_of(it)) not in known]
        fields = [it for it in found.plan.fields if not it.source and it.shape != "constant"]
        records = Run(self.page, found.run.tree).records(fields, Scopes(nodes, found.run.tree))
        own = [it.name for it in fields if it.name in profile.usual and not it.looks_outside]
        return [
            (node, record)
            for node, record in zip(nodes, records, strict=True)
            if record and _looks_like(record, own, profile)
        ]

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.page)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        page = self.page
        return separate_metadata(page.root, page.origin.base_url) if page.kind == "html" else {}

    def stated(self, route: str, like: Any) -> list[Any]:
        """List what the metadata says, for every offer or entity, in the type of ``like``."""
        found = jmespath.search(route.replace("[0]", "[]"), self.metadata)
        values = [value for _, value in leaves(found)]
        if kind := kind_of_type(like):
            values = Conversion(kind).apply(values, self.page.origin, "", [], is_data=True)
        return [value for value in values if not is_blank(value)]


def _descend(element: Element, tags: list[str]) -> Element | None:
    for child in element.iterchildren(tags[0]) if tags else ():
        return _descend(child, tags[1:])
    return None if tags else element


def _looks_like(record: Record, names: list[str], profile: Profile) -> bool:
    values = {name: record[name] for name in names if record.is_filled(name)}
    is_odd = any(profile.fields[name].is_odd(it) or is_unfilled(it) for name, it in values.items())
    return len(values) * 2 >= len(names) > 0 and not is_odd


def shape_of(node: Element) -> str:
    """Sum up a record's markup, which most rows of a list share. It runs for every row."""
    names = hashed(" ".join(_CLASSES(node) + _STYLES(node)))
    return f"{names} {'s' * len(list(node.iter(*STRUCK_TAGS)))} {_SIZE(node)}"


def explain(schema: Schema, page: Page) -> Iterator[str]:
    """Yield a line for the base selector, and one for each field."""
    plan, run, scopes = schema.prepare(page)
    base = plan.bases[0]
    if not scopes.nodes:
        yield f"baseSelector: {_stopped(base, lambda selector: selector.in_document(run.tree))}"
        return
    yield f"baseSelector: {base.text!r} matched {len(scopes.nodes)}"
    yield from _fields(plan.fields, run, scopes)


def _fields(fields: tuple[Field, ...], run: Run, scopes: Scopes) -> Iterator[str]:
    records = run.records(fields, scopes)
    rejects = {reject.field: reject for reject in run.rejects}
    for field in fields:
        values = [
            record[field.name] for record in records if record and record.is_filled(field.name)
        ]
        starts = run.start_of(field, scopes)[1]
        nodes = _matches(field.selectors, starts) if field.selectors else starts.nodes
        line = f"{field.path}: {len(values)} of {len(records)} filled"
        if values:
            line += f", such as {_short(values[0])}"
        if reject := rejects.get(field.path):
            line += f"; {_short(reject.raw)} was withheld, {reject.reason}"
        elif not values and field.shape not in ("computed", "constant"):
            line += f"; {_why_empty(field, starts, nodes)}"
        yield line
        if (
            field.children
            and not field.steps
            and (inner := [node for node in nodes if field.is_json or etree.iselement(node)])
        ):
            yield from _fields(field.children, run, Scopes(inner, run.tree))


def _matches(selectors: tuple[Selector, ...], scopes: Scopes) -> list[Any]:
    if not scopes.nodes:
        return []
    return [node for selector in selectors for found in selector.all(scopes) for node in found]


def _why_empty(field: Field, starts: Scopes, nodes: list[Any]) -> str:
    if not starts.nodes:
        return (
            f"no column is named {field.column!r}"
            if field.column
            else "its source matched no later sibling"
        )
    if not nodes:
        return "; ".join(
            _stopped(selector, lambda s: _matches((s,), starts)) for selector in field.selectors
        )
    node = nodes[0]
    if not etree.iselement(node):
        return f"it matched {_short(node)}, which gave no value"
    text = "no text" if is_blank(text_of(node)) else f"the text {_short(text_of(node))}"
    return (
        f"it matched <{node.tag!s}>, with {text} and the attributes {node.keys()}, "
        "which gave no value"
    )


def _stopped(selector: Selector, find: Callable[[Selector], list[Any]]) -> str:
    if not isinstance(selector, JmesPath):
        for prefix in prefixes(selector.text):
            with suppress(ConfigError):
                if found := find(compile_selector(prefix)):
                    rest = selector.text[len(prefix) :].strip()
                    return f"{prefix!r} matched {len(found)}, then {rest!r} matched nothing"
    return f"{selector.text!r} matched nothing"


def _short(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 70 else f"{text[:67]}..."
