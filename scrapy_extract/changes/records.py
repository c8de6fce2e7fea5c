"""From a record to its key in a history, and to the values that are tracked."""

from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_extract.changes.compare import normal_form
from scrapy_extract.changes.history import Entry, key_of, page_key
from scrapy_extract.changes.sources import START
from scrapy_extract.record import Record, is_blank, tagged
from scrapy_extract.runtime.redact import hide_keys
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.values.addresses import is_address, without_tracking

#: The fields that are empty when another one cannot be read.
_FOLLOWING = {"price": ("regular_price", "max_price", "currency"), "availability": ("in_stock",)}


class Tracking:
    """The options of a strategy and of those for its detail pages, taken together."""

    def __init__(self, chain: Sequence[Strategy]) -> None:
        self.only_changes = any(own.only_changes for own in chain)
        #: The name of the strategy that has ``unique``, and those fields.
        self.unique = next(((own.name, own.unique) for own in chain if own.unique), ("", ()))
        tracked = [own.tracked for own in chain if own.track]
        self._chosen = set().union(*tracked) if all(tracked) else None
        self._left_out = {"url", "canonical_url", *(own.url_field for own in chain)}
        # A page of a built-in list has a column only if one of its rows fills it.
        is_list = chain[0].has_own_fields and not chain[0].field_names()
        self._is_list_alone = is_list and len(chain) == 1
        implied = (self._is_list_alone and self._chosen) or ["regular_price"]
        self._implied = dict.fromkeys(implied if is_list else ())

    def unique_key(self, values: Mapping[str, Any], *, needs_all: bool = True) -> str:
        strategy, names = self.unique
        are_filled = [not is_blank(values.get(name)) for name in names]
        if not any(are_filled) or (needs_all and not all(are_filled)):
            return ""
        return key_of(strategy, [_key_form(values.get(name)) for name in names])

    def key(self, record: Record, seen: Entry) -> str:
        """Return what a record is known by, or nothing if it is a row with no key and no link."""
        is_in_doubt = seen.is_row_alone or not _unread(record).isdisjoint(self.unique[1])
        canonical = record.get("canonical_url")
        return self.unique_key(record, needs_all=is_in_doubt) or (
            page_key(canonical) if is_address(canonical) else record.place.get("key", "")
        )

    def sighting(self, record: Record) -> Entry:
        unread = _unread(record)
        values = {
            name: tagged(value)
            for name, value in (self._implied | dict(record)).items()
            if name not in unread
            and name not in self._left_out
            and (self._chosen is None or name in self._chosen)
        }
        url = record.get("url") if is_address(record.get("url")) else record.place.get("link")
        return Entry(
            url=hide_keys(without_tracking(url or record.url)),
            name=name_of(record),
            values=values,
            page=record.place.get("page", ""),
            language=record.origin.language or "",
            way=record.place.get("way", START),
            lists=record.place.get("lists", []),
            shown_in="".join(record.place.get("lists", [])),
            has_all_columns=self._is_list_alone and not (unread or self._chosen),
            row_fields=sorted(values.keys() & record.borrowed) if record.followed else [],
            is_row_alone=record.strategy in record.followed,
        )


def name_of(record: Mapping[str, Any]) -> str:
    return str(record.get("name") or record.get("title") or "")


def _unread(record: Record) -> set[str]:
    """Name the fields that a rejected value may have left empty, or with too few entries."""
    rejected = record.withheld | record.rejected_on_page
    names = {own for name in rejected for own in (name, *_FOLLOWING.get(name, ()))}
    return {
        name for name in names if not record.is_filled(name) or type(record[name]) in (list, dict)
    }


def _key_form(value: Any) -> str:
    if is_address(value):
        return page_key(value)
    # Two codes may differ in nothing but case, or a last zero.
    is_code = isinstance(value, str) and " " not in value.strip() and any(map(str.isdigit, value))
    return value.strip() if is_code else normal_form(value)
