"""The values that a model took from another row, or another group, than their record's."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from scrapy_extract.llm.checks.claims import Claim
from scrapy_extract.llm.checks.groups import Groups
from scrapy_extract.llm.checks.placement import Placement
from scrapy_extract.llm.checks.visibility import StandingCheck
from scrapy_extract.page.outline import Stretch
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
