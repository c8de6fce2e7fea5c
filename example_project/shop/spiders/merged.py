"""One record from two pages: a row of the list, and the page that it links to."""

import scrapy

from scrapy_extract import extract
from shop.settings import SHOP_URL


class Merged(scrapy.Spider):
    name = "merged"
    start_urls = [f"{SHOP_URL}/catalogue/1"]
    custom_settings = {
        "EXTRACT_STRATEGIES": {
            "listing": {"type": "schema", "schema": "shop/schemas/listing.json"},
            "book": {
                "type": "schema",
                "schema": "shop/schemas/book.json",
                "item": "shop.items.Book",
            },
        },
    }

    async def parse(self, response):
        for row in await extract(response, "listing"):
            yield response.follow(row["url"], self.parse_book, cb_kwargs={"row": row})

    async def parse_book(self, response, row):
        for book in await extract(response, "book"):
            yield row | book
