"""The ``auto`` strategy."""

import logging
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

from scrapy.utils.asyncio import is_asyncio_available

from scrapy_extract.adaptive import stored
from scrapy_extract.adaptive.audits import Auditor, is_routine_audit
from scrapy_extract.adaptive.examples import Seeds
from scrapy_extract.adaptive.lifecycle import Tutor, as_one
from scrapy_extract.adaptive.registry import LabelledPage, Site, Template
from scrapy_extract.adaptive.unaided import Unaided
from scrapy_extract.blocking import in_thread
from scrapy_extract.context import Event
from scrapy_extract.errors import ConfigError, PageError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.structure import (
    Structure,
    is_block_page,
    site_of,
    structure_of,
    url_shape,
)
from scrapy_extract.llm.backlog import Backlog
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record
from scrapy_extract.serialize import to_plain
from scrapy_extract.settings import blaming
from scrapy_extract.strategies.llm import LLMStrategy

logger = logging.getLogger(__name__)


class AutoStrategy(LLMStrategy):
    """Learns selectors from a model's first answers, or from ``examples``, and keeps them right."""

    def __init__(
        self, *, examples: str | None = None, many: bool | None = None, **options: Any
    ) -> None:
        self._has_examples = bool(examples)
        super().__init__(many=many is None or many, **options)
        self._many = None if many is None else self.task.many
        self._seeds = None
        if examples:
            with blaming("examples"):
                self._seeds = seeds = Seeds(str(examples), self.task.specs, self._many, self.scope)
            named = tuple(
                FieldSpec(name, many=name in seeds.many_fields) for name in seeds.field_names
            )
            self.task = replace(self.task, specs=self.task.specs or named)
        self._sites: dict[str, Site] = {}
        #: For each template, the pages that are with the model or waiting for their turn.
        self._queued: Counter[str] = Counter()

    def open(self) -> None:
        self.uses_model = not self._seeds or bool(self.config.llm_model)
        if self.uses_model:
            super().open()
        elif self.context.spider and not is_asyncio_available():
            raise ConfigError("auto needs asyncio; remove TWISTED_REACTOR from the settings")

    async def arun(self, page: Page) -> list[Record]:
        page = page.narrow(self.scope)
        if self._seeds and not self.config.llm_model:
            batches = self._unaided.run(
                page, await self._seeds.schemas(self.context, self.name, page)
            )
        else:
            batches = [(page, await self._extract(page))]
        return [
            record
            for source, rows in batches
            for record in self.finish(source, map(self._in_order, rows))
        ]

    async def close(self) -> None:
        if self._seeds and self.context.spider:
            self._unaided.close()
        await super().close()

    async def _extract(self, page: Page) -> list[Any]:
        if not self.task.specs:
            with self.context.shared(Backlog).working():
                return await self._ask(page)
        site, structure = await self._site(page), structure_of(page)
        template = site.match(structure)
        is_due, judged_at = False, None
        if template:
            is_settled = template.status == "active" or template.barren_pages >= 2
            is_due = is_settled and is_routine_audit(
                self.context.run.add(f"pages:{site.group}/{template.name}", 1)
            )
            # While the model looks at one page of a template, no other passes on trust.
            if not is_due and not self._queued[template.name]:
                if (records := self._auditor.records(template, page, structure)) is not None:
                    return await self._completed(template, page, records)
                judged_at = template.revision
        with self.context.shared(Backlog).working():
            template = template or await site.match_or_add(structure)
            if not template or template.status == "model":
                return await self._ask(page)
            self._queued[template.name] += 1
            try:
                async with self.context.run.lock(f"{site.group}/{template.name}"):
                    template = site.refresh(template.name)
                    is_for_model = is_due or template.revision == judged_at
                    records = (
                        None if is_for_model else self._auditor.records(template, page, structure)
                    )
                    if records is None and template.status != "model":
                        return await self._consult(site, template, page, structure)
            finally:
                self._queued[template.name] -= 1
            return await (
                self._ask(page) if records is None else self._completed(template, page, records)
            )

    async def _ask(self, page: Page) -> list[dict[str, Any]]:
        if is_block_page(page):
            raise PageError("it looks like a block page")
        rows = await self.read(page)
        return as_one(rows) if self._many is None and len(self.chunks(page)) > 1 else rows

    async def _completed(self, template: Template, page: Page, records: list[Record]) -> list[Any]:
        """Add the fields that stay with the model."""
        if not template.written or not records:
            return records
        with self.context.shared(Backlog).working():
            # In a list, only the other fields would say which row a summary belongs to.
            if len(records) > 1:
                return await self._ask(page)
            for row in (await self.read(page, template.written, many=False))[:1]:
                records[0].update(row)
        return records

    async def _consult(
        self, site: Site, template: Template, page: Page, structure: Structure
    ) -> list[dict[str, Any]]:
        rows = await self._ask(page)
        if any(reject.kind == "page" for reject in page.rejects):
            return rows
        status, schema = template.status, template.schema
        if rows:
            others = [
                other.schema
                for other in site.templates.values()
                if other.schema and other.status == "active" and other is not template
            ]
            lesson = LabelledPage(page.view("html"), page.url, to_plain(rows), page.origin)
            await in_thread(self._tutor().teach, template, lesson, structure, others)
            if status == "learning" and template.status == "active":
                template.previous = template.previous or next(
                    (
                        other
                        for other in others
                        if url_shape(page.url) in other["profile"]["urls"]
                        and self._auditor.breaks_on(other, page)
                    ),
                    None,
                )
        else:
            template.barren |= structure
            template.barren_pages += 1
        is_new = template.status == "active" and (
            status == "learning" or _selectors(schema) != _selectors(template.schema)
        )
        if template.status == "active" or (not template.lessons and not template.schema):
            place = site.save(template)
            self.context.run.add(
                f"pages:{site.group}/{template.name}", int(is_new or template.barren_pages == 2)
            )
            if is_new:
                self._announce(template, page.url, place)
        elif template.status == "model":
            logger.warning(
                "Strategy %r could not learn pages like %s, so they stay with the model",
                self.name,
                page.url,
            )
        site.share(template)
        return rows

    def _announce(self, template: Template, url: str, place: str) -> None:
        assert template.schema
        old, new = _selectors(template.previous), _selectors(template.schema)
        changed = [
            name
            for name, keys in old.items()
            if keys != new.get(name, keys) and keys.get("selector") != []
        ]
        events = [
            Event(
                "learned",
                self.name,
                url,
                f"a schema for pages like {url}, at {place}",
                new=template.schema,
            )
        ]
        if changed and template.previous:
            events = [
                Event(
                    "drift",
                    self.name,
                    url,
                    f"the site has changed at {url}: the selectors of "
                    f"{', '.join(changed)} no longer fit",
                ),
                Event(
                    "repair",
                    self.name,
                    url,
                    f"new selectors, confirmed by the model, at {place}",
                    template.previous,
                    template.schema,
                ),
            ]
        for event in events:
            logger.info("Strategy %r, %s: %s", self.name, event.kind, event.message)
            self.context.announce(event)
        if template.written:
            logger.warning(
                "Strategy %r: these fields stay with the model, at a call a page, "
                "as no selector gives them: %s",
                self.name,
                ", ".join(template.written),
            )
        template.previous = None

    async def _site(self, page: Page) -> Site:
        name = site_of(page.url)
        seeds = await self._seeds.schemas(self.context, self.name, page) if self._seeds else {}
        if name not in self._sites:
            self._sites[name] = Site(
                self.context, stored.group_of(self.name, name), self.task.specs
            )
            self._sites[name].seed(seeds)
        return self._sites[name]

    def _tutor(self) -> Tutor:
        specs, grounding = self.task.specs, self.task.grounding
        # A yes or no, or a choice, may well stand on the page, so learning it is tried.
        written = (
            spec.name
            for spec in specs
            if spec.kind not in ("bool", "choice") and grounding.is_never_copied(spec)
        )
        return Tutor(specs, self._many, frozenset(written))

    def _in_order(self, row: dict[str, Any]) -> dict[str, Any]:
        """Give a row every declared field, whichever way it was extracted."""
        return {
            spec.name: row.get(spec.name, [] if spec.many else None) for spec in self.task.specs
        }

    def _require_a_task(self) -> None:
        if not self._has_examples:
            super()._require_a_task()

    @cached_property
    def _auditor(self) -> Auditor:
        return Auditor(self.task.specs)

    @cached_property
    def _unaided(self) -> Unaided:
        return Unaided(self.context, self.name, self.task.specs)


def _selectors(schema: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    if not schema:
        return {}
    return {"baseSelector": {"selector": schema["baseSelector"]}} | {
        entry["name"]: entry for entry in schema["fields"]
    }
