"""Where a text may be cut. ``chunks`` then packs the sections up to the token size."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.page.chunks.embeddings import DEFAULT_MODEL, load_embedder
from scrapy_extract.runtime.userregex import TIMEOUT, compile_pattern
from scrapy_extract.settings import as_class, as_number, as_options

Span = tuple[int, int]

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DMJS][rst])(?<!\bMrs)(?<!\b[ei]\.[ge])(?<!\bvs)[.!?][\"'”’)\]]?\s+(?![a-z\s])|[。！？؟।][」』”]?\s*|\n\s*"
)


class Chunker(ABC):
    """Cuts a text into sections."""

    #: Whether small sections are merged, with overlap, up to the token size.
    merges = True
    #: Whether a section over the token size is cut further.
    limited = True

    @abstractmethod
    def split(self, text: str) -> Iterable[str | Span]:
        """Give the sections in order, as pieces of ``text`` or as ``(start, end)`` offsets."""


def cut_at(cuts: Iterable[int], text: str) -> list[Span]:
    return list(pairwise(sorted({0, *cuts, len(text)})))


class Blocks(Chunker):
    """Whole blocks: a card under its heading, a paragraph, a table row or a list entry."""

    def split(self, text: str) -> list[Span]:
        return [(0, len(text))]


class Identity(Blocks):
    """The whole text, whatever its size."""

    limited = False


class Regex(Chunker):
    """Cuts after each match of ``pattern``."""

    def __init__(self, pattern: str = r"\n\n") -> None:
        self._pattern = compile_pattern(pattern)

    def split(self, text: str) -> list[Span]:
        try:
            return cut_at(
                [match.end() for match in self._pattern.finditer(text, timeout=TIMEOUT)], text
            )
        except TimeoutError:
            raise PageError("the chunker's pattern timed out") from None


class Sentences(Chunker):
    def split(self, text: str) -> list[Span]:
        return cut_at((match.end() for match in _SENTENCE_END.finditer(text)), text)


class Words(Chunker):
    """A window of ``size`` words, moved on by ``step``."""

    merges = False

    def __init__(self, size: int = 200, step: int | None = None) -> None:
        self._size = as_number(size, int, positive=True)
        self._step = self._size if step is None else as_number(step, int, positive=True)
        if self._step > self._size:
            raise ConfigError("a 'step' over 'size' would skip words")

    def split(self, text: str) -> Iterable[Span]:
        words = [match.span() for match in re.finditer(r"\S+", text)]
        for first in range(0, len(words), self._step):
            yield words[first][0], words[min(first + self._size, len(words)) - 1][1]
            if first + self._size >= len(words):
                return


class Topics(Chunker):
    """Cuts where the sentences before and after are less alike than ``threshold``."""

    merges = False

    def __init__(self, threshold: float = 0.25, model: str = DEFAULT_MODEL) -> None:
        self._threshold = as_number(threshold)
        self._embedder = load_embedder(model)

    def split(self, text: str) -> list[Span]:
        spans = Sentences().split(text)
        vectors = self._embedder.embed([text[start:end] for start, end in spans])
        likeness = [1.0]
        for index in range(1, len(spans)):
            before, after = (
                vectors[max(index - 2, 0) : index].sum(axis=0),
                vectors[index : index + 2].sum(axis=0),
            )
            likeness.append(before @ after / ((before @ before) * (after @ after)) ** 0.5)
        valleys = (
            i
            for i, value in enumerate(likeness)
            if value < self._threshold and value == min(likeness[i - 1 : i + 2])
        )
        return cut_at((spans[index][0] for index in valleys), text)


CHUNKERS: dict[str, type[Chunker]] = {
    "blocks": Blocks,
    "identity": Identity,
    "regex": Regex,
    "sentences": Sentences,
    "words": Words,
    "topics": Topics,
}


def build_chunker(value: Any) -> Chunker:
    """Build a chunker from a name, a class, an import path, or ``{"type": ..., **options}``."""
    if isinstance(value, Chunker):
        return value
    options = as_options(value)
    kind = options.pop("type", "blocks")
    if isinstance(kind, str) and "." not in kind and kind not in CHUNKERS:
        raise ConfigError(unknown("chunker", kind, CHUNKERS))
    cls = CHUNKERS[kind] if isinstance(kind, str) and kind in CHUNKERS else as_class(kind)
    if not issubclass(cls, Chunker):
        raise ConfigError(
            f"{cls.__name__} must subclass scrapy_extract.Chunker and define split(text)"
        )
    try:
        return cls(**options)
    except TypeError as error:
        raise ConfigError(str(error)) from None
