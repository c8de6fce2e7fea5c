"""The forms that the values of well-known fields have, such as a phone number or a salary."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from stdnum import isbn

from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things.beside import Shown
from scrapy_extract.page.metadata import stated_currencies
from scrapy_extract.page.structure import site_of
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.money import Money
from scrapy_extract.values.numbers import Number
from scrapy_extract.values.pay import Pay, read_pay, read_period
from scrapy_extract.values.ranges import DateRange, read_range
from scrapy_extract.values.scan import day_of, moments_in, scan_money
from scrapy_extract.values.units import read_minutes

#: Reads a value, or raises UnreadableError.
Form = Callable[[Shown, Region], Any]

_PHONE = re.compile(r"[+(]{0,2}\d(?:[ ()./–-]{0,3}\d){6,14}(?![\d*])")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_HOST = re.compile(r"(?:https?://)?(?:[\w-]+\.)+[a-zA-Z]{2,}(?:/\S*)?")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_ISBN = re.compile(r"\d[\d -]{8,15}[\dxX]")
_AREA = re.compile(
    r"(?i)(?P<number>\d[\d.,]*(?: \d{3})*) ?"
    r"(?:(?P<m2>m[²2]|м[²2]|㎡|sq\.? ?m\b|square met|mq\b|qm\b|кв\. ?м|平)"
    r"|(?P<ft2>ft[²2]|sq\.? ?f|square f|sf\b))"
)
_LINES_OF_AN_ADDRESS, _LONGEST_DATE = 5, 160
_REMOTE = re.compile(r"(?i)telecommute|(?:fully )?remote")
#: What a text that has no label must begin with, to be taken for a field.
_TELLING = {
    "area": _AREA,
    "email": _EMAIL,
    "phone": re.compile(rf"(?=[+(]){_PHONE.pattern}$"),
    "remote": re.compile(r"(?i)(?:fully )?remote$"),
    "website": re.compile(r"www\.\S+$"),
    "year": re.compile(rf"\(?{_YEAR.pattern}\)?$"),
}
_ON_SITE = re.compile(r"(?i)on.?site|in.?office")


def _one(pattern: re.Pattern[str], value: Shown, what: str) -> str:
    if match := pattern.search(value.lines[0]):
        return match[0]
    raise UnreadableError(f"it is no {what}")


def _link(value: Shown) -> str:
    """Return where a value leads, if its first text is a link."""
    boxes = () if value.element is None else (value.element, *value.element.iterancestors("a"))
    return next((box.get("href", "") for box in boxes if box.tag == "a"), "")


def phone(value: Shown, region: Region) -> str:
    linked = _link(value).removeprefix("tel:") if _link(value).startswith("tel:") else ""
    # Two numbers in one line may be parted by nothing but their tags.
    first = "" if value.element is None else region.layout.nodes[value.position].text
    first = first if value.lines[0].startswith(first) else ""
    return _one(_PHONE, Shown((f"{first} | {value.lines[0]} | {linked}",)), "phone number")


def email(value: Shown, region: Region) -> str:
    return _one(_EMAIL, Shown((f"{value.lines[0]} {_link(value)}",)), "email address")


def website(value: Shown, region: Region) -> str:
    """Read the address of another site. The link comes first, as its text may be cut short."""
    written = value.lines[0] if _HOST.fullmatch(value.lines[0]) else ""
    for url in filter(None, (region.layout.absolute(_link(value)), written)):
        if site_of(url if "//" in url else f"//{url}") != site_of(region.page.url):
            return written if written and url.rstrip("/").endswith(written.rstrip("/")) else url
    raise UnreadableError("it is no address of another site")


def address(value: Shown, region: Region) -> str:
    lines = value.lines if value.element is not None else value.lines[:1]
    postal: list[str] = []
    for line in lines[:_LINES_OF_AN_ADDRESS]:
        if ":" in line or _EMAIL.search(line) or _PHONE.fullmatch(line) or _HOST.fullmatch(line):
            break
        postal.append(line)
    if not re.search(r"[^\W\d]", text := ", ".join(postal)):
        raise UnreadableError("it is no address")
    return text


def book_number(value: Shown, region: Region) -> str:
    if isbn.is_valid(code := _one(_ISBN, value, "ISBN")):
        return code
    raise UnreadableError("its check digit is wrong")


def year(value: Shown, region: Region) -> int:
    if len(years := set(_YEAR.findall(value.lines[0]))) != 1:
        raise UnreadableError("it holds no year, or several")
    return int(years.pop())


def minutes(value: Shown, region: Region) -> int | float:
    if not (length := read_minutes(value.lines[0], region.language)):
        raise UnreadableError("it takes no time")
    return length


def dates(value: Shown, region: Region) -> DateRange:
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
    # The metadata's numbers have a decimal point in any language.
    language = "en" if value.element is None else region.language
    return read_pay(value.lines[0], language, region.shared(_money))


def price(value: Shown, region: Region) -> Decimal:
    return Number(value.lines[0], "en" if value.element is None else region.language).read()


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


def _measured(value: Shown) -> re.Match[str]:
    if match := _AREA.search(value.lines[0]):
        return match
    raise UnreadableError("it names no unit of area")


def area(value: Shown, region: Region) -> Decimal:
    match = _AREA.match(value.lines[0])
    return price(value._replace(lines=(match["number"],)) if match else value, region)


def area_unit(value: Shown, region: Region) -> str:
    return "m2" if _measured(value)["m2"] else "ft2"


def remote(value: Shown, region: Region) -> bool:
    if _REMOTE.fullmatch(value.lines[0]) or _ON_SITE.fullmatch(value.lines[0]):
        return bool(_REMOTE.fullmatch(value.lines[0]))
    raise UnreadableError("it does not say whether the work is remote")


def stands_alone(sort: str, value: Shown, region: Region) -> bool:
    """Tell whether a text's form says what it is, with no label."""
    text = value.lines[0]
    has_words = len(re.findall(r"[^\W\d]{3,}", text)) > _LINES_OF_AN_ADDRESS
    if sort == "salary":
        with suppress(UnreadableError):
            found = pay(value, region)
            is_pay = found.period or found.low != found.high
            return bool(is_pay) and not has_words and any(scan_money(text, region.language))
    if sort == "duration":
        return not text.isdigit() and text[0].isdigit() and not has_words
    if sort in ("date", "start", "published"):
        is_short = not has_words and re.search(r"\d\d", text)
        return bool(is_short) and not re.match(r"[^\W\d]{4,} [^\W\d]+ ?[^\W\d]* \d", text)
    return sort in _TELLING and bool(_TELLING[sort].match(text))


#: The forms of texts, which a value must have whatever the field's type.
TEXT_FORMS: dict[str, Form] = {
    "phone": phone,
    "email": email,
    "website": website,
    "address": address,
    "isbn": book_number,
}
#: The forms of other values, each with the type of a field that declares none.
TYPED_FORMS: dict[str, tuple[Form, str]] = {
    **dict.fromkeys(
        ("date", "start", "end", "published", "updated", "valid_through"),
        (lambda value, region: dates(value, region).start, "datetime"),
    ),
    **dict.fromkeys(("duration", "prep_time", "cook_time", "total_time"), (minutes, "int")),
    "year": (year, "int"),
    "price": (price, "decimal"),
    "area": (area, "float"),
    "remote": (remote, "bool"),
}
