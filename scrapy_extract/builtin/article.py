"""The kind ``article``: where its text stands, whether a page is one, and its fields."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.dates import Date
from scrapy_extract.builtin.fields import CanonicalUrl, Computed, Image, Metadata, Title, Url
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.listing.choice import main_list
from scrapy_extract.builtin.listing.heading import Heading
from scrapy_extract.builtin.listing.measures import Listing
from scrapy_extract.builtin.people import People
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.ranking import ENOUGH, SURE, Ranker
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.site_pages import signs_of_a_site_page
from scrapy_extract.builtin.subject_types import ARTICLE_TYPES, LISTING_TYPES, OTHER_TYPES
from scrapy_extract.builtin.titles import names_a_subject
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import (
    SUBHEADINGS,
    Paragraph,
    TextNode,
    between,
    size_of,
)
from scrapy_extract.page.views import convert_copy
from scrapy_extract.page.views.main import main_text, to_paragraphs
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.matching import letters_and_digits

_RANKER: Ranker[None] = Ranker(weights.ARTICLE_PAGE)

#: The texts between two of its paragraphs at which an article has ended.
_LONGEST_GAP = 40
#: The distance that halves nearness, and the texts around an article that may still be about it.
_NEAR, _MARGIN = 12, 30
_GUIDE_TYPES = ("Recipe", "HowTo")
#: The properties under which an article names other articles.
_OTHER_WORKS = ("liveBlogUpdate", "hasPart", "citation", "isBasedOn", "mentions")
_LISTING_CLASSES = frozenset({"archive", "category", "search-results", "blog", "home"})
#: Bytes of prose that are more than a form's notes, that make a text long, and that make none.
_ESSAY, _LONG_TEXT, _SHORT_TEXT = 2000, 500, 150
_FEW_PARAGRAPHS = 3
_LONGEST_BYLINE = 100
_LANGUAGE_TAG = re.compile("[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")


class ArticleRegion(Region):
    """From an article's title to its last paragraph."""

    def typed_entities(self) -> list[stated.Entity]:
        """List the articles that are no part or source of another, or else the guides."""
        found = super().typed_entities()
        parts = stated.values(stated.values(found, *_OTHER_WORKS), "headline", "name")
        whole = [own for own in found if own.get("headline", own.get("name")) not in parts]
        return whole or found or self.layout.entities(*_GUIDE_TYPES)

    def fit(self, entity: stated.Entity, titles: list[str]) -> tuple[bool, ...]:
        # A page often describes its article twice, under two headlines.
        return (any(super().fit(entity, titles)),)

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        """The longest run of prose that is the page's own."""
        start = 0 if self.heading is None else self.layout.index.extents[self.heading][1]
        runs: list[list[Paragraph]] = [[]]
        for own in self.page.index.paragraphs:
            if own.is_prose and own.positions.stop > start and self._is_own(own):
                if runs[-1] and own.positions.start - runs[-1][-1].positions.stop > _LONGEST_GAP:
                    runs.append([])
                runs[-1].append(own)
        return max(runs, key=size_of)

    def _is_own(self, paragraph: Paragraph) -> bool:
        block = paragraph.block
        if self.flags(block) & (Flags.NAVIGATION | Flags.RECOMMENDED | Flags.COMMENTS):
            return False
        card, extents = self.layout.card(block), self.layout.index.extents
        if card is None or not self.layout.is_listed(block, self.heading):
            return True
        # A part of the text may hold a link too, but a teaser's title is one.
        titles = (own for own in card.iter(*SUBHEADINGS) if self.layout.index.size(own))
        title = next(titles, block if extents[card] == extents[block] else None)
        if title is None:
            return False
        opener = self.layout.nodes[self.layout.position(title)].parent
        return not any(box.tag == "a" for box in up_to(opener, None))

    @cached_property
    def opening(self) -> int:
        """The position of the first prose."""
        return self.paragraphs[0].positions.start if self.paragraphs else 0

    @cached_property
    def start(self) -> int:
        return self.opening if self.heading is None else self.layout.position(self.heading)

    @cached_property
    def end(self) -> int:
        return max([self.start, *(own.positions[-1] for own in self.paragraphs[-1:])])

    def texts(self, longest: int) -> Iterator[tuple[int, TextNode]]:
        """Yield the texts around the title and around the end, where a byline and a date stand."""
        nodes, opening = self.layout.nodes, max(self.start, self.opening)
        head = range(max(self.start - _MARGIN, 0), min(opening, self.start + 3 * _MARGIN) + _MARGIN)
        tail = range(max(self.end - _NEAR, 0), self.end + _MARGIN)
        positions = (at for at in sorted({*head, *tail}) if at < len(nodes))
        return ((at, nodes[at]) for at in positions if len(nodes[at].text) <= longest)

    def follows_title(self, position: int) -> bool:
        return position >= self.start

    def is_foreign(self, element: Element) -> bool:
        return Flags.COMMENTS in self.flags(element) or super().is_foreign(element)

    def nearness(self, position: int) -> float:
        after_title = position - self.start
        distance = min(max(after_title, -2 * after_title), abs(position - self.end) + _NEAR)
        return _NEAR / (_NEAR + distance)

    def place(self, element: Element, position: int) -> dict[str, float]:
        evidence = super().place(element, position)
        # A byline is often in a side column, or in a box that only some screens show.
        evidence["aside"] /= 2
        evidence["hidden"] /= 2
        return evidence | {"outside": not self.layout.holds(self.box, element)}

    @cached_property
    def box(self) -> Element:
        """The element that holds the title and the text, with the byline that belongs to them."""
        if self.heading is None or not self.paragraphs:
            return self.layout.root
        ends = [self.paragraphs[at].block for at in (0, -1)]
        box = common_ancestor([self.heading, *ends])
        return next(box.iterancestors("article"), box)


def _evidence(region: ArticleRegion) -> dict[str, float]:
    """Gather what speaks for and against a page's being an article."""
    layout, is_stated = region.layout, bool(region.entities)
    is_listing = layout.entities(*LISTING_TYPES) or layout.body_classes & _LISTING_CLASSES
    evidence = region.signs_from_elsewhere() | _signs_of_the_text(region)
    evidence |= {
        "own_entity": is_stated,
        "shared_as_article": layout.opengraph.get("type", "").lower() == "article",
        "dated": bool(region.verdict("published").best or region.verdict("modified").best),
        "signed": bool(region.verdict("authors").best),
        "home_page": layout.is_home,
        "called_a_listing": not is_stated and bool(is_listing),
        "other_subject": not is_stated and bool(layout.entities(*OTHER_TYPES)),
        "asks_for_consent": _asks_for_consent(region),
    }
    is_a_post = is_stated or all(map(evidence.get, ("shared_as_article", "dated", "signed")))
    if not is_a_post:
        evidence |= signs_of_a_site_page(region, None)
        evidence["headed_as_another_thing"] = names_a_subject(layout, region.heading)
        # A long text may well have a newsletter's box or a calculator above it.
        if size_of(region.paragraphs) > _ESSAY and not evidence["asks_for_a_password"]:
            evidence["opens_with_a_form"] = 0
    # Reading the page as a list or a product takes long, so it is done only where that may decide.
    if _RANKER.score(evidence) >= ENOUGH and not is_a_post:
        evidence |= _signs_of_a_list(region)
    if _RANKER.score(evidence) >= ENOUGH and (not is_stated or layout.entities("Product")):
        for product in region.page.shared(PRODUCT.find).records:
            evidence["presents_a_product"] = 1
            evidence["states_a_code_or_stock"] = bool(product["sku"] or product["availability"])
    return evidence


def _signs_of_the_text(region: ArticleRegion) -> dict[str, float]:
    layout, length = region.layout, size_of(region.paragraphs)
    around = size_of(between(region.page.index.paragraphs, region.opening, region.end + 1))
    boxes = () if region.heading is None else region.heading.iterancestors("article")
    return {
        "prose": min(length / _LONG_TEXT, 1) * min(2 * length / (around or 1), 1),
        "no_prose": length < _SHORT_TEXT and not region.entities,
        "in_an_article_tag": any(layout.index.size(box) > _SHORT_TEXT for box in boxes),
    }


def _asks_for_consent(region: ArticleRegion) -> bool:
    """Tell whether the text itself ends in a button that agrees to it."""
    buttons = (own for own in region.box.iter("button", "input") if region.flags(own) is Flags.NONE)
    near = (own for own in buttons if 0 <= region.layout.position(own) - region.end <= _NEAR)
    words = (text_of(own) or own.get("value", "") for own in near)
    return any(says(Concept.AGREE, own, region.language) for own in words)


def _signs_of_a_list(region: ArticleRegion) -> dict[str, float]:
    """Tell how far the page is a thread, a front page or a category, whose rows hold the text."""
    found = region.page.shared(main_list)
    if found and _only_introduces(region, found.value):
        return {"introduces_a_list": 1}
    if not found or found.score < ENOUGH + SURE or Flags.COMMENTS in found.value.flags:
        return {}
    rows, signs = found.value, found.evidence
    are_records = signs["prices_or_dates"] > 1 / 2
    first, end = rows.rows[0].start, rows.rows[-1].end
    before, inside = between(region.paragraphs, 0, first), between(region.paragraphs, first, end)
    # Comments and teasers may well be longer than the article that they follow.
    is_led_up_to = len(before) >= _FEW_PARAGRAPHS and not signs["headed_table"]
    if is_led_up_to or not (are_records or signs["headed_table"] or signs["own_links"] > 1 / 2):
        return {}
    length = size_of(region.paragraphs)
    is_in_rows = size_of(inside) * 2 > length
    if is_in_rows and len(between(region.page.index.paragraphs, first, end)) <= len(rows.rows):
        # The rows are the text's paragraphs.
        return {}
    comes_first = region.start < first and end <= region.opening
    is_large = is_in_rows or comes_first or rows.mass * 2 > length
    return {
        "large_list": is_large,
        "large_list_with_prices_or_dates": is_large and are_records and end > region.start,
        "text_in_rows": is_in_rows,
        "text_in_rows_with_prices_or_dates": is_in_rows and are_records,
    }


def _only_introduces(region: ArticleRegion, own: Listing) -> bool:
    """Tell whether a text with no date and no author leads straight on to cards of other pages."""
    is_a_post = region.verdict("published").best or region.verdict("authors").best
    are_cards = own.rows[1:] and not own.flags and own.are_picture_cards
    follow = 0 <= own.rows[0].start - region.end <= _NEAR and size_of(region.paragraphs) < _ESSAY
    return bool(
        are_cards and follow and not is_a_post and not Heading(region.layout).has_caption(own)
    )


def _body(region: Region, *, as_markdown: bool = False) -> str | None:
    authors, title = region.verdict("authors").value or (), letters_and_digits(region.title)

    def is_title_or_byline(paragraph: str) -> bool:
        is_line = len(paragraph) < _LONGEST_BYLINE and not paragraph.endswith(".")
        if is_line and any(name in paragraph for name in authors):
            return True
        return len(paragraph) <= 2 * len(region.title) and letters_and_digits(paragraph) == title

    page = region.page
    copy = main_text(page, region.heading, is_title_or_byline)
    if not as_markdown:
        return to_paragraphs(copy) or None
    rejects: list[Reject] = []
    markdown = convert_copy(copy, page.origin.base_url, rejects)
    page.report(rejects)
    return markdown or None


def _language(region: Region) -> str | None:
    written = [region.page.origin.language, *stated.values(region.entities, "inLanguage")]
    for tag in filter(_LANGUAGE_TAG.fullmatch, stated.texts(written)):
        first, *rest = re.split("[-_]", tag)
        parts = (part.upper() if len(part) == 2 else part.title() for part in rest)
        return "-".join([first.lower(), *parts])
    return None


ARTICLE = Kind(
    "article",
    types=ARTICLE_TYPES,
    required=("title", "body"),
    in_one_place={"title": "text", "published": "date"},
    region=ArticleRegion,
    signs=_evidence,
    weights=weights.ARTICLE_PAGE,
    fields={
        "url": Url(),
        "title": Title(),
        "authors": People(),
        "published": Date(
            Concept.PUBLISHED,
            stated=("datePublished", "dateCreated"),
            metas="publi|pub[-_]?date|issued|creat",
        ),
        "modified": Date(
            Concept.UPDATED, stated=("dateModified",), metas="modified|updated|revised|lastmod"
        ),
        "description": Metadata(("description",), metas=("og:description", "description")),
        "body": Computed(_body),
        "image": Image(),
        "language": Computed(_language),
        "canonical_url": CanonicalUrl(),
    },
)
MARKDOWN_ARTICLE = replace(
    ARTICLE, fields={**ARTICLE.fields, "body": Computed(partial(_body, as_markdown=True))}
)
