"""Adding what a page shows of its records to a schema's profile."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from scrapy_extract.learning.agreement import compare, corroborates, paired
from scrapy_extract.learning.builtin import is_confirmed_price
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.jsontext import Path, expressions, leaves
from scrapy_extract.page.metadata import is_subject
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import frame_of, opening_paragraph, pack, structure_of, widened
from scrapy_extract.page.surroundings import label_of
from scrapy_extract.record import as_list, is_blank
from scrapy_extract.schema.profile import (
    IN_ASIDE,
    RECORDED,
    VALUE_LENGTH,
    FieldProfile,
    Profile,
    location_of,
)
from scrapy_extract.schema.result import SchemaResult
from scrapy_extract.schema.schema import Schema, as_written, declared_fields
from scrapy_extract.selectors.syntax import tag_of
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_named, says
from scrapy_extract.values.matching import ExampleValue, loose, same
from scrapy_extract.values.types import TYPED_SORTS, outline, value_type

#: The entries of each list that a field's profile keeps.
_KEPT, _SHAPES_KEPT = 8, 24
_VALUES_KEPT = 5
_RECORDS_READ = 200
_PROSE_LENGTH = 60
#: A value up to this long may equal one in the metadata by chance.
_CHANCE_LENGTH = 5

_T = TypeVar("_T")


def profile_from(
    schema: Schema,
    labelled: Iterable[LabelledPage],
    known: Profile | None = None,
    *,
    are_texts: bool = False,
) -> Profile:
    """Make or widen a profile. Only values that agree with their labels teach their surroundings.

    ``are_texts`` says that the labels are the page's own texts, and not converted values.
    """
    profile, plain = known or Profile(), as_written(schema.source)
    entries = {entry["name"]: entry for entry in declared_fields(plain.source)}
    for page, rows in labelled:
        if not rows:
            continue
        result, written = SchemaResult(schema, page), SchemaResult(plain, page)
        is_comparable = are_texts and len(written.records) == len(result.records)
        records = (written if is_comparable else result).records
        pairs = paired(records, rows[:_RECORDS_READ], schema.names)
        # A table's schema may declare no field that its rows could be paired by.
        if not pairs and not (records and schema.is_table):
            continue
        near = {RECORDED, IN_ASIDE} if len(result.aside()) == len(records) else {RECORDED}
        for name, entry in entries.items():
            earlier = profile.records if name in profile.fields else 0
            own = profile.fields.setdefault(name, FieldProfile())
            own.located = location_of(entry)
            found = {at: compare([records[at]], [rows[pairs[at]]], [name]) for at in pairs}
            right = varied_rows(result, (at for at in found if found[at].agreed[name]))
            # A value that the schema misses must not make its absence seem usual.
            missed = sum(found[at].differed[name] for at in found if not records[at].get(name))
            _add_values(own, earlier, [it.get(name) for it in written.records], missed)
            _add_clues(own, written, name)
            _add_surroundings(own, result, name, right)
            near |= result.near(name, right)
            if right and len(records) == 1 and not result.fields[name].is_data:
                _add_routes(own, result, name, is_first=not profile.pages)
                if own.found_as or not profile.pages:
                    is_price = is_confirmed_price(name, page, result.records[0][name])
                    own.found_as = ["price"] if is_price else []
        profile.pages += 1
        profile.records += len(records)
        profile.add_url(page.url)
        profile.structure = widened(profile.structure, structure_of(page))
        profile.frame = profile.frame or pack(frame_of(page.whole))
        profile.confirmed = widened(profile.confirmed, frozenset(near))
    return profile


def varied_rows(result: SchemaResult, rows: Iterable[int]) -> list[int]:
    """Pick the first rows, and one of each other shape."""
    rows = list(islice(rows, _RECORDS_READ))
    if len(rows) <= _VALUES_KEPT or result.found.plan.is_json:
        return rows[:_VALUES_KEPT]
    by_shape = {result.shapes[row]: row for row in reversed(rows)}
    return sorted({*rows[:_VALUES_KEPT], *list(by_shape.values())[:_SHAPES_KEPT]})


def _is_currency_sign(unit: str) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in unit)


def _merged(known: Iterable[_T], new: Iterable[_T], count: int = _KEPT) -> list[_T]:
    commonest = (entry for entry, _ in Counter(new).most_common() if entry)
    return list(dict.fromkeys([*known, *commonest]))[:count]


def _texts(value: Any) -> Iterator[str]:
    entries = as_list(value)
    return (str(entry) for entry in entries if not isinstance(entry, dict | list | bool | None))


def _add_values(known: FieldProfile, earlier: int, values: list[Any], missed: int) -> None:
    filled = [value for value in values if not is_blank(value) and value is not False]
    had = known.fill * earlier
    known.fill = min(round((had + len(filled) + missed) / (earlier + len(values)), 3), 1)
    texts = [text for value in filled[:_RECORDS_READ] for text in _texts(value)]
    if texts:
        cut = [text[:VALUE_LENGTH] for text in texts]
        fresh = len(set(cut).difference(known.values)) / len(cut) * len(filled)
        known.variety = round((known.variety * had + fresh) / (had + len(filled)), 2)
        known.values = list(dict.fromkeys([*known.values, *cut]))[:_VALUES_KEPT]
        known.sorts = _merged(known.sorts, map(value_type, texts))
        if not set(known.sorts).isdisjoint(TYPED_SORTS):
            known.outlines = _merged(known.outlines, map(outline, texts), _KEPT // 2)
        lengths = [*known.length, *map(len, texts)]
        known.length = [min(lengths), max(lengths)]


def _add_clues(known: FieldProfile, written: SchemaResult, name: str) -> None:
    """Note what may help to find the field again after a redesign."""
    page, is_one = written.page, len(written.records) == 1
    rows = [row for row, record in enumerate(written.records) if record.is_filled(name)][:3]
    values = [next(_texts(written.records[row][name]), "") for row in rows]
    if is_one and values:
        is_list = isinstance(written.records[0][name], list)
        paths = (path for path, leaf in _subject(written) if same(str(leaf), values[0]))
        found = sorted((expressions(path, is_list=is_list)[0] for path in paths), key=len)
        known.metadata = _merged(known.metadata, found)
    elements, labels = written.elements(name, rows), []
    for row, value in zip(rows, values, strict=True):
        element = elements.get(row)
        if is_one and (element is None or element.tag in ("meta", "title")):
            # A value read from a <meta> may be shown as well, which says more about it.
            spots = page.search.in_text(ExampleValue(value))
            shown = (it.element for it in spots if it.is_whole and it.element.tag != "title")
            element = next(shown, element)
        if element is None:
            continue
        text = text_of(element)
        attribute = next((key for key, own in element.items() if loose(value) in loose(own)), "")
        is_shown = loose(value) in loose(text)
        element = _innermost(element, value) if is_shown else element
        places = [tag_of(element) if is_shown or not attribute else f"@{attribute}"]
        if is_shown and loose(value) != loose(text_of(element)):
            places.append("part")
        if is_one:
            places += _roles(page, element, value)
        known.places = _merged(known.places, places)
        known.marks = _merged(known.marks, sorted(class_words(element)))
        inline = re.search(r"([^\W\d][\w .]{1,28}:)\s*" + re.escape(value[:20]), text)
        labels.append(inline[1] if inline else label_of(page, element).text)
    # A text that comes before only one of a list's values is another value, and not a label.
    recurring = (text for text in labels if is_one or labels.count(text) > 1 or text[-1:] == ":")
    known.labels = _merged(known.labels, recurring, 3)


def _subject(result: SchemaResult) -> Iterator[tuple[Path, Any]]:
    return ((path, leaf) for path, leaf in leaves(result.metadata) if is_subject(path))


def _innermost(element: Element, value: str) -> Element:
    nodes = islice(element.iter("*"), _RECORDS_READ)
    inner = (node for node in nodes if loose(value) in loose(text_of(node)))
    return max(inner, key=lambda node: len(list(up_to(node, element))))


def _roles(page: Page, element: Element, value: str) -> list[str]:
    """List which of the page's heading and its opening paragraph hold a value."""
    holders = list(up_to(element, None))
    roles = {"h1": next((outer for outer in holders if outer.tag == "h1"), None)}
    if len(value) > _PROSE_LENGTH:
        roles["opening"] = opening_paragraph(page.root)
    return [role for role, holder in roles.items() if holder in holders]


def _add_surroundings(
    known: FieldProfile, result: SchemaResult, name: str, rows: list[int]
) -> None:
    seen = list(result.around(name, rows).values())
    labels = list(dict.fromkeys([*known.own_labels, *(it.label.marked_key for it in seen)]))
    others = result.around(name, varied_rows(result, range(len(result.records))))
    # A label that differs from row to row, such as "Pinned:", says nothing of the field.
    is_steady = not rows or all(it.label.marked_key in labels[:_KEPT] for it in others.values())
    known.own_labels = labels[:_KEPT] if is_steady else [""]
    paths = (" ".join(around.path) for around in seen)
    known.paths = list(dict.fromkeys([*known.paths, *paths]))[-_KEPT:]
    units = result.units(name) if rows else {}
    if units and all(_is_currency_sign(units[row]) for row in rows if row in units):
        # Other rows may have other currencies. Their "20% off" is no price.
        units = {row: unit for row, unit in units.items() if not unit or _is_currency_sign(unit)}
    known.units = sorted({*known.units, *units.values()})[:_KEPT]
    known.matches = _merged(known.matches, (around.matches for around in seen))
    known.peers = _merged(known.peers, (around.peers for around in seen))
    known.ranks = _merged(known.ranks, (around.rank for around in seen))
    found = (qualifier for around in seen for qualifier in sorted(around.qualifiers))
    known.qualifiers = _merged(known.qualifiers, found)


def _add_routes(known: FieldProfile, result: SchemaResult, name: str, *, is_first: bool) -> None:
    """Keep the paths in the metadata that agree with the field on every page."""
    value = result.records[0][name]
    if is_blank(value) or isinstance(value, list | dict):
        return
    if is_first:
        known.routes = [
            expressions(path, is_list=False)[0]
            for path, _ in _subject(result)
            if _is_key_for(name, str(path[-1]))
        ]
        if not known.routes and len(str(value)) > _CHANCE_LENGTH:
            known.routes = known.metadata
    stated = {route: result.stated(route, value) for route in known.routes}
    known.routes = [
        route
        for route, values in stated.items()
        if any(corroborates(other, value) for other in values) or not (values or is_first)
    ][:2]


def _is_key_for(name: str, key: str) -> bool:
    is_price = says(Concept.PRICE, name, ANY_LANGUAGE) and key.endswith(("price", "amount"))
    return is_price or is_named(name, key, ANY_LANGUAGE)
