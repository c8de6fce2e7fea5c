"""CSV as Scrapy writes it, for a crawl that has extracted nothing so far."""

import csv
import json
import tempfile
from collections.abc import Iterator
from io import BytesIO, StringIO
from typing import IO, Any

from itemadapter import ItemAdapter
from scrapy.exporters import CsvItemExporter


def for_reading(writer: Any) -> dict[str, Any]:
    """With the user's QUOTE_NONNUMERIC, a reader would take every bare cell for a number."""
    is_bare = writer.dialect.quoting == csv.QUOTE_NONE
    return {"dialect": writer.dialect, "quoting": csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL}


class UsualCsv:
    """Scrapy's exporter. The cells that it drops are kept, in case the crawl does extract."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self.cell = CsvItemExporter(BytesIO(), **options).serialize_field
        self._exporter: CsvItemExporter | None = None
        self._dropped: IO[str] | None = None
        self._count = 0

    @property
    def is_open(self) -> bool:
        return bool(self._exporter)

    def export(self, item: Any, file: Any) -> None:
        self._exporter = self._exporter or CsvItemExporter(file, **self._options)
        self._exporter.export_item(item)
        adapter, columns = ItemAdapter(item), self._exporter.fields_to_export
        is_guessed = columns and not self._options.get("fields_to_export")
        if is_guessed and (names := [it for it in adapter if it not in (columns or ())]):
            cells = {it: self.cell(adapter.get_field_meta(it), it, adapter[it]) for it in names}
            texts = {str(name): "" if it is None else str(it) for name, it in cells.items()}
            self._dropped = self._dropped or tempfile.TemporaryFile("w+")  # noqa: SIM115
            print(json.dumps([self._count, texts]), file=self._dropped)
        self._count += 1

    def rows(self, written: str) -> Iterator[dict[str, str]]:
        """Read back what it has written, with the dropped cells."""
        assert self._exporter
        dropped = {}
        if self._dropped:
            self._dropped.seek(0)
            dropped = dict(map(json.loads, self._dropped))
        options = for_reading(self._exporter.csv_writer)
        for number, row in enumerate(csv.DictReader(StringIO(written, newline=""), **options)):
            yield row | dropped.get(number, {})

    def close(self) -> None:
        if self._exporter:
            self._exporter.finish_exporting()
        if self._dropped:
            self._dropped.close()
        self._exporter = self._dropped = None
