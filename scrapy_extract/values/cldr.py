"""Words and patterns from the Unicode CLDR, as babel ships it.

This reads babel's files itself, since its public loader merges each locale with its parents and
keeps them all. For the world's main languages that takes 83 MB and twice the time, against 11 MB.
"""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from scrapy_extract.values.locales import find_locale, plain_digits, territory_of

#: The ids of locales, such as "de_CH".
Locales = tuple[str, ...]

#: A letter of any script. The vowel marks of Indic scripts and Thai are not \w.
LETTER = (
    r"(?:[^\W\d_]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0971-\u0e3a\u0e40-\u0fff"
    r"\u102b-\u103e\u17b4-\u17d3])"
)
#: A letter of a script that puts no spaces between words.
UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7ff]"
_UNSPACED = re.compile(UNSPACED)
#: A pattern that ignores case takes these for an "i", and ``casefold`` does not.
_TURKISH_I = str.maketrans("İı", "ii")
#: A field of a date's pattern, and the literal text after it.
_FIELD = re.compile(r"([A-Za-z]+|\{.\}|^)((?:'[^']*'|[^A-Za-z'{])*)")


_T = TypeVar("_T")


def table(name: str) -> Any:
    """Return one of the tables that belong to no locale, such as "territory_currencies"."""
    from babel.core import get_global

    return get_global(name)  # type: ignore[arg-type]


@lru_cache(maxsize=512)
def lineage(tag: str | None) -> Locales:
    """List a locale and those that it inherits from.

    >>> lineage("es-MX"), lineage("none")
    (('es_MX', 'es_419', 'es'), ())
    """
    from babel.localedata import exists

    names, name = [], str(find_locale(tag) or "")
    while name and name != "root":
        names += [name] if exists(name) else []
        name = table("parent_exceptions").get(name) or name.rpartition("_")[0]
    return tuple(names)


def with_english(tag: str | None) -> Locales:
    """Pages of every language have English in them."""
    return tuple(dict.fromkeys((*lineage(tag), "en")))


def languages_of(territory: str, *, regional: bool = False) -> list[str]:
    from babel.languages import get_official_languages

    found = get_official_languages(territory, regional=regional, de_facto=True)
    return [language for language in found if lineage(language)]


@cache
def world() -> Locales:
    """List the official languages of all countries. Many pages declare none, or the wrong one."""
    languages = (it for territory in table("territory_languages") for it in languages_of(territory))
    return tuple(
        dict.fromkeys(name for it in ("en_IN", "en_GB", *languages) for name in lineage(it))
    )


@lru_cache(maxsize=8)
def _own_data(name: str) -> dict[str, Any]:
    from babel.localedata import resolve_locale_filename

    data: dict[str, Any] = pickle.loads(Path(resolve_locale_filename(name)).read_bytes())
    return data


def entries(locales: Iterable[str], *path: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield all that these locales have under a path, each with the keys that lead on to it."""
    for name in locales:
        found: Any = _own_data(name)
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        yield from _leaves(found, ())


def _leaves(data: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _leaves(value, (*keys, key))
    elif isinstance(data := getattr(data, "pattern", data), str | list):
        yield keys, data


def first(locales: Iterable[str], *path: Any) -> Any:
    """Return a setting as the first of these locales has it, or else as all locales do."""
    return next((value for _, value in entries((*locales, "root"), *path)), None)


def word_key(text: str) -> str:
    """Return the form in which words are looked up, as pages differ in case, points and spaces."""
    return re.sub("[ .]", "", plain_digits(text)).translate(_TURKISH_I).casefold()


def any_of(words: Iterable[str]) -> str:
    """Write a pattern for the longest of these words that stands whole, with or without points."""
    spellings = {plain_digits(word).strip(" .").lower() for word in words} - {""}
    by_edges = defaultdict(list)
    # A digit does not keep "m" from standing whole, so "m2" must be tried first.
    for word in sorted(spellings, key=lambda word: (not word[-1].isdigit(), -len(word), word)):
        edges = _edge(word[0]), _edge(word[-1])
        by_edges[edges].append(r"\.? ?".join(map(re.escape, re.split("[. ]+", word))))
    options = (
        f"(?<!{left})(?:{'|'.join(own)})(?!{right})" for (left, right), own in by_edges.items()
    )
    return f"(?:{'|'.join(options) or '(?!)'})"


class Vocabulary(Generic[_T]):
    """Words with their meanings, of which one word may have several.

    >>> Vocabulary([("Mar.", "March"), ("mar", "Tuesday"), ("Sat.", "Saturday")]).meanings_in("SAT")
    {'Saturday'}
    """

    def __init__(self, words: Iterable[tuple[str, _T]]) -> None:
        self._words = list(words)
        self._meanings = grouped((word_key(word), meaning) for word, meaning in self._words)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(any_of(word for word, _ in self._words), re.IGNORECASE)

    def meanings_of(self, word: str) -> set[_T]:
        return self._meanings.get(word_key(word), set())

    def meanings_in(self, text: str) -> set[_T]:
        return {it for word in self.pattern.findall(text) for it in self.meanings_of(word)}


def grouped(pairs: Iterable[tuple[str, _T]]) -> dict[str, set[_T]]:
    """Map each key to all the values that it is paired with."""
    found = defaultdict(set)
    for key, value in pairs:
        found[key].add(value)
    return dict(found)


def _edge(character: str) -> str:
    """Return a pattern for what may not stand next to a word's first or last character."""
    return "[0-9]" if character.isdigit() else r"[^\s\S]" if is_unspaced(character) else LETTER


def literals(locales: Locales, *kinds: str) -> set[str]:
    """Return the words in these locales' patterns for dates or times, such as "de" and "Uhr"."""
    return {
        word.strip(" ,-")
        for kind in kinds
        for _, pattern in entries(locales, kind)
        for _, literal in _FIELD.findall(pattern)
        for word in (literal.replace("'", ""), *literal.replace("'", "").split())
        if re.search(LETTER, word)
    }


def literal_after(fields: str, pattern: str) -> str:
    """
    >>> literal_after("Hh", "HH 'h' mm 'min'"), literal_after("Hh", "HH:mm")
    ('h', '')
    """
    found = (literal for field, literal in _FIELD.findall(pattern) if field and field[0] in fields)
    literal = next(found, "").replace("'", "").strip()
    return literal if re.search(LETTER, literal) else ""


def affixes(fields: str, pattern: str) -> tuple[str, str]:
    """Return the letters that a pattern writes onto a field, before it and after it.

    >>> affixes("MMM", "y 'оны' MMMM'ын' d")
    ('', 'ын')
    """
    before = ""
    for field, literal in _FIELD.findall(pattern):
        words = re.split(rf"(?!{LETTER}).", literal.replace("'", ""))
        if field.startswith(fields):
            return before, words[0]
        before = words[-1]
    return "", ""


def is_unspaced(word: str) -> bool:
    """Tell whether a word is of a script that puts no spaces between words."""
    return bool(_UNSPACED.match(word))


def likely_territory(language: str | None) -> str | None:
    """A page in Gujarati is of India, but one in English may be of anywhere."""
    likely = None if language == "en" else table("likely_subtags").get(language)
    return territory_of(language) or territory_of(likely)
