"""Running compiled fields over one page.

Each field is evaluated for all records at once. That shares the walk of the
tree, and lets a value be read in the light of its neighbours.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from lxml import etree

from scrapy_extract.page.page import Page
from scrapy_extract.page.tables import Table
from scrapy_extract.record import Record, Reject, is_blank
from scrapy_extract.schema.fields import Field
from scrapy_extract.schema.steps import Step
from scrapy_extract.selectors.select import Scopes, Selector
from scrapy_extract.selectors.text import Element, is_struck, strikes_out, text_of
from scrapy_extract.selectors.tree import Tree

#: Timeouts after which a pattern is not tried on the rest of the page.
_MAX_TIMEOUTS = 3


@dataclass
class _Rows:
    records: list[Record]
    #: The positions of the records in which no field has found anything yet.
    unmatched: list[int]


class Run:
    """The state of one schema on one page."""

    def __init__(self, page: Page, tree: Tree) -> None:
        self.page = page
        self.tree = tree
        self.rejects: list[Reject] = []
        self._moved: dict[tuple[Scopes, object], tuple[list[int], Scopes]] = {}

    def records(self, fields: Iterable[Field], scopes: Scopes) -> list[Record | None]:
        """Give each scope's record, or None where it has no value at all."""
        rows = self._fill(fields, scopes)
        records: list[Record | None] = [
            record if not is_blank(record) else None for record in rows.records
        ]
        for index in rows.unmatched:
            records[index] = None
        return records

    def _headed(self, element: Element) -> Table:
        """A table with no header may continue an earlier one of the same width."""
        table = self.page.table(element)
        return table if any(table.labels) else self._continued.get(element, table)

    @cached_property
    def _continued(self) -> dict[Element, Table]:
        continued = {}
        headed: dict[int, Table] = {}
        for element in self.tree.root.iter("table", "h1", "h2", "h3", "h4", "h5", "h6"):
            if element.tag != "table":
                # A heading begins something else.
                headed.clear()
            elif any((table := self.page.table(element)).labels):
                headed[len(table.names)] = table
            elif len(table.names) in headed:
                continued[element] = headed[len(table.names)]
        return continued

    def start_of(self, field: Field, scopes: Scopes) -> tuple[list[int] | None, Scopes]:
        """Give the scopes that a field's selector starts from, and the records that have one."""
        if field.reads_metadata:
            return None, Scopes([self.page.view("metadata")] * len(scopes.nodes), self.tree)
        if not field.source and not field.column:
            return None, scopes
        key = (scopes, (field.source, field.column))
        if key not in self._moved:
            nodes = field.source.first(scopes) if field.source else scopes.nodes
            if field.column:
                nodes = self._cells(nodes, field.column)
            owners = [index for index, node in enumerate(nodes) if etree.iselement(node)]
            self._moved[key] = owners, Scopes([nodes[index] for index in owners], self.tree)
        return self._moved[key]

    def recompute(self, fields: Iterable[Field], records: list[Record]) -> Iterator[Reject]:
        """Withhold the computed values that differ now that other values are withheld."""
        for field in fields:
            if field.compute and records:
                quiet = Run(self.page, self.tree)
                values = quiet._step(field, field.compute, records)
                for record, value in zip(records, quiet._converted(field, values), strict=True):
                    if record.is_filled(field.name) and value != record[field.name]:
                        yield Reject(
                            "value",
                            "it is computed from a suspect value",
                            record[field.name],
                            field.name,
                        )
                        record.withhold(field.name)

    def _fill(self, fields: Iterable[Field], scopes: Scopes) -> _Rows:
        rows = _Rows([Record() for _ in scopes.nodes], list(range(len(scopes.nodes))))
        if not scopes.nodes:
            return rows
        seen = set()
        for field in fields:
            if field.compute:
                values = self._step(field, field.compute, rows.records)
            elif field.shape == "constant":
                values = [deepcopy(field.constant) for _ in scopes.nodes]
            else:
                values = self.values(field, scopes)
                rows.unmatched = [index for index in rows.unmatched if values[index] is None]
            found, values = values, self._converted(field, values)
            self._store(field, rows.records, values, overlays=field.name in seen)
            if values is not found and not field.multiple:
                # A default would pass for the value that was there but could not be read.
                for record, raw, value in zip(rows.records, found, values, strict=True):
                    if value is None and not is_blank(raw):
                        record.withhold(field.name)
            seen.add(field.name)
        return rows

    def _converted(self, field: Field, values: list[Any]) -> list[Any]:
        if field.lookup:
            values = field.lookup.apply(values, field.path, self.rejects)
        if field.conversion:
            origin, is_data = self.page.origin, field.is_data
            values = field.conversion.apply(
                values, origin, field.path, self.rejects, is_data=is_data
            )
        return values

    @staticmethod
    def _store(field: Field, records: list[Record], values: list[Any], *, overlays: bool) -> None:
        name = field.name
        for record, value in zip(records, values, strict=True):
            if value is not None:
                record[name] = value
                if overlays:
                    record.unfilled -= {name}
            elif overlays and record[name] is not None:
                continue
            elif field.default is not None or field.shape == "exists":
                record[name] = False if field.default is None else deepcopy(field.default)
                record.unfilled |= {name}
            else:
                record[name] = [] if field.multiple or field.shape == "list" else None

    def values(self, field: Field, scopes: Scopes) -> list[Any]:
        """Give the field's value for each scope, or None where it found nothing."""
        owners, starts = self.start_of(field, scopes)
        found = self._with_fallbacks(field, starts) if starts.nodes else []
        if owners is None:
            return found
        values: list[Any] = [None] * len(scopes.nodes)
        for owner, value in zip(owners, found, strict=True):
            values[owner] = value
        return values

    def elements(self, field: Field, scopes: Scopes) -> list[list[Element]]:
        """List the elements that a field matches in each scope. The first gives its value."""
        owners, starts = self.start_of(field, scopes)
        found: list[list[Element]] = [[] if field.selectors else [node] for node in starts.nodes]
        for selector in field.selectors if starts.nodes else ():
            for own, matches in zip(found, selector.elements(starts), strict=True):
                if field.struck is not None:
                    matches = with_strike(matches, struck=field.struck)
                if not own or not (field.reads_attribute or text_of(own[0])):
                    own[:] = matches or own
        by_scope = dict(zip(owners or range(len(found)), found, strict=True))
        return [by_scope.get(place, []) for place in range(len(scopes.nodes))]

    def _with_fallbacks(self, field: Field, scopes: Scopes) -> list[Any]:
        first, *fallbacks = field.selectors or (None,)
        values = self._read(field, first, scopes)
        for selector in fallbacks:
            missing = [index for index, value in enumerate(values) if is_blank(value)]
            if not missing:
                break
            rest = Scopes([scopes.nodes[index] for index in missing], self.tree, scopes)
            for index, value in zip(missing, self._read(field, selector, rest), strict=True):
                if value is not None:
                    values[index] = value
        return values

    def _read(self, field: Field, selector: Selector | None, scopes: Scopes) -> list[Any]:
        is_list = field.shape == "list" or (field.multiple and field.shape == "value")
        if not is_list and field.struck is None:
            return self._from_nodes(field, selector.first(scopes) if selector else scopes.nodes)
        groups = selector.all(scopes) if selector else [[node] for node in scopes.nodes]
        if field.struck is not None:
            groups = [self._by_strike(field, group) for group in groups]
        if not is_list:
            return self._from_nodes(field, [group[0] if group else None for group in groups])
        if field.children and field.steps:
            groups = [_flattened(self._stepped(field, group)) for group in groups]
        flat = iter(self._from_nodes(field, [node for group in groups for node in group]))
        lists = (
            [entry for entry in islice(flat, len(group)) if not is_blank(entry)] for group in groups
        )
        return [_flattened(entries) or None for entries in lists]

    def _by_strike(self, field: Field, nodes: list[Any]) -> list[Any]:
        kept = with_strike(nodes, struck=bool(field.struck))
        if not kept and not field.struck and nodes and (text := _raw(nodes[0]).strip()):
            self.rejects.append(Reject("value", "it is struck out", text, field.path))
        return kept

    def _stepped(self, field: Field, nodes: list[Any]) -> list[Any]:
        for step in field.steps:
            nodes = self._step(field, step, nodes)
        return nodes

    def _from_nodes(self, field: Field, nodes: list[Any]) -> list[Any]:
        if field.shape == "exists":
            return [None if node is None or node is False or node == [] else True for node in nodes]
        if field.shape == "value":
            return self._stepped(field, nodes)
        if field.shape == "nested":
            nodes = self._stepped(field, nodes)
        nodes = [node[0] if isinstance(node, list) and node else node for node in nodes]
        holds_fields = [
            isinstance(node, etree._Element)
            or ((field.is_json or bool(field.steps)) and node is not None)
            for node in nodes
        ]
        inner = Scopes(
            [node for node, holds in zip(nodes, holds_fields, strict=True) if holds], self.tree
        )
        rows = self._fill(field.children, inner)
        objects: list[Any] = [dict(record) for record in rows.records]
        for index in rows.unmatched:
            objects[index] = None
        remaining = iter(objects)
        return [next(remaining) if holds else None for holds in holds_fields]

    def _step(self, field: Field, step: Step, inputs: list[Any]) -> list[Any]:
        page = self.page
        outputs: list[Any] = []
        timeouts = 0
        for value in inputs:
            try:
                if timeouts >= _MAX_TIMEOUTS and value is not None:
                    raise TimeoutError
                outputs.append(None if value is None else step(value, page))
            except (
                Exception
            ) as error:  # A user's function may raise anything, and costs only its value.
                timeouts += isinstance(error, TimeoutError)
                reason = (
                    "the pattern timed out"
                    if isinstance(error, TimeoutError)
                    else f"{type(error).__name__}: {error}"
                )
                self.rejects.append(Reject("value", reason[:200], _raw(value), field.path))
                outputs.append(None)
        return outputs

    def _cells(self, rows: list[Any], column: str) -> list[Element | None]:
        indexes: dict[Element, int | None] = {}
        cells: list[Element | None] = []
        for row in rows:
            element = row.getparent() if etree.iselement(row) else None
            while element is not None and element.tag != "table":
                element = element.getparent()
            if element is None:
                cells.append(None)
                continue
            table = self.page.table(element)
            if element not in indexes:
                indexes[element] = self._headed(element).index(column)
            cells.append(table.cell(row, indexes[element]))
        return cells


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


def _flattened(entries: list[Any]) -> list[Any]:
    """With ``multiple``, a step that gives a list adds its entries to the one list."""
    return [inner for entry in entries for inner in (entry if isinstance(entry, list) else [entry])]


def _raw(value: Any) -> Any:
    if etree.iselement(value):
        value = "".join(value.itertext())
    return (
        value[:1000]
        if isinstance(value, str)
        else dict(value)
        if isinstance(value, Record)
        else value
    )
