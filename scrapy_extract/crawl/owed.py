"""The private file of what a spider's crawls still owe: whole requests, records and cookies.

A *run* is one process. The last *crawl* is the latest run that began alone and afresh, with the
workers that joined it and the retries that complete it.
"""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import shown
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.scrapy_internals import Cookies
from scrapy_extract.store.sqlite import Presence, connect

logger = get_logger(__name__)

FORMAT_VERSION = 1
FILE_NAME = "owed.sqlite3"
_LOCK_NAME = "owed.lock"
_OWNER_ONLY = 0o600
_PICKLE_PROTOCOL = 4
#: A draft is a retry that has not ended. A whole run has closed, and has listed all that it left.
_TABLES = """
    CREATE TABLE IF NOT EXISTS runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, job, job_folder, answered, cookies,
        is_of_last_crawl DEFAULT 1, is_draft DEFAULT 0, is_whole DEFAULT 0
    );
    CREATE TABLE IF NOT EXISTS entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, content,
        run NOT NULL REFERENCES runs ON DELETE CASCADE
    );
"""


class Job(NamedTuple):
    """A job of ``JOBDIR``. Its folder may move, and may be used for another job later."""

    name: str
    folder: str


@dataclass
class Earlier:
    """What earlier runs have left."""

    #: By its number, each pickled entry, in the order in which they failed.
    entries: dict[int, bytes] = field(default_factory=dict)
    #: The keys of what they have had, and the jars as they left them.
    answered: bytes = b""
    cookies: Cookies = field(default_factory=dict)


class Debts(NamedTuple):
    """What all the runs of the last crawl have left."""

    entries: int = 0
    #: The runs that have not closed, or that left pages which they could not list.
    broken_runs: int = 0


def pickled(value: Any) -> bytes:
    """Pickle a value, as Scrapy does for the requests in its own queues."""
    return pickle.dumps(value, _PICKLE_PROTOCOL)


def read_debts(folder: Path) -> Debts:
    """Count what the last crawl in a spider's folder has left."""
    if not (path := folder / FILE_NAME).exists():
        return Debts()
    query = """SELECT count(entries.id), count(DISTINCT CASE WHEN NOT is_whole THEN runs.id END)
        FROM runs LEFT JOIN entries ON run = runs.id WHERE is_of_last_crawl"""
    try:
        with closing(_connect(path)) as database:
            return Debts(*database.execute(query).fetchone())
    except sqlite3.Error as error:
        raise ConfigError(f"cannot read {shown(path)}: {error}") from None


def _connect(path: Path) -> sqlite3.Connection:
    database = connect(path, FORMAT_VERSION, _TABLES, isolation_level=None)
    database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
    return database


class OwedFile:
    """One run's use of ``owed.sqlite3``. A failure is logged and noted, and stops no crawl."""

    def __init__(self, folder: Path, job: Job | None) -> None:
        self.path, self._job = folder / FILE_NAME, job or (None, None)
        #: Whether something could not be read or written, so that pages may be lost.
        self.has_failed = False
        self._database: sqlite3.Connection | None = None
        self._presence = Presence(folder / _LOCK_NAME)
        self._run: int | None = None
        #: Whether a run is expected to follow up on the last. A command's is not.
        self.is_of_crawl = True

    def begin(
        self, *, is_retry: bool, is_resumed: bool, otherwise: Callable[[], Earlier]
    ) -> Earlier:
        """Add this run, and return what it takes over: ``otherwise()`` if no run is found."""
        earlier = Earlier()
        with self._noting_failure():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(_OWNER_ONLY, exist_ok=False)
            self._database = _connect(self.path)
            with self._transaction():
                is_alone = self._presence.join()
                if is_retry and not is_alone:
                    logger.warning("EXTRACT_RETRY: another run is under way, so all stays owed")
                is_draft = is_retry and is_alone
                if is_draft or is_resumed:
                    earlier = self._take_over(otherwise, of_last_crawl=is_draft)
                elif is_alone:
                    self._replace_last_crawl()
                query = "INSERT INTO runs (job, job_folder, is_draft) VALUES (?, ?, ?)"
                self._run = self._execute(query, *self._job, is_draft).lastrowid
        return earlier

    def add(self, entry: bytes) -> None:
        with self._noting_failure():
            self._insert(self._run, entry)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Write many entries with one wait for the disk."""
        with self._noting_failure():
            if self._database:
                self._execute("BEGIN")
        yield
        with self._noting_failure():
            if self._database:
                self._database.commit()

    def save(self, answered: bytes, cookies: bytes | None, *, is_whole: bool) -> None:
        """Keep what a later run must know of this one."""
        with self._noting_failure():
            if self._database:
                query = "UPDATE runs SET answered = ?, cookies = ?, is_whole = ? WHERE id = ?"
                self._execute(query, answered, cookies, is_whole, self._run)

    def settle(self, numbers: Iterable[int], *, ends_job: bool) -> None:
        """Delete the entries that were tried. Those that failed again are this run's by now."""
        if self.has_failed or not self._database:
            return
        with self._noting_failure(), self._transaction():
            for number in numbers:
                self._execute("DELETE FROM entries WHERE id = ?", number)
            self._execute("UPDATE runs SET is_draft = 0 WHERE id = ?", self._run)
            if ends_job:
                self._execute("UPDATE runs SET job_folder = NULL WHERE job = ?", self._job[0])

    def close(self) -> None:
        self._presence.close()
        if self._database:
            self._database.close()

    def _replace_last_crawl(self) -> None:
        """Forget the earlier runs, except those of other jobs that may yet be resumed."""
        given_up = 0
        for run, folder in self._execute("SELECT id, job_folder FROM runs").fetchall():
            if folder in (None, self._job[1]) or not Path(folder).exists():
                given_up += self._execute("DELETE FROM entries WHERE run = ?", run).rowcount
                self._execute("DELETE FROM runs WHERE id = ?", run)
        self._execute("UPDATE runs SET is_of_last_crawl = 0")
        if given_up and self.is_of_crawl:
            logger.warning("This crawl replaces the last one, which still owed pages: %d", given_up)

    def _take_over(self, otherwise: Callable[[], Earlier], *, of_last_crawl: bool) -> Earlier:
        if of_last_crawl:
            # The entries that a killed retry had taken are still there, and lead to its own again.
            self._execute("DELETE FROM runs WHERE is_draft")
        query = """SELECT id, answered, cookies FROM runs
            WHERE NOT is_draft AND (job = ? OR (? AND is_of_last_crawl)) ORDER BY id"""
        if not self._execute(query, self._job[0], of_last_crawl).fetchall():
            self._insert_run(otherwise())
        earlier = Earlier()
        for run, answered, cookies in self._execute(query, self._job[0], of_last_crawl):
            entries = self._execute("SELECT id, content FROM entries WHERE run = ?", run)
            earlier.entries.update(entries.fetchall())
            earlier.answered += answered or b""
            earlier.cookies |= pickle.loads(cookies) if cookies else {}
        return earlier

    def _insert_run(self, earlier: Earlier) -> None:
        query = "INSERT INTO runs (job, job_folder, answered, is_whole) VALUES (?, ?, ?, 1)"
        run = self._execute(query, *self._job, earlier.answered).lastrowid
        for entry in earlier.entries.values():
            self._insert(run, entry)

    def _insert(self, run: int | None, entry: bytes) -> None:
        self._execute("INSERT INTO entries (run, content) VALUES (?, ?)", run, entry)

    def _execute(self, query: str, *values: Any) -> sqlite3.Cursor:
        if not self._database:
            raise sqlite3.DatabaseError("it could not be opened")
        return self._database.execute(query, values)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._execute("BEGIN IMMEDIATE").connection:
            yield

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if not self.has_failed:
                logger.error("Cannot use %s, so no retry can be complete: %s", self.path, error)
            self.has_failed = True
