"""Following links: the requests of the options ``next`` and ``detail``."""

from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from scrapy import Request
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from scrapy_extract.crawl.record_codec import ROW_KEY
from scrapy_extract.record import digest
from scrapy_extract.scrapy_internals import notes_of_download

#: What Scrapy notes in meta about the way to one page, which is not true of the next.
_OF_ONE_PAGE = ("depth", "is_start_request", "link_text", "redirect_reasons", "redirect_urls")
#: Our own notes. Whoever asks for a request gives it those that it needs.
_OWN_PREFIX = "_extract_"
#: What the user has granted to one origin, and not to whichever it links to.
_OF_ONE_ORIGIN = "http_user http_pass http_auth_domain ftp_user ftp_password allow_offsite".split()
#: A detail page lacks what the browser waits for on a list, and has no callback to close its tab.
_OF_A_LIST = ("playwright_page_methods", "playwright_include_page")
_OF_ONE_REQUEST = b"Referer Content-Type Content-Length If-None-Match If-Modified-Since".split()


def without_notes(request: Request) -> Request:
    """Copy a request without what its download has noted on it, which the next notes anew."""
    copy = request.copy()
    keys, headers = notes_of_download(request)
    for key in keys:
        copy.meta.pop(key, None)
    for name in headers:
        copy.headers.pop(name, None)
    return copy


class Follower:
    """Makes the request for a link from the request of the page that has it."""

    def __init__(self, settings: BaseSettings) -> None:
        self._keeps_cookies = settings.getbool("COOKIES_ENABLED")

    def next_page(self, source: Request, url: str, meta: dict[str, Any]) -> Request:
        """Ask for a next page with the source's callback, ``cb_kwargs`` and meta."""
        row = {ROW_KEY: source.meta[ROW_KEY]} if ROW_KEY in source.meta else {}
        return source.replace(
            url=url,
            method="GET",
            body=b"",
            headers=self._headers(source, url),
            # They are in the jar by now, where the site may have replaced them.
            cookies={},
            meta=_users_meta(source, url) | row | meta,
            dont_filter=False,
        )

    def detail(self, source: Request, url: str, meta: dict[str, Any], **handlers: Any) -> Request:
        """Ask for a detail page with the source's meta, such as its proxy and its cookie jar."""
        return Request(
            url,
            headers=self._headers(source, url),
            meta=_users_meta(source, url, *_OF_A_LIST) | meta,
            # Rows are finished before further lists add to them.
            priority=source.priority + 1,
            **handlers,
        )

    def viewer(self, request: Request) -> str:
        """Return a key of all that sets two requests for one address apart, such as a region."""
        if ROW_KEY in request.meta:
            # Each row gets all the pages of its detail, even if another row is just like it.
            return uuid4().hex
        headers = self._headers(request, request.url)
        headers.pop("User-Agent", None)
        form = [request.method, request.body.hex(), request.cookies, request.cb_kwargs]
        return digest([sorted(headers.to_tuple_list()), request.meta.get("cookiejar"), form]).hex()

    def _headers(self, source: Request, url: str) -> Headers:
        """Return the headers to pass on. They may hold a key, so only the same origin gets them."""
        if _is_same_origin(source, url):
            names = {name.title() for name in source.headers}.difference(_OF_ONE_REQUEST)
            if self._keeps_cookies and not source.meta.get("dont_merge_cookies"):
                names.discard(b"Cookie")
        else:
            names = {b"Proxy-Authorization"}
        headers = without_notes(source).headers
        return Headers({name: own for name, own in headers.items() if name.title() in names})


def _users_meta(source: Request, url: str, *left_out: str) -> dict[str, Any]:
    """Return the meta that a request for a link takes over from its page's."""
    dropped = {*left_out, *_OF_ONE_PAGE, *(() if _is_same_origin(source, url) else _OF_ONE_ORIGIN)}
    return {
        key: value
        for key, value in without_notes(source).meta.items()
        if key not in dropped and not str(key).startswith(_OWN_PREFIX)
    }


def _is_same_origin(source: Request, url: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(source.url)[:2]
