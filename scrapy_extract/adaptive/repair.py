"""``repair_schema``: find the values again, and learn from them as from examples."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from scrapy_extract.adaptive.health import moved_columns
from scrapy_extract.errors import LearningError, LearningWarning
from scrapy_extract.learning.candidates.names import words_of
from scrapy_extract.learning.learn import Labelled, learn
from scrapy_extract.learning.profile import FieldProfile, Profile, as_written, profile_of
from scrapy_extract.learning.structure import is_block_page
from scrapy_extract.locate.rows import find_rows
from scrapy_extract.locate.single import Finder, is_same_record
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record
from scrapy_extract.schema.schema import SchemaSource, declared_fields, load_schema
from scrapy_extract.values.matching import same

_KEPT_KEYS = ("as", "locale", "transform", "default", "description")
_SORTS = {
    "url": ["url"],
    "date": ["date"],
    "datetime": ["date"],
    "int": ["number"],
    "float": ["money", "number"],
    "decimal": ["money", "number"],
}
_PAGES_USED = 5


@dataclass
class Repair:
    schema: dict[str, Any]
    #: The fields that have a new selector, and those that could not be found.
    mended: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def describe(self) -> str:
        parts = [f"new selectors for {', '.join(self.mended)}"] if self.mended else []
        return (
            "; ".join(
                parts
                + (
                    [f"not found with confidence, and left empty: {', '.join(self.lost)}"]
                    if self.lost
                    else []
                )
            )
            or "nothing is broken"
        )


def repair_schema(schema: SchemaSource, pages: Iterable[Page]) -> dict[str, Any]:
    """Return a copy of a schema that works on these pages, with no model.

    A field that still works is left alone. One that cannot be found with confidence
    gives None, and is named in a LearningWarning.
    """
    outcome = repair(load_schema(schema), list(pages))
    for name in outcome.lost:
        warnings.warn(
            f"{name!r} was not found with confidence, and is left empty",
            LearningWarning,
            stacklevel=2,
        )
    return outcome.schema


def repair(schema: dict[str, Any], pages: Sequence[Page]) -> Repair:
    compiled = as_written(schema)
    profile = Profile.load(schema["profile"]) if schema.get("profile") else _guessed_profile(schema)
    pages = [page for page in pages if not is_block_page(page)][:_PAGES_USED]
    if not pages:
        raise LearningError("there is no page to repair from, other than block pages")
    fields = {entry["name"]: entry for entry in declared_fields(schema)}
    movable = {
        name: entry
        for name, entry in fields.items()
        if name in profile.fields
        and "fields" not in entry
        and entry.get("type") not in ("exists", "html", "markdown")
    }
    current = [compiled.run(page)[0] for page in pages]
    labelled: list[Labelled] = []
    if all(page.kind != "json" for page in pages) and schema.get("input") not in (
        "json",
        "metadata",
    ):
        labelled = [
            (page, _refound(page, profile, movable, records))
            for page, records in zip(pages, current, strict=True)
        ]
    broken = [
        name
        for name in compiled.names
        if name in profile.fields and _is_broken(name, profile, current, labelled)
    ]
    if profile.is_list:
        broken += [
            name for name in moved_columns(profile, pages[0], current[0]) if name not in broken
        ]
    if not broken:
        return Repair(schema)
    learned: dict[str, Any] = {"baseSelector": schema["baseSelector"], "fields": []}
    # Where the pages' values do not agree on a selector, one page's may still give it.
    for lesson in [
        labelled,
        *([one] for one in labelled if len(labelled) > 1 and not profile.is_list),
    ]:
        known = {entry["name"] for entry in learned["fields"]}
        rest = [
            (page, [{name: row[name] for name in row if name not in known} for row in rows])
            for page, rows in lesson
        ]
        with suppress(LearningError):
            more, _ = learn(rest, many=profile.is_list or None, noisy_labels=True, profiled=False)
            learned = more | {
                "fields": learned["fields"]
                + [entry for entry in more["fields"] if entry.get("selector") != []]
            }
    return _merged(schema, learned, profile, broken, pages, current)


def _refound(
    page: Page, profile: Profile, fields: Mapping[str, Any], current: list[Record]
) -> list[dict[str, Any]]:
    sample = PageIndex(page)
    lists = {name for name, entry in fields.items() if entry.get("multiple") or entry.get("split")}
    if profile.is_list:
        return find_rows(
            sample,
            replace(profile, fields={name: profile.fields[name] for name in fields}),
            lists,
            [entry["pattern"] for entry in fields.values() if "pattern" in entry],
        )
    same_record = is_same_record(sample, profile)
    votes = {
        name: Finder(
            sample,
            name,
            profile.fields[name],
            is_list=name in lists,
            same_record=same_record,
            pattern=fields[name].get("pattern"),
        ).find(current[0].get(name) if current else None)
        for name in fields
        if profile.fields[name].fill
    }
    record: dict[str, Any] = {}
    for name, (_, value) in sorted(votes.items(), key=lambda entry: -entry[1][0]):
        # One text serves two fields only if it did so before.
        if value and not any(
            same(value, taken) and profile.fields[other].values != profile.fields[name].values
            for other, taken in record.items()
        ):
            record[name] = value
    return [record] if record else []


def _is_broken(
    name: str, profile: Profile, current: list[list[Record]], labelled: list[Labelled]
) -> bool:
    known = profile.fields[name]
    records = [record for own in current for record in own]
    values = [record[name] for record in records if record.is_filled(name)]
    refound = [
        (row[name], [record.get(name) for record in own])
        for own, (_, rows) in zip(current, labelled, strict=False)
        for row in rows
        if name in row
    ]
    agreed = sum(any(same(value, old) for old in olds) for value, olds in refound)
    has_few = len(values) * 3 < known.fill * len(current) * profile.records / profile.pages
    if refound and (agreed * 2 > len(refound) or not profile.is_list or has_few):
        return agreed * 2 <= len(refound)
    if not values:
        return known.fill >= 0.5
    return bool(known.sorts) and sum(
        known.is_odd(value) or (not profile.is_list and known.likeness(value) <= 0.3)
        for value in values
    ) * 2 > len(values)


def _merged(
    schema: dict[str, Any],
    learned: dict[str, Any],
    profile: Profile,
    broken: list[str],
    pages: Sequence[Page],
    current: list[list[Record]],
) -> Repair:
    found = {entry["name"]: entry for entry in learned["fields"]}
    if not found and not any(current):
        raise LearningError("the records were not found with confidence on these pages")
    mended = dict(schema)
    if not found.keys().isdisjoint(broken) and not _fits_old_base(schema, learned, pages):
        mended = {key: value for key, value in schema.items() if key != "type"} | {
            "baseSelector": learned["baseSelector"]
        }
    # Under a new base selector, an old field may work again.
    only_found = mended | {"baseFields": [], "fields": list(found.values()) or mended["fields"]}
    old, new = (
        [record for page in pages for record in compiled.run(page)[0]]
        for compiled in map(as_written, (mended, only_found))
    )
    outcome = Repair(mended, ["baseSelector"] * (mended["baseSelector"] != schema["baseSelector"]))
    for key in ("baseFields", "fields"):
        if key in schema:
            mended[key] = [
                _choose(entry, found, profile, broken, old, new, outcome) for entry in schema[key]
            ]
    fresh = profile_of(mended, pages)
    # A lost field keeps its clues, for the next attempt.
    fresh.fields |= {
        name: replace(entry, fill=min(entry.fill, 0.4))
        for name, entry in profile.fields.items()
        if name in fresh.fields and not fresh.fields[name].fill
    }
    mended["profile"] = fresh.dump()
    return outcome


def _choose(
    entry: dict[str, Any],
    found: dict[str, Any],
    profile: Profile,
    broken: list[str],
    old: list[Record],
    new: list[Record],
    outcome: Repair,
) -> dict[str, Any]:
    name = entry["name"]
    values = [record[name] for record in old if record.is_filled(name)]
    is_moved = "baseSelector" in outcome.mended
    if name not in profile.fields or (name not in broken and (not is_moved or name not in found)):
        return entry
    kept = {key: entry[key] for key in _KEPT_KEYS if key in entry}
    if name in found:
        if values and same(values, [record[name] for record in new if record.is_filled(name)]):
            return entry
        outcome.mended.append(name)
        return {**found[name], **kept}
    is_named = (
        bool(re.search(r"[.#\[=]", str(entry.get("selector", "")).lstrip("./")))
        or "column" in entry
    )
    if is_moved and is_named and values and not any(map(profile.fields[name].is_odd, values[:20])):
        return entry
    outcome.lost.append(name)
    if not values:
        return entry
    return {"name": name, "selector": [], **kept} | (
        {"multiple": True} if isinstance(values[0], list) else {}
    )


def _fits_old_base(schema: dict[str, Any], learned: dict[str, Any], pages: Sequence[Page]) -> bool:
    """Tell whether the new fields give the same records under the old base selector."""
    under_old = as_written(learned | {"baseSelector": schema["baseSelector"]})
    under_new = as_written(learned)
    return not schema.get("type") and all(
        under_old.run(page)[0] == under_new.run(page)[0] for page in pages
    )


def _guessed_profile(schema: dict[str, Any]) -> Profile:
    """Without a profile, only a field's name, selector and conversion say what it held."""
    base = schema.get("baseSelector")
    profile = Profile(
        pages=1, records=1 if base in ("html", "body", "main", "//html", "//body", "article") else 2
    )
    for entry in declared_fields(schema):
        selector = str(entry.get("selector") or "")
        attribute = entry.get("attribute") or "".join(re.findall(r"::attr\((\w+)\)", selector))
        sorts = _SORTS.get("url" if attribute in ("href", "src") else entry.get("as", ""), [])
        places = [f"@{attribute}"] if attribute else re.findall(r"\bh[1-4]\b", selector)
        if not entry.get("expression") and not entry.get("function"):
            profile.fields[entry["name"]] = FieldProfile(
                1,
                sorts,
                labels=re.findall(r"""(?:contains\(|\(\) ?= ?)["']([^"']+)""", selector),
                marks=sorted(words_of(selector)),
                places=places,
            )
    return profile
