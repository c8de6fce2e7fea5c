"""The rejects file, and requests in the form that it keeps: whole, and with no secret."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from scrapy_extract.crawl.record_codec import ROW_KEY, packed, unpacked
from scrapy_extract.crawl.redact import is_secret_name, looks_secret, public_url, secrets_in
from scrapy_extract.crawl.routing import OF_ONE_DOWNLOAD, PAGE_KEY, RETRY_KEY
from scrapy_extract.errors import PageError
from scrapy_extract.record import Record, to_json, to_plain
from scrapy_extract.runtime.files import ends_with_newline, write_text
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.scrapy_internals import has_proxy_from_environment

logger = get_logger(__name__)
_OWN_KEYS = (RETRY_KEY, PAGE_KEY, ROW_KEY, "extract")
_PROXY_SECRETS = re.compile(r"(?<=://).*@|^(?!.*://).*@|\?.*")
#: Scrapy's middlewares set these anew.
_HEADERS_LEFT_OUT = ("Accept-Encoding", "User-Agent", "If-None-Match", "If-Modified-Since")
_PLAIN = str | int | float | Decimal | date | Enum | Record | None


class RejectsFile:
    """``rejects.jsonl``. Crawls add to it, and each line says which crawl wrote it."""

    def __init__(self, folder: Path, *, is_trial: bool = False) -> None:
        self._is_trial = is_trial
        self.path = folder / "rejects.jsonl"
        self._last_crawl = folder / "last-crawl"
        self.crawl = datetime.now(timezone.utc).isoformat()
        self._is_current = False

    def write(self, line: dict[str, Any]) -> None:
        text = to_json(line | {"crawl": self.crawl, "version": 1})
        if self._is_trial:
            logger.warning("Withheld: %s", text)
            return
        try:
            # After a crash the last line may be cut short, and must not swallow this one.
            gap = "" if self._is_current or ends_with_newline(self.path) else "\n"
            self.make_current()
            # One unbuffered write a line, so that two crawls never mix theirs.
            with self.path.open("ab", buffering=0) as file:
                file.write(f"{gap}{text}\n".encode(errors="replace"))
        except OSError as error:
            logger.error("Cannot write to %s (%s): %s", self.path, error, text)

    def make_current(self) -> None:
        """Note that this crawl is the last, whose failed pages EXTRACT_RETRY fetches."""
        if not self._is_current:
            write_text(self._last_crawl, self.crawl)
            self._is_current = True

    def last_crawl(self) -> str:
        return self._last_crawl.read_text() if self._last_crawl.exists() else ""

    def of_last_crawl(self) -> Iterator[dict[str, Any]]:
        if not (crawl := self.last_crawl()) or not self.path.exists():
            return
        with self.path.open("rb") as file:
            for line in file:
                # A crash may have cut a line short.
                with suppress(ValueError):
                    if crawl.encode() in line:
                        yield json.loads(line)


def storable(request: Request, saved: dict[str, Any], settings: BaseSettings) -> dict[str, Any]:
    """Reduce ``saved``, the request as a dict, to JSON, or raise PageError with the obstacle."""
    if request.method != "GET":
        raise PageError(f"the body of a {request.method} may hold a secret")
    has_jar = settings.getbool("COOKIES_ENABLED") and not request.meta.get("dont_merge_cookies")
    if request.cookies or ("Cookie" in request.headers and not has_jar):
        raise PageError("its own cookies may hold a secret")
    if public_url(request.url) != request.url:
        raise PageError("its URL may hold a secret")
    # A key with an underscore is a middleware's own note.
    left_out = (*_OWN_KEYS, *OF_ONE_DOWNLOAD, "proxy")
    meta = {
        key: value
        for key, value in saved["meta"].items()
        if key not in left_out and not str(key).startswith("_")
    }
    # What the settings gave it, they give anew. The user may have changed them for the retry.
    if meta.get("download_timeout") == settings.getfloat("DOWNLOAD_TIMEOUT"):
        del meta["download_timeout"]
    places = {"cb_kwargs": request.cb_kwargs, "meta": meta}
    kept = {place: _checked(place, values) for place, values in places.items()}
    return {
        "url": request.url,
        "callback": saved["callback"],
        "errback": saved["errback"],
        "headers": _headers(request, Headers(settings.getdict("DEFAULT_REQUEST_HEADERS"))),
        "cb_kwargs": kept["cb_kwargs"],
        "meta": kept["meta"] | _own_meta(request, saved["meta"]),
        "rows": [
            [place, key, packed(value)]
            for place, values in places.items()
            for key, value in values.items()
            if isinstance(value, Record)
        ],
    }


def restored(line: dict[str, Any]) -> dict[str, Any]:
    """Return the request of a line in the rejects as a dict, with its rows as records again."""
    saved = {"url": line["url"], **line["retry"]}
    for place, key, text in saved.pop("rows", ()):
        saved[place][key] = unpacked(text)
    return saved


def _checked(place: str, values: dict[str, Any]) -> Any:
    """Return the values as JSON, or raise PageError if one is a secret or has no such form."""
    for key, value in values.items():
        # An id in a row that a spider has built looks like a key too.
        if any(secrets_in(value, by_form=place == "meta", name=key)):
            raise PageError(f"{place}[{key!r}] may hold a secret")
        if not _is_json(value, takes_items=place == "cb_kwargs"):
            raise PageError(f"{place}[{key!r}] cannot be written as JSON")
    return to_plain(_with_numbers(values))


def _own_meta(request: Request, meta: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in meta.items() if key in _OWN_KEYS}
    # Without its proxy it would go out directly. One from the environment is found anew.
    if "proxy" in meta and not has_proxy_from_environment(request):
        kept["proxy"] = meta["proxy"] and _PROXY_SECRETS.sub("", meta["proxy"])
    return kept


def _headers(request: Request, defaults: Headers) -> dict[str, str]:
    """Return a request's own headers that are no secret. One may choose the region's prices."""
    own = {name: sent for name, sent in request.headers.items() if sent != defaults.getlist(name)}
    headers = {str(name): value for name, value in Headers(own).to_unicode_dict().items()}
    return {
        name: value
        for name, value in headers.items()
        if name not in _HEADERS_LEFT_OUT and not (is_secret_name(name) or looks_secret(value))
    }


def _is_json(value: Any, *, takes_items: bool) -> bool:
    if isinstance(value, _PLAIN):
        return True
    if type(value) is dict or (takes_items and is_item(value)):
        entries = ItemAdapter(value)
        has_text_keys = all(isinstance(key, str) for key in entries)
        return has_text_keys and _is_json(list(entries.values()), takes_items=takes_items)
    is_list = isinstance(value, list | tuple)
    return is_list and all(_is_json(entry, takes_items=takes_items) for entry in value)


def _with_numbers(value: Any) -> Any:
    """Keep decimals as JSON numbers. As text, they would be read in the page's language."""
    if isinstance(value, dict):
        return {key: _with_numbers(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_with_numbers(entry) for entry in value]
    return float(value) if isinstance(value, Decimal) else value
