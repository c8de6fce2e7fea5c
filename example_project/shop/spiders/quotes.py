"""A site on the internet. The callback turns the pages, and the schema reads them."""

import scrapy


class Quotes(scrapy.Spider):
    name = "quotes"
    start_urls = ["https://quotes.toscrape.com/"]
    custom_settings = {"EXTRACT_STRATEGY": {"type": "schema", "schema": "shop/schemas/quotes.json"}}

    def parse(self, response):
        yield from response.follow_all(css="li.next a")
