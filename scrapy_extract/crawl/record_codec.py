"""The records that travel with a request, and a text form that keeps their types in any queue."""

import json
from typing import Any

from itemadapter import is_item
from scrapy import Request

from scrapy_extract.errors import PageError
from scrapy_extract.record import Origin, Record, tagged, untagged

FORMAT_VERSION = 1
#: The meta key of the row that a request for a detail page carries.
ROW_KEY = "_extract_row"


def packed(record: Record) -> str:
    """Write a record as versioned JSON that keeps its types and its origin."""
    state = {
        "version": FORMAT_VERSION,
        "values": tagged(record),
        "strategy": record.strategy,
        "followed": record.followed,
        "origin": record.origin,
        "borrowed": dict(record.borrowed),
        "unfilled": sorted(record.unfilled),
        "withheld": sorted(record.withheld),
        "place": dict(record.place),
        "rejected_on_page": sorted(record.rejected_on_page),
    }
    return json.dumps(state)


def unpacked(text: str) -> Record:
    """Return the record that :func:`packed` wrote.

    >>> from datetime import date
    >>> from decimal import Decimal
    >>> unpacked(packed(Record(price=Decimal("4.50"), days=[date(2026, 3, 5)])))
    {'price': Decimal('4.50'), 'days': [datetime.date(2026, 3, 5)]}
    """
    state = json.loads(text)
    if state["version"] > FORMAT_VERSION:
        raise PageError("its row was saved by a newer scrapy-extract")
    record = Record(untagged(state["values"]))
    record.strategy, record.followed = state["strategy"], tuple(state["followed"])
    record.origin = Origin(*state["origin"])
    record.borrowed = {name: Origin(*origin) for name, origin in state["borrowed"].items()}
    record.unfilled, record.withheld = frozenset(state["unfilled"]), frozenset(state["withheld"])
    record.place = state.get("place", {})
    record.rejected_on_page = frozenset(state.get("rejected_on_page", ()))
    return record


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
    """Return what the rejects show of a request: the records that it carries, and nothing else."""
    if ROW_KEY in request.meta:
        return dict(unpacked(request.meta[ROW_KEY]))
    records = records_of(request)
    return records[0] if len(records) == 1 else records or None
