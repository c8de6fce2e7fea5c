"""Reading a page's records with a model: ask for each chunk, merge, check, and ask for the rest."""

import asyncio
import json
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from scrapy_extract.context import Context
from scrapy_extract.errors import ExtractError
from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.claims import Values, claims_in, unasked_in, values_of, words_in
from scrapy_extract.llm.checks.placement import Placement
from scrapy_extract.llm.checks.rows import check_inner_rows, check_rows, reject_unanswered
from scrapy_extract.llm.checks.visibility import VisibilityCheck, recommended
from scrapy_extract.llm.client import TooLongError
from scrapy_extract.llm.merge import Answered, merge_many, merge_one
from scrapy_extract.llm.model import Model
from scrapy_extract.llm.prompt import BadReplyError, Prompt, Version1Prompt, parse_rows, type_fault
from scrapy_extract.llm.wanted import from_json_schema
from scrapy_extract.page.chunks import Chunk
from scrapy_extract.page.outline import Outline
from scrapy_extract.page.rows import Row
from scrapy_extract.record import Record, Reject
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.values.passage import Passage

# A model that rambles is cut at every size, so splitting must end.
_MAX_SPLITS = 5

Part = tuple[Chunk, list[Values] | ExtractError]


def _as_cached(model: Model, prompt: Prompt) -> Prompt:
    """Return the prompt of version 1 if the cache has the whole page only in those words."""
    if not model.has_old_replies():
        return prompt
    if prompt.chunks and model.cached(prompt.question(prompt.chunks[0])):
        return prompt
    old = Version1Prompt(prompt)
    is_cached = old.chunks and all(model.cached(old.question(chunk)) for chunk in old.chunks)
    return old if is_cached else prompt


async def _ask_all(
    model: Model, prompt: Prompt, chunks: list[Chunk], splits: int = 0
) -> list[Part]:
    answers = await asyncio.gather(*(_ask(model, prompt, chunk, splits) for chunk in chunks))
    return [part for answer in answers for part in answer]


async def _ask(model: Model, prompt: Prompt, chunk: Chunk, splits: int) -> list[Part]:
    specs, question = prompt.task.specs, prompt.question(chunk)

    def salvage(reply: str) -> list[Values]:
        return list(map(prompt.resolved, parse_rows(reply, specs)))

    def read(reply: str) -> list[Values]:
        rows = salvage(reply)
        if fault := type_fault(rows, specs):
            raise BadReplyError(fault)
        return rows

    try:
        return [(chunk, await model.ask(question, read, salvage))]
    except TooLongError as error:
        halves = prompt.packer.halves(prompt.view, chunk) if splits < _MAX_SPLITS else []
        if len(halves) < 2:
            return [(chunk, error)]
        parts = await _ask_all(model, prompt, halves, splits + 1)
        if error.lasts and all(isinstance(rows, list) for _, rows in parts):
            model.note_too_long(question)
        return parts
    except ExtractError as error:
        return [(chunk, error)]


async def settle_keys(model: Model, prompt: Prompt, context: Context) -> tuple[FieldSpec, ...]:
    """With only an instruction, let the first reply with records name the fields for good."""
    name = f"keys:{model.key(Version1Prompt(prompt).question(Chunk.of('', 0, 0)))}"
    async with context.run.lock(name):
        keys = context.run.recall(name) or context.store.get(name)
        for chunk in () if keys else prompt.chunks:
            rows: list[Values] = []
            for _, answer in await _ask(model, prompt, chunk, 0):
                if isinstance(answer, ExtractError):
                    raise answer
                rows += answer
            if any(rows):
                keys = json.dumps(_shape_of(list(map(values_of, rows))))
                context.run.remember(name, keys)
                context.store.put(name, keys)
                break
    return from_json_schema(json.loads(keys)) if keys else ()


def _shape_of(values: list[Any]) -> dict[str, Any]:
    """Describe values as a JSON Schema. Plain values stay untyped, as later pages may differ."""
    if lists := [value for value in values if isinstance(value, list)]:
        return {
            "type": "array",
            "items": _shape_of([entry for entries in lists for entry in entries]),
        }
    objects = [value for value in values if isinstance(value, dict)]
    if names := dict.fromkeys(name for entry in objects for name in entry):
        return {
            "properties": {
                name: _shape_of([entry.get(name) for entry in objects]) for name in names
            }
        }
    return {"type": "boolean"} if any(isinstance(value, bool) for value in values) else {}


#: Times that a model is asked for the rows that it left out, while it gives some of them.
_FURTHER_ROUNDS = 4
_REST = (
    "An earlier reply gave {count} records, whose rows are left out of this page. "
    "Give those of the rows that remain, if they are wanted too."
)


class Reader:
    """Reads one page."""

    def __init__(self, model: Model, prompt: Prompt) -> None:
        self._model, self._prompt = model, _as_cached(model, prompt)
        self._task, self._page = prompt.task, prompt.page

    async def read(self) -> list[Record]:
        """Return the rows. A failed chunk is reported; if all fail, the error is raised."""
        parts = await _ask_all(self._model, self._prompt, self._prompt.chunks)
        failures = [(chunk, error) for chunk, error in parts if isinstance(error, ExtractError)]
        if failures and len(failures) == len(parts):
            raise failures[0][1]
        if failures:
            lost = {"spans": [[chunk.start, chunk.end] for chunk, _ in failures]}
            self._page.report(
                [Reject("page", f"a part of the page failed: {failures[0][1]}", lost)]
            )
        answers, rejects = self._grounded(self._prompt, parts)
        self._page.report(rejects)
        if self._task.many is None:
            answers = self._without_recommendations(answers)
        rows = (
            None if self._task.many else self._as_one(answers, rejects, has_failed=bool(failures))
        )
        if rows is None:
            answered = [chunk for chunk, reply in parts if isinstance(reply, list)]
            rows = await self._as_list(merge_many(self._prompt, answers), answered)
        for row in rows if len(rows) == 1 else ():
            self._page.report(check_inner_rows(self._task, self._page, row))
        self._page.report(self._unasked(rows))
        return list(map(self._record, rows))

    def _grounded(self, prompt: Prompt, parts: list[Part]) -> tuple[list[Answered], list[Reject]]:
        answers, rejects = [], []
        title = Passage(prompt.title, self._page.origin)
        for chunk, rows in parts:
            # Only of a page's one record is the title a part.
            evidence = prompt.evidence(
                f"{prompt.title}\n{chunk}" if self._task.many is False else chunk
            )
            kept = []
            for row in rows if isinstance(rows, list) else ():
                is_record, faults = self._task.grounding.check(
                    row, self._task.specs, evidence, title
                )
                kept += [row] * is_record
                rejects += faults
            answers.append((chunk, kept))
        return answers, rejects

    def _without_recommendations(self, answers: list[Answered]) -> list[Answered]:
        others = recommended(self._page, [row for _, rows in answers for row in rows])
        self._page.report(
            Reject("record", "the page only recommends it", values_of(it)) for it in others
        )
        gone = set(map(id, others))
        return [(chunk, [it for it in rows if id(it) not in gone]) for chunk, rows in answers]

    def _as_one(
        self, answers: list[Answered], refused: list[Reject], *, has_failed: bool
    ) -> list[Values] | None:
        """Join the chunks' records. With ``many`` unset, give None unless they are parts of one."""
        counts = [len(rows) for _, rows in answers]
        if self._task.many is None and (sum(counts) < 2 or max(counts) > 1):
            return None
        answers, rejects = deepcopy(answers), []
        visibility = VisibilityCheck(self._page, self._task.grounding)
        for row in (row for _, rows in answers for row in rows):
            claims = list(claims_in(row, self._task.specs))
            rejects += visibility.check(claims, self._page.shared(Outline).all, is_subject=True)
        rows, conflicts = merge_one(self._prompt, answers, refused, has_failed=has_failed)
        if self._task.many is None and any(it.kind == "record" for it in conflicts):
            return None
        self._page.report(rejects + conflicts)
        return rows

    async def _as_list(self, rows: list[Values], chunks: list[Chunk]) -> list[Values]:
        """``chunks`` are those that were answered. The rows of the others fail with them."""
        if not rows:
            return []
        shown = self._prompt.evidence("\n".join(chunks))
        placement = await self._place(rows)
        for _ in range(_FURTHER_ROUNDS):
            missing = _missing(placement, shown)
            more = await self._rest(placement, missing, rows) if missing else []
            wider = await self._place(rows + more) if more else placement
            if len(wider.unanswered) >= len(placement.unanswered):
                break
            rows = wider.in_page_order()
            placement = await self._place(rows)
        rows, rejects = await in_thread(check_rows, self._page, placement)
        self._page.report([*rejects, *reject_unanswered(placement, _missing(placement, shown))])
        return rows

    async def _place(self, rows: list[Values]) -> Placement:
        # For thousands of rows this takes seconds, in which the crawl must go on.
        return await in_thread(Placement, self._task, self._page, rows)

    async def _rest(
        self, placement: Placement, missing: list[Row], known: list[Values]
    ) -> list[Values]:
        """Ask for the page without the answered rows, so that its headings and headers remain."""
        answered = {element for row in placement.answered for element in row.elements}
        rest = placement.outline.page_without(answered)
        prompt = Prompt(self._task, rest, self._prompt.packer, _REST.format(count=len(known)))
        texts = [_longest_text(placement, row) for row in missing]
        chunks = [it for it in prompt.chunks if any(map(prompt.evidence(it).count, texts))]
        answers, rejects = self._grounded(prompt, await _ask_all(self._model, prompt, chunks))
        # A row that still has no record is reported as that.
        self._page.report(it for it in rejects if it.kind == "value")
        given = list(map(values_of, known))
        return [row for row in merge_many(prompt, answers) if values_of(row) not in given]

    def _unasked(self, rows: list[Values]) -> Iterable[Reject]:
        asked = self._task.asked
        for row in rows:
            for name, value in unasked_in(row, asked).items():
                yield Reject("value", "the model gave a field that was not asked for", value, name)

    def _record(self, row: Values) -> Record:
        values = values_of(row)
        record = Record(
            {
                it.name: values.get(it.name) or [] if it.many else values.get(it.name)
                for it in self._task.specs
            }
        )
        record.words = words_in(row)
        return record


def _missing(placement: Placement, shown: Passage) -> list[Row]:
    """List the rows with no record that the model was shown."""
    return [row for row in placement.unanswered if shown.count(_longest_text(placement, row))]


def _longest_text(placement: Placement, row: Row) -> str:
    return max(placement.texts(row), key=len, default="")
