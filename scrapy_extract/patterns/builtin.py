"""The 21 built-in patterns.

Each is linear: it may start only at the edge of a word, and its repeats are bounded or
cannot overlap.
"""

import re
from collections.abc import Callable, Iterator
from enum import IntFlag, auto
from functools import cache
from typing import NamedTuple

from scrapy_extract.patterns import checks


class Pattern(IntFlag):
    """The built-in patterns, to be combined with ``|``."""

    EMAIL = auto()
    PHONE_INTL = auto()
    PHONE_US = auto()
    URL = auto()
    IPV4 = auto()
    IPV6 = auto()
    UUID = auto()
    CURRENCY = auto()
    PERCENTAGE = auto()
    NUMBER = auto()
    DATE_ISO = auto()
    DATE_US = auto()
    TIME_24H = auto()
    POSTAL_US = auto()
    POSTAL_UK = auto()
    HTML_COLOR_HEX = auto()
    TWITTER_HANDLE = auto()
    HASHTAG = auto()
    MAC_ADDR = auto()
    IBAN = auto()
    CREDIT_CARD = auto()
    ALL = (1 << 21) - 1


class _Builtin(NamedTuple):
    #: A cheap search that any line with a match also passes.
    hint: str
    pattern: str
    check: Callable[[re.Match[str]], str | None] | None = None


# These scripts put no space around a foreign word, so their letters are an edge.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"[^\W{_UNSPACED}]"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
_START = rf"(?<!{_WORD})"
_END = rf"(?!{_WORD})"
# Figures joined to others are part of a date, a version, a time or a code.
_FIGURE_START = rf"{_START}(?<!\d[-.,:/'])(?<!{_WORD}-)"
_FIGURE_END = rf"{_END}(?![-.,:/']\d)"
_AMOUNT = (
    r"(?:\d{1,3}(?:(?:,\d{2}){0,3}(?:,\d{3}){1,8}(?:\.\d+)?|(?:\.\d{3}){1,8}(?:,\d+)?)"
    r"|\d+(?:[.,]\d+)?)(?![.,]?\d)"
)
_SPACED_AMOUNT = rf"(?:\d{{1,3}}(?:[ '’]\d{{3}}){{1,4}}(?:[.,]\d{{1,2}})?(?![.,]?\d)|{_AMOUNT})"
_SIGN = rf"(?:(?<!%){_START}[-−+])?"
_SYMBOL = "[$¢-¥₠-⃀฿￥]"
_CODE = (
    "(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN"
    "|SEK|NOK|DKK|PLN|CZK|HUF|RUB|ZAR|SGD|HKD|KRW|AED)"
)
_SCALE = r"(?:(?:[kKmMB]|bn| (?i:[mb]illion|trillion))\b|\^\d\d)?"
_HEX = "[0-9A-Fa-f]"
_LABEL = rf"{_WORD}(?:{_WORD}|-){{0,62}}"

_BUILTINS = {
    "email": _Builtin(
        "@",
        rf"{_START}(?<![.%+-](?<={_WORD}.))(?<!{_WORD}')(?<!//){_WORD}(?:{_WORD}|[.%+'-]){{0,63}}@(?:{_LABEL}\.){{1,8}}(?:xn--[a-z0-9-]+|{_LETTER}{{2,24}}){_END}",
        checks.email,
    ),
    "phone_intl": _Builtin(
        r"\+\d",
        rf"(?:\((?=\+\d{{1,3}}\)))?\+(?<!{_WORD}\+)[1-9](?:(?:\)? ?\("
        rf"|\)?[ ./-]?)[0-9]){{6,16}}{_END}",
        checks.phone_intl,
    ),
    "phone_us": _Builtin(
        r"\d{4}",
        rf"(?=[+(1-9]){_FIGURE_START}(?<!\+)(?:\+?1[ .-]?)?(?:\([2-9]\d\d\)[ -]?"
        rf"|[2-9]\d\d[ ./-]?)[2-9]\d\d[ .-]?\d{{4}}(?:{_END}|(?=x\d))(?![-.]\d)",
        checks.phone_us,
    ),
    "url": _Builtin(
        r"://|[wW]\.",
        rf"(?=[hfwHFW]){_START}(?i:(?:https?|ftp)://|(?<![@./])www\.)[\w\[](?:(?![,;]https?://)[^\s<>\"`|\\^“”‘’«»…—\u3000-\u303f\uff00-\uffef{_UNSPACED}])*"
        rf"(?:(?<=[/=])[{_UNSPACED}]+[!#-;=?-\[\]_a-~]*){{0,9}}",
        checks.url,
    ),
    "ipv4": _Builtin(
        r"\.\d+\.\d",
        rf"(?=\d){_START}(?<!{_WORD}\.)(?:[0-9]{{1,3}}\.){{3}}[0-9]{{1,3}}{_END}(?!\.\d)",
        checks.ipv4,
    ),
    "ipv6": _Builtin(
        r"::|:\w+:\w+:",
        rf"(?=[0-9A-Fa-f:]){_START}(?<![0-9A-Fa-f:.]:)(?<!:(?=:))(?:{_HEX}{{0,4}}:){{2,8}}(?:[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|{_HEX}{{0,4}}){_END}(?![:.]\w)",
        checks.ipv6,
    ),
    "uuid": _Builtin(
        rf"-{_HEX}{{4}}-",
        rf"(?<![^\W_{_UNSPACED}]){_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}(?![^\W_{_UNSPACED}])",
    ),
    "currency": _Builtin(
        rf"{_SYMBOL}|[A-Z]{{3}}|zł|Kč|kr|[円元]",
        rf"{_SIGN}(?:(?:(?:{_START}(?:(?:US|CA|AU|NZ|HK|MX|NT|C) ?|[RAS]))?\$"
        rf"|{_SYMBOL}) ?-?(?:\d{{1,3}}(?: \d{{3}})+[.,]\d\d|{_AMOUNT}|\.\d\d(?!\d)){_SCALE}"
        rf"|{_START}{_CODE} ?{_SPACED_AMOUNT}{_SCALE}"
        rf"|(?=\d){_START}(?<!\d[.,:/]){_SPACED_AMOUNT}(?:,-)? ?(?:{_SYMBOL}(?!\d"
        rf"|(?<= [$£]) \d)|(?:{_CODE}(?! ?\d)|zł|Kč|kr){_END}|[円元]))",
    ),
    "percentage": _Builtin(
        "[%％٪]",
        rf"{_SIGN}{_START}(?<![\d%][.,])(?<!%)(?:{_AMOUNT}|\.\d+) ?[%％٪](?![0-9A-F]{{2}})",
    ),
    "number": _Builtin(
        r"\d", rf"(?=[-−+\d]){_SIGN}{_FIGURE_START}(?<!\.(?<=[\s\w].)){_AMOUNT}{_FIGURE_END}"
    ),
    "date_iso": _Builtin(
        r"-\d\d-",
        rf"{_START}(?<!\d[-.])(?P<year>[12]\d{{3}})-(?P<month>\d\d)-(?P<day>\d\d)(?:(?=T\d)|{_END})(?!-\d)",
        checks.calendar_date,
    ),
    "date_us": _Builtin(
        r"/\d\d?/",
        rf"{_START}(?<!{_WORD}[/.])(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>[12]\d{{3}}|\d\d){_END}(?!/\d)",
        checks.calendar_date,
    ),
    "time_24h": _Builtin(
        r":[0-5]\d",
        rf"(?=\d)(?:(?<=\dT)|{_START}(?<!{_WORD}[:.](?<={_HEX}.))(?<!\d\d:\d\d:\d\d[-+])(?<!\+))(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?"
        rf"(?:(?=[Zh]\b)|{_END})(?!:\w|-[A-Za-z]|(?i: ?[ap]\.?m\b))",
    ),
    "postal_us": _Builtin(
        r"\d{5}", rf"(?=\d){_FIGURE_START}[0-9]{{5}}(?:-[0-9]{{4}})?{_FIGURE_END}", checks.postal_us
    ),
    "postal_uk": _Builtin(
        r"\d[A-Z]{2}",
        rf"{_START}(?<![-/])(?:GIR ?0AA|[A-PR-UWYZ](?:[A-HK-Y]\d[\dABEHMNPRV-Y]?"
        rf"|\d[\dA-HJKPS-UW]?) ?\d[ABD-HJLNP-UW-Z]{{2}}){_END}(?!-\w)",
    ),
    "html_color_hex": _Builtin(
        "#",
        rf"#(?<![\w&/#]#(?<![{_UNSPACED}]#))(?:{_HEX}{{8}}|{_HEX}{{6}}|{_HEX}{{3,4}}){_END}(?![-.,]\d)",
        checks.color,
    ),
    "twitter_handle": _Builtin(
        "@", rf"@(?<!{_WORD}@)(?<![/@]@)(?!\d+\b)[A-Za-z0-9_]{{1,15}}{_END}(?!@|[-.](?-i:[a-z0-9]))"
    ),
    "hashtag": _Builtin(
        "#", rf"#(?<!{_WORD}#)(?<![&/#]#)[\w{_MARKS}]{{2,139}}(?![\w#]|-\d)", checks.hashtag
    ),
    "mac_addr": _Builtin(
        rf"[-:]{_HEX}{{2}}[-:]{_HEX}{{2}}[-:]|\.{_HEX}{{4}}\.",
        rf"{_START}(?<!\b{_HEX}{{2}}[-:])(?:{_HEX}{{2}}([-:]){_HEX}{{2}}(?:\1{_HEX}{{2}}){{4}}|{_HEX}{{4}}(?:\.{_HEX}{{4}}){{2}}){_END}(?![-:.]{_HEX}{{2}})",
    ),
    "iban": _Builtin(
        r"[A-Z]{2}\d\d",
        rf"{_START}[A-Z]{{2}}[0-9]{{2}}(?:[A-Z0-9]{{11,30}}"
        rf"|(?: [A-Z0-9]{{4}}){{2,7}}(?: [A-Z0-9]{{1,3}})?){_END}",
        checks.iban,
    ),
    "credit_card": _Builtin(
        r"\d{4}",
        rf"(?=[2-6]){_FIGURE_START}(?:[0-9]{{13,19}}"
        rf"|[0-9]{{4}}([ -])(?:[0-9]{{6}}\1[0-9]{{4,5}}"
        rf"|[0-9]{{4}}\1[0-9]{{4}}\1[0-9]{{4}}(?:\1[0-9]{{3}})?)){_END}(?![-.]\d)",
        checks.credit_card,
    ),
}

NAMES = tuple(_BUILTINS)


@cache
def _compiled(name: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(_BUILTINS[name].hint), re.compile(_BUILTINS[name].pattern)


def find(name: str, text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the value of each real match of a built-in pattern."""
    hint, pattern = _compiled(name)
    check = _BUILTINS[name].check
    end = 0
    # The hint skips, at C speed, the many lines that cannot match.
    while clue := hint.search(text, end):
        start = text.rfind("\n", 0, clue.start()) + 1
        end = text.find("\n", clue.end())
        end = len(text) if end < 0 else end
        while match := pattern.search(text, start, end):
            value = check(match) if check else match[0]
            # A check may keep only the beginning, and the rest may hold another match.
            start = match.start() + len(value or match[0])
            if value:
                yield match.start(), value
