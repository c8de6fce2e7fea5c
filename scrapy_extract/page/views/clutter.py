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
from scrapy_extract.values.scan import scan_money

_HEADINGS = ("h2", "h3", "h4")
_CONTROLS = ("a", "button", "select", "input")
_EDGES = ("header", "footer")
#: The entries from which a list may be a menu, and the share of them that have only a few words.
_MENU_LENGTH, _SHORT_SHARE, _FEW_WORDS = 6, 0.8, 3
#: The shares of a page's text from which a list of links, and a footer or a dialog, is its content.
_LARGE_LIST, _LARGE_BOX = 1 / 5, 1 / 2
_FEWEST_CARDS, _FEWEST_PRICES = 3, 2
#: A change to this changes the prompts of many pages, whose cached replies are then lost.
_COMMON_MONEY = re.compile(r"[$¢-¥₠-⃀] ?\d|\d ?(?:[$¢-¥₠-⃀]|USD|EUR|GBP|CHF|kr|zł)")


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


def is_trail(box: Element) -> bool:
    """Tell whether an element is a trail of breadcrumbs."""
    if len(box) == 0 or "breadcrumb" not in f"{names_of(box)} {box.get('aria-label')}".lower():
        return False
    return box.find(".//h1") is None and box.find(".//a") is not None


def _parts_of_content(root: Element) -> set[Element]:
    """Find the headers, footers and bars of links that belong to the content, as a card's do."""
    alike = defaultdict(list)
    for element in root.iter(etree.Element):
        classes = element.get("class", "")
        if element.tag in _EDGES or is_named_navigation(classes):
            alike[classes, tuple(outer.tag for outer in up_to(element, None))].append(element)
    found: set[Element] = set()
    for (_, path), own in alike.items():
        if path[0] in _EDGES:
            is_content = len(own) > 1 or "main" in path
        else:
            cards = {next(element.iterancestors(), element) for element in own}
            is_content = len(cards) >= _FEWEST_CARDS and not all(map(_is_mostly_links, cards))
        if is_content:
            found.update(own)
    return found


def _is_clutter(element: Element, page_size: int) -> bool:
    if (tag := element.tag) == "select":
        return len(element) > _MENU_LENGTH * 2
    if tag == "ul" and _is_menu(element):
        return len(text_of(element)) < page_size * _LARGE_LIST
    if not is_navigation(element) or _holds_or_is_in_content(element):
        return False
    is_small = tag != "aside" and len(text_of(element)) < page_size * _LARGE_BOX
    return is_small or _is_mostly_links(element)


def _is_menu(element: Element) -> bool:
    """Tell whether a list is of many short links, has no heading and is outside the main part."""
    if len(element) < _MENU_LENGTH or getattr(element.getprevious(), "tag", None) in _HEADINGS:
        return False
    if next(element.iterancestors("main", "article"), None) is not None:
        return False
    labels = [text_of(link) for link in element.iter("a")]
    is_bare = sum(map(len, labels)) + len(labels) >= len(text_of(element))
    short = sum(len(label.split()) <= _FEW_WORDS for label in labels)
    return is_bare and bool(labels) and short >= _SHORT_SHARE * len(labels)


def _is_named_menu(element: Element) -> bool:
    """Tell whether an element is called a menu and is mostly links, unlike a restaurant's."""
    names = f"{element.get('id', '')} {element.get('class', '')}"
    is_banner = element.tag == "header" or element.get("role") == "banner"
    if not (is_banner or is_named_navigation(names)) or _holds_or_is_in_content(element):
        return False
    has_header = next(element.iter("th"), None) is not None
    return not has_header and _is_mostly_links(element) and not _has_prices(text_of(element))


def _has_prices(text: str) -> bool:
    """Tell whether a text has a sum in a common currency, or several in any, as a cart has not."""
    if _COMMON_MONEY.search(text):
        return True
    return len({figure.amount.numeral for figure in scan_money(text, None)}) >= _FEWEST_PRICES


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
    """Tell whether a link has no heading in or around it, and no words before it."""
    near, before = list(islice(link.iterancestors(), 2)), link.getprevious()
    words = before.tail if before is not None else "".join(box.text or "" for box in near[:1])
    has_heading = any(element.tag in _HEADINGS for element in (*near, *link))
    return not has_heading and not re.search(r"\w", words or "")
