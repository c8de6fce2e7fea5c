"""The records of a page's main list."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from scrapy_extract.builtin.listing.cells import SENTENCE, Cell, Column, cells_of
from scrapy_extract.builtin.listing.choice import main_list
from scrapy_extract.builtin.listing.fields import dates_of, images_of, prices_of
from scrapy_extract.builtin.listing.heading import Heading
from scrapy_extract.builtin.listing.measures import LONG_ROW, Listing
from scrapy_extract.builtin.listing.titles import PROFILE, link_of, links_of, titles_of
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.families import MOST, Families
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import HEADINGS, Row
from scrapy_extract.page.structure import url_shape
from scrapy_extract.record import Reject
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to

FIELDS = ("title", "url", "image", "price", "regular_price", "currency", "date")
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|csv|zip|mp3)(?:$|[?#])", re.IGNORECASE)
_SENTENCE_MARK = re.compile(r",|[.!?。]$")
_PROMOTION_WORDS = frozenset({"promo", "promotion", "banner", "advert", "ad", "cta"})
_LINKS_OF_A_RECORD, _MOST_COLUMNS = 3, 200
_TELLING_PARTS, _OF_THE_PARTS, _LEVELS_ABOVE = 3, 0.6, 5
_NO_LIST = "it is taken for no list, as its own content has no convincing rows"
_BUILT_OTHERWISE = "it stands among the list's rows, but is not built like them"

_Values = dict[str, Any]


@collection_paused()
def find_list(page: Page) -> Findings:
    """Read the page's main list, and reject what stands among its rows and is none."""
    if page.kind != "html" or not (choice := page.shared(main_list)):
        return Findings(why_none=_NO_LIST)
    listing = choice.value
    rows = [*_opening_post(listing), *listing.rows]
    findings = read_rows(page, rows)
    others = dict.fromkeys([*_passed_over(listing), *_left_out(page.shared(Layout), rows)])
    findings.rejects += (Reject("record", _BUILT_OTHERWISE, text_of(it)) for it in others)
    return findings


def is_plainly_a_list(page: Page) -> bool:
    """Tell whether a page has a main list that cannot pass for a part of one subject's page."""
    if page.kind != "html" or not (choice := page.shared(main_list)):
        return False
    may_describe = Heading(page.shared(Layout)).may_be_described_by(choice.value)
    return not may_describe or bool(_opening_post(choice.value))


def read_rows(page: Page, rows: Iterable[Row]) -> Findings:
    """Make a record of each of these rows, however they were chosen."""
    findings = Findings()
    if not (cells := cells_of(page.index, rows)):
        return findings
    _fold_rare_columns([cell for own in cells.values() for cell in own])
    records = _records(page.shared(Layout), cells, findings)
    strays = _lone_texts(records) | _promotions(records, cells)
    rejected = (_filled(record) for row, record in records.items() if row in strays)
    findings.rejects += (Reject("record", _BUILT_OTHERWISE, raw) for raw in rejected)
    kept = [record for row, record in records.items() if row not in strays]
    findings.elements = [row.head for row in records if row not in strays]
    filled = dict.fromkeys(name for record in kept for name in _filled(record))
    names = dict.fromkeys([*filter(filled.__contains__, FIELDS), *filled])
    findings.records = [{name: record.get(name) for name in names} for record in kept]
    return findings


def _fold_rare_columns(cells: list[Cell]) -> None:
    """Join the rarest columns in one. Every record has every column, which takes memory."""
    counts = Counter(cell.name for cell in cells if not cell.is_column)
    usual = dict(counts.most_common(_MOST_COLUMNS))
    for cell in cells:
        if cell.name in counts and cell.name not in usual:
            cell.name = "text"


def _records(
    layout: Layout, cells: dict[Row, list[Cell]], findings: Findings
) -> dict[Row, _Values]:
    columns: dict[str, Column] = defaultdict(dict)
    for row, own in cells.items():
        for cell in own:
            columns[cell.name].setdefault(row, cell)
    rows = list(cells)
    titles = titles_of(layout, cells, columns)
    urls, images = links_of(layout, rows, titles), images_of(layout, rows)
    prices, dates = prices_of(layout, cells, findings), dates_of(layout, columns, len(rows))
    records = {}
    for row in rows:
        typed = {
            "title": titles[row].text if row in titles else None,
            "url": urls.get(row),
            "image": images.get(row),
            **prices.get(row, {}),
            "date": dates.get(row),
        }
        records[row] = typed | _other_values(layout, row, cells[row], typed)
    return records


def _other_values(layout: Layout, row: Row, cells: list[Cell], typed: _Values) -> _Values:
    """Return a table's columns, and those other texts that no typed value repeats."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    urls: dict[str, str] = {}
    has_documents = any(_DOCUMENT.search(link.get("href", "").strip()) for link in row.iter("a"))
    for cell in cells:
        if cell.is_column or not (cell.is_part or cell.is_typed or cell.text == typed["title"]):
            name = f"{cell.name}_text" if cell.name in FIELDS else cell.name
            texts[name][cell.text] = None
            url = link_of(layout, cell) if cell.is_column or has_documents else ""
            if url and url != typed["url"] and (cell.is_column or _DOCUMENT.search(url)):
                urls.setdefault(f"{name}_url", url)
    return {name: _joined(own) for name, own in texts.items()} | urls


def _joined(texts: Collection[str]) -> str:
    are_sentences = len(texts) > 1 and any(map(_SENTENCE_MARK.search, texts))
    return ("\n" if are_sentences else ", ").join(texts)


def _filled(record: _Values) -> _Values:
    return {name: value for name, value in record.items() if value is not None}


def _lone_texts(records: dict[Row, _Values]) -> set[Row]:
    """Pick the rows of one text, such as a notice, among records with a title and a link."""
    linked = sum(bool(record["title"] and record["url"]) for record in records.values())
    if linked < len(records) * MOST:
        return set()
    return {row for row, own in records.items() if not own["title"] and len(_filled(own)) == 1}


def _promotions(records: dict[Row, _Values], cells: dict[Row, list[Cell]]) -> set[Row]:
    """Pick the tiles among priced records that have no price's cell, and are no such record.

    A sold-out product may lack its price too, so the tile's link or its class must set it apart.
    """
    priced = [row for row, record in records.items() if record.get("price") is not None]
    if not len(records) * MOST <= len(priced) < len(records):
        return set()
    names = {cell.name for row in priced for cell in cells[row] if cell.is_typed}
    shapes = {url_shape(records[row]["url"] or "") for row in priced}
    words = _PROMOTION_WORDS.difference(*(class_words(row.head, 0) for row in priced))

    def is_promotion(row: Row) -> bool:
        if any(cell.name in names or cell.is_column for cell in cells[row]):
            return False
        url = records[row]["url"]
        leads_elsewhere = url and len(shapes) == 1 and url_shape(url) not in shapes
        return bool(leads_elsewhere or words & class_words(row.head, 0))

    return set(filter(is_promotion, records.keys() - priced))


def _opening_post(listing: Listing) -> list[Row]:
    """Return the one box just before a thread's replies that is a post too, if there is one.

    It has their parts, or else a writer, a date and a text as they do.
    """
    index, families = listing.index, listing.index.page.shared(Families)
    parts = {name for name in families.usual_build(listing.heads) if "." in name}
    if listing.sorts.count("date") < len(listing.sorts) * MOST:
        return []
    are_posts = all(map(_names_a_writer, listing.heads))

    def is_a_post(box: Element) -> bool:
        if (
            len(families.build(box) & parts) >= len(parts) * _OF_THE_PARTS
            and len(parts) >= _TELLING_PARTS
        ):
            return True
        row = Row(box, (box,), *index.extents[box])
        has_text = any(len(it.text) > SENTENCE for it in index.nodes[row.start : row.end])
        return are_posts and has_text and _names_a_writer(box) and listing.sort_of(row) == "date"

    def posts_among(boxes: Iterable[Element]) -> list[Element]:
        shown = (it for it in boxes if index.size(it) and not index.flags(it) & Flags.NOT_CONTENT)
        return list(filter(is_a_post, shown))

    outer = islice(up_to(listing.heads[0], None), 1, _LEVELS_ABOVE)
    boxes = posts_among(it for box in outer for it in box.itersiblings("*", preceding=True))
    while len(boxes) == 1 and (inner := posts_among(boxes[0].iterchildren("*"))):
        boxes = inner
    rows = [Row(box, (box,), *index.extents[box]) for box in boxes]
    return rows if len(rows) == 1 and listing.sort_of(rows[0]) == "date" else []


def _names_a_writer(box: Element) -> bool:
    return any(PROFILE.search(link.get("href", "")) for link in box.iter("a"))


def _passed_over(listing: Listing) -> Iterator[Element]:
    """Yield the elements like the rows that are in none, but for headers and what is aside."""
    index, taken = listing.index, {element for row in listing.rows for element in row.elements}
    members = listing.family.members
    if listing.tag == "tr":
        tables = dict.fromkeys(next(head.iterancestors("table"), None) for head in listing.heads)
        lines = (it for table in tables if table is not None for it in index.page.table(table).rows)
        members = [line for line in lines if len(line) > 1]
    for member in members:
        if member not in taken and taken.isdisjoint(member.iterdescendants()):
            is_aside = index.flags(member) & (Flags.SURELY_ASIDE | Flags.UNSEEN)
            if index.size(member) and not is_aside:
                yield member


def _left_out(layout: Layout, rows: list[Row]) -> Iterator[Element]:
    """Yield what stands among the rows and presents a page as they do, but is built otherwise."""
    taken = {element for row in rows for element in row.elements}
    parents = dict.fromkeys(row.head.getparent() for row in rows if not row.replies)
    titled = [
        sibling
        for parent in parents
        for sibling in (() if parent is None else parent.iterchildren("*"))
        if sibling not in taken
        and next(sibling.iterdescendants(*HEADINGS), None) is not None
        and layout.index.size(sibling) < LONG_ROW
        and not layout.flags(sibling) & Flags.NOT_CONTENT
    ]
    known = {layout.target(link) for row in rows for link in row.iter("a")} if titled else set()
    for sibling in titled:
        targets = {layout.target(link) for link in sibling.iter("a")} - known - {""}
        if 0 < len(targets) <= _LINKS_OF_A_RECORD:
            yield sibling
