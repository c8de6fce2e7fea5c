"""The part of a page that presents its own product: from its name to its button."""

import re
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.builtin.amounts import ShownAmount, amounts_in
from scrapy_extract.builtin.product.markup import from_entities, own_products
from scrapy_extract.builtin.product.opengraph import from_opengraph
from scrapy_extract.builtin.product.platforms import from_platforms
from scrapy_extract.builtin.product.state import from_state
from scrapy_extract.builtin.product.statements import Offer, Statement
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE
from scrapy_extract.builtin.stated import texts
from scrapy_extract.builtin.titles import title_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import TextNode
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.structure import site_of
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.lexicon import Concept, says

#: What a value's place weighs, for any field.
PLACE_WEIGHTS = {
    "near_the_name": FAIR + HINT,
    "in_another_card": -2 * SURE,
    "aside": -STRONG,
    "hidden": -FAIR,
}

_BUYING = re.compile(
    r"add[-_ ]?to[-_ ]?(?:cart|basket|bag)|cart[-_/]add|button[-_]cart|(?<![a-z])buy(?![a-z])",
    re.IGNORECASE,
)
_BUTTON_TYPES = ("submit", "button", "image")
_LONGEST_BUTTON = 40
#: The texts before and after the name that are searched, and the distance that halves nearness.
_BEFORE, _AFTER, _NEAR = 40, 500, 25


class Scene:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        plain = title_of(layout, [])
        titles = [plain.value] if plain else []
        self.entities = own_products(layout, [*titles, *layout.metas.get("og:title", ())[:1]])
        names = [name for it in self.entities for name in texts(it.get("name"))]
        title = title_of(layout, names[:1]) if names else plain
        self.name = title.value if title else None
        self.heading: Element | None = title.element if title else None
        anchor = self.heading if self.heading is not None else next(iter(self.buttons), None)
        self._anchor = None if anchor is None else layout.position(anchor)
        self.start = 0 if self._anchor is None else max(self._anchor - _BEFORE, 0)
        self.end = min((self._anchor or 0) + _AFTER, len(layout.nodes))

    @cached_property
    def statements(self) -> list[Statement]:
        layout, name = self.layout, self.name or ""
        return [
            *from_platforms(layout, name),
            *from_entities(layout, self.entities),
            *from_state(layout, name),
            from_opengraph(layout),
        ]

    @cached_property
    def offers(self) -> list[Offer]:
        """The offers that the page is about, by all its sources."""
        return [offer for statement in self.statements for offer in statement.terms]

    @cached_property
    def picks_a_variant(self) -> bool:
        """Whether the page's address asks for one of several offers."""
        return any(len(it.terms) < len(it.offers) for it in self.statements)

    @cached_property
    def amounts(self) -> list[ShownAmount]:
        return amounts_in(self.layout, self.start, self.end)

    def nodes(self, longest: int) -> Iterator[tuple[int, TextNode]]:
        """Yield the short texts around the name, with their positions."""
        near = enumerate(self.layout.nodes[self.start : self.end], self.start)
        return ((position, node) for position, node in near if len(node.text) <= longest)

    @cached_property
    def buttons(self) -> list[Element]:
        """The controls that put this product in the cart."""
        controls = filter(_is_control, self.layout.root.iter("button", "input", "a"))
        own = (it for it in controls if self._buys(it) and not self.is_foreign(it))
        return [it for it in own if not self._leaves_the_site(it)]

    def _leaves_the_site(self, control: Element) -> bool:
        """A review's "Buy now" leads to somebody else's shop."""
        target, url = self.layout.target(control), self.layout.page.url
        return (
            target.startswith("http") and url.startswith("http") and site_of(target) != site_of(url)
        )

    def _buys(self, control: Element) -> bool:
        names = " ".join(control.get(it, "") for it in ("id", "name", "class", "data-action"))
        if _BUYING.search(names) or control.get("name") == "add":
            return True
        is_short = self.layout.index.size(control) <= _LONGEST_BUTTON
        return is_short and any(
            says(it, control.get("value") or text_of(control))
            for it in (Concept.BUY, Concept.PREORDER)
        )

    def is_foreign(self, element: Element) -> bool:
        """Tell whether an element belongs to another product."""
        is_related = Flags.RECOMMENDED in self.layout.flags(element, self.heading)
        return is_related or self.layout.is_listed(element, self.heading)

    def follows_name(self, position: int) -> bool:
        return self.heading is None or position >= self.layout.position(self.heading)

    def place(self, element: Element, position: int) -> dict[str, float]:
        """Give the evidence of a value's place, by the names in PLACE_WEIGHTS."""
        part = self.layout.flags(element, self.heading)
        distance = _AFTER if self._anchor is None else position - self._anchor
        # What stands above the name is seldom about the product.
        distance = -3 * distance if distance < 0 else distance
        return {
            "near_the_name": _NEAR / (_NEAR + distance),
            "in_another_card": self.is_foreign(element),
            "aside": bool(part & Flags.NAVIGATION) or bool(part & Flags.ASIDE) / 2,
            "hidden": bool(Flags.UNSEEN & part),
        }


def _is_control(element: Element) -> bool:
    if element.tag == "a":
        return bool(re.search("btn|button|cart|buy", element.get("class", "")))
    return element.tag == "button" or element.get("type", "").lower() in _BUTTON_TYPES
