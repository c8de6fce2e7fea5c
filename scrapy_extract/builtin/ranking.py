"""Weighing the candidates for a field, and the findings that come of it.

A weak best, or a close second, means no answer.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from scrapy_extract.record import Reject, to_plain
from scrapy_extract.selectors.text import Element

#: A value is the field from this score on, if it leads every other by as much as LEAD.
ENOUGH, LEAD = 2.0, 0.3
#: What a piece of evidence may weigh.
SURE, STRONG, FAIR, HINT = 3.0, 2.1, 1.0, 0.4

#: How far each named piece of evidence holds, from 0 to 1.
Evidence = Mapping[str, float]

_T = TypeVar("_T")


@dataclass(frozen=True)
class Candidate(Generic[_T]):
    value: _T
    evidence: Evidence
    #: Where the page shows it. A value from the metadata has no such place.
    element: Element | None = None


@dataclass(frozen=True)
class Choice(Generic[_T]):
    """A value, with all that its candidates say for and against it."""

    score: float
    value: _T
    element: Element | None
    evidence: Evidence
    against: float
    #: The names of the evidence against it.
    objections: tuple[str, ...] = ()


class Doubt(NamedTuple):
    reason: str
    #: What the page has.
    raw: Any


class Part(NamedTuple):
    """A value that misleads unless the field ``rest`` is given too, as a range's low end does."""

    value: Any
    rest: str


@dataclass(frozen=True)
class Verdict(Generic[_T]):
    """The outcome of reading a field."""

    best: Choice[_T] | None = None
    #: Another value that comes too close to it.
    rival: Choice[_T] | None = None
    #: Any other reason to give no value, which goes to the rejects.
    doubt: Doubt | None = None
    #: What may be given in spite of the doubt.
    part: Part | None = None
    #: Where lower sums stand that may be the price, for a site's template to judge.
    lower: tuple[Element, ...] = ()
    #: The values that lost, best first.
    others: Sequence[Choice[_T]] = ()

    @classmethod
    def of(cls, value: _T | None, element: Element | None = None) -> "Verdict[_T]":
        """Wrap a value that was found with no ranking."""
        return cls() if value is None else cls(Choice(ENOUGH, value, element, {}, 0))

    @property
    def choice(self) -> Choice[_T] | None:
        return None if self.rival or self.doubt else self.best

    @property
    def value(self) -> _T | None:
        return self.choice.value if self.choice else None


@dataclass(frozen=True)
class Ranker(Generic[_T]):
    """What each piece of evidence weighs, and which values are one.

    >>> ranker = Ranker({"stated": STRONG, "shown": STRONG, "struck": -SURE})
    >>> stated, shown = Candidate(5, {"stated": 1}), Candidate(4, {"shown": 1})
    >>> ranker.choose([stated]).value, ranker.choose([stated, shown]).value
    (5, None)
    """

    weights: Mapping[str, float]
    #: Candidates with the same key pool their evidence.
    key: Callable[[_T], Hashable] = lambda value: value
    #: Tells whether two values say the same, though their keys differ.
    overlap: Callable[[_T, _T], bool] = lambda one, other: False
    lead: float = LEAD

    def score(self, evidence: Evidence) -> float:
        return sum(self.weights[name] * amount for name, amount in evidence.items())

    def against(self, evidence: Evidence) -> float:
        return sum(min(self.weights[name], 0) * amount for name, amount in evidence.items())

    def rank(self, candidates: Iterable[Candidate[_T]]) -> list[Choice[_T]]:
        """List the values, best first. Of equals, the one that came first."""
        groups: dict[Hashable, list[Candidate[_T]]] = defaultdict(list)
        for candidate in candidates:
            groups[self.key(candidate.value)].append(candidate)
        return sorted(map(self._pooled, groups.values()), key=lambda choice: -choice.score)

    def _pooled(self, members: list[Candidate[_T]]) -> Choice[_T]:
        # The metadata cannot vouch for a value that the page shows only as something else.
        shown = [member for member in members if member.element is not None]
        best = max(shown or members, key=lambda member: self.score(member.evidence))
        against, pooled = self.against(best.evidence), defaultdict[str, float](float)
        for member in members:
            # A candidate with more against it lends the others nothing.
            if self.against(member.evidence) >= against - LEAD:
                for name, amount in member.evidence.items():
                    pooled[name] = max(pooled[name], amount * (self.weights[name] > 0))
        objections = tuple(it for it, own in best.evidence.items() if own * self.weights[it] < 0)
        score = self.score(pooled) + against
        return Choice(score, best.value, best.element, pooled, against, objections)

    def settle(self, choices: Sequence[Choice[_T]]) -> Verdict[_T]:
        if not choices or (best := choices[0]).score < ENOUGH:
            return Verdict(others=choices)
        close = (other for other in choices[1:] if best.score - other.score < self.lead)
        rival = next((other for other in close if not self.overlap(other.value, best.value)), None)
        return Verdict(best, rival, others=choices[1:])

    def choose(self, candidates: Iterable[Candidate[_T]]) -> Verdict[_T]:
        return self.settle(self.rank(candidates))


def any_will_do(one: Any, other: Any) -> bool:
    """The ``overlap`` of a field, such as a description, whose sources may all be right."""
    return True


@dataclass
class Findings:
    """A page's records, and what is withheld from them. A page of another kind has neither."""

    records: list[dict[str, Any]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    #: The withheld values that ``for_fields`` may give, by their fields' names.
    parts: dict[str, Part] = field(default_factory=dict)
    #: The element of each row of a list.
    elements: list[Element] = field(default_factory=list)
    #: With no record, what the page is taken for and why.
    why_none: str = ""
    #: What each sign of the page's being of its kind counts.
    signs: dict[str, float] = field(default_factory=dict)
    #: What was found for each field of a single record.
    verdicts: dict[str, Verdict[Any]] = field(default_factory=dict)

    @property
    def shown(self) -> dict[str, Choice[Any]]:
        """The values that the page shows, with their elements."""
        choices = ((name, verdict.choice) for name, verdict in self.verdicts.items())
        return {name: own for name, own in choices if own and own.element is not None}

    def for_fields(self, names: Collection[str] = ()) -> "Findings":
        """Fill in each part whose rest is among these fields. With no names, all are taken."""
        given = {name: it.value for name, it in self.parts.items() if not names or it.rest in names}
        return replace(
            self,
            records=[record | given for record in self.records],
            rejects=[reject for reject in self.rejects if reject.field not in given],
        )

    def settled(self, name: str, verdict: Verdict[_T]) -> _T | None:
        """Return a field's value, or add a reject if it is in doubt or has a close rival."""
        self.verdicts[name] = verdict
        if verdict.part:
            self.parts[name] = verdict.part
        if verdict.doubt:
            self.withhold(name, *verdict.doubt)
        elif verdict.best and verdict.rival:
            values = to_plain([verdict.best.value, verdict.rival.value])
            self.withhold(
                name, "the page gives two values, and nothing settles which holds", values
            )
        return verdict.value

    def withhold(self, name: str, reason: str, raw: Any) -> None:
        self.rejects.append(Reject("value", reason, raw, name))
