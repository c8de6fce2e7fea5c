"""The title of each row of a list, and the address that the row leads to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.listing.cells import Cell, Column, holds_like_links
from scrapy_extract.builtin.listing.names import is_body, says_title
from scrapy_extract.builtin.ranking import Candidate, Ranker, any_will_do
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.families import sample_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import HEADINGS, Row
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import address_of
from scrapy_extract.values.lexicon import words_of
from scrapy_extract.values.types import TYPED_SORTS, value_type

_TITLE_RANKER: Ranker[str] = Ranker(weights.ROW_TITLE, overlap=any_will_do)
_LINK_RANKER: Ranker[str] = Ranker(weights.ROW_LINK, overlap=any_will_do)

_OTHER_WORDS = words_of(
    "author user username brand vendor category tag badge date company location credit"
)
PROFILE = re.compile(r"/(?:~|@|u/|users?[/-]|members?\b|profiles?\b|authors?/)|[?&]u(?:ser_?)?id=")
_RECORD_ID = re.compile(r"(?=[a-z]{0,20}\d)[a-z\d]{4,}|\d{3,}")
_FILE_NAME = re.compile(r"(?:/index)?\.(?:html?|php|aspx?)$")
_USUAL_LENGTH, _LONGEST, _TEXTS_READ = 25, 160, 30
#: The boxes around a text that may name it, and those of a row whose id may be the record's.
_LEVELS = 3


def link_of(layout: Layout, cell: Cell) -> str:
    """Return the address of the link that holds a cell's text, or the most of it."""
    holders = [node.parent for node in layout.nodes[cell.start : cell.end]]
    links = (it for own in holders for it in (own, *own.iterancestors("a")) if it.tag == "a")
    by_size = sorted(dict.fromkeys(links), key=layout.index.size, reverse=True)
    return next(filter(None, map(layout.address, by_size)), "")


def links_of(layout: Layout, rows: Sequence[Row], titles: Column) -> dict[Row, str]:
    """Return each row's address: that of its title, or else the likeliest of its links."""
    titled = {row: url for row, cell in titles.items() if (url := link_of(layout, cell))}
    # Where most titles are links, a row's other link leads to something else.
    if len(titled) * 2 > len(rows):
        return titled
    links = {
        row: [(url, it) for it in row.iter("a") if (url := layout.address(it))] for row in rows
    }
    uses = Counter(url for own in links.values() for url in dict(own))
    chosen = {row: _LINK_RANKER.choose(_links(layout, row, links[row], uses)).value for row in rows}
    found = {row: url for row, url in chosen.items() if url}
    return found | titled if len(found) * 3 > len(rows) else titled


def _links(
    layout: Layout, row: Row, links: list[tuple[str, Element]], uses: Counter[str]
) -> Iterator[Candidate[str]]:
    counts = Counter(url for url, _ in links)
    ids = _RECORD_ID.findall(" ".join(box.get("id", "") for box in islice(row.iter("*"), _LEVELS)))
    boxes = {box for _, link in links if (box := link.getparent()) is not None}
    lists = {box for box in boxes if holds_like_links(layout.index, box)}
    for place, (url, link) in enumerate(links):
        text = text_of(link)
        steps = filter(None, map(words_of, url.split("/")))
        is_date = link.find(".//time") is not None or value_type(text) == "date"
        evidence = {
            "in_no_other_row": uses[url] == 1,
            "first": 1 / (1 + place),
            "repeated": counts[url] > 1,
            "names_the_row": any(it in url for it in ids),
            "holds_the_date": is_date,
            "of_a_person": bool(PROFILE.search(url)) and len(counts) > 1,
            "in_a_sentence": is_in_sentence(link),
            "of_a_topic": _spelling(text, url) == 1 and len(counts) > 1,
            "one_of_its_tags": link.getparent() in lists and words_of(text) in steps,
        }
        yield Candidate(url, evidence, link)


def titles_of(layout: Layout, cells: dict[Row, list[Cell]], columns: dict[str, Column]) -> Column:
    if not (name := _best(layout, columns, len(cells))):
        return {}
    titles = dict(usual := columns[name])
    # What only some posts have beside their bodies, such as a count of likes, is no title.
    if len(usual) * 2 <= len(cells) and any(map(is_body, columns)):
        return {}
    tag = next(iter(usual.values())).element.tag
    # A title may have another class in some rows, such as those of pinned threads.
    others = {other for other, column in columns.items() if column.keys().isdisjoint(usual)}
    for row in cells.keys() - usual.keys():
        own = {cell.name: {row: cell} for cell in cells[row] if cell.name in others}
        if (other := _best(layout, own, 1)) and own[other][row].element.tag == tag:
            titles[row] = own[other][row]
    for row, title in titles.items():
        titles[row] = next((cell for cell in cells[row] if _is_deeper(layout, cell, title)), title)
    return titles


def _best(layout: Layout, columns: dict[str, Column], rows: int) -> str | None:
    """Name the column of titles."""
    samples, evidence = {}, {}
    for place, (name, column) in enumerate(columns.items()):
        samples[name] = dict(sample_of(list(column.items())))
        cells = list(islice(column.values(), _TEXTS_READ))
        evidence[name] = {"in_every_row": len(column) / rows, "comes_early": 2 / (2 + place)}
        evidence[name] |= _of_texts(cells) | _of_markup(layout, cells[0])
    lengths = {name: fmean(len(it.text) for it in own.values()) for name, own in samples.items()}
    headline = max((lengths[name] for name in columns if evidence[name]["heading"]), default=0)
    for name, own in evidence.items():
        own["beside_a_longer_heading"] = lengths[name] * 2 < headline and not own["heading"]
        for key, amount in _of_links(layout, samples[name]).items():
            own[key] = max(amount, own.get(key, 0))
    return _TITLE_RANKER.choose(Candidate(*entry) for entry in evidence.items()).value


def _of_texts(cells: list[Cell]) -> dict[str, float]:
    texts = [cell.text for cell in cells]
    variety, length = len(set(texts)) / len(texts), sum(map(len, texts)) / len(texts)
    is_constant = len(texts) > 1 and len(set(texts)) == 1
    return {
        "varied": variety,
        "long_enough": min(length / _USUAL_LENGTH, 1),
        "figures": fmean([value_type(text) in (*TYPED_SORTS, "url") for text in texts]),
        "recurring": is_constant or max(1 - 2 * variety, 0),
        "prose": "\n" in "".join(texts) or min(max(length - _LONGEST, 0) / (2 * _LONGEST), 1),
    }


def _of_markup(layout: Layout, cell: Cell) -> dict[str, float]:
    outer = islice(up_to(cell.element, None), 1, _LEVELS)
    boxes = [cell.element, *(box for box in outer if layout.index.size(box) < 2 * len(cell.text))]
    names = cell.name if cell.label else " ".join([cell.name, *map(names_of, boxes)])
    words = words_of(names)
    is_called = says_title(names) or "name" in words
    headings = (*boxes, *cell.element.iter(*HEADINGS))
    return {
        "heading": any(box.tag in HEADINGS for box in headings),
        "called_a_title": is_called and _OTHER_WORDS.isdisjoint(words),
        "called_otherwise": not _OTHER_WORDS.isdisjoint(words) or is_body(cell.name),
        "other_label": bool(cell.label) and not (cell.is_column or cell.is_part or is_called),
        "has_parts": cell.is_column and cell.end - cell.start > 1,
    }


def _of_links(layout: Layout, column: Column) -> dict[str, float]:
    urls = {row: url for row, cell in column.items() if (url := link_of(layout, cell))}
    if not urls:
        ends = [cell.text.endswith((".", "!", "。")) for cell in column.values()]
        return {
            "sentences": fmean(ends) > 1 / 2 and not says_title(next(iter(column.values())).name)
        }
    # A writer's picture and name lead to the same page too.
    records = [row for row, url in urls.items() if not PROFILE.search(url)]
    pictured, spelt = 0, 0.0
    for row in records:
        pictured += _goes_with_the_picture(layout, row, column[row], urls[row])
        spelt += _spelling(column[row].text, urls[row])
    # The first folder of a link says what it leads to, as in "/company/".
    folders = {
        folder for url in urls.values() for folder in address_of(url).path.split("/")[1:2]
    } - {"category"}
    return {
        "own_link": len(set(urls.values())) / len(column),
        "link_of_the_picture": pictured / len(column),
        "spelt_in_its_link": spelt / len(column),
        "of_a_person": not records,
        "called_otherwise": not _OTHER_WORDS.isdisjoint(folders),
    }


def _goes_with_the_picture(layout: Layout, row: Row, cell: Cell, url: str) -> bool:
    """Tell whether a text leads where the row's picture does, and is no caption or button on it."""
    around = (link for image in islice(row.iter("img"), 1) for link in image.iterancestors("a"))
    if (link := next(around, None)) is None or layout.address(link) != url:
        return False
    others = (it for it in row.iter("a") if it is not link and layout.index.size(it))
    return not layout.holds(link, cell.element) or url not in map(layout.address, others)


def _spelling(text: str, url: str) -> float:
    """Tell how far an address ends in the words of a text."""
    path = _FILE_NAME.sub("", address_of(url).path)
    words, slug = words_of(text), words_of(path.rpartition("/")[2])
    return len(words & slug) / (len(words | slug) or 1)


def _is_deeper(layout: Layout, cell: Cell, title: Cell) -> bool:
    """Tell whether a cell is the second link in a heading such as "owner / project"."""
    if cell is title or cell.element.getparent() is not title.element.getparent():
        return False
    if next(cell.element.iterancestors(*HEADINGS), None) is None:
        return False
    outer = link_of(layout, title).rstrip("/")
    return bool(outer) and link_of(layout, cell).startswith(f"{outer}/")
