"""Makes a test of each saved fixture. Every pytest run loads it, so it imports little."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # Other tools have files of this name too.
    is_ours = file_path.name == "fixture.json" and b'"strategy"' in file_path.read_bytes()
    if is_ours and any(file_path.parent.glob("page.*")):
        return FixtureFile.from_parent(parent, path=file_path)
    return None


class FixtureFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield FixtureTest.from_parent(self, name="records")


class _DifferenceError(Exception):
    pass


class FixtureTest(pytest.Item):
    def runtest(self) -> None:
        from scrapy_extract.fixtures.replay import check_fixture
        from scrapy_extract.settings import settings_here

        with pytest.MonkeyPatch.context() as patch:
            # The project is found as `scrapy` would find it from the fixture's folder.
            patch.chdir(self.path.parent)
            patch.setattr(sys, "path", list(sys.path))
            if lines := check_fixture(self.path.parent, settings_here()):
                raise _DifferenceError("\n".join(lines))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        from scrapy_extract.errors import ExtractError
        from scrapy_extract.runtime.log import escape_controls

        message = escape_controls(str(excinfo.value))
        if isinstance(excinfo.value, _DifferenceError):
            return f"{message}\n\nIf the new records are right: scrapy check-fixtures --update"
        if isinstance(excinfo.value, ExtractError):
            return f"It cannot be checked: {message}"
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.parent.name
