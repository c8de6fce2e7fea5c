"""What the workers of a crawl share of a site's templates."""

from scrapy_extract import Page
from scrapy_extract.drift.registry import KeptPage
from scrapy_extract.learning.examples import LabelledPage


def test_a_kept_page_has_no_key_of_its_address_and_still_fits_its_rows():
    url = "https://jo:hunter22@shop.example/teas?api_key=f9c04e1b77"
    link = "/p/1?api_key=f9c04e1b77"
    page = Page(f'<a href="{link}">Sencha</a>', url)
    kept = KeptPage.of(LabelledPage(page, [{"url": page.origin.absolute(link)}]))
    again = kept.page()
    assert again.url == again.origin.base_url == "https://shop.example/teas?api_key=hidden"
    assert kept.rows == [{"url": "https://shop.example/p/1?api_key=hidden"}]
    assert again.origin.absolute(again.root.xpath("//@href")[0]) == kept.rows[0]["url"]
