"""Running a schema on one site while watching it for drift."""

import json
import logging
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress

from scrapy_extract.adaptive import stored
from scrapy_extract.adaptive.health import COUNT, MISSING, ODD, Monitor, faults_of
from scrapy_extract.adaptive.repair import Repair, repair
from scrapy_extract.context import Context, Event
from scrapy_extract.errors import ConfigError, FatalError, LearningError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.profile import RECORDS, Profile, profile_of
from scrapy_extract.learning.structure import is_block_page, similarity, structure_of, unpack
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, Reject
from scrapy_extract.schema.schema import Schema
from scrapy_extract.serialize import digest, to_json

logger = logging.getLogger(__name__)

ON_DRIFT = ("warn", "repair", "close", "off")

_BASELINE_PAGES = 3
_HELD_PAGES = 10
#: Repairs that may be tried in vain for one fault. Each takes about as long as 20 pages.
_TRIES = 3

#: Records, and the page that they come from: the present one, or one that was held.
Batch = tuple[Page, list[Record]]


class Watch:
    def __init__(
        self,
        schema: Schema,
        specs: tuple[FieldSpec, ...],
        on_drift: str,
        context: Context,
        name: str,
        site: str,
    ) -> None:
        self.schema = schema
        self._specs, self._on_drift, self._context, self._name = specs, on_drift, context, name
        self._is_learned = "profile" in schema.source
        self._group = stored.group_of(name, site)
        # A function's text holds its address in memory, so only its presence may count.
        selectors = json.dumps(
            schema.source | {"profile": None}, default=lambda _: "", skipkeys=True
        )
        self._key = f"profile:{context.spider}:{site}:{digest(selectors).hex()}"
        self._monitor: Monitor | None = None
        self._first_pages: list[Page] = []
        self._empty_pages: deque[Page] = deque(maxlen=_HELD_PAGES)
        self._tries: Counter[str] = Counter()
        self._drifted: dict[str, str] = {}
        self._last: tuple[Page, dict[str, str]] | None = None
        self._suspected: tuple[Page, dict[str, str], Repair] | None = None
        self._has_been_healthy = False
        #: The schemas and profiles that repairs replaced. A site may serve both designs for a
        #: while.
        self._earlier: deque[tuple[Schema, Profile]] = deque(maxlen=3)
        with suppress(ValueError):
            if saved := schema.source.get("profile") or json.loads(
                context.store.get(self._key) or "{}"
            ):
                self._monitor = self._monitor_for(Profile.load(saved))

    @property
    def profile(self) -> Profile:
        return self._monitor.profile if self._monitor else Profile()

    def expects(self, page: Page) -> bool:
        return bool(self._monitor and self._monitor.is_expected(page))

    def run(self, page: Page) -> list[Batch]:
        records, rejects = self.schema.run(page)
        for schema, profile in (
            self._earlier if self._earlier and faults_of(self.profile, records) else ()
        ):
            found, unread = schema.run(page)
            if not faults_of(profile, found):
                page.report(unread)
                return [(page, found)]
        if not self._monitor:
            self._learn_what_is_usual(page, records)
        elif faults := self._monitor.observe(page, records):
            if self._investigate(page, faults, self._monitor):
                return self._run_again(page)
            self._withhold(records, faults, rejects)
        elif self._on_drift == "repair" and self._drifted and records and self._find_lost(page):
            return self._run_again(page)
        elif records:
            self._has_been_healthy, self._last = True, None
            self._empty_pages.clear()
            self._tries = Counter(all=self._tries["all"], lost=self._tries["lost"])
        page.report(rejects)
        return [(page, records)]

    def close(self) -> None:
        if self._first_pages:
            self._settle_baseline()
        if self._suspected and not self._has_been_healthy and not self._drifted:
            self._announce(*self._suspected)
        if self._last and not self._has_been_healthy and self._monitor and not self._drifted:
            # The crawl was too short for a streak, yet not one page was as it used to be.
            page, faults = self._last
            sure = {
                name: fault
                for name, fault in faults.items()
                if name in (RECORDS, COUNT) or self._monitor.profile.fields[name].fill == 1
            }
            if sure and self._monitor.is_expected(page) and self._monitor.is_rebuilt(page):
                self._announce(page, sure, None)
        if self._monitor and not self._drifted and not self._is_learned:
            self._context.store.put(self._key, to_json(self._monitor.profile.dump()))

    def _monitor_for(self, profile: Profile) -> Monitor:
        # The user may have removed a field since the profile was made.
        profile.fields = {
            name: known for name, known in profile.fields.items() if name in self.schema.names
        }
        return Monitor(profile)

    def _learn_what_is_usual(self, page: Page, records: list[Record]) -> None:
        if records and not is_block_page(page):
            self._first_pages.append(page)
            if len(self._first_pages) == _BASELINE_PAGES:
                self._settle_baseline()

    def _settle_baseline(self) -> None:
        self._monitor = Monitor(profile_of(self.schema.source, self._first_pages))
        self._first_pages, self._has_been_healthy = [], True

    def _investigate(self, page: Page, faults: dict[str, str], monitor: Monitor) -> bool:
        """Decide whether faults are a drift, and tell whether the schema has been mended."""
        self._last = (page, faults)
        if RECORDS in faults:
            self._empty_pages.append(page)
        news = {name: fault for name, fault in faults.items() if name not in self._drifted}
        if not news or (RECORDS in self._drifted and self._on_drift != "repair"):
            return False
        proven = {
            name: fault
            for name, fault in news.items()
            if monitor.is_beyond_chance(name, fault, page)
        }
        outcome = self._try_repair(page, news, monitor, is_proven=bool(proven))
        # Values found in a new place prove a drift on its first page.
        if outcome and outcome.mended:
            if not proven and self._may_be_chance(page, news, monitor):
                self._suspected = (page, news, outcome)
                return False
            proven |= {
                name: news.get(name, MISSING)
                for name in (*outcome.mended, *outcome.lost)
                if name in news or name in outcome.lost
            }
        if not proven:
            return False
        self._announce(page, proven, outcome if outcome and outcome.mended else None)
        if not outcome or not outcome.mended or self._on_drift != "repair":
            return False
        self._adopt(page, outcome)
        self._tries.clear()
        return True

    def _may_be_chance(self, page: Page, faults: dict[str, str], monitor: Monitor) -> bool:
        streak = max(map(monitor.streak, faults))
        # An empty search that recommends other goods looks like a list that has moved.
        if RECORDS in faults:
            return streak < 2 and not monitor.is_rebuilt(page)
        # A site has pages that differ in one field, so only a run of them is worth an alarm.
        return list(faults.values()) == [MISSING] and self._on_drift != "repair" and streak < _TRIES

    def _find_lost(self, page: Page) -> bool:
        """Look again for fields that a repair could not place: this page may show them better."""
        self._tries["lost"] += 1
        with suppress(LearningError, ConfigError):
            if self._tries["lost"] <= _TRIES and "profile" in self.schema.source:
                outcome = repair(self.schema.source, [page])
                if outcome.mended and self._drifted.keys() >= set(outcome.mended):
                    self._adopt(page, outcome)
                    return True
        return False

    def _adopt(self, page: Page, outcome: Repair) -> None:
        self._context.announce(
            Event(
                "repair",
                self._name,
                page.url,
                outcome.describe(),
                self.schema.source,
                outcome.schema,
            )
        )
        logger.warning("Strategy %r repaired its schema: %s", self._name, outcome.describe())
        self._earlier.append((self.schema, self.profile))
        self.schema = Schema(outcome.schema, self._specs, self.schema.input)
        self._monitor = self._monitor_for(Profile.load(outcome.schema["profile"]))
        self._drifted = {
            name: fault for name, fault in self._drifted.items() if name in outcome.lost
        }

    def _try_repair(
        self, page: Page, faults: Mapping[str, str], monitor: Monitor, *, is_proven: bool
    ) -> Repair | None:
        key = str(sorted(faults.items()))
        is_other_kind = len(faults) * 2 >= len(monitor.profile.fields) or RECORDS in faults
        was_always_there = any(
            known.fill == 1 for name, known in monitor.profile.fields.items() if name in faults
        )
        if not is_proven and (
            self._tries[key] >= _TRIES
            or self._tries["all"] >= 5 * _TRIES
            or (
                is_other_kind
                and not monitor.is_expected(page)
                and max(map(monitor.streak, faults)) < 3
            )
            or COUNT in faults
            or not (monitor.has_new_markup(page) or ODD in faults.values() or was_always_there)
        ):
            return None
        self._tries.update((key, "all"))
        try:
            outcome = repair(self.schema.source | {"profile": monitor.profile.dump()}, [page])
        except (LearningError, ConfigError):
            return None
        found = [name for name in outcome.mended if name != RECORDS]
        # Another kind of page also has a heading and a date. A redesign keeps most of the fields.
        return (
            None
            if is_other_kind and not is_proven and len(outcome.lost) > max(len(found), 1)
            else outcome
        )

    def _announce(self, page: Page, faults: dict[str, str], outcome: Repair | None) -> None:
        self._drifted |= faults
        message = f"the site has changed at {page.url}: " + "; ".join(
            f"{name} {fault}" for name, fault in faults.items()
        )
        if outcome:
            place = stored.save(self._context.store, self._group, "proposed", outcome.schema)
            message += f". A proposed schema is at {place}"
            if self._on_drift != "repair":
                message += f" ({outcome.describe()})"
        else:
            message += (
                ". No repair was found with confidence; see: scrapy extract URL --schema "
                "FILE --explain"
            )
        logger.error("Strategy %r, drift: %s", self._name, message)
        self._context.announce(
            Event(
                "drift",
                self._name,
                page.url,
                message,
                self.schema.source,
                outcome.schema if outcome else {},
            )
        )
        if self._on_drift == "close":
            self._context.stop(
                FatalError(
                    "extract_drift",
                    "the schema no longer fits the site. Mend it, then retry the pages.",
                )
            )

    def _run_again(self, page: Page) -> list[Batch]:
        """Extract this page anew, and those since the break that gave nothing."""
        assert self._monitor
        structure = unpack(self._monitor.profile.structure)
        held = [
            other
            for other in self._empty_pages
            if other is not page and similarity(structure_of(other), structure) > 0.5
        ]
        self._empty_pages.clear()
        self._last = None
        records, rejects = self.schema.run(page)
        batches = [(other, *self.schema.run(other)) for other in held]
        page.report([*(reject for *_, own in batches for reject in own), *rejects])
        return [*((other, found) for other, found, _ in batches), (page, records)]

    def _withhold(
        self, records: list[Record], faults: dict[str, str], rejects: list[Reject]
    ) -> None:
        if self._on_drift == "close" and self._drifted:
            records.clear()
            rejects.append(Reject("page", "the schema no longer fits the site"))
        elif self._is_learned or self._on_drift == "repair":
            for name in (
                name
                for name, fault in faults.items()
                if fault == ODD and (name in self._drifted or len(faults) > 1)
            ):
                for record in records:
                    if record.is_filled(name):
                        rejects.append(
                            Reject(
                                "value",
                                "the field has drifted, and this value is suspect",
                                record[name],
                                name,
                            )
                        )
                        record[name] = [] if isinstance(record[name], list) else None
