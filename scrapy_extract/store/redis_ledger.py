"""A ledger in Redis: a hash for each table, and a journal through which commits pass."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from redis.exceptions import LockError

from scrapy_extract.store.ledger import Ledger, Write
from scrapy_extract.store.redis import PREFIX, Connected

_BATCH = 500
#: Seconds after a worker's last batch until its lock lapses.
_LOCK_SECONDS = 30
_APPEND = """
for at = 1, #ARGV, 2 do
  local value = redis.call('HGET', KEYS[1], ARGV[at]) or ''
  redis.call('HSET', KEYS[1], ARGV[at], value .. ARGV[at + 1])
end
"""


class RedisLedger(Connected, Ledger):
    """A commit counts from when its draft is renamed. Whoever finds a journal then applies it."""

    def __init__(self, client: Any, name: str) -> None:
        super().__init__(client)
        # The braces keep a history's keys on one server of a cluster.
        self._prefix = f"{PREFIX}:history:{{{name}}}"
        self._draft, self._journal = self._key("draft"), self._key("journal")
        self._lock = client.lock(self._key("lock"), timeout=_LOCK_SECONDS)
        with self._redis():
            if client.exists(self._journal):
                with self.lock():
                    pass

    def _key(self, table: str) -> str:
        return f"{self._prefix}:{table}"

    def get(self, table: str, key: str) -> str | None:
        with self._redis():
            value: str | None = self._client.hget(self._key(table), key)
        return value

    def scan(self, table: str) -> Iterator[tuple[str, str]]:
        with self._redis():
            for number, entry in enumerate(self._client.hscan_iter(self._key(table), count=_BATCH)):
                if not number % _BATCH and self._lock.owned():
                    self._lock.reacquire()
                yield entry

    def append(self, table: str, entries: list[tuple[str, str]]) -> None:
        with self._redis():
            self._client.eval(_APPEND, 1, self._key(table), *(it for own in entries for it in own))

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._redis():
            self._lock.acquire()
            try:
                self._apply_journal()
                yield
            finally:
                with suppress(LockError):
                    self._lock.release()

    def drop(self, table: str) -> None:
        self._client.unlink(self._key(table))

    def commit(self, writes: Iterable[Write]) -> None:
        self._client.unlink(self._draft)
        rest = iter(writes)
        while batch := list(islice(rest, _BATCH)):
            # This raises an error if the lock has lapsed, and another worker may be at work.
            self._lock.reacquire()
            self._client.rpush(self._draft, json.dumps(batch))
        self._client.rename(self._draft, self._journal)
        self._apply_journal()

    def _apply_journal(self) -> None:
        while batch := self._client.lindex(self._journal, 0):
            self._lock.reacquire()
            with self._client.pipeline(transaction=False) as pipeline:
                for table, key, value in json.loads(batch):
                    pipeline.hset(self._key(table), key, value)
                pipeline.execute()
            self._client.lpop(self._journal)

    def close(self) -> None:
        """The client is the store's."""
