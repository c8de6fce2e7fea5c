"""The text that a reader sees in an element."""

import re
from collections.abc import Callable
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir
    div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header
    hgroup hr html legend li main menu nav ol optgroup option p pre section select
    summary table tbody td textarea tfoot th thead title tr ul""".split()
)
UNSEEN = frozenset({"script", "style", "template"})

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def text_of(element: Element, skip: Callable[[Element], bool] | None = None) -> str:
    """Return an element's text on one line, without the descendants that ``skip`` picks."""
    if not len(element):
        return " ".join((element.text or "").split())
    return " ".join("".join(pieces(element, " ", skip)).split())


def pieces(element: Element, gap: str, skip: Callable[[Element], bool] | None = None) -> list[str]:
    """List the text nodes under an element, with ``gap`` at the edges of each block."""
    parts = [element.text or ""]
    # A stack, because pages nest deeper than Python recurses.
    stack: list[Element | str] = list(reversed(element))
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            parts.append(node)
            continue
        if tail := node.tail:
            stack.append(tail)
        tag = node.tag
        if not isinstance(tag, str) or tag in UNSEEN or (skip and skip(node)):
            continue
        if tag in BLOCKS:
            parts.append(gap)
            stack.append(gap)
        if text := node.text:
            parts.append(text)
        if len(node):
            stack.extend(reversed(node))
    return parts


def is_hidden(element: Element) -> bool:
    """Tell whether the markup itself hides an element, as it does a table's sort keys."""
    if not element.keys():
        return False
    return (
        element.get("hidden") is not None
        or "sortkey" in element.get("class", "")
        or bool(_HIDING_STYLE.search(element.get("style", "")))
    )
