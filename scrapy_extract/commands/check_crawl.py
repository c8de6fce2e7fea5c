"""``scrapy check-crawl``."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from scrapy.exceptions import UsageError

from scrapy_extract.commands.base import BaseCommand
from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import shown
from scrapy_extract.runtime.log import print_out
from scrapy_extract.settings import spider_names, spider_settings


class Command(BaseCommand):
    usage = "SPIDER [options]"
    summary = "Tell whether a spider's last crawl was sound, and exit with 1 if not"
    requires_crawler_process = False

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--failed",
            metavar="SHARE",
            type=share,
            help="the share of pages that may fail, such as 0.01 (default: none may)",
        )
        parser.add_argument(
            "--fall",
            metavar="SHARE",
            type=share,
            help="the fall from the crawl before that is too much (default: 0.5; 1 allows any)",
        )

        parser.add_argument(
            "--hours", metavar="N", type=float, help="fail if no crawl started in the last N hours"
        )

    def execute(self, args: list[str], opts: Namespace) -> None:
        from scrapy_extract.context import Context
        from scrapy_extract.crawl.health import (
            Tolerance,
            problems,
            problems_of_other_runs,
            read_outcome,
        )
        from scrapy_extract.crawl.owed import read_debts
        from scrapy_extract.crawl.routing import LINKS
        from scrapy_extract.crawl.summary import counted, ends

        if len(args) != 1:
            raise UsageError("give one spider's name")
        # A spider that was deployed elsewhere, or run from a file, is not in the project.
        is_known = args[0] in spider_names(self.settings)
        settings = spider_settings(self.settings, args[0]) if is_known else self.settings
        folder = Context(settings, args[0]).spider_folder
        if not (outcome := read_outcome(folder)):
            raise ConfigError(f"no crawl of {args[0]!r} is recorded in {shown(folder)}")
        print_out(f"The last crawl of {args[0]!r} started at {outcome.started}.")
        for name, own in outcome.strategies.items():
            if own.total.requests and name != LINKS:
                records = counted((own.items or own.total).records, "record")
                print_out(f"Strategy {name!r}: {records} from {ends(own.total)}.")
        limits = {"failed": opts.failed, "fall": opts.fall, "hours": opts.hours}
        given = {name: limit for name, limit in limits.items() if limit is not None}
        tolerance = Tolerance(**given)
        found = list(problems(outcome, tolerance))
        found = found or list(problems_of_other_runs(outcome, read_debts(folder), tolerance))
        print_out(f"\n{counted(len(found), 'problem')}:" if found else "\nNo problem found.")
        for problem in found:
            print_out(f"- {problem}")
        self.exitcode = int(bool(found))


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("it must be from 0 to 1, such as 0.05")
    return float(text)
