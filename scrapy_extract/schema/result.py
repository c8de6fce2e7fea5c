"""A schema's records on one page: where their values stand, and why some are empty."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import jmespath
from lxml import etree

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.families import Families
from scrapy_extract.page.flags import STRUCK_TAGS
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.metadata import separate_metadata
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    Structure,
    hashed,
    short_hash,
    structure_under,
    unpack,
)
from scrapy_extract.page.surroundings import Surroundings, box_of
from scrapy_extract.record import Record, Reject, is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field
from scrapy_extract.schema.profile import VALUE_LENGTH, Profile
from scrapy_extract.schema.schema import Extraction, Schema
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector, compile_selector
from scrapy_extract.selectors.syntax import prefixes
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.convert import NUMERIC_KINDS, Conversion
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.matching import kind_of_type
from scrapy_extract.values.money import unit_in
from scrapy_extract.values.types import is_unfilled

_MATCHES_READ = 24
_LONGEST_SHOWN = 70
_CLASSES: Any = etree.XPath("descendant-or-self::*/@class", smart_strings=False)
_STYLES: Any = etree.XPath(".//@style", smart_strings=False)
_SIZE = etree.XPath("count(.//node())")


class SchemaResult:
    """Runs a schema on a page. A row is the position of one of its records."""

    def __init__(self, schema: Schema, page: Page) -> None:
        self.page = page
        self.found: Extraction = schema.extract(page)
        self.records = self.found.records
        self.rejects = self.found.run.rejects
        self.fields = {field.name: field for field in self.found.plan.fields}
        self._matches: dict[tuple[str, int], list[Element]] = {}

    def elements(self, name: str, rows: Iterable[int]) -> dict[int, Element]:
        """Map those of these rows that have a value for a field to the element that gave it."""
        field, found = self.fields[name], self.found
        rows = [row for row in rows if self.records[row].is_filled(name)]
        if not rows or field.is_data or field.reads_page or field.shape not in ("value", "exists"):
            return {}
        if (
            len(field.selectors) == 1
            and field.struck is None
            and not (field.source or field.column)
        ):
            # The engine has found these already.
            firsts = found.scopes.first(field.selectors[0])
            elements = {row: firsts[found.places[row]] for row in rows}
            if all(map(etree.iselement, elements.values())):
                return elements
        self._match(name, rows)
        return {row: own[0] for row in rows if (own := self._matches[name, row])}

    def _match(self, name: str, rows: Iterable[int]) -> None:
        """Find all that a field matches in these rows, where that is not known yet."""
        found = self.found
        if rows := [row for row in rows if (name, row) not in self._matches]:
            scopes = Scopes([found.nodes[row] for row in rows], found.scopes.tree, found.scopes)
            for row, own in zip(rows, found.run.elements(self.fields[name], scopes), strict=True):
                self._matches[name, row] = own

    def around(self, name: str, rows: Iterable[int]) -> dict[int, Surroundings]:
        """Map those of these rows that have a value for a field to what stands around it."""
        elements, nodes = self.elements(name, rows), self.found.nodes

        def later(row: int) -> list[Element]:
            if (name, row) not in self._matches:
                self._match(name, elements)
            matches = self._matches[name, row][1:_MATCHES_READ]
            if not matches or len(nodes) == 1:
                return matches
            # A reply's values are no further matches in the post that holds it.
            inner = self._nodes.intersection(nodes[row].iterdescendants(nodes[row].tag))
            return [match for match in matches if inner.isdisjoint(match.iterancestors())]

        return {
            row: Surroundings(
                self.page, element, nodes[row], self.records[row][name], partial(later, row)
            )
            for row, element in elements.items()
        }

    @cached_property
    def _nodes(self) -> set[Element]:
        return set(self.found.nodes)

    def units(self, name: str) -> dict[int, str]:
        """Map the records whose value is a converted number to the unit that its text has."""
        field, found = self.fields[name], self.found
        if not field.conversion or field.conversion.kind not in NUMERIC_KINDS or field.multiple:
            return {}
        scopes = Scopes(found.nodes, found.run.tree, found.scopes)
        texts = Run(self.page, found.run.tree).values(replace(field, conversion=None), scopes)
        filled = (row for row, record in enumerate(self.records) if record.is_filled(name))
        return {row: unit_in(str(texts[row])) for row in filled}

    def report_unfitting(self, name: str) -> None:
        """Reject the texts that a field's pattern does not fit, so that none is lost unseen."""
        field, found = self.fields[name], self.found
        gaps = [
            node
            for node, record in zip(found.nodes, self.records, strict=True)
            if record[name] is None and name not in record.withheld
        ]
        if not gaps:
            return
        uncut = replace(field, steps=field.steps[:1], struck=None)
        reason = "the field's pattern does not fit its text"
        for text in filter(
            None, found.run.values(uncut, Scopes(gaps, found.run.tree, found.scopes))
        ):
            self.rejects.append(Reject("value", reason, str(text)[:VALUE_LENGTH], name))

    def near(self, name: str, rows: Iterable[int]) -> Structure:
        """Hash the markup close to those of a field's values that have a figure.

        The field's name is in each hash, so the same markup elsewhere on the page is no match.
        """
        texts = {row: str(self.records[row][name])[:VALUE_LENGTH] for row in rows}
        with_figures = [row for row, text in texts.items() if re.search(r"\d", text)]
        return frozenset(
            short_hash(name + feature)
            for row, element in self.elements(name, with_figures).items()
            for feature in structure_under(box_of(element, self.found.nodes[row]))
        )

    @cached_property
    def shapes(self) -> list[str]:
        """A summary of each row's markup, which most rows of a list share."""
        return [] if self.found.plan.is_json else list(map(_shape_of, self.found.nodes))

    def aside(self) -> list[int]:
        """List the rows that stand inside recommendations or navigation."""
        parents = [] if self.found.plan.is_json else [node.getparent() for node in self.found.nodes]
        aside = {box for box in set(parents) if box is not None and self.page.index.is_aside(box)}
        return [row for row, parent in enumerate(parents) if parent in aside]

    def missed(self, profile: Profile) -> dict[str, list[Record]]:
        """Group what looks like a record and is none by the hash of its shape, if that is new."""
        groups = defaultdict(list)
        if self.found.plan.is_json:
            read = set(map(id, self.found.nodes))
            for entry in self.found.scopes.nodes:
                if isinstance(entry, dict) and entry and id(entry) not in read:
                    groups[short_hash(str(sorted(entry)))].append(Record(entry))
        for node, record in self.left_out(profile):
            groups[short_hash(_shape_of(node))].append(record)
        known = unpack(profile.confirmed)
        return {shape: records for shape, records in groups.items() if shape not in known}

    def left_out(self, profile: Profile, *, anywhere: bool = False) -> list[tuple[Element, Record]]:
        """List the rows that look like records, beside them or ``anywhere``, and are none."""
        found, known = self.found, unpack(profile.confirmed)
        if found.plan.is_json or not found.nodes or found.nodes[0].getparent() is None:
            return []
        others = self._other_rows(anywhere=anywhere)
        nodes = [node for node in others if short_hash(_shape_of(node)) not in known]
        fields = [own for own in found.plan.fields if not own.source and own.shape != "constant"]
        records = Run(self.page, found.run.tree).records(fields, Scopes(nodes, found.run.tree))
        usual = [own.name for own in fields if own.name in profile.usual and not own.looks_outside]
        return [
            (node, record)
            for node, record in zip(nodes, records, strict=True)
            if record and _looks_like(record, usual, profile)
        ]

    def _other_rows(self, *, anywhere: bool) -> list[Element]:
        """List the elements that stand where the records do, and that the base selector misses."""
        found, rows = self.found, self.found.scopes.nodes
        taken = set(rows)
        for field in found.plan.fields:
            if field.source:
                # A record may go on in the rows after it.
                taken.update(found.run.start_of(field, found.scopes)[1].nodes)
        # A record may be the only one in its box, which is then what repeats.
        parents = dict.fromkeys(row.getparent() for row in rows)
        if len(parents) == len(rows) > 1:
            family = self.page.shared(Families).of(rows[0].getparent())
            parents |= dict.fromkeys(family.members if family else ())
        others = [
            row for box in parents if box is not None for row in box.iterchildren(rows[0].tag)
        ]
        if anywhere and (classes := stable_classes(rows[0].get("class"))):
            alike = found.run.tree.classed(found.run.tree.root, rows[0].tag, classes[0])
            others += [row for row in alike if not self.page.index.is_aside(row)]
        language = self.page.origin.language
        return [
            row
            for row in dict.fromkeys(others)
            if row not in taken and not says(Concept.PLACEHOLDER, row.get("class", ""), language)
        ]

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


def _looks_like(record: Record, names: list[str], profile: Profile) -> bool:
    values = {name: record[name] for name in names if record.is_filled(name)}
    is_odd = any(
        profile.fields[name].is_odd(value) or is_unfilled(value) for name, value in values.items()
    )
    return len(values) * 2 >= len(names) > 0 and not is_odd


def _shape_of(node: Element) -> str:
    """Sum up a row's markup. Profiles store its hash, and it runs for every row."""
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
    yield from _explain_fields(plan.fields, run, scopes)


def _explain_fields(fields: tuple[Field, ...], run: Run, scopes: Scopes) -> Iterator[str]:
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
            yield from _explain_fields(field.children, run, Scopes(inner, run.tree))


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
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."
