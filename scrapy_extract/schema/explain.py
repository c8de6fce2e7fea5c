"""Saying what each field matched on a page, or where its match stopped."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from lxml import etree

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.page import Page
from scrapy_extract.record import is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Field
from scrapy_extract.schema.schema import Schema
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector, compile_selector
from scrapy_extract.selectors.syntax import prefixes
from scrapy_extract.selectors.text import text_of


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
