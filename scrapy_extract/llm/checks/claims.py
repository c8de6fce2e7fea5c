"""The single values in a model's record, each of which is checked on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.fields import WORDS
from scrapy_extract.record import Reject, as_list, is_blank

#: A record as a model gives it, with the page's words for some of its values.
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
        """Take the value out of its record."""
        held = self.holder[self.spec.name]
        rest = [entry for entry in held if entry != self.value] if isinstance(held, list) else None
        self.holder[self.spec.name] = rest
        return Reject("value", reason, self.value, self.path)


def claims_in(record: Values, specs: tuple[FieldSpec, ...], prefix: str = "") -> Iterator[Claim]:
    for spec in specs:
        for entry in as_list(record.get(spec.name)):
            if isinstance(entry, dict):
                members = spec.children or tuple(FieldSpec(key) for key in entry if key != WORDS)
                yield from claims_in(entry, members, f"{prefix}{spec.name}.")
            elif not is_blank(entry):
                yield Claim(record, spec, prefix + spec.name, entry)


def words_in(record: Values) -> dict[str, str]:
    """Map fields to their words. Where no schema is enforced, a model may write just that."""
    given = record.get(WORDS)
    entries = (entry for entry in as_list(given) if isinstance(entry, dict))
    pairs = [(entry.get("field"), entry.get("words")) for entry in entries]
    pairs += given.items() if isinstance(given, dict) else ()
    texts = (pair for pair in pairs if all(isinstance(part, str) for part in pair))
    return {str(name): str(text).strip() for name, text in texts}


def values_of(held: Any) -> Any:
    """Copy a record without its words, and without the entries that were emptied."""
    if isinstance(held, dict):
        return {name: values_of(value) for name, value in held.items() if name != WORDS}
    if isinstance(held, list):
        return [entry for entry in map(values_of, held) if not is_blank(entry)]
    return held


def is_wordy(value: Any) -> bool:
    return isinstance(value, str) and sum(map(str.isalpha, value)) > 1
