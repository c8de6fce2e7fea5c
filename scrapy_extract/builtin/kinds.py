"""The kinds of page that are read with no setup."""

from collections.abc import Callable, Iterable

from scrapy_extract.builtin.article.reading import find_article
from scrapy_extract.builtin.findings import Findings
from scrapy_extract.builtin.listing.reading import find_list
from scrapy_extract.builtin.product.reading import find_product
from scrapy_extract.page.page import Page

#: In the order in which they are tried, as a product or an article often has a list beside it.
FINDERS: dict[str, Callable[[Page], Findings]] = {
    "product": find_product,
    "article": find_article,
    "list": find_list,
}
#: The kinds that give one record, which a schema's field may name as its ``input``.
SINGLE_KINDS = ("product", "article")


def findings_of(page: Page, kind: str) -> Findings:
    return page.shared(FINDERS[kind])


def kind_of(page: Page, among: Iterable[str] = tuple(FINDERS)) -> str | None:
    return next((kind for kind in among if findings_of(page, kind).records), None)
