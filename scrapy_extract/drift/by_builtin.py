"""Labels from the built-in readers, whose sure pages teach a site's templates."""

from abc import abstractmethod
from collections import Counter, defaultdict
from typing import Any

from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.drift.labellers import Labeller, Pages, Reading, Rows, Runner, typed
from scrapy_extract.drift.lifecycle import AUDITED, IN_TRAINING
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair
from scrapy_extract.errors import LearningError
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.agreement import RECORDS, Agreement, agreement
from scrapy_extract.learning.learn import derive
from scrapy_extract.learning.profile import profile_from
from scrapy_extract.page.page import Page
from scrapy_extract.page.surroundings import name_of
from scrapy_extract.schema.schema import Schema, is_empty
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to

#: After this many of a site's pages, one waits only for a template that is being learned.
_PAGES_THAT_WAIT = 300
#: The most by which a template's agreements count against the pages that contradict it.
_LONGEST_LEAD = 50


class BuiltInLabeller(Labeller):
    """Labels the pages that a built-in reader is sure of, where no template gives the same."""

    is_independent = True
    likeness = 0.7
    kind: str
    #: The fields that a template may learn, and those without which it is of no use.
    specs: tuple[FieldSpec, ...]
    needed: list[str]
    many = False
    #: Whether the stored templates are only used.
    is_frozen = False

    @abstractmethod
    def alone(self, page: Page) -> Findings:
        """Read a page with no template."""

    @abstractmethod
    def findings(self, site: Site, reading: Reading) -> Findings:
        """Read a page with the help of its template."""

    @abstractmethod
    def sure_rows(self, site: Site, page: Page) -> Rows:
        """Return what a page shows beyond doubt, or nothing if that is too little to teach."""

    @abstractmethod
    def elements(self, page: Page) -> list[Element]:
        """List where a sure page has its needed values, or its first row."""

    @abstractmethod
    def agrees(self, reading: Reading) -> bool | None:
        """Tell whether a template gives what a sure page does. None means that it gives less."""

    @abstractmethod
    def is_open(self, site: Site, reading: Reading) -> bool:
        """Tell whether a further template could change what a page gives."""

    def misfit(self, reading: Reading) -> tuple[float, ...]:
        # Only a confirmed template helps to read a page.
        return not (reading.is_confirmed and reading.is_fine), *super().misfit(reading)

    def wants(self, site: Site, reading: Reading) -> bool:
        template, health = reading.template, reading.health
        if self.is_frozen or not self.sure_rows(site, reading.page):
            return False
        if not template or not health or template.state not in AUDITED:
            return True
        if (agrees := self.agrees(reading)) is None:
            return True
        watch = site.watch(template)
        watch.lead = min(watch.lead + (1 if agrees else -1), _LONGEST_LEAD)
        # Pages that contradict a template teach another only once they are the majority.
        if watch.lead + health.profile.pages < 0:
            return not agrees
        return agrees and (not reading.is_confirmed or watch.sampler.is_due(reading.novelties))

    async def label(self, site: Site, reading: Reading, run: Runner) -> Rows:
        return self.sure_rows(site, reading.page)

    def audit(self, site: Site, reading: Reading, rows: Rows) -> bool | None:
        assert reading.template
        if agrees := self.agrees(reading):
            site.watch(reading.template).sampler.record(reading.novelties, was_harmless=True)
        return agrees

    def compare(self, template: Template, schema: dict[str, Any], pages: Pages) -> Agreement:
        compiled, total = Schema(schema, self.specs), Agreement()
        for page in typed(self.specs, pages):
            found = agreement(compiled, [page], is_whole=False)
            # A page counts once, however many rows it has.
            total += Agreement(Counter(list(+found.agreed)), Counter(list(+found.differed)))
        return total

    def learn(self, site: Site, template: Template, pages: Pages, reading: Reading) -> Repair:
        pages = typed(self.specs, pages)
        # A page with its values elsewhere may be misread, and would teach a selector for both.
        by_place = defaultdict(list)
        for labelled in reversed(pages):
            elements = self.elements(labelled.page)
            place = tuple(name_of(box) for own in elements for box in up_to(own, None))
            by_place[place].append(labelled)
        examples = max(by_place.values(), key=len)
        # The reader of one page has weighed the metadata, so a template adds only what is shown.
        schema = derive(examples, many=self.many, noisy_labels=True, shown_only=True).schema
        # A pattern that cut a few texts may cut the next one wrongly, with nothing to show it.
        unusable = [
            entry["name"]
            for entry in schema["fields"]
            if is_empty(entry) or ("pattern" in entry and "as" not in entry)
        ]
        if not (schema := self._without(unusable, schema, pages)):
            raise LearningError(f"no selector gives {', '.join(unusable)}")
        return Repair(schema)

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        rows = [row for _, rows in pages for row in rows]
        # A value that never varies, such as the shop's own name, may stand anywhere.
        constant = [
            spec.name
            for spec in self.specs
            if spec.name not in self.needed
            and len({str(row[spec.name]) for row in rows if spec.name in row}) < 2
        ]
        template.schema = self._without(weak + constant, template.schema, typed(self.specs, pages))
        return bool(template.schema)

    def _without(self, names: list[str], schema: dict[str, Any], pages: Pages) -> dict[str, Any]:
        """Take fields out of a schema, and profile it. With a needed one gone, nothing is left."""
        fields = [entry for entry in schema["fields"] if entry["name"] not in names]
        if RECORDS in names or not {entry["name"] for entry in fields}.issuperset(self.needed):
            return {}
        profile = profile_from(Schema(schema | {"fields": fields}, self.specs), pages)
        for known in profile.fields.values():
            # Its checks must not defer to the very reader that it is to check, or to its metadata.
            known.found_as, known.routes = [], []
        return schema | {"fields": fields, "profile": profile.dump()}

    def opens_more(self, before: Reading, after: Reading, *, has_confirmed: bool) -> bool:
        return has_confirmed

    def may_improve(self, site: Site, reading: Reading) -> bool:
        is_early = reading.state in IN_TRAINING or site.pages <= _PAGES_THAT_WAIT
        return is_early and not self.is_frozen and self.is_open(site, reading)

    def has_gap(self, site: Site, reading: Reading) -> bool:
        records = self.findings(site, reading).for_fields().records
        return not all(record.get(name) for record in records for name in self.needed)
