"""``learn_schema``."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scrapy_extract.errors import LearningError, LearningWarning
from scrapy_extract.learning.examples import Key, read_examples
from scrapy_extract.learning.induce import for_lists, for_pages
from scrapy_extract.learning.jsonpages import learn_json
from scrapy_extract.learning.profile import with_profile
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page

Labelled = tuple[Page, Sequence[Mapping[str, Any]]]

_KEY_ORDER = (
    "name",
    "input",
    "source",
    "column",
    "selector",
    "type",
    "attribute",
    "jmespath",
    "pattern",
)


def learn_schema(
    examples: Iterable[tuple[Page | str, Any]], *, many: bool | None = None
) -> dict[str, Any]:
    """Derive a schema from pages and the records seen on them.

    Two or more records on a page, or ``many=True``, mean a list, of which a few rows are
    enough. ``None`` says that a page has no such value, and a key left out says nothing.

    >>> page = Page("<ul><li><b>Tea</b> <i>£4</i></li><li><b>Pot</b> <i>£9</i></li></ul>")
    >>> schema = learn_schema([(page, [{"name": "Tea", "price": 4}])], many=True)
    >>> schema["fields"]
    [{'name': 'name', 'selector': 'b'}, {'name': 'price', 'selector': 'i', 'as': 'int'}]
    """
    labelled = [
        (
            page if isinstance(page, Page) else Page(page),
            [records] if isinstance(records, Mapping) else list(records),
        )
        for page, records in examples
    ]
    schema, notes = learn(labelled, many=many)
    for note in notes:
        warnings.warn(note, LearningWarning, stacklevel=2)
    return schema


def learn(
    labelled: Sequence[Labelled],
    *,
    many: bool | None = None,
    noisy_labels: bool = False,
    profiled: bool = True,
) -> tuple[dict[str, Any], list[str]]:
    """Return a schema, and notes on what it lacks. ``noisy_labels`` is for a model's labels."""
    if not any(record for _, records in labelled for record in records):
        raise LearningError("there is no example to learn from")
    if not all(isinstance(record, Mapping) for _, records in labelled for record in records):
        raise LearningError("each example must map field names to values")
    has_lists = any(len(records) > 1 for _, records in labelled)
    if many is False and has_lists:
        raise LearningError("a page has several example records, while 'many' is off")
    notes: list[str] = []
    if labelled[0][0].kind == "json":
        schema = learn_json(labelled, many=bool(many or has_lists), noisy_labels=noisy_labels)
    else:
        samples = {page: PageIndex(page) for page, records in labelled if records}
        records = [(samples[page], record) for page, found in labelled for record in found]
        schema = _learn_markup(records, bool(many or has_lists), noisy_labels, notes)
    if not any(field.get("selector") != [] for field in schema["fields"]):
        raise LearningError(f"no field could be learned: {'; '.join(notes)}")
    return with_profile(
        schema, [page for page, records in labelled if records]
    ) if profiled else schema, notes


def _learn_markup(
    records: Sequence[tuple[PageIndex, Mapping[str, Any]]],
    many: bool,
    noisy_labels: bool,
    notes: list[str],
) -> dict[str, Any]:
    examples = read_examples(records, noisy_labels=noisy_labels)
    samples = list(dict.fromkeys(sample for sample, _ in records))
    induced = (for_lists if many else for_pages)(examples, samples, noisy_labels=noisy_labels)
    fields: list[dict[str, Any]] = []
    for key, is_list in examples.fields.items():
        given = sum(bool(example.wanted.get(key)) for example in examples.records)
        keys: dict[str, Any] = {"selector": [], **({"multiple": True} if is_list else {})}
        if key in examples.sublists:
            try:
                inner = _learn_markup(examples.sublists[key], True, noisy_labels, notes)
                keys = {
                    "selector": inner["baseSelector"] or [],
                    "type": "list",
                    "fields": inner["fields"],
                }
            except LearningError as error:
                if not noisy_labels:
                    raise
                notes.append(f"{'.'.join(key)!r} is left empty: {error}")
        elif rule := induced.rules.get(key):
            keys = rule.keys
            if rule.missed and not noisy_labels:
                notes.append(f"{'.'.join(key)!r} is not found for {rule.missed} of its examples")
        else:
            cause = (
                "no selector gives its examples and nothing else"
                if given
                else "no example on the pages shows a value"
            )
            notes.append(f"{'.'.join(key)!r} is left empty: {cause}")
        _place(fields, key, keys)
    return {"baseSelector": induced.base, "fields": fields}


def _place(fields: list[dict[str, Any]], key: Key, keys: dict[str, Any]) -> None:
    if len(key) == 1:
        field = {"name": key[0], **keys}
        fields.append({name: field[name] for name in _KEY_ORDER if name in field} | field)
        return
    if not any(field["name"] == key[0] for field in fields):
        fields.append({"name": key[0], "type": "nested", "fields": []})
    _place(next(field for field in fields if field["name"] == key[0])["fields"], key[1:], keys)
