"""What the words and the names around one sum of money say of it."""

import re

from scrapy_extract.builtin.amounts import ShownAmount
from scrapy_extract.values.lexicon import Concept, is_just, says, without

#: How far a word that only hints at a charge counts.
HINTED = 0.25

# In any language, a count stands just before an instalment: "or 4 payments of", "12x de".
_INSTALMENT = re.compile(r"(?:^| )\d\d? ?(?:[x×](?: [^\W\d_]+)?|[^\W\d_]+(?:[ -][^\W\d_]+){0,3})$")
_RATE = re.compile(r"(?:/|(?:per|pro|par|por|al|за|je|an?)\b) ?(.{0,12})", re.IGNORECASE)
_MEASURE = re.compile(
    r"(?:\d+ ?)?(?:[kmc]?[gl]|кг|л|m[²23]?|м|oz|lbs?|fl|ft|sq|(?:kilo|lit|gram|ounce)\w*|count)\b",
    re.IGNORECASE,
)
#: A surcharge or a reduction. A dash with a space after it rather ends a range.
_SIGNED = re.compile(r"(?:\+|\( ?[-−])$")
_LABEL_WORDS = 4


def label_of(amount: ShownAmount) -> str:
    """The words after another number, in a text of its own, are about that number."""
    is_of_another = not amount.is_led_up_to and re.search(r"\d", amount.before)
    if is_of_another and not amount.before.endswith(":"):
        return ""
    return " ".join(amount.before.split()[-_LABEL_WORDS:])


def own_words(amount: ShownAmount) -> str:
    """The words that surely belong to a sum: its label, its own text and its boxes' names."""
    label = label_of(amount) if amount.is_led_up_to or amount.before.endswith(":") else ""
    return f"{label} | {_ending(amount)} | {amount.own_names}"


def _ending(amount: ShownAmount) -> str:
    """What follows a sum in its own text, up to the next number."""
    return re.split(r"[\d,;]", amount.after)[0] if amount.runs_on else ""


def words_around(amount: ShownAmount) -> int:
    texts = (amount.before * amount.is_led_up_to, amount.after * amount.runs_on)
    return sum(any(map(str.isalnum, word)) for text in texts for word in text.split())


def is_called_former(amount: ShownAmount) -> bool:
    return says(Concept.FORMER, f"{label_of(amount)} | {amount.own_names}")


def has_other_label(amount: ShownAmount) -> bool:
    """A price seldom has a label, so an unknown one, in any language, is likelier another sum's."""
    label = label_of(amount)
    is_known = any(is_just(it, label) for it in (Concept.PER, Concept.FROM))
    return label.endswith(":") and not is_known and not says(Concept.PRICE, label)


def as_charge(amount: ShownAmount) -> float:
    """Its own label is surer than a class, which may say that a price has tax or a discount."""
    label = label_of(amount)
    is_bracketed = amount.before.endswith("(") and not (amount.is_led_up_to or amount.runs_on)
    if is_bracketed or _SIGNED.search(label):
        return 1
    if says(Concept.EXTRA, label) and not says(Concept.PRICE, without(Concept.EXTRA, label)):
        return 1 if amount.is_led_up_to or label.endswith(":") else HINTED
    if (word := re.match(r"\w+", _ending(amount))) and says(Concept.EXTRA, word[0]):
        return 1 - HINTED
    if says(Concept.EXTRA, amount.own_names):
        return HINTED if says(Concept.PRICE, amount.own_names) else 2 * HINTED
    return 0


def is_for_a_part(amount: ShownAmount) -> bool:
    """Tell whether a sum is an instalment, or the price of a measure or of several pieces."""
    rate = _RATE.match(amount.after)
    if rate and (_MEASURE.match(rate[1]) or says(Concept.RECURRING, rate[1])):
        return True
    if amount.is_led_up_to and _INSTALMENT.search(amount.before):
        return True
    label = label_of(amount) if amount.is_led_up_to else ""
    return says(Concept.RECURRING, f"{label} | {amount.own_names}")


def is_conditional(amount: ShownAmount) -> bool:
    return says(Concept.CONDITIONAL, own_words(amount))
