"""The tree that a browser builds, for the pages on which libxml2 nests tags otherwise.

Most pages give no cause for doubt, and keep the tree that the spider's callback shares.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree
from lxml.html import HTMLParser
from lxml.html.defs import empty_tags

from scrapy_extract.page.document import storable
from scrapy_extract.selectors.text import Element

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
#: The elements whose nesting decides which record a value belongs to.
_CONTAINERS = frozenset(
    {*_HEADINGS, *"article dd div dl dt li ol option section table td th tr ul".split()}
)
#: A stray end tag for one of these moves no text, though the two parsers treat it differently.
_HARMLESS = frozenset({*empty_tags, "body", "form", "head", "html", "p", "tbody"})
_SECTIONS = ("table", "thead", "tbody", "tfoot")
_BOXES = ("ul", "ol", "dl", *_SECTIONS)
#: The parents that an entry of a list or a table may have.
_PARENTS = {
    **dict.fromkeys(("dt", "dd"), ("dl", "div")),
    **dict.fromkeys(("td", "th"), ("tr",)),
    "li": ("ul", "ol", "menu"),
    "tr": _SECTIONS,
}
_PARAGRAPH_IN_ANOTHER = etree.XPath("boolean(descendant::p/descendant::p)", regexp=False)
_CLOSED_EARLY = re.compile(r"Unexpected end tag : ([\w-]+)")
#: libxml2 logs no more errors than this.
_FULL_LOG = 100
#: From here on, browsers make children into siblings, which would part records from their values.
_BROWSER_DEPTH = 510
_NAME = re.compile(r"""(?!\{)[^\x00-\x20&<>/"'\ud800-\udfff\ufffe\uffff]+""")


def doubted_tags(root: Element) -> set[str]:
    """Name the tags whose nesting may be wrong in a tree that libxml2 has just built."""
    parser = root.getroottree().parser
    log = list(parser.error_log) if parser is not None else []
    # A repeated id is the commonest error by far, and says nothing of nesting.
    errors = [it.message for it in log if it.type_name != "DTD_ID_REDEFINED"]
    tags = {match[1] for match in map(_CLOSED_EARLY.match, errors) if match} - _HARMLESS
    if _PARAGRAPH_IN_ANOTHER(root):
        tags.add("p")
    is_doubted = tags or errors or len(log) >= _FULL_LOG or _has_misplaced_entry(root)
    return tags | _CONTAINERS if is_doubted else set()


def _has_misplaced_entry(root: Element) -> bool:
    """End tags of entries are optional, so libxml2 logs nothing when one swallows the next."""
    for box in root.iter(*_BOXES, *_HEADINGS):
        parent = box.tag
        if parent in _SECTIONS and next(box.iterchildren("td", "th"), None) is not None:
            return True
        # Whatever an entry has swallowed comes last in it, and so last in its list.
        node = box
        while len(node) and (tag := (node := node[-1]).tag) not in _BOXES:
            is_in_heading = parent in _HEADINGS and tag in _HEADINGS
            if is_in_heading or (tag in _PARENTS and parent not in _PARENTS[tag]):
                return True
            parent = tag
    return False


def browser_tree(text: str, root: Element, tags: set[str]) -> Element | None:
    """Parse ``text`` as a browser does, if that nests ``tags`` otherwise than ``root`` has them."""
    import turbohtml

    top: Any = turbohtml.parse(text, allow_declarative_shadow_roots=False).root
    # As XML, so that no script's text passes for tags. Spans show where text falls between them.
    outline = re.compile(rf"<(/?(?:{'|'.join(sorted(tags))})|span)(?: [^>]*)?(?<!/)>").findall
    ours, theirs = outline(etree.tostring(root, encoding="unicode")), outline(top.inner_xml)
    # A browser drops the cells of a fragment that has no table, and all that follows <script/>.
    if ours == theirs or _count(theirs) < _count(ours):
        return None
    # Selectors are mostly written for the page's source, which has no such <tbody>.
    for body in top.select("tbody"):
        if body.source_line is None:
            body.unwrap()
    return _as_lxml(top)


def _count(outline: list[str]) -> int:
    return sum(tag in _CONTAINERS for tag in outline)


def _as_lxml(top: Any) -> Element | None:
    from turbohtml import Comment, Element, Text

    builder = etree.TreeBuilder(parser=HTMLParser())
    opened: list[tuple[str, Iterator[Any]]] = [("", iter([top]))]
    while opened:
        name, children = opened[-1]
        node = next(children, None)
        if node is None:
            opened.pop()
            if name:
                builder.end(name)
        elif isinstance(node, Text):
            builder.data(storable(node.text))
        elif isinstance(node, Comment):
            with suppress(ValueError):
                builder.comment(node.data)
        elif len(opened) > _BROWSER_DEPTH:
            return None
        elif isinstance(node, Element) and _NAME.fullmatch(name := node.tag.lower()):
            keys = filter(_NAME.fullmatch, node.attrs)
            builder.start(name, {it.lower(): storable(node.attr(it) or "") for it in keys})
            opened.append((name, iter(node.children)))
        else:
            # A template's content, or an element with a name that lxml cannot hold.
            opened.append(("", iter(node.children)))
    return builder.close()
