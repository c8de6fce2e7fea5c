"""The ``regex`` strategy."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

import regex

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.patterns.builtin import NAMES, Pattern, find
from scrapy_extract.record import Record, Reject
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.runtime.userregex import TIMEOUT, compile_pattern
from scrapy_extract.settings import as_dict, as_names, blaming
from scrapy_extract.strategies.base import Strategy

_Found = tuple[int, str, str]


class RegexStrategy(Strategy):
    """Finds built-in and custom patterns. With neither named, it finds all the built-in ones.

    >>> page = Page("<p>Ask desk@shop.example.</p>")
    >>> RegexStrategy(patterns=Pattern.EMAIL | Pattern.URL).run(page)
    [{'url': '', 'label': 'email', 'value': 'desk@shop.example', 'span': [4, 21]}]
    """

    input = "text"

    def __init__(
        self,
        patterns: Pattern | Iterable[str | Pattern] | None = None,
        custom: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        with blaming("patterns"):
            self._builtins = _names(
                Pattern.ALL if patterns is None and not custom else patterns or ()
            )
        self._custom = {}
        with blaming("custom"):
            for label, pattern in as_dict(custom or {}).items():
                with blaming(label):
                    self._custom[label] = compile_pattern(
                        pattern, regex.I if isinstance(pattern, str) else 0
                    )
        if not self._builtins and not self._custom:
            raise ConfigError("give at least one pattern, in 'patterns' or 'custom'")

    @collection_paused()
    def run(self, page: PageSource) -> list[Record]:
        page = Page.of(page)
        parts = [(self.view_text(page), 0)]
        if self.names_chunker:
            parts = [(chunk[len(chunk.prefix) :], chunk.start) for chunk in self.chunks(page)]
        found = [
            (offset + start, label, value)
            for text, offset in parts
            for start, label, value in self._search(text, page)
        ]
        rows = [
            Record(url=page.url, label=label, value=value, span=[start, start + len(value)])
            for start, label, value in sorted(dict.fromkeys(found), key=itemgetter(0))
        ]
        if self.input == "text" and page.kind == "html":
            rows += [
                Record(url=page.url, label=label, value=value, span=None)
                for label, value in self._links(page, found)
            ]
        return self.finish(page, rows)

    def field_names(self) -> list[str]:
        return ["url", "label", "value"]

    def _search(self, text: str, page: Page) -> Iterator[_Found]:
        for name in self._builtins:
            yield from ((start, name, value) for start, value in find(name, text))
        for label, pattern in self._custom.items():
            try:
                for match in pattern.finditer(text, timeout=TIMEOUT * (1 + len(text) / 1e6)):
                    if match[0]:
                        yield match.start(), label, match[0]
            except TimeoutError:
                page.report([Reject("page", f"the pattern {label!r} timed out", pattern.pattern)])

    def _links(self, page: Page, visible: list[_Found]) -> Iterator[tuple[str, str]]:
        """Yield the link targets that the text does not already show."""
        wanted = [
            name for name in self._builtins if name in ("email", "url", "phone_intl", "phone_us")
        ]
        seen = {(label, _identity(label, value)) for _, label, value in visible if label in wanted}
        links = page.narrow(self.scope).root.iter("a", "area") if wanted else ()
        for target in dict.fromkeys(link.get("href", "").strip() for link in links):
            for label, value in _in_target(target, wanted):
                if (key := (label, _identity(label, value))) not in seen:
                    seen.add(key)
                    yield label, value


def _in_target(target: str, wanted: list[str]) -> Iterator[tuple[str, str]]:
    scheme, _, rest = target.partition(":")
    scheme = scheme.lower()
    if scheme in ("http", "https", "ftp") and "url" in wanted:
        # A target has exact edges, so only its beginning needs to pass.
        if _is_site("/".join(target.split("/", 3)[:3])):
            yield "url", target
    elif scheme in ("mailto", "tel", "sms", "callto"):
        text = unquote(rest.partition("?")[0]).lstrip("/")
        for name in wanted:
            if name.startswith("email" if scheme == "mailto" else "phone"):
                yield from ((name, value) for _, value in find(name, f"{scheme} {text}"))


@lru_cache(maxsize=1024)
def _is_site(url: str) -> bool:
    return any(find("url", url))


def _identity(label: str, value: str) -> str:
    if label.startswith("phone"):
        digits = re.sub(r"\(0\)|\D", "", value)
        return digits[-10:] if label == "phone_us" else digits
    return value.lower() if label == "email" else value.split("://", 1)[-1].rstrip("/")


def _names(patterns: Any) -> list[str]:
    chosen: set[str] = set()
    for entry in patterns if isinstance(patterns, list | tuple | set) else [patterns]:
        if isinstance(entry, int):
            chosen.update(name for name in NAMES if Pattern[name.upper()] & entry)
            continue
        for name in map(str.lower, as_names(entry)):
            if name not in (*NAMES, "all"):
                raise ConfigError(unknown("pattern", name, NAMES))
            chosen.update(NAMES if name == "all" else [name])
    return [name for name in NAMES if name in chosen]
