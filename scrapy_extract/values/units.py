"""Measures and lengths of time, and what they come to in other units."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.values import cldr
from scrapy_extract.values.amounts import MAX_DIGITS, NUMERAL, readings_of
from scrapy_extract.values.locales import UnreadableError, plain_digits

#: The sizes of CLDR's units, in metres, grams, square metres, litres and degrees Celsius.
_SIZES = {
    "length": {
        "millimeter": 0.001, "centimeter": 0.01, "meter": 1, "kilometer": 1000,
        "inch": 0.0254, "foot": 0.3048, "yard": 0.9144, "mile": 1609.344,
    },
    "mass": {
        "milligram": 0.001, "gram": 1, "kilogram": 1000, "tonne": 1e6,
        "ounce": 28.3495, "pound": 453.592, "stone": 6350.29,
    },
    "area": {
        "square-meter": 1, "square-kilometer": 1e6, "hectare": 1e4,
        "square-foot": 0.092903, "square-mile": 2_589_988, "acre": 4046.86,
    },
    "volume": {
        "milliliter": 0.001, "centiliter": 0.01, "deciliter": 0.1, "liter": 1,
        "teaspoon": 0.005, "tablespoon": 0.015, "cup": 0.24,
        "fluid-ounce": 0.0295735, "pint": 0.473176, "gallon": 3.78541,
    },
    "temperature": {"celsius": 1, "fahrenheit": 5 / 9},
}  # fmt: skip
_FREEZING_IN_FAHRENHEIT = 32
_MINUTES_IN = {
    "week": Fraction(7 * 24 * 60),
    "day": Fraction(24 * 60),
    "hour": Fraction(60),
    "minute": Fraction(1),
    "second": Fraction(1, 60),
}
_HOUR, _MINUTE = _MINUTES_IN["hour"], _MINUTES_IN["minute"]
#: Units that have no fixed length, and are known only to be refused.
_UNEVEN = ("month", "year")
_TIMES = (*_MINUTES_IN, *_UNEVEN)
_INFORMAL = {
    "foot": "'", "inch": '"', "pound": "lbs", "kilogram": "kgs",
    "square-meter": "m2 sqm qm mq", "square-foot": "ft2 sqft",
    "hour": "hrs 小時 時間", "minute": "mins mn 分", "second": "secs",
}  # fmt: skip
_AMOUNT = r"[0-9]{1,9}(?:[.,][0-9]{1,9})?"
_ISO = re.compile(
    rf"P(?=.)(?:0+Y)?(?:0+M)?(?:({_AMOUNT})W)?(?:({_AMOUNT})D)?"
    rf"(?:T(?=.)(?:({_AMOUNT})H)?(?:({_AMOUNT})M)?(?:({_AMOUNT})S)?)?",
    re.IGNORECASE,
)
_ON_A_CLOCK = re.compile(r"([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9]))?")
_QUANTITY = re.compile(
    r"(?:(?P<whole>[0-9]{1,9}) ?)??(?P<part>[¼½¾⅓⅔]|(?<![0-9])[1-3][/⁄][2-4])"
    r"|(?P<number>[0-9]{1,9}(?:[.,][0-9]{1,2})?|(?<!\S)\.[0-9]{1,2})(?![.,]?[0-9])"
)
_MAX_LENGTH = 300
_ALL_UNITS = (*(name for sizes in _SIZES.values() for name in sizes), *_TIMES)
_PLURALS = {f"{unit}s".replace("-", " "): unit for unit in _ALL_UNITS}
#: The units that a field's name may end in. A "year" and a "min" mean something else there.
_ENDINGS = _PLURALS | {word.replace("ter", "tre"): unit for word, unit in _PLURALS.items()} | {
    "mm": "millimeter", "cm": "centimeter", "m": "meter", "km": "kilometer",
    "inches": "inch", "ft": "foot", "feet": "foot", "yds": "yard",
    "mg": "milligram", "g": "gram", "kg": "kilogram", "oz": "ounce", "lb": "pound", "lbs": "pound",
    "ml": "milliliter", "cl": "centiliter", "l": "liter",
    "m 2": "square-meter", "sqm": "square-meter", "sq m": "square-meter",
    "km 2": "square-kilometer", "sq km": "square-kilometer",
    "ft 2": "square-foot", "sqft": "square-foot", "sq ft": "square-foot",
    "square feet": "square-foot", "hrs": "hour", "mins": "minute", "secs": "second", "yrs": "year",
}  # fmt: skip
#: A day of work or of study has fewer than 24 hours, so only these are converted.
_CONVERTED = ("hour", "minute", "second")
#: What parts one measure from the same in other units, as in "205 lb (93 kg)" and "4 oz / 113 g".
_ALTERNATIVES = re.compile(r"\((?=\d)|(?<=[^\d ]) ?/ ?(?=\d)")
_FIRST_NUMBER = re.compile(r"(\D*\d[\d.,\s]*)-?")


class Unit(NamedTuple):
    dimension: str
    size: float
    zero: float = 0


_UNITS = {
    name: Unit(dimension, size, _FREEZING_IN_FAHRENHEIT if name == "fahrenheit" else 0)
    for dimension, sizes in _SIZES.items()
    for name, size in sizes.items()
}


def units_in(text: str, language: str | None) -> set[Unit]:
    """Find the units that a field's name or description mentions."""
    return {_UNITS[name] for name in _measures(language).meanings_in(text)}


def measures_in(text: str, language: str | None, unit: Unit) -> Iterator[float]:
    """Yield what each measure in a text comes to in a unit.

    >>> [unit] = units_in("height_cm", "en")
    >>> [round(it) for it in measures_in("6 ft 2 in, 80 kg", "en", unit)]
    [183, 5, 188]
    """
    words = _measures(language)
    text, end, earlier = plain_digits(text), 0, list[float]()
    for number in NUMERAL.finditer(text):
        start = number.end() + text.startswith((" ", "-"), number.end())
        if len(number[0]) <= MAX_DIGITS and (name := words.pattern.match(text, start)):
            amounts = [
                (float(value) - own.zero) * own.size
                for own in map(_UNITS.__getitem__, words.meanings_of(name[0]))
                for value in set(readings_of(number[0]).values())
                if own.dimension == unit.dimension
            ]
            sums = [it + part for it in earlier for part in amounts if number.start() <= end + 1]
            yield from (it / unit.size + unit.zero for it in amounts + sums)
            end, earlier = name.end(), amounts


def split_unit(words: str) -> tuple[str, str]:
    """Part a field's name into what it measures and its unit, if it ends in one.

    >>> [split_unit(it) for it in ("weight in kg", "area sq ft", "model year", "pay per km")]
    [('weight', 'kilogram'), ('area', 'square-foot'), ('model year', ''), ('pay per km', '')]
    """
    parts = words.split()
    for count in (2, 1) if "per" not in parts else ():
        if unit := _ENDINGS.get(" ".join(parts[-count:])):
            return " ".join(parts[:-count]).removesuffix(" in") or words, unit
    return words, ""


def read_measure(text: str, unit: str, language: str | None) -> str | float:
    """Return the number that a text gives in a unit: with the words around it, or converted.

    >>> read_measure("205 lb (93 kg)", "kilogram", "en"), read_measure("90 min", "hour", "en")
    ('93', 1.5)
    """
    for place, part in enumerate(_ALTERNATIVES.split(plain_digits(text))):
        number, units, rest = _first_measure(part, language)
        # Words after a second measure make it another one, as in "2 lb (3 kg boxed)".
        if unit in units and not re.search(r"[^\W_]" if place else r"\d|^/", rest):
            return f"{number} {rest}".rstrip(" .)")
    long_times = _words_for(("week", "day"), cldr.with_english(language)).meanings_in(text)
    # A bare length of time is taken for minutes.
    has_a_unit = unit == "minute" or re.search(cldr.LETTER, text)
    if unit in _CONVERTED and has_a_unit and not long_times:
        return float(Fraction(read_minutes(text, language)).limit_denominator() / _MINUTES_IN[unit])
    raise UnreadableError(f"it is not one number of the unit '{unit}'")


def has_unit(text: str, language: str | None) -> bool:
    """Tell whether a unit follows a text's first number."""
    return bool(_first_measure(plain_digits(text), language)[1])


def names_unit(label: str, unit: str, language: str | None) -> bool:
    words = plain_digits(label).replace("_", " ")
    return unit in _unit_words(_ALL_UNITS, language).meanings_in(words)


def _first_measure(text: str, language: str | None) -> tuple[str, set[str], str]:
    """Return a text up to its first number's end, the units that may follow, and the rest."""
    number, vocabulary = _FIRST_NUMBER.match(text), _unit_words(_ALL_UNITS, language)
    if number and (word := vocabulary.pattern.match(text, number.end())):
        return number[1].strip(), vocabulary.meanings_of(word[0]), text[word.end() :].strip()
    return text, set(), ""


def _unit_words(units: tuple[str, ...], language: str | None) -> cldr.Vocabulary[str]:
    return _words_for(units, (*cldr.with_english(language), "en_GB", "root"))


def _measures(language: str | None) -> cldr.Vocabulary[str]:
    return _unit_words(tuple(_UNITS), language)


def read_minutes(value: object, language: str | None) -> int | float:
    """Read a length of time, in words or as ISO 8601.

    >>> [read_minutes(text, "en") for text in ("PT1H30M", "Prep: 1½ hrs", "1h05")]
    [90, 90, 65]
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise UnreadableError("it is no length of time")
    text = plain_digits(str(value))
    if len(text) > _MAX_LENGTH:
        raise UnreadableError("the text is too long to be a length of time")
    if iso := _ISO.fullmatch(text):
        parts = zip(iso.groups(), _MINUTES_IN.values(), strict=True)
        total = sum((_fraction(part) * unit for part, unit in parts if part), Fraction())
    elif re.fullmatch(r"[0-9]{1,9}(?:[.,][0-9]{1,2})?", text):
        total = _fraction(text)
    else:
        total = _in_words(text, language)
    return int(total) if total.denominator == 1 else float(total)


def time_unit_named(word: str, language: str | None) -> str | None:
    """Return the unit, such as "month", that a word stands for. An "m" may be several."""
    own = _words_for(_TIMES, cldr.with_english(language)).meanings_of(word)
    return min(own) if len(own) == 1 else None


def _fraction(text: str) -> Fraction:
    return Fraction(text.replace(",", ".").replace("⁄", "/"))


def _in_words(text: str, language: str | None) -> Fraction:
    if clock := _ON_A_CLOCK.search(text):
        return _on_a_clock(clock, language)
    matches = list(_QUANTITY.finditer(text))
    if (
        not matches
        or re.search("[0-9]", _QUANTITY.sub("", text))
        or re.match("[-<>]|PT?[0-9]", text)
    ):
        raise UnreadableError("it is no length of time")
    # "An hour and 10 minutes" and "Overnight + 10 min" begin with a part that has no number.
    label = text[: matches[0].start()].rpartition(":")[2]
    joining = _joining_words(language) - {""}
    is_second = any(cldr.word_key(it) in (*joining, "to", "or") for it in label.split()[1:][-1:])
    if is_second or _names_a_time(label, language):
        raise UnreadableError("a part of its length is in words")
    ends = [*(match.start() for match in matches[1:]), len(text)]
    total, larger = Fraction(), None
    for match, end in zip(matches, ends, strict=True):
        unit, rest = _unit_starting(text[match.end() : end], language)
        # Recipes spell a unit out for screen readers, and then abbreviate it.
        again, beyond = _unit_starting(rest, language)
        rest = beyond if unit and again == unit else rest
        if not unit and larger == _HOUR and not rest and len(match[0]) == 2:
            unit = _MINUTE
        is_joined = end == len(text) or cldr.word_key(rest).strip(",") in _joining_words(language)
        if not unit or not is_joined or (larger and _quantity(match) * unit >= larger):
            raise UnreadableError("it is a range, or holds more than a length of time")
        total, larger = total + _quantity(match) * unit, unit
    # "1 hour and a half", but "5 min read".
    following = re.match(rf"[ .,]*({cldr.LETTER}+|\+)", rest)
    if following and (larger != 1 or cldr.word_key(following[1]) in joining):
        raise UnreadableError("the words after it may add to its length")
    return total


def _names_a_time(text: str, language: str | None) -> bool:
    found = _words_for(_TIMES, cldr.with_english(language)).pattern.findall(text)
    return any(len(word) > 2 for word in found)


def _on_a_clock(clock: re.Match[str], language: str | None) -> Fraction:
    before, after = clock.string[: clock.start()], clock.string[clock.end() :]
    unit, rest = _unit_starting(after, language)
    unit = _HOUR if clock[3] and not after else unit
    if re.search("[0-9]", before + rest) or unit not in (_HOUR, _MINUTE):
        raise UnreadableError("it may be hours and minutes, or minutes and seconds")
    parts = (Fraction(int(part or 0), 60**place) for place, part in enumerate(clock.groups()))
    return sum(parts, Fraction()) * (_HOUR if clock[3] else unit)


def _quantity(match: re.Match[str]) -> Fraction:
    if match["number"]:
        return _fraction(match["number"])
    return int(match["whole"] or 0) + _fraction(unicodedata.normalize("NFKC", match["part"]))


def _unit_starting(text: str, language: str | None) -> tuple[Fraction | None, str]:
    """Return the minutes in the unit that a text begins with, and the rest of the text."""
    text = text.lstrip(" -") if re.match(f"-{cldr.LETTER}", text) else text.strip()
    for locales in (cldr.lineage(language), ("en",), None):
        words = _words_for(_TIMES, cldr.world() if locales is None else locales)
        if (match := words.pattern.match(text)) and (locales is not None or len(match[0]) > 1):
            own = words.meanings_of(match[0])
            # An "m" is a month in CLDR, and a minute to everybody else.
            own = own - set(_UNEVEN) if len(match[0]) == 1 and len(own) > 1 else own
            return _MINUTES_IN.get(min(own)) if len(own) == 1 else None, text[match.end() :]
    return None, text


@lru_cache(maxsize=128)
def _words_for(units: tuple[str, ...], locales: cldr.Locales) -> cldr.Vocabulary[str]:
    words = [(word, unit) for unit in units for word in _INFORMAL.get(unit, "").split()]
    for (name, _, form), pattern in cldr.entries(locales, "unit_patterns"):
        unit = name.partition("-")[2]
        if unit in units and form != "per" and pattern.startswith("{0}"):
            words.append((pattern.removeprefix("{0}"), unit))
    return cldr.Vocabulary(words)


@lru_cache(maxsize=64)
def _joining_words(language: str | None) -> set[str]:
    """Return the words for "and"."""
    patterns = cldr.entries(cldr.with_english(language), "list_patterns", "standard", "2")
    return {"", "&", "+", "plus", *(cldr.word_key(re.sub(r"\{.\}", "", it)) for _, it in patterns)}
