"""Whether a page's words mean a field's value: a yes or a no, a currency's code, or a choice."""

from contextlib import suppress
from typing import Any

from scrapy_extract.values.currencies import marks_of
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, says, words_of
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.matching import letters_and_digits
from scrapy_extract.values.stock import read_bool, read_stock


def meaning(field: str, text: Any, value: Any) -> bool | None:
    """Tell whether a text says this value of a field, says another, or says nothing known.

    Like the conversion to ``bool``, it takes a notice that is understood in any language.
    """
    if not isinstance(value, bool):
        if marks := marks_of(str(value)):
            return str(text).strip() in marks or None
        return letters_and_digits(str(value)) in letters_and_digits(str(text)) or None
    asks_sold_out = says(Concept.SOLD_OUT, field, ANY_LANGUAGE)
    if asks_sold_out or says(Concept.STOCK, field, ANY_LANGUAGE):
        is_button = is_just(Concept.BUY, str(text), ANY_LANGUAGE)
        if (is_in_stock := is_button or read_stock(str(text), ANY_LANGUAGE)) is not None:
            return (is_in_stock != asks_sold_out) == value
    with suppress(UnreadableError):
        return read_bool(text, ANY_LANGUAGE) == value
    return value if words_of(str(text)) == words_of(field) - {"has"} else None
