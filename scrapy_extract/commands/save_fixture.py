"""``scrapy save-fixture``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scrapy.exceptions import UsageError
from scrapy.http import Response
from w3lib.url import file_uri_to_path

from scrapy_extract.commands.base import SourcesCommand
from scrapy_extract.commands.progress import tracked
from scrapy_extract.errors import ConfigError, ExtractError
from scrapy_extract.runtime.files import project_path, shown
from scrapy_extract.runtime.log import print_out
from scrapy_extract.runtime.redact import hide_keys


class Command(SourcesCommand):
    usage = "SOURCE... [--strategy NAME] [--spider NAME] [options]"
    summary = "Save pages with their records, for check-fixtures and pytest"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--strategy",
            metavar="NAME",
            help="a strategy from the settings, or a type (default: the one that the URL gets)",
        )
        parser.add_argument("--spider", metavar="NAME", help="use this spider's own settings too")
        parser.add_argument("--url", help="the address of the page, if SOURCE is a saved file")

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.strategies.registry import Definitions

        if opts.url and not (len(args) == 1 and Path(args[0]).is_file() and "://" in opts.url):
            raise UsageError("--url is the whole address of one saved file")
        if "{" in (opts.strategy or ""):
            raise UsageError("--strategy takes a name, as a fixture checks the project's settings")
        self.use_spider(opts.spider)
        definitions = Definitions(self.settings)
        if opts.strategy:
            definitions.options(opts.strategy)
        for response in tracked(self.fetch(args), "Saving fixtures"):
            url = opts.url or response.url
            try:
                self._save(response, url, opts.strategy or definitions.route(url), opts.spider)
            except ExtractError as error:
                self.fail(f"{_address(response.url)} is not saved: {error}")

    def _save(self, response: Response, url: str, strategy: str | None, spider: str | None) -> None:
        from scrapy_extract.crawl.summary import counted
        from scrapy_extract.fixtures.fixture import FOLDER, capture
        from scrapy_extract.fixtures.replay import Replay

        if not strategy:
            raise ConfigError("no strategy applies to it; name one with --strategy or --spider")
        url = _address(url) if url.startswith("file:") else url
        fixture = capture(response, url, strategy, spider, self.settings)
        replay = Replay(fixture, self.settings, is_live=True)
        today = replay.run()
        today.save(folder := today.folder_in(project_path(FOLDER)))
        print_out(f"Saved {shown(folder)} with {counted(len(today.records), 'record')}.")
        for line in dict.fromkeys(map(str, replay.rejects)):
            print_out(f"  {line}")


def _address(url: str) -> str:
    """Return a URL without its secrets, and a file's without the folders of this machine."""
    if not url.startswith("file:"):
        return hide_keys(url)
    path, here = Path(file_uri_to_path(url)), Path.cwd()
    parts = path.relative_to(here).parts if path.is_relative_to(here) else path.parts[-2:]
    return "file:///" + "/".join(parts).lstrip("/")
