"""Asking a model for the records of each chunk, and splitting those that prove too long."""

import asyncio
import json
from typing import Any

from scrapy_extract.context import Context
from scrapy_extract.errors import ExtractError
from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.briefing import Briefing
from scrapy_extract.llm.checks.claims import Row, values_of
from scrapy_extract.llm.client import TooLongError
from scrapy_extract.llm.first_briefing import FirstBriefing
from scrapy_extract.llm.json_schema import from_json_schema
from scrapy_extract.llm.model import Model
from scrapy_extract.llm.prompt import BadReplyError, parse_rows, type_fault
from scrapy_extract.page.chunks import Chunk

# A model that rambles is cut at every size, so splitting must end.
_MAX_SPLITS = 5

Part = tuple[Chunk, list[Row] | ExtractError]


def already_answered(model: Model, briefing: Briefing) -> Briefing:
    """Give the same page in the words of version 1, if the cache has all of it only in those."""
    if not model.has_cache or any(
        model.cached(briefing.question(it)) for it in briefing.chunks[:1]
    ):
        return briefing
    first = FirstBriefing(briefing)
    is_cached = first.chunks and all(model.cached(first.question(it)) for it in first.chunks)
    return first if is_cached else briefing


async def ask_all(
    model: Model, briefing: Briefing, chunks: list[Chunk], splits: int = 0
) -> list[Part]:
    answers = await asyncio.gather(*(_ask(model, briefing, chunk, splits) for chunk in chunks))
    return [part for answer in answers for part in answer]


async def _ask(model: Model, briefing: Briefing, chunk: Chunk, splits: int) -> list[Part]:
    specs, question = briefing.task.specs, briefing.question(chunk)

    def salvage(reply: str) -> list[Row]:
        return list(map(briefing.resolved, parse_rows(reply, specs)))

    def read(reply: str) -> list[Row]:
        rows = salvage(reply)
        if fault := type_fault(rows, specs):
            raise BadReplyError(fault)
        return rows

    try:
        return [(chunk, await model.ask(question, read, salvage))]
    except TooLongError as error:
        halves = briefing.packer.halves(briefing.view, chunk) if splits < _MAX_SPLITS else []
        if len(halves) < 2:
            return [(chunk, error)]
        parts = await ask_all(model, briefing, halves, splits + 1)
        if error.lasts and all(isinstance(rows, list) for _, rows in parts):
            model.note_too_long(question)
        return parts
    except ExtractError as error:
        return [(chunk, error)]


async def settle_keys(model: Model, briefing: Briefing, context: Context) -> tuple[FieldSpec, ...]:
    """With only an instruction, let the first reply with records name the fields for good."""
    name = f"keys:{model.key(FirstBriefing(briefing).question(Chunk.of('', 0, 0)))}"
    async with context.run.lock(name):
        keys = context.run.recall(name) or context.store.get(name)
        for chunk in () if keys else briefing.chunks:
            rows: list[Row] = []
            for _, answer in await _ask(model, briefing, chunk, 0):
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
