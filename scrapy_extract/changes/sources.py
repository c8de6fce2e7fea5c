"""How well a crawl has read the places where records are found, and what follows from that.

A *source* is a list with all its pages, the links of one site, the links that a spider follows
itself, or the start requests. Only a source that is read whole shows that a record is gone, and
only one that was read whole before shows that a record is new.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from scrapy_extract.changes.history import Entry, History, dumped, key_of, lines_of
from scrapy_extract.store.ledger import Write
from scrapy_extract.values.addresses import list_address, site_address
from scrapy_extract.values.matching import loose

START, FOLLOWED = "start", "followed"
_BARE_NUMBER = re.compile(r"[/_-]\d{1,3}(?:\.\w+)?$")
_NEVER_WHOLE = "some pages had never been read, so it may have moved here from one of them"
_MAY_SKIP = "the rows of its list moved while they were read, so it may have been skipped"


class Outcome(str, Enum):
    """What became of a page. One that is read back is a plain text, which compares equal."""

    ANSWERED = "answered"
    #: It gave records.
    READ = "read"
    FAILED = "failed"
    EMPTY = "empty"
    #: A count or a cursor led to it, and it had no rows. That is how many lists end.
    BEYOND = "beyond"
    #: Its source has more, which was not fetched.
    MORE = "more"
    #: It answered 404 or 410.
    DEAD = "dead"
    #: It was asked for as no link led to it, and was there, or was redirected for good.
    ASKED = "asked"
    MOVED = "moved"
    #: Such a redirect leads here.
    TARGET = "target"


_OF_A_WHOLE_LIST = {Outcome.READ, Outcome.BEYOND}


@dataclass
class PageNote:
    outcome: Outcome
    sources: list[str] = field(default_factory=list)
    #: The key of the list's next page, or of the record whose page was redirected here.
    next: str = ""
    #: Whether it is HTML, which may lose its pager unseen, and whether that breaks off.
    is_markup: bool = False
    is_torn: bool = False
    #: The texts of the rejected rows that have no key.
    texts: list[str] = field(default_factory=list)
    #: The rows that it says its whole list has.
    total: int = 0
    run: int = 0


@dataclass
class _Reading:
    """What one crawl has read of a source."""

    pages: int = 0
    #: The pages that are missing, and those that were empty, which may also be the list's end.
    missing: set[str] = field(default_factory=set)
    empty: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    is_start: bool = False
    #: Whether only a page with no rows has shown its end.
    has_run_out: bool = False
    is_markup: bool = False
    total: int = 0
    #: Whether a row came on two pages, or the total changed. Another row may then be skipped.
    has_moved: bool = False


@dataclass
class _Known:
    """The stored state of a source, since the crawl ``since``. With no gaps, it was read whole."""

    since: int
    gaps: str = ""
    #: Its most pages since the crawl ``counted`` read it whole, and whether that one ran out.
    pages: int = 0
    counted: int = 0
    has_run_out: bool = False
    #: The rejected rows of the crawl ``since``.
    texts: list[str] = field(default_factory=list)
    #: Whether its rows moved during its last reading.
    has_moved: bool = False


def site_source(url: str) -> str:
    return f"site {site_address(url).site}"


def list_source(url: str) -> str:
    """Name a page's list. "/teas/2" may or may not be a page of "/teas", so they share a family."""
    address = list_address(url)
    family = address._replace(path=_BARE_NUMBER.sub("", address.path))
    return f"list {address.site} {key_of(family)}/{key_of(address)}"


def _family(source: str) -> str:
    return source.partition("/")[0]


def _neighbours(source: str) -> str:
    """Return the part of a list's name that it shares with all lists of its site."""
    return source.rpartition(" ")[0]


class Sources:
    """Sums up the notes of a crawl. ``is_complete`` says that all its runs have finished."""

    def __init__(self, history: History, table: str, crawl: int, *, is_complete: bool) -> None:
        self._history, self._table, self._crawl = history, table, crawl
        self._is_complete = is_complete
        self._readings: dict[str, _Reading] = defaultdict(_Reading)
        self._read: set[str] = set()
        for page, saved in history.ledger.scan(table):
            for note in _in_force(saved):
                for source in note.sources:
                    self._add(page, note, source)
        # Pages that were only ever empty may be no list at all.
        lists = self._read | {source for source, own in self._readings.items() if own.missing}
        known = ((source, self._known(source)) for source in lists)
        self._with_gaps = {_neighbours(source) for source, own in known if own and own.gaps}

    def _add(self, page: str, note: PageNote, source: str) -> None:
        reading = self._readings[_family(source)]
        reading.is_start |= START in note.sources
        if note.outcome == Outcome.BEYOND:
            reading.has_run_out |= Outcome.READ not in self.outcomes(page)
            return
        if note.outcome != Outcome.READ:
            (reading.empty if note.outcome == Outcome.EMPTY else reading.missing).add(page)
            return
        self._read.add(source)
        reading.pages += not note.is_torn
        # The rest of a note is about its first source, which is the list.
        if source == note.sources[0]:
            reading.texts.update(note.texts)
            reading.is_markup |= note.is_markup
            reading.total = reading.total or note.total
            reading.has_moved |= note.total not in (0, reading.total)
            if note.next and not (outcomes := self.outcomes(note.next)) & _OF_A_WHOLE_LIST:
                (reading.empty if Outcome.EMPTY in outcomes else reading.missing).add(note.next)

    def note_repeats(self, sightings: list[Entry]) -> None:
        """Take in the sightings of one record. A row that is on more than two pages is pinned."""
        by_list: dict[str, set[str]] = defaultdict(set)
        for mention in (it for it in sightings if not it.is_delivered):
            for source in mention.lists:
                by_list[source].add(mention.page)
        for source, pages in by_list.items():
            if len(pages) > 1:
                # One page may have two addresses, which lead to the same next page.
                notes = (note for page in pages for note in self._notes(page))
                onward = {note.next for note in notes if note.outcome == Outcome.READ}
                self._reading(source).has_moved |= len(onward) == 2

    def may_have_skipped(self, entry: Entry) -> bool:
        return any(self._reading(own).has_moved for own in entry.lists)

    def _notes(self, page: str) -> list[PageNote]:
        return _in_force(self._history.ledger.get(self._table, page))

    def outcomes(self, page: str) -> set[Outcome]:
        return {note.outcome for note in self._notes(page)}

    def is_dead(self, page: str) -> bool:
        outcomes = self.outcomes(page)
        return Outcome.DEAD in outcomes and Outcome.ANSWERED not in outcomes

    def is_gone(self, entry: Entry) -> bool:
        """Tell whether a record that nothing has mentioned has left all places that had it."""
        if not entry.lists:
            return Outcome.MOVED in self.outcomes(entry.page) and self._is_whole(entry.way)
        texts = (text for own in entry.lists for text in self._reading(own).texts)
        return all(map(self._is_whole, entry.lists)) and not _is_among(entry, *texts)

    def may_ask_for(self, entry: Entry) -> bool:
        """Tell whether the own page of a record that was not met is worth a request."""
        if not entry.lists or entry.way not in (START, FOLLOWED):
            return entry.way != START
        # Where a page of its list has failed, that explains it.
        return all(self._is_whole(own) or self._has_no_fault(own) for own in entry.lists)

    def _has_no_fault(self, source: str) -> bool:
        reading = self._reading(source)
        has_fault = reading.missing or reading.empty or reading.has_run_out
        return source in self._read and not has_fault

    def doubt_of_gone(self, entry: Entry) -> str:
        outcomes = self.outcomes(entry.page)
        is_paged = entry.asked or any(self._reading(own).pages > 1 for own in entry.lists)
        if Outcome.ASKED in outcomes and is_paged:
            return "its own page is still there, and a list of several pages may skip a row"
        if self.may_have_skipped(entry) and not self.is_dead(entry.page):
            return _MAY_SKIP
        is_outage = not entry.lists and entry.way != START and entry.way not in self._read
        return "no other page gave a record either" if is_outage else ""

    def moved_to(self, page: str) -> list[str]:
        """List the keys of the records whose pages are now redirected to this one."""
        return [note.next for note in self._notes(page) if note.outcome == Outcome.TARGET]

    def has_left(self, entry: Entry) -> bool:
        """Tell whether an entry's page is dead, or a whole crawl has not come across it."""
        is_unmet = not self.outcomes(entry.page) and self._is_whole(entry.way)
        return is_unmet or self.is_dead(entry.page)

    def may_still_hold(self, source: str, entry: Entry) -> bool:
        """Tell whether a list may have a record that this crawl has only seen elsewhere."""
        if _family(source) in self._readings:
            return not self._is_whole(source)
        return not self._is_whole(entry.way)

    def _is_whole(self, source: str) -> bool:
        reading = self._reading(source)
        if not self._is_complete or source not in self._read or reading.missing:
            return False
        if not (reading.empty or reading.has_run_out or reading.is_markup):
            return True
        # Some lists always go on to a page past their end. An earlier end may be an error.
        known = self._known(source)
        if not known or (reading.empty and known.gaps != self._gaps(reading)):
            return False
        return known.counted < self._crawl and reading.pages >= known.pages

    def doubt_of_new(self, entry: Entry) -> str | None:
        """Return the doubt that an unknown record is new, or None if it was probably missed."""
        doubts = [self._doubt_in(source, entry) for source in entry.lists or [entry.way]]
        return None if None in doubts else max(map(str, doubts))

    def _doubt_in(self, source: str, entry: Entry) -> str | None:
        known, reading = self._known(source), self._reading(source)
        if not known and source != entry.way and not reading.is_start:
            return self._doubt_in(entry.way, entry)
        if not known or known.since == self._crawl or _is_among(entry, *known.texts):
            return None
        if not known.gaps and known.has_moved:
            return _MAY_SKIP
        if not known.gaps:
            has_grown = known.has_run_out and reading.pages > known.pages
            may_have_moved = entry.lists and _neighbours(source) in self._with_gaps
            return _NEVER_WHOLE if has_grown or may_have_moved else ""
        return _NEVER_WHOLE if known.gaps == self._gaps(reading) else None

    def writes(self) -> Iterator[Write]:
        """Yield the new state of each source. One that was read whole stays so."""
        for source, reading in self._readings.items():
            known, gaps = self._known(source), self._gaps(reading)
            if not known or (known.gaps and known.gaps != gaps and self._is_complete):
                pages = known.pages if known else 0
                known = _Known(self._crawl, gaps, pages, texts=sorted(reading.texts))
            known.pages, known.has_moved = max(known.pages, reading.pages), reading.has_moved
            if not gaps:
                known.pages, known.counted = reading.pages, self._crawl
                known.has_run_out = reading.has_run_out
            yield self._history.sources, source, dumped(known)

    def _gaps(self, reading: _Reading) -> str:
        if not self._is_complete:
            return f"crawl {self._crawl} was cut short"
        return key_of(sorted(gaps)) if (gaps := reading.missing | reading.empty) else ""

    def _reading(self, source: str) -> _Reading:
        return self._readings.get(_family(source)) or _Reading()

    def _known(self, source: str) -> _Known | None:
        saved = self._history.ledger.get(self._history.sources, _family(source))
        return _Known(**json.loads(saved)) if saved else None


def _in_force(saved: str | None) -> list[PageNote]:
    """Return the notes on a page, without the failures that a later run has tried again."""
    notes = [PageNote(**line) for line in lines_of(saved)]
    last = max((note.run for note in notes), default=0)
    return [note for note in notes if note.run == last or note.outcome != Outcome.FAILED]


def _is_among(entry: Entry, *texts: str) -> bool:
    """Tell whether a record may be one of some rejected rows."""
    return any(loose(entry.name) in text for text in texts)
