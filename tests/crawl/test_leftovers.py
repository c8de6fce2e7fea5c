"""What a crawl leaves behind it in Scrapy."""

import re

import pytest
import scrapy

from tests.support.shop import listing


@pytest.mark.skipif(
    scrapy.version_info < (2, 20),
    reason="Scrapy's own selector keeps its response alive, and living ones hold up no download",
)
@pytest.mark.parametrize(
    "strategy",
    [{"type": "product", "site": True, "track": True}, {"type": "list", "detail": "product"}],
    ids=["site", "detail"],
)
def test_a_response_is_freed_with_no_collection_and_nothing_used_is_deprecated(
    project, site, strategy
):
    """Scrapy starts no download while the responses that live are too large."""
    cards = range(1, 31)
    page = '<h1>Tea number {0}</h1><p class="price">£{0}.25</p><button>Add to cart</button>'
    site.pages = {"/": listing(*cards)} | {f"/p/{n}": page.format(n) for n in cards}
    body = """
        def closed(self, reason):
            print(sum(len(live) for kind, live in live_refs.items() if "Response" in kind.__name__))
    """
    imports = "import gc\nfrom scrapy.utils.trackref import live_refs\ngc.disable()"
    project.spider(site.urls()[:1], body, imports=imports)
    result = project.crawl(None, strategy)
    assert (len(result.items), int(result.out)) == (30, 0)
    assert not re.search(r"scrapy_extract\S+ \w*DeprecationWarning", result.log)
