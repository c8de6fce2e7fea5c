"""An example value, and what counts as the same value on a page."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

from scrapy_extract.record import Origin
from scrapy_extract.values.convert import DATE_ENDS, DATE_KINDS, NUMERIC_KINDS, SUM_ENDS, Conversion
from scrapy_extract.values.dates import Date
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says, words_of
from scrapy_extract.values.locales import UnreadableError, date_order
from scrapy_extract.values.money import SIGN, marks_of
from scrapy_extract.values.numbers import Number
from scrapy_extract.values.pay import PERIODS
from scrapy_extract.values.scan import day_of, scan_dates, scan_numbers, significant_digits
from scrapy_extract.values.stock import read_bool, read_offer
from scrapy_extract.values.types import value_type

Span = tuple[int, int]

_LOOKALIKES = str.maketrans(
    dict.fromkeys('‘’‚‛′`´“”„‟«»″"', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\ufeff")
)
_KINDS = {
    bool: "bool",
    int: "int",
    float: "float",
    Decimal: "decimal",
    date: "date",
    datetime: "datetime",
}

#: The conversions that take a value of a kind out of a text that says more.
WIDER_KINDS = {
    **dict.fromkeys(DATE_KINDS, DATE_ENDS),
    **dict.fromkeys(NUMERIC_KINDS, (*SUM_ENDS, "minutes")),
}
_LONGEST_RANGE, _HOURS = 80, range(60, 24 * 60 + 1)

_FORMATS = {".": "#,##0.00", ",": "#.##0,00"}
_LOCALES = {"dmy": "en-GB", "mdy": "en-US", "ymd": "ja"}


def loose(text: str) -> str:
    """Ignore case, spacing, and the style of quotes and dashes."""
    if text.isascii():
        return "".join(text.lower().split()).replace('"', "'").replace("`", "'")
    return "".join(unicodedata.normalize("NFKC", text.translate(_LOOKALIKES)).casefold().split())


def letters_and_digits(text: str) -> str:
    """The form in which selectors and patterns are searched for the examples' own values."""
    return re.sub(r"[\W_]", "", text).lower()


_loose_character = lru_cache(maxsize=8192)(loose)


def kind_of_type(value: Any) -> str | None:
    return _KINDS.get(type(value))


def same(one: Any, other: Any) -> bool:
    """Compare two values as a person would."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return all(same(one.get(name), other.get(name)) for name in one | other)
    if one in (None, "", []) or other in (None, "", []):
        return one in (None, "", []) and other in (None, "", [])
    if isinstance(one, int | float | Decimal) and isinstance(other, int | float | Decimal):
        if isinstance(one, bool) or isinstance(other, bool):
            return one is other
        return Decimal(str(one)) == Decimal(str(other))
    return bool(one == other) or loose(unquote(str(one))) == loose(unquote(str(other)))


@dataclass(frozen=True)
class ExampleValue:
    """One value to be found. ``kind`` is the conversion that leads to it, if any."""

    value: Any
    kind: str | None = None
    #: The page's words for it, if a model named them.
    words: str = field(default="", compare=False)

    @cached_property
    def key(self) -> str:
        return loose(str(self.value))

    def is_worded_as(self, text: Any) -> bool:
        return bool(self.words) and loose(self.words) == loose(str(text))

    @property
    def is_amount(self) -> bool:
        return self.kind in NUMERIC_KINDS or value_type(self.value) in ("money", "number")

    @property
    def may_be_hours(self) -> bool:
        """Whether it may count the minutes of a text that lacks its digits, such as "1 hr 30"."""
        return self.kind == "int" and self.value in _HOURS

    def spans(self, text: str, origin: Origin) -> list[Span]:
        """List where the value stands in a text, as whole words."""
        if self.kind is None:
            return self._literal_spans(text)
        if self.kind in NUMERIC_KINDS:
            spans = list(self._number_spans(text, origin.language))
            if spans or not self.may_be_hours:
                return spans
            return self._read_whole(text, origin, "minutes")
        if self.kind in ("date", "datetime"):
            day = day_of(self.value)
            for found in scan_dates(text, origin.language):
                if day in found.readings:
                    return [(found.start, found.end)]
                if found.readings and (found.start, found.end) == (0, len(text)):
                    # It is another day and no more. Reading it as a range would take long.
                    return []
            if str(day.year) not in text and str(day.year + 1) not in text:
                return []
            return self._read_whole(text, origin, self.kind, *DATE_ENDS)
        if self.kind != "url":
            return self._read_whole(text, origin, self.kind)
        is_whole = same(Conversion("url").apply([text], origin, "", [])[0], self.value)
        return [(0, len(text))] if is_whole else self._literal_spans(text)

    def _read_whole(self, text: str, origin: Origin, *kinds: str) -> list[Span]:
        values = (Conversion(kind).apply([text], origin, "", [])[0] for kind in kinds)
        is_read = len(text) <= _LONGEST_RANGE and any(same(it, self.value) for it in values)
        return [(0, len(text))] if is_read else []

    def _number_spans(self, text: str, language: str | None) -> Iterator[Span]:
        """An example may also be the bare digits of a figure, as 20 is of "-20%"."""
        value = Decimal(str(self.value))
        for figure in scan_numbers(text, language):
            if value in figure.unsigned:
                yield figure.start, figure.end
            elif significant_digits(str(value)) in figure.keys and value in figure.readings:
                yield figure.span

    def _literal_spans(self, text: str) -> list[Span]:
        # Most examples are typed as they stand, which needs no map of offsets.
        exact = (match.span() for match in re.finditer(re.escape(str(self.value)), text))
        if spans := _whole_words(text, exact):
            return spans
        if text.isascii():
            offsets = [index for index, character in enumerate(text) if not character.isspace()]
            key = loose(text)
        else:
            text = unicodedata.normalize("NFC", text)
            keys = list(map(_loose_character, text))
            offsets = [index for index, part in enumerate(keys) for _ in part]
            key = "".join(keys)
        matches = re.finditer(re.escape(self.key), key)
        found = ((offsets[match.start()], offsets[match.end() - 1] + 1) for match in matches)
        return _whole_words(text, found)


def _whole_words(text: str, spans: Iterable[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if _is_edge(text, start) and _is_edge(text, end)]


def _is_edge(text: str, offset: int) -> bool:
    pair = text[max(offset - 1, 0) : offset + 1]
    if len(pair) < 2 or max(pair) >= "\u0e00":
        return True
    return not (
        pair.isdigit() or (pair.isalpha() and not (pair[0].islower() and pair[1].isupper()))
    )


def retyped(texts: list[str]) -> list[ExampleValue] | None:
    """Read examples as the numbers, dates, periods or URLs that they all were typed as."""
    if all(re.match(r"https?://\S", text) for text in texts):
        return [ExampleValue(text, "url") for text in texts]
    if all(re.fullmatch(r"-?\d+(?:\.\d+)?", text) for text in texts):
        if any("." in text for text in texts):
            return [ExampleValue(Decimal(text), "decimal") for text in texts]
        return [ExampleValue(int(text), "int") for text in texts]
    if PERIODS.keys() >= set(texts):
        return [ExampleValue(text, "period") for text in texts]
    with suppress(ValueError):
        return [ExampleValue(date.fromisoformat(text), "date") for text in texts]
    with suppress(ValueError):
        return [
            ExampleValue(datetime.fromisoformat(text.replace("Z", "+00:00")), "datetime")
            for text in texts
        ]
    return None


def as_days(texts: list[str]) -> list[ExampleValue] | None:
    """Read examples as dates in any spelling, if each is one whole date and can be no other."""
    examples = []
    for text in texts:
        whole = (it for it in scan_dates(text, None) if (it.start, it.end) == (0, len(text)))
        days = [day for found in whole for day in set(found.readings)]
        if len(days) != 1:
            return None
        examples.append(ExampleValue(days[0], "date"))
    return examples


def style_of(cases: Sequence[tuple[Any, ExampleValue]], language: str | None) -> dict[str, str]:
    """Return the keys that read later texts as these were, whatever language a page declares."""
    fitting = [set(_fitting(text, wanted, language)) for text, wanted in cases]
    shown = set.intersection(*filter(None, fitting)) if any(fitting) else set()
    if len(shown) != 1:
        return {}
    if (style := shown.pop()) in _FORMATS:
        return {"format": _FORMATS[style]}
    if language and date_order(language, stated=False) == style:
        return {"locale": language}
    return {"locale": _LOCALES[style]} if style else {}


def _fitting(text: Any, wanted: ExampleValue, language: str | None) -> Iterator[str]:
    """Yield the decimal marks, or the orders of day and month, under which a text is the value."""
    with suppress(UnreadableError):
        if wanted.kind in NUMERIC_KINDS and isinstance(text, str):
            readings = Number(text, language).readings
            yield from (mark for mark, number in readings.items() if same(number, wanted.value))
        elif wanted.kind in ("date", "datetime") and isinstance(text, str):
            day = day_of(wanted.value)
            moments = Date(text, language, with_time=False).readings
            yield from (
                order for order, moment in moments.items() if order and moment.date() == day
            )


def meaning(field: str, text: Any, value: Any) -> bool | None:
    """Tell whether a text says this value of a field, says another, or says nothing known.

    Like the conversion to ``bool``, it takes a notice that is understood in any language.
    """
    if not isinstance(value, bool):
        if marks := marks_of(str(value)):
            # A separator stands beside amounts too, and is no currency's mark.
            is_mark = re.search(rf"[^\W\d_]|{SIGN}", str(text))
            return str(text).strip() in marks or (None if is_mark else False)
        return letters_and_digits(str(value)) in letters_and_digits(str(text)) or None
    asks_sold_out = says(Concept.SOLD_OUT, field, ANY_LANGUAGE)
    is_stock = asks_sold_out or says(Concept.STOCK, field, ANY_LANGUAGE)
    if is_stock and (is_in_stock := read_offer(str(text))) is not None:
        return (is_in_stock != asks_sold_out) == value
    with suppress(UnreadableError):
        return read_bool(text, ANY_LANGUAGE) == value
    return value if words_of(str(text)) == words_of(field) - {"has"} else None
