"""Microdata, in the shape of JSON-LD."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.views import to_text
from scrapy_extract.record import Origin
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.numbers import Number

SCHEMA_PREFIX = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)")
_LINKS = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUES = {"data": "value", "meter": "value", "time": "datetime"}
_HAS_ITEMS = etree.XPath("boolean(descendant-or-self::*/@itemscope)")
_AMOUNT = re.compile("(?i)price$|count$")
_AMBIGUOUS = re.compile(r"[0-9]{1,3}\.[0-9]{3}")
_FEW_SIBLINGS = 10
#: The elements that ``itemref`` may lead to, as a multiple of those on the page.
_REFERRED_SHARE = 10

Item = dict[str, Any]


def microdata(root: Element, origin: Origin, max_depth: int) -> tuple[list[Item], bool]:
    """Return the items that are no property of another, and whether they are whole."""
    if not _HAS_ITEMS(root):
        return [], True
    reader = _Reader(root, origin, max_depth)
    scopes: list[Element] = root.xpath("descendant-or-self::*[@itemscope]")
    # One that calls itself a property stands alone if no other item turns out to hold it.
    by_rank = sorted(scopes, key=lambda scope: scope.get("itemprop") is not None)
    items = {scope: reader.item(scope, 0) for scope in by_rank if scope not in reader.read}
    return [items[scope] for scope in scopes if scope in items], reader.is_whole


class _Reader:
    def __init__(self, root: Element, origin: Origin, max_depth: int) -> None:
        self._origin, self._max_depth = origin, max_depth
        self._by_id = {element.get("id"): element for element in reversed(root.xpath("//*[@id]"))}
        self._visits_left = int(root.xpath("count(//*)")) * _REFERRED_SHARE
        self._open: set[Element] = set()
        self.read: set[Element] = set()
        self.is_whole = True

    def item(self, scope: Element, depth: int) -> Item:
        item: Item = {}
        if types := scope.get("itemtype", "").split():
            item["@type"] = types[0] if len(types) == 1 else types
        if identifier := scope.get("itemid", "").strip():
            item["@id"] = identifier
        if depth >= self._max_depth or scope in self._open:
            self.is_whole &= scope in self._open
            return {}
        self._open.add(scope)
        self.read.add(scope)
        properties = defaultdict(list)
        for element in self._properties(scope):
            for name in element.get("itemprop", "").split():
                properties[SCHEMA_PREFIX.sub("", name)].append(self._value(element, name, depth))
        self._open.remove(scope)
        values = {name: own[0] if len(own) == 1 else own for name, own in properties.items()}
        return item | (values or {"name": self._plain(scope, "name")})

    def _properties(self, scope: Element) -> list[Element]:
        referred = (self._by_id.get(name) for name in scope.get("itemref", "").split())
        stack = [
            *scope.iterchildren(etree.Element),
            *(other for other in referred if other is not None),
        ]
        stack.reverse()
        found: dict[Element, None] = {}
        while stack and self._visits_left > 0:
            self._visits_left -= 1
            element = stack.pop()
            if element.get("itemprop"):
                found[element] = None
            if element.get("itemscope") is None and element.tag != "template":
                stack += element.iterchildren(etree.Element, reversed=True)
        self.is_whole &= not stack
        return list(found)

    def _value(self, element: Element, name: str, depth: int) -> Any:
        if element.get("itemscope") is not None:
            return self.item(element, depth + 1)
        return self._plain(element, name)

    def _plain(self, element: Element, name: str) -> str:
        tag = str(element.tag)
        if tag in _LINKS and (address := element.get(_LINKS[tag])) is not None:
            with suppress(ValueError):
                return urljoin(self._origin.base_url, address.strip())
        written = element.get(_VALUES.get(tag, "content")) or element.get("content")
        if written or tag == "meta":
            return (written or "").strip()
        if not _AMOUNT.search(name):
            return to_text(element)
        text = figures_of(element)
        return self._as_shown(element, text) if _AMBIGUOUS.fullmatch(text) else text

    def _as_shown(self, element: Element, text: str) -> str:
        """Read a number such as "1.499" as a visitor does, and not as a program wrote it."""
        parent = element.getparent()
        is_small = parent is not None and next(islice(parent, _FEW_SIBLINGS, None), None) is None
        around = text_of(parent) if parent is not None and is_small else text
        try:
            number = Number(around, self._origin.language)
        except UnreadableError:
            number, around = Number(text, self._origin.language), text
        with suppress(UnreadableError):
            return str(number.read())
        # With its currency beside it, it is not taken for a program's.
        return around
