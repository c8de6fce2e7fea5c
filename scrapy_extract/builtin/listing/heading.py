"""How a list stands to its page's own heading, under which the main list belongs."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from scrapy_extract.builtin.listing.cells import SENTENCE
from scrapy_extract.builtin.listing.measures import PROSE, Listing
from scrapy_extract.builtin.listing.names import says_title
from scrapy_extract.builtin.listing.titles import PROFILE
from scrapy_extract.builtin.site_pages import asks_for_a_password, opening_form
from scrapy_extract.builtin.titles import names_a_subject
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import TextNode
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import HEADINGS, NEARLY_ALL, Row
from scrapy_extract.selectors.text import text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.matching import loose
from scrapy_extract.values.types import value_type

#: The most rows of a side panel, a box of facts or a list in a text.
_LONGEST_PANEL = 12
#: How surely sections, or a few rows after a long text, are no list.
_LIKELY = 2 / 3
_TINY_SHARE = 0.1
#: A caption may have a link such as "View all" beside it.
_TEXTS_OF_A_CAPTION = 2
_FILTER_TAGS = frozenset({"a", "label", "select", "button", "fieldset"})
#: A heading, a caption and a count stand above any list. More texts are a subject's own.
_TEXTS_OF_A_SUBJECT = 5
_SENTENCE_ENDS = tuple(".!?…。！")
_DIRECTED = re.compile(r"(?<![a-z])(?:prev|previous|next)(?![a-z])")
_DIRECTIONS, _WORDS_OF_A_LABEL = (Concept.NEXT, Concept.PREVIOUS, Concept.OLDER), 3


class Heading:
    """A page's ``<h1>``, or else the lesser heading with which its ``<title>`` begins."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._index = layout, layout.index
        title = loose(layout.root.findtext("head/title") or "")
        lesser = (it for it in layout.root.iter("h2", "h3") if title.startswith(loose(text_of(it))))
        found = (it for it in chain(layout.root.iter("h1"), lesser) if self._index.size(it))
        self._element = next((it for it in found if not layout.flags(it) & Flags.NOT_CONTENT), None)
        self._position = 0 if self._element is None else layout.position(self._element)

    def stands_below(self, own: Listing) -> bool:
        return own.rows[-1].end <= self._position

    def beside_its_offers(self, lists: Sequence[Listing]) -> list[Listing]:
        """Return the lists that yield to the priced rows directly under the heading, if any are."""
        offers = (it for it in lists if it.are_offers and not it.flags and not self.may_yield(it))
        if (end := min((it.rows[-1].end for it in offers), default=None)) is None:
            return []
        # Offers that come first after the heading may be its own, whatever their caption.
        first = [it for it in lists if it.are_offers and self._position < it.rows[0].start < end]
        return [it for it in lists if it not in first and self.may_yield(it)]

    def may_yield(self, own: Listing) -> bool:
        """Tell whether a list is short, and either set apart from the heading or of little data."""
        if len(own.rows) > _LONGEST_PANEL:
            return False
        is_plain = own.typed <= 1 / 2 and not own.is_headed
        return is_plain or not own.is_regular or self.stands_below(own) or self.has_caption(own)

    def has_caption(self, own: Listing) -> bool:
        """Tell whether a heading of their own stands just before the rows."""
        for box in () if self._element is None else up_to(own.heads[0], None):
            before = next(filter(self._index.size, box.itersiblings("*", preceding=True)), None)
            if before is None or self._index.flags(before) & (Flags.UNSEEN | Flags.SPOKEN):
                continue
            start, end = self._index.extents[before]
            if start <= self._position:
                break
            boxes = up_to(self._index.nodes[start].parent, before)
            is_named = any(it.tag in HEADINGS or says_title(names_of(it)) for it in boxes)
            if is_named and end - start <= _TEXTS_OF_A_CAPTION:
                return True
        return False

    def is_described_by(self, own: Listing) -> float:
        """Tell how surely the rows only go with the page's one subject, from 0 to 1."""
        is_short, is_data = len(own.rows) <= _LONGEST_PANEL, own.is_headed or own.typed > 1 / 2
        # A forum may have a box to sign in above its threads.
        if self._is_for_signing_in and (is_short or not is_data):
            return 1
        if own.are_offers:
            # A category may have a long introduction too, but no price of its own.
            is_minor = is_short and self._is_dwarfed(own)
            return is_minor and (self.names_a_subject or self._has_a_price_before(own))
        if self.names_a_subject:
            # Its reviews are dated too, but are running text.
            is_a_table = own.is_headed or (is_data and own.length < PROSE)
            return not (is_a_table and own.share > 1 / 2)
        if own.is_headed and own.is_regular:
            return 0
        # Facts and a text's points lead nowhere, and are the lesser part of their page.
        are_plain = not is_data and not own.pictured and (own.linked <= 1 / 2 or len(own.rows) == 1)
        are_pairs = own.values <= 2 and own.length < PROSE and own.share < 1 / 2
        is_lesser = is_short and sum(own.sizes) * 2 < self._content(0)
        if (are_plain and (are_pairs or is_lesser)) or _are_labelled(own):
            return 1
        if not is_short:
            return 0
        are_unlike = not own.is_regular and own.linked <= NEARLY_ALL
        are_parts = are_unlike or self._stands_in(own) or (is_lesser and _are_chapters(own))
        are_sections = own.typed <= 1 / 2 and are_parts
        # A category may have a long introduction, and goods with no price.
        are_goods = own.are_picture_cards and "date" not in own.sorts
        is_stray = not is_data and (len(own.rows) == 1 or own.linked <= NEARLY_ALL)
        is_minor = self._is_dwarfed(own) or (is_stray and self._is_tiny(own))
        is_beside = are_sections or (is_minor and not (are_goods and own.rows[1:]))
        return self._is_pager(own) or is_beside * _LIKELY

    def may_be_described_by(self, own: Listing) -> bool:
        """Tell whether a few rows are as likely a subject's facts, chapters or reviews as records.

        This is for a page of which nobody has said that it is a list.
        """
        if len(own.rows) > _LONGEST_PANEL or own.is_headed or own.are_offers:
            return False
        if own.typed <= 1 / 2 and own.pictured <= 1 / 2:
            are_pairs = own.values <= 2 and own.length < PROSE and self._element is not None
            are_groups = all(next(row.iter("table", "dl"), None) is not None for row in own.rows)
            if _are_chapters(own) or ((are_pairs or are_groups) and _open_with_words(own)):
                return True
        follows_a_subject = own.rows[0].start - self._position > _TEXTS_OF_A_SUBJECT
        return follows_a_subject and _are_remarks(own) and self.has_caption(own)

    def _is_dwarfed(self, own: Listing) -> bool:
        """Tell whether a much longer text than the rows' stands between the heading and them."""
        return self._content(SENTENCE, self._position, own.rows[0].start) > 2 * sum(own.sizes)

    def _has_a_price_before(self, own: Listing) -> bool:
        """Tell whether a sum, other than a filter's, stands between the heading and the rows."""
        before = self._index.nodes[self._position : own.rows[0].start]
        sums = (it for it in before if len(it.text) < SENTENCE and value_type(it.text) == "money")
        shown = (it for it in sums if not self._index.flags(it.parent) & Flags.NOT_CONTENT)
        return any(_FILTER_TAGS.isdisjoint(_tags_around(it)) for it in shown)

    def _is_tiny(self, own: Listing) -> bool:
        """Tell whether the rows are next to nothing beside the page's running text."""
        return self._content(SENTENCE) * _TINY_SHARE > sum(own.sizes)

    def _content(self, shortest: int, start: int = 0, end: int | None = None) -> int:
        """Count the characters of the page's own texts that are longer than ``shortest``."""
        long = (it for it in self._index.nodes[start:end] if len(it.text) > shortest)
        shown = (it for it in long if not self._index.flags(it.parent) & Flags.NOT_CONTENT)
        return sum(len(loose(it.text)) for it in shown)

    def _stands_in(self, own: Listing) -> bool:
        """Tell whether a row has the heading or repeats it, and the others have none like it."""
        if self._element is None:
            return False
        heading = loose(text_of(self._element))
        titles = [it for row in own.rows for it in row.iter(*HEADINGS)]
        is_alone = len(own.rows) == 1 or sum(it.tag == self._element.tag for it in titles) == 1
        return is_alone and any(loose(text_of(it)) == heading for it in titles)

    def _is_pager(self, own: Listing) -> bool:
        """Tell whether the rows lead to the pages before and after this one."""

        def leads_on(row: Row) -> bool:
            label, link = self._index.nodes[row.start].text, next(row.iter("a"), row.head)
            if _DIRECTED.search(f"{link.get('rel')} {names_of(link)} {names_of(row.head)}"):
                return True
            is_label = len(label.split()) <= _WORDS_OF_A_LABEL
            return is_label and says(_DIRECTIONS, label, self._layout.language)

        return len(own.rows) <= 2 and all(map(leads_on, own.rows))

    @cached_property
    def _is_for_signing_in(self) -> bool:
        return asks_for_a_password(opening_form(self._layout, self._element))

    @cached_property
    def names_a_subject(self) -> bool:
        """Whether the metadata says that the page is about one thing."""
        return names_a_subject(self._layout, self._element)


def _tags_around(node: TextNode) -> set[object]:
    return {box.tag for box in up_to(node.parent, None)}


def _open_with_words(own: Listing) -> bool:
    """Tell whether each row opens as a label does: with no link, and with no number."""
    return not any(re.search(r"\d", it.text) or "a" in _tags_around(it) for it in own.first_texts)


def _are_remarks(own: Listing) -> bool:
    """Tell whether the rows are sentences, and only their writers and like buttons are links."""
    links = (link for row in own.rows for link in row.iter("a"))
    names = {text_of(link) for link in links if not PROFILE.search(link.get("href", ""))}
    texts = (own.index.nodes[row.start : row.end] for row in own.rows)
    sentences = sum(any(it.text.endswith(_SENTENCE_ENDS) for it in nodes) for nodes in texts)
    return own.length > SENTENCE and sentences * 2 > len(own.rows) > len(names)


def _are_chapters(own: Listing) -> bool:
    """Tell whether the rows are running text, under headings that lead nowhere."""
    tags = map(_tags_around, own.first_texts)
    is_text = own.length > PROSE and own.pictured <= 1 / 2
    return is_text and all("a" not in it and not it.isdisjoint(HEADINGS) for it in tags)


def _are_labelled(own: Listing) -> bool:
    """Tell whether many rows begin with a label of their own. Records would repeat theirs."""
    firsts = (node.text for node in own.first_texts)
    labels = {it for it in firsts if it.endswith((":", "：")) and not re.search(r"\d", it)}
    # A fact's value may be a link, but then the facts are the lesser part of their page.
    is_lesser = own.share < 1 / 2 and own.typed <= 1 / 2
    are_facts = own.share < NEARLY_ALL if own.linked <= 1 / 2 else is_lesser
    return are_facts and len(labels) * 3 > len(own.rows) > 2
