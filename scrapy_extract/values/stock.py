"""Yes and no: in words, as ticks, and as what a shop says of its stock."""

import re
import unicodedata

from scrapy_extract.values.lexicon import Concept, is_just, says, without
from scrapy_extract.values.locales import UnreadableError

_YES = "true 1 on y t ✓ ✔ ✅ ☑ 🗸 🗹 √ ○ ◯ 〇 ⭕"
_NO = "false 0 off n f ✗ ✘ ✕ ✖ × ❌ ❎ ☐ 🗙 NotInStock NotAvailable OOS"
#: schema.org's ItemAvailability. Goods that are still to come are not in stock.
IN_STOCK = "InStock InStoreOnly LimitedAvailability OnlineOnly".split()
NOT_IN_STOCK = (
    "BackOrder Discontinued MadeToOrder OutOfStock PreOrder PreSale Reserved SoldOut".split()
)
_TOKENS = {
    token.casefold(): answer
    for answer, tokens in ((True, _YES.split() + IN_STOCK), (False, _NO.split() + NOT_IN_STOCK))
    for token in tokens
}
_DRESS = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)|[\s_\ufe0e\ufe0f-]|[.!]+$")
_CLAUSE_END = re.compile(r"[();!|·、。]|[.,](?!\d)| [-–—] ")
_COUNT = re.compile(r"\d{1,3}(?:[.,]\d{3})+(?!\d)|\d+")
_LABELS = (Concept.STOCK, Concept.IN_STOCK)
_MAX_LENGTH = 200


def read_bool(value: object) -> bool:
    """
    >>> read_bool("97 in stock"), read_bool("0 in stock"), read_bool("Availability: sold out")
    (True, False, False)
    """
    text = unicodedata.normalize("NFKC", str(value)).strip()
    answer = _word(text)
    if answer is None and isinstance(value, str) and len(text) <= _MAX_LENGTH:
        tick = None if text[:1].isalnum() else _TOKENS.get(text[:1])
        words = text[tick is not None :].strip("\ufe0f ")
        answer = _stock(words) if (word := _word(words)) is None else word
        answer = answer if tick in (None, answer) else None
    if answer is None:
        raise UnreadableError("it is neither yes nor no")
    return answer


def plain_answer(text: str) -> bool | None:
    """Read a yes or a no that is about nothing in particular, unlike "SoldOut"."""
    token = _DRESS.sub("", text.casefold())
    is_stock = token in map(str.casefold, IN_STOCK + NOT_IN_STOCK) or says(Concept.SOLD_OUT, text)
    return None if is_stock else _word(text.strip())


def _word(text: str) -> bool | None:
    answer = _TOKENS.get(_DRESS.sub("", text.casefold()))
    if answer is None and not re.search(r"[^\w\s.!]", text):
        return is_just(Concept.YES, text) or (False if is_just(Concept.NO, text) else None)
    return answer


def _stock(text: str) -> bool | None:
    """The first clause must be wholly understood, and no later one may contradict it."""
    label, colon, answer = text.partition(":")
    if colon and any(is_just(it, without(Concept.FILLER, label)) for it in _LABELS):
        answer = answer.strip()
        count = _COUNT.match(answer)
        if count and not without(Concept.FILLER, answer[count.end() :]):
            return _is_positive(count[0])
        return _stock(answer) if (word := _word(answer)) is None else word
    clauses = [clause for clause in _CLAUSE_END.split(text) if re.search(r"\w", clause)]
    if "?" in text or not clauses or (first := _clause(clauses[0])) is None:
        return None
    rest = [clause.strip() for clause in clauses[1:]]
    is_denied = any(says(Concept.SOLD_OUT, it) or False in (_word(it), _clause(it)) for it in rest)
    # "3 left, order soon" is in stock, and "Available (soon)" is not.
    is_later = not _COUNT.search(clauses[0]) and any(says(Concept.LATER, it) for it in rest)
    return None if first and (is_denied or is_later) else first


def _clause(text: str) -> bool | None:
    counts = _COUNT.findall(text)
    phrase = without(Concept.FILLER, _COUNT.sub(" ", text))
    if len(counts) > 1 or re.search(r"-\s?\d|[<%]", text):
        return None
    if is_just(Concept.SOLD_OUT, phrase) and not counts:
        return False
    if is_just(Concept.IN_STOCK, without(Concept.LEFT, phrase)) or (
        counts and is_just(Concept.LEFT, phrase)
    ):
        return all(map(_is_positive, counts))
    return None


def _is_positive(count: str) -> bool:
    return any(unicodedata.digit(it, 0) for it in count)
