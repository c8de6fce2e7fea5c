"""Moving a site's templates on with one labelled page. This is slow work, for a thread."""

import logging

from scrapy_extract.drift import lifecycle
from scrapy_extract.drift.labellers import Labeller, Pages, Reading, Rows
from scrapy_extract.drift.lifecycle import Action, Active, Labelled, Suspect, Unlearnable
from scrapy_extract.drift.registry import KeptPage, Site, Template
from scrapy_extract.errors import ConfigError, LearningError
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.structure import structure_of, widened
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.schema import Schema
from scrapy_extract.schema.sighting import Sighting
from scrapy_extract.values.agreement import RECORDS

logger = logging.getLogger(__name__)

_PAGES_KEPT = 8


class Lesson:
    def __init__(self, labeller: Labeller, site: Site, reading: Reading, rows: Rows) -> None:
        self._labeller, self._site, self._reading, self._rows = labeller, site, reading, rows
        self._labelled = LabelledPage(reading.page, rows)
        self._due: list[tuple[Action, Template]] = []

    def teach(self) -> list[tuple[Action, Template]]:
        """Return what is left to store and to announce."""
        site, template = self._site, self._reading.template
        if template and isinstance(template.state, Active | Suspect):
            agrees = self._labeller.audit(site, self._reading, self._rows)
            if agrees is not None:
                self._advance(template, Labelled(len(self._rows), agrees))
            parent = template if self._labeller.is_model else site.first_of(template)
            template = None if agrees or not self._rows else site.pupil(self._reading.page, parent)
        elif not template and self._rows:
            template = site.pupil(self._reading.page, None)
        if template and self._rows and not isinstance(template.state, Unlearnable):
            self._add_to(template)
        return self._due

    def _add_to(self, template: Template) -> None:
        template.labelled = [*template.labelled, KeptPage.of(self._labelled)][-_PAGES_KEPT:]
        template.structure = widened(template.structure, structure_of(self._reading.page))
        if template.schema:
            found = self._labeller.compare(template, template.schema, [self._labelled])
            self._advance(template, Labelled(found.agreed[RECORDS], not found.differing))
            return
        # Beside a schema that mostly works, one page is enough to start from.
        records = lifecycle.TO_LEARN if template.parent else len(self._rows)
        self._advance(template, Labelled(records))
        if not template.schema and not self._labeller.is_model:
            del self._site.templates[template.name]

    def _advance(self, template: Template, event: lifecycle.Event) -> None:
        template.state, actions = lifecycle.step(template.state, event)
        for action in actions:
            if action is Action.LEARN:
                self._advance(template, self._learn(template, self._pages(template)))
            elif action is Action.CONFIRM:
                self._confirm(template, self._pages(template))
            else:
                if action is Action.REMEMBER:
                    self._remember(template)
                template.labelled = []
                self._due.append((action, template))

    def _pages(self, template: Template) -> Pages:
        return [*(kept.restored() for kept in template.labelled[:-1]), self._labelled]

    def _learn(self, template: Template, pages: Pages) -> lifecycle.Event:
        def score(schema: dict[str, object]) -> float:
            return self._labeller.compare(template, schema, pages).score

        try:
            found = self._labeller.learn(self._site, template, pages, self._reading)
            if not template.schema or score(found.schema) > score(template.schema):
                template.schema = found.schema
                template.mended, template.lost = found.mended, found.lost
                return lifecycle.Learned()
        except (LearningError, ConfigError) as error:
            logger.debug("Nothing is learned from %s: %s", self._reading.page.url, error)
        if not template.schema:
            return lifecycle.NotLearned()
        last = self._labeller.compare(template, template.schema, pages[-1:])
        return lifecycle.NotLearned(0 if last.disputed else last.agreed[RECORDS])

    def _confirm(self, template: Template, pages: Pages) -> None:
        overall = self._labeller.compare(template, template.schema, pages)
        weak = [name for name in overall.disputed if overall.differed[name] > 1]
        template.labelled = []
        if self._labeller.settle(template, pages, weak):
            self._due.append((Action.CONFIRM, template))
        else:
            template.schema = {}
            self._advance(template, lifecycle.Failed())
        if parent := self._site.templates.get(template.parent):
            self._advance(parent, lifecycle.Replaced())

    def _remember(self, template: Template) -> None:
        schema, are_texts = Schema(template.schema, self._site.specs), not self._labeller.is_model
        profile = Profile.of(template.schema)
        profile_from(schema, [self._labelled], profile, are_texts=are_texts)
        # What was new on the page is harmless, and rows that it left out are no records.
        left_out = Sighting(schema, self._reading.page).missed(profile)
        harmless = frozenset(left_out).union(*self._reading.surprises.values())
        profile.confirmed = widened(profile.confirmed, harmless)
        template.schema = template.schema | {"profile": profile.dump()}
