"""Whether a page says the opposite of a model's yes or no, or names another choice.

Only words that are wholly understood count: "Notify me when available" says nothing here.
"""

import re

from scrapy_extract.llm.checks.claims import Claim
from scrapy_extract.llm.fields import choice_values
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.outline import Excerpt
from scrapy_extract.record import Origin
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, says, without, words_of
from scrapy_extract.values.passage import Passage
from scrapy_extract.values.stock import plain_answer, read_stock

_VERB = re.compile(r"^(?:is|has)(?:_|(?=[A-Z]))")
_NEGATION = re.compile(r"^(?:no|not|non)\W+", re.IGNORECASE)


def words_contradict(claim: Claim) -> bool:
    """Tell whether the words that a model quotes for a flag or a choice say another value."""
    if isinstance(claim.value, bool):
        return _answer(claim.spec.name, claim.words) == (not claim.value)
    words = Passage(claim.words, Origin())
    return not words.count(claim.value) and any(map(words.count, choice_values(claim.spec)))


def page_contradicts(claim: Claim, excerpt: Excerpt, unwanted: Flags) -> bool:
    """Tell whether all that a record's row or page says of a flag is its opposite."""
    shown, pieces = excerpt.without(unwanted), list(excerpt.texts_without(unwanted))
    name, language = claim.spec.name, shown.origin.language
    # JSON and XML may have a member of the very name.
    named = [text for text, holder in pieces if name in (holder.tag, holder.get("class"))]
    if answers := {plain_answer(text, language) for text in named} - {None}:
        return answers == {not claim.value}
    if (meaning := _stock_meaning(name)) is None:
        return False
    is_in_stock = claim.value == meaning
    texts = {*shown.text.splitlines(), *(text for text, _ in pieces)}
    said = {text: read_stock(text, language) for text in map(str.strip, texts) if text}
    if set(said.values()) - {None} != {not is_in_stock}:
        return False
    hints = (Concept.IN_STOCK,) if is_in_stock else (Concept.SOLD_OUT, Concept.LATER)
    notices = sorted((text for text in said if said[text] is not None), key=len, reverse=True)
    notice = re.compile("|".join(map(re.escape, notices)))
    return not any(
        # "In stock" may be a mere label, with its "No" in the next cell.
        plain_answer(text, language) is False
        or any(says(hint, notice.sub(" ", text), language) for hint in hints)
        for text in said
    )


def _answer(field: str, words: str) -> bool | None:
    """Read a model's quotation as the value of a flag."""
    label, _, rest = (part.strip("\"' ,") for part in words.rpartition(":"))
    own, meaning = words_of(_VERB.sub("", field)), _stock_meaning(field)
    if (answer := plain_answer(rest, ANY_LANGUAGE)) is not None:
        if not label or words_of(_VERB.sub("", label)) == own:
            return answer
        asked = _stock_meaning(label)
        return None if None in (asked, meaning) else answer == (asked == meaning)
    if meaning is not None:
        return None if (stock := read_stock(words, ANY_LANGUAGE)) is None else stock == meaning
    is_negated = bool(_NEGATION.match(words))
    return not is_negated if own and words_of(_NEGATION.sub("", words)) == own else None


def _stock_meaning(name: str) -> bool | None:
    """Tell whether a yes under this name says "in stock", "sold out", or neither."""
    phrase = without(Concept.FILLER, _VERB.sub("", name), ANY_LANGUAGE)
    if is_just(Concept.SOLD_OUT, phrase, ANY_LANGUAGE):
        return False
    is_stock = any(
        is_just(word, phrase, ANY_LANGUAGE) for word in (Concept.STOCK, Concept.IN_STOCK)
    )
    return True if is_stock and not phrase.startswith(("low", "limited")) else None
