"""Reading a corpus folder, and scoring against it with the folder's own scorers."""

import gzip
import runpy
from pathlib import Path

from scrapy_extract import Page
from scrapy_extract.values.matching import ExampleValue


class Corpus:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.scorer = runpy.run_path(str(self.folder / "score.py"))
        self.more = runpy.run_path(str(self.folder / "score_more.py"))

    def protocol(self, name):
        return self.scorer["protocol"](self.folder, name)

    def labelled(self, name):
        """Map each site to all its pages, with their labels."""
        return {
            truth.parent.name: [
                entry | {"path": truth.parent / "pages" / f"{entry['page']}.html.gz"}
                for entry in self.scorer["read_lines"](truth)
            ]
            for truth in sorted((self.folder / name).glob("*/truth.jsonl"))
        }

    def score(self, name, predictions):
        return self.scorer["score"](self.folder, name, predictions)

    def score_more(self, name, predictions):
        return self.more["score"](self.folder, name, predictions)

    def score_shops(self, predictions, examples):
        return self.more["score_shops"](self.folder, predictions, examples)

    def score_field(self, entries, predictions, field):
        """Score one field of the set "structured", on the pages where it is labelled."""

        def values(records):
            rows = self.scorer["prepare"](records, "structured", {field})
            return rows[0].get(field, []) if rows else []

        counts = [
            self.scorer["compare"](values(entry["records"]), values(line["records"]), False)
            for entry, line in zip(entries, predictions, strict=True)
            if field in entry["records"][0]
        ]
        return dict(zip(("precision", "recall", "f1"), self.scorer["rates"](counts), strict=True))


def html_of(entry):
    return gzip.decompress(Path(entry["path"]).read_bytes())


def page_of(entry):
    return Page(html_of(entry), entry.get("url") or "")


def examples_of(entry, page):
    """Turn a page's labels into examples, leaving out those that are not on the page."""
    examples = []
    for record in entry["records"]:
        example = {}
        for field, values in record.items():
            present = [value for value in values if page.search.holds(ExampleValue(value))]
            if field in entry.get("multi", ()):
                if present == values:
                    example[field] = values
            elif present or not values:
                example[field] = present[0] if present else None
        examples.append(example)
    return examples
