"""Finding the link to the next page."""

import pytest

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


@pytest.mark.parametrize("options", [{"next": "a[["}, {"next": 5}, {"max_pages": 0}])
def test_bad_options(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        ListStrategy(**options)
