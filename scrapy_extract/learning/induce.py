"""From checked examples to a base selector and fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from scrapy_extract.errors import LearningError
from scrapy_extract.learning.bases import rated_bases
from scrapy_extract.learning.candidates.embedded import data_routes
from scrapy_extract.learning.candidates.markup import Route, Router
from scrapy_extract.learning.candidates.names import css_tag
from scrapy_extract.learning.examples import Example, Examples, Key
from scrapy_extract.learning.records import levels, nearest, similar_elements
from scrapy_extract.learning.search import Rule, Search, TrainingRecords
from scrapy_extract.page.index import Occurrence, PageIndex
from scrapy_extract.selectors.select import Scopes, compile_selector
from scrapy_extract.selectors.text import BLOCKS, Element
from scrapy_extract.selectors.tree import signature

_UNLABELLED_RECORDS = 40
_SPOTS_TRIED = 12


@dataclass
class Induced:
    base: str
    rules: dict[Key, Rule]
    score: float = 0
    count: int = 0
    #: Whether no other record stands between the examples.
    are_adjacent: bool = False

    @property
    def right(self) -> int:
        return sum(len(rule.right) for rule in self.rules.values())

    @property
    def repeats(self) -> bool:
        """Whether most fields that tell the examples apart repeat among the other records."""
        telling = [
            rule
            for rule in self.rules.values()
            if len({str(rule.values[index]) for index in rule.right}) == len(rule.right)
        ]
        borrowed = [rule for rule in telling if rule.looks_outside]
        return len(borrowed) * 2 > len(telling) or sum(
            len(set(map(str, rule.values))) < 0.7 * len(rule.values) for rule in telling
        ) * 2 > len(telling)


def for_pages(examples: Examples, samples: Sequence[PageIndex], *, noisy_labels: bool) -> Induced:
    """Learn one record a page."""
    ground = TrainingRecords(
        [(sample, Scopes([sample.tree.root], sample.tree)) for sample in samples]
    )
    roots = [example.sample.tree.root for example in examples.records]
    return Induced(
        css_tag(roots[0]), _rules(examples, examples.records, roots, ground, noisy_labels)
    )


def for_lists(examples: Examples, samples: Sequence[PageIndex], *, noisy_labels: bool) -> Induced:
    """Try each level of the tree as the record, and keep the one that explains most."""
    spots = [
        {
            ".".join(key): example.sample.spots(wanted[0])
            for key, wanted in example.wanted.items()
            if wanted
        }
        for example in examples.records
    ]
    usable = [
        (example, found)
        for example, found in zip(examples.records, spots, strict=True)
        if any(found.values())
    ]
    if not usable:
        raise LearningError(
            "the examples of a list must stand in the page's HTML, not only in its scripts"
        )
    chosen = _varied(usable)
    records = [example for example, _ in chosen]
    labels = sum(bool(wanted) for example in records for wanted in example.wanted.values())
    best = None
    for elements in levels([(example.sample, found) for example, found in chosen]):
        families = {
            sample: _alike(sample, similar_elements(sample, elements), records, elements)
            for sample in samples
        }
        adds_records = sum(map(len, families.values())) > best.count if best else True
        if (
            best
            and best.right == labels
            and (
                not adds_records
                or (best.are_adjacent and not _are_adjacent(elements, families.values()))
            )
        ):
            continue
        attempt = _at_level(examples, records, elements, families, noisy_labels)
        best = _better(best, attempt) if best else attempt
    if not best:
        raise LearningError("the example records have no element of their own on the page")
    return best


def _are_adjacent(elements: list[Element], lists: Iterable[list[Element]]) -> bool:
    places = [[index for index, node in enumerate(nodes) if node in elements] for nodes in lists]
    return all(own[-1] - own[0] < len(own) for own in places if own)


def _better(wide: Induced, narrow: Induced) -> Induced:
    """A narrower level always finds more elements. They must be more records, not parts of one."""
    if wide.right != narrow.right:
        return max(wide, narrow, key=lambda attempt: attempt.right)
    if narrow.count > wide.count and (
        (wide.are_adjacent and not narrow.are_adjacent) or narrow.repeats
    ):
        return wide
    return max(wide, narrow, key=lambda attempt: attempt.score)


def _few(entries: Sequence[Any], count: int) -> list[Any]:
    """Spread a choice over the whole sequence."""
    return (
        list(entries)
        if len(entries) <= count
        else [entries[index * len(entries) // count] for index in range(count)]
    )


def _varied(
    usable: list[tuple[Example, dict[str, list[Occurrence]]]],
) -> list[tuple[Example, dict[str, list[Occurrence]]]]:
    """Pick a spread of the examples, and two of each unusual build, such as a card on sale."""
    by_build = defaultdict(list)
    for index, (_, spots) in enumerate(usable[:300]):
        sure = (found[0].element for found in spots.values() if len(found) == 1)
        by_build[frozenset(map(signature, sure))].append(index)
    indexes = set(_few(range(len(usable)), 9))
    covered: set[tuple[object, ...]] = set()
    for build, members in sorted(by_build.items(), key=lambda entry: -len(entry[1])):
        if not build <= covered and len(indexes) < 18:
            indexes.update(members[:2])
            covered |= build
    return [usable[index] for index in sorted(indexes)]


def _at_level(
    examples: Examples,
    records: list[Example],
    elements: list[Element],
    families: dict[PageIndex, list[Element]],
    noisy_labels: bool,
) -> Induced:
    parts = []
    for sample, family in families.items():
        tried = {*_few(family, _UNLABELLED_RECORDS), *elements}
        parts.append(
            (
                sample,
                Scopes(
                    [element for element in family if element in tried],
                    sample.tree,
                    Scopes(family, sample.tree),
                ),
            )
        )
    rules = _rules(examples, records, elements, TrainingRecords(parts), noisy_labels)
    if not rules:
        return Induced("", {})
    score, base = max(rated_bases(examples, rules, elements, families), default=(0.0, ""))
    if not base:
        return Induced("", {})
    found = [compile_selector(base).in_document(sample.tree) for sample in families]
    return Induced(
        base,
        rules,
        score - sum(rule.cost for rule in rules.values()) / 4,
        sum(map(len, found)),
        _are_adjacent(elements, found),
    )


def _alike(
    sample: PageIndex, family: list[Element], records: list[Example], elements: list[Element]
) -> list[Element]:
    """Sift out the headings and spacers, which would count against every rule."""
    inner = [{child.tag for child in element.iter()} for element in elements]
    usual = set.intersection(*inner)
    smallest = min(
        example.sample.size(element) for example, element in zip(records, elements, strict=True)
    )
    return [
        element
        for element in family
        if element in elements
        or (
            sample.size(element) * 8 >= smallest
            and len(usual & {child.tag for child in element.iter()}) * 2 > len(usual)
        )
    ]


def _rules(
    examples: Examples,
    records: list[Example],
    scopes: list[Element],
    ground: TrainingRecords,
    noisy_labels: bool,
) -> dict[Key, Rule]:
    places = {
        node: index
        for index, node in enumerate(node for _, part in ground.parts for node in part.nodes)
    }
    rules = {}
    for key, is_list in examples.fields.items():
        labelled = [
            (example, scope)
            for example, scope in zip(records, scopes, strict=True)
            if key in example.wanted
        ]
        given = [(example, scope) for example, scope in labelled if example.wanted[key]]
        if not given:
            continue
        routes = [
            route
            for example, scope in _few(given, 4) + _odd_ones(given, key)
            for route in _routes(example, scope, key, examples.avoid, is_list)
        ]
        labels = {places[scope]: example.wanted[key] for example, scope in labelled}
        if rule := Search(
            ground, labels, examples.avoid, is_list=is_list, noisy_labels=noisy_labels
        ).best(routes):
            rules[key] = rule
    return rules


def _odd_ones(given: list[tuple[Example, Element]], key: Key) -> list[tuple[Example, Element]]:
    """Pick one example for each way in which the page holds the value."""
    by_look = {
        signature(spot.element): (example, scope)
        for example, scope in given
        for spot in nearest(example.sample, example.sample.spots(example.wanted[key][0]), scope)
    }
    return list(by_look.values())[:3] if len(given) > 4 and len(by_look) > 1 else []


def _routes(
    example: Example, scope: Element, key: Key, avoid: frozenset[str], is_list: bool
) -> Iterator[Route]:
    sample, name = example.sample, " ".join(key)
    router = Router(sample, name, avoid)
    is_page = scope is sample.tree.root
    # A list's entries may be of several tags, such as steps under subheadings.
    wholes = (
        next((spot for spot in sample.spots(wanted) if spot.is_whole and not spot.attribute), None)
        for wanted in example.wanted[key]
    )
    tags = sorted({css_tag(_outermost(sample, spot.element)) for spot in wholes if spot})
    for wanted in dict.fromkeys([example.wanted[key][0], example.wanted[key][-1]]):
        spots = sample.spots(wanted)
        if is_page:
            spots = sorted(
                spots,
                key=lambda spot: (
                    not spot.is_whole,
                    bool(spot.attribute) and spot.element.tag != "meta",
                ),
            )
            spots = (
                spots[: _SPOTS_TRIED * 2]
                + [spot for spot in spots[_SPOTS_TRIED * 2 :] if not spot.is_whole][:_SPOTS_TRIED]
            )
            yield from data_routes(sample, wanted, name, is_list=is_list)
        else:
            spots = nearest(sample, spots, scope, 5)
        for spot in spots:
            for cost, route in router.routes(spot, scope, wanted):
                if len(tags) > 1 and (
                    mixed := re.fullmatch(
                        rf"([^./(].* )(?:{'|'.join(map(re.escape, tags))})",
                        route.get("selector", ""),
                    )
                ):
                    yield (
                        cost + 1,
                        route | {"selector": f"{mixed[1]}:is({', '.join(tags)})", "multiple": True},
                    )
                if is_list:
                    yield _for_several(cost, route)
                if not is_list or not spot.is_whole:
                    yield cost, route


def _outermost(sample: PageIndex, element: Element) -> Element:
    """Climb to the block that holds just this text."""
    blocks = (outer for outer in (element, *element.iterancestors()) if outer.tag in BLOCKS)
    return next(
        (block for block in islice(blocks, 1) if sample.size(block) == sample.size(element)),
        element,
    )


def _for_several(cost: float, route: dict[str, Any]) -> Route:
    """Examples with one entry must not teach a selector that can find only one."""
    if selector := route.get("selector"):
        cost += bool(re.search(r"\[1\](?:\[self::\w+\])?$|:nth[^ ]*$|(?:^| )#[^ ]*$", selector))
        # "Author:" becomes "Authors:" on a page with two.
        selector = re.sub(
            r"normalize-space\(\)='(\w{4,}?)s?:'", r"starts-with(normalize-space(), '\1')", selector
        )
        route = route | {"selector": selector}
    return cost, route | {"multiple": True}
