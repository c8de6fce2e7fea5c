"""A schema and no callback. The Item class gives the price its type."""

import scrapy

from shop.settings import SHOP_URL


class Books(scrapy.Spider):
    name = "books"
    start_urls = [f"{SHOP_URL}/catalogue/{number}" for number in (1, 2, 3)]
    custom_settings = {
        "EXTRACT_STRATEGY": {
            "type": "schema",
            "schema": "shop/schemas/listing.json",
            "item": "shop.items.Book",
        },
    }
