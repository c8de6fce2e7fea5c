"""What each piece of evidence says of how long a selector will last. Lower is better."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

# What a way to name an element costs.
MEANT, STABLE, PLAUSIBLE, WEAK, VAGUE = 0.8, 1.4, 2.0, 2.4, 3.0
# What a circumstance adds.
HAIR, SLIGHT, SMALL, MEDIUM, LARGE = 0.05, 0.25, 0.5, 1.0, 1.6

WEIGHTS = {
    # An element's name
    "heading": MEANT,
    "microdata": MEANT,
    "id": MEANT + SLIGHT,
    "test_attribute": STABLE - SLIGHT,
    "class": STABLE,
    "naming_attribute": STABLE + SLIGHT,
    "part_of_name": PLAUSIBLE,
    "telling_tag": PLAUSIBLE,
    "subheading": WEAK,
    "own_text": WEAK,
    "data_attribute": WEAK + SLIGHT,
    "utility_class": VAGUE - HAIR,
    "bare_tag": VAGUE,
    "link_kind": VAGUE + HAIR,
    "layout_attribute": VAGUE + SMALL,
    "later_class": HAIR / 2,
    "modifier_class": SLIGHT,
    "has_digit": SMALL,
    "named_for_field": -SMALL,
    # Its label
    "column": MEANT - SLIGHT,
    "marked_label": STABLE - SLIGHT - HAIR,
    "likely_label": PLAUSIBLE,
    "text_before": VAGUE - SLIGHT,
    "text_after": VAGUE,
    "label_of_field": -SMALL,
    "read_already": LARGE,
    # The way to it
    "record_itself": STABLE,
    "from_record": PLAUSIBLE + SLIGHT,
    "outside_record": PLAUSIBLE,
    "level": HAIR,
    "step": SLIGHT,
    "detour": SMALL,
    "exact_path": MEDIUM,
    "position": LARGE,
    "alone_in_record": -SMALL,
    "one_row_only": WEAK,
    "other_record": VAGUE,
    # Where the value stands
    "qualified": LARGE,
    "meta_tag": LARGE,
    "other_attribute": MEDIUM + SLIGHT,
    "metadata": WEAK + SLIGHT,
    "script": VAGUE,
    "key": SLIGHT / 2,
    "amid_other_text": PLAUSIBLE,
    "first_of_several": LARGE,
    "fallback": LARGE,
    # How it is cut out
    "wider_kind": SMALL,
    "cut": MEDIUM - HAIR,
    "fixed_text": HAIR * 2,
    "label_in_text": SLIGHT,
    "words_beside": SMALL - HAIR,
    "mark_beside": SMALL - 2 * HAIR,
    "weak_mark": SLIGHT + HAIR,
    "shape_beside": SMALL + 2 * HAIR,
    "whole_side": -3 * HAIR,
    "free_side": SMALL + HAIR,
    "context_ignored": LARGE,
    "space_beside": MEDIUM,
    "own_words": VAGUE,
    "any_text": SLIGHT + HAIR,
    "optional": SLIGHT,
    "longer": HAIR,
    "map": SMALL,
    "presence": VAGUE,
    # What it gives
    "missed_example": 6.0,
    "odd_values": 12.0,
    "same_in_every_row": SMALL + SLIGHT,
}
LABELS = ("column", "marked_label", "likely_label", "text_before", "text_after")
#: The evidence that ties a value which says little to the place where it stands.
TIES = ("named_for_field", "label_of_field", "column", "marked_label", "microdata")
#: The share of its cost that a name adds when it only narrows another.
NARROWING = 0.2

_T = TypeVar("_T")
_U = TypeVar("_U")


@dataclass
class Candidate(Generic[_T]):
    """A name, a selector, a pattern or a field's keys, with the evidence for it."""

    proposal: _T
    evidence: Mapping[str, float] = field(default_factory=dict)
    cost: float = field(init=False)

    def __post_init__(self) -> None:
        self.cost = sum(WEIGHTS[name] * amount for name, amount in self.evidence.items())

    def __lt__(self, other: "Candidate[_T]") -> bool:
        return self.cost < other.cost

    def to(self, proposal: _U, **evidence: float) -> "Candidate[_U]":
        """Build on this candidate, with further evidence."""
        return Candidate(proposal, _summed(self.evidence, evidence, 1))

    def given(self, **evidence: float) -> "Candidate[_T]":
        return self.to(self.proposal, **evidence)

    def plus(self, other: "Candidate[_U]", share: float = NARROWING) -> "Candidate[_T]":
        return Candidate(self.proposal, _summed(self.evidence, other.evidence, share))

    def has(self, *names: str) -> bool:
        return any(map(self.evidence.get, names))


def propose(proposal: _T, **evidence: float) -> Candidate[_T]:
    return Candidate(proposal, evidence)


def _summed(one: Mapping[str, float], other: Mapping[str, float], share: float) -> dict[str, float]:
    return {**one, **{name: one.get(name, 0) + amount * share for name, amount in other.items()}}
