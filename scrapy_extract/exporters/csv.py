"""CSV feeds."""

import codecs
import csv
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from enum import Enum
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any

from itemadapter import ItemAdapter, is_item
from scrapy import exporters
from scrapy.crawler import Crawler

from scrapy_extract.exporters.usual_csv import UsualCsv, for_reading
from scrapy_extract.items import IS_EXTRACTED, Provenance
from scrapy_extract.record import to_json
from scrapy_extract.runtime.files import ends_with_newline, replacing
from scrapy_extract.scrapy_internals import writer_options

_FORMULA_START = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
_NOT_A_FORMULA = re.compile(
    r"""\s*(?:
        [-+]\ ?(?:[A-Z]{0,3}[$¢-¥₠-⃀]\ ?)?\.?\d[\d.,'\s]*(?:[eE][-+]?\d+)?
            (?:[%‰°$¢-¥₠-⃀]|[^\W\d]{1,5}){0,2}  # an amount
        | \+\ ?\(?\d[\d\s()./-]{5,}(?:(?:x|ext\.?)\ ?\d+)?  # a phone number
        | @[\w.-]+(?:@[\w.-]+)?  # a handle
        | [-+@]+
    )\s*""",
    re.VERBOSE,
)
_TOP_LINES = 20
_LONGEST_CELL = 2**31 - 1


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run."""
    if _FORMULA_START.match(text) and not (len(text) < 100 and _NOT_A_FORMULA.fullmatch(text)):
        return f"'{text}"
    return text


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """The limit is the whole process's, so it is put back."""
    usual = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()


@_cells_of_any_length()
def _find_header(lines: list[str], marks: str, names: set[str]) -> tuple[str, int, list[str]]:
    """Give a file's separator, how many rows of titles it has, and the header below them."""
    best: tuple[str, int, list[str]] = (marks[0], 0, [])
    best_rank = (0, 0, 0)
    for mark in marks:
        widest = 0
        for place, row in enumerate(filter(None, csv.reader(lines, delimiter=mark))):
            rank = (len(names.intersection(map(_plain, row))), -place, len(row))
            filled = len(list(filter(None, row)))
            if rank > best_rank and (filled > widest or rank[0] > 1):
                best, best_rank = (mark, place, row), rank
            widest = max(widest, filled)
    return best


class CsvItemExporter(exporters.BaseItemExporter):
    """CSV with every column that any item has.

    Rows go straight to a local file, whose header is widened at the end if a new
    column turned up. For other storages they wait in a temporary file.
    Until the crawl has extracted anything, Scrapy's own exporter writes them.
    """

    def __init__(
        self,
        file: IO[bytes],
        include_headers_line: bool = True,
        join_multivalued: str | None = None,
        errors: str | None = None,
        **kwargs: Any,
    ) -> None:
        options = {"include_headers_line": include_headers_line, "errors": errors, **kwargs}
        if join_multivalued is not None:
            options["join_multivalued"] = join_multivalued
        self._usual = UsualCsv(options)
        self._provenance: Provenance | None = None
        super().__init__(dont_fail=True, **kwargs)
        self._file, self._dialect = file, writer_options(self)
        self._wants_header = include_headers_line
        self._joiner = join_multivalued
        self._text = {
            "encoding": self.encoding or "utf-8",
            "errors": errors or "backslashreplace",
            "newline": "",
        }
        name = getattr(file, "name", None)
        is_local = (
            isinstance(name, str)
            and getattr(file, "mode", "") in ("ab", "wb")
            and Path(name).is_file()
        )
        self._path = Path(str(name)).resolve() if is_local else None
        chosen = self.fields_to_export or ()
        self._columns = list(chosen.values() if isinstance(chosen, Mapping) else chosen)
        #: How many columns the header in the file has, or None before there is one.
        self._written: int | None = None
        #: When appending: the rows above the file's header, and its columns in any spelling.
        self._titles = 0
        self._places: dict[str, int] = {}
        self._start = self._path.stat().st_size if self._path else 0
        self._spool = None if self._path or chosen else tempfile.TemporaryFile()  # noqa: SIM115
        self._stream: TextIOWrapper | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *arguments: Any, **options: Any) -> "CsvItemExporter":
        exporter = cls(*arguments, **options)
        exporter._provenance = Provenance.of(crawler)
        return exporter

    @property
    def _is_bystander(self) -> bool:
        return bool(self._provenance and not self._provenance.has_extracted)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if not IS_EXTRACTED.get():
            value = self._usual.cell(field, name, value)
            return value.decode(self._text["encoding"]) if isinstance(value, bytes) else value
        value = super().serialize_field(field, name, value)
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, bytes):
            value = value.decode(self._text["encoding"], "replace")
        if isinstance(value, list | tuple | set):
            value = self._joiner.join(map(str, value)) if self._joiner else to_json(value)
        elif not isinstance(value, str) and value is not None and is_item(value):
            value = to_json(value)
        return spreadsheet_safe(value) if isinstance(value, str) else value

    def export_item(self, item: Any) -> None:
        if self._is_bystander:
            self._usual.export(item, self._spool or self._file)
            return
        if self._usual.is_open:
            self._take_over()
        adapter = ItemAdapter(item)
        chosen = self.fields_to_export or adapter.field_names()
        names = chosen.items() if isinstance(chosen, Mapping) else ((name, name) for name in chosen)
        heading = spreadsheet_safe if IS_EXTRACTED.get() else str
        cells = {
            heading(str(column)): self.serialize_field(
                adapter.get_field_meta(name), column, adapter[name]
            )
            if name in adapter
            else None
            for name, column in names
        }
        self._write_row(cells)

    def _write_row(self, cells: dict[str, Any]) -> None:
        self._open(cells)
        row = [cells.pop(column, None) for column in self._columns]
        for name in list(cells) if self._places else ():
            place = self._places.get(_plain(name))
            if place is not None and row[place] is None:
                row[place] = cells.pop(name)
        self._columns += cells
        if not self._spool:
            self._write_header()
        self._writer.writerow([*row, *cells.values()])

    def finish_exporting(self) -> None:
        if self._usual.is_open or self._is_bystander:
            self._finish_as_scrapy()
            return
        stream = self._open(())
        if not self._spool and self._columns:
            self._write_header()
        stream.detach()
        if self._path:
            self._file.close()
        if self._spool:
            with self._spool:
                self._spool.seek(0)
                self._copy(self._spool, self._file, skip=0)
        elif self._path and self._written is not None and self._written < len(self._columns):
            with replacing(self._path) as wider, self._path.open("rb") as narrower:
                self._copy(narrower, wider, skip=self._wants_header)

    def _finish_as_scrapy(self) -> None:
        self._usual.close()
        if self._spool:
            with self._spool:
                self._spool.seek(0)
                shutil.copyfileobj(self._spool, self._file)

    @_cells_of_any_length()
    def _take_over(self) -> None:
        """Write again what Scrapy's exporter has written, so that all rows have one header."""
        if self._wants_header and (self._spool or self._path):
            target = self._spool or self._file
            target.flush()
            with self._path.open("rb") if self._path else nullcontext(target) as written:
                written.seek(self._start)
                text = written.read().decode(self._text["encoding"])
            target.seek(self._start)
            target.truncate()
            for cells in self._usual.rows(text):
                self._write_row(cells)
        else:
            self._written = len(self._columns) or None
        self._usual.close()

    def _wrap(self, file: Any) -> TextIOWrapper:
        return TextIOWrapper(file, write_through=True, **self._text)  # type: ignore[arg-type]

    def _write_header(self) -> None:
        if self._written is None:
            self._written = len(self._columns)
            if self._wants_header:
                self._writer.writerow(self._columns)

    def _open(self, names: Iterable[str]) -> TextIOWrapper:
        if not self._stream:
            if self._path and self._wants_header and self._start:
                self._adopt_header(self._path, set(names))
            self._stream = self._wrap(self._spool or self._file)
            self._writer = csv.writer(self._stream, **self._dialect)
        return self._stream

    def _adopt_header(self, path: Path, names: set[str]) -> None:
        """Append in the file's own columns and separator, as a spreadsheet may have saved it."""
        with path.open("rb") as file:
            has_mark = file.peek().startswith(codecs.BOM_UTF8)
        if has_mark and codecs.lookup(self._text["encoding"]).name == "utf-8":
            self._text["encoding"] = "utf-8-sig"
        with path.open(**self._text) as text:  # type: ignore[call-overload]
            top = list(islice(text, _TOP_LINES))
        self._dialect["delimiter"], self._titles, self._columns = _find_header(
            top, self._dialect.get("delimiter", ",;\t"), {_plain(name) for name in names}
        )
        self._places = {_plain(column): place for place, column in enumerate(self._columns)}
        self._written = len(self._columns) or None
        if not ends_with_newline(path):
            self._file.write(b"\r\n")

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Yield how many cells each row has, and its very text, which keeps its quoting."""
        read: list[str] = []

        def noted() -> Iterator[str]:
            for line in lines:
                read.append(line)
                yield line

        for row in csv.reader(noted(), **for_reading(self._writer)):
            if row:
                yield len(row), "".join(read)
            read.clear()

    @_cells_of_any_length()
    def _copy(self, source: IO[bytes], target: IO[bytes], skip: int) -> None:
        reading, writing = self._wrap(source), self._wrap(target)
        rows, dialect = self._rows(reading), self._writer.dialect
        writing.writelines(text for _, text in islice(rows, self._titles))
        if self._wants_header and self._columns:
            csv.writer(writing, dialect).writerow(self._columns)
        is_quoted = dialect.quoting in (csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC)
        empty_cell = dialect.delimiter + (dialect.quotechar or "") * 2 * is_quoted
        for width, text in islice(rows, skip, None):
            cells = text.rstrip("\r\n")
            padding = empty_cell * (len(self._columns) - width)
            writing.write(cells + padding + text[len(cells) :])
        reading.detach()
        writing.detach()
