"""Whether a list on a site goes on after one of its pages."""

from typing import Any

from scrapy import Request

from scrapy_extract.builtin.extent import Extent, extent_of
from scrapy_extract.builtin.pager import is_loaded_by_script, unfollowed_control
from scrapy_extract.crawl.paging import NO_NEXT_PAGE
from scrapy_extract.crawl.repeats import short_key
from scrapy_extract.crawl.routing import PLACE_KEY, is_cut_off
from scrapy_extract.crawl.site.links import Link
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import breaks_off, is_block_page
from scrapy_extract.record import Reject
from scrapy_extract.values.addresses import address_of, is_later_page, list_address

#: A last page with fewer rows may not be known for a list.
_FEWEST_ROWS = 4


class ListPage:
    """A page's rows, with what it and the page before it show of the list's end."""

    def __init__(
        self, request: Request, reply: Page, links: list[Link], *, wants_offers: bool
    ) -> None:
        self._request, self._reply = request, reply
        self._before = request.meta.get(PLACE_KEY, {})
        self._rows = sum(bool(link.row) for link in links)
        #: What all pages of its list are known by, however their addresses count them.
        self.key: str = self._before.get("list") or short_key(list_address(reply.url))
        self._has_records = not wants_offers or any(link.is_priced for link in links)
        self._extent = extent_of(reply, self._rows)
        may_be_later = bool(self._before or address_of(reply.url).query)
        self._sign = sign_of_more(self._extent, self._rows, may_be_later=may_be_later)
        self.next_url = next((link.url for link in links if link.is_next), None)

    def place_of_next(self) -> dict[str, Any]:
        """Return what the request for the next page knows of this one."""
        extent = self._extent
        # Pagers link past their end, and a "Load more" may have nothing left.
        may_be_last = (
            self._rows < self._before.get("rows", 0)
            or (extent.reached or self._rows) == extent.total
            or (extent.pages and extent.page == extent.pages)
            or self._reply.kind != "html"
            or is_loaded_by_script(self._reply, self.next_url or "")
        )
        return {
            "sign": self._sign,
            "rows": self._rows,
            "list": self.key,
            "rows_left": (extent.total or 0) - (extent.reached or self._rows),
            "is_due": not may_be_last,
            "follows_a_whole_page": not breaks_off(self._reply),
        }

    @property
    def total(self) -> int | None:
        return self._extent.total

    @property
    def is_paged(self) -> bool:
        return bool(self._before or self.next_url or is_later_page(self._reply.url))

    def shortfall(self, *, leads_on: bool) -> Reject | None:
        """Return the reject for a list that ends here, and should not."""
        # Such a page waits for a retry.
        if self.next_url or is_cut_off(self._request, self._reply) or is_block_page(self._reply):
            return None
        if not self._rows:
            is_missing = self._before.get("rows_left", 0) >= _FEWEST_ROWS and not leads_on
            sign = self._before.get("sign") if is_missing else None
            return Reject("more", "the next page has no rows", sign) if sign else None
        sign = self._sign
        if self._has_records and self._extent.is_silent and not self._before:
            sign = sign or unfollowed_control(self._reply, self._rows)
        return Reject("more", NO_NEXT_PAGE, sign) if sign else None


def sign_of_more(extent: Extent, rows: int, *, may_be_later: bool) -> str | None:
    """Return what shows that a list has more, where the rows before this page were not counted."""
    # A later page does not know how many rows came before it, unless it says so.
    if may_be_later and not (extent.reached or extent.has_more):
        return None
    return extent.sign_of_more(extent.reached or rows, extent.page or 1)
