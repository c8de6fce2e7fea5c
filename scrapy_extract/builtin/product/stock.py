"""Whether the product can be bought, by its stock notice, its buy button and its metadata."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.ranking import Candidate, Choice, Doubt, Ranker, Verdict
from scrapy_extract.builtin.region import Field, Region
from scrapy_extract.page.classes import names_around
from scrapy_extract.page.flags import is_disabled
from scrapy_extract.selectors.text import BLOCKS, Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, says, without
from scrapy_extract.values.stock import (
    AVAILABLE,
    SOLD_OUT,
    TO_COME,
    casts_doubt,
    is_in_stock,
    is_stock_label,
    mentions_stock,
    plain_answer,
    read_availability,
)

_RANKER: Ranker[str] = Ranker(weights.STOCK, is_in_stock)
_NO_NOTICE = frozenset({"select", "option", "label", "a", "button", "h1"})
_TWO_VALUES = "the page gives two values, and nothing settles which holds"
#: The characters of a notice that the markup calls one, and of one known only by its words.
_LONGEST_NOTICE, _LONGEST_UNMARKED = 100, 60
#: The same for a notice that is one text, and not a box that may hold other things.
_LONGEST_TEXT = 400
#: The ancestors of a text whose names may call it a stock notice.
_LEVELS = 3
#: A text is a notice by its words from this nearness to the name on, and by its markup from that.
_NEAR, _NEAR_IF_MARKED = 0.4, 0.2


class _Notice(NamedTuple):
    text: str
    #: None if the text is not understood.
    state: str | None
    #: Whether a class or a label says that the text is about stock.
    is_marked: bool
    evidence: dict[str, float]


class Availability(Field):
    """schema.org's name for the stock, such as "InStock"."""

    def read(self, region: Region) -> Verdict[str]:
        return _Stock(region).verdict


class InStock(Field):
    """The field "availability" as a yes or a no."""

    def read(self, region: Region) -> Verdict[bool]:
        availability = region.verdict("availability")
        return replace(Verdict.of(is_in_stock(availability.value)), doubt=availability.doubt)


class _Stock:
    """What a page says of its product's stock."""

    def __init__(self, region: Region) -> None:
        self._region, self._language = region, region.layout.language
        #: The words of a control near the name that offers to wait for the product.
        self._waiting_button = ""
        self._notices = list(self._find_notices())
        verdict = self._choose()
        self.verdict = replace(verdict, doubt=self._doubt(verdict.best, verdict.rival))

    def _doubt(self, best: Choice[str] | None, rival: Choice[str] | None) -> Doubt | None:
        """Return the reason to give no answer, with what the page has."""
        if best and rival:
            return Doubt(_TWO_VALUES, [best.value, rival.value])
        is_denied = best and not is_in_stock(best.value)
        if best and is_denied and (best.evidence.get("said") or not self._can_be_ordered):
            return None
        own = self._own_notice()
        if own and not own.state:
            return Doubt("the page's stock notice is not understood", own.text)
        if own and not is_in_stock(own.state) and not own.evidence["badge"] and best:
            return Doubt(_TWO_VALUES, [best.value, own.state])
        if own or self._can_be_ordered:
            return None
        if self._button is not None:
            return Doubt("the buy button is disabled, or does not buy", self._words(self._button))
        reason = "the page offers to wait for the product, and not to buy it"
        return Doubt(reason, self._waiting_button) if self._waiting_button else None

    def _own_notice(self) -> _Notice | None:
        """Return the notice of the whole product: a marked one, else one that is understood."""
        answers = {is_in_stock(offer.availability) for offer in self._region.offers}
        # Where only some variants are sold out, loose words are about those.
        is_mixed = answers >= {True, False} and self._can_be_ordered
        return max(
            (notice for notice in self._notices if notice.is_marked or not is_mixed),
            key=lambda it: (it.is_marked, bool(it.state), it.evidence["near_the_title"]),
            default=None,
        )

    def _choose(self) -> Verdict[str]:
        found = [Candidate(it.state, it.evidence) for it in self._notices if it.state]
        found += self._stated()
        # Some sources know more states than two, such as PreOrder.
        exact = {
            is_in_stock(it.value): it.value for it in found if it.value not in (AVAILABLE, SOLD_OUT)
        }
        if self._button_state:
            found.append(Candidate(self._button_state, {"sold_out_button": 1}))
        elif self._can_be_ordered and exact.get(False) not in TO_COME:
            # A button also takes orders for goods that are still to come.
            found.append(Candidate(AVAILABLE, {"working_button": 1}))
        return _RANKER.choose(
            replace(it, value=exact.get(is_in_stock(it.value), it.value)) for it in found
        )

    def _stated(self) -> Iterator[Candidate[str]]:
        for statement in self._region.statements:
            if states := [it.availability for it in statement.terms if it.availability]:
                # A product is in stock while any of its variants is.
                state = next(filter(is_in_stock, states), states[0])
                is_lacking = statement.picks_an_offer and not is_in_stock(state)
                yield Candidate(state, {statement.source: 1, "picked_and_lacking": is_lacking})

    def _find_notices(self) -> Iterator[_Notice]:
        read_up_to = 0
        for position, node in self._region.texts(_LONGEST_TEXT):
            nearness = self._region.nearness(position)
            if position < read_up_to or nearness < _NEAR_IF_MARKED:
                continue
            box = self._marked_box(node.parent)
            may_count = len(node.text) <= _LONGEST_NOTICE and (
                nearness >= _NEAR or ":" in node.text
            )
            if box is None and not (may_count and mentions_stock(node.text, self._language)):
                continue
            place = self._region.place(node.parent, position)
            if _RANKER.against(place) or self._region.is_foreign(node.parent):
                continue
            tags = {outer.tag for outer in up_to(node.parent, None)} & _NO_NOTICE
            if box is not None and not any(map(_is_an_option, up_to(node.parent, None))):
                tags.discard("label")
            if tags:
                if tags & {"a", "button"} and self._waits(node.text):
                    self._waiting_button = self._waiting_button or node.text
                continue
            texts, read_up_to = self._texts_around(position, box)
            text, state = self._read(texts)
            is_marked = box is not None or self._has_label(text)
            if not state and not is_marked and not casts_doubt(text, self._language):
                # The rest of its line is another value, such as the price.
                state = read_availability(node.text, self._language)
            if (is_marked or nearness >= _NEAR) and (state or self._is_notice(text, is_marked)):
                signs = {
                    "said": 1,
                    "said_to_come": state in TO_COME,
                    "called_stock": is_marked,
                    "badge": "badge" in names_around(node.parent, _LEVELS).lower(),
                }
                yield _Notice(text, state, is_marked, place | signs)

    def _marked_box(self, element: Element) -> Element | None:
        """Return the small box around an element that its class or id calls a stock notice."""
        for box in islice(up_to(element, None), _LEVELS):
            if _is_called_stock(box.get("class"), box.get("id"), box.get("itemprop")):
                longest = _LONGEST_NOTICE if len(box) else _LONGEST_TEXT
                return box if self._region.layout.index.size(box) <= longest else None
        return None

    def _texts_around(self, position: int, box: Element | None) -> tuple[list[str], int]:
        """Return the texts of a notice's box or line, and the position after them."""
        index = self._region.layout.index
        # A box with only a count has its words beside it.
        if box is None or text_of(box).isdecimal():
            line = self._short_line(index.nodes[position].parent)
            box = box if line is None else line
        first, end = (position, position + 1) if box is None else index.extents[box]
        if self._is_label(end - 1):
            first, end = end - 1, end + 1
        return [it.text for it in index.nodes[first:end] if not index.is_unseen(it.parent)], end

    def _short_line(self, element: Element) -> Element | None:
        """Return the block around an element, if it is one line that could be a notice."""
        line = next((it for it in up_to(element, None) if it.tag in BLOCKS), None)
        if line is None or self._region.layout.index.size(line) > _LONGEST_UNMARKED:
            return None
        return line if next(line.iterdescendants(*BLOCKS), None) is None else None

    def _is_label(self, position: int) -> bool:
        """In a table of details, "In stock" is a label if "No" or "0" stands after it."""
        node, *following = self._region.layout.nodes[position : position + 2]
        if not following or not is_stock_label(node.text, self._language):
            return False
        if node.text.endswith(":") or not read_availability(node.text, self._language):
            return True
        answer = following[0].text
        is_answer = answer.isdecimal() or plain_answer(answer, self._language) is not None
        return is_answer and node.parent.tag in ("th", "td", "dt")

    def _read(self, texts: list[str]) -> tuple[str, str | None]:
        """Join a notice's texts as one sentence, as several, or as a label and its value."""
        forms = [" ".join(texts), ". ".join(texts)]
        if len(texts) > 1 and is_stock_label(texts[0], self._language):
            labelled = f"{texts[0].rstrip(': ')}: {' '.join(texts[1:])}"
            forms = [labelled] if self._has_label(labelled) else [labelled, *forms]
        states = (read_availability(form, self._language) for form in forms)
        return forms[0], next(filter(None, states), None)

    def _has_label(self, text: str) -> bool:
        """Tell whether a text begins as "Availability:" does. "Available" is no such label."""
        label, _, value = text.partition(":")
        is_noun = not read_availability(label, self._language)
        return bool(value) and is_noun and is_just(Concept.STOCK, label, self._language)

    def _is_notice(self, text: str, is_marked: bool) -> bool:
        """Tell a notice from "Gift wrap available", "Available in blue" and "Stock code: 12"."""
        language = self._language
        if text.endswith(":") or says((Concept.SKU, Concept.SERVICE), text, language):
            return False
        if len(text) > _LONGEST_UNMARKED and not is_marked:
            return False
        if casts_doubt(text, language):
            return True
        opens_with_stock = mentions_stock(" ".join(text.split()[:2]), language)
        if says((Concept.OPTION, Concept.DELIVERY), text, language):
            return is_marked and opens_with_stock and not says(Concept.IN_STOCK, text, language)
        return is_marked or opens_with_stock

    @cached_property
    def _button(self) -> Element | None:
        region = self._region
        shown = (
            button
            for button in region.buttons
            if not region.place(button, region.layout.position(button))["hidden"]
        )
        return next(shown, None)

    @cached_property
    def _button_state(self) -> str | None:
        """What the buy button says in place of "Add to cart", such as "Sold out"."""
        words = "" if self._button is None else self._words(self._button)
        state = read_availability(without(Concept.BUY, words, self._language), self._language)
        return None if is_in_stock(state) else state

    @cached_property
    def _can_be_ordered(self) -> bool:
        button = self._button
        return not (button is None or is_disabled(button) or self._waits(self._words(button)))

    def _waits(self, words: str) -> bool:
        """Tell whether a button says something like "Email me when available"."""
        return mentions_stock(words, self._language) and casts_doubt(words, self._language)

    def _words(self, button: Element) -> str:
        shown = text_of(button, self._region.layout.index.is_unseen)
        return button.get("value", "") if button.tag == "input" else shown


@lru_cache(maxsize=8192)
def _is_called_stock(*names: str | None) -> bool:
    """A bare "available" is left out, since the sizes and colours on offer have that class."""
    return says(Concept.STOCK, " ".join(filter(None, names)).replace("available", ""), ANY_LANGUAGE)


def _is_an_option(element: Element) -> bool:
    """Tell whether an element is the label of a control, such as one size's."""
    return element.tag == "label" and (
        "for" in element.attrib or element.find(".//input") is not None
    )
