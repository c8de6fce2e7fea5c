"""The readers of fields that are known only by their names and types."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import filterfalse
from typing import Any

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.beside import Shown
from scrapy_extract.builtin.dates import exactness
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.money import Money, former_sums, place_of, shown_amounts
from scrapy_extract.builtin.names import LOOSE, OWN, Name, label_words
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.ranking import (
    FAIR,
    HINT,
    SURE,
    Candidate,
    Choice,
    Doubt,
    Ranker,
    Verdict,
)
from scrapy_extract.builtin.region import Field, Region, Usual
from scrapy_extract.builtin.things.facts import Fact, Facts
from scrapy_extract.builtin.things.forms import Form
from scrapy_extract.builtin.things.matches import OUTRIGHT, Match, Matches
from scrapy_extract.builtin.things.wanted import PROSE, Wanted
from scrapy_extract.record import is_blank, to_plain
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.locales import UnreadableError

#: Values are pooled before they are ranked, so those that are left do differ.
_RANKER: Ranker[Any] = Ranker(weights.FACT, lead=FAIR - HINT)
_PUBLISHED = Wanted(Name("published"))
_MATCHES_RANKED, _CANDIDATES_LISTED = 24, 3


def matches_in(region: Region) -> Matches:
    """Match all of a kind's fields with a page. Get the result with ``region.shared``."""
    fields = [own.wanted for own in region.fields.values() if isinstance(own, Named)]
    # The day on which an event was announced is not its start, asked for or not.
    rivals = [_PUBLISHED] * any(own.like == "start" for own in fields)
    # A bare "Date" goes to the first of them, and is a job's day of posting.
    is_first = "JobPosting" in region.types and all(own.like != "published" for own in fields)
    return Matches(region, rivals + fields if is_first else fields + rivals)


@dataclass(frozen=True)
class Named(Field):
    """A value that the metadata states, a label introduces or a class names."""

    wanted: Wanted

    @property
    def is_list(self) -> bool:  # type: ignore[override]
        return self.wanted.many

    def read(self, region: Region) -> Verdict[Any]:
        matches = self.matches(region)
        choices = _RANKER.rank(self._candidates([it for it in matches if it.value is not None]))
        if (verdict := _RANKER.settle(choices)).best:
            return verdict
        unread = [own for own in matches if own.why_unread and not own.evidence.get("other_words")]
        # A heading such as "Company" often stands above running text.
        is_one_text = self.wanted.type == "text" and not (self.is_list or self.wanted.takes_all)
        ties = ("labelled", "stated") if is_one_text else OUTRIGHT
        if unread := [own for own in unread if own.fact.tie in ties]:
            doubt = Doubt(unread[0].why_unread, unread[0].fact.value.lines[0])
            return replace(verdict, doubt=doubt)
        if likely := [own.value for own in choices[:_CANDIDATES_LISTED] if own.score >= FAIR]:
            doubt = Doubt("too little shows that one of these is its value", to_plain(likely))
            return replace(verdict, doubt=doubt)
        return verdict

    def matches(self, region: Region) -> list[Match]:
        return region.shared(matches_in).of(self.wanted)

    def told(self, region: Region) -> list[Match]:
        """List the matches that have one of the user's own labels."""
        found = region.shared(matches_in).of(self.wanted)
        return [own for own in found if own.evidence["named_by_the_user"]]

    def likeliest(self, region: Region) -> list[tuple[str, str]]:
        """List the labels and texts that may be the field's, though none was taken for it."""
        groups = self.matches(region), region.shared(matches_in).unclaimed(self.wanted)
        words = set(label_words(self.wanted.name.name, region.language))

        def likelihood(match: Match) -> tuple[int, float]:
            shared = words.intersection(label_words(match.fact.label, region.language))
            return len(shared), _score(match)

        ranked = (own for group in groups for own in sorted(group, key=likelihood, reverse=True))
        facts = (own.fact for own in ranked if own.value is not None)
        return list(dict.fromkeys((fact.label, fact.value.lines[0]) for fact in facts))

    def overlap(self, one: Any, other: Any) -> bool:
        return self.wanted.overlap(one, other)

    def choice_at(self, region: Region, usual: Usual) -> Choice[Any] | None:
        """Take what stands in the usual place, unless a label or a class makes it another's."""
        position, value = region.layout.position(usual.element), usual.value
        is_free = region.shared(matches_in).is_for(self.wanted, position)
        if usual.is_sure and is_free and not self.has_another_label(region, usual.element):
            with suppress(UnreadableError):
                if isinstance(value, str):
                    value = self.wanted.read(Shown((value,), usual.element, position), region)
                return Verdict.of(value, usual.element).best
        return None

    def has_another_label(self, region: Region, element: Element) -> bool:
        name, language = self.wanted.name, region.language
        labels = region.shared(Facts).labels_at(region.layout.position(element))
        fitting = (own for own in labels if name.fit(own, language))
        return bool(labels) and all(name.has_more_words(own, language) for own in fitting)

    def better(
        self, region: Region, own: Choice[Any], known: Choice[Any], usual: Usual
    ) -> Choice[Any] | None:
        """The page's own label says more than a place does."""
        return own if any(map(own.evidence.get, OUTRIGHT)) else None

    def _candidates(self, matches: list[Match]) -> Iterator[Candidate[Any]]:
        """Give the matches that say the same one value, so that their evidence adds up."""
        matches = _gathered(matches) if self.is_list else matches
        groups: list[list[Match]] = []
        for match in sorted(matches, key=_score, reverse=True)[:_MATCHES_RANKED]:
            alike = (own for own in groups if self.overlap(own[0].value, match.value))
            if group := next(alike, None):
                group.append(match)
            else:
                groups.append([match])
        for group in groups:
            value = self._fullest(group)
            yield from (Candidate(value, own.evidence, own.fact.value.element) for own in group)

    def _fullest(self, group: list[Match]) -> Any:
        """Pick among the forms of one value. The page's own words come first, unless cut short."""
        like, first = self.wanted.like, group[0].value
        if isinstance(first, date):
            return max((own.value for own in group), key=exactness)
        stated = [own.value for own in group if own.fact.tie == "stated"]
        shown = [own for own in group if own.fact.value.element is not None]
        ties = ("labelled",) if stated and not self.is_list else OUTRIGHT
        labelled = [own.value for own in shown if own.fact.tie in ties]
        if stated and (like == "address" or (self.is_list and like in PROSE)):
            return stated[0]
        if self.is_list and like in PROSE:
            # Other classes name only a part of each entry, such as an ingredient with no amount.
            sound = (own.value for own in group if not _RANKER.against(own.evidence))
            return max(sound, key=lambda value: len("".join(value)), default=first)
        if self.is_list:
            return max([*labelled, *stated], key=len, default=first)
        # These two are put together from the metadata's parts, so any words of the page are better.
        worded = [own.value for own in shown if stated and like in ("location", "salary")]
        return (labelled or worded or stated or [first])[0]


class Price(Named):
    """A product's price. On other pages a label decides, and else the sums are weighed alike."""

    def read(self, region: Region) -> Verdict[Any]:
        found = region.shared(_price)
        if found.best and not found.choice and not self._labelled(region):
            return replace(found, part=None)
        return replace(super().read(region), lower=found.lower)

    def reconciled(self, region: Region, own: Verdict[Any], usual: Usual) -> Verdict[Any]:
        found = region.shared(_price)
        if own.value != found.value or self.has_another_label(region, usual.element):
            return own
        joined = Money().reconciled(region, found, usual)
        return own if joined is found else replace(joined, part=None)

    def matches(self, region: Region) -> list[Match]:
        found, labelled = region.shared(_price), self._labelled(region)
        shown = Shown((str(found.value),))
        if (at := place_of(region, found)) is not None:
            amount = region.shared(shown_amounts)[at]
            shown = Shown((amount.text, amount.after), amount.element, amount.position)
        element = None if _is_goods(region) else shown.element
        is_other = element is not None and self.has_another_label(region, element)
        is_unread = any(own.why_unread for own in labelled)
        if not found.choice or is_other or is_unread or self.told(region):
            return labelled or [own for own in self._payable(region) if own.fact.tie in OUTRIGHT]
        fact, is_text = Fact("price", "built_in", shown), self.wanted.type == "text"
        try:
            value = shown.lines[0] if is_text else self.wanted.typed(found.value, region)
        except UnreadableError as error:
            return [Match(fact, None, {fact.tie: 1}, f"not read as {self.wanted.type}: {error}")]
        return [Match(fact, value, {fact.tie: 1}), *labelled]

    def _labelled(self, region: Region) -> list[Match]:
        found = (own for own in self._payable(region) if own.fact.tie == "labelled")
        return self.told(region) or [own for own in found if own.fit > LOOSE]

    def _payable(self, region: Region) -> list[Match]:
        """List the matches, but for a sum such as the "List price" beside a lower one."""
        if _is_goods(region):
            return []
        former = region.shared(former_sums)
        return [own for own in super().matches(region) if own.fact.value.position not in former]


@dataclass(frozen=True)
class Borrowed(Named):
    """A field that a built-in kind has too. On a page of that kind, its reader is the better."""

    kind: Kind
    fields: tuple[str, ...]

    def read(self, region: Region) -> Verdict[Any]:
        found = region.page.shared(self.kind.find)
        if not found.records or self.told(region) or self._has_its_own_label(region):
            return super().read(region)
        values = map(found.records[0].get, self.fields)
        if (value := next(filterfalse(is_blank, values), None)) is None:
            doubts = (Doubt(it.reason, it.raw) for it in found.rejects if it.field in self.fields)
            return Verdict(doubt=next(doubts, None))
        if isinstance(value, list) != self.is_list:
            value = [value] if self.is_list else ", ".join(value)
        return Verdict(Choice(SURE, value, None, {"built_in": 1}, 0))

    def _has_its_own_label(self, region: Region) -> bool:
        """Tell whether a product's page labels a value with a name that ``product`` has not."""
        is_a_synonym = self.kind is PRODUCT and self.wanted.name.name not in self.fields
        own = (it for it in self.matches(region) if it.fact.tie == "labelled" and it.fit == OWN)
        return is_a_synonym and any(match.value is not None for match in own)


@dataclass(frozen=True)
class Piece(Named):
    """A part of another field's text, such as a salary's currency. It may have a label too."""

    whole: Named
    form: Form

    def read(self, region: Region) -> Verdict[Any]:
        whole, verdict = self.whole.read(region).value, super().read(region)
        values = [verdict.value]
        for match in self.whole.matches(region) if whole is not None else ():
            if match.value is not None and self.whole.overlap(match.value, whole):
                text = match.fact.value.lines[0]
                try:
                    values.append(self.wanted.typed(self.form(match.fact.value, region), region))
                except UnreadableError as error:
                    if self.wanted.is_counted and any(map(str.isdigit, text)):
                        verdict = replace(verdict, doubt=Doubt(f"not read as a sum: {error}", text))
        if not (values := [value for value in values if value is not None]) or verdict.rival:
            return verdict
        if not all(self.overlap(value, values[0]) for value in values):
            return Verdict(doubt=Doubt("the page gives several values", to_plain(values)))
        value = max(values, key=exactness) if isinstance(values[0], date) else values[0]
        return Verdict(Choice(SURE, value, None, {f"part_of_the_{self.whole.wanted.like}": 1}, 0))


def _score(match: Match) -> float:
    return _RANKER.score(match.evidence)


def _gathered(matches: list[Match]) -> list[Match]:
    """Join the entries of a list, where each has the same class."""
    joined: dict[object, Match] = {}
    entries: dict[object, list[Any]] = defaultdict(list)
    for number, match in enumerate(sorted(matches, key=lambda own: own.fact.value.position)):
        boxes, is_entry = match.fact.value.boxes, match.fact.tie == "called_so"
        key = (boxes[0].tag, boxes[0].get("class"), match.fact.label) if is_entry else number
        joined.setdefault(key, match)
        entries[key] += match.value
    return [own._replace(value=_once(entries[key])) for key, own in joined.items()]


def _once(entries: list[Any]) -> tuple[Any, ...]:
    """Halve a list that a page has twice, for two sizes of screen."""
    half = entries[: len(entries) // 2]
    return tuple(half if half * 2 == entries else entries)


def _is_goods(region: Region) -> bool:
    """Tell whether a class of no known kind is read from a page that plainly has a product."""
    return not region.types and sum(region.page.shared(PRODUCT.find).signs.values()) >= SURE


def _price(region: Region) -> Verdict[Any]:
    if _is_goods(region):
        return region.page.shared(PRODUCT.find).verdicts["price"]
    return Money().read(region)
