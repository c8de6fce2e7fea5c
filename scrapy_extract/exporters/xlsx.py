"""Excel feeds."""

import math
import pickle
import shutil
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from itertools import product
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from itemadapter import ItemAdapter

from scrapy_extract.errors import ConfigError
from scrapy_extract.exporters.table import TableExporter
from scrapy_extract.runtime.log import get_logger

logger = get_logger(__name__)

NO_APPENDING = (
    "cannot append to the workbook {}. Replace it, with -O or by a feed that overwrites, "
    "or name another file"
)

#: Excel's limits. The header takes one more row, and a text is measured in UTF-16.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _MOST_DIGITS = 1_048_575, 16_384, 32_767, 15
#: Excel has no days before 1900, and gives that year a 29 February.
_FIRST_DAY = date(1900, 3, 1)
_WIDEST_COLUMN, _MARGIN = 50, 3
_DAY, _CLOCK, _TEXT = "yyyy-mm-dd", "hh:mm:ss", "@"
_OPTIONS = {"constant_memory": True, "use_zip64": True}


class _Cell(NamedTuple):
    #: The worksheet's method. Its plain ``write`` would make formulas and links of texts.
    writer: str
    value: Any
    number_format: str = "General"


class _Column(NamedTuple):
    title: str
    #: Above 1, it holds a further part of the texts that are too long for one cell.
    part: int

    def __str__(self) -> str:
        return self.title if self.part == 1 else f"{self.title} ({self.part})"


class XlsxItemExporter(TableExporter):
    """A workbook with typed cells, and every column that any item has.

    Rows wait in a temporary file, as the header comes first and is known last.
    """

    def __init__(self, file: IO[bytes], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if getattr(file, "mode", "") == "ab" and file.tell():
            raise ConfigError(NO_APPENDING.format(file.name))
        self._file, self._spool = file, TemporaryFile()  # noqa: SIM115
        self._row_count = 0
        self._widths: dict[_Column, int] = {}

    def export_item(self, item: Any) -> None:
        row = {}
        for title, value in self.cells(ItemAdapter(item)).items():
            for part, cell in enumerate(_cells_of(value), 1):
                row[column := _Column(_encodable(title), part)] = cell
                self._widths[column] = max(self._widths.get(column, 0), len(str(cell.value)))
        if row:
            self._spool.write(pickle.dumps(row))
            self._row_count += 1

    def finish_exporting(self) -> None:
        from xlsxwriter import Workbook

        # Writing a zip file seeks, which a feed's own file may not allow.
        with self._spool, TemporaryFile() as draft:
            with Workbook(draft, _OPTIONS) as workbook:
                self._write_sheets(workbook)
            draft.seek(0)
            shutil.copyfileobj(draft, self._file)
        for column in (column for column in self._widths if column.part == 2):
            message = "%r has a text too long for an Excel cell. It goes on in the column '%s'"
            logger.warning(message, column.title, column)
        if (sheets := len(workbook.worksheets())) > 1:
            message = "%d rows of %d columns do not fit an Excel sheet. They are in %d sheets"
            logger.warning(message, self._row_count, len(self._widths), sheets)

    def _write_sheets(self, workbook: Any) -> None:
        style = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
        all_columns = list(self._widths)
        lefts = range(0, len(all_columns), _MOST_COLUMNS)
        for left, top in product(lefts, range(0, self._row_count, _MOST_ROWS)):
            columns = all_columns[left : left + _MOST_COLUMNS]
            height = min(_MOST_ROWS, self._row_count - top)
            sheet = self._add_sheet(workbook, columns, height)
            places = {column: place for place, column in enumerate(columns)}
            if not top:
                self._spool.seek(0)
            for number in range(1, height + 1):
                for column, (writer, value, number_format) in pickle.load(self._spool).items():
                    if value is not None and column in places:
                        getattr(sheet, writer)(number, places[column], value, style(number_format))

    def _add_sheet(self, workbook: Any, columns: list[_Column], height: int) -> Any:
        """Add a sheet whose header stays in sight, and can sort and filter the rows."""
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        for place, column in enumerate(columns):
            width = max(self._widths[column], len(str(column))) + _MARGIN
            sheet.set_column(place, place, min(width, _WIDEST_COLUMN))
            sheet.write_string(0, place, str(column), bold)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, height, len(columns) - 1)
        return sheet


def _cells_of(value: Any) -> list[_Cell]:
    """Return a value's typed cell, or its text where Excel would change the value."""
    if value is None or value == "":
        return [_Cell("write_blank", None)]
    if isinstance(value, bool):
        return [_Cell("write_boolean", value)]
    if isinstance(value, float) and math.isfinite(value):
        return [_Cell("write_number", value)]
    if isinstance(value, int | Decimal) and (cell := _as_number(Decimal(value))):
        return [cell]
    if isinstance(value, date | time) and (cell := _as_moment(value)):
        return [cell]
    return [_Cell("write_string", part, _TEXT) for part in _parts(_encodable(str(value)))]


def _as_number(number: Decimal) -> _Cell | None:
    """Return a cell that shows all of a number's decimal places, unless Excel would round it."""
    _, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int) or max(len(digits), abs(exponent)) > _MOST_DIGITS:
        return None
    return _Cell("write_number", number, f"0.{'0' * -exponent}".rstrip("."))


def _as_moment(value: date | time) -> _Cell | None:
    """Return a cell with the value's own clock time. Excel has no zones, so its format shows it."""
    if isinstance(value, date) and value.toordinal() < _FIRST_DAY.toordinal():
        return None
    if not isinstance(value, datetime | time):
        return _Cell("write_datetime", value, _DAY)
    shown = _CLOCK if isinstance(value, time) else f"{_DAY} {_CLOCK}"
    if offset := value.strftime("%z"):
        shown += f'" {offset[:3]}:{offset[3:5]}"'
    return _Cell("write_datetime", value.replace(tzinfo=None), shown)


def _encodable(text: str) -> str:
    """Spell out half of a surrogate pair, as one would spoil the whole workbook."""
    return text.encode(errors="backslashreplace").decode()


def _parts(text: str) -> Iterator[str]:
    """Cut a text into parts that fit a cell, where a character such as an emoji counts twice."""
    doubles = len(text.encode("utf-16-le")) // 2 - len(text)
    size = max(_LONGEST_TEXT - doubles, _LONGEST_TEXT // 2)
    return (text[start : start + size] for start in range(0, len(text), size))
