"""Opening a SQLite file of ours, and telling by one whether another process is at work."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

_BUSY_SECONDS = 30


def connect(path: Path, version: int, tables: str, **options: Any) -> sqlite3.Connection:
    """Open a file, make its tables if it is new, and refuse one of a later format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database: sqlite3.Connection = sqlite3.connect(path, _BUSY_SECONDS, **options)
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > version:
        database.close()
        raise sqlite3.DatabaseError(f"it has format {found}, from a newer scrapy-extract")
    if not found:
        database.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {version}; COMMIT")
    return database


class Presence:
    """A shared lock on a file. SQLite's work on every system, and end with their process."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: sqlite3.Connection | None = None

    def join(self) -> bool:
        """Take the lock, and tell whether no other process has it."""
        self._lock = sqlite3.connect(self._path, 0, isolation_level=None)
        is_alone = False
        with suppress(sqlite3.OperationalError):
            self._lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE; ROLLBACK;")
            is_alone = True
        self._lock.executescript("BEGIN; SELECT * FROM sqlite_master;")
        return is_alone

    def close(self) -> None:
        if self._lock:
            self._lock.close()
