"""Which items were extracted. The exporters leave all others to Scrapy."""

from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from scrapy.crawler import Crawler

from scrapy_extract.record import Record

#: Set for each item as it enters the pipelines. Unlike a mark on the item itself, it still holds
#: at the exporter when a later pipeline has put another object in the item's place.
IS_EXTRACTED = ContextVar("is_extracted", default=True)


class Handmade:
    """What a callback made with no record in hand. While it is kept, their ids stay theirs."""

    def __init__(self) -> None:
        self.items: list[Any] = []


class Provenance:
    def __init__(self) -> None:
        #: Whether any response has been given to a strategy so far.
        self.has_extracted = False
        self._handmade: WeakValueDictionary[int, Handmade] = WeakValueDictionary()

    @classmethod
    def of(cls, crawler: Crawler) -> "Provenance":
        return _by_crawler.setdefault(crawler, cls())

    def note_handmade(self, item: Any, handmade: Handmade) -> None:
        handmade.items.append(item)
        self._handmade[id(item)] = handmade

    def enter(self, item: Any) -> None:
        """An item of unknown origin may be a middleware's copy of a record, with a page's text."""
        self.has_extracted |= isinstance(item, Record)
        IS_EXTRACTED.set(self.has_extracted and id(item) not in self._handmade)


_by_crawler: WeakKeyDictionary[Crawler, Provenance] = WeakKeyDictionary()
