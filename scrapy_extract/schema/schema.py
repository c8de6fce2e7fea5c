"""A whole schema: where its records are, and what they hold."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress, count
from typing import Any, NamedTuple

from lxml import etree

from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.page import Page
from scrapy_extract.page.parse import with_implied_tbody
from scrapy_extract.record import Record, Reject
from scrapy_extract.runtime.files import parse_json, read_text
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.expressions import ARITHMETIC, compile_expression
from scrapy_extract.schema.fields import (
    GIVES_TEXT,
    Field,
    Parent,
    compile_fields,
    filter_for,
    selector_texts,
    warnings_of,
)
from scrapy_extract.schema.keys import VALUE_KEYS, check_keys
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector, compile_selector
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import Tree
from scrapy_extract.values.convert import NUMERIC_KINDS

SchemaSource = Mapping[str, Any] | str | os.PathLike[str]

INPUTS = ("html", "fit_html", "json", "metadata")
_MANY_RECORDS = 500
_KEY_TYPES = {
    "baseSelector": (str, list),
    "baseFields": list,
    "fields": list,
    "input": str,
    "type": str,
    "where": str,
    "profile": dict,
}


def declared_fields(schema: Mapping[str, Any]) -> list[Any]:
    return [*(schema.get("baseFields") or ()), *(schema.get("fields") or ())]


def with_entries(schema: Mapping[str, Any], entries: Mapping[str, Any]) -> dict[str, Any]:
    """Copy a schema, with these entries in place of the fields of their names."""
    keys = (key for key in ("baseFields", "fields") if schema.get(key))
    return {**schema, **{key: [entries.get(it["name"], it) for it in schema[key]] for key in keys}}


def load_schema(source: SchemaSource) -> dict[str, Any]:
    """Read a schema from a file or JSON text, or copy one that is already a dict."""
    loaded: Any = source
    if isinstance(source, str) and source.lstrip().startswith("{"):
        loaded = parse_json(source, "the schema")
    elif isinstance(source, str | os.PathLike):
        loaded = parse_json(read_text(source), source)
    if not isinstance(loaded, Mapping):
        raise ConfigError(
            f"a schema must be an object or the path of one, not {type(loaded).__name__}"
        )
    return dict(loaded)


@dataclass(frozen=True)
class Plan:
    """A schema compiled for one language: CSS and XPath, or JMESPath."""

    bases: tuple[Selector, ...]
    fields: tuple[Field, ...]
    is_json: bool


class Extraction(NamedTuple):
    """A page's records, and where each was found."""

    plan: Plan
    run: Run
    #: All that the base selector matched, and each record's place and node in that.
    scopes: Scopes
    places: list[int]
    nodes: list[Any]
    records: list[Record]


class Schema:
    """A checked and compiled schema. ``specs`` are the fields of the Item class, if any."""

    def __init__(
        self, source: SchemaSource, specs: tuple[FieldSpec, ...] = (), view: str | None = None
    ) -> None:
        self.source, self.specs = load_schema(source), specs
        check_keys(self.source, _KEY_TYPES)
        self.input = self.source.get("input") or view or "html"
        if self.input not in INPUTS:
            raise ConfigError(unknown("input", self.input, INPUTS))
        if self.source.get("type") not in (None, "table"):
            raise ConfigError(unknown("schema type", self.source["type"], ["table"]))
        self.is_table = self.source.get("type") == "table"
        if not self.is_table and not declared_fields(self.source):
            raise ConfigError("the schema has no 'fields'")
        reads_json = self.input in ("json", "metadata")
        if not self.source.get("baseSelector") and not reads_json:
            raise ConfigError(
                "the schema has no 'baseSelector'; for one record a page, use \"html\""
            )
        # Without "input", only the response tells which language the selectors are in.
        self._plans = {is_json: self._try_plan(specs, is_json=is_json) for is_json in (False, True)}
        plan = self._plans[reads_json]
        if isinstance(plan, ConfigError) and isinstance(self._plans[True], Plan):
            plan = self._plans[True]
        if isinstance(plan, ConfigError):
            raise plan
        self.names = list(dict.fromkeys(field.name for field in plan.fields))
        self.warnings = warnings_of(plan.fields)
        self._filter = filter_for(plan.fields, self._checked_where())
        #: The names of the fields that are delivered.
        self.outputs = [name for name in self.names if name not in self._filter.helpers]
        if not self.outputs and not self.is_table:
            raise ConfigError("every field has 'output': false")
        text = json.dumps(self.source | {"profile": None}, default=str, skipkeys=True)
        self._names_tbody = "tbody" in text.lower()

    def run(self, page: Page) -> tuple[list[Record], list[Reject]]:
        """Return the page's records, and the values that could not be read."""
        found = self.extract(page)
        return found.records, found.run.rejects

    def filtered(self, page: Page, records: list[Any]) -> list[Any]:
        """Apply ``where``, ``required`` and ``output``, which the checks for drift do not see."""
        if not self._filter:
            return records
        rejects: list[Reject] = []
        wanted = []
        for record in records:
            if verdict := self._filter.wants(record, rejects):
                wanted.append(record)
            elif verdict is False:
                page.whole.filtered.append(dict(record))
        kept = [it for record in wanted if (it := self._filter.finished(record, rejects))]
        page.report(rejects)
        return kept

    def extract(self, page: Page) -> Extraction:
        """Return the page's records, with the nodes that they were found in."""
        plan, run, scopes = self.prepare(page)
        with collection_paused(len(scopes.nodes) > _MANY_RECORDS):
            records = run.records(plan.fields, scopes)
        if self.is_table and not self.source.get("fields"):
            records = [
                Record(record or {}) | self._all_columns(page, row)
                for record, row in zip(records, scopes.nodes, strict=True)
            ]
            records = [record if record and any(record.values()) else None for record in records]
        places, nodes = list(compress(count(), records)), list(compress(scopes.nodes, records))
        return Extraction(plan, run, scopes, places, nodes, list(filter(None, records)))

    def prepare(self, page: Page) -> tuple[Plan, Run, Scopes]:
        """Find the nodes that are records on a page."""
        if self.input == "fit_html":
            page = Page(page.view("fit_html"), page.origin.base_url)
        plan = self._plans[self.input in ("json", "metadata") or page.kind == "json"]
        if isinstance(plan, ConfigError):
            raise PageError(
                f"the page is {page.kind.upper()}, which the schema does not fit: {plan}"
            )
        if plan.is_json:
            tree = Tree(etree.Element("none"))
            data = page.view("metadata" if self.input == "metadata" else "json")
            matches = (base.all(Scopes([data], tree))[0] for base in plan.bases)
            return plan, Run(page, tree, data), Scopes(next(filter(None, matches), []), tree)
        tree = page.tree
        nodes = []
        if self._names_tbody and not tree.is_xml:
            # Selectors copied from a browser name a <tbody> that only the browser added.
            as_browser = Tree(with_implied_tbody(page.root))
            if nodes := _base_elements(plan, as_browser):
                tree = as_browser
        nodes = nodes or _base_elements(plan, tree)
        run = Run(page, tree)
        if self.is_table:
            found = (node if node.tag == "table" else node.find(".//table") for node in nodes)
            nodes = [
                row
                for table in dict.fromkeys(found)
                if table is not None
                for row in page.table(table).rows
            ]
        return plan, run, Scopes(nodes, tree)

    def _all_columns(self, page: Page, row: Element) -> dict[str, str | None]:
        table = page.table(next(row.iterancestors("table")))
        numeric = [spec.name for spec in self.specs if spec.kind in NUMERIC_KINDS]
        texts = {
            name: (figures_of if name in numeric else text_of)(cell, page.index.hides)
            for name, cell in zip(table.names, table.rows[row], strict=True)
            if cell is not None
        }
        return {name: texts.get(name) or None for name in table.names}

    def _checked_where(self) -> str | None:
        has_all_columns = self.is_table and not self.source.get("fields")
        if where := self.source.get("where"):
            try:
                compile_expression(where, None if has_all_columns else self.names)
            except ConfigError as error:
                raise ConfigError(f"where: {error}".replace("earlier field", "field")) from None
        return where

    def _try_plan(self, specs: tuple[FieldSpec, ...], *, is_json: bool) -> Plan | ConfigError:
        try:
            texts = selector_texts(self.source.get("baseSelector") or "")
            try:
                bases = tuple(
                    JmesPath(text, ARITHMETIC)
                    if is_json
                    else compile_selector(text, relative=False)
                    for text in texts
                )
            except ConfigError as error:
                raise ConfigError(f"baseSelector: {error}") from None
            if not is_json and any(map(GIVES_TEXT.search, texts)):
                raise ConfigError("baseSelector must find elements, not text or attributes")
            parent = Parent("", texts, is_json, self.is_table, specs)
            base_fields = compile_fields(self.source.get("baseFields") or [], parent)
            fields = compile_fields(self.source.get("fields") or [], parent, base_fields)
            return Plan(bases, base_fields + fields, is_json)
        except ConfigError as error:
            return error


def _base_elements(plan: Plan, tree: Tree) -> list[Any]:
    found = next(filter(None, (base.in_document(tree) for base in plan.bases)), [])
    return [node for node in found if isinstance(node, etree._Element)]


def is_computed(entry: Mapping[str, Any]) -> bool:
    return bool(entry.get("expression") or entry.get("function"))


def is_empty(entry: Mapping[str, Any]) -> bool:
    """Tell whether a field is declared with no selector, as one that was not learned is."""
    return bool(entry.get("selector") == [])


def as_written(schema: Mapping[str, Any]) -> Schema:
    """Compile a schema that gives texts as the page has them."""
    shaping = {*VALUE_KEYS, "output"}
    plain = {
        key: [
            {name: value for name, value in entry.items() if name not in shaping}
            | ({"multiple": True} if "join" in entry else {})
            for entry in schema.get(key) or ()
            if not is_computed(entry)
        ]
        for key in ("baseFields", "fields")
    }
    return Schema({**schema, **plain, "where": None})
