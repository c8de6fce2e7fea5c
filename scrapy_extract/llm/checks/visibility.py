"""Withholding what a page holds but does not stand by: struck-out, hidden and others' values."""

import re
from dataclasses import replace
from functools import cached_property

from scrapy_extract.builtin.kinds import SINGLE_KINDS, kind_of
from scrapy_extract.llm.checks.claims import Claim, Row, is_wordy
from scrapy_extract.llm.checks.flags import page_contradicts
from scrapy_extract.page.outline import Display, Outline, Stretch
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject, to_json
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.passage import Passage, amounts_of
from scrapy_extract.values.types import outline, value_type

_REASONS = {
    Display.STRUCK: "the page has struck it out",
    Display.HIDDEN: "it stands only in hidden text, and the page shows another",
    Display.RECOMMENDED: "it stands only among the page's recommendations",
}


class StandingCheck:
    def __init__(self, page: Page) -> None:
        self._page = page

    def check(self, claims: list[Claim], stretch: Stretch, *, is_subject: bool) -> list[Reject]:
        """Check a record against its row, or the page's subject against the whole page."""
        live = Display.SHOWN if is_subject else Display.SHOWN | Display.RECOMMENDED
        faults = {claim: self._fault(claim, claims, stretch, live) for claim in claims}
        return [claim.withhold(fault) for claim, fault in faults.items() if fault]

    def _fault(self, claim: Claim, claims: list[Claim], stretch: Stretch, live: Display) -> str:
        shown = stretch.passage(live)
        if isinstance(claim.value, bool):
            if page_contradicts(claim, stretch, live):
                return "the page says the opposite"
            is_void = claim.words and stretch.passage(Display.STRUCK).count(claim.words)
            return _REASONS[Display.STRUCK] if is_void and not shown.count(claim.words) else ""
        if claim.words and not stretch.whole.holds(claim.value):
            # A converted value stands where its words do.
            claim = replace(claim, value=claim.words)
        if value_type(claim.value) not in ("number", "money", "date", "code"):
            return ""
        places = (it for it in _REASONS if it not in live)
        place = next((it for it in places if stretch.passage(it).holds(claim.value)), None)
        if place is None or _is_shown(claim, stretch.passage(place), shown):
            return ""
        if place is not Display.STRUCK and (
            not _has_rival(claim, stretch.passage(place), shown)
            or stretch.passage(Display.SPOKEN).holds(claim.value)
            or self.metadata.holds(claim.value)
        ):
            return ""
        if place is Display.RECOMMENDED:
            # A nested field may be for the recommendations themselves.
            return "" if "." in claim.path else _REASONS[place]
        return "" if _is_for_another_sum(claim, claims, shown) else _REASONS[place]

    @cached_property
    def metadata(self) -> Passage:
        page = self._page.whole
        return Passage(to_json(page.stated), page.origin)


def _is_money_in(claim: Claim, passage: Passage) -> bool:
    amounts = amounts_of(claim.value, passage.origin.language)
    return not amounts.isdisjoint(passage.quantities.money)


def _is_shown(claim: Claim, unshown: Passage, shown: Passage) -> bool:
    """Neither "20 reviews" nor "Save 20%" shows a price of 20."""
    is_price = says(Concept.PRICE, f"{claim.spec.name} {claim.spec.description}")
    is_sum = (is_price or value_type(claim.value) == "money") and _is_money_in(claim, unshown)
    return (
        _is_money_in(claim, shown)
        if is_sum and shown.quantities.money
        else shown.holds(claim.value)
    )


def _has_rival(claim: Claim, unshown: Passage, shown: Passage) -> bool:
    """Tell whether the page shows another value of the same sort."""
    sort = value_type(claim.value)
    if _is_money_in(claim, unshown) or (sort != "date" and is_just(Concept.PRICE, claim.spec.name)):
        return bool(shown.quantities.money)
    if sort == "date":
        return bool(shown.dates)
    if sort != "code" or not re.search(r"[^\W\d]", text := str(claim.value)):
        return False
    return any(len(it) == len(text) and outline(it) == outline(text) for it in shown.text.split())


def _is_for_another_sum(claim: Claim, claims: list[Claim], shown: Passage) -> bool:
    """Tell whether a field is for something other than the current value, such as the old price.

    In any language, that is so if the record has the current price in another field.
    """
    spec = claim.spec
    if is_just(Concept.PRICE, spec.name):
        return False
    if _is_secondary(claim) or spec.many:
        return True
    beside = [it for it in claims if it.holder is claim.holder and it.spec is not spec]
    partners = [it for it in beside if _is_money_in(it, shown) and not _is_secondary(it)]
    own = amounts_of(claim.value, None)
    return any(min(amounts_of(it.value, None), default=0) < max(own, default=0) for it in partners)


def _is_secondary(claim: Claim) -> bool:
    return says(Concept.FORMER, claim.spec.name) or says(Concept.EXTRA, claim.spec.name)


#: The ancestors of a card's name in which its link may stand.
_REACH = 3


def recommended(page: Page, rows: list[Row]) -> list[Row]:
    if page.kind != "html":
        return []
    outline = page.shared(Outline)
    places = [_places(row, outline) for row in rows]
    is_subject = [
        any(it.tag == "h1" for own in found for it in up_to(own, None)) for found in places
    ]
    has_subject = any(is_subject)
    # In any language, a linked name beside the one in the heading is another page's.
    is_other = [
        bool(found)
        and not own
        and all(outline.index.is_aside(it) or (has_subject and _is_linked(it)) for it in found)
        for found, own in zip(places, is_subject, strict=True)
    ]
    # A page's only list may well be named "popular".
    if not any(is_other) or (not has_subject and not kind_of(page, SINGLE_KINDS)):
        return []
    return [row for row, other in zip(rows, is_other, strict=True) if other]


def _places(row: Row, outline: Outline) -> list[Element]:
    """Find where a record's name stands, which is the first of its texts."""
    texts = [it for it in row.values() if is_wordy(it) and value_type(it) in ("words", "prose")]
    found = (outline.find(text) for text in texts)
    spots = next(filter(None, found), [])
    return [it.element for it in spots if it.is_whole] or [it.element for it in spots]


def _is_linked(element: Element) -> bool:
    near = list(up_to(element, None))[:_REACH]
    return any(it.tag == "a" and not it.get("href", "#").startswith("#") for it in near)
