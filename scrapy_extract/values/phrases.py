"""Finding a phrase in a text, whatever the case, the spacing and the marks of either."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.values.locales import plain_digits

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
# The vowel marks of Indic scripts and Thai are not \w, yet are part of a word.
_SIGNS = re.compile(r"[^\w\u0900-\u0eff]+")
# Between digits a separator changes the meaning, so it survives as a stand-in letter.
_GAP = "ǂ"
_MARKS = {".": "ǀ", ",": "ǁ"}
_UNMARKED = {_GAP: ""} | {letter: mark for mark, letter in _MARKS.items()}
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])[\W_]+(?=[0-9])")
#: Letters from which a phrase is no part of another word by chance.
_LONG_PHRASE = 80
#: From this character on, scripts put no spaces between words.
_UNSPACED = "\u0e00"


def squeeze(text: str) -> str:
    """Reduce a text to its letters and digits, in one case and one form."""
    text = plain_digits(unicodedata.normalize("NFKC", text)).casefold()
    text = _BETWEEN_DIGITS.sub(lambda gap: _MARKS.get(gap[0], _GAP), text)
    return _SIGNS.sub("", text.replace(" ", "").replace("_", ""))


class Phrases:
    """A text prepared for counting phrases in it.

    >>> phrases = Phrases("**Green** tea, green-tea and steam")
    >>> phrases.count("Green Tea"), phrases.count("team")
    (2, 0)
    """

    def __init__(self, text: str) -> None:
        self._text = text

    def count(self, phrase: str) -> int:
        """Count where a phrase stands, apart from longer words, numbers and codes."""
        text, haystack = _folded(phrase), self._folded
        needle = squeeze(text)
        if not needle:
            return self._text.count(phrase)
        spans = [(at, at + len(text)) for at in offsets(text, haystack)]
        if total := sum(_stands_apart(haystack, *span) for span in spans):
            return total
        if len(needle) >= _LONG_PHRASE or needle not in self._squeezed:
            return self._squeezed.count(needle)
        # The same letters and digits, with other marks between them.
        spaced = r"[\W_]*".join(re.escape(_UNMARKED.get(it, it)) for it in needle)
        return sum(
            squeeze(match[0]) == needle and _stands_apart(haystack, *match.span())
            for match in re.finditer(spaced, haystack)
        )

    def holds_digits(self, digits: str) -> bool:
        """Find a phone number or a barcode, however its digits are grouped."""
        grouped = f"[{_GAP}{_MARKS['.']}]?".join(digits)
        return bool(re.search(rf"(?<![0-9]){grouped}(?![0-9])", self._squeezed))

    @cached_property
    def _folded(self) -> str:
        return _folded(self._text)

    @cached_property
    def _squeezed(self) -> str:
        return squeeze(self._text)


def offsets(text: str, haystack: str) -> Iterator[int]:
    start = -1
    while (start := haystack.find(text, start + 1)) >= 0:
        yield start


def _folded(text: str) -> str:
    # Inline tags leave no space, so "TeaGreen" may be two values.
    parted = _CAMEL.sub("\t", plain_digits(unicodedata.normalize("NFKC", text)))
    return parted.casefold()


def _stands_apart(haystack: str, start: int, end: int) -> bool:
    text = haystack[start:end]
    is_code = " " not in text and (
        "@" in text or (not text.isdigit() and re.search(r"[a-z].*\d", text))
    )
    for edge, beyond in (
        (text[0], haystack[max(start - 2, 0) : start][::-1]),
        (text[-1], haystack[end : end + 2]),
    ):
        neighbour = beyond[:1]
        if not edge.isalnum() or max(edge, neighbour) >= _UNSPACED:
            continue
        if neighbour.isalnum() and (is_code or neighbour.isdigit() == edge.isdigit()):
            return False
        # Letters after a number's dash, as in "AB-12-RED", only qualify the code.
        going_on = r"[.,]\d"
        if is_code:
            going_on += r"|\.\w|-\d" if edge.isdigit() else r"|[.-]\w"
        if (edge.isdigit() or is_code) and re.fullmatch(going_on, beyond):
            return False
    return True
