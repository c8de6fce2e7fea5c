"""A page's links to its own site: which of them act, and which a list presents as records."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from scrapy.linkextractors import IGNORED_EXTENSIONS
from scrapy.utils.misc import rel_has_nofollow
from scrapy.utils.url import url_has_any_extension
from w3lib.url import url_query_cleaner

from scrapy_extract.builtin.kinds import findings_of
from scrapy_extract.builtin.pager import next_link
from scrapy_extract.crawl.site.switches import switches_among
from scrapy_extract.crawl.site.things import last_part
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.record import digest
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.addresses import (
    Address,
    address_of,
    site_address,
    without_language,
    without_tracking,
)
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, says

_FILES = {
    f".{extension}" for extension in (*IGNORED_EXTENSIONS, "avif", "gz", "rss", "atom", "ics")
}
_MEDIA = {".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".mp3", ".mp4", ".pdf", ".zip"}
_ACTS = (Concept.ACTION, Concept.BUY)
#: The attributes by which scripts turn a link into a form.
_SENDS = re.compile(r"data-(?:[\w-]+-)?(?:method|confirm|post)|hx-(?:post|put|patch|delete)")
#: The keys of a query that guard a form against forgery, or that only a form has.
_OF_A_FORM = re.compile(r"(?i).*(?:nonce|[cx]srf).*|_?token|form_?key|sesskey|qty|quantity")
#: The keys whose value names what a script is to do.
_COMMAND = re.compile(r".*action|act|do|cmd|op|task|mode|route|controller|dispatch", re.IGNORECASE)
_TOKEN = re.compile(r"(?=.*\d)\w{8}")
_FEWEST_PATHS = 5


class Link(NamedTuple):
    url: str
    text: str = ""
    #: The row of the page's main list that leads there.
    row: dict[str, Any] | None = None
    is_next: bool = False
    may_act: bool = False

    @property
    def is_priced(self) -> bool:
        return bool(self.row and self.row.get("price") is not None)


def links_of(page: Page) -> list[Link]:
    """List one link for each other page of the site that a page leads to."""
    if page.kind != "html":
        return []
    layout, own = page.shared(Layout), site_address(page.url)
    anchors: dict[Address, list[tuple[str, Element]]] = defaultdict(list)
    urls = {anchor: layout.absolute(anchor.get("href")) for anchor in page.root.iter("a", "area")}
    sessions = _session_keys([address_of(url) for url in urls.values() if is_on(own.site, url)])

    def cleaned(url: str | None) -> str:
        url = without_tracking(url or "")
        return url_query_cleaner(url, sessions, remove=True, unique=False) if sessions else url

    for anchor, url in urls.items():
        anchors[site_address(cleaned(url))].append((cleaned(url), anchor))
    listed = findings_of(page, "list").records
    rows = {site_address(cleaned(row.get("url"))): row for row in listed}
    switches = switches_among(urls, own)
    onward = cleaned(next_link(page).value)
    links = {site_address(onward): Link(onward, is_next=True, may_act=is_action(onward, None))}
    for address, found in anchors.items():
        (url, first), row = found[0], rows.get(address)
        may_act = (
            is_action(url, layout.language)
            or any(_sends(anchor) for _, anchor in found)
            or (not row and all(anchor in switches for _, anchor in found))
            # A card's button may lead to the page that its title leads to.
            or all(_seems_to_act(anchor, layout.language, row) for _, anchor in found)
        )
        links.setdefault(address, Link(url, text_of(first), row, may_act=may_act))
    return [
        link
        for address, link in links.items()
        if address != own and is_on(own.site, link.url, is_record=link.is_priced)
    ]


def is_on(site: str, url: str, *, is_record: bool = False) -> bool:
    """Tell whether a URL may be a page of a site. A record's may end like a file's: "node.js"."""
    is_own = url.startswith(("http://", "https://")) and address_of(url).site == site
    return is_own and not url_has_any_extension(url, _MEDIA if is_record else _FILES)


def is_action(url: str, language: str | None) -> bool:
    """Tell whether an address says that requesting it changes something.

    >>> is_action("https://shop.example/?add-to-cart=7", "fi")
    True
    >>> is_action("https://shop.example/cart/add/7", "en"), is_action("/golf-cart", "en")
    (True, False)
    """
    _, path, query, _ = address_of(url)
    parts = [re.sub(r"\d+|\..*", "", part) for part in path.split("/")]
    names = [*parts, *map(" ".join, pairwise(parts)), *(value for _, value in query)]
    return any(is_just(_ACTS, name, language) for name in names) or any(
        _OF_A_FORM.fullmatch(key)
        or says(_ACTS, f"{key} {value}" if _COMMAND.fullmatch(key) else key, ANY_LANGUAGE)
        for key, value in query
    )


def look_of(link: Link) -> str:
    """Return what stays the same when a link's session, date or way through the site changes."""
    address, language = without_language(site_address(link.url))
    name = f"{last_part(address)} {language}"
    if link.row:
        return digest([name, *map(link.row.get, ("title", "price", "image"))]).hex()
    return re.sub(r"\d+", "", f"{name} {link.text}")


def is_within(site: str, url: str) -> bool:
    """Tell whether a URL is on a site's host, or on one below it."""
    return f".{address_of(url).site}".endswith(f".{site}")


def is_plain(url: str) -> bool:
    """Tell whether an address is a single name, which may be a page of any kind."""
    address, _ = without_language(site_address(url))
    return not address.query and address.path in ("", f"/{last_part(address)}")


def narrows(page: Address, url: str) -> bool:
    """Tell whether a link only adds to the query of its page."""
    target = site_address(url)
    return target.path == page.path and dict(target.query).keys() > dict(page.query).keys()


def _session_keys(addresses: list[Address]) -> list[str]:
    """Find a site's own names for a session: they put one token on the links to most paths."""
    paths = {address.path for address in addresses}
    tokens = {(pair, it.path) for it in addresses for pair in it.query if _TOKEN.match(pair[1])}
    counts, enough = Counter(pair for pair, _ in tokens), max(_FEWEST_PATHS, len(paths) / 2)
    return [key for (key, _), count in counts.items() if count >= enough]


def _sends(anchor: Element) -> bool:
    return any(_SENDS.fullmatch(key) and value.lower() != "get" for key, value in anchor.items())


def _seems_to_act(anchor: Element, language: str | None, row: dict[str, Any] | None) -> bool:
    """Judge a link by its ``rel``, its names and its words, unless it is a row's title."""
    text = text_of(anchor)
    if row and row.get("title") and row["title"] in text:
        return False
    names = " ".join(anchor.get(key, "") for key in ("class", "id", "data-action"))
    labels = [text, anchor.get("title", ""), anchor.get("aria-label", "")]
    labels += (picture.get("alt", "") for picture in anchor.iter("img"))
    return (
        rel_has_nofollow(anchor.get("rel"))
        or says(_ACTS, names, language)
        or any(is_just(Concept.ACTION, label, language) for label in labels)
        or any(is_just(Concept.BUY, label, ANY_LANGUAGE) for label in labels)
    )
