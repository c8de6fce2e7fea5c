"""The price in each row of a list, with the former one beside it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from scrapy_extract.builtin.amounts import ShownAmount, amounts_in, currency_of, index_of
from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.listing.cells import Cell
from scrapy_extract.builtin.ranking import FAIR, HINT, LEAD, STRONG, Candidate, Ranker
from scrapy_extract.builtin.sums import SUM_WEIGHTS, evidence_of, former_beside, range_at
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.metadata import stated_currencies
from scrapy_extract.page.rows import Row
from scrapy_extract.values.lexicon import Concept, says

_WEIGHTS = {
    **SUM_WEIGHTS,
    "in_the_row": STRONG - HINT / 2,
    "first_price": FAIR,
    "other_header": -STRONG,
    "hidden": -STRONG,
}
_RANKER: Ranker[Decimal] = Ranker(_WEIGHTS, lead=2 * LEAD)
#: The texts by which a piece of a sum, such as its mark, may stand apart from the number.
_PIECES = 2


def prices_of(
    layout: Layout, cells: dict[Row, list[Cell]], findings: Findings
) -> dict[Row, dict[str, Any]]:
    amounts = amounts_in(layout, min(it.start for it in cells), max(it.end for it in cells))
    positions = [amount.position for amount in amounts]
    stated = stated_currencies(layout.page.stated) if amounts else set()
    found = {}
    for row in cells:
        own = amounts[bisect_left(positions, row.start) : bisect_left(positions, row.end)]
        if (at := _choose(own, cells[row], layout.flags(row.head), findings)) is None:
            continue
        price, former = own[at].value, former_beside(own, at)
        currency = currency_of(layout, own[at], stated)
        found[row] = {"price": price, "regular_price": former, "currency": currency}
        # With no code, the text still has to say which currency it is.
        for amount in (
            it for it in own if it.value in (price, former) and (currency or not it.mark)
        ):
            for cell in cells[row]:
                cell.is_typed |= _is_piece_of(amount, cell, currency or "")
    return found


def _choose(
    amounts: list[ShownAmount], cells: list[Cell], row_part: Flags, findings: Findings
) -> int | None:
    verdict = _RANKER.choose(_candidates(amounts, cells, row_part))
    if not verdict.best:
        for amount in [it for it in amounts if it.value is None][:1]:
            findings.withhold("price", "nothing settles its decimal mark", amount.text)
        return None
    at = index_of(amounts, verdict.best)
    if at is not None and (ends := range_at(amounts, at)):
        findings.withhold("price", "the row gives a range of prices", ends)
        return None
    return None if findings.settled("price", verdict) is None else at


def _candidates(
    amounts: Sequence[ShownAmount], cells: list[Cell], row_part: Flags
) -> Iterator[Candidate[Decimal]]:
    is_first = True
    for at, amount in enumerate(amounts):
        header = "".join(it.label for it in cells if it.start <= amount.position < it.end)
        evidence = evidence_of(amounts, at)
        evidence |= {
            "in_the_row": 1,
            "called_price": evidence["called_price"] or says(Concept.PRICE, header),
            "other_header": bool(header) and not says(Concept.PRICE, header),
            "hidden": bool(Flags.UNSEEN & amount.part & ~row_part),
        }
        is_named = evidence["stands_alone"] or evidence["called_price"]
        is_sound = is_named and _RANKER.against(evidence) > -FAIR
        if amount.value is not None and amount.value >= 0:
            evidence["first_price"] = is_first and is_sound
            yield Candidate(amount.value, evidence, amount.element)
        is_first &= not is_sound


def _is_piece_of(amount: ShownAmount, cell: Cell, currency: str) -> bool:
    rest = re.sub(r"[\s.,]", "", cell.text.replace(currency, "").replace(amount.mark, ""))
    is_near = cell.start - _PIECES <= amount.position < cell.end + _PIECES
    return is_near and rest in re.sub(r"[\s.,]", "", amount.text)
