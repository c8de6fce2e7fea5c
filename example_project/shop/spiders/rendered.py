"""A page drawn by JavaScript. This needs scrapy-playwright and Chromium."""

import shutil

import scrapy

from shop.settings import SHOP_URL


class Rendered(scrapy.Spider):
    name = "rendered"
    custom_settings = {
        "DOWNLOAD_HANDLERS": dict.fromkeys(
            ("http", "https"), "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
        ),
        # With no Chromium on the path, Playwright uses the one that it installed.
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": shutil.which("chromium")},
        "EXTRACT_STRATEGY": {
            "type": "schema",
            "schema": "shop/schemas/listing.json",
            "item": "shop.items.Book",
        },
    }

    async def start(self):
        # Imported here, as Scrapy loads every spider of a project to run any one.
        from scrapy_playwright.page import PageMethod

        wait = PageMethod("wait_for_selector", "article.book")
        yield scrapy.Request(
            f"{SHOP_URL}/live", meta={"playwright": True, "playwright_page_methods": [wait]}
        )
