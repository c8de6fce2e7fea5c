"""Finding a profile's fields on a changed page: each gets its best column, or none."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import regex

from scrapy_extract.builtin.columns import Column, columns_of, lists_on
from scrapy_extract.builtin.ranking import ENOUGH, LEAD, Candidate, Choice, Ranker
from scrapy_extract.drift.prior import LEAST_LIKENESS, WEIGHTS, Prior
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page
from scrapy_extract.page.prose import lead_of, opening_paragraph
from scrapy_extract.page.structure import unpack
from scrapy_extract.runtime.userregex import compile_pattern
from scrapy_extract.schema.profile import USUAL_FILL, VALUE_LENGTH, VARIED, Profile
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.matching import ExampleValue, loose

_ROWS_READ = 12
#: Rows up to which a longer list is the likelier one.
_LONG_LIST = 30
_TELLING_LENGTH = 4
#: How far below 1 a likeness may be at no cost.
_SLACK = 0.2


#: Gives the texts that each field's old selector finds in these records.
Current = Callable[[Sequence[Element]], Mapping[str, list[str]]]


class _Choice(NamedTuple):
    score: float
    column: Column
    prior: Prior


def locate(
    page: Page, profile: Profile, fields: Mapping[str, Mapping[str, Any]], current: Current
) -> list[dict[str, Any]]:
    """Give the page's record, or its list's first rows, with the fields that are recognised.

    ``fields`` are the schema's entries for them.
    """
    index, structure = page.index, unpack(profile.structure)
    is_same = not profile.is_list and _is_same_record(index, profile)
    roles = {} if profile.is_list else _roles(page.root)
    priors = [
        Prior(page, name, profile.fields[name], entry, structure, is_same, roles)
        for name, entry in fields.items()
        if profile.fields[name].fill
    ]

    def choose(records: Sequence[Element]) -> dict[str, _Choice]:
        texts = current(records)
        own = [replace(it, current=set(map(loose, texts.get(it.name, ())))) for it in priors]
        return _choose(columns_of(index, records, _patterns(priors)), records, own)

    if not profile.is_list:
        return _rows(choose([page.root]), [page.root])
    best: tuple[float, list[dict[str, Any]]] = (0, [])
    for rows in lists_on(index):
        chosen = {} if index.is_aside(rows[0]) else choose(rows[:_ROWS_READ])
        length = 2 + min(len(rows) / _LONG_LIST, 1)
        score = sum(choice.score for choice in chosen.values()) * length
        if len(chosen) >= max(len(priors) / 2, min(2, len(priors))) and score > best[0]:
            best = (score, _rows(chosen, rows[:_ROWS_READ]))
    return best[1]


def _rows(chosen: Mapping[str, _Choice], records: Sequence[Element]) -> list[dict[str, Any]]:
    """Give the fullest rows. A row's value counts only if nothing speaks against it there."""
    rows: list[dict[str, Any]] = [{} for _ in records]
    for name, (_, column, prior) in chosen.items():
        for row, record in enumerate(records):
            own = replace(column, element=column.elements.get(row))
            if row not in column.values:
                rows[row] |= {name: None} if prior.known.fill < USUAL_FILL else {}
            elif len(records) == 1 or _is_sound(prior.evidence(own, record, len(records))):
                rows[row][name] = column.values[row]
    return [row for row in rows if len(row) == max(map(len, rows)) > 0]


def _is_sound(evidence: Mapping[str, float]) -> bool:
    return _RANKER.against(evidence) > -ENOUGH


def _roles(root: Element) -> dict[str, Element | None]:
    headings = {text: heading for heading in root.iter("h1") if (text := text_of(heading))}
    only = next(iter(headings.values())) if len(headings) == 1 else None
    return {"h1": only, "opening": opening_paragraph(root), "lead": lead_of(root)}


def _patterns(priors: list[Prior]) -> Mapping[str, regex.Pattern[str]]:
    # A code of several words, such as "2014 UT 15", is looked for with its digits left open.
    codes = {it.name: it.known.values[0] for it in priors if it.known.sorts[:1] == ["code"]}
    shapes = {n: re.sub("[0-9]+", "[0-9]+", re.escape(it)) for n, it in codes.items() if " " in it}
    own = {it.name: it.entry["pattern"] for it in priors if it.entry.get("pattern")}
    return {name: compile_pattern(pattern) for name, pattern in (shapes | own).items()}


def _is_same_record(index: PageIndex, profile: Profile) -> bool:
    """Tell whether the page shows a record that the profile remembers."""

    def is_shown(value: str) -> bool:
        whole_words = value.rpartition(" ")[0] if len(value) >= VALUE_LENGTH else value
        return len(whole_words) >= _TELLING_LENGTH and bool(index.spots(ExampleValue(whole_words)))

    telling = [it for it in profile.fields.values() if it.values and it.variety > VARIED]
    found = sum(any(map(is_shown, known.values)) for known in telling)
    return found * 2 > len(telling) or (found >= 2 and found * 2 == len(telling))


def _choose(
    columns: list[Column], records: Sequence[Element], priors: list[Prior]
) -> dict[str, _Choice]:
    """Settle the surest field first. A close second means no choice."""
    ranked = [(prior, own) for prior in priors if (own := _ranked(prior, columns, records))]
    chosen: dict[str, _Choice] = {}
    for prior, choices in sorted(ranked, key=lambda pair: -pair[1][0].score):
        # One text serves two fields only if it did so before.
        old = prior.known.values
        taken = [it.column for it in chosen.values() if not old or it.prior.known.values != old]
        free = [it for it in choices if not any(_is_same(it.value, other) for other in taken)]
        if choice := _RANKER.settle(free).choice:
            chosen[prior.name] = _Choice(choice.score, choice.value, prior)
    return chosen


def _ranked(
    prior: Prior, columns: list[Column], records: Sequence[Element]
) -> list[Choice[Column]]:
    choices = _RANKER.rank(_candidates(prior, columns, records))
    outlined = [
        it
        for it in choices
        if it.against > -LEAD and it.element is not None and prior.outlined(it.value)
    ]

    def scaled(choice: Choice[Column]) -> Choice[Column]:
        is_only = len(outlined) == 1 == len(records) and choice is outlined[0]
        support = _RANKER.score({**choice.evidence, "only_of_its_outline": is_only})
        likeness = min(prior.likeness(choice.value) + _SLACK, 1)
        return replace(choice, score=support * likeness + choice.against)

    likely = (it for it in map(scaled, choices) if it.score > ENOUGH - LEAD)
    return sorted(likely, key=lambda it: -it.score)


def _candidates(
    prior: Prior, columns: list[Column], records: Sequence[Element]
) -> Iterator[Candidate[Column]]:
    found = {
        column: prior.evidence(column, records[min(column.values)], len(records))
        for column in columns
        if len(column.values) * 2 >= len(records) * prior.known.fill
        and column.owner in ("", prior.name)
        and prior.likeness(column) >= LEAST_LIKENESS
    }
    stated = {_key(it) for it, own in found.items() if it.route and _RANKER.score(own) >= ENOUGH}
    for column, evidence in found.items():
        # The metadata says which of two amounts is meant.
        settled = {"beside_a_rival": 0} if _key(column) in stated else {}
        yield Candidate(column, evidence | settled, column.element)


def _key(column: Column) -> Hashable:
    return column.amount or column.key


def _is_same(one: Column, other: Column) -> bool:
    return all(other.values.get(row, value) == value for row, value in one.values.items())


def _overlaps(one: Column, other: Column) -> bool:
    """The same value with its label, in other words or with an entry more is no rival."""
    for row in one.values.keys() & other.values.keys():
        words = (set(re.findall(r"\w+", str(it.values[row]).casefold())) for it in (one, other))
        short, long = sorted(words, key=len)
        is_reworded = len(short) > _TELLING_LENGTH and len(short & long) * 2 >= len(short | long)
        if not (short <= long or is_reworded):
            return False
    return True


_RANKER = Ranker(WEIGHTS, _key, _overlaps)
