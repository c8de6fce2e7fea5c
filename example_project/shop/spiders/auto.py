"""No selector at all: the crawl learns its own, and mends them when the shop changes.

Here it learns from examples. Leave them out and set a model, and it learns from the model.
"""

from scrapy.spiders import SitemapSpider

from shop.settings import SHOP_URL


class Auto(SitemapSpider):
    name = "auto"
    sitemap_urls = [f"{SHOP_URL}/sitemap.xml"]
    custom_settings = {
        "EXTRACT_STRATEGY": {
            "type": "auto",
            "item": "shop.items.Book",
            "url_field": "url",
            "examples": "shop/examples.jsonl",
        },
    }
