"""Choosing which pages of a site are requested, and in what order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urljoin

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from scrapy_extract.builtin.kinds import findings_of
from scrapy_extract.builtin.pager import next_link
from scrapy_extract.crawl.follow import Follower
from scrapy_extract.crawl.paging import at_limit
from scrapy_extract.crawl.routing import PLACE_KEY, UNFILTERED_KEY, asked_url
from scrapy_extract.crawl.site import sitemaps
from scrapy_extract.crawl.site.coverage import Coverage
from scrapy_extract.crawl.site.links import (
    Link,
    is_action,
    is_on,
    is_plain,
    is_within,
    links_of,
    look_of,
    narrows,
)
from scrapy_extract.crawl.site.lists import ListPage
from scrapy_extract.crawl.site.notes import Note, Role, note_of
from scrapy_extract.crawl.site.order import ListOrder
from scrapy_extract.crawl.site.shapes import Shapes
from scrapy_extract.errors import PageError
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import Reject, digest
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.values.addresses import (
    PAGE_KEY,
    PAGE_NUMBER,
    address_of,
    move_between,
    site_address,
    without_language,
    without_tracking,
)

#: A request takes many times the memory of its URL, so a sitemap's are made this many at a time.
_BATCH = 200
#: Beyond so many links with no new record, only records keep a shape alive, as sites invent pages.
_FARTHEST = 4
#: The limit where ``max_pages`` is not set, for a site that invents records too.
_MOST_PAGES = 250_000
_DIGITS = re.compile(r"\d+")
#: A URL, and the note for its request.
_Noted = tuple[str, Note]


class Frontier:
    """Makes the requests for a site's links and sitemaps, and drops those not worth making."""

    def __init__(self, coverage: Coverage, settings: BaseSettings) -> None:
        self._coverage, self._follower, self._shapes = coverage, Follower(settings), Shapes()
        self.order = ListOrder(coverage)
        self._is_new, self._depth_limit = coverage.is_new, settings.getint("DEPTH_LIMIT")

    async def follow(
        self, request: Request, reply: Page, page: Page, strategy: str
    ) -> list[Request]:
        """Return the requests for the links of a reply's page. One with no note starts a site."""
        links = await in_thread(links_of, page) if page.is_large else links_of(page)
        url = next_link(reply).value if reply.kind == "json" else None
        if url and is_on(address_of(page.url).site, url):
            links.append(Link(url, is_next=True))
        requests = []
        if not (note := note_of(request)):
            note = self._start(request, page, links, strategy)
            hosts = site_of(asked_url(request)), site_of(page.url)
            if not (f".{hosts[0]}".endswith(f".{hosts[1]}") or hosts[1].endswith(f".{hosts[0]}")):
                reject = Reject("more", "the start page is redirected to another site", page.url)
                self._coverage.reject(note, asked_url(request), reject)
                return []
            files = [urljoin(page.url, path) for path in sitemaps.USUAL_PATHS]
            requests += self._sitemaps(request, note, files, depth=0)
        lacks_rows = note.is_next and not any(link.row for link in links)
        request.meta.update(note._replace(is_admitted=True, is_next=lacks_rows).as_meta())
        # A redirect may have led here.
        self._is_new(note, "fetched", site_address(page.url))
        for link in (link for link in links if link.may_act):
            self._coverage.refuse(note, link.url, is_record=self._is_record(note, link))
        if links and 0 < self._depth_limit <= request.meta.get("depth", 0):
            self._stop(request, note, at_limit("DEPTH_LIMIT"))
            return []
        judged = self._judged(note, page, [link for link in links if not link.may_act])
        wanted, unheard_of = self._unasked(judged)
        if leads_on := any(self._is_promising(note, own) for own in unheard_of):
            self._coverage.account(note).gained()
        wanted = list(
            self._pruned(note, page, wanted, is_idle=note.role == Role.VIEW and not leads_on)
        )
        if self._coverage.is_plainly_a_view(note, page):
            self._coverage.account(note).missed()
        listed = ListPage(request, reply, links, wants_offers=self._coverage.wants_offers(note))
        if note.role != Role.VIEW and (end := listed.shortfall(leads_on=leads_on)):
            self._coverage.reject(note, reply.url, end)
        if note.role != Role.VIEW and listed.is_paged:
            self._note_order(note, listed, reply.url, [link for link in links if link.row])
        return [*requests, *self._requests(request, wanted, listed)]

    def _note_order(self, note: Note, listed: ListPage, url: str, rows: list[Link]) -> None:
        gives_rows = self._coverage.strategy(note).kind == "list"
        if rows and (gives_rows or any(self._is_record(note, row) for row in rows)):
            first = self._note(note, rows[0].url, Role.RECORD)
            self.order.note_rows(listed, url, first, [row.url for row in rows])

    def read(self, request: Request, response: Response, note: Note) -> list[Request]:
        """Return the requests for what robots.txt or a sitemap names."""
        try:
            files, pages, is_cut = sitemaps.read_sitemap(response)
            if files and note.depth >= sitemaps.DEEPEST:
                self._coverage.add(note, "endless sitemaps", 1)
                raise PageError(sitemaps.TOO_DEEP)
        except PageError as error:
            self._coverage.reject(note, request.url, Reject("more", str(error)))
            return []
        if is_cut:
            self._coverage.reject(note, request.url, Reject("more", "the sitemap is cut off"))
        are_records = self._coverage.wants_offers(note) and sitemaps.lists_products(request.url)
        pages = [url for url in pages if is_on(note.site, url, is_record=are_records)]
        acting = {url for url in pages if is_action(url, note.languages[0] or "en")}
        for url in acting:
            self._coverage.refuse(note, url, is_record=are_records)
        pages = [url for url in pages if url not in acting]
        if note.depth and not (files or pages):
            reject = Reject("empty", "it is no sitemap, or names no page of the site")
            self._coverage.reject(note, request.url, reject)
        role = Role.RECORD if are_records else Role.NEW
        batches = (
            (request.url, note._replace(role=role, rest=" ".join(pages[at : at + _BATCH])))
            for at in range(0, len(pages), _BATCH)
        )
        requests = self._sitemaps(request, note, files, depth=note.depth + 1)
        return [*requests, *self._requests(request, list(batches))]

    def unpack(self, request: Request, note: Note) -> list[Request]:
        """Return the requests for the batch of a sitemap's pages that a request stands for."""
        if self._is_cut(request, note, 0):
            return []
        notes = [
            (url, self._note(note, url, max(note.role, Role.NEEDED if is_plain(url) else Role.NEW)))
            for url in note.rest.split()
        ]
        self.order.note_sitemap([own for _, own in notes])
        return self._requests(request, self._unasked(notes)[0])

    def admits(self, request: Request, note: Note) -> bool:
        """Tell whether a request is still wanted. Raise IgnoreRequest for a stray redirect."""
        if note.is_admitted:
            acts = is_action(request.url, note.languages[0] or "en")
            if "redirect_urls" in request.meta and (acts or not is_within(note.site, request.url)):
                raise IgnoreRequest("it leads off the site, or to a link that acts")
            return True
        is_wanted = self._is_wanted(request, note)
        request.meta.update(note._replace(is_admitted=is_wanted).as_meta())
        return is_wanted

    def _is_wanted(self, request: Request, note: Note) -> bool:
        if note.role == Role.SITEMAP:
            is_endless = note.depth > 2 and self._coverage.add(note, "endless sitemaps", 0)
            return not (is_endless or self._is_cut(request, note, 0))
        if note.role <= Role.NEW and not self._coverage.account(note).allows_another():
            self._coverage.skip(note)
            return False
        is_new = self._is_new(note, "fetched", site_address(request.url))
        return is_new and not self._is_cut(request, note, 1)

    def _is_cut(self, request: Request, note: Note, pages: int) -> bool:
        """Count pages toward ``max_pages``, and tell whether they are beyond it."""
        limit = self._coverage.strategy(note).max_pages
        if self._coverage.add(note, f"pages of {note.start}", pages) < (limit or _MOST_PAGES):
            return False
        self._stop(request, note, at_limit("max_pages" if limit else _MOST_PAGES))
        return True

    def _stop(self, request: Request, note: Note, reject: Reject) -> None:
        if self._is_new(note, "stopped", reject.reason, note.start):
            self._coverage.reject(note, request.url, reject)

    def _start(self, request: Request, page: Page, links: list[Link], strategy: str) -> Note:
        address = site_address(page.url)
        marks = Counter(without_language(site_address(link.url))[1] for link in links)
        usual = without_language(address)[1] or max(marks, key=marks.__getitem__, default="")
        languages = (usual,) if usual else ((page.origin.language or "").lower(),)
        viewer = self._follower.viewer(request)
        start = digest([asked_url(request), viewer]).hex()
        return Note(strategy, start, address.site, viewer, languages)

    def _judged(self, note: Note, page: Page, links: list[Link]) -> Iterator[_Noted]:
        """Give each link its note. One that looks like a link seen before is only a view."""
        looks = [look_of(link) for link in links]
        unseen = {look for look in set(looks) if self._is_new(note, "look", look)}
        rows, own = [link for link in links if link.row], site_address(page.url)
        pager = {_DIGITS.sub("0", link.url) for link in links if link.is_next}
        has_news = any(look_of(row) in unseen and self._is_record(note, row) for row in rows)
        # "/women/shoes" looks like a view of "/men/shoes", until its rows are seen.
        is_list = note.role != Role.VIEW or (has_news and not own.query)
        onward = self._role_of_next_pages(note, page, rows) if pager and is_list else Role.VIEW
        distance = 0 if has_news or onward == Role.NEEDED else note.distance + 1
        for link, look in zip(links, looks, strict=True):
            if is_paging := not link.row and _DIGITS.sub("0", link.url) in pager:
                role = onward
            elif look not in unseen or (rows and not link.row and narrows(own, link.url)):
                role = Role.VIEW
            elif self._is_record(note, link):
                role = Role.RECORD
            else:
                is_near = is_plain(link.url) and distance <= _FARTHEST
                role = Role.NEEDED if not note.shape or is_near else Role.NEW
            # A later page may be requested by its number, before any page calls it the next.
            is_later = link.is_next or (is_paging and move_between(page.url, link.url).keeps_path)
            noted = self._note(note, link.url, role)._replace(distance=distance)
            yield link.url, noted._replace(is_next=is_later and role == Role.NEEDED)

    def _role_of_next_pages(self, note: Note, page: Page, rows: list[Link]) -> Role:
        """Follow a list of records to its end, even through rows that other lists have shown."""
        name = _DIGITS.sub("", f"{site_address(page.url).path} {page.root.findtext('.//title')}")
        # Sites answer a page past the last with the last again.
        fresh = [row for row in rows if self._is_new(note, "row", name, look_of(row))]
        if any(self._is_record(note, row) for row in fresh):
            return Role.NEEDED
        return Role.NEW if fresh else Role.VIEW

    def _is_record(self, note: Note, link: Link) -> bool:
        if not link.row:
            return False
        if self._coverage.wants_offers(note) and link.is_priced:
            return True
        return self._coverage.account(self._note(note, link.url, Role.NEW)).usually_gives_records

    def _note(self, source: Note, url: str, role: int) -> Note:
        address = site_address(url)
        if source.is_foreign(address):
            role = Role.VIEW
        via = (source.role, source.shape)
        return source.onward(role, shape=self._shapes.of(address), via=via)

    def _unasked(self, links: Iterable[_Noted]) -> tuple[list[_Noted], list[Note]]:
        """Return the links to request, and the notes of those whose pages were unknown.

        A request may be dropped in the queue, so a page is requested anew in another role.
        """
        wanted, unknown = [], []
        for url, note in links:
            address = site_address(url)
            if is_new := self._is_new(note, "asked", address):
                unknown.append(note)
            is_new |= note.role != Role.VIEW and self._is_new(note, "asked", address, note.role)
            if is_new:
                wanted.append((url, note))
            if is_new and note.role == Role.RECORD:
                self._coverage.expect(url, note)
        return wanted, unknown

    def _is_promising(self, source: Note, note: Note) -> bool:
        if note.role == Role.RECORD:
            return True
        is_onward = note.role != Role.VIEW and note.shape != source.shape
        return (
            is_onward and note.distance <= _FARTHEST and not self._coverage.account(note).is_spent
        )

    def _pruned(
        self, source: Note, page: Page, links: list[_Noted], *, is_idle: bool
    ) -> Iterator[_Noted]:
        """Skip the views of this very page that cannot show more than others do.

        ``is_idle`` says that the page is itself a view, and led to nothing new.
        """
        own, is_list = site_address(page.url), bool(findings_of(page, "list").records)
        is_later = is_list and bool(PAGE_NUMBER.search(page.url.lower()))
        has_filter = any(not PAGE_KEY.fullmatch(key.lower()) for key, _ in own.query)
        is_filtered = is_list and has_filter and source.role == Role.VIEW
        for url, note in links:
            target = site_address(url)
            if note.role == Role.VIEW and (
                # The start page's translations lead to whatever only they have.
                (source.shape and without_language(target)[0] == without_language(own)[0])
                # Filters combine without end, and a list's first page has them too.
                or ((is_idle or is_later or is_filtered) and narrows(own, url))
                or (is_idle and is_filtered and target.path == own.path)
            ):
                self._coverage.skip(note)
            else:
                yield url, note

    def _sitemaps(self, source: Request, note: Note, urls: list[str], depth: int) -> list[Request]:
        own = note.onward(Role.SITEMAP, depth=depth)
        wanted = []
        for url in urls:
            if not is_within(note.site, url):
                self._coverage.reject(note, url, Reject("empty", "the sitemap is on another site"))
            elif self._is_new(note, "sitemap", address_of(url)):
                wanted.append((url, own))
        return self._requests(source, wanted)

    def _requests(
        self, source: Request, wanted: list[_Noted], listed: ListPage | None = None
    ) -> list[Request]:
        requests = []
        for url, note in wanted:
            # The run's own keys do the work of the duplicate filter, which may outlast the run.
            meta = note.as_meta() | {UNFILTERED_KEY: True}
            if listed and note.is_next:
                meta[PLACE_KEY] = listed.place_of_next()
            # Scrapy refuses some addresses, such as one with a bad port.
            with suppress(ValueError):
                request = self._follower.next_page(source, without_tracking(url), meta)
                # Most of what an errback would get are the requests that are dropped here.
                request.errback, request.priority = None, self._priority(note, listed)
                sitemaps.set_meta(request, source, is_for_one=note.role == Role.SITEMAP)
                if note.rest or not self._coverage.was_answered(request):
                    requests.append(request)
        return requests

    def _priority(self, note: Note, source: ListPage | None) -> int:
        """Order requests by their role. One of a crowded shape is fetched or dropped soon."""
        # A view that came before the rest of its list would seem to bring something.
        may_hurry = note.role <= Role.NEW and not (note.rest or (source and source.next_url))
        if may_hurry and self._coverage.account(note).is_crowded():
            return Role.SITEMAP
        return note.role + note.is_next - bool(note.rest)
