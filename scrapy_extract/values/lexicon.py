"""Words that hint at what a text is, in the page's language.

Each language has a file in ``words/``, with a line for each concept. Commas part the phrases. A
star stands for the rest of a word, as in German compounds. A space may be left out on the page,
and is needed before a capital inside a word, as in "MwSt".

The section ``labels`` has a line for each field that users often ask for, with the labels, classes
and schema.org properties that stand for it. A question mark follows one that only may. Its last
lines are no fields, but other words that the matching of labels needs.

A text is read with its language's words plus English, and with all words if the language is None.
"""

import re
import unicodedata
from collections.abc import Iterable
from configparser import ConfigParser
from enum import IntEnum, auto
from functools import cache, lru_cache
from importlib.resources import files

#: The language of a text that may be in any, such as a field's name.
ANY_LANGUAGE = None


class Concept(IntEnum):
    """What a phrase means. Its name in lower case is the key in the word files."""

    PRICE = auto()
    #: A price that no longer holds.
    FORMER = auto()
    #: An amount beside the price, or a date beside the one of publication.
    EXTRA = auto()
    #: A box of other records than the page's own.
    RELATED = auto()
    STOCK = auto()
    IN_STOCK = auto()
    #: A button's words, which a page may also show for goods that are sold out.
    BUY = auto()
    #: What else a link may do to a visitor's cart, lists or account.
    ACTION = auto()
    SOLD_OUT = auto()
    BLOCKED = auto()
    #: A class that says how a record is today.
    STATE = auto()
    PLACEHOLDER = auto()
    YES = auto()
    NO = auto()
    #: With a count, these say that goods are in stock.
    LEFT = auto()
    #: Words that change nothing in what a shop says of its stock.
    FILLER = auto()
    NOT = auto()
    #: What stands before a count of goods, and what stands in for one.
    OVER = auto()
    SOME = auto()
    #: Not now, but soon.
    LATER = auto()
    #: Goods that are waited for, in words that do not name the stock.
    AWAITED = auto()
    #: What a stock notice adds about ordering and shipping.
    DELIVERY = auto()
    #: What else a shop calls available: colours and sizes, or ways to pay and to collect.
    OPTION = auto()
    SERVICE = auto()
    #: Short words that follow a price, and do not change it.
    PER = auto()
    #: What joins the ends of a range, and what stands before the measure that a price is for.
    TO = auto()
    RATE = auto()
    MEASURE = auto()
    #: What stands before the start of a range, and before its end.
    SINCE = auto()
    UNTIL = auto()
    #: The period that a sum is paid for, and whether it is before tax or after.
    HOURLY = auto()
    DAILY = auto()
    WEEKLY = auto()
    MONTHLY = auto()
    YEARLY = auto()
    GROSS = auto()
    #: The names of a currency's small coin.
    HUNDREDTH = auto()
    #: What CLDR lacks: the parts of a time, and the words that join a time or a date's parts.
    HOUR = auto()
    MINUTE = auto()
    SECOND = auto()
    IN_A_TIME = auto()
    IN_A_DATE = auto()
    #: The numbers from zero on, in their order.
    NUMBER = auto()
    MINUS = auto()
    HALF = auto()
    #: What follows a date of publication.
    BYLINE = auto()
    #: What stands in for a time of day.
    UNDECIDED = auto()
    #: The labels of a shop's own code for a product, of its barcode and of its maker.
    SKU = auto()
    GTIN = auto()
    BRAND = auto()
    #: A price that is only the lowest of several.
    FROM = auto()
    #: A price to pay in parts, or again and again.
    RECURRING = auto()
    #: Beside a price, these say that it lacks the tax, that it has it, or that not all may pay it.
    UNTAXED = auto()
    TAXED = auto()
    CONDITIONAL = auto()
    #: Goods that can be ordered, and are still to come.
    PREORDER = auto()
    BACKORDER = auto()
    #: A writer's post or employer, which a byline gives after the name.
    ROLE = auto()
    #: Words in a pager.
    NEXT = auto()
    LOAD_MORE = auto()
    PREVIOUS = auto()
    OLDER = auto()
    LAST = auto()
    PAGE = auto()
    #: What stands before an author's name, and between two names.
    AUTHOR = auto()
    AND = auto()
    #: What leads from a name to a date or a place, and what joins the parts of an institution's.
    AT = auto()
    OF = auto()
    PUBLISHED = auto()
    UPDATED = auto()
    #: The button of a page that asks for consent.
    AGREE = auto()
    #: Where readers answer an article or rate a product.
    COMMENTS = auto()
    #: A link beside an address, which is no part of it.
    MAP = auto()
    #: In a field's name: what a model writes and no page says, and what a page always says.
    WRITTEN = auto()
    NAME = auto()
    #: What a model writes for a value that it did not find.
    ABSENT = auto()


_ENGLISH, _LABELS = "en", "labels"
#: The start of a tag such as "de-AT". Some tags, and a template's "{{ lang }}", name no language.
_LANGUAGE_TAG = re.compile(r"(?!und|mul|zxx)[a-z]{2,3}(?![a-z])")
#: Other codes that pages give for a language that has a file.
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "in": "id", "ua": "uk", "cz": "cs", "jp": "ja"}
#: From this character on, scripts put no spaces between words.
_UNSPACED = "\u0e00"
_SHORTEST_WORD = 3
_WORD = re.compile(r"[^\W\d_]+|\d+")
_LONG_WORD = re.compile(rf"[^\W\d_]{{{_SHORTEST_WORD},}}")
_CAMEL_HUMP = re.compile(r"(?=[A-Z])(?<=[a-z])")


def says(concept: Concept | tuple[Concept, ...], text: str, language: str | None) -> bool:
    """Tell whether a text or a class name has a phrase of a concept, or of any of several.

    >>> says(Concept.EXTRA, "Versandkosten:", "de-AT"), says(Concept.FORMER, "oldPrice", "de-AT")
    (True, True)
    >>> says(Concept.EXTRA, "Versandkosten:", "en"), says(Concept.FORMER, "goldPrice", "en")
    (False, False)
    """
    return _says(concept, text, language)


def is_just(concept: Concept | tuple[Concept, ...], text: str, language: str | None) -> bool:
    """Tell whether a text is one phrase of a concept, and nothing more."""
    return bool(_pattern(concept, language).fullmatch(spaced_words(text)))


def without(concept: Concept, text: str, language: str | None) -> str:
    """Return a text's words in lower case, less the phrases of a concept."""
    return " ".join(_pattern(concept, language).sub(" ", spaced_words(text)).split())


def is_named(field: str, text: str, language: str | None) -> bool:
    """Tell whether a label or a class name, on a page in this language, is about a field."""
    if says(Concept.STOCK, field, ANY_LANGUAGE):
        return says(Concept.STOCK, text, language)
    return not words_of(field).isdisjoint(words_of(text))


def words_of(text: str) -> set[str]:
    """Return the words of a text or a class name, without short ones and plural endings.

    >>> sorted(words_of("productPrices größe-xl"))
    ['grösse', 'price', 'product']
    """
    return {
        word.removesuffix("s")
        for word in spaced_words(text).split()
        if not word.isdigit() and (len(word) >= _SHORTEST_WORD or word >= _UNSPACED)
    }


@lru_cache(maxsize=1024)
def phrases(concept: Concept, language: str | None) -> tuple[str, ...]:
    """Return a concept's phrases as the word files have them."""
    lines = (_words(code).get(concept.name.lower(), "") for code in languages_for(language))
    return _listed(lines)


@lru_cache(maxsize=64)
def field_labels(language: str | None) -> dict[str, tuple[str, ...]]:
    """Map the fields that the word files know to the phrases that stand for them."""
    tables = [_words(code, _LABELS) for code in languages_for(language)]
    names = _words(_ENGLISH, _LABELS)
    return {name: _listed(table.get(name, "") for table in tables) for name in names}


def _listed(lines: Iterable[str]) -> tuple[str, ...]:
    found = (phrase.strip() for line in lines for phrase in line.split(","))
    return tuple(dict.fromkeys(filter(None, found)))


def languages_for(language: str | None) -> tuple[str, ...]:
    """Return the codes of the word files that a page is read with.

    >>> languages_for("de-AT"), languages_for("nb_NO"), languages_for("tlh")
    (('de', 'en'), ('no', 'en'), ('en',))
    """
    tag = _LANGUAGE_TAG.match((language or "").strip().lower())
    if not tag:
        return _languages()
    code = _ALIASES.get(tag[0], tag[0])
    return (code, _ENGLISH) if code != _ENGLISH and code in _languages() else (_ENGLISH,)


def is_foreign(text: str) -> bool:
    """Tell whether a text has more of another language's known words than of English ones.

    >>> is_foreign("Preis inkl. Versand. Price"), is_foreign("Price: 5. Von Diaz")
    (True, False)
    """
    words = set(_LONG_WORD.findall(text.casefold()))
    english = words & _vocabulary(_ENGLISH)
    words -= english
    return any(len(words & _vocabulary(code)) > len(english) for code in _languages())


@cache
def _vocabulary(code: str) -> frozenset[str]:
    return frozenset(_LONG_WORD.findall(" ".join(_words(code).values()).casefold()))


@lru_cache(maxsize=16384)
def _says(concept: Concept | tuple[Concept, ...], text: str, language: str | None) -> bool:
    # Apart from says(), since a type checker does not see the arguments of a cached function.
    return bool(text and _pattern(concept, language).search(spaced_words(text)))


@cache
def _languages() -> tuple[str, ...]:
    names = (file.name for file in (files(__package__) / "words").iterdir())
    return tuple(sorted(name.removesuffix(".ini") for name in names if name.endswith(".ini")))


@cache
def _words(code: str, section: str = "") -> dict[str, str]:
    """Read a section of a language's file: by default the first, which has the concepts."""
    parser = ConfigParser(interpolation=None)
    parser.read_string((files(__package__) / "words" / f"{code}.ini").read_text("utf-8"))
    section = section or parser.sections()[0]
    return dict(parser[section]) if section in parser else {}


@lru_cache(maxsize=1024)
def _pattern(concept: Concept | tuple[Concept, ...], language: str | None) -> re.Pattern[str]:
    concepts = concept if isinstance(concept, tuple) else (concept,)
    found = (phrase.casefold() for own in concepts for phrase in phrases(own, language))
    # The longest first, or "without" would take "item" out of "item code" and leave the rest.
    known = sorted(found, key=len, reverse=True)
    spaced = "|".join(phrase.replace(" ", " ?") for phrase in known if phrase < _UNSPACED)
    unspaced = [phrase for phrase in known if phrase >= _UNSPACED]
    return re.compile("|".join([rf"\b(?:{spaced or '(?!)'})\b", *unspaced]).replace("*", r"\w*"))


@lru_cache(maxsize=8192)
def spaced_words(text: str) -> str:
    """Return a text or a class name as lower-case words with one space between them."""
    text = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text))
    return " ".join(_WORD.findall(text.casefold()))
