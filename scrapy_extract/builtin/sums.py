"""Whether a sum of money is a price, by its markup, its words and the sums beside it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from scrapy_extract.builtin.amounts import ShownAmount
from scrapy_extract.page.flags import Flags
from scrapy_extract.selectors.tree import signature
from scrapy_extract.values.amounts import NUMBER
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, phrases, without
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.numbers import Number, style_among

#: The texts within which two sums stand side by side, and within which nothing parts them.
_BESIDE, _NEXT = 5, 2
#: The words of a label such as "Our price", and those beyond which a sum is in a sentence.
_LABEL, _SENTENCE = 2, 4
#: The least share of its former price that a thing costs, and the least that is usual.
LEAST_SHARE, USUAL_SHARE = Decimal("0.05"), Decimal("0.3")
_HIGHEST_TAX = Decimal("1.3")
_OLD = Flags.STRUCK | Flags.FORMER

#: How far a word that only hints at a charge counts.
_HINTED = 0.25

_WORD = r"[^\W\d_]+"
# In any language, a count stands just before an instalment: "or 4 payments of", "12x de".
_INSTALMENT = re.compile(rf"(?:^| )\d\d? ?(?:([x×])(?: {_WORD})?|{_WORD}(?:[ -]{_WORD}){{0,3}})$")
#: What follows the price of a measure: "/ 100 g" or "per kg".
_RATE = re.compile(r"(/|[^\W\d_]+\b) ?(?:\d+ ?)?([^\W\d_]+)")
#: A surcharge or a reduction. A dash with a space after it rather ends a range.
_SIGNED = re.compile(r"(?:\+|\( ?[-−])$")


class Range(NamedTuple):
    text: str
    #: An end is None where it cannot be read for sure.
    low: Decimal | None
    high: Decimal | None

    def spans(self, prices: Iterable[Decimal]) -> bool:
        """Tell whether both ends are sure, and none of these prices is outside them."""
        low, high = self.low or 0, self.high or 0
        return 0 < low < high and all(low <= price <= high for price in prices)


def evidence_of(amounts: Sequence[ShownAmount], at: int) -> dict[str, float]:
    """Weigh one of a run of sums, by the names in ``weights.SUM``."""
    amount, beside = amounts[at], list(sums_beside(amounts, at))
    below = [it for it in beside if _is_lower(it, amount) and not _is_for_a_part(it)]
    lower, is_old = list(filter(_may_be_price, below)), below and Flags.FORMER in amount.part
    is_labelled = amount.says(Concept.PRICE, amount.label)
    words = _words_around(amount)
    evidence: dict[str, float] = {
        "called_price": is_labelled or amount.says(Concept.PRICE, amount.names),
        "stands_alone": not words,
        "beside_a_former_price": former_beside(amounts, at) is not None,
        "struck": Flags.STRUCK in amount.part,
        # With no lower price beside it, a "regular price" is the one to pay.
        "former": bool(is_old) or any(_is_former(amount, it) for it in lower),
        "untaxed": any(_lacks_the_tax(amount, it) for it in beside),
        "above_a_lower_price": bool(lower),
        "charge_or_saving": _as_charge(amount),
        "for_a_part": _is_for_a_part(amount),
        "conditional": _is_conditional(amount),
        "in_a_sentence": min(max(words - is_labelled * _LABEL - 1, 0) / _SENTENCE, 1),
        "other_label": _has_other_label(amount),
        "no_currency": not amount.mark,
    }
    if any(_lacks_the_tax(it, amount) for it in beside):
        # The words around it, and the lower sum beside it, are then about the tax.
        said = ("charge_or_saving", "in_a_sentence", "other_label", "above_a_lower_price")
        evidence |= dict.fromkeys(said, 0) | {"with_its_tax": 1, "stands_alone": 1}
    return evidence


def is_plain(evidence: Mapping[str, float]) -> bool:
    """Tell whether no unknown words stand around a sum."""
    return bool(evidence["called_price"]) or not evidence["in_a_sentence"]


def former_beside(amounts: Sequence[ShownAmount], at: int) -> Decimal | None:
    """Return the higher price that is struck out or called former, just beside this one."""
    amount, beside = amounts[at], list(sums_beside(amounts, at))

    def distance(one: ShownAmount, other: ShownAmount = amount) -> int:
        return abs(one.position - other.position)

    def is_its_former(higher: ShownAmount) -> bool:
        if not _is_lower(amount, higher) or higher.is_option != amount.is_option:
            return False
        if Flags.UNSEEN & higher.part & ~amount.part or _is_for_a_part(higher):
            return False
        # A former price belongs to the nearest price that holds.
        nearer = (other for other in beside if distance(higher, other) < distance(higher))
        rivals = (other for other in nearer if other.value != amount.value)
        if any(_is_lower(rival, higher) and _may_be_price(rival) for rival in rivals):
            return False
        return Flags.STRUCK in higher.part or _is_former(higher, amount)

    nearest = min(filter(is_its_former, beside), key=distance, default=None)
    return nearest.value if nearest else None


def reductions_beside(amounts: Sequence[ShownAmount], at: int) -> set[Decimal | None]:
    """Return the sums beside this one that could be it reduced, unless it is reduced already."""
    amount = amounts[at]
    return {
        it.value
        for it in (() if former_beside(amounts, at) else sums_beside(amounts, at))
        if _is_lower(it, amount, USUAL_SHARE) and (it.mark, it.part) == (amount.mark, amount.part)
        if not (
            it.is_option
            or it.says(Concept.FORMER, it.own_words)
            or range_at(amounts, amounts.index(it))
        )
    }


def range_at(amounts: Sequence[ShownAmount], at: int) -> Range | None:
    """Return the range of prices, if this sum is one end of one."""
    amount, language = amounts[at], amounts[at].layout.language
    dash = f"(?i:{'|'.join(['[-–—~〜]', *phrases(Concept.TO, language)])})"
    for low, high in pairwise(amounts[max(at - 1, 0) : at + 2]):
        is_near = high.position - low.position < _BESIDE
        is_joined = re.search(rf"(?:^|[\s\d]|{re.escape(low.mark)}){dash}$", high.before)
        if is_joined and is_near and _is_lower(low, high, 0):
            lowest = low.value if _as_charge(low) < 1 else None
            return Range(f"{low.text} – {high.text}", lowest, high.value)
    # A range may have its currency's mark at only one end.
    opening = "|".join(["^", "[(:]", *phrases(Concept.FROM, language)])
    lower = re.search(rf"(?i:{opening}) ?({NUMBER}) ?{dash}$", amount.before)
    if lower and amount.is_led_up_to:
        return Range(f"{lower[1]} – {amount.text}", _other_end(amount, lower[1]), amount.value)
    upper = re.match(rf"{dash} ?({NUMBER})(\)?$| \w)", amount.after)
    # Before a word, a whole number is rather a count, as in "$9 - 2 pack".
    if upper and amount.runs_on and not (upper[2][1:] and upper[1].isdecimal()):
        highest = None if upper[2][1:] else _other_end(amount, upper[1])
        return Range(f"{amount.text} – {upper[1]}", amount.value, highest)
    return None


def _other_end(amount: ShownAmount, numeral: str) -> Decimal | None:
    """Read a bare number that is written as a sum is. The "4" of "4 - $9.50" may be a size."""
    with suppress(UnreadableError):
        value = Number(numeral, amount.layout.language).read(style_among([amount.number]))
        return value if amount.value and value.same_quantum(amount.value) else None
    return None


def is_offered_below(lower: ShownAmount, higher: ShownAmount) -> bool:
    """Tell whether a label, such as "Your price:", offers a sum below another."""
    is_labelled = lower.label.endswith(":") and lower.says(Concept.PRICE, lower.label)
    if not is_labelled or lower.says((Concept.EXTRA, Concept.FORMER), lower.label):
        return False
    return _is_lower(lower, higher) and _may_be_price(lower) and not _lacks_the_tax(lower, higher)


def sums_beside(amounts: Sequence[ShownAmount], at: int) -> Iterator[ShownAmount]:
    own = amounts[at]
    for other in (*amounts[max(at - 2, 0) : at], *amounts[at + 1 : at + 3]):
        parent = own.box.getparent()
        are_siblings = parent is other.box.getparent() and parent is not None
        is_close = other.box is own.box or (
            are_siblings and not (own.part ^ other.part) & Flags.ASIDE
        )
        if is_close and abs(other.position - own.position) <= _BESIDE:
            yield other


def _is_lower(one: ShownAmount, other: ShownAmount, share: Decimal | int = LEAST_SHARE) -> bool:
    """Tell whether a sum is below another, and above this share of it."""
    is_comparable = one.mark == other.mark or not one.mark or not other.mark
    return is_comparable and (other.value or 0) * share < (one.value or 0) < (other.value or 0)


def _may_be_price(amount: ShownAmount) -> bool:
    if amount.is_option or amount.part & (Flags.STRUCK | Flags.UNSEEN):
        return False
    tests = (_is_for_a_part, _is_conditional, _has_other_label)
    is_untaxed = amount.says(Concept.UNTAXED, f"{amount.own_words} | {amount.after}")
    is_other = is_untaxed or any(test(amount) for test in tests)
    return not is_other and _as_charge(amount) <= _HINTED


def _is_former(higher: ShownAmount, lower: ShownAmount) -> bool:
    # After a sum, a bare "Compare" or "before tax" is about something else.
    caption = higher.caption if higher.says(Concept.PRICE, higher.caption) else ""
    is_called_so = higher.says(Concept.FORMER, f"{higher.label} | {caption} | {higher.own_names}")
    return (is_called_so or _are_a_pair(higher, lower)) and not _lacks_the_tax(lower, higher)


def _are_a_pair(higher: ShownAmount, lower: ShownAmount) -> bool:
    """Tell whether no word parts two prices, so that a style sheet likely strikes one out."""
    first, second = sorted((higher, lower), key=lambda it: it.position)
    between = second.before.replace(first.mark, "")
    has_words = first.runs_on or second.runs_on or re.search(r"[^\W\d]|-$", between)
    # A style sheet cannot tell like boxes apart, such as the options of a size or a table's cells.
    are_alike = signature(first.element)[:2] == signature(second.element)[:2]
    are_alike |= first.element.tag == second.element.tag == "td"
    distance = second.position - first.position
    # With no text known before it, the second stands under a heading or in a far box.
    are_apart = distance > (_NEXT if second.before else 0) or first.part != second.part
    is_other = first.is_option or _as_charge(higher) > _HINTED
    if has_words or are_alike or are_apart or is_other:
        return False
    return higher.mark == lower.mark and _is_lower(lower, higher, USUAL_SHARE)


def _lacks_the_tax(lower: ShownAmount, higher: ShownAmount) -> bool:
    """Tell whether two sums are one price without tax and with it. Either's words may say so."""
    low, high = lower.value or 0, higher.value or 0
    if not low < high <= low * _HIGHEST_TAX or (lower.part | higher.part) & _OLD:
        return False
    words = f"{higher.own_words} | {higher.caption}"
    if higher.says(Concept.FORMER, higher.label) or higher.says(Concept.UNTAXED, words):
        return False
    is_net = lower.says(Concept.UNTAXED, f"{lower.before} | {lower.after} | {lower.own_names}")
    return is_net or higher.says(Concept.TAXED, higher.own_words)


def _words_around(amount: ShownAmount) -> int:
    """Count the words that share a sum's own text."""
    before = amount.before if amount.is_led_up_to else ""
    after = amount.after if amount.runs_on else ""
    return sum(any(map(str.isalnum, word)) for word in f"{before} {after}".split())


def _has_other_label(amount: ShownAmount) -> bool:
    """Tell whether a sum has an unknown label. A price seldom has any."""
    label = amount.label
    is_known = is_just((Concept.PER, Concept.FROM), label, amount.layout.language)
    return label.endswith(":") and not is_known and not amount.says(Concept.PRICE, label)


def _as_charge(amount: ShownAmount) -> float:
    """Rate a sum as a charge or a saving. A label is surer than a class such as "has-discount"."""
    label = amount.label
    is_bracketed = amount.before.endswith("(") and not (amount.is_led_up_to or amount.runs_on)
    if is_bracketed or _SIGNED.search(label):
        return 1
    if amount.says(Concept.EXTRA, label):
        rest = without(Concept.EXTRA, label, ANY_LANGUAGE)
        if not amount.says(Concept.PRICE, rest):
            return 1 if amount.is_introduced else _HINTED
    if (word := re.match(r"\w+", amount.ending)) and amount.says(Concept.EXTRA, word[0]):
        return 1 - _HINTED
    if amount.says(Concept.EXTRA, amount.own_names):
        return _HINTED if amount.says(Concept.PRICE, amount.own_names) else 2 * _HINTED
    return 0


def _is_for_a_part(amount: ShownAmount) -> bool:
    """Tell whether a sum is an instalment, or the price of a measure or of several pieces."""
    if rate := _RATE.match(amount.after):
        is_rate = rate[1] == "/" or amount.says(Concept.RATE, rate[1])
        if is_rate and amount.says((Concept.MEASURE, Concept.RECURRING), rate[2]):
            return True
    # In a text of their own, a count and some words are as often a name, such as "2 green teas".
    count = _INSTALMENT.search(amount.before)
    if count and (amount.is_introduced if count[1] else amount.is_led_up_to):
        return True
    label = amount.label if amount.is_introduced else ""
    return amount.says(Concept.RECURRING, f"{label} | {amount.own_names}")


def _is_conditional(amount: ShownAmount) -> bool:
    return amount.says(Concept.CONDITIONAL, amount.own_words)
