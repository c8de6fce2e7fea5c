"""Turning what a crawl has staged into the records' new state and the log of their changes.

A crawl is committed again when a retry has added to it. That finds only the further changes, as
the earlier ones are in the state by then.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from scrapy_extract.changes.compare import doubt_of, is_money, is_same
from scrapy_extract.changes.history import (
    Change,
    Entry,
    History,
    dumped,
    lines_of,
    log_table,
    staging_tables,
)
from scrapy_extract.changes.sources import Outcome, Sources
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import is_blank, untagged
from scrapy_extract.store.ledger import Write

#: The fields that differ between the addresses of one record.
_OF_AN_ADDRESS = ("breadcrumbs",)
_NEVER_LEFT = "it was gone only with a doubt, and may never have left"


def updated(known: Entry, sightings: list[Entry]) -> tuple[Entry, list[str]]:
    """Give an entry the values of a crawl's sightings, and name the fields that have changed."""
    sightings = [it for it in sightings if not _is_of_a_sibling(known, it)] or [known]
    sightings = [it for it in sightings if not it.is_row_alone] or sightings
    seen = next((it for it in sightings if it.page == known.page), sightings[0])
    fields = list(dict.fromkeys(name for it in sightings for name in it.values))
    values = dict(known.values)
    if _has_same_columns(known, sightings):
        values = dict.fromkeys(fields) | values
        sightings = [replace(it, values=dict.fromkeys(values) | it.values) for it in sightings]
        fields = list(values)
    compared = values.keys() - (_OF_AN_ADDRESS if seen.page != known.page else ())
    # A list and a detail page may each have a value of their own for one field.
    if known.is_row_alone and not seen.is_row_alone:
        compared &= set(seen.row_fields)
    elif seen.is_row_alone and known.values and not known.is_row_alone:
        fields, seen = [name for name in fields if name in known.row_fields], known
    changed, is_ambiguous = [], known.is_ambiguous
    for name in fields:
        having = [it for it in sightings if name in it.values]
        if not _agree(name, having):
            is_ambiguous |= name not in _OF_AN_ADDRESS
            # Only the page that it is known by can settle this.
            having = [it for it in having if it.page == (known.page or seen.page)]
            if not (having and _agree(name, having)):
                continue
        if name not in values or not _is_same(name, values[name], having[0].values[name]):
            changed += [name] if name in compared else []
            values[name] = having[0].values[name]
    entry = replace(seen, name=seen.name or known.name, values=values, gone=0, asked=0, skipped=0)
    entry.first, entry.is_ambiguous, entry.is_delivered = known.first, is_ambiguous, False
    return entry, changed


def _has_same_columns(known: Entry, sightings: list[Entry]) -> bool:
    """Tell whether a row's one list has shown it whole twice, so a missing column is empty."""
    return all(it.has_all_columns and it.lists == known.lists for it in (known, *sightings))


def _agree(name: str, sightings: list[Entry]) -> bool:
    return all(_is_same(name, sightings[0].values[name], it.values[name]) for it in sightings[1:])


def _is_same(name: str, one: object, other: object) -> bool:
    return one == other or is_same(name, untagged(one), untagged(other))


def _is_of_a_sibling(known: Entry, seen: Entry) -> bool:
    """Tell whether a sighting is on another page of the same key: a translation, or a variant."""
    is_translation = known.language and known.language != seen.language
    return bool(is_translation or known.is_ambiguous) and known.page != seen.page


class Commit:
    """The writes that add the latest crawl to a history."""

    def __init__(self, history: History, run: int, *, is_complete: bool) -> None:
        self._history, self._ledger, self._run = history, history.ledger, run
        self._crawl = len(history.head.crawls)
        self._sightings, pages = staging_tables(self._crawl)
        self._sources = Sources(history, pages, self._crawl, is_complete=is_complete)
        #: The records that have joined the baseline, and those whose sightings disagree.
        self.baseline = self.ambiguous = 0
        #: The known records that are neither delivered nor gone, and the address of one.
        self.unseen, self.unseen_url = 0, ""
        self.is_empty = not any(self._ledger.scan(history.records))
        self._moved: set[str] = set()

    def writes(self) -> Iterator[Write]:
        for key, saved in self._ledger.scan(self._sightings):
            sightings = [Entry(**line) for line in lines_of(saved)]
            self._sources.note_repeats(sightings)
            if any(it.is_delivered for it in sightings):
                self.is_empty = False
                yield from self._delivered(key, sightings)
            else:
                yield from self._mentioned(key, sightings)
        for key, saved in self._ledger.scan(self._history.records):
            if key not in self._moved and not any(it.is_delivered for it in self._seen(key)):
                yield from self._absent(key, Entry(**lines_of(saved)[0]))
        yield from self._sources.writes()

    def _seen(self, key: str) -> list[Entry]:
        return [Entry(**line) for line in lines_of(self._ledger.get(self._sightings, key))]

    def _delivered(self, key: str, sightings: list[Entry]) -> Iterator[Write]:
        known = self._history.entry(key)
        delivered = [it for it in sightings if it.is_delivered]
        if not known and (old_key := self._moved_from(delivered[0])):
            self._moved.add(old_key)
            yield self._history.aliases, key, old_key
            key, known = old_key, self._history.entry(old_key)
        for seen in delivered:
            lost = [name for name, it in seen.values.items() if is_blank(it)]
            for name in (name for name in lost if self._has_drifted(seen, name)):
                del seen.values[name]
        entry, changed = self._updated(known or Entry(first=self._crawl), delivered)
        self.ambiguous += entry.is_ambiguous and len(delivered) > 1
        if entry.lists and entry.page not in ("", key):
            sightings = sightings + self._seen(entry.page)
        lists = set(chain.from_iterable(it.lists for it in sightings)) if entry.lists else set()
        earlier = set(known.lists if known else ()) - lists
        lists.update(own for own in earlier if self._sources.may_still_hold(own, entry))
        entry.lists = sorted(lists)
        if entry == known:
            return
        yield self._history.records, key, dumped(entry)
        if known:
            is_elsewhere = known.shown_in in lists.difference(it.shown_in for it in delivered)
            changes = [self._change(name, known, entry, changed, is_elsewhere) for name in changed]
            if 0 < known.gone < self._crawl:
                back = Change("back", doubt=_NEVER_LEFT if known.is_gone_in_doubt else "")
                changes.insert(0, back)
            if changes or known.gone:
                yield self._logged(key, entry, changes)
            return
        doubt = self._sources.doubt_of_new(entry)
        missed = [own for own in {key, entry.page} if self._ledger.get(self._history.missed, own)]
        yield from ((self._history.missed, own, "") for own in missed)
        if doubt is None or missed:
            self.baseline += 1
        else:
            yield self._logged(key, entry, [Change("new", doubt=doubt)])

    def _moved_from(self, seen: Entry) -> str | None:
        """Return the key of the same thing at an address that is now redirected to its page."""
        entries = ((key, self._history.entry(key)) for key in self._sources.moved_to(seen.page))
        return next((key for key, entry in entries if entry and entry.is_like(seen)), None)

    def _updated(self, known: Entry, delivered: list[Entry]) -> tuple[Entry, list[str]]:
        """Update an entry, unless the page or the list whose values it has may still have them."""
        if all(_is_of_a_sibling(known, it) for it in delivered) and self._sources.has_left(known):
            known = Entry(first=known.first)
        unread = set(known.lists).difference(*(it.lists for it in delivered))
        if known.is_ambiguous and any(self._sources.may_still_hold(it, known) for it in unread):
            delivered = []
        return updated(known, delivered)

    def _mentioned(self, key: str, sightings: list[Entry]) -> Iterator[Write]:
        """Keep another key of a record, or the key of what may be a record that was not read."""
        if same_as := max(it.same_as for it in sightings):
            if self._ledger.get(self._history.aliases, key) != same_as:
                yield self._history.aliases, key, same_as
        elif self._sources.doubt_of_new(sightings[0]) is None and not self._sources.is_dead(key):
            yield self._history.missed, key, str(self._crawl)

    def _absent(self, key: str, entry: Entry) -> Iterator[Write]:
        if entry.gone:
            return
        at_its_page = self._seen(entry.page)
        is_mentioned = self._seen(key) or (
            at_its_page and not any(it.same_as for it in at_its_page)
        )
        may_have_left = not (is_mentioned or self._has_drifted(entry, "*"))
        has_left = may_have_left and self._sources.is_gone(entry)
        later = replace(entry)
        if has_left and self._sources.may_have_skipped(entry):
            later.skipped = entry.skipped or self._crawl
            has_left = later.skipped < self._crawl
        if has_left or self._sources.is_dead(entry.page):
            doubt = self._sources.doubt_of_gone(entry)
            later.gone, later.is_gone_in_doubt = self._crawl, bool(doubt)
            yield self._logged(key, entry, [Change("gone", doubt=doubt)])
        else:
            self.unseen, self.unseen_url = self.unseen + 1, entry.url
            later.asked += Outcome.ASKED in self._sources.outcomes(entry.page)
        if later != entry:
            yield self._history.records, key, dumped(later)

    def _has_drifted(self, entry: Entry, name: str) -> bool:
        drifted = self._history.head.drifted
        return bool(drifted and {name, "*"}.intersection(drifted.get(site_of(entry.url), ())))

    def _change(
        self, name: str, known: Entry, entry: Entry, changed: list[str], is_elsewhere: bool
    ) -> Change:
        old, new = known.values.get(name), entry.values[name]
        currencies = known.values.get("currency"), entry.values.get("currency")
        if self._has_drifted(entry, name):
            doubt = "the site changed this field's markup in the same crawl"
        elif "currency" in changed and all(currencies) and (name == "currency" or is_money(name)):
            doubt = "the currency changed from {} to {}".format(*currencies)
        elif {"sku", "name"} <= {*changed} and known.values.get("sku") and entry.values["sku"]:
            doubt = "both its name and its code changed, so it may be another thing"
        elif is_elsewhere and not is_money(name):
            doubt = "another list has given it than before, and may show it differently"
        else:
            doubt = doubt_of(name, untagged(old), untagged(new))
        return Change("changed", field=name, old=old, new=new, doubt=doubt)

    def _logged(self, key: str, entry: Entry, changes: list[Change]) -> Write:
        """Add to a record's rows of this crawl. A retry that finds it takes its "gone" back."""
        table = log_table(self._crawl)
        earlier = (Change(**line) for line in lines_of(self._ledger.get(table, key)))
        rows = [row for row in earlier if row.change != "gone"]
        rows += (replace(it, url=entry.url, name=entry.name, run=self._run) for it in changes)
        return table, key, "\n".join(map(dumped, rows))
