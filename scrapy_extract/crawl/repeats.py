"""Telling which rows of a page an earlier page of its series had."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, digest, to_json
from scrapy_extract.values.addresses import without_tracking

_KEY_BYTES = 6
_NAMING_FIELDS = ("url", "link", "href", "id")
#: A page with this share of its rows just where they were is the same, with other advertisements.
_UNMOVED = 0.75


class Row(NamedTuple):
    """A record's keys. It is known if either of them is."""

    by_values: str
    #: Of its link or id, and its words. Only a name keeps its figures, as a counter may move.
    by_link: str | None = None


class Rows(NamedTuple):
    """The rows of a page, compared with those of the pages before it."""

    #: All their keys, or else that of the page's text.
    keys: list[str]
    by_values: tuple[str, ...]
    are_known: list[bool]


def compared(page: Page, records: list[Record], link_field: str, known: Container[Any]) -> Rows:
    rows = _keys_of(page, records, link_field)
    keys = [key for row in rows for key in row if key] or [page.shared(_text_key)]
    return Rows(keys, tuple(row.by_values for row in rows), _which_are_known(rows, known))


def short_key(*parts: Any) -> str:
    return digest(parts)[:_KEY_BYTES].hex()


def _text_key(page: Page) -> str:
    return short_key(page.view("text"))


def _keys_of(page: Page, records: list[Record], link_field: str) -> list[Row]:
    """Return the keys of each record."""
    cells = [
        {name: _bare(value) for name, value in record.items() if value not in (None, page.url)}
        for record in records
    ]
    names = (link_field, *_NAMING_FIELDS)
    links = [next((str(row[name]) for name in names if name in row), "") for row in cells]
    paths, uses = Counter(link.partition("?")[0] for link in links), Counter(links)
    copies = Counter(map(to_json, cells))
    rows = []
    for row, link in zip(cells, links, strict=True):
        plain = [value.partition("?")[0] if _is_link(value) else value for value in row.values()]
        # Where the path tells rows apart, the query may hold a token that is new each time.
        is_path_enough = link and paths[link.partition("?")[0]] == 1 < len(cells)
        # Rows that are alike within a page may well be alike across pages.
        within = page.shared(_text_key) if not link and copies[to_json(row)] > 1 else None
        words = re.sub(r"[\d\W]+", "", to_json(plain))
        # The id of a page's only record may be that of a thing with many pages.
        is_own = link and uses[link] == 1 and (len(cells) > 1 or _is_link(link))
        # The figures of a name tell sizes apart that share a link.
        words += to_json([row.get("name"), row.get("title")])
        by_values = short_key(plain if is_path_enough else [*row.values()], within)
        rows.append(Row(by_values, short_key(link, words) if is_own else None))
    return rows


def _which_are_known(rows: list[Row], known: Container[str | None]) -> list[bool]:
    """Tell for each row whether an earlier page had it."""
    found = [True, *(row.by_values in known or row.by_link in known for row in rows), False]
    # Rows slide in runs. With no link, a lone one in mid-page may be alike by chance.
    return [
        found[at] and bool(row.by_link or found[at - 1] or found[at + 1])
        for at, row in enumerate(rows, 1)
    ]


def stands_still(rows: Sequence[str], previous: Sequence[str]) -> bool:
    """Tell whether a page is the one before again. One that has grown, or slid on, is not."""
    unmoved = sum(row == key for row, key in zip(rows, previous, strict=False))
    return 0 < len(rows) <= len(previous) and unmoved >= len(rows) * _UNMOVED


def _is_link(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/"))


def _bare(value: Any) -> Any:
    return without_tracking(value) if _is_link(value) else value
