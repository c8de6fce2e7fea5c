"""What a reply says of its whole list: how long that is, and whether there is more."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.jsontext import Path
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import PAGE_WORD
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.scan import holds_money

#: The names of keys, headers and parameters, as :func:`plain_name` gives them.
PAGE = re.compile(rf"(?:current)?(?:{PAGE_WORD})")
PAGE_SIZE = re.compile(r"limit|perpage|(?:page)?size")
OFFSET = re.compile(r"offset|skip|from|start(?:at|index)?")
CURSOR = re.compile(
    r"(?:next|end|start)?(?:page|continuation)?cursor(?:mark)?|after|nextoffset|"
    r"(?:next|(?:next)?page|continuation|pagination)token"
)
_HAS_MORE = re.compile(r"has(?:more|next)(?:pages?|items|results)?|more(?:available|results)?|next")
_IS_LAST = re.compile(r"(?:is)?last(?:page)?")
_TOTAL = re.compile(
    r"total(?:count|results|items|elements|records|entries|hits|rows|size|products)?"
    r"|(?:odata)?count|nbhits|numfound"
)
#: Beside these, and with no word of paging, a bare "total" is a sum of money, as in a cart.
_OF_A_SUM = re.compile(r"currency\w*|subtotal|tax")
_PAGES = re.compile(r"(?:total|nb|num)?pages|pagecount|lastpage")
_NEXT_PAGE = re.compile(r"next(?:page(?:no|num|number)?)?")
#: Under "next", what is neither a flag, a number nor an address.
_BARE_WORD = re.compile(r"(?!True$|\d+$)[\w=+-]+")
#: An "offset" that opens with a letter is a cursor.
_TOKEN = re.compile(r"[A-Za-z][\w/=+-]{7,}$")
#: The objects in which an API describes its list. A total in any other is that of something else.
_ABOUT_THE_LIST = re.compile(r"\w*meta\w*|pag\w+|info|cursors?|links|next|total")

_FIGURE = re.compile(r"\d{1,3}(?:[.,\s]\d{3})+(?!\d)|\d+")
_DASH = re.compile(r"\s*[-‐–—~～〜]\s*")
#: What stands between a count and its total: "of", "products out of", "件中" or a spaced slash.
_OUT_OF = re.compile(r"\s\(?(?:[^\W\d]+\s){1,3}|\s?[\u3040-\ud7af]{1,6}\s?|\s/\s")
#: What else is counted out of a whole, and the years of a copyright.
_NO_ROWS = re.compile("rating|review|(?<![a-z])stars?(?![a-z])|slide|carousel|©", re.IGNORECASE)
_LONGEST_LINE, _LONGEST_COUNT, _LEVELS = 80, 12, 3
#: A count stands above its list and below it. A line that comes more often is a row's.
_MOST_COPIES = 2
#: The share by which the rows that were read may differ from a stated range, as by advertisements.
_SLACK = 0.25


class Named(NamedTuple):
    """A value with the reply's own name for it."""

    name: str
    value: Any


@dataclass
class Extent:
    """What one reply states. Whatever it leaves unsaid is None."""

    #: The rows in this reply.
    rows: int
    has_more: bool | None = None
    cursor: Named | None = None
    total: int | None = None
    #: The number of its last row in the whole list.
    reached: int | None = None
    offset: Named | None = None
    page: int | None = None
    page_size: int | None = None
    next_page: int | None = None
    pages: int | None = None
    #: Whether it has a place for rows that is empty, as the reply to an error has not.
    has_empty_list: bool = False

    @property
    def is_silent(self) -> bool:
        """Whether nothing tells where the list ends."""
        return self.has_more is None and self.total is None and self.pages is None

    def sign_of_more(self, given: int, number: int) -> str | None:
        """Say what shows that there is more, once a series has given so many rows and pages."""
        if self.total and given < self.total:
            return f"{given:,} of {self.total:,} rows"
        if self.has_more is not None:
            return "the reply says that it has more" if self.has_more else None
        # Pages may count from 0.
        if self.pages and (number := max(number, self.page or 0)) < self.pages:
            return f"{number:,} of {self.pages:,} pages"
        # Some APIs give a cursor with their last rows too, and some count only a page's own rows.
        if (self.cursor or self.next_page) and not (self.pages or self.total == given > self.rows):
            return "the reply names a next page"
        return None


def extent_of(page: Page, rows: int, before: int = 0) -> Extent:
    """Read a page that gave ``rows`` rows, in a series that had given ``before``.

    >>> extent_of(Page("<p>全22件中 1～12件を表示</p>"), 12).sign_of_more(12, 1)
    '12 of 22 rows'
    """
    if page.kind == "json":
        return _in_json(page, rows)
    return _in_text(page.shared(Layout), rows, before) if page.kind == "html" else Extent(rows)


def plain_name(name: str) -> str:
    """Return one form for the spellings of a name.

    >>> plain_name("X-WP-TotalPages"), plain_name("hydra:totalItems"), plain_name("$skip")
    ('totalpages', 'totalitems', 'skip')
    """
    return re.sub(r"^x-(?:wp-|pagination-)?|^\w+:|[\W_]", "", name.lower())


def as_count(value: Any) -> int | None:
    """Return a whole number that is given as one or as text, or None for any other value."""
    return int(value) if re.fullmatch(rf"[0-9]{{1,{_LONGEST_COUNT}}}", str(value)) else None


def _in_json(page: Page, rows: int) -> Extent:
    entries = dict(_outside_lists(page.view("json")))
    sizes = {path: len(value) for path, value in entries.items() if isinstance(value, list)}
    # The list that gave the rows, or else the longest: a schema may leave some entries out.
    own = max(sizes, key=lambda path: (sizes[path] == rows, sizes[path]), default=())
    stated = [Named(_name_of(path), it) for path, it in entries.items() if _describes(path, own)]
    stated += map(Named._make, page.headers.items())

    def named(pattern: re.Pattern[str]) -> list[Named]:
        return [entry for entry in stated if pattern.fullmatch(plain_name(entry.name))]

    def count(pattern: re.Pattern[str]) -> int | None:
        counts = (as_count(value) for _, value in named(pattern))
        return max((count for count in counts if count is not None), default=None)

    flags = [value for _, value in named(_HAS_MORE) if value in (True, False)]
    flags += [not value for _, value in named(_IS_LAST) if isinstance(value, bool)]
    cursors = [it for it in named(CURSOR) if it.value and type(it.value) in (str, int)]
    # A cursor that is not called the next may be the one that was sent.
    onward = [it for it in named(CURSOR) if plain_name(it.name).startswith(("next", "end"))]
    cursors += (it for it in named(OFFSET) if isinstance(it.value, str) and _TOKEN.match(it.value))
    cursors += (it for it in named(_NEXT_PAGE) if _BARE_WORD.fullmatch(str(it.value or "")))
    if named(_OF_A_SUM) and not any(map(named, (PAGE, PAGE_SIZE, OFFSET))):
        stated = [it for it in stated if it.name.lower() != "total"]
    return Extent(
        rows=max(rows, sizes.get(own, 0)),
        has_more=any(flags) if flags else None,
        cursor=next((it for it in cursors if it in onward or not onward), None),
        total=count(_TOTAL),
        offset=next((it for it in named(OFFSET) if as_count(it.value) is not None), None),
        page=count(PAGE),
        page_size=count(PAGE_SIZE),
        next_page=count(_NEXT_PAGE),
        pages=count(_PAGES),
        has_empty_list=any(value in ([], "") for value in entries.values()),
    )


def _outside_lists(data: Any) -> Iterator[tuple[Path, Any]]:
    """Yield each list and each plain value that is in no list, the outermost first."""
    found: list[tuple[Path, Any]] = [((), data)]
    for path, value in found:
        if isinstance(value, dict):
            found += (((*path, key), entry) for key, entry in value.items())
        else:
            yield path, value


def _name_of(path: Path) -> str:
    """Return a value's key, or that of its object if that is only "value"."""
    return str(path[-2] if path[1:] and path[-1] == "value" else path[-1])


def _describes(path: Path, own: Path) -> bool:
    """Tell whether a key stands beside or above the list at ``own``, or in an object about it."""
    aside = (key for depth, key in enumerate(path[:-1], 1) if path[:depth] != own[:depth])
    return bool(path) and all(_ABOUT_THE_LIST.fullmatch(plain_name(str(key))) for key in aside)


def _in_text(layout: Layout, rows: int, before: int) -> Extent:
    """Find "13–24 of 48" or "4 of 8", where the figures fit the rows that were read."""
    for line in _lines_with_figures(layout) if rows else ():
        figures = [as_count(re.sub(r"\D", "", it)) or 0 for it in _FIGURE.findall(line)]
        gaps = _FIGURE.split(line)[1:-1]
        is_range = [
            bool(_DASH.fullmatch(gap)) or is_just(Concept.TO, gap, layout.language) for gap in gaps
        ]
        # The total comes last, or first as in Japanese.
        for start, whole in ((0, 2), (1, 0)) if len(figures) > 2 else ():
            first, last, total = *figures[start : start + 2], figures[whole]
            slack = rows * _SLACK if is_range[start] else 0
            is_joined = _OUT_OF.fullmatch(gaps[1 - start])
            if is_joined and abs(last - first + 1 - rows) <= slack and 0 < first <= last <= total:
                return Extent(rows, total=total, reached=last)
        if len(figures) == 2 and not is_range[0] and _OUT_OF.fullmatch(gaps[0]):
            shown, total = sorted(figures) if " " not in gaps[0] else figures
            if says(Concept.PAGE, line[: line.index(gaps[0])], layout.language) and shown != rows:
                return Extent(rows, page=shown, pages=total)
            if shown in (rows, before + rows) and 1 < shown <= total:
                return Extent(rows, total=total)
    return Extent(rows)


def _lines_with_figures(layout: Layout) -> list[str]:
    """Return the short lines that a visitor sees outside the rows, with two figures or more."""
    lines = {}
    for node in layout.nodes:
        if _FIGURE.search(node.text) and not layout.flags(node.parent) & Flags.UNSEEN:
            # Each figure may have a tag of its own.
            boxes = list(islice(up_to(node.parent, None), _LEVELS))
            short = (box for box in boxes[:2] if layout.index.size(box) <= _LONGEST_LINE)
            box = next((box for box in short if len(_FIGURE.findall(text_of(box))) > 1), None)
            if box is not None and not any(map(_is_about_something_else, boxes)):
                lines[box] = text_of(box)
    forms = Counter(_FIGURE.sub("", line) for line in lines.values())
    return [
        line
        for line in lines.values()
        if forms[_FIGURE.sub("", line)] <= _MOST_COPIES
        and not holds_money(line, layout.language)
        and not (_NO_ROWS.search(line) or says(Concept.COMMENTS, line, layout.language))
    ]


def _is_about_something_else(box: Element) -> bool:
    return box.tag in ("a", "select", "label", "title") or bool(_NO_ROWS.search(names_of(box)))
