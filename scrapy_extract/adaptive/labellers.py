"""The sources of a page's true records: a model, or a schema's own profile."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Container
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from scrapy_extract.adaptive.blocks import BLOCK_PAGE, is_block_page
from scrapy_extract.adaptive.curiosity import Surprises, is_routine_audit, surprises
from scrapy_extract.adaptive.health import Health
from scrapy_extract.adaptive.lifecycle import Active, Learning, Provisional
from scrapy_extract.adaptive.registry import Site, Template
from scrapy_extract.adaptive.repair import label_by_profile
from scrapy_extract.context import Context
from scrapy_extract.errors import PageError
from scrapy_extract.learning.agreement import paired
from scrapy_extract.learning.structure import hashed
from scrapy_extract.llm.backlog import Backlog
from scrapy_extract.llm.source_text import SourceText
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.record import is_blank
from scrapy_extract.serialize import to_plain
from scrapy_extract.values.convert import UNLISTED

Rows = list[dict[str, Any]]
#: Runs a slow function, in a thread or at once.
Runner = Callable[..., Awaitable[Any]]

#: Labels in vain for one fault, after which ever fewer pages with it are tried.
_TRIES = 3


class Reading(NamedTuple):
    """A page, the template that fits it best if any does, and what its schema makes of it."""

    page: Page
    template: Template | None = None
    health: Health | None = None
    surprises: Surprises = {}


class Labeller(ABC):
    #: Whether its rows are whole records, which go to the feed and overrule a schema's.
    is_trusted: bool

    @abstractmethod
    def wants(self, site: Site, reading: Reading) -> bool:
        """Tell whether a page should be labelled. Each page is counted as it is asked about."""

    @abstractmethod
    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows: ...

    def read(self, page: Page, template: Template, health: Health) -> Reading:
        return Reading(page, template, health)

    def working(self) -> AbstractContextManager[None]:
        return nullcontext()


class ProfileLabeller(Labeller):
    """Finds the values again by what the profile remembers of them."""

    is_trusted = False

    def wants(self, site: Site, reading: Reading) -> bool:
        template, health = reading.template, reading.health
        if not template or not health or health.is_blocked:
            return False
        if not health.profile.confirmed and health.has_records and not health.faults:
            # The profile of a hand-written schema, or of an earlier release, lacks witnesses.
            return True
        if isinstance(template.state, Learning):
            return health.has_records
        watch = site.watch(template)
        if not health.is_expected and watch.misses.has_fitted:
            return False
        if not (health.miss or template.lost or isinstance(template.state, Provisional)):
            return False
        seen = watch.curiosity.sightings
        seen[key := hashed(str(sorted(health.faults.items())))] += 1
        return seen[key] <= _TRIES or seen[key].bit_count() == 1

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        template, health = reading.template, reading.health
        assert template
        assert health
        if isinstance(template.state, Learning) or not (health.faults or template.parent):
            return list(health.sighting.records)
        # A repair is checked by the profile that it started from, and never by its own.
        if isinstance(template.state, Provisional):
            template = site.templates[template.parent]
            compiled = site.watch(template).compiled
            assert compiled
            health = await run(compiled[1].check, reading.page)
        rows: Rows = await run(label_by_profile, template.schema, health)
        found = {name for row in rows for name in row}
        # Another kind of page also has a heading and a date. A redesign keeps most of the fields.
        is_other_kind = not health.has_records and len(found) * 2 <= len(health.profile.usual) > 1
        return [] if is_other_kind else rows


class ModelLabeller(Labeller):
    """Asks a model. ``ask`` reads all fields or only some, and ``view`` gives what it is shown."""

    is_trusted = True

    def __init__(
        self,
        context: Context,
        ask: Callable[[Page, Container[str] | None], Awaitable[Rows]],
        view: Callable[[Page], str],
    ) -> None:
        self._context, self._ask, self._view = context, ask, view

    def read(self, page: Page, template: Template, health: Health) -> Reading:
        return Reading(page, template, health, surprises(health) if health.has_records else {})

    def working(self) -> AbstractContextManager[None]:
        return self._context.shared(Backlog).working()

    def wants(self, site: Site, reading: Reading) -> bool:
        template, health = reading.template, reading.health
        if not template or not health or not health.has_records:
            is_blocked = health.is_blocked if health else is_block_page(reading.page)
            return not is_blocked and not site.empty.covers(reading.page)
        if not isinstance(template.state, Active) or health.doubts or health.left_out:
            return not (health.faults and site.empty.covers(reading.page))
        if any(reject.reason == UNLISTED for reject in health.sighting.found.run.rejects):
            return True
        is_due = is_routine_audit(self._context.run.add(f"pages:{site.group}/{template.name}", 1))
        return site.watch(template).curiosity.is_roused(reading.surprises) or is_due

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        rows, health = await self._ask(reading.page, None), reading.health
        filled = sum(not is_blank(value) for row in rows[:1] for value in row.values())
        frames = (
            (it.schema or {}).get("profile", {}).get("frame", "") for it in site.templates.values()
        )
        if (
            len(rows) <= 1
            and filled * 2 <= len(rows[0] if rows else ())
            and is_block_page(reading.page, max(frames, default=""))
        ):
            raise PageError(BLOCK_PAGE)
        if health and health.has_records:
            self._keep_unshown(health, rows)
        return rows

    def _keep_unshown(self, health: Health, rows: Rows) -> None:
        """A model's null says nothing of a value that it was not shown, such as one in metadata."""
        records, page = health.sighting.records, health.page
        shown = SourceText(self._view(page), page.origin)
        for own, other in paired(
            to_plain(records), to_plain(rows), list(health.sighting.fields)
        ).items():
            for name, field in health.sighting.fields.items():
                value = records[own][name]
                if (
                    is_blank(rows[other].get(name))
                    and records[own].is_filled(name)
                    and (own, name) not in health.doubts
                ):
                    is_coded = field.lookup or isinstance(value, bool)
                    is_shown = (
                        not (field.is_data or field.reads_attribute)
                        if is_coded
                        else all(shown.holds(leaf) for _, leaf in leaves(to_plain(value)))
                    )
                    if not is_shown:
                        rows[other][name] = value

    async def complete(self, page: Page, template: Template, records: list[Any]) -> list[Any]:
        """Add the fields that stay with the model."""
        if not records or not template.generated:
            return records
        with self.working():
            # In a list, only the other fields would say which row a summary belongs to.
            if len(records) > 1:
                return await self._ask(page, None)
            for row in (await self._ask(page, template.generated))[:1]:
                records[0].update(row)
        return records


def as_one(rows: Rows) -> Rows:
    """Join the parts of one record that a long page's chunks gave, if no two conflict."""
    merged: dict[str, Any] = {}
    for row in rows:
        for name, value in row.items():
            if is_blank(merged.get(name)):
                merged[name] = value
            elif not is_blank(value) and value != merged[name]:
                return rows
    return [merged] if len(rows) > 1 and any(row != rows[0] for row in rows) else rows
