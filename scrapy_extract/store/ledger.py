"""Named tables of text that change all at once or not at all, and their form in SQLite."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from scrapy_extract.errors import StoreError
from scrapy_extract.runtime.files import shown

#: A table, a key and its new value.
Write = tuple[str, str, str]

#: Another worker's commit of a million records takes a minute or two.
_BUSY_SECONDS = 600
_TABLES = """
    CREATE TABLE IF NOT EXISTS entries (part, key, value, PRIMARY KEY (part, key));
    CREATE TEMP TABLE writes (part, key, value);
"""


class Ledger(ABC):
    """Holds a history of changes, and none of its rules. Any failure is an ExtractError."""

    @abstractmethod
    def get(self, table: str, key: str) -> str | None: ...

    @abstractmethod
    def scan(self, table: str) -> Iterator[tuple[str, str]]:
        """Yield a table's keys and values, with few in memory at a time."""

    @abstractmethod
    def append(self, table: str, entries: list[tuple[str, str]]) -> None:
        """Add each text to the end of its key's value."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[None]:
        """Let one process in at a time. :meth:`drop` and :meth:`commit` need this."""

    @abstractmethod
    def drop(self, table: str) -> None: ...

    @abstractmethod
    def commit(self, writes: Iterable[Write]) -> None:
        """Make all the writes or none, and none before the last has been yielded."""

    @abstractmethod
    def close(self) -> None: ...


class SqliteLedger(Ledger):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._failing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)
            self._database.executescript(_TABLES)

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"cannot use {shown(self._path)}: {error}") from None

    def get(self, table: str, key: str) -> str | None:
        query = "SELECT value FROM entries WHERE part = ? AND key = ?"
        with self._failing():
            rows = self._database.execute(query, (table, key)).fetchall()
        return rows[0][0] if rows else None

    def scan(self, table: str) -> Iterator[tuple[str, str]]:
        # In batches, as an open cursor would keep other processes from writing.
        query = "SELECT key, value FROM entries WHERE part = ? AND key > ? ORDER BY key LIMIT 500"
        rows = [("", "")]
        with self._failing():
            while rows := self._database.execute(query, (table, rows[-1][0])).fetchall():
                yield from rows

    def append(self, table: str, entries: list[tuple[str, str]]) -> None:
        query = """INSERT INTO entries VALUES (?, ?, ?)
            ON CONFLICT (part, key) DO UPDATE SET value = value || excluded.value"""
        with self.lock():
            self._database.executemany(query, ((table, *entry) for entry in entries))

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._failing(), self._database.execute("BEGIN IMMEDIATE").connection:
            yield

    def drop(self, table: str) -> None:
        self._database.execute("DELETE FROM entries WHERE part = ?", (table,))

    def commit(self, writes: Iterable[Write]) -> None:
        self._database.executemany("INSERT INTO writes VALUES (?, ?, ?)", writes)
        self._database.execute("INSERT OR REPLACE INTO entries SELECT * FROM writes")
        self._database.execute("DELETE FROM writes")

    def close(self) -> None:
        self._database.close()
