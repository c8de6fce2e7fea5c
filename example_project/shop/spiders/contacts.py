"""Built-in patterns, which need no selector."""

import scrapy

from shop.settings import SHOP_URL


class Contacts(scrapy.Spider):
    name = "contacts"
    start_urls = [f"{SHOP_URL}/about"]
    custom_settings = {"EXTRACT_STRATEGY": {"type": "regex", "patterns": ["email", "phone_intl"]}}
