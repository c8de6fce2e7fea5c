"""The evidence that a column of a changed page is one of a profile's fields, and its weights."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE
from scrapy_extract.drift.columns import Column
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import Structure, features_of
from scrapy_extract.page.surroundings import (
    FORMER,
    STRUCK,
    Label,
    Surroundings,
    is_in_sentence,
    name_of,
    qualifiers_in,
)
from scrapy_extract.schema.profile import VALUE_LENGTH, FieldProfile, is_contested, is_former
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, is_named, words_of
from scrapy_extract.values.matching import ExampleValue, loose
from scrapy_extract.values.types import Likeness, outline, value_type

WEIGHTS = {
    "same_record": SURE,
    "remembered": FAIR,
    "listed": STRONG,
    "known_label": STRONG,
    "known_route": STRONG,
    "named_route": STRONG,
    "only_heading": STRONG,
    "opening_paragraph": STRONG,
    "label_words": FAIR,
    "named_class": FAIR,
    "known_classes": FAIR + HINT,
    "named_as_before": HINT + HINT / 2,
    "known_outline": HINT,
    "old_selector": FAIR,
    "rare_type": FAIR - HINT / 2,
    "only_of_its_outline": FAIR + HINT,
    "in_every_row": FAIR + HINT,
    "qualified_as_before": FAIR + HINT,
    "whole_list": FAIR,
    # These count against the column itself, which then lends nothing to others of its value.
    "qualified": -2 * SURE,
    "beside_a_rival": -STRONG,
    "other_label": -STRONG,
    "was_another_thing": -STRONG,
    "not_shown": -FAIR - HINT,
    "other_figures": -STRONG,
    "later_of_its_kind": -HINT,
    "odd_length": -FAIR + HINT / 2,
    "same_in_every_row": -FAIR,
    "in_a_sentence": -FAIR,
    "part": -HINT / 2,
}
#: Many columns hold words. Few hold a date, a price or a file's address.
_RARE_TYPES = ("money", "date", "code", "url")
#: The keys in the metadata that only lead to a value.
_WRAPPING_KEYS = ("name", "text", "itemListElement", "offers")
#: A heading among a profile's places and paths.
_HEADING = re.compile(r"(?<!\S)h[1-6]\b")
_SHORT_VALUE, _CHOICE_LENGTH, _TEXTS_READ = 3, 40, 5


@dataclass
class Clues:
    """What is known of a field, and of the page that it is looked for on."""

    page: Page
    name: str
    known: FieldProfile
    #: Its entry in the schema.
    entry: Mapping[str, Any]
    #: The markup that the field's old pages had.
    structure: Structure
    #: Whether the page shows a record that the profile remembers.
    is_same_record: bool
    #: The page's only heading and its opening paragraph, under their names in a profile.
    roles: Mapping[str, Element | None]
    #: What the old selector gives now, unless the checks found it suspect.
    current: Collection[str] = ()

    @property
    def is_list(self) -> bool:
        return bool(self.entry.get("multiple") or self.entry.get("split") or "join" in self.entry)

    @cached_property
    def _likeness(self) -> Likeness:
        return self.known.likeness()

    @cached_property
    def _values(self) -> set[str]:
        return {loose(value)[: VALUE_LENGTH // 2] for value in self.known.values}

    def likeness(self, column: Column) -> float:
        """Rate from 0 to 1 how much a column's texts are like the field's."""
        was_link = self.known.places[:1] in (["@href"], ["@src"])
        is_link = column.attribute in ("href", "src")
        is_misplaced = is_link != was_link and column.element is not None and self.known.places
        if column.is_list != self.is_list or is_misplaced:
            return 0
        # Metadata gives a price as a bare number.
        is_price = column.route and column.amount and self.known.main_type == "money"
        return self._likeness(column.texts) if self.known.sorts and not is_price else 1

    def outlined(self, column: Column) -> float:
        """Return the share of texts with a known outline. A bare number has that of too many."""
        outlines = set(self.known.outlines) - {"n", "N"} if self.known.is_typed else set()
        if not self.known.values and self.known.main_type == "money":
            return value_type(column.texts[0]) == "money"
        return sum(outline(text) in outlines for text in column.texts) / len(column.texts)

    def evidence(self, column: Column, record: Element, rows: int) -> dict[str, float]:
        found = self._of_values(column, rows)
        if (element := column.element) is None:
            return found | self._of_route(column)
        found |= self._of_label(column.label) | self._of_markup(column, element, record)
        return found | self._of_qualifiers(column, element, record)

    def _of_values(self, column: Column, rows: int) -> dict[str, float]:
        known, keys = self.known, {key[: VALUE_LENGTH // 2] for key in column.key}
        expected = max(len(self._values), 1) if self.is_list else 1
        shared = min(len(keys & self._values) / expected, 1)
        length = sum(map(len, column.texts)) / len(column.texts)
        # Other records repeat a value only if it is one of a few, and not so short as to be chance.
        may_recur = length > _SHORT_VALUE if rows > 1 else known.length[1:] < [_CHOICE_LENGTH]
        is_usual = not known.length or known.length[0] / 2 <= length <= known.length[1] * 1.5
        is_cut_number = bool(column.owner) and known.main_type == "number" and rows == 1
        found = {
            "same_record": shared if self.is_same_record else 0,
            "remembered": shared if may_recur else 0,
            "listed": set(column.key) <= {loose(str(text)) for text in self.entry.get("map", ())},
            "old_selector": bool(self.current) and set(column.key) <= set(self.current),
            "rare_type": known.main_type in _RARE_TYPES or is_cut_number,
            "odd_length": not is_usual and known.main_type != "url" and (rows > 1 or self.is_list),
            "other_figures": _differ_in_figures(column.texts, known.values),
            "later_of_its_kind": rows == 1 and column.is_later,
            "part": column.is_part and "part" not in known.places,
        }
        if rows > 1:
            found |= {
                "in_every_row": 1,
                "known_outline": self.outlined(column),
                "same_in_every_row": len(keys) * 3 < len(column.key) and known.variety > 0.9,
            }
        return found

    def _of_route(self, column: Column) -> dict[str, float]:
        """Weigh a value in the metadata. Its route is the path to it there."""
        routes = (column.route, *self.known.metadata, *self.known.routes)
        (kind, *keys), *old = (re.sub(r"\[\d*\]", "", route).split(".") for route in routes)
        is_known = any(keys == own[1:] and (kind == own[0] or keys != ["name"]) for own in old)
        wanted, named = words_of(self.name), [key for key in keys if key not in _WRAPPING_KEYS]
        is_own = len(named) == 1 and bool(wanted) and wanted <= words_of(named[0])
        # Metadata often words a value its own way. What the page shows as well is safer.
        spots = (
            column.index.page.search.spots(ExampleValue(text))
            for text in column.texts[:_TEXTS_READ]
        )
        shown = [any(not spot.attribute for spot in found) for found in spots]
        is_shown = sum(shown) * 2 > len(shown)
        return {
            "known_route": is_known,
            "named_route": is_own * (0.25 if is_known else 0.6 if kind == "opengraph" else 1),
            # It also knows where a list ends, which a page's markup often hides.
            "whole_list": is_shown and len(shown) > 2 and (is_known or is_own),
            "not_shown": not is_shown and any(place[0] != "@" for place in self.known.places[:1]),
        }

    def _of_label(self, label: Label) -> dict[str, float]:
        if not label.key:
            return {}
        labels = (*self.known.labels, self.name)
        if label.key in {Label(text).key for text in labels}:
            return {"known_label": 1 if label.is_marked else 0.7}
        own = words_of(label.text)
        share = max(len(own & words) / (len(words) or 1) for words in map(words_of, labels))
        was_marked = any(key.endswith(":") for key in self.known.own_labels)
        return {
            "label_words": share**2,
            "other_label": label.text.endswith(":") and was_marked and not share,
        }

    def _of_markup(self, column: Column, element: Element, record: Element) -> dict[str, float]:
        known, marks = self.known, set(self.known.marks)
        words, named = self._class_words(element, record)
        roles = {
            role
            for role, holder in self.roles.items()
            if role in known.places and holder in (element, element.getparent())
        }
        is_heading = "h1" in roles or self._heads_its_row(element, record)
        was_here = name_of(element) in {path.partition(" ")[0] for path in known.paths}
        is_old_markup = bool(element.get("class")) and features_of(element) <= self.structure
        return {
            "in_a_sentence": is_in_sentence(element) and not (named or known.steady_labels),
            "named_class": named**2,
            "named_as_before": named and is_named(self.name, " ".join(marks), ANY_LANGUAGE),
            "known_classes": len(words & marks) / (len(words | marks) or 1),
            "only_heading": is_heading and not column.is_part,
            "opening_paragraph": "opening" in roles,
            "was_another_thing": known.is_typed and is_old_markup and not was_here,
        }

    def _heads_its_row(self, element: Element, record: Element) -> bool:
        """Tell whether the field was a row's heading, and this is the only one in its row."""
        if self.roles or not _HEADING.search(" ".join([*self.known.places, *self.known.paths])):
            return False
        headings = list(record.iter("h1", "h2", "h3", "h4", "h5", "h6"))
        return len(headings) == 1 and headings[0] in (element, element.getparent())

    def _class_words(self, element: Element, record: Element) -> tuple[set[str], float]:
        """Return the words in the classes around an element, and how far they name the field."""
        if record.getparent() is not None:
            # What the row itself is called says nothing of its columns.
            inside = [outer for outer in up_to(element, record) if record in outer.iterancestors()]
            words = set().union(*(class_words(outer, 0) for outer in inside[:2]))
            wanted = words_of(self.name)
            return words, len(wanted & words) / (len(wanted) or 1)
        marks = set(self.known.marks)
        own, words = class_words(element, 1 if self.is_list else 0), class_words(element)
        # Entries lie a level below their list, so the words further out would only dilute theirs.
        if self.is_list and own & marks and not (words - own) & marks:
            words = own
        return words, float(is_named(self.name, " ".join(own), ANY_LANGUAGE))

    def _of_qualifiers(self, column: Column, element: Element, record: Element) -> dict[str, float]:
        known, around = self.known, Surroundings(self.page, element, record)
        around.label = column.label
        old_words = " ".join([self.name, *known.marks, *known.labels])
        usual = {*known.qualifiers, *qualifiers_in(old_words, ANY_LANGUAGE)}
        found = {"beside_a_rival": is_contested(self.name, known, around)}
        if not is_former(self.name, known):
            return {**found, "qualified": not around.qualifiers <= usual}
        is_marked = not around.qualifiers.isdisjoint((STRUCK, FORMER))
        is_usual = is_marked and around.qualifiers <= usual | {STRUCK, FORMER}
        return {**found, "qualified_as_before": is_marked, "qualified": not is_usual}


def _differ_in_figures(texts: list[str], others: list[str]) -> bool:
    """Tell whether most texts of one list have figures, and few of the other."""
    if min(len(texts), len(others)) <= 2:
        return False
    ours, theirs = (
        sum(any(map(str.isnumeric, text)) for text in own) / len(own) for own in (texts, others)
    )
    return abs(ours - theirs) > 0.6
