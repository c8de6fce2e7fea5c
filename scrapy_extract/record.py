"""Records and rejects, which are what a strategy gives, and their JSON form."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from hashlib import blake2b
from types import MappingProxyType
from typing import Any, NamedTuple
from urllib.parse import urljoin

from scrapy.utils.serialize import ScrapyJSONEncoder

_SITE = re.compile(r"https?://[\w.:-]+(?=/|$)")
_PLAIN_LINK = re.compile(rf"(?P<site>{_SITE.pattern})?(?:/[\w%-][\w%.-]*)+/?(?:\?[\w%.=&-]+)?")
#: A datetime is a date too, so it comes first.
_TYPES: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "decimal": (Decimal, Decimal),
}


class Origin(NamedTuple):
    """What is needed of a page to read its values after the page is gone."""

    url: str = ""
    base_url: str = ""
    language: str | None = None

    def absolute(self, link: str) -> str:
        """Return what ``urljoin`` does for a link on this page. Most need none of its slow work."""
        if plain := _PLAIN_LINK.fullmatch(link):
            if plain["site"]:
                return link
            if site := _SITE.match(self.base_url):
                return site[0] + link
        return urljoin(self.base_url, link)


class Record(dict[str, Any]):
    """A ``dict`` that remembers its strategy and its page.

    ``a | b`` takes the strategy of ``b``. A value that ``b`` did not find
    leaves the one in ``a`` alone, so a detail page never blanks a list page.
    """

    strategy = "default"
    origin = Origin()
    #: Fields that hold a placeholder: a default, or False from "exists".
    unfilled: frozenset[str] = frozenset()
    #: Fields whose value was on the page but could not be read. They get no default.
    withheld: frozenset[str] = frozenset()
    #: The origins of values that were merged in from other pages.
    borrowed: Mapping[str, Origin] = MappingProxyType({})
    #: The page's words that a model named for values which it did not copy.
    words: Mapping[str, str] = MappingProxyType({})
    #: The strategies whose ``detail`` was followed for it, or tried.
    followed: tuple[str, ...] = ()
    #: For the option ``track``: where it was found, and the fields that its pages had rejects of.
    place: Mapping[str, Any] = MappingProxyType({})
    rejected_on_page: frozenset[str] = frozenset()

    @property
    def url(self) -> str:
        return self.origin.url

    def is_filled(self, field: str) -> bool:
        return not is_blank(self.get(field)) and field not in self.unfilled

    def withhold(self, field: str) -> None:
        self[field] = None
        self.withheld |= {field}

    def copy(self) -> "Record":
        twin = Record(self)
        vars(twin).update(vars(self))
        return twin

    def update(self, other: Any = (), /, **values: Any) -> None:
        if isinstance(other, Record):
            self._absorb(other)
        else:
            values = dict(other, **values)
        super().update(values)
        self.unfilled = self.unfilled.difference(values)

    def _absorb(self, other: "Record") -> None:
        kept = {key for key in self if self.is_filled(key) and not other.is_filled(key)}
        taken = {key: value for key, value in other.items() if key not in kept}
        self.borrowed = {
            key: self.borrowed.get(key, self.origin) for key in self if key not in taken
        } | {key: origin for key, origin in other.borrowed.items() if key in taken}
        self.unfilled = self.unfilled.difference(taken) | (other.unfilled - kept)
        self.withheld |= other.withheld
        self.rejected_on_page |= other.rejected_on_page
        self.place = dict(self.place or other.place)
        self.strategy, self.origin = other.strategy, other.origin
        super().update(taken)

    def __or__(self, other: Any) -> "Record":  # type: ignore[override]
        merged = self.copy()
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> "Record":  # type: ignore[override]
        merged = Record(other)
        merged.origin = self.origin
        merged.update(self)
        return merged

    def __ior__(self, other: Any) -> "Record":  # type: ignore[override]
        self.update(other)
        return self


@dataclass(frozen=True)
class Reject:
    """Something kept out of the feed: a ``"value"``, a ``"record"`` or a ``"page"``.

    The kind ``"empty"`` is a page that gave no record, though it may have had one. The kind
    ``"more"`` is the rest of a list or a site, which was not fetched. Its ``field`` is the user's
    own limit that caused this, such as ``max_pages``, or else None.
    """

    kind: str
    reason: str
    raw: Any = None
    field: str | None = None

    def __str__(self) -> str:
        withheld = f"withheld {self.field or f'a {self.kind}'}"
        what = {"empty": "no record", "more": "stopped short"}.get(self.kind, withheld)
        return f"{what}: {self.reason}"


def is_blank(value: Any) -> bool:
    """Tell whether a value is None, or holds only whitespace. Zero and False are not blank."""
    if value is None:
        return True
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return isinstance(value, list) and all(map(is_blank, value))


def as_list(value: Any) -> list[Any]:
    """Return a list's entries, or any other value as the only entry."""
    return value if isinstance(value, list) else [value]


class Encoder(ScrapyJSONEncoder):
    """Scrapy's encoder, plus the types that an Item's annotations can bring."""

    def default(self, o: Any) -> Any:
        if isinstance(o, Enum):
            return o.value
        try:
            # Some Scrapy versions drop a datetime's time zone.
            return o.isoformat() if isinstance(o, date) else super().default(o)
        except TypeError:
            if str(o) == repr(o) or isinstance(o, bytes):
                raise
            return str(o)


class _Lenient(Encoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return repr(o)


to_json = _Lenient(ensure_ascii=False, skipkeys=True).encode


def to_plain(value: Any) -> Any:
    """Return a value as the lists, dicts, text and numbers that JSON would give back."""
    return json.loads(to_json(value))


def tagged(value: Any) -> Any:
    """Return a form for JSON that keeps types. A dict gets a tag too, so no key passes for one."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, dict):
        return {"dict": [[str(key), tagged(entry)] for key, entry in value.items()]}
    if isinstance(value, list | tuple | set):
        return list(map(tagged, value))
    for name, (kind, _) in _TYPES.items():
        if isinstance(value, kind):
            return {name: str(value)}
    plain = to_plain(value)
    return tagged(plain) if isinstance(plain, dict | list) else plain


def untagged(value: Any) -> Any:
    """Return the value that :func:`tagged` was given."""
    if isinstance(value, list):
        return list(map(untagged, value))
    if not isinstance(value, dict):
        return value
    ((name, content),) = value.items()
    if name == "dict":
        return {key: untagged(entry) for key, entry in content}
    return _TYPES[name][1](content)


def digest(value: Any) -> bytes:
    return blake2b(to_json(value).encode(errors="replace"), digest_size=16).digest()
