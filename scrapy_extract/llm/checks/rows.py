"""Checking that each record's values stand together, in one row or card of the page."""

from collections import defaultdict
from collections.abc import Iterator

from scrapy_extract.llm.checks.claims import Row, values_of
from scrapy_extract.llm.checks.placement import Placement
from scrapy_extract.llm.checks.row_checks import Strays
from scrapy_extract.llm.checks.visibility import StandingCheck
from scrapy_extract.llm.task import Task
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element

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
