"""Finding the lists of a site whose order changes between pages, so that they skip rows."""

from collections import Counter
from contextlib import suppress

from scrapy_extract.crawl.site.coverage import Coverage
from scrapy_extract.crawl.site.lists import ListPage
from scrapy_extract.crawl.site.notes import Note
from scrapy_extract.errors import FatalError
from scrapy_extract.record import Reject
from scrapy_extract.values.addresses import site_address

_SHUFFLED = "the list's order changed between its pages, so rows may have been skipped"


class ListOrder:
    """Reports such lists when the crawl closes, as a sitemap may yet make up for them."""

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        #: By a list's key: the note of a row, the page that showed the change, and the total.
        self._shuffled: dict[str, tuple[Note, str, int | None]] = {}

    def note_rows(self, page: ListPage, url: str, note: Note, links: list[str]) -> None:
        """Take in the links of a page's rows, in their order. ``note`` is the first one's."""
        is_new, fresh, moved = self._coverage.is_new, [], []
        for place, link in enumerate(links):
            key = (page.key, site_address(link))
            is_at_a_new_place = is_new(note, "place", *key, place)
            if is_new(note, "listed", *key):
                fresh.append(place)
            elif is_at_a_new_place:
                moved.append(place)
        if not fresh:
            return
        self._coverage.add(note, f"rows of {page.key}", len(fresh))
        # Known rows at either end are pinned, or have slid along, and show no disorder.
        if any(fresh[0] < place < fresh[-1] for place in moved):
            self._shuffled.setdefault(page.key, (note, url, page.total))

    def note_sitemap(self, pages: list[Note]) -> None:
        for shape, count in Counter(note.shape for note in pages).items():
            self._coverage.add(pages[0], f"in sitemaps {shape}", count)

    def close(self) -> None:
        with suppress(FatalError):
            for key, (row, url, total) in self._shuffled.items():
                rows = self._coverage.add(row, f"rows of {key}", 0)
                named = self._coverage.add(row, f"in sitemaps {row.shape}", 0)
                # A sitemap leads to the rows' pages, but gives no rows.
                is_made_up = named >= rows and self._coverage.strategy(row).kind != "list"
                if not (is_made_up or (total and rows >= total)):
                    self._coverage.reject(row, url, Reject("more", _SHUFFLED))
