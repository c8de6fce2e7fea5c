"""Finding the row or card of the page that each of a model's records was read from."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.boxes import Boxes, Guess, guesses_for
from scrapy_extract.llm.checks.claims import Claim, Row, claims_in, is_wordy
from scrapy_extract.llm.prompt import Task
from scrapy_extract.page.outline import Outline, Spot, Stretch
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element, text_of

#: Records on which a guess is tried, and guesses that are tried.
_SAMPLE, _GUESSES = 20, 8
#: Characters from which a text is on a page by no chance.
_SENTENCE = 30
#: As a key, against a text: numbers also turn up by chance.
_WORTH_OF_A_NUMBER = 0.5


class Placed(NamedTuple):
    row: Row
    key: str
    box: Element | None
    claims: list[Claim]


class Placement:
    """A reply's records, each in the box that has its key: a name, a code or a link."""

    def __init__(
        self, task: Task, page: Page, rows: list[Row], field: FieldSpec | None = None
    ) -> None:
        """With a ``field``, the rows are the entries of that list in the page's one record."""
        self._task, self._rows, self.field = task, rows, field
        self._specs, self._prefix = (
            (field.children, f"{field.name}.") if field else (task.specs, "")
        )
        self.outline = page.shared(Outline)
        self._claims = [list(claims_in(row, self._specs, self._prefix)) for row in rows]
        self._stretches: dict[tuple[Element, ...], Stretch] = {}
        self._keys, self._spots = self._best_keys()
        proposed = islice(guesses_for(self.outline, self._spots.values()), _GUESSES)
        guesses = [Boxes(self.outline, self._spots, it) for it in proposed]
        if len(self._spots) == 1:
            # One record shows no list, so its box must have all of it.
            guesses = [it for it in guesses if self._is_whole_in(it)]
        self.is_list = bool(guesses)
        whole_page = Guess(self.outline.paths[self.outline.root], 0)
        self.boxes = (
            max(guesses, key=self._fit) if guesses else Boxes(self.outline, self._spots, whole_page)
        )
        #: Each record's box, if it has one.
        self._places = list(self._assigned())
        self._place_the_keyless()
        self.records = list(map(Placed, rows, self._keys, self._places, self._claims))

    def _best_keys(self) -> tuple[list[str], dict[str, list[Spot]]]:
        """Pick the field that tells most records apart, and find its values on the page."""
        best: tuple[list[str], dict[str, list[Spot]]] = ([""] * len(self._rows), {})
        rank = (0.0, False)
        for spec in self._specs:
            if not self._task.grounding.is_written(spec, self._prefix + spec.name):
                values = [row.get(spec.name) for row in self._rows]
                keys = list(map(_as_key, values))
                spots = {
                    it: found for it in dict.fromkeys(keys) if (found := self.outline.find(it))
                }
                are_texts = any(isinstance(it, str) and not it.isdigit() for it in values)
                worth = len(spots) * (1 if are_texts else _WORTH_OF_A_NUMBER)
                own = (worth, any(is_wordy(it) and "://" not in it for it in spots))
                if own > rank:
                    best, rank = (keys, spots), own
        return best

    def _fit(self, boxes: Boxes) -> float:
        """Count the values that stand with their keys. A box with several keys counts less."""
        return sum(
            max(
                (
                    self._held(claims, boxes, box) / boxes.keyed[box]
                    for box in islice(boxes.of_key.get(key, ()), _SAMPLE)
                ),
                default=0,
            )
            for key, claims in islice(zip(self._keys, self._claims, strict=True), _SAMPLE)
        )

    def _is_whole_in(self, boxes: Boxes) -> bool:
        claims = next(
            it for key, it in zip(self._keys, self._claims, strict=True) if key in self._spots
        )
        on_page = self._on_page(claims)
        [own] = boxes.of_key.values()
        return on_page > 1 and any(
            self._held(claims, boxes, box) >= on_page for box in islice(own, _SAMPLE)
        )

    def _on_page(self, claims: list[Claim]) -> int:
        return sum(bool(self.supports(it, self.outline.all)) for it in claims)

    def held(self, claims: list[Claim], box: Element) -> int:
        """Count the values that a box has."""
        return self._held(claims, self.boxes, box)

    def _held(self, claims: list[Claim], boxes: Boxes, box: Element) -> int:
        stretches = [self.stretch(boxes.parts(box, side)) for side in boxes.sides]
        return sum(any(self.supports(claim, it) for it in stretches) for claim in claims)

    def _assigned(self) -> Iterator[Element | None]:
        """Of several boxes with its key, a record takes the first free one that has most of it."""
        used: Counter[Element] = Counter()
        for key, claims in zip(self._keys, self._claims, strict=True):
            times = self.boxes.of_key.get(key, {})
            free = [*islice((it for it in times if used[it] < times[it]), _SAMPLE)]
            tried = [*free, *islice((it for it in times if used[it] >= times[it]), _SAMPLE)]
            tried += self.boxes.mentions.get(key, [])[:_SAMPLE]
            box = max(tried, key=lambda it: self.held(claims, it), default=None)
            used.update([] if box is None else [box])
            yield box

    def _place_the_keyless(self) -> None:
        """A record without its key belongs in a free box that has most of its other values."""
        taken = set(self._places)
        free = dict.fromkeys(it for it in self.boxes.all if it not in taken) if self.is_list else {}
        for at, claims in enumerate(self._claims):
            if self._places[at] is None:
                held = {box: self.held(claims, box) for box in islice(free, _SAMPLE)}
                box = max(held, key=held.__getitem__, default=None)
                if box is not None and held[box] * 2 > self._on_page(claims):
                    self._places[at] = box
                    del free[box]

    def stretch(self, elements: list[Element]) -> Stretch:
        if (key := tuple(elements)) not in self._stretches:
            self._stretches[key] = self.outline.stretch(elements)
        return self._stretches[key]

    def supports(self, claim: Claim, stretch: Stretch) -> bool | None:
        verdict = self._task.grounding.supports(claim, stretch.whole)
        # A "summary" may well be copied, and then from the right row.
        is_long = verdict is None and len(str(claim.value)) >= _SENTENCE
        return stretch.whole.holds(claim.value) if is_long else verdict

    @property
    def answered(self) -> set[Element]:
        """The elements that the records were read from."""
        side = self.boxes.sides[0]
        boxes = (it for it in self._places if it is not None)
        return {it for box in boxes for it in self.boxes.parts(box, side)}

    @cached_property
    def unanswered(self) -> list[Element]:
        """The boxes that have no record. A carousel's copy of a card is not one of them."""
        if not self.is_list:
            return []
        placed = [box for box in self._places if box is not None]
        taken, headers = set(map(self._identity, placed)), set(map(_header_above, placed))
        return [
            box
            for box in self.boxes.all
            if self._identity(box) not in taken and _header_above(box) in headers
        ]

    def _identity(self, box: Element) -> object:
        if box.tag == "tr" or self.outline.is_data:
            return box
        return text_of(box), *(it.get("href") for it in box.iter("a"))

    def reject(self, reason: str, raw: Any) -> Reject:
        """Withhold a record, or an entry of a list."""
        return (
            Reject("value", reason, raw, self.field.name)
            if self.field
            else Reject("record", reason, raw)
        )

    def in_page_order(self) -> list[Row]:
        starts = [0]
        for box in self._places:
            starts.append(starts[-1] if box is None else self.outline.extents[box][0])
        return [
            self._rows[at] for at in sorted(range(len(self._rows)), key=lambda at: starts[at + 1])
        ]

    def around(self, box: Element | None) -> Stretch:
        return self.outline.all if box is None else self.stretch(self.boxes.all_parts([box]))


def _header_above(box: Element) -> str:
    """A table with another header is another list."""
    table = next(box.iterancestors("table"), None) if box.tag == "tr" else None
    return "" if table is None else text_of(next(table.iter("tr")))


def _as_key(value: Any) -> str:
    is_integer = isinstance(value, float) and value.is_integer()
    return (
        ""
        if value is None or isinstance(value, bool | list | dict)
        else str(int(value) if is_integer else value)
    )
