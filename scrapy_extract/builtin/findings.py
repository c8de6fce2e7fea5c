"""What a built-in strategy makes of a page."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from scrapy_extract.builtin.ranking import Verdict
from scrapy_extract.record import Reject, to_plain

_T = TypeVar("_T")


@dataclass
class Findings:
    """A page's records, and what is withheld from them. A page of another kind has neither."""

    records: list[dict[str, Any]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)

    def settled(self, name: str, verdict: Verdict[_T]) -> _T | None:
        """Return a field's value, or add a reject if it is in doubt or has a close rival."""
        if verdict.doubt:
            self.withhold(name, *verdict.doubt)
        elif verdict.best and verdict.rival:
            values = to_plain([verdict.best.value, verdict.rival.value])
            self.withhold(
                name, "the page gives two values, and nothing settles which holds", values
            )
        return verdict.value

    def withhold(self, name: str, reason: str, raw: Any) -> None:
        self.rejects.append(Reject("value", reason, raw, name))
