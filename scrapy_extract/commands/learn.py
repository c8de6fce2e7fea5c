"""``scrapy learn-schema``."""

from argparse import ArgumentParser, Namespace
from typing import Any

from scrapy_extract.commands.base import SchemaCommand
from scrapy_extract.commands.progress import Progress


class Command(SchemaCommand):
    usage = "SOURCE... [--example JSON|FILE... | --fields NAMES] -o FILE [options]"
    summary = "Learn a schema from pages alone, from values seen on them, or with a model"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        way = parser.add_mutually_exclusive_group()
        way.add_argument(
            "--example",
            metavar="JSON|FILE",
            nargs="+",
            action="extend",
            help="records seen on the pages, as JSON or in a JSON or CSV file",
        )
        way.add_argument(
            "--fields", metavar="NAMES", help="let the model read these fields, such as name,price"
        )
        parser.add_argument(
            "--many",
            action="store_true",
            default=None,
            help="the pages are lists, even with one example",
        )

    def make(
        self, args: list[str], opts: Namespace
    ) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:
        from scrapy_extract.crawl.summary import counted
        from scrapy_extract.learning.example_files import GivenExamples
        from scrapy_extract.learning.learn import learn, learn_unaided
        from scrapy_extract.strategies.generate import generate_schema

        examples = GivenExamples(opts.example or [], args)
        pages = self.fetch_pages(examples.sources)
        with Progress(f"Learning from {counted(len(pages), 'page')}").shown():
            if opts.fields:
                own = {k: v for k, v in self.settings.items() if str(k).startswith("EXTRACT_")}
                return {}, generate_schema(pages, opts.fields, many=opts.many, settings=own), pages
            if opts.example:
                learned = learn(examples.on(pages, is_list=bool(opts.many)), many=opts.many)
            else:
                learned = learn_unaided(pages, many=opts.many)
        learned.warn()
        if learned.differences:
            self.exitcode = 1
        return {}, learned.schema, pages
