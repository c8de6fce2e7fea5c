"""The ``schema`` strategy."""

import json
from collections import OrderedDict
from contextlib import suppress
from functools import cached_property
from typing import Any

from scrapy_extract.drift.checks import Checker
from scrapy_extract.drift.controller import ON_DRIFT, Controller
from scrapy_extract.drift.labellers import ProfileLabeller, Runner
from scrapy_extract.drift.lifecycle import State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Record, digest, to_json
from scrapy_extract.runtime.blocking import at_once, in_thread, without_waiting
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.schema import stored
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.result import explain
from scrapy_extract.schema.schema import Schema, SchemaSource
from scrapy_extract.settings import blaming
from scrapy_extract.strategies.base import Strategy

logger = get_logger(__name__)

_OWN = "own"
#: Beyond this, the site that has been idle longest is closed, and is opened again if it returns.
_SITES_KEPT = 2000


class SchemaStrategy(Strategy):
    """Extracts with CSS, XPath or JMESPath selectors. In a crawl, it watches for drift.

    >>> schema = {"baseSelector": "li", "fields": [{"name": "price", "as": "float"}]}
    >>> SchemaStrategy(schema).run(Page("<ul><li>£4.50</li></ul>"))
    [{'price': 4.5}]
    """

    def __init__(
        self, schema: SchemaSource | None = None, *, on_drift: str = "warn", **options: Any
    ) -> None:
        super().__init__(**options)
        if schema is None:
            raise ConfigError("the option 'schema' is missing")
        if on_drift not in ON_DRIFT:
            raise ConfigError(unknown("on_drift", on_drift, ON_DRIFT))
        with blaming("schema"):
            self.schema = Schema(schema, self.specs, self.input)
            is_checked = "profile" in self.schema.source and on_drift != "off"
            self._checker = Checker(self.schema) if is_checked else None
        for warning in self.schema.warnings:
            logger.warning("In a schema, %s", warning)
        if self.url_field in self.schema.outputs:
            raise ConfigError(f"url_field: the schema has a field {self.url_field!r} of its own")
        self._on_drift = on_drift
        self._is_watching = False
        self._sites: OrderedDict[str, Site] = OrderedDict()

    def open(self) -> None:
        self._is_watching = self._on_drift != "off"

    def run(self, page: PageSource) -> list[Record]:
        return without_waiting(self._extract(Page.of(page), at_once))

    async def arun(self, page: PageSource) -> list[Record]:
        page = Page.of(page)
        if type(self).run is not SchemaStrategy.run:
            return self.run(page)
        return await self._extract(page, in_thread)

    async def close(self) -> None:
        for name in list(self._sites):
            self._close_site(name)

    def _close_site(self, name: str) -> None:
        site = self._sites.pop(name)
        self._controller.alarms.close(site)
        own = site.templates[_OWN]
        is_sound = not own.has_drifted and own.profile["pages"] and not self.context.is_trial
        if is_sound and not self._checker:
            self.context.store.put(self._profile_key(name), to_json(own.profile))

    def field_names(self) -> list[str]:
        return self.schema.outputs

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        return list(explain(self.schema, page.narrow(self.scope)))

    async def _extract(self, page: Page, run: Runner) -> list[Record]:
        page = page.narrow(self.scope)
        records: list[Any]
        if self._is_watching:
            records = await self._controller.extract(self._site(site_of(page.url)), page, run)
        elif self._checker:
            records = self._checker.check(page).deliver()
        else:
            records, rejects = self.schema.run(page)
            page.report(rejects)
        return self.finish(page, self.schema.filtered(page, records))

    def _site(self, name: str) -> Site:
        if name not in self._sites:
            profile = self.schema.source.get("profile") or Profile().dump()
            # A schema with no profile is compared with its first pages, also in later crawls.
            with suppress(ValueError):
                if not self._checker and (saved := self.context.store.get(self._profile_key(name))):
                    profile = Profile.load(json.loads(saved)).dump()
            source = self.schema.source | (
                {} if self.schema.input == "html" else {"input": self.schema.input}
            )
            own = Template(_OWN, State.ACTIVE, source | {"profile": profile})
            site = self._sites[name] = Site(
                self.context, stored.group_of(self.name, name), self.specs, is_shared=False
            )
            site.templates[_OWN] = own
        self._sites.move_to_end(name)
        if len(self._sites) > _SITES_KEPT and not next(iter(self._sites.values())).gate.is_held:
            self._close_site(next(iter(self._sites)))
        return self._sites[name]

    def _profile_key(self, site: str) -> str:
        # A function's text holds its address in memory, so only its presence may count.
        text = json.dumps(
            self.schema.source | {"profile": None}, default=lambda _: "", skipkeys=True
        )
        return f"profile:{self.context.spider}:{site}:{digest(text).hex()}"

    @cached_property
    def _controller(self) -> Controller:
        labeller = ProfileLabeller(self._on_drift, is_hand_written=not self._checker)
        return Controller(self.context, self.name, labeller, self._on_drift)
