"""A series of pages: which of its rows are new, where it ends, and whether that is too early."""

import re
from itertools import compress
from typing import Any, NamedTuple

from scrapy import Request

from scrapy_extract.builtin.extent import CURSOR, PAGE, PAGE_SIZE, Extent, as_count, extent_of
from scrapy_extract.builtin.pager import is_loaded_by_script, unfollowed_control
from scrapy_extract.context import Context
from scrapy_extract.crawl import repeats, steps
from scrapy_extract.crawl.follow import Follower
from scrapy_extract.crawl.retry import Visit
from scrapy_extract.crawl.routing import PLACE_KEY, UNFILTERED_KEY
from scrapy_extract.errors import PageError
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import breaks_off
from scrapy_extract.record import Origin, Record, Reject, digest, to_json
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.values.addresses import PAGE_NUMBER, address_of, page_address

logger = get_logger(__name__)

#: The keys that a series keeps of its latest pages. They travel with its request.
_MOST_KEYS = 1000
#: An API that filters after it has paged may give a few pages in a row with no record.
_MOST_EMPTY_PAGES = 5
#: The limit where ``max_pages`` is not set, as a pager may invent rows for ever.
_MOST_PAGES = 10_000
_LONGEST_ERROR = 200
NO_NEXT_PAGE = "the list has more, and no next page was found"
_MARKUP = re.compile(r"\s*<[a-zA-Z!]")
_DOCUMENT = re.compile(r"<(?:html|head|body)[\s>]", re.IGNORECASE)


class _Place(NamedTuple):
    """What a page of a series knows of the pages before it."""

    viewer: str
    number: int = 1
    #: The keys of the first page, of the latest pages, and of the rows before in their order.
    first: tuple[str, ...] = ()
    latest: tuple[str, ...] = ()
    previous: tuple[str, ...] = ()
    #: The rows so far, the total that was stated, and the pages since the last record.
    given: int = 0
    total: int | None = None
    empty_pages: int = 0
    #: Whether the series began on a later page, and had to guess the size of those before.
    is_estimate: bool = False
    #: What showed that this page must have rows.
    sign: str | None = None
    #: Whether a link led here, rather than a script or a count that may run past the end.
    is_linked: bool = True
    follows_a_whole_page: bool = False
    #: The base and the language of the HTML page that a script would put these rows into.
    shown_in: tuple[str, str | None] | None = None


class Pages:
    """Follows ``next`` while a page has a new row, and says so if the list has more after that."""

    def __init__(self, context: Context) -> None:
        self._context, self._follower = context, Follower(context.settings)
        self._depth_limit = context.settings.getint("DEPTH_LIMIT")

    def content(self, request: Request, reply: Page) -> Page:
        """Return the page to extract from a reply, which may be a piece for a "Load more"."""
        place, text = self._place_of(request), reply.view("html")
        if not text.strip() and (place.is_linked or place.sign):
            raise PageError("it is blank")
        if not place.shown_in:
            return reply
        if reply.kind == "json":
            paths = (path for path, _ in leaves(reply.view("json")))
            # What is inside a list's entries is data, which the strategy may be able to read.
            if any(isinstance(key, int) for path in paths for key in path[:-1]):
                return reply
            text = markup_in(reply)
        elif place.is_linked or _DOCUMENT.search(text):
            return reply
        page = Page(text, reply.url)
        page.origin = Origin(reply.url, *place.shown_in)
        page.rejects, page.on_reject = reply.rejects, reply.on_reject
        return page

    def follow(
        self,
        request: Request,
        reply: Page,
        page: Page,
        strategy: Strategy,
        records: list[Record],
        visit: Visit,
    ) -> list[Record]:
        """Add the next page's request to a visit, and return the records that are no repeat."""
        is_empty = not (records or page.filtered)
        if is_empty and (error := _error_in(reply)):
            raise PageError(f"the reply is an error: {error}")
        if strategy.name in visit.paged or (is_empty and _has_failed(page)):
            return records
        place = self._place_of(request)
        rows = repeats.compared(page, records, strategy.detail_field, {*place.first, *place.latest})
        if self._is_repeat(request, place, page, strategy, rows):
            return []
        withheld = sum(reject.kind == "record" for reject in page.rejects)
        repeated = map(dict, compress(records, rows.are_known))
        page.report(Reject("record", "an earlier page delivered it", row) for row in repeated)
        extent = extent_of(reply, len(records) + len(page.filtered) + withheld, place.given)
        if strategy.paging.selector and not strategy.paging.param and place.number > 1:
            # The user's selector has led here, and so outranks a cursor that every page has.
            extent.cursor = None
        onward, step = _counted(place, extent, rows, request, page), None
        if repeats.stands_still(rows.by_values, place.previous):
            logger.warning("Following ends at a page that is much like the last: %s", page.url)
        elif not is_empty or _may_pass(onward, extent, strategy):
            step = _step(request, reply, page, strategy, extent, onward.sign)
        if not (step or onward.sign) and place.number == 1 and extent.is_silent:
            onward = onward._replace(sign=unfollowed_control(page, extent.rows))
        is_linked = isinstance(step, str) and page is reply and not is_loaded_by_script(page, step)
        end = self._go_on(request, step, onward._replace(is_linked=is_linked), strategy, visit)
        if end and not any(reject.kind == "more" for reject in page.rejects):
            page.report([end])
        # A page that is held will look for its next one when it is read again.
        if page.held_as is None:
            visit.paged.add(strategy.name)
        return [it for it, is_known in zip(records, rows.are_known, strict=True) if not is_known]

    def _is_repeat(
        self, request: Request, place: _Place, page: Page, strategy: Strategy, rows: repeats.Rows
    ) -> bool:
        """Note a page as read, and reject it if its records were delivered before."""
        self._is_new("asked", strategy.name, place.viewer, _key_of(request))
        address = page_address(page.url)
        is_new = self._is_new("page", strategy.name, place.viewer, address, rows.keys)
        # Sites answer a page past the last with the last again, or with the first.
        is_repeat = all(rows.are_known or [rows.keys[0] in (*place.first, *place.latest)])
        if not (rows.are_known or page.filtered) or (is_new and not is_repeat):
            return False
        page.report([Reject("empty", "it repeats a page whose records were delivered")])
        if is_repeat and place.sign:
            page.report([Reject("more", "the next page repeats an earlier one", place.sign)])
        return True

    def _go_on(
        self, source: Request, step: steps.Step | None, to: _Place, strategy: Strategy, visit: Visit
    ) -> Reject | None:
        """Request the next page, or else return the reject for what is left of the list."""
        if not (step or to.sign):
            return None
        if to.number > (strategy.max_pages or _MOST_PAGES):
            return at_limit("max_pages" if strategy.max_pages else _MOST_PAGES, to.sign)
        if 0 < self._depth_limit <= source.meta.get("depth", 0):
            return at_limit("DEPTH_LIMIT", to.sign)
        if not step:
            limit = "next_page" if _has_own_rule(strategy) else None
            return Reject("more", NO_NEXT_PAGE, to.sign, limit)
        meta: dict[str, Any] = {PLACE_KEY: to._asdict()}
        if visit.strategy is strategy and source.meta.get("extract") is not False:
            meta["extract"] = strategy.name
        request = steps.request_for(step, source, self._follower, meta)
        key = _key_of(request)
        if key in (*to.first, *to.latest):
            return Reject("more", "the next page is an earlier one", to.sign) if to.sign else None
        if self._is_new("asked", strategy.name, to.viewer, key):
            # The duplicate filter tells neither viewers nor runs apart.
            is_shared = not self._is_new("asked", key)
            request.meta[UNFILTERED_KEY] = is_shared or self._context.has_lasting_queue
            visit.requests.append(request)
        return None

    def _place_of(self, request: Request) -> _Place:
        return _Place(**request.meta.get(PLACE_KEY) or {"viewer": self._follower.viewer(request)})

    def _is_new(self, *key: Any) -> bool:
        return self._context.run.is_new(digest(key))


def markup_in(reply: Page) -> str:
    """Return the HTML inside the JSON that answers a "Load more"."""
    values = leaves(reply.view("json")) if reply.kind == "json" else ()
    return "".join(value for _, value in values if _MARKUP.match(str(value)))


def at_limit(limit: str | int, sign: str | None = None) -> Reject:
    """Return the reject for a user's limit of this name, or for the default number of pages."""
    if isinstance(limit, str):
        return Reject("more", f"{limit} was reached", sign, limit)
    return Reject("more", f"it has over {limit:,} pages and may be endless; set max_pages", sign)


def _key_of(request: Request) -> str:
    return repeats.short_key(address_of(request.url), request.body.hex())


def _error_in(reply: Page) -> str:
    """Return the error that a JSON reply states, as some APIs do with the status 200."""
    data = reply.view("json") if reply.kind == "json" else None
    error = (data.get("error") or data.get("errors")) if isinstance(data, dict) else None
    return to_json(error)[:_LONGEST_ERROR] if error else ""


def _has_failed(page: Page) -> bool:
    return any(reject.kind == "page" for reject in page.rejects)


def _counted(
    place: _Place, extent: Extent, rows: repeats.Rows, request: Request, page: Page
) -> _Place:
    """Return the place after a page, with its rows counted and compared with what it states."""
    sent, is_empty = steps.parameters_of(request), not (rows.are_known or page.filtered)
    place = place if place.number > 1 else _at_start(place, extent, sent, request.url)
    given = extent.reached or place.given + extent.rows - sum(rows.are_known)
    # Rows that came or went during the crawl are not missing.
    extent.total = min(filter(None, (extent.total, place.total)), default=None)
    # Rows that could not be counted are not known to be missing.
    if _has_failed(page) or (place.is_estimate and not extent.rows):
        given = max(given, extent.total or 0)
    asked_with = sent.get(steps.name_among(sent, CURSOR) or "")
    is_echo = extent.cursor and str(extent.cursor.value) == str(asked_with)
    if (is_echo or not extent.rows) and not extent.has_more:
        extent.cursor = None
    sign = extent.sign_of_more(given, place.number)
    # A reply with no rows that does not show the list's end may be an error with the status 200.
    if is_empty and extent.has_more is None and not extent.has_empty_list:
        sign = place.sign or sign
    return place._replace(
        empty_pages=place.empty_pages + 1 if is_empty else 0,
        number=place.number + 1,
        first=place.first or (*rows.keys, _key_of(request)),
        latest=(*place.latest[-_MOST_KEYS:], *rows.keys, _key_of(request)),
        previous=rows.by_values,
        given=given,
        total=extent.total,
        sign=sign,
        follows_a_whole_page=not breaks_off(page),
        shown_in=page.origin[1:] if page.kind == "html" else place.shown_in,
    )


def _at_start(place: _Place, extent: Extent, sent: dict[str, Any], url: str) -> _Place:
    """Count the rows that a series passes over by starting in the middle of its list."""
    number, size = (
        as_count(sent.get(steps.name_among(sent, it) or "")) for it in (PAGE, PAGE_SIZE)
    )
    number = number or _page_number_in(url, extent)
    passed, size = max((number or extent.page or 1) - 1, 0), extent.page_size or size
    given = steps.offset_in(sent, extent) or passed * (size or extent.rows)
    return place._replace(given=given, is_estimate=bool(passed and not size))


def _page_number_in(url: str, extent: Extent) -> int | None:
    """Return an address's page number. A bare one at its end counts if the list has that page."""
    if named := PAGE_NUMBER.search(url.lower()):
        return int(named[1])
    bare = as_count(address_of(url).path.rpartition("/")[2])
    return bare if bare and (bare - 1) * extent.rows < (extent.total or 0) else None


def _may_pass(onward: _Place, extent: Extent, strategy: Strategy) -> bool:
    """Tell whether following goes on past a page with no record."""
    is_by_cursor = bool(strategy.paging.param) and not strategy.paging.step
    return bool(extent.has_more or is_by_cursor) and onward.empty_pages <= _MOST_EMPTY_PAGES


def _has_own_rule(strategy: Strategy) -> bool:
    return type(strategy).next_page is not Strategy.next_page


def _step(
    request: Request, reply: Page, page: Page, strategy: Strategy, extent: Extent, sign: str | None
) -> steps.Step | None:
    """Find the step to the next page, in whichever way the strategy asks for."""
    paging, sent = strategy.paging, steps.parameters_of(request)
    url = strategy.next_page(page)
    if not url and reply is not page and reply.kind == "json":
        url = paging.next_page(reply)
    if url or _has_own_rule(strategy) or extent.has_more is False:
        return url
    if paging.param:
        return steps.named_change(paging, reply, sent, extent)
    # A reply that says nothing may have more if it is full, or if it is a piece for "Load more".
    size = as_count(sent.get(steps.name_among(sent, PAGE_SIZE) or ""))
    may_have_more = (
        reply.kind == "json" and extent.is_silent and (reply is not page or size == extent.rows)
    )
    is_inferred = (sign or may_have_more) and not paging.selector
    return steps.inferred_change(extent, sent, reply) if is_inferred else None
