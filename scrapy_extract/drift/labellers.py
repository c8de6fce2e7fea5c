"""What the controller asks of a source of true records."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from scrapy_extract.drift.health import Health
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair
from scrapy_extract.drift.sampling import Surprises
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.page import Page
from scrapy_extract.values.agreement import Agreement

Rows = list[dict[str, Any]]
Pages = Sequence[LabelledPage]
#: Runs a slow function, in a thread or at once.
Runner = Callable[..., Awaitable[Any]]


class Reading(NamedTuple):
    """A page, the template that fits it best if any does, and what its schema makes of it."""

    page: Page
    template: Template | None = None
    health: Health | None = None
    surprises: Surprises = {}

    @property
    def has_records(self) -> bool:
        return bool(self.health and self.health.has_records)

    @property
    def is_fine(self) -> bool:
        return bool(self.health and not self.health.faults)


class Labeller(ABC):
    #: A model gives whole records. A profile gives the page's own texts, for some fields and rows.
    is_model: bool
    #: What the rejects say of a page that gives no record.
    empty_reason: str

    def read(self, page: Page, template: Template, health: Health) -> Reading:
        return Reading(page, template, health)

    def working(self) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def wants(self, site: Site, reading: Reading) -> bool:
        """Tell whether a page should be labelled. Each page is counted as it is asked about."""

    @abstractmethod
    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows: ...

    @abstractmethod
    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        """Tell whether a label bears out a confirmed template, or None if the page is a variant."""

    @abstractmethod
    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement: ...

    @abstractmethod
    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        """Derive a schema for an unconfirmed template, or raise LearningError."""

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        """Make a template ready to answer alone, if the fields that keep differing allow it."""
        return not weak

    @abstractmethod
    async def deliver(
        self, site: Site, reading: Reading, rows: Rows | None, run: Runner
    ) -> Rows | None:
        """Give a page's records, or None for a page that may hold some and gives none."""
