"""The single values in a model's record, each of which is checked on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.wanted import WORDS
from scrapy_extract.record import Reject, as_list, is_blank

Values = dict[str, Any]


@dataclass(eq=False)
class Claim:
    #: The record, or the object inside it, that has the value.
    holder: Values
    spec: FieldSpec
    path: str
    value: Any

    @property
    def words(self) -> str:
        """The page's words for it, by the model's account."""
        return words_in(self.holder).get(self.spec.name, "")

    def reject(self, reason: str) -> Reject:
        held = self.holder[self.spec.name]
        rest = [it for it in held if it != self.value] if isinstance(held, list) else None
        self.holder[self.spec.name] = rest
        return Reject("value", reason, self.value, self.path)


def claims_in(row: Values, specs: tuple[FieldSpec, ...], prefix: str = "") -> Iterator[Claim]:
    for spec in specs:
        for entry in as_list(row.get(spec.name)):
            if isinstance(entry, dict):
                members = spec.children or tuple(FieldSpec(it) for it in entry if it != WORDS)
                yield from claims_in(entry, members, f"{prefix}{spec.name}.")
            elif not is_blank(entry):
                yield Claim(row, spec, prefix + spec.name, entry)


def words_in(row: Values) -> dict[str, str]:
    """Map fields to their words. Where no schema is enforced, a model may write just that."""
    given = row.get(WORDS)
    entries = (it for it in as_list(given) if isinstance(it, dict))
    pairs = [(it.get("field"), it.get("words")) for it in entries]
    pairs += given.items() if isinstance(given, dict) else ()
    return {
        name: text.strip()
        for name, text in pairs
        if isinstance(name, str) and isinstance(text, str)
    }


def values_of(held: Any) -> Any:
    """Copy a record without its words, and without the entries that were emptied."""
    if isinstance(held, dict):
        return {name: values_of(it) for name, it in held.items() if name != WORDS}
    if isinstance(held, list):
        return [it for it in map(values_of, held) if not is_blank(it)]
    return held


def unasked_in(row: Values, specs: tuple[FieldSpec, ...]) -> Values:
    """Give the values under other names than these fields'."""
    asked = {it.name for it in specs}
    return {
        name: it for name, it in values_of(row).items() if name not in asked and not is_blank(it)
    }


def is_wordy(value: Any) -> bool:
    return isinstance(value, str) and sum(map(str.isalpha, value)) > 1
