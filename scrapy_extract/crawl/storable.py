"""A request as the rejects keep it: whole, and with no secret."""

import re
from decimal import Decimal
from typing import Any

from scrapy import Request

from scrapy_extract.crawl.follow import OF_ONE_DOWNLOAD, PAGE_KEY, RETRY_KEY, ROW_KEY
from scrapy_extract.errors import PageError
from scrapy_extract.record import Record
from scrapy_extract.secrecy import secrets_in
from scrapy_extract.serialize import to_plain

_OWN_KEYS = (RETRY_KEY, PAGE_KEY, ROW_KEY, "extract")
_PROXY_SECRETS = re.compile(r"(?<=://).*@|^(?!.*://).*@|\?.*")
#: These choose a page's language or form. Any other header may hold a key.
_HEADERS_KEPT = ("Accept", "Accept-Language", "X-Requested-With")


def storable(request: Request, saved: dict[str, Any]) -> dict[str, Any]:
    """Reduce ``saved``, the request as a dict, to JSON, or raise PageError with the obstacle."""
    if request.method != "GET":
        raise PageError(f"the body of a {request.method} may hold a secret")
    if request.cookies:
        raise PageError("its own cookies may hold a secret")
    for key, value in request.cb_kwargs.items():
        if any(secrets_in(value, by_looks=False, name=key)):
            raise PageError(f"cb_kwargs[{key!r}] may hold a secret")
    headers = request.headers.to_unicode_dict()
    return {
        "url": request.url,
        "callback": saved["callback"],
        "errback": saved["errback"],
        "headers": {name: headers[name] for name in _HEADERS_KEPT if name in headers},
        "cb_kwargs": to_plain(_with_numbers(request.cb_kwargs)),
        "meta": _meta(saved["meta"]),
    }


def _meta(meta: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in meta.items() if key in _OWN_KEYS}
    # Without its proxy it would go out directly. One from the environment is found anew.
    if "proxy" in meta and not meta.get("_scheme_proxy"):
        kept["proxy"] = meta["proxy"] and _PROXY_SECRETS.sub("", meta["proxy"])
    for key, value in meta.items():
        # A key with an underscore is a middleware's own note.
        if key in (*_OWN_KEYS, *OF_ONE_DOWNLOAD, "proxy") or str(key).startswith("_"):
            continue
        if any(secrets_in(value, by_looks=True, name=key)):
            raise PageError(f"meta[{key!r}] may hold a secret")
        if not _is_json(value):
            raise PageError(f"meta[{key!r}] cannot be written as JSON")
        kept[key] = to_plain(_with_numbers(value))
    return kept


def _is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(isinstance(key, str) and _is_json(entry) for key, entry in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float | Decimal | Record)


def _with_numbers(value: Any) -> Any:
    """Keep decimals as JSON numbers. As text, they would be read in the page's language."""
    if isinstance(value, dict):
        return {key: _with_numbers(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_with_numbers(entry) for entry in value]
    return float(value) if isinstance(value, Decimal) else value
