"""Which members of a family of like elements begin a row."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median
from typing import TypeVar

from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import ALIKE, Layout
from scrapy_extract.page.structure import similarity
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.types import is_unfilled

ROWS_READ = 16
#: The share that counts as few, and as most.
FEW, MOST = 0.25, 0.8

_T = TypeVar("_T")


def sample_of(entries: Sequence[_T]) -> Sequence[_T]:
    """Take two runs of neighbours. Every nth entry might always be the same part of a record."""
    if len(entries) <= ROWS_READ:
        return entries
    half, middle = ROWS_READ // 2, len(entries) // 2
    return [*entries[:half], *entries[middle : middle + half]]


def part_of(layout: Layout, element: Element) -> Flags:
    """A row's own name, such as "suggested answer", does not set it apart from its list.

    Nor does hiding it: rows beyond the first few often wait for a click on "Show more".
    """
    parent, own = element.getparent(), layout.flags(element) & Flags.NAVIGATION
    return own if parent is None else own | (layout.flags(parent) & ~Flags.COMMENTS)


def usual_build(layout: Layout, members: list[Element]) -> frozenset[str]:
    sample = sample_of(members)
    counts = Counter(name for it in sample for name in layout.build(it))
    return frozenset(name for name, count in counts.items() if count * 2 > len(sample))


def openers(layout: Layout, members: list[Element]) -> list[Element]:
    """Leave out recommendations, copies, and the later parts of a row."""
    plain = [it for it in members if not part_of(layout, it) & (Flags.ASIDE | Flags.UNSEEN)]
    return _first_of_each_turn(layout, _without_copies(layout, plain or members))


def _without_copies(layout: Layout, members: list[Element]) -> list[Element]:
    """A page may hold its list again for another screen, and a script's template of a row."""
    half = len(members) // 2
    pairs = zip(members[:half], members[half:], strict=False)
    if half > 1 and all(layout.index.size(a) == layout.index.size(b) for a, b in pairs):
        texts = list(map(text_of, members))
        is_twice = texts[:half] == texts[half:] and len(set(texts)) > 1
        if is_twice and members[0].getparent() is not members[half].getparent():
            return members[:half]
    if not any(map(layout.index.is_unseen, members)):
        return members
    shown = {text_of(it) for it in members if not layout.index.is_unseen(it)}

    def is_real(hidden: Element) -> bool:
        text = text_of(hidden)
        is_template = is_unfilled(text) or says(Concept.PLACEHOLDER, hidden.get("class", ""))
        return text not in shown and not is_template

    return [it for it in members if not layout.index.is_unseen(it) or is_real(it)] or members


def _first_of_each_turn(layout: Layout, members: list[Element]) -> list[Element]:
    """Like tags may take turns: a title, a text, a title, a text."""
    read = members[: 2 * ROWS_READ]

    def are_alike(one: Element, other: Element) -> bool:
        builds = [layout.inner_build(it) for it in (one, other)]
        are_linked_alike = _has_link(one) == _has_link(other)
        if "." in layout.name(one) and len(builds[0]) > 2:
            return similarity(*builds) > ALIKE
        return are_linked_alike and (builds[0] == builds[1] or similarity(*builds) > ALIKE)

    def likeness(step: int) -> float:
        return fmean(map(are_alike, read, read[step:]))

    periods = (it for it in (2, 3) if len(read) >= 3 * it)
    if any(likeness(1) < 1 / 2 and likeness(period) > MOST for period in periods):
        first = next(filter(_has_link, read), read[0])
        return [it for it in members if are_alike(it, first)]
    return members


def _has_link(element: Element) -> bool:
    return any(True for _ in element.iter("a"))


def without_strays(layout: Layout, members: list[Element], usual: frozenset[str]) -> list[Element]:
    """Leave out a table's headers and notes, and what has only a row's class."""
    if members[0].tag == "tr":
        widths = {row: len(row.findall("td")) for row in members}
        width = median(list(filter(None, widths.values())) or [0])
        kept = [
            it for it in members if widths[it] * 2 > width and (width < 2 or _is_data(layout, it))
        ]
    else:
        kept = [it for it in members if len(layout.build(it) & usual) > len(usual) * FEW]
    return kept if kept and (len(usual) > 2 or members[0].tag == "tr") else members


def _is_data(layout: Layout, row: Element) -> bool:
    table = next(row.iterancestors("table"), None)
    return table is None or row in layout.page.table(table).rows
