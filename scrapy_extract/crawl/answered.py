"""The pages and the ``unique`` records that a crawl has had, which its retry must not repeat."""

import json
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from scrapy import Request
from scrapy.crawler import Crawler

from scrapy_extract.runtime.files import replacing

FORMAT_VERSION = 1
_KEY_BYTES = 8


class Answered:
    """The file is a line of JSON that names the crawl, and then a short key for each of them."""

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
