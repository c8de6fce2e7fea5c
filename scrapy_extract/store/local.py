"""State in files and SQLite."""

import asyncio
import sqlite3
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import in_egg, shown, write_text
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.store.base import RunState, Store
from scrapy_extract.store.sqlite import connect

logger = get_logger(__name__)

FORMAT_VERSION = 1
_TABLES = "CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, value);"


def _open(path: Path) -> sqlite3.Connection:
    return connect(path, FORMAT_VERSION, _TABLES, check_same_thread=False)


def _put(database: sqlite3.Connection, entries: list[tuple[Any, Any]]) -> None:
    with database:
        database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)


class LocalStore(Store):
    """Replies in SQLite, and schemas as JSON files, in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "cache.sqlite3"
        self._has_complained = False

    @cached_property
    def _database(self) -> sqlite3.Connection:
        return _open(self._path)

    def get(self, key: str) -> str | None:
        rows = self._found("SELECT value FROM entries WHERE key = ?", key)
        return rows[0][0] if rows else None

    def put(self, key: str, value: str) -> None:
        try:
            _put(self._database, [(key, value)])
        except (sqlite3.Error, OSError) as error:
            self._complain(error)

    def has_key_like(self, pattern: str) -> bool:
        # A file that cannot be read just now may hold anything.
        return self._found("SELECT 1 FROM entries WHERE key GLOB ? LIMIT 1", pattern) != []

    def _found(self, query: str, key: str) -> list[Any] | None:
        """Return the rows of a query, or None if the file cannot be read."""
        try:
            return self._database.execute(query, (key,)).fetchall() if self._path.exists() else []
        except (sqlite3.Error, OSError) as error:
            self._complain(error)
            return None

    def read_schemas(self, group: str) -> dict[str, str]:
        folder = self._folder / "schemas" / group
        # What a deployed project has learned since lies beside what its egg holds.
        places = [place for place in (in_egg(folder), folder) if place and place.is_dir()]
        files = {file.name: file for place in places for file in place.iterdir()}
        return {
            name.removesuffix(".json"): files[name].read_bytes().decode("utf-8-sig", "replace")
            for name in sorted(files)
            if name.endswith(".json")
        }

    def write_schema(self, group: str, name: str, text: str) -> str:
        path = self._folder / "schemas" / group / f"{name}.json"
        try:
            with suppress(FileNotFoundError):
                if (earlier := path.read_text("utf-8-sig", errors="replace")) != text:
                    stamp = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%f")
                    write_text(path.parent / "earlier" / f"{name}.{stamp}.json", earlier)
            write_text(path, text)
        except OSError as error:
            logger.error("Cannot write %s, so the next crawl must learn it again: %s", path, error)
        return shown(path)

    def close(self) -> None:
        if database := vars(self).pop("_database", None):
            database.close()

    def _complain(self, error: Exception) -> None:
        # A reply that is paid for is worth more than the cache, so the crawl goes on.
        if not self._has_complained:
            logger.error("Cannot use %s, which is left as it is: %s", self._path, error)
        self._has_complained = True


class LocalRun(RunState):
    """State in memory, carried over in ``path`` when the crawl has a ``JOBDIR``."""

    def __init__(self, path: Path | None = None) -> None:
        try:
            self._database = _open(path) if path else None
            saved = list(self._database.execute("SELECT * FROM entries") if self._database else ())
        except (sqlite3.Error, OSError) as error:
            raise ConfigError(f"JOBDIR: cannot open {path}: {error}") from None
        self._keys = {key for key, _ in saved if isinstance(key, bytes)}
        self._counters: dict[str, float] = {
            key: value for key, value in saved if isinstance(key, str)
        }
        self._recent: dict[str, deque[tuple[float, int]]] = defaultdict(deque)
        self._recent_total: Counter[str] = Counter()
        self._notes: dict[str, str] = {}
        self._locks: dict[tuple[int, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    def is_new(self, key: bytes) -> bool:
        if key in self._keys:
            return False
        self._keys.add(key)
        return True

    def add(self, counter: str, amount: float) -> float:
        total = self._counters[counter] = self._counters.get(counter, 0) + amount
        # Money spent must survive a kill. Other counters may start again.
        if amount and counter in ("tokens", "dollars"):
            self._save([(counter, total)])
        return total

    def throttle(self, name: str, amount: int, per_minute: int) -> float:
        recent, now = self._recent[name], time.monotonic()
        while recent and recent[0][0] <= now - 60:
            self._recent_total[name] -= recent.popleft()[1]
        if recent and self._recent_total[name] + amount > per_minute:
            return recent[0][0] + 60 - now
        recent.append((now, amount))
        self._recent_total[name] += amount
        return 0

    def recall(self, key: str) -> str | None:
        return self._notes.get(key)

    def remember(self, key: str, value: str) -> None:
        self._notes[key] = value

    def lock(self, name: str) -> asyncio.Lock:
        # Outside a crawl, each run() has an event loop of its own.
        return self._locks[id(asyncio.get_running_loop()), name]

    def close(self, *, finished: bool) -> None:
        if not self._database:
            return
        if finished:
            with suppress(sqlite3.Error), self._database:
                self._database.execute("DELETE FROM entries")
        else:
            # Keys are saved last: after a kill, a key without its item would lose that item.
            of_sites = [entry for entry in self._counters.items() if entry[0].startswith("site:")]
            self._save([*((key, None) for key in self._keys), *of_sites])
        self._database.close()
        self._database = None

    def _save(self, entries: list[tuple[Any, Any]]) -> None:
        try:
            if self._database:
                _put(self._database, entries)
        except sqlite3.Error as error:
            logger.error("Cannot save the crawl's state in JOBDIR: %s", error)
