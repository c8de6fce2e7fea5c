"""Whether a page's words mean a yes or a no, a currency's code, or a choice."""

from contextlib import suppress
from typing import Any

from scrapy_extract.values.currencies import marks_of
from scrapy_extract.values.lexicon import Concept, is_just, says, stock_in, words_of
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.matching import letters_and_digits
from scrapy_extract.values.stock import read_bool


def _is_plain_offer(text: str) -> bool:
    with suppress(UnreadableError):
        return is_just(Concept.BUY, text) or read_bool(text)
    return False


def meaning(field: str, text: Any, value: Any) -> bool | None:
    """Tell whether a text says this value of a field, says another, or says nothing known."""
    if isinstance(value, bool):
        said = None
        if says(Concept.STOCK, field) or says(Concept.SOLD_OUT, field):
            said = stock_in(str(text))
        if said is not None:
            agrees = (said != says(Concept.SOLD_OUT, field)) == value
            # "Notify me when available" has the word, and is no ground to overrule an example.
            return None if said and not agrees and not _is_plain_offer(str(text)) else agrees
        with suppress(UnreadableError):
            return read_bool(text) == value
        return value if words_of(str(text)) == words_of(field) - {"has"} else None
    if marks := marks_of(str(value)):
        return str(text).strip() in marks or None
    return letters_and_digits(str(value)) in letters_and_digits(str(text)) or None
