"""Whether a page says the opposite of a model's yes or no, or names another choice.

Only words that are wholly understood count: "Notify me when available" says nothing here.
"""

import re
from contextlib import suppress

from scrapy_extract.llm.checks.claims import Claim
from scrapy_extract.llm.wanted import choice_values
from scrapy_extract.page.outline import Display, Stretch
from scrapy_extract.record import Origin
from scrapy_extract.values.lexicon import Concept, is_just, says, without, words_of
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.passage import Passage
from scrapy_extract.values.stock import plain_answer, read_bool

_VERB = re.compile(r"^(?:is|has)(?:_|(?=[A-Z]))")
_NEGATION = re.compile(r"^(?:no|not|non)\W+", re.IGNORECASE)
_LONGEST_STATEMENT = 60


def words_contradict(claim: Claim) -> bool:
    if isinstance(claim.value, bool):
        return _answer(claim.spec.name, claim.words) == (not claim.value)
    words = Passage(claim.words, Origin())
    return not words.count(claim.value) and any(map(words.count, choice_values(claim.spec)))


def page_contradicts(claim: Claim, stretch: Stretch, live: Display) -> bool:
    """Tell whether all that a record's row or page says of a flag is its opposite."""
    name = claim.spec.name
    pieces = [it for it in stretch.pieces if it.display & live and it.text.strip()]
    # JSON and XML may have a member of the very name.
    named = [it.text for it in pieces if name in (it.holder.tag, it.holder.get("class"))]
    if answers := set(map(plain_answer, named)) - {None}:
        return answers == {not claim.value}
    if (meaning := _stock_meaning(name)) is None:
        return False
    is_in_stock = claim.value == meaning
    texts = {*stretch.text(live).splitlines(), *(it.text for it in pieces)}
    said = {it: _stock(it) for it in map(str.strip, texts) if it}
    stated = [it for it, answer in said.items() if answer is not None]
    hints = (Concept.IN_STOCK, Concept.BUY) if is_in_stock else (Concept.SOLD_OUT, Concept.LATER)
    is_open = any(
        # "In stock" may be a mere label, with its "No" in the next cell.
        plain_answer(text) is False or any(says(it, _apart_from(stated, text)) for it in hints)
        for text in said
    )
    return {said[it] for it in stated} == {not is_in_stock} and not is_open


def _apart_from(statements: list[str], text: str) -> str:
    for statement in statements:
        text = text.replace(statement, " ")
    return text


def _answer(field: str, words: str) -> bool | None:
    label, _, rest = (it.strip("\"' ,") for it in words.rpartition(":"))
    own, meaning = words_of(_VERB.sub("", field)), _stock_meaning(field)
    if (answer := plain_answer(rest)) is not None:
        if not label or words_of(_VERB.sub("", label)) == own:
            return answer
        asked = _stock_meaning(label)
        return None if None in (asked, meaning) else answer == (asked == meaning)
    if meaning is not None:
        return None if (stock := _stock(words)) is None else stock == meaning
    is_negated = bool(_NEGATION.match(words))
    return not is_negated if own and words_of(_NEGATION.sub("", words)) == own else None


def _stock_meaning(name: str) -> bool | None:
    """Tell whether a yes under this name says "in stock", "sold out", or neither."""
    phrase = without(Concept.FILLER, _VERB.sub("", name))
    if is_just(Concept.SOLD_OUT, phrase):
        return False
    is_stock = is_just(Concept.STOCK, phrase) or is_just(Concept.IN_STOCK, phrase)
    return True if is_stock and not phrase.startswith(("low", "limited")) else None


def _stock(text: str) -> bool | None:
    with suppress(UnreadableError):
        if len(text) <= _LONGEST_STATEMENT and plain_answer(text) is None:
            return read_bool(text)
    return None
