"""One run's part in a history: staging what it sees, and committing that at its end."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone

from scrapy_extract.changes.commit import Commit, updated
from scrapy_extract.changes.history import Entry, History, dumped, lines_of, staging_tables
from scrapy_extract.changes.sources import PageNote, Sources
from scrapy_extract.errors import ExtractError, StoreError
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.store.ledger import Write

logger = get_logger(__name__)

#: Keys fall all over a table's index, so a few large writes cost far less than many small ones.
_BATCH_BYTES = 4_000_000
#: The page of a record that no link leads to is asked for in this many crawls in a row.
_MOST_ASKED = 10


class ChangeTracker:
    """Stages a run's notes and records. After a failure of the store it drops them all."""

    def __init__(self, history: History) -> None:
        self.history, self._ledger = history, history.ledger
        self.has_failed = False
        #: Whether this run delivers all records anew, as an earlier one has lost its feed.
        self._is_afresh = False
        self.crawl = self.run = 0
        self._sightings = self._pages = ""
        self._pending: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._pending_bytes = 0

    def begin(self, has_company: Callable[[], bool], *, is_partial: bool) -> None:
        """Begin a crawl, or join the latest: as a retry, a resumed job or one of its workers."""
        with self._ledger.lock():
            head = self.history.head = self.history.read_head()
            joins = (has_company() and not head.is_over) or is_partial
            if not (joins and head.crawls):
                # The last crawl's staging was kept for a retry.
                for table in staging_tables(len(head.crawls)):
                    self._ledger.drop(table)
                head.crawls.append(datetime.now(timezone.utc).isoformat(timespec="seconds"))
                head.runs, head.open_runs, head.drifted = 0, 0, {}
            head.runs, head.open_runs, head.is_over = head.runs + 1, head.open_runs + 1, False
            self._ledger.commit([self.history.head_write()])
        self._is_afresh = head.has_lost_feed and not is_partial
        self.crawl, self.run = len(head.crawls), head.runs
        self._sightings, self._pages = staging_tables(self.crawl)

    @contextmanager
    def storing(self) -> Iterator[None]:
        """Log a failure of the store, and let the crawl go on without its history."""
        try:
            yield
        except ExtractError as error:
            logger.error("This crawl is not added to the history %r: %s", self.history.name, error)
            self.has_failed = True

    def note(self, page: str, note: PageNote) -> None:
        note.run = self.run
        self._stage(self._pages, page, note)

    def mention(self, key: str, entry: Entry) -> None:
        """Note that a record is there, or may be, whether or not it will be delivered."""
        self._stage(self._sightings, key, entry)

    def mention_known(self, alias: str, entry: Entry) -> None:
        """Mention the record that an earlier crawl knew by this other key, if there is one."""
        with self.storing():
            if not self.has_failed and (key := self._ledger.get(self.history.aliases, alias)):
                self.mention(key, entry)

    def see(self, key: str, seen: Entry, aliases: list[str]) -> Entry | None:
        """Stage a record that is delivered, and return its last known state.

        It has that of ``key``, or else of its page or one of its ``aliases``.
        """
        own, known = self._resolved(key)
        if not known:
            own, known = self._elsewhere(seen, aliases) or (key, None)
        seen.is_delivered = True
        self.mention(own, seen)
        for other in {key, seen.page, *aliases} - {own, ""}:
            self.mention(other, Entry(same_as=own))
        return known

    def _resolved(self, key: str) -> tuple[str, Entry | None]:
        if known := self.history.entry(key):
            return key, known
        other = self._ledger.get(self.history.aliases, key)
        return (other, self.history.entry(other)) if other else (key, None)

    def _elsewhere(self, seen: Entry, aliases: list[str]) -> tuple[str, Entry | None] | None:
        # It may have been known by its page alone, as while its detail page failed.
        at_page = self.history.entry(seen.page)
        if at_page and (at_page.is_row_alone or at_page.is_like(seen)):
            return seen.page, at_page
        return next((found for found in map(self._resolved, aliases) if found[1]), None)

    def unlinked(self) -> Iterator[tuple[str, Entry]]:
        """Yield the records whose own pages links once led to, and this crawl has not met."""
        self.flush()
        sources = Sources(self.history, self._pages, self.crawl, is_complete=True)
        for key, saved in self._ledger.scan(self.history.records):
            entry = Entry(**lines_of(saved)[0])
            if not entry.page or entry.gone or entry.asked >= _MOST_ASKED:
                continue
            signs = (self._sightings, key), (self._sightings, entry.page), (self._pages, entry.page)
            if not any(self._ledger.get(*sign) for sign in signs) and sources.may_ask_for(entry):
                yield key, entry

    def _stage(self, table: str, key: str, entry: Entry | PageNote) -> None:
        if not self.has_failed:
            self._pending[table].append((key, line := f"{dumped(entry)}\n"))
            self._pending_bytes += len(key) + len(line)
        if self._pending_bytes >= _BATCH_BYTES:
            with self.storing():
                self.flush()

    def flush(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, defaultdict(list), 0
        for table, entries in pending.items():
            self._ledger.append(table, entries)

    def end(self, drifted: dict[str, list[str]], *, is_finished: bool, has_lost: bool) -> Commit:
        """Commit the crawl. ``has_lost`` says that pages are missing which no retry can fetch."""
        self.flush()
        with self._ledger.lock():
            head = self.history.head = self.history.read_head()
            if len(head.crawls) != self.crawl:
                for table in (self._sightings, self._pages):
                    self._ledger.drop(table)
                raise StoreError("a later crawl of the same name has taken this one's place")
            head.last, head.drifted = self.crawl, head.drifted | drifted
            head.open_runs -= not has_lost
            head.is_over = is_finished and not head.open_runs
            head.has_lost_feed &= not (head.is_over and self._is_afresh)
            commit = Commit(self.history, self.run, is_complete=head.is_over)
            self._ledger.commit(self._with_head(commit))
        return commit

    def _with_head(self, commit: Commit) -> Iterator[Write]:
        yield from commit.writes()
        self.history.head.unseen, self.history.head.is_empty = commit.unseen, commit.is_empty
        yield self.history.head_write()

    def note_lost_feed(self) -> None:
        with self.storing(), self._ledger.lock():
            self.history.head = replace(self.history.read_head(), has_lost_feed=True)
            self._ledger.commit([self.history.head_write()])


def is_news(known: Entry | None, seen: Entry) -> bool:
    """Tell whether a record is new or back, or has a value that was not known of it."""
    if not known or known.gone:
        return True
    entry, changed = updated(known, [seen])
    return bool(changed or entry.values.keys() - known.values.keys())
