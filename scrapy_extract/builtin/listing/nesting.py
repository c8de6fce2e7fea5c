"""Of two lists, one inside the other, which has the records."""

from collections.abc import Iterator

from scrapy_extract.builtin.families import Family
from scrapy_extract.builtin.listing.rows import LONG_ROW, Rows

NEARLY_ALL, SEVERAL = 0.85, 4
_REGULAR = 0.65

Lists = dict[Family, Rows]


def follows_another(own: Rows, lists: Lists) -> bool:
    """Tell whether these elements are only the later parts of rows that begin before them."""
    others = (lists[it].rows for it in _siblings(own.family) if it in lists)
    as_long = (rows for rows in others if len(rows) >= len(own.rows) * NEARLY_ALL)
    return any(own.heads[0] in rows[0].elements[1:] for rows in as_long)


def are_page_parts(own: Rows) -> bool:
    """A page's header, content and footer may have like tags, but one has most of the text."""
    *others, largest = sorted(map(own.size, own.rows))
    is_lopsided = bool(others) and largest > max(2 * LONG_ROW, sum(others))
    return is_lopsided or sum(any(True for _ in it.iter("h1", "main")) for it in own.rows) == 1


def is_inside_records(own: Rows, lists: Lists) -> bool:
    return any(_are_records(it) and not holds_lists(it, lists) for it in _around(own, lists))


def holds_lists(own: Rows, lists: Lists) -> bool:
    """A grid's lines and a page's sections hold the records, and are none themselves."""
    total = sum(map(own.size, own.rows))
    followers = {it for row in own.rows for it in row.elements[1:]}
    inner = [
        *own.family.children,
        *(it for it in _siblings(own.family) if it.members[0] in followers),
    ]
    for family in inner:
        if sum(map(own.layout.index.size, family.members)) * 3 >= total * 2:
            if family in lists and _outranks(lists[family], len(own.rows)):
                return True
            inner += family.children
    return False


def _siblings(family: Family) -> list[Family]:
    return family.parent.children if family.parent else []


def _are_records(own: Rows) -> bool:
    is_a_card = own.linked > NEARLY_ALL and own.values + own.pictured >= 2
    is_regular = len(own.rows) > 2 and own.regularity > _REGULAR
    return is_regular and (is_a_card or own.values >= SEVERAL) and not are_page_parts(own)


def _around(own: Rows, lists: Lists) -> Iterator[Rows]:
    """Yield the lists in most of whose rows this one stands."""
    family, parents = own.family.parent, len({it.getparent() for it in own.heads})
    while family:
        if family in lists and parents * 2 > len(lists[family].heads):
            yield lists[family]
        family = family.parent


def _outranks(inner: Rows, outer_rows: int) -> bool:
    tag, is_linked = inner.heads[0].tag, inner.linked > NEARLY_ALL
    if len(inner.rows) <= outer_rows or (tag in ("td", "p") and not is_linked):
        return False
    are_entries = is_linked or (tag in ("tr", "li") and inner.values > 1)
    return _are_records(inner) or (are_entries and len(inner.rows) > outer_rows * SEVERAL)
