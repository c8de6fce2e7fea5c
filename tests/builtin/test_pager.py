"""Finding the link to the next page."""

import pytest
from scrapy.http import TextResponse

from scrapy_extract import ConfigError, ListStrategy, Page, next_page

SITE = "https://shop.example"


@pytest.mark.parametrize(
    ("path", "html", "wanted"),
    [
        ("/teas", '<link rel="next" href="/teas?page=2">', "/teas?page=2"),
        ("/teas", '<a href="?cursor=ab12">Next</a>', "/teas?cursor=ab12"),
        ("/teas", '<a href="/teas?from=20">次へ</a>', "/teas?from=20"),
        ("/teas", '<a class="next" href="/teas/page/2/"><svg></svg></a>', "/teas/page/2/"),
        ("/teas", '<p class="pagination"><a href="/teas/page/2/">Inayofuata ›</a></p>', "/teas/page/2/"),
        ("/teas?s=b", '<p class="pager"><a href="/teas?s=a">1</a> <b>2</b> <a href="/teas?s=c">3</a> <a href="/teas?s=d">4</a></p>', "/teas?s=c"),
        ("/teas?p=2", '<p class="pager"><a href="?p=1">‹</a><a href="?p=3">›</a><a href="?p=9">»</a></p>', "/teas?p=3"),
        ("/teas?p=2", '<p class="pager"><a href="?p=1">1</a><a href="?p=2">2</a><a href="?p=3">3</a></p>', "/teas?p=3"),
        ("/teas", '<p><b>1</b> <a href="?page=1">2</a> <a href="?page=2">3</a></p>', "/teas?page=1"),
        ("/blog/page/2", '<a href="/blog/page/3">« Previous entries</a> <a href="/blog">Next entries »</a>', "/blog/page/3"),
        ("/blog", '<a href="/blog/page/2">Older posts</a>', "/blog/page/2"),
        ("/teas?p=9", '<p class="pager"><a href="?p=8">8</a><b>9</b><a class="next" href="?p=9">Next</a></p>', None),
        ("/teas?p=9", '<p class="pager"><a class="next" href="?p=1">Next</a></p>', None),
        ("/teas", '<p class="pager"><a href="?start=20">›</a><a href="?start=80" title="Last">»</a></p>', "/teas?start=20"),
        ("/teas", '<p class="pager"><a href="/teas/2">›</a></p>', "/teas/2"),
        ("/blog", '<p class="pager"><a href="?before=ab12">Older posts</a></p>', "/blog?before=ab12"),
        ("/teas", '<p class="pager"><a href="?p=9">»</a></p>', None),
        ("/shoe", '<p><b>38</b> <a href="?size=39">39</a></p>', None),
        ("/teas", '<a href="/delivery">Next day delivery</a>', None),
        ("/teas", '<div class="carousel"><a class="next" href="?slide=2">›</a></div>', None),
        ("/teas", '<a rel="next" href="https://other.example/teas?page=2">Next</a>', None),
        ("/teas", '<a class="next" href="javascript:more()">Next</a>', None),
        ("/sencha", '<a rel="next" href="/hojicha">Roasted Hojicha</a>', None),
        ("/api", '{"results": [{"next": "/x"}], "links": {"next": "/api?after=7"}}', "/api?after=7"),
        ("/api", '{"next": null}', None),
        ("/feed", '<feed xmlns="http://www.w3.org/2005/Atom"><link rel="next" href="?p=2"/></feed>', "/feed?p=2"),
        # An offset that falls may be the id of the last row shown.
        ("/teas?from=900", '<a rel="next" href="?from=880">Next page</a>', "/teas?from=880"),
        ("/teas?start=900", '<p class="pager"><a href="?start=880">Older</a></p>', "/teas?start=880"),
        ("/teas?start=40", '<p class="pager"><a href="?start=0">Next</a></p>', None),
        ("/teas?start=40", '<p class="pager"><a href="?start=20">Previous</a></p>', None),
        ("/teas", '<a rel="next" href="?page=2&sort=most_commented">Next</a>', "/teas?page=2&sort=most_commented"),
        ("/tea", '<a rel="next" href="/tea/comment-page-2/">Next</a>', None),
        ("/tea", '<a rel="next" href="?comments_page=2">Next</a>', None),
        # A forum's "next" may be the next thread.
        ("/i.php?topic=4.0", '<link rel="next" href="?topic=4.0;go=next"><a href="?topic=4.0;go=next">next »</a><p class="pagelinks"><b>1</b> <a href="?topic=4.50">2</a></p>', "/i.php?topic=4.50"),
        ("/t.php?t=4&page=2", '<a href="?t=4&page=2&view=next">Next</a><p class="pager"><a href="?t=4&page=1">1</a> <b>2</b></p>', None),
        ("/teas?p=3", '<ul class="pager"><li class="item disabled"><a rel="next" href="?p=4">›</a></ul>', None),
        ("/teas?p=3", '<a aria-disabled="true" href="?p=4">Weiter</a>', None),
        ("/teas?p=3", '<a class="pager__next--disabled" href="?p=4">Next</a>', None),
        ("/teas?p=3", '<a class="disabled:opacity-50" href="?p=4">Next</a>', "/teas?p=4"),
        # The address alone is enough where nothing else in it changes.
        ("/news", '<a href="news?p=2">More</a>', "/news?p=2"),
        ("/news/page/2/", '<a href="/news/page/3/">Zaidi</a>', "/news/page/3/"),
        ("/news?q=tea", '<a href="?page=2&q=tea">Mehr</a>', "/news?page=2&q=tea"),
        ("/news", '<a href="?page=2&sort=new">Newest</a>', None),
        ("/", '<a href="/?p=2">About us</a> <a href="/?p=17">Our teas</a>', None),
        ("/list/3", '<p><a href="/list/2">2</a> <a href="/list/3">3</a> <a href="/list/4">4</a> <a href="/list/5">5</a></p>', "/list/4"),
        ("/list", '<p><a href="/list/1">1</a> <a href="/list/2">2</a> <a href="/list/3">3</a></p>', "/list/2"),
        ("/list/3", '<p><a href="/list/1">1</a> <a href="/list/2">2</a> <a href="/list/3">3</a></p>', None),
        # An address that is kept for a script.
        ("/teas", '<button data-url="/more?page=2">Load more</button>', "/more?page=2"),
        ("/teas", '<a href="#" class="js-loadMore" data-href="/rows?key=ab">Zaidi</a>', "/rows?key=ab"),
        ("/teas", '<button hx-get="/teas?offset=8">Charger plus</button>', "/teas?offset=8"),
        ("/teas", '<button disabled data-url="/more?page=2">Load more</button>', None),
        ("/teas", '<button data-url="/cart?add=2">Add to cart</button>', None),
        ("/teas", '<button data-url="/about/text">Show more</button>', None),
        # HAL, OGC API, Siren, FHIR, STAC, OData, Hydra and Atom.
        ("/api", '{"_links": {"next": {"href": "/api?page=1{&sort}", "templated": true}}}', "/api?page=1"),
        ("/api", '{"_links": {"next": [{"href": "api?page=2"}]}}', "/api?page=2"),
        ("/api", '{"_links": {"next": {"href": "/api?page={page}", "templated": true}}}', None),
        ("/api", '{"links": [{"rel": "self", "href": "/a"}, {"rel": "next", "href": "/b"}]}', "/b"),
        ("/api", '{"links": [{"rel": ["next"], "href": "/b"}]}', "/b"),
        ("/api", '{"link": [{"relation": "next", "url": "/b"}]}', "/b"),
        ("/api", '{"links": [{"rel": "next", "href": "/search", "method": "POST"}]}', None),
        ("/api", '{"items": [{"links": [{"rel": "next", "href": "/b"}]}]}', None),
        ("/v1/teas", '{"@odata.nextLink": "teas?$skiptoken=2"}', "/v1/teas?$skiptoken=2"),
        ("/v1/shops(1)/teas", '{"@odata.context": "/v1/$metadata#teas", "@odata.nextLink": "teas?$skip=2"}', "/v1/teas?$skip=2"),
        ("/v1/teas", '{"d": {"__next": "teas?$skiptoken=2"}}', "/v1/teas?$skiptoken=2"),
        ("/api", '{"hydra:view": {"hydra:next": "/api?page=2"}}', "/api?page=2"),
        ("/api", '{"next": "ab/12=="}', None),
        ("/feed", '<feed xml:base="/old/"><link xml:base="2026/" rel="next" href="2.xml"/></feed>', "/old/2026/2.xml"),
        ("/feed", '<feed><link rel="http://www.iana.org/assignments/relation/next" href="?p=2"/></feed>', "/feed?p=2"),
        ("/feed", '<feed><entry><link rel="next" href="/part-2"/></entry></feed>', None),
    ],
)  # fmt: skip
def test_the_next_page(path, html, wanted):
    assert next_page(Page(html, SITE + path)) == (wanted and SITE + wanted)


@pytest.mark.parametrize(
    ("selector", "text"),
    [
        ("li.on a", '<li class="on"><a href="/b#top">x</a></li>'),
        ("li.on", '<li class="on"><a href="/b">x</a></li>'),
        ("button::attr(data-url)", '<button data-url="/b">x</button>'),
        ("//a[. = 'x']/@href", '<a href="/a">y</a><a href="/b">x</a>'),
        ("add(at, `1`) == `2` && '/b'", '{"at": 1}'),
        ("paging.more", '{"paging": {"more": "/b"}}'),
    ],
)
def test_a_selector_names_it(selector, text):
    assert ListStrategy(next=selector).next_page(Page(text, SITE)) == f"{SITE}/b"


@pytest.mark.parametrize(
    ("option", "text", "reason"),
    [
        ("a", '<a href="https://other.example/2">x</a>', "another site"),
        ("a", '<a href="javascript:more()">x</a>', "script"),
        ("cursor", '{"cursor": "ab12"}', "no address"),
        (
            True,
            '<a class="next" href="?a=x">Next</a><a class="next" href="?b=x">Next</a>',
            "two values",
        ),
    ],
)
def test_a_link_that_cannot_be_followed_is_a_reject(option, text, reason):
    page = Page(text, SITE)
    assert ListStrategy(next=option).next_page(page) is None
    assert [reason in reject.reason for reject in page.rejects] == [True]


@pytest.mark.parametrize(
    "options",
    [
        {"next": "a[["},
        {"next": 5},
        {"next": {"param": "p"}},
        {"next": {"param": "p", "step": 0}},
        {"next": {"param": "p", "step": 1, "value": "a"}},
        {"next": {"param": "p", "valeu": "a"}},
        {"max_pages": 0},
    ],
)
def test_bad_options(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        ListStrategy(**options)


@pytest.mark.parametrize(
    ("mark", "is_followed"),
    [
        ("disabled", False),
        ('aria-disabled="true"', False),
        ('class="next is-disabled"', False),
        ('disabled="false"', True),
        ('class="disabled:opacity-50 not-disabled"', True),
    ],
)
def test_a_link_that_is_marked_as_disabled_is_not_followed(mark, is_followed):
    page = Page(f'<nav><a href="?page=2" {mark}>Next</a></nav>', "https://shop.example/teas")
    assert next_page(page) == ("https://shop.example/teas?page=2" if is_followed else None)


def test_a_headers_name_may_have_any_case():
    response = TextResponse(f"{SITE}/api", body=b"[]", headers={"link": '</b>; rel="next"'})
    assert next_page(Page.from_response(response)) == f"{SITE}/b"
