"""A whole schema: where its records are, and what they hold."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from lxml import etree

from scrapy_extract.collector import collection_paused
from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.fields import FieldSpec
from scrapy_extract.files import parse_json, read_text
from scrapy_extract.page.document import with_implied_tbody
from scrapy_extract.page.grid import cell_text
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import (
    VALUE_KEYS,
    Field,
    Parent,
    check_keys,
    compile_fields,
    selector_texts,
)
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector, compile_selector
from scrapy_extract.selectors.tree import Tree

SchemaSource = Mapping[str, Any] | str | os.PathLike[str]

INPUTS = ("html", "fit_html", "json", "metadata")
_MANY_RECORDS = 500
_KEY_TYPES = {
    "baseSelector": (str, list),
    "baseFields": list,
    "fields": list,
    "input": str,
    "type": str,
    "profile": dict,
}


def declared_fields(schema: Mapping[str, Any]) -> list[Any]:
    return [*(schema.get("baseFields") or ()), *(schema.get("fields") or ())]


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
    #: All that the base selector matched, and of that the node of each record.
    scopes: Scopes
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
        if (
            not self.is_table
            and not self.source.get("fields")
            and not self.source.get("baseFields")
        ):
            raise ConfigError("the schema has no 'fields'")
        if not self.source.get("baseSelector") and self.input not in ("json", "metadata"):
            raise ConfigError(
                "the schema has no 'baseSelector'; for one record a page, use \"html\""
            )
        # Without "input", only the response tells which language the selectors are in.
        self._plans = {is_json: self._try_plan(specs, is_json=is_json) for is_json in (False, True)}
        usable = (
            [self._plans[True]]
            if self.input in ("json", "metadata")
            else list(self._plans.values())
        )
        plan = next((plan for plan in usable if isinstance(plan, Plan)), usable[0])
        if isinstance(plan, ConfigError):
            raise plan
        self.names = list(dict.fromkeys(field.name for field in plan.fields))
        self._names_tbody = (
            "tbody"
            in json.dumps(self.source | {"profile": None}, default=str, skipkeys=True).lower()
        )

    def run(self, page: Page) -> tuple[list[Record], list[Reject]]:
        """Return the page's records, and the values that could not be read."""
        found = self.extract(page)
        return found.records, found.run.rejects

    def extract(self, page: Page) -> Extraction:
        plan, run, scopes = self.prepare(page)
        with collection_paused(len(scopes.nodes) > _MANY_RECORDS):
            records = run.records(plan.fields, scopes)
        if self.is_table and not self.source.get("fields"):
            records = [
                Record(record or {})
                | dict(zip(table.names, map(_text_or_none, table.rows[row]), strict=True))
                for record, row in zip(records, scopes.nodes, strict=True)
                for table in [page.table(next(row.iterancestors("table")))]
            ]
            records = [record if record and any(record.values()) else None for record in records]
        nodes = list(compress(scopes.nodes, records))
        return Extraction(plan, run, scopes, nodes, list(filter(None, records)))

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
            data = Scopes([page.view("metadata" if self.input == "metadata" else "json")], tree)
            nodes = next(filter(None, (base.all(data)[0] for base in plan.bases)), [])
            return plan, Run(page, tree), Scopes(nodes, tree)
        tree = page.tree()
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

    def _try_plan(self, specs: tuple[FieldSpec, ...], *, is_json: bool) -> Plan | ConfigError:
        try:
            texts = selector_texts(self.source.get("baseSelector") or "")
            try:
                bases = tuple(
                    JmesPath(text) if is_json else compile_selector(text, relative=False)
                    for text in texts
                )
            except ConfigError as error:
                raise ConfigError(f"baseSelector: {error}") from None
            if not is_json and any(
                re.search(r"::(text|attr)\b|/(text\(\)|@[\w-]+)$", text) for text in texts
            ):
                raise ConfigError("baseSelector must find elements, not text or attributes")
            parent = Parent("", texts, is_json, self.is_table, specs)
            base_fields = compile_fields(self.source.get("baseFields") or [], parent)
            return Plan(
                bases,
                base_fields + compile_fields(self.source.get("fields") or [], parent, base_fields),
                is_json,
            )
        except ConfigError as error:
            return error


def _base_elements(plan: Plan, tree: Tree) -> list[Any]:
    found = next(filter(None, (base.in_document(tree) for base in plan.bases)), [])
    return [node for node in found if isinstance(node, etree._Element)]


def _text_or_none(cell: Any) -> str | None:
    return cell_text(cell) or None


def is_computed(entry: Mapping[str, Any]) -> bool:
    return bool(entry.get("expression") or entry.get("function"))


def as_written(schema: Mapping[str, Any]) -> Schema:
    """Compile a schema that gives texts as the page has them."""
    plain = {
        key: [
            {name: value for name, value in entry.items() if name not in VALUE_KEYS}
            for entry in schema.get(key) or ()
            if not is_computed(entry)
        ]
        for key in ("baseFields", "fields")
    }
    return Schema({**schema, **plain})
