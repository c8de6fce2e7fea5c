"""Trees as a browser would have built them.

The parsed tree is shared with the spider's callback, so every change is made on a copy.
"""

import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from html import escape, unescape

from lxml import etree, html

from scrapy_extract.errors import PageError
from scrapy_extract.selectors.text import BLOCKS, Element

_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|$)|&(?:#?[\w.-]{1,64};)?", re.DOTALL)
_DECLARATIONS = re.compile(r"\A[^\[]{0,2000}<!DOCTYPE[^\[>]*\[.*?\]\s*>", re.DOTALL)
#: The text that entities may add: this many times the document, or this many characters.
_ENTITY_GROWTH, _ENTITY_CHARACTERS = 10, 1_000_000
_ENTITY_DEPTH = 20
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_HEAD_TAGS = ("meta", "link", "script", "style", "title", "base", "noscript", "template")
_IN_HEAD = " or ".join(f"self::{tag}" for tag in _HEAD_TAGS)
_STRAYS = etree.XPath(f"boolean(body/following-sibling::* | head/*[not({_IN_HEAD})])", regexp=False)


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


def speed_up(root: Element) -> None:
    """Pick lxml.html's own element classes in C. Its Python lookup takes a fifth of a run."""
    parser = root.getroottree().parser
    if isinstance(parser, html.HTMLParser):
        parser.set_element_class_lookup(_HTML_CLASSES)


def storable(text: str) -> str:
    """Drop the control characters that lxml parses, yet refuses to be given."""
    return _FORBIDDEN.sub("", text.replace("\f", " "))


def has_errors(root: Element) -> bool:
    parser = root.getroottree().parser
    return parser is not None and bool(parser.error_log.filter_from_errors())


def declared_entities(root: Element) -> dict[str, str | None]:
    """Map the entities that an XML document declares to their text, or None if it is elsewhere."""
    dtd = root.getroottree().docinfo.internalDTD
    return {f"&{entity.name};": entity.content for entity in dtd.iterentities()} if dtd else {}


def with_xml_entities(text: str, declared: Mapping[str, str | None]) -> str:
    """Escape bare ampersands, spell entities out, and drop what XML forbids.

    An entity in another file is never fetched, and stays as it is written.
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


def cut_short(root: Element) -> str | None:
    """Return the parser's reason if it gave up before the end of the document."""
    parser = root.getroottree().parser
    for error in parser.error_log if parser is not None else ():
        if error.type_name in (
            "ERR_RESOURCE_LIMIT",
            "ERR_INTERNAL_ERROR",
            "ERR_TAG_NOT_FINISHED",
            "ERR_DOCUMENT_END",
        ):
            return error.message.partition(", use XML_PARSE")[0].strip()
    return None


def with_strays_in_body(root: Element) -> Element:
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


def without_default_namespace(root: Element) -> Element:
    """Let ``//entry`` match in an Atom feed. Prefixed names keep their namespace."""
    if not root.xpath("boolean(//*[namespace-uri() and name() = local-name()])"):
        return root
    root = deepcopy(root)
    for element in root.iter(etree.Element):
        if element.prefix is None:
            element.tag = str(element.tag).rpartition("}")[2]
    etree.cleanup_namespaces(root)
    return root


def holding(elements: list[Element]) -> Element:
    """Build a document of just these elements, each once even if one holds another."""
    # An HTML document allows tags such as "fb:like".
    root = etree.HTMLParser().makeelement("html")
    body = etree.SubElement(root, "body")
    chosen = set(elements)
    for element in elements:
        if chosen.isdisjoint(element.iterancestors()):
            copy = deepcopy(element)
            copy.tail = "\n"
            if copy.tag in ("html", "body"):
                copy.tag = "div"
            body.append(copy)
    return root


def without_parts(element: Element, parts: Collection[Element]) -> Element:
    """Copy an element without some of its descendants."""
    if not parts:
        return element
    copy = deepcopy(element)
    pairs = zip(element.iterdescendants(), copy.iterdescendants(), strict=True)
    for twin in [twin for own, twin in pairs if own in parts]:
        # The words around a block, and the digits around anything, stay apart.
        is_gap = twin.tag in BLOCKS or (twin.tail or "")[:1].isdigit()
        twin.tail = storable(" " * is_gap + (twin.tail or ""))
        twin.tag = "excluded"
    etree.strip_elements(copy, "excluded", with_tail=False)
    return copy
