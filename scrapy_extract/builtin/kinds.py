"""The kinds of page that are read with no setup."""

from collections.abc import Callable, Iterable, Iterator

from scrapy_extract.builtin.article import ARTICLE
from scrapy_extract.builtin.listing.reading import find_list, is_plainly_a_list
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.ranking import FAIR, SURE, Findings
from scrapy_extract.builtin.things.tables import BUILT_IN_FIELDS, kind_for
from scrapy_extract.page.page import Page

_THINGS = [kind_for(name, specs) for name, specs in BUILT_IN_FIELDS.items()]
#: The kinds that give one record, which a schema's field may name as its ``input``.
SINGLE_KINDS = {kind.name: kind for kind in (PRODUCT, ARTICLE, *_THINGS)}
FINDERS: dict[str, Callable[[Page], Findings]] = {
    **{name: kind.find for name, kind in SINGLE_KINDS.items()},
    "list": find_list,
}
#: What most pages are. A list is tried last, as a product or an article often has one beside it.
COMMON_SUBJECTS = ("product", "article")
COMMON_KINDS = (*COMMON_SUBJECTS, "list")
#: What a page's signs must come to for a rarer kind that nobody has asked for: about two
#: labelled fields, or three where it may be a product or a list.
_LIKELY, _UNMISTAKABLE = SURE + FAIR / 2, SURE + 2 * FAIR


def findings_of(page: Page, kind: str) -> Findings:
    return page.shared(FINDERS[kind])


def kind_of(page: Page, among: Iterable[str] = COMMON_KINDS) -> str | None:
    return next((kind for kind in among if findings_of(page, kind).records), None)


def likely_kinds(page: Page) -> Iterator[str]:
    """Yield the kinds to try, in order, on a page of which nothing is known."""
    rarer = page.shared(_rarer_kind_of)
    return iter([rarer]) if rarer else _common_kinds(page)


def _common_kinds(page: Page) -> Iterator[str]:
    yield from COMMON_SUBJECTS
    # Finding a page's list takes long, so it is left until the others have failed.
    if is_plainly_a_list(page):
        yield "list"


def _rarer_kind_of(page: Page) -> str | None:
    """Name the kind, other than the common ones, that a page plainly is."""
    scores = {kind.name: sum(findings_of(page, kind.name).signs.values()) for kind in _THINGS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < _LIKELY:
        return None
    if scores[best] < _UNMISTAKABLE and kind_of(page, _common_kinds(page)) in ("product", "list"):
        return None
    if best == "business":
        # A shop gives its own address beside its goods.
        goods = (*findings_of(page, "product").records, *findings_of(page, "list").records)
        if any(own.get("price") for own in goods):
            return None
    # Labels alone do not outweigh what a page says of itself.
    common = (findings_of(page, kind) for kind in COMMON_SUBJECTS)
    is_common = any(own.records and own.signs.get("own_entity") for own in common)
    return None if is_common and not findings_of(page, best).signs["own_entity"] else best
