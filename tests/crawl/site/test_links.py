import pytest

from scrapy_extract import Page
from scrapy_extract.crawl.site.links import links_of
from tests.support.servers import Answer, Site


def followed(html, language="en"):
    page = Page(f'<html lang="{language}"><body>{html}', "https://shop.example/teas")
    return [link.url for link in links_of(page) if not link.may_act]


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<a href="/x/7" data-method="post">+</a> <a href="/x/7">Tea</a>', "et"),
        ('<a href="/x/7" data-turbo-method="delete">x</a>', "et"),
        ('<a href="/x/7" rel="nofollow">Lisa</a>', "et"),
        ('<a href="/x/7" class="btn addToWishlist"></a>', "et"),
        ('<a href="/x/7" title="Додати"></a>', "uk"),
        ('<a href="/x/7">カートに入れる</a>', "ja"),
        ('<a href="/x?p=7&_wpnonce=5f">Lisa</a>', "et"),
        ('<a href="/x?action=ADD2BASKET&id=7">Lisa</a>', "et"),
        ('<a href="/index.php?route=account/logout">Välja</a>', "et"),
        ('<a href="/x?add_to_wishlist=7">Lisa</a>', "et"),
        ('<a href="/index.php?page=logout">x</a> <a href="/basket/clear">x</a>', "en"),
        ('<a href="/x.php?id=7"><img alt="Add to cart"></a> <a href="/basket/add-5">+</a>', "en"),
        ('<a href="/currency/usd">$</a> <a href="?id_currency=2">€</a>', "en"),
        ('<ul><li><a href="/w/1">€ EUR</a><li><a href="/w/2">Polska (PLN zł)</a></ul>', "et"),
        ('<p><a href="/w?v=usd"><img></a> <a href="/w?v=sek"><img></a></p>', "et"),
        ('<p><a href="/w/1">$</a> <a href="/w/2">€</a></p>', "et"),
        ('<a href="?cur=USD">Dollar</a> <a href="/teas?___store=de">Saksa</a>', "et"),
        ('<ul class="countrySelector"><li><a href="/w/2">Soome</a></ul>', "et"),
        ('<a href="/konto/abmelden">Tschüss</a>', "de"),
        (
            '<a href="https://other.example/">Friends</a> <a href="mailto:a@shop.example">Mail</a>',
            "en",
        ),
        ('<a href="/tea.jpg">Zoom</a> <a href="#top">Top</a> <a href="http://[">Odd</a>', "en"),
    ],
)
def test_a_link_is_not_followed(html, language):
    assert followed(html, language) == []


@pytest.mark.parametrize(
    "html",
    [
        '<a href="/golf-cart">Golf cart</a>',
        '<a href="/brands/amd">AMD</a>',
        '<a href="/wines?region=nz">New Zealand</a>',
        '<ul class="region selected"><li><a href="/tuscany">Tuscany</a></ul>',
        '<a href="/p/wish-list-notebook">Wish list notebook</a>',
        '<a href="/x?action=view&id=7" data-method="get">Tea</a>',
        '<a href="/p/7">Tea</a> <a href="/p/7" class="add_to_cart" rel="nofollow">Options</a>',
        '<a href="/teas?page=2" rel="next nofollow">Next</a>',
        '<a href="https://www.shop.example/p/7">Tea</a>',
    ],
)
def test_a_link_is_followed(html):
    assert len(followed(html)) == 1


def test_a_menu_with_codes_of_currencies_among_other_names_is_followed():
    menu = "".join(f'<li><a href="/b/{it}">{it}</a>' for it in ("ALL", "AMD", "Intel"))
    assert len(followed(f"<ul>{menu}</ul>")) == 3


def test_a_redirect_leads_neither_off_the_site_nor_to_an_action(project, site):
    with Site({"/": "<h1>Another</h1>"}) as other:
        site.pages = {
            "/": '<a href="/away">Away</a> <a href="/quick">Quick</a>',
            "/away": Answer(status=302, headers={"Location": other.url}),
            "/quick": Answer(status=302, headers={"Location": "/cart/add/7"}),
        }
        project.crawl([site.url], {"type": "product", "site": True})
    assert not other.hits
    assert "/quick" in site.hits
    assert "/cart/add/7" not in site.hits
