"""The examples of ``scrapy learn-schema``, and the pages that they belong to."""

from typing import Any

from scrapy_extract.commands.base import typed_path
from scrapy_extract.errors import ConfigError
from scrapy_extract.learning.example_files import PAGE_COLUMNS, by_page, is_sheet, read_sheet
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.record import as_list
from scrapy_extract.runtime.files import parse_json, read_text
from scrapy_extract.values.matching import loose

_Records = list[dict[str, Any]]


class GivenExamples:
    def __init__(self, options: list[str], sources: list[str]) -> None:
        #: The records whose page is named, and the groups of records that share one.
        self._named: dict[str, _Records] = {}
        self._groups: list[_Records] = []
        self._has_rows = False
        for option in options:
            is_inline = option.lstrip().startswith(("{", "["))
            text = option if is_inline else read_text(typed_path(option))
            if is_inline or not is_sheet(option, text):
                self._groups.append(_from_json(text, "--example" if is_inline else option))
            else:
                self._add_sheet(option, text, sources)
        self.sources = [*self._named, *(it for it in sources if it not in self._named)]

    def _add_sheet(self, location: str, text: str, sources: list[str]) -> None:
        rows, (own, url) = read_sheet(location, text), PAGE_COLUMNS
        # On a list's page, a row's "url" is its own link.
        names_pages = any(url in it and (not sources or it[url] in sources) for _, it in rows)
        column = own if any(own in values for _, values in rows) else url if names_pages else None
        for page, records in by_page(location, rows, column).items() if column else ():
            self._named.setdefault(page, []).extend(records)
        if not column:
            self._groups += ([values] for _, values in rows)
            self._has_rows = True

    def on(self, pages: list[Page], *, is_list: bool) -> list[LabelledPage]:
        """Give a group to the page that holds most of it, or else to the one in its place."""
        placed = {index: list(records) for index, records in enumerate(self._named.values())}
        texts = [loose(page.view("text") + page.view("html")) for page in pages]
        for position, records in enumerate(self._groups):
            values = [loose(str(value)) for _, value in leaves(records)]
            index = max(
                range(len(pages)),
                key=lambda index: (
                    sum(value in texts[index] for value in values),
                    index == position and len(self._groups) == len(pages),
                ),
            )
            placed.setdefault(index, []).extend(records)
        if self._has_rows and not is_list and all(len(it) == 1 for it in placed.values()):
            # These are saved pages, each with the address that it came from.
            for (record,) in placed.values():
                record.pop("url", None)
        return [LabelledPage(pages[index], records) for index, records in placed.items() if records]


def _from_json(text: str, source: str) -> _Records:
    records = as_list(parse_json(text, source))
    if not all(isinstance(record, dict) for record in records):
        raise ConfigError(
            """--example must be like '{"title": "Dune"}', or a list of such records"""
        )
    return records
