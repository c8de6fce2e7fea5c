"""Currencies: the marks that pages write for them, and the ISO 4217 code that a text means."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlsplit

from scrapy_extract.values import cldr
from scrapy_extract.values.locales import UnreadableError, find_locale, plain_digits, territory_of

#: A pattern for every currency sign.
SIGN = "[$¢-¥֏؋৲৳૱௹฿៛₠-⃀﷼￠￡￥￦]"

#: Marks that shops write, and that CLDR has only as variants which babel leaves out.
_INFORMAL = {
    "AED": "Dh Dhs", "BDT": "Tk টকা", "BHD": "BD", "BYN": "руб р", "CAD": "C$ CDN CDN$",
    "CHF": "Fr SFr", "CNY": "元 RMB", "DEM": "DM", "DKK": "Kr Dkr", "EGP": "LE E£", "HUF": "Ft",
    "HRK": "Kn", "INR": "Rs रु रू र", "IRR": "﷼", "IRT": "تومان Toman", "ISK": "Kr Ikr", "JOD": "JD",
    "KES": "KSh", "KWD": "KD", "KZT": "тг тңг", "MAD": "Dh DH Dhs", "MXN": "Mex$", "NOK": "Kr Nkr",
    "NPR": "Rs NRs रु रू", "OMR": "RO", "PKR": "Rs", "QAR": "QR", "RSD": "din дин",
    "RUB": "руб р Р", "SAR": "SR", "SEK": "Kr Skr", "SGD": "S$", "TRY": "TL", "TWD": "元 NT$ NTD",
    "UAH": "грн", "USD": "U$S U$D dlls", "VND": "đ Đ VNĐ", "XAF": "CFA", "XOF": "CFA FCFA",
}  # fmt: skip
_LONGEST_MARK = 44
#: Codes that are likelier to be words.
_WORDS = ("ALL", "CUP", "TOP")
#: The year since which a currency must have been in use for its code to count.
_IN_USE_SINCE = 2015

_SIGN = re.compile(rf"[A-Z]{{0,2}}{SIGN}")
# With no sign, a short word counts only if it and the number are the whole text.
_WORD = re.compile(r"([^\W\d_]{1,4}\.?) ?\d[\d.,' ]*|\d[\d.,' -]*([^\W\d_]{1,4}\.?)")
_STEM = 4
_AFTER_NUMBER = re.compile(rf"(?:(?<=\d)|(?<=\d ))(?:%|[^\W\d_]{{1,{_STEM}}})")
_LETTER = re.compile(cldr.LETTER)
#: A word, or any other character. Scripts without spaces may part after each letter.
_TOKEN = re.compile(rf"(?:(?!{cldr.UNSPACED}){cldr.LETTER})+|\S")
#: Spaces and points are left out of a mark's key, yet the words of "3x of" are not the code XOF.
_NO_MARK = re.compile(rf"^[ .]| $|{SIGN}\.$|^(?:[a-z] [a-z]{{2}}|[a-z]{{2}} [a-z])$")
_ONWARD, _BACKWARD = 1, -1
_PART_OF_A_DOLLAR = re.compile(r"[A-Z]{2,3}|\$")

_AMOUNT = re.compile(r"[-(]? ?[0-9](?:[0-9.,' ٫٬^]*[0-9])?(?:[.,:]?-+)?")
_SIGNED = re.compile(rf"[A-Za-z]*{SIGN}")
_WORD_AFTER = re.compile(rf"[0-9][ (]*((?:{cldr.LETTER}|\.(?=[A-Z]))+)")
_MAX_LENGTH = 1000
#: Countries whose domains are sold to all the world.
_VANITY_DOMAINS = frozenset("AC AI AM CC CO FM GG IO LA LY ME NU SH SO TK TO TV WS".split())


class Habits(NamedTuple):
    """How a currency's own countries write a sum."""

    decimal_marks: frozenset[str]
    minor_digits: frozenset[int]


@cache
def users() -> dict[str, list[str]]:
    """Map each currency in use to its territories."""
    found = defaultdict(list)
    for territory, currencies in cldr.table("territory_currencies").items():
        for code, _, end, is_tender in currencies:
            if is_tender and (not end or end[0] >= _IN_USE_SINCE):
                found[code].append(territory)
    return dict(found)


def used_in(territory: str | None) -> set[str]:
    currencies = cldr.table("territory_currencies").get(territory, ())
    return {code for code, _, end, is_tender in currencies if is_tender and not end}


def home_locales(code: str, *, regional: bool = False) -> Iterator[cldr.Locales]:
    """Yield the lineage of each locale in a currency's own country, which its code begins with."""
    territories = users().get(code, [])
    is_national = code[:2] in territories and cldr.languages_of(code[:2])
    for territory in [code[:2]] if is_national else territories:
        for language in cldr.languages_of(territory, regional=regional):
            yield cldr.lineage(f"{language}_{territory}")


def _key(mark: str) -> str:
    mark = re.sub("[ .\u200e\u200f]", "", unicodedata.normalize("NFKC", mark))
    # "Ft" is money, and "ft" a length.
    return mark if (len(mark) < 3 and mark.isascii()) or mark in _WORDS else mark.casefold()


@cache
def _world_marks() -> dict[str, set[str]]:
    homes = cldr.grouped(
        (name, code) for code in users() for name in chain(("en_001", "en"), *home_locales(code))
    )
    marks = [(mark, code) for code, own in _INFORMAL.items() for mark in own.split()]
    marks += ((code, code) for code in users())
    marks += (it for name, codes in homes.items() for it in _marks_in(name, codes))
    return cldr.grouped((_key(mark), code) for mark, code in marks)


@lru_cache(maxsize=64)
def _own_marks(language: str | None) -> dict[str, set[str]]:
    marks = (it for name in cldr.lineage(language) for it in _marks_in(name, users()))
    return cldr.grouped((_key(mark), code) for mark, code in marks)


def _marks_in(locale: str, codes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield a locale's symbols and names for these currencies, and the noun in each name."""
    dollars = (cldr.first([locale], "currency_names", code) or "" for code in ("USD", "AUD"))
    noun = 0 if len({name.split(" ")[0] for name in dollars}) == 1 else -1
    for kind in ("currency_symbols", "currency_names", "currency_names_plural"):
        for (code, *_), text in cldr.entries([locale], kind):
            if code in codes:
                yield text, code
                word = re.split("[ -]", re.sub(r" ?\(.*", "", text))[noun]
                if kind != "currency_symbols" and (len(word) > 2 or cldr.is_unspaced(word)):
                    yield word, code


def codes_of(mark: str, language: str | None = None) -> set[str]:
    """Return the currencies that a mark may stand for.

    >>> sorted(codes_of("zł")), sorted(codes_of("CAN$")), codes_of("OUT")
    (['PLN'], ['CAD'], set())
    """
    codes = _world_marks().get(_key(mark), set()) | _own_marks(language).get(_key(mark), set())
    if not codes and (dollar := re.fullmatch(r"([A-Z]{2,3}) ?\$|\$ ?([A-Z]{2,3})", mark)):
        # "CAN$", "AU $" and "$ CLP" begin as their country's code does.
        country = (dollar[1] or dollar[2])[:2]
        return {code for code in _world_marks()["$"] if code[:2] == country}
    return codes


def is_doubtful(mark: str) -> bool:
    """Tell whether a mark is as likely to be a word, a size or a unit."""
    key = _key(mark)
    return key in _WORDS or (len(key) == 1 and key.isalpha() and key.isascii())


def mark_starting(text: str, language: str | None) -> str:
    """Return the whole currency mark that a text begins with, or an empty text."""
    return _mark_at_edge(text[: _LONGEST_MARK + 1], language, _ONWARD)


def mark_ending(text: str, language: str | None) -> str:
    """Return the whole currency mark that a text ends with, or an empty text."""
    return _mark_at_edge(text[-_LONGEST_MARK - 1 :], language, _BACKWARD)


@lru_cache(maxsize=16384)
def _mark_at_edge(text: str, language: str | None, step: int) -> str:
    """Take in word after word from one end of a text, while that may still give a mark."""
    mark = ""
    for token in _TOKEN.finditer(text[::step]):
        piece = text[: token.end()] if step == _ONWARD else text[-token.end() :]
        mark = piece if _is_mark(piece, language) else mark
        # A bare sign needs no table, and gathering the world's marks takes a while.
        if _LETTER.search(piece) and not _PART_OF_A_DOLLAR.fullmatch(piece):
            key, keys = _key(piece).casefold()[::step], _sorted_keys(language, step)
            place = bisect_left(keys, key)
            if not any(it.startswith(key) for it in keys[place : place + 1]):
                break
    return mark


def _is_mark(piece: str, language: str | None) -> bool:
    if not _LETTER.search(piece):
        return bool(re.fullmatch(SIGN, piece))
    return not _NO_MARK.search(piece) and bool(codes_of(piece, language))


@lru_cache(maxsize=64)
def _sorted_keys(language: str | None, step: int) -> list[str]:
    return sorted(key.casefold()[::step] for key in (*_world_marks(), *_own_marks(language)))


@lru_cache(maxsize=256)
def likeliest(mark: str, language: str | None) -> frozenset[str]:
    """Narrow a mark's currencies to the page's own, or else to the one that the world means."""
    codes = codes_of(mark, language)
    local = codes & used_in(territory_of(language))
    symbols = cldr.entries(["en"], "currency_symbols")
    return frozenset(local or {code for (code,), it in symbols if it == _key(mark)} or codes)


@lru_cache(maxsize=256)
def habits_of(codes: frozenset[str], *, mark_leads: bool) -> Habits:
    """Of a currency's homes, those count that put its mark on the same side, if any do."""
    from babel.numbers import get_currency_precision

    homes = {home for code in codes for home in home_locales(code, regional=True)}
    patterns = {home: cldr.first(home, "currency_formats", "standard") for home in homes}
    alike = [it for it in homes if bool(re.match("[^#0]*¤", patterns[it])) == mark_leads]
    marks = (cldr.first(home, "number_symbols", "latn", "decimal") for home in alike or homes)
    return Habits(
        frozenset("," if mark == "," else "." for mark in marks),
        frozenset(map(get_currency_precision, codes)),
    )


@lru_cache(maxsize=256)
def marks_of(code: str) -> frozenset[str]:
    """Return the marks of an ISO 4217 code, abroad and at home. Any other text has none.

    >>> sorted(marks_of("CAD")), marks_of("USA")
    (['$', 'CA$', 'CAD'], frozenset())
    """
    if not re.fullmatch("[A-Z]{3}", code):
        return frozenset()
    from babel.numbers import get_currency_symbol, is_currency

    if not is_currency(code):
        return frozenset()
    # A code begins with its country's.
    locales = filter(None, map(find_locale, ("en", "en-001", f"und-{code[:2]}")))
    return frozenset({code, *(get_currency_symbol(code, locale) for locale in locales)})


def unit_in(text: str) -> str:
    """Return what a text's number counts: its currency mark, or the stem of the word after it.

    >>> unit_in("From $4.50"), unit_in("17 reviews"), unit_in("Back in 3 weeks"), unit_in("2027")
    ('$', 'revi', 'week', '')
    """
    word = _AFTER_NUMBER.search(text)
    return (mark_in(text) or (word[0] if word else ""))[:_STEM].casefold()


def mark_in(text: str) -> str:
    """Return the currency mark or the unit beside a text's number, or an empty text."""
    if sign := _SIGN.search(text):
        return sign[0]
    word = _WORD.fullmatch(text)
    return word[1] or word[2] if word else ""


class Money:
    """Reads the currencies of one page. ``stated`` are the codes that its metadata gives."""

    def __init__(
        self, url: str, language: str | None, locale: str | None, stated: Collection[str] = ()
    ) -> None:
        self._language, self._stated = locale or language, set(stated)
        self._chosen, self._declared = territory_of(locale), territory_of(language)
        domain = (urlsplit(url).hostname or "").rpartition(".")[2].upper().replace("UK", "GB")
        self._host = None if domain in _VANITY_DOMAINS else domain

    def mark(self, text: str) -> str:
        """
        >>> Money("", "en", None).mark("MSRP 249 kr")
        'kr'
        """
        return self._marks(text)[0]

    def code(self, text: str) -> str:
        """
        >>> Money("https://shop.example.ca/", "en", None).code("$5")
        'CAD'
        """
        marks = self._marks(text)
        mark, codes = marks[0], self._shared_codes(marks)
        # "$5 (CAD)", "$5 US" and "$ 50 dólares" say more than their mark.
        for named in self._named_in(plain_digits(text[:_MAX_LENGTH]), mark, codes):
            codes = codes & named
        for left in self._evidence(mark, codes & users().keys()):
            if len(left) == 1:
                return left.pop()
            if left:
                break
        raise UnreadableError(f"nothing settles which currency {mark!r} is; set 'locale'")

    def _named_in(self, text: str, mark: str, codes: set[str]) -> Iterator[set[str]]:
        """Yield the currencies that each of a text's other words stands for."""
        yield from ({it} for it in re.findall(r"\b[A-Z]{3}\b", text) if it in codes)
        for word in _WORD_AFTER.findall(text.replace(mark, "")):
            country = word.replace(".", "")
            names = cldr.entries(["en"], "currency_names")
            adjectives = {code for (code,), name in names if name.startswith(f"{word} ")}
            if named := {it for it in codes if it[:2] == country} or codes & adjectives:
                yield named
            elif len(word) > 2 and not is_doubtful(word.upper()) and codes_of(word, self._language):
                yield codes_of(word, self._language)

    def _evidence(self, mark: str, codes: set[str]) -> Iterator[set[str]]:
        """Yield those of a mark's currencies that each source speaks for, the surest first."""
        if len(codes) == 1:
            yield codes
        yield codes & used_in(self._chosen)
        yield codes & self._stated
        # Themes declare en-US by default, so a domain of another country contradicts it.
        yield codes & (used_in(self._declared) | used_in(self._host))
        if mark in ("£", "￡"):
            yield set(likeliest(mark, None))
        # Pages in any language give prices in US dollars.
        if "$" not in mark and (locale := find_locale(self._language)):
            spoken = {
                code for code in codes for home in home_locales(code) if locale.language in home
            }
            yield spoken and spoken | _own_marks(self._language).get(_key(mark), set())

    def _marks(self, text: str) -> list[str]:
        text = plain_digits(text[:_MAX_LENGTH])
        marks = list(self._beside_amounts(text))
        if not marks and (alone := text.strip(" ()[]:")) == mark_starting(alone, self._language):
            marks = [alone]
        marks = marks or [mark_ending(it, self._language) for it in _SIGNED.findall(text)]
        # A sign is surer than letters, which may be a word after all.
        marks = sorted(dict.fromkeys(filter(None, marks)), key=lambda it: not re.search(SIGN, it))
        if not marks:
            raise UnreadableError("it names no currency")
        # "$5 CAD" names one currency twice.
        if len(marks) > 1 and not self._shared_codes(marks):
            raise UnreadableError("it names more than one currency")
        return marks

    def _shared_codes(self, marks: list[str]) -> set[str]:
        return set.intersection(*(codes_of(it, self._language) for it in marks))

    def _beside_amounts(self, text: str) -> Iterator[str]:
        local = used_in(self._chosen) | used_in(self._declared) | used_in(self._host)
        for amount in _AMOUNT.finditer(text):
            before, after = text[: amount.start()].rstrip(), text[amount.end() :].lstrip(") ")
            leading = mark_ending(before, self._language)
            trailing = mark_starting(after, self._language)
            # In "CAD $5" and "5 $ CAD", the code stands beyond the sign.
            outer = [before.removesuffix(leading).split()[-1:], after[len(trailing) :].split()[:1]]
            yield from (it for own in outer for it in own if it in users() and not is_doubtful(it))
            for mark in filter(None, (leading, trailing)):
                is_sum = bool(re.search("[.,][0-9]{2}", amount[0])) and (
                    mark is leading or len(mark) > 1
                )
                is_rival = mark is trailing and leading and mark not in users()
                if is_rival and not re.search(SIGN, mark):
                    continue
                if not is_doubtful(mark) or is_sum or local & codes_of(mark, self._language):
                    yield mark
