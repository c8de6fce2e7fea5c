"""The address that a row, or one of its texts, leads to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from scrapy_extract.builtin.listing.cells import Cell
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, Candidate, Ranker, any_will_do
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import Row
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.types import value_type

_WEIGHTS = {
    "in_no_other_row": STRONG,
    "first": HINT,
    "repeated": HINT,
    "names_the_row": FAIR,
    "holds_the_date": STRONG,
    "of_a_person": -STRONG,
    "in_a_sentence": -HINT,
}
_RANKER: Ranker[str] = Ranker(_WEIGHTS, overlap=any_will_do)

_PROFILE = re.compile(r"/(?:~|@|u/|users?[/-]|members?\b|profiles?\b|authors?/)|[?&]u(?:ser_?)?id=")
_RECORD_ID = re.compile(r"(?=[a-z]{0,20}\d)[a-z\d]{4,}|\d{3,}")
#: The elements at the top of a row whose id may be the record's.
_OUTER_ELEMENTS = 3

_Links = list[tuple[str, Element]]


def link_of(layout: Layout, cell: Cell) -> str:
    """Give the address of the link that holds a cell's text, or the most of it."""
    holders = (node.parent for node in layout.nodes[cell.start : cell.end])
    links = dict.fromkeys(link for it in holders for link in (it, *it.iterancestors("a")))
    by_size = sorted((it for it in links if it.tag == "a"), key=layout.index.size, reverse=True)
    return next(filter(None, (_address(layout, link) for link in by_size)), "")


def is_profile(url: str) -> bool:
    return bool(_PROFILE.search(url))


def own_links(layout: Layout, rows: Sequence[Row]) -> dict[Row, str]:
    """Give each row its own address, where no title links to it."""
    links = {
        row: [(url, it) for it in row.iter("a") if (url := _address(layout, it))] for row in rows
    }
    shared = Counter(url for own in links.values() for url in dict(own))
    verdicts = {row: _RANKER.choose(_candidates(row, links[row], shared)) for row in rows}
    found = {row: verdict.value for row, verdict in verdicts.items() if verdict.value}
    return found if len(found) * 3 > len(rows) else {}


def _candidates(row: Row, links: _Links, shared: Counter[str]) -> Iterator[Candidate[str]]:
    counts = Counter(url for url, _ in links)
    outer = islice(row.iter("*"), _OUTER_ELEMENTS)
    ids = _RECORD_ID.findall(" ".join(it.get("id", "") for it in outer))
    for place, (url, link) in enumerate(links):
        is_date = link.find(".//time") is not None or value_type(text_of(link)) == "date"
        evidence = {
            "in_no_other_row": shared[url] == 1,
            "first": 1 / (1 + place),
            "repeated": counts[url] > 1,
            "names_the_row": any(it in url for it in ids) or "permalink" in names_of(link).lower(),
            "holds_the_date": is_date,
            "of_a_person": is_profile(url) and len(counts) > 1,
            "in_a_sentence": is_in_sentence(link),
        }
        yield Candidate(url, evidence, link)


def _address(layout: Layout, link: Element) -> str:
    href = link.get("href", "").strip()
    return "" if href.startswith("#") else layout.absolute(href)
