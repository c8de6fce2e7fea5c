"""Keeping the HTTP clients of our libraries out of the log, for only as long as they are in use."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_users: Counter[str] = Counter()
_levels: dict[str, int] = {}


@contextmanager
def quietened(*names: str) -> Iterator[None]:
    """Calls overlap, so the last one to leave puts a logger's level back."""
    for name in names:
        if not _users[name]:
            _levels[name] = logging.getLogger(name).level
            logging.getLogger(name).setLevel(max(_levels[name], logging.WARNING))
        _users[name] += 1
    try:
        yield
    finally:
        for name in names:
            _users[name] -= 1
            if not _users[name]:
                logging.getLogger(name).setLevel(_levels[name])
