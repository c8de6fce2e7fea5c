"""Finding a profile's fields on a changed page: each gets its best column, or none.

A column is what stands at one place in each record. ``clues`` gathers the evidence that a column
is a field, and the ranker weighs it.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import regex

from scrapy_extract.builtin.listing.choice import lists_on
from scrapy_extract.builtin.ranking import ENOUGH, LEAD, Candidate, Choice, Ranker
from scrapy_extract.drift.clues import WEIGHTS, Clues
from scrapy_extract.drift.columns import Column, columns_of
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import opening_paragraph, unpack
from scrapy_extract.runtime.userregex import compile_pattern
from scrapy_extract.schema.profile import USUAL_FILL, VALUE_LENGTH, VARIED, Profile
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.matching import ExampleValue, loose

#: The likeness to the known values below which a column is no candidate.
_LEAST_LIKENESS = 0.35
#: How far below 1 a likeness may be at no cost.
_SLACK = 0.2
_TELLING_LENGTH = 4
_ROWS_READ, _LISTS_TRIED = 12, 25
#: Rows up to which a longer list is the likelier one.
_LONG_LIST = 30

#: Gives the texts that each field's old selector finds in these records.
Current = Callable[[Sequence[Element]], Mapping[str, list[str]]]


class _Found(NamedTuple):
    """The column that was chosen for a field."""

    score: float
    column: Column
    clues: Clues


def locate(
    page: Page, profile: Profile, entries: Mapping[str, Mapping[str, Any]], current: Current
) -> list[dict[str, Any]]:
    """Return the page's record, or its list's first rows, with the fields that are recognised.

    ``entries`` are the schema's entries for the fields to look for.
    """
    index, structure = page.index, unpack(profile.structure)
    is_same = not profile.is_list and _is_same_record(index, profile)
    roles = {} if profile.is_list else _roles(page.root)
    fields = [
        Clues(page, name, profile.fields[name], entry, structure, is_same, roles)
        for name, entry in entries.items()
        if profile.fields[name].fill
    ]

    def choose(records: Sequence[Element]) -> dict[str, _Found]:
        texts = current(records)
        for clues in fields:
            clues.current = set(map(loose, texts.get(clues.name, ())))
        return _choose(columns_of(index, records, _patterns(fields)), records, fields)

    if not profile.is_list:
        return _rows(choose([page.root]), [page.root])
    best: tuple[float, list[dict[str, Any]]] = (0, [])
    for listing in islice((it for it in lists_on(page) if len(it.rows) > 1), _LISTS_TRIED):
        rows = [row.head for row in listing.rows]
        chosen = {} if index.is_aside(rows[0]) else choose(rows[:_ROWS_READ])
        length = 2 + min(len(rows) / _LONG_LIST, 1)
        score = sum(found.score for found in chosen.values()) * length
        if len(chosen) >= max(len(fields) / 2, min(2, len(fields))) and score > best[0]:
            best = (score, _rows(chosen, rows[:_ROWS_READ]))
    return best[1]


def _rows(chosen: Mapping[str, _Found], records: Sequence[Element]) -> list[dict[str, Any]]:
    """Return the fullest rows. A row's value counts only if little speaks against it there."""
    rows: list[dict[str, Any]] = [{} for _ in records]
    for name, (_, column, clues) in chosen.items():
        for row, record in enumerate(records):
            if row in column.values:
                own = replace(column, element=column.elements.get(row))
                evidence = clues.evidence(own, record, len(records)) if len(records) > 1 else {}
                if _RANKER.against(evidence) > -ENOUGH:
                    rows[row][name] = column.values[row]
            elif clues.known.fill < USUAL_FILL:
                rows[row][name] = None
    return [row for row in rows if len(row) == max(map(len, rows)) > 0]


def _roles(root: Element) -> dict[str, Element | None]:
    headings = {text: heading for heading in root.iter("h1") if (text := text_of(heading))}
    only = next(iter(headings.values())) if len(headings) == 1 else None
    return {"h1": only, "opening": opening_paragraph(root)}


def _patterns(fields: list[Clues]) -> Mapping[str, regex.Pattern[str]]:
    """Map the fields that are cut out of longer texts to a pattern for that."""
    patterns = {}
    for clues in fields:
        if clues.entry.get("pattern"):
            patterns[clues.name] = clues.entry["pattern"]
        elif clues.known.main_type == "code" and " " in clues.known.values[0]:
            # A code of several words, such as "2014 UT 15", is looked for with its digits open.
            patterns[clues.name] = re.sub("[0-9]+", "[0-9]+", re.escape(clues.known.values[0]))
    return {name: compile_pattern(pattern) for name, pattern in patterns.items()}


def _is_same_record(index: PageIndex, profile: Profile) -> bool:
    def is_shown(value: str) -> bool:
        whole_words = value.rpartition(" ")[0] if len(value) >= VALUE_LENGTH else value
        return len(whole_words) >= _TELLING_LENGTH and bool(
            index.page.search.spots(ExampleValue(whole_words))
        )

    telling = [own for own in profile.fields.values() if own.values and own.variety > VARIED]
    found = sum(any(map(is_shown, known.values)) for known in telling)
    return found * 2 > len(telling) or (found >= 2 and found * 2 == len(telling))


def _choose(
    columns: list[Column], records: Sequence[Element], fields: list[Clues]
) -> dict[str, _Found]:
    """Give each field a column, the surest field first. A close second means no choice."""
    ranked = [(clues, own) for clues in fields if (own := _ranked(clues, columns, records))]
    chosen: dict[str, _Found] = {}
    for clues, choices in sorted(ranked, key=lambda pair: -pair[1][0].score):
        # One text serves two fields only if it did so before.
        old = clues.known.values
        taken = [own.column for own in chosen.values() if not old or own.clues.known.values != old]
        free = [own for own in choices if not any(_is_same(own.value, other) for other in taken)]
        if choice := _RANKER.settle(free).choice:
            chosen[clues.name] = _Found(choice.score, choice.value, clues)
    return chosen


def _ranked(
    clues: Clues, columns: list[Column], records: Sequence[Element]
) -> list[Choice[Column]]:
    """List a field's likely columns, best first. Texts unlike the field's lower the score."""
    choices = _RANKER.rank(_candidates(clues, columns, records))
    outlined = [
        choice
        for choice in choices
        if choice.against > -LEAD and choice.element is not None and clues.outlined(choice.value)
    ]
    likely = []
    for choice in choices:
        is_only = len(outlined) == 1 == len(records) and choice is outlined[0]
        support = _RANKER.score({**choice.evidence, "only_of_its_outline": is_only})
        score = support * min(clues.likeness(choice.value) + _SLACK, 1) + choice.against
        if score > ENOUGH - LEAD:
            likely.append(replace(choice, score=score))
    return sorted(likely, key=lambda choice: -choice.score)


def _candidates(
    clues: Clues, columns: list[Column], records: Sequence[Element]
) -> Iterator[Candidate[Column]]:
    found = {
        column: clues.evidence(column, records[min(column.values)], len(records))
        for column in columns
        if len(column.values) * 2 >= len(records) * clues.known.fill
        and column.owner in ("", clues.name)
        and clues.likeness(column) >= _LEAST_LIKENESS
    }
    stated = {
        _key(column)
        for column, evidence in found.items()
        if column.route and _RANKER.score(evidence) >= ENOUGH
    }
    for column, evidence in found.items():
        # The metadata says which of two amounts is meant.
        settled = {"beside_a_rival": 0} if _key(column) in stated else {}
        yield Candidate(column, evidence | settled, column.element)


def _key(column: Column) -> Hashable:
    return column.amount or column.key


def _is_same(one: Column, other: Column) -> bool:
    return all(other.values.get(row, value) == value for row, value in one.values.items())


def _overlaps(one: Column, other: Column) -> bool:
    """Tell whether two columns are one value: with its label, reworded, or with an entry more."""
    for row in one.values.keys() & other.values.keys():
        words = (set(re.findall(r"\w+", str(own.values[row]).casefold())) for own in (one, other))
        short, long = sorted(words, key=len)
        is_reworded = len(short) > _TELLING_LENGTH and len(short & long) * 2 >= len(short | long)
        if not (short <= long or is_reworded):
            return False
    return True


_RANKER = Ranker(WEIGHTS, _key, _overlaps)
