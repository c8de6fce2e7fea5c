"""The tree that a browser builds, for the pages on which libxml2 nests tags otherwise.

Most pages give no cause for doubt, and keep the tree that the spider's callback shares.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree
from lxml.html import HTMLParser
from lxml.html.defs import empty_tags

from scrapy_extract.page.grid import SECTIONS
from scrapy_extract.page.parse import storable
from scrapy_extract.selectors.text import Element

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
#: The elements whose nesting decides which record a value belongs to.
_CONTAINERS = frozenset(
    {*_HEADINGS, *"article dd div dl dt li ol option rp rt section table td th tr ul".split()}
)
#: A stray end tag for one of these moves no text, though the two parsers treat it differently.
_HARMLESS = frozenset({*empty_tags, "body", "form", "head", "html", "p", "tbody"})
_BOXES = ("ul", "ol", "dl", "ruby", *SECTIONS)
#: The parents that an entry of a list or a table may have.
_PARENTS = {
    **dict.fromkeys(("dt", "dd"), ("dl", "div")),
    **dict.fromkeys(("td", "th"), ("tr",)),
    **dict.fromkeys(("rb", "rp", "rt"), ("ruby", "rtc")),
    "li": ("ul", "ol", "menu"),
    "tr": SECTIONS,
}
_PARAGRAPH_IN_ANOTHER = etree.XPath("boolean(descendant::p/descendant::p)", regexp=False)
# Scripts are matched only to be passed over.
_SELF_CLOSED = re.compile(
    r"""<(?P<tag>[a-z][\w:-]*)(?:\s[^<>]*["'\s]|\s)?/>|<script\b.*?(?:</script|$)""",
    re.DOTALL | re.IGNORECASE,
)
_START_TAG = re.compile(r"<(\w+)[ />]")
_ROW_PARTS = {"tbody", "tr", "td", "th"}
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
    errors = [error.message for error in log if error.type_name != "DTD_ID_REDEFINED"]
    tags = {match[1] for match in map(_CLOSED_EARLY.match, errors) if match} - _HARMLESS
    if _PARAGRAPH_IN_ANOTHER(root):
        tags.add("p")
    is_doubted = tags or errors or len(log) >= _FULL_LOG or _has_misplaced_entry(root)
    return tags | _CONTAINERS if is_doubted else set()


def _has_misplaced_entry(root: Element) -> bool:
    """End tags of entries are optional, so libxml2 logs nothing when one swallows the next."""
    for box in root.iter(*_BOXES, *_HEADINGS):
        parent = box.tag
        if parent in SECTIONS and next(box.iterchildren("td", "th"), None) is not None:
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
    # As XML, so that no script's text passes for tags. Spans show where text falls between them.
    outline = re.compile(rf"<(/?(?:{'|'.join(sorted(tags))})|span)(?: [^>]*)?(?<!/)>").findall
    ours = etree.tostring(root, encoding="unicode")
    wanted, top = outline(ours), _parsed(text)
    if wanted == outline(theirs := top.inner_xml):
        return None
    # A browser leaves <div/> open, and then gives a record all those after it.
    if (closed := _SELF_CLOSED.sub(_with_end_tag, text)) != text:
        top = _parsed(closed)
        if wanted == outline(theirs := top.inner_xml):
            return None
    return None if _loses_records(ours, theirs, root) else _as_lxml(top)


def _parsed(text: str) -> Any:
    import turbohtml

    return turbohtml.parse(text, allow_declarative_shadow_roots=False).root


def _with_end_tag(match: re.Match[str]) -> str:
    is_open = match["tag"] and match["tag"].lower() not in empty_tags
    return f"{match[0][:-2]}></{match['tag']}>" if is_open else match[0]


def _loses_records(ours: str, theirs: str, root: Element) -> bool:
    """Tell whether a browser drops records: rows that have no table, or a frameset's body."""
    lost = Counter(_START_TAG.findall(ours)) - Counter(_START_TAG.findall(theirs))
    is_fragment = lost["tr"] > 1 or any(
        first.tag in _ROW_PARTS for first in root.xpath("body/*[1]")
    )
    return is_fragment or not _CONTAINERS.isdisjoint(lost.keys() - _ROW_PARTS)


def _as_lxml(top: Any) -> Element | None:
    from turbohtml import Comment, Element, Text

    builder = etree.TreeBuilder(parser=HTMLParser())
    #: Each open element's name, if it is kept, and its children that are still to come.
    opened: list[tuple[str, Iterator[Any]]] = [("", iter([top]))]
    homes: dict[tuple[int, int], tuple[int, Iterator[Any]]] = {}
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
            if node.source_line is None:
                # Selectors are mostly written for the page's source, which has no such <tbody>.
                is_kept = name != "tbody"
            else:
                # A browser repeats an unclosed <a> or <b> in every record after its own.
                place = node.source_line, node.source_col or 0
                depth, home = homes.setdefault(place, (len(opened) - 1, children))
                is_kept = depth < len(opened) and opened[depth][1] is home
            if is_kept:
                keys = filter(_NAME.fullmatch, node.attrs)
                builder.start(name, {key.lower(): storable(node.attr(key) or "") for key in keys})
            opened.append((name if is_kept else "", iter(node.children)))
        else:
            # A template's content, or an element with a name that lxml cannot hold.
            opened.append(("", iter(node.children)))
    return builder.close()
