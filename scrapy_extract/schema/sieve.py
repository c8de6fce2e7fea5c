"""Which records and fields are delivered: ``where``, ``required`` and ``output``."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from scrapy_extract.record import Record, Reject, is_blank
from scrapy_extract.schema.expressions import compile_expression
from scrapy_extract.schema.fields import Field

_Row = TypeVar("_Row", bound=dict[str, Any])


class Sieve:
    def __init__(self, fields: Sequence[Field], where: str | None = None) -> None:
        self._where = compile_expression(where, None) if where else None
        self._tested = set(re.findall(r'\w+|(?<=")[^"]+(?=")', where or ""))
        self._required = [field for field in fields if field.is_required]
        self.helpers = {field.name for field in fields if not field.is_output}

    def __bool__(self) -> bool:
        return bool(self._where or self._required or self.helpers)

    def wants(self, row: Record, rejects: list[Reject]) -> bool:
        """Tell whether ``where`` is true of a record. One that it cannot judge is rejected."""
        if unread := sorted(row.withheld & self._tested):
            reason = f"'where' needs a value that was withheld: {', '.join(unread)}"
            rejects.append(Reject("record", reason, dict(row)))
            return False
        try:
            verdict = self._where(row) if self._where else True
        except (TypeError, ValueError, ArithmeticError) as error:
            rejects.append(Reject("record", f"'where' failed on it: {error}"[:200], dict(row)))
            return False
        # As in JMESPath, zero is true.
        return verdict is not False and verdict not in (None, "", [], {})

    def finished(self, row: _Row, rejects: list[Reject]) -> _Row | None:
        """Give a row without its helpers, or None and a reject if a required field is missing."""
        if missing := [it.path for it in self._required if is_blank(row.get(it.name))]:
            reason = f"a required field is missing: {', '.join(missing)}"
            holder = missing[0].rpartition(".")[0] or None
            rejects.append(Reject("value" if holder else "record", reason, dict(row), holder))
            return None
        for name in self.helpers:
            row.pop(name, None)
        return row
