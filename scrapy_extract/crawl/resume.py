"""Continuing after a stop: no page is extracted twice, and each failed page is fetched again."""

import pickle
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Headers
from scrapy.utils.request import request_from_dict
from w3lib.http import basic_auth_header

from scrapy_extract.context import Context
from scrapy_extract.crawl.follow import without_notes
from scrapy_extract.crawl.owed import Earlier, Job, OwedFile, pickled
from scrapy_extract.crawl.record_codec import packed, unpacked
from scrapy_extract.crawl.routing import RETRY_KEY, TICKET_KEY
from scrapy_extract.crawl.upgrade import left_in_job, left_in_rejects
from scrapy_extract.errors import ConfigError
from scrapy_extract.record import Record
from scrapy_extract.runtime.files import replacing, shown
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.scrapy_internals import Cookies, copy_cookies, rest_of_start, restore_cookies

logger = get_logger(__name__)

FORMAT_VERSION = 2
START_KEY = "_extract_start"
_KEY_BYTES = 8
#: A start() may be endless or slow, and count on a limit to close its spider.
_MOST_UNSTARTED, _SECONDS_FOR_UNSTARTED = 10_000, 5
_UNSAVABLE = (ValueError, TypeError, AttributeError, RuntimeError, pickle.PicklingError)


class Answered:
    """The pages and ``unique`` records that a crawl has had, which its retry must not repeat."""

    def __init__(self, crawler: Crawler, context: Context) -> None:
        self._crawler, self._context = crawler, context
        #: A short key for each one that this run has had.
        self.keys = bytearray()
        self._earlier: set[bytes] = set()

    def add(self, request: Request) -> None:
        self.keys += self._key(request)

    def claim(self, request: Request) -> None:
        """Count a request of the retry as answered, so that a link to it gives no second one."""
        self._earlier.add(self._key(request))

    def was_earlier(self, request: Request) -> bool:
        return bool(self._earlier) and self._key(request) in self._earlier

    def is_new_record(self, key: bytes) -> bool:
        """Keep a record's key, and tell whether this run and the crawl it retries lacked it."""
        if not self._context.run.is_new(key):
            return False
        self.keys += key[:_KEY_BYTES]
        return key[:_KEY_BYTES] not in self._earlier

    def load(self, keys: bytes) -> None:
        self._earlier |= {keys[i : i + _KEY_BYTES] for i in range(0, len(keys), _KEY_BYTES)}

    def _key(self, request: Request) -> bytes:
        assert self._crawler.request_fingerprinter
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        return blake2b(fingerprint, digest_size=_KEY_BYTES).digest()


class _OwedPage(NamedTuple):
    number: int
    request: Request
    #: What its jar held for its host when it failed.
    cookies: Cookies


class Resume:
    """What a crawl takes over from the run before it, by ``JOBDIR`` or by ``EXTRACT_RETRY``."""

    def __init__(self, crawler: Crawler, context: Context) -> None:
        self._crawler, self._context = crawler, context
        folder = None if context.is_trial else crawler.settings.get("JOBDIR")
        self._path = Path(folder, "extract-pages.pickle") if folder else None
        self._saved = _read_job(self._path)
        self._done: set[str] = self._saved["done"]
        self._job = Job(self._saved["job"] or uuid4().hex, str(Path(folder or "").resolve()))
        self._owed = OwedFile(context.spider_folder, self._job if folder else None)
        self.batch = self._owed.batch
        self.answered = Answered(crawler, context)
        self.is_retry = context.config.retry and not context.is_trial
        #: Whether this run only completes an earlier one.
        self.is_partial = self.is_retry or bool(self._saved["job"])
        #: The arguments of :meth:`give_up` for each page that an earlier run gave up.
        self.not_retried: list[dict[str, Any]] = []
        self._pages: deque[_OwedPage] = deque()
        self._records: dict[int, str] = {}
        self._first_turn: list[_OwedPage] = []
        #: The numbers of the earlier entries that this run has tried.
        self._tried: list[int] = []
        self._has_begun = self._has_started_all = self._keeps_job_open = False
        self._has_entries = self._has_lost_job = self._is_over = False

    @property
    def owes_pages(self) -> bool:
        return bool(self._keeps_job_open or self._first_turn or self._pages or self._records)

    @property
    def leaves_unlisted(self) -> bool:
        """Whether pages are missing that neither a retry nor a resumed job would fetch."""
        has_lost_start = not (self._has_started_all or self._path or self.is_retry)
        return self._owed.has_failed or self._has_lost_job or has_lost_start

    @property
    def _spider(self) -> Spider:
        assert self._crawler.spider
        return self._crawler.spider

    def open(self, *, is_crawl: bool) -> None:
        """Take over what is owed, and its cookies. A command makes no file until a page fails."""
        self._owed.is_of_crawl = is_crawl
        is_wanted = is_crawl or self._path or self.is_retry or self._owed.path.exists()
        if not is_wanted or self._context.is_trial:
            return
        earlier = self._begin()
        for number, entry in earlier.entries.items():
            try:
                self._load(number, pickle.loads(entry))
            except Exception as error:  # The spider's callbacks and classes may have changed.
                logger.error("A page stays owed, as its request cannot be rebuilt: %r", error)
        if self.is_retry:
            self.answered.load(earlier.answered)
            logger.info(
                "EXTRACT_RETRY: fetching the %d pages that the last crawl left", len(self._pages)
            )
        # A job's queue on disk may start before the spider does.
        self._first_turn = self._take_turn(earlier.cookies)

    def _begin(self) -> Earlier:
        self._has_begun = True
        return self._owed.begin(
            is_retry=self.is_retry, is_resumed=bool(self._saved["job"]), otherwise=self._elsewhere
        )

    def _elsewhere(self) -> Earlier:
        """Return what is known to be owed where the file knows of no earlier run."""
        if not self._saved["job"]:
            return left_in_rejects(self._context.spider_folder)
        if self._saved["version"] < FORMAT_VERSION:
            return left_in_job(self._saved)
        self._has_lost_job = True
        logger.error(
            "JOBDIR: this job's cookies and failed pages are lost, as they are not in %s. "
            "Keep EXTRACT_DIR for as long as JOBDIR",
            shown(self._owed.path),
        )
        return Earlier()

    def _load(self, number: int, entry: dict[str, Any]) -> None:
        if "record" in entry:
            self._records[number] = entry["record"]
        elif "request" in entry:
            request = request_from_dict(entry["request"], spider=self._spider)
            # The HTTP cache would give the error or the block page again.
            request.dont_filter = request.meta["dont_cache"] = True
            self._pages.append(_OwedPage(number, request, entry.get("cookies", {})))
            if self.is_retry:
                self.answered.claim(request)
        else:
            self.not_retried.append(entry)

    def _take_turn(self, cookies: Cookies) -> list[_OwedPage]:
        """Take the next pages whose cookies agree with these and each other's, and fill the jars.

        Two workers, or two parts of one crawl, may have had different regions in the same jar.
        """
        turn = []
        while self._pages and all(
            cookies.get(place, own) == own for place, own in self._pages[0].cookies.items()
        ):
            turn.append(self._pages.popleft())
            cookies |= turn[-1].cookies
        restore_cookies(self._crawler, cookies)
        return turn

    def _schedule(self, turn: list[_OwedPage]) -> None:
        # They have passed the spider middlewares before, and one might now drop them unseen.
        assert self._crawler.engine
        for page in turn:
            self._crawler.engine.crawl(page.request)
            self._tried.append(page.number)

    def next_turn(self) -> bool:
        """Request the next pages that are owed, once the spider is idle. Tell whether any were."""
        if self._pages:
            self._schedule(self._take_turn({}))
            return True
        return False

    def unstarted(self, queued: list[Request]) -> Iterator[Request]:
        """Yield the start requests that the spider closed before, unless a job will ask again."""
        if self._path or self.is_retry or self._has_started_all:
            return
        self.answered.load(bytes(self.answered.keys))
        for request in queued:
            self.answered.claim(request)
        deadline = monotonic() + _SECONDS_FOR_UNSTARTED
        for entry in islice(rest_of_start(self._crawler), _MOST_UNSTARTED):
            if not isinstance(entry, Request):
                return
            # The scheduler is closed, and with it the duplicate filter.
            if entry.dont_filter or not self.answered.was_earlier(entry):
                self.answered.claim(entry)
                yield entry
            if monotonic() > deadline:
                return

    async def start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Send what the run before has left, and then the start requests that are not done."""
        owed = {page.request.meta.get(START_KEY) for page in (*self._first_turn, *self._pages)}
        self._schedule(self._first_turn)
        self._first_turn = []
        for number in list(self._records):
            self._tried.append(number)
            yield unpacked(self._records.pop(number))
        if not self.is_retry:
            async for entry in self._not_done(start, owed):
                yield entry
        self._has_started_all = True

    async def _not_done(self, start: AsyncIterator[Any], owed: set[Any]) -> AsyncIterator[Any]:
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
        if tag is None or not self._path:
            return False
        if tag in self._done:
            return True
        self._done.add(tag)
        return False

    def add(self, request: Request, so_far: dict[str, Any], *, keeps_job_open: bool) -> str | None:
        """Keep a failed page for a later try, or return the reason why it cannot be kept."""
        try:
            again = _to_send_again(request, self._crawler)
            again.meta[RETRY_KEY] = so_far
            cookies = copy_cookies(self._crawler, request)
            self._write({"request": again.to_dict(spider=self._spider), "cookies": cookies})
        except _UNSAVABLE as error:
            # Scrapy's message would quote the callback, and pickle's the value.
            return f"its request cannot be saved ({type(error).__name__})"
        self._keeps_job_open |= keeps_job_open
        return None

    def add_record(self, record: Record) -> None:
        """Keep a sound record that could not be delivered."""
        saved = record.copy()
        # An enum comes back as text. A borrowed value is given its type again.
        saved.borrowed = dict.fromkeys(record, record.origin) | dict(record.borrowed)
        self._write({"record": packed(saved)})
        self._keeps_job_open = True

    def give_up(self, strategy: str, url: str, raw: Any, no_retry: str) -> None:
        """Keep the line of a page that cannot be tried again, for later runs to list too."""
        self._write({"strategy": strategy, "url": url, "raw": raw, "no_retry": no_retry})

    def _write(self, entry: dict[str, Any]) -> None:
        if not self._context.is_trial:
            if not self._has_begun:
                self._begin()
            self._owed.add(pickled(entry))
            self._has_entries = True

    def is_queued_on_disk(self, request: Request) -> bool:
        """Tell whether a job keeps a request. One that cannot be pickled is only in memory."""
        with suppress(*_UNSAVABLE):
            return bool(self._path and pickled(request.to_dict(spider=self._spider)))
        return False

    def close(self, *, finished: bool) -> None:
        """Save what a later run needs: the start pages that are done, the keys and the cookies."""
        self._is_over, cookies = finished, None
        if self._has_entries or (self._path and not finished):
            with suppress(*_UNSAVABLE):  # Such a jar's key is in no request that was saved.
                cookies = pickled(copy_cookies(self._crawler))
        self._owed.save(bytes(self.answered.keys), cookies, is_whole=not self.leaves_unlisted)
        if self._path:
            # After a crawl that is over, the start pages are wanted afresh.
            done, job = (set(), None) if finished else (self._done, self._job.name)
            with replacing(self._path) as file:
                file.write(pickled({"version": FORMAT_VERSION, "done": done, "job": job}))

    def settle(self, *, is_delivered: bool) -> None:
        """Delete the entries that were tried, unless a retry's records have missed their feed."""
        if is_delivered or not self.is_retry:
            self._owed.settle(self._tried, ends_job=self._is_over)
        self._owed.close()


def _read_job(path: Path | None) -> dict[str, Any]:
    """Return the start pages that a job has done, and its name if it is not over."""
    if not path or not path.exists():
        return {"done": set(), "job": None}
    # A pickle, like the queues that Scrapy keeps beside it.
    saved: dict[str, Any] = pickle.loads(path.read_bytes())
    if saved["version"] > FORMAT_VERSION:
        raise ConfigError(f"JOBDIR: {path} comes from a newer scrapy-extract")
    if saved["version"] < FORMAT_VERSION:
        is_open = any(map(saved.get, ("done", "failed", "records")))
        saved["job"] = str(path.resolve()) if is_open else None
    return saved


def _to_send_again(request: Request, crawler: Crawler) -> Request:
    """Copy a request without what the settings gave it, as the user may mend those for a retry."""
    again, settings = without_notes(request), crawler.settings
    again.meta.pop(TICKET_KEY, None)
    if again.meta.get("download_timeout") == settings.getfloat("DOWNLOAD_TIMEOUT"):
        del again.meta["download_timeout"]
    login = basic_auth_header(settings.get("HTTPAUTH_USER", ""), settings.get("HTTPAUTH_PASS", ""))
    given = {"User-Agent": settings.get("USER_AGENT"), "Authorization": login}
    for name, value in Headers(given | settings.getdict("DEFAULT_REQUEST_HEADERS")).items():
        if again.headers.getlist(name) == value:
            again.headers.pop(name, None)
    return again
