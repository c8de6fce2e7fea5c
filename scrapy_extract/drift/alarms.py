"""Storing templates, and telling the user what was learned, has drifted or was repaired."""

import logging

from scrapy_extract.context import Context, Event
from scrapy_extract.drift.health import SURE_MISS
from scrapy_extract.drift.lifecycle import PATIENCE, SHORT_PATIENCE, State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair
from scrapy_extract.errors import FatalError
from scrapy_extract.learning.agreement import RECORDS
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.schema.schema import declared_fields, is_empty

logger = get_logger(__name__)

_NO_REPAIR = "No repair was found with confidence; see: scrapy extract URL --schema FILE --explain"
_GIVEN_UP = "Strategy %r could not learn pages like %s, so they stay with the model"
_GENERATED = (
    "Strategy %r: these fields stay with the model, at a call a page, as no selector gives them: %s"
)


class Alarms:
    """Tells the user what has been learned, what has drifted and what has been repaired."""

    def __init__(self, context: Context, strategy: str, on_drift: str, *, is_paid: bool) -> None:
        self._context, self._strategy, self._on_drift = context, strategy, on_drift
        self._is_paid = is_paid

    def settled(self, site: Site, template: Template, url: str) -> None:
        """Store and announce a template that is confirmed, or say that it was given up."""
        if template.state is State.UNLEARNABLE:
            level = logging.WARNING if self._is_paid else logging.DEBUG
            logger.log(level, _GIVEN_UP, self._strategy, url)
            return
        parent, place = site.templates.get(template.parent), site.save(template)
        if site.empty.cards:
            site.save_empty_pages()
        if site.is_shared:
            # Its first page has been audited already.
            site.count_page(template)
        if parent and parent.state is State.RETIRED and _changes(parent, template):
            self.count(site, url, template, 0, {})
            self._drifted(site, parent)
        elif self._on_drift == "repair":
            message = f"a schema for pages like {url}, at {place}"
            learned = Event("learned", self._strategy, url, message, {}, template.schema)
            self._announce(logging.INFO, learned)
        if template.generated and template.generated != (parent and parent.generated):
            logger.warning(_GENERATED, self._strategy, ", ".join(template.generated))

    def count(
        self, site: Site, url: str, template: Template, miss: float, faults: dict[str, str]
    ) -> None:
        """Note how a page fitted a template. A page that needs a repair missed the original."""
        watch, parent = site.watch(template), site.templates.get(template.parent)
        if not faults:
            watch.misses, watch.url, watch.faults = watch.misses.after_a_fit(), "", {}
            watch.successor = ""
        if parent and not parent.has_drifted and (changes := _changes(parent, template)):
            watch = site.watch(parent)
            watch.successor, template, miss, faults = template.name, parent, SURE_MISS, changes
        if miss:
            watch.misses, watch.url = watch.misses.after(miss), watch.url or url
            watch.faults = faults | watch.faults
            if watch.misses.is_drift(SHORT_PATIENCE if self._on_drift == "close" else PATIENCE):
                self._drifted(site, template)

    def close(self, site: Site) -> None:
        """Report the drifts whose run of misses the end of the crawl cut short."""
        for template in site.templates.values():
            if site.watch(template).misses.is_drift(SHORT_PATIENCE, is_last=True):
                self._drifted(site, template)

    def _drifted(self, site: Site, template: Template) -> None:
        """Report a drift once, with its repair if there is one."""
        is_known, template.has_drifted = template.has_drifted, True
        # Of several workers, the first to notice tells.
        key, watch = f"drift:{site.group}/{template.name}", site.watch(template)
        if is_known or (site.is_shared and self._context.run.add(key, 1) > 1):
            return
        repair = site.templates.get(watch.successor)
        faults = "; ".join(f"{name} {fault}" for name, fault in watch.faults.items())
        outcome = Repair({}, repair.mended, repair.lost).describe() if repair else ""
        # A proposal harms nothing, while a stored template would serve the next crawl.
        if repair and (not site.is_shared or repair.state is State.ACTIVE):
            outcome += f"; the schema is at {site.save(repair)}"
            if site.is_shared:
                site.save(template)
        is_repaired = bool(repair) and self._on_drift == "repair"
        message = f"the site has changed at {watch.url}: {faults}"
        if not is_repaired:
            message += f". A repair is proposed: {outcome}" if repair else f". {_NO_REPAIR}"
        about = self._strategy, watch.url
        schemas = template.schema, repair.schema if repair else {}
        drift = Event("drift", *about, message, *schemas)
        self._announce(logging.WARNING if is_repaired else logging.ERROR, drift)
        if is_repaired:
            self._announce(logging.WARNING, Event("repair", *about, outcome, *schemas))
        if self._on_drift == "close":
            cause = "the schema no longer fits the site. Mend it, then retry the pages."
            self._context.stop(FatalError("extract_drift", cause))

    def _announce(self, level: int, event: Event) -> None:
        logger.log(level, "Strategy %r, %s: %s", event.strategy, event.kind, event.message)
        self._context.announce(event)


def _changes(parent: Template, child: Template) -> dict[str, str]:
    """Map the fields that a new template had to replace to their fault.

    A field that is learned late is no change, nor is a list beside pages of one record.
    """
    profiles = [template.profile for template in (parent, child) if template.schema]
    are_lists = {profile["records"] > profile["pages"] for profile in profiles}
    if RECORDS in child.mended and len(are_lists) > 1:
        return {}
    unlearned = [entry["name"] for entry in declared_fields(parent.schema) if is_empty(entry)]
    return {name: "no longer fits" for name in child.mended + child.lost if name not in unlearned}
