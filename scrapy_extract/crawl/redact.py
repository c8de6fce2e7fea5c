"""Telling what may be a secret, which must not be written to the rejects or to a fixture."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from itemadapter import ItemAdapter, is_item

from scrapy_extract.record import Record

HIDDEN = "hidden"
#: A shorter text in a URL or a page is an ordinary word or number, as in "?key=teas".
SHORTEST_SECRET = 8

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"\w*(?:pass(?:word|wd|phrase)|secret|token|apikey|credential|cookie|sess(?:ion)?id|[cx]srf|nonce)s?"
    r"|pass|pwd|keys?|o?auth|authorization|session|sid|sig|signature|bearer|jwt|otp"
)
#: A "page_token" is a place in a list.
_OF_PAGING = {"page", "next", "cursor", "continuation", "sort"}
_CREDENTIAL = re.compile(r"^(?:Bearer|Basic) \S+$|://[^/\s]*@|^[^/\s:]+:[^/\s]+@")
_OF_AN_ID = re.compile(r"(?i:(?:^|[_-])(?:id|uuid|guid|sku|hash))$|Id$")
_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;#?]{1,40})=([^&;#]*)")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_secret_name(name: object) -> bool:
    """Tell whether a key, a header or a parameter has the name of a secret.

    >>> [is_secret_name(name) for name in ("X-Api-Key", "accessToken", "author", "keywords")]
    [True, True, False, False]
    """
    words = [word.lower() for word in _WORD.findall(str(name))]
    found = set(filter(_SECRET_WORD.fullmatch, words))
    return bool(found if _OF_PAGING.isdisjoint(words) else found - {"token", "key"})


def looks_secret(text: str) -> bool:
    """Tell whether a text holds a login, or is as long and as random as a key."""
    if _CREDENTIAL.search(text):
        return True
    if "://" in text:
        return public_url(text) != text
    return any(not (run.isalpha() or run.isdigit()) for run in _LONG_RUN.findall(text))


def secrets_in(value: Any, *, by_form: bool, name: object = "") -> Iterator[Any]:
    """Yield the secrets in nested data: by their names, and with ``by_form`` by their form too.

    A record came from a page, and so has none.
    """
    if isinstance(value, Record | bool) or value is None:
        return
    is_text = isinstance(value, str)
    if (
        is_secret_name(name)
        or (is_text and public_url(value) != value)
        or (is_text and by_form and looks_secret(value) and not _OF_AN_ID.search(str(name)))
    ):
        yield value
    elif isinstance(value, Mapping) or is_item(value):
        for key, entry in (value if isinstance(value, Mapping) else ItemAdapter(value)).items():
            yield from secrets_in(entry, by_form=by_form, name=key)
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from secrets_in(entry, by_form=by_form)


def without_secrets(value: Any) -> Any:
    """Hide what nested data holds under a secret's name."""
    if is_item(value) and not isinstance(value, Record):
        return {
            key: HIDDEN if is_secret_name(key) else without_secrets(entry)
            for key, entry in ItemAdapter(value).items()
        }
    if isinstance(value, str):
        return public_url(value)
    return list(map(without_secrets, value)) if isinstance(value, list | tuple) else value


def public_url(url: str) -> str:
    """Remove the login from a URL, and hide the parameters that are secrets.

    >>> public_url("https://jo:hunter22@shop.example/tea?page=2&api_key=f9c04e1b")
    'https://shop.example/tea?page=2&api_key=hidden'
    """
    if "://" not in url:
        return url

    def hide(parameter: re.Match[str]) -> str:
        is_secret = is_secret_name(parameter[1]) and len(parameter[2]) >= SHORTEST_SECRET
        return f"{parameter[1]}={HIDDEN}" if is_secret else parameter[0]

    return _PARAMETER.sub(hide, _LOGIN.sub("", url))
