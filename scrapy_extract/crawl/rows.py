"""The rows that a request carries from an earlier page."""

from typing import Any

from itemadapter import is_item
from scrapy import Request

from scrapy_extract.crawl.follow import ROW_KEY
from scrapy_extract.crawl.record_codec import unpacked
from scrapy_extract.crawl.redact import without_secrets
from scrapy_extract.record import Record


def rows_of(request: Request) -> dict[str, Any]:
    """Find the items in ``cb_kwargs``, and in meta those that cannot be a middleware's options."""
    in_meta = {
        key: value
        for key, value in request.meta.items()
        if isinstance(value, Record) or (key in ("item", "row") and is_item(value))
    }
    return in_meta | {key: value for key, value in request.cb_kwargs.items() if is_item(value)}


def records_of(request: Request) -> list[Record]:
    return [row for row in rows_of(request).values() if isinstance(row, Record)]


def shown_row(request: Request) -> Any:
    """Give what the rejects show of a request: its one row, or else all that it hands on."""
    if ROW_KEY in request.meta:
        return dict(unpacked(request.meta[ROW_KEY]))
    rows = rows_of(request)
    handed = without_secrets(request.cb_kwargs | rows)
    return next(iter(handed.values())) if len(handed) == len(rows) == 1 else handed or None
