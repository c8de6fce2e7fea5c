"""Which of a page's runs of like elements is its main list."""

import math
import re
from itertools import islice
from statistics import fmean, median

from scrapy_extract.builtin.families import Family, families_of
from scrapy_extract.builtin.listing import nesting
from scrapy_extract.builtin.listing.members import sample_of
from scrapy_extract.builtin.listing.nesting import NEARLY_ALL, SEVERAL, Lists
from scrapy_extract.builtin.listing.rows import LONG_ROW, Row, Rows
from scrapy_extract.builtin.ranking import (
    FAIR,
    HINT,
    STRONG,
    SURE,
    Candidate,
    Choice,
    Ranker,
    any_will_do,
)
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.types import is_unfilled, value_type

_WEIGHTS = {
    "most_text": SURE,
    "all_of_the_content": STRONG,
    "many_rows": FAIR,
    "several_values": FAIR,
    "own_links": FAIR,
    "pictures": HINT,
    "record_tag": HINT / 2,
    "prices_or_dates": FAIR,
    "headed_table": FAIR,
    "irregular": -SURE,
    "bare": -STRONG,
    "short": -FAIR,
    "prose": -2 * STRONG,
    "few_rows": -STRONG,
    "holds_lists": -SURE,
    "inside_records": -STRONG,
    "controls": -STRONG,
    "menus": -SURE,
    "parts_of_the_page": -SURE,
    "furniture": -2 * SURE,
    "named_furniture": -SURE,
    "related": -2 * SURE,
    "hidden": -STRONG,
    "above_the_heading": -FAIR,
}
_RANKER: Ranker[Rows] = Ranker(_WEIGHTS, overlap=any_will_do)

_RECORD_WORDS = frozenset({"product", "card", "result", "post", "entry", "tile", "listing"})
_RECORD_TAGS = ("li", "article", "tr")
_NO_ROWS = ("body", "th", "tbody", "label", "button")
_PROSE_TAGS = ("p", "h2", "h3", "h4", "section", "ul", "ol", "blockquote")
_LISTS_WEIGHED, _TEXTS_READ = 20, 40
#: Characters below which a row is short, and from which it may be prose.
_SHORT_ROW, _PROSE = 25, 100
_MANY_ROWS = 20


def main_list(page: Page) -> Choice[Rows] | None:
    layout = page.shared(Layout)
    lists = {it: Rows(layout, it) for it in families_of(layout) if _may_be_a_list(layout, it)}
    likely = sorted(lists.values(), key=lambda it: (bool(it.part), -it.mass))[:_LISTS_WEIGHED]
    evidence = {
        it: _of_rows(it) | _of_place(it, lists)
        for it in likely
        if not nesting.follows_another(it, lists)
    }
    sound = (it.mass for it, own in evidence.items() if _RANKER.against(own) > -STRONG)
    most, whole = max(sound, default=0), layout.index.size(layout.root)
    return _RANKER.choose(
        Candidate(it, own | {"most_text": it.mass / max(whole if it.part else most, it.mass, 1)})
        for it, own in evidence.items()
    ).choice


def _may_be_a_list(layout: Layout, family: Family) -> bool:
    first, count = family.members[0], len(family.members)
    if (
        not family.parent
        or first.tag in _NO_ROWS
        or (first.tag == "td" and _is_headed(layout, first))
    ):
        return False
    if count > 1:
        # With one member to a parent, it is a part of the rows that its parents are.
        share_parents = len({it.getparent() for it in family.members}) < count
        return share_parents or family.parent.members[0].tag == "tbody"
    # A last page may have one row.
    is_record = first.tag in _RECORD_TAGS or bool(_RECORD_WORDS & class_words(first, 0))
    is_small = layout.index.size(first) < LONG_ROW and first.find(".//h1") is None
    return is_record and is_small and any(map(layout.target, islice(first.iter("a"), _TEXTS_READ)))


def _is_headed(layout: Layout, part: Element) -> bool:
    table = next(part.iterancestors("table"), None)
    return table is not None and any(layout.page.table(table).labels)


def _of_rows(own: Rows) -> dict[str, float]:
    layout, count, first, sample = own.layout, len(own.rows), own.heads[0], sample_of(own.rows)
    texts = [[it.text for it in layout.nodes[row.start : row.end][:_TEXTS_READ]] for row in sample]
    length = median(map(own.size, sample))
    typed = fmean(any(map(_is_price_or_date, row)) for row in texts)
    is_bare = own.values < 2 and own.pictured < 1 / 2
    is_a_stray = count == 1 and not typed and not own.pictured
    return {
        "many_rows": min(math.log(count, _MANY_ROWS), 1),
        "several_values": min((own.values - 1) / (SEVERAL - 1), 1),
        "own_links": own.linked,
        "record_tag": first.tag in _RECORD_TAGS,
        "pictures": own.pictured,
        "prices_or_dates": typed,
        "headed_table": first.tag == "tr" and _is_headed(layout, first),
        "irregular": 1 - own.regularity,
        "bare": is_bare * (1 if length < _SHORT_ROW or own.linked < 1 / 2 else 1 / 2),
        "short": length < _SHORT_ROW and not typed,
        "prose": _is_prose(own, length),
        "few_rows": (1 + is_a_stray) / (count * math.sqrt(count)),
        "controls": _are_controls(own),
        "menus": not typed and fmean(_is_menu(layout, row) for row in sample),
        "hidden": bool(Flags.UNSEEN & own.part) or any(map(is_unfilled, texts[0])),
    }


def _of_place(own: Rows, lists: Lists) -> dict[str, float]:
    layout = own.layout
    headings = (
        it
        for it in layout.root.iter("h1")
        if layout.index.size(it) and not layout.flags(it) & Flags.NOT_CONTENT
    )
    heading = next(headings, None)
    content = next(own.heads[0].iterancestors("main"), layout.root)
    is_all = sum(map(own.size, own.rows)) > layout.index.size(content) * 2 / 3
    are_records = len(own.rows) > 2 and own.linked > NEARLY_ALL and own.heads[0].tag != "p"
    return {
        "all_of_the_content": is_all and are_records,
        "holds_lists": nesting.holds_lists(own, lists),
        "inside_records": nesting.is_inside_records(own, lists),
        "parts_of_the_page": nesting.are_page_parts(own),
        "furniture": Flags.NAVIGATION in own.part,
        "named_furniture": Flags.NAMED_NAVIGATION in own.part,
        "related": Flags.RECOMMENDED in own.part,
        "above_the_heading": heading is not None and own.rows[-1].end <= layout.position(heading),
    }


def _are_controls(own: Rows) -> bool:
    """Filters have a box to tick, and toolbars a choice. A card may have either too."""
    first = own.rows[0]
    if own.pictured:
        return False
    if any(it.get("type") in ("checkbox", "radio") for it in first.iter("input")):
        return own.values < SEVERAL
    has_choice = any(True for _ in first.iter("select"))
    return has_choice and own.linked < NEARLY_ALL and own.heads[0].tag != "tr"


def _is_menu(layout: Layout, row: Row) -> bool:
    """Tell whether a row is little else than short links to many pages."""
    links = {it.get("href"): layout.index.size(it) for it in islice(row.iter("a"), _TEXTS_READ)}
    texts = min(row.end - row.start, _TEXTS_READ)
    return len(links) > max(SEVERAL, texts * 2 / 3) and max(links.values()) < 2 * _SHORT_ROW


def _is_prose(own: Rows, length: float) -> float:
    """Paragraphs and sections are built alike too."""
    if own.heads[0].tag not in _PROSE_TAGS:
        return 0
    first_links = (next(row.iter("a"), None) for row in sample_of(own.rows))
    in_sentences = fmean(link is not None and is_in_sentence(link) for link in first_links)
    return 1 if in_sentences > 1 / 2 else (own.linked < NEARLY_ALL and length > _PROSE) / 2


def _is_price_or_date(text: str) -> bool:
    return bool(re.search(r"\d", text)) and value_type(text) in ("money", "date")
