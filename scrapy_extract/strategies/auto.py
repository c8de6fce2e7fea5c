"""The ``auto`` strategy, and the schemas that its ``examples`` teach."""

from collections.abc import Mapping
from functools import cached_property, partial
from itertools import count
from typing import Any

from scrapy.utils.asyncio import is_asyncio_available

from scrapy_extract.context import Context, Event
from scrapy_extract.drift.by_model import FrozenLabeller, ModelLabeller
from scrapy_extract.drift.controller import Controller
from scrapy_extract.drift.labellers import Labeller, ProfileLabeller
from scrapy_extract.drift.registry import FROM_EXAMPLES, Site
from scrapy_extract.errors import ConfigError, FatalError, LearningError, PageError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.example_files import read_examples_file
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.learn import learn
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.page.structure import (
    SAME_TEMPLATE,
    similarity,
    site_of,
    structure_of,
    url_shape,
)
from scrapy_extract.record import Record, digest
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.schema import stored
from scrapy_extract.settings import as_bool, blaming
from scrapy_extract.strategies.builtin import BuiltInStrategy, ListStrategy
from scrapy_extract.strategies.llm import LLMStrategy
from scrapy_extract.strategies.options import as_labels
from scrapy_extract.strategies.things import ItemStrategy

logger = get_logger(__name__)

_NO_MODEL = "Strategy %r uses no model, as none is set. It finds these by their names and types: %s"

_Schemas = dict[str, dict[str, Any]]


class AutoStrategy(LLMStrategy):
    """Learns selectors from a model's first answers, or from ``examples``, and keeps them right.

    With neither, it finds the fields by their names and types.
    """

    #: Without this, the model reads every page.
    learns = True

    def __init__(
        self,
        *,
        examples: str | None = None,
        many: bool | None = None,
        frozen: bool = False,
        labels: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        names_fields = self.item or any(map(options.get, ("item", "fields", "json_schema")))
        if examples and not names_fields:
            with blaming("examples"):
                options["json_schema"] = _Examples(str(examples), (), None, None).json_schema()
        super().__init__(many=many, **options)
        specs, many = self.task.specs, self.task.many
        with blaming("examples"):
            self._examples = _Examples(str(examples), specs, many, self.scope) if examples else None
        with blaming("frozen"):
            self.frozen = as_bool(frozen)
            if self.frozen and not specs:
                raise ConfigError("it needs 'item', 'fields', 'json_schema' or 'examples'")
        self._labels = as_labels(labels, self.field_names())
        self._sites: dict[str, Site] = {}
        self._is_by_names: dict[str, bool] = {}
        self._seeded: dict[str, object] = {}

    @cached_property
    def by_names(self) -> BuiltInStrategy | None:
        """With no model, what finds the fields that no example gives."""
        task, examples = self.task, self._examples
        taught = examples.json_schema()["properties"] if examples else {}
        specs = tuple(spec for spec in task.specs if spec.name not in taught)
        if self.config.llm_model or task.instruction or not specs:
            return None
        # A page's own values are not those of a row, even where its list has only one.
        if examples and (task.many or examples.has_lists):
            return None
        labels = {name: own for name, own in self._labels.items() if name not in taught}
        options: dict[str, Any] = {"item": self.item, "scope": self.scope, "labels": labels}
        strategy: BuiltInStrategy
        if task.many:
            strategy = ListStrategy([spec.name for spec in specs], frozen=self.frozen, **options)
        else:
            strategy = ItemStrategy(specs, every_page=bool(examples), frozen=self.frozen, **options)
        strategy.name, strategy.context = self.name, self.context
        strategy.url_field = self.url_field
        return strategy

    def open(self) -> None:
        if self.by_names:
            self.by_names.open()
        if self.by_names and not self.has_model:
            logger.info(_NO_MODEL, self.name, ", ".join(self.by_names.field_names()))
        # Frozen schemas need a model, and so its key, only for fields that they leave to it.
        self.uses_model = self.has_model and not self.frozen
        if self.uses_model:
            super().open()
        elif self.context.spider and not is_asyncio_available():
            raise ConfigError("auto needs asyncio; remove TWISTED_REACTOR from the settings")

    async def arun(self, page: PageSource) -> list[Record]:
        page = Page.of(page).narrow(self.scope)
        # With only an instruction, the first reply with records names the fields.
        if not (self.learns and self.task.specs):
            return await super().arun(page)
        if self.by_names and self.reads_only_by_names(site_of(page.url)):
            return await self.by_names.arun(page)
        rows = await self._controller.extract(await self._site(page), page, in_thread)
        if self.by_names and self._examples and len(rows) == 1:
            # The examples have shown what the page is, and leave its other fields open.
            found = next(iter(await self.by_names.arun(page)), Record())
            rows = [self._in_order(rows[0]) | found]
        return self.finish(page, map(self._in_order, rows))

    def reads_only_by_names(self, site: str) -> bool:
        """Tell whether no model or example has a part in reading a site."""
        if not self.by_names or self._examples:
            return False
        if self.frozen and site not in self._is_by_names:
            is_stored = bool(self.by_names.stored_site(site))
            self._is_by_names[site] = is_stored and not self.stored_site(site)
        return self._is_by_names.get(site, True)

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        if self.by_names and not self._examples:
            return self.by_names.explain(page, records)
        by_names = self.by_names.explain(page, records)[1:] if self.by_names else []
        return [*super().explain(page, records), *by_names]

    async def close(self) -> None:
        for site in self._sites.values():
            self._controller.alarms.close(site)
        await super().close()

    @cached_property
    def has_model(self) -> bool:
        does_without = self._examples or (self.by_names and not self.frozen)
        return not does_without or bool(self.config.llm_model)

    async def _site(self, page: Page) -> Site:
        name = site_of(page.url)
        if self.frozen:
            return self._frozen_site(name)
        seeds = (
            await self._examples.schemas(self.context, self.name, page) if self._examples else None
        )
        if not seeds and not self.has_model:
            raise PageError(f"the examples have no page of {name}, and no model is set")
        # Outside a crawl, each example page that the caller passes teaches the schemas anew.
        if name not in self._sites or self._seeded[name] is not seeds:
            group = stored.group_of(self.name, name)
            site = Site(self.context, group, self.task.specs, is_shared=True)
            site.load(seeds or {}, only_seeds=not self.has_model)
            if name in self._sites:
                site.share()
            self._sites[name], self._seeded[name] = site, seeds
        return self._sites[name]

    def stored_site(self, name: str) -> Site | None:
        """Return the schemas that are stored for a site and for these fields, if there are any."""
        group = stored.group_of(self.name, name)
        site = Site(self.context, group, self.task.specs, is_shared=True)
        site.load(
            self._examples.stored(self.context, group) if self._examples else {}, only_seeds=False
        )
        site.is_read_only = True
        return site if site.templates else None

    def _frozen_site(self, name: str) -> Site:
        if name not in self._sites:
            if not (site := self.stored_site(name)):
                raise PageError(
                    f"no schema for these fields is stored for {name}, and it is frozen"
                )
            self._sites[name] = site
        return self._sites[name]

    def _in_order(self, row: dict[str, Any]) -> Record:
        """Give a row every declared field, whichever way it was extracted."""
        ordered = Record(
            {spec.name: row.get(spec.name, [] if spec.many else None) for spec in self.task.specs}
        )
        ordered.withheld = getattr(row, "withheld", ordered.withheld)
        return ordered

    @cached_property
    def _controller(self) -> Controller:
        if self.frozen:
            frozen = FrozenLabeller(self if self.has_model else None)
            return Controller(self.context, self.name, frozen, "warn")
        labeller: Labeller = ProfileLabeller()
        if self.has_model:
            labeller = ModelLabeller(self, self.task.specs, self.task.many)
        return Controller(self.context, self.name, labeller, "repair")


class _Examples:
    """The examples, and the schemas that they teach for each site."""

    def __init__(
        self, location: str, specs: tuple[FieldSpec, ...], many: bool | None, scope: str | None
    ) -> None:
        self._records = read_examples_file(location, specs)
        self._many, self._scope = many, scope
        self.has_lists = any(len(records) > 1 for records in self._records.values())
        self._choices = [spec.name for spec in specs if spec.kind == "choice"]
        self._stem = FROM_EXAMPLES + digest([self._records, many, scope]).hex()[:8]
        self._schemas: dict[str, _Schemas] = {}
        self._failures: dict[str, FatalError] = {}
        self._seen: dict[str, Page] = {}

    def json_schema(self) -> dict[str, Any]:
        """Describe the fields that the examples have."""
        properties: dict[str, Any] = {}
        for record in (record for records in self._records.values() for record in records):
            for name, value in record.items():
                if isinstance(value, list) or name not in properties:
                    properties[name] = {"type": "array"} if isinstance(value, list) else {}
        return {"properties": properties}

    async def schemas(self, context: Context, strategy: str, page: Page) -> _Schemas:
        """Map stored names to the schemas of a page's site, learning them if none is stored."""
        site = site_of(page.url)
        group = stored.group_of(strategy, site)
        if not context.fetch and page.url in self._records and page.url not in self._seen:
            # Outside a crawl the example pages come only as the caller passes them.
            self._seen[page.url] = page
            self._schemas[site] = await self._learn(context, strategy, site, self._seen)
        if site not in self._schemas:
            async with context.run.lock(f"{group}/examples"):
                if site in self._failures:
                    raise self._failures[site]
                if site not in self._schemas:
                    own = self.stored(context, group)
                    self._schemas[site] = own or await self._fetch(context, strategy, site)
        return self._schemas[site]

    def stored(self, context: Context, group: str) -> _Schemas:
        saved = stored.load(context.store, group)
        return {name: it for name, it in saved if it and name.startswith(self._stem)}

    async def _fetch(self, context: Context, strategy: str, site: str) -> _Schemas:
        urls, pages = [url for url in self._records if site_of(url) == site], {}
        if urls and not context.fetch:
            raise PageError(f"run an example page first, such as {urls[0]}")
        try:
            # Fetched here, as a page must never wait for one that the crawl has yet to reach.
            for url in urls:
                assert context.fetch
                pages[url] = Page.from_response(await context.fetch(url)).narrow(self._scope)
            return await self._learn(context, strategy, site, pages)
        except (LearningError, PageError) as error:
            cause = f"the examples teach nothing: {error}. Correct the examples file."
            self._failures[site] = FatalError("extract_examples", cause)
            raise self._failures[site] from None

    async def _learn(
        self, context: Context, strategy: str, site: str, pages: Mapping[str, Page]
    ) -> _Schemas:
        groups: list[list[LabelledPage]] = []
        for url, page in pages.items():
            if self._records[url] and site_of(url) == site:
                own = LabelledPage(page, self._records[url])
                if alike := next((group for group in groups if _are_alike(group[0], own)), None):
                    alike.append(own)
                else:
                    groups.append([own])
        schemas, folder = {}, stored.group_of(strategy, site)
        taken = {name for name, schema in stored.load(context.store, folder) if schema is None}
        names = (name for number in count(1) if (name := f"{self._stem}-{number}") not in taken)
        for name, group in zip(names, groups, strict=False):
            learned = await in_thread(partial(learn, group, many=self._many, choices=self._choices))
            schemas[name], url = learned.schema, group[0].page.url
            for note in learned.notes + learned.differences:
                logger.warning("Learning from %s: %s", url, note)
            place = stored.save(context.store, folder, name, learned.schema)
            message = f"a schema from the examples, at {place}"
            context.announce(Event("learned", strategy, url, message, new=learned.schema))
        return schemas


def _are_alike(one: LabelledPage, other: LabelledPage) -> bool:
    """Tell whether two example pages share a template. Menus alone make pages much alike."""
    is_same_kind = (len(one.rows) > 1) == (len(other.rows) > 1)
    is_similar = similarity(structure_of(one.page), structure_of(other.page)) >= SAME_TEMPLATE
    return is_similar and (is_same_kind or url_shape(one.page.url) == url_shape(other.page.url))
