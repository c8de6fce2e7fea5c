"""Which responses are pages."""

import re
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response, TextResponse

from scrapy_extract.errors import PageError
from scrapy_extract.page.page import Page

_SITEMAP = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def asks_for_site_file(request: Request) -> bool:
    is_sitemap = getattr(request.callback, "__name__", "") == "_parse_sitemap"
    return is_sitemap or urlsplit(request.url).path == "/robots.txt"


def is_site_file(request: Request, response: Response) -> bool:
    """Tell whether this is robots.txt or a sitemap."""
    return asks_for_site_file(request) or (
        isinstance(response, TextResponse)
        and bool(_SITEMAP.match(response.body[:1000].decode("utf-8-sig", "ignore")))
    )


def is_success(response: Response) -> bool:
    return 200 <= response.status < 300


def is_page(response: Response) -> bool:
    """Tell whether this is neither an error page nor a binary file, whatever its label says."""
    if not is_success(response) or not isinstance(response, TextResponse):
        return False
    start = response.body[:1000].decode(response.encoding, "ignore")
    return not start.startswith("%PDF-") and (
        start.lstrip().startswith("<") or len(_CONTROL.findall(start)) * 50 <= len(start)
    )


def page_of(response: Response, max_bytes: int) -> Page:
    if 0 < max_bytes < len(response.body):
        raise PageError(f"the page is over EXTRACT_MAX_PAGE_BYTES, {max_bytes:,} bytes")
    return Page.from_response(response)
