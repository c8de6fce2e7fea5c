"""Finding the row or card of the page that each of a model's records was read from."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.claims import Claim, Values, claims_in, is_wordy
from scrapy_extract.llm.prompt import Task
from scrapy_extract.page.families import ALIKE, Families
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.outline import Excerpt, Outline, best_of
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import Row, RowFinder, RowGroup
from scrapy_extract.page.search import Occurrence
from scrapy_extract.page.separating import separating
from scrapy_extract.page.structure import similarity
from scrapy_extract.record import Reject
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import signature

#: The records, or the rows of one record, that are compared.
SAMPLE = 20
#: Characters from which a text is not on a page by chance.
_SENTENCE = 30
#: As a key, against a text: numbers also turn up by chance.
_WORTH_OF_A_NUMBER = 0.5


@dataclass
class Placed:
    values: Values
    claims: list[Claim]
    #: The value by which the record is found on the page: a name, a code or a link.
    key: str = ""
    matches: list[Occurrence] = field(default_factory=list)
    row: Row | None = None


class Placement:
    """A reply's records, each with the row that has its key."""

    @collection_paused()
    def __init__(
        self, task: Task, page: Page, records: list[Values], parent: FieldSpec | None = None
    ) -> None:
        """With a ``parent``, the records are the entries of that list in the page's one record."""
        self.task, self.parent = task, parent
        self._specs = parent.children if parent else task.specs
        self._prefix = f"{parent.name}." if parent else ""
        self._excerpts: dict[Row, Excerpt] = {}
        self._verdicts: dict[tuple[Claim, Excerpt], bool | None] = {}
        self.records = [
            Placed(values, list(claims_in(values, self._specs, self._prefix))) for values in records
        ]
        self.outline = page.shared(Outline)
        #: The page's rows, or None if the records are no list on it.
        self.group = self._find_group()
        if page.kind == "html" and self._has_loose_text():
            self.outline = self.outline.wrapped
            self.group = self._find_group()
        if self.group:
            self._place_by_key(self.group)
            self._place_the_rest()

    @property
    def _rows(self) -> list[Row]:
        return self.group.rows if self.group else []

    def _find_group(self) -> RowGroup | None:
        self._find_keys()
        keyed = list({record.key: record for record in self.records if record.matches}.values())
        places = [[match.element for match in best_of(record.matches)] for record in keyed]
        groups = separating(self.outline.page.shared(RowFinder), _widened(places))
        if len(keyed) == 1:
            headings = list(self.outline.page.root.iter("h1"))
            if len(headings) == 1 and not set(headings[0].iter()).isdisjoint(places[0]):
                # The record is the page's subject.
                return None
            # One record shows no list, so its row must have all of it.
            on_page = self.held(keyed[0], None)
            fitting = (group for group in groups if self._fit(group, keyed) >= on_page > 1)
            return next(fitting, None)
        # Of groups that fit as well, the one with the widest rows is taken.
        groups.sort(key=lambda group: len(list(group.heads[0].iterancestors())))
        return max(groups, key=lambda group: self._fit(group, keyed), default=None)

    def _find_keys(self) -> None:
        """Pick the field that tells most records apart, and find its values on the page."""
        best = (0.0, False)
        for spec in self._specs:
            values = [record.values.get(spec.name) for record in self.records]
            keys = list(map(_as_key, values))
            are_texts = any(isinstance(value, str) and not value.isdigit() for value in values)
            is_written = self.task.grounding.is_written(spec, self._prefix + spec.name)
            if is_written or _rank(set(keys), are_texts=are_texts) <= best:
                continue
            matches = {key: found for key in set(keys) if (found := self.outline.find(key))}
            if (rank := _rank(set(matches), are_texts=are_texts)) > best:
                best = rank
                for record, key in zip(self.records, keys, strict=True):
                    record.key, record.matches = key, matches.get(key, [])

    def _has_loose_text(self) -> bool:
        """Tell whether keys share one element, or the rows have text between their elements."""
        found = [record for record in self.records if record.matches]
        holders = {record.key: record.matches[0].element for record in found}
        tails = (element.tail or "" for row in self._rows for element in row.elements)
        return len(set(holders.values())) < len(holders) or any(map(str.strip, tails))

    def _fit(self, group: RowGroup, keyed: list[Placed]) -> float:
        """Count the values that are in their key's row. Records that share rows count less."""
        rows = [_rows_of(group, best_of(record.matches)) for record in keyed]
        held = sum(
            max((self.held(record, row) for row in own[:SAMPLE]), default=0)
            for record, own in zip(keyed[:SAMPLE], rows, strict=False)
        )
        return held * min(len({row for own in rows for row in own}) / len(keyed), 1)

    def _place_by_key(self, group: RowGroup) -> None:
        """Of several rows with its key, give a record the first free one that has most of it."""
        taken: set[Row | None] = set()
        rows_with: dict[str, list[Row]] = {}
        for record in self.records:
            if record.key not in rows_with:
                rows_with[record.key] = _rows_of(group, best_of(record.matches) + record.matches)
            rows = rows_with[record.key]
            tried = [*islice((row for row in rows if row not in taken), SAMPLE), *rows[:SAMPLE]]
            record.row = max(tried, key=lambda row: self.held(record, row), default=None)
            taken.add(record.row)

    def _place_the_rest(self) -> None:
        """Put each record whose key is in no row in a free one that has most of its values."""
        taken = {record.row for record in self.records}
        free = dict.fromkeys(row for row in self._rows if row not in taken)
        for record in (record for record in self.records if not record.row):
            held = {row: self.held(record, row) for row in islice(free, SAMPLE)}
            row = max(held, key=held.__getitem__, default=None)
            if row and held[row] * 2 > self.held(record, None):
                record.row = row
                del free[row]

    def times_given(self, record: Placed) -> int:
        """Count how often a record's row, or else the page, gives its key in the same way."""
        elements = [match.element for match in best_of(record.matches)]
        if self.group:
            elements = [box for box in elements if self.group.row_of(box) is record.row]
        return max(Counter(map(signature, elements)).values(), default=1)

    def excerpt(self, row: Row | None) -> Excerpt:
        """Return a row's text without that of its replies, or with no row the page's."""
        if row and row not in self._excerpts:
            self._excerpts[row] = Excerpt(self.outline.page, row.elements, row.replies)
        return self._excerpts[row] if row else self.outline.all

    def held(self, record: Placed, row: Row | None) -> int:
        """Count the values of a record that a row has, or with no row the page."""
        return sum(bool(self.supports(claim, self.excerpt(row))) for claim in record.claims)

    def supports(self, claim: Claim, excerpt: Excerpt) -> bool | None:
        """Tell whether an excerpt has a value, or return None for one that no text need have."""
        if (claim, excerpt) not in self._verdicts:
            verdict = self.task.grounding.supports(claim, excerpt.whole)
            # A "summary" may well be copied, and then from the right row.
            if verdict is None and len(str(claim.value)) >= _SENTENCE:
                verdict = excerpt.whole.holds(claim.value)
            self._verdicts[claim, excerpt] = verdict
        return self._verdicts[claim, excerpt]

    @cached_property
    def answered(self) -> set[Row]:
        return {record.row for record in self.records if record.row}

    @cached_property
    def unanswered(self) -> list[Row]:
        """The shown rows that have no record, and are built like one that has.

        A carousel's copy of a card is not one of them.
        """
        answered, index = self.answered, self.outline.page.index
        free = [row for row in self._rows if row not in answered]
        if not free:
            return []
        taken, headers = set(map(self._identity, answered)), set(map(_header_above, answered))
        build_of = self.outline.page.shared(Families).build
        builds = {build_of(row.head) for row in answered}
        return [
            row
            for row in free
            if self._identity(row) not in taken
            and _header_above(row) in headers
            and Flags.HIDDEN not in index.flags(row.head)
            and any(similarity(build_of(row.head), build) > ALIKE for build in builds)
        ]

    def _identity(self, row: Row) -> object:
        if row.head.tag == "tr" or self.outline.page.kind != "html":
            return row
        return *self.texts(row), *(link.get("href") for link in row.iter("a"))

    def texts(self, row: Row) -> list[str]:
        return self.outline.texts(row.elements)

    def reject(self, reason: str, raw: Any) -> Reject:
        """Make the reject of a record, or of an entry of a list."""
        if self.parent:
            return Reject("value", reason, raw, self.parent.name)
        return Reject("record", reason, raw)

    def in_page_order(self) -> list[Values]:
        """List the records by their rows. One without a row stays after the one before it."""
        after: dict[Row | None, list[Values]] = {row: [] for row in (None, *self._rows)}
        row = None
        for record in self.records:
            row = record.row or row
            after[row].append(record.values)
        return [values for own in after.values() for values in own]


def _rank(keys: set[str], *, are_texts: bool) -> tuple[float, bool]:
    """Rank a field by how many records its keys tell apart, and then by whether they are words."""
    worth = len(keys - {""}) * (1 if are_texts else _WORTH_OF_A_NUMBER)
    return worth, any(is_wordy(key) and "://" not in key for key in keys)


def _rows_of(group: RowGroup, matches: list[Occurrence]) -> list[Row]:
    rows = (group.row_of(match.element) for match in matches)
    return list(dict.fromkeys(filter(None, rows)))


def _widened(places: list[list[Element]]) -> list[list[Element]]:
    """Put their parents in place of the keys' elements, for as long as none then holds another."""
    inside = Counter(
        outer for own in places for element in own for outer in element.iterancestors()
    )
    while len(places) > 1:
        parents = [[next(element.iterancestors(), element) for element in own] for own in places]
        if any(inside[parent] != 1 for own in parents for parent in own):
            break
        places = parents
    return places


def _header_above(row: Row) -> str:
    """Return the first line of a row's table, as a table with another header is another list."""
    table = next(row.head.iterancestors("table"), None) if row.head.tag == "tr" else None
    return "" if table is None else text_of(next(table.iter("tr")))


def _as_key(value: Any) -> str:
    if value is None or isinstance(value, bool | list | dict):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
