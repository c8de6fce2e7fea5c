"""Checks on what a pattern matched. Each returns the part that is real, or None."""

import ipaddress
import re
from collections.abc import Callable
from datetime import date
from functools import cache
from urllib.parse import urlsplit

Match = re.Match[str]

_PHONE_KINDS = (
    "fixed_line",
    "mobile",
    "toll_free",
    "premium_rate",
    "shared_cost",
    "personal_number",
    "voip",
    "pager",
    "uan",
    "voicemail",
)
_STATES = """AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE
    NV NH NJ NM NY NC ND OH OK OR PA RI SC SD TN TX UT VT VA WA WV WI WY PR GU VI AS MP
    AA AE AP Alabama Alaska Arizona Arkansas California Colorado Connecticut Delaware
    Florida Georgia Hawaii Idaho Illinois Indiana Iowa Kansas Kentucky Louisiana Maine
    Maryland Massachusetts Michigan Minnesota Mississippi Missouri Montana Nebraska
    Nevada Hampshire Jersey Mexico York Carolina Dakota Ohio Oklahoma Oregon
    Pennsylvania Island Tennessee Texas Utah Vermont Virginia Washington Wisconsin
    Wyoming"""
_ZIP_LEADS = frozenset(_STATES.split()) - {"ID"}
_COLOR_WORD = re.compile(r"colou?r|background|fill|stroke|hex|border", re.IGNORECASE)
_NUMBERED_THING = re.compile(
    r"(?:order|item|issue|ticket|invoice|case|bar|part|model|sku|job|id|no|ref)\W*$", re.IGNORECASE
)
_PHONE_WORD = re.compile(r"(?:phone|tel|call|fax|mobile|cell)\b\D*$", re.IGNORECASE)
_VERSION_WORD = re.compile(r"(?:version|ver|build|release|section|§)\W*$", re.IGNORECASE)
_CARD_PREFIX = re.compile(r"(?:4|5[0-8]|2[2-7]|6|35)\d{14,18}|3[47]\d{13}|3[0689]\d{12,17}|4\d{12}")


def _before(match: Match, length: int = 24) -> str:
    return match.string[max(match.start() - length, 0) : match.start()]


def _passes(test: Callable[..., object], *arguments: object) -> bool:
    try:
        test(*arguments)
    except ValueError:
        return False
    return True


@cache
def _top_level_domains() -> frozenset[str]:
    from tldextract import TLDExtract

    # The list that ships with the package: no download.
    public = TLDExtract(suffix_list_urls=(), cache_dir=None).tlds
    return frozenset(
        {suffix.rpartition(".")[2] for suffix in public} | {"example", "test", "local", "internal"}
    )


def email(match: Match) -> str | None:
    """A known top-level domain tells an address from "logo@2x.png"."""
    address = match[0]
    head, _, last = address.rpartition(".")
    # "desk@shop.com.Call us" is a sentence that lost its space.
    if (
        last.istitle()
        and "." in head.partition("@")[2]
        and head.rpartition(".")[2] in _top_level_domains()
    ):
        return head
    is_known = last.lower() in _top_level_domains() or last.startswith("xn--")
    return address if is_known and ".." not in address and ".@" not in address else None


def url(match: Match) -> str | None:
    text = match[0]
    spare = {
        closing: text.count(closing) - text.count(opening)
        for opening, closing in ("()", "[]", "{}")
    }
    end = len(text)
    while text[end - 1] in ".,;:!?'*" or spare.get(text[end - 1], 0) > 0:
        end -= 1
        spare[text[end]] = spare.get(text[end], 0) - 1
    text = text[:end]
    try:
        host = urlsplit(text if "://" in text else f"//{text}").hostname or ""
    except ValueError:
        return None
    is_host = host == "localhost" or ":" in host or re.fullmatch(r"[\w-]+(?:\.[\w-]+)+", host)
    if not is_host or (
        "://" not in text
        and (host.count(".") < 2 or host.rpartition(".")[2] not in _top_level_domains())
    ):
        return None
    return text


@cache
def _national_numbers(country_code: int) -> re.Pattern[str] | None:
    """Join phonenumbers' own patterns: its parser is too slow for a page full of numbers."""
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

    patterns = [
        description.national_number_pattern
        for region in COUNTRY_CODE_TO_REGION_CODE.get(country_code, ())
        for kind in _PHONE_KINDS
        if (
            description := getattr(
                PhoneMetadata.metadata_for_region_or_calling_code(country_code, region), kind
            )
        )
        and description.national_number_pattern
    ]
    return re.compile("|".join(dict.fromkeys(patterns))) if patterns else None


def _is_phone(digits: str) -> bool:
    for length in (1, 2, 3):
        if len(digits) > 6 and (pattern := _national_numbers(int(digits[:length]))):
            return bool(pattern.fullmatch(digits[length:]))
    return False


def phone_intl(match: Match) -> str | None:
    """Take the longest valid number, as other figures may follow it after a space."""
    words = match[0].split(" ")
    digits = [re.sub(r"\(0\)|\D", "", word) for word in words]
    for count in range(len(words), 0, -1):
        if _is_phone("".join(digits[:count])) and words[count - 1][-1].isdigit():
            return " ".join(words[:count])
    return None


def phone_us(match: Match) -> str | None:
    # Ten bare digits are more often an ISBN or an id.
    if match[0].isdigit() and not _PHONE_WORD.search(_before(match)):
        return None
    if re.search(r"\+(?!1\b)\d{1,3}[ .-]?$", _before(match, 5)):
        return None
    return match[0] if _is_phone("1" + re.sub(r"\D", "", match[0])[-10:]) else None


def ipv4(match: Match) -> str | None:
    return (
        match[0]
        if _passes(ipaddress.IPv4Address, match[0]) and not _VERSION_WORD.search(_before(match))
        else None
    )


def ipv6(match: Match) -> str | None:
    text = match[0] if match[0].endswith("::") else match[0].rstrip(":")
    # Without a digit it is more likely code, such as "Face::add".
    is_likely = ("::" in text or text.count(":") >= 6) and any(map(str.isdigit, text))
    return text if is_likely and _passes(ipaddress.IPv6Address, text) else None


def calendar_date(match: Match) -> str | None:
    year = int(match["year"]) + 2000 * (len(match["year"]) == 2)
    return match[0] if _passes(date, year, int(match["month"]), int(match["day"])) else None


def postal_us(match: Match) -> str | None:
    """Five digits could be anything, so a state or the word ZIP must lead them."""
    before = _before(match)
    words = before.replace(".", "").replace(",", " ").split()
    is_led = (words and words[-1] in _ZIP_LEADS) or re.search(
        r", ID $|(?i:(?:zip|post(?:al)?)[ -]?(?:code)?(?: is)?\W*$)", before
    )
    return match[0] if is_led or ("-" in match[0] and not _NUMBERED_THING.search(before)) else None


def color(match: Match) -> str | None:
    """ "#123" and "order #100234" are numbers, unless the words before say otherwise."""
    digits, before = match[0][1:], _before(match)
    if _COLOR_WORD.search(before):
        return match[0]
    if len(digits) in (4, 8) and (digits.isdigit() or digits.isalpha()):
        return None
    # Colours in figures alone are mostly greys, or doubled like #336699.
    is_number = digits.isdigit() and not re.fullmatch(
        r"(..?)\1\1|(?:(.)\2){3}|(?:..)*00(?:..)*00(?:..)*", digits
    )
    return None if is_number or _NUMBERED_THING.search(before) else match[0]


def hashtag(match: Match) -> str | None:
    tag = match[0][1:]
    is_color = len(tag) in (3, 6, 8) and re.fullmatch(
        r"(?=.*\d|(.)\1+$)[0-9a-f]+", tag, re.IGNORECASE
    )
    is_code = tag[0].isdigit() and sum(map(str.isalpha, tag)) < 3
    return match[0] if any(map(str.isalpha, tag)) and not is_color and not is_code else None


def iban(match: Match) -> str | None:
    from stdnum import iban
    from stdnum.iso7064 import mod_97_10

    groups = match[0].split(" ")
    # A word in capitals may follow, and look like one more group.
    for count in range(len(groups), max(len(groups) - 3, 0), -1):
        compact = "".join(groups[:count])
        if (
            len(compact) >= 15
            and mod_97_10.is_valid(compact[4:] + compact[:4])
            and iban.is_valid(compact, check_country=False)
        ):
            return " ".join(groups[:count])
    return None


def credit_card(match: Match) -> str | None:
    from stdnum import luhn

    # The security code may follow, and look like one more group.
    for text in (match[0], match[0][:19]) if len(match[0]) > 19 else (match[0],):
        digits = re.sub(r"\D", "", text)
        if _CARD_PREFIX.fullmatch(digits) and luhn.is_valid(digits):
            return text
    return None
