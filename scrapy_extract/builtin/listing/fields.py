"""The price, the date and the picture in each row of a list."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import islice, takewhile
from typing import Any

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.amounts import ShownAmount, amounts_in, currency_of, index_of
from scrapy_extract.builtin.listing.cells import Cell, Column
from scrapy_extract.builtin.listing.names import says_title
from scrapy_extract.builtin.ranking import FAIR, LEAD, Candidate, Findings, Ranker, Verdict
from scrapy_extract.builtin.sums import evidence_of, former_beside, is_offered_below, range_at
from scrapy_extract.page.families import FEW, sample_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.metadata import stated_currencies
from scrapy_extract.page.pictures import sources_of
from scrapy_extract.page.rows import Row
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.dates import Date, shared_order
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.scan import Moment, day_of, moment_in, moments_in

_RANKER: Ranker[Decimal] = Ranker(weights.ROW_PRICE, lead=2 * LEAD)
#: The texts by which a piece of a sum, such as its mark, may stand apart from the number.
_PIECES = 2
_SEPARATORS = re.compile(r"[\s.,]")
_LONGEST_LINE, _LONGEST_DATE = 120, 40
_UNTIL = re.compile(r" [-–—] ")
#: What may be a sum or a name, as "TL300" may.
_CODE = re.compile(r"[A-Za-z]+\d+")
_NUMERIC_DATE = re.compile(r"\d[./-]\d\d?[./-]\d")


def prices_of(
    layout: Layout, cells: dict[Row, list[Cell]], findings: Findings
) -> dict[Row, dict[str, Any]]:
    amounts = amounts_in(layout, min(it.start for it in cells), max(it.end for it in cells))
    stated = stated_currencies(layout.page.stated) if amounts else set()
    found, marks = {}, Counter(amount.mark for amount in amounts)
    # Such a text is a sum only in a list that is priced in that currency.
    rare = {mark for mark, count in marks.items() if count * 2 <= len(cells)}
    amounts = [it for it in amounts if it.mark not in rare or not _is_code(it)]
    positions = [amount.position for amount in amounts]
    for row in cells:
        own = amounts[bisect_left(positions, row.start) : bisect_left(positions, row.end)]
        candidates = _prices(layout, own, row, cells[row])
        if not own or (at := _choose(own, _RANKER.choose(candidates), findings)) is None:
            continue
        price, former = own[at].value, former_beside(own, at)
        currency = currency_of(layout, own[at], stated)
        found[row] = {"price": price, "regular_price": former, "currency": currency}
        # With no code, the text still has to say which currency it is.
        for amount in own:
            if amount.value in (price, former) and (currency or not amount.mark):
                for cell in cells[row]:
                    cell.is_typed |= _is_piece_of(amount, cell, currency or "")
    return found


def _is_code(amount: ShownAmount) -> bool:
    text = amount.layout.nodes[amount.position].text
    return bool(_CODE.fullmatch(text)) and not amount.says(Concept.PRICE, amount.names)


def _choose(
    amounts: list[ShownAmount], verdict: Verdict[Decimal], findings: Findings
) -> int | None:
    """Return the place of the price among a row's amounts, or reject it with the reason."""
    if not verdict.best:
        for amount in [it for it in amounts if it.value is None][:1]:
            findings.withhold("price", "nothing settles its decimal mark", amount.text)
        return None
    at = index_of(amounts, verdict.best)
    if at is not None and (ends := range_at(amounts, at)):
        findings.withhold("price", "the row gives a range of prices", ends.text)
        return None
    # It may be "Your price:", or else "Used price:".
    lower = (it for it in amounts if at is not None and is_offered_below(it, amounts[at]))
    if rival := next(lower, None):
        verdict = replace(verdict, rival=Verdict.of(rival.value, rival.element).best)
    return None if findings.settled("price", verdict) is None else at


def _prices(
    layout: Layout, amounts: Sequence[ShownAmount], row: Row, cells: list[Cell]
) -> Iterator[Candidate[Decimal]]:
    is_first, language = True, layout.language
    for at, amount in enumerate(amounts):
        header = "".join(cell.label for cell in cells if cell.start <= amount.position < cell.end)
        evidence = evidence_of(amounts, at)
        evidence |= {
            "in_the_row": 1,
            "called_price": evidence["called_price"] or says(Concept.PRICE, header, language),
            "other_header": bool(header) and not says(Concept.PRICE, header, language),
            "hidden": _is_hidden_in(layout, row, amount.element),
        }
        is_named = evidence["stands_alone"] or evidence["called_price"]
        is_sound = is_named and _RANKER.against(evidence) > -FAIR
        if amount.value is not None and amount.value >= 0:
            evidence["first_price"] = is_first and is_sound
            yield Candidate(amount.value, evidence, amount.element)
        is_first &= not is_sound


def _is_hidden_in(layout: Layout, row: Row, element: Element) -> bool:
    """Tell whether an element stays hidden when its row is shown."""
    if not layout.flags(row.head) & Flags.UNSEEN:
        return bool(layout.flags(element) & Flags.UNSEEN)
    inner = takewhile(lambda box: box not in row.elements, up_to(element, row.head.getparent()))
    return any(layout.index.hides(box) for box in inner if box is not row.head.getparent())


def _is_piece_of(amount: ShownAmount, cell: Cell, currency: str) -> bool:
    if not cell.start - _PIECES <= amount.position < cell.end + _PIECES:
        return False
    rest = _SEPARATORS.sub("", cell.text.replace(currency, "").replace(amount.mark, ""))
    return rest in _SEPARATORS.sub("", amount.text)


def dates_of(layout: Layout, columns: dict[str, Column], rows: int) -> dict[Row, Moment]:
    """Read the first column that mostly holds dates. One of titles or of other days comes last."""

    def doubt(name: str) -> tuple[bool, ...]:
        cell = next(iter(columns[name].values()))
        is_of_another_day = _is_of_another_day(name, cell, layout.language)
        return says_title(name), is_of_another_day, not _stated_moment(layout, cell)

    for name in sorted((name for name in columns if len(columns[name]) * 3 >= rows), key=doubt):
        column = columns[name]
        order = _order(layout, column)
        if any(_read(layout, cell, order) for cell in sample_of(list(column.values()))[::3]):
            dates = {
                row: day for row, cell in column.items() if (day := _read(layout, cell, order))
            }
            if len(dates) * 2 > len(column):
                return _in_other_rows(layout, columns, column, order) | dates
    return {}


def _in_other_rows(
    layout: Layout, columns: dict[str, Column], usual: Column, order: str | None
) -> dict[Row, Moment]:
    """Read the one date of each row that is built otherwise, as a thread's first post may be."""
    found = defaultdict(set)
    for name, column in columns.items():
        for row, cell in column.items() if column.keys().isdisjoint(usual) else ():
            is_own = len(cell.text) <= _LONGEST_DATE and not _is_of_another_day(
                name, cell, layout.language
            )
            if is_own and (day := _read(layout, cell, order)):
                found[row].add(day)
    return {row: days.pop() for row, days in found.items() if len(days) == 1}


def _is_of_another_day(name: str, cell: Cell, language: str | None) -> bool:
    """Tell whether a label, such as "Joined:" in a post, names another day than the row's own."""
    # A term may be only an icon.
    is_labelled = (bool(cell.label) or cell.element.tag == "dd") and not (
        cell.is_column or cell.is_part
    )
    return says(Concept.UPDATED, name, language) or (
        is_labelled and not says(Concept.PUBLISHED, name, language) and "date" not in name
    )


def _order(layout: Layout, column: Column) -> str | None:
    """Return the order of day and month, if the dates that can be read only one way agree."""
    parsed = []
    for cell in (it for it in column.values() if _NUMERIC_DATE.search(it.text)):
        with suppress(UnreadableError):
            parsed.append(Date(cell.text, layout.language, with_time=False))
    orders = shared_order(parsed, year_may_lead=False)
    return orders.pop() if len(orders) == 1 else None


def _stated_moment(layout: Layout, cell: Cell) -> Moment | None:
    inner = (it for it in cell.element.iter("time") if cell.start <= layout.position(it) < cell.end)
    tags = (*inner, *islice(cell.element.iterancestors("time"), 1))
    return next(
        filter(None, (moment_in(it.get("datetime", ""), layout.language) for it in tags)), None
    )


def _read(layout: Layout, cell: Cell, order: str | None) -> Moment | None:
    stated, start = _stated_moment(layout, cell), _UNTIL.split(cell.text[:_LONGEST_LINE])[0]
    if stated and not isinstance(stated, datetime):
        # The text may add the hour at which it begins, and leave out the year.
        shown = (moment_in(it, layout.language, order) for it in (start, f"{stated.year} {start}"))
        return next((it for it in shown if it and day_of(it) == stated), stated)
    if stated:
        return stated
    if len(cell.text) > _LONGEST_LINE:
        return None
    written = [moment for moment, _ in moments_in(cell.text, layout.language, order)]
    return written[0] if len(written) == 1 else None


def images_of(layout: Layout, rows: Sequence[Row]) -> dict[Row, str]:
    """Return each row's own picture. One that many rows have is a badge or a placeholder."""
    sources = {row: [it for image in row.iter("img") for it in sources_of(image)] for row in rows}
    counts = Counter(source for own in sources.values() for source in set(own))
    found = {}
    for row, own in sources.items():
        rarest = min(own, key=counts.__getitem__, default="")
        is_own = counts[rarest] == 1 or counts[rarest] <= len(rows) * FEW
        if is_own and (url := layout.absolute(rarest)):
            found[row] = url
    return found
