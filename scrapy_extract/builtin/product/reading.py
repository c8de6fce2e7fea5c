"""The record of a page's product."""

from typing import Any

from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.product import presentation
from scrapy_extract.builtin.product.codes import Codes
from scrapy_extract.builtin.product.kind import is_product
from scrapy_extract.builtin.product.prices import best_price, prices_of
from scrapy_extract.builtin.product.scene import Scene
from scrapy_extract.builtin.product.statements import Offer
from scrapy_extract.builtin.product.stock import Stock
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.values.stock import is_in_stock

FIELDS = (
    "url name price regular_price currency availability in_stock sku gtin brand description images "
    "rating review_count breadcrumbs variants"
).split()


def find_product(page: Page) -> Findings:
    findings = Findings()
    if page.kind != "html" or not (scene := Scene(page.shared(Layout))).name:
        return findings
    price, stock = best_price(scene), Stock(scene)
    codes = Codes(scene, price.value)
    sku, has_notice = codes.sku(), stock.has_notice
    if not is_product(scene, price.best, has_code=bool(sku.best), has_stock_notice=has_notice):
        return findings
    prices, state = prices_of(scene, price, findings), stock.availability(findings)
    rated = next((it for it in scene.statements if it.rating or it.review_count is not None), None)
    record = {
        "url": page.url or None,
        "name": scene.name,
        **vars(prices),
        "availability": state,
        "in_stock": is_in_stock(state),
        "sku": findings.settled("sku", sku),
        "gtin": findings.settled("gtin", codes.gtin()),
        "brand": findings.settled("brand", codes.brand()),
        "description": presentation.description(scene),
        "images": presentation.images(scene),
        "rating": float(rated.rating) if rated and rated.rating else None,
        "review_count": rated.review_count if rated else None,
        "breadcrumbs": presentation.breadcrumbs(scene.layout),
        "variants": _variants(scene),
    }
    findings.records.append(record)
    return findings


def _variants(scene: Scene) -> list[dict[str, Any]]:
    """Take the source that says the most. Offers of one name and code are those of sellers."""
    lists = [
        [_variant(offer) for offer in statement.offers if offer.name or offer.sku or offer.price]
        for statement in scene.statements
        if len({(offer.name, offer.sku) for offer in statement.offers}) > 1
    ]

    def filled(variants: list[dict[str, Any]]) -> int:
        return sum(value is not None for variant in variants for value in variant.values())

    return max(lists, key=filled, default=[])


def _variant(offer: Offer) -> dict[str, Any]:
    price = None if offer.other_reading or offer.highest_price else offer.price
    is_reduced = price and offer.regular_price and offer.regular_price > price
    return {
        "name": offer.name,
        "sku": offer.sku,
        "price": price,
        "regular_price": offer.regular_price if is_reduced else None,
        "in_stock": is_in_stock(offer.availability),
    }
