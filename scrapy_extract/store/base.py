"""The two kinds of state, whichever backend holds them."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager


class Store(ABC):
    """What outlives a crawl: model replies, notes and learned schemas."""

    @abstractmethod
    def get(self, key: str) -> str | None: ...

    @abstractmethod
    def put(self, key: str, value: str) -> None: ...

    @abstractmethod
    def has_key_like(self, pattern: str) -> bool:
        """Tell whether any key matches a glob pattern. This may go through all of them."""

    @abstractmethod
    def read_schemas(self, group: str) -> dict[str, str]:
        """Map the names of a group's schemas to their current JSON text."""

    @abstractmethod
    def write_schema(self, group: str, name: str, text: str) -> str:
        """Write a schema whole, keep the version that it replaces, and say where it is."""

    @abstractmethod
    def close(self) -> None: ...


class RunState(ABC):
    """What belongs to one run, across its workers and across a stop and resume."""

    @abstractmethod
    def is_new(self, key: bytes) -> bool:
        """Remember a ``unique`` key, and tell whether this is its first time."""

    @abstractmethod
    def add(self, counter: str, amount: float) -> float:
        """Add to a counter, and return its new total."""

    @abstractmethod
    def throttle(self, name: str, amount: int, per_minute: int) -> float:
        """Take ``amount`` from a rate and return 0, or return the seconds to wait first."""

    @abstractmethod
    def recall(self, key: str) -> str | None: ...

    @abstractmethod
    def remember(self, key: str, value: str) -> None: ...

    @abstractmethod
    def lock(self, name: str) -> AbstractAsyncContextManager[object]:
        """Let one task of one worker in at a time."""

    @abstractmethod
    def close(self, *, finished: bool) -> None: ...
