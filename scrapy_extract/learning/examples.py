"""Examples, checked against their pages and put in the learner's terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from scrapy_extract.errors import LearningError
from scrapy_extract.page.index import PageIndex
from scrapy_extract.record import is_blank
from scrapy_extract.values.matching import ExampleValue, kind_of_type, letters_and_digits, retyped

#: The keys that lead to a field: one, or more inside nested objects.
Key = tuple[str, ...]


@dataclass
class Example:
    """One record. A field with no entry says nothing; an empty list says "no value"."""

    sample: PageIndex
    wanted: dict[Key, list[ExampleValue]]


@dataclass
class Examples:
    records: list[Example]
    #: Every field in the order given, and whether it holds a list.
    fields: dict[Key, bool]
    #: Fields that hold a list of objects, which are learned as a list of their own.
    sublists: dict[Key, list[tuple[PageIndex, Mapping[str, Any]]]]
    #: The values, squeezed, which no selector may rest on.
    avoid: frozenset[str]


def _flattened(record: Mapping[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, (*prefix, name))
        else:
            yield (*prefix, name), list(value) if isinstance(value, tuple | set) else value


def read_examples(
    records: Sequence[tuple[PageIndex, Mapping[str, Any]]], *, noisy_labels: bool
) -> Examples:
    """With ``noisy_labels``, a value that is not on its page is left out, and is not an error."""
    examples = [Example(sample, {}) for sample, _ in records]
    columns: dict[Key, list[tuple[Example, Any]]] = {}
    for example, (_, record) in zip(examples, records, strict=True):
        for key, value in _flattened(record):
            columns.setdefault(key, []).append((example, value))
    # None for a whole object says nothing of the fields that it has elsewhere.
    columns = {
        key: column
        for key, column in columns.items()
        if not any(other[: len(key)] == key != other for other in columns)
    }
    sublists = {}
    for key, column in columns.items():
        entries = [
            (example, entry)
            for example, value in column
            for entry in (value if isinstance(value, list) else [value])
            if not is_blank(entry)
        ]
        if objects := [
            (example.sample, entry) for example, entry in entries if isinstance(entry, Mapping)
        ]:
            sublists[key] = objects
            continue
        for example, _ in column:
            example.wanted[key] = []
        for (example, _), wanted in zip(entries, _as_wanted(entries), strict=True):
            if example.sample.holds(wanted):
                example.wanted.get(key, []).append(wanted)
            elif noisy_labels or wanted.kind == "bool":
                example.wanted.pop(key, None)
            else:
                raise LearningError(
                    f"the example {'.'.join(key)} = {str(wanted.value)!r} is not on "
                    f"{example.sample.page.url or 'its page'}; "
                    f"the nearest text is {example.sample.nearest_text(wanted)!r}"
                )
    values = (
        letters_and_digits(wanted.key)
        for example in examples
        for found in example.wanted.values()
        for wanted in found
    )
    fields = {
        key: any(isinstance(value, list) for _, value in column) for key, column in columns.items()
    }
    return Examples(
        examples, fields, sublists, frozenset(value for value in values if len(value) > 2)
    )


def _as_wanted(entries: list[tuple[Example, Any]]) -> list[ExampleValue]:
    values = [value.value if isinstance(value, Enum) else value for _, value in entries]
    kinds = {kind_of_type(value) for value in values}
    if kinds and None not in kinds and (len(kinds) == 1 or kinds <= {"int", "float", "decimal"}):
        kind = min(map(str, kinds))
        return [ExampleValue(value, kind) for value in values]
    literal = [ExampleValue(str(value).strip()) for value in values]
    typed = retyped([wanted.value for wanted in literal]) if literal else None
    if not typed:
        return literal

    def score(candidates: list[ExampleValue]) -> int:
        return sum(
            example.sample.holds(wanted)
            for (example, _), wanted in zip(entries, candidates, strict=True)
        )

    # A link that is absolute here may be relative on the next page.
    return typed if score(typed) + (typed[0].kind == "url") > score(literal) else literal
