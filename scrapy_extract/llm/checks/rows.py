"""Checking that each record's values stand together, in one row or card of the page."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.llm.checks.claims import Claim, Row, values_of
from scrapy_extract.llm.checks.groups import Groups
from scrapy_extract.llm.checks.placement import Placement
from scrapy_extract.llm.checks.visibility import StandingCheck
from scrapy_extract.llm.prompt import Task
from scrapy_extract.page.outline import Stretch
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.currencies import marks_of
from scrapy_extract.values.passage import amounts_of

#: The values of a field that show where it stands.
_SAMPLE = 20

_Placed = list[tuple[Claim, Element]]


class Strays:
    def __init__(self, placement: Placement, standing: StandingCheck) -> None:
        self._placement, self._boxes, self._standing = placement, placement.boxes, standing
        self._supports, self._outline = placement.supports, placement.outline

    def __iter__(self) -> Iterator[Claim]:
        by_field = defaultdict(list)
        for _, _, box, claims in self._placement.records:
            if box is not None and self._placement.is_list:
                for claim in claims:
                    by_field[claim.path].append((claim, box))
        for placed in by_field.values():
            absent = min((self._absent(placed, side) for side in self._boxes.sides), key=len)
            unshared = [claim for claim, box in absent if not self._is_shared(claim, box)]
            if unshared and not self._is_the_pages(placed):
                # A field may stand elsewhere: in the metadata, or in a table of columns.
                homes = [it for it in (self._rows, self._headings) if self._mostly_in(it, placed)]
                yield from (it for it in unshared if self._is_anothers(it, homes))

    def _absent(self, placed: _Placed, side: bool | None) -> _Placed:
        return [
            (claim, box)
            for claim, box in placed
            if self._supports(claim, self._placement.stretch(self._boxes.parts(box, side))) is False
        ]

    def _is_shared(self, claim: Claim, box: Element) -> bool:
        """Tell whether a value is its group's, or a currency that its row does not contradict."""
        if marks_of(str(claim.value)) and not self._placement.around(box).whole.quantities.marks:
            return True
        shared = [*self._groups.headings(box), *self._groups.cells(box)]
        return bool(self._supports(claim, self._placement.stretch(shared)))

    def _is_the_pages(self, placed: _Placed) -> bool:
        """Tell whether all records have one name or date, which the page gives for them all."""
        value = placed[0][0].value
        if amounts_of(value, None) or any(claim.value != value for claim, _ in placed):
            return False
        page, *parts = (
            it.whole.count(value) for it in (self._outline.all, self._rows, self._headings)
        )
        return page > sum(parts) or self._standing.metadata.holds(value)

    def _is_anothers(self, claim: Claim, homes: list[Stretch]) -> bool:
        places = [self._outline.all] if self._rows in homes else homes
        return any(self._supports(claim, it) for it in places)

    def _mostly_in(self, stretch: Stretch, placed: _Placed) -> bool:
        verdicts = [self._supports(claim, stretch) for claim, _ in placed[:_SAMPLE]]
        return verdicts.count(True) >= verdicts.count(False)

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self._boxes)

    @cached_property
    def _rows(self) -> Stretch:
        return self._outline.stretch(self._boxes.all_parts(self._boxes.all))

    @cached_property
    def _headings(self) -> Stretch:
        found = (it for box in self._boxes.all for it in self._groups.headings(box))
        return self._outline.stretch(dict.fromkeys(found))


_QUOTED_OF_A_ROW = 200


def check_rows(page: Page, placement: Placement) -> tuple[list[Row], list[Reject]]:
    """Return the records without values of other rows, and each as often as it stands."""
    kept, rejects = [], []
    standing = page.shared(StandingCheck)
    strays = set(Strays(placement, standing))
    is_subject = len(placement.records) == 1 and not placement.is_list and not placement.field
    given: dict[tuple[Element | None, str], list[Row]] = defaultdict(list)
    for row, key, box, claims in placement.records:
        whole, own = values_of(row), [it for it in claims if it in strays]
        if box is not None and len(own) > 1 and len(own) > placement.held(claims, box):
            rejects.append(placement.reject("its values stand in different rows", whole))
            continue
        faults = [it.withhold("it stands outside this record's row") for it in own]
        sound = [it for it in claims if it not in strays]
        faults += standing.check(sound, placement.around(box), is_subject=is_subject)
        repeats = sum(_says_no_more(row, it) for it in given[box, key]) if box is not None else 0
        if box is not None and repeats >= placement.boxes.of_key.get(key, {}).get(box, 1):
            rejects.append(placement.reject("the model gave this row twice", whole))
            continue
        given[box, key].append(row)
        kept.append(row)
        rejects += faults
    return kept, rejects


def check_inner_rows(task: Task, page: Page, record: Row) -> Iterator[Reject]:
    """Check the lists of objects in a page's one record, such as its reviews or ingredients."""
    for spec in task.specs:
        entries = record.get(spec.name)
        if spec.children and isinstance(entries, list) and len(entries) > 1:
            rows = [it for it in entries if isinstance(it, dict)]
            placement = Placement(task, page, rows, spec)
            record[spec.name], rejects = check_rows(page, placement)
            yield from rejects
            yield from unanswered(placement, placement.unanswered)


def unanswered(placement: Placement, boxes: list[Element]) -> Iterator[Reject]:
    for box in boxes:
        text = " ".join(placement.outline.texts(box))[:_QUOTED_OF_A_ROW]
        yield placement.reject("the model gave no record for this row", text)


def _says_no_more(row: Row, other: Row) -> bool:
    theirs = values_of(other)
    return all(value in (None, [], theirs.get(name)) for name, value in values_of(row).items())
