"""The settings that a project's spiders crawl with."""

from scrapy.settings import BaseSettings
from scrapy.spiderloader import get_spider_loader

from scrapy_extract.errors import ConfigError, unknown


def spider_names(settings: BaseSettings) -> list[str]:
    return get_spider_loader(settings).list()


def spider_settings(settings: BaseSettings, spider: str | None) -> BaseSettings:
    """Give a copy of the project's settings, with the named spider's own."""
    own = settings.copy()
    if spider:
        loader = get_spider_loader(settings)
        if spider not in loader.list():
            raise ConfigError(unknown("spider", spider, loader.list()))
        loader.load(spider).update_settings(own)
    return own
