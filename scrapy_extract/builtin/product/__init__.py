"""The kind ``product``, and the readers that only it needs."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any
from urllib.parse import unquote, urlsplit

from lxml import etree
from stdnum import ean, isbn

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.fields import (
    CanonicalUrl,
    Computed,
    Description,
    Gallery,
    Metadata,
    Text,
    Title,
    Url,
)
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.money import Currency, FormerPrice, HighestPrice, Money
from scrapy_extract.builtin.offers import BARCODES, Offer
from scrapy_extract.builtin.product.region import ProductRegion, signs_of_a_product
from scrapy_extract.builtin.product.stock import Availability, InStock
from scrapy_extract.builtin.ranking import Candidate
from scrapy_extract.builtin.region import Region
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.views.clutter import is_trail
from scrapy_extract.values.lexicon import Concept
from scrapy_extract.values.stock import is_in_stock

_TYPES = (
    "ProductGroup Product IndividualProduct ProductModel SomeProducts ProductCollection Vehicle "
    "Car Motorcycle MotorizedBicycle BusOrCoach Drug DietarySupplement"
).split()
_CODE = re.compile(r"\w[\w./+#–-]*(?: [\w./+–-]+){0,3}")
#: Codes that may be the shop's, such as an id or the maker's part number.
_OTHER_CODES = ("productID", "productGroupID", "mpn")
_ID = re.compile(r"(?<![A-Za-z0-9])(?=[A-Z]*[0-9])[A-Z0-9]{6,}(?![A-Za-z0-9])")
_LONG_NUMBER = re.compile("[0-9]{6,}")
_ID_FIELD = re.compile(r"sku|asin|product|item|article|listing|(?:id|no|code)\b", re.IGNORECASE)
_ATTRIBUTES_WITH = etree.XPath("/descendant::*/@*[. = $code]")
_LONGEST_LABEL, _IDS_TRIED = 20, 3
_LONGEST_CRUMB = 150


class _Code(Text):
    """A code of the product, or of the variant that the page is about."""

    def stated_candidates(self, region: Region) -> Iterator[Candidate[str]]:
        price = region.verdict("price").value
        for statement in [it for it in region.statements if it.picks_an_offer] or region.statements:
            # A variant's code is the product's only if that variant is the one on show.
            at_price = [offer for offer in statement.terms if offer.price == price]
            offers = at_price if len(at_price) == 1 else statement.terms
            codes = {getattr(offer, self.stated[0]) for offer in offers}
            offered = codes.pop() if len(codes) == 1 else None
            # The product's own code is mostly that of its first variant.
            own = stated.text(stated.values(statement.entity, *self.stated))
            if code := offered if statement.picks_an_offer else own or offered:
                yield Candidate(code, {statement.source: 1})

    def overlap(self, one: str, other: str) -> bool:
        return False


class _Sku(_Code):
    def candidates(self, region: Region) -> Iterator[Candidate[str]]:
        yield from super().candidates(region)
        for statement in region.statements:
            if code := stated.text(stated.values(statement.entity, *_OTHER_CODES)):
                yield Candidate(code, {"other_code": 1})
        # A marketplace has no SKU but its own id, which stands in the page's address.
        path = unquote(urlsplit(region.page.url).path)
        for code in dict.fromkeys([*_ID.findall(path), *_LONG_NUMBER.findall(path)][-_IDS_TRIED:]):
            yield Candidate(code, {"in_the_address": 1, "used_as_an_id": _is_an_id(region, code)})

    def cleaned(self, candidate: Candidate[str]) -> str | None:
        text = candidate.value
        # A class alone does not make a word a code, as some shops call their options SKUs.
        is_word = " " not in text and "labelled" in candidate.evidence
        is_one_word = is_word or text.isupper() or any(map(str.isdigit, text))
        is_code = candidate.element is None or (is_one_word and _CODE.fullmatch(text))
        return super().cleaned(candidate) if is_code else None


def _is_an_id(region: Region, code: str) -> bool:
    """Tell whether the page shows a code after a label, or has it in a field for an id."""
    longest = len(code) + _LONGEST_LABEL
    if any(len(text) <= longest and text.endswith(code) for _, _, text in region.layout.nodes):
        return True
    names = (
        names_of(found.getparent()) if found.attrname == "value" else found.attrname
        for found in _ATTRIBUTES_WITH(region.layout.root, code=code)
    )
    return any(map(_ID_FIELD.search, names))


class _Barcode(_Code):
    def cleaned(self, candidate: Candidate[str]) -> str | None:
        code = re.sub(r"[\s-]", "", candidate.value)
        if not code.strip("0"):
            return None
        if isbn.is_valid(code):
            return str(isbn.to_isbn13(code))
        return code if ean.is_valid(code) else None

    def key(self, value: str) -> Hashable:
        return value.lstrip("0")


class _Brand(Text):
    def candidates(self, region: Region) -> Iterator[Candidate[str]]:
        for own in super().candidates(region):
            if not own.value.isdecimal():
                is_in_title = own.value.casefold() in region.title.casefold()
                yield replace(own, evidence={**own.evidence, "in_the_title": is_in_title})


def _rating(written: Any, language: str | None) -> float | None:
    rating = stated.number(written, language)
    return float(rating) if rating else None


def _count(written: Any, language: str | None) -> int | None:
    count = stated.number(written, language)
    return None if count is None or count % 1 else int(count)


def _breadcrumbs(region: Region) -> list[str]:
    layout = region.layout
    for trail in layout.entities("BreadcrumbList"):
        steps = stated.objects(trail.get("itemListElement"))
        steps.sort(key=lambda step: stated.number(step.get("position"), None) or 0)
        names = (stated.text([own.get("name"), *stated.objects(own.get("item"))]) for own in steps)
        found = list(filter(None, names))
        if len(set(found)) * 2 > len(found):
            return found
    box = next(filter(is_trail, layout.root.iter("nav", "ol", "ul", "div", "p")), None)
    nodes = [] if box is None else layout.nodes[slice(*layout.index.extents[box])]
    # A link to a script, such as "Back", is a button.
    shown = (
        text
        for holder, _, text in nodes
        if not layout.index.is_unseen(holder)
        and not holder.get("href", "").startswith("javascript:")
    )
    return list(filter(_is_crumb, (text.lstrip(": ").strip(" /›»>|\\→") for text in shown)))


def _is_crumb(text: str) -> bool:
    return (
        any(map(str.isalnum, text))
        and len(text) <= _LONGEST_CRUMB
        and not text.endswith(":")
        and "breadcrumb" not in text.lower()
    )


def _variants(region: Region) -> list[dict[str, Any]]:
    """List the variants by the source that says the most of them."""
    lists = [
        [_variant(offer) for offer in statement.offers if offer.name or offer.sku or offer.price]
        for statement in region.statements
        if statement.has_variants
    ]

    def filled(variants: list[dict[str, Any]]) -> int:
        return sum(value is not None for variant in variants for value in variant.values())

    return max(lists, key=filled, default=[])


def _variant(offer: Offer) -> dict[str, str | Decimal | bool | None]:
    price = None if offer.other_reading or offer.highest_price else offer.price
    is_reduced = price and offer.regular_price and offer.regular_price > price
    return {
        "name": offer.name,
        "sku": offer.sku,
        "price": price,
        "regular_price": offer.regular_price if is_reduced else None,
        "in_stock": is_in_stock(offer.availability),
    }


PRODUCT = Kind(
    "product",
    types=_TYPES,
    required=("name", "price"),
    in_one_place={"name": "text", "price": "decimal", "sku": "text", "brand": "text"},
    region=ProductRegion,
    signs=signs_of_a_product,
    weights=weights.PRODUCT_PAGE,
    fields={
        "url": Url(),
        "name": Title(),
        "price": Money(up_to="max_price"),
        "regular_price": FormerPrice(),
        "currency": Currency(),
        "availability": Availability(),
        "in_stock": InStock(),
        "sku": _Sku(Concept.SKU, stated=("sku",)),
        "gtin": _Barcode(Concept.GTIN, stated=BARCODES),
        "brand": _Brand(Concept.BRAND, stated=("brand", "manufacturer")),
        "description": Description(),
        "images": Gallery(),
        "rating": Metadata(("aggregateRating.ratingValue",), convert=_rating),
        "review_count": Metadata(
            ("aggregateRating.reviewCount", "aggregateRating.ratingCount"), convert=_count
        ),
        "breadcrumbs": Computed(_breadcrumbs, is_list=True),
        "variants": Computed(_variants, is_list=True),
        "max_price": HighestPrice(),
        "canonical_url": CanonicalUrl(),
    },
)
