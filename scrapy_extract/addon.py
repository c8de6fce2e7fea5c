"""The add-on: one line in ``ADDONS`` turns everything on."""

from scrapy.settings import BaseSettings, default_settings

from scrapy_extract import exporters
from scrapy_extract.downloadermiddlewares import ExtractDownloaderMiddleware
from scrapy_extract.extension import Extension
from scrapy_extract.pipelines import ExtractPipeline
from scrapy_extract.settings import is_wanted
from scrapy_extract.spidermiddlewares import ExtractSpiderMiddleware

_COMPONENTS = (
    ("EXTENSIONS", Extension, 0),
    # After redirects, retries and the cache have had their say.
    ("DOWNLOADER_MIDDLEWARES", ExtractDownloaderMiddleware, 40),
    # Next to the spider, so that other middlewares see records as its output.
    ("SPIDER_MIDDLEWARES", ExtractSpiderMiddleware, 950),
    # First, so that the user's pipelines get Items.
    ("ITEM_PIPELINES", ExtractPipeline, 0),
)


class Addon:
    """Registers the components for a spider that has a strategy, and ``xlsx`` for any spider."""

    def update_settings(self, settings: BaseSettings) -> None:
        _add_xlsx(settings)
        if is_wanted(settings):
            for component in _COMPONENTS:
                _add(settings, *component)
            register_exporters(settings)
        elif any(feed.get("format") == "xlsx" for feed in settings.getdict("FEEDS").values()):
            # It checks the feeds, and then turns itself off.
            _add(settings, *_COMPONENTS[0])


def register_exporters(settings: BaseSettings) -> None:
    """Put this package's exporters in the place of Scrapy's, and of none that the user chose."""
    _add_xlsx(settings)
    for feed_format, path in default_settings.FEED_EXPORTERS_BASE.items():
        ours = getattr(exporters, path.rpartition(".")[2], None)
        if ours and settings["FEED_EXPORTERS_BASE"].get(feed_format) == path:
            settings["FEED_EXPORTERS"].setdefault(feed_format, ours)


def _add(settings: BaseSettings, name: str, component: type, priority: int) -> None:
    _make_mutable(settings, name)
    settings.setdefault_in_component_priority_dict(name, component, priority)


def _add_xlsx(settings: BaseSettings) -> None:
    _make_mutable(settings, "FEED_EXPORTERS")
    settings["FEED_EXPORTERS"].setdefault("xlsx", exporters.XlsxItemExporter)


def _make_mutable(settings: BaseSettings, name: str) -> None:
    """After ``-s``, a dict setting may still be JSON text."""
    if not isinstance(settings[name], dict | BaseSettings):
        settings.set(name, settings.getdict(name), settings.getpriority(name) or 0)
