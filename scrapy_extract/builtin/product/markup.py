"""What schema.org entities say of the page's own product."""

from collections.abc import Iterator
from decimal import Decimal

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.offers import BARCODES, Entity, offers_of
from scrapy_extract.builtin.product.statements import (
    MARKUP,
    Statement,
)
from scrapy_extract.builtin.stated import member, objects, text
from scrapy_extract.builtin.titles import is_alike
from scrapy_extract.page.layout import Layout

_PRODUCTS = ("ProductGroup", "Product", "IndividualProduct", "ProductModel", "Vehicle", "Car")
#: These are products only when they are on offer.
_WORKS = ("Book", "SoftwareApplication", "VideoGame", "MusicAlbum")
#: A theme and a plugin may each describe one product, with codes of their own.
_SEVERAL_SOURCES = 2


def products_in(layout: Layout) -> list[Entity]:
    """List the entities that may be the page's product. A group stands for its variants."""
    works = [it for it in layout.entities(*_WORKS) if it.get("offers")]
    found = [*layout.entities(*_PRODUCTS), *works]
    offered = [
        item | {"offers": offer}
        for offer in layout.entities("Offer", "AggregateOffer")
        for item in objects(offer.get("itemOffered"))
        if not item.get("offers")
    ]
    variants = [variant for it in found for variant in objects(it.get("hasVariant"))]
    keys = {(text(it.get("name")), text(it.get("sku"))) for it in variants}
    return [
        it
        for it in (*found, *offered)
        if it.get("hasVariant") or (text(it.get("name")), text(it.get("sku"))) not in keys
    ]


def own_products(layout: Layout, titles: list[str]) -> list[Entity]:
    """Pick those that describe this page, by their address or by its ``titles``."""
    products = products_in(layout)

    def fit(entity: Entity) -> tuple[bool, bool, bool]:
        name = text(entity.get("name")) or ""
        links = [entity.get("url"), *(it.get("url") for it in objects(entity.get("offers")))]
        is_here = bool(layout.page.url) and any(map(layout.is_own, filter(None, links)))
        is_same = any(name.casefold() == title.casefold() for title in titles)
        is_elsewhere = bool(layout.page.url) and any(links) and not is_here
        is_like = not is_elsewhere and any(is_alike(name, title) for title in titles)
        return is_same and not is_elsewhere, is_same or (is_here and is_like), is_here or is_like

    fits = list(map(fit, products))
    best = max(fits, default=())
    if any(best):
        return [it for it, own in zip(products, fits, strict=True) if own == best]
    nameless = [it for it in products if not text(it.get("name"))]
    return nameless if len(products) == 1 else []


def from_entities(layout: Layout, entities: list[Entity]) -> Iterator[Statement]:
    coded = [it for it in entities if text(it.get("sku")) and it.get("offers")]
    if len({text(it["sku"]) for it in coded}) > _SEVERAL_SOURCES:
        # Some pages describe each variant as a product of its own.
        group = {key: it for key, it in coded[0].items() if key not in ("sku", *BARCODES)}
        entities = [group | {"hasVariant": coded}]
    for entity in entities:
        yield _statement(layout, entity)
    # Some pages mark up the offer alone, or leave it outside their product.
    loose = layout.entities("Offer", "AggregateOffer")
    if len(loose) == 1 and not any(it.get("offers") for it in products_in(layout)):
        yield Statement(MARKUP, offers=offers_of(layout, {"offers": loose}))


def _statement(layout: Layout, entity: Entity) -> Statement:
    variants = objects(entity.get("hasVariant"))
    rating, count = _rating(layout, entity)
    return Statement(
        MARKUP,
        sku=text(member(entity, "sku")),
        other_code=text([member(entity, it) for it in ("productID", "productGroupID", "mpn")]),
        gtin=text([member(entity, name) for name in BARCODES]),
        brand=text(entity.get("brand")) or text(entity.get("manufacturer")),
        description=stated.prose(entity.get("description")),
        images=[url for it in (entity, *variants) for url in stated.addresses(it.get("image"))],
        rating=rating,
        review_count=count,
        offers=offers_of(layout, entity),
    )


def _rating(layout: Layout, entity: Entity) -> tuple[Decimal | None, int | None]:
    for rating in objects(entity.get("aggregateRating")):
        value = stated.number(rating.get("ratingValue"), layout.language)
        count = stated.number(
            rating.get("reviewCount") or rating.get("ratingCount"), layout.language
        )
        return value or None, None if count is None or count % 1 else int(count)
    return None, None
