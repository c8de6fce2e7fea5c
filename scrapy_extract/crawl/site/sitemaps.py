"""Reading robots.txt and sitemaps, within the limits of their protocol."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from gzip import GzipFile
from io import BytesIO
from itertools import islice
from urllib.parse import urljoin

from lxml import etree
from scrapy import Request
from scrapy.http import Response

from scrapy_extract.errors import PageError
from scrapy_extract.values.addresses import address_of

_ROBOTS = "/robots.txt"
#: Where a site names its sitemaps, and where one that names none has its own.
USUAL_PATHS = (_ROBOTS, "/sitemap.xml")
MOST_BYTES, _MOST_ENTRIES = 50 * 1024 * 1024, 50_000
#: The protocol allows one index above a sitemap. Some sites have more.
DEEPEST = 4
TOO_LARGE = "the sitemap is refused, as it is over the protocol's 50 MB"
TOO_DEEP = "the sitemap is refused, as its indexes are nested without end"
_TOO_LONG = f"the sitemap is refused, as it has over the protocol's {_MOST_ENTRIES:,} entries"
#: The meta key in which the request for a sitemap keeps the size limit that the user gave.
_USERS_LIMIT_KEY = "_extract_maxsize"
_GZIP_START = b"\x1f\x8b"
_NAMED_IN_ROBOTS = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_ADDRESS = re.compile(r"https?://\S{1,2000}")
_PRODUCTS = re.compile(r"produ[ck]t(?!.*(?:cat|tag|brand|collection|attribute))", re.IGNORECASE)


def set_meta(request: Request, source: Request, *, is_for_one: bool) -> None:
    """Give the request for such a file its meta, and take that off one that has inherited it."""
    for key, own in (("download_maxsize", MOST_BYTES), ("dont_obey_robotstxt", _ROBOTS)):
        if request.meta.get(key) == own:
            del request.meta[key]
    if (limit := source.meta.get(_USERS_LIMIT_KEY)) is not None:
        request.meta["download_maxsize"] = limit
    if is_for_one:
        request.meta[_USERS_LIMIT_KEY] = request.meta.get("download_maxsize")
        request.meta["download_maxsize"] = MOST_BYTES
    # Scrapy 2.20 would read the rules from this request, and have its retry wait for them.
    if is_for_one and address_of(request.url).path == _ROBOTS:
        request.meta.setdefault("dont_obey_robotstxt", _ROBOTS)


def read_sitemap(response: Response) -> tuple[list[str], list[str], bool]:
    """Return the sitemaps and the pages that a file names, and whether it is cut off.

    Raise PageError to refuse it.
    """
    if address_of(response.url).path == _ROBOTS:
        named = _NAMED_IN_ROBOTS.findall(response.body.decode("utf-8-sig", "replace"))
        return _checked([urljoin(response.url, url) for url in named]), [], False
    try:
        body = _unpacked(response.body).removeprefix(b"\xef\xbb\xbf").lstrip()
        if body.startswith(b"http"):
            return [], _checked(body.decode(errors="replace").split(maxsplit=_MOST_ENTRIES)), False
        entries = list(islice(_entries(body), _MOST_ENTRIES + 1))
    except etree.XMLSyntaxError:
        return [], [], False
    urls, is_index = _checked([url for url, _ in entries]), any(it for _, it in entries)
    end = b"sitemapindex>" if is_index else b"urlset>"
    is_cut = bool(urls) and end not in body[body.rfind(b"loc>") :]
    return (urls, [], is_cut) if is_index else ([], urls, is_cut)


def lists_products(url: str) -> bool:
    """Tell whether a sitemap's name says that its pages are products.

    >>> lists_products("/sitemap_products_1.xml"), lists_products("/product_cat-sitemap.xml")
    (True, False)
    """
    _, path, query, _ = address_of(url)
    return bool(_PRODUCTS.search(f"{path} {query}"))


def _unpacked(body: bytes) -> bytes:
    if body.startswith(_GZIP_START):
        file, unpacked = GzipFile(fileobj=BytesIO(body)), bytearray()
        # What comes before a cut, or before a comment at the file's end, is sound.
        with suppress(OSError, EOFError, zlib.error):
            while len(unpacked) <= MOST_BYTES and (chunk := file.read1()):
                unpacked += chunk
        body = bytes(unpacked)
    if len(body) > MOST_BYTES:
        raise PageError(TOO_LARGE)
    return body


def _entries(body: bytes) -> Iterator[tuple[str, bool]]:
    """Yield each entry's address, and whether it is that of another sitemap."""
    for _, entry in etree.iterparse(
        BytesIO(body),
        tag=("{*}url", "{*}sitemap"),
        recover=True,
        resolve_entities=False,
        remove_comments=True,
    ):
        yield entry.findtext("{*}loc", "").strip(), etree.QName(entry).localname == "sitemap"
        entry.clear()


def _checked(urls: list[str]) -> list[str]:
    if len(urls) > _MOST_ENTRIES:
        raise PageError(_TOO_LONG)
    return list(filter(_ADDRESS.fullmatch, urls))
