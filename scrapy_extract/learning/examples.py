"""Examples, checked against their pages and put in the learner's terms."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any, NamedTuple

from scrapy_extract.errors import LearningError
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.record import as_list, is_blank
from scrapy_extract.selectors.text import text_of
from scrapy_extract.values.convert import NUMERIC_KINDS
from scrapy_extract.values.matching import (
    ExampleValue,
    as_days,
    kind_of_type,
    letters_and_digits,
    retyped,
)
from scrapy_extract.values.money import marks_of
from scrapy_extract.values.types import value_type

#: The keys that lead to a field: one, or more inside nested objects.
Key = tuple[str, ...]
#: A page as a user gives it: alone, or with its record or records.
Sample = PageSource | tuple[PageSource, Any]

#: Characters up to which a text may be one of a few choices, and from which it is telling.
LONGEST_CHOICE, _TELLING_LENGTH = 40, 3


class LabelledPage(NamedTuple):
    """A page and its records, whether a user, a model or a profile gave them."""

    page: Page
    rows: Sequence[Mapping[str, Any]]

    @classmethod
    def of(cls, sample: Sample) -> "LabelledPage":
        page, records = sample if isinstance(sample, tuple | list) else (sample, ())
        rows = [records] if isinstance(records, Mapping) else list(records or ())
        return cls(Page.of(page), rows)


@dataclass(eq=False)
class Example:
    """One record. In ``wanted``, a missing key says nothing, and an empty list "no value"."""

    index: PageIndex
    #: The element or the JSON that holds it: the whole page's, or an outer record's.
    within: Any
    row: Mapping[str, Any]
    wanted: dict[Key, list[ExampleValue]] = field(default_factory=dict)
    #: The lists of objects that it holds.
    sublists: dict[Key, list[Mapping[str, Any]]] = field(default_factory=dict)


@dataclass
class ExampleField:
    name: str
    is_list: bool
    #: Whether its values may stand for what the page says in other words.
    is_coded: bool = False
    #: The complaint about its first value that is not on its page.
    absence: str = ""


@dataclass
class Examples:
    records: list[Example]
    fields: dict[Key, ExampleField]
    #: The values, squeezed, which no selector may rest on.
    avoid: frozenset[str]
    #: Whether a model gave them, so that a few may be wrong.
    noisy_labels: bool
    #: Whether a value that says little must be tied to its place, or was chosen by its place.
    needs_ties: bool = True
    #: Whether only the page's text may give a value, and no metadata, script or attribute.
    shown_only: bool = False
    #: Whether they are all the entries of their lists, as those inside a record are.
    are_all: bool = False


def _flattened(record: Mapping[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, (*prefix, name))
        else:
            yield (*prefix, name), list(value) if isinstance(value, tuple | set) else value


def read_examples(
    records: list[Example], *, noisy_labels: bool, choices: Collection[str] = ()
) -> Examples:
    """Find the examples on their pages, or raise LearningError.

    ``choices`` names the fields that are declared to hold one of a few values.
    """
    columns: dict[Key, list[tuple[Example, Any]]] = defaultdict(list)
    for example in records:
        for key, value in _flattened(example.row):
            columns[key].append((example, value))
    fields = {}
    for key, column in columns.items():
        # None for a whole object says nothing of the fields that it has elsewhere.
        if not any(other[: len(key)] == key != other for other in columns):
            is_list = any(isinstance(value, list) for _, value in column)
            fields[key] = own = ExampleField(".".join(key), is_list, ".".join(key) in choices)
            _read_column(own, key, column, noisy_labels=noisy_labels)
    values = (
        letters_and_digits(wanted.key)
        for example in records
        for key, found in example.wanted.items()
        for wanted in found
        if wanted.kind != "bool"
    )
    avoid = frozenset(value for value in values if len(value) >= _TELLING_LENGTH)
    return Examples(records, fields, avoid, noisy_labels)


def _read_column(
    own: ExampleField, key: Key, column: list[tuple[Example, Any]], *, noisy_labels: bool
) -> None:
    entries = [
        (example, entry)
        for example, value in column
        for entry in as_list(value)
        if not is_blank(entry)
    ]
    if any(isinstance(entry, Mapping) for _, entry in entries):
        for example, entry in entries:
            objects = example.sublists.setdefault(key, [])
            if isinstance(entry, Mapping):
                objects.append(entry)
        return
    pairs = list(zip((example for example, _ in entries), _as_wanted(entries), strict=True))
    absent = [
        (example, wanted)
        for example, wanted in pairs
        if not example.index.page.search.holds(wanted)
    ]
    own.is_coded |= any(w.kind == "bool" or marks_of(str(w.value)) for _, w in pairs[:1])
    if absent and not own.is_coded:
        example, wanted = absent[0]
        page = example.index.page
        nearest = "" if noisy_labels else page.search.nearest_text(wanted)
        own.absence = (
            f"the example {own.name} = {str(wanted.value)!r} is not on "
            f"{page.url or 'its page'}; the nearest text is {nearest!r}"
        )
        are_choices = all(not w.kind and len(w.key) <= LONGEST_CHOICE for _, w in pairs)
        # One value that is not there, among others that are and never recur, is a slip.
        recur = len({wanted.key for _, wanted in pairs}) < len(pairs) and not noisy_labels
        own.is_coded = are_choices and (recur or len(absent) * 2 > len(pairs))
    own.is_coded &= not own.is_list
    if own.absence and not own.is_coded and not noisy_labels:
        raise LearningError(own.absence)
    for example, _ in column:
        example.wanted[key] = []
    for example, wanted in pairs:
        words = getattr(example.row, "words", {}).get(own.name, "")
        example.wanted[key].append(replace(wanted, words=words))
    if not own.is_coded:
        for example, _ in absent:
            example.wanted.pop(key, None)


def _is_price(example: Example, wanted: ExampleValue) -> bool:
    """Tell whether a page shows a number only as a part of a price.

    It is then learned as an amount: cut out of "$25" as text, it would be cut out of "2 for $30".
    """
    shown = [spot for spot in example.index.page.search.spots(wanted) if not spot.attribute]
    if any(spot.is_whole for spot in shown):
        return False
    return any(value_type(text_of(spot.element)) == "money" for spot in shown)


def _as_wanted(entries: list[tuple[Example, Any]]) -> list[ExampleValue]:
    """Take a field's values as texts or in a type, whichever their pages hold more of."""
    examples = [example for example, _ in entries]
    values = [value.value if isinstance(value, Enum) else value for _, value in entries]
    if any(isinstance(it, float | Decimal) and not isfinite(it) for it in values):
        raise LearningError("an example is NaN or infinite; write None for a value that is absent")
    kinds = {kind_of_type(value) for value in values}
    if kinds and None not in kinds and (len(kinds) == 1 or kinds <= set(NUMERIC_KINDS)):
        return [ExampleValue(value, min(map(str, kinds))) for value in values]
    literal = [ExampleValue(str(value).strip()) for value in values]
    texts = [wanted.value for wanted in literal]
    typed = (retyped(texts) or as_days(texts)) if literal else None
    if not typed:
        return literal

    def score(candidates: list[ExampleValue]) -> int:
        pairs = zip(examples, candidates, strict=True)
        return sum(example.index.page.search.holds(wanted) for example, wanted in pairs)

    if typed[0].kind in NUMERIC_KINDS and all(map(_is_price, examples, literal)):
        return [ExampleValue(Decimal(text), "decimal") for text in texts]
    # A link that is absolute here may be relative on the next page, and a period reworded.
    to_beat = score(literal) - (typed[0].kind in ("url", "period"))
    # The search for a typed value reads every text of a page, so it is spared if it cannot win.
    return typed if to_beat < len(typed) and score(typed) > to_beat else literal
