"""How far a link moves through a run of pages, as its address and its page's tell."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from w3lib.url import canonicalize_url

_PAGE_WORD = r"(?:[a-z_]{0,20}pag(?:e|ed|ina|ing)?(?:_?(?:n|no|num|number|index))?|p|pg|pn|seite)"
_PAGE_KEY = re.compile(rf"{_PAGE_WORD}(?:_\d)?")
_PAGE_IN_PATH = re.compile(rf"(?<![a-z]){_PAGE_WORD}[-_/=,]?([0-9]{{1,5}})(?![0-9])")
_OFFSET_KEY = re.compile(r"\w{0,20}(?:offset|start|skip)\w*|from|first")
_COUNT = re.compile("[0-9]{1,8}")
#: Letters that may come with an added number, as in "/list-pp2", and the least that is an id.
_ADDED_LETTERS, _SMALLEST_ID = 4, 1000


class Move(NamedTuple):
    #: The pages that it moves on by, if the addresses count pages.
    pages: int | None
    #: Whether it adds a number or raises one, as an offset would.
    is_onward: bool
    #: Whether the path is the same, but for a page's number.
    keeps_path: bool


class _Address:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url.lower())
        self.path = unquote(parts.path).rstrip("/")
        counts = {key: int(it) for key, it in parse_qsl(parts.query) if _COUNT.fullmatch(it)}
        pages = [count for key, count in counts.items() if _PAGE_KEY.fullmatch(key)]
        pages += map(int, reversed(_PAGE_IN_PATH.findall(self.path)))
        self.page = next(iter(pages), None)
        self.offset = sum(count for key, count in counts.items() if _OFFSET_KEY.fullmatch(key))
        self.list_path = re.sub(
            r"/?(?:index)?(?:\.\w+)?$", "", _PAGE_IN_PATH.sub("", self.path).rstrip("/-_")
        )
        self.numbers = list(map(int, _COUNT.findall(self.path)))
        self.stem = re.sub(r"[\d\W_]+|index|html?$", "", self.path)


_address = lru_cache(maxsize=16)(_Address)


def move_between(source: str, target: str) -> Move:
    """
    >>> move_between("https://shop.example/teas/page/2/", "https://shop.example/teas/page/3/").pages
    1
    """
    old, new = _address(source), _Address(target)
    keeps_path = old.list_path.rstrip("/-_") == new.list_path.rstrip("/-_")
    if new.page is not None and old.page is not None:
        return Move(new.page - old.page, False, keeps_path)
    if new.page is not None:
        # A first page has no number. Where pages count from 0, the second is 1.
        return Move(new.page - 1 or None, True, keeps_path)
    if (old.page or 0) > 1 or new.offset < old.offset:
        return Move(-1, False, keeps_path)
    return Move(None, new.offset > old.offset or _counts_on(old, new), keeps_path)


def plain_address(url: str) -> str:
    """Give one form for all the addresses of a page.

    >>> plain_address("https://shop.example/teas/page/1/?sort=new&page=1#top")
    'https://shop.example/teas?sort=new'
    """
    parts = urlsplit(canonicalize_url(url))
    pairs = (it.partition("=") for it in parts.query.split("&"))
    query = ["".join(it) for it in pairs if it[2] != "1" or not _PAGE_KEY.fullmatch(it[0])]
    path = parts.path.rstrip("/").removesuffix("/page/1")
    return parts._replace(path=path, query="&".join(query)).geturl()


def _counts_on(old: _Address, new: _Address) -> bool:
    """Tell whether a path gains numbers, or has one small number raised."""
    if len(new.numbers) > len(old.numbers):
        return new.stem.startswith(old.stem) and len(new.stem) <= len(old.stem) + _ADDED_LETTERS
    if new.stem != old.stem or len(new.numbers) != len(old.numbers):
        return False
    changes = [(a, b) for a, b in zip(old.numbers, new.numbers, strict=True) if a != b]
    return len(changes) == 1 and changes[0][0] < changes[0][1] < _SMALLEST_ID
