"""What a page is about: which of its entities count, and whether it holds the thing asked for."""

import re
from collections.abc import Mapping, Sequence

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.beside import ends_label
from scrapy_extract.builtin.listing.choice import CONVINCING, main_list
from scrapy_extract.builtin.names import LOOSE, Name, is_among
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.ranking import ENOUGH, Choice, Ranker
from scrapy_extract.builtin.region import Field, Region
from scrapy_extract.builtin.site_pages import signs_of_a_site_page
from scrapy_extract.builtin.subject_types import ARTICLE_TYPES, LISTING_TYPES, THING_TYPES
from scrapy_extract.builtin.things.matches import CONTACTS, OUTRIGHT
from scrapy_extract.builtin.things.named import Named, Piece
from scrapy_extract.builtin.things.wanted import Wanted
from scrapy_extract.builtin.titles import site_names
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.index import between
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import text_of
from scrapy_extract.values.lexicon import Concept, is_just
from scrapy_extract.values.matching import letters_and_digits

#: Sites give these types to things of any kind.
_GENERAL_TYPES = ("Product", "ProductGroup", "CreativeWork", "Thing")
#: These describe the page, or a part of it.
_OF_THE_PAGE = re.compile(
    r"(?:Page|WebSite|List|ListItem|Object|Element|Action|Rating|Review|Comment|Address|Point)$|^WP"
)
#: Fields that any article or product may have, so that they do not tell what a page is about.
_COMMON = """author published updated date category tags price currency brand sku rating
    review_count regular_price list_price""".split()
#: The fields that are counted, and those from which a page is no list.
_MOST_TELLING, _NO_LIST = 4, 2
_TEXTS_ABOVE_A_LIST, _SHORTEST_TITLE = 60, 3
#: What a field counts that has no label of its own, where one that has counts 1.
_UNLABELLED = 0.75
_WORDS_OF_A_NOTICE = 4
_NOT_IN_A_CART = frozenset({"JobPosting", "RealEstateListing", "Recipe", "Organization"})
_TITLE_TAGS = ("h1", "h2", "h3", "h4")


class ThingRegion(Region):
    """A page read by the names of fields. With no ``types``, its subject may be anything."""

    def __init__(self, page: Page, types: Sequence[str], fields: Mapping[str, Field]) -> None:
        super().__init__(page, types, fields)
        tops = [top for top in self.layout.root.iter("h1") if self.layout.index.size(top)]
        if len(tops) == 1 and self._is_a_labelled_value():
            # The window's title is then the site's name, which may be a job's employer too.
            self.title, self.heading = text_of(tops[0]), tops[0]
        elif not self.title:
            # A piece of a page, as scripts fetch it, has no head and no top heading.
            own = (it for it in self.layout.root.iter(*_TITLE_TAGS) if not self.layout.flags(it))
            first = next(own, None)
            # A heading after running text is a section's, such as "Contents".
            if first is not None and not _has_prose(page, 0, self.layout.position(first)):
                self.title, self.heading = text_of(first), first
        elif self.heading is None:
            # The head's title goes on with words that the page's own, in whichever tag, lacks.
            starts = (
                node
                for node in self.layout.nodes
                if self.title.startswith(f"{node.text} ") and len(node.text) > _SHORTEST_TITLE
                if node.parent.tag in _TITLE_TAGS or "title" in names_of(node.parent).lower()
            )
            if node := max(starts, key=lambda node: len(node.text), default=None):
                self.title, self.heading = node.text, node.parent

    def _is_a_labelled_value(self) -> bool:
        """Tell whether what was taken for the title stands beside a label that does not say so."""
        if self.heading is None or self.heading.tag in _TITLE_TAGS:
            return False
        position = self.layout.position(self.heading)
        holder, _, label = self.layout.nodes[position - 1]
        is_label = ends_label(label) or holder.tag in ("dt", "th", "b", "strong", "label")
        return is_label and not Name("title").fit(label, self.language)

    def typed_entities(self) -> list[stated.Entity]:
        names = [name for name in self.page.stated if name != "opengraph"]
        own = [name for name in names if name.endswith(tuple(self.types))]
        if not self.types:
            own = [name for name in names if not _OF_THE_PAGE.search(name)]
        site = self.page.shared(site_names)
        # The firm behind a site describes itself on each of its pages.
        return [
            entity
            for entity in self.layout.entities(*own, *_GENERAL_TYPES)
            if self.layout.is_home
            or letters_and_digits(stated.text(entity.get("name")) or "") not in {"", *site}
            or not stated.is_of_type(entity, "Organization", "NewsMediaOrganization")
        ]

    def own_among(
        self, entities: list[stated.Entity], title: Choice[str] | None
    ) -> list[stated.Entity]:
        """A post's own entity fits its title best, and must not hide the recipe in it."""
        found = super().own_among(entities, title)
        is_a_post = all(stated.is_of_type(own, "CreativeWork") for own in found)
        if not (found and is_a_post and self.types) or is_a_firm(self):
            return found
        typed = [own for own in entities if not stated.is_of_type(own, *_GENERAL_TYPES)]
        return [*super().own_among(typed, title), *found]


def signs_of(region: Region) -> dict[str, float]:
    """Gather what speaks for and against a page's holding the thing that is asked for."""
    layout, types = region.layout, tuple(region.types)
    fields = {name: own.wanted for name, own in region.fields.items() if isinstance(own, Named)}
    found = {name: best for name in fields if (best := region.verdict(name).best)}
    fits = {name: max(own.evidence.get(tie, 0) for tie in OUTRIGHT) for name, own in found.items()}
    common = _common_among(region, fields, fits)
    # Several values with no label are those of other things, as a paper's authors' addresses are.
    common |= {name for name in found if region.verdict(name).rival and not fits[name]}
    telling = sum(1 if fits[name] > LOOSE else _UNLABELLED for name in found.keys() - common)
    own_types = (name for entity in region.entities for name in stated.texts(entity.get("@type")))
    is_stated = bool(types) and any(name.endswith(types) for name in own_types)
    # Themes put an empty entity on every page.
    is_stated &= bool(found or stated.values(region.entities, "name", "title", "headline"))
    evidence = region.signs_from_elsewhere() | {
        "own_entity": is_stated,
        "own_heading": region.heading is not None,
        "telling_field": min(telling, _MOST_TELLING) if fields else 1,
        "common_field": not common.isdisjoint(found),
        "no_field": bool(fields) and not telling,
    }
    is_priced = any(own.name.meaning == "price" for own in fields.values())
    if is_priced and not types and region.page.shared(PRODUCT.find).records:
        # A class of no known kind that asks for a price is for a shop's goods.
        return evidence | {"no_field": False, "read_as_a_product": True}
    if is_stated:
        return evidence
    is_goods = layout.opengraph.get("type", "").startswith("product")
    is_general = is_goods or layout.entities(*ARTICLE_TYPES, "Product")
    evidence |= {
        "other_subject": bool(types) and _states_another_subject(region.page),
        "article_or_product": bool(types and common and is_general),
        "goods_to_buy": not _NOT_IN_A_CART.isdisjoint(types) and _has_a_buy_button(region),
        "called_a_listing": bool(layout.entities(*LISTING_TYPES)),
        "home_page": layout.is_home,
    }
    of_the_site = signs_of_a_site_page(region, first_value(region))
    # Only the whole heading counts for an article, which may be "The truth about us".
    of_the_site["page_about_the_site"] = is_about_the_site(region)
    # A firm's own site has its address on the page with the contact form.
    if not is_a_firm(region) or of_the_site["asks_for_a_password"]:
        evidence |= of_the_site
    # Finding a page's list takes long, so it is done only where that may decide.
    if telling < _NO_LIST and Ranker[None](weights.THING_PAGE).score(evidence) >= ENOUGH:
        evidence["large_list"] = _opens_with_a_list(region)
    return evidence


def _common_among(
    region: Region, fields: Mapping[str, Wanted], fits: Mapping[str, float]
) -> set[str]:
    """Name the fields that say little of a page's kind. ``fits`` has those that were found."""
    common = {name for name, own in fields.items() if own.name.meaning in _COMMON}
    # With no other fields, those that any article or product has must do.
    common = common if len(common) < len(fields) else set()
    # Any date may be taken for a start, and one way to get in touch may be the site's.
    common |= {name for name in fits if fields[name].like == "start" and fits[name] <= LOOSE}
    if len(fits) == 1 and region.types:
        [(name, fit)] = fits.items()
        may_be_the_sites = fit <= LOOSE if is_a_firm(region) else fields[name].like == "address"
        common |= {name} if may_be_the_sites else set()
    # A sum's currency or its ends say no more than the sum does.
    for name, own in region.fields.items():
        if isinstance(own, Piece) and own.whole.wanted.like in ("price", "salary"):
            whole = own.whole.wanted.name.name
            common |= {name} if whole in common or fits.get(whole, 1) <= LOOSE else set()
    # Above the heading stand the site's own phone number and address.
    places = {} if region.layout.is_home else _places(region)
    contacts = (name for name in places if fields[name].like in CONTACTS)
    common |= {name for name in contacts if not region.follows_title(places[name])}
    return common


def _states_another_subject(page: Page) -> bool:
    """Tell whether a page's own entity is a thing of a known kind, and no firm or person."""
    types = [name for name in page.stated if name in THING_TYPES]
    entities = Region(page, types, {}).entities if types else []
    return any(not stated.is_of_type(own, "Organization", "Person") for own in entities)


def is_a_firm(region: Region) -> bool:
    return "Organization" in region.types


def first_value(region: Region) -> int | None:
    """Return the position of the first value that the page shows below its title."""
    return min(filter(region.follows_title, _places(region).values()), default=None)


def _places(region: Region) -> dict[str, int]:
    """Return the position of each value that the page shows, by its field's name."""
    named = (name for name, own in region.fields.items() if isinstance(own, Named))
    return {
        name: region.layout.position(best.element)
        for name in named
        if (best := region.verdict(name).best) and best.element is not None
    }


def is_about_the_site(region: Region) -> bool:
    """Tell a heading such as "Contact us", or one that ends as "This job has expired" does."""
    words = region.title.split()
    forms = [region.title, *(" ".join(words[-count:]) for count in (1, 2) if words[2:])]
    is_short = len(words) <= _WORDS_OF_A_NOTICE and not region.entities
    return is_short and any(is_among("site_page", own, region.language) for own in forms)


def _has_a_buy_button(region: Region) -> bool:
    buttons = region.layout.root.iter("button")
    buying = (own for own in buttons if is_just(Concept.BUY, text_of(own), region.language))
    return not all(map(region.is_foreign, buying))


def _opens_with_a_list(region: Region) -> bool:
    """Tell whether a list follows the heading with no running text between them."""
    found = region.page.shared(main_list)
    if not found or found.score < CONVINCING:
        return False
    start = 0 if region.heading is None else region.layout.position(region.heading)
    first_row = found.value.rows[0].start
    return first_row - start < _TEXTS_ABOVE_A_LIST and not _has_prose(region.page, start, first_row)


def _has_prose(page: Page, start: int, end: int) -> bool:
    return any(own.is_prose for own in between(page.index.paragraphs, start, end))
