"""Telling whether another process is at the same work."""

import sqlite3
from contextlib import suppress
from pathlib import Path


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
