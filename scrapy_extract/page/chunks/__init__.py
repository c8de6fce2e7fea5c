"""Counting tokens, and packing a chunker's sections into chunks of a token size."""

import re
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from math import ceil
from string import ascii_lowercase, digits
from typing import Any, NamedTuple

from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.page.chunks.chunkers import Chunker, Span, cut_at
from scrapy_extract.runtime.log import get_logger

logger = get_logger(__name__)

CountTokens = Callable[[str], int]

#: Seconds to wait for a vocabulary. tiktoken downloads it with no timeout of its own.
VOCABULARY_TIMEOUT = 10
# tiktoken is quadratic in a run of one character, and panics on a very long one.
_SLICE = 4000

#: Each byte's cost in twelfths of a token: a letter or a space, beyond ASCII, a mark, a digit.
_LETTER, _FOREIGN, _MARK, _DIGIT = 3, 4, 9, 12
_ASCII_COSTS = dict.fromkeys(f"{ascii_lowercase} ", _LETTER) | dict.fromkeys(f"{digits}\n", _DIGIT)
_COSTS = bytes(
    _ASCII_COSTS.get(chr(byte), _MARK if byte < 128 else _FOREIGN) for byte in range(256)
)

# From the widest boundary to the narrowest. A section that is too big is cut at the next.
_BOUNDARIES = [
    *(re.compile(rf"\n(?=#{{{level}}} )") for level in range(1, 7)),
    re.compile(r"\n\n(?=\S)|(?=<(?:article|section|tr|li|item|entry)[ >])"),
    re.compile(r"\n(?=\S)|\},\s*(?=\{)"),
    re.compile(r"\n|(?=<(?:div|p)[ >])"),
    re.compile(r"[.!?;] |[。！？；]"),
    re.compile(r" |[，、]"),
]
_TABLE = re.compile(r"^(\|.*\n\|[ :|-]*-[ :|-]*\n)(?:\|.*\n?)*", re.MULTILINE)
# No token of a real vocabulary averages more characters than this.
_LONGEST_TOKEN = 12


def estimate(text: str) -> int:
    """Estimate a text's tokens, on the high side: many vocabularies spend one on each digit."""
    costs = text.encode(errors="replace").translate(_COSTS)
    return ceil(sum(cost * costs.count(cost) for cost in (_LETTER, _FOREIGN, _MARK, _DIGIT)) / 12)


@cache
def token_counter(tokenizer: str = "", model: str = "") -> CountTokens:
    """Return tiktoken's counter for a named vocabulary or an OpenAI model, else the estimate."""
    if tokenizer == "estimate" or not (tokenizer or model):
        return estimate
    import tiktoken

    try:
        name = (
            tiktoken.encoding_name_for_model(model) if tokenizer in ("", "tiktoken") else tokenizer
        )
    except KeyError:
        if not tokenizer:
            return estimate
        name = "o200k_base"
    if name not in tiktoken.list_encoding_names():
        raise ConfigError(
            unknown("tokenizer", name, ["estimate", "tiktoken", *tiktoken.list_encoding_names()])
        )
    encoding = _load(name)
    if not encoding:
        return estimate
    return lambda text: sum(
        len(encoding.encode_ordinary(text[i : i + _SLICE])) for i in range(0, len(text), _SLICE)
    )


@cache
def _load(name: str) -> Any:
    import tiktoken

    outcome: list[Any] = []

    def load() -> None:
        try:
            outcome.append(tiktoken.get_encoding(name))
        except Exception:  # Whatever the download raises, the estimate will do.
            logger.debug("Could not load the vocabulary %s", name, exc_info=True)

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(VOCABULARY_TIMEOUT)
    if not outcome:
        logger.warning("The vocabulary %s could not be fetched, so tokens are estimated", name)
    return outcome[0] if outcome else None


class Chunk(str):
    """A part of a view: ``prefix + view[start:end]``, where ``prefix`` repeats a table's header."""

    start: int
    end: int
    prefix: str

    @classmethod
    def of(cls, view: str, start: int, end: int, prefix: str = "") -> "Chunk":
        chunk = cls(prefix + view[start:end])
        chunk.start, chunk.end, chunk.prefix = start, end, prefix
        return chunk


class _Piece(NamedTuple):
    start: int
    end: int
    tokens: int


class Packer:
    """Cuts views into chunks of at most ``size`` tokens that share up to ``overlap``."""

    def __init__(self, chunker: Chunker, count: CountTokens, size: int, overlap: int) -> None:
        if size < 4:
            raise ConfigError("a chunk must hold at least 4 tokens, which one character can take")
        self.chunker = chunker
        self.count = count
        self.size = size
        # The default overlap must not swallow a small chunk size.
        self.overlap = overlap if overlap * 2 <= size else size // 4

    def chunks(self, view: str, *, merge: bool = True) -> list[Chunk]:
        spans = list(_located(self.chunker, view))
        if not self.chunker.limited:
            return [Chunk.of(view, *span) for span in spans if view[slice(*span)].strip()]
        cutter = _Cutter(self, view)
        sections = [list(cutter.pieces(*span)) for span in spans]
        if merge and self.chunker.merges:
            sections = [[piece for section in sections for piece in section]]
        return [
            chunk
            for section in sections
            for chunk in cutter.pack(section)
            if view[chunk.start : chunk.end].strip()
        ]

    def halves(self, view: str, chunk: Chunk) -> list[Chunk]:
        """Cut a chunk of ``view`` that proved too big for a model into smaller ones."""
        size = self.count(chunk) * 6 // 10
        if size < 16:
            return []
        cutter = _Cutter(Packer(self.chunker, self.count, size, min(self.overlap, size // 8)), view)
        return list(cutter.pack(list(cutter.pieces(chunk.start, chunk.end))))


class _Cutter:
    def __init__(self, packer: Packer, view: str) -> None:
        self._view = view
        self._count, self._size, self._overlap = packer.count, packer.size, packer.overlap
        self._tables = list(_TABLE.finditer(view)) if "|" in view else []
        self._table_starts = [table.start() for table in self._tables]

    def pieces(self, start: int, end: int, level: int = 0) -> Iterator[_Piece]:
        """Cut a span at the widest boundaries that make every piece fit."""
        text = self._view[start:end]
        if len(text) <= self._size * _LONGEST_TOKEN and (tokens := self._count(text)) <= self._size:
            yield _Piece(start, end, tokens)
            return
        for depth in range(level, len(_BOUNDARIES)):
            parts = cut_at((match.end() for match in _BOUNDARIES[depth].finditer(text)), text)
            if len(parts) > 1:
                for left, right in parts:
                    yield from self.pieces(start + left, start + right, depth + 1)
                return
        middle = (start + end) // 2
        yield from self.pieces(start, middle, len(_BOUNDARIES))
        yield from self.pieces(middle, end, len(_BOUNDARIES))

    def pack(self, pieces: list[_Piece]) -> Iterator[Chunk]:
        first = fresh = 0
        while fresh < len(pieces):
            prefix = self._header_above(pieces[first].start)
            room = self._size - self._count(prefix)
            if pieces[fresh].tokens > room:
                prefix, room = "", self._size
            last = first
            while last < len(pieces) and (room := room - pieces[last].tokens) >= 0:
                last += 1
            # Tokens of joined pieces may exceed the sum of their parts.
            while last > fresh and self._count(self._join(pieces[first:last], prefix)) > self._size:
                last -= 1
            if last <= fresh and first < fresh:
                first += 1
                continue
            if last <= fresh:
                prefix, last = "", fresh + 1
            yield self._join(pieces[first:last], prefix)
            shared, earliest = 0, first + 1
            first = fresh = last
            while (
                first > earliest and (shared := shared + pieces[first - 1].tokens) <= self._overlap
            ):
                first -= 1

    def _join(self, pieces: list[_Piece], prefix: str) -> Chunk:
        return Chunk.of(self._view, pieces[0].start, pieces[-1].end, prefix)

    def _header_above(self, offset: int) -> str:
        index = bisect_left(self._table_starts, offset) - 1
        if index < 0 or offset >= self._tables[index].end():
            return ""
        table = self._tables[index]
        header = self._view[table.start() : min(table.end(1), offset)]
        return header if self._count(header) * 2 <= self._size else ""


def _located(chunker: Chunker, view: str) -> Iterator[Span]:
    start = end = 0
    for section in chunker.split(view):
        if isinstance(section, str):
            # The section comes next, or else overlaps the one before.
            following = view.find(section, end)
            if following < 0 or view[end:following].strip():
                overlapping = view.find(section, start + 1, end + len(section))
                following = overlapping if overlapping >= 0 else following
            if following < 0:
                raise PageError(
                    f"{type(chunker).__name__}.split() gave text that is not in the view"
                )
            start, end = following, following + len(section)
        else:
            start, end = section
        yield start, end
