"""What OpenGraph says of the page's product."""

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.statements import OPENGRAPH, Offer, Statement, availability_of
from scrapy_extract.builtin.stated import text
from scrapy_extract.page.layout import Layout


def from_opengraph(layout: Layout) -> Statement:
    def first(*names: str) -> str | None:
        return text([layout.opengraph.get(at + name) for name in names for at in ("product:", "")])

    listed, sale = (
        stated.price(first(f"{it}:amount"), layout.language) for it in ("price", "sale_price")
    )
    former = stated.price(first("original_price:amount", "price:standard_amount"), layout.language)
    offer = Offer(
        price=sale or listed,
        regular_price=former or (listed if sale else None),
        currency=first("price:currency"),
        availability=availability_of(first("availability")),
    )
    return Statement(
        OPENGRAPH,
        other_code=first("retailer_item_id", "retailer_part_no", "sku"),
        gtin=first("gtin", "ean", "upc", "isbn"),
        brand=first("brand"),
        description=stated.prose(first("description") or layout.meta("description")),
        offers=[offer],
    )
