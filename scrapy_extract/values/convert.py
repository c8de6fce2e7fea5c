"""Converting all the values that one field has on one page, by a schema or an Item class."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, datetime, timezone, tzinfo
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.record import Origin, Record, Reject, as_list, is_blank
from scrapy_extract.values.dates import Date, shared_order
from scrapy_extract.values.lexicon import ANY_LANGUAGE
from scrapy_extract.values.locales import (
    UnreadableError,
    date_order,
    decimal_mark,
    find_locale,
    plain_digits,
)
from scrapy_extract.values.money import Money
from scrapy_extract.values.numbers import Number, style_among
from scrapy_extract.values.pay import read_pay, read_period
from scrapy_extract.values.postal import read_address
from scrapy_extract.values.ranges import read_range
from scrapy_extract.values.stock import read_bool, read_offer, read_stock
from scrapy_extract.values.units import read_minutes
from scrapy_extract.values.zones import localized, zone_named

NUMERIC_KINDS = ("int", "float", "decimal")
DATE_KINDS = ("date", "datetime")
#: The ends of a range of dates, and of a range of sums.
DATE_ENDS, SUM_ENDS = ("start", "end"), ("low", "high")
#: All the kinds that read a sum, and all that read a moment or a length of time.
SUM_KINDS, TIME_KINDS = (*NUMERIC_KINDS, *SUM_ENDS), (*DATE_KINDS, *DATE_ENDS, "minutes")
_OTHER_KINDS = ("currency", "currency_code", "period", "bool", "minutes", "address", "url")
KINDS = (*NUMERIC_KINDS, *DATE_KINDS, *DATE_ENDS, *SUM_ENDS, *_OTHER_KINDS)

UNLISTED = "its text is not listed in the field's 'map'"

_SOURCE_SET = re.compile(r"\s[0-9.]+[wx](?:,|$)")
_DATE_PARTS = ("%[Yycxs]", "%[mbBjcxs]", "%[djcxs]")

_T = TypeVar("_T")
_Reader = Callable[[Any], Any]


@dataclass(frozen=True)
class Conversion:
    """How a field's text becomes a value. ``kind`` is one of KINDS, "text" or "choice"."""

    kind: str
    locale: str | None = None
    format: str | None = None
    choices: tuple[Any, ...] = ()
    #: The IANA name of the zone of times that give none.
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in (*KINDS, "text", "choice"):
            raise ConfigError(unknown("conversion", self.kind, KINDS))
        if self.locale and not find_locale(self.locale):
            raise ConfigError(f"unknown locale {self.locale!r}; write it like 'de' or 'en-GB'")
        if self.timezone and not zone_named(self.timezone):
            raise ConfigError(f"unknown timezone {self.timezone!r}; write it like 'Europe/Paris'")
        if self.kind in DATE_ENDS and (self.format or self.timezone):
            raise ConfigError(f"{self.kind!r} takes a 'locale', but no 'format' or 'timezone'")
        if self.format and self.kind in SUM_KINDS:
            self._stated_mark()
        elif self.format and not all(re.search(part, self.format) for part in _DATE_PARTS):
            raise ConfigError(
                f"format {self.format!r} lacks a year, month or day; write it like '%d/%m/%Y'"
            )
        elif self.format and len(set(parts := re.findall("%[^%]", self.format))) < len(parts):
            raise ConfigError(f"format {self.format!r} has a part twice")

    def apply(
        self,
        values: Sequence[Any],
        origin: Origin,
        field: str,
        rejects: list[Reject],
        *,
        is_data: bool = False,
        currencies: Collection[str] = (),
        days: Collection[date] = (),
    ) -> list[Any]:
        """Convert values, or lists of them. What cannot be read becomes None and a reject.

        ``currencies`` and ``days`` are those that the page's metadata gives.
        """
        if is_data and self.kind in NUMERIC_KINDS and not (self.locale or self.format):
            values = [map_each(_as_numeral, value) for value in values]
        texts = {leaf for leaf in _leaves(values) if isinstance(leaf, str)}
        read = self._reader(texts, origin, currencies, days)

        def convert(value: Any) -> Any:
            if is_blank(value):
                return value if self.kind == "text" else None
            try:
                return read(value)
            except UnreadableError as error:
                rejects.append(Reject("value", f"not read as {self.kind}: {error}", value, field))
                return None

        return [map_each(convert, value) for value in values]

    def _reader(
        self, texts: set[str], origin: Origin, currencies: Collection[str], days: Collection[date]
    ) -> _Reader:
        if self.kind in NUMERIC_KINDS:
            return self._number_reader(texts, origin)
        if self.kind in DATE_KINDS:
            return self._date_reader(texts, origin)
        if self.kind in ("currency", "currency_code"):
            money = Money(origin.url, origin.language, self.locale, currencies)
            read = money.mark if self.kind == "currency" else money.code
            return lambda value: read(_text(value))
        language = self.locale or origin.language
        if self.kind in DATE_ENDS:
            order = date_order(self.locale, stated=True)
            return lambda value: getattr(read_range(_text(value), language, days, order), self.kind)
        if self.kind in SUM_ENDS:
            pay = partial(read_pay, language=language, decimal_mark=self._stated_mark())
            return lambda value: getattr(pay(_text(value)), self.kind)
        readers: dict[str, _Reader] = {
            "bool": lambda value: read_bool(value, language),
            "minutes": lambda value: read_minutes(value, language),
            "period": lambda value: read_period(_text(value), language),
            "address": read_address,
            "url": lambda value: _read_url(value, origin.base_url),
            "text": _text,
        }
        return readers.get(self.kind, self._read_choice)

    def _stated_mark(self) -> str | None:
        if not self.format:
            return decimal_mark(self.locale, stated=True)
        with suppress(UnreadableError):
            if mark := style_among([Number(self.format.replace("#", "1"))]).decimal_mark:
                return mark
        raise ConfigError(f"format {self.format!r} shows no decimal mark; write it like '#.##0,00'")

    def _number_reader(self, texts: set[str], origin: Origin) -> _Reader:
        parse = partial(Number, language=self.locale or origin.language)
        numbers = _parse_all(texts, parse)
        style = style_among(numbers.values())
        mark = self._stated_mark() or style.decimal_mark
        style = style._replace(decimal_mark=mark, is_whole=self.kind == "int")

        def read(value: Any) -> Any:
            if isinstance(value, str):
                amount = (numbers.get(value) or parse(value)).read(style)
            elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                amount = Decimal(str(value))
            else:
                raise UnreadableError("it holds no number")
            if not amount.is_finite() or amount.adjusted() > 300:
                raise UnreadableError("the number is out of range")
            if self.kind == "int" and amount != int(amount):
                raise UnreadableError("it is a fraction")
            return {"int": int, "float": float, "decimal": Decimal}[self.kind](amount)

        return read

    def _date_reader(self, texts: set[str], origin: Origin) -> _Reader:
        language, with_time = self.locale or origin.language, self.kind == "datetime"
        zone = zone_named(self.timezone) if self.timezone else None
        home = zone.key if zone else None
        parse = partial(Date, language=language, with_time=with_time, home=home)
        dates = {} if self.format else _parse_all(texts, parse)
        year_may_lead = date_order(language, stated=True) == "ymd"
        evidence = shared_order(dates.values(), year_may_lead=year_may_lead)

        def order_of(entry: Date) -> str | None:
            """Neighbours outrank the page's language. Neighbours that disagree settle nothing."""
            if self.locale or not evidence:
                return date_order(language, entry.separator, stated=bool(self.locale))
            return min(evidence) if len(evidence) == 1 else None

        def read(value: Any) -> Any:
            if isinstance(value, date):
                moment = datetime.fromisoformat(value.isoformat())
            elif self.format:
                moment = _read_formatted(_text(value), self.format, zone)
            else:
                entry = dates.get(_text(value)) or parse(_text(value))
                moment = entry.read(order_of(entry), year_may_lead=year_may_lead)
            if not with_time:
                return moment.date()
            return localized(moment, zone) if zone and not moment.tzinfo else moment

        return read

    def _read_choice(self, value: Any) -> Any:
        if value in self.choices:
            return self.choices[self.choices.index(value)]
        for attribute in ("value", "name"):
            for choice in self.choices:
                if _spelling(getattr(choice, attribute, choice)) == _spelling(value):
                    return choice
        raise UnreadableError("it is not one of the allowed values")


class Lookup:
    """A schema's ``map``: texts to values, whatever their case or spacing.

    With ``reads_stock``, a stock notice that is not listed goes by those that are.
    """

    def __init__(self, entries: Mapping[Any, Any], *, reads_stock: bool = False) -> None:
        notices = [(read_offer(str(text)), entries[text]) for text in entries if reads_stock]
        senses = {answer == value for answer, value in notices if None not in (answer, value)}
        #: The value of a notice that says "in stock", if the entries show it.
        self._in_stock = senses.pop() if len(senses) == 1 else None
        self._values: dict[str, Any] = {}
        for text, value in entries.items():
            if self._values.setdefault(self.key(text), value) != value:
                raise ConfigError(f"'map' gives two values for {text!r}")

    @staticmethod
    def key(text: Any) -> str:
        return "".join(unicodedata.normalize("NFKC", str(text)).casefold().split())

    def apply(self, values: Sequence[Any], field: str, rejects: list[Reject]) -> list[Any]:
        """Look up values, or lists of them. A text that is not listed becomes None and a reject."""

        def look_up(value: Any) -> Any:
            if is_blank(value):
                return None
            if (key := self.key(value)) in self._values:
                return deepcopy(self._values[key])
            answer = None if self._in_stock is None else read_stock(str(value), ANY_LANGUAGE)
            if answer is None:
                rejects.append(Reject("value", UNLISTED, value, field))
                return None
            return answer == self._in_stock

        return [map_each(look_up, value) for value in values]


def map_each(change: Callable[[Any], Any], value: Any) -> Any:
    """Change a value, or each entry of a list at any depth. A list drops what is or gives None."""
    if not isinstance(value, list):
        return change(value)
    changed = (map_each(change, entry) for entry in value if entry is not None)
    return [entry for entry in changed if entry is not None]


def _as_numeral(value: Any) -> Any:
    """In JSON and metadata, a bare "1.299" has a decimal point in any language."""
    is_bare = isinstance(value, str) and re.fullmatch(r"-?[0-9]+\.[0-9]+", value)
    return Decimal(value) if is_bare else value


def _leaves(values: Iterable[Any]) -> Iterable[Any]:
    for value in values:
        if isinstance(value, list):
            yield from _leaves(value)
        else:
            yield value


def _parse_all(texts: set[str], parse: Callable[[str], _T]) -> dict[str, _T]:
    parsed = {}
    for text in texts:
        with suppress(UnreadableError):
            parsed[text] = parse(text)
    return parsed


def _text(value: Any) -> str:
    if isinstance(value, dict):
        raise UnreadableError("it is an object")
    return str(value)


def _spelling(value: Any) -> str:
    return re.sub(r"[\s_-]|^https?://schema.org/", "", str(value).casefold())


def _read_formatted(text: str, date_format: str, zone: tzinfo | None) -> datetime:
    try:
        if date_format == "%s":
            return datetime.fromtimestamp(float(text), zone or timezone.utc)
        return datetime.strptime(plain_digits(text), date_format)
    except (ValueError, OverflowError, OSError):
        raise UnreadableError(f"it does not fit the format {date_format!r}") from None


def _read_url(value: Any, base_url: str) -> str:
    if isinstance(value, dict):
        # An ImageObject's "url" may be the page that shows the image.
        addresses = (value.get(key) for key in ("contentUrl", "url"))
        value = next((it for it in addresses if it and isinstance(it, str)), value)
    try:
        url = urljoin(base_url, _text(value).strip())
        scheme = urlsplit(url).scheme
    except ValueError as error:
        raise UnreadableError(str(error)) from None
    if _SOURCE_SET.search(url):
        raise UnreadableError("it is a list of an image's sizes, not an address")
    if scheme in ("javascript", "vbscript"):
        raise UnreadableError("it is a script, not an address")
    return url


def apply_types(
    specs: Iterable[FieldSpec], rows: Sequence[dict[str, Any]], origin: Origin, path: str = ""
) -> list[Reject]:
    """Convert one page's rows in place, and return what could not be read."""
    rejects: list[Reject] = []
    for spec in specs:
        if spec.kind is None and not spec.many:
            continue
        name = spec.name
        # A default is the user's own value, and stays as they wrote it.
        holders = [
            row
            for row in rows
            if row.get(name) is not None and name not in getattr(row, "unfilled", ())
        ]
        values = [_shaped(spec, row[name], path + name, rejects) for row in holders]
        if spec.kind == "object":
            members = [entry for value in values for entry in (value if spec.many else [value])]
            if objects := [member for member in members if isinstance(member, dict)]:
                rejects += apply_types(spec.children, objects, origin, f"{path}{name}.")
        elif spec.kind and not (
            spec.kind == "text" and all(isinstance(value, str) for value in values)
        ):
            values = Conversion(spec.kind, choices=spec.choices).apply(
                values, origin, path + name, rejects
            )
        for row, value in zip(holders, values, strict=True):
            if value is None and isinstance(row, Record) and not is_blank(row[name]):
                row.withhold(name)
            row[name] = value
    return rejects


def _shaped(spec: FieldSpec, value: Any, field: str, rejects: list[Reject]) -> Any:
    """Make a value a list or a single one, as the field is declared."""
    if isinstance(value, tuple | set):
        value = list(value)
    if spec.many:
        return as_list(value)
    if not isinstance(value, list):
        return value
    if len(value) > 1:
        rejects.append(Reject("value", "several values for a field that holds one", value, field))
    return value[0] if len(value) == 1 else None
