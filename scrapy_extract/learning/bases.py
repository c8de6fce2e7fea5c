"""Choosing the base selector of a list."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Any

from scrapy_extract.learning.candidates.names import NOT_OPENERS, link_kinds, names, shared_kinds
from scrapy_extract.learning.examples import Examples, Key
from scrapy_extract.learning.search import Rule
from scrapy_extract.learning.training import TrainingRecords
from scrapy_extract.learning.weights import Candidate, propose
from scrapy_extract.page.index import PageIndex
from scrapy_extract.selectors.select import Scopes, compile_selector
from scrapy_extract.selectors.syntax import css_tag, looks_like_xpath, place_of, position
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import links_back
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.types import Likeness, is_unfilled

#: The whole repeated structure on each page.
Families = dict[PageIndex, list[Element]]

# What a base selector gains by each element that it matches.
RECORD, STRAY_RECORD, NOTHING, JUNK = 1, 0.5, -0.001, -1
#: What a unit of a selector's cost takes from that.
COST_SHARE = 0.25

#: The likeness of a value of another sort.
_FOREIGN = 0.2
_LINK_KIND = re.compile(r'\[href[*^]="[^"]*"\]')
_LEVELS_TRIED = 8
_NAMES_TRIED = 4


def rated_bases(
    examples: Examples, rules: dict[Key, Rule], elements: list[Element], families: Families
) -> Iterator[tuple[float, str]]:
    """Rate base selectors by the records that they find, less the junk."""

    def find(css: str) -> frozenset[Element]:
        selector = compile_selector(css)
        return frozenset(node for index in families for node in selector.in_document(index.tree))

    cheapest: dict[frozenset[Element], Candidate[str]] = {}
    for base in sorted(_base_selectors(elements, examples.avoid)):
        if (nodes := find(base.proposal)).issuperset(elements):
            cheapest.setdefault(nodes, base)
    if not cheapest:
        return
    worth = _worth(examples, rules, families, frozenset().union(*cheapest))
    if examples.are_all and len(elements) == len(examples.records):
        outer = {example.within for example in examples.records}
        related = {head for heads in families.values() for head in heads}
        for node in worth.keys() - elements:
            if not outer.isdisjoint(node.iterancestors()):
                worth[node] = JUNK
            elif node not in related:
                worth[node] = NOTHING
    tests = _tests(rules, is_inner=examples.are_all)
    passing = [(test, find(css_tag(elements[0]) + test.proposal)) for test in tests]
    for nodes, base in cheapest.items():
        yield sum(worth[node] for node in nodes) - base.cost * COST_SHARE, base.proposal
        for test, passed in passing:
            # A test may shed headings and adverts, but never a record.
            if passed.issuperset(elements) and all(worth[it] < RECORD for it in nodes - passed):
                gain = sum(worth[node] for node in nodes & passed)
                yield gain - (base.cost + test.cost) * COST_SHARE, base.proposal + test.proposal


def _base_selectors(elements: Sequence[Element], avoid: frozenset[str]) -> Iterator[Candidate[str]]:
    first, tag = elements[0], css_tag(elements[0])
    each = [{name.proposal for name in names(it, avoid=avoid)} for it in elements]
    shared = set.intersection(*each)
    own = [it for it in names(first, avoid=avoid) if it.proposal in shared and not it.has("id")]
    own = own[:_NAMES_TRIED] + [name for name in own[_NAMES_TRIED:] if name.proposal.css == tag]
    for name in own:
        yield name.to(name.proposal.css, exact_path=name.has("bare_tag", "utility_class"))
    path = ""
    for height, ancestor in enumerate(islice(first.iterancestors(), _LEVELS_TRIED)):
        for outer in names(ancestor, avoid=avoid)[: _NAMES_TRIED - 1]:
            for name in own:
                start, css = outer.plus(name), name.proposal.css
                yield start.to(f"{outer.proposal.css} {css}", level=2 * height)
                yield start.to(f"{outer.proposal.css} > {path}{css}", level=2, step=height)
        for name in own if height < _NAMES_TRIED and place_of(ancestor) else ():
            counted = propose(f"{position(ancestor)} > {path}{name.proposal.css}", position=3)
            yield counted.plus(name)
        path = f"{css_tag(ancestor)} > {path}"


def _tests(rules: dict[Key, Rule], *, is_inner: bool) -> Iterator[Candidate[str]]:
    """Propose ways to tell the records from headings and adverts: by what gives a field."""
    if is_inner:
        yield from NOT_OPENERS
    for rule in rules.values():
        for operator, part in sorted(shared_kinds([rule.values[at] for at in rule.right])):
            yield propose(f':has(a[href{operator}="{part}"])', position=1, detour=1)
        selector = rule.keys.get("selector")
        is_inside = "source" not in rule.keys and "::" not in str(selector)
        if is_inside and isinstance(selector, str) and not looks_like_xpath(selector):
            yield propose(f":has({selector})", position=1, step=1)
            yield propose(f":has({_LINK_KIND.sub('', selector)})", position=1)


def _worth(
    examples: Examples, rules: dict[Key, Rule], families: Families, nodes: frozenset[Element]
) -> dict[Element, float]:
    """Rate each element that a base selector matches as a record, as nothing, or as junk."""
    parts = []
    for index, family in families.items():
        own = [node for node in index.extents if node in nodes]
        parts.append((index, Scopes(own, index.tree, Scopes(family, index.tree))))
    training = TrainingRecords(parts)
    columns = []
    filled: set[Element] = set()
    for key, rule in rules.items():
        wanted = [example.wanted.get(key) for example in examples.records]
        values = training.values(rule.keys | {"default": None})
        filled.update(compress(training.nodes, values))
        # What every row takes from a heading, or by its absence, does not show it to be a record.
        if len(rules) == 1 or not (rule.looks_outside or rule.found.has("presence")):
            known = [entry.value for found in wanted for entry in found or ()]
            ratings = _ratings(values, known, is_only_field=len(rules) == 1)
            columns.append([(rating, [] in wanted) for rating in ratings])
    related = {element for family in families.values() for element in family}
    wrappers = set(links_back(related, " ").values())
    worth: dict[Element, float] = {}
    for place, node in enumerate(training.nodes):
        row = [column[place] for column in columns]
        found = [rating for rating, _ in row if rating is not None]
        expected = sum(rating is not None or not is_optional for rating, is_optional in row)
        if not found:
            blank = JUNK if node in filled else NOTHING
            worth[node] = RECORD if node in related and not columns else blank
        elif says(Concept.PLACEHOLDER, node.get("class", ""), ANY_LANGUAGE) or 0 in found:
            worth[node] = JUNK
        elif node in related:
            # A row that lacks half of its values, such as a meeting with no minutes yet, counts.
            alike = sum(rating > _FOREIGN for rating in found)
            is_record = alike * 2 > len(found) and len(found) * 2 >= expected
            worth[node] = RECORD if is_record else JUNK
        elif (
            node in wrappers
            or not related.isdisjoint(node.iterancestors())
            or training.indexes[place].is_aside(node)
        ):
            worth[node] = JUNK
        else:
            is_record = min(found) > _FOREIGN and len(found) == expected > 2
            worth[node] = STRAY_RECORD if is_record else JUNK
    return worth


def _ratings(values: list[Any], known: list[Any], *, is_only_field: bool) -> Iterator[float | None]:
    """Rate how like the examples each value is. None stands for one that says nothing."""
    likeness, kinds = Likeness(known), set() if is_only_field else shared_kinds(known)
    for value in values:
        # Any paragraph may have a link, so only one of the examples' kind speaks for a record.
        is_silent = value is None or (kinds and kinds.isdisjoint(link_kinds(str(value))))
        yield None if is_silent else likeness(value) * (not is_unfilled(value))
