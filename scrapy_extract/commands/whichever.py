"""The strategy of ``scrapy extract`` when it is given none."""

import sys

from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.kinds import findings_of, kind_of
from scrapy_extract.page.page import Page
from scrapy_extract.strategies.builtin import BuiltInStrategy


class WhicheverStrategy(BuiltInStrategy):
    """Reads each page as a product, an article or a list, and says which."""

    def find(self, page: Page) -> Findings:
        kind = kind_of(page)
        verdict = f"read as {kind}" if kind else "no product, article or list found"
        print(f"{page.url}: {verdict}", file=sys.stderr)
        return findings_of(page, kind) if kind else Findings()
