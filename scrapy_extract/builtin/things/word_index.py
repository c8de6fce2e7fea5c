"""Finding the few texts of a page that have one of some words."""

from bisect import bisect_right
from collections.abc import Iterable, Set
from itertools import accumulate

from scrapy_extract.values.lexicon import spaced_words


class WordIndex:
    """Keeps all words in one string, as a list for each would keep the garbage collector busy.

    >>> WordIndex(["Job type:", "", "jobTitle", "Types"]).having({"job", "pay"})
    [0, 2]
    """

    def __init__(self, texts: Iterable[str]) -> None:
        lines = [f" {spaced_words(text)} " for text in texts]
        self._text, self._ends = "".join(lines), list(accumulate(map(len, lines)))
        self._words = set(self._text.split())

    def having(self, words: Set[str]) -> list[int]:
        """List the numbers of the texts that have any of these words, in order."""
        found = set()
        for word in self._words & words:
            start = 0
            while (at := self._text.find(f" {word} ", start)) >= 0:
                found.add(number := bisect_right(self._ends, at))
                start = self._ends[number]
        return sorted(found)
