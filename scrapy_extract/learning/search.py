"""Choosing the rule for one field: the cheapest route that gives the examples."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import attrgetter
from typing import Any

import regex

from scrapy_extract.errors import ConfigError
from scrapy_extract.learning.candidates import regexes
from scrapy_extract.learning.candidates.markup import Route
from scrapy_extract.page.index import PageIndex
from scrapy_extract.record import is_blank
from scrapy_extract.schema.engine import Run
from scrapy_extract.schema.fields import Parent, compile_fields
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.userregex import TIMEOUT
from scrapy_extract.values.convert import NUMERIC_KINDS, Conversion
from scrapy_extract.values.matching import ExampleValue, loose, same
from scrapy_extract.values.types import Likeness

_MAX_ROUTES = 400
_MAX_FITTING_PATTERNS = 25
_FALLBACKS_TRIED = 8
_MAX_TEXT = 5000
_CUT_COST = 0.9
_MISS_COST = 6.0


@dataclass
class TrainingRecords:
    """The records that rules are tried on: labelled ones, and others from the same pages."""

    parts: list[tuple[PageIndex, Scopes]]
    samples: list[PageIndex] = field(init=False)

    def __post_init__(self) -> None:
        self.samples = [sample for sample, scopes in self.parts for _ in scopes.nodes]

    def read(self, route: dict[str, Any]) -> list[Any]:
        """Give what a route finds in each record."""
        try:
            (compiled,) = compile_fields([{"name": "value", **route}], Parent())
        except ConfigError:
            return [None] * len(self.samples)
        return [
            None if is_blank(value) else value
            for sample, scopes in self.parts
            for value in Run(sample.page, sample.tree).values(compiled, scopes)
        ]

    def convert(self, values: list[Any], conversion: Conversion) -> list[Any]:
        converted: list[Any] = []
        for sample, scopes in self.parts:
            converted += conversion.apply(
                values[len(converted) : len(converted) + len(scopes.nodes)], sample.origin, "", []
            )
        return converted


@dataclass(frozen=True)
class Rule:
    cost: float
    keys: dict[str, Any]
    values: list[Any]
    #: The labelled records that it gets right, and how many it gets wrong.
    right: frozenset[int]
    wrong: float
    missed: int = 0
    total: float = 0

    @property
    def looks_outside(self) -> bool:
        return str(self.keys.get("selector")).startswith(("..", "./preceding", "./following"))


class Search:
    """``labels`` maps records to their wanted values, with an empty list for "none"."""

    def __init__(
        self,
        ground: TrainingRecords,
        labels: dict[int, list[ExampleValue]],
        avoid: frozenset[str],
        *,
        is_list: bool,
        noisy_labels: bool,
    ) -> None:
        self._ground = ground
        self._labels = labels
        self._given = {index: wanted for index, wanted in labels.items() if wanted}
        self._avoid = avoid
        self._is_list = is_list
        self._noisy_labels = noisy_labels
        self._kind = next(iter(self._given.values()))[0].kind
        self._likeness = Likeness(
            entry.value for wanted in self._given.values() for entry in wanted
        )
        self._fitting: dict[tuple[Any, ...], list[tuple[float, str]]] = {}

    def best(self, routes: Sequence[Route]) -> Rule | None:
        cheapest: dict[str, Route] = {}
        for cost, route in sorted(routes, key=lambda entry: entry[0]):
            cheapest.setdefault(json.dumps(route), (cost, route))
        rules: list[Rule] = []
        tried: list[Rule] = []
        bound = float("inf")
        for cost, route in list(cheapest.values())[:_MAX_ROUTES]:
            if cost >= bound:
                break
            for rule in self._rules(cost, route):
                if rule.cost >= bound:
                    continue
                tried.append(rule)
                if self._is_acceptable(rule):
                    rules.append(replace(rule, total=self._total(rule)))
                    bound = min(bound, rules[-1].total)
        rules += [replace(rule, total=self._total(rule)) for rule in self._with_fallbacks(tried)]
        best = min(rules, key=attrgetter("total"), default=None)
        return best and replace(best, missed=len(self._given) - len(best.right))

    def _is_acceptable(self, rule: Rule) -> bool:
        return not rule.wrong or (self._noisy_labels and len(rule.right) > rule.wrong * 1.4)

    def _judged(self, cost: float, keys: dict[str, Any], values: list[Any]) -> Rule:
        right = frozenset(
            index for index, wanted in self._given.items() if self._is_right(values[index], wanted)
        )
        # A model overlooks values, so giving one where it saw none is half as bad.
        wrong = sum(
            (1 if wanted else 0.5)
            for index, wanted in self._labels.items()
            if index not in right and not is_blank(values[index])
        )
        return Rule(cost, keys, values, right, wrong)

    def _total(self, rule: Rule) -> float:
        """Add to a rule's cost what it misses, and how odd its other values look."""
        missed = len(self._given) - len(rule.right)
        total = rule.cost + (
            _MISS_COST if not self._noisy_labels else _MISS_COST * 2 / max(len(self._given), 2)
        ) * (missed + rule.wrong / 2)
        others = [value for index, value in enumerate(rule.values) if index not in self._labels]
        if others:
            is_optional = len(self._given) < len(self._labels)
            faults = [
                (0.1 if is_optional else 0.55) if value is None else 1 - self._likeness(value)
                for value in others
            ]
            total += 12 * sum(faults) / len(faults)
            # Of two headings that fit, the one that changes down the page is the record's own.
            total += 0.7 * (len(set(map(str, rule.values))) == 1)
        return total

    def _rules(self, cost: float, route: dict[str, Any]) -> Iterator[Rule]:
        raws = self._ground.read(route)
        ambiguity = None
        for extra, keys, values in self._refinements(raws):
            if "pattern" in keys:
                keys = {"type": [route["type"], "regex"] if "type" in route else "regex", **keys}
            rule = self._judged(cost + extra, route | keys, values)
            if rule.right:
                ambiguity = self._ambiguity(route) if ambiguity is None else ambiguity
                yield replace(rule, cost=rule.cost + ambiguity)

    def _is_right(self, value: Any, wanted: list[ExampleValue]) -> bool:
        if not self._is_list:
            return same(value, wanted[0].value)
        return isinstance(value, list) and same(
            sorted(value, key=_order), sorted((entry.value for entry in wanted), key=_order)
        )

    def _ambiguity(self, route: dict[str, Any]) -> float:
        """Being the first of several different matches is only a position."""
        if self._is_list or "selector" not in route or route.get("type") == "json":
            return 0
        found = self._ground.read(route | {"multiple": True})
        crowded = [len(set(map(str, found[index] or ()))) > 1 for index in self._given]
        return 1.3 * sum(crowded) / len(crowded) + 0.3 * any(crowded)

    def _refinements(self, raws: list[Any]) -> Iterator[tuple[float, dict[str, Any], list[Any]]]:
        """Yield the texts as they are, then cut by each pattern that fits; all converted."""
        yield from self._converted(0, {}, raws)
        if self._is_list:
            for separator in ",;|/":
                if any(
                    isinstance(raws[index], str) and separator in raws[index]
                    for index in self._given
                ):
                    parts = [
                        [part.strip() for part in str(raw).split(separator) if part.strip()]
                        if raw
                        else None
                        for raw in raws
                    ]
                    yield from self._converted(_CUT_COST, {"split": separator}, parts)
        for cost, pattern in self._patterns(raws):
            search = regex.compile(pattern).search
            yield from self._converted(
                _CUT_COST + cost, {"pattern": pattern}, [_cut(search, raw) for raw in raws]
            )

    def _converted(
        self, cost: float, keys: dict[str, Any], values: list[Any]
    ) -> Iterator[tuple[float, dict[str, Any], list[Any]]]:
        if not self._kind:
            yield cost, keys, values
            return
        if all(values[index] is None for index in self._given):
            return
        plain = self._ground.convert(values, Conversion(self._kind))
        locales = (
            ("en", "de")
            if self._kind in NUMERIC_KINDS
            else ("en-US", "en-GB")
            if self._kind.startswith("date")
            else ()
        )
        settled = {
            locale: self._ground.convert(values, Conversion(self._kind, locale))
            for locale in locales
        }
        # Where the examples show the separators or the order, later pages should not depend on
        # luck.
        is_shown = (
            len({tuple(str(found[index]) for index in self._given) for found in settled.values()})
            > 1
        )
        yield cost + 0.1 * is_shown, keys | {"as": self._kind}, plain
        for locale, found in settled.items() if is_shown else ():
            yield cost, keys | {"as": self._kind, "locale": locale}, found

    def _patterns(self, raws: list[Any]) -> list[tuple[float, str]]:
        cases = []
        for index, wanted in self._given.items():
            raw = raws[index]
            pairs = (
                zip(raw, wanted, strict=True)
                if isinstance(raw, list) and len(raw) == len(wanted)
                else []
                if self._is_list
                else [(raw, wanted[0])]
            )
            for text, entry in list(pairs)[:3]:
                if (
                    isinstance(text, str)
                    and len(text) < _MAX_TEXT
                    and (spans := entry.spans(text, self._ground.samples[index].origin))
                ):
                    cases.append((text, spans[0]))
        if all(span == (0, len(text)) for text, span in cases):
            return []
        key = tuple(cases[:8])
        if key not in self._fitting:
            fitting = (
                (cost, pattern)
                for cost, pattern in regexes.patterns(key, self._avoid)
                if regexes.fits(pattern, key)
            )
            self._fitting[key] = list(islice(fitting, _MAX_FITTING_PATTERNS))
        return self._fitting[key]

    def _with_fallbacks(self, rules: list[Rule]) -> Iterator[Rule]:
        """Join rules that differ only in their selector, such as a sale price and the usual one."""
        groups = defaultdict(list)
        for rule in sorted(rules, key=lambda rule: rule.cost - len(rule.right)):
            if "selector" in rule.keys and not rule.looks_outside:
                groups[json.dumps(rule.keys | {"selector": None}, sort_keys=True)].append(rule)
        for group in groups.values():
            # A model's odd label must not earn a selector of its own.
            useful = [rule for rule in group if len(rule.right) > self._noisy_labels]
            for current in [rule for rule in useful if not rule.wrong][:_FALLBACKS_TRIED]:
                for _ in range(3):
                    joined = (
                        self._joined(current, rule) for rule in useful[: 3 * _FALLBACKS_TRIED]
                    )
                    gains = [
                        rule
                        for rule in joined
                        if not rule.wrong
                        and len(rule.right) > len(current.right) + self._noisy_labels
                    ]
                    if not gains:
                        break
                    current = min(gains, key=lambda rule: rule.cost - 3 * len(rule.right))
                    yield current

    def _joined(self, first: Rule, second: Rule) -> Rule:
        earlier = first.keys["selector"]
        selectors = [
            *(earlier if isinstance(earlier, list) else [earlier]),
            second.keys["selector"],
        ]
        values = [
            other if value is None else value
            for value, other in zip(first.values, second.values, strict=True)
        ]
        return self._judged(
            max(first.cost, second.cost) + 1.5, first.keys | {"selector": selectors}, values
        )


def _cut(search: Any, raw: Any) -> Any:
    if isinstance(raw, list):
        return [value for entry in raw if (value := _cut(search, entry))] or None
    try:
        match = search(raw, timeout=TIMEOUT / 10) if isinstance(raw, str) else None
    except TimeoutError:
        return None
    return match[1] if match else None


def _order(value: Any) -> str:
    return loose(str(value))
