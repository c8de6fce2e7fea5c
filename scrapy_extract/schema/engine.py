"""Running compiled fields over one page.

Each field is evaluated for all records at once. That shares the walk of the
tree, and lets a value be read in the light of its neighbours.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import chain, compress, islice
from typing import Any

from lxml import etree

from scrapy_extract.page.figures import text_with_cents
from scrapy_extract.page.javascript import Expression, evaluated
from scrapy_extract.page.metadata import stated_currencies
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject, as_list, is_blank, to_json
from scrapy_extract.schema.columns import Columns
from scrapy_extract.schema.fields import Field, filter_for
from scrapy_extract.schema.steps import (
    Step,
    read_text,
    with_repeated_tags,
    with_strike,
    without_excluded,
)
from scrapy_extract.selectors.select import Scopes, Selector
from scrapy_extract.selectors.text import Element, text_of, texts_of
from scrapy_extract.selectors.tree import Tree
from scrapy_extract.values.convert import DATE_ENDS
from scrapy_extract.values.scan import scan_dates

#: Timeouts after which a pattern is not tried on the rest of the page.
_MAX_TIMEOUTS = 3
_LONGEST_RAW = 1000
#: The shapes of field that read nothing from the page.
_UNREAD = ("computed", "constant")


class Run:
    """The state of one schema on one page."""

    def __init__(self, page: Page, tree: Tree, data: Any = None) -> None:
        """``data`` is all the JSON that the records stand in, if they do."""
        self.page = page
        self.tree = tree
        self._data = data
        self.rejects: list[Reject] = []
        #: The paths of the fields whose built-in ``input`` withheld their value.
        self._unsettled: set[str] = set()
        #: What the fields with an ``input`` select there.
        self._taken: set[str] = set()
        self._moved: dict[tuple[Scopes, object], tuple[list[int], Scopes]] = {}

    def records(self, fields: Sequence[Field], scopes: Scopes) -> list[Record | None]:
        """Return each scope's record, or None where it has no value at all."""
        self._taken.update(name for field in fields if field.input for name in _sources(field))
        return [
            None if record is None or all(map(is_blank, record.values())) else record
            for record in self.fill(fields, scopes)
        ]

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self.page, self.tree.root)

    @cached_property
    def _currencies(self) -> set[str]:
        page = self.page.whole
        return stated_currencies(page.view("metadata")) if page.kind == "html" else set()

    @cached_property
    def _days(self) -> set[date]:
        page = self.page.whole
        stated = str(page.view("metadata")) if page.kind == "html" else ""
        return {day for found in scan_dates(stated, "en") for day in found.readings}

    def start_of(self, field: Field, scopes: Scopes) -> tuple[list[int] | None, Scopes]:
        """Return the scopes that a field's selector starts from, and the records that have one."""
        if field.input:
            page = self.page.whole if field.reads_page else self.page
            return None, Scopes([self._input(page, field)] * len(scopes.nodes), self.tree)
        if field.reads_page:
            is_narrowed = self.page.whole is not self.page
            tree = self.page.whole.tree if is_narrowed and not field.is_json else self.tree
            return [0], Scopes([self._data if field.is_json else tree.root], tree)
        if not field.source and not field.column:
            return None, scopes
        key = (scopes, (field.source, field.column))
        if key not in self._moved:
            nodes = field.source.first(scopes) if field.source else scopes.nodes
            if field.column:
                nodes = self._columns.cells(nodes, field.column)
            owners = [index for index, node in enumerate(nodes) if etree.iselement(node)]
            self._moved[key] = owners, Scopes([nodes[index] for index in owners], self.tree)
        return self._moved[key]

    def _input(self, page: Page, field: Field) -> Any:
        assert field.input
        if field.input == "metadata":
            return page.view("metadata")
        # Most schemas never need the built-in strategies, which take a while to load.
        from scrapy_extract.builtin.kinds import findings_of

        sources = _sources(field)
        findings = findings_of(page.whole, field.input).for_fields({*sources, *self._taken})
        # A value that the built-in strategy withholds is withheld from this field.
        for reject in (it for it in findings.rejects if it.field in sources):
            self.rejects.append(replace(reject, field=field.path))
            self._unsettled.add(field.path)
        return deepcopy(findings.records[0]) if findings.records else {}

    def recompute(self, fields: Iterable[Field], records: list[Record]) -> Iterator[Reject]:
        """Withhold the computed values that differ now that other values are withheld."""
        for field in fields:
            if field.compute and records:
                quiet = Run(self.page, self.tree)
                values = quiet._computed(field, field.compute, records)
                for record, value in zip(records, quiet._converted(field, values), strict=True):
                    if record.is_filled(field.name) and value != record[field.name]:
                        reason = "it is computed from a suspect value"
                        yield Reject("value", reason, record[field.name], field.name)
                        record.withhold(field.name)

    def fill(
        self, fields: Sequence[Field], scopes: Scopes, begun: Sequence[Record] = ()
    ) -> list[Record | None]:
        """Fill a new or ``begun`` record for each scope. None is one where no field matched."""
        if not scopes.nodes:
            return []
        records = list(begun) or [Record() for _ in scopes.nodes]
        unmatched = set(range(len(records)))
        seen = set()
        has_own_fields = not all(it.reads_page or it.shape in _UNREAD for it in fields)
        for field in fields:
            if field.compute:
                values = self._computed(field, field.compute, self._inputs(field, records, scopes))
            elif field.shape == "constant":
                values = [deepcopy(field.constant) for _ in scopes.nodes]
            else:
                values = self.values(field, scopes)
                # What every record shares does not make a match a record.
                if not field.reads_page or not has_own_fields:
                    unmatched = {index for index in unmatched if values[index] is None}
            found, values = values, self._converted(field, values)
            self._store(field, records, values, overlays=field.name in seen)
            is_unsettled = field.path in self._unsettled
            if (values is not found or is_unsettled) and not field.multiple:
                # A default would pass for the value that was there but could not be read.
                for record, raw, value in zip(records, found, values, strict=True):
                    if value is None and (is_unsettled or not is_blank(raw)):
                        record.withhold(field.name)
            seen.add(field.name)
        return [None if index in unmatched else own for index, own in enumerate(records)]

    def _inputs(self, field: Field, records: list[Record], scopes: Scopes) -> list[Record]:
        records = [record.copy() for record in records] if field.inputs else records
        for own in field.inputs:
            texts = Run(self.page, self.tree).values(own, scopes)
            for record, text in zip(records, texts, strict=True):
                record[own.name] = record[own.name] if text is None else text
        return records

    def _computed(self, field: Field, compute: Step, records: list[Record]) -> list[Any]:
        return _joined(field, self._stepped(field, self._step(field, compute, records)))

    def _converted(self, field: Field, values: list[Any]) -> list[Any]:
        if field.lookup:
            values = field.lookup.apply(values, field.path, self.rejects)
        if field.conversion:
            codes = self._currencies if field.conversion.kind == "currency_code" else ()
            days = self._days if field.conversion.kind in DATE_ENDS else ()
            convert = partial(field.conversion.apply, is_data=field.is_data, currencies=codes)
            values = convert(values, self.page.origin, field.path, self.rejects, days=days)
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
        """Return the field's value for each scope, or None where it found nothing."""
        owners, starts = self.start_of(field, scopes)
        found = _joined(field, self._with_fallbacks(field, starts) if starts.nodes else [])
        if field.reads_page:
            return [deepcopy(found[0]) for _ in scopes.nodes]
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
            rest = Scopes([scopes.nodes[index] for index in missing], scopes.tree, scopes)
            for index, value in zip(missing, self._read(field, selector, rest), strict=True):
                if value is not None:
                    values[index] = value
        return values

    def _read(self, field: Field, selector: Selector | None, scopes: Scopes) -> list[Any]:
        wants_all = field.multiple or field.joiner is not None
        is_list = field.shape == "list" or (wants_all and field.shape == "value")
        if not is_list and field.struck is None:
            nodes = scopes.first(selector) if selector else scopes.nodes
            return self._from_nodes(field, nodes, scopes.tree)
        groups = selector.all(scopes) if selector else [[node] for node in scopes.nodes]
        if selector and field.is_json and field.shape == "value":
            groups = with_repeated_tags(groups, selector, scopes)
        if field.struck is not None:
            groups = [self._by_strike(field, group) for group in groups]
        if not is_list:
            return self._from_nodes(field, [it[0] if it else None for it in groups], scopes.tree)
        if field.children and field.steps:
            groups = [_flattened(self._stepped(field, group)) for group in groups]
        flat = iter(self._from_nodes(field, list(chain(*groups)), scopes.tree))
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
            if field.reads_script and field.shape == "value":
                nodes = self._without_expressions(field, nodes)
        return nodes

    def _without_expressions(self, field: Field, values: list[Any]) -> list[Any]:
        found: list[Expression] = []
        values = [evaluated(value, found.append) for value in values]
        reason = "only running the script would give it"
        self.rejects += [Reject("value", reason, it.source, field.path) for it in found]
        return values

    def _from_nodes(self, field: Field, nodes: list[Any], tree: Tree) -> list[Any]:
        if field.shape == "exists":
            return [None if node is None or node is False or node == [] else True for node in nodes]
        if field.shape == "value":
            nodes = without_excluded(nodes, field.excluded, tree) if field.excluded else nodes
            return self._stepped(field, nodes)
        if field.shape == "nested":
            nodes = self._stepped(field, nodes)
        nodes = [node[0] if isinstance(node, list) and node else node for node in nodes]
        is_data = field.is_json or bool(field.steps)
        holds_fields = [etree.iselement(node) or (is_data and node is not None) for node in nodes]
        inner = Scopes(list(compress(nodes, holds_fields)), tree)
        objects = [own and dict(own) for own in self.fill(field.children, inner)]
        if record_filter := filter_for(field.children):
            objects = [own and record_filter.finished(own, self.rejects) for own in objects]
        remaining = iter(objects)
        return [next(remaining) if holds else None for holds in holds_fields]

    def _step(self, field: Field, step: Step, inputs: list[Any]) -> list[Any]:
        if step is read_text:
            return texts_of(inputs, text_with_cents)
        outputs: list[Any] = []
        timeouts = 0
        for value in inputs:
            try:
                if timeouts >= _MAX_TIMEOUTS and value is not None:
                    raise TimeoutError
                outputs.append(None if value is None else step(value, self.page))
            except Exception as error:  # A user's function may raise anything.
                reason = f"{type(error).__name__}: {error}"[:200]
                if isinstance(error, TimeoutError):
                    reason = "the pattern timed out"
                    timeouts += 1
                self.rejects.append(Reject("value", reason, _raw(value), field.path))
                outputs.append(None)
        return outputs


def _flattened(entries: list[Any]) -> list[Any]:
    """Add the entries of the lists that steps gave to the one list of a ``multiple`` field."""
    return [inner for entry in entries for inner in as_list(entry)]


def _joined(field: Field, values: list[Any]) -> list[Any]:
    if (joiner := field.joiner) is None:
        return values
    texts = (_join(joiner, own) if isinstance(own, list) else own for own in values)
    return [None if text == "" else text for text in texts]


def _join(joiner: str, entries: list[Any]) -> str:
    return joiner.join(
        to_json(entry) if isinstance(entry, bool | dict | list) else str(entry)
        for entry in entries
        if not is_blank(entry)
    )


def _raw(value: Any) -> Any:
    """Return a step's input as the rejects show it."""
    if etree.iselement(value):
        value = "".join(value.itertext())
    if isinstance(value, str):
        return value[:_LONGEST_RAW]
    return dict(value) if isinstance(value, Record) else value


def _sources(field: Field) -> list[str]:
    return [selector.text.strip('"') for selector in field.selectors]
