"""Telling what may be a secret, and hiding those in addresses before they are written."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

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
#: The names under which even a short value is no ordinary word.
_ALWAYS_SECRET = re.compile(r"pass(?:word|wd|phrase)|pwd|secret|api.?key", re.IGNORECASE)
_LOGIN = re.compile(r'(?<=://)[^/?#\s"\\]*@')
#: A parameter, and one of an address that is itself a parameter's value. Both stop short of the
#: quotes and the punctuation of a text around the address.
_PARAMETERS = (
    re.compile(r"""(?<=[?&;#])([\w.%\[\]-]{1,40}=)([^?&;#\s"'<>\\]+)(?<![.,:)])"""),
    re.compile(r"(?<=%3F|%26)([\w.-]{1,40}%3D)((?:(?!%26)[\w.%+-])+)", re.IGNORECASE),
)
_PATH = re.compile(r"""(?<=//)[^?#\s"'<>\\]+(?<![.,:)])""")
#: Keys that their issuers mark: JSON web tokens, Stripe, GitHub, Google, AWS, Telegram, ASP.NET.
_MARKED = re.compile(
    r"eyJ[\w-]+\.[\w-]+\.[\w-]*|(?:[sr]k_(?:live|test)_|gh[pous]_|AIza|AKIA)[\w-]{16,}"
    r"|bot\d+:[\w-]{30,}|\(S\(\w{24}\)\)"
)
#: The names before a long value that is a thing's id or a place in a list, and no key.
_OF_A_THING = re.compile(
    r"(?!.*(?:app|api|client))(?:.*(?:ids?|sku|cursor|after|before|variant|product|item)s?|d?p)",
    re.IGNORECASE,
)
#: Fewer names than in a query, as shops have folders such as "/keys/" and "/cookies/".
_KEY_FOLDER = re.compile(r"(?i)(?:api|access|auth)?[-_]?(?:key|token)|secret|auth|session|sid")
_VERSION = re.compile(r"api|v\d")
_HEX, _BASE64 = re.compile(r"[0-9a-fA-F]{20,}"), re.compile(r"[\w%=+-]{32,}", re.ASCII)
_NAME_PART = re.compile(r"[A-Z]?[a-z]{3,}")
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
        return hide_keys(text) != text
    return any(not (run.isalpha() or run.isdigit()) for run in _LONG_RUN.findall(text))


def secrets_in(value: Any, name: object = "") -> Iterator[str]:
    """Yield the texts in nested data that have a secret's name, or an address with a key."""
    if isinstance(value, str) and (is_secret_name(name) or hide_keys(value) != value):
        yield value
    elif isinstance(value, Mapping):
        for key, entry in value.items():
            yield from secrets_in(entry, key)
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from secrets_in(entry)


def hide_keys(text: str) -> str:
    """Remove the login from each address in a text, and hide the keys in its path and query.

    >>> hide_keys("https://jo:hunter22@shop.example/tea?page=2&api_key=f9c04e1b: HTTP 503")
    'https://shop.example/tea?page=2&api_key=hidden: HTTP 503'
    """
    for pattern in _PARAMETERS:
        text = pattern.sub(_hidden_if_secret, text)
    return _PATH.sub(_hidden_in_path, _LOGIN.sub("", text))


def hide_keys_of(url: str, text: str) -> str:
    """Hide the keys of one address wherever a text repeats them, and change nothing else."""
    if login := _LOGIN.search(url):
        url, text = _LOGIN.sub("", url), text.replace(f"//{login[0]}", "//")
    for part, shown in zip(
        *(re.split("[/?&;#]", it) for it in (url, hide_keys(url))), strict=False
    ):
        text = text.replace(part, shown) if part != shown else text
    return text


def _hidden_if_secret(parameter: re.Match[str]) -> str:
    name, value = unquote(parameter[1])[:-1], parameter[2]
    is_telling = len(value) >= SHORTEST_SECRET or _ALWAYS_SECRET.search(name)
    is_key = (is_telling and is_secret_name(name)) or _is_key(name, value, may_be_hex=True)
    return parameter[1] + HIDDEN if is_key else parameter[0]


def _hidden_in_path(path: re.Match[str]) -> str:
    """Hide the parts of a path that are keys. The part before each serves as its name."""
    parts = path[0].split("/")
    shown = parts[:1]
    for name, value in pairwise(parts):
        is_named = (
            _KEY_FOLDER.fullmatch(name) and _LONG_RUN.fullmatch(value) and looks_secret(value)
        )
        is_key = is_named or _is_key(name, value, may_be_hex=bool(_VERSION.fullmatch(name)))
        shown.append(HIDDEN if is_key else value)
    return "/".join(shown)


def _is_key(name: str, value: str, *, may_be_hex: bool) -> bool:
    """Tell by its shape alone whether a value is a key. Ids are shorter, and slugs have words."""
    if _MARKED.fullmatch(value):
        return True
    if _OF_A_THING.fullmatch(name) or not _OF_PAGING.isdisjoint(
        map(str.lower, _WORD.findall(name))
    ):
        return False
    if _HEX.fullmatch(value):
        return may_be_hex and not value.isdigit()
    if not _BASE64.fullmatch(value) or value in (value.lower(), value.upper()):
        return False
    return looks_secret(value) and sum(map(len, _NAME_PART.findall(value))) < len(value) / 2
