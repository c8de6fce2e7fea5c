import os

BOT_NAME = "shop"
SPIDER_MODULES = ["shop.spiders"]
ROBOTSTXT_OBEY = True
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "INFO"

ADDONS = {"scrapy_extract.Addon": 500}

# Where `python demo_shop.py` serves the shop.
SHOP_URL = os.environ.get("SHOP_URL", "http://127.0.0.1:8765")
