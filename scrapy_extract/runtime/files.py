"""Reading the user's files, and writing ours safely."""

import json
import logging
import os
import re
import shutil
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from io import StringIO
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from scrapy.http import TextResponse
from scrapy.utils.conf import closest_scrapy_cfg

from scrapy_extract.errors import ConfigError, near_miss

logger = logging.getLogger(__name__)

_NOT_UNICODE = (
    "%s was read as %s, which is a guess. If letters or signs are wrong, save it as UTF-8"
)


def project_path(path: str | os.PathLike[str]) -> Path:
    """Resolve a path from the project's root, or from here outside a project."""
    return Path(closest_scrapy_cfg()).parent / Path(path).expanduser()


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
    file = TextResponse("about:blank", body=data)
    if not (data.isascii() or file.encoding.lower().startswith("utf")):
        logger.warning(_NOT_UNICODE, location, file.encoding)
    return file.text


def parse_json(text: str, source: object) -> Any:
    """Parse JSON that a user wrote, naming ``source`` and the place of a mistake."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{source} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json keeps the last of two equal keys, which hides a missing pair of braces."""
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {key!r} stands twice in one object")
    return dict(pairs)


def parse_json_lines(text: str, location: str) -> list[Any]:
    return [
        parse_json(line, f"{location}, line {number},")
        for number, line in enumerate(StringIO(text, newline=None), 1)
        if line.strip()
    ]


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
