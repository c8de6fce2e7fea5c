"""The ways to write that a number is below zero."""

import re
from typing import NamedTuple

from scrapy_extract.values import cldr, currencies
from scrapy_extract.values.amounts import Amount
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.locales import UnreadableError

#: The currency's mark stands in these patterns as this character.
_MARK = "¤"
# Neither "SKU-12" nor "Mug - $5" is negative.
_MINUS = re.compile(rf"(?:(?<![\w-])[-—](?:{_MARK} ?)?|^[-—] (?:{_MARK} ?)?|{_MARK} ?- ?)$")
_MARK_AT_END = re.compile(rf"[ (]*{_MARK}?[ (]*$")
_OPENED = re.compile(rf"(?:{_MARK} ?)?\( ?(?:{_MARK} ?)?")
_UNKNOWN_MARK = re.compile(r"-[^\s¤]{1,4} ?|\([A-Z][^\s¤]{0,2}\. ?")
_RATING = re.compile(r"[1-4][.,][0-9]{2}|5[.,]00")


class Sign(NamedTuple):
    #: None if the text alone does not tell.
    is_negative: bool | None
    #: Whether that rests on brackets which a count or a share may have too.
    is_doubtful: bool = False


def sign_of(amount: Amount, *, is_scaled: bool) -> Sign:
    _refuse_sign_in_words(amount)
    if not re.search("[-—(△▲▼▽▾↓<>≤±]", amount.before) and "-" not in amount.after:
        return Sign(is_negative=False)
    before = (
        _MARK.join(amount.before.rsplit(amount.leading, 1)) if amount.leading else amount.before
    )
    is_only_cents = re.fullmatch("[.,]..", amount.numeral) and (amount.leading or amount.trailing)
    if is_only_cents and before.endswith("-"):
        raise UnreadableError("its dash may be a minus, or stand for a zero")
    if _MINUS.search(before):
        return Sign(is_negative=True)
    if _OPENED.fullmatch(before):
        return _in_brackets(amount, is_scaled=is_scaled)
    if _UNKNOWN_MARK.fullmatch(before):
        raise UnreadableError("it may be a loss in a currency that is not known")
    symbol = _MARK_AT_END.sub("", before)[-1:]
    is_japanese = "ja" in cldr.lineage(amount.language) or "円" in amount.after
    if symbol in ("△", "▲") and is_japanese:
        return Sign(is_negative=True)
    if symbol in ("△", "▼", "▽", "▾", "↓"):
        raise UnreadableError("its arrow may or may not mean a loss")
    if symbol in ("<", ">", "≤", "±"):
        raise UnreadableError("it is a bound, and no exact number")
    if amount.after.replace(amount.trailing, "", 1).strip() != "-" or amount.after.endswith(" -"):
        return Sign(is_negative=False)
    # In Japan, a dash only closes a sum.
    if not amount.has_cents and not is_japanese:
        raise UnreadableError("the dash after it may or may not mean a loss")
    return Sign(is_negative=amount.has_cents)


def _refuse_sign_in_words(amount: Amount) -> None:
    word = re.search(r"(\w+) \W?$", amount.before)
    # Banks mark a debit with "DR".
    if (word and says(Concept.MINUS, word[1])) or amount.after.strip(" .") in ("DR", "Dr"):
        raise UnreadableError("its sign is written as a word")


def _in_brackets(amount: Amount, *, is_scaled: bool) -> Sign:
    """Accountants bracket a loss, but "(12)" is a count, "(4.75)" a rating and "(20%)" a share."""
    inside, closer, outside = (part.strip() for part in amount.after.partition(")"))
    is_sum = amount.leading or amount.trailing or is_scaled
    if inside not in ("", "%", amount.trailing) and not is_scaled:
        may_be_mark = amount.has_cents and currencies.codes_of(inside, amount.language)
        return Sign(is_negative=None, is_doubtful=True) if may_be_mark else Sign(is_negative=False)
    if is_sum or outside == "%":
        return Sign(is_negative=True)
    if outside:
        return Sign(is_negative=False)
    if inside or not closer or _RATING.fullmatch(amount.numeral):
        return Sign(is_negative=None, is_doubtful=True)
    return Sign(is_negative=amount.has_cents, is_doubtful=not amount.has_cents)
