"""Moving a template on with each page that the model reads.

learning -> active <-> doubted -> learning, and at last "model" if nothing works.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

from scrapy_extract.adaptive.registry import LabelledPage, Template
from scrapy_extract.adaptive.repair import repair
from scrapy_extract.errors import ConfigError, LearningError
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.agreement import Agreement, compare
from scrapy_extract.learning.learn import learn
from scrapy_extract.learning.profile import RECORDS, with_profile
from scrapy_extract.learning.structure import Structure
from scrapy_extract.page.page import Page
from scrapy_extract.record import Origin, is_blank
from scrapy_extract.schema.schema import Schema
from scrapy_extract.values.annotations import apply_types

logger = logging.getLogger(__name__)

_LESSONS_KEPT = 8
#: Records to learn from, and records of other pages that the schema must then get right.
_TO_LEARN = 3
_TO_CONFIRM = 2
#: Calls after which the fields that still disagree stay with the model.
MAX_CALLS = 12


@dataclass(frozen=True)
class Tutor:
    specs: tuple[FieldSpec, ...]
    many: bool | None
    #: Fields that a model writes by their nature.
    written: frozenset[str]

    def teach(
        self,
        template: Template,
        lesson: LabelledPage,
        structure: Structure,
        others: Sequence[dict[str, Any]],
    ) -> None:
        """``others`` are the site's working schemas, one of which a redesign may have replaced."""
        template.lessons = [*template.lessons, lesson][-_LESSONS_KEPT:]
        template.calls += 1
        agreement = self._compare(template.schema, template, [lesson]) if template.schema else None
        if template.status == "learning":
            self._go_on_learning(template, agreement, others)
        elif agreement:
            differing = [name for name, count in agreement.differed.items() if count]
            is_mended = bool(differing) and self._improve(template, differing)
            self._audit(template, Agreement() if is_mended else agreement)
            # On new markup even one wrong row is no slip, so it stays new until it is learned.
            if not structure <= template.familiar:
                template.is_contested = bool(differing) and not is_mended
                if template.is_contested:
                    return
        template.familiarise(structure)

    def _audit(self, template: Template, agreement: Agreement) -> None:
        disputed = agreement.disputed
        if not disputed:
            template.status, template.disputed, template.calls = "active", [], 0
            assert template.schema
            template.schema = (
                with_profile(template.schema, [_page(lesson) for lesson in template.lessons])
                if len(template.lessons) > 2
                else template.schema
            )
        elif template.status == "active" or (
            set(disputed).isdisjoint(template.disputed) and template.calls < 4
        ):
            # Once may be the model's slip, so the next page decides.
            template.status, template.disputed = "doubted", disputed
        else:
            template.status, template.previous, template.agreements, template.calls = (
                "learning",
                template.schema,
                0,
                2,
            )
            template.disputed = disputed
            template.lessons, template.schema = template.lessons[-2:], None
            self._go_on_learning(template, None, [template.previous] if template.previous else [])

    def _improve(self, template: Template, names: list[str]) -> bool:
        """Take a schema that suits the old pages and the new, as when a field turns up late."""
        assert template.schema
        candidate = self._learn(template)
        if not candidate:
            return False
        before, after = (
            self._compare(schema, template, template.lessons)
            for schema in (template.schema, candidate)
        )
        latest = self._compare(candidate, template, template.lessons[-2:])
        if (
            after.score <= before.score
            or any(latest.differed[name] * 20 > latest.agreed[name] for name in names)
            or after.agreed[RECORDS] < before.agreed[RECORDS]
        ):
            return False
        template.previous, template.schema = template.schema, candidate
        return True

    def _go_on_learning(
        self, template: Template, agreement: Agreement | None, others: Sequence[dict[str, Any]]
    ) -> None:
        if agreement and agreement.disputed:
            assert template.schema
            candidate = self._learn(template)
            before = self._compare(template.schema, template, template.lessons)
            if (
                candidate
                and self._compare(candidate, template, template.lessons).score > before.score
            ):
                template.schema, template.agreements = candidate, 0
            elif not self._weak_fields(template):
                # No selector explains the model's answer any better, so it was a slip.
                template.agreements += 1
        elif agreement:
            template.agreements += agreement.agreed[RECORDS]
        else:
            template.schema = self._first_schema(template, others)
        if template.schema and (
            template.agreements >= _TO_CONFIRM or template.calls >= MAX_CALLS // 2
        ):
            self._conclude(template)
        elif template.calls >= MAX_CALLS:
            template.status = "model"

    def _conclude(self, template: Template) -> None:
        assert template.schema
        weak = self._weak_fields(template)
        if (weak or template.agreements < _TO_CONFIRM) and template.calls < MAX_CALLS:
            return
        learnable = [spec.name for spec in self.specs if spec.name not in self.written]
        if RECORDS in weak or set(learnable) <= set(weak):
            template.status, template.schema = "model", None
            return
        template.written = [
            spec.name for spec in self.specs if spec.name in weak or spec.name in self.written
        ]
        fields = [
            entry for entry in template.schema["fields"] if entry["name"] not in template.written
        ]
        template.schema = with_profile(
            template.schema | {"fields": fields}, [_page(lesson) for lesson in template.lessons]
        )
        template.status, template.disputed, template.calls = "active", [], 0

    def _weak_fields(self, template: Template) -> list[str]:
        """List the fields on which the schema and the model keep disagreeing."""
        assert template.schema
        overall = self._compare(template.schema, template, template.lessons)
        return [
            name
            for name, count in overall.differed.items()
            if count >= 2 and count * 2 > overall.agreed[name]
        ]

    def _first_schema(
        self, template: Template, others: Sequence[dict[str, Any]]
    ) -> dict[str, Any] | None:
        for other in others if len(template.lessons) <= 2 else ():
            with suppress(LearningError, ConfigError):
                mended = repair(other, [_page(lesson) for lesson in template.lessons]).schema
                agreement = self._compare(mended, template, template.lessons)
                if not agreement.differed.total() and not agreement.extra.total():
                    template.previous = other
                    template.agreements = min(agreement.agreed[RECORDS], _TO_CONFIRM - 1)
                    return mended
        return (
            self._learn(template)
            if sum(len(lesson.rows) for lesson in template.lessons) >= _TO_LEARN
            else None
        )

    def _learn(self, template: Template) -> dict[str, Any] | None:
        names = self._names(template)
        labelled = [
            (
                _page(lesson),
                self._typed([{name: row.get(name) for name in names} for row in lesson.rows]),
            )
            for lesson in template.lessons
        ]
        try:
            return learn(labelled, many=self.many or None, noisy_labels=True)[0]
        except LearningError as error:
            logger.debug("No schema yet for %s: %s", template.lessons[-1].url, error)
            return None

    def _names(self, template: Template) -> list[str]:
        return [
            spec.name
            for spec in self.specs
            if spec.name not in self.written and spec.name not in template.written
        ]

    def _typed(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Give back the types that rows lose as JSON, on their way between workers."""
        apply_types(self.specs, rows, Origin(language="en"))
        return rows

    def _compare(
        self, schema: dict[str, Any], template: Template, lessons: Sequence[LabelledPage]
    ) -> Agreement:
        compiled = Schema(schema, self.specs)
        outcomes = []
        for lesson in lessons:
            page = _page(lesson)
            records: list[Any] = compiled.run(page)[0]
            apply_types(self.specs, records, page.origin)
            outcomes.append(compare(records, lesson.rows, self._names(template)))
        return reduce(Agreement.add, outcomes)


def _page(lesson: LabelledPage) -> Page:
    page = Page(lesson.html, lesson.url)
    page.origin = Origin(*lesson.origin)
    page.on_reject = lambda _: None
    return page


def as_one(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join the parts of one record that a long page's chunks gave, if no two conflict."""
    merged: dict[str, Any] = {}
    for row in rows:
        for name, value in row.items():
            if is_blank(merged.get(name)):
                merged[name] = value
            elif not is_blank(value) and value != merged[name]:
                return rows
    return [merged] if len(rows) > 1 and any(row != rows[0] for row in rows) else rows
