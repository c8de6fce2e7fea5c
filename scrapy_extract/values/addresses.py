"""When two URLs are one page's, and how far on in a list one is from another."""

import re
from functools import lru_cache
from typing import NamedTuple, TypeGuard
from urllib.parse import parse_qsl, unquote

from scrapy_extract.values.locales import find_locale

#: What sites call a page's number. "per_page" is a count of rows.
PAGE_WORD = r"(?<!per)(?<!per[-_])pag(?:e|ed|ina|ing)?(?:_?(?:n|no|num|number|index))?|pg|pn|seite"
_PAGE_NAME = rf"(?:[a-z_]{{0,20}}{PAGE_WORD}|p)"
PAGE_KEY = re.compile(rf"{_PAGE_NAME}(?:_\d)?")
#: A page's number in a path or a query.
PAGE_NUMBER = re.compile(rf"(?<![a-z]){_PAGE_NAME}[-_/=,]?([0-9]{{1,5}})(?![0-9])")
_OFFSET_KEY = re.compile(r"\w{0,20}(?:offset|start|skip)\w*|from|first")
#: A short session id may be a story's or a conference session's, so its value must be long.
_TRACKING = re.compile(
    r"(?:(?:utm|mtm|hsa|gad)_\w+|pk_(?:campaign|kwd|source|medium|content)|mc_[ce]id|\w*clk?id"
    r"|[gw]braid|srsltid|igshid|mkt_tok|_(?:ga|gl|hs\w+|openstat|pos|sid|ss|psq)"
    r"|phpsessid|jsessionid|aspsessionid\w*|oscsid|zenid|cfid|cftoken)(?:=|$)"
    r"|(?:s|sid|sess(?:ion)?(?:_?id)?)=[0-9a-z]{16,}$",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_LANGUAGE_KEY = re.compile(r"(?:id_|_+)?(?:lang|language|locale)(?:_?id)?|hl|lng", re.IGNORECASE)
_LANGUAGE_FOLDER = re.compile(r"/([a-z]{2}(?:[-_][a-z]{2})?)(?=/|$)", re.IGNORECASE)
_COUNT = re.compile("[0-9]{1,8}")
_PARTS = re.compile(r"(?:[^/?#]*//)?(?:www\.)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.DOTALL)
#: Letters that may come with an added number, as in "/list-pp2", and the least that is an id.
_ADDED_LETTERS, _SMALLEST_ID = 4, 1000


class Address(NamedTuple):
    site: str
    path: str
    query: tuple[tuple[str, str], ...]
    fragment: str


@lru_cache(maxsize=1024)
def address_of(url: str) -> Address:
    """Split a URL, leaving out the ways in which one address may be spelt.

    >>> address_of("https://www.shop.example/th%C3%A9s/?q=green+tea&a=1")
    Address(site='shop.example', path='/thés', query=(('a', '1'), ('q', 'green tea')), fragment='')
    """
    [(site, path, query, fragment), *_] = _PARTS.findall(url)
    pairs = sorted(parse_qsl(query, keep_blank_values=True))
    return Address(site.lower(), unquote(path).rstrip("/"), tuple(pairs), unquote(fragment))


def page_address(url: str) -> Address:
    """Return one form for all the addresses of a page, the first of a list among them.

    >>> page_address("https://shop.example/page/1/?page=1#top") == address_of("shop.example")
    True
    """
    site, path, query, _ = address_of(url)
    kept = tuple((key, it) for key, it in query if it != "1" or not PAGE_KEY.fullmatch(key))
    return Address(site, path.removesuffix("/page/1"), kept, "")


def without_tracking(url: str) -> str:
    """Take a visitor's and a campaign's parameters out of a URL, and leave the rest as it is.

    >>> without_tracking("https://shop.example/tea;jsessionid=7F?utm_source=mail&size=2#top")
    'https://shop.example/tea?size=2'
    """
    address, _, fragment = url.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    # Some sites give each page a fragment that is a path.
    route = f"#{fragment}" if fragment.startswith(("/", "!")) else ""
    return _SESSION_IN_PATH.sub("", path) + (kept and f"?{kept}") + route


def site_address(url: str) -> Address:
    """Return one form for a page's addresses, whoever visits it and from wherever."""
    return page_address(without_tracking(url))


def list_address(url: str) -> Address:
    """Return one form for the pages of a list that name their number or their offset.

    >>> list_address("https://shop.example/teas/page/2?offset=9") == address_of("shop.example/teas")
    True
    """
    site, path, query, _ = site_address(url)
    kept = (
        (key, it)
        for key, it in query
        if not (it.isdigit() and (PAGE_KEY.fullmatch(key.lower()) or _OFFSET_KEY.fullmatch(key)))
    )
    return Address(site, PAGE_NUMBER.sub("", path).rstrip("/-_"), tuple(kept), "")


def is_later_page(url: str) -> bool:
    """Tell whether an address names a page's number or offset in its list."""
    return list_address(url) != site_address(url)


def is_address(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith(("http://", "https://", "file://"))


def without_language(address: Address) -> tuple[Address, str]:
    """Take the folder or the parameter that picks a language out of an address, and return both.

    >>> without_language(address_of("shop.example/de/tee"))
    (Address(site='shop.example', path='/tee', query=(), fragment=''), 'de')
    """
    if (folder := _LANGUAGE_FOLDER.match(address.path)) and find_locale(folder[1][:2].lower()):
        return address._replace(path=address.path[folder.end() :]), folder[1].lower()
    picked = [pair for pair in address.query if _LANGUAGE_KEY.fullmatch(pair[0])]
    query = tuple(pair for pair in address.query if pair not in picked)
    return address._replace(query=query), picked[0][1].lower() if picked else ""


class Move(NamedTuple):
    #: The pages that it moves on by, if the addresses count pages.
    pages: int | None
    #: Whether the path is the same, but for a page's number.
    keeps_path: bool
    #: Whether it adds a number or raises one, as an offset would.
    is_onward: bool = False
    #: Whether it lowers an offset, which may also be an id in a list of the newest first.
    counts_down: bool = False


def move_between(source: str, target: str) -> Move:
    """Tell how a link moves through a list.

    >>> move_between("https://shop.example/teas/page/2/", "https://shop.example/teas/page/3/").pages
    1
    """
    old, new = _Counters(source), _Counters(target)
    keeps_path = old.list_path == new.list_path
    if new.page is not None and old.page is not None:
        return Move(new.page - old.page, keeps_path)
    if new.page is not None:
        # A first page has no number. Where pages count from 0, the second is 1.
        return Move(new.page - 1 or None, keeps_path, is_onward=True)
    if (old.page or 0) > 1 or new.offset < old.offset:
        return Move(-1, keeps_path, counts_down=0 < new.offset < old.offset)
    return Move(None, keeps_path, is_onward=new.offset > old.offset or _counts_on(old, new))


class _Counters:
    """The numbers in an address, and its path without them."""

    def __init__(self, url: str) -> None:
        _, path, query, _ = address_of(url.lower())
        counts = {key: int(it) for key, it in query if _COUNT.fullmatch(it)}
        pages = [count for key, count in counts.items() if PAGE_KEY.fullmatch(key)]
        pages += map(int, reversed(PAGE_NUMBER.findall(path)))
        self.page = next(iter(pages), None)
        self.offset = sum(count for key, count in counts.items() if _OFFSET_KEY.fullmatch(key))
        unnumbered = PAGE_NUMBER.sub("", path).rstrip("/-_")
        self.list_path = re.sub(r"/?(?:index)?(?:\.\w+)?$", "", unnumbered).rstrip("/-_")
        self.numbers = list(map(int, _COUNT.findall(path)))
        self.stem = re.sub(r"[\d\W_]+|index|html?$", "", path)


def _counts_on(old: _Counters, new: _Counters) -> bool:
    """Tell whether a path gains numbers, or has one small number raised."""
    if len(new.numbers) > len(old.numbers):
        return new.stem.startswith(old.stem) and len(new.stem) <= len(old.stem) + _ADDED_LETTERS
    if new.stem != old.stem or len(new.numbers) != len(old.numbers):
        return False
    changes = [(a, b) for a, b in zip(old.numbers, new.numbers, strict=True) if a != b]
    return len(changes) == 1 and changes[0][0] < changes[0][1] < _SMALLEST_ID
