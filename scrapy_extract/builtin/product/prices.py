"""The price to pay today, the higher one beside it, and their currency."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, Decimal
from itertools import islice

from scrapy_extract.builtin.amounts import ShownAmount, currency_of, index_of
from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.product.scene import PLACE_WEIGHTS, Scene
from scrapy_extract.builtin.ranking import (
    FAIR,
    HINT,
    LEAD,
    STRONG,
    SURE,
    Candidate,
    Ranker,
    Verdict,
)
from scrapy_extract.builtin.sums import SUM_WEIGHTS, evidence_of, former_beside, is_plain, range_at
from scrapy_extract.values.currencies import users
from scrapy_extract.values.lexicon import Concept, is_just

_WEIGHTS = {
    **PLACE_WEIGHTS,
    **SUM_WEIGHTS,
    # Sources often copy one another, so a second one adds less than the first.
    "stated": STRONG,
    "stated_again": HINT,
    "first_price": FAIR,
    "among_options": -FAIR,
    "of_another_variant": -2 * SURE,
    "near_the_button": HINT + HINT / 2,
}
_RANKER: Ranker[Decimal] = Ranker(_WEIGHTS, lead=2 * LEAD)
_NEAR_BUTTON, _FROM_WORDS = 15, 3
#: The nearness to the name below which a sum is not the one that follows it.
_FAR = 0.2
_CODE = re.compile(r"\b[A-Z]{3}\b")
_LONGEST_NOTE = 80


@dataclass
class Prices:
    price: Decimal | None = None
    regular_price: Decimal | None = None
    currency: str | None = None


def best_price(scene: Scene) -> Verdict[Decimal]:
    prices = {offer.price for offer in scene.offers}
    for amount in (it for it in scene.amounts if it.value is None or it.value not in prices):
        # The metadata settles a "1.299" that the page leaves open, and what only looks like cents.
        readings = set(amount.number.readings.values())
        if amount.value is not None:
            readings = {amount.value.to_integral_value(ROUND_DOWN)} if amount.is_joined else set()
        amount.value = min(readings & prices, default=amount.value)
    return _RANKER.choose([*_shown(scene), *_stated(scene)])


def _shown(scene: Scene) -> Iterator[Candidate[Decimal]]:
    is_first = True
    others = (
        {it.price for own in scene.statements for it in own.offers}
        if scene.picks_a_variant
        else set()
    )
    others -= {offer.price for offer in scene.offers if offer.is_selected}
    for at, amount in enumerate(scene.amounts):
        if not amount.value or amount.value < 0 or scene.is_foreign(amount.element):
            continue
        evidence = scene.place(amount.element, amount.position) | evidence_of(scene.amounts, at)
        is_on_the_button = any(scene.layout.holds(it, amount.element) for it in scene.buttons)
        evidence |= {
            "among_options": amount.is_option and not is_on_the_button,
            "near_the_button": _nearness(scene, amount),
            "of_another_variant": amount.value in others,
        }
        is_near = scene.follows_name(amount.position) and evidence["near_the_name"] > _FAR
        is_sound = is_near and is_plain(evidence) and _RANKER.against(evidence) > -FAIR
        evidence["first_price"], is_first = is_first and is_sound, is_first and not is_sound
        # A hidden copy says nothing against the value itself.
        if not evidence["hidden"] or evidence["struck"] or not _is_stated(scene, amount.value):
            yield Candidate(amount.value, evidence, amount.element)


def _nearness(scene: Scene, amount: ShownAmount) -> float:
    distances = (abs(scene.layout.position(it) - amount.position) for it in scene.buttons)
    return max((_NEAR_BUTTON / (_NEAR_BUTTON + it) for it in distances), default=0)


def _is_stated(scene: Scene, price: Decimal) -> bool:
    return any(offer.price == price for offer in scene.offers)


def _stated(scene: Scene) -> Iterator[Candidate[Decimal]]:
    sources: dict[Decimal, set[str]] = {}
    for statement in scene.statements:
        for offer in statement.terms:
            for price in filter(None, (offer.price, offer.other_reading, offer.highest_price)):
                sources.setdefault(price, set()).add(statement.source)
    for price, own in sources.items():
        yield Candidate(price, {"stated": 1, "stated_again": len(own) > 1})


def prices_of(scene: Scene, verdict: Verdict[Decimal], findings: Findings) -> Prices:
    at = index_of(scene.amounts, verdict.best) if verdict.best else None
    currency = _currency(scene, None if at is None else scene.amounts[at], findings)
    if not scene.picks_a_variant and (ends := _range(scene, at, verdict)):
        findings.withhold("price", "the page gives a range of prices", ends)
        return Prices(currency=currency)
    if not (price := findings.settled("price", verdict)):
        if not verdict.best:
            _report_unused(scene, findings)
        return Prices(currency=currency)
    stated = {it.regular_price for it in scene.offers if it.price == price} - {None}
    regular = None if at is None else former_beside(scene.amounts, at)
    regular = regular or (stated.pop() if len(stated) == 1 else None)
    return Prices(price, regular if regular and regular > price else None, currency)


def _range(scene: Scene, at: int | None, verdict: Verdict[Decimal]) -> str | None:
    """The "$5" of "From $5" is the price only while no source knows of a higher one."""
    highest = max((it.highest_price or it.price or 0 for it in scene.offers), default=0)
    if at is None:
        is_ranged = verdict.best and any(it.highest_price for it in scene.offers)
        return (
            f"{min(it.price or highest for it in scene.offers)} – {highest}" if is_ranged else None
        )
    shown = scene.amounts[at]
    words = shown.before.split()[-_FROM_WORDS:]
    is_lowest = any(is_just(Concept.FROM, " ".join(words[it:])) for it in range(len(words)))
    if is_lowest and highest > (shown.value or 0):
        return f"{shown.text} – {highest}"
    return range_at(scene.amounts, at)


def _report_unused(scene: Scene, findings: Findings) -> None:
    """With no price, name the sum that came nearest to being one."""
    own = (it for it in scene.amounts if scene.follows_name(it.position) and not it.part)
    for amount in islice((it for it in own if not scene.is_foreign(it.element)), 1):
        is_read = amount.value is not None
        reason = (
            "nothing shows that it is the price" if is_read else "nothing settles its decimal mark"
        )
        findings.withhold("price", reason, amount.text)


def _currency(scene: Scene, shown: ShownAmount | None, findings: Findings) -> str | None:
    """The mark beside the price outranks the metadata, which often has the shop's own currency."""
    stated = {code for it in scene.offers if (code := (it.currency or "").upper()) in users()}
    if shown and shown.mark:
        # A note such as "Prices in CAD" stands in for the metadata.
        notes = (node.text for node in scene.layout.nodes if len(node.text) <= _LONGEST_NOTE)
        stated = stated or set(_CODE.findall(" ".join(notes))) & users().keys()
        if not (shown_code := currency_of(scene.layout, shown, stated)):
            reason = f"nothing settles which currency {shown.mark!r} is"
            findings.withhold("currency", reason, shown.text)
        return shown_code
    if len(stated) > 1:
        findings.withhold("currency", "the page's metadata gives several", sorted(stated))
    return stated.pop() if len(stated) == 1 else None
