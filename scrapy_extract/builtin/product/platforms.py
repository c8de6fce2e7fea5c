"""What the common shop platforms embed in a product's page."""

import re
from collections.abc import Iterator

from scrapy_extract.builtin.product import magento, shopify, woocommerce
from scrapy_extract.builtin.product.statements import Statement
from scrapy_extract.page.layout import Layout

#: The classes that Shopify, WooCommerce, Magento, PrestaShop and OpenCart give such a page's body.
_BODY_CLASS = re.compile(
    r"template-+product|single-product|catalog-product-view|page-product|product-product(?:-\d+)?"
)


def is_product_template(layout: Layout) -> bool:
    has_class = any(map(_BODY_CLASS.fullmatch, layout.body_classes))
    return has_class or shopify.is_product_page(layout)


def from_platforms(layout: Layout, name: str) -> Iterator[Statement]:
    yield from shopify.statements(layout, name)
    yield from woocommerce.statements(layout)
    yield from magento.statements(layout)
