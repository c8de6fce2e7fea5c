"""Where a crawl found each record, and which sources a page belongs to, for its history."""

from collections.abc import Mapping
from typing import Any

from scrapy import Request

from scrapy_extract.builtin.extent import Extent, extent_of
from scrapy_extract.builtin.pager import next_link
from scrapy_extract.changes.history import Entry, key_of, page_key
from scrapy_extract.changes.records import Tracking, name_of
from scrapy_extract.changes.sources import (
    FOLLOWED,
    START,
    Outcome,
    PageNote,
    list_source,
    site_source,
)
from scrapy_extract.changes.tracker import ChangeTracker
from scrapy_extract.crawl.record_codec import ROW_KEY
from scrapy_extract.crawl.routing import PLACE_KEY, asked_url
from scrapy_extract.crawl.site.lists import sign_of_more
from scrapy_extract.crawl.site.notes import Role, note_of
from scrapy_extract.crawl.site.things import identities_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import breaks_off
from scrapy_extract.record import Record, Reject, to_json
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.values.addresses import is_address, is_later_page, site_address
from scrapy_extract.values.matching import loose

#: The meta key of the list that a next page belongs to.
_LIST_KEY = "_extract_list"
_LONGEST_TEXT = 500


def _key_of(request: Request) -> str:
    return page_key(asked_url(request))


def _list_of(request: Request) -> str:
    own = list_source(asked_url(request))
    return str(request.meta.get(_LIST_KEY, own)) if PLACE_KEY in request.meta else own


def _is_view(request: Request) -> bool:
    """Tell whether a site's page is a sorted or filtered list. Those are only sampled."""
    note = note_of(request)
    return bool(note and note.role == Role.VIEW)


def _way_to(request: Request) -> str:
    if note_of(request):
        return site_source(request.url)
    return FOLLOWED if request.meta.get("depth") else START


class Places:
    """Notes each page that was read or rejected, and gives each record its ``place``."""

    def __init__(
        self, default: str | None, tracking: Mapping[str, Tracking], tracker: ChangeTracker
    ) -> None:
        self._default, self._tracking, self._tracker = default, tracking, tracker
        self._note, self._mention = tracker.note, tracker.mention
        #: By site, a request for a list or a linked page, and the sites that a limit has cut.
        self.linking: dict[str, Request] = {}
        self.cut: set[str] = set()
        self._gives_rows: dict[str, object] = {}

    def read(
        self,
        request: Request,
        page: Page,
        strategy: Strategy,
        records: list[Record],
        onward: list[Request],
    ) -> None:
        """Note a page that a strategy has run on. ``onward`` has the request for its next page."""
        if not (tracking := self._tracking.get(strategy.name)):
            return
        rejected = frozenset(it.field.partition(".")[0] for it in page.rejects if it.field)
        for record in records:
            record.rejected_on_page = rejected
        rows = [*records, *(it.raw for it in page.rejects if it.kind == "record"), *page.filtered]
        if ROW_KEY in request.meta:
            for row in (row for row in rows if isinstance(row, dict) and tracking.unique_key(row)):
                self._mention(tracking.unique_key(row), Entry(way=_way_to(request)))
            return
        links = [_link_of(row, page, strategy) for row in rows]
        is_among_others = len(rows) > 1 or bool(onward) or PLACE_KEY in request.meta
        is_list = strategy.kind == "list" or (
            not strategy.kind
            and (
                len(records) + len(page.filtered) > 1
                or (any(links) and not _is_stated(page, links))
                or (is_among_others and (tracking.unique[1] or self._gives_rows.get(strategy.name)))
            )
        )
        if rows:
            self._gives_rows[strategy.name] = is_list or self._gives_rows.get(strategy.name)
        elif PLACE_KEY in request.meta and extent_of(page, 0).has_empty_list:
            self._note(_key_of(request), PageNote(Outcome.READ))
        # A page that was posted for may answer a GET with 404.
        if rows and (is_list or (_way_to(request) != START and request.method == "GET")):
            self.linking[site_address(page.url).site] = request
        if not is_list:
            self._of_its_own(request, page, strategy, rows[:1], tracking)
        elif rows:
            own = _key_of(request)
            note = PageNote(Outcome.READ, [_list_of(request), _way_to(request)])
            has_more = any(reject.kind == "more" for reject in page.rejects)
            extent = extent_of(page, len(rows))
            if note_of(request) or not strategy.paging.is_on:
                note.next, has_more = _rest_of(page, extent, len(rows))
            for following in onward:
                note.next, following.meta[_LIST_KEY] = _key_of(following), note.sources[0]
            note.is_markup, note.is_torn = page.kind == "html", breaks_off(page)
            note.total = extent.total or 0
            shared = "" if has_more or note.next or _is_later(request) else own
            is_view = _is_view(request)
            mention = Entry(
                page=own, way=note.sources[1], lists=[] if is_view else note.sources[:1]
            )
            note.texts = self._of_a_list(mention, rows, links, tracking, shared)
            if not is_view:
                self._note(own, note)
            if has_more and not is_view:
                self._note(own, PageNote(Outcome.MORE, mention.lists))

    def _of_its_own(
        self, request: Request, page: Page, strategy: Strategy, rows: list[Any], tracking: Tracking
    ) -> None:
        own, way = _key_of(request), _way_to(request)
        self._mention(own, Entry(way=way))
        if not rows:
            return
        self._note(own, PageNote(Outcome.READ, [way]))
        if isinstance(record := rows[0], Record):
            url = record["url"] if is_address(record.get("url")) else page.url
            record.place = {"key": page_key(url), "page": own, "way": way}
            if note_of(request) and not tracking.unique[1]:
                (identities,) = identities_of(page, rows, strategy.kind)
                aliases = [key_of(way, identity) for identity in identities]
                record.place = {**record.place, "aliases": aliases}

    def _of_a_list(
        self, mention: Entry, rows: list[Any], links: list[str], tracking: Tracking, shared: str
    ) -> list[str]:
        """Mention each row, and return the texts of the rejected ones that have no key.

        Rows with no link, such as a product's sizes, have the page ``shared`` as their own.
        """
        texts, paths = [], [link.partition("?")[0] for link in links]
        # Where paths tell the rows apart, a query may hold a token that is new in each crawl.
        is_path_enough = 1 < len(rows) == len(set(paths)) and not tracking.unique[1]
        for row, link, path in zip(rows, links, paths, strict=True):
            key, aliases = page_key(link) if link else "", []
            keys = {key, tracking.unique_key(row) if isinstance(row, dict) else ""} - {""}
            for own in keys:
                self._mention(own, mention)
            if is_path_enough and key and key != page_key(path):
                aliases.append(key_of(site_address(path), loose(name_of(row))))
                self._tracker.mention_known(aliases[0], mention)
            if isinstance(row, Record):
                sources = {"way": mention.way, "lists": mention.lists, "aliases": aliases}
                row.place = {"key": key, "page": key or shared, "link": link, **sources}
            elif not keys:
                texts.append(loose(to_json(row))[:_LONGEST_TEXT])
        return texts

    def rejected(self, request: Request, strategy: str, reject: Reject) -> None:
        """Note a page that failed or gave no record. A detail page's row is mentioned already."""
        place, note = request.meta.get(PLACE_KEY), note_of(request)
        if ROW_KEY in request.meta:
            return
        own, sources = _key_of(request), [] if _is_view(request) else [_list_of(request)]
        is_due = place and (place.get("sign") or place.get("is_due"))
        # A count or a cursor often runs past a list's end.
        if place and reject.kind == "empty" and not (note or is_due or place.get("is_linked")):
            self._note(own, PageNote(Outcome.BEYOND, sources))
            return
        self._mention(own, Entry(way=_way_to(request)))
        if note:
            is_lost = note.role != Role.RECORD if reject.kind == "page" else bool(place)
        else:
            # A route's pages of one record each are taken to hold no link that matters.
            is_of_records = strategy != self._default and not self._gives_rows.get(strategy, True)
            is_lost = reject.kind == "page" and not is_of_records
        sources += [site_source(asked_url(request)), FOLLOWED] if is_lost else []
        has_failed = reject.kind == "page" or is_due
        self._note(own, PageNote(Outcome.FAILED if has_failed else Outcome.EMPTY, sources))


def _link_of(row: Any, page: Page, strategy: Strategy) -> str:
    """Return the address of a row's own page, or nothing if it has none."""
    link = row.get(strategy.detail_field) if isinstance(row, dict) else None
    if not link or not isinstance(link, str):
        return ""
    url = (
        page.origin.absolute(link) if link.startswith(("/", ".", "?")) or strategy.detail else link
    )
    return url if is_address(url) and site_address(url) != site_address(page.url) else ""


def _is_stated(page: Page, links: list[str]) -> bool:
    """Tell whether the links are only what a page gives as its own address."""
    stated = page.shared(Layout).stated_urls if page.kind == "html" else ()
    return set(map(site_address, links)) <= set(map(site_address, stated))


def _is_later(request: Request) -> bool:
    return PLACE_KEY in request.meta or is_later_page(request.url)


def _rest_of(page: Page, extent: Extent, rows: int) -> tuple[str, bool]:
    """Return the key of a list's next page, or else whether it says that it has more."""
    if best := next_link(page).best:
        return page_key(best.value), False
    return "", bool(sign_of_more(extent, rows, may_be_later=is_later_page(page.url)))
