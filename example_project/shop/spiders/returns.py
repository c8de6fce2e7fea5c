"""The passages closest in meaning to a query. This needs the semantic extra."""

import scrapy

from shop.settings import SHOP_URL


class Returns(scrapy.Spider):
    name = "returns"
    start_urls = [f"{SHOP_URL}/about"]
    custom_settings = {
        "EXTRACT_STRATEGY": {"type": "semantic", "query": "Can I get my money back?", "top_k": 1}
    }
