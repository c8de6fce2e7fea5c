"""The part of a page that presents its own product, and whether the page has one."""

import re
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.money import place_of, shown_amounts
from scrapy_extract.builtin.offers import BARCODES, MARKUP, OPENGRAPH, Statement, offers_of
from scrapy_extract.builtin.product.embedded import (
    from_frameworks,
    from_platforms,
    is_product_template,
)
from scrapy_extract.builtin.ranking import FAIR
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.stated import Entity, objects, text, values
from scrapy_extract.builtin.subject_types import ARTICLE_TYPES, LISTING_TYPES, OTHER_TYPES
from scrapy_extract.page.families import Families
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.structure import site_of
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.lexicon import Concept, is_just, says

#: These are products only when they are on offer.
_WORKS = ("Book", "SoftwareApplication", "VideoGame", "MusicAlbum")
_OFFERS = ("Offer", "AggregateOffer")
_TO_GROUP = ("isVariantOf", "isVariantOf.@id", "isVariantOf.productGroupID", "inProductGroupWithID")
#: A theme and a plugin may each describe one product, with codes of their own.
_SEVERAL_SOURCES = 2
_BUYING = re.compile(
    r"add[-_ ]?to[-_ ]?(?:cart|basket|bag)|cart[-_/]add|button[-_]cart|(?<![a-z])buy(?![a-z])",
    re.IGNORECASE,
)
_BUTTON_CLASS = re.compile("btn|button|cart|buy")
_ACTION = re.compile("^#|^javascript:|add|cart|basket|buy")
_BUTTON_TYPES = ("submit", "button", "image")
_LONGEST_BUTTON = 40
_QUANTITY = re.compile("qty|quantity", re.IGNORECASE)
#: A home page, a cart, a search or a list of plans.
_OTHER_ADDRESS = re.compile(
    r"https?://[^/?]+/?|[^?]*/(?:cart|basket|checkout|search|pricing)(?:\.\w+)?/?(?:\?.*)?"
)
_FEW = 3
#: The texts within which a price stands right under the name.
_RIGHT_UNDER = 6


class ProductRegion(Region):
    """From a product's name to its button."""

    def typed_entities(self) -> list[Entity]:
        """List the entities that may be the page's product. A group stands for its variants."""
        layout = self.layout
        works = [work for work in layout.entities(*_WORKS) if work.get("offers")]
        found = [*super().typed_entities(), *works]
        found = [_with_its_variants(own, found) for own in found]
        offered = [
            item | {"offers": offer}
            for offer in layout.entities(*_OFFERS)
            for item in objects(offer.get("itemOffered"))
            if not item.get("offers")
        ]
        groups = (objects(own.get("hasVariant")) for own in found)
        variants = {_identity(it) for group in groups if len(group) > 1 for it in group}
        return [
            product
            for product in (*found, *offered)
            if not variants or product.get("hasVariant") or _identity(product) not in variants
        ]

    def fit(self, entity: Entity, titles: list[str]) -> tuple[bool, ...]:
        """On a page that a script has yet to draw, the only product needs no title to match."""
        return *super().fit(entity, titles), self._is_bare_with_one_product

    @cached_property
    def _is_bare_with_one_product(self) -> bool:
        return len(self.layout.nodes) <= _FEW and len(self.typed_entities()) == 1

    @cached_property
    def statements(self) -> list[Statement]:
        return [
            *from_platforms(self.layout, self.title),
            *self._from_markup(),
            *from_frameworks(self.layout, self.title),
            _from_opengraph(self.layout),
        ]

    def _from_markup(self) -> Iterator[Statement]:
        entities = self.entities
        coded = [own for own in entities if text(own.get("sku")) and own.get("offers")]
        if len({text(own["sku"]) for own in coded}) > _SEVERAL_SOURCES:
            # Some pages describe each variant as a product of its own.
            group = {key: own for key, own in coded[0].items() if key not in ("sku", *BARCODES)}
            entities = [group | {"hasVariant": coded}]
        for entity in entities:
            yield Statement(MARKUP, entity, offers_of(self.layout, entity))
        # Some pages mark up the offer alone, or leave it outside their product.
        loose = self.layout.entities(*_OFFERS)
        if len(loose) == 1 and not any(own.get("offers") for own in self.typed_entities()):
            yield Statement(MARKUP, offers=offers_of(self.layout, {"offers": loose}))

    @cached_property
    def buttons(self) -> list[Element]:
        """The controls that put this product in the cart."""
        controls = filter(self._is_control, self.layout.root.iter("button", "input", "a"))
        return [
            control
            for control in filter(self._buys, controls)
            if not self.is_foreign(control) and not self._leaves_the_site(control)
        ]

    def _is_control(self, element: Element) -> bool:
        if element.tag != "a":
            return element.tag == "button" or element.get("type", "").lower() in _BUTTON_TYPES
        if _BUTTON_CLASS.search(element.get("class", "")):
            return True
        words = element.text if _ACTION.search(element.get("href", "")) else None
        is_plain = bool(words and is_just(Concept.BUY, words[:_LONGEST_BUTTON], self.language))
        return is_plain and not self.flags(element) & Flags.ASIDE

    def _buys(self, control: Element) -> bool:
        names = " ".join([control.get(key, "") for key in ("id", "name", "class", "data-action")])
        if _BUYING.search(names) or control.get("name") == "add":
            return True
        if self.layout.index.size(control) > _LONGEST_BUTTON:
            return False
        words = control.get("value") or text_of(control)
        return any(says(own, words, self.language) for own in (Concept.BUY, Concept.PREORDER))

    def _leaves_the_site(self, control: Element) -> bool:
        """Tell whether a control leads to another shop, as a review's "Buy now" does."""
        target, url = self.layout.target(control), self.page.url
        are_on_the_web = target.startswith("http") and url.startswith("http")
        return are_on_the_web and not f".{site_of(target)}".endswith(f".{site_of(url)}")


def _with_its_variants(group: Entity, products: list[Entity]) -> Entity:
    """Nest in a group the variants that stand beside it and point to it."""
    if not stated.is_of_type(group, "ProductGroup") or group.get("hasVariant"):
        return group
    keys = set(stated.texts(values(group, "@id", "productGroupID")))
    variants = [it for it in products if keys.intersection(stated.texts(values(it, *_TO_GROUP)))]
    return group | {"hasVariant": variants} if variants else group


def _identity(product: Entity) -> tuple[str | None, str | None]:
    return text(product.get("name")), text(product.get("sku"))


def _from_opengraph(layout: Layout) -> Statement:
    def first(*names: str) -> str | None:
        found = (layout.opengraph.get(at + name) for name in names for at in ("product:", ""))
        return text(list(filter(None, found)))

    sale = {
        "priceType": "SalePrice",
        "price": first("sale_price:amount"),
        "validFrom": first("sale_price_dates:start"),
        "validThrough": first("sale_price_dates:end"),
    }
    former = first("original_price:amount", "price:standard_amount")
    offer = {
        "price": first("price:amount", "price"),
        "priceCurrency": first("price:currency"),
        "availability": first("availability"),
        "priceSpecification": [sale, {"priceType": "ListPrice", "price": former}],
    }
    entity = {
        "productID": first("retailer_item_id", "retailer_part_no", "sku"),
        "gtin": first("gtin", "ean", "upc", "isbn"),
        "brand": first("brand"),
    }
    return Statement(OPENGRAPH, entity, offers_of(layout, offer))


def signs_of_a_product(region: ProductRegion) -> dict[str, float]:
    """Gather what speaks for and against a page's presenting one product."""
    evidence = region.signs_from_elsewhere() | _stated_signs(region) | _shown_signs(region)
    if evidence["own_entity"] == 1:
        # Such a page may also offer its variants and accessories, or be a shop's only one.
        evidence |= {"many_buttons": 0, "cards_come_first": 0, "address_of_another_kind": 0}
    stock = region.verdict("availability").best
    evidence["own_code"] = bool(region.verdict("sku").best)
    evidence["stock_notice"] = bool(stock and stock.evidence.get("said"))
    return evidence


def _stated_signs(region: ProductRegion) -> dict[str, float]:
    layout = region.layout
    offers = [offer for statement in region.statements for offer in statement.offers]
    # A category's own entity gives the range of its products' prices.
    is_ranged = any(offer.highest_price for offer in offers)
    is_offered = any(offer.price or offer.availability for offer in offers) and not is_ranged
    has_template = is_product_template(layout)
    is_sold = bool(region.buttons) and (is_offered or has_template)
    shared_as = layout.opengraph.get("type", "").lower().removeprefix("og:")
    return {
        "own_entity": bool(region.entities) * (1 if is_offered else 1 / 2),
        "stated_price": any(offer.price for offer in offers) and not is_ranged,
        "product_template": has_template,
        "shared_as_product": shared_as in ("product", "product.item"),
        "shared_as_article": shared_as == "article" and not region.buttons,
        "address_of_another_kind": bool(_OTHER_ADDRESS.fullmatch(region.page.url)),
        "called_a_listing": bool(layout.entities(*LISTING_TYPES)) and not region.entities,
        "other_subject": bool(layout.entities(*ARTICLE_TYPES, *OTHER_TYPES)) and not is_sold,
    }


def _shown_signs(region: ProductRegion) -> dict[str, float]:
    layout, heading = region.layout, region.heading
    at = place_of(region, region.verdict("price"))
    earlier = (
        amount.element
        for amount in region.shared(shown_amounts)[:at]
        if region.follows_title(amount.position) and Flags.RECOMMENDED not in amount.part
    )
    cards = {layout.card(element) for element in earlier if layout.is_listed(element, heading)}
    inputs = (control.get("name", "") for control in layout.root.iter("input", "select"))
    # Links to one address are one button, however often the page repeats it.
    buttons = {layout.target(button) or button: button for button in region.buttons}.values()
    holders = list(dict.fromkeys(next(button.iterancestors()) for button in buttons))
    is_in_a_card = heading is not None and heading.tag != "h1" and layout.card(heading) is not None
    return {
        "own_price": at is not None,
        "plain_price": at is not None and _is_right_under_the_name(region, at),
        "own_button": bool(region.buttons),
        "quantity_field": len(list(filter(_QUANTITY.fullmatch, inputs))) == 1,
        "name_in_a_card": is_in_a_card,
        "many_buttons": len(holders) > _FEW or _are_twins(layout, holders),
        "cards_come_first": len(cards) >= _FEW,
    }


def _are_twins(layout: Layout, boxes: list[Element]) -> bool:
    """Tell whether boxes stand side by side, each with a heading, as plans do."""
    if len(boxes) < 2 or boxes[0].getparent() is not boxes[1].getparent():
        return False
    build, other = map(layout.page.shared(Families).build, boxes[:2])
    return build == other and any(name.startswith(("h2", "h3")) for name in build)


def _is_right_under_the_name(region: ProductRegion, at: int) -> bool:
    """Tell whether the price is called one, or is reduced, and follows the name closely."""
    amount, price = region.shared(shown_amounts)[at], region.verdict("price").best
    if region.heading is None or not price or not amount.mark or price.against <= -FAIR:
        return False
    distance = amount.position - region.layout.index.extents[region.heading][1]
    is_called = price.evidence["called_price"] or price.evidence["beside_a_former_price"]
    is_called = is_called or (distance == 0 and price.evidence["stands_alone"])
    # A table of rates or plans has such sums too.
    is_rate = amount.element.tag == "td" and not says(Concept.PRICE, amount.before, region.language)
    return 0 <= distance <= _RIGHT_UNDER and bool(is_called) and not is_rate
