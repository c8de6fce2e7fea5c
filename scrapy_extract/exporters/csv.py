"""CSV feeds."""

import codecs
import csv
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any

from itemadapter import ItemAdapter
from scrapy import exporters

from scrapy_extract.exporters.table import TableExporter
from scrapy_extract.items import IS_EXTRACTED
from scrapy_extract.runtime.files import (
    CSV_SEPARATORS,
    CSV_TOP_ROWS,
    ends_with_newline,
    find_csv_table,
    replacing,
)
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
_LONGEST_AMOUNT = 100
_LONGEST_CELL = 2**31 - 1


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run."""
    if _FORMULA_START.match(text) and not (
        len(text) < _LONGEST_AMOUNT and _NOT_A_FORMULA.fullmatch(text)
    ):
        return f"'{text}"
    return text


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """Lift the csv module's limit on a cell's length, and put it back: it is the process's."""
    usual = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _spelling(title: str) -> str:
    """Drop a title's case and spacing. Its signs stay, as "price %" is not "price"."""
    return re.sub(r"[\s_]", "", title).casefold()


class CsvItemExporter(TableExporter):
    """CSV with every column that any item has.

    Rows go straight to a local file, whose header is widened at the end if a new column turned
    up. For other storages they wait in a temporary file.
    """

    def __init__(
        self,
        file: IO[bytes],
        include_headers_line: bool = True,
        join_multivalued: str | None = None,
        errors: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(join_multivalued, **kwargs)
        self._file, self._dialect = file, writer_options(self)
        self._wants_header, self._errors = include_headers_line, errors or "backslashreplace"
        #: It makes the cells of the items that were not extracted.
        self._scrapys = exporters.CsvItemExporter(
            BytesIO(), join_multivalued="," if join_multivalued is None else join_multivalued
        )
        self._path = _local_path(file)
        is_direct = self._path or self.fields_to_export
        self._spool = None if is_direct else tempfile.TemporaryFile()  # noqa: SIM115
        self._stream: TextIOWrapper | None = None
        self._columns: list[str] = []
        #: The number of the header's row in the file, and how many of the columns it names.
        self._header_number, self._header_width = int(include_headers_line), 0
        #: When appending, the place of each of the file's columns by its spelling.
        self._places: dict[str, int] = {}

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if not IS_EXTRACTED.get():
            value = self._scrapys.serialize_field(field, name, value)
            return value.decode(self._encoding) if isinstance(value, bytes) else value
        value = super().serialize_field(field, name, value)
        return spreadsheet_safe(value) if isinstance(value, str) else value

    def export_item(self, item: Any) -> None:
        cells = self.cells(ItemAdapter(item))
        if not self._stream:
            if not cells:
                return
            self._open(list(cells))
        row = [cells.pop(column, None) for column in self._columns]
        for title in list(cells):
            place = self._places.get(_spelling(title))
            if place is not None and row[place] is None:
                row[place] = cells.pop(title)
        self._columns += cells
        self._writer.writerow([*row, *cells.values()])

    def finish_exporting(self) -> None:
        if self._stream:
            self._stream.detach()
        if self._spool:
            with self._spool:
                self._spool.seek(0)
                if self._stream:
                    self._widen(self._spool, self._file)
        elif self._path and self._header_width < len(self._columns):
            self._file.close()
            with replacing(self._path) as wider, self._path.open("rb") as narrower:
                self._widen(narrower, wider)

    def cells(self, item: ItemAdapter) -> dict[str, Any]:
        cells = super().cells(item)
        # The user's own titles are the same for every item, and are no page's text.
        if self.fields_to_export or not IS_EXTRACTED.get():
            return cells
        return {spreadsheet_safe(title): cell for title, cell in cells.items()}

    def _as_text(self, file: Any) -> TextIOWrapper:
        return TextIOWrapper(file, self._encoding, self._errors, newline="", write_through=True)

    def _open(self, titles: list[str]) -> None:
        """Get ready to write rows, below the file's own header or below one of these titles."""
        if self._path and self._wants_header and self._path.stat().st_size:
            self._adopt_header(self._path, titles)
        self._stream = self._as_text(self._spool or self._file)
        self._writer = csv.writer(self._stream, **self._dialect)
        if not self._columns:
            self._columns = titles
            if self._wants_header:
                self._writer.writerow(titles)
        self._header_width = len(self._columns)

    @_cells_of_any_length()
    def _adopt_header(self, path: Path, titles: list[str]) -> None:
        """Append in the file's own columns and separator, as a spreadsheet may have saved it."""
        if not ends_with_newline(path):
            self._file.write(b"\r\n")
            self._file.flush()
        with path.open("rb") as file:
            has_mark = file.peek().startswith(codecs.BOM_UTF8)
            if has_mark and codecs.lookup(self._encoding).name == "utf-8":
                self._encoding = "utf-8-sig"
            lines = self._as_text(file)
            top = "".join(islice(lines, CSV_TOP_ROWS))
            table = find_csv_table(top, titles, self._dialect.get("delimiter", CSV_SEPARATORS))
            if table:
                self._dialect["delimiter"] = table.separator
                self._header_number, self._columns = table.header
                self._places = {_spelling(name): place for place, name in enumerate(self._columns)}
            else:
                # The new header goes below what is there.
                lines.seek(0)
                self._header_number += sum(1 for _ in csv.reader(lines, **self._dialect))

    @_cells_of_any_length()
    def _widen(self, source: IO[bytes], target: IO[bytes]) -> None:
        """Copy a file with the late columns added. What is there keeps its quoting."""
        reading, writing = self._as_text(source), self._as_text(target)
        dialect = self._writer.dialect
        late_titles = ""
        if late := self._columns[self._header_width :]:
            csv.writer(line := StringIO(), dialect).writerow(late)
            late_titles = dialect.delimiter + line.getvalue().removesuffix(dialect.lineterminator)
        empty_cell = dialect.delimiter
        if dialect.quoting in (csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC):
            empty_cell += f"{dialect.quotechar}{dialect.quotechar}"
        for number, (width, text) in enumerate(_rows(reading, dialect), 1):
            if number == self._header_number:
                added = late_titles
            elif number > self._header_number and width:
                added = empty_cell * (len(self._columns) - width)
            else:
                added = ""
            end = len(text.rstrip("\r\n"))
            writing.write(text[:end] + added + text[end:])
        reading.detach()
        writing.detach()


def _local_path(file: IO[bytes]) -> Path | None:
    """Return the path of a feed that Scrapy writes straight to a file on this machine."""
    name = getattr(file, "name", None)
    if isinstance(name, str) and getattr(file, "mode", "") in ("ab", "wb") and Path(name).is_file():
        return Path(name).resolve()
    return None


def _rows(lines: Iterable[str], dialect: Any) -> Iterator[tuple[int, str]]:
    """Yield how many cells each row has, and its exact text."""
    read: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            read.append(line)
            yield line

    # With the user's QUOTE_NONNUMERIC, a reader would take every bare cell for a number.
    quoting: Any = csv.QUOTE_NONE if dialect.quoting == csv.QUOTE_NONE else csv.QUOTE_MINIMAL
    for row in csv.reader(noted(), dialect, quoting=quoting):
        yield len(row), "".join(read)
        read.clear()
