"""The records of a page's main list."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.listing.cells import HEADINGS, Cell, Column, cells_of
from scrapy_extract.builtin.listing.choice import LONG_ROW, main_list
from scrapy_extract.builtin.listing.dates import dates_of
from scrapy_extract.builtin.listing.links import link_of, own_links
from scrapy_extract.builtin.listing.prices import prices_of
from scrapy_extract.builtin.listing.titles import titles_of
from scrapy_extract.page.families import FEW, MOST
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.pictures import sources_of
from scrapy_extract.page.rows import Row
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element, text_of

_FIELDS = ("title", "url", "image", "price", "regular_price", "currency", "date")
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|csv|zip|mp3)(?:$|[?#])", re.IGNORECASE)
_LINKS_OF_A_RECORD, _MOST_COLUMNS = 3, 200
_BUILT_OTHERWISE = "it stands among the list's rows, but is not built like them"

_Values = dict[str, Any]


def find_list(page: Page) -> Findings:
    if page.kind != "html" or not (choice := page.shared(main_list)):
        return Findings()
    layout, findings = page.shared(Layout), Findings()
    cells = {row: own for row in choice.value.rows if (own := cells_of(layout, row))}
    _fold_rare_columns([cell for own in cells.values() for cell in own])
    typed = _typed_values(layout, cells, findings) if cells else {}
    records = [own | _other_values(layout, cells[row], own) for row, own in typed.items()]
    strays = _strays(records)
    findings.rejects += (
        Reject("record", _BUILT_OTHERWISE, _filled(records[at])) for at in sorted(strays)
    )
    findings.rejects += (
        Reject("record", _BUILT_OTHERWISE, text_of(it)) for it in _left_out(layout, list(cells))
    )
    records = [record for at, record in enumerate(records) if at not in strays]
    filled = dict.fromkeys(name for record in records for name in _filled(record))
    names = dict.fromkeys([*filter(filled.__contains__, _FIELDS), *filled])
    findings.records = [{name: record.get(name) for name in names} for record in records]
    return findings


def _fold_rare_columns(cells: list[Cell]) -> None:
    """Every record has every column, so a name for each row would fill the memory."""
    counts = Counter(cell.name for cell in cells if not cell.is_column)
    usual = dict(counts.most_common(_MOST_COLUMNS))
    for cell in (it for it in cells if it.name in counts and it.name not in usual):
        cell.name = "text"


def _strays(records: list[_Values]) -> set[int]:
    """Among records with a title and a link, one lone text is a badge or a notice."""
    linked = sum(bool(it["title"] and it["url"]) for it in records)
    lone = {at for at, it in enumerate(records) if len(_filled(it)) == 1 and not it["title"]}
    return lone if linked >= len(records) * MOST else set()


def _filled(record: _Values) -> _Values:
    return {name: value for name, value in record.items() if value is not None}


def _typed_values(
    layout: Layout, cells: dict[Row, list[Cell]], findings: Findings
) -> dict[Row, _Values]:
    columns: dict[str, Column] = defaultdict(dict)
    for row, own in cells.items():
        for cell in own:
            columns[cell.name].setdefault(row, cell)
    titles = titles_of(layout, cells, columns)
    links = {row: link for row, cell in titles.items() if (link := link_of(layout, cell))}
    # Where most titles are links, a row's other link leads to something else.
    if len(links) * 2 <= len(cells):
        links = own_links(layout, list(cells)) | links
    images = _images(layout, list(cells))
    prices = prices_of(layout, cells, findings)
    dates = dates_of(layout, columns, len(cells))
    return {
        row: {
            "title": titles[row].text if row in titles else None,
            "url": links.get(row),
            "image": images.get(row),
            **prices.get(row, {}),
            "date": dates.get(row),
        }
        for row in cells
    }


def _images(layout: Layout, rows: list[Row]) -> dict[Row, str]:
    """A picture that many rows have is a badge, an icon or a placeholder."""
    sources = {row: [it for image in row.iter("img") for it in sources_of(image)] for row in rows}
    counts = Counter(it for own in sources.values() for it in set(own))
    found = {}
    for row, own in sources.items():
        rarest = min(own, key=counts.__getitem__, default="")
        is_own = counts[rarest] == 1 or counts[rarest] <= len(rows) * FEW
        if is_own and (url := layout.absolute(rarest)):
            found[row] = url
    return found


def _left_out(layout: Layout, rows: list[Row]) -> Iterator[Element]:
    """Yield what stands among the rows and presents a page as they do, but is built otherwise."""
    taken = {element for row in rows for element in row.elements}
    known = {layout.target(link) for row in rows for link in row.iter("a")} | {""}
    parents = dict.fromkeys(row.head.getparent() for row in rows if not row.replies)
    siblings = (it for parent in parents if parent is not None for it in parent.iterchildren("*"))
    for sibling in (
        it for it in siblings if it not in taken and not layout.flags(it) & Flags.NOT_CONTENT
    ):
        is_titled = any(True for _ in sibling.iter(*HEADINGS)) and sibling.tag not in HEADINGS
        targets = {layout.target(link) for link in sibling.iter("a")} - known
        if (
            is_titled
            and 0 < len(targets) <= _LINKS_OF_A_RECORD
            and layout.index.size(sibling) < LONG_ROW
        ):
            yield sibling


def _other_values(layout: Layout, cells: list[Cell], typed: _Values) -> _Values:
    """A table's columns stay as they are. Other texts go unless a typed value says the same."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    links: dict[str, str] = {}
    for cell in cells:
        if cell.is_column or not (cell.is_part or cell.is_typed or cell.text == typed["title"]):
            name = f"{cell.name}_text" if cell.name in _FIELDS else cell.name
            texts[name][cell.text] = None
            link = link_of(layout, cell)
            if link and link != typed["url"] and (cell.is_column or _DOCUMENT.search(link)):
                links.setdefault(f"{name}_url", link)
    return {name: _joined(own) for name, own in texts.items()} | links


def _joined(texts: Collection[str]) -> str:
    are_sentences = any(re.search(r",|[.!?。]$", text) for text in texts)
    return ("\n" if are_sentences else ", ").join(texts)
