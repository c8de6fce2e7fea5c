"""Keeping the garbage collector out of one burst of allocation."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused(is_worth_it: bool = True) -> Iterator[None]:
    """Pause the collector, which would take a third of the time on a big page."""
    pauses = is_worth_it and gc.isenabled()
    if pauses:
        gc.disable()
    try:
        yield
    finally:
        if pauses:
            gc.enable()
