"""The ``llm`` strategy."""

from collections.abc import Awaitable, Container, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.grounding import GroundingCheck
from scrapy_extract.llm.fields import from_json_schema, from_names
from scrapy_extract.llm.model import Backlog, Model
from scrapy_extract.llm.prompt import Prompt, Task
from scrapy_extract.llm.reader import Reader, settle_keys
from scrapy_extract.llm.scheduler import input_tokens
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.record import Record
from scrapy_extract.runtime.blocking import wait_for
from scrapy_extract.runtime.files import parse_json, read_text
from scrapy_extract.settings import Config, as_bool, as_names, blaming
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.values.convert import apply_types
from scrapy_extract.values.passage import Passage

_T = TypeVar("_T")


class LLMStrategy(Strategy):
    """Asks an OpenAI-compatible model for records, and checks them against the page."""

    input = "compact"
    uses_model = True

    def __init__(
        self,
        *,
        fields: Iterable[str] | Mapping[str, str] | None = None,
        json_schema: Mapping[str, Any] | str | None = None,
        instruction: str = "",
        many: bool | None = True,
        generated: Iterable[str] | None = None,
        model: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        params: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        cache: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.override(
            llm_model=model,
            llm_base_url=base_url,
            llm_api_key=api_key,
            llm_params=params,
            llm_timeout=timeout,
            llm_cache=cache,
        )
        if fields and json_schema:
            raise ConfigError("give 'fields' or 'json_schema', not both")
        specs = self.specs
        if fields or json_schema:
            with blaming("fields" if fields else "json_schema"):
                if isinstance(json_schema, str):
                    json_schema = parse_json(read_text(json_schema), json_schema)
                asked = from_json_schema(json_schema) if json_schema else from_names(fields)
                specs = tuple(map(self._as_declared, asked))
        specs = tuple(spec for spec in specs if spec.name != self.url_field)
        with blaming("generated"):
            written = None if generated is None else as_names(generated)
            for name in written or ():
                if specs and name.partition(".")[0] not in (names := [spec.name for spec in specs]):
                    raise ConfigError(unknown("field", name, names))
        with blaming("many"):
            many = None if many is None else as_bool(many)
        instruction = str(instruction or "")
        self.task = Task(specs, instruction, many, self.input, GroundingCheck(written, instruction))
        if not specs and not instruction:
            raise ConfigError(
                "say what to extract, with 'item', 'fields', 'json_schema' or 'instruction'"
            )

    def _as_declared(self, spec: FieldSpec) -> FieldSpec:
        """Give an untyped field the type that the Item class declares for it."""
        declared = {own.name: own for own in self.specs}
        if declared and spec.name not in declared:
            raise ConfigError(f"the Item class lacks it: {unknown('field', spec.name, declared)}")
        if not declared or spec.kind:
            return spec
        own = declared[spec.name]
        return replace(own, description=spec.description or own.description)

    def open(self) -> None:
        super().open()
        self.model  # noqa: B018

    def run(self, page: PageSource) -> list[Record]:
        return wait_for(self.closed_after(self.arun(page)))

    async def closed_after(self, work: Awaitable[_T]) -> _T:
        """Await work outside a crawl, where nothing else would close the connections."""
        try:
            return await work
        finally:
            await self._disconnect()

    async def arun(self, page: PageSource) -> list[Record]:
        page = Page.of(page)
        with self.working():
            return self.finish(page, await self.read(page))

    async def read(self, page: Page, only: Container[str] | None = None) -> list[Record]:
        """Return the model's checked and typed rows, or ``only`` some fields of the page's one."""
        if not self.task.specs:
            specs = await settle_keys(self.model, self._prompt(self.task, page), self.context)
            self.task = replace(self.task, specs=specs)
        task = self.task
        if only is not None:
            specs = tuple(spec for spec in task.specs if spec.name in only)
            task = replace(task, many=False, specs=specs)
        rows = await Reader(self.model, self._prompt(task, page)).read() if task.specs else []
        page.report(apply_types(task.specs, rows, page.origin))
        return rows

    def evidence(self, page: Page) -> Passage:
        """Return all that the model is shown of a page."""
        prompt = self._prompt(self.task, page)
        return prompt.evidence(f"{prompt.title}\n{prompt.view}")

    def generated(self) -> list[str]:
        """List the fields that a model writes by their nature."""
        # A yes or no, or a choice, may well stand on the page, so learning it is tried.
        return [
            spec.name
            for spec in self.task.specs
            if spec.kind not in ("bool", "choice") and self.task.grounding.is_never_copied(spec)
        ]

    def working(self) -> AbstractContextManager[None]:
        return self.context.shared(Backlog).working()

    def _prompt(self, task: Task, page: Page) -> Prompt:
        return Prompt(task, page.narrow(self.scope), self.packer)

    def call_sizes(self, page: Page) -> list[int]:
        """Count the input tokens of each call that a page takes, without making one."""
        prompt = self._prompt(self.task, page)
        return [input_tokens(prompt.question(chunk), self.config) for chunk in prompt.chunks]

    def field_names(self) -> list[str]:
        return [spec.name for spec in self.task.specs]

    async def close(self) -> None:
        await self._disconnect()

    async def _disconnect(self) -> None:
        if "model" in vars(self):
            await self.model.close()

    @cached_property
    def config(self) -> Config:
        shared = self.context.config
        own = shared.override(**self._overrides)
        if own.llm_base_url.rstrip("/") == shared.llm_base_url.rstrip("/"):
            return own
        # A key and headers go only to the server that they were set for.
        return replace(
            own,
            llm_api_key=own.llm_api_key if self._overrides["llm_api_key"] else "",
            llm_headers={},
        )

    @cached_property
    def model(self) -> Model:
        return Model(self.context, self.config)
