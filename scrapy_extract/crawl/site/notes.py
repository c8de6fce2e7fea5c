"""What the request for a page of a site knows of itself."""

from enum import IntEnum
from typing import Any, NamedTuple

from scrapy import Request

from scrapy_extract.record import to_plain
from scrapy_extract.values.addresses import Address, without_language

#: The meta key of a request's note. It holds plain JSON values, so it outlives any queue.
SITE_KEY = "_extract_site"


class Role(IntEnum):
    """Why a page is wanted. The value is its request's priority."""

    #: Probably a known page again: sorted, filtered, in another language or under another address.
    VIEW = -2
    NEW = 0
    #: The start page's links, a list's next page, and an address too plain to have a shape.
    NEEDED = 1
    SITEMAP = 2
    #: A list or a sitemap presents it as a record.
    RECORD = 3


class Note(NamedTuple):
    strategy: str
    #: The key of the start page, that page's site, and the site's own language in addresses.
    start: str
    site: str
    #: The key of the start request's cookies and headers, as each region has its own pages.
    viewer: str
    languages: tuple[str, ...] = ()
    role: int = Role.NEEDED
    shape: str = ""
    #: The role and the shape of the page that led here.
    via: tuple[int, str] = (Role.NEEDED, "")
    #: Whether it is the next page of a list of records, and has shown no row so far.
    is_next: bool = False
    #: The links that led here since the start, a sitemap or a list with new records.
    distance: int = 0
    #: The number of files that led to a sitemap.
    depth: int = 0
    #: More of a sitemap's pages, to be requested when this request leaves the queue.
    rest: str = ""
    #: Whether it was let through to the downloader, as it passes again for a redirect or a retry.
    is_admitted: bool = False

    def onward(self, role: int, **more: Any) -> "Note":
        """Return a note for another page of the same site."""
        return Note(self.strategy, self.start, self.site, self.viewer, self.languages, role, **more)

    def is_foreign(self, address: Address) -> bool:
        return without_language(address)[1] not in ("", *self.languages)

    def as_meta(self) -> dict[str, Any]:
        return {SITE_KEY: to_plain(self._asdict())}


def note_of(request: Request) -> Note | None:
    return Note(**request.meta[SITE_KEY]) if SITE_KEY in request.meta else None
