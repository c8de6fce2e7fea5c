"""``auto`` with ``frozen``: the stored schemas answer, and no page is labelled."""

from scrapy_extract.context import Context
from scrapy_extract.drift.by_model import Model, with_generated
from scrapy_extract.drift.by_profile import ProfileLabeller
from scrapy_extract.drift.labellers import Reading, Rows, Runner
from scrapy_extract.drift.registry import Site
from scrapy_extract.llm.backlog import Backlog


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
