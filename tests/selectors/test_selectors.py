from itertools import count
from random import Random

import pytest
import soupsieve
from bs4 import BeautifulSoup

from scrapy_extract import ConfigError, Page
from tests.support.pages import run

LIST = """<ul id="u"><li class="k" lang="en-GB">1</li><!-- c --><li class="k x" data-v="a b">2</li>
<li><b>3</b> tail <a href="/a">4</a><a>5</a></li></ul><p></p>"""


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("li:not(.x, :has(b))", ["1"]),
        (":is(ul li) > b", ["3"]),
        (".k:nth-of-type(2)", ["2"]),
        ("li:nth-last-child(1 of .k)", ["2"]),
        ("li.k[data-v!='a b']", ["1"]),
        ("li:lang(en)", ["1"]),
        ("li:-soup-contains-own('tail') b", ["3"]),
        ("LI[DATA-V~=b]", ["2"]),
        ("li:last-child::text", ["tail"]),
        ("li:last-child ::text", ["3", "tail", "4", "5"]),
        ("a::attr(href), b::text", ["3", "/a"]),
        ("ul ::attr(href)", ["/a"]),
        ("(//li)[2] | //b", ["2", "3"]),
        ("ul > li[@lang]", ["1"]),
        ("li[2]", ["2"]),
        ("count(.//li)", [3]),
        (".//li[re:test(@class, '^K X', 'i')]", ["2"]),
        (".//li[has-class('x')]/@data-v", ["a b"]),
    ],
)
def test_matches(selector, expected):
    assert run(LIST, {"name": "v", "selector": selector, "multiple": True}) == [{"v": expected}]


@pytest.mark.parametrize(
    "selector",
    [
        "a:hovr",
        "a[href",
        "a:not(.b",
        "li:nth-child(x)",
        "a,",
        "td.1x",
        "//a[",
        ".//a[ends-with(@href, 'x')]",
        "a::before",
        "a[title='x]",
        "a." * 20_000,
    ],
    ids=lambda selector: selector[:30],
)
def test_a_broken_selector_is_refused_with_its_field(selector):
    with pytest.raises(ConfigError, match="field 'link': bad selector"):
        run("", {"name": "link", "selector": selector}, base="div > p")


def random_tree(rng, depth, numbers):
    tag, classes = rng.choice(["div", "span", "section"]), rng.choice(["", "a", "b", "a b"])
    children = (
        "".join(random_tree(rng, depth - 1, numbers) for _ in range(rng.randint(0, 4)))
        if depth
        else ""
    )
    return f'<{tag} class="{classes}" id="n{next(numbers)}">{children}</{tag}>'


def random_selector(rng, depth=1):
    def compound():
        extras = [
            "",
            "",
            ".a",
            ".b",
            ":first-child",
            ":last-of-type",
            ":nth-child(2n+1)",
            ":nth-last-child(-n+2)",
            ":empty",
        ]
        if depth:
            inner = random_selector(rng, depth - 1)
            extras += [
                f":not({inner})",
                f":is({inner}, .b)",
                f":has({rng.choice(['', '>', '+', '~'])} {inner.split()[0].replace('*', 'div')})",
            ]
        return rng.choice(["div", "span", "*"]) + rng.choice(extras)

    return compound() + "".join(
        rng.choice([" ", " > ", " + ", " ~ "]) + compound() for _ in range(rng.randint(0, 2))
    )


@pytest.mark.parametrize("seed", range(40))
def test_css_agrees_with_soupsieve_which_crawl4ai_uses(seed):
    rng = Random(seed)
    numbers = count()
    trees = "".join(
        f"<section id='r{n}'>{random_tree(rng, 4, numbers)}</section>" for n in range(3)
    )
    html = f"<html><head></head><body>{trees}</body></html>"
    records = soupsieve.select("section", BeautifulSoup(html, "lxml"))
    matching = 0
    while matching < 15:
        selector = random_selector(rng)
        found = [
            [match["id"] for match in soupsieve.select(selector, record)] for record in records
        ]
        matching += any(found)
        field = {"selector": selector, "attribute": "id"}
        got = run(
            html,
            {"name": "id", "attribute": "id"},
            field | {"name": "all", "multiple": True},
            field | {"name": "first"},
            base="section",
        )
        assert [record["all"] for record in got] == found, selector
        assert [record["first"] for record in got] == [ids[0] if ids else None for ids in found]


def test_later_siblings_end_at_the_next_record():
    html = "<dl><dt>A</dt><dd>1</dd><dd>2</dd><dt>B</dt><dt>C</dt><dd>3</dd></dl>"
    records = run(
        html, {"name": "k"}, {"name": "v", "selector": "~ dd", "multiple": True}, base="dt"
    )
    assert [record["v"] for record in records] == [["1", "2"], [], ["3"]]


@pytest.mark.parametrize("base", ["tbody tr", "table > tbody > tr", "//table/tbody/tr"])
def test_a_tbody_that_only_a_browser_has_leaves_out_the_head(base):
    html = "<table><thead><tr><th>H</th></tr></thead><tr><td>1</td></tr></table>"
    assert run(html, {"name": "v"}, base=base) == [{"v": "1"}]


def test_content_after_the_end_of_the_document_is_read():
    html = "<html><body><p>1</p></body><p>2</p></html><p>3</p>"
    assert run(html, {"name": "v", "selector": "p", "multiple": True}, base="body") == [
        {"v": ["1", "2", "3"]}
    ]


def test_content_before_an_implied_body_is_in_the_body():
    assert run("<title>T</title><main>1</main><p>2</p>", {"name": "v"}, base="body") == [
        {"v": "1 2"}
    ]


def test_a_page_cut_short_by_the_parser_is_reported():
    page = Page("<div>x" * 3000)
    page.view("text")
    assert "stopped before the end" in page.rejects[0].reason
