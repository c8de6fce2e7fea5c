"""Choosing the base selector of a list."""

from collections.abc import Iterator
from itertools import islice

from scrapy_extract.learning.candidates.names import names
from scrapy_extract.learning.examples import Examples, Key
from scrapy_extract.learning.records import base_selectors
from scrapy_extract.learning.search import Rule, TrainingRecords
from scrapy_extract.page.index import PageIndex
from scrapy_extract.selectors.select import Scopes, compile_selector
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import links_back
from scrapy_extract.values.convert import Conversion
from scrapy_extract.values.types import Likeness


def rated_bases(
    examples: Examples,
    rules: dict[Key, Rule],
    elements: list[Element],
    families: dict[PageIndex, list[Element]],
) -> Iterator[tuple[float, str]]:
    """Rate base selectors by the good records that they find, less the bad ones."""
    proposed = base_selectors(elements, examples.avoid)
    matches = {
        css: found
        for _, css in proposed
        if set(elements)
        <= set(
            found := [
                node
                for sample in families
                for node in compile_selector(css).in_document(sample.tree)
            ]
        )
    }
    if not matches:
        return
    worth = _worth(
        examples, rules, families, {node for found in matches.values() for node in found}
    )
    tests = _inner_tests(elements, examples.avoid)
    holders: dict[str, set[Element | None]] = {}
    cheapest = {
        frozenset(matches[css]): (cost, css) for cost, css in reversed(proposed) if css in matches
    }
    for nodes, (cost, css) in cheapest.items():
        yield sum(worth[node] for node in nodes) - cost / 4, css
        for test_cost, test in tests if any(worth[node] < -0.5 for node in nodes) else ():
            if test not in holders:
                inner = (
                    node
                    for sample in families
                    for node in compile_selector(test).in_document(sample.tree)
                )
                holders[test] = set(links_back(inner, " ").values())
            if holders[test].issuperset(elements):
                yield (
                    sum(worth[node] for node in nodes & holders[test])
                    - (cost + 1 + test_cost / 4) / 4,
                    f"{css}:has({test})",
                )


def _inner_tests(elements: list[Element], avoid: frozenset[str]) -> list[tuple[float, str]]:
    """Name what all the example records hold, to tell them from headings and adverts."""
    inside = [
        {
            (name.cost + ("[href" in name.css), name.css)
            for child in islice(element.iterdescendants("*"), 100)
            for name in names(child, avoid=avoid)
        }
        for element in elements[:3]
    ]
    return sorted(set.intersection(*inside))[:20]


def _worth(
    examples: Examples,
    rules: dict[Key, Rule],
    families: dict[PageIndex, list[Element]],
    nodes: set[Element],
) -> dict[Element, float]:
    """Give 1 for a record like the examples, 0 for one that yields nothing, and less for junk."""
    ground = TrainingRecords(
        [
            (
                sample,
                Scopes(
                    [node for node in sample.extents if node in nodes],
                    sample.tree,
                    Scopes(family, sample.tree),
                ),
            )
            for sample, family in families.items()
        ]
    )
    marks = []
    for key, rule in rules.items():
        wanted = [example.wanted.get(key) for example in examples.records]
        likeness = Likeness(entry.value for found in wanted for entry in found or ())
        values = ground.read(rule.keys)
        if "as" in rule.keys:
            values = ground.convert(values, Conversion(rule.keys["as"], rule.keys.get("locale")))
        marks.append(
            [(None if value is None else likeness(value), [] in wanted) for value in values]
        )
    related = {element for family in families.values() for element in family}
    wrappers = set(links_back(related, " ").values())
    worth: dict[Element, float] = {}
    for node, row in zip(
        (node for _, scopes in ground.parts for node in scopes.nodes),
        zip(*marks, strict=True),
        strict=True,
    ):
        scores = [mark or 0 for mark, is_optional in row if mark is not None or not is_optional]
        quality = sum(scores) / len(scores) if scores else 0
        if all(mark is None for mark, _ in row):
            worth[node] = -0.001
        elif node in related:
            worth[node] = 1 if quality > 0.55 else -1
        elif node in wrappers or not related.isdisjoint(node.iterancestors()):
            worth[node] = -1
        else:
            worth[node] = 0.5 if quality > 0.9 and len(scores) > 2 else -1
    return worth
