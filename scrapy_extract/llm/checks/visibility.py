"""Rejecting the values that a page has only in struck-out, hidden or recommended text."""

from dataclasses import replace
from functools import cached_property

from scrapy_extract.builtin.kinds import COMMON_SUBJECTS, kind_of
from scrapy_extract.llm.checks.claims import Claim, Values, is_wordy
from scrapy_extract.llm.checks.flags import page_contradicts
from scrapy_extract.llm.checks.grounding import GroundingCheck
from scrapy_extract.llm.fields import is_about
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.outline import NOT_SHOWN, Excerpt, Outline, best_of
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject, to_json
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just
from scrapy_extract.values.passage import Passage, amounts_of
from scrapy_extract.values.types import value_type

_STRUCK = Flags.STRUCK | Flags.FORMER
_REASONS = {
    _STRUCK: "the page has struck it out",
    Flags.HIDDEN: "the page has it only in hidden text",
    Flags.RECOMMENDED: "the page has it only among its recommendations",
}
#: A list may be one of recommendations, and a nested field may be for them.
_NOT_SHOWN_IN_A_LIST = NOT_SHOWN & ~Flags.RECOMMENDED
#: The ancestors of a card's name in which its link may be.
_LINK_REACH = 3


class VisibilityCheck:
    def __init__(self, page: Page, grounding: GroundingCheck) -> None:
        self._page, self._grounding = page, grounding

    def check(self, claims: list[Claim], excerpt: Excerpt, *, is_subject: bool) -> list[Reject]:
        """Check a record against its row, or the page's subject against the whole page."""
        faults = {}
        # A whole row, or a long text, waits for a click on "Show more".
        is_folded = excerpt.has(Flags.HIDDEN) and not any(
            text.strip() for text, _ in excerpt.texts_without(Flags.HIDDEN)
        )
        for claim in claims:
            unwanted = NOT_SHOWN if is_subject and "." not in claim.path else _NOT_SHOWN_IN_A_LIST
            if is_folded or value_type(claim.value) == "prose":
                unwanted &= ~Flags.HIDDEN
            if isinstance(claim.value, bool) and page_contradicts(claim, excerpt, unwanted):
                faults[claim] = "the page says the opposite"
            elif excerpt.has(unwanted) and (copied := self._as_copied(claim, excerpt)):
                place = self._only_place(copied, excerpt, unwanted)
                if place == _STRUCK and _is_former(copied, claims, excerpt.without(unwanted)):
                    place = self._only_place(copied, excerpt, unwanted & ~_STRUCK)
                if place:
                    faults[claim] = _REASONS[place]
        return [claim.reject(fault) for claim, fault in faults.items()]

    def _as_copied(self, claim: Claim, excerpt: Excerpt) -> Claim | None:
        """Return the claim of what was read from the page: a value, or the words for it."""
        is_flag = isinstance(claim.value, bool)
        is_written = is_flag or self._grounding.is_written(claim.spec, claim.path)
        if claim.words and (is_written or not excerpt.whole.holds(claim.value)):
            return replace(claim, value=claim.words)
        return None if is_written else claim

    def _only_place(self, claim: Claim, excerpt: Excerpt, unwanted: Flags) -> Flags | None:
        """Return the kind of unwanted text that has a value, unless the page also shows it."""
        places = (flags for flags in _REASONS if flags in unwanted and excerpt.has(flags))
        place = next((flags for flags in places if excerpt.only(flags).holds(claim.value)), None)
        if not place or _is_shown(claim, excerpt.only(place), excerpt.without(unwanted)):
            return None
        # A page tells screen readers and search engines of a struck-out price too.
        if place == _STRUCK:
            return place
        is_told = excerpt.only(Flags.SPOKEN).holds(claim.value) or self.metadata.holds(claim.value)
        if not is_told and not _is_money_in(claim, excerpt.only(place)):
            is_told = excerpt.attributes_without(unwanted).holds(claim.value)
        return None if is_told else place

    @cached_property
    def metadata(self) -> Passage:
        page = self._page.whole
        return Passage(to_json(page.stated), page.origin)


def _is_money_in(claim: Claim, passage: Passage) -> bool:
    amounts = amounts_of(claim.value, passage.origin.language)
    return not amounts.isdisjoint(passage.quantities.money)


def _is_shown(claim: Claim, unshown: Passage, shown: Passage) -> bool:
    """Tell whether shown text has a value. Neither "20 reviews" nor "20%" shows a price of 20."""
    is_price = is_about(f"{claim.spec.name} {claim.spec.description}", Concept.PRICE)
    is_sum = (is_price or value_type(claim.value) == "money") and _is_money_in(claim, unshown)
    if is_sum and shown.quantities.money:
        return _is_money_in(claim, shown)
    return shown.holds(claim.value)


def _is_former(claim: Claim, claims: list[Claim], shown: Passage) -> bool:
    """Tell whether a field is for something other than the current value, such as the old price.

    In any language, that is so if the record has a lower, shown price in another field.
    """
    spec, own = claim.spec, amounts_of(claim.value, None)
    if is_just(Concept.PRICE, spec.name, ANY_LANGUAGE):
        return False
    if _is_secondary(claim) or (spec.many and own):
        return True
    beside = [other for other in claims if other.holder is claim.holder and other.spec is not spec]
    prices = [other for other in beside if _is_money_in(other, shown) and not _is_secondary(other)]
    return any(
        min(amounts_of(price.value, None), default=0) < max(own, default=0) for price in prices
    )


def _is_secondary(claim: Claim) -> bool:
    return is_about(claim.spec.name, Concept.FORMER, Concept.EXTRA)


def recommended(page: Page, records: list[Values]) -> list[Values]:
    """Pick the records of the things that a detail page only recommends."""
    if page.kind != "html":
        return []
    places = [_places_of_name(record, page.shared(Outline)) for record in records]
    has_subject = any(_is_in_heading(element) for found in places for element in found)

    def is_elsewhere(element: Element) -> bool:
        # In any language, a linked name beside the one in the heading is another page's.
        is_aside = page.index.is_aside(element) or (has_subject and _is_linked(element))
        return is_aside and not _is_in_heading(element)

    others = [
        record
        for record, found in zip(records, places, strict=True)
        if found and all(map(is_elsewhere, found))
    ]
    # A page's only list may well be named "popular".
    return others if others and (has_subject or kind_of(page, COMMON_SUBJECTS)) else []


def _places_of_name(record: Values, outline: Outline) -> list[Element]:
    """Find the elements with a record's name, which is the first of its texts on the page."""
    texts = filter(is_wordy, record.values())
    names = [text for text in texts if value_type(text) in ("words", "prose")]
    matches = next(filter(None, map(outline.find, names)), [])
    return [match.element for match in best_of(matches)]


def _is_in_heading(element: Element) -> bool:
    return any(outer.tag == "h1" for outer in up_to(element, None))


def _is_linked(element: Element) -> bool:
    near = list(up_to(element, None))[:_LINK_REACH]
    return any(outer.tag == "a" and not outer.get("href", "#").startswith("#") for outer in near)
