"""Rejecting the values that a model gives and the page does not have."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from math import isclose

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.claims import Claim, Values, claims_in, is_wordy, values_of
from scrapy_extract.llm.checks.flags import words_contradict
from scrapy_extract.llm.fields import QUOTE, is_about
from scrapy_extract.record import Reject, is_blank
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just
from scrapy_extract.values.money import marks_of
from scrapy_extract.values.passage import Passage, amounts_of
from scrapy_extract.values.scan import numbers_in
from scrapy_extract.values.types import value_type
from scrapy_extract.values.units import measures_in, units_in

_ON_EVERY_PAGE = (Concept.NAME, Concept.PRICE, Concept.SKU, Concept.GTIN, Concept.BRAND)
#: These are no value even where the page writes them, unlike "None" or "Unknown".
_NO_VALUE = re.compile(r"[nN] ?[/.] ?[aA]\.?|null|NULL|undefined|NaN|nan|[-–—?]+")
_LONGEST_PLACEHOLDER = 30
#: The words at a description's start that say what a field is, and not where it is.
_HEAD_WORDS = 3
#: A number up to this may be a score that the model gives. A larger one is an id or a count.
_HIGHEST_SCORE = 100

#: The most words that spell a number, as "half a dozen" does, and the largest such number.
_LONGEST_NUMERAL, _LARGEST_SPELLED = 3, 100
_ASKS_FOR_CENTS = re.compile(r"(?<![a-z])(?:cents?|minor|pence|pennies)(?![a-z])", re.IGNORECASE)
_NO_INCHES = re.compile(r"\bin\b|['\"]")
_CENTS = 100
#: Minutes in a second, an hour, a day and a week.
_TIME_UNITS = (1 / 60, 60, 24 * 60, 7 * 24 * 60)
#: A converted number may be off by this share, or by its rounding.
_TOLERANCE = 0.015


class GroundingCheck:
    """Tells copied fields from those that a model writes, and checks the copied ones."""

    def __init__(self, generated: Iterable[str] | None, instruction: str) -> None:
        self._generated = None if generated is None else set(generated)
        self._instruction = instruction
        #: For each written field, how many more of its values were on the page than were not.
        self._lead_of_copies: Counter[str] = Counter()

    def is_written(self, spec: FieldSpec, path: str) -> bool:
        """Tell whether a field is the model's own words or judgement."""
        if spec.kind in ("bool", "choice"):
            return True
        if self._generated is not None:
            return any(path == name or path.startswith(f"{name}.") for name in self._generated)
        if spec.kind in ("url", "date", "datetime") or is_about(spec.name, *_ON_EVERY_PAGE):
            return False
        is_described_so = spec.kind in (None, "text") and is_about(
            spec.description, Concept.WRITTEN
        )
        return is_about(spec.name, Concept.WRITTEN) or is_described_so

    def is_never_copied(self, spec: FieldSpec) -> bool:
        """Tell a summary from a category, which a model may write but a page often shows."""
        is_declared = self._generated is not None and spec.name in self._generated
        is_rarely_shown = self._lead_of_copies[spec.name] <= 0
        return is_declared or (self.is_written(spec, spec.name) and is_rarely_shown)

    def supports(self, claim: Claim, passage: Passage) -> bool | None:
        """Tell whether a text has a value, or return None for one that no text need have."""
        spec, value = claim.spec, claim.value
        if spec.kind in ("bool", "choice") or isinstance(value, bool):
            # A cell's words may come with those of its column's header.
            is_quoted = all(map(passage.holds, filter(None, claim.words.split(": "))))
            return is_quoted and not words_contradict(claim) if claim.words else None
        if self.is_written(spec, claim.path) and (self._generated or _may_be_written(claim)):
            return None
        is_held = passage.holds(value) or _holds_for_field(claim, passage)
        return is_held or _is_converted(claim, passage, self._instruction)

    def check(
        self, record: Values, specs: tuple[FieldSpec, ...], chunk: Passage, title: Passage
    ) -> tuple[bool, list[Reject]]:
        """Take what was invented out of a record, and tell whether the rest is still one."""
        given, claims = values_of(record), list(claims_in(record, specs))
        if not claims:
            asked = {spec.name for spec in (*specs, QUOTE)}
            is_empty = all(is_blank(given[name]) for name in given.keys() - asked)
            reason = "it has none of the fields that were asked for"
            return False, [] if is_empty else [Reject("record", reason, given)]
        rejects, found, invented, has_values = [], [], [], False
        for claim in claims:
            if _is_placeholder(claim, chunk):
                rejects.append(claim.reject("it stands for a missing value"))
                continue
            has_values, verdict = True, self.supports(claim, chunk)
            if verdict is None:
                self._lead_of_copies[claim.path] += 1 if chunk.holds(claim.value) else -1
            elif verdict:
                found.append(claim)
            # The title may give a value, but a record that only it supports is no chunk's own.
            elif not self.supports(claim, title):
                invented.append(claim)
        if found:
            # A number turns up somewhere by chance, so it cannot vouch for invented words.
            is_real = any(map(_is_telling, found)) or not any(map(_is_telling, invented))
        else:
            is_real = not invented and _is_real_though_written(record, specs, chunk)
        if has_values and not is_real:
            return False, [Reject("record", "the page does not hold this record", given)]
        return has_values, rejects + [claim.reject(_reason(claim)) for claim in invented]


def _is_real_though_written(record: Values, specs: tuple[FieldSpec, ...], chunk: Passage) -> bool:
    """Tell whether a record of written values quotes the page, or lacks nothing that pages give."""
    if quote := record.get(QUOTE.name):
        return chunk.holds(quote)
    usual = (spec.name for spec in specs if is_about(spec.name, *_ON_EVERY_PAGE))
    return not any(is_blank(record.get(name)) for name in usual)


def _may_be_written(claim: Claim) -> bool:
    """Tell whether a value could be a model's own, as a link, a code or a name could not."""
    value, spec = claim.value, claim.spec
    if isinstance(value, int | float | Decimal):
        return -_HIGHEST_SCORE <= value <= _HIGHEST_SCORE
    words = str(value).split()
    if all(map(str.istitle, words)) and len(words) > 1:
        # A proper name is no field's own words just because it is "who started the topic".
        head = " ".join([spec.name, *spec.description.split()[:_HEAD_WORDS]])
        return is_about(head, Concept.WRITTEN) and not is_about(spec.name, Concept.AUTHOR)
    return len(words) > 1 or value_type(value) not in ("url", "code")


def _holds_for_field(claim: Claim, passage: Passage) -> bool:
    """Find an id as a short number in a link, and a discount of 5 as "-$5"."""
    name, value = claim.spec.name, claim.value
    if is_about(name, Concept.NAME, Concept.SKU) and str(value).isdigit():
        return passage.links_to(value)
    negated = -value if isinstance(value, int | float) else f"-{value}"
    return is_about(name, Concept.EXTRA) and passage.holds(negated)


def _is_placeholder(claim: Claim, chunk: Passage) -> bool:
    text = claim.value.strip() if isinstance(claim.value, str) else ""
    if claim.spec.kind == "choice" or not 0 < len(text) <= _LONGEST_PLACEHOLDER:
        return False
    return bool(_NO_VALUE.fullmatch(text)) or (
        is_just(Concept.ABSENT, text, ANY_LANGUAGE)
        and text not in re.findall(rf"(?<!\w){re.escape(text)}(?!\w)", chunk.text)
    )


def _is_telling(claim: Claim) -> bool:
    return is_wordy(claim.value) and not marks_of(claim.value) and claim.spec.kind != "choice"


def _reason(claim: Claim) -> str:
    if claim.words:
        return f"the page does not bear it out with the words {claim.words!r}"
    reason = "the page does not hold this value"
    is_words = value_type(claim.value) in ("words", "prose") and _is_telling(claim)
    if is_words and not is_about(claim.spec.name, *_ON_EVERY_PAGE):
        return f"{reason}; if the model is to write this field, list it in 'generated'"
    return reason


def _is_converted(claim: Claim, page: Passage, instruction: str) -> bool:
    """Tell whether a value is the model's words for it, in another unit or form."""
    if claim.words and not page.holds(claim.words):
        return False
    words = Passage(claim.words, page.origin)
    if not (amounts := amounts_of(claim.value, page.origin.language)):
        return bool(claim.words) and _is_reworded(claim, f"{claim.spec.description}{instruction}")
    if claim.words and not re.search(r"\d", claim.words):
        return any(_is_spelled(claim, words, number) for number in amounts)
    asked = claim.spec.name + _NO_INCHES.sub(" ", f" {claim.spec.description} {instruction}")
    converted = list(_converted(words if claim.words else page, asked, is_quoted=bool(claim.words)))
    return any(_is_rounded(exact, number) for exact in converted for number in amounts)


def _converted(text: Passage, asked: str, *, is_quoted: bool) -> Iterator[float]:
    """Yield a text's numbers in the units that the user named."""
    for unit in units_in(asked, text.origin.language):
        yield from measures_in(text.text, text.origin.language, unit)
    if _ASKS_FOR_CENTS.search(asked):
        yield from (float(amount * _CENTS) for amount in text.quantities.money)
    for minutes in text.quantities.minutes if is_quoted else ():
        yield from (float(minutes) / unit for unit in _TIME_UNITS)


def _is_rounded(exact: float, number: Decimal) -> bool:
    is_near = isclose(exact, number, rel_tol=_TOLERANCE)
    return is_near or (bool(number) and float(number) in (round(exact, 1), round(exact, 2)))


def _is_spelled(claim: Claim, words: Passage, number: Decimal) -> bool:
    """Tell whether words without digits, such as "zwei", "$$" or "★★★☆☆", may be a number."""
    marks = claim.words.replace(" ", "")
    if not any(map(str.isalpha, marks)):
        return 0 <= number - marks.count(marks[0]) < 1
    if any(map(words.holds, range(_LARGEST_SPELLED))):
        # These words are understood, and say another number.
        return False
    is_short = len(claim.words.split()) <= _LONGEST_NUMERAL
    is_plain = number < 1 or number == number.to_integral_value()
    is_sum = is_about(claim.spec.name, Concept.PRICE)
    return is_short and is_plain and not is_sum and 0 <= number <= _LARGEST_SPELLED


def _is_reworded(claim: Claim, asked: str) -> bool:
    """Tell whether a text may be its words in another form or language."""
    text, name = str(claim.value), claim.spec.name
    is_exact = value_type(text) in ("url", "date", "code", "money") or marks_of(text) or "@" in text
    is_proper = is_about(name, Concept.BRAND, Concept.SKU, Concept.AUTHOR)
    # A title may be asked for in translation.
    is_proper |= is_about(name, Concept.NAME) and not is_about(asked, Concept.WRITTEN)
    return (
        bool(asked)
        and not is_exact
        and not is_proper
        and claim.words not in claim.holder.values()
        and numbers_in(text, None) <= numbers_in(claim.words, None)
    )
