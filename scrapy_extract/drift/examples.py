"""Schemas from the user's examples file, for ``auto``."""

import logging
from collections.abc import Mapping
from functools import partial
from itertools import count
from typing import Any

from scrapy_extract.context import Context, Event
from scrapy_extract.drift.registry import FROM_EXAMPLES
from scrapy_extract.errors import FatalError, LearningError, PageError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.example_files import read_examples_file
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.learn import learn
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    SAME_TEMPLATE,
    similarity,
    site_of,
    structure_of,
    url_shape,
)
from scrapy_extract.record import digest
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.schema import stored

logger = logging.getLogger(__name__)

_Schemas = dict[str, dict[str, Any]]


class Seeds:
    """The examples, and the schemas that they teach for each site."""

    def __init__(
        self, location: str, specs: tuple[FieldSpec, ...], many: bool | None, scope: str | None
    ) -> None:
        self._records = read_examples_file(location, specs)
        self._many, self._scope = many, scope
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
    """A site's menus alone can make a list's page much like a product's."""
    is_same_kind = (len(one.rows) > 1) == (len(other.rows) > 1)
    is_similar = similarity(structure_of(one.page), structure_of(other.page)) >= SAME_TEMPLATE
    return is_similar and (is_same_kind or url_shape(one.page.url) == url_shape(other.page.url))
