"""Labels from a model, whose rows go to the feed and overrule a schema's."""

from collections.abc import Container, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import Any, Protocol

from scrapy_extract.drift.health import Health
from scrapy_extract.drift.labellers import (
    Labeller,
    Pages,
    ProfileLabeller,
    Reading,
    Rows,
    Runner,
    typed,
    words_of,
)
from scrapy_extract.drift.lifecycle import State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair, mend
from scrapy_extract.drift.sampling import is_routine_audit
from scrapy_extract.errors import PageError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.agreement import RECORDS, Agreement, agreement, paired
from scrapy_extract.learning.examples import LONGEST_CHOICE, LabelledPage
from scrapy_extract.learning.learn import learn
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.outline import NOT_SHOWN, Outline
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import BLOCK_PAGE, is_block_page
from scrapy_extract.record import Record, Reject, is_blank, to_plain
from scrapy_extract.schema.schema import Schema, as_written, is_empty
from scrapy_extract.values.matching import meaning, same
from scrapy_extract.values.passage import Passage

_UNLISTED_KEPT = 64


class Model(Protocol):
    """Whatever reads whole records from a page with no schema."""

    async def read(self, page: Page, only: Container[str] | None = None) -> Sequence[Record]:
        """Return a page's records, with all fields or ``only`` some."""

    def evidence(self, page: Page) -> Passage:
        """Return the part of a page's text that it reads."""

    def generated(self) -> Sequence[str]:
        """List the fields that it writes, and that no page shows."""

    def working(self) -> AbstractContextManager[None]:
        """Mark the time that a page waits for it."""


class ModelLabeller(Labeller):
    """Asks a model about new templates, suspect values and new markup, and now and then anyway."""

    is_independent = is_paid = True
    empty_reason = "the model found no record on pages just like it"

    def __init__(self, model: Model, specs: tuple[FieldSpec, ...], many: bool | None) -> None:
        self._model, self._specs, self._many = model, specs, many

    def working(self) -> AbstractContextManager[None]:
        return self._model.working()

    def wants(self, site: Site, reading: Reading) -> bool:
        page, template, health, novel, _ = reading
        if not template or not health or not health.has_records:
            return not reading.is_blocked and not site.empty.covers(page)
        if not _schema_suffices(reading):
            return not (health.faults and site.empty.covers(page))
        is_routine = is_routine_audit(site.count_page(template))
        return site.watch(template).sampler.is_due(novel) or is_routine or health.has_unlisted

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        return await self._ask(site, reading)

    async def _ask(self, site: Site, reading: Reading) -> Rows:
        page, template, health, *_ = reading
        rows: Rows = list(await self._model.read(page))
        filled = sum(not is_blank(value) for row in rows for value in row.values())
        frame = site.frame if filled < len(self._specs) else ""
        if filled * 2 <= len(self._specs) and is_block_page(page, frame):
            raise PageError(BLOCK_PAGE)
        if template and health and health.has_records:
            pairs = paired(to_plain(health.records), to_plain(rows), list(health.result.fields))
            by_record = {own: rows[other] for own, other in pairs.items()}
            self._keep_unshown(health, by_record)
            _extend_maps(template, health, by_record)
        if not rows and not any(reject.kind == "page" for reject in page.rejects):
            if health and not health.faults:
                reason = "the model finds no record here"
                page.report(Reject("record", reason, dict(record)) for record in health.records)
            site.empty.add(page)
            site.save_empty_pages()
        elif rows and not reading.is_fine:
            site.empty.discard(page)
        return rows

    def _keep_unshown(self, health: Health, rows: dict[int, dict[str, Any]]) -> None:
        """Fill the model's nulls with the schema's values that the model could not see."""
        evidence = self._model.evidence(health.page)
        for place, row in rows.items():
            for name, field in health.result.fields.items():
                value = health.records[place][name]
                if is_blank(value) or not is_blank(row.get(name)) or (place, name) in health.doubts:
                    continue
                if field.lookup or isinstance(value, bool):
                    is_shown = not (field.is_data or field.reads_attribute)
                else:
                    shown = _text_of(health.page) if field.is_data else evidence
                    is_shown = all(shown.holds(leaf) for _, leaf in leaves(to_plain(value)))
                if not is_shown:
                    row[name] = value

    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        page, template, _, novel, _ = reading
        assert template
        outcome = self.compare(template, template.schema, [LabelledPage(page, rows)])
        # On new markup even one wrong row is no slip.
        is_variant = bool(novel) or not reading.is_fine
        agrees = not (outcome.differing if is_variant else outcome.disputed)
        site.watch(template).sampler.record(novel, was_harmless=agrees)
        return None if is_variant and not agrees else agrees

    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement:
        found = agreement(Schema(schema, self._specs), self._typed(template, pages), is_whole=True)
        for name, text, _ in template.unlisted:
            # A text that the map does not list yet is no fault of the selector.
            found.differed[name] -= found.unread[name, text]
        return found

    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        parent = site.templates.get(template.parent)
        generated = [*(parent or template).generated, *self._model.generated()]
        template.generated = list(dict.fromkeys(generated))
        pages = self._typed(template, pages)
        choices = [spec.name for spec in self._specs if spec.kind == "choice"]
        if not parent or not parent.schema:
            learned = learn(pages, many=self._many or None, noisy_labels=True, choices=choices)
            return Repair(learned.schema)
        broken = self.compare(template, parent.schema, pages).differing
        return mend(parent.schema, pages, broken, are_texts=False, choices=choices)

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        template.generated += weak
        fields = [own for own in template.schema["fields"] if own["name"] not in template.generated]
        if RECORDS in weak or all(map(is_empty, fields)):
            return False
        schema = Schema(template.schema | {"fields": fields}, self._specs)
        profile = profile_from(schema, self._typed(template, pages))
        template.schema = schema.source | {"profile": profile.dump()}
        return True

    def _typed(self, template: Template, pages: Pages) -> Pages:
        """Keep the fields that are learned. One that the model left out has no value."""
        specs = [spec for spec in self._specs if spec.name not in template.generated]
        pages = typed(specs, pages)
        for row, spec in product((row for _, rows in pages for row in rows), specs):
            row.setdefault(spec.name, None)
        return pages

    async def deliver(self, site: Site, reading: Reading, rows: Rows | None) -> Rows | None:
        page, template, health, *_ = reading
        if rows is not None or not template:
            return rows
        if template.state is State.UNLEARNABLE:
            with self.working():
                return await self._ask(site, reading)
        if not health or not _schema_suffices(reading):
            return None
        records: Rows = list(health.deliver())
        return await _with_generated(self._model, page, template, records)


class FrozenLabeller(ProfileLabeller):
    """Labels no page: under ``frozen``, the stored schemas answer."""

    empty_reason = "no stored schema finds a record, and 'frozen' learns none"

    def __init__(self, model: Model | None) -> None:
        super().__init__()
        self._model = model

    def wants(self, site: Site, reading: Reading) -> bool:
        return False

    async def deliver(self, site: Site, reading: Reading, rows: Rows | None) -> Rows | None:
        records = await super().deliver(site, reading, rows)
        if not (records and self._model and reading.template):
            return records
        return await _with_generated(self._model, reading.page, reading.template, records)


async def _with_generated(model: Model, page: Page, template: Template, records: Rows) -> Rows:
    """Add the fields that stay with the model."""
    if not template.generated:
        return records
    with model.working():
        # In a list, only the other fields would say which row a summary belongs to.
        if len(records) > 1:
            return list(await model.read(page))
        if rows := await model.read(page, template.generated):
            records[0].update(rows[0])
    return records


def _text_of(page: Page) -> Passage:
    return page.shared(Outline).all.without(NOT_SHOWN)


def _schema_suffices(reading: Reading) -> bool:
    """Tell whether a confirmed schema reads a page, with no suspect value and no missed row."""
    health = reading.health
    is_sound = health and health.has_records and not health.doubts and not health.left_out
    return bool(is_sound) and reading.is_confirmed


def _extend_maps(template: Template, health: Health, rows: dict[int, dict[str, Any]]) -> None:
    """Teach each field's ``map`` the texts that it did not list, from a page's label."""
    if not health.has_unlisted:
        return
    texts = as_written(template.schema).run(health.page)[0]
    if len(texts) != len(health.records):
        return
    fields = [dict(entry) for entry in template.schema["fields"]]
    for place, row in rows.items():
        for entry in fields:
            if "map" in entry and entry["name"] in health.records[place].withheld:
                _extend_map(template, entry, str(texts[place][entry["name"]]).strip(), row)
    template.schema = template.schema | {"fields": fields}


def _extend_map(template: Template, entry: dict[str, Any], text: str, row: dict[str, Any]) -> None:
    """List a text if it says the value, if the model quotes it, or if two labels agree."""
    name, value = entry["name"], to_plain(row.get(entry["name"]))
    says_so = meaning(name, text, value)
    if len(text) > LONGEST_CHOICE or is_blank(value) or says_so is False:
        return
    if says_so or same(text, words_of(row).get(name)) or [name, text, value] in template.unlisted:
        entry["map"] = entry["map"] | {text: value}
    elif not any(own[:2] == [name, text] for own in template.unlisted):
        template.unlisted = [*template.unlisted, [name, text, value]][-_UNLISTED_KEPT:]
