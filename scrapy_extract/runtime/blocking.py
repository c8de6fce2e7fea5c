"""Crossing between plain functions and coroutines."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar, cast

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

_T = TypeVar("_T")


def _has_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait_for(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine to its end, also where a loop is running, as in a notebook."""
    if not _has_loop():
        return asyncio.run(coroutine)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def without_waiting(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine that never has to wait, with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("the coroutine had to wait")


async def at_once(function: Callable[..., _T], *arguments: Any) -> _T:
    """Call a function directly, in place of :func:`in_thread` where the caller blocks anyway."""
    return function(*arguments)


class Gate:
    """Lets one task in at a time, under either kind of reactor."""

    is_held = False

    @cached_property
    def _lock(self) -> asyncio.Lock | DeferredLock:
        return asyncio.Lock() if _has_loop() else DeferredLock()

    async def __aenter__(self) -> None:
        await self._lock.acquire()
        self.is_held = True

    async def __aexit__(self, *error: object) -> None:
        self.is_held = False
        if isinstance(self._lock, DeferredLock) and self._lock.waiting:
            from twisted.internet import reactor

            # It would run each waiting task inside the one before, and so exhaust the stack.
            cast(Any, reactor).callLater(0, self._lock.release)
        else:
            self._lock.release()


async def in_thread(function: Callable[..., _T], *arguments: Any) -> _T:
    """Run slow work off the event loop, under either kind of reactor."""
    if _has_loop():
        return await asyncio.to_thread(function, *arguments)
    return await maybe_deferred_to_future(deferToThread(function, *arguments))
