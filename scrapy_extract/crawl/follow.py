"""The requests that the options ``next`` and ``detail`` make."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from scrapy_extract.record import digest

#: The meta keys of a next page's place in its run of pages, and of a detail page's row.
PAGE_KEY, ROW_KEY = "_extract_page", "_extract_row"
#: The meta key of a request that is to pass the duplicate filter, and no other filter.
UNFILTERED_KEY = "_extract_unfiltered"
#: The meta key of what earlier tries of a page have delivered.
RETRY_KEY = "_extract_retry"

#: Stands for the strategy of a page that has none, and is only there for its links.
LINKS = "(links)"

#: What Scrapy notes in meta about one download, which is not true of the next.
OF_ONE_DOWNLOAD = (
    "depth download_latency download_slot is_start_request link_text "
    "playwright_page redirect_reasons redirect_times redirect_ttl redirect_urls retry_times"
).split()
#: What says how a site is reached, whatever the page.
_OF_THE_ROUTE = (
    "cookiejar dont_merge_cookies download_timeout proxy _auth_proxy "
    "playwright playwright_context impersonate"
).split()
_CREDENTIALS = ("http_user", "http_pass", "http_auth_domain")
_OF_ONE_REQUEST = (
    b"Referer",
    b"Content-Type",
    b"Content-Length",
    b"If-None-Match",
    b"If-Modified-Since",
)
#: Statuses below 500 that say "not now", or "not you", rather than "not here".
_PASSING_STATUSES = (401, 403, 407, 408, 425, 429)


class Miss(NamedTuple):
    """Why a request gave no page, and whether a later try may give one."""

    cause: str
    is_passing: bool

    @classmethod
    def of_status(cls, status: int) -> "Miss":
        return cls(f"HTTP {status}", status >= 500 or status in _PASSING_STATUSES)

    @classmethod
    def of_error(cls, error: object) -> "Miss":
        # robots.txt and allowed_domains will say the same tomorrow.
        if isinstance(error, IgnoreRequest | FileNotFoundError):
            return cls(str(error) or "a middleware ignored it", False)
        return cls(type(error).__name__, True)


NOT_A_PAGE = Miss("it is not a page", False)


def asked_url(request: Request) -> str:
    """Give the URL before any redirect."""
    return str(request.meta.get("redirect_urls", [request.url])[0])


def is_later_page(request: Request) -> bool:
    return PAGE_KEY in request.meta


def is_followed(request: Request) -> bool:
    return PAGE_KEY in request.meta or ROW_KEY in request.meta


def pass_duplicate_filter(request: Request) -> None:
    """Call it as a request is scheduled, which it is again after a redirect."""
    if _is_unfiltered(request):
        request.dont_filter = True


def restore_filters(request: Request) -> None:
    """``dont_filter`` would also lift ``allowed_domains``, which is checked before the download."""
    if _is_unfiltered(request):
        request.dont_filter = False


def _is_unfiltered(request: Request) -> bool:
    # Two rows may share a page, or a redirect's target.
    return ROW_KEY in request.meta or bool(request.meta.get(UNFILTERED_KEY))


class Follower:
    """Makes the request for a link from the request of the page that has it."""

    def __init__(self, settings: BaseSettings) -> None:
        self._keeps_cookies = settings.getbool("COOKIES_ENABLED")

    def next_page(self, source: Request, url: str, meta: dict[str, Any]) -> Request:
        left_out = [*OF_ONE_DOWNLOAD, *(() if _is_same_origin(source, url) else _CREDENTIALS)]
        kept = {
            key: value
            for key, value in source.meta.items()
            if key not in left_out and (not key.startswith("_") or key in (*_OF_THE_ROUTE, ROW_KEY))
        }
        return source.replace(
            url=url,
            method="GET",
            body=b"",
            headers=self._headers(source, url),
            # They are in the jar by now, where the site may have replaced them.
            cookies={},
            meta=kept | meta,
            dont_filter=False,
        )

    def detail(self, source: Request, url: str, meta: dict[str, Any], **handlers: Any) -> Request:
        keys = [*_OF_THE_ROUTE, *(_CREDENTIALS if _is_same_origin(source, url) else ())]
        kept = {key: source.meta[key] for key in keys if key in source.meta}
        return Request(
            url,
            headers=self._headers(source, url),
            meta=kept | meta,
            # Rows are finished before further lists add to them.
            priority=source.priority + 1,
            **handlers,
        )

    def viewer(self, request: Request) -> str:
        """Name all that may set two requests for one address apart, such as a region's."""
        if ROW_KEY in request.meta:
            # Each row gets all the pages of its detail, even if another row is just like it.
            return uuid4().hex
        headers = self._headers(request, request.url)
        headers.pop("User-Agent", None)
        form = [request.method, request.body.hex(), request.cookies, request.cb_kwargs]
        return digest(
            [sorted(headers.to_unicode_dict().items()), request.meta.get("cookiejar"), form]
        ).hex()

    def _headers(self, source: Request, url: str) -> Headers:
        """A page's headers may hold a key, so only its own origin gets them."""
        if _is_same_origin(source, url):
            uses_jar = self._keeps_cookies and not source.meta.get("dont_merge_cookies")
            names = source.headers.keys() - {*_OF_ONE_REQUEST, *[b"Cookie"] * uses_jar}
        else:
            names = {b"Proxy-Authorization"}
        return Headers({name: own for name, own in source.headers.items() if name in names})


def _is_same_origin(source: Request, url: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(source.url)[:2]
