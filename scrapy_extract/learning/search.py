"""Choosing the rule for one field: the cheapest candidate that gives the examples."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from scrapy_extract.learning.candidates import regexes
from scrapy_extract.learning.candidates.markup import Location
from scrapy_extract.learning.candidates.names import link_kinds, shared_kinds
from scrapy_extract.learning.examples import LONGEST_CHOICE, ExampleField, Examples
from scrapy_extract.learning.training import TrainingRecords
from scrapy_extract.learning.weights import LABELS, TIES, WEIGHTS, Candidate
from scrapy_extract.record import as_list, is_blank
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.convert import NUMERIC_KINDS
from scrapy_extract.values.matching import WIDER_KINDS, ExampleValue, loose, same, style_of
from scrapy_extract.values.types import Likeness

_LOCATIONS_TRIED = 400
_PATTERNS_TRIED = 40
_CASES_READ = 8
_SEPARATORS = ",;|/"
_FALLBACKS_TRIED, _MOST_FALLBACKS = 8, 3
_LONGEST_TEXT = 5000
#: Whole numbers below this turn up on a page by chance.
_SMALL_NUMBER = 100
#: How many of a model's labels a rule must get right for each that it gets wrong.
_RIGHT_A_WRONG = 1.4
#: How odd an unlabelled row's empty value is, if some example has none, and if all have one.
_OPTIONAL_GAP, _GAP = 0.1, 0.55


@dataclass(frozen=True)
class Rule:
    """A field's keys, with what they give in the training records."""

    found: Location
    values: list[Any]
    #: The labelled records that it gets right, and how many it gets wrong.
    right: frozenset[int]
    wrong: float
    #: Its cost, with that of its misses and of its odd values in unlabelled records.
    total: float = 0
    #: The records whose text it finds, and cannot read as a number.
    refused: frozenset[int] = frozenset()
    #: Whether its label does not name the field, and the examples stand in other places too.
    is_arbitrary: bool = False

    @property
    def keys(self) -> dict[str, Any]:
        return self.found.proposal

    @property
    def looks_outside(self) -> bool:
        return self.found.has("outside_record")


class Search:
    """Tries the locations of one field.

    ``labels`` maps records to their wanted values, with an empty list for "none".
    """

    def __init__(
        self,
        training: TrainingRecords,
        labels: dict[int, list[ExampleValue]],
        field: ExampleField,
        examples: Examples,
    ) -> None:
        self.training, self.labels, self.field = training, labels, field
        self.given = {place: wanted for place, wanted in labels.items() if wanted}
        self.noisy_labels, self._shown_only = examples.noisy_labels, examples.shown_only
        self.avoid, self._needs_ties = examples.avoid, examples.needs_ties
        self._kind = next(iter(self.given.values()))[0].kind
        self._likeness = Likeness(entry.value for own in self.given.values() for entry in own)
        self._fitting: dict[tuple[str, ...], list[regexes.Pattern]] = {}

    def best(self, locations: Iterable[Location]) -> Rule | None:
        """Return the cheapest rule that gives the examples, if any does."""
        if self._shown_only:
            # The reader that teaches has read the labels, so a template is worth more without them.
            locations = [own.given(read_already=own.has(*LABELS)) for own in locations]
        cheapest: dict[str, Location] = {}
        for location in sorted(locations):
            cheapest.setdefault(json.dumps(location.proposal), location)
        tried: list[Rule] = []
        best = None
        for location in islice(cheapest.values(), _LOCATIONS_TRIED):
            if best and location.cost >= best.total:
                break
            for rule in self._rules(location, best.total if best else float("inf")):
                tried.append(rule)
                is_outvoted = self.noisy_labels and len(rule.right) > rule.wrong * _RIGHT_A_WRONG
                if not rule.wrong or is_outvoted:
                    best = self._better(best, rule)
        for rule in self._with_fallbacks(tried):
            best = self._better(best, rule)
        if best and best.found.has(*LABELS) and not best.found.has("label_of_field"):
            return replace(best, is_arbitrary=all(self._shown_in(at) > 1 for at in best.right))
        return best

    def refinements(self, location: Location, texts: list[Any]) -> Iterator[Location]:
        """Add keys that take the texts as they are, as ranges, split, or cut by a pattern."""
        yield (whole := self._converted(location))
        if self._kind in WIDER_KINDS:
            if len(self._tried(whole).right) < len(self.given):
                for kind in WIDER_KINDS[self._kind]:
                    yield location.to(location.proposal | {"as": kind}, wider_kind=1)
            elif self._kind in NUMERIC_KINDS:
                # A pattern that no example needs could only cut a number out of a text that the
                # conversion refuses, such as "2 for $30".
                return
        own = [texts[place] for place in self.given if isinstance(texts[place], str)]
        for separator in _SEPARATORS:
            if self.field.is_list and any(separator in text for text in own):
                yield self._converted(location.to(location.proposal | {"split": separator}, cut=1))
        for pattern in self._patterns(location, texts):
            yield self._converted(cut(location, pattern))

    def is_tied(self, rule: Rule) -> bool:
        """Tell whether more than chance links the values to where the rule finds them."""
        values = [self.given[place][0] for place in rule.right]
        if len({wanted.key for wanted in values}) > 1 or rule.found.has(*TIES, "heading"):
            return True
        first = values[0]
        is_small = first.kind == "int" and abs(first.value) < _SMALL_NUMBER
        is_constant = len(values) > 1 and len(first.key) <= LONGEST_CHOICE and first.kind != "url"
        if self.field.is_list or not (is_small or is_constant or self.field.is_coded):
            return True
        return self.training.is_shown(rule.keys) and any(
            self._shown_in(at) <= 1 for at in rule.right
        )

    def _shown_in(self, place: int) -> int:
        """Count the places where a record shows its example value."""
        record = self.training.nodes[place]
        spots = self.training.indexes[place].page.search.spots(self.given[place][0])
        shown = [it for it in spots if not it.attribute and record in up_to(it.element, record)]
        return len({it.element for it in shown if it.is_whole} or {it.element for it in shown})

    def _rules(self, location: Location, bound: float) -> Iterator[Rule]:
        if self._shown_only and not self.training.is_shown(location.proposal):
            return
        doubts = None
        texts = self.training.read(location.proposal)
        for found in self.refinements(location, texts):
            if found.cost >= bound:
                continue
            rule = self._tried(found)
            if self._kind in NUMERIC_KINDS and not found.has("cut"):
                unread = (at for at, text in enumerate(texts) if text and rule.values[at] is None)
                rule = replace(rule, refused=frozenset(unread))
            if rule.right and (not self._needs_ties or self.is_tied(rule)):
                if doubts is None and not self.field.is_list:
                    doubts = self.training.doubts(location.proposal, self.given)
                yield replace(rule, found=found.given(**doubts or {}))

    def _tried(self, found: Location) -> Rule:
        return self._judged(found, self.training.values(found.proposal))

    def _judged(self, found: Location, values: list[Any]) -> Rule:
        right = frozenset(at for at, own in self.given.items() if self._is_right(values[at], own))
        # A model overlooks values, so giving one where it saw none is half as bad.
        wrong = sum(
            1 if wanted else 0.5
            for place, wanted in self.labels.items()
            if place not in right and not is_blank(values[place])
        )
        return Rule(found, values, right, wrong)

    def _is_right(self, value: Any, wanted: list[ExampleValue]) -> bool:
        if not self.field.is_list:
            return same(value, wanted[0].value)
        entries = sorted((entry.value for entry in wanted), key=_order)
        return isinstance(value, list) and same(sorted(value, key=_order), entries)

    def _better(self, best: Rule | None, rule: Rule) -> Rule:
        missed = len(self.given) - len(rule.right) + rule.wrong / 2
        if self.noisy_labels:
            missed /= max(len(self.given) / 2, 1)
        evidence = {"missed_example": missed}
        unjudged = rule.refused.union(self.labels)
        if others := [value for at, value in enumerate(rule.values) if at not in unjudged]:
            gap = _OPTIONAL_GAP if len(self.given) < len(self.labels) else _GAP
            faults = [gap if value is None else self._oddness(value) for value in others]
            evidence["odd_values"] = sum(faults) / len(faults)
            # Of two headings that fit, the one that changes down the page is the record's own.
            evidence["same_in_every_row"] = len(set(map(str, rule.values))) == 1
        total = rule.found.to(None, **evidence).cost
        return best if best and best.total <= total else replace(rule, total=total)

    def _oddness(self, value: Any) -> float:
        is_rival = self._rival_kinds and self._rival_kinds.intersection(link_kinds(str(value)))
        return 1 if is_rival else 1 - self._likeness(value)

    @cached_property
    def _rival_kinds(self) -> set[tuple[str, str]]:
        """The kinds of the examples' other links, such as the minutes beside an agenda."""
        own = [str(entry.value) for wanted in self.given.values() for entry in wanted]
        if self.training.is_json or not shared_kinds(own):
            return set()
        links = (link for place in self.given for link in self.training.nodes[place].iter("a"))
        kinds = {kind for link in links for kind in link_kinds(link.get("href", ""))}
        return kinds.difference(*map(link_kinds, own))

    def _converted(self, location: Location) -> Location:
        """Add the conversion that the examples need, in the style that their texts have."""
        if self._kind is None:
            return location
        keys = location.proposal
        cases = list(self._cases(self.training.read(keys)))
        is_number = self._kind in NUMERIC_KINDS and self.training.is_data(keys)
        if is_number and all(type(text) is type(wanted.value) for text, wanted in cases):
            return location
        style = {} if is_number else style_of(cases, self.training.indexes[0].origin.language)
        return location.to(keys | {"as": self._kind} | style)

    def _cases(self, texts: list[Any]) -> Iterator[tuple[Any, ExampleValue]]:
        """Pair the texts that a location gives with the values that they should become."""
        for place, wanted in self.given.items():
            own = as_list(texts[place])
            if texts[place] is not None and len(own) == len(wanted):
                yield from islice(zip(own, wanted, strict=True), 3)

    def _patterns(self, location: Location, texts: list[Any]) -> list[regexes.Pattern]:
        origin = self.training.indexes[0].origin
        cases = tuple(
            (text, spans[0])
            for text, wanted in islice(self._cases(texts), 3 * _CASES_READ)
            if isinstance(text, str) and len(text) < _LONGEST_TEXT
            if (spans := wanted.spans(text, origin))
        )
        if all(span == (0, len(text)) for text, span in cases):
            return []
        if (key := tuple(map(str, texts))) not in self._fitting:
            # Of the patterns that cut all records' texts alike, the cheapest is enough.
            by_cuts: dict[str, regexes.Pattern] = {}
            count = (
                _PATTERNS_TRIED
                if sum(map(bool, texts)) > len(cases[:_CASES_READ]) or self.field.is_list
                else 1
            )
            for pattern in islice(regexes.patterns(cases[:_CASES_READ], self.avoid), count):
                parts = self.training.read(cut(location, pattern).proposal)
                by_cuts.setdefault(str(parts), pattern)
            self._fitting[key] = list(by_cuts.values())
        # Around a choice, the words that only one text has are that record's own.
        return [
            it for it in self._fitting[key] if not (self.field.is_coded and it.has("own_words"))
        ]

    def _with_fallbacks(self, rules: list[Rule]) -> Iterator[Rule]:
        """Join rules that differ only in their selector, such as a sale price and the usual one."""
        groups: dict[str, list[Rule]] = defaultdict(list)
        # A model's one odd label must not earn a selector of its own.
        slips = 1 if self.noisy_labels else 0
        for rule in sorted(rules, key=lambda rule: rule.found.cost - len(rule.right)):
            if (
                "selector" in rule.keys
                and len(rule.right) > slips
                and not rule.found.has("outside_record", "position", "own_text")
            ):
                others = json.dumps(rule.keys | {"selector": None}, sort_keys=True, default=str)
                groups[others].append(rule)
        for group in groups.values():
            for current in [rule for rule in group if not rule.wrong][:_FALLBACKS_TRIED]:
                for _ in range(_MOST_FALLBACKS):
                    enough = len(current.right) + slips
                    joined = (self._joined(current, rule) for rule in group[: 3 * _FALLBACKS_TRIED])
                    gains = [rule for rule in joined if not rule.wrong and len(rule.right) > enough]
                    if not gains:
                        break
                    current = min(gains, key=_worth_as_fallback)
                    # A selector for each example would fit anything.
                    if len(current.keys["selector"]) < max(len(current.right), _MOST_FALLBACKS):
                        yield current

    def _joined(self, first: Rule, second: Rule) -> Rule:
        selectors = [*as_list(first.keys["selector"]), second.keys["selector"]]
        pairs = zip(first.values, second.values, strict=True)
        return self._judged(
            max(first.found, second.found).to(first.keys | {"selector": selectors}, fallback=1),
            [other if value is None else value for value, other in pairs],
        )


def _worth_as_fallback(rule: Rule) -> float:
    return rule.found.cost - len(rule.right) * WEIGHTS["missed_example"] / 2


def cut(location: Location, pattern: Candidate[str]) -> Location:
    """Add a pattern to a location."""
    steps = [*as_list(location.proposal.get("type", [])), "regex"]
    keys = {"type": steps if steps[1:] else "regex", "pattern": pattern.proposal}
    return location.plus(pattern, 1).to(location.proposal | keys, cut=1)


def _order(value: Any) -> str:
    return loose(str(value))
