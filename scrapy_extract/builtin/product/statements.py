"""What one source says of a product, in the same shape whatever the source."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from scrapy_extract.builtin import stated
from scrapy_extract.values.lexicon import ANY_LANGUAGE
from scrapy_extract.values.stock import AVAILABLE, SOLD_OUT, read_availability

#: The sources, which are also the names of their evidence.
SOURCES = MARKUP, OPENGRAPH, PLATFORM, STATE = "markup", "opengraph", "platform", "state"


@dataclass
class Offer:
    """The terms of a product, or of one of its variants."""

    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    price: Decimal | None = None
    regular_price: Decimal | None = None
    #: The upper end, where ``price`` is only the lowest of several.
    highest_price: Decimal | None = None
    #: What ``price`` is if the source counts in cents, which it does not say.
    other_reading: Decimal | None = None
    currency: str | None = None
    availability: str | None = None
    #: Whether the page's URL asks for this one.
    is_selected: bool = False


@dataclass
class Statement:
    source: str
    sku: str | None = None
    #: A code that may be the shop's, such as an id or the maker's part number.
    other_code: str | None = None
    gtin: str | None = None
    brand: str | None = None
    description: str | None = None
    images: list[str] = field(default_factory=list)
    rating: Decimal | None = None
    review_count: int | None = None
    offers: list[Offer] = field(default_factory=list)

    @property
    def terms(self) -> list[Offer]:
        """The offers that the page is about: the selected one, or else all."""
        selected = [offer for offer in self.offers if offer.is_selected]
        return selected if len(selected) == 1 else self.offers


def availability_of(value: Any) -> str | None:
    """
    >>> availability_of("http://schema.org/PreOrder"), availability_of("out of stock")
    ('PreOrder', 'OutOfStock')
    """
    if isinstance(value, dict):
        value = value.get("@id") or value.get("name")
    if isinstance(value, bool):
        return AVAILABLE if value else SOLD_OUT
    text = stated.text(value) or ""
    # Sites misspell schema.org's address in many ways.
    name = text.rstrip("/").rpartition("/")[2] if "/" in text and " " not in text else text
    return read_availability(name, ANY_LANGUAGE)
