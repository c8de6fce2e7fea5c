"""Telling the user what has been learned, what has drifted and what has been repaired."""

import logging

from scrapy_extract.adaptive import stored
from scrapy_extract.adaptive.health import SURE_MISS
from scrapy_extract.adaptive.lifecycle import (
    PATIENCE,
    SHORT_PATIENCE,
    Action,
    Active,
    Retired,
)
from scrapy_extract.adaptive.registry import Site, Template
from scrapy_extract.adaptive.repair import Repair
from scrapy_extract.context import Context, Event
from scrapy_extract.errors import FatalError
from scrapy_extract.schema.profile import RECORDS, Profile
from scrapy_extract.schema.schema import declared_fields

logger = logging.getLogger(__name__)

ON_DRIFT = ("warn", "repair", "close", "off")


class Alarms:
    def __init__(self, context: Context, strategy: str, on_drift: str) -> None:
        self._context, self._strategy, self._on_drift = context, strategy, on_drift

    def act(self, site: Site, action: Action, template: Template, url: str) -> None:
        if action is Action.GIVE_UP and site.is_shared:
            message = "Strategy %r could not learn pages like %s, so they stay with the model"
            logger.warning(message, self._strategy, url)
        elif (
            action is Action.STORE
            and site.is_shared
            and isinstance(template.state, Active | Retired)
        ):
            site.save(template)
        elif action is Action.CONFIRM:
            self._confirmed(site, template, url)

    def _confirmed(self, site: Site, template: Template, url: str) -> None:
        parent, place = site.templates.get(template.parent), self._save(site, template)
        # Its first page has been audited already.
        if site.is_shared:
            self._context.run.add(f"pages:{site.group}/{template.name}", 1)
        if parent and isinstance(parent.state, Retired) and _changes(parent, template):
            self.count(site, url, template, 0, {})
            if not parent.has_drifted:
                self._drifted(site, parent)
        elif site.is_shared or self._on_drift == "repair":
            self._announce(
                "learned", url, f"a schema for pages like {url}, at {place}", None, template
            )
        if template.generated and template.generated != (parent and parent.generated):
            logger.warning(
                "Strategy %r: these fields stay with the model, at a call a page, "
                "as no selector gives them: %s",
                self._strategy,
                ", ".join(template.generated),
            )

    def count(
        self, site: Site, url: str, template: Template, miss: float, faults: dict[str, str]
    ) -> None:
        """Note how a page fitted a template. One that needs a repair missed the template before."""
        watch, parent = site.watch(template), site.templates.get(template.parent)
        if not faults:
            watch.misses, watch.url, watch.faults, watch.successor = (
                watch.misses.after_a_fit(),
                "",
                {},
                "",
            )
        if parent and not parent.has_drifted and (changes := _changes(parent, template)):
            site.watch(parent).successor = template.name
            template, watch, miss, faults = parent, site.watch(parent), SURE_MISS, changes
        if miss and not template.has_drifted:
            watch.misses, watch.url = watch.misses.after(miss), watch.url or url
            watch.faults = faults | watch.faults
            usual = SHORT_PATIENCE if self._on_drift == "close" else PATIENCE
            if watch.misses.is_drift(usual):
                self._drifted(site, template)

    def close(self, site: Site) -> None:
        for template in list(site.templates.values()):
            misses = site.watch(template).misses
            if not template.has_drifted and misses.is_drift(SHORT_PATIENCE, is_last=True):
                self._drifted(site, template)

    def _drifted(self, site: Site, template: Template) -> None:
        watch, template.has_drifted = site.watch(template), True
        repair = site.templates.get(watch.successor)
        faults = "; ".join(f"{name} {fault}" for name, fault in watch.faults.items())
        message = f"the site has changed at {watch.url}: {faults}"
        is_repaired = bool(repair) and self._on_drift == "repair"
        outcome = Repair({}, repair.mended, repair.lost).describe() if repair else ""
        # A proposal harms nothing, while a stored template would serve the next crawl.
        if repair and (not site.is_shared or isinstance(repair.state, Active)):
            outcome += f"; the schema is at {self._save(site, repair)}"
        if not repair:
            message += ". No repair was found with confidence; see: scrapy extract URL --schema FILE --explain"
        elif not is_repaired:
            message += f". A repair is proposed: {outcome}"
        self._announce(
            "drift",
            watch.url,
            message,
            template,
            repair,
            logging.WARNING if is_repaired else logging.ERROR,
        )
        if is_repaired:
            self._announce("repair", watch.url, outcome, template, repair, logging.WARNING)
        if site.is_shared and repair and isinstance(repair.state, Active):
            site.save(template)
        if self._on_drift == "close":
            cause = "the schema no longer fits the site. Mend it, then retry the pages."
            self._context.stop(FatalError("extract_drift", cause))

    def _save(self, site: Site, template: Template) -> str:
        if site.is_shared:
            return site.save(template)
        return stored.save(self._context.store, site.group, "proposed", template.schema or {})

    def _announce(
        self,
        kind: str,
        url: str,
        message: str,
        old: Template | None,
        new: Template | None,
        level: int = logging.INFO,
    ) -> None:
        logger.log(level, "Strategy %r, %s: %s", self._strategy, kind, message)
        before, after = ((it and it.schema) or {} for it in (old, new))
        self._context.announce(Event(kind, self._strategy, url, message, before, after))


def _changes(parent: Template, child: Template) -> dict[str, str]:
    """Map what a new template had to replace. A field that turns up late is no change."""
    if not parent.schema or not child.schema or not (child.mended or child.lost):
        return {}
    if (
        Profile.load(parent.schema["profile"]).is_list
        and not Profile.load(child.schema["profile"]).is_list
        and RECORDS in child.mended
    ):
        return {}
    unlearned = {it["name"] for it in declared_fields(parent.schema) if it.get("selector") == []}
    return dict.fromkeys(
        (name for name in child.mended + child.lost if name not in unlearned), "no longer fits"
    )
