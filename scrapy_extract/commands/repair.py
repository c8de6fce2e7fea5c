"""``scrapy repair-schema``."""

from argparse import Namespace
from typing import Any

from scrapy.exceptions import UsageError

from scrapy_extract.commands.base import SchemaCommand
from scrapy_extract.commands.progress import Progress
from scrapy_extract.runtime.files import typed_path
from scrapy_extract.runtime.log import print_out


class Command(SchemaCommand):
    usage = "FILE SOURCE... -o FILE [options]"
    summary = "Mend a schema for redesigned pages, with no model"

    def make(
        self, args: list[str], opts: Namespace
    ) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:
        from scrapy_extract.drift.repair import repair
        from scrapy_extract.schema.schema import Schema

        if len(args) < 2:
            raise UsageError("give the schema's file, and then at least one URL, file or folder")
        path, *sources = args
        schema = Schema(typed_path(path)).source
        pages = self.fetch_pages(sources)
        with Progress("Repairing the schema").shown():
            outcome = repair(schema, pages)
        print_out(f"{path}: {outcome.describe()}.")
        if outcome.lost:
            self.exitcode = 1
        return schema, outcome.schema, pages
