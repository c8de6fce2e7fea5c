"""The steps that turn what a selector found into a value."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import regex
from lxml import etree

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.page.copies import without_parts
from scrapy_extract.page.figures import figures_of, is_withdrawn, text_with_cents
from scrapy_extract.page.flags import is_struck, not_live, strikes_out
from scrapy_extract.page.javascript import evaluated
from scrapy_extract.page.jsontext import loads_script
from scrapy_extract.page.metadata import with_repeats
from scrapy_extract.page.page import Page
from scrapy_extract.page.views import to_html, to_markdown
from scrapy_extract.record import Reject, as_list
from scrapy_extract.runtime.userregex import TIMEOUT, compile_pattern
from scrapy_extract.schema.expressions import ARITHMETIC
from scrapy_extract.selectors.css import attribute_of
from scrapy_extract.selectors.select import JmesPath, Scopes, Selector
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import Tree
from scrapy_extract.values.amounts import with_its_currency
from scrapy_extract.values.convert import NUMERIC_KINDS, SUM_KINDS, TIME_KINDS, Conversion, map_each

#: Takes an element, a string or a JSON value, but never None.
Step = Callable[[Any, Page], Any]

TRANSFORMS: dict[str, Callable[[str], str]] = {
    "lowercase": str.lower,
    "uppercase": str.upper,
    "strip": str.strip,
}
STEP_NAMES = ("text", "attribute", "html", "regex", "markdown", "json", *TRANSFORMS)

_Element = etree._Element


def compile_steps(
    names: list[str], field: Mapping[str, Any], conversion: Conversion | None, *, in_table: bool
) -> list[Step]:
    """Compile a field's ``type``, ``replace``, ``split`` and ``transform``."""
    if names[0] not in ("text", "attribute", "html", "markdown", "json"):
        names = ["text", *names]
    text = _text(field, conversion, in_table=in_table)
    steps = [text if name == "text" else _compile(name, field) for name in names]
    steps += compile_replacements(field)
    if conversion and conversion.kind in NUMERIC_KINDS and len(steps) > 1 and "json" not in names:
        steps[1:] = [_cutting_a_number(steps[1:])]
    if separator := field.get("split"):
        steps.append(
            _on_text(lambda text: [part.strip() for part in text.split(separator) if part.strip()])
        )
    transforms = field.get("transform") or []
    for transform in as_list(transforms):
        if callable(transform):
            steps.append(lambda value, _, call=transform: call(value))  # type: ignore[misc]
        elif isinstance(transform, str) and transform in TRANSFORMS:
            steps.append(_compile(transform, field))
        else:
            raise ConfigError(unknown("transform", transform, TRANSFORMS))
    return steps


def _compile(name: str, field: Mapping[str, Any]) -> Step:
    if name in TRANSFORMS:
        return _on_text(TRANSFORMS[name])
    if name in ("html", "markdown"):
        return _html if name == "html" else _markdown
    return {"attribute": _attribute, "regex": _regex, "json": _json}[name](field)


def compile_replacements(field: Mapping[str, Any]) -> list[Step]:
    written = field.get("replace") or []
    pairs = list(written.items()) if isinstance(written, Mapping) else written
    return list(map(_replacement, [pairs] if pairs and isinstance(pairs[0], str) else pairs))


def _replacement(pair: Any) -> Step:
    if not isinstance(pair, list | tuple) or len(pair) != 2 or not isinstance(pair[1], str):
        raise ConfigError(f"'replace' takes pairs of a pattern and a text, not {pair!r}")
    pattern, template = compile_pattern(pair[0]), pair[1]
    try:
        # A match of nothing shows a mistake in the replacement now, and not on every page.
        regex.compile(f"{pattern.pattern}\n|", pattern.flags).sub(template, "")
    except (regex.error, IndexError) as error:
        raise ConfigError(f"bad replacement {template!r}: {error}") from None
    return _on_text(lambda text: pattern.sub(template, text, timeout=TIMEOUT).strip() or None)


def read_text(node: Any, _: Page) -> Any:
    return text_with_cents(node) if isinstance(node, _Element) else node


def _cutting_a_number(steps: list[Step]) -> Step:
    def step(whole: Any, page: Page) -> Any:
        cut = whole
        for own in steps:
            cut = None if cut is None else own(cut, page)
        is_text = isinstance(cut, str) and isinstance(whole, str)
        return with_its_currency(cut, whole, page.origin.language) if is_text else cut

    return step


def _text(field: Mapping[str, Any], conversion: Conversion | None, *, in_table: bool) -> Step:
    """Choose how an element's text is taken. Digits are kept apart if they are to be converted."""
    kind = conversion.kind if conversion else None
    is_live = field.get("struck") is False
    is_time = kind in TIME_KINDS and not field.get("format")
    # A helper's text may be converted by a computed field.
    has_figures = kind in SUM_KINDS or is_time or field.get("output") is False
    skips_hidden = kind in (*SUM_KINDS, "bool") or (in_table and not is_live)
    if not (has_figures or skips_hidden or is_live):
        return read_text
    read = figures_of if has_figures else text_with_cents

    def step(node: Any, page: Page) -> Any:
        if not isinstance(node, _Element):
            return node
        if has_figures and kind and field.get("struck") is None and is_withdrawn(node):
            raise ValueError("its figures are struck out, and words stand in their place")
        is_dead = not_live(node) if is_live else None
        if not skips_hidden or not len(node):
            return read(node, is_dead)
        hides = page.index.hides
        text = read(node, (lambda inner: hides(inner) or is_dead(inner)) if is_dead else hides)
        if not text and kind and read(node, is_dead):
            raise ValueError("all its text is hidden")
        return text

    return step


def _html(node: Any, page: Page) -> Any:
    return to_html(node, page.kind) if isinstance(node, _Element) else node


def _markdown(node: Any, page: Page) -> Any:
    # A feed or an API holds its HTML as text.
    if isinstance(node, str) or (page.kind == "xml" and not len(node)):
        node = Page(f"<body>{node if isinstance(node, str) else node.text or ''}").root
    rejects: list[Reject] = []
    markdown = to_markdown(node, page.origin.base_url, rejects)
    if rejects:
        raise ValueError(rejects[0].reason)
    return markdown


def _on_text(change: Callable[[str], Any]) -> Step:
    def changed(entry: Any) -> Any:
        return change(entry if isinstance(entry, str) else str(entry))

    return lambda value, _: map_each(changed, value)


def _attribute(field: Mapping[str, Any]) -> Step:
    name = field.get("attribute")
    if not name:
        raise ConfigError("the type 'attribute' needs the key 'attribute'")
    return lambda node, _: attribute_of(node, name) if isinstance(node, _Element) else node


def _regex(field: Mapping[str, Any]) -> Step:
    if "pattern" not in field:
        raise ConfigError("the type 'regex' needs the key 'pattern'")
    pattern = compile_pattern(field["pattern"])
    group = field.get("group", min(pattern.groups, 1))
    if group not in (*range(pattern.groups + 1), *pattern.groupindex):
        raise ConfigError(f"the pattern has no group {group!r}")
    return _on_text(
        lambda text: match[group] if (match := pattern.search(text, timeout=TIMEOUT)) else None
    )


def _json(field: Mapping[str, Any]) -> Step:
    search = JmesPath(field.get("jmespath") or "", ARITHMETIC).search
    is_computed = bool(re.search(r"[?!(&=<>]|\|\|", field.get("jmespath") or ""))

    def step(node: Any, _: Page) -> Any:
        text = "".join(node.itertext()) if isinstance(node, _Element) else node
        if not isinstance(text, str):
            return search(text)
        if not text.strip():
            return None
        found = search(data := loads_script(text))
        known = partial(evaluated, value_of=lambda _: None)
        if is_computed and known(found) != search(known(data)):
            raise ValueError("it depends on what only running the script would give")
        return found

    return step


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


def without_excluded(nodes: list[Any], selectors: Iterable[Selector], tree: Tree) -> list[Any]:
    """Replace each element by a copy without the parts that these selectors find in it."""
    parts: dict[Element, set[Element]] = {node: set() for node in nodes if etree.iselement(node)}
    scopes = Scopes(list(parts), tree)
    for selector in selectors if parts else ():
        for own, found in zip(parts.values(), selector.elements(scopes), strict=True):
            own.update(found)
    return [without_parts(node, parts[node]) if etree.iselement(node) else node for node in nodes]


def with_repeated_tags(
    groups: list[list[Any]], selector: Selector, scopes: Scopes
) -> list[list[Any]]:
    """Where a selector has found an OpenGraph tag's first value, give all its values."""
    repeats = list(map(with_repeats, scopes.nodes))
    if all(map(operator.is_, repeats, scopes.nodes)):
        return groups
    longer = selector.all(Scopes(repeats, scopes.tree))
    return [more if more[:1] == own else own for own, more in zip(groups, longer, strict=True)]
