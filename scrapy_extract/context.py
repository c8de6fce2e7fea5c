"""What the strategies of one crawl share."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from scrapy.http import Response
from scrapy.settings import BaseSettings

from scrapy_extract.errors import ConfigError, FatalError
from scrapy_extract.runtime.files import project_path, safe_name
from scrapy_extract.settings import Config
from scrapy_extract.store.base import RunState, Store
from scrapy_extract.store.ledger import Ledger, SqliteLedger
from scrapy_extract.store.local import LocalRun, LocalStore

_T = TypeVar("_T")

#: The pages with no record that are kept, to be fetched again if more is learned.
PAGES_HELD = 2000
IsWanted = Callable[[str, str], bool]


@dataclass(frozen=True)
class Event:
    """A schema was "learned", has a "drift", or got a "repair"."""

    kind: str
    strategy: str
    url: str
    message: str
    old: dict[str, Any] = field(default_factory=dict)
    new: dict[str, Any] = field(default_factory=dict)


class Context:
    """Settings, storage and counters. A strategy outside a crawl has one of its own."""

    def __init__(
        self, settings: BaseSettings, spider: str | None = None, *, is_trial: bool = False
    ) -> None:
        self.settings, self.config = settings, Config.from_settings(settings)
        #: The spider's name, or None outside a crawl.
        self.spider = spider
        #: Whether this only tries a callback, and so leaves the state of real crawls alone.
        self.is_trial = is_trial
        self.events: list[Event] = []
        self.on_event: Callable[[Event], None] = lambda _: None
        #: What closed the spider, if a fault did.
        self.fatal: FatalError | None = None
        #: The extension replaces these two with Scrapy's stats and its way to close a spider.
        self.count: Callable[[str, Any], None] = lambda key, amount: None
        self.stop: Callable[[FatalError], None] = lambda _: None
        #: In a crawl, downloads a page at once.
        self.fetch: Callable[[str], Awaitable[Response]] | None = None
        #: In a crawl, schedules anew the held pages whose URL and markup pass a test.
        self.fetch_again: Callable[[IsWanted], None] = lambda _: None
        #: In a crawl, counts each site's pages on their way, and tells whether no more fit.
        self.under_way: Callable[[], tuple[Counter[str], bool]] = lambda: (Counter(), False)
        self._shared: dict[Callable[[Context], Any], Any] = {}

    def shared(self, factory: Callable[["Context"], _T]) -> _T:
        """Return the one object that ``factory`` makes for this context."""
        if factory not in self._shared:
            self._shared[factory] = factory(self)
        return self._shared[factory]  # type: ignore[no-any-return]

    def announce(self, event: Event) -> None:
        self.events.append(event)
        self.on_event(event)

    @property
    def spider_folder(self) -> Path:
        return self.config.folder / safe_name(self.spider or "spider")

    @cached_property
    def store(self) -> Store:
        if self._redis:
            from scrapy_extract.store.redis import RedisStore

            return RedisStore(self._redis)
        return LocalStore(self._store_folder)

    def ledger(self, name: str, *, may_create: bool = True) -> Ledger:
        """Open the tables of a history. They are empty if there is none of this name."""
        if self._redis:
            from scrapy_extract.store.redis_ledger import RedisLedger

            return RedisLedger(self._redis, name)
        path = self._store_folder / "history" / f"{quote(name, safe='')}.sqlite3"
        return SqliteLedger(path if may_create or path.exists() else Path(":memory:"))

    @property
    def _store_folder(self) -> Path:
        return project_path(self.config.store) if self.config.store else self.config.folder

    @property
    def has_lasting_queue(self) -> bool:
        """Whether the queue and the duplicate filter outlast this run."""
        return bool(self.settings.get("JOBDIR")) or self.settings.getbool("SCHEDULER_PERSIST")

    @cached_property
    def run(self) -> RunState:
        if not self.spider or self.is_trial:
            return LocalRun()
        if self._redis:
            from scrapy_extract.store.redis import RedisRun

            name = f"{self.settings.get('BOT_NAME')}:{self.spider}"
            return RedisRun(self._redis, name, resumable=self.has_lasting_queue)
        job = self.settings.get("JOBDIR")
        return LocalRun(Path(job, "extract-run.sqlite3") if job else None)

    @cached_property
    def _redis(self) -> Any:
        if "://" not in self.config.store:
            return None
        try:
            from scrapy_extract.store.redis import connect

            return connect(self.config.store)
        except ImportError:
            raise ConfigError(
                'EXTRACT_STORE: Redis needs the "redis" extra: pip install "scrapy-extract[redis]"'
            ) from None
        except ValueError:
            raise ConfigError("EXTRACT_STORE: it must be a folder or a redis:// URL") from None

    def close(self, *, finished: bool) -> None:
        if "run" in vars(self):
            self.run.close(finished=finished)
        if "store" in vars(self):
            self.store.close()
