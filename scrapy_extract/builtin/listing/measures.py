"""What a group of rows is like, wherever it stands on its page."""

import math
import re
from collections import Counter
from functools import cached_property
from itertools import islice, pairwise
from statistics import fmean, median

from scrapy_extract.page.families import SAMPLE_SIZE, Family, sample_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import TextNode
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import NEARLY_ALL, Row, RowFinder
from scrapy_extract.page.structure import similarity
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.types import is_unfilled, value_type

#: Characters beyond which a row's text no longer speaks for its list.
LONG_ROW = 1000
#: Characters below which a row is short, and from which it may be prose.
_SHORT_ROW, PROSE = 25, 100
SEVERAL, _MANY_ROWS = 4, 20
RECORD_TAGS = ("li", "article", "tr")
_PROSE_TAGS = ("p", "h2", "h3", "h4", "section", "ul", "ol", "blockquote")
_DIGIT = re.compile(r"\d")
_REGULAR = 0.65
_TEXTS_READ, _LONGEST_MARK = 40, 3


class Listing:
    """A group of rows, with the measures that tell whether it is a list of records."""

    def __init__(self, finder: RowFinder, family: Family) -> None:
        self.family, self._group, self._families = family, finder.group(family), finder.families
        self.index = finder.families.index
        self.rows, self.heads = self._group.rows, self._group.heads
        self.sample, self.tag = sample_of(self.rows), self.heads[0].tag
        self.flags = finder.families.flags(self.heads[0])
        self.sizes = [self.index.size_between(row.start, row.end) for row in self.rows]
        #: The numbers of characters and of texts in a usual row.
        self.length = median(sample_of(self.sizes))
        self.values = median([row.end - row.start for row in self.rows])

    @cached_property
    def mass(self) -> float:
        """The text that it holds, as far as its rows are alike."""
        return sum(min(size, LONG_ROW) for size in self.sizes) * self.regularity**2

    @cached_property
    def regularity(self) -> float:
        builds = map(self._families.build, sample_of(self.heads))
        return fmean([similarity(build, self._group.usual_build) for build in builds])

    @property
    def is_regular(self) -> bool:
        return self.regularity > _REGULAR

    @cached_property
    def pictured(self) -> float:
        return fmean([_has(row, "img") for row in self.sample])

    @cached_property
    def linked(self) -> float:
        """The share of rows that lead to a page of their own."""
        links = [
            {link.get("href", "") for link in islice(row.iter("a"), SAMPLE_SIZE)}
            for row in self.sample
        ]
        counts = Counter(href for own in links for href in own if href and href[0] != "#")
        return fmean([any(counts[href] == 1 for href in own) for own in links])

    @property
    def are_picture_cards(self) -> bool:
        """Whether nearly all rows have a picture, and lead to a page of their own."""
        return min(self.pictured, self.linked) > NEARLY_ALL

    @property
    def first_texts(self) -> list[TextNode]:
        return [self.index.nodes[row.start] for row in self.rows if row.start < row.end]

    @cached_property
    def sorts(self) -> list[str]:
        return list(map(self.sort_of, self.sample))

    def sort_of(self, row: Row) -> str:
        """Return "money" or else "date", if a row holds such a text."""
        texts = self._texts(row)
        # A currency's mark may have a tag of its own.
        texts += [f"{a} {b}" for a, b in pairwise(texts) if min(len(a), len(b)) <= _LONGEST_MARK]
        sorts = {value_type(it) for it in texts if _DIGIT.search(it, 0, _SHORT_ROW)}
        return next((sort for sort in ("money", "date") if sort in sorts), "")

    @property
    def typed(self) -> float:
        """The share of rows with a price or a date."""
        return fmean(map(bool, self.sorts))

    @property
    def are_offers(self) -> bool:
        """Whether the rows are cards that have prices and lead to pages of their own."""
        is_card = len(self.rows) > 1 or self.pictured > 0 or self.tag in RECORD_TAGS
        is_priced = self.sorts.count("money") * 2 > len(self.sorts)
        return is_card and is_priced and self.linked > NEARLY_ALL

    @property
    def share(self) -> float:
        """Its share of the text of the page's main part."""
        content = next(self.heads[0].iterancestors("main"), self.index.tree.root)
        return sum(self.sizes) / (self.index.size(content) or 1)

    def _texts(self, row: Row) -> list[str]:
        return [node.text for node in self.index.nodes[row.start : row.end][:_TEXTS_READ]]

    @property
    def is_headed(self) -> bool:
        table = next(self.heads[0].iterancestors("table"), None) if self.tag == "tr" else None
        return table is not None and any(self.index.page.table(table).labels)

    @cached_property
    def are_page_parts(self) -> bool:
        """Whether the rows are a page's header, content and footer, which may have like tags."""
        *others, largest = sorted(self.sizes)
        is_lopsided = bool(others) and largest > max(2 * LONG_ROW, sum(others))
        return is_lopsided or sum(_has(row, "h1", "main") for row in self.rows) == 1

    @property
    def are_controls(self) -> bool:
        """Whether the rows are filters, toolbars or a form's. A card may have such controls too."""
        first = self.rows[0]
        has_box = any(field.get("type") in ("checkbox", "radio") for field in first.iter("input"))
        is_filter = has_box and self.values < SEVERAL and not self.pictured
        fields = self.index.page.shared(_text_fields)
        asking = [not fields.isdisjoint(row.iter("input", "textarea")) for row in self.sample]
        has_goods = self.typed or self.is_headed or self.are_picture_cards
        is_a_form = fmean(asking) >= 1 / 2 and not has_goods
        return is_filter or is_a_form or (_has(first, "select") and self.linked < NEARLY_ALL)

    @cached_property
    def are_records(self) -> bool:
        is_regular = len(self.rows) > 2 and self.is_regular
        is_card = self.linked > NEARLY_ALL and self.values + self.pictured >= 2
        return is_regular and (is_card or self.values >= SEVERAL) and not self.are_page_parts

    def evidence(self) -> dict[str, float]:
        """Weigh the rows, by the names in ``weights.MAIN_LIST``."""
        rows = len(self.rows)
        is_stray = rows == 1 and not self.typed and not self.pictured
        is_template = any(map(is_unfilled, self._texts(self.rows[0])))
        return {
            "many_rows": min(math.log(rows, _MANY_ROWS), 1),
            "several_values": min((self.values - 1) / (SEVERAL - 1), 1),
            "own_links": self.linked,
            "record_tag": self.tag in RECORD_TAGS,
            "pictures": self.pictured,
            "prices_or_dates": self.typed,
            "headed_table": self.is_headed,
            "irregular": 1 - self.regularity,
            "bare": self.values < 2 and self.pictured < 1 / 2,
            "short": self.length < _SHORT_ROW and not self.typed,
            "prose": self._as_prose(),
            "few_rows": (2 if is_stray else 1) / rows**1.5,
            "controls": self.are_controls,
            "hidden": bool(Flags.UNSEEN & self.flags) or is_template,
        }

    def _as_prose(self) -> float:
        """Tell how far the rows are a text's paragraphs or sections, which are built alike too."""
        if self.tag not in _PROSE_TAGS:
            return 0
        first_links = [next(row.iter("a"), None) for row in self.sample]
        in_sentences = fmean([link is not None and is_in_sentence(link) for link in first_links])
        return 1 if in_sentences > 1 / 2 else (self.linked < NEARLY_ALL and self.length > PROSE) / 2


def _text_fields(page: Page) -> set[Element]:
    return set(page.shared(Layout).text_fields)


def _has(row: Row, *tags: str) -> bool:
    return next(row.iter(*tags), None) is not None
