"""Mending a schema from labelled pages, and ``repair_schema``, which labels them by its profile."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from scrapy_extract.drift.checks import Checker
from scrapy_extract.drift.health import MOVED, Health
from scrapy_extract.drift.relocate import locate
from scrapy_extract.errors import ConfigError, LearningError, LearningWarning
from scrapy_extract.learning.agreement import RECORDS, Agreement, agreement, alike
from scrapy_extract.learning.examples import LabelledPage, Sample
from scrapy_extract.learning.learn import derive
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.page.surroundings import ALONE, FORMER, STRUCK
from scrapy_extract.record import Record
from scrapy_extract.schema.fields import GIVES_TEXT
from scrapy_extract.schema.keys import LOCATION_KEYS, VALUE_KEYS
from scrapy_extract.schema.profile import USUAL_FILL, FieldProfile, Profile, is_former
from scrapy_extract.schema.schema import (
    Schema,
    SchemaSource,
    as_written,
    declared_fields,
    is_empty,
    load_schema,
    with_entries,
)
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.convert import NUMERIC_KINDS, Lookup
from scrapy_extract.values.lexicon import words_of

#: The types of text that a field with this ``as`` reads.
_TEXT_TYPES = {
    "url": ["url"],
    "date": ["date"],
    "datetime": ["date"],
    **{kind: ["money", "number"] for kind in NUMERIC_KINDS},
}
_CUT_KEYS, _PLACE_KEYS = (
    ("name", "type", "pattern", "group"),
    ("selector", "source", "column", "struck"),
)
_WHOLE_PAGE = ("html", "body", "main", "//html", "//body", "article")
#: A fill at which a field is no longer expected on every page.
_SELDOM = 0.4
_PAGES_USED, _ROWS_READ = 5, 20


@dataclass
class Repair:
    schema: dict[str, Any]
    #: The fields that have a new selector, and those that could not be found.
    mended: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def describe(self) -> str:
        parts = {
            "new selectors for ": self.mended,
            "not found with confidence, and left empty: ": self.lost,
        }
        lines = [words + ", ".join(names) for words, names in parts.items() if names]
        return "; ".join(lines) or "nothing is broken"


def repair_schema(schema: SchemaSource, pages: Iterable[Sample]) -> dict[str, Any]:
    """Return a copy of a schema that works on these pages, with no model.

    It takes pages as ``learn_schema`` does, and has no use for their records. A field that still
    works is left alone. One that cannot be found with confidence gives None, and is named in a
    LearningWarning.
    """
    outcome = repair(load_schema(schema), [LabelledPage.of(it).page for it in pages])
    for name in outcome.lost:
        message = f"{name!r} was not found with confidence, and is left empty"
        warnings.warn(message, LearningWarning, stacklevel=2)
    return outcome.schema


def repair(schema: dict[str, Any], pages: Sequence[Page]) -> Repair:
    """Do the work of :func:`repair_schema`, and also say what was mended."""
    profiled = schema | {"profile": schema.get("profile") or _guessed_profile(schema).dump()}
    checks = [own for own in map(Checker(Schema(profiled)).check, pages) if not own.is_blocked]
    if not checks:
        raise LearningError("there is no page to repair from, other than block pages")
    faulty = [health for health in checks if health.faults][:_PAGES_USED]
    # What one page lacks and most others have is that page's own matter.
    broken = [
        name
        for name in (RECORDS, *checks[0].profile.fields)
        if sum(name in own.faults or not own.has_records for own in checks) * 2 >= len(checks)
    ]
    if not broken:
        return Repair(schema)
    labelled = [LabelledPage(health.page, label_by_profile(schema, health)) for health in faulty]
    if not any(rows for _, rows in labelled) and not any(own.records for own in checks):
        raise LearningError("the records were not found with confidence on these pages")
    return mend(profiled, labelled, broken, are_texts=True)


def label_by_profile(schema: Mapping[str, Any], health: Health) -> list[dict[str, Any]]:
    """Find a page's records, as the page writes them, by what a profile remembers."""
    page, profile = health.page, health.profile
    if page.kind == "json" or schema.get("input") in ("json", "metadata"):
        return []
    movable = {
        entry["name"]: entry
        for entry in declared_fields(schema)
        if entry["name"] in profile.fields and entry.keys().isdisjoint(("fields", "value", "from"))
        if entry.get("type") not in ("exists", "html", "markdown")
    }
    found = as_written(schema).extract(page)
    # A value that the checks found suspect must not confirm itself.
    refuted = {name for (_, name), reason in health.doubts.items() if reason != MOVED}
    before = {name: _texts(found.records, name) for name in movable}

    def current(rows: Sequence[Element]) -> dict[str, list[str]]:
        if found.records or not profile.is_list:
            return {name: texts for name, texts in before.items() if name not in refuted}
        # If only the rows' own class has changed, every field is still found in them.
        records = found.run.records(found.plan.fields, Scopes(list(rows), found.run.tree))
        texts = {name: _texts(list(filter(None, records)), name) for name in movable}
        return texts if all(texts.get(name, True) for name in profile.usual) else {}

    return [
        {name: own for name, own in row.items() if name not in refuted or own not in before[name]}
        for row in locate(page, profile, movable, current)
    ]


def _texts(records: Sequence[Record], name: str) -> list[str]:
    return [str(text) for _, text in leaves([it.get(name) for it in records[:_ROWS_READ]])]


def mend(
    schema: dict[str, Any],
    labelled: Sequence[LabelledPage],
    broken: Collection[str],
    *,
    are_texts: bool,
    choices: Collection[str] = (),
) -> Repair:
    """Give new selectors to the ``broken`` fields, and to none other unless the records moved.

    ``are_texts`` says that the labels are the page's own texts of some rows, and not whole values.
    """
    old, is_moved = Profile.of(schema), RECORDS in broken
    base, found = _derived(labelled, old, are_texts=are_texts, choices=choices)
    if are_texts and found:
        found |= _cut_as_before(schema, base, found, labelled)
    mender = _Mender(schema, old, labelled, found, are_texts)
    attempts = [mender.under(schema, [*broken, *old.fields] if is_moved else broken)]
    if found and base != schema.get(RECORDS):
        moved = {key: own for key, own in schema.items() if key != "type"} | {RECORDS: base}
        attempt = mender.under(moved, [*broken, *old.fields])
        attempt.mended.insert(0, RECORDS)
        # Of equals the first wins, and a list that has lost its rows needs the new base selector.
        attempts.insert(0 if is_moved and old.is_list else 1, attempt)
    best = max(attempts, key=lambda attempt: mender.agreement(attempt.schema).score)
    best.schema["profile"] = mender.profile_of(best).dump()
    return best


def _derived(
    labelled: Sequence[LabelledPage], old: Profile, *, are_texts: bool, choices: Collection[str]
) -> tuple[str, dict[str, dict[str, Any]]]:
    """Learn a base selector, and an entry for each field that the labels teach."""
    groups = [labelled]
    if are_texts and not old.is_list:
        # Where the pages' values do not agree on a selector, one page's may still give it.
        groups += [[one] for one in labelled]
    many = True if are_texts and old.is_list else None
    base, found = "", dict[str, dict[str, Any]]()
    for pages in groups:
        rest = [
            LabelledPage(page, [{key: row[key] for key in row if key not in found} for row in rows])
            for page, rows in pages
        ]
        with suppress(LearningError):
            schema = derive(
                rest, many=many, noisy_labels=True, choices=choices, needs_ties=not are_texts
            ).schema
            base = schema[RECORDS]
            found |= {entry["name"]: entry for entry in schema["fields"] if not is_empty(entry)}
    return base, found


def _cut_as_before(
    schema: dict[str, Any],
    base: str,
    found: dict[str, dict[str, Any]],
    labelled: Sequence[LabelledPage],
) -> dict[str, dict[str, Any]]:
    """Keep a field's own pattern where it fits the field's new text, or another field's.

    It has held on more pages than one that is learned from these few.
    """

    def agreed(entry: dict[str, Any]) -> int:
        trial = Schema({RECORDS: base, "fields": [entry]})
        return agreement(trial, labelled, is_whole=False).agreed[entry["name"]]

    texts = list(filter(_is_shown, found.values()))
    kept = {}
    for old in declared_fields(as_written(schema).source):
        if texts and old.get("type") == "regex" and isinstance(old.get("pattern"), str):
            name, cut = old["name"], {key: old[key] for key in _CUT_KEYS if key in old}
            places = sorted(texts, key=lambda entry: entry["name"] != name)
            entries = ({key: own[key] for key in _PLACE_KEYS if key in own} | cut for own in places)
            best = max(entries, key=agreed)
            if agreed(best) >= max(agreed(found[name]) if name in found else 0, 1):
                kept[name] = best
    return kept


def _is_shown(entry: Mapping[str, Any]) -> bool:
    return entry.keys().isdisjoint(("input", "attribute", "jmespath"))


@dataclass
class _Mender:
    """Chooses between the old and the newly learned entries of a schema's fields."""

    schema: dict[str, Any]
    profile: Profile
    labelled: Sequence[LabelledPage]
    #: The entries that the learner derived from the labels.
    found: dict[str, dict[str, Any]]
    are_texts: bool

    def agreement(self, schema: Mapping[str, Any]) -> Agreement:
        compiled = as_written(schema) if self.are_texts else Schema(schema)
        return agreement(compiled, self.labelled, is_whole=not self.are_texts)

    def under(self, start: dict[str, Any], broken: Collection[str]) -> Repair:
        """Choose each field's entry under one base selector."""
        renewed = with_entries(start, {name: self._renewed(name) for name in self.found})
        before, after = self.agreement(start), self.agreement(renewed)
        values, new_values = self._values(start), self._values(renewed)
        outcome, entries = Repair({}), {}
        for entry in declared_fields(start):
            name, is_moved = entry["name"], start is not self.schema
            gain = after.agreed[name] - before.agreed[name]
            still_works = before.agreed[name] and name not in before.disputed and gain <= 0
            if name not in broken or name not in values or still_works:
                continue
            is_better = name in self.found and gain > -before.extra[name]
            if is_better and not self._is_twin(name, new_values):
                entries[name] = self._renewed(name)
                if entries[name] != entry:
                    outcome.mended.append(name)
            elif self.are_texts and self._is_lost(entry, values[name], is_moved=is_moved):
                outcome.lost.append(name)
                if any(values[name]) and "fields" not in entry:
                    kept = (key for key in entry if key not in LOCATION_KEYS or key == "multiple")
                    entries[name] = {key: entry[key] for key in kept} | {"selector": []}
        outcome.schema = with_entries(start, entries)
        return outcome

    def profile_of(self, outcome: Repair) -> Profile:
        """Make a repaired schema's profile, with what still holds of the old one."""
        profile = profile_from(Schema(outcome.schema), self.labelled, are_texts=self.are_texts)
        for name, known in self.profile.fields.items():
            fresh = profile.fields.get(name)
            if not fresh or not fresh.fill:
                # A field with no value here keeps its clues for the next attempt.
                profile.fields[name] = replace(known, fill=min(known.fill, _SELDOM), located="")
            elif self.are_texts and known.paths:
                # Guessed labels must not teach the checks that a wrong value is usual.
                former = (STRUCK, FORMER) if is_former(name, known) else ()
                fresh.fill, fresh.ranks = known.fill, known.ranks or [ALONE]
                fresh.qualifiers = sorted({*known.qualifiers, *former})
                fresh.units = fresh.units if name in outcome.mended else known.units
        return profile if profile.pages else replace(self.profile, fields=profile.fields)

    def _renewed(self, name: str) -> dict[str, Any]:
        """Return a field's new entry, with those of its old keys that still apply."""
        old = {entry["name"]: entry for entry in declared_fields(self.schema)}.get(name, {})
        new = self.found[name]
        kept = {key: own for key, own in old.items() if key not in LOCATION_KEYS}
        if GIVES_TEXT.search(str(new.get("selector"))):
            kept.pop("exclude", None)
        if self.are_texts:
            if old.get("struck") is False and _is_shown(new):
                kept["struck"] = False
            return {key: own for key, own in new.items() if key not in VALUE_KEYS} | kept
        # Whole values were learned with the keys that make them.
        entry = new | {key: own for key, own in kept.items() if key not in VALUE_KEYS}
        with suppress(ConfigError):
            if "map" in new and "map" in old and new.get("type") != "exists":
                Lookup(merged := old["map"] | new["map"])
                entry["map"] = merged
        return entry

    def _values(self, schema: Mapping[str, Any]) -> dict[str, list[Any]]:
        compiled = as_written(schema)
        records = [it for page, _ in self.labelled for it in compiled.run(page)[0][:_ROWS_READ]]
        return {name: [record[name] for record in records] for name in compiled.names}

    def _is_twin(self, name: str, values: dict[str, list[Any]]) -> bool:
        """Tell whether a field would give what another gives, in any form, which it never did."""
        known = self.profile.fields
        return self.are_texts and any(
            (alike(values[name], own) or alike(own, values[name]))
            and (not known[name].values or known[name].values != known[other].values)
            for other, own in values.items()
            if other != name and other in known
        )

    def _is_lost(self, entry: Mapping[str, Any], values: list[Any], *, is_moved: bool) -> bool:
        """Tell whether a broken field that got no better selector must be left empty."""
        known = self.profile.fields[entry["name"]]
        if not any(values):
            return known.fill >= USUAL_FILL and entry.get("type") != "exists"
        # Under a new base selector, one that names its element may well work again.
        selector = str(entry.get("selector")).lstrip("./")
        is_named = "column" in entry or re.search(r"[.#\[=]", selector)
        return not (is_moved and is_named and not any(map(known.is_odd, values)))


def _guessed_profile(schema: dict[str, Any]) -> Profile:
    """Make a profile of what each field's name, selector and conversion say that it held."""
    profile = Profile(pages=1, records=1 if schema.get(RECORDS) in _WHOLE_PAGE else 2, urls=[""])
    for entry in declared_fields(schema):
        selector = str(entry.get("selector") or "")
        attribute = entry.get("attribute") or "".join(re.findall(r"::attr\((\w+)\)", selector))
        if entry.keys().isdisjoint(("expression", "function", "value")):
            profile.fields[entry["name"]] = FieldProfile(
                fill=1,
                sorts=_TEXT_TYPES.get(
                    "url" if attribute in ("href", "src") else entry.get("as"), []
                ),
                labels=re.findall(r"""(?:contains\(|\(\) ?= ?)["']([^"']+)""", selector),
                marks=sorted(words_of(selector)),
                places=[f"@{attribute}"] if attribute else re.findall(r"\bh[1-4]\b", selector),
            )
    return profile
