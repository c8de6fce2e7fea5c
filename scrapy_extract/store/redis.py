"""State in Redis, shared by the workers of a crawl."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any
from uuid import uuid4

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from scrapy_extract.errors import FatalError
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.store.base import RunState, Store

logger = get_logger(__name__)

PREFIX = "scrapy-extract:1"
#: Seconds after a worker's last heartbeat until its locks, and its place in the run, lapse.
LOCK_SECONDS = 6
WORKER_SECONDS = 30
#: Seconds that a stopped crawl with a persistent queue has to resume its run.
RESUME_SECONDS = 3600
#: The share of the server's memory above which the cache stops growing.
_CACHE_SHARE = 0.5
_ERRORS = (redis.RedisError, redis.exceptions.RedisClusterException)

# Each script has one key, as a cluster may keep a run's keys on different servers.
_HEARTBEAT = """
local now = tonumber(redis.call('TIME')[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2])
redis.call('ZADD', KEYS[1], now, ARGV[1])
"""
_LEAVE = """
redis.call('ZREM', KEYS[1], ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, tonumber(redis.call('TIME')[1]) - ARGV[2])
return redis.call('ZCARD', KEYS[1])
"""
# A worker signs the run's keys. One without its signature was evicted, or lost in a restart.
_IF_SIGNED = """
if redis.call(ARGV[1], KEYS[1], ARGV[2]) == 0 then return false end
return redis.call(ARGV[3], KEYS[1], unpack(ARGV, 4))
"""
# A server that is full evicts the keys that expire, which are the run's. Some hide their INFO.
_IF_ROOM = """
local info = tostring(redis.pcall('INFO', 'memory'))
local used = tonumber(string.match(info, 'used_memory:(%d+)') or 0)
local limit = tonumber(string.match(info, '%smaxmemory:(%d+)') or 0)
if limit > 0 and used + #ARGV[1] > limit * ARGV[2] then return false end
return redis.call('SET', KEYS[1], ARGV[1])
"""
_THROTTLE = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - 60)
local recent, total = redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES'), 0
for index = 1, #recent, 2 do total = total + string.match(recent[index], '^%d+') end
if #recent > 0 and total + ARGV[1] > tonumber(ARGV[2]) then
  return tostring(recent[2] + 60 - now)
end
redis.call('ZADD', KEYS[1], now, ARGV[1] .. ':' .. ARGV[3])
redis.call('EXPIRE', KEYS[1], 60)
return '0'
"""


def connect(url: str) -> Any:
    """Return a client for a server, or for its cluster if it belongs to one."""
    options: dict[str, Any] = {
        "decode_responses": True,
        "socket_timeout": 5,
        "socket_connect_timeout": 5,
        "retry": Retry(ConstantBackoff(0), 0),
    }
    client: Any = redis.Redis.from_url(url, **options)
    # A server that does not answer is reported at its first use.
    with suppress(*_ERRORS):
        if client.info("cluster").get("cluster_enabled"):
            client.close()
            return redis.RedisCluster.from_url(url, **options)
    return client


class Connected:
    """Turns a Redis error into a FatalError that closes the spider."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._lost: FatalError | None = None

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        # Once lost, always lost: a server that comes back may have forgotten the budget.
        if not self._lost:
            try:
                yield self._client
                return
            except _ERRORS as error:
                self._lost = FatalError(
                    "extract_store_down",
                    f"Redis at EXTRACT_STORE does not answer ({error}). Start it, "
                    "then run the crawl again.",
                )
        raise self._lost


class RedisStore(Connected, Store):
    _has_warned = False

    def get(self, key: str) -> str | None:
        with self._redis() as client:
            value: str | None = client.get(f"{PREFIX}:cache:{key}")
        return value

    def put(self, key: str, value: str) -> None:
        with self._redis() as client:
            is_stored = client.eval(_IF_ROOM, 1, f"{PREFIX}:cache:{key}", value, _CACHE_SHARE)
        if not is_stored and not self._has_warned:
            self._has_warned = True
            logger.warning("Redis has used half its maxmemory, so nothing more is cached in it")

    def has_key_like(self, pattern: str) -> bool:
        with self._redis() as client:
            return any(client.scan_iter(f"{PREFIX}:cache:{pattern}", count=1000))

    def read_schemas(self, group: str) -> dict[str, str]:
        with self._redis() as client:
            return dict(sorted(client.hgetall(f"{PREFIX}:schemas:{group}").items()))

    def write_schema(self, group: str, name: str, text: str) -> str:
        key = f"{PREFIX}:schemas:{group}"
        with self._redis() as client:
            if (earlier := client.hget(key, name)) and earlier != text:
                client.lpush(f"{key}:earlier:{name}", earlier)
            client.hset(key, name, text)
        return f"Redis (HGET {key} {name})"

    def close(self) -> None:
        self._client.close()


class RedisRun(Connected, RunState):
    """The run of all workers that crawl with the same project and spider name."""

    def __init__(self, client: Any, name: str, *, resumable: bool) -> None:
        super().__init__(client)
        self._prefix = f"{PREFIX}:run:{name}"
        self._keys = [
            f"{self._prefix}:{part}" for part in ("workers", "unique", "counters", "notes")
        ]
        self._workers, self._unique, self._counters, self._notes = self._keys
        self._worker = uuid4().hex
        self._resumable = resumable
        self._local_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._held: set[Any] = set()
        self._stopping = threading.Event()
        with self._redis():
            # The keys exist from the start, so that each always has its expiry.
            client.sadd(self._unique, self._worker)
            client.hset(self._counters, self._worker, 0)
            client.hsetnx(self._notes, "", "")
            self._beat()
        # A thread, because learning may keep the event loop busy for seconds.
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)
        self._heart.start()

    def is_new(self, key: bytes) -> bool:
        return bool(self._if_signed(self._unique, "SISMEMBER", "SADD", key))

    def add(self, counter: str, amount: float) -> float:
        return float(self._if_signed(self._counters, "HEXISTS", "HINCRBYFLOAT", counter, amount))

    def _if_signed(self, key: str, test: str, *command: Any) -> Any:
        with self._redis() as client:
            result = client.eval(_IF_SIGNED, 1, key, test, self._worker, *command)
        if result is None:
            self._lost = FatalError(
                "extract_store_down",
                "Redis at EXTRACT_STORE has lost this crawl's budget and 'unique' keys, "
                "in a restart or by eviction. Run the crawl again.",
            )
            raise self._lost
        return result

    def throttle(self, name: str, amount: int, per_minute: int) -> float:
        with self._redis() as client:
            return float(
                client.eval(
                    _THROTTLE, 1, f"{self._prefix}:rate:{name}", amount, per_minute, uuid4().hex
                )
            )

    def recall(self, key: str) -> str | None:
        with self._redis() as client:
            value: str | None = client.hget(self._notes, key)
        return value

    def remember(self, key: str, value: str) -> None:
        with self._redis() as client:
            client.hset(self._notes, key, value)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        shared = self._client.lock(
            f"{self._prefix}:lock:{name}", timeout=LOCK_SECONDS, thread_local=False
        )
        async with self._local_locks[name]:
            with self._redis():
                while not shared.acquire(blocking=False):  # noqa: ASYNC110  (another process holds it)
                    await asyncio.sleep(0.05)
            self._held.add(shared)
            try:
                yield
            finally:
                self._held.discard(shared)
                with suppress(*_ERRORS):
                    shared.release()

    def close(self, *, finished: bool) -> None:
        self._stopping.set()
        self._heart.join()
        keep = RESUME_SECONDS if self._resumable and not finished else 0
        with suppress(*_ERRORS):
            if not self._client.eval(_LEAVE, 1, self._workers, self._worker, LOCK_SECONDS):
                self._keep_for(keep)

    def _keep_for(self, seconds: int) -> None:
        """Set the expiry of the run's keys. A run lasts while its workers keep renewing that."""
        for key in self._keys:
            self._client.expire(key, seconds)

    def _beat(self) -> None:
        self._client.eval(_HEARTBEAT, 1, self._workers, self._worker, WORKER_SECONDS)
        self._keep_for(RESUME_SECONDS if self._resumable else WORKER_SECONDS)
        for lock in list(self._held):
            with suppress(redis.exceptions.LockError):
                lock.reacquire()

    def _keep_beating(self) -> None:
        while not self._stopping.wait(1):
            with suppress(FatalError), self._redis():
                self._beat()
