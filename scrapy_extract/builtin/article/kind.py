"""Whether a page is an article."""

import re

from scrapy_extract.builtin.article.story import Story
from scrapy_extract.builtin.listing.choice import main_list
from scrapy_extract.builtin.product.reading import find_product
from scrapy_extract.builtin.ranking import ENOUGH, FAIR, HINT, STRONG, SURE, Ranker
from scrapy_extract.builtin.subjects import LISTINGS, OTHER_SUBJECTS
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout

_WEIGHTS = {
    "own_entity": STRONG,
    "shared_as_article": FAIR - HINT / 2,
    "prose": STRONG,
    "dated": FAIR,
    "signed": FAIR,
    "in_an_article_tag": HINT + HINT / 2,
    "no_prose": -FAIR,
    "cards_come_first": -FAIR - HINT,
    "home_page": -STRONG,
    "in_the_footer": -FAIR - HINT,
    "called_a_listing": -FAIR - HINT,
    "other_subject": -FAIR,
    "text_in_rows": -SURE,
}
_RANKER: Ranker[None] = Ranker(_WEIGHTS)

_LISTING_CLASSES = frozenset({"archive", "category", "search-results", "blog", "home"})
#: Bytes of prose that make a text long, and below which it is none.
_LONG_TEXT, _SHORT_TEXT = 500, 150
_FEW_CARDS, _FEW_PARAGRAPHS = 4, 3
_LONGEST_ENTRY = 30


def is_article(story: Story, *, is_dated: bool, is_signed: bool) -> bool:
    layout = story.layout
    evidence = _of_the_text(story) | {"dated": is_dated, "signed": is_signed}
    evidence["shared_as_article"] = layout.opengraph.get("type", "").lower() == "article"
    evidence |= {"own_entity": 1, "no_prose": 0} if story.entities else _of_other_kinds(layout)
    is_a_post = bool(story.entities) or (evidence["shared_as_article"] and is_dated and is_signed)
    # Reading the page as a list or a product takes long, so it is done last.
    if not is_a_post and _RANKER.score(evidence) >= ENOUGH:
        evidence["text_in_rows"] = _is_text_in_rows(story) / (1 + evidence["shared_as_article"])
    if _RANKER.score(evidence) < ENOUGH:
        return False
    may_be_a_product = not story.entities or layout.entities("Product")
    return not (may_be_a_product and layout.page.shared(find_product).records)


def _of_the_text(story: Story) -> dict[str, float]:
    layout, length = story.layout, story.length_of(story.paragraphs)
    opening = story.paragraphs[0] if story.paragraphs else len(layout.nodes)
    earlier = (node.parent for node in layout.nodes[story.start : opening])
    cards = {
        layout.card(it) for it in earlier if not layout.flags(it, story.heading) & Flags.NOT_CONTENT
    }
    density = length / (story.length_of(range(opening, story.end + 1)) or 1)
    boxes = () if story.heading is None else story.heading.iterancestors("article")
    return {
        "prose": min(length / _LONG_TEXT, 1) * min(2 * density, 1),
        "no_prose": length < _SHORT_TEXT,
        "in_an_article_tag": any(layout.index.size(box) > _SHORT_TEXT for box in boxes),
        "cards_come_first": len(cards - {None}) >= _FEW_CARDS,
        "home_page": bool(re.fullmatch(r"https?://[^/?]+/?", layout.page.url)),
    }


def _of_other_kinds(layout: Layout) -> dict[str, float]:
    is_listing = layout.entities(*LISTINGS) or layout.body_classes & _LISTING_CLASSES
    return {
        "in_the_footer": _is_in_the_footer(layout),
        "called_a_listing": bool(is_listing),
        "other_subject": bool(layout.entities(*OTHER_SUBJECTS)),
    }


def _is_in_the_footer(layout: Layout) -> bool:
    """Every page of a site links to its terms, its contacts and the like."""
    ending = layout.page.url.rstrip("/").rpartition("/")[2]
    for link in layout.root.iter("a") if ending else ():
        href = link.get("href", "")
        is_entry = href.rstrip("/").endswith(ending) and layout.index.size(link) <= _LONGEST_ENTRY
        if is_entry and layout.flags(link) & Flags.NOT_CONTENT and layout.is_own(href):
            names = (f"{box.tag!s} {names_of(box)}".lower() for box in link.iterancestors())
            if any("footer" in it for it in names):
                return True
    return False


def _is_text_in_rows(story: Story) -> bool:
    """The posts of a thread, and the teasers of a blog's front page, are prose too."""
    found = story.layout.page.shared(main_list)
    if not found or found.score < ENOUGH + SURE:
        return False
    rows, signs = found.value, found.evidence
    if max(signs["own_links"], signs["prices_or_dates"], signs["headed_table"]) <= 1 / 2:
        return False
    before = [it for it in story.paragraphs if it < rows.rows[0].start]
    inside = [it for it in story.paragraphs if rows.rows[0].start <= it < rows.rows[-1].end]
    length = story.length_of(story.paragraphs)
    # Comments and teasers may well be longer than the article that they follow.
    is_led_up_to = len(before) >= _FEW_PARAGRAPHS and not signs["headed_table"]
    return not is_led_up_to and (story.length_of(inside) * 2 > length or rows.mass > length)
