"""Trees as a browser would have built them.

Most pages keep libxml2's tree, which is shared with the spider's callback, so every change is made
on a copy. Where libxml2 nests tags otherwise than a browser, the page is parsed again as HTML5.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from html import escape, unescape
from typing import Any

import parsel
from lxml import etree, html
from lxml.html import HTMLParser
from lxml.html.defs import empty_tags

from scrapy_extract.errors import PageError
from scrapy_extract.page.grid import SECTIONS
from scrapy_extract.selectors.text import Element

_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|$)|&(?:#?[\w.-]{1,64};)?", re.DOTALL)
_DECLARATIONS = re.compile(r"\A[^\[]{0,2000}<!DOCTYPE[^\[>]*\[.*?\]\s*>", re.DOTALL)
#: The text that entities may add: this many times the document, or this many characters.
_ENTITY_GROWTH, _ENTITY_CHARACTERS = 10, 1_000_000
_ENTITY_DEPTH = 20
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FATAL_ERRORS = frozenset(
    {"ERR_RESOURCE_LIMIT", "ERR_INTERNAL_ERROR", "ERR_TAG_NOT_FINISHED", "ERR_DOCUMENT_END"}
)
_HEAD_TAGS = ("meta", "link", "script", "style", "title", "base", "noscript", "template")
_IN_HEAD = " or ".join(f"self::{tag}" for tag in _HEAD_TAGS)
_STRAYS = etree.XPath(f"boolean(body/following-sibling::* | head/*[not({_IN_HEAD})])", regexp=False)


def mended_html(parsed: Element, text: str) -> tuple[Element, str | None]:
    """Take libxml2's tree of ``text``. Return the tree to read, and why it is cut short, if so."""
    _speed_up(parsed)
    root = _with_strays_in_body(parsed)
    tags = _doubted_tags(parsed)
    if tags and (rebuilt := _browser_tree(text, root, tags)) is not None:
        _speed_up(rebuilt)
        return rebuilt, None
    return root, _cut_short(parsed)


def mended_xml(root: Element, text: str) -> tuple[Element, str | None]:
    """Do as :func:`mended_html` does, for XML."""
    dtd = root.getroottree().docinfo.internalDTD
    declared = {f"&{entity.name};": entity.content for entity in dtd.iterentities()} if dtd else {}
    # After one bad entity, libxml2 drops even the good ones.
    if declared or any(error.level >= etree.ErrorLevels.ERROR for error in _log_of(root)):
        root = parsel.Selector(_with_xml_entities(text, declared), type="xml").root
    return _without_default_namespace(root), _cut_short(root)


def _html_classes() -> etree.ElementClassLookup:
    lookup = etree.ElementNamespaceClassLookup(
        etree.ElementDefaultClassLookup(
            html.HtmlElement, html.HtmlComment, html.HtmlProcessingInstruction, html.HtmlEntity
        )
    )
    special = lookup.get_namespace(None)
    for cls in (
        html.FormElement,
        html.InputElement,
        html.LabelElement,
        html.SelectElement,
        html.TextareaElement,
    ):
        special[cls.__name__.removesuffix("Element").lower()] = cls
    return lookup


_HTML_CLASSES = _html_classes()


def _speed_up(root: Element) -> None:
    """Pick lxml.html's own element classes in C. Its Python lookup takes a fifth of a run."""
    parser = root.getroottree().parser
    if isinstance(parser, html.HTMLParser):
        parser.set_element_class_lookup(_HTML_CLASSES)


def storable(text: str) -> str:
    """Drop the control characters that lxml parses, yet refuses to be given."""
    return _FORBIDDEN.sub("", text.replace("\f", " "))


def _log_of(root: Element) -> list[etree._LogEntry]:
    parser = root.getroottree().parser
    return [] if parser is None else list(parser.error_log)


def _with_xml_entities(text: str, declared: Mapping[str, str | None]) -> str:
    """Escape bare ampersands, spell entities out, and drop what XML forbids.

    An entity in another file, ``declared`` as None, is never fetched and stays as it is written.
    """
    room = max(len(text) * _ENTITY_GROWTH, _ENTITY_CHARACTERS)

    def mend(match: re.Match[str], depth: int = 0) -> str:
        nonlocal room
        if (content := declared.get(match[0])) is None:
            return match[0] if match[0].startswith("<") else escape(unescape(match[0]))
        room -= len(content) + len(match[0])
        if room < 0 or depth > _ENTITY_DEPTH:
            raise PageError("its XML entities expand to too much text")
        spelled = _AMPERSAND.sub(lambda inner: mend(inner, depth + 1), content)
        return spelled if "<" in spelled else spelled.replace('"', "&quot;").replace("'", "&#39;")

    start = subset.end() if (subset := _DECLARATIONS.search(text)) else 0
    return storable(text[:start] + _AMPERSAND.sub(mend, text[start:]))


def _cut_short(root: Element) -> str | None:
    """Return the parser's reason if it gave up before the end of the document."""
    for error in _log_of(root):
        if error.type_name in _FATAL_ERRORS:
            return error.message.partition(", use XML_PARSE")[0].strip()
    return None


def _with_strays_in_body(root: Element) -> Element:
    """Move into the body what follows ``</body>`` or ``</html>``, or was left in the head."""
    extra_roots = list(root.itersiblings(etree.Element))
    if not extra_roots and not _STRAYS(root):
        return root
    root = deepcopy(root)
    body = root.find("body")
    if body is None:
        body = etree.SubElement(root, "body")
    # With no <body> tag, libxml2 takes HTML5 elements such as <main> for part of the head.
    if early := [child for child in root.iterfind("head/*") if child.tag not in _HEAD_TAGS]:
        early[-1].tail, body.text = storable((early[-1].tail or "") + (body.text or "")), None
        body[:0] = early
    body.extend(list(body.itersiblings()))
    for extra in extra_roots:
        stray = deepcopy(extra)
        stray.tag = "stray"
        etree.strip_tags(stray, "body", "head")
        body.append(stray)
    etree.strip_tags(body, "stray")
    return root


def with_implied_tbody(root: Element) -> Element:
    """Wrap the rows that stand directly in a table in ``<tbody>``."""
    if root.find(".//table/tr") is None:
        return root
    root = deepcopy(root)
    for table in list(root.iter("table")):
        body = None
        for child in list(table):
            if child.tag == "tr":
                if body is None:
                    body = table.makeelement("tbody")
                    child.addprevious(body)
                body.append(child)
            elif child.tag in ("thead", "tbody", "tfoot", "caption"):
                body = None
    return root


def _without_default_namespace(root: Element) -> Element:
    """Let ``//entry`` match in an Atom feed. Prefixed names keep their namespace."""
    if not root.xpath("boolean(//*[namespace-uri() and name() = local-name()])"):
        return root
    root = deepcopy(root)
    for element in root.iter(etree.Element):
        if element.prefix is None:
            element.tag = str(element.tag).rpartition("}")[2]
    etree.cleanup_namespaces(root)
    return root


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


def _doubted_tags(root: Element) -> set[str]:
    """Name the tags whose nesting may be wrong in a tree that libxml2 has just built."""
    log = _log_of(root)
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


def _browser_tree(text: str, root: Element, tags: set[str]) -> Element | None:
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
