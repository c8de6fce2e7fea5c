"""The readers of the price to pay today, of the higher one beside it, and of their currency."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Decimal
from itertools import islice

from scrapy_extract.builtin import sums, weights
from scrapy_extract.builtin.amounts import ShownAmount, amounts_in, currency_of, index_of
from scrapy_extract.builtin.offers import Offer
from scrapy_extract.builtin.ranking import (
    ENOUGH,
    FAIR,
    HINT,
    LEAD,
    SURE,
    Candidate,
    Choice,
    Doubt,
    Part,
    Ranker,
    Verdict,
)
from scrapy_extract.builtin.region import Field, Region, Usual
from scrapy_extract.builtin.sums import Range
from scrapy_extract.builtin.titles import is_alike
from scrapy_extract.page.flags import Flags
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values.lexicon import Concept, is_just
from scrapy_extract.values.money import users

_RANKER: Ranker[Decimal] = Ranker(weights.MONEY, lead=2 * LEAD)
_NEAR_BUTTON, _FROM_WORDS = 15, 3
#: The texts above and below the title and the price that count as near them.
_ABOVE, _BELOW = 5, 40
#: The nearness to the title below which a sum is not the one that follows it.
_FAR = 0.2
_CODE = re.compile(r"\b[A-Z]{3}\b")
_LONGEST_NOTE = 80
#: The evidence that rules a sum out, even where the site's other pages have their price.
_NEVER_THE_PRICE = ("struck", "former", "conditional", "for_a_part", "of_another_variant")
#: The evidence that a lower sum is no reduction of the price.
_NO_REDUCTION = ("untaxed", "hidden", "among_options", "in_another_section")
_SUBHEADINGS = ("h2", "h3", "h4")


def shown_amounts(region: Region) -> list[ShownAmount]:
    """List the region's sums of money. Get it with ``region.shared``."""
    amounts = amounts_in(region.layout, region.start, region.end)
    prices = {offer.price for offer in region.offers}
    for amount in amounts:
        # The metadata settles a "1.299" that the page leaves open, and what only looks like cents.
        if amount.value is None:
            readings = set(amount.number.readings.values())
            # A source that writes it in the same way settles nothing.
            readings &= {it.price for it in region.offers if it.other_reading not in readings}
        elif amount.is_joined and amount.value not in prices:
            readings = {amount.value.to_integral_value(ROUND_DOWN)}
        else:
            continue
        amount.value = max(readings & prices, default=amount.value)
    return amounts


def place_of(region: Region, price: Verdict[Decimal]) -> int | None:
    """Return the place of the likeliest price among the region's sums, if the page shows it."""
    return index_of(region.shared(shown_amounts), price.best) if price.best else None


@dataclass(frozen=True)
class Money(Field):
    """The price to pay today, from the sums that the page shows and the offers that it states."""

    #: The field for the high end of a range. Only with that is the low end given.
    up_to: str | None = None

    def read(self, region: Region) -> Verdict[Decimal]:
        choices = _RANKER.rank([*region.shared(_shown), *_stated(region)])
        if not (verdict := _RANKER.settle(choices)).best:
            return replace(verdict, doubt=_nearest_miss(region))
        if not (ends := _range(region, verdict)):
            # Where only a linked style sheet strikes the former price out, it looks like any other.
            at = None if verdict.best.evidence.get("stated") else place_of(region, verdict)
            lower = () if at is None else sums.reductions_beside(region.shared(shown_amounts), at)
            rivals = [it for it in choices if it.value in lower and it.against > -FAIR - HINT]
            rivals += _stated_above_tiers(region, verdict)
            places = tuple(element for _, element in _lower_sums(region, verdict.best))
            return replace(verdict, rival=next(iter(rivals), verdict.rival), lower=places)
        likeliest = (choice.value for choice in (verdict.best, verdict.rival) if choice)
        part = Part(ends.low, self.up_to) if self.up_to and ends.spans(likeliest) else None
        doubt = Doubt("the page gives a range of prices", ends.text)
        return replace(verdict, doubt=doubt, part=part)

    def reconciled(self, region: Region, own: Verdict[Decimal], usual: Usual) -> Verdict[Decimal]:
        """A lower sum where the site's other pages have none may be a sale, and so is a rival."""
        verdict = super().reconciled(region, own, usual)
        for value, element in _lower_sums(region, verdict.choice) if verdict.choice else ():
            if usual.is_new(element):
                return replace(verdict, rival=Verdict.of(value, element).best)
        return verdict

    def choice_at(self, region: Region, usual: Usual) -> Choice[Decimal] | None:
        holds = region.layout.holds
        choices = _RANKER.rank(
            own
            for own in region.shared(_shown)
            if own.value == usual.value and own.element is not None and _may_be_paid(own)
            if holds(usual.element, own.element) or holds(own.element, usual.element)
        )
        # Where all is as on other pages, what else speaks against a sum is a misreading.
        sound = (own for own in choices if usual.is_sure or own.against > -SURE)
        return next((own for own in sound if not _range(region, Verdict(own))), None)

    def better(
        self, region: Region, own: Choice[Decimal], known: Choice[Decimal], usual: Usual
    ) -> Choice[Decimal] | None:
        """Only the lower of two prices may hold, as the higher may be the one before a sale."""
        lower = min(own, known, key=lambda choice: choice.value)
        if any(offer.price == lower.value for offer in region.offers):
            return lower
        if lower is own:
            is_marked = own.evidence.get("called_price") or own.evidence.get(
                "beside_a_former_price"
            )
            is_sale = is_marked and own.element is not None and usual.is_new(own.element)
            return own if is_sale or not usual.is_sure else None
        amounts = region.shared(shown_amounts)
        at = index_of(amounts, known)
        beside = () if at is None else sums.sums_beside(amounts, at)
        return known if any(amount.element is own.element for amount in beside) else None


class HighestPrice(Field):
    """The high end of the range whose low end is in the field "price"."""

    def read(self, region: Region) -> Verdict[Decimal]:
        price = region.verdict("price")
        ends = _range(region, price) if price.part else None
        return Verdict.of(ends.high if ends else None)


class FormerPrice(Field):
    """The higher price beside the one in the field "price"."""

    def read(self, region: Region) -> Verdict[Decimal]:
        price = region.verdict("price")
        if not price.value:
            return Verdict()
        at = place_of(region, price)
        former = None if at is None else sums.former_beside(region.shared(shown_amounts), at)
        stated = {offer.regular_price for offer in region.offers if offer.price == price.value}
        stated.discard(None)
        former = former or (stated.pop() if len(stated) == 1 else None)
        return Verdict.of(former if former and former > price.value else None)


class Currency(Field):
    """The ISO code of the price in the field "price".

    The mark beside the price outranks the metadata, which often has the shop's own currency.
    """

    def read(self, region: Region) -> Verdict[str]:
        at = place_of(region, region.verdict("price"))
        shown = None if at is None else region.shared(shown_amounts)[at]
        stated = {(offer.currency or "").upper() for offer in region.offers} & users().keys()
        if shown and shown.mark:
            if code := currency_of(region.layout, shown, stated or _codes_in_notes(region)):
                return Verdict.of(code)
            reason = f"nothing settles which currency {shown.mark!r} is"
            return Verdict(doubt=Doubt(reason, shown.text))
        if len(stated) > 1:
            return Verdict(doubt=Doubt("the page's metadata gives several", sorted(stated)))
        return Verdict.of(next(iter(stated), None))


def _codes_in_notes(region: Region) -> set[str]:
    """Return the codes in notes such as "Prices in CAD", which stand in for the metadata."""
    notes = (node.text for node in region.layout.nodes if len(node.text) <= _LONGEST_NOTE)
    return set(_CODE.findall(" ".join(notes))) & users().keys()


def _picked(region: Region) -> list[Offer]:
    """List what each source says of the variant that the page's address picks, if it does."""
    return [it.terms[0] for it in region.statements if it.picks_an_offer]


def _shown(region: Region) -> list[Candidate[Decimal]]:
    amounts, layout = region.shared(shown_amounts), region.layout
    stated = {offer.price for offer in region.offers}
    picked = {offer.price for offer in _picked(region)} - {None}
    others = {it.price for own in region.statements for it in own.offers if picked} - picked
    found, is_first = [], True
    for at, amount in enumerate(amounts):
        if not amount.value or amount.value < 0 or region.is_foreign(amount.element):
            continue
        evidence = region.place(amount.element, amount.position) | sums.evidence_of(amounts, at)
        distances = (abs(layout.position(button) - amount.position) for button in region.buttons)
        evidence |= {
            "among_options": amount.is_option
            and not any(layout.holds(button, amount.element) for button in region.buttons),
            "near_the_button": max(
                (_NEAR_BUTTON / (_NEAR_BUTTON + d) for d in distances), default=0
            ),
            "in_another_section": _is_in_another_section(region, amount),
            "of_another_variant": amount.value in others,
        }
        is_near = region.follows_title(amount.position) and evidence["near_the_title"] > _FAR
        if is_first and is_near and sums.is_plain(evidence) and _RANKER.against(evidence) > -FAIR:
            evidence["first_price"], is_first = 1, False
        # A hidden copy says nothing against the value itself.
        if not evidence["hidden"] or evidence["struck"] or amount.value not in stated:
            found.append(Candidate(amount.value, evidence, amount.element))
    return found


def former_sums(region: Region) -> set[int]:
    """Return the positions of the texts whose only sums are prices that no longer hold."""
    amounts = region.shared(shown_amounts)
    current = (it for at, it in enumerate(amounts) if not sums.evidence_of(amounts, at)["former"])
    return {amount.position for amount in amounts} - {amount.position for amount in current}


def _stated_above_tiers(region: Region, price: Verdict[Decimal]) -> list[Choice[Decimal]]:
    """List the stated prices above the likeliest, if that is one of several lower ones.

    Metadata often misses a sale, but a sale has one price, where members' ranks have several.
    """
    stated, best = {offer.price for offer in region.offers}, price.best.value if price.best else 0
    if best in stated or not any(other < best for other in _other_prices(price)):
        return []
    return [own for own in price.others if own.value in stated and own.value > best]


def _may_be_paid(own: Candidate[Decimal]) -> bool:
    is_charge = own.evidence["charge_or_saving"] > 1 / 2
    return not is_charge and not any(map(own.evidence.get, _NEVER_THE_PRICE))


def _lower_sums(region: Region, price: Choice[Decimal]) -> Iterator[tuple[Decimal, Element]]:
    """Yield the subject's own sums below its price that nothing shows to be another thing."""
    amounts = region.shared(shown_amounts)
    at = index_of(amounts, price)
    mark, former = ("", None) if at is None else (amounts[at].mark, sums.former_beside(amounts, at))
    for own in region.shared(_shown):
        is_other = own.value + price.value == former or any(map(own.evidence.get, _NO_REDUCTION))
        is_plain = sums.is_plain(own.evidence)
        # Running text has many sums, and beside a marked sale it tells of earlier prices.
        least = sums.LEAST_SHARE if is_plain else 1 if former else sums.USUAL_SHARE
        if is_other or not _may_be_paid(own) or not price.value * least < own.value < price.value:
            continue
        amount = next(it for it in amounts if (it.element, it.value) == (own.element, own.value))
        is_comparable = amount.mark == mark or not (amount.mark and mark)
        is_former = amount.says(Concept.FORMER, amount.own_words)
        if is_comparable and not is_former and _is_in_reach(region, amount, price):
            yield own.value, amount.element


def _is_in_reach(region: Region, amount: ShownAmount, price: Choice[Decimal]) -> bool:
    """Tell whether a sum is near the title and the price, or follows in the box around theirs."""
    layout = region.layout
    anchors = [it for it in (region.heading, price.element) if it is not None] or [layout.root]
    *_, box = islice(up_to(common_ancestor(anchors), None), 2)
    positions = list(map(layout.position, anchors))
    end = max(max(positions) + _BELOW, layout.index.extents[box][1])
    is_menu = Flags.NAVIGATION in region.flags(amount.element)
    return min(positions) - _ABOVE <= amount.position < end and not is_menu


def _is_in_another_section(region: Region, amount: ShownAmount) -> bool:
    """Tell whether a sum is in a small box with a heading and a link or button of its own."""
    layout, anchors = region.layout, (region.heading, *region.buttons[:1])
    for box in up_to(amount.element, amount.box):
        if any(it is not None and layout.holds(box, it) for it in anchors):
            break
        holder, _, text = layout.nodes[layout.position(box)]
        is_headed = any(it.tag in _SUBHEADINGS for it in up_to(holder, box))
        if is_headed and layout.position(box) < amount.position and not region.is_foreign(holder):
            is_about_it = amount.says(Concept.PRICE, text) or is_alike(text, region.title)
            if not is_about_it and next(box.iter("a", "button"), None) is not None:
                return True
    return False


def _stated(region: Region) -> Iterator[Candidate[Decimal]]:
    for offer in [it for it in _picked(region) if it.price] or region.offers:
        for price in filter(None, (offer.price, offer.other_reading, offer.highest_price)):
            yield Candidate(price, {"stated": 1})


def _range(region: Region, price: Verdict[Decimal]) -> Range | None:
    """Return the range that the likeliest price is one end of, if it is.

    The "$5" of "From $5" is the price only while the page neither states nor shows a higher one.
    """
    if _picked(region):
        return None
    amounts, stated = region.shared(shown_amounts), _stated_range(region)
    if (at := place_of(region, price)) is None:
        return stated
    amount, ends = amounts[at], sums.range_at(amounts, at)
    words = amount.before.split()[-_FROM_WORDS:]
    endings = (" ".join(words[start:]) for start in range(len(words)))
    is_lowest = any(is_just(Concept.FROM, ending, region.language) for ending in endings)
    if ends or not is_lowest:
        return ends
    known = [offer.highest_price or offer.price or 0 for offer in region.offers]
    if (highest := max([*known, *_other_prices(price)], default=0)) <= (amount.value or 0):
        return None
    # Offers that start elsewhere may be stale, or in another currency.
    high = stated.high if stated and stated.low == amount.value else None
    return Range(f"{amount.text} – {highest}", amount.value, high)


def _other_prices(price: Verdict[Decimal]) -> list[Decimal]:
    """List the sums that would each be the price, were the likeliest not there."""
    return [own.value for own in price.others if own.score >= ENOUGH and own.element is not None]


def _stated_range(region: Region) -> Range | None:
    """Return the range that the sources state, or that their variants span."""
    spans = set()
    for statement in region.statements:
        offers = statement.terms
        prices = [it for offer in offers for it in (offer.price, offer.highest_price) if it]
        prices += [Decimal(0) for offer in offers if offer.highest_price and not offer.price]
        if any(offer.highest_price for offer in offers) or (statement.has_variants and prices):
            is_sure = len({offer.currency for offer in offers}) == 1
            is_sure &= not any(offer.other_reading for offer in offers)
            spans.add((min(prices), max(prices), is_sure))
    if not any(low < high for low, high, _ in spans):
        return None
    low, high, is_sure = min(spans)
    return Range(f"{low} – {high}", low, high if is_sure and len(spans) == 1 else None)


def _nearest_miss(region: Region) -> Doubt | None:
    """With no price, name the sum that came nearest to being one."""
    for amount in region.shared(shown_amounts):
        is_own = region.follows_title(amount.position) and not region.is_foreign(amount.element)
        if is_own and not region.flags(amount.element) & Flags.NOT_CONTENT:
            if amount.value is None:
                return Doubt("nothing settles its decimal mark", amount.text)
            return Doubt("nothing shows that it is the price", amount.text)
    return None
