"""Checking that each record's values are together, in one row or card of the page."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.llm.checks.claims import Claim, Values, values_of
from scrapy_extract.llm.checks.placement import SAMPLE, Placement
from scrapy_extract.llm.checks.visibility import VisibilityCheck
from scrapy_extract.llm.prompt import Task
from scrapy_extract.page.outline import Excerpt
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import Row, RowGroup
from scrapy_extract.record import Reject, is_blank
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.money import marks_of
from scrapy_extract.values.passage import amounts_of

_QUOTED_OF_A_ROW = 200

#: The values of one field, each with its record's row.
_Column = list[tuple[Claim, Row]]


@collection_paused()
def check_rows(page: Page, placement: Placement) -> tuple[list[Values], list[Reject]]:
    """Return the records with only their own rows' values, each as often as the page has it."""
    kept, rejects = [], []
    visibility, group = VisibilityCheck(page, placement.task.grounding), placement.group
    misplaced = set(_Misplaced(placement, group, visibility)) if group else set()
    is_subject = len(placement.records) == 1 and not group and not placement.parent
    given: dict[tuple[Row | None, str], list[Values]] = defaultdict(list)
    for record in placement.records:
        values, row, whole = record.values, record.row, values_of(record.values)
        foreign = [claim for claim in record.claims if claim in misplaced]
        if row and len(foreign) > max(1, placement.held(record, row)):
            rejects.append(placement.reject("its values are in different rows", whole))
            continue
        faults = [claim.reject("it is outside this record's row") for claim in foreign]
        own = [claim for claim in record.claims if claim not in misplaced]
        faults += visibility.check(own, placement.excerpt(row), is_subject=is_subject)
        earlier = given[row, record.key]
        is_located = row if group else record.matches
        repeats = sum(_says_no_more(values, other) for other in earlier) if is_located else 0
        if faults and all(map(is_blank, values_of(values).values())):
            rejects.append(placement.reject(faults[0].reason, whole))
        elif repeats and repeats >= placement.times_given(record):
            rejects.append(placement.reject("the model gave this row twice", whole))
        else:
            earlier.append(values)
            kept.append(values)
            rejects += faults
    return kept, rejects


def check_inner_rows(task: Task, page: Page, record: Values) -> Iterator[Reject]:
    """Check the lists of objects in a page's one record, such as its reviews or ingredients."""
    for spec in task.specs:
        entries = record.get(spec.name)
        if spec.children and isinstance(entries, list) and len(entries) > 1:
            objects = [entry for entry in entries if isinstance(entry, dict)]
            placement = Placement(task, page, objects, spec)
            record[spec.name], rejects = check_rows(page, placement)
            yield from rejects
            yield from reject_unanswered(placement, placement.unanswered)


def reject_unanswered(placement: Placement, rows: list[Row]) -> Iterator[Reject]:
    for row in rows:
        text = " ".join(placement.texts(row))[:_QUOTED_OF_A_ROW]
        yield placement.reject("the model gave no record for this row", text)


def _says_no_more(record: Values, other: Values) -> bool:
    ours, theirs = values_of(record), values_of(other)
    return all(value in (None, [], theirs.get(name)) for name, value in ours.items())


class _Misplaced:
    """The values that a model took from another row, or from under another heading."""

    def __init__(self, placement: Placement, group: RowGroup, visibility: VisibilityCheck) -> None:
        self._placement, self._group, self._visibility = placement, group, visibility
        self._supports, self._outline = placement.supports, placement.outline
        self._shared: dict[tuple[Element, ...], Excerpt] = {}

    def __iter__(self) -> Iterator[Claim]:
        columns: dict[str, _Column] = defaultdict(list)
        for record in self._placement.records:
            if record.row:
                for claim in record.claims:
                    columns[claim.path].append((claim, record.row))
        for column in columns.values():
            absent = [claim for claim, row in column if self._is_absent(claim, row)]
            if absent and not self._is_the_pages(column) and (source := self._source_of(column)):
                yield from (claim for claim in absent if self._supports(claim, source))

    def _is_absent(self, claim: Claim, row: Row) -> bool:
        """Tell whether neither a row nor its headings have a value."""
        excerpt = self._placement.excerpt(row)
        if self._supports(claim, excerpt) is not False:
            return False
        # A currency holds for every row that names no other.
        if marks_of(str(claim.value)) and not excerpt.whole.quantities.marks:
            return False
        if (shared := tuple(self._group.shared(row))) not in self._shared:
            self._shared[shared] = Excerpt(self._outline.page, shared)
        return not self._supports(claim, self._shared[shared])

    def _is_the_pages(self, column: _Column) -> bool:
        """Tell whether all records have one name or date, which the page gives for them all."""
        value = column[0][0].value
        if amounts_of(value, None) or any(claim.value != value for claim, _ in column):
            return False
        in_list = self._rows.whole.count(value) + self._headings.whole.count(value)
        is_elsewhere = self._outline.all.whole.count(value) > in_list
        return is_elsewhere or self._visibility.metadata.holds(value)

    def _source_of(self, column: _Column) -> Excerpt | None:
        """Return where a wrong value of this field would be from.

        That is nowhere if most of its values are outside the list, as in the metadata.
        """
        for usual, source in ((self._rows, self._outline.all), (self._headings, self._headings)):
            verdicts = [self._supports(claim, usual) for claim, _ in column[:SAMPLE]]
            if verdicts.count(True) >= verdicts.count(False):
                return source
        return None

    @cached_property
    def _rows(self) -> Excerpt:
        replies = {reply for row in self._group.rows for reply in row.replies}
        outer = (row for row in self._group.rows if row.head not in replies)
        return Excerpt(self._outline.page, (part for row in outer for part in row.elements))

    @cached_property
    def _headings(self) -> Excerpt:
        found = (heading for row in self._group.rows for heading in self._group.headings(row))
        return Excerpt(self._outline.page, dict.fromkeys(found))
