"""The format of a history: what each table of its ledger holds, as JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.record import digest, untagged
from scrapy_extract.store.ledger import Ledger, Write
from scrapy_extract.values.addresses import site_address
from scrapy_extract.values.matching import loose

FORMAT_VERSION = 1
#: The keys of a row of changes, and the values of the first.
COLUMNS = ("change", "url", "name", "field", "old", "new", "seen", "doubt")
KINDS = ("changed", "new", "gone", "back")
_HEAD = "head"
_KEY_BYTES = 12

Row = dict[str, Any]


def key_of(*parts: Any) -> str:
    return digest(parts)[:_KEY_BYTES].hex()


def page_key(url: str) -> str:
    return key_of(site_address(url))


def dumped(entry: Any) -> str:
    """Write an entry as one line, without its empty attributes."""
    filled = {name: it for name, it in vars(entry).items() if it or name in ("old", "new")}
    return json.dumps(filled, separators=(",", ":"))


@dataclass
class Head:
    """The crawls of a history. A run is one process, and a crawl has one or more."""

    version: int = FORMAT_VERSION
    #: When each crawl began. The number of a crawl is its place here, from 1.
    crawls: list[str] = field(default_factory=list)
    #: The number of the last crawl that was committed.
    last: int = 0
    #: The runs of the latest crawl, and those that are under way, were killed or lost pages.
    runs: int = 0
    open_runs: int = 0
    #: Whether they have all finished, so that only a retry can add to that crawl.
    is_over: bool = False
    #: By site, the fields whose selectors the latest crawl found broken. "*" stands for all.
    drifted: dict[str, list[str]] = field(default_factory=dict)
    #: The known records that the last crawl neither delivered nor found gone.
    unseen: int = 0
    #: Whether no crawl has given a record.
    is_empty: bool = False
    #: Whether changes have missed their feed, so that ``only_changes`` must not hold them back.
    has_lost_feed: bool = False


@dataclass
class Entry:
    """The last known state of a record, or one sighting of it in the crawl under way."""

    url: str = ""
    name: str = ""
    #: In their tagged form. A field that could not be read is left out.
    values: dict[str, Any] = field(default_factory=dict)
    #: The key of its own page, and that page's language. A row's mention has the list's page.
    page: str = ""
    language: str = ""
    #: The sources that led to its page, and that held it as a row.
    way: str = ""
    lists: list[str] = field(default_factory=list)
    #: The fields that its list gave and its detail page did not, and whether it lacks that page.
    row_fields: list[str] = field(default_factory=list)
    is_row_alone: bool = False
    #: The list that gave its values, and whether any column that they lack was empty there.
    shown_in: str = ""
    has_all_columns: bool = False
    #: Whether a crawl has seen it with two values for one field.
    is_ambiguous: bool = False
    #: The crawls that found it first and gone, and those in a row that had to ask for its page.
    first: int = 0
    gone: int = 0
    asked: int = 0
    #: The crawl since which lists whose rows moved have lacked it.
    skipped: int = 0
    is_gone_in_doubt: bool = False
    #: Of a sighting: whether the record passed the pipeline, or the key that it did so under.
    is_delivered: bool = False
    same_as: str = ""

    def is_like(self, other: "Entry") -> bool:
        """Tell whether two entries at different addresses have one code, or else one name."""
        codes = self.values.get("sku"), other.values.get("sku")
        return codes[0] == codes[1] if all(codes) else loose(self.name) == loose(other.name)


@dataclass
class Change:
    """A row of the log, and the run that found it."""

    change: str
    url: str = ""
    name: str = ""
    field: str = ""
    old: Any = None
    new: Any = None
    doubt: str = ""
    run: int = 0


class History:
    """Reads the tables of one name.

    ``naming`` stands for the options by which records are known. Under other options the records
    have other keys, so they start a baseline in tables of their own.
    """

    def __init__(self, ledger: Ledger, name: str, naming: str = "") -> None:
        self.ledger, self.name = ledger, name
        #: The entries; the keys of records by their other keys; what is known of each source; and
        #: the pages whose records may be older than the crawl that first delivers them.
        self.records, self.aliases = f"records {naming}", f"aliases {naming}"
        self.sources, self.missed = f"sources {naming}", f"missed {naming}"
        self.head = self.read_head()

    def read_head(self) -> Head:
        saved = json.loads(self.ledger.get(_HEAD, "") or "{}")
        if saved.get("version", 0) > FORMAT_VERSION:
            raise ConfigError(f"the history {self.name!r} comes from a newer scrapy-extract")
        return Head(**saved)

    def head_write(self) -> Write:
        return _HEAD, "", dumped(self.head)

    def entry(self, key: str) -> Entry | None:
        saved = self.ledger.get(self.records, key)
        return Entry(**json.loads(saved)) if saved else None

    def began(self, crawl: int) -> datetime:
        return datetime.fromisoformat(self.head.crawls[crawl - 1])

    def rows(self, crawl: int, key: str = "", run: int = 0) -> Iterator[tuple[str, Row]]:
        """Yield a crawl's changes with their keys: all, one record's, or those of one run."""
        table, seen = log_table(crawl), self.began(crawl)
        for own, saved in [(key, self.ledger.get(table, key))] if key else self.ledger.scan(table):
            for line in (line for line in lines_of(saved) if run in (0, line["run"])):
                line |= {"old": untagged(line["old"]), "new": untagged(line["new"]), "seen": seen}
                yield own, {name: line.get(name) for name in COLUMNS}


def log_table(crawl: int) -> str:
    return f"log {crawl}"


def staging_tables(crawl: int) -> tuple[str, str]:
    """Name the tables with a crawl's sightings of records, and with its notes on pages."""
    return f"sightings {crawl}", f"pages {crawl}"


def lines_of(saved: str | None) -> list[dict[str, Any]]:
    return list(map(json.loads, (saved or "").splitlines()))
