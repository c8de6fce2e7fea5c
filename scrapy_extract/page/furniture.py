"""The menus, footers and dialogs that the shorter views leave out."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import is_named_navigation, is_navigation
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.types import holds_money

_HEADINGS = ("h2", "h3", "h4")
_CONTROLS = ("a", "button", "select", "input")
_EDGES = ("header", "footer")
_MENU_LENGTH, _FEWEST_CARDS = 6, 3


def _is_menu(element: Element) -> bool:
    """A long list of nothing but short links, with no heading and outside the page's main part."""
    if (
        len(element) < _MENU_LENGTH
        or any(it.tag in _HEADINGS for it in islice(element.itersiblings(preceding=True), 1))
        or next(element.iterancestors("main", "article"), None) is not None
    ):
        return False
    labels = [text_of(link) for link in element.iter("a")]
    is_bare = sum(map(len, labels)) + len(labels) >= len(text_of(element))
    return (
        is_bare
        and bool(labels)
        and sum(len(label.split()) <= 3 for label in labels) >= 0.8 * len(labels)
    )


def clutter_in(root: Element) -> Iterator[Element]:
    """Yield the outermost elements that a reader of the content can do without."""
    page_size, of_content = len(text_of(root)), _parts_of_content(root)
    walk = etree.iterwalk(root, events=("start",), tag=etree.Element)
    for _, element in walk:
        if element in of_content:
            continue
        if is_trail(element):
            walk.skip_subtree()
        elif _is_clutter(element, page_size):
            walk.skip_subtree()
            yield element
        elif _is_named_menu(element):
            # A name may mislead, so only the bare links go, and any other text stays.
            walk.skip_subtree()
            yield from filter(_is_bare_link, element.iter(*_CONTROLS))


def _parts_of_content(root: Element) -> set[Element]:
    """A page has one header, footer or bar of links, while each card of a list may have its own."""
    alike = defaultdict(list)
    for element in root.iter(etree.Element):
        classes = element.get("class", "")
        if element.tag in _EDGES or (classes and is_named_navigation(classes)):
            alike[classes, tuple(it.tag for it in up_to(element, None))].append(element)
    found = set()
    for (_, path), own in alike.items():
        if path[0] in _EDGES:
            found |= set(own) if len(own) > 1 or "main" in path else set()
        elif len(cards := {next(it.iterancestors(), it) for it in own}) >= _FEWEST_CARDS:
            found |= set() if all(map(_is_mostly_links, cards)) else set(own)
    return found


def is_trail(box: Element) -> bool:
    is_called = "breadcrumb" in f"{names_of(box)} {box.get('aria-label')}".lower()
    return is_called and box.find(".//h1") is None and box.find(".//a") is not None


def _is_clutter(element: Element, page_size: int) -> bool:
    if element.tag == "select":
        return len(element) > _MENU_LENGTH * 2
    if element.tag == "ul" and _is_menu(element):
        # On a page of little else, such a list is the content.
        return len(text_of(element)) * 5 < page_size
    if not is_navigation(element) or _holds_or_is_in_content(element):
        return False
    is_small = element.tag != "aside" and len(text_of(element)) * 2 < page_size
    return is_small or _is_mostly_links(element)


def _is_named_menu(element: Element) -> bool:
    """A restaurant's "menu" is its content, and navigation is mostly links."""
    names = f"{element.get('id', '')} {element.get('class', '')}"
    is_named = (
        element.tag == "header" or element.get("role") == "banner" or is_named_navigation(names)
    )
    if not is_named or _holds_or_is_in_content(element):
        return False
    has_records = next(element.iter("th"), None) is not None or holds_money(text_of(element))
    return not has_records and _is_mostly_links(element)


def _holds_or_is_in_content(element: Element) -> bool:
    if element.tag in ("html", "body") or next(element.iter("h1", "main"), None) is not None:
        return True
    # An article's own footer holds its author and tags.
    holder = next(element.iterancestors("article", "li", "blockquote"), None)
    return element.tag != "nav" and holder is not None


def _is_mostly_links(element: Element) -> bool:
    linked = sum(len(text_of(link)) for link in element.iter("a", "button", "option"))
    return linked * 2 >= len(text_of(element))


def _is_bare_link(link: Element) -> bool:
    """A link that is a heading, has one or follows some words presents a record or a value."""
    near, before = list(islice(link.iterancestors(), 2)), link.getprevious()
    words = before.tail if before is not None else "".join(it.text or "" for it in near[:1])
    return not any(it.tag in _HEADINGS for it in (*near, *link)) and not re.search(
        r"\w", words or ""
    )
