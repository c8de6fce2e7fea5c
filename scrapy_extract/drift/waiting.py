"""Letting pages wait for a template that their site's other pages may yet teach."""

import asyncio
from bisect import insort
from dataclasses import dataclass

from scrapy_extract.context import Context

#: In seconds: the time between two looks at the crawl, the longest pause between a site's pages
#: while other sites are crawled, and the longest that any page waits.
_INTERVAL, _LONGEST_PAUSE, _LONGEST_WAIT = 0.02, 1, 600
#: Each waiting page keeps its parsed tree, which takes many times the memory of its text.
_MOST_PAGES = 100
#: When the waiting pages hold up the downloads, one in this many goes.
_MAKING_ROOM = 4


@dataclass(eq=False)
class _Waiting:
    site: str
    has_gap: bool
    has_learned: "asyncio.Future[bool]"
    #: When it began to wait, and when another page of its site was last on its way.
    since: float
    last_hope: float


class WaitingPages:
    """Keeps pages waiting while others are on their way. Get it with ``context.shared``.

    They wait inside Scrapy's scraper, so its size limit bounds their memory, and a spider that
    closes still delivers them.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pages: list[_Waiting] = []
        self._timer: asyncio.TimerHandle | None = None

    async def expects_more(self, site: str) -> bool:
        """Tell whether another page of a site is on its way, once this one's links are."""
        await asyncio.sleep(_INTERVAL)
        return self._context.under_way()[0][site] > 1

    async def wait(self, site: str, *, has_gap: bool) -> bool:
        """Wait until a site has a new template, or no more can come. Tell whether it has one.

        The oldest pages make room, but last those whose record has a gap: it would be delivered
        so, while a page with no record can be fetched again.
        """
        loop = asyncio.get_running_loop()
        page = _Waiting(site, has_gap, loop.create_future(), loop.time(), loop.time())
        insort(self._pages, page, key=lambda own: own.has_gap)
        self._release(self._pages[:-_MOST_PAGES], has_learned=False)
        self._timer = self._timer or loop.call_later(_INTERVAL, self._look)
        return await page.has_learned

    def wake(self, site: str) -> None:
        """Tell a site's pages that it has a new template."""
        self._release([page for page in self._pages if page.site == site], has_learned=True)

    def _look(self) -> None:
        loop, (coming, is_full) = asyncio.get_running_loop(), self._context.under_way()
        coming.subtract(page.site for page in self._pages)
        if +coming:
            now = loop.time()
            for page in self._pages:
                page.last_hope = now if coming[page.site] > 0 else page.last_hope
            hopeless = [
                page
                for page in self._pages
                if now - page.last_hope > _LONGEST_PAUSE or now - page.since > _LONGEST_WAIT
            ]
        else:
            hopeless = self._pages[: len(self._pages) // _MAKING_ROOM + 1 if is_full else None]
        self._release(hopeless, has_learned=False)
        self._timer = loop.call_later(_INTERVAL, self._look) if self._pages else None

    def _release(self, pages: list[_Waiting], *, has_learned: bool) -> None:
        for page in pages:
            if not page.has_learned.done():
                page.has_learned.set_result(has_learned)
        self._pages = [page for page in self._pages if not page.has_learned.done()]
