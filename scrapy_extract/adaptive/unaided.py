"""``auto`` with no model: the schemas that examples taught, each watched and mended."""

from typing import Any

from scrapy_extract.adaptive import stored
from scrapy_extract.adaptive.controller import Batch, Watch
from scrapy_extract.adaptive.health import faults_of
from scrapy_extract.context import Context
from scrapy_extract.errors import PageError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.structure import (
    SAME_TEMPLATE,
    similarity,
    site_of,
    structure_of,
    unpack,
)
from scrapy_extract.page.page import Page
from scrapy_extract.record import Reject
from scrapy_extract.schema.schema import Schema


class Unaided:
    def __init__(self, context: Context, strategy: str, specs: tuple[FieldSpec, ...]) -> None:
        self._context, self._strategy, self._specs = context, strategy, specs
        self._watches: dict[tuple[str, str], tuple[dict[str, Any], Watch]] = {}

    def run(self, page: Page, schemas: dict[str, dict[str, Any]]) -> list[Batch]:
        site, structure = site_of(page.url), structure_of(page)
        if not schemas:
            raise PageError(f"the examples have no page of {site}, and no model is set")
        watches = {name: self._watch(site, name, schema) for name, schema in schemas.items()}
        likeness = {
            name: similarity(structure, unpack(watch.profile.structure))
            for name, watch in watches.items()
        }
        name = max(
            watches,
            key=lambda name: (
                likeness[name] >= SAME_TEMPLATE or watches[name].expects(page),
                likeness[name],
            ),
        )
        watch = watches[name]
        if (
            likeness[name] < SAME_TEMPLATE
            and not watch.expects(page)
            and faults_of(watch.profile, watch.schema.run(page)[0])
        ):
            return []
        before = watch.schema
        batches = watch.run(page)
        if watch.schema is not before:
            stored.save(
                self._context.store,
                stored.group_of(self._strategy, site),
                name,
                watch.schema.source,
            )
        records = batches[-1][1]
        # An index page shares a heading with the pages that it lists, and little else.
        if records and len(faults_of(watch.profile, records)) * 2 > len(watch.profile.fields):
            page.report(
                Reject("record", "the page is unlike the examples", dict(record))
                for record in records
            )
            records.clear()
        return batches

    def close(self) -> None:
        for _, watch in self._watches.values():
            watch.close()

    def _watch(self, site: str, name: str, schema: dict[str, Any]) -> Watch:
        if (site, name) not in self._watches or self._watches[site, name][0] is not schema:
            watch = Watch(
                Schema(schema, self._specs),
                self._specs,
                "repair",
                self._context,
                self._strategy,
                site,
            )
            self._watches[site, name] = (schema, watch)
        return self._watches[site, name][1]
