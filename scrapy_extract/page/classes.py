"""Which of an element's classes say what it is, and will last."""

import re
from functools import lru_cache
from itertools import islice

from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says, words_of

_UTILITY = re.compile(
    r"[:\[/]|^(?:[mp][trblxyse]?|[wh]|d|col|row|text|font|bg|border|flex|grid|gap|items|justify"
    r"|align|self|order|float|pull|rounded|shadow|leading|tracking|space|max|min|overflow|position"
    r"|z|u|fs|fw|fc|ta|ai|jc|fd)-|^(?:row|col|flex|grid|block|inline|relative|absolute|left|right"
    r"|center|bold|small|large|muted|container|wrapper|inner|clear|italic|underline|uppercase"
    r"|truncate|group|[a-z]{1,2}\d*)$"
)
_TOOL_PREFIX = re.compile(r"(?:css|sc|jsx|svelte|emotion|astro|ember|yui)[-_\d]|_")
_SERIAL_NUMBER = re.compile(r"\d{3}|[-_]\d\d$|[a-z]{4}_\d$")
_SHORTEST_HASH, _LONGEST_HASH = 5, 7
NAMED_BY = ("class", "id", "itemprop", "property", "name", "rel", "data-testid", "data-label")
_LAYOUT_WORDS = words_of(
    """text font col row flex grid container wrapper wrap inner outer block inline item
    left right center top bottom main field views view css base default component
    element module styled page bold small large mobile desktop hidden"""
)


@lru_cache(maxsize=8192)
def is_generated(token: str) -> bool:
    """Tell whether a class or id was made by a build tool or a database, and will change."""
    if _TOOL_PREFIX.match(token) or _SERIAL_NUMBER.search(token):
        return True
    for part in re.split(r"[-_]+", token):
        switches = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", part))
        capitals = len(re.findall(r"[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z](?![a-z])", part))
        is_wordless = len(part) <= _LONGEST_HASH and not re.search("[a-z]{4}", part)
        if len(part) >= _SHORTEST_HASH and switches + capitals + (capitals and is_wordless) > 1:
            return True
    return False


@lru_cache(maxsize=8192)
def is_state(token: str) -> bool:
    """Tell whether a class says how a record is today, and not what it is."""
    concepts = (Concept.STATE, Concept.IN_STOCK, Concept.SOLD_OUT)
    is_flag = bool(re.match("(?:is|has|js|ng)-", token))
    return is_flag or any(says(concept, token, ANY_LANGUAGE) for concept in concepts)


def is_stable(token: str) -> bool:
    return not is_generated(token) and not is_state(token)


@lru_cache(maxsize=8192)
def stable_classes(classes: str | None) -> tuple[str, ...]:
    """List the lasting classes without their digits, those that only give a style last."""
    tokens = sorted(filter(is_stable, (classes or "").split()), key=is_utility)
    return tuple(dict.fromkeys(re.sub(r"\d+", "", token) for token in tokens))


def is_utility(token: str) -> bool:
    return bool(_UTILITY.search(token))


def is_layout_class(token: str) -> bool:
    """Tell whether a class has no word but those that any box might have."""
    return words_of(token) <= _LAYOUT_WORDS


def names_of(element: Element, attributes: tuple[str, ...] = NAMED_BY) -> str:
    """Return an element's classes, id and other names, as one text."""
    keys = _present(attributes, *element.keys())
    if not keys or element.tag in ("html", "body"):
        return ""
    return " ".join(filter(None, map(element.get, keys)))


@lru_cache(maxsize=1024)
def _present(attributes: tuple[str, ...], *keys: str) -> list[str]:
    # Asking lxml for an attribute costs as much when it is not there.
    return [key for key in attributes if key in keys]


def names_around(element: Element, levels: int) -> str:
    """Return the names of an element and its nearest ancestors, on so many levels in all."""
    return " ".join(map(names_of, islice(up_to(element, None), levels)))


def class_words(element: Element, height: int = 2) -> set[str]:
    """Return the words in the classes and ids of an element and its nearest ancestors."""
    return words_of(names_around(element, height + 1)) - _LAYOUT_WORDS
