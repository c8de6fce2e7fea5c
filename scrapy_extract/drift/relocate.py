"""Finding a profile's fields on a changed page: each gets its best column, or none."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import regex

from scrapy_extract.builtin.columns import Column, columns_of, lists_on
from scrapy_extract.builtin.ranking import (
    ENOUGH,
    FAIR,
    HINT,
    LEAD,
    STRONG,
    SURE,
    Candidate,
    Choice,
    Ranker,
)
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import Structure, features_of, unpack
from scrapy_extract.page.surroundings import (
    FORMER,
    STRUCK,
    Label,
    Surroundings,
    is_in_sentence,
    lead_of,
    name_of,
    opening_paragraph,
    qualifiers_in,
)
from scrapy_extract.runtime.userregex import compile_pattern
from scrapy_extract.schema.profile import (
    USUAL_FILL,
    VALUE_LENGTH,
    VARIED,
    FieldProfile,
    Profile,
    is_contested,
    is_former,
)
from scrapy_extract.selectors.text import Element, text_of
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
    "lead": FAIR,
    "row_heading": FAIR,
    "label_words": FAIR,
    "named_class": FAIR,
    "known_classes": FAIR + HINT,
    "named_as_before": HINT + HINT / 2,
    "known_outline": HINT,
    "known_tag": HINT,
    "old_selector": FAIR,
    "telling_sort": FAIR - HINT / 2,
    "only_of_its_outline": FAIR + HINT,
    "recurring_words": FAIR - HINT / 2,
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
    "gaps": -HINT,
    "part": -HINT / 2,
}
#: The likeness to the known values below which a column is no candidate.
LEAST_LIKENESS = 0.35

_SUBHEADINGS = ("h2", "h3", "h4", "h5")
_HEADINGS = ("a", "h1", *_SUBHEADINGS)
_SHORT_VALUE, _CHOICE_LENGTH, _TEXTS_READ = 3, 40, 5

_ROWS_READ = 12
#: Rows up to which a longer list is the likelier one.
_LONG_LIST = 30
_TELLING_LENGTH = 4
#: How far below 1 a likeness may be at no cost.
_SLACK = 0.2

#: Gives the texts that each field's old selector finds in these records.
Current = Callable[[Sequence[Element]], Mapping[str, list[str]]]


@dataclass
class Prior:
    """What is known of a field, and of the page that it is looked for on."""

    page: Page
    name: str
    known: FieldProfile
    #: Its entry in the schema.
    entry: Mapping[str, Any]
    #: The markup that the field's old pages had.
    structure: Structure
    is_same_record: bool
    #: The page's only heading, its opening paragraph and its lead.
    roles: Mapping[str, Element | None]
    #: What the old selector gives now, if no witness speaks against it.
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
        was_attribute = any(place[1:] in ("href", "src") for place in self.known.places[:1])
        is_link = column.attribute in ("href", "src")
        is_misplaced = is_link != was_attribute and column.element is not None and self.known.places
        if column.is_list != self.is_list or is_misplaced:
            return 0
        # Metadata gives a price as a bare number.
        is_price = column.route and column.amount and self.known.sorts[:1] == ["money"]
        return self._likeness(column.texts) if self.known.sorts and not is_price else 1

    def evidence(self, column: Column, record: Element, rows: int) -> dict[str, float]:
        found = self._of_values(column, rows)
        if column.element is None:
            return found | self._of_route(column)
        found |= self._of_label(column.label)
        return found | self._of_element(column, column.element, record)

    def _of_values(self, column: Column, rows: int) -> dict[str, float]:
        known, keys = self.known, {key[: VALUE_LENGTH // 2] for key in column.key}
        shared = min(len(keys & self._values) / (len(self._values) or 1 if self.is_list else 1), 1)
        is_choice = known.length[1:] < [_CHOICE_LENGTH]
        length = sum(map(len, column.texts)) / len(column.texts)
        is_usual = not known.length or known.length[0] / 2 <= length <= known.length[1] * 1.5
        sort = known.sorts[0] if known.sorts else ""
        found = {
            "same_record": shared * self.is_same_record,
            "remembered": shared * (length > _SHORT_VALUE if rows > 1 else is_choice),
            "listed": set(column.key) <= set(map(loose, map(str, self.entry.get("map", ())))),
            "old_selector": bool(self.current) and set(column.key) <= set(self.current),
            # Many columns hold words. Few hold a date, a price or a file's address.
            "telling_sort": sort in ("money", "date", "code", "url")
            or (bool(column.owner) and sort == "number" and rows == 1),
            "odd_length": not is_usual and sort != "url" and (rows > 1 or self.is_list),
            "other_figures": len(column.texts) > 2 < len(known.values)
            and abs(_share_with_figures(column.texts) - _share_with_figures(known.values)) > 0.6,
            "later_of_its_kind": rows == 1 and column.is_later,
            "part": column.is_part and "part" not in known.places,
        }
        if rows > 1:
            old = _recurring(known.values)
            found |= {
                "in_every_row": 1,
                "recurring_words": len(old & _recurring(column.texts)) / (len(old) or 1),
                "known_outline": self.outlined(column),
                "same_in_every_row": len(keys) * 3 < len(column.key) and known.variety > 0.9,
                "gaps": max(known.fill - len(column.values) / rows, 0),
            }
        return found

    def _of_route(self, column: Column) -> dict[str, float]:
        routes = (column.route, *self.known.metadata, *self.known.routes)
        (kind, *keys), *old = (re.sub(r"\[\d*\]", "", route).split(".") for route in routes)
        is_known = any(keys == own[1:] and (kind == own[0] or keys != ["name"]) for own in old)
        wanted = words_of(self.name)
        named = [key for key in keys if key not in ("name", "text", "itemListElement", "offers")]
        is_own = len(named) == 1 and bool(wanted) and wanted <= words_of(named[0])
        # Metadata often words a value its own way. What the page shows as well is safer.
        spots = (column.index.spots(ExampleValue(text)) for text in column.texts[:_TEXTS_READ])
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
        is_known = label.key in {Label(text).key for text in labels}
        own = words_of(label.text)
        share = max(len(own & words) / (len(words) or 1) for words in map(words_of, labels))
        was_marked = any(key.endswith(":") for key in self.known.own_labels)
        return {
            "known_label": is_known * (1 if label.is_marked else 0.7),
            "label_words": share**2 * (not is_known),
            "other_label": label.text.endswith(":") and was_marked and not share and not is_known,
        }

    def _of_element(self, column: Column, element: Element, record: Element) -> dict[str, float]:
        known, marks = self.known, set(self.known.marks)
        own, around = class_words(element, int(self.is_list)), class_words(element)
        # Entries lie a level below their list, so the words further out would only dilute theirs.
        around = own if self.is_list and own & marks and not (around - own) & marks else around
        wanted, is_own = words_of(self.name), float(is_named(self.name, " ".join(own)))
        if record.getparent() is not None:
            # What the row itself is called says nothing of its columns.
            inside = [outer for outer in up_to(element, record) if record in outer.iterancestors()]
            own = around = set().union(*(class_words(outer, 0) for outer in inside[:2]))
            is_own = len(wanted & own) / (len(wanted) or 1)
        usual = {
            *known.qualifiers,
            *qualifiers_in(" ".join([self.name, *marks, *known.labels]), ANY_LANGUAGE),
        }
        is_old = is_former(self.name, known)
        usual |= {STRUCK, FORMER} if is_old else set()
        near = Surroundings(self.page, element, record)
        near.label = column.label
        found = near.qualifiers
        was_here = name_of(element) in {path.partition(" ")[0] for path in known.paths}
        roles = {role: it in (element, element.getparent()) for role, it in self.roles.items()}
        if record.getparent() is not None and not set(_SUBHEADINGS).isdisjoint(known.places):
            roles["row"] = list(record.iter(*_SUBHEADINGS)) == [element]
        return {
            "in_a_sentence": is_in_sentence(element) and not (is_own or known.labels),
            "row_heading": roles.get("row", False) and not column.is_part,
            "named_class": is_own**2,
            "named_as_before": is_own and is_named(self.name, " ".join(marks)),
            "known_classes": len(around & marks) / (len(around | marks) or 1),
            "known_tag": element.tag in known.places and element.tag in _HEADINGS,
            "only_heading": roles.get("h1", False) and "h1" in known.places and not column.is_part,
            "opening_paragraph": roles.get("opening", False) and "opening" in known.places,
            "lead": roles.get("lead", False) and "lead" in known.places,
            "qualified_as_before": is_old and not found.isdisjoint((STRUCK, FORMER)),
            "qualified": bool(found - usual) or (is_old and found.isdisjoint((STRUCK, FORMER))),
            "beside_a_rival": is_contested(self.name, known, near),
            "was_another_thing": self.known.is_typed
            and bool(element.get("class"))
            and not was_here
            and features_of(element) <= self.structure,
        }

    def outlined(self, column: Column) -> float:
        """Give the share of texts with a known outline. A bare number has that of too many."""
        outlines = set(self.known.outlines) - {"n", "N"} if self.known.is_typed else set()
        if not self.known.values and self.known.sorts[:1] == ["money"]:
            return value_type(column.texts[0]) == "money"
        return sum(outline(text) in outlines for text in column.texts) / len(column.texts)


def _share_with_figures(texts: list[str]) -> float:
    return sum(any(map(str.isnumeric, text)) for text in texts) / len(texts)


def _recurring(texts: list[str]) -> set[str]:
    """The words that most texts have, such as "v." in case names or ".pdf" in links."""
    counts = Counter(word for text in texts for word in set(re.findall(r"[^\W\d_]+", text.lower())))
    usual = {word for word, count in counts.items() if count * 2 > len(texts) > 1}
    return usual - {"http", "https", "www"}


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
