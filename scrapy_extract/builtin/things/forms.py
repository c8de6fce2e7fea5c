"""The forms that the values of well-known fields have, such as a phone number or a salary."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from stdnum import isbn

from scrapy_extract.builtin.beside import Shown
from scrapy_extract.builtin.names import BARE_NUMBER, DURATIONS, Name, is_among
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things.facts import Facts
from scrapy_extract.page.metadata import stated_currencies
from scrapy_extract.page.structure import site_of
from scrapy_extract.values.addresses import site_address
from scrapy_extract.values.lexicon import Concept, without
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.money import Money
from scrapy_extract.values.numbers import Number
from scrapy_extract.values.pay import PERIODS, Pay, read_pay, read_period
from scrapy_extract.values.ranges import DateRange, read_range
from scrapy_extract.values.scan import Moment, day_of, moments_in, scan_money, scan_numbers
from scrapy_extract.values.stock import read_bool
from scrapy_extract.values.units import read_minutes

#: Reads a value, or raises UnreadableError.
Form = Callable[[Shown, Region], Any]

_PHONE = re.compile(r"[+(]{0,2}\d(?:(?! / )[ ()./–-]{0,3}\d){6,14}(?![\d*])")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_HOST = re.compile(r"(?:https?://)?(?:[\w-]+\.)+[a-zA-Z]{2,}(?:/\S*)?")
_WEB_ADDRESS = re.compile(r"(?:https?:/)?/\S+")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_ISBN = re.compile(r"\d[\d -]{8,15}[\dxX]")
_AREA = re.compile(
    r"(?i)(?P<number>\d[\d.,]{0,15}(?: \d{3}){0,3}) ?"
    r"(?:(?P<m2>m[²2]|м[²2]|㎡|sq\.? ?m\b|square met|mq\b|qm\b|кв\. ?м|平)"
    r"|(?P<ft2>ft[²2]|sq\.? ?f|square f|sf\b))"
)
_LINES_OF_AN_ADDRESS, _LONGEST_DATE, _MOST_WORDS_ALONE = 5, 160, 5
_LONGEST_SMALL_WORD, _LONGEST_LATER_LINE = 2, 50
_WORD = re.compile(r"[^\W\d]{2}")
_CLOCK = re.compile(r"\d[:.h]\d\d|\d ?[ap]\.?m")
_CLOCK_NAMES = Name("time"), Name("start")
#: What a system writes for a date that it lacks.
_NO_DATES = (date(1970, 1, 1), date.min)
#: The words that may stand before a sum, and leave it what its label says.
_BEFORE_A_SUM = (Concept.FROM, Concept.UNTIL, Concept.OVER, Concept.PRICE, *PERIODS.values())
_REMOTE = re.compile(r"(?i)telecommute|(?:fully )?remote")
#: A street and its number, and then a town with a postal code: as in the US, the UK and Europe.
_POSTAL_FORMS = (
    r"\d+\w? [^\W\d].+, [A-Z]{2} \d{5}(?:-\d{4})?$",
    r"[^:]+, [^:]+ [A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$",
    rf"(?:\d+,? [^\d:]+|[^\d:]+ \d+\w?), (?!{_YEAR.pattern})\d{{4,5}} [^\W\da-z][^\d:]{{2,}}$",
)
#: What a text that has no label must begin with, to be taken for a field.
_TELLING = {
    "address": re.compile("|".join(_POSTAL_FORMS)),
    "area": _AREA,
    "email": _EMAIL,
    "phone": re.compile(rf"(?=[+(]){_PHONE.pattern}$"),
    "remote": re.compile(r"(?i)(?:fully )?remote$"),
    "website": re.compile(r"www\.\S+$"),
    "year": re.compile(rf"\(?{_YEAR.pattern}\)?$"),
}
_ON_SITE = re.compile(r"(?i)on.?site|in.?office")


def _one(pattern: re.Pattern[str], text: str, what: str) -> str:
    if match := pattern.search(text):
        return match[0]
    raise UnreadableError(f"it is no {what}")


def _link(value: Shown) -> str:
    """Return where a value leads, if its first text is a link."""
    boxes = () if value.element is None else (value.element, *value.element.iterancestors("a"))
    return next((box.get("href", "") for box in boxes if box.tag == "a"), "")


def phone(value: Shown, region: Region) -> str:
    link = _link(value)
    linked = link.removeprefix("tel:") if link.startswith("tel:") else ""
    # Two numbers in one line may be parted by nothing but their tags.
    first = "" if value.element is None else region.layout.nodes[value.position].text
    first = first if value.lines[0].startswith(first) else ""
    return _one(_PHONE, f"{first} | {value.lines[0]} | {linked}", "phone number")


def email(value: Shown, region: Region) -> str:
    return _one(_EMAIL, f"{value.lines[0]} {_link(value)}", "email address")


def website(value: Shown, region: Region) -> str:
    """Read the address of another site. The link comes first, as its text may be cut short."""
    written = value.lines[0] if _HOST.fullmatch(value.lines[0]) else ""
    for url in filter(None, (region.layout.absolute(_link(value)), written)):
        if site_of(url if "//" in url else f"//{url}") != site_of(region.page.url):
            return written if written and url.rstrip("/").endswith(written.rstrip("/")) else url
    raise UnreadableError("it is no address of another site")


def link(value: Shown, region: Region) -> str | None:
    """Read where a value leads. A name with no link has no address."""
    written = value.lines[0] if _WEB_ADDRESS.fullmatch(value.lines[0]) else ""
    is_a_host = _HOST.fullmatch(value.lines[0]) and value.lines[0].startswith("www.")
    target = _link(value) or (f"https://{value.lines[0]}" if is_a_host else written)
    url = "" if target.startswith("#") else region.layout.absolute(target)
    # A logo or a trail leads to the home page, whatever it is called.
    return url if url and site_address(url) != site_address(region.layout.absolute("/")) else None


def address(value: Shown, region: Region) -> str:
    lines = value.lines if value.element is not None else value.lines[:1]
    postal: list[str] = []
    for line in lines[:_LINES_OF_AN_ADDRESS]:
        if postal and len(line) > _LONGEST_LATER_LINE:
            break
        if ":" in line or _EMAIL.search(line) or _PHONE.fullmatch(line) or _HOST.fullmatch(line):
            break
        postal.append(line.partition(" | ")[0])
    if not re.search(r"[^\W\d]", text := ", ".join(postal)):
        raise UnreadableError("it is no address")
    return text


def book_number(value: Shown, region: Region) -> str:
    if isbn.is_valid(code := _one(_ISBN, value.lines[0], "ISBN")):
        return code
    raise UnreadableError("its check digit is wrong")


def count(value: Shown, region: Region) -> str:
    if value.lines[1:] or _WORD.search(value.lines[0]):
        raise UnreadableError("it is more than a number")
    return value.lines[0]


def year(value: Shown, region: Region) -> int:
    if len(years := set(_YEAR.findall(value.lines[0]))) != 1:
        raise UnreadableError("it holds no year, or several")
    return int(years.pop())


def minutes(value: Shown, region: Region) -> int | float:
    if not (length := read_minutes(value.lines[0], region.language)):
        raise UnreadableError("it takes no time")
    return length


def day(value: Shown, region: Region) -> Moment:
    if day_of(start := _range(value, region).start) in _NO_DATES:
        raise UnreadableError("it stands for no date")
    return start


def span(value: Shown, region: Region) -> DateRange:
    """Read when something takes place. A day's times may have a label of their own."""
    found = _range(value, region)
    if found.end or isinstance(found.start, datetime) or not (clock := region.shared(_clock)):
        return found
    with suppress(UnreadableError):
        return read_range(f"{found.start}, {clock}", region.language)
    return found


def _clock(region: Region) -> str | None:
    facts = (fact for name in _CLOCK_NAMES for fact in region.shared(Facts).named(name))
    texts = {it.value.lines[0] for it in facts if it.tie != "called_so"}
    clocks = [text for text in texts if _CLOCK.search(text) and not _YEAR.search(text)]
    return clocks[0] if len(clocks) == 1 else None


def _range(value: Shown, region: Region) -> DateRange:
    marked = None if value.element is None else value.element.get("datetime")
    text = marked or " ".join(value.lines[:2])
    known = () if _YEAR.search(text) else region.shared(_known_days)
    try:
        return read_range(text, region.language, known)
    except UnreadableError:
        if text == value.lines[0]:
            raise
        # The second line may have the time of day, or anything else.
        return read_range(value.lines[0], region.language, known)


def _known_days(region: Region) -> list[date | int]:
    """List the days near the title, and the years in it, which may settle a date with no year."""
    texts = (node.text for _, node in region.texts(_LONGEST_DATE))
    days = [day_of(own) for text in texts for own, _ in moments_in(text, region.language)]
    return [*days, *map(int, _YEAR.findall(f"{region.title} {region.page.url}"))]


def pay(value: Shown, region: Region) -> Pay:
    return read_pay(_sum(value, region), _language_of(value, region), region.shared(_money))


def price(value: Shown, region: Region) -> Decimal:
    if is_among("free", value.lines[0], region.language):
        return Decimal(0)
    return Number(_sum(value, region), _language_of(value, region)).read()


def _language_of(value: Shown, region: Region) -> str | None:
    # The metadata's numbers have a decimal point in any language.
    return "en" if value.element is None else region.language


def _sum(value: Shown, region: Region) -> str:
    """Return a text that opens with its sum. That of "Free, parking £3" is for something else."""
    text, language = value.lines[0], region.language
    if value.element is not None and (first := next(scan_numbers(text, language), None)):
        words = text[: first.span[0]].rpartition(":")[2]
        for concept in _BEFORE_A_SUM:
            words = without(concept, words, language)
        # What is left may be a word such as "de" or "ca".
        if len(words) > _LONGEST_SMALL_WORD:
            raise UnreadableError("other words stand before its sum")
    return text


def period(value: Shown, region: Region) -> str:
    return read_period(" ".join(value.lines[:2]), region.language)


def currency(value: Shown, region: Region) -> str:
    """Read a code, or the currency of the first sum in a text."""
    if re.fullmatch("[A-Z]{3}", text := value.lines[0]):
        return text
    first = next(scan_money(text, region.language), None)
    return region.shared(_money).code(first.written if first else text)


def _money(region: Region) -> Money:
    codes = stated_currencies(region.page.stated)
    return Money(region.page.url, region.page.origin.language, None, codes)


def area(value: Shown, region: Region) -> Decimal:
    match = _AREA.match(re.sub(r"^\D{1,8}", "", value.lines[0]))
    if not match and not BARE_NUMBER.fullmatch(value.lines[0]):
        raise UnreadableError("it is not in square metres or feet")
    return price(value._replace(lines=(match["number"],)) if match else value, region)


def area_unit(value: Shown, region: Region) -> str:
    if match := _AREA.search(value.lines[0]):
        return "m2" if match["m2"] else "ft2"
    raise UnreadableError("it names no unit of area")


def remote(value: Shown, region: Region) -> bool:
    if _REMOTE.fullmatch(value.lines[0]) or _ON_SITE.fullmatch(value.lines[0]):
        return bool(_REMOTE.fullmatch(value.lines[0]))
    return read_bool(value.lines[0], region.language)


def stands_alone(meaning: str, value: Shown, region: Region) -> bool:
    """Tell whether a text's form says what it is, with no label."""
    text = value.lines[0]
    if meaning in _TELLING:
        return bool(_TELLING[meaning].match(text))
    if not re.search(r"\d", text) or len(re.findall(r"[^\W\d]{3,}", text)) > _MOST_WORDS_ALONE:
        return False
    with suppress(UnreadableError):
        if meaning == "salary" and any(scan_money(text, region.language)):
            found = pay(value, region)
            return bool(found.period) or (None not in found[:2] and found.low != found.high)
        if meaning == "duration":
            return text[0].isdigit() and not text.isdigit() and bool(minutes(value, region))
        if meaning in ("date", "start", "published") and re.search(r"\d\d", text):
            # Two words before a date are its label.
            has_label = re.match(r"[^\W\d]{4,} [^\W\d]+ ?[^\W\d]* \d", text)
            return not has_label and bool(day(value, region))
    return False


#: The forms of texts, which a value must have whatever the field's type.
TEXT_FORMS: dict[str, Form] = {
    "phone": phone,
    "email": email,
    "website": website,
    "address": address,
    "isbn": book_number,
    "count": count,
    "link": link,
}
#: The forms of other values, each with the type of a field that declares none.
TYPED_FORMS: dict[str, tuple[Form, str]] = {
    **dict.fromkeys(("date", "end", "published", "updated", "valid_through"), (day, "datetime")),
    "start": (lambda value, region: span(value, region).start, "datetime"),
    **dict.fromkeys(DURATIONS, (minutes, "int")),
    "year": (year, "int"),
    **dict.fromkeys(("price", "regular_price", "list_price"), (price, "decimal")),
    "area": (area, "float"),
    "remote": (remote, "bool"),
}
