"""Telling a history what became of a crawl's pages and records, for the option ``track``."""

import heapq
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.signals import response_received
from scrapy.utils.defer import deferred_from_coro

from scrapy_extract import signals
from scrapy_extract.changes.history import Entry, History, Row, key_of, page_key
from scrapy_extract.changes.records import Tracking
from scrapy_extract.changes.sources import FOLLOWED, Outcome, PageNote, site_source
from scrapy_extract.changes.summary import counts_of, in_words, past_of, rank
from scrapy_extract.changes.tracker import ChangeTracker, is_news
from scrapy_extract.context import Event
from scrapy_extract.crawl.follow import Follower
from scrapy_extract.crawl.places import Places
from scrapy_extract.crawl.resume import Resume
from scrapy_extract.crawl.routing import asked_url, is_success
from scrapy_extract.crawl.stats import CrawlStats
from scrapy_extract.crawl.summary import counted
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Record, Reject, digest
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.runtime.redact import HIDDEN
from scrapy_extract.schema.schema import declared_fields
from scrapy_extract.store.sqlite import Presence
from scrapy_extract.strategies.registry import Strategies
from scrapy_extract.values.addresses import site_address

logger = get_logger(__name__)

#: The meta key of a request that only asks whether a record's page is still there.
_ASKING_KEY = "_extract_asking"
_ASKED_AT_ONCE = 100
_DEAD, _MOVED = (404, 410), (301, 308)
_WARNINGS = {
    "keyless": "%s not tracked, as a row needs a link or the option 'unique'",
    "rebuilt": "%s not tracked, as the callback made other items of them. Change a record in "
    "place, and yield it",
    "ambiguous": "%s came more than once with other values, which are not tracked. Give "
    "'unique' the fields that tell them apart",
}


class Watch:
    """Keeps a crawl's history. If the store fails, the crawl goes on and commits nothing."""

    rows_reported = 200

    def __init__(
        self, crawler: Crawler, strategies: Strategies, crawl_stats: CrawlStats, resume: Resume
    ) -> None:
        self._crawler, self._resume, self._context = crawler, resume, crawl_stats.context
        assert crawler.stats
        self._stats, self._by_strategy = crawler.stats, crawl_stats.by_strategy
        self._send, self._follower = crawl_stats.send, Follower(crawler.settings)
        chains = filter(None, map(strategies.tracked_chain, strategies.by_name))
        # A strategy for detail pages takes the options of the longest chain that it is in.
        self._tracking = {it.name: Tracking(own) for own in sorted(chains, key=len) for it in own}
        unique = sorted({own.unique for own in self._tracking.values() if own.unique[1]})
        self.name = self._context.config.history or str(self._context.spider)
        self._history = History(self._context.ledger(self.name), self.name, key_of(unique))
        self._tracker = ChangeTracker(self._history)
        self._note, self._storing = self._tracker.note, self._tracker.storing
        self.places = Places(strategies.default, self._tracking, self._tracker)
        self._presence = Presence(self._context.spider_folder / f"{key_of(self.name)}.lock")
        self._unlinked: Iterator[tuple[str, Entry]] | None = None
        self._is_busy = False
        #: What the crawl found once it is committed, and its first rows for the report.
        self.counts: Counter[str] = Counter()
        self.summary = "the history is left as it was"
        self.rows: list[Row] = []
        crawler.signals.connect(self._received, response_received)
        crawler.signals.connect(self._rejected, signals.rejected)

    def open(self) -> None:
        def has_company() -> bool:
            is_first = self._context.run.is_new(digest(["history", self.name]))
            # Without this folder, only workers that share a store know of each other.
            with suppress(sqlite3.Error, OSError):
                is_first &= self._presence.join()
            return not is_first

        with self._storing():
            self._tracker.begin(has_company, is_partial=self._resume.is_partial)

    def _received(self, response: Response, request: Request) -> None:
        outcome = Outcome.ANSWERED if is_success(response) else None
        key, page = request.meta.get(_ASKING_KEY, ("", ""))
        if page:
            location = response.headers.get("Location") or b""
            target = response.urljoin(location.decode(errors="replace"))
            has_moved = response.status in _MOVED and page_key(target) != page_key(request.url)
            outcome = Outcome.MOVED if has_moved else Outcome.ASKED
            if has_moved:
                self._note(page_key(target), PageNote(Outcome.TARGET, next=key))
        else:
            self._count_busy(is_busy=True)
        if outcome := Outcome.DEAD if response.status in _DEAD else outcome:
            self._note(page or page_key(asked_url(request)), PageNote(outcome))

    def _rejected(self, reject: Reject, url: str) -> None:
        if reject.kind == "more":
            self._note(page_key(url), PageNote(Outcome.MORE, [site_source(url), FOLLOWED]))
            if reject.field:
                self.places.cut.add(site_address(url).site)

    def passes(self, record: Record, *, is_double: bool = False) -> bool:
        """Stage a record that is sound, and tell whether it is for the feed.

        A double is staged too, as it may be the first to come in another crawl.
        """
        if self._tracker.has_failed or not (tracking := self._tracking.get(record.strategy)):
            return True
        seen = tracking.sighting(record)
        if not (key := tracking.key(record, seen)):
            self.counts["keyless"] += 1
            return True
        with self._storing():
            known = self._tracker.see(key, seen, record.place.get("aliases", []))
            may_hold_back = tracking.only_changes and not self._history.head.has_lost_feed
            if may_hold_back and not (is_double or is_news(known, seen)):
                self._context.count("extract/changes/unchanged", 1)
                return False
        return True

    def _count_busy(self, *, is_busy: bool) -> None:
        """Count the workers that have pages, as they may yet find a link to any record."""
        if not self._tracker.has_failed and is_busy != self._is_busy:
            self._is_busy = is_busy
            with self._storing():
                self._tracker.flush()
                self._context.run.add(f"busy {self.name}", 1 if is_busy else -1)

    def ask_for_unlinked(self) -> bool:
        """Ask for some pages of known records that no link has led to. Tell whether any were."""
        self._count_busy(is_busy=False)
        if self.places.linking and not self._tracker.has_failed:
            with self._storing():
                if not self._context.run.add(f"busy {self.name}", 0):
                    self._unlinked = self._unlinked or self._tracker.unlinked()
                    requests = list(islice(self._requests(self._unlinked), _ASKED_AT_ONCE))
                    for request in requests:
                        deferred_from_coro(self._ask(request))
                    return bool(requests)
        return False

    def _requests(self, entries: Iterator[tuple[str, Entry]]) -> Iterator[Request]:
        for key, entry in entries:
            site = site_address(entry.url).site
            source = None if site in self.places.cut else self.places.linking.get(site)
            if source and not re.search(rf"[=/]{HIDDEN}(?![\w-])", entry.url):
                # One download each, or the spider could close between two.
                meta = {_ASKING_KEY: (key, entry.page), "dont_redirect": True, "dont_retry": True}
                yield self._follower.detail(source, entry.url, meta, callback=NO_CALLBACK)

    async def _ask(self, request: Request) -> None:
        assert self._crawler.engine
        # Each download handler and middleware has its own errors, and none shows a record gone.
        with suppress(Exception):
            await self._crawler.engine.download_async(request)

    def close(self, reason: str) -> None:
        """Commit the crawl, and give its changes to the signal, the stats and the log."""
        self._count_busy(is_busy=False)
        if not self._tracker.has_failed:
            with self._storing():
                self._commit(reason)
        self.counts["errors"] = int(self._tracker.has_failed)
        tallies = [self._by_strategy[name] for name in self._tracking]
        if not any(own.items for own in tallies) and self._stats.get_value("item_scraped_count"):
            self.counts["rebuilt"] = max(own.total.records for own in tallies)
        for name, count in self.counts.items():
            self._context.count(f"extract/changes/{name}", count)
            if count and name in _WARNINGS:
                logger.warning(_WARNINGS[name], counted(count, "record"))
        logger.info("Changes in %r: %s", self.name, self.summary)

    def settle(self, *, is_delivered: bool) -> None:
        """Close the history, once it is known whether the feeds were stored."""
        if not is_delivered:
            self._tracker.note_lost_feed()
        self._history.ledger.close()
        self._presence.close()

    def _commit(self, reason: str) -> None:
        drifted: dict[str, list[str]] = {}
        for event in (event for event in self._context.events if event.kind == "drift"):
            drifted.setdefault(site_of(event.url), []).extend(_broken_fields(event))
        is_finished, has_lost = reason == "finished", self._resume.leaves_unlisted
        commit = self._tracker.end(drifted, is_finished=is_finished, has_lost=has_lost)
        history, crawl = self._history, self._tracker.crawl
        for _, row in history.rows(crawl, run=self._tracker.run):
            self._send(signals.changed, row=row, **row)
        self.counts.update(counts_of(row for _, row in history.rows(crawl)))
        self.counts.update(
            baseline=commit.baseline, ambiguous=commit.ambiguous, unseen=commit.unseen
        )
        self.summary = in_words(self.counts)
        if commit.baseline:
            self.summary += f"; {counted(commit.baseline, 'record')} added to the baseline"
        if commit.unseen:
            unseen = counted(commit.unseen, "known record")
            self.summary += f"; {unseen} not seen, such as {commit.unseen_url}"
        if self._context.config.report:
            first = heapq.nsmallest(self.rows_reported, history.rows(crawl), lambda it: rank(it[1]))
            self.rows = [row | {"past": past_of(history, key, row)} for key, row in first]


def _broken_fields(drift: Event) -> list[str]:
    """Name the fields that a repair changes, or give "*" if it may be any, or the rows."""

    def entries(schema: Mapping[str, Any]) -> dict[str, Any]:
        return {entry["name"]: entry for entry in declared_fields(schema)}

    old, new = entries(drift.old), entries(drift.new)
    has_same_rows = drift.old.get("baseSelector") == drift.new.get("baseSelector")
    return [name for name in new if has_same_rows and new[name] != old.get(name)] or ["*"]
