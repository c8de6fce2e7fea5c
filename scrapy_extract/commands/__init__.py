"""The ``scrapy`` commands. Scrapy imports them on every call, so they import little until run."""
