"""Finding which elements are the records of a list."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from scrapy_extract.learning.candidates.names import css_tag, is_stable, names, position, tag_of
from scrapy_extract.page.index import Occurrence, PageIndex
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor

#: One example record: its page, and the spots of each of its fields.
Located = tuple[PageIndex, dict[str, list[Occurrence]]]

_MAX_LEVELS = 5


def lineage(element: Element) -> list[Element]:
    return [*reversed(list(element.iterancestors())), element]


def tag_path(element: Element) -> tuple[object, ...]:
    return tuple(node.tag for node in lineage(element))


def nearest(
    sample: PageIndex, spots: Sequence[Occurrence], element: Element, count: int = 1
) -> list[Occurrence]:
    """Pick the spots closest to an element in the tree, and then in the page's order."""
    order = sample.tree.order
    if len(spots) > 40:
        spots = sorted(spots, key=lambda spot: order[spot.element])
        middle = bisect_left(spots, order[element], key=lambda spot: order[spot.element])
        spots = spots[max(middle - 10, 0) : middle + 30]
    return sorted(
        spots,
        key=lambda spot: (
            _distance(element, spot.element),
            not spot.is_whole,
            abs(order[spot.element] - order[element]),
        ),
    )[:count]


def _distance(element: Element, other: Element) -> int:
    """How many levels must be climbed from ``element`` to hold ``other``."""
    holders = {other, *other.iterancestors()}
    return next(height for height, node in enumerate(reversed(lineage(element))) if node in holders)


def anchors(examples: Sequence[Located]) -> list[Element]:
    """Pick one element in each example record: the same field in each, where possible."""
    shared = [name for name in examples[0][1] if all(spots.get(name) for _, spots in examples)]

    def rarity(name: str) -> tuple[float, ...]:
        found = [spots[name] for _, spots in examples]
        repeats = len(found) - len({id(spots) for spots in found})
        return (
            repeats,
            sum(max(len(spots), 2) for spots in found),
            -sum(any(spot.is_whole for spot in spots) for spots in found),
        )

    key = min(shared, key=rarity, default=None)
    options = []
    for sample, spots in examples:
        candidates = spots[key] if key else min(filter(None, spots.values()), key=len)
        options.append({spot.element: _spread(sample, spot, spots) for spot in candidates[:30]})
    # Examples of one list stand at one path, even if a sidebar repeats some of them.
    paths = [{tag_path(element) for element in found} for found in options]
    best_path = min(
        (tag_path(element) for found in options for element in found),
        key=lambda path: (
            -sum(path in own for own in paths),
            sum(
                min(
                    (cost for element, cost in found.items() if tag_path(element) == path),
                    default=0,
                )
                for found in options
            ),
        ),
    )
    chosen: list[Element] = []
    for found in options:
        chosen.append(
            min(
                found,
                key=lambda element: (
                    element in chosen,
                    tag_path(element) != best_path,
                    found[element],
                ),
            )
        )
    return chosen


def _spread(sample: PageIndex, spot: Occurrence, spots: dict[str, list[Occurrence]]) -> float:
    """How far a record's values would lie apart, if this spot were one of them."""
    order = sample.tree.order
    gaps = (
        abs(order[other.element] - order[spot.element])
        for found in spots.values()
        for other in nearest(sample, found, spot.element)
    )
    return sum(gap**0.5 for gap in gaps) + 2 * (not spot.is_whole)


def levels(examples: Sequence[Located]) -> Iterator[list[Element]]:
    """Yield, from the widest down, sets of elements that could be the example records."""
    lines = [lineage(anchor) for anchor in anchors(examples)]
    found: dict[tuple[Element, ...], None] = {}
    for index in (*range(2, min(map(len, lines))), *range(-min(map(len, lines)) + 2, 0)):
        elements = tuple(line[index] for line in lines)
        if len(set(elements)) == len(elements) and len({element.tag for element in elements}) == 1:
            found[elements] = None
    # One example alone does not show where its list begins, so its values' holder stands in.
    sample, spots = examples[0]
    holder = common_ancestor(
        [
            lines[0][-1],
            *(
                spot.element
                for group in spots.values()
                for spot in nearest(sample, group, lines[0][-1])
            ),
        ]
    )
    start = next((place for place, elements in enumerate(found) if elements[0] is holder), 0)
    yield from map(list, islice(found, max(start - 2, 0), max(start - 2, 0) + _MAX_LEVELS))


def similar_elements(sample: PageIndex, models: Sequence[Element]) -> list[Element]:
    """List the elements that stand where the example records do, under like ancestors."""
    lines = {tag_path(model): lineage(model) for model in models}
    verdicts: dict[tuple[Element, Element], bool] = {}

    def is_like(element: Element | None, line: list[Element], depth: int) -> bool:
        if element is None or depth < 0 or element.tag != line[depth].tag:
            return element is None and depth < 0
        key = (element, line[depth])
        if key not in verdicts:
            marks = _marks(line[depth]) if 1 < depth < len(line) - 1 else set()
            verdicts[key] = (not marks or not marks.isdisjoint(_marks(element))) and is_like(
                element.getparent(), line, depth - 1
            )
        return verdicts[key]

    candidates = sample.tree.tagged(sample.tree.root, tag_of(models[0]).lower())
    # Cards of two classes may be one list, so only a class that all examples have narrows it.
    if shared := set.intersection(*map(_marks, models)):
        candidates = [element for element in candidates if not shared.isdisjoint(_marks(element))]
    return [
        element
        for element in candidates
        if element in models
        or any(is_like(element, line, len(line) - 1) for line in lines.values())
    ]


def _marks(element: Element) -> set[str]:
    return {
        re.sub(r"\d+", "", token) for token in element.get("class", "").split() if is_stable(token)
    }


def base_selectors(elements: Sequence[Element], avoid: frozenset[str]) -> list[tuple[float, str]]:
    """Propose selectors for the example records. The caller checks what else they match."""
    shared = set.intersection(
        *({name.css for name in names(element, avoid=avoid)} for element in elements)
    )
    own = [
        name
        for name in names(elements[0], avoid=avoid)
        if name.css in shared and not name.css.startswith("#")
    ]
    own = own[:4] + [name for name in own[4:] if name.css == css_tag(elements[0])]
    found = [(name.cost + (name.cost >= 2.9), name.css) for name in own]
    path = ""
    for height, ancestor in enumerate(islice(elements[0].iterancestors(), 8)):
        for outer in names(ancestor, avoid=avoid)[:3]:
            for name in own:
                cost = outer.cost + 0.1 * height + name.cost / 5
                found.append((cost, f"{outer.css} {name.css}"))
                found.append((cost + 0.1 + 0.15 * height, f"{outer.css} > {path}{name.css}"))
        if ":nth" in (place := position(ancestor)) and height < 4:
            found += [(5 + name.cost / 5, f"{place} > {path}{name.css}") for name in own]
        path = f"{css_tag(ancestor)} > {path}"
    return sorted(set(found))
