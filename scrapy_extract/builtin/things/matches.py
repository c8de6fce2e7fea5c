"""Which of a page's facts may be a field's, and which field each text goes to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.names import LOOSE, OWN, PLACES, Name, is_among, label_words, with_unit
from scrapy_extract.builtin.ranking import HINT
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things import forms
from scrapy_extract.builtin.things.facts import Fact, Facts
from scrapy_extract.builtin.things.properties import stated_facts
from scrapy_extract.builtin.things.wanted import PROSE, Wanted
from scrapy_extract.builtin.titles import is_alike, window_title
from scrapy_extract.page.classes import names_around
from scrapy_extract.page.index import SUBHEADINGS
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.convert import NUMERIC_KINDS
from scrapy_extract.values.lexicon import spaced_words
from scrapy_extract.values.locales import UnreadableError

#: The ties by which a page says outright what a value is.
OUTRIGHT = ("labelled", "bare_label", "counted", "stated", "built_in")
#: So many values under one label, and in one markup, are those of a list's rows.
_ROWS = 3
#: The texts before the title that may still be about its subject.
_JUST_ABOVE = 5
#: The fields that a page also gives for an agent or a seller, and the boxes that may say so.
CONTACTS, _LEVELS = ("address", "location", "phone", "email", "website"), 4
_PICTURE = Name("image")
#: Words that say what the number after them is, whatever its box is called.
_A_PHRASE = re.compile(r"(?:[^\W\d]+ ){4}")


class Match(NamedTuple):
    """A fact that may be a field's."""

    fact: Fact
    #: None if the text is no value, or cannot be read for the reason ``why_unread``.
    value: Any
    evidence: dict[str, float]
    why_unread: str = ""

    @property
    def fit(self) -> float:
        return self.evidence[self.fact.tie]


class Matches:
    """The matches of all the fields of a page. Each text goes to the field that it fits best."""

    def __init__(self, region: Region, fields: Iterable[Wanted]) -> None:
        self._region, self._facts = region, region.shared(Facts)
        self._found = {field: self._find(field) for field in fields}
        claims = [(it, field) for field, own in self._found.items() for it in own]
        # A company's name is one field's, and where it leads another's.
        claims = [(it, own) for it, own in claims if it.value is not None and own.like != "link"]
        #: The name of the field that each text goes to. Of equals, that is the first.
        self.owners: dict[object, str] = {}
        for match, field in sorted(claims, key=lambda claim: _strength(claim[0]), reverse=True):
            self.owners.setdefault(_place(match.fact), field.name.stem)

    def of(self, field: Wanted) -> list[Match]:
        """List a field's matches, but for those that another field or a closer label outdoes."""
        if field not in self._found:
            self._found[field] = self._find(field)
        found = [own for own in self._found[field] if self.is_for(field, _place(own.fact))]
        sound = [own for own in found if own.value is not None and not own.evidence.get("aside")]
        if any(own.fit > LOOSE for own in sound if own.fact.tie in OUTRIGHT):
            found = [own for own in found if own.fit > LOOSE or own.fact.tie not in OUTRIGHT]
        exact = {own.fact.tie for own in sound if own.fit == OWN}
        exact &= {"stated", "labelled"}
        return [own for own in found if own.fit == OWN or own.fact.tie not in exact]

    def is_for(self, field: Wanted, place: object) -> bool:
        """Tell whether a text, by its position, is not another field's."""
        return field.like == "link" or self.owners.get(place) in (None, field.name.stem)

    def unclaimed(self, field: Wanted) -> Iterator[Match]:
        """Yield the labelled facts that no field takes, read as this one."""
        free = (fact for fact in self._facts.labelled() if _place(fact) not in self.owners)
        # A label that is known to mean another field is no guess at this one.
        unknown = (fact for fact in free if Name(fact.label).meaning in ("", field.name.meaning))
        return (self._match(field, fact, 0) for fact in unknown)

    def _find(self, field: Wanted) -> list[Match]:
        region, name = self._region, field.name
        facts = (*region.shared(stated_facts), *self._facts.named(name))
        fits = ((fact, name.fit(fact.label, region.language)) for fact in facts)
        found = [self._match(field, fact, fit) for fact, fit in fits if fit]
        if field.like == "link":
            if _PICTURE.fit(spaced_words(name.name).split()[-2], "en"):
                # Where a logo leads is not its address.
                return [own for own in found if own.fact.value.element is None]
            found = list(_of_the_stated(found))
        values: dict[object, list[Any]] = defaultdict(list)
        for match in found:
            values[_markup(match.fact)] += [] if match.value is None else [match.value]
        for match in found if not field.many else ():
            own = values[_markup(match.fact)]
            # A page may show one value again for each size of screen.
            match.evidence["one_of_many"] = len(own) > _ROWS or len(set(own)) == _ROWS
        # The metadata has a town only in parts, and the page may have its whole name.
        stated = (it.value for it in found if it.fact.tie == "stated" and name.like == "location")
        towns = tuple(f"{str(town).partition(', ')[0]}, " for town in stated)
        return found + [
            self._match(field, fact, LOOSE)
            for fact in self._facts.unlabelled
            if fact.value.lines[0].startswith(towns)
            or forms.stands_alone(name.meaning, fact.value, region)
            if self._facts.is_free(fact.value.position)
        ]

    def _match(self, field: Wanted, fact: Fact, fit: float) -> Match:
        text, language = fact.value.lines[0], self._region.language
        is_bare = field.name.unit and field.name.is_in_its_unit(text, fact.label, language)
        if field.type != "text" and not is_bare and (own := with_unit(text, fact.label)) != text:
            fact = replace(fact, value=fact.value._replace(lines=(own,)))
        if field.like == "ingredients" and fact.tie == "labelled":
            fact = self._facts.with_its_groups(fact)
        region, shown, name = self._region, fact.value, field.name
        evidence = {fact.tie: fit, "named_by_the_user": name.is_told(fact.label, language)}
        # A class may begin with any word, where a label's first word makes it another fact.
        evidence["other_words"] = fact.tie in OUTRIGHT and name.has_more_words(fact.label, language)
        if fact.tie not in OUTRIGHT and field.type in NUMERIC_KINDS:
            evidence["other_words"] = bool(_A_PHRASE.match(text))
        elif fact.tie == "counted" and field.like == "area":
            # Its unit does not say what is measured, which may be the garden.
            evidence["other_words"] = bool(self._facts.labels_at(shown.position))
        is_label = field.like not in ("website", "link") and self._is_a_label(name, fact)
        says_count = "count" in label_words(fact.label, language) and (field.many or name.topic)
        is_a_count = fact.tie == "counted" or (says_count and not evidence["named_by_the_user"])
        if is_label or (is_a_count and not field.is_counted):
            return Match(fact, None, evidence)
        try:
            value = _plain(field).read(shown, region) if is_bare else _read(field, fact, region)
        except UnreadableError as error:
            return Match(fact, None, evidence, f"not read as {field.type}: {error}")
        has_form = field.like in (*forms.TEXT_FORMS, "salary") or field.type != "text"
        evidence["of_its_form"] = has_form
        if field.many and field.like in PROSE:
            evidence["long_list"] = len(value or ()) >= _ROWS and fact.tie == "called_so"
        if field.like == "address" and not re.search(r"\d", str(value)):
            # Only a label makes bare words an address, where a class may be that of "View map".
            if fact.tie not in OUTRIGHT and "," not in str(value):
                return Match(fact, None, evidence)
            evidence["of_its_form"] = -HINT
        if shown.element is not None:
            is_plain = not (has_form or field.many or field.like in (*PROSE, *PLACES))
            evidence |= self._where(field, fact, is_plain=is_plain)
            evidence["may_be_a_style"] = self._may_be_a_style(name, fact)
            evidence["of_another_party"] = self._is_anothers(field, shown.element)
            evidence["in_the_window_title"] = isinstance(value, str) and value in self._window
        return Match(fact, value, evidence)

    def _is_a_label(self, name: Name, fact: Fact) -> bool:
        """Tell whether an element that is named like a field holds only its label, or a form's."""
        shown, region = fact.value, self._region
        if shown.element is None:
            return False
        if shown.element.tag == "label" and shown.position + 1 in region.layout.field_positions:
            return True
        text, label = (label_words(it, region.language) for it in (shown.lines[0], fact.label))
        # As in a link to "Message this owner". A name such as "Leeds University" has capitals.
        last = shown.lines[0].rpartition(" ")[2]
        is_linked = fact.tie not in OUTRIGHT and shown.element.tag in ("a", "button")
        if is_linked and last.islower() and name.fit(last, region.language) == OWN:
            return True
        is_the_class = bool(text) and text == label
        return is_the_class or name.fit(shown.lines[0], region.language) > LOOSE

    def _may_be_a_style(self, name: Name, fact: Fact) -> bool:
        if fact.tie in OUTRIGHT or not name.may_be_a_style(fact.label, self._region.language):
            return False
        is_declared = any(box.get("itemprop") or box.get("data-label") for box in fact.value.boxes)
        return not (is_declared or forms.stands_alone(name.meaning, fact.value, self._region))

    def _where(self, field: Wanted, fact: Fact, *, is_plain: bool) -> dict[str, float]:
        """Return what a fact's place on the page says for and against it."""
        region, shown, is_labelled = self._region, fact.value, fact.tie == "labelled"
        assert shown.element is not None
        first, end = region.layout.index.extents[(*shown.boxes, shown.element)[0]]
        is_below = region.follows_title(shown.position + _JUST_ABOVE)
        evidence = region.place(shown.element, shown.position)
        # A side column often holds the facts, where a menu or a footer does not.
        frames = [own.tag for own in shown.element.iterancestors("aside", "nav", "footer")]
        is_a_fact = frames == ["aside"] and (fact.tie in OUTRIGHT or field.like not in CONTACTS)
        evidence["aside"] *= 1 / 2 if is_a_fact else 3 / 2 if frames else 1
        may_be_the_title = is_labelled or field.like == "address"
        return evidence | {
            "is_the_title": shown.lines[0] == region.title and not may_be_the_title,
            "above_the_title": not is_below and not is_labelled,
            "has_parts": is_plain and end - first > 1 and fact.tie not in OUTRIGHT,
        }

    def _is_anothers(self, field: Wanted, element: Element) -> bool:
        """Tell whether a way to get in touch is that of an agent, who was not asked for."""
        if field.like not in CONTACTS:
            return False
        asked = spaced_words(f"{field.name.name} {field.name.subject}").split()
        layout = self._region.layout
        end = layout.position(element)
        above = layout.nodes[max(end - _JUST_ABOVE, 0) : end]
        captions = [text for holder, _, text in above if holder.tag in SUBHEADINGS][-1:]
        # A job may be an agent's.
        captions = [text for text in captions if text not in self._region.title]
        names = spaced_words(" ".join([names_around(element, _LEVELS), *captions]))
        words = {*names.split(), *captions}.difference(asked)
        return any(is_among("other_party", word, self._region.language) for word in words)

    @cached_property
    def _window(self) -> str:
        return window_title(self._region.layout).replace(self._region.title, "")


def _read(field: Wanted, fact: Fact, region: Region) -> Any:
    """Read a fact's value. "Transport links" and "Thread count" may be plain labels."""
    is_the_name = spaced_words(fact.label) == spaced_words(field.name.name)
    if field.name.asks_for and is_the_name and fact.tie == "labelled":
        link = field.read(fact.value, region) if field.like == "link" else None
        return link or _plain(field).read(fact.value, region)
    return field.read(fact.value, region)


def _plain(field: Wanted) -> Wanted:
    """Return a field of the same type, whose name asks for nothing."""
    return replace(field, name=Name("value", kind=field.type))


def _of_the_stated(links: list[Match]) -> Iterator[Match]:
    """Refuse the links of other names than the metadata gives, as those of a menu of brands."""
    stated = (own.fact.value for own in links if own.fact.tie == "stated" and own.value is None)
    names = [name for value in stated for name in value.lines]
    for link in links:
        shown = link.fact.value
        is_another = names and not any(is_alike(name, shown.lines[0]) for name in names)
        if is_another and link.value and shown.element is not None:
            yield link._replace(value=None, why_unread="the metadata gives another name")
        else:
            yield link


def _strength(match: Match) -> tuple[float, float]:
    weight = weights.FACT[match.fact.tie] * match.fit
    return weight + match.evidence["named_by_the_user"], match.evidence["of_its_form"]


def _place(fact: Fact) -> object:
    """Return what tells a fact's text from the others. One text may hold several facts."""
    shown = fact.value
    if shown.element is None:
        return fact.label
    return (shown.position, shown.lines) if shown.is_a_part else shown.position


def _markup(fact: Fact) -> object:
    element = fact.value.element
    return fact.label, None if element is None else (element.tag, element.get("class"))
