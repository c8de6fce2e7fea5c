"""How the page's index classifies text."""

import pytest

from scrapy_extract import Page, SchemaStrategy
from scrapy_extract.page.flags import Flags


def flags_of(markup, css="", page="<html lang='en'>"):
    index = Page(f"{page}<style>{css}</style><h1>Tea</h1><p>Green and hot.</p>{markup}").index
    [node] = [node for node in index.nodes if node.text == "$5"]
    return index.flags(node.parent)


@pytest.mark.parametrize(
    ("markup", "flags"),
    [
        ("<p>$5</p>", Flags.NONE),
        ("<div hidden><p>$5</p></div>", Flags.HIDDEN),
        ('<p class="hidden">$5</p>', Flags.HIDDEN),
        ('<p class="hidden md:block">$5</p>', Flags.NONE),
        ('<p class="hidden min-[600px]:!block">$5</p>', Flags.NONE),
        ('<p class="d-none d-lg-flex">$5</p>', Flags.NONE),
        ('<p class="hidden-gems">$5</p>', Flags.NONE),
        ('<div class="tab-pane" style="display:none">$5</div>', Flags.COLLAPSED),
        ('<div class="timetable" style="display:none">$5</div>', Flags.HIDDEN),
        ('<p class="sr-only">$5</p>', Flags.SPOKEN),
        ('<p class="a-text-strike">$5</p>', Flags.STRUCK),
        ('<p class="strikeThrough">$5</p>', Flags.STRUCK),
        ('<p class="strikeprice">$5</p>', Flags.STRUCK),
        ('<p class="no-strike">$5</p>', Flags.NONE),
        ('<p class="airstrike thunderstruck">$5</p>', Flags.NONE),
        ('<div class="product_tag-strike"><h2>Ball</h2><p>$5</p></div>', Flags.NONE),
        ('<p class="old-price">$5</p><p class="price">$4</p>', Flags.FORMER),
        ('<p class="old-price">$5</p>', Flags.NONE),
        ('<div class="related"><s>$5</s></div>', Flags.RECOMMENDED | Flags.STRUCK),
        ("<h2>You may also like</h2><!-- teas --><ul><li>$5</li></ul>", Flags.RECOMMENDED),
        ('<div class="unrelated">$5</div>', Flags.NONE),
        ("<nav>$5</nav>", Flags.NAVIGATION),
        ("<article><footer>$5</footer></article>", Flags.NONE),
        ('<div class="site-menu">$5</div>', Flags.NAMED_NAVIGATION),
        ('<div class="has-sidebar">$5</div>', Flags.NONE),
    ],
)
def test_markup(markup, flags):
    assert flags_of(markup) == flags


def test_a_box_around_the_pages_content_says_nothing_of_it():
    assert flags_of('<div class="modal hidden"><main>$5</main></div>') == Flags.NONE


@pytest.mark.parametrize(
    ("css", "is_hidden"),
    [
        (".a{display:none}", True),
        ("h3, P.a.b { color: red; DISPLAY : NONE ; }", True),
        ('@import "x.css"; #x{display:none}', True),
        (".box > .a{display:none}", True),
        (".box{display:none}", True),
        (".b{display:block} .a{display:none}", True),
        (".a{display:none!important} #x{display:block}", True),
        (".shop .a{display:none}", True),
        ("@media print{.b{color:red}} .a{display:none}", True),
        (".ab{display:none} span.a{display:none} .other .a{display:none}", False),
        (".a{display:none} .box:hover .a{display:block}", False),
        (".x:not(.y, .a, .z){display:none}", False),
        ('@media print{.b::after{content:"}"} .a{display:none}}', False),
        (".is-loading .a{display:none}", False),
        ("/* .a{display:none} */", False),
        (".a::after{display:none} .a:empty{display:none}", False),
        (".a{--display:none}", False),
        (".a{display:none} .b{display:block}", False),
        (".box .a{display:block} .a{display:none}", False),
        (".a{display:none} .box p{display:block}", False),
        ("@media (max-width:40em){.b{color:red} .a{display:none}}", False),
        (".a{display:none} @media (min-width:40em){.a{display:flex}}", False),
        # A script takes this class away before the page is seen.
        (".no-js .a{display:none}", False),
        ("}}{{ .a[{display:none", False),
    ],
)
def test_the_style_sheet(css, is_hidden):
    markup = '<div class="box"><p id="x" class="a b">$5</p></div>'
    assert (
        Flags.HIDDEN in flags_of(markup, css, '<html class="no-js"><body class="shop is-loading">')
    ) is is_hidden


@pytest.mark.parametrize(
    "markup",
    [
        '<style media="print">.a{display:none}</style><p class="a">$5</p>',
        '<noscript><style>.a{display:none}</style></noscript><p class="a">$5</p>',
        '<style>.a{display:none}</style><p class="a" style="display:block">$5</p>',
    ],
)
def test_a_rule_that_does_not_hold_for_a_visitor(markup):
    assert flags_of(markup) == Flags.NONE


def test_a_number_that_is_all_hidden_is_rejected():
    fields = [{"name": "name", "selector": "h1"}, {"name": "price", "selector": "p", "as": "int"}]
    page = Page('<h1>Tea</h1><p><b class="d-none">5</b></p>')
    records = SchemaStrategy({"baseSelector": "body", "fields": fields}).run(page)
    assert records == [{"name": "Tea", "price": None}]
    [reject] = page.rejects
    assert reject.field == "price"
    assert "all its text is hidden" in reject.reason


def test_recommendations_stay_aside_where_they_are_all_that_a_page_has():
    cards = "".join(f'<li><a href="/{n}">Another green tea</a> <b>${n}</b></li>' for n in range(5))
    page = Page(f'<main><p>No results</p><ul class="related">{cards}</ul></main>')
    assert all(map(page.index.is_aside, page.root.iter("li")))
