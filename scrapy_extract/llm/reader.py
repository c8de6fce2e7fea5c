"""Reading a page's records with a model: ask for each chunk, merge, check, and ask for the rest."""

import asyncio
import json
from copy import deepcopy
from typing import Any

from scrapy_extract.context import Context
from scrapy_extract.errors import ExtractError, PageError
from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.claims import Values, claims_in, values_of, words_in
from scrapy_extract.llm.checks.placement import Placement
from scrapy_extract.llm.checks.rows import check_inner_rows, check_rows, reject_unanswered
from scrapy_extract.llm.checks.visibility import VisibilityCheck, recommended
from scrapy_extract.llm.faults import TooLongError
from scrapy_extract.llm.fields import QUOTE, from_json_schema
from scrapy_extract.llm.merge import Answer, merge_many, merge_one
from scrapy_extract.llm.model import Model
from scrapy_extract.llm.prompt import (
    BadReplyError,
    Prompt,
    Version1Prompt,
    check_types,
    parse_records,
)
from scrapy_extract.page.chunks import Chunk
from scrapy_extract.page.outline import Outline
from scrapy_extract.page.rows import Row
from scrapy_extract.record import Record, Reject, is_blank
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.values.passage import Passage

#: A model that rambles is cut at every size, so splitting must end.
_MAX_SPLITS = 5
#: Times that a model is asked for the rows that it left out, while it gives some of them.
_FURTHER_ROUNDS = 4
_REST = (
    "An earlier reply gave {count} records, whose rows are left out of this page. "
    "Give those of the rows that remain, if they are wanted too."
)

#: A chunk with its records, or with the reason that it has none.
_Outcome = tuple[Chunk, list[Values] | ExtractError]


class Reader:
    """Reads one page."""

    def __init__(self, model: Model, prompt: Prompt) -> None:
        self._model, self._prompt = model, _as_cached(model, prompt)
        self._task, self._page = prompt.task, prompt.page

    async def read(self) -> list[Record]:
        """Return the records. A failed chunk is reported; if all fail, the error is raised."""
        task, page = self._task, self._page
        outcomes = await _ask_all(self._model, self._prompt, self._prompt.chunks)
        failures = [(chunk, error) for chunk, error in outcomes if isinstance(error, ExtractError)]
        if failures and len(failures) == len(outcomes):
            raise failures[0][1]
        if failures:
            lost = {"spans": [[chunk.start, chunk.end] for chunk, _ in failures]}
            page.report([Reject("page", f"a part of the page failed: {failures[0][1]}", lost)])
        answers, rejects = self._grounded(self._prompt, outcomes)
        page.report(rejects)
        if task.many is None:
            answers = self._without_recommendations(answers)
        records = None if task.many else self._as_one(answers, rejects, has_failed=bool(failures))
        if records is None:
            records = await self._as_list(answers)
        if len(records) == 1:
            page.report(check_inner_rows(task, page, records[0]))
        return list(map(self._finished, records))

    @collection_paused()
    def _grounded(
        self, prompt: Prompt, outcomes: list[_Outcome]
    ) -> tuple[list[Answer], list[Reject]]:
        """Keep the answered chunks, each with the values that its text has."""
        task, answers, rejects = self._task, [], []
        title = Passage(prompt.title, self._page.origin)
        for chunk, records in outcomes:
            if isinstance(records, ExtractError):
                continue
            kept = []
            if records:
                # The title is a part only of a page's one record.
                text = prompt.evidence(f"{prompt.title}\n{chunk}" if task.many is False else chunk)
            for record in records:
                is_record, faults = task.grounding.check(record, task.specs, text, title)
                rejects += faults
                if is_record:
                    kept.append(record)
            answers.append((chunk, kept))
        return answers, rejects

    def _without_recommendations(self, answers: list[Answer]) -> list[Answer]:
        others = recommended(self._page, [record for _, own in answers for record in own])
        reason, gone = "the page only recommends it", set(map(id, others))
        self._page.report(Reject("record", reason, values_of(record)) for record in others)
        return [
            (chunk, [record for record in own if id(record) not in gone]) for chunk, own in answers
        ]

    def _as_one(
        self, answers: list[Answer], refused: list[Reject], *, has_failed: bool
    ) -> list[Values] | None:
        """Join the chunks' records. With ``many`` unset, return None if they are a list."""
        task, counts = self._task, [len(own) for _, own in answers]
        if task.many is None and (sum(counts) < 2 or max(counts) > 1):
            return None
        answers, rejects = deepcopy(answers), []
        visibility = VisibilityCheck(self._page, task.grounding)
        for record in (record for _, own in answers for record in own):
            claims = list(claims_in(record, task.specs))
            rejects += visibility.check(claims, self._page.shared(Outline).all, is_subject=True)
        records, conflicts = merge_one(self._prompt, answers, refused, has_failed=has_failed)
        if task.many is None and any(reject.kind == "record" for reject in conflicts):
            return None
        self._page.report(rejects + conflicts)
        return records

    async def _as_list(self, answers: list[Answer]) -> list[Values]:
        """Check each record against its row, once the model was asked for the rows it left out."""
        if not (records := merge_many(self._prompt, answers)):
            return []
        placement = await self._place(records)
        missing = self._missing(placement, answers)
        for _ in range(_FURTHER_ROUNDS):
            more = await self._rest(placement, missing, records) if missing else []
            wider = await self._place(records + more) if more else placement
            if len(wider.unanswered) >= len(placement.unanswered):
                break
            records = wider.in_page_order()
            placement = await self._place(records)
            missing = self._missing(placement, answers)
        records, rejects = await in_thread(check_rows, self._page, placement)
        self._page.report([*rejects, *reject_unanswered(placement, missing)])
        return records

    async def _place(self, records: list[Values]) -> Placement:
        # For thousands of rows this takes seconds, in which the crawl must go on.
        return await in_thread(Placement, self._task, self._page, records)

    def _missing(self, placement: Placement, answers: list[Answer]) -> list[Row]:
        """List the rows with no record that are in an answered chunk."""
        if not placement.unanswered:
            return []
        shown = self._prompt.evidence("\n".join(chunk for chunk, _ in answers))
        return [row for row in placement.unanswered if shown.count(_longest_text(placement, row))]

    async def _rest(
        self, placement: Placement, missing: list[Row], known: list[Values]
    ) -> list[Values]:
        """Ask for the page without the answered rows, so that its headings and headers remain."""
        answered = {element for row in placement.answered for element in row.elements}
        rest = placement.outline.page_without(answered)
        prompt = Prompt(self._task, rest, self._prompt.packer, _REST.format(count=len(known)))
        texts = [_longest_text(placement, row) for row in missing]
        chunks = [chunk for chunk in prompt.chunks if any(map(prompt.evidence(chunk).count, texts))]
        answers, rejects = self._grounded(prompt, await _ask_all(self._model, prompt, chunks))
        # A row that still has no record is reported as that.
        self._page.report(reject for reject in rejects if reject.kind == "value")
        given = list(map(values_of, known))
        return [record for record in merge_many(prompt, answers) if values_of(record) not in given]

    def _finished(self, given: Values) -> Record:
        """Make a record of the fields that were asked for, and report any others."""
        values, record = values_of(given), Record()
        for spec in self._task.specs:
            value = values.pop(spec.name, None)
            record[spec.name] = (value or []) if spec.many else value
        for name, value in values.items():
            if name != QUOTE.name and not is_blank(value):
                reason = "the model gave a field that was not asked for"
                self._page.report([Reject("value", reason, value, name)])
        record.words = words_in(given)
        return record


def _longest_text(placement: Placement, row: Row) -> str:
    return max(placement.texts(row), key=len, default="")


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
) -> list[_Outcome]:
    answers = await asyncio.gather(*(_ask(model, prompt, chunk, splits) for chunk in chunks))
    return [outcome for own in answers for outcome in own]


async def _ask(model: Model, prompt: Prompt, chunk: Chunk, splits: int) -> list[_Outcome]:
    """Ask for a chunk's records. A chunk that proves too long is asked for in halves."""
    specs, question = prompt.task.specs, prompt.question(chunk)

    def read(reply: str) -> list[Values]:
        return list(map(prompt.resolved, parse_records(reply, specs)))

    try:
        reply = await model.ask(question, lambda reply: check_types(read(reply), specs))
        return [(chunk, read(reply))]
    except BadReplyError as error:
        return [(chunk, PageError(f"the model's reply was not usable twice: {error}"))]
    except TooLongError as error:
        halves = prompt.packer.halves(prompt.view, chunk) if splits < _MAX_SPLITS else []
        if len(halves) < 2:
            return [(chunk, error)]
        outcomes = await _ask_all(model, prompt, halves, splits + 1)
        if error.lasts and all(isinstance(records, list) for _, records in outcomes):
            model.note_too_long(question)
        return outcomes
    except ExtractError as error:
        return [(chunk, error)]


async def settle_keys(model: Model, prompt: Prompt, context: Context) -> tuple[FieldSpec, ...]:
    """With only an instruction, let the first reply with records name the fields for good."""
    name = f"keys:{model.key(Version1Prompt(prompt).question(Chunk.of('', 0, 0)))}"
    async with context.run.lock(name):
        keys = context.run.recall(name) or context.store.get(name)
        for chunk in () if keys else prompt.chunks:
            records: list[Values] = []
            for _, answer in await _ask(model, prompt, chunk, 0):
                if isinstance(answer, ExtractError):
                    raise answer
                records += answer
            if any(records):
                keys = json.dumps(_shape_of(list(map(values_of, records))))
                context.run.remember(name, keys)
                context.store.put(name, keys)
                break
    return from_json_schema(json.loads(keys)) if keys else ()


def _shape_of(values: list[Any]) -> dict[str, Any]:
    """Describe values as a JSON Schema. Plain values stay untyped, as later pages may differ."""
    if lists := [value for value in values if isinstance(value, list)]:
        return {"type": "array", "items": _shape_of([entry for own in lists for entry in own])}
    objects = [value for value in values if isinstance(value, dict)]
    if names := dict.fromkeys(name for entry in objects for name in entry):
        shapes = {name: _shape_of([entry.get(name) for entry in objects]) for name in names}
        return {"properties": shapes}
    return {"type": "boolean"} if any(isinstance(value, bool) for value in values) else {}
