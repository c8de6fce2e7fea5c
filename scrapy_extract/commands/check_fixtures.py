"""``scrapy check-fixtures``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scrapy_extract.commands.base import BaseCommand
from scrapy_extract.commands.progress import tracked
from scrapy_extract.errors import ConfigError, ExtractError
from scrapy_extract.runtime.files import project_path, shown
from scrapy_extract.runtime.log import print_out

_LINES_SHOWN = 20


class Command(BaseCommand):
    usage = "[FOLDER...] [--update]"
    summary = "Tell whether saved pages still give their records, and exit with 1 if not"
    requires_crawler_process = False

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--update", action="store_true", help="save the records that the pages give now"
        )

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.crawl.summary import breakdown, counted
        from scrapy_extract.fixtures.fixture import FOLDER, find_fixtures
        from scrapy_extract.fixtures.replay import check_fixture

        folders = []
        for root in [Path(arg).absolute() for arg in args] or [project_path(FOLDER)]:
            if not (found := find_fixtures(root)):
                raise ConfigError(f"{shown(root)} holds no fixture; see scrapy save-fixture")
            folders += found
        changed = broken = 0
        for folder in tracked(folders, "Checking fixtures"):
            try:
                lines = check_fixture(folder, self.settings, update=opts.update)
                changed += bool(lines)
            except Exception as error:  # A strategy of the user's own may raise anything.
                cause = error if isinstance(error, ExtractError) else repr(error)
                lines, broken = [f"cannot be checked: {cause}"], broken + 1
            if len(lines) > _LINES_SHOWN:
                lines[_LINES_SHOWN:] = [f"and {len(lines) - _LINES_SHOWN:,} more"]
            if lines:
                print_out("\n  ".join([shown(folder), *lines]))
        counts = {
            "unchanged": len(folders) - changed - broken,
            "updated" if opts.update else "changed": changed,
            "not checked": broken,
        }
        print_out(f"{counted(len(folders), 'fixture')}: {breakdown(counts)}.")
        self.exitcode = int(bool(broken or (changed and not opts.update)))
