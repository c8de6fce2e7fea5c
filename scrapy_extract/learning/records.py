"""Finding which elements are the records of a list."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice

from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.index import Occurrence, PageIndex
from scrapy_extract.selectors.syntax import tag_of
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor, up_to

#: One example record: its page, and the spots of each of its fields.
Located = tuple[PageIndex, dict[str, list[Occurrence]]]

_LEVELS_TRIED = 5
_SPOTS_TRIED = 30
#: The depth of <body>'s children, above which no element is a record.
_TOP_LEVELS = 2
_INNER_ELEMENTS = 60
#: The share of its inner markup that an element of another class or place must have in common.
_SAME_BUILD = 0.6
#: How many times shorter than every example a record's text may be.
_SHORTER = 8


def lineage(element: Element) -> list[Element]:
    return list(up_to(element, None))[::-1]


def tag_path(element: Element) -> tuple[object, ...]:
    return tuple(node.tag for node in lineage(element))


def nearest(
    index: PageIndex, spots: Sequence[Occurrence], element: Element, count: int = 1
) -> list[Occurrence]:
    """Pick the spots closest to an element in the tree, and then in the page's order."""
    order = index.tree.order
    if len(spots) > _SPOTS_TRIED:
        spots = sorted(spots, key=lambda spot: order[spot.element])
        middle = bisect_left(spots, order[element], key=lambda spot: order[spot.element])
        spots = spots[max(middle - _SPOTS_TRIED // 3, 0) : middle + _SPOTS_TRIED]
    heights = {outer: height for height, outer in enumerate(up_to(element, None))}

    def distance(spot: Occurrence) -> tuple[int, ...]:
        height = next(heights[outer] for outer in up_to(spot.element, None) if outer in heights)
        return height, not spot.is_whole, abs(order[spot.element] - order[element])

    return sorted(spots, key=distance)[:count]


def anchors(examples: Sequence[Located]) -> list[Element]:
    """Pick one element in each example record: the same field in each, where possible."""
    shared = [name for name in examples[0][1] if all(spots.get(name) for _, spots in examples)]

    def commonness(name: str) -> tuple[float, ...]:
        found = [spots[name] for _, spots in examples]
        repeats = len(found) - len({tuple(spots[:1]) for spots in found})
        whole = sum(any(spot.is_whole for spot in spots) for spots in found)
        return repeats, sum(max(len(spots), 2) for spots in found), -whole

    key = min(shared, key=commonness, default=None)
    options = []
    for index, spots in examples:
        own = spots[key] if key else min(filter(None, spots.values()), key=len)
        options.append({spot.element: _spread(index, spot, spots) for spot in own[:_SPOTS_TRIED]})
    # Examples of one list stand at one path, even if a sidebar repeats some of them.
    spreads: dict[tuple[object, ...], dict[int, float]] = defaultdict(dict)
    for place, found in enumerate(options):
        for element, spread in sorted(found.items(), key=lambda entry: -entry[1]):
            spreads[tag_path(element)][place] = spread
    best = min(spreads, key=lambda path: (-len(spreads[path]), sum(spreads[path].values())))
    chosen: list[Element] = []
    for found in options:
        chosen.append(min(found, key=lambda it: (it in chosen, tag_path(it) != best, found[it])))
    return chosen


def _spread(index: PageIndex, spot: Occurrence, spots: dict[str, list[Occurrence]]) -> float:
    """How far a record's values would lie apart, if this spot were one of them."""
    order = index.tree.order
    others = (other for found in spots.values() for other in nearest(index, found, spot.element))
    gaps = (abs(order[other.element] - order[spot.element]) for other in others)
    return sum(gap**0.5 for gap in gaps) + 2 * (not spot.is_whole)


def levels(examples: Sequence[Located]) -> list[list[Element]]:
    """List, from the widest down, sets of elements that could be the example records."""
    lines = [lineage(anchor) for anchor in anchors(examples)]
    depth = min(map(len, lines))
    found: dict[tuple[Element, ...], None] = {}
    for level in (*range(_TOP_LEVELS, depth), *range(_TOP_LEVELS - depth, 0)):
        elements = tuple(line[level] for line in lines)
        if len(set(elements)) == len(elements) and len({element.tag for element in elements}) == 1:
            found[elements] = None
    # One example alone does not show where its list begins, so its values' holder stands in.
    (index, spots), anchor = examples[0], lines[0][-1]
    values = [spot.element for group in spots.values() for spot in nearest(index, group, anchor)]
    holder = common_ancestor([anchor, *values])
    start = next((place for place, elements in enumerate(found) if elements[0] is holder), 0)
    return [list(elements) for elements in found][max(start - 2, 0) :][:_LEVELS_TRIED]


def similar_elements(index: PageIndex, models: Sequence[Element], smallest: int) -> list[Element]:
    """List the whole repeated structure that the examples belong to, in the page's order.

    That is what stands where they do, and what is built like them beside or inside those. The
    same build elsewhere counts if it outnumbers them, as an archive does the latest entries.
    """
    shared = set.intersection(*(set(_classes(model)) for model in models))
    # An example may be a reply, which stands inside the record that it answers.
    outer = models[0].iterancestors(tag_of(models[0])) if shared else ()
    models = [*models, *(it for it in outer if _opening(it) == _opening(models[0]))]
    tags = set.intersection(*({inner.tag for inner in model.iter()} for model in models))
    builds = [_build(model) for model in models[:_LEVELS_TRIED]]
    lines = {tag_path(model): lineage(model)[:-1] for model in models}.values()
    is_home = cache(lambda parent: any(_is_placed_like(parent, line) for line in lines))
    family = {model for model in models if model in index.extents}
    first = _classes(models[0])[0] if shared else None
    elsewhere: dict[object, list[Element]] = defaultdict(list)
    candidates = index.tree.tagged(index.tree.root, tag_of(models[0]).lower())
    for element in candidates:
        # Cards of two classes may be one list, so only a class that all examples have narrows it.
        has_class = not shared or not shared.isdisjoint(_classes(element))
        size = index.size(element)
        is_slight = size * _SHORTER < smallest and not (shared and has_class)
        if element in models or not size or is_slight:
            continue
        is_in_place = is_home(element.getparent())
        if has_class and is_in_place:
            own = {inner.tag for inner in element.iter()}
            if len(tags & own) * 2 + (own <= tags) > len(tags):
                family.add(element)
        elif is_in_place and _is_built_like(element, builds, has_class=False):
            family.add(element)
        elif first in _classes(element) and _is_built_like(element, builds, has_class=True):
            is_reply = not family.isdisjoint(element.iterancestors())
            (family.add if is_reply else elsewhere[tag_path(element)].append)(element)
    for group in elsewhere.values():
        if len(group) > len(family) and not index.is_aside(group[0]):
            family.update(group)
    if not index.is_aside(models[0]):
        family = {element for element in family if not index.is_aside(element)}
    return [element for element in candidates if element in family]


def _classes(element: Element) -> tuple[str, ...]:
    return stable_classes(element.get("class"))


def _opening(element: Element) -> list[object]:
    return [(it.tag, _classes(it)[:1]) for it in islice(element.iter("*"), _LEVELS_TRIED)]


def _build(element: Element) -> set[tuple[object, ...]]:
    inner = islice(element.iterdescendants("*"), _INNER_ELEMENTS)
    return {(node.tag, *_classes(node)[:1]) for node in inner}


def _is_built_like(
    element: Element, builds: list[set[tuple[object, ...]]], *, has_class: bool
) -> bool:
    """With the examples' class, an element may well hold more than they do."""
    own = _build(element)
    return any(
        len(own & build) >= _SAME_BUILD * len(build if has_class else own | build) > 0
        for build in builds
    )


def _is_placed_like(element: Element, line: list[Element]) -> bool:
    """Tell whether an element and its ancestors have the tags, and a class each, of a line."""
    own = lineage(element)
    return len(own) == len(line) and all(
        ours.tag == theirs.tag
        and (depth < _TOP_LEVELS or not _classes(theirs) or {*_classes(ours)} & {*_classes(theirs)})
        for depth, (ours, theirs) in enumerate(zip(own, line, strict=True))
    )
