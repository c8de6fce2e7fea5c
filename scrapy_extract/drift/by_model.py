"""Labels from a model, whose rows go to the feed and overrule a schema's."""

from collections.abc import Container, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from scrapy_extract.context import Context
from scrapy_extract.drift.health import Health
from scrapy_extract.drift.labellers import Labeller, Pages, ProfileLabeller, Reading, Rows, Runner
from scrapy_extract.drift.lifecycle import Active, Unlearnable
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair, agreement, mend
from scrapy_extract.drift.sampling import is_routine_audit, surprises
from scrapy_extract.errors import PageError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.agreement import RECORDS, Agreement, paired
from scrapy_extract.learning.examples import LONGEST_CHOICE, LabelledPage
from scrapy_extract.learning.learn import learn
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.llm.backlog import Backlog
from scrapy_extract.llm.wanted import WORDS
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.outline import Display, Outline
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import BLOCK_PAGE, is_block_page
from scrapy_extract.record import Origin, Record, Reject, is_blank, to_plain
from scrapy_extract.schema.schema import Schema, as_written
from scrapy_extract.values.annotations import apply_types
from scrapy_extract.values.matching import same
from scrapy_extract.values.meaning import meaning
from scrapy_extract.values.passage import Passage

_UNLISTED_KEPT = 64


class Model(Protocol):
    """The strategy's way to its model."""

    async def ask(self, page: Page, only: Container[str] | None = None) -> Rows: ...
    def evidence(self, page: Page) -> Passage: ...
    def generated(self) -> Sequence[str]: ...


class ModelLabeller(Labeller):
    is_model = True
    empty_reason = "the model found no record on pages just like it"

    def __init__(
        self, model: Model, context: Context, specs: tuple[FieldSpec, ...], many: bool | None
    ) -> None:
        self._model, self._context, self._specs, self._many = model, context, specs, many

    def read(self, page: Page, template: Template, health: Health) -> Reading:
        return Reading(page, template, health, surprises(health) if health.has_records else {})

    def working(self) -> AbstractContextManager[None]:
        return self._context.shared(Backlog).working()

    def wants(self, site: Site, reading: Reading) -> bool:
        page, template, health, found = reading
        if not template or not health or not health.has_records:
            is_blocked = health.is_blocked if health else is_block_page(page)
            return not is_blocked and not site.empty.covers(page)
        if not _may_answer(reading):
            return not (health.faults and site.empty.covers(page))
        is_due = is_routine_audit(self._context.run.add(f"pages:{site.group}/{template.name}", 1))
        return site.watch(template).curiosity.is_roused(found) or is_due or health.has_unlisted

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        page, template, health, _ = reading
        rows = await self._model.ask(page)
        filled = sum(not is_blank(value) for row in rows for value in row.values())
        frame = site.frame if filled < len(self._specs) else ""
        if filled * 2 <= len(self._specs) and is_block_page(page, frame):
            raise PageError(BLOCK_PAGE)
        if template and health and health.has_records:
            pairs = paired(to_plain(health.records), to_plain(rows), list(health.sighting.fields))
            by_record = {own: rows[other] for own, other in pairs.items()}
            self._keep_unshown(health, by_record)
            _extend_maps(template, health, by_record)
        if not rows and not any(reject.kind == "page" for reject in page.rejects):
            for record in health.records if health and not health.faults else ():
                page.report([Reject("record", "the model finds no record here", dict(record))])
            site.empty.add(page)
            site.save_empty_pages()
        elif rows and not reading.is_fine:
            site.empty.refute(page)
        return rows

    def _keep_unshown(self, health: Health, rows: dict[int, dict[str, Any]]) -> None:
        """A model's null says nothing of a value that it was not shown, or only in metadata."""
        evidence = self._model.evidence(health.page)
        for place, row in rows.items():
            for name, field in health.sighting.fields.items():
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
        page, template, _, found = reading
        assert template
        outcome = self.compare(template, template.schema, [LabelledPage(page, rows)])
        # On new markup even one wrong row is no slip.
        is_variant = bool(found) or not reading.is_fine
        agrees = not (outcome.differing if is_variant else outcome.disputed)
        site.watch(template).curiosity.note(found, was_harmless=agrees)
        return agrees or (None if is_variant else False)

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
        fields = [it for it in template.schema["fields"] if it["name"] not in template.generated]
        if RECORDS in weak or all(entry.get("selector") == [] for entry in fields):
            return False
        schema = Schema(template.schema | {"fields": fields}, self._specs)
        profile = profile_from(schema, self._typed(template, pages))
        template.schema = schema.source | {"profile": profile.dump()}
        return True

    def _typed(self, template: Template, pages: Pages) -> Pages:
        """Keep the fields that are learned, and give back the types that rows lose as JSON."""
        names = [spec.name for spec in self._specs if spec.name not in template.generated]
        typed = []
        for page, rows in pages:
            own = [Record(to_plain({name: row.get(name) for name in names})) for row in rows]
            for record, row in zip(own, rows, strict=True):
                record.words = _words_of(row)
            apply_types(self._specs, own, Origin(language="en"))
            typed.append(LabelledPage(page, own))
        return typed

    async def deliver(
        self, site: Site, reading: Reading, rows: Rows | None, run: Runner
    ) -> Rows | None:
        page, template, health, _ = reading
        if rows is not None or not template:
            return rows
        if isinstance(template.state, Unlearnable):
            with self.working():
                return await self.label(site, reading, run)
        if not health or not _may_answer(reading):
            return None
        records: Rows = list(health.deliver(withholds=True))
        if not template.generated:
            return records
        with self.working():
            return await with_generated(self._model, page, template, records)


async def with_generated(model: Model, page: Page, template: Template, records: Rows) -> Rows:
    """Add the fields that stay with the model."""
    # In a list, only the other fields would say which row a summary belongs to.
    if len(records) > 1:
        return await model.ask(page)
    for row in (await model.ask(page, template.generated))[:1]:
        records[0].update(row)
    return records


def _text_of(page: Page) -> Passage:
    return page.shared(Outline).all.passage(Display.SHOWN)


def _words_of(row: Mapping[str, Any]) -> Mapping[str, str]:
    return row.words if isinstance(row, Record) else row.get(WORDS, {})


def _may_answer(reading: Reading) -> bool:
    _, template, health, _ = reading
    is_sound = health and health.has_records and not health.doubts and not health.left_out
    return bool(template and is_sound and isinstance(template.state, Active))


def _extend_maps(template: Template, health: Health, rows: dict[int, dict[str, Any]]) -> None:
    """List a new text in a field's ``map``, once it or the model says so, or two labels agree."""
    if not health.has_unlisted:
        return
    texts = as_written(template.schema).run(health.page)[0]
    fields = [dict(entry) for entry in template.schema["fields"]]
    for place, row in rows.items() if len(texts) == len(health.records) else ():
        withheld = health.records[place].withheld
        for entry in (it for it in fields if "map" in it and it["name"] in withheld):
            name, value = entry["name"], to_plain(row.get(entry["name"]))
            text = str(texts[place][name]).strip()
            says = meaning(name, text, value)
            if len(text) <= LONGEST_CHOICE and not is_blank(value) and says is not False:
                is_quoted = same(text, _words_of(row).get(name))
                if says or is_quoted or [name, text, value] in template.unlisted:
                    entry["map"] = entry["map"] | {text: value}
                elif not any(own[:2] == [name, text] for own in template.unlisted):
                    template.unlisted = [*template.unlisted, [name, text, value]][-_UNLISTED_KEPT:]
    template.schema = template.schema | {"fields": fields}


class FrozenLabeller(ProfileLabeller):
    empty_reason = "no stored schema finds a record, and 'frozen' learns none"

    def __init__(self, model: Model | None, context: Context) -> None:
        super().__init__()
        self._model, self._context = model, context

    def wants(self, site: Site, reading: Reading) -> bool:
        return False

    async def deliver(
        self, site: Site, reading: Reading, rows: Rows | None, run: Runner
    ) -> Rows | None:
        records = await super().deliver(site, reading, rows, run)
        if not (records and self._model and reading.template and reading.template.generated):
            return records
        with self._context.shared(Backlog).working():
            return await with_generated(self._model, reading.page, reading.template, records)
