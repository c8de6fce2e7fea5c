"""Moving a site's templates on with each labelled page. This is the slow work, done in a thread."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from scrapy_extract.adaptive.health import Health
from scrapy_extract.adaptive.labellers import Reading, Rows
from scrapy_extract.adaptive.lifecycle import (
    Action,
    Active,
    Event,
    Labelled,
    Learned,
    Learning,
    NotLearned,
    Provisional,
    Replaced,
    Suspect,
    Unlearnable,
    step,
)
from scrapy_extract.adaptive.registry import KeptPage, Site, Template
from scrapy_extract.adaptive.repair import Repair, mend
from scrapy_extract.errors import ConfigError, LearningError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.agreement import Agreement, compare, paired
from scrapy_extract.learning.coded import meaning
from scrapy_extract.learning.examples import LONGEST_CHOICE, LabelledPage
from scrapy_extract.learning.learn import learn, profile_from
from scrapy_extract.learning.profile import as_written, remember, widened
from scrapy_extract.learning.structure import SAME_TEMPLATE, pack, similarity, structure_of, unpack
from scrapy_extract.record import Origin, is_blank
from scrapy_extract.schema.profile import RECORDS, Profile
from scrapy_extract.schema.schema import Schema
from scrapy_extract.serialize import to_plain
from scrapy_extract.values.annotations import apply_types

logger = logging.getLogger(__name__)

#: The pages that a hand-written schema's profile is made of.
BASELINE_PAGES = 3
_PAGES_KEPT = 8

#: What the controller is left to do on the reactor.
Due = list[tuple[Action, Template]]


@dataclass(frozen=True)
class Teacher:
    specs: tuple[FieldSpec, ...]
    #: Whether the labels are a model's whole records, and not texts found by a profile.
    is_trusted: bool
    many: bool | None = None
    #: Gives the fields that a model writes by their nature.
    generated: Callable[[], Sequence[str]] = tuple

    def teach(self, site: Site, reading: Reading, rows: Rows) -> Due:
        page, template, health = reading.page, reading.template, reading.health
        labelled = LabelledPage(page, rows)
        if (
            template
            and health
            and not self.is_trusted
            and not template.parent
            and not (
                health.faults and health.profile.pages and not isinstance(template.state, Learning)
            )
        ):
            return self._add_to_baseline(template, health)
        due: Due = []
        if template and health and isinstance(template.state, Active | Suspect):
            due += [(Action.STORE, template)] * self._extend_maps(template, health, rows)
            agreement = self._compare(template, template.schema, [labelled])
            is_explained = bool(health.faults or reading.surprises)
            agrees = not (agreement.differing if is_explained else agreement.disputed)
            site.watch(template).curiosity.note(reading.surprises, was_harmless=agrees)
            if self.is_trusted and (agrees or not is_explained):
                due += self._advance(site, template, Labelled(len(rows), agrees), reading, labelled)
            if (agrees and self.is_trusted) or not rows:
                return due
        if not template or isinstance(template.state, Active | Suspect):
            template = self._pupil(site, reading)
        if not template or isinstance(template.state, Unlearnable):
            return due
        template.labelled = [*template.labelled, KeptPage.of(labelled)][-_PAGES_KEPT:]
        template.structure = widened(template.structure, structure_of(page))
        if health and template is reading.template and self.is_trusted:
            self._extend_maps(template, health, rows)
        agreement = self._compare(template, template.schema, [labelled])
        agrees = bool(template.schema) and not agreement.differing
        if self.is_trusted:
            count = len(rows)
        else:
            # A profile's label confirms a repair only by giving a mended field, and counts as one.
            count = any(agreement.agreed[name] for name in template.mended or agreement.agreed)
        is_first = template.parent and isinstance(template.state, Learning)
        return due + self._advance(
            site, template, Labelled(2 if is_first else count, agrees), reading, labelled
        )

    def _pupil(self, site: Site, reading: Reading) -> Template | None:
        """Give the unconfirmed template that a page belongs to, or a new one."""
        parent, structure = reading.template, structure_of(reading.page)
        for other in reversed(site.templates.values()):
            is_open = isinstance(other.state, Learning | Provisional | Unlearnable)
            known = unpack(other.structure)
            if (
                is_open
                and other.parent == (parent.name if parent else "")
                and similarity(known, structure) >= SAME_TEMPLATE
            ):
                return other
        return site.add(pack(structure), parent)

    def _advance(
        self, site: Site, template: Template, event: Event, reading: Reading, labelled: LabelledPage
    ) -> Due:
        template.state, actions = step(template.state, event)
        due: Due = []
        for action in actions:
            if action is Action.LEARN:
                due += self._advance(
                    site, template, self._learn(site, template, reading), reading, labelled
                )
            elif action is Action.REMEMBER:
                self._remember(template, [labelled], reading)
                due.append((Action.STORE, template))
            elif action is Action.CONFIRM:
                due += self._confirm(site, template, reading, labelled)
            else:
                template.labelled = []
                due.append((action, template))
        return due

    def _add_to_baseline(self, template: Template, health: Health) -> Due:
        assert template.schema
        profile = Profile.load(health.profile.dump())
        remember(profile, Schema(template.schema), health.page)
        template.schema = template.schema | {"profile": profile.dump()}
        if profile.pages >= BASELINE_PAGES:
            template.state = Active()
        return []

    def _learn(self, site: Site, template: Template, reading: Reading) -> Event:
        pages, parent = self._pages(template), site.templates.get(template.parent)
        template.generated = list(
            dict.fromkeys([*(parent.generated if parent else ()), *self.generated()])
        )
        choices = [spec.name for spec in self.specs if spec.kind == "choice"]
        try:
            if parent and parent.schema:
                broken = set(self._compare(template, parent.schema, pages).differing)
                faults = (
                    reading.health.faults if reading.health and reading.template is parent else {}
                )
                broken |= {*faults, *template.mended, *template.lost, *parent.lost}
                if RECORDS in broken:
                    broken |= set(parent.schema["profile"]["fields"])
                are_texts = not self.is_trusted
                found = mend(parent.schema, pages, broken, are_texts=are_texts, choices=choices)
            else:
                found = Repair(
                    learn(pages, many=self.many or None, noisy_labels=True, choices=choices).schema
                )
        except (LearningError, ConfigError) as error:
            logger.debug("No schema yet for %s: %s", reading.page.url, error)
            return NotLearned()
        before, after = (
            self._compare(template, it, pages) for it in (template.schema, found.schema)
        )
        if (template.schema and after.score <= before.score) or not after.agreed[RECORDS]:
            last = self._compare(template, template.schema, pages[-1:])
            return NotLearned(0 if last.disputed else last.agreed[RECORDS])
        template.schema, template.mended, template.lost = found.schema, found.mended, found.lost
        return Learned()

    def _confirm(
        self, site: Site, template: Template, reading: Reading, labelled: LabelledPage
    ) -> Due:
        assert template.schema
        pages = self._pages(template)
        overall = self._compare(template, template.schema, pages)
        weak = [name for name in overall.disputed if overall.differed[name] > 1]
        template.labelled = []
        if weak and (
            not self.is_trusted or RECORDS in weak or set(self._names(template)) <= set(weak)
        ):
            template.state, template.schema = Unlearnable(), None
            due: Due = [(Action.GIVE_UP, template)]
        else:
            template.generated += weak
            if self.is_trusted:
                fields = [
                    it for it in template.schema["fields"] if it["name"] not in template.generated
                ]
                template.schema = template.schema | {"fields": fields, "profile": Profile().dump()}
            self._remember(template, pages if self.is_trusted else pages[1:], reading)
            due = [(Action.CONFIRM, template)]
        if parent := site.templates.get(template.parent):
            due += self._advance(site, parent, Replaced(), reading, labelled)
        return due

    def _remember(self, template: Template, pages: list[LabelledPage], reading: Reading) -> None:
        assert template.schema
        profile = Profile.load(template.schema["profile"])
        profile_from(
            Schema(template.schema, self.specs), pages, profile, are_texts=not self.is_trusted
        )
        if reading.template is template and reading.health:
            harmless = frozenset().union(*reading.surprises.values(), reading.health.ignored)
            profile.confirmed = widened(profile.confirmed, harmless)
        template.schema = template.schema | {"profile": profile.dump()}

    def _extend_maps(self, template: Template, health: Health, rows: Rows) -> bool:
        """List a new text in a field's ``map``, once it says so itself or two labels agree."""
        assert template.schema
        records, sighting = health.sighting.records, health.sighting
        mapped = [
            name for name, own in sighting.fields.items() if own.lookup and own.shape == "value"
        ]
        if not self.is_trusted or not any(it.withheld.intersection(mapped) for it in records):
            return False
        written = as_written(template.schema).extract(health.page)
        texts: dict[int, dict[str, Any]] = {
            id(node): record for node, record in zip(written.nodes, written.records, strict=True)
        }
        added: dict[str, dict[str, Any]] = {name: {} for name in mapped}
        for own, other in paired(to_plain(records), to_plain(rows), list(sighting.fields)).items():
            for name in records[own].withheld.intersection(mapped):
                text = str(texts.get(id(sighting.found.nodes[own]), {}).get(name) or "").strip()
                entry = [name, text, value := to_plain(rows[other].get(name))]
                says = meaning(name, text, value)
                if (
                    text
                    and len(text) <= LONGEST_CHOICE
                    and not is_blank(value)
                    and says is not False
                ):
                    if says or entry in template.unlisted:
                        added[name][text] = value
                    template.unlisted = [*template.unlisted, entry][-_PAGES_KEPT * _PAGES_KEPT :]
        fields = [
            it | {"map": it["map"] | added[it["name"]]} if added.get(it["name"]) else it
            for it in template.schema["fields"]
        ]
        template.schema = template.schema | {"fields": fields}
        return any(added.values())

    def _names(self, template: Template) -> list[str]:
        return [spec.name for spec in self.specs if spec.name not in template.generated]

    def _pages(self, template: Template) -> list[LabelledPage]:
        pages = [
            LabelledPage(kept.page(), [dict(row) for row in kept.rows])
            for kept in template.labelled
        ]
        if not self.is_trusted:
            return pages
        names = [name for name in self._names(template) if name not in self.generated()]
        typed = [[{name: row.get(name) for name in names} for row in rows] for _, rows in pages]
        for rows in typed:
            # Rows lose their types as JSON, on their way between workers.
            apply_types(self.specs, rows, Origin(language="en"))
        return [LabelledPage(page, rows) for (page, _), rows in zip(pages, typed, strict=True)]

    def _compare(
        self, template: Template, schema: dict[str, Any] | None, pages: Sequence[LabelledPage]
    ) -> Agreement:
        total = Agreement()
        compiled = schema and (
            Schema(schema, self.specs) if self.is_trusted else as_written(schema)
        )
        for page, rows in pages if compiled else ():
            assert compiled
            records, rejects = compiled.run(page)
            if self.is_trusted:
                apply_types(self.specs, records, page.origin)
            names = self._names(template) if self.is_trusted else compiled.names
            # A text that the map does not list yet is no fault of the selector.
            names = [
                name
                for name in names
                if not any(name == own[0] for own in template.unlisted)
                or not any(it.field == name for it in rejects)
            ]
            total += compare(records, rows, names, is_whole=self.is_trusted)
        return total
