"""Finding a field's value again on a redesigned page of one record.

Each clue in the profile votes for values. One wins only with enough votes and a clear lead.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import jmespath

from scrapy_extract.learning.candidates.embedded import expressions
from scrapy_extract.learning.candidates.names import words_of
from scrapy_extract.learning.clues import class_words, label_of
from scrapy_extract.learning.profile import BACKGROUND_TYPES, VALUE_LENGTH, FieldProfile, Profile
from scrapy_extract.page.index import PageIndex, leaves
from scrapy_extract.record import is_blank
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import signature
from scrapy_extract.userregex import TIMEOUT, compile_pattern
from scrapy_extract.values.matching import ExampleValue, loose

_Vote = tuple[float, Any]

ENOUGH_VOTES = 2.0
_LEAD = 0.4
_ASIDE = frozenset({"nav", "footer", "aside", "select", "head"})
_STRUCK = frozenset({"s", "del", "strike"})
_QUALIFIERS = words_of(
    """shipping delivery postage fee tax vat deposit saving save discount was old original regular
    compare rrp msrp monthly related similar recommended updated modified"""
)


def label_key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold()).removesuffix("s")


def is_same_record(sample: PageIndex, profile: Profile) -> bool:
    """Tell whether the page shows a record that the profile remembers."""
    telling = [entry for entry in profile.fields.values() if entry.values and entry.variety > 0.5]
    found = sum(
        any(
            len(value) > 3 and sample.spots(ExampleValue(_opening(value))) for value in entry.values
        )
        for entry in telling
    )
    return found * 2 > len(telling) or (found >= 2 and found * 2 == len(telling))


def _opening(value: str) -> str:
    return value.rpartition(" ")[0] or value if len(value) >= VALUE_LENGTH else value


class Finder:
    def __init__(
        self,
        sample: PageIndex,
        name: str,
        known: FieldProfile,
        *,
        is_list: bool,
        same_record: bool,
        pattern: str | None,
    ) -> None:
        self._pattern = compile_pattern(pattern) if pattern else None
        self._sample, self._name, self._known = sample, name, known
        self._is_list, self._same_record = is_list, same_record
        self._attribute = next(
            (
                place[1:]
                for place in known.places[:1]
                if place.startswith("@") and place != "@content"
            ),
            None,
        )

    def find(self, current: Any) -> tuple[float, Any]:
        """Return the winning value and its votes. ``current`` is what the old selector gives."""
        tally: dict[str, float] = defaultdict(float)
        values: dict[str, Any] = {}
        clues = (
            self._remembered(),
            self._by_metadata(),
            self._by_label(),
            self._by_marks(),
            self._by_place(),
            [(1.2, current)],
        )
        for clue in clues:
            best: dict[str, float] = defaultdict(float)
            for weight, value in clue:
                if not is_blank(value := self._shaped(value)):
                    likeness = self._known.likeness(value) if self._known.sorts else 0.9
                    key = loose("".join(value) if isinstance(value, list) else value)
                    values.setdefault(key, value)
                    best[key] = max(best[key], weight * min(likeness + 0.2, 1) * (likeness > 0.3))
            for key, weight in best.items():
                tally[key] += weight
        ranked = sorted(
            ((votes, values[key]) for key, votes in tally.items() if votes >= ENOUGH_VOTES),
            key=lambda entry: -entry[0],
        )
        if not ranked:
            return 0, None
        votes, winner = ranked[0]
        # The same value in other words, or with an entry more, is no rival.
        is_contested = any(
            votes - other < _LEAD and _overlap(winner, rival) < 0.5 for other, rival in ranked[1:]
        )
        return (0, None) if is_contested else (votes, winner)

    def _shaped(self, value: Any) -> Any:
        entries = [
            self._cut(" ".join(str(entry).split()))
            for entry in (value if isinstance(value, list) else [value])
            if isinstance(entry, str | int | float)
        ]
        return entries if self._is_list else entries[0] if len(entries) == 1 else None

    def _cut(self, text: str) -> str:
        """Apply the field's old pattern, where it still matches."""
        with suppress(TimeoutError):
            if self._pattern and (match := self._pattern.search(text, timeout=TIMEOUT)):
                return match[min(self._pattern.groups, 1)] or text
        return text

    def _read(self, element: Element) -> Any:
        """Read an element as the field was read: its attribute, its text, or its entries."""
        if self._attribute:
            holders = (inner for inner in element.iter("*") if inner.get(self._attribute))
            return [
                inner.get(self._attribute) for inner in islice(holders, 100 if self._is_list else 1)
            ]
        if self._sample.size(element) > 20_000:
            return None
        for tag in ("li", "a", "p") if self._is_list else ():
            if (entries := list(element.iterdescendants(tag))) and sum(
                map(self._sample.size, entries)
            ) * 2 > self._sample.size(element):
                return [text for entry in entries if (text := text_of(entry))]
        return text_of(element)

    def _with_kin(self, element: Element) -> list[str]:
        """Read the list that an element is one entry of."""
        ancestors = list(islice(element.iterancestors(), 4))
        look = signature(element)
        kin = [
            other
            for top in ancestors[-1:]
            for other in top.iter(str(element.tag))
            if signature(other) == look
        ]
        return [text for other in kin if (text := text_of(other))]

    def _remembered(self) -> Iterator[_Vote]:
        is_constant = self._known.variety <= 0.5 and len(self._known.values) == 1
        weight = (
            3.0
            if self._same_record
            else 1.2
            if is_constant
            else 0.9
            if self._known.length[1:] < [40]
            else 0
        )
        keys = {loose(value) for value in self._known.values}
        for value in self._known.values if weight else ():
            spots = self._sample.spots(ExampleValue(_opening(value)))
            for spot in spots[:10]:
                if spot.attribute or (not spot.is_whole and len(value) < VALUE_LENGTH):
                    if not self._is_list or len(keys) == 1:
                        yield (
                            weight * (1 if spot.is_whole or "part" in self._known.places else 0.7),
                            value,
                        )
                elif self._is_list:
                    kin = self._with_kin(spot.element)
                    yield (
                        weight
                        * len(keys & {loose(text[:VALUE_LENGTH]) for text in kin})
                        / len(keys),
                        kin,
                    )
                else:
                    yield weight, text_of(spot.element)

    def _by_metadata(self) -> Iterator[_Vote]:
        data = self._sample.metadata
        endings = {
            path.partition(".")[2].replace("[0]", "").replace("[]", "")
            for path in self._known.metadata
            if not path.startswith(("opengraph", *BACKGROUND_TYPES))
        }
        wanted = words_of(self._name)
        # A path that names the field is surer than one that merely held the same value.
        proposals = {
            path: 2.1 + 0.5 * bool(wanted & words_of(path.partition(".")[2]))
            for path in self._known.metadata
        }
        for path, _ in leaves(data):
            if (
                path[0] in BACKGROUND_TYPES
                or len(path) > 6
                or any(isinstance(key, int) and key for key in path)
            ):
                continue
            keys = [key for key in path[1:] if isinstance(key, str)]
            is_named = (
                bool(keys)
                and wanted
                and wanted <= words_of(keys[0])
                and keys[1:] in ([], ["name"], ["text"], ["itemListElement", "text"])
            )
            is_known = ".".join(keys) in endings and keys != ["name"]
            if is_named or is_known:
                proposals.setdefault(
                    expressions(path, is_list=self._is_list)[0],
                    2.1 if is_known else 1.3 if path[0] == "opengraph" else 2.05,
                )
        for expression, weight in proposals.items():
            value = jmespath.search(expression, data)
            entries = value if isinstance(value, list) else [value]
            if entries and all(
                isinstance(entry, str | int | float) and str(entry).strip() for entry in entries
            ):
                # Metadata often words a value its own way. What the page shows as well is safer.
                shown = [
                    any(
                        not spot.attribute
                        and (spot.is_whole or self._is_list or len(str(entry)) < 80)
                        for spot in self._sample.spots(ExampleValue(str(entry)))
                    )
                    for entry in entries[:5]
                ]
                was_shown = self._known.places and not self._known.places[0].startswith("@")
                # It also knows where a list ends, which a page's markup often hides.
                yield (
                    weight + (1.5 if len(entries) > 2 else 0.05)
                    if sum(shown) * 2 > len(shown)
                    else weight * (0.5 if was_shown else 1),
                    value,
                )

    def _by_label(self) -> Iterator[_Vote]:
        labels = {label_key(self._name): 1.5} | {
            key: 2.2 if label.endswith(":") else 1.6
            for label in self._known.labels
            if (key := label_key(label))
        }
        nodes = self._sample.nodes
        for index, node in enumerate(nodes):
            label, colon, rest = node.text.partition(":")
            if (
                len(label) > 40
                or not (weight := labels.get(label_key(label)))
                or _is_aside(node.parent)
            ):
                continue
            is_marked = colon or node.parent.tag in ("th", "dt", "label")
            weight = max(weight, 2.1) if is_marked else weight
            if rest.strip() or node is nodes[-1]:
                yield weight, rest
                continue
            following = nodes[index + 1]
            holders = [
                element
                for element in (following.parent, *following.parent.iterancestors())
                if self._sample.extents[element][0] == index + 1
            ]
            if not holders:
                yield weight, following.text.lstrip(": ")
            elif (
                self._is_list
                or self._known.length[1:] > [len(following.text) * 3]
                or self._sample.size(holders[-1]) < 2 * len(following.text) + 10
            ):
                yield weight, self._read(holders[-1])
            else:
                yield weight * 0.8, self._read(holders[0])

    def _by_marks(self) -> Iterator[_Vote]:
        known, named = set(self._known.marks), words_of(self._name)
        looks = set()
        for element in self._sample.tree.tagged(self._sample.tree.root, None):
            own = (
                class_words(element, 0)
                if element.get("class") or element.get("id") or element.get("itemprop")
                else set()
            )
            if (
                own
                and (own & named or len(own & known) * 2 >= len(own))
                and not self._is_something_else(element)
            ):
                # Of a run of like elements, the first speaks for a list, and for a text's opening.
                look = signature(element)
                if not self._sample.size(element) and not self._attribute:
                    continue
                if look in looks and (self._is_list or self._known.sorts[:1] == ["prose"]):
                    continue
                looks.add(look)
                value = self._read(element)
                if self._is_list and not (isinstance(value, list) and len(value) > 1):
                    value = max(
                        self._with_kin(element), value if isinstance(value, list) else [], key=len
                    )
                around = class_words(element)
                weight = (
                    1.0 * bool(own & named)
                    + 1.3 * len(around & known) / len(around | known)
                    + 0.3 * (element.tag in self._known.places)
                )
                # The site called the field by its name before, and still does.
                weight += 0.6 * bool(own & named & known)
                if self._known.sorts[:1] in (["money"], ["date"], ["code"]):
                    weight += 0.8
                yield (
                    weight
                    + 0.2
                    * (
                        label_key(label_of(self._sample, element))
                        in map(label_key, self._known.labels)
                    ),
                    value,
                )

    def _is_something_else(self, element: Element) -> bool:
        """A shipping cost or an old price looks just like a price, and only its words tell."""
        if _is_aside(element) or not _STRUCK.isdisjoint(
            node.tag for node in (element, *islice(element.iterancestors(), 2))
        ):
            return True
        label = label_of(self._sample, element)
        own = words_of(" ".join((self._name, *self._known.marks, *self._known.labels)))
        has_other_label = (
            label.endswith(":") and self._known.labels and own.isdisjoint(words_of(label))
        )
        return bool(
            has_other_label or (class_words(element, 0) | words_of(label)) & _QUALIFIERS - own
        )

    def _by_place(self) -> Iterator[_Vote]:
        places, tree = self._known.places, self._sample.tree
        if "h1" in places:
            headings = [
                text for heading in tree.tagged(tree.root, "h1") if (text := text_of(heading))
            ]
            yield from (
                (2.1 if len(set(headings)) == 1 and "part" not in places else 1.0, text)
                for text in headings
            )
        if "opening" in places and self._sample.opening_paragraph is not None:
            yield 2.05, self._read(self._sample.opening_paragraph)
        if "lead" in places and self._sample.lead is not None:
            yield 1.2, self._read(self._sample.lead)
        if (
            self._known.outlines
            and not self._attribute
            and self._known.outlines[0] not in ("n", "N")
        ):
            # The only text on the page with the field's very outline.
            alike = {
                node.text
                for node in self._sample.nodes
                if len(node.text) < 40
                and self._known.likeness(self._cut(node.text)) == 1
                and not self._is_something_else(node.parent)
            }
            if len(alike) == 1:
                yield 2.0, alike.pop()


def _overlap(one: Any, other: Any) -> float:
    ours, theirs = (set(re.findall(r"\w+", str(value).casefold())) for value in (one, other))
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _is_aside(element: Element) -> bool:
    return any(outer.tag in _ASIDE for outer in element.iterancestors())
