"""The currency that a text names: its mark as written, or its ISO 4217 code."""

import re
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

from scrapy_extract.values import cldr
from scrapy_extract.values.currencies import (
    SIGN,
    codes_of,
    home_locales,
    is_doubtful,
    likeliest,
    mark_ending,
    mark_starting,
    meant_in,
    used_in,
    users,
)
from scrapy_extract.values.locales import UnreadableError, find_locale, plain_digits, territory_of

_AMOUNT = re.compile(r"[-(]? ?[0-9](?:[0-9.,' ٫٬^]*[0-9])?(?:[.,:]?-+)?")
_SIGNED = re.compile(rf"[A-Za-z]*{SIGN}")
_WORD_AFTER = re.compile(rf"[0-9][ (]*((?:{cldr.LETTER}|\.(?=[A-Z]))+)")
_MAX_LENGTH = 1000
#: Countries whose domains are sold to all the world.
_VANITY_DOMAINS = frozenset("AC AI AM CC CO FM GG IO LA LY ME NU SH SO TK TO TV WS".split())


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
            yield spoken | (meant_in(self._language, mark) if spoken else set())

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
