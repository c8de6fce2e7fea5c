"""The package's errors, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches


class ExtractError(Exception):
    """The base of every error that this package raises."""


class ConfigError(ExtractError, ValueError):
    """A setting, option or schema is wrong."""


class PageError(ExtractError):
    """One page could not be extracted. Others may still work."""


class StoreError(ExtractError):
    """A history of changes cannot be read or written."""


class LearningError(ExtractError):
    """No schema or pattern could be learned from what was given."""


class LearningWarning(UserWarning):
    """A learned or repaired schema lacks a field."""


class FatalError(ExtractError):
    """No further page can be extracted, so a crawl closes with ``reason``."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def near_miss(word: object, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Return the known word that ``word`` is probably a misspelling of."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(what: str, word: object, known: Iterable[str]) -> str:
    """Say that a name is unknown, with a suggestion or else the choices."""
    known = list(known)
    if match := near_miss(word, known):
        return f"unknown {what} {word!r}; did you mean {match!r}?"
    return f"unknown {what} {word!r}; the choices are: {', '.join(known) or 'none'}"
