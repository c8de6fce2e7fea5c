"""The steps that turn what a selector found into a value."""

from collections.abc import Callable, Mapping
from typing import Any

from lxml import etree

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.jsontext import loads_script
from scrapy_extract.page.page import Page
from scrapy_extract.page.views import to_html, to_markdown
from scrapy_extract.record import Reject
from scrapy_extract.schema.expressions import ARITHMETIC
from scrapy_extract.selectors.css import attribute_of
from scrapy_extract.selectors.select import JmesPath
from scrapy_extract.selectors.text import is_hidden, not_live, text_of
from scrapy_extract.userregex import TIMEOUT, compile_pattern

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
    names: list[str], field: Mapping[str, Any], *, in_table: bool, is_number: bool
) -> list[Step]:
    """Compile a field's ``type`` and ``transform``."""
    if names[0] not in ("text", "attribute", "html", "markdown", "json"):
        names = ["text", *names]
    text = _figures if is_number else _cell_text if in_table else _text
    if field.get("struck") is False:
        text = _live_figures if is_number else _live_text
    steps = [text if name == "text" else _compile(name, field) for name in names]
    if separator := field.get("split"):
        steps.append(
            _on_text(lambda text: [part.strip() for part in text.split(separator) if part.strip()])
        )
    transforms = field.get("transform") or []
    for transform in transforms if isinstance(transforms, list) else [transforms]:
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
    if name == "attribute":
        return _attribute(field)
    if name == "regex":
        return _regex(field)
    if name == "json":
        return _json(field)
    return {"html": _html, "markdown": _markdown}[name]


def _text(node: Any, _: Page) -> Any:
    return text_of(node) if isinstance(node, _Element) else node


def _cell_text(node: Any, _: Page) -> Any:
    return text_of(node, is_hidden) if isinstance(node, _Element) else node


def _figures(node: Any, _: Page) -> Any:
    return figures_of(node, is_hidden) if isinstance(node, _Element) else node


def _live_text(node: Any, _: Page) -> Any:
    return text_of(node, not_live(node)) if isinstance(node, _Element) else node


def _live_figures(node: Any, _: Page) -> Any:
    if not isinstance(node, _Element):
        return node
    is_dead = not_live(node)
    return figures_of(node, lambda it: is_hidden(it) or bool(is_dead and is_dead(it)))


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
    def step(value: Any, page: Page) -> Any:
        if isinstance(value, list):
            return [
                changed
                for entry in value
                if entry is not None and (changed := step(entry, page)) is not None
            ]
        return change(value if isinstance(value, str) else str(value))

    return step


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

    def step(node: Any, _: Page) -> Any:
        text = "".join(node.itertext()) if isinstance(node, _Element) else node
        if not isinstance(text, str):
            return search(text)
        return search(loads_script(text)) if text.strip() else None

    return step
