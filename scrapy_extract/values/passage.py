"""Does a text hold this value, however either is written?"""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from html import unescape
from typing import Any
from urllib.parse import unquote

from scrapy_extract.record import Origin
from scrapy_extract.values.addresses import Address, address_of
from scrapy_extract.values.amounts import readings_of
from scrapy_extract.values.dates import Date
from scrapy_extract.values.locales import UnreadableError, plain_digits
from scrapy_extract.values.money import SIGN, codes_of, marks_of
from scrapy_extract.values.phrases import Phrases
from scrapy_extract.values.quantities import Quantities
from scrapy_extract.values.ranges import range_ends
from scrapy_extract.values.scan import Figure, scan_dates, scan_numbers

_LINK_TARGET = re.compile(r"\]\((?:<[^<>\n]*>|(?:[^()\s]|\([^()\s]*\))*)(?: \"[^\"\n]*\")?\)")
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&(?:amp;)?#?\w{2,8};")
_BARE_TAG = re.compile(r"</?(?:[biup]|em|strong|span|br|li|ul) ?/?>")
_INSET = re.compile(r"!\[[^\[\]]*\]|\^\[+\w{1,3}\]+\^")
_ADDRESS = re.compile(r"(?:https?://|mailto:|tel:|www\.|\.{0,2}/)\S+", re.IGNORECASE)
_DIGITS_WITH_A_MARK = re.compile(r"(?:-?\D{1,5})?(?!0\d)\d[\d.,' ]*\D{0,5}")
_PHONE = re.compile(r"\+?[\d\s()./-]{7,25}")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?")
_SENTENCE_END = re.compile(r"\n+|(?<=[.!?]) |(?<=[。！？])")
#: Characters from which a text may have been put together from several paragraphs.
_LONG_TEXT = 120
_LONGEST_DATE = 40
#: A shorter number turns up in some link by chance, and a longer one is a phone's or a barcode.
_DIGITS_OF_AN_ID, _DIGITS_OF_A_PHONE = 4, 7
_LONGEST_COUNTRY_CODE = 3
_NOON = 12
_DATES_TRIED = 20


def without_link_targets(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown)


def without_markup(text: str) -> str:
    """Remove the simple HTML that feeds and JSON have in their texts."""
    return _BARE_TAG.sub(" ", _ENTITY.sub(lambda it: unescape(unescape(it[0])), text))


def amounts_of(value: Any, language: str | None) -> set[Decimal]:
    """Return what a value may be worth, if it is a number, or a text of one and its currency."""
    if isinstance(value, int | float | Decimal):
        number = Decimal("nan" if isinstance(value, bool) else str(value))
        return {number} if number.is_finite() else set()
    figure = _whole_figure(str(value), language)
    if not figure:
        return set()
    values = readings_of(figure.amount.numeral).values()
    return {-it if figure.is_negative else it for it in values}


@lru_cache(maxsize=4096)
def _whole_figure(text: str, language: str | None) -> Figure | None:
    """Return the figure that a text is, with no more than its sign and its currency."""
    text = plain_digits(text)
    if not _DIGITS_WITH_A_MARK.fullmatch(text) or not (
        figure := next(scan_numbers(text, language), None)
    ):
        return None
    start, end = figure.span
    is_whole = not start and text[end:].strip() in ("", figure.amount.trailing) and not figure.scale
    # "SEK-1200" is a code.
    return figure if is_whole and not re.search(r"[^\W\d_]-", text) else None


class Passage:
    """Plain text or Markdown from a page.

    >>> passage = Passage("[Tea](/p/90210) for 4,50 €", Origin())
    >>> [passage.holds(it) for it in ("TEA", 4.5, "EUR", "90210", "$4.50", 50)]
    [True, True, True, True, False, False]
    """

    def __init__(self, text: str, origin: Origin) -> None:
        self._source = text
        self.origin = origin

    def holds(self, value: Any) -> bool:
        """Tell whether the text has a value: as an address, an amount, a date, a phone or words."""
        if not isinstance(value, str):
            amounts = amounts_of(value, None)
            return self._holds_amount(amounts, str(value)) if amounts else self.holds(str(value))
        text = value.strip()
        if _ADDRESS.match(text) and self._holds_address(text):
            return True
        if _ADDRESS.fullmatch(text):
            return False
        if amounts := amounts_of(text, self.origin.language):
            return self._holds_amount(amounts, text) and self._holds_mark_of(text)
        share = amounts_of(text[:-1], self.origin.language) if text.endswith("%") else set()
        if share and not any(map(self.quantities.holds, share)):
            # "3,5 %" is among the characters of "−3,5 %", and is another value.
            return False
        if marks_of(text):
            return self._holds_currency(text) or bool(self.count(text))
        return (
            bool(self.count(text))
            or self._holds_moment(text)
            or self._holds_phone(text)
            or (len(text) >= _DIGITS_OF_AN_ID and self.links_to(text))
            or (" " not in text and self._holds_address(text))
            or self._holds_in_parts(text)
            or (" " in text and bool(self._without_insets.count(text)))
        )

    def count(self, value: Any) -> int:
        """Count where a value stands as it is written."""
        return self._phrases.count(without_markup(without_link_targets(str(value))))

    def links_to(self, key: Any) -> bool:
        """Tell whether an identifier is a part of some link's target."""
        part = rf"(?<![^\W_]){re.escape(str(key))}(?![^\W_]|[.,]\d)"
        return " " not in str(key) and bool(re.search(part, self._targets))

    @cached_property
    def text(self) -> str:
        """What a reader sees."""
        return without_markup(_ESCAPE.sub("", without_link_targets(self._source)))

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.text, self.origin.language)

    @cached_property
    def dates(self) -> set[date]:
        found = scan_dates(self._plain, self.origin.language)
        days = {day for entry in found for day in entry.readings}
        return days | set(range_ends(self._plain, self.origin.language))

    def _holds_amount(self, amounts: set[Decimal], written: str) -> bool:
        # Of "1.299", a model means the fraction, unless it copied the page's spelling.
        meant = (
            amounts if len(amounts) == 1 or self.count(written) else {_as_english(written, amounts)}
        )
        is_key = written.isdigit() and len(written) >= _DIGITS_OF_AN_ID
        return (
            any(map(self.quantities.holds, meant))
            or self._holds_phone(written)
            or (is_key and self.links_to(written))
        )

    def _holds_mark_of(self, amount: str) -> bool:
        """Tell whether the page has an amount's currency, or names none at all."""
        own = Quantities(amount, self.origin.language).marks
        codes = {code for mark in own for code in codes_of(mark, self.origin.language)}
        shown = self.quantities.marks
        return not codes or not shown or bool(own & shown) or any(map(self._holds_currency, codes))

    def _holds_currency(self, code: str) -> bool:
        """Find a code's mark, unless the page names another of that mark's currencies."""
        marks = self.quantities.marks | set(re.findall(rf"(?<![A-Z]){SIGN}", self.text))
        named = set(re.findall(r"\b[A-Z]{3}\b", self.text))
        meanings = (codes_of(mark, self.origin.language) for mark in marks)
        return any(code in it and (code in named or not it & named) for it in meanings)

    def _holds_phone(self, text: str) -> bool:
        """Find a phone number however its digits are grouped, with or without a country's code."""
        if not _PHONE.fullmatch(text) or text.count(".") == 1 or scan_dates(text, None):
            return False
        digits = re.sub(r"\D", "", text.replace("(0)", ""))
        forms = {digits}
        if text.startswith("+"):
            national = [digits[cut:] for cut in range(1, _LONGEST_COUNTRY_CODE + 1)]
            forms |= {trunk + it for it in national for trunk in ("", "0")} | {f"00{digits}"}
        elif text.startswith("0") and "+" in self.text:
            forms.add(digits[1:])
        return any(
            self._phrases.holds_digits(form) or self.links_to(form)
            for form in forms
            if len(form) >= _DIGITS_OF_A_PHONE
        )

    def _holds_in_parts(self, text: str) -> bool:
        """Find each sentence of a long text, which may leave out captions and advertisements."""
        parts = [it for it in _SENTENCE_END.split(text) if re.search(r"\w", it)]
        return len(text) > _LONG_TEXT and len(parts) > 1 and all(map(self.count, parts))

    def _holds_moment(self, text: str) -> bool:
        if clock := _CLOCK.fullmatch(text):
            return self._holds_time(int(clock[1]), int(clock[2]))
        if len(text) > _LONGEST_DATE or not re.search(r"\d{4}", text):
            return False
        with suppress(UnreadableError):
            moments = Date(text, self.origin.language, with_time=True).readings.values()
            return any(
                self._holds_day(moment.date())
                and (
                    not (moment.hour or moment.minute)
                    or self._holds_time(moment.hour, moment.minute)
                )
                for moment in moments
            )
        return False

    def _holds_day(self, day: date) -> bool:
        if day in self.dates:
            return True
        # A month's name may be in a language that the page does not declare.
        worded = rf"(?<!\d)0?{day.day}\.? (?:\w+ )?\w+\.?,? (?:\w+ )?{day.year}"
        phrases = re.findall(worded, self._plain)[:_DATES_TRIED]
        return any(day in it.readings for phrase in phrases for it in scan_dates(phrase, None))

    def _holds_time(self, hour: int, minute: int) -> bool:
        other_half = "a" if hour >= _NOON else "p"
        hours = f"0?(?:{hour}|{hour % _NOON or _NOON})"
        minutes = rf"\s?[:.h時时]\s?{minute:02}" + ("" if minute else r"|(?=\s?(?:[ap]\.?m|h|uhr))")
        pattern = rf"(?<!\d){hours}(?:{minutes})(?!\d|(?::\d\d)?\s?{other_half}\.?m\b)"
        return bool(re.search(pattern, self._plain, re.IGNORECASE))

    def _holds_address(self, address: str) -> bool:
        with suppress(ValueError):
            absolute = address if address.startswith("www.") else self.origin.absolute(address)
            forms = {address_of(absolute), address_of(address)}
            return bool(forms & self._linked_addresses or forms & self._written_addresses)
        return False

    @cached_property
    def _plain(self) -> str:
        return plain_digits(self.text)

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.text)

    @cached_property
    def _without_insets(self) -> Phrases:
        """The text without the pictures and footnote marks that may part a value's words."""
        return Phrases(_INSET.sub(" ", self.text))

    @cached_property
    def _links(self) -> set[str]:
        targets = _LINK_TARGET.findall(self._source)
        in_tags = re.findall(r"""(?:href|src)=["']([^"']+)""", self._source.replace("&amp;", "&"))
        return {target[2:-1].partition(' "')[0].strip("<>") for target in targets} | {*in_tags}

    @cached_property
    def _targets(self) -> str:
        return unquote("\n".join(self._links))

    @cached_property
    def _linked_addresses(self) -> set[Address]:
        found = {address_of(self.origin.url)}
        for address in self._links:
            with suppress(ValueError):
                found.add(address_of(self.origin.absolute(address)))
        return found

    @cached_property
    def _written_addresses(self) -> set[Address]:
        words = re.findall(r"""[^\s"<>\[\]|*\u3000-\u303f\uff00-\uffef]+""", self._plain)
        return {
            address_of(form)
            for word in set(words)
            if "." in word or "/" in word
            for form in (word, word.strip(".,;:!?()'"))
        }


def _as_english(written: str, amounts: set[Decimal]) -> Decimal:
    return (min if "." in written else max)(amounts, key=abs)
