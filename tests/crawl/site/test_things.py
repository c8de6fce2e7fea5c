import pytest

from scrapy_extract import Page, ProductStrategy
from scrapy_extract.crawl.site.things import identities_of
from scrapy_extract.record import digest

BOTH = '<link hreflang="en" href="/p/green-tea"><link hreflang="de" href="/de/p/gruener-tee">'
TEXT = "A green tea from the first picking of the year, steamed and rolled by hand."
HOMES = '<link hreflang="en" href="/"><link hreflang="de" href="/de/">'


def keys(path, name, sku="", canonical="", head="", text=""):
    head += canonical and f'<link rel="canonical" href="{canonical}">'
    html = f"""<head>{head}</head><h1>{name}</h1>
<p class="price">£4.50</p><p>{sku and f"SKU: {sku}"}</p><button>Add to cart</button>
<div class="product-description"><p>{text}</p></div>"""
    page = Page(html, f"https://shop.example{path}")
    [found] = identities_of(page, ProductStrategy(["name", "price"]).run(page), "product")
    return set(map(digest, found))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("/p/1", "Sencha", "S-1"), ("/sale/77", "Sencha", "S-1")),
        (("/p/tea-1", "Sencha"), ("/sale/77", "Sencha", "", "/p/tea-1")),
        (("/p/tea-1", "Sencha", "S-1"), ("/de/77", "Grüntee", "S-1", "/p/tea-1")),
        (("/p/sencha", "Sencha"), ("/p/sencha?size=2", "Sencha, large", "", "/p/sencha")),
        (("/p/7", "Green tea"), ("/de/p/7", "Grüner Tee")),
        (("/p/green-tea", "Green tea", "", "", BOTH), ("/de/p/gruener-tee", "Tee", "", "", BOTH)),
        (("/sencha", "Sencha"), ("/sencha?zx=81", "Sencha")),
        (
            ("/teas/sencha", "Sencha", "", "", "", TEXT),
            ("/sale/sencha", "Sencha", "", "", "", TEXT),
        ),
    ],
)
def test_one_thing(one, other):
    assert keys(*one) & keys(*other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("/p/1", "Sencha", "S-1", "/p/tea-1"), ("/p/2", "Sencha", "S-2", "/p/tea-1")),
        (("/p/1", "Sencha", "", "/"), ("/p/2", "Sencha", "", "/")),
        (("/p/1", "Sencha", "", "/all-teas"), ("/p/2", "Assam", "", "/all-teas")),
        (("/shop-item?id=1", "Sencha", "", "/shop-item"), ("/shop-item?id=2", "Assam", "", "/shop-item")),
        (("/p/1", "Sencha", "0-0"), ("/p/2", "Assam", "0-0")),
        (("/p/1", "Sencha", "", "", HOMES), ("/p/2", "Assam", "", "", HOMES)),
        (("/men/tee", "Tee"), ("/women/tee", "Tee")),
    ],
)  # fmt: skip
def test_two_things(one, other):
    assert not keys(*one) & keys(*other)
