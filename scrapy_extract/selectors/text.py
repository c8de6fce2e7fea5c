"""The text that a reader sees in an element."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
#: Picks the descendants whose text is left out.
Skip = Callable[[Element], bool] | None

BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir
    div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header
    hgroup hr html legend li main menu nav ol optgroup option p pre section select
    summary table tbody td textarea tfoot th thead title tr ul""".split()
)
UNSEEN = frozenset({"script", "style", "template"})
#: A picture's tooltip, a word's reading and a formula's source, with the element that holds them.
_ANNOTATIONS = {
    **dict.fromkeys(("title", "desc"), "svg"),
    **dict.fromkeys(("rt", "rp", "rtc"), "ruby"),
    "annotation": "math",
}
_NOT_TEXT = UNSEEN | _ANNOTATIONS.keys() | {"iframe"}
_PLAIN_INLINE = frozenset("a b em font i small span strong time u".split())
SOFT_HYPHEN = "\xad"

CENTS_CLASS = re.compile("(?:(?<![a-z])c|C)ents?(?![a-z])|(?i:fraction|decimal|penn(?:y|ies))")
_RAISING = re.compile(r"(?<![a-z])sup(?:er|erscript)?(?![a-z])|vertical-align", re.IGNORECASE)


def text_of(element: Element, skip: Skip = None) -> str:
    """Return an element's text on one line, without the descendants that ``skip`` picks."""
    if not len(element):
        return one_line(element.text or "")
    parts = [element.text or ""]
    # Most elements hold only text and plain inline tags, which need no walk.
    for child in element:
        if skip or len(child) or child.tag not in _PLAIN_INLINE:
            return one_line("".join(pieces(element, " ", skip)))
        parts += (child.text or "", child.tail or "")
    return one_line("".join(parts))


def texts_of(nodes: list[Any], read: Callable[[Element], str]) -> list[Any]:
    """Return the text of each element among these. ``read`` is for those with children."""
    return [
        node
        if not isinstance(node, Element)
        else read(node)
        if len(node) or SOFT_HYPHEN in (text := node.text or "")
        else " ".join(text.split())
        for node in nodes
    ]


def one_line(text: str) -> str:
    return " ".join(text.replace(SOFT_HYPHEN, "").split())


def is_unseen(element: Element) -> bool:
    """Tell whether an element's content is no part of the text around it."""
    if holder := _ANNOTATIONS.get(tag := str(element.tag)):
        return next(element.iterancestors(holder), None) is not None
    # A shadow root is written as a template, and is shown.
    return tag in _NOT_TEXT and not element.get("shadowrootmode")


def pieces(element: Element, gap: str, skip: Skip = None, *, carets: bool = False) -> list[str]:
    """List the text nodes under an element, with ``gap`` at the edges of each block.

    With ``carets``, the 99 of ``$19<sup>99</sup>`` is kept apart as "^99".
    """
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
        if not isinstance(tag, str) or (tag in _NOT_TEXT and is_unseen(node)):
            continue
        if skip and skip(node):
            continue
        if tag in BLOCKS:
            parts.append(gap)
            stack.append(gap)
        if text := node.text:
            if carets and text[0].isdigit() and parts[-1][-1:].isdigit() and is_raised(node):
                parts.append("^")
            parts.append(text)
        if len(node):
            stack.extend(reversed(node))
    return parts


def is_raised(element: Element) -> bool:
    """Tell whether an element's tag, class or style sets its digits apart, as cents are."""
    classes = element.get("class", "")
    is_marked = CENTS_CLASS.search(classes) or _RAISING.search(
        f"{classes} {element.get('style', '')}"
    )
    return element.tag in ("sup", "sub", "small") or bool(is_marked)
