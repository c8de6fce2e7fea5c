"""Reading the sources of ``--urls``: one on each line, or in a column of a CSV file."""

import csv
import os
import re
import sys
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from scrapy_extract.errors import ConfigError
from scrapy_extract.learning.example_files import is_sheet
from scrapy_extract.runtime.files import (
    CSV_SEPARATORS,
    CsvTable,
    column_key,
    decode,
    find_csv_table,
    read_text,
    typed_path,
)
from scrapy_extract.runtime.log import get_logger

logger = get_logger(__name__)

#: How a URL starts. Any other source is a file or a folder.
URL = re.compile(r"[a-zA-Z][\w+.-]+://")
_COLUMN = "url"
_NAME_IT = f"name the column of the pages {_COLUMN!r} in a header row"
#: A file's layout is told from this many of its first lines.
_TOP_LINES = 200
#: What a spreadsheet, or a list that was copied from code, leaves around a URL.
_PADDING = f"{CSV_SEPARATORS}\"' \xa0\u200b\ufeff\n"
_MORE_THAN_A_URL = re.compile(rf'[\s"]|[{CSV_SEPARATORS}]https?://')
#: What was meant as a source, unlike a title or a total.
_ADDRESS = re.compile(r"://|^\S*(?:[^\W\d][./]\w|\d/[^\W\d])\S*$")

_Entries = Iterator[tuple[int, str]]


def read_url_list(location: str) -> list[str]:
    """Return the sources in a file, or on standard input for "-", each once."""
    name = "standard input" if location == "-" else location
    # By its name alone, which refuses a workbook before it is taken for text.
    if not is_sheet(name, ""):
        raise ConfigError(f"{name} is JSON; --urls reads a URL on each line, or CSV")
    is_piped = location == "-"
    text = decode(sys.stdin.buffer.read(), name) if is_piped else read_text(typed_path(name))
    try:
        sources = dict.fromkeys(_sources(_entries(text, name), name))
    except csv.Error as error:
        raise ConfigError(f"{name} cannot be read as CSV: {error}") from None
    if not sources:
        raise ConfigError(f"{name} holds no URL")
    return list(sources)


def _is_source(entry: str) -> bool:
    """Tell whether a text is one URL, or a path. A bare word is a title, though a folder has it."""
    if URL.match(entry):
        return not _MORE_THAN_A_URL.search(entry)
    # Unlike Path.exists(), this raises no error for a text that is too long to be a path.
    return ("." in entry or os.sep in entry) and os.path.exists(entry)  # noqa: PTH110


def _sources(entries: _Entries, name: str) -> Iterator[str]:
    """Yield the sources. Pass over titles, warn of other text, and refuse a broken address."""
    has_begun, passed = False, []
    for number, entry in entries:
        if _is_source(entry):
            has_begun = True
            yield entry
        elif _ADDRESS.search(entry):
            raise ConfigError(
                f"{name}, row {number}: {entry!r:.120} is not one URL or file. A URL starts with "
                f"https:// and has %20 for a space. If the rows have columns, {_NAME_IT}"
            )
        elif has_begun or not entry:
            passed.append(number)
    if passed:
        logger.warning("%s: rows with no URL: %d, such as row %d", name, len(passed), passed[0])


def _entries(text: str, name: str) -> _Entries:
    """Yield the number of each row that is not empty, and what stands in the place of its URL."""
    lines = StringIO(text, newline=None)
    top = list(islice(lines, _TOP_LINES))
    lines.seek(0)
    table = find_csv_table("".join(top), [_COLUMN])
    is_named = bool(table and _COLUMN in map(column_key, table.header.cells))
    if table and len(table.header.cells) > 1 and (is_named or _fits_header(table)):
        return _cells(lines, table, name)
    bare = [line.strip(_PADDING) for line in top if URL.match(line)]
    is_split = bare and all(set(line) & set(CSV_SEPARATORS) for line in bare)
    if is_split and not is_named and name.lower().endswith(".csv"):
        raise ConfigError(f"{name}: {bare[0]!r:.120} may be one URL or several cells; {_NAME_IT}")
    numbered = enumerate((line.strip(_PADDING) for line in lines), 1)
    return ((number, line) for number, line in numbered if line and not line.startswith("#"))


def _fits_header(table: CsvTable) -> bool:
    """Tell whether most rows are as wide as the header, which is else a title with a comma."""
    as_wide = sum(len(row.cells) == len(table.header.cells) for row in table.rows)
    return as_wide * 2 > len(table.rows)


def _cells(lines: StringIO, table: CsvTable, name: str) -> _Entries:
    place, width = _place_of_urls(table, name), len(table.header.cells)
    reader = csv.reader(lines, delimiter=table.separator, skipinitialspace=True, strict=True)
    for number, cells in enumerate(reader, 1):
        entry = "".join(cells[place : place + 1]).strip(_PADDING)
        if number <= table.header.number and not URL.match(entry):
            continue
        if "".join(cells[width:]).strip():
            raise ConfigError(
                f"{name}, row {number}, has more cells than the header; "
                f"put quotes around a cell that holds {table.separator!r}"
            )
        if "".join(cells).strip() and not cells[0].startswith("# "):
            yield number, entry


def _place_of_urls(table: CsvTable, name: str) -> int:
    """Return the place of the column named "url", or else of the only one that holds URLs."""
    titles = table.header.cells
    places = [place for place, title in enumerate(titles) if column_key(title) == _COLUMN] or [
        place
        for place in range(len(titles))
        if any(URL.match(cell) for row in table.rows for cell in row.cells[place : place + 1])
    ]
    if len(places) != 1:
        found = " and ".join(repr(titles[place]) for place in places) or "no column"
        raise ConfigError(f"{name} has URLs in {found}; {_NAME_IT}")
    return places[0]
