"""Reading the user's files, and writing ours safely."""

import csv
import json
import os
import re
import shutil
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from io import StringIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from uuid import uuid4

from scrapy.utils.conf import closest_scrapy_cfg

from scrapy_extract.errors import ConfigError, near_miss
from scrapy_extract.runtime.log import get_logger

logger = get_logger(__name__)

_NOT_UNICODE = (
    "%s was read as %s, which is a guess. If letters or signs are wrong, save it as UTF-8"
)
#: The legacy encodings that have a letter where Windows-1252 has £, ¥ or another sign. A file of
#: prices cannot be told from them.
_NEVER_GUESSED = frozenset(
    "windows-1250 windows-1257 windows-1258 ISO-8859-2 ISO-8859-4 ISO-8859-5 ISO-8859-13".split()
)

CSV_SEPARATORS = ",;\t|"
#: A header is looked for among this many of a CSV file's first rows.
CSV_TOP_ROWS = 20
_NO_NAME = re.compile(r"[\W\d]*|sep=.?", re.DOTALL)


def project_path(path: str | os.PathLike[str]) -> Path:
    """Resolve a path from the project's root, or from here outside a project."""
    return Path(closest_scrapy_cfg()).parent / Path(path).expanduser()


def typed_path(path: str) -> str:
    """Resolve a path from the command line: from the current folder, if the file is there."""
    # Unlike Path.exists(), this raises no error for a text that is too long to be a path.
    return str(Path(path).absolute()) if os.path.exists(path) else path  # noqa: PTH110


def in_egg(path: Path) -> Path | zipfile.Path | None:
    """Find a project's file or folder in the egg that the project was deployed as, if it was."""
    path = path.absolute()
    for egg in (Path(entry).absolute() for entry in sys.path if entry.endswith(".egg")):
        # A path made from ``__file__`` leads into the egg. A relative one starts at its top.
        for top in filter(path.is_relative_to, (egg, project_path("").absolute())):
            inner = path.relative_to(top).as_posix()
            found = (zipfile.Path(egg) if zipfile.is_zipfile(egg) else egg) / inner
            if found.exists():
                return found
    return None


def read_text(location: str | os.PathLike[str]) -> str:
    """Read a project file, or ``package:path/file`` inside an installed package."""
    package, colon, inner = str(location).partition(":")
    path = project_path(location)
    # One letter before the colon is a Windows drive.
    in_package = colon and len(package) > 1 and package.replace(".", "_").isidentifier()
    try:
        data = (
            resources.files(package) / inner if in_package else in_egg(path) or path
        ).read_bytes()
    except ImportError as error:
        raise ConfigError(f"cannot read {location}: {error}") from None
    except OSError as error:
        match = near_miss(path.name, (other.name for other in path.parent.glob("*")))
        hint = f"; did you mean {match!r}?" if match and match != path.name else ""
        if any(entry.endswith(".egg") for entry in sys.path):
            hint += ". An egg holds only the data files that its setup.py lists in package_data"
        raise ConfigError(
            f"cannot read {error.filename or location}: {error.strerror or 'No such file'}{hint}"
        ) from None
    return decode(data, location)


def decode(data: bytes, location: object) -> str:
    """Return the text of a user's file, and warn if its encoding had to be guessed."""
    if data.isascii():
        return data.decode()
    from turbohtml.detect import Detection, detect

    match = detect(data, Detection(excluded=_NEVER_GUESSED))
    if not (match.encoding or "").startswith("UTF"):
        logger.warning(_NOT_UNICODE, location, match.encoding)
    return data.decode(match.codec or "cp1252", "replace").removeprefix("\ufeff")


def parse_json(text: str, source: object) -> Any:
    """Parse JSON that a user wrote, naming ``source`` and the place of a mistake."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{source} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key. json would keep the last, which hides a missing pair of braces."""
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {key!r} appears twice in one object")
    return dict(pairs)


def parse_json_lines(text: str, location: str) -> list[Any]:
    """Parse each line that is not blank, naming the line of a mistake."""
    return [
        parse_json(line, f"{location}, line {number},")
        for number, line in enumerate(StringIO(text, newline=None), 1)
        if line.strip()
    ]


class CsvRow(NamedTuple):
    #: Counted from 1 as a spreadsheet does, empty rows too.
    number: int
    cells: list[str]


class CsvTable(NamedTuple):
    separator: str
    header: CsvRow
    #: The rows below the header that are not empty.
    rows: list[CsvRow]


def find_csv_table(
    text: str, names: Iterable[str], separators: str = CSV_SEPARATORS
) -> CsvTable | None:
    """Find a CSV text's separator and header, or return None if no row can be a header.

    The header is the row that has the most of ``names``, and then the one whose width suits the
    rows below it. Rows above it are titles.

    >>> find_csv_table("Teas, March\\nName;Price\\nUva;4,50", ["name"]).header
    CsvRow(number=2, cells=['Name', 'Price'])
    """
    known = set(map(column_key, names))
    best, best_rank = None, None
    for separator in separators:
        lines = StringIO(text, newline=None)
        parsed = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1)
        stripped = (CsvRow(number, [cell.strip() for cell in cells]) for number, cells in parsed)
        rows = [row for row in stripped if any(row.cells)]
        for place, header in enumerate(rows[:CSV_TOP_ROWS]):
            table = CsvTable(separator, header, rows[place + 1 :])
            rank = _rank_header(table, known, separators)
            if rank and (not best_rank or rank > best_rank):
                best, best_rank = table, rank
    return best


def column_key(title: str) -> str:
    """Reduce a column's title to what its spellings share, as "Unit Price" and "unit_price" do."""
    return re.sub(r"[\W_]", "", title).casefold()


def _rank_header(table: CsvTable, known: set[str], separators: str) -> tuple[float, ...] | None:
    titles = list(filter(None, table.header.cells))
    if len(titles) == 1 and any(mark in titles[0] for mark in separators):
        return None
    named = len(known.intersection(map(column_key, titles)))
    are_words = sum(bool(_NO_NAME.fullmatch(title)) for title in titles) * 2 < len(titles)
    if not named and (not are_words or "://" in "".join(titles)):
        return None
    as_wide = sum(len(row.cells) == len(table.header.cells) for row in table.rows)
    no_fuller = sum(sum(map(bool, row.cells)) <= len(titles) for row in table.rows)
    return named, len(titles) > 1 and as_wide > 0, no_fuller / (len(table.rows) or 1), as_wide


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of ``path`` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def safe_name(name: str) -> str:
    """Make one path component of a name from outside, such as a host's."""
    return re.sub(r"[^\w.-]|^\.", "_", name)[:100] or "_"


def shown(path: Path) -> str:
    """Write a path for a message: from the current folder, if it is under it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def ends_with_newline(path: Path) -> bool:
    """Tell whether a line can be appended. It can to a file that is empty or not there."""
    if not path.exists() or not path.stat().st_size:
        return True
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n\x00"
