"""The settings that a project's spiders crawl with."""

import os

from scrapy.settings import BaseSettings, Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.project import ENVVAR, get_project_settings

from scrapy_extract.errors import ConfigError, unknown


def settings_here() -> Settings:
    """Give the settings of the project around the working folder, and leave no trace of it."""
    was_set = ENVVAR in os.environ
    try:
        return get_project_settings()
    finally:
        if not was_set:
            os.environ.pop(ENVVAR, None)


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
