"""Whether the product can be bought."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from scrapy_extract.builtin.product.scene import PLACE_WEIGHTS, Scene
from scrapy_extract.builtin.product.statements import (
    AVAILABLE,
    SOLD_OUT,
    is_in_stock,
)
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, Candidate, Ranker, Verdict
from scrapy_extract.page.classes import names_of
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, is_just, says, stock_in
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.stock import read_bool

_WEIGHTS = {
    **PLACE_WEIGHTS,
    "markup": STRONG + HINT,
    "platform": STRONG + FAIR,
    "state": STRONG,
    "opengraph": STRONG,
    "said": FAIR + HINT,
    "called_stock": FAIR,
    "working_button": STRONG,
    "sold_out_button": STRONG + FAIR,
    "said_to_come": FAIR,
    "hinted_to_come": STRONG,
    # A theme's style sheet hides the badges that do not apply.
    "badge": -FAIR,
}
_RANKER: Ranker[str] = Ranker(_WEIGHTS, is_in_stock)
_CONTROLS = ("select", "option", "label", "a", "button")
_CLAUSE_END = re.compile(r"[(.,!]| [-–—] ")
_LONGEST_NOTICE, _LEVELS = 60, 3
#: A notice farther from the name than this counts only where it is called one.
_LEAST_NEARNESS = 0.4


def availability(scene: Scene) -> Verdict[str]:
    found = [*_notices(scene), *_stated(scene)]
    # Some sources know more states than two, such as PreOrder.
    exact = {
        is_in_stock(it.value): it.value for it in found if it.value not in (AVAILABLE, SOLD_OUT)
    }
    is_for_later = exact.get(False) in ("PreOrder", "BackOrder", "PreSale", "MadeToOrder")
    found += _buttons(scene, is_for_later=is_for_later)
    verdict = _RANKER.choose(
        replace(it, value=exact.get(is_in_stock(it.value), it.value)) for it in found
    )
    is_only_hinted = (
        verdict.best and not verdict.rival and verdict.best.evidence.keys() == {"hinted_to_come"}
    )
    return Verdict() if is_only_hinted else verdict


def _stated(scene: Scene) -> Iterator[Candidate[str]]:
    for statement in scene.statements:
        if states := [it.availability for it in statement.terms if it.availability]:
            # A product is in stock while any of its variants is.
            yield Candidate(next(filter(is_in_stock, states), states[0]), {statement.source: 1})


def _notices(scene: Scene) -> Iterator[Candidate[str]]:
    for position, node in scene.nodes(_LONGEST_NOTICE):
        is_about_stock = stock_in(node.text) is not None or _for_later(node.text)
        if not is_about_stock or says(Concept.BUY, node.text):
            continue
        boxes, place = list(up_to(node.parent, None)), scene.place(node.parent, position)
        names = " ".join(map(names_of, boxes[:_LEVELS]))
        is_called = says(Concept.STOCK, names)
        is_near = is_called or place["near_the_name"] >= _LEAST_NEARNESS
        if is_near and not _RANKER.against(place) and not any(it.tag in _CONTROLS for it in boxes):
            signs = place | {"called_stock": is_called, "badge": "badge" in names.lower()}
            yield from _meaning(_with_its_answer(scene, position), signs)


def _with_its_answer(scene: Scene, position: int) -> str:
    """In a table of details, "In stock" is a label, and "No" or "0" stands after it."""
    text, *following = (node.text for node in scene.layout.nodes[position : position + 2])
    is_label = text.endswith(":") or scene.layout.nodes[position].parent.tag in ("th", "td", "dt")
    answers = (it for it in following if it.isdecimal() or is_just(Concept.NO, it))
    return f"{text.rstrip(':')}: {it}" if is_label and (it := next(answers, "")) else text


def _meaning(text: str, signs: dict[str, float]) -> Iterator[Candidate[str]]:
    clause = _CLAUSE_END.split(text)[0]
    if state := _for_later(clause):
        yield Candidate(state, signs | {"said": 1, "said_to_come": 1})
        return
    for words in (text, clause) if not says(Concept.LATER, text) or _for_later(text) else (text,):
        with suppress(UnreadableError):
            yield Candidate(AVAILABLE if read_bool(words) else SOLD_OUT, signs | {"said": 1})
            return
    if says(Concept.LATER, text):
        # "Back in stock soon" and "Available from" are enough to doubt a button.
        yield Candidate(SOLD_OUT, {"hinted_to_come": 1})


def _for_later(text: str) -> str | None:
    states = {"PreOrder": Concept.PREORDER, "BackOrder": Concept.BACKORDER}
    return next((state for state, concept in states.items() if says(concept, text)), None)


def _buttons(scene: Scene, *, is_for_later: bool) -> Iterator[Candidate[str]]:
    """A button also takes orders for goods that are still to come."""
    shown = (it for it in scene.buttons if not scene.place(it, scene.layout.position(it))["hidden"])
    for button in islice(shown, 1):
        if says(Concept.SOLD_OUT, words := _words(scene, button)):
            yield Candidate(SOLD_OUT, {"sold_out_button": 1})
        elif state := _for_later(words):
            yield Candidate(state, {"sold_out_button": 1})
        elif not is_for_later and not _is_disabled(button):
            yield Candidate(AVAILABLE, {"working_button": 1})


def _words(scene: Scene, button: Element) -> str:
    return button.get("value", "") + text_of(button, scene.layout.index.is_unseen)


def _is_disabled(button: Element) -> bool:
    return button.get("disabled") is not None or button.get("aria-disabled") == "true"
