"""A language model reads the page. Set EXTRACT_LLM_MODEL, and a key or a base URL."""

import scrapy

from shop.settings import SHOP_URL


class Model(scrapy.Spider):
    name = "model"
    start_urls = [f"{SHOP_URL}/book/1"]
    custom_settings = {
        "EXTRACT_STRATEGY": {
            "type": "llm",
            "item": "shop.items.Book",
            "url_field": "url",
            "many": False,
        }
    }
