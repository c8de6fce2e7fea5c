"""What the built-in strategies ask of a page: its metadata, where its links lead, and its cards."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from itertools import islice, takewhile
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from scrapy_extract.page.classes import names_of
from scrapy_extract.page.families import ALIKE, Build, Families
from scrapy_extract.page.metadata import metas_of
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import may_lead_to, similarity, url_shape
from scrapy_extract.record import as_list
from scrapy_extract.selectors.text import Element, one_line
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import address_of
from scrapy_extract.values.lexicon import is_foreign

#: A picture's own address, and a writer's page.
_NO_RECORD = re.compile(
    r"\.(?:jpe?g|png|webp|gif)(?:$|\?)|/(?:authors?|autor\w*|auteurs?|profiles?)/"
)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do)$")
#: The characters of a page by which its language is checked.
_LANGUAGE_SAMPLE = 5000
_FOR_WORDS = frozenset({"", "text", "email", "password", "tel"})
_SUBHEADINGS = ("h2", "h3", "h4", "h5")
_HOLDS_MORE = etree.XPath("boolean(.//h1 | .//li[.//h2 or .//h3 or .//h4] | .//article)")
#: Characters up to which a box may be a card, and the siblings that are compared with it.
_LARGEST_CARD, _SIBLINGS_COMPARED, _LINKS_READ = 700, 3, 8
_SHORTEST_TITLE, _TEXTS_OF_A_CARD = 8, 6
#: The similarity from which a box is built like the cards of another page.
SAME_CARD = 0.7


class Layout:
    """A page's metadata, links and cards. Get it with ``page.shared(Layout)``."""

    def __init__(self, page: Page) -> None:
        self.page, self.root = page, page.root
        self.index = page.index
        self.nodes, self.flags = self.index.nodes, self.index.flags
        self._cards: dict[Element | None, Element | None] = {None: None}
        self._addresses: dict[str, str] = {}
        self._presented: dict[Element, set[str]] = {}

    @cached_property
    def language(self) -> str | None:
        """The declared language, or None where a template says English above other words."""
        declared = self.page.origin.language
        if not declared or not declared.lower().startswith("en"):
            return declared
        text = " ".join([node.text for node in self.nodes])[:_LANGUAGE_SAMPLE]
        return None if is_foreign(text) else declared

    @property
    def is_home(self) -> bool:
        return bool(re.fullmatch(r"https?://[^/?]+/?", self.page.url))

    def entities(self, *types: str) -> list[dict[str, Any]]:
        found = (entity for name in types for entity in self.page.stated.get(name, ()))
        return list({id(entity): entity for entity in found}.values())

    @property
    def opengraph(self) -> dict[str, str]:
        return self.page.stated["opengraph"]  # type: ignore[no-any-return]

    @cached_property
    def metas(self) -> dict[str, list[str]]:
        return metas_of(self.root)

    def meta(self, name: str) -> str:
        return one_line(self.metas.get(name, [""])[0])

    @cached_property
    def scripts(self) -> list[str]:
        return [script.text for script in self.root.iter("script") if script.text]

    @cached_property
    def body_classes(self) -> set[str]:
        body = self.root.find("body")
        return set() if body is None else set(body.get("class", "").lower().split())

    @cached_property
    def text_fields(self) -> list[Element]:
        """The controls that a visitor types words into."""
        controls = (it for it in self.root.iter("input", "textarea") if it.get("readonly") is None)
        return [own for own in controls if own.get("type", "").lower() in _FOR_WORDS]

    @cached_property
    def field_positions(self) -> set[int]:
        """The numbers of texts before each of those, and before each menu to choose from."""
        return set(map(self.position, (*self.text_fields, *self.root.iter("select"))))

    def absolute(self, link: Any, base: Any = None) -> str:
        """Return the address that a link leads to, or an empty text for a script or the like.

        ``base`` is a link that it is relative to, in place of the page's own base.
        """
        if not isinstance(link, str) or not (link := link.strip()):
            return ""
        with suppress(ValueError):
            url = urljoin(self.absolute(base), link) if base else link
            url = self.page.origin.absolute(url)
            is_web = url.startswith(("https://", "http://"))
            return url if is_web or may_lead_to(self.page.url, url) else ""
        return ""

    @cached_property
    def stated_urls(self) -> list[str]:
        """The addresses that the page gives as its own: the canonical one, and OpenGraph's."""
        links = (it for it in self.root.iter("link") if it.get("rel", "").lower() == "canonical")
        stated = [*(link.get("href") for link in links), self.opengraph.get("url")]
        return list(filter(None, map(self.absolute, stated)))

    @cached_property
    def _own_addresses(self) -> set[tuple[object, ...]]:
        # Many sites name their home page as every page's address.
        return {_address(self.page.url), *filter(any, map(_address, self.stated_urls))}

    def is_own(self, link: Any) -> bool:
        """Tell whether a link leads to this very page."""
        urls = filter(None, map(self.absolute, as_list(link)))
        return any(_address(url) in self._own_addresses for url in urls)

    def address(self, link: Element) -> str:
        """Return the address that a link leads to, unless that is only a place on this page."""
        href = link.get("href", "").strip()
        if href not in self._addresses:
            self._addresses[href] = "" if href.startswith("#") else self.absolute(href)
        return self._addresses[href]

    def target(self, link: Element) -> str:
        """Return the address of the other page that a link leads to, if it does."""
        url = self.address(link)
        return url if url and _address(url) not in self._own_addresses else ""

    def position(self, element: Element) -> int:
        """Return the number of texts before an element."""
        return self.index.extents[element][0]

    def holds(self, outer: Element, inner: Element) -> bool:
        return outer is inner or any(box is outer for box in inner.iterancestors())

    def is_listed(self, element: Element, heading: Element | None) -> bool:
        """Tell whether an element stands in the card of another page than the heading's."""
        card = self.card(element)
        return card is not None and (heading is None or not self.holds(card, heading))

    def card(self, element: Element) -> Element | None:
        """Return the box around an element that is one of several which present other pages."""
        trail: list[Element] = []
        node: Element | None = element
        while node is not None and node not in self._cards:
            trail.append(node)
            is_small = self.index.size(node) <= _LARGEST_CARD and node.tag != "body"
            if not is_small or self._is_card(node):
                self._cards[node] = node if is_small else None
                break
            node = node.getparent()
        self._cards.update(dict.fromkeys(trail, card := self._cards[node]))
        return card

    def is_in_card_like(
        self, element: Element, builds: Collection[Build], heading: Element | None
    ) -> bool:
        """Tell whether an element is in a box of a known build that presents another page."""
        build = self.page.shared(Families).build
        for box in takewhile(lambda it: self.index.size(it) <= _LARGEST_CARD, up_to(element, None)):
            if heading is not None and self.holds(box, heading):
                links = (*heading.iter("a"), *heading.iterancestors("a"))
                if not any(map(self.target, links)):
                    break
            is_known = any(similarity(build(box), known) >= SAME_CARD for known in builds)
            if is_known and self._pages_presented(box):
                return True
        return False

    def _is_card(self, box: Element) -> bool:
        if next(box.iter("a"), None) is None:
            return False
        targets = self._pages_presented(box)
        if self._is_lone_card(box, targets):
            return True
        build = self.page.shared(Families).build
        siblings = (
            sibling
            for backward in ((False, True) if targets else ())
            for sibling in islice(
                box.itersiblings(str(box.tag), preceding=backward), _SIBLINGS_COMPARED
            )
        )
        return any(
            self.index.size(other) <= _LARGEST_CARD
            and similarity(build(box), build(other)) >= ALIKE
            and self._pages_presented(other) - targets
            for other in siblings
        )

    def _is_lone_card(self, box: Element, targets: set[str]) -> bool:
        """Tell whether a box is a card by itself.

        It has a picture and a heading that lead to one page; in a list's entry or a link, any words
        do for the heading. Or it opens with a link to one page with an address like this one's.
        """
        first, end = self.index.extents[box]
        if end - first < 2 or box.tag == "main":
            return False
        opener, is_card = self.nodes[first].parent, False
        if targets and next(box.iter("img"), None) is not None:
            headings = box.iter(*_SUBHEADINGS, "strong")
            links = (link for own in headings for link in (*own.iter("a"), *own.iterancestors("a")))
            is_card = any(self.target(link) in targets for link in links)
            if box.tag in ("li", "a") or box.get("role") == "listitem":
                pictured = {
                    self.target(it) for it in box.iter("a") if it.find(".//img") is not None
                }
                worded = {self.target(it) for it in box.iter("a") if self.index.size(it)}
                is_card |= bool(targets & pictured & worded)
        if (
            not is_card
            and opener.tag == "a"
            and len(targets) < 2
            and end - first <= _TEXTS_OF_A_CARD
        ):
            shape = url_shape(self.page.url)
            is_card = shape.endswith("/*") and url_shape(self.target(opener)) == shape
        return is_card and not _HOLDS_MORE(box)

    def _pages_presented(self, box: Element) -> set[str]:
        """Return the pages that a box links to by a title, or beside a picture or a heading."""
        if box not in self._presented:
            is_dressed = next(box.iter("img", *_SUBHEADINGS), None) is not None
            is_telling = is_dressed or (box.tag in ("li", "tr") and len(box) > 1)
            targets = (
                self.target(link)
                for link in islice(box.iter("a"), _LINKS_READ)
                if is_telling
                or self.index.size(link) >= _SHORTEST_TITLE
                or "title" in names_of(link)
            )
            self._presented[box] = {url for url in targets if url and not _NO_RECORD.search(url)}
        return self._presented[box]


def _address(url: str) -> tuple[object, ...]:
    """Return what tells a page from the others of its site. A query does so only on a script."""
    _, path, query, _ = address_of(url)
    return path, query if not path or _SCRIPT.search(path) else ()
