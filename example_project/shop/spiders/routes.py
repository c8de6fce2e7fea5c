"""Follow every link, and extract only the pages that a route matches."""

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from shop.settings import SHOP_URL


class Routes(CrawlSpider):
    name = "routes"
    start_urls = [SHOP_URL]
    rules = [Rule(LinkExtractor(allow=("/catalogue/", "/book/")))]
    custom_settings = {
        "EXTRACT_STRATEGIES": {
            "book": {
                "type": "schema",
                "schema": "shop/schemas/book.json",
                "item": "shop.items.Book",
                "url_field": "url",
                "required": ["title"],
                "unique": ["isbn"],
            },
        },
        "EXTRACT_ROUTES": {r"/book/": "book"},
    }
