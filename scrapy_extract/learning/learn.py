"""Learning a whole schema from labelled pages: ``learn_schema``, and what it is made of."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scrapy_extract.builtin.kinds import SINGLE_KINDS, findings_of
from scrapy_extract.errors import LearningError, LearningWarning
from scrapy_extract.learning.agreement import RECORDS, Agreement, agreement, compare
from scrapy_extract.learning.builtin import found_as, labels_for, reading
from scrapy_extract.learning.candidates.markup import Markup
from scrapy_extract.learning.cells import with_cells_read
from scrapy_extract.learning.examples import (
    Example,
    Examples,
    Key,
    LabelledPage,
    Sample,
    read_examples,
)
from scrapy_extract.learning.induce import Induced, for_data, for_lists, for_pages
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.learning.training import TrainingRecords
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import site_of
from scrapy_extract.schema.keys import FIELD_KEYS
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.schema.schema import Schema, is_empty
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.matching import ExampleValue, letters_and_digits
from scrapy_extract.values.money import marks_of

_BLOCKS_TRIED = 4
_CURRENCY_CODE = re.compile(r"(?<![\w-])[A-Z]{3}(?![\w-])")


@dataclass
class Learned:
    schema: dict[str, Any]
    #: What the schema lacks, and where it does not give its own examples.
    notes: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    agreement: Agreement = field(default_factory=Agreement)

    def warn(self) -> None:
        for note in self.notes + self.differences:
            warnings.warn(note, LearningWarning, stacklevel=3)


def learn_schema(examples: Iterable[Sample], *, many: bool | None = None) -> dict[str, Any]:
    """Derive a schema from pages and the records seen on them.

    Two or more records on a page, or ``many=True``, mean a list, of which a few rows are
    enough. ``None`` says that a page has no such value, and a key left out says nothing.
    Pages with no records at all are read as the ``product``, ``article`` or ``list`` strategy does.

    >>> page = Page("<ul><li><b>Tea</b> <i>£4</i></li><li><b>Pot</b> <i>£9</i></li></ul>")
    >>> schema = learn_schema([(page, [{"name": "Tea", "price": 4}])], many=True)
    >>> schema["fields"][1]
    {'name': 'price', 'selector': 'i', 'struck': False, 'as': 'int'}
    """
    labelled = list(map(LabelledPage.of, examples))
    if any(rows for _, rows in labelled):
        learned = learn(labelled, many=many)
    else:
        learned = learn_unaided([page for page, _ in labelled], many=many)
    learned.warn()
    return learned.schema


def learn_unaided(pages: Sequence[Page], *, many: bool | None = None) -> Learned:
    """Write what the built-in strategies find as a schema.

    A field of a product or an article for which no selector holds stays the strategy's work.
    """
    kind, labelled = labels_for(pages, many=many)
    schema: dict[str, Any] = {"baseSelector": "html", "fields": []}
    is_list = kind not in SINGLE_KINDS
    try:
        schema = derive(labelled, many=is_list, noisy_labels=True).schema
    except LearningError:
        if is_list:
            raise
    entries = {entry["name"]: entry for entry in schema["fields"] if not is_empty(entry)}
    if entries:
        differing = agreement(Schema(schema), labelled, is_whole=True).differing
        entries = {name: entry for name, entry in entries.items() if name not in differing}
    firsts = (findings_of(page, kind).records[0] for page, _ in labelled)
    names = list(dict.fromkeys(name for record in firsts for name in record))
    if not is_list:
        fields = [entries.get(name) or {"name": name, **reading(kind, name)} for name in names]
    elif not (fields := list(entries.values())):
        raise LearningError("no selector gives the list's columns; give an example of a row")
    learned = Learned(schema | {"fields": fields})
    if is_list and (lost := ", ".join(name for name in names if name not in entries)):
        learned.notes.append(f"no selector gives these columns, so they are left out: {lost}")
    learned.schema["profile"] = profile_from(Schema(learned.schema), labelled).dump()
    return learned


def learn(
    labelled: Sequence[LabelledPage],
    *,
    many: bool | None = None,
    noisy_labels: bool = False,
    choices: Collection[str] = (),
) -> Learned:
    """Derive a schema with its profile, and run it on the examples."""
    labelled = with_cells_read(labelled)
    learned = derive(labelled, many=many, noisy_labels=noisy_labels, choices=choices)
    schema = Schema(learned.schema)
    profile = profile_from(schema, labelled)
    learned.schema["profile"] = profile.dump()
    total = learned.agreement = agreement(schema, labelled, is_whole=noisy_labels)
    for number, (page, rows) in enumerate(labelled, 1):
        result = SchemaResult(schema, page)
        if rows and not result.records:
            learned.notes.append(f"the schema finds nothing on sample {number} {page.url}".strip())
        if left_out := result.left_out(profile, anywhere=True):
            learned.notes.append(
                f"{len(left_out)} rows of {page.url or 'a page'} look like records and are "
                f"left out, such as {dict(left_out[0][1])}"
            )
    empty = {entry["name"] for entry in learned.schema["fields"] if is_empty(entry)}
    for name in total.disputed if noisy_labels else total.differing:
        count = total.differed[name] + total.extra[name]
        what = "record" if name == RECORDS else "value"
        if name not in empty:
            learned.differences.append(f"{name!r} differs from the examples in {count} {what}(s)")
        elif not noisy_labels:
            learned.differences.append(f"{name!r} gives none of its examples")
    return learned


def derive(
    labelled: Sequence[LabelledPage],
    *,
    many: bool | None = None,
    noisy_labels: bool = False,
    choices: Collection[str] = (),
    needs_ties: bool = True,
    shown_only: bool = False,
) -> Learned:
    """Derive just the selectors. See :class:`Examples` for the options."""
    if not any(row for _, rows in labelled for row in rows):
        raise LearningError("there is no example to learn from")
    if not all(isinstance(row, Mapping) for _, rows in labelled for row in rows):
        raise LearningError("each example must map field names to values")
    has_lists = any(len(rows) > 1 for _, rows in labelled)
    if many is False and has_lists:
        raise LearningError("a page has several example records, while 'many' is off")
    is_json, many = labelled[0].page.kind == "json", bool(many or has_lists)
    records = [
        Example(page.index, page.view("json") if is_json else page.root, row)
        for page, rows in labelled
        for row in rows
    ]
    examples = read_examples(records, noisy_labels=noisy_labels, choices=choices)
    examples.needs_ties, examples.shown_only = needs_ties, shown_only
    in_markup = for_lists if many else for_pages
    induced = for_data(examples, many=many) if is_json else in_markup(examples)
    notes = ["no list was found, so a page is one record"] if many and induced.base == "@" else []
    fields = _fields(examples, induced, notes, is_json=is_json)
    if all(is_empty(entry) or "value" in entry for entry in fields):
        raise LearningError(f"no field could be learned: {'; '.join(notes)}")
    schema = {"input": "json"} if is_json else {}
    return Learned({**schema, "baseSelector": induced.base, "fields": fields}, notes)


def _fields(
    examples: Examples, induced: Induced, notes: list[str], *, is_json: bool
) -> list[dict[str, Any]]:
    """Write an entry for each field, and add to ``notes`` why any is left empty."""
    fields: list[dict[str, Any]] = []
    pages = {example.index.page for example in examples.records}
    for key, own in examples.fields.items():
        values = [wanted for it in examples.records for wanted in it.wanted.get(key, ())]
        is_constant = len(values) > 1 and len(set(values)) == 1 and not own.is_list
        is_stated = is_constant and not examples.shown_only
        keys: dict[str, Any] | None = induced.rules[key].keys if key in induced.rules else None
        cause = "no selector gives its examples and nothing else"
        if twins := [it for it, rule in induced.rules.items() if it != key and rule.keys == keys]:
            cause = (
                f"its examples equal those of {'.'.join(twins[0])!r}. Add one in which they differ"
            )
            if induced.rules[key].is_arbitrary:
                keys = None
            else:
                notes.append(f"{own.name!r} is read where another field is: {cause}")
        elif any(key in example.sublists for example in examples.records):
            keys = _sublist(examples, induced, key, is_json=is_json)
        elif not values:
            cause = "no example on the pages shows a value"
        elif keys is None and is_stated and all(_shows_constant(it, values[0]) for it in pages):
            keys = {"value": values[0].value}
        elif keys is None and own.absence and not is_constant and not examples.noisy_labels:
            raise LearningError(own.absence)
        elif own.is_coded or is_constant:
            cause = (
                "nothing on the pages is tied to its value. Add an example with another value, "
                'or give the field a "value" if it never changes'
            )
        # Examples that are all in stock do not show how the site says that goods are not.
        is_open = keys is None or (
            len(set(values)) == 1 and says(Concept.STOCK, own.name, ANY_LANGUAGE)
        )
        if is_open and induced.base == "html" and len(key) == 1 and not examples.shown_only:
            pairs = [(it.index.page, it.row[key[0]]) for it in examples.records if key[0] in it.row]
            keys = reading(*source) if (source := found_as(key[0], pairs)) else keys
        if keys is None:
            keys = {"selector": [], **({"multiple": True} if own.is_list else {})}
            notes.append(f"{own.name!r} is left empty: {cause}")
        _place(fields, key, keys)
    return fields


def _shows_constant(page: Page, wanted: ExampleValue) -> bool:
    """Tell whether a page shows a constant to be the site's: its currency, or its own name."""
    text, site = str(wanted.value), site_of(page.url)
    if marks_of(text):
        return set(filter(marks_of, set(_CURRENCY_CODE.findall(page.view("text"))))) == {text}
    names = map(letters_and_digits, [site, *site.split(".")])
    return not wanted.kind and letters_and_digits(text) in names


def _sublist(
    examples: Examples, induced: Induced, key: Key, *, is_json: bool
) -> dict[str, Any] | None:
    """Learn a list of objects inside each record, from its markup or from JSON that it embeds."""
    outer = {it: node for it, node in induced.records.items() if it.sublists.get(key)}
    parts = [(it.index, Scopes([node], it.index.tree)) for it, node in outer.items()]
    training = TrainingRecords(parts, is_json=is_json)
    attempts = []
    for holder, withins in _sources(outer, key, training):
        with suppress(LearningError):
            records = [
                Example(example.index, within, row)
                for example, within in zip(outer, withins, strict=True)
                if within is not None
                for row in example.sublists[key]
            ]
            inner = read_examples(records, noisy_labels=examples.noisy_labels)
            inner.are_all = True
            is_data = is_json or holder is not None
            found = for_data(inner, many=True) if is_data else for_lists(inner)
            if not found.rules:
                continue
            fields = _fields(inner, found, [], is_json=is_data)
            where = holder | {"jmespath": found.base} if holder else {"selector": found.base}
            keys = where | {"type": "list", "fields": fields}
            wanted = (example.sublists[key] for example in outer)
            lists = [
                (own or [], rows) for own, rows in zip(training.read(keys), wanted, strict=True)
            ]
            if examples.noisy_labels or all(len(own) <= len(rows) for own, rows in lists):
                names = [entry["name"] for entry in fields]
                attempts.append((sum(compare(*pair, names).score for pair in lists), keys))
    return max(attempts, key=lambda attempt: attempt[0])[1] if attempts else None


def _sources(
    outer: dict[Example, Any], key: Key, training: TrainingRecords
) -> Iterator[tuple[dict[str, Any] | None, list[Any]]]:
    """Yield the records themselves, and then the keys to each JSON in them with what it holds."""
    yield None, list(outer.values())
    if training.is_json or not outer:
        return
    example, node = next(iter(outer.items()))
    texts = [leaf for _, leaf in leaves(dict(example.sublists[key][0])) if isinstance(leaf, str)]
    wanted = ExampleValue(max(texts, key=len, default=""))
    markup = Markup(example.index, ".".join(key), frozenset())
    holders = (
        holder
        for block in example.index.page.search.data_blocks(wanted)
        if not texts or any(example.index.page.search.paths(block.data, wanted))
        for holder in markup.to_block(block, node)
    )
    for found in sorted(holders)[:_BLOCKS_TRIED]:
        if any(blocks := training.read(found.proposal)):
            yield found.proposal, blocks


def _place(fields: list[dict[str, Any]], key: Key, keys: dict[str, Any]) -> None:
    """Add a field to a list of entries, inside the nested objects that its key names."""
    if len(key) == 1:
        entry = {"name": key[0], **keys}
        fields.append({name: entry[name] for name in FIELD_KEYS if name in entry})
        return
    if not any(entry["name"] == key[0] for entry in fields):
        fields.append({"name": key[0], "type": "nested", "fields": []})
    _place(next(entry for entry in fields if entry["name"] == key[0])["fields"], key[1:], keys)
