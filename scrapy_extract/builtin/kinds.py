"""The kinds of page that are read with no setup."""

from collections.abc import Callable, Iterable

from scrapy_extract.builtin.article import ARTICLE
from scrapy_extract.builtin.listing.reading import find_list
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.page.page import Page

#: The kinds that give one record, which a schema's field may name as its ``input``.
SINGLE_KINDS = {kind.name: kind for kind in (PRODUCT, ARTICLE)}
#: In the order in which they are tried, as a product or an article often has a list beside it.
FINDERS: dict[str, Callable[[Page], Findings]] = {
    **{name: kind.find for name, kind in SINGLE_KINDS.items()},
    "list": find_list,
}


def findings_of(page: Page, kind: str) -> Findings:
    return page.shared(FINDERS[kind])


def kind_of(page: Page, among: Iterable[str] = tuple(FINDERS)) -> str | None:
    return next((kind for kind in among if findings_of(page, kind).records), None)
