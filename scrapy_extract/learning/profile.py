"""What a schema remembers of its values, to notice drift and to mend it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from lxml import etree

from scrapy_extract.errors import ConfigError
from scrapy_extract.learning.candidates.embedded import expressions
from scrapy_extract.learning.candidates.names import tag_of
from scrapy_extract.learning.clues import class_words, label_of
from scrapy_extract.learning.records import nearest
from scrapy_extract.learning.structure import pack, structure_of, url_shape
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page
from scrapy_extract.record import is_blank
from scrapy_extract.schema.schema import Schema
from scrapy_extract.selectors.select import Scopes
from scrapy_extract.values.matching import ExampleValue
from scrapy_extract.values.types import Likeness, is_foreign, outline, value_type

PROFILE_VERSION = 1
#: The key under which a fault of the base selector is reported.
RECORDS = "baseSelector"
#: Remembered values are cut to this many characters.
VALUE_LENGTH = 120
_VALUES_KEPT = 5
#: Entities that describe the site or a detail, and not the page's subject.
BACKGROUND_TYPES = frozenset(
    """WebSite Organization NewsMediaOrganization BreadcrumbList ListItem ImageObject
    VideoObject Review Comment SiteNavigationElement""".split()
)


@dataclass
class FieldProfile:
    """One field's texts, as they stand on the page before any conversion."""

    fill: float = 0
    sorts: list[str] = field(default_factory=list)
    outlines: list[str] = field(default_factory=list)
    length: list[int] = field(default_factory=list)
    #: The share of its values that differ from each other.
    variety: float = 1
    values: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    #: Its tag, "@attribute", "part" if it is cut from a longer text, or "opening" paragraph.
    places: list[str] = field(default_factory=list)
    #: Where the page's metadata gave the same value.
    metadata: list[str] = field(default_factory=list)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness((), self.sorts, self.outlines, self.length)

    def is_odd(self, value: Any) -> bool:
        """Tell whether a text is of a sort that the field has never held."""
        text = value[0] if isinstance(value, list) and value else value
        return bool(self.sorts) and isinstance(text, str) and is_foreign(text, self.sorts)


@dataclass
class Profile:
    version: int = PROFILE_VERSION
    pages: int = 0
    records: int = 0
    urls: list[str] = field(default_factory=list)
    structure: str = ""
    fields: dict[str, FieldProfile] = field(default_factory=dict)

    @property
    def is_list(self) -> bool:
        return self.records > self.pages

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> "Profile":
        version = saved.get("version")
        if not isinstance(version, int) or version > PROFILE_VERSION:
            raise ConfigError(
                f"its profile has version {version!r}, and this scrapy-extract reads "
                f"{PROFILE_VERSION}"
            )
        try:
            return cls(
                **{
                    **saved,
                    "fields": {
                        name: FieldProfile(**entry) for name, entry in saved["fields"].items()
                    },
                }
            )
        except (TypeError, KeyError, AttributeError) as error:
            raise ConfigError(
                f"its profile is damaged ({error}); delete the key 'profile', or learn it again"
            ) from None

    def dump(self) -> dict[str, Any]:
        return asdict(self) | {
            "fields": {
                name: {k: v for k, v in asdict(entry).items() if v != []}
                for name, entry in self.fields.items()
            }
        }


def as_written(schema: Mapping[str, Any]) -> Schema:
    """Compile a schema that gives texts as the page has them."""
    plain = {
        key: [
            {
                name: value
                for name, value in entry.items()
                if name not in ("as", "locale", "format", "transform", "default")
            }
            for entry in schema.get(key) or ()
            if not entry.get("expression") and not entry.get("function")
        ]
        for key in ("baseFields", "fields")
    }
    return Schema({**schema, **plain})


def with_profile(schema: Mapping[str, Any], pages: Sequence[Page]) -> dict[str, Any]:
    return {**schema, "profile": profile_of(schema, pages).dump()}


def profile_of(schema: Mapping[str, Any], pages: Sequence[Page]) -> Profile:
    compiled = as_written(schema)
    found = [(page, records) for page in pages if (records := compiled.run(page)[0])]
    records = [record for _, own in found for record in own]
    structure = frozenset().union(*(structure_of(page) for page, _ in found))
    profile = Profile(
        PROFILE_VERSION,
        len(found),
        len(records),
        sorted({url_shape(page.url) for page, _ in found}),
        pack(structure),
    )
    samples = [PageIndex(page) for page, _ in found[:3] if page.kind != "json"]
    for name in compiled.names:
        values = [record[name] for record in records if record.is_filled(name)]
        entry = profile.fields[name] = FieldProfile(round(len(values) / (len(records) or 1), 2))
        texts = [str(text) for value in values[:200] for text in _entries(value)]
        if texts:
            entry.sorts = _usual(map(value_type, texts), 7)
            entry.outlines = (
                _usual(map(outline, texts), 4)
                if {"code", "date", "money", "number"} & set(entry.sorts)
                else []
            )
            entry.length = [min(map(len, texts)), max(map(len, texts))]
            entry.variety = round(len(set(texts)) / len(texts), 2)
            entry.values = [text[:VALUE_LENGTH] for text in dict.fromkeys(texts)][:_VALUES_KEPT]
            _add_clues(entry, name, compiled, samples, is_list=profile.is_list)
    return profile


def _entries(value: Any) -> list[Any]:
    return [
        entry
        for entry in (value if isinstance(value, list) else [value])
        if not isinstance(entry, dict | list | bool)
    ]


def _usual(entries: Iterable[str], count: int) -> list[str]:
    return [entry for entry, _ in Counter(entries).most_common(count) if entry]


def _add_clues(
    entry: FieldProfile, name: str, schema: Schema, samples: list[PageIndex], *, is_list: bool
) -> None:
    labels, marks, places, paths = [], [], [], []
    for sample in samples:
        for value, element in _with_elements(schema, name, sample):
            wanted = ExampleValue(str(_entries(value)[0]))
            if not is_list:
                paths += [
                    expression
                    for script, path in sample.data_paths(wanted)
                    if script is None
                    and path[0] not in BACKGROUND_TYPES
                    and not any(isinstance(key, int) and key for key in path[2:])
                    for expression in expressions(path, is_list=isinstance(value, list))[:1]
                ]
            # A value read from a <meta> may be shown as well, which says more about it.
            spots = sample.spots(wanted)
            shown = [
                spot
                for spot in spots
                if not spot.attribute and spot.is_whole and spot.element.tag != "title"
            ]
            for spot in nearest(
                sample,
                shown if shown and element.tag in ("meta", "title", "html") else spots,
                element,
            ):
                labels.append(
                    label_of(
                        sample,
                        spot.element,
                        sample.nodes.index(spot.node) if spot.node and not spot.is_whole else None,
                    )
                )
                labels += (
                    re.findall(
                        r"([^\W\d][\w .]{1,28}:)\s*" + re.escape(wanted.value[:20]), spot.node.text
                    )
                    if spot.node
                    else []
                )
                marks += sorted(class_words(spot.element))
                places += [
                    f"@{spot.attribute}" if spot.attribute else tag_of(spot.element),
                    "" if spot.is_whole else "part",
                ]
                holders = [spot.element, *spot.element.iterancestors()]
                roles = {
                    "opening": sample.opening_paragraph,
                    "lead": sample.lead,
                    "h1": next(spot.element.iterancestors("h1"), None),
                }
                places += [
                    role for role, holder in roles.items() if holder in holders and not is_list
                ]
    # A text that comes before the value only once is another value, and not a label.
    counts = Counter(labels)
    entry.labels = _usual(
        (label for label in labels if counts[label] > 1 or len(labels) == 1 or label.endswith(":")),
        2,
    )
    entry.marks, entry.places, entry.metadata = (
        _usual(marks, 8),
        _usual(places, 4),
        _usual(sorted(paths, key=len), 6),
    )


def _with_elements(schema: Schema, name: str, sample: PageIndex) -> list[tuple[Any, Any]]:
    """Pair a field's first values with the element that gave each, or else with its record."""
    plan, run, scopes = schema.prepare(sample.page)
    compiled = next(entry for entry in reversed(plan.fields) if entry.name == name)
    first = Scopes(scopes.nodes[:20], scopes.tree, scopes)
    pairs = []
    for node, value in zip(first.nodes, run.values(compiled, first), strict=True):
        if not is_blank(value) and _entries(value):
            starts = run.start_of(compiled, Scopes([node], scopes.tree, scopes))[1]
            found = [
                match
                for selector in compiled.selectors[:1]
                if starts.nodes
                for match in selector.first(starts)
            ]
            known = (
                match
                for match in (*found, *starts.nodes, node)
                if etree.iselement(match) and match in sample.extents
            )
            pairs.append((value, next(known, sample.tree.root)))
            if len(pairs) == 3:
                break
    return pairs
