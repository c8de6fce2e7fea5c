"""Which items were extracted. The exporters leave all others to Scrapy."""

from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from scrapy.crawler import Crawler

from scrapy_extract.record import Record

#: Set for each item as it enters the pipelines. Unlike a mark on the item itself, it still holds
#: at the exporter when a later pipeline has put another object in the item's place.
IS_EXTRACTED = ContextVar("is_extracted", default=True)


class Derived:
    """What a callback made with records in hand. While it is kept, their ids stay theirs."""

    def __init__(self) -> None:
        self.items: list[Any] = []


class Provenance:
    def __init__(self) -> None:
        #: Whether any response has been given to a strategy so far.
        self.has_extracted = False
        self._derived: WeakValueDictionary[int, Derived] = WeakValueDictionary()

    @classmethod
    def of(cls, crawler: Crawler) -> "Provenance":
        return _by_crawler.setdefault(crawler, cls())

    def derive(self, item: Any, derived: Derived) -> None:
        """An item that a callback builds from records holds a page's text, as they do."""
        derived.items.append(item)
        self._derived[id(item)] = derived

    def enter(self, item: Any) -> None:
        is_extracted = isinstance(item, Record) or id(item) in self._derived
        self.has_extracted |= is_extracted
        IS_EXTRACTED.set(is_extracted)


_by_crawler: WeakKeyDictionary[Crawler, Provenance] = WeakKeyDictionary()
