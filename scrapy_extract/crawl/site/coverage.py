"""What came of a site's pages: each thing once, and which pages owe a record."""

from contextlib import suppress
from typing import Any

from scrapy import Request

from scrapy_extract.builtin.kinds import SINGLE_KINDS, findings_of, kind_of
from scrapy_extract.crawl.resume import Answered
from scrapy_extract.crawl.routing import asked_url
from scrapy_extract.crawl.site.notes import Note, Role, note_of
from scrapy_extract.crawl.site.shapes import Account
from scrapy_extract.crawl.site.things import identities_of
from scrapy_extract.crawl.stats import CrawlStats, Tally
from scrapy_extract.errors import FatalError
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import is_block_page
from scrapy_extract.record import Record, Reject, digest
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.registry import Strategies
from scrapy_extract.values.addresses import site_address, without_language
from scrapy_extract.values.scan import holds_money

#: The pages of one shape that may bring nothing: views, other pages, and pages that cost a call.
_VIEWS_TRIED, _PAGES_TRIED, _CALLS_TRIED = 4, 24, 4
_OWED = "a list or a sitemap presents it as a record, and it gave none"
_KNOWN = "the site has it at another address too"
_SWITCHED = (
    "the prices changed their currency, so a link may have switched the session's region; "
    "COOKIES_ENABLED = False prevents that"
)
#: The keys whose address is kept, to name it for a double. That is some thousands of things.
_MOST_ADDRESSES = 20_000


class Coverage:
    """Keeps the state of a site's crawl in the run, and counts and lists what its pages gave."""

    def __init__(self, strategies: Strategies, crawl_stats: CrawlStats, answered: Answered) -> None:
        self._strategies, self._crawl_stats, self._answered = strategies, crawl_stats, answered
        self._run = crawl_stats.context.run
        self._addresses: dict[bytes, str] = {}
        self.was_answered = answered.was_earlier

    def strategy(self, note: Note) -> Strategy:
        return self._strategies[note.strategy]

    def wants_offers(self, note: Note) -> bool:
        """Tell whether the records are things with a price, which have a page each."""
        strategy = self.strategy(note)
        if strategy.kind:
            return strategy.kind == "product"
        return "price" in strategy.field_names() and not strategy.detail

    def is_new(self, note: Note, *key: Any) -> bool:
        return self._run.is_new(digest([note.strategy, note.site, note.viewer, *key]))

    def add(self, note: Note, counter: str, amount: int) -> float:
        return self._run.add(f"site:{note.strategy} {note.site}:{counter}", amount)

    def account(self, note: Note) -> Account:
        """Return the account of a page's shape, in which views are kept apart."""
        is_view = note.role == Role.VIEW
        name = f"{note.strategy} {note.site} {note.viewer} {note.shape} {is_view}"
        return Account(self._run, name, _VIEWS_TRIED if is_view else _PAGES_TRIED)

    def is_plainly_a_view(self, note: Note, page: Page) -> bool:
        """Tell whether a page counts against its shape at once, before it is extracted.

        Pages may wait long for a template, and a calendar would run on meanwhile.
        """
        if note.role != Role.VIEW or is_block_page(page):
            return False
        own_kind = SINGLE_KINDS.keys() & {self.strategy(note).kind}
        return note.is_foreign(site_address(page.url)) or not kind_of(page, own_kind)

    def count(self, note: Note, what: str) -> None:
        self._crawl_stats.by_strategy[note.strategy].on_site[what] += 1
        self._crawl_stats.context.count(f"extract/{note.strategy}/site/{what}", 1)

    def skip(self, note: Note) -> None:
        self.count(note, "skipped_links")
        self._crawl_stats.by_strategy[note.strategy].skipped_shapes[note.shape] += 1

    def reject(self, note: Note, url: str, reject: Reject) -> None:
        self._crawl_stats.reject(note.strategy, url, reject)

    def refuse(self, note: Note, url: str, *, is_record: bool) -> None:
        """Count a link that may act, and list it if it is presented as a record."""
        if is_record and self.is_new(note, "refused", site_address(url)):
            self.reject(note, url, Reject("empty", "not fetched: its link may act"))
        if self.is_new(note, "acts", site_address(url)):
            self.count(note, "acting_links")

    def expect(self, url: str, note: Note) -> None:
        """Note that a page is presented as a record, and list it if it has given none already."""
        if not self.is_new(note, "owed", site_address(url)):
            self._crawl_stats.add(note.strategy, url, Tally(pages=1, empty_pages=1))
            self.reject(note, url, Reject("empty", _OWED))

    def excuses(self, request: Request) -> bool:
        """Tell whether a request that gave no record was for a page that need have none."""
        note = note_of(request)
        # Where the run's store is down, a line too many does no harm.
        with suppress(FatalError):
            if note and not self._owes_a_record(note, asked_url(request)):
                self.count(note, "other_pages")
                return True
        return False

    def _owes_a_record(self, note: Note, url: str) -> bool:
        if note.is_next or note.role in (Role.RECORD, Role.SITEMAP):
            return True
        if note.role == Role.NEW and self.account(note).usually_gives_records:
            return True
        # This and expect() share a key, so whichever comes second lists the page.
        return bool(note.shape) and not self.is_new(note, "owed", site_address(url))

    def is_worth_a_call(self, note: Note, page: Page) -> bool:
        """Tell whether a page is likely enough to hold a record to ask a model about it."""
        if note.role == Role.RECORD or kind_of(page, ["product"]):
            return True
        rows = findings_of(page, "list").records if self.wants_offers(note) else []
        # Each row's own page gives its record.
        is_list = any(row.get("url") and row.get("price") is not None for row in rows)
        is_likely = not is_list and self._calls(note, page).allows_another()
        if not is_likely:
            self.count(note, "passed_over")
        return is_likely

    def _calls(self, note: Note, page: Page) -> Account:
        """Return the account of the pages of this shape and markup that a model was asked about."""
        lacks_price = self.wants_offers(note) and not holds_money(page.view("text"), None)
        name = f"{note.strategy} {note.site} calls {note.shape} {kind_of(page)} {lacks_price}"
        return Account(self._run, name, 1 if lacks_price else _CALLS_TRIED)

    def watch_currency(self, note: Note, page: Page) -> None:
        """Report that pages of one shape have changed their currency, as after a switch."""
        found = findings_of(page, "product").records or findings_of(page, "list").records
        currencies = {record.get("currency") for record in found} - {None}
        group = note.shape, without_language(site_address(page.url))[1]
        is_new = len(currencies) == 1 and self.is_new(note, "currency", group, *currencies)
        if is_new and not self.is_new(note, "currency", group):
            self.reject(note, page.url, Reject("more", _SWITCHED, currencies.pop()))

    def sift(
        self, note: Note, page: Page, strategy: Strategy, records: list[Record], *, is_again: bool
    ) -> tuple[list[Record], int]:
        """Return a page's new things, and the number of those that are rejected as known.

        ``is_again`` says that this very page may have been extracted before.
        """
        if note.role != Role.RECORD and not strategy.detail:
            # A schema finds a heading on any page, so ``required`` tells which are records.
            is_whole = (all(map(record.is_filled, strategy.required)) for record in records)
            records = records if any(is_whole) else []
        self.account(note).extracted(has_records=bool(records))
        is_first = not records or self.is_new(note, "gave", strategy.name, site_address(page.url))
        if is_again and not is_first:
            return records, 0
        fresh = []
        for record, keys in zip(records, identities_of(page, records, strategy.kind), strict=True):
            digests = {digest([strategy.name, note.site, note.viewer, *key]) for key in keys}
            # Every key is kept, so the list must be made whole.
            if all([self._answered.is_new_record(key) for key in digests]):  # noqa: C419
                fresh.append(record)
                if len(self._addresses) < _MOST_ADDRESSES:
                    self._addresses |= dict.fromkeys(digests, page.url)
            else:
                first = next(filter(None, map(self._addresses.get, digests)), None)
                page.report([Reject("record", _KNOWN, {**record, "first_seen_at": first})])
        if fresh:
            self.account(note).gained()
            self.account(note._replace(role=note.via[0], shape=note.via[1])).gained()
        elif not (self.is_plainly_a_view(note, page) or is_block_page(page)):
            self.account(note).missed()
        if strategy.uses_model and note.role != Role.RECORD:
            calls = self._calls(note, page)
            if fresh:
                calls.gained()
            else:
                calls.missed()
        return fresh, len(records) - len(fresh)
