"""When a learned schema may answer alone, and when the model must have a look."""

from collections import Counter
from itertools import islice
from typing import Any

from lxml import etree

from scrapy_extract.adaptive.health import ODD, faults_of
from scrapy_extract.adaptive.registry import Template
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.profile import Profile
from scrapy_extract.learning.structure import Structure, structure_under
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record
from scrapy_extract.schema.schema import Schema

#: The pages of a template that are audited. After the last, one in as many is.
AUDITED_PAGES = (1, 16, 64, 256, 1024, 4096)
_ALWAYS_FILLED = 0.9
_NEAR_SURPRISES = 12


def is_routine_audit(page_number: float) -> bool:
    return page_number in AUDITED_PAGES or page_number % AUDITED_PAGES[-1] == 0


class Auditor:
    def __init__(self, specs: tuple[FieldSpec, ...]) -> None:
        self._specs = specs
        self._compiled: dict[str, tuple[dict[str, Any], Schema, Profile]] = {}
        self._surprises: Counter[tuple[str, str]] = Counter()

    def records(self, template: Template, page: Page, structure: Structure) -> list[Record] | None:
        """Return the schema's records, or None if the page is one for the model."""
        is_barren = template.is_barren(structure)
        if template.status != "active" or not template.schema:
            return [] if is_barren else None
        schema, profile = self._compile(template.name, template.schema)
        records, rejects = schema.run(page)
        faults = faults_of(profile, records)
        novel = len(structure - template.familiar)
        is_mostly_wrong = not records or len(faults) * 2 > len(profile.fields)
        if is_barren and (is_mostly_wrong or len(structure - template.barren) < novel):
            return []
        # With no markup of its own, an empty page is the usual template with nothing to list.
        if not records and not novel:
            return []
        has_lost_a_field = any(
            profile.fields[name].fill >= _ALWAYS_FILLED for name in faults if name in profile.fields
        )
        if is_mostly_wrong or has_lost_a_field or ODD in faults.values():
            return None
        # New markup beside a value may be a sale price, and among the records another kind of card.
        is_near = novel and not _markup_near_values(schema, profile, page) <= template.familiar
        has_gaps = not all(
            any(record.is_filled(name) for record in records) for name in schema.names
        )
        surprises = {
            "unreadable": rejects,
            "gap": faults,
            "near": is_near,
            "markup": novel and (has_gaps or novel * 6 > len(structure)),
        }
        if [
            kind
            for kind, has_happened in surprises.items()
            if has_happened and self._is_worth_a_call(template, kind)
        ]:
            return None
        page.report(rejects)
        return records

    def breaks_on(self, source: dict[str, Any], page: Page) -> bool:
        return bool(
            faults_of(Profile.load(source["profile"]), Schema(source, self._specs).run(page)[0])
        )

    def _compile(self, name: str, source: dict[str, Any]) -> tuple[Schema, Profile]:
        if name not in self._compiled or self._compiled[name][0] is not source:
            self._compiled[name] = (
                source,
                Schema(source, self._specs),
                Profile.load(source["profile"]),
            )
        return self._compiled[name][1:]

    def _is_worth_a_call(self, template: Template, kind: str) -> bool:
        """Mild surprises are mostly harmless, so ever fewer of them are audited."""
        self._surprises[template.name, kind] += 1
        count = self._surprises[template.name, kind]
        if kind == "gap":
            return count in (1, 8) or count % 256 == 0
        # Markup that the model has contradicted is never let through.
        if kind == "near" and (template.is_contested or count <= _NEAR_SURPRISES):
            return True
        return count <= 3 or count.bit_count() == 1


def _markup_near_values(schema: Schema, profile: Profile, page: Page) -> Structure:
    plan, _, scopes = schema.prepare(page)
    if plan.is_json:
        return frozenset()
    if profile.is_list:
        return structure_under(
            {parent for node in scopes.nodes if (parent := node.getparent()) is not None}
        )
    matches = (
        match
        for field in plan.fields
        if not field.is_json
        for selector in field.selectors
        for match in selector.first(scopes)
    )
    return structure_under(
        {
            parent
            for match in matches
            if etree.iselement(match)
            for parent in islice(match.iterancestors(), 1)
        }
    )
