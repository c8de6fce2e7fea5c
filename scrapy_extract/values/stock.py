"""Reading what a shop says of its stock, and other ways to say yes or no.

A notice is read only if every word of it is accounted for. Finding "available" in a text says
nothing, since "Not currently available" and "Notify me when available" have that word too.
"""

import re
import unicodedata
from functools import lru_cache

from scrapy_extract.values.lexicon import (
    ANY_LANGUAGE,
    Concept,
    is_just,
    says,
    without,
)
from scrapy_extract.values.locales import UnreadableError

AVAILABLE, SOLD_OUT = "InStock", "OutOfStock"
#: schema.org's ItemAvailability. Goods that are still to come are not in stock.
IN_STOCK = (AVAILABLE, "InStoreOnly", "LimitedAvailability", "OnlineOnly")
TO_COME = ("BackOrder", "MadeToOrder", "PreOrder", "PreSale")
NOT_IN_STOCK = (SOLD_OUT, "Discontinued", "Reserved", "SoldOut", *TO_COME)

#: What programs write, in lower case and without spaces.
_CODES = {name.lower(): name for name in (*IN_STOCK, *NOT_IN_STOCK)} | {
    "oos": SOLD_OUT,
    "onbackorder": "BackOrder",
    "availablefororder": "BackOrder",
}
_ANSWERS = {
    **dict.fromkeys("true 1 on y t ✓ ✔ ✅ ☑ 🗸 🗹 √ ○ ◯ 〇 ⭕".split(), True),
    **dict.fromkeys("false 0 off n f ✗ ✘ ✕ ✖ × ❌ ❎ ☐ 🗙".split(), False),
}
_AROUND_A_CODE = re.compile(
    r"^(?:(?:https?:)?//)?(?:www\.)?schema(?:\.org/|:)|[\s_\ufe0e\ufe0f-]|[./!]+$"
)
_CLAUSE_END = re.compile(r"[();!|·•、。]|[.,](?!\d)| [-–—] ")
_COUNT = re.compile(r"\d{1,3}(?:[.,]\d{3})+(?!\d)|\d+")
#: A number that counts no goods: a negative one, a bound, a share, a price or a closing year.
_NO_COUNT = re.compile(r"-\s?\d|[<%#$£€]|\D20[2-4]\d\W*$")
#: The concepts that a clause may be made of. A phrase that holds another's comes first.
_VOCABULARY = (
    Concept.SOLD_OUT,
    Concept.PREORDER,
    Concept.BACKORDER,
    Concept.IN_STOCK,
    Concept.OVER,
    Concept.NOT,
    Concept.SOME,
    Concept.LEFT,
    Concept.FILLER,
    Concept.AND,
)
_ORDERS = {Concept.PREORDER: "PreOrder", Concept.BACKORDER: "BackOrder"}
_DENIALS = (Concept.NOT, Concept.SOLD_OUT)
_STOCK_WORDS = (Concept.STOCK, Concept.IN_STOCK, Concept.SOLD_OUT, Concept.AWAITED, *_ORDERS)
_MAX_LENGTH = 200
#: The letters of a word such as "on" or "for".
_PREPOSITION = 4


def read_stock(text: str, language: str | None) -> bool | None:
    """Return whether a notice says that goods are in stock, or None if it is not understood.

    >>> [read_stock(it, "en") for it in ("Only 3 left", "Not yet available", "Available in May")]
    [True, False, None]
    """
    return is_in_stock(read_availability(text, language))


def is_in_stock(availability: str | None) -> bool | None:
    return None if availability is None else availability in IN_STOCK


@lru_cache(maxsize=4096)
def read_availability(text: str, language: str | None) -> str | None:
    """Return schema.org's name for what a notice says, or None if it is not understood.

    >>> read_availability("Available for pre-order", "en"), read_availability("Lager: 0", "de")
    ('PreOrder', 'OutOfStock')
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if " " not in text and (code := _CODES.get(_as_code(text))):
        return code
    if len(text) > _MAX_LENGTH or "?" in text:
        return None
    label, _, answer = text.partition(":")
    if answer.strip() and is_stock_label(label, language):
        return _labelled(label, answer.strip(), language)
    state = _notice(text, language) or _CODES.get(_as_code(text))
    ticks = {_ANSWERS[it] for it in text if not it.isascii() and it in _ANSWERS}
    return state if ticks <= {is_in_stock(state)} else None


def mentions_stock(text: str, language: str | None) -> bool:
    """Tell whether a text or a class name may be about stock. This says nothing of the answer."""
    if says(_STOCK_WORDS, text, language) or says(Concept.SOLD_OUT, text, ANY_LANGUAGE):
        return True
    return says(Concept.LEFT, text, language) and read_stock(text, language) is not None


def casts_doubt(text: str, language: str | None) -> bool:
    """Tell whether a text has a word that denies something or puts it off."""
    # Pages often declare the wrong language, so "sold out" in any is ground for doubt.
    if says(Concept.SOLD_OUT, text, ANY_LANGUAGE):
        return True
    return says((*_DENIALS, Concept.LATER, Concept.AWAITED, *_ORDERS), text, language)


def is_stock_label(text: str, language: str | None) -> bool:
    """Tell whether a text could head a value, as "Availability" and "In stock" can."""
    label = without(Concept.FILLER, text, language)
    concepts = (Concept.STOCK, Concept.IN_STOCK, Concept.SOLD_OUT)
    return is_just(concepts, text, language) or is_just(concepts, label, language)


def plain_answer(text: str, language: str | None) -> bool | None:
    """Read a yes or a no that is about nothing in particular: a word, a tick or a cross."""
    if (answer := _ANSWERS.get(_as_code(text))) is not None:
        return answer
    if re.search(r"[^\w\s.!]", text):
        return None
    if is_just(Concept.YES, text, language):
        return True
    return False if is_just(Concept.NO, text, language) else None


def read_bool(value: object, language: str | None) -> bool:
    """Read a plain answer or a stock notice, in the page's language or else in any.

    >>> read_bool("✔ Yes", "en"), read_bool("97 in stock", "en"), read_bool("Épuisé", "en")
    (True, True, False)
    """
    text = unicodedata.normalize("NFKC", str(value)).strip()
    tick = None if text[:1].isalnum() else _ANSWERS.get(text[:1])
    words = text if tick is None else text[1:].strip("\ufe0e\ufe0f ") or text
    for own in (language, ANY_LANGUAGE):
        answer = plain_answer(words, own)
        if answer is None and isinstance(value, str):
            answer = read_stock(words, own)
        if answer is not None and tick in (None, answer):
            return answer
    raise UnreadableError("it is neither yes nor no")


def read_offer(text: str) -> bool | None:
    """Read a stock notice, or take the words of a buy button for "in stock", in any language."""
    return is_just(Concept.BUY, text, ANY_LANGUAGE) or read_stock(text, ANY_LANGUAGE)


def _as_code(text: str) -> str:
    return _AROUND_A_CODE.sub("", text.casefold())


def _labelled(label: str, answer: str, language: str | None) -> str | None:
    """Read "In stock: no", "Sold out: no", "Stock: 5 items" or "Availability: sold out"."""
    is_yes = plain_answer(answer, language)
    if says(Concept.SOLD_OUT, label, language):
        if is_yes is None:
            return _notice(f"{label}, {answer}", language)
        return SOLD_OUT if is_yes else AVAILABLE
    if is_yes is not None:
        return AVAILABLE if is_yes else SOLD_OUT
    return read_availability(answer, language) or _bare_count(answer, language)


def _bare_count(text: str, language: str | None) -> str | None:
    """Read "5" or "5 items" as if the English "left", which any page may have, came after it."""
    is_count = _COUNT.search(text) and not _NO_COUNT.search(f" {text}")
    return _clause(f"{text} left", language) if is_count else None


def _notice(text: str, language: str | None) -> str | None:
    """Read the first clause, and make sure that the others leave it standing."""
    clauses = [it for it in _CLAUSE_END.split(text) if without(Concept.FILLER, it, language)]
    if not clauses or not (state := _clause(clauses[0], language)):
        return None
    for clause in clauses[1:]:
        if other := _clause(clause, language) or _bare_count(clause, language):
            fits = is_in_stock(other) == is_in_stock(state)
        elif is_in_stock(state):
            fits = _is_about_delivery(clause, language, is_counted=bool(_COUNT.search(clauses[0])))
        else:
            # "Sold out. Tell me when it is available", but not "Sold out, available in blue".
            fits = not says(Concept.IN_STOCK, clause, language) or casts_doubt(clause, language)
        if not fits:
            return None
    return state


def _is_about_delivery(clause: str, language: str | None, *, is_counted: bool) -> bool:
    """Tell whether a clause only adds to "in stock". After a count, so does "order soon"."""
    if not is_counted:
        return says(Concept.DELIVERY, clause, language) and not casts_doubt(clause, language)
    is_known = says((Concept.DELIVERY, Concept.BACKORDER), clause, language)
    return is_known and not says(_DENIALS, clause, language)


def _clause(text: str, language: str | None) -> str | None:
    counts = _COUNT.findall(text)
    if len(counts) > 1 or _NO_COUNT.search(text):
        return None
    said, unknown = _concepts_in(_COUNT.sub(" ", text), language)
    if counts:
        said.discard(Concept.OVER)
    if (order := said - {Concept.IN_STOCK}) and order <= _ORDERS.keys():
        # As in "Available on backorder".
        return _ORDERS[min(order)] if len(unknown) <= _PREPOSITION and not counts else None
    if unknown or not said:
        return None
    if counts or Concept.SOME in said:
        counted = said - {Concept.SOME}
        if not counted or not counted <= {Concept.IN_STOCK, Concept.LEFT}:
            return None
        is_none = bool(counts) and not any(unicodedata.digit(it, 0) for it in counts[0])
        return SOLD_OUT if is_none else AVAILABLE
    if said == {Concept.IN_STOCK}:
        return AVAILABLE
    is_negated = {Concept.NOT} < said <= {Concept.NOT, Concept.IN_STOCK, Concept.LEFT}
    return SOLD_OUT if is_negated or said == {Concept.SOLD_OUT} else None


def _concepts_in(text: str, language: str | None) -> tuple[set[Concept], str]:
    """Return the concepts of a clause that bear on its meaning, and the words that are left."""
    said = set()
    for concept in _VOCABULARY:
        if says(concept, text, language):
            said.add(concept)
            text = without(concept, text, language)
    return said - {Concept.FILLER, Concept.AND}, without(Concept.FILLER, text, language)
