"""Continuing after a stop: no page is extracted twice, and each failed page is fetched again."""

import json
import pickle
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.utils.request import request_from_dict

from scrapy_extract.context import Context
from scrapy_extract.crawl.record_codec import packed, unpacked
from scrapy_extract.crawl.rejects import RejectsFile, restored, storable
from scrapy_extract.crawl.routing import RETRY_KEY
from scrapy_extract.errors import ConfigError, PageError
from scrapy_extract.record import Record
from scrapy_extract.runtime.files import replacing
from scrapy_extract.runtime.log import get_logger

FORMAT_VERSION = 1
_KEY_BYTES = 8
logger = get_logger(__name__)
START_KEY = "_extract_start"
_UNSAVABLE = (ValueError, TypeError, AttributeError, pickle.PicklingError)


class Answered:
    """The pages and ``unique`` records that a crawl has had, which its retry must not repeat.

    The file is a line of JSON that names the crawl, and then a short key for each of them.
    """

    def __init__(self, crawler: Crawler, folder: Path) -> None:
        self._crawler, self._path = crawler, folder / "answered"
        self._keys = bytearray()
        self._earlier: set[bytes] = set()

    def add(self, request: Request) -> None:
        self._keys += self._key(request)

    def claim(self, request: Request) -> None:
        """Count a request of the retry as answered, so that a link to it gives no second one."""
        self._earlier.add(self._key(request))

    def was_earlier(self, request: Request) -> bool:
        return bool(self._earlier) and self._key(request) in self._earlier

    def is_new_record(self, key: bytes) -> bool:
        """Keep a key of ``unique``, and tell whether the crawl that is retried lacked it."""
        self._keys += key[:_KEY_BYTES]
        return key[:_KEY_BYTES] not in self._earlier

    def load(self, crawl: str) -> None:
        with suppress(OSError, ValueError), self._path.open("rb") as file:
            # A crawl that was killed has left the file of the one before.
            if json.loads(file.readline()) == {"version": FORMAT_VERSION, "crawl": crawl}:
                self._keys += (keys := file.read())
                self._earlier |= {keys[i : i + _KEY_BYTES] for i in range(0, len(keys), _KEY_BYTES)}

    def save(self, crawl: str) -> None:
        with replacing(self._path) as file:
            file.write(json.dumps({"version": FORMAT_VERSION, "crawl": crawl}).encode() + b"\n")
            file.write(self._keys)

    def _key(self, request: Request) -> bytes:
        assert self._crawler.request_fingerprinter
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        return blake2b(fingerprint, digest_size=_KEY_BYTES).digest()


class Resume:
    """What a crawl takes over from the run before it, by ``JOBDIR`` or by ``EXTRACT_RETRY``."""

    def __init__(self, crawler: Crawler, context: Context) -> None:
        self._crawler = crawler
        job = crawler.settings.get("JOBDIR")
        self._path = Path(job, "extract-pages.pickle") if job and not context.is_trial else None
        self.answered = Answered(crawler, context.spider_folder)
        #: Whether a page is lost that the job could not save, and whether the start was used up.
        self.has_lost_pages = self._has_started_all = False
        self._done: set[str] = set()
        self._owed: list[dict[str, Any]] = []
        self._failed: list[dict[str, Any]] = []
        #: Downloads that failed. A dead link must not keep a job from ever starting afresh.
        self._unanswered: list[dict[str, Any]] = []
        self._owed_records: list[str] = []
        self._failed_records: list[str] = []
        #: The last crawl's lines of pages that EXTRACT_RETRY cannot fetch.
        self.not_retried: list[dict[str, Any]] = []
        #: Requests that take the place of the spider's own start.
        self.instead: list[dict[str, Any]] | None = None
        if self._path and self._path.exists():
            # A pickle, like the queues that Scrapy keeps beside it.
            saved = pickle.loads(self._path.read_bytes())
            if saved["version"] > FORMAT_VERSION:
                raise ConfigError(f"JOBDIR: {self._path} comes from a newer scrapy-extract")
            self._done, self._owed = saved["done"], saved["failed"]
            self._owed_records = saved.get("records", [])
        #: Whether this crawl only completes an earlier one.
        self.is_partial = bool(self._done or self._owed)

    @property
    def owes_pages(self) -> bool:
        return bool(self._owed or self._failed or self._failed_records)

    @property
    def leaves_unlisted(self) -> bool:
        """Whether pages are missing that neither a retry nor a resumed job would fetch."""
        return self.has_lost_pages if self._path else not self._has_started_all

    @property
    def _spider(self) -> Spider:
        assert self._crawler.spider
        return self._crawler.spider

    def retry_from(self, rejects: RejectsFile) -> None:
        """Replace the spider's start by what the last crawl's rejects list for a retry."""
        self.answered.load(rejects.last_crawl())
        self.instead, self.is_partial = [], True
        # The rejects name the records that JOBDIR owes too.
        self._owed_records = []
        for line in rejects.of_last_crawl():
            if "record" in line.get("retry", ()):
                self._owed_records.append(line["retry"]["record"])
            elif "retry" in line:
                self.instead.append(restored(line))
            elif "no_retry" in line:
                self.not_retried.append(line)
        logger.info(
            "EXTRACT_RETRY: fetching the %d pages that the last crawl left", len(self.instead)
        )

    async def start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Yield what the run before has left, and then the start requests that are not done."""
        while self._owed_records:
            yield unpacked(self._owed_records.pop())
        owed = self._owed or self.instead or []
        owed_starts = {request["meta"].get(START_KEY) for request in owed}
        while owed:
            request = request_from_dict(owed.pop() | {"dont_filter": True}, spider=self._spider)
            # The HTTP cache would give the error or the block page again.
            request.meta["dont_cache"] = True
            if self.instead is not None:
                self.answered.claim(request)
            yield request
        if self.instead is None:
            async for entry in self._not_done(start, owed_starts):
                yield entry
        self._has_started_all = True

    async def _not_done(self, start: AsyncIterator[Any], owed: set[str]) -> AsyncIterator[Any]:
        seen: Counter[bytes] = Counter()
        async for entry in start:
            # Start requests pass the duplicate filter, so a resumed crawl would extract them again.
            if self._path and isinstance(entry, Request):
                assert self._crawler.request_fingerprinter
                fingerprint = self._crawler.request_fingerprinter.fingerprint(entry)
                seen[fingerprint] += 1
                entry.meta[START_KEY] = tag = f"{fingerprint.hex()}:{seen[fingerprint]}"
                if tag in self._done or tag in owed:
                    continue
            yield entry

    def is_repeat(self, request: Request) -> bool:
        """Tell whether this start request was answered before, from the queue on disk."""
        tag = request.meta.pop(START_KEY, None)
        if tag is None:
            return False
        if tag in self._done:
            return True
        self._done.add(tag)
        return False

    def add(
        self, request: Request, so_far: dict[str, Any], *, keeps_job_open: bool = True
    ) -> dict[str, Any]:
        """Remember a failed page. Return its line's ``retry``, or ``no_retry`` with the cause."""
        try:
            saved = request.to_dict(spider=self._spider)
            saved["meta"] = request.meta | {RETRY_KEY: so_far}
            if self._path:
                failed = self._failed if keeps_job_open else self._unanswered
                failed.append(pickle.loads(pickle.dumps(saved)))
            return {"retry": storable(request, saved, self._crawler.settings)}
        except PageError as error:
            return {"no_retry": str(error)}
        except _UNSAVABLE as error:
            self.has_lost_pages = True
            # Scrapy's message would quote the callback, and pickle's the value.
            return {"no_retry": f"its request cannot be saved ({type(error).__name__})"}

    def is_queued_on_disk(self, request: Request) -> bool:
        """Tell whether a job keeps a request. One that cannot be pickled is only in memory."""
        with suppress(*_UNSAVABLE):
            return bool(self._path and pickle.dumps(request.to_dict(spider=self._spider)))
        return False

    def add_record(self, record: Record) -> dict[str, Any]:
        """Remember a sound record that could not be delivered, and give its line's ``retry``."""
        saved = record.copy()
        # An enum comes back as text. A borrowed value is given its type again.
        saved.borrowed = dict.fromkeys(record, record.origin) | dict(record.borrowed)
        self._failed_records.append(packed(saved))
        return {"retry": {"record": self._failed_records[-1]}}

    def close(self, *, finished: bool) -> None:
        if self._path:
            # After a crawl that is over, the start pages are wanted afresh.
            state = {
                "version": FORMAT_VERSION,
                "done": set() if finished else self._done,
                "failed": [] if finished else self._owed + self._failed + self._unanswered,
                "records": self._owed_records + self._failed_records,
            }
            with replacing(self._path) as file:
                pickle.dump(state, file, protocol=4)
