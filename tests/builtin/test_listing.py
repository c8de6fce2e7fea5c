"""The list strategy."""

import itertools
import random
import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import pytest

from scrapy_extract import (
    ArticleStrategy,
    ListStrategy,
    Page,
    PageError,
    ProductStrategy,
    next_page,
)
from scrapy_extract.builtin.kinds import kind_of, likely_kinds

NAMES = [
    "Sencha of Uji",
    "Roasted Hojicha",
    "Silver Needle",
    "Assam Breakfast",
    "Earl Grey",
    "Milk Oolong",
]
LINKS = [f"https://shop.example/p/{n}" for n in range(6)]
MENU = "".join(f'<li><a href="/c/{n}">Department number {n}</a></li>' for n in range(20))
FILTERS = "".join(
    f'<li><label><input type="checkbox"> Origin {n} <i>({n})</i></label></li>' for n in range(12)
)
FRAME = f"""<html lang="en-GB"><body><nav><ul>{MENU}</ul></nav><div><ul>{FILTERS}</ul></div>
<main><h1>Teas</h1>{{}}</main><footer><ul>{MENU}</ul></footer></body></html>"""


def card(n, name=None, price=None, more="", classes="tile"):
    price = price or f"£{n + 4}.50"
    return (
        f'<div class="{classes}"><a href="/p/{n}"><img src="data:," data-src="/{n}.jpg"></a>{more}'
        f'<h3><a href="/p/{n}">{name or NAMES[n]}</a></h3><p class="price">{price}</p></div>'
    )


def each(pattern):
    return "".join(pattern.format(n=n, name=name, day=n + 13) for n, name in enumerate(NAMES))


def read(main, **options):
    return ListStrategy(**options).run(Page(FRAME.format(main), "https://shop.example/teas"))


def column(records, name):
    return [record[name] for record in records]


CARDS = list(map(card, range(6)))
LAYOUTS = {
    "grid": "".join(CARDS),
    "lines of a grid": "".join(f'<div class="line">{"".join(CARDS[n : n + 3])}</div>' for n in (0, 3)),
    "sections": "".join(f"<section><h2>Part {n}</h2>{''.join(CARDS[n : n + 2])}</section>" for n in (0, 2, 4)),
    "a featured card": card(0, classes="hero big") + "".join(CARDS[1:]),
    "an advertisement": "".join(CARDS[:3]) + '<div class="tile"><p>Join our club</p></div>' + "".join(CARDS[3:]),
    "rows behind a button": "".join(CARDS[:3]) + "".join(CARDS[3:]).replace("<div", "<div hidden"),
    "a script's template": "".join(CARDS) + card(9, "{{name}}").replace("<div", "<div hidden"),
    "recommendations": f"<div>{''.join(CARDS)}</div><h2>You may also like</h2><div>{''.join(card(n, f'Teapot {n}') for n in range(10, 20))}</div>",
    "results": each('<li><a href="/p/{n}">{name}</a><p>A tea that we like, number {n}.</p></li>'),
    "siblings": each('<h3><a href="/p/{n}">{name}</a></h3><p>A tea that we like, number {n}.</p>'),
    "terms": f"""<dl>{each('<dt><a href="/p/{n}">{name}</a></dt><dd>Picked on {day} May 2026</dd>')}</dl>""",
    "two lines a row": f"""<table>{each('<tr class="a"><td>{n}.</td><td><a href="/p/{n}">{name}</a></td></tr><tr><td></td><td>{day} points</td></tr>')}</table>""",
    "lines of text": f"""<p>{each('<a href="/p/{n}">{name}</a> picked on {day} May 2026<br>')}</p>""",
    "table": f"""<table><tr><th>Picked</th><th>Tea</th></tr>{each('<tr><td>{day} May 2026</td><td><a href="/p/{n}">{name}</a></td></tr>')}</table>""",
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_main_list(layout):
    records = read(LAYOUTS[layout])
    assert (column(records, "title"), column(records, "url")) == (NAMES, LINKS)


def test_a_row_is_typed_and_its_other_values_are_named():
    more = '<span class="card__origin">Japan</span><p>Leaf grade: A</p><time datetime="2026-05-13">May</time>'
    assert read(card(0, price="<s>£6.00</s> £4.50", more=more) + card(1, more=more))[0] == {
        "title": NAMES[0],
        "url": LINKS[0],
        "image": "https://shop.example/0.jpg",
        "price": Decimal("4.50"),
        "regular_price": Decimal("6.00"),
        "currency": "GBP",
        "date": date(2026, 5, 13),
        "origin": "Japan",
        "leaf_grade": "A",
        read(card(0, more=more) + card(1, more=more))[0].popitem()[0]: "May",
    }


def test_a_tables_columns_keep_their_headers():
    rows = each(
        '<tr><td>{name}</td><td>£{day}.00</td><td>£{day}00</td><td>05/{day}/2026</td><td><a href="/{n}.pdf">PDF</a></td></tr>'
    )
    [first, *_] = read(
        f"<table><tr><th>Tea</th><th>Unit price</th><th>Turnover</th><th>Picked</th><th>Sheet</th></tr>{rows}</table>"
    )
    texts = {
        "Tea": NAMES[0],
        "Unit price": "£13.00",
        "Turnover": "£1300",
        "Picked": "05/13/2026",
        "Sheet": "PDF",
    }
    assert first.items() >= (texts | {"price": 13, "date": date(2026, 5, 13)}).items()


def test_a_thread_with_replies():
    def post(n, *replies):
        head = f'<div class="by"><a href="/u/{n}">reader{n}</a> <a href="/c/{n}"><time datetime="2026-05-1{n}">then</time></a></div>'
        return f'<li class="post">{head}<div class="remark"><p>Remark number {n}.</p></div><ol>{"".join(replies)}</ol></li>'

    records = read(f"<ol>{post(0, post(1, post(2)), post(3))}{post(4)}{post(5)}</ol>")
    assert column(records, "remark") == [f"Remark number {n}." for n in range(6)]
    assert column(records, "url") == [f"https://shop.example/c/{n}" for n in range(6)]


@pytest.mark.parametrize("main", [f'<ul><li class="product">{card(0)}</li></ul>', card(0)])
def test_a_last_page_of_one_row(main):
    assert column(read(main), "title") == NAMES[:1]


@pytest.mark.parametrize(
    "main",
    [
        "<p>No teas match.</p>",
        f"<p>No teas match.</p><ul><li>{card(9, '{{ tea.name }}', '{{ tea.price }}')}</ul>",
        f"<p>No teas match.</p><ul hidden><li>{card(0)}<li>{card(1)}</ul>",
        "<ul hidden><li><a href=/a>Sencha of Uji</a> <b>Lot of the year</b><li><a href=/b>Roasted Hojicha</a> <b>Lot of the day</b>",
        *(
            f"<p>No teas match.</p><{box}>{each('<li><a href=/p/{n}>{name}</a> <b>Lot {n} of the harvest</b>')}"
            for box in ("aside", "ul class=sidebar")
        ),
        f"<p>No teas match.</p><h2>Popular teas</h2><div>{''.join(CARDS)}</div>",
        each(
            '<p>We have bought {name} from one <a href="/p/{n}">family</a> for {day} years, and hope to go on.</p>'
        ),
    ],
)
def test_a_page_with_no_list(main):
    assert read(main) == []


def test_an_introduction_does_not_shift_the_texts_under_the_headings():
    main = each('<h3><a href="/p/{n}">{name}</a></h3><p>Picked on {day} May 2026</p>')
    records = read(f"<p>All that we sell</p>{main}")
    assert [(it["title"], it["date"].day) for it in records] == list(
        zip(NAMES, range(13, 19), strict=True)
    )


def test_a_sum_under_another_header_or_hidden_is_no_price():
    lines = each("<tr><td>{name}<td>£{day}00<td>Japan <i hidden>£{day}</i>")
    assert "price" not in read(f"<table><tr><th>Tea<th>Turnover<th>Origin{lines}</table>")[0]
    assert "price" not in read("".join(card(n, price="<i hidden>£4</i>") for n in range(6)))[0]


def test_of_two_bare_prices_in_a_row_the_first_is_its_own():
    more = '<div><h4>Goes well with</h4><p class="price">£90.00</p></div></div>'
    records = read("".join(card(n).removesuffix("</div>") + more for n in range(6)))
    assert records[0]["price"] == Decimal("4.50")


def test_a_range_of_prices_is_withheld_and_its_text_kept():
    page = Page(FRAME.format(card(0, price="£4.00 – £9.00") + "".join(CARDS[1:])))
    first = ListStrategy().run(page)[0]
    assert (first["price"], first["price_text"]) == (None, "£4.00 – £9.00")
    assert [(it.field, it.raw) for it in page.rejects] == [("price", "£ 4.00 – £ 9.00")]


@pytest.mark.parametrize("text", ["£1.2M", "(£5.00)", "-£5.00", "4万5000円"])
def test_a_part_of_a_sum_is_no_price(text):
    first = read(card(0, price=text) + "".join(CARDS[1:]))[0]
    assert first["price"] is None
    assert text in first.values()


def test_a_title_is_not_the_link_to_a_writer_or_a_company():
    main = each(
        '<div class="job"><div class="job-company"><h5><a class="btn" href="/company/{n}">Firm {n}</a></h5></div>'
        '<a href="/~w{n}"><img src="/{n}.png"></a><a href="/~w{n}">w{n}</a>'
        '<div class="job-title"><h3><a class="btn" href="/p/{n}">{name}</a></h3></div></div>'
    )
    assert (column(read(main), "title"), column(read(main), "url")) == (NAMES, LINKS)


def test_a_class_for_each_row_does_not_make_a_column_for_each():
    words = ["".join(it) for it in itertools.product("aeiou", "bdgklmnprs", "aeiou", "lnr")]
    rows = (card(n, f"Tea {it}", more=f'<p class="ma{it}">{it}</p>') for n, it in enumerate(words))
    records = read("".join(rows))
    assert len(records[0]) < 210
    assert all(it in record.values() for it, record in zip(words, records, strict=True))


def test_a_sum_in_a_headline_is_no_price():
    records = read(
        each(
            '<li><h3><a href="/p/{n}">{name} sold for £{day} at the auction</a></h3><p>Lot {n}</p></li>'
        )
    )
    assert "price" not in records[0]


def test_columns_keep_their_names_when_a_part_comes_and_goes():
    def names(*badged):
        parts = '<div><span class="x9Qz7a">Japan</span><span class="k2Lm8b">Loose</span></div>'
        badge = '<div><span class="w4Tt1c">New</span></div>'
        records = read(
            "".join(
                card(n, more=parts.replace("<div>", badge[:-6] * (n in badged) or "<div>"))
                for n in range(6)
            )
        )
        return {
            value: name
            for record in records
            for name, value in record.items()
            if value in ("Japan", "Loose")
        }

    assert names() == names(0) == names(*range(6))


@dataclass
class Tea:
    name: str
    price: float
    leaf_grade: str


def test_an_item_class_picks_among_the_columns():
    main = "".join(card(n, more="<p>Leaf grade: A</p>") for n in range(6))
    assert read(main, item=Tea, fields={"name": "title"})[0] == {
        "name": NAMES[0],
        "price": 4.5,
        "leaf_grade": "A",
    }


def random_markup(chance, words, depth=0):
    parts = []
    for _ in range(chance.randint(1, 3)):
        if depth > 2 or chance.random() < 0.4:
            parts.append(f" {next(words)} ")
        else:
            tag = chance.choice(["div", "p", "span", "b", "a", "h4", "em"])
            classes = chance.choice(["", "note", "col-6", "meta"])
            parts.append(
                f'<{tag} class="{classes}">{random_markup(chance, words, depth + 1)}</{tag}><!-- -->'
            )
    return "".join(parts)


@pytest.mark.parametrize("seed", range(40))
def test_no_text_of_a_row_is_left_out(seed):
    def row(n):
        words = (f"word{n}x{count}y" for count in range(1000))
        return f'<li class="tile"><a href="/p/{n}"><img src="/{n}.jpg">{NAMES[n]}</a>{random_markup(random.Random(seed), words)}</li>'

    rows = list(map(row, range(6)))
    records = read(f"<ul>{''.join(rows)}</ul>")
    found = [set(re.findall(r"word\w+?y", " ".join(map(str, it.values())))) for it in records]
    assert found == [set(re.findall(r"word\w+?y", it)) for it in rows]


PIECES = [
    *(f"<{it}>" for it in "h1 h2 ul li table tr td th dl dt dd p div a time select option del sup form button".split()),
    *(f"</{it}>" for it in "h1 ul li table tr td p div a".split()),
    '<a href="http://[">', '<a href="?page=2" rel="next">', '<div class="price">', '<img width="²">', "<!-- -->", "<br>",
    "$", "€", "0", "1.299", "99", "-", " ", ":", "By", "SKU", "5 March 2026", "Add to cart", "٣", "9" * 120, "\x0c", "word " * 30,
    '<script type="application/ld+json">{"@type": "Product", "name": [[]], "offers": [null, 1, {"price": {}, "url": 5}], "image": [{}], "aggregateRating": {"reviewCount": "1e999"}}</script>',
    '<script type="application/ld+json">{"@type": "Article", "headline": 1, "author": [[{"name": [null]}]], "datePublished": {}, "mainEntityOfPage": 5}</script>',
    '<script id="__NUXT_DATA__">[["Ref", 0]]</script>', '<script>window.__NUXT__=(function(a){return {</script>',
]  # fmt: skip


@pytest.mark.parametrize("seed", range(10))
def test_no_strategy_fails_on_odd_markup(seed):
    chance = random.Random(seed)
    for _ in range(30):
        run = "".join(chance.choices(PIECES, k=chance.randint(1, 25)))
        page = Page(f"<html><h1>Tea</h1>{run * chance.randint(1, 4)}", "https://shop.example/")
        for strategy in (ProductStrategy(), ArticleStrategy(), ListStrategy()):
            assert all(record.keys() for record in strategy.run(page))
        assert next_page(page) in (None, "https://shop.example/?page=2")


def tea_line(n):
    return f'<tr><td><a href="/p/{n}">{NAMES[n]}</a><td>Japan<td>£4.0{n}'


@pytest.mark.parametrize("tag", ["td", "th"])
@pytest.mark.parametrize("headed", [range(6), (0, 1, 2, 3, 5), (0, 2, 4), (0, 3)], ids=str)
def test_a_heading_across_a_table_fills_no_column(tag, headed):
    lines = (
        (f"<tr><{tag} colspan=3>Group {n}" if n in headed else "") + tea_line(n) for n in range(6)
    )
    records = read(f"<table><tr><th>Name<th>Origin<th>Price{''.join(lines)}</table>")
    assert (column(records, "title"), column(records, "Origin")) == (NAMES, ["Japan"] * 6)
    # No row is given the heading of the next.
    assert not any(f"Group {n + 1}" in record.values() for n, record in enumerate(records))


def test_a_note_across_a_table_stays_with_the_row_above_it():
    lines = (f"{tea_line(n)}<tr><td colspan=3>Note {n}" for n in range(6))
    records = read(f"<table><tr><th>Name<th>Origin<th>Price{''.join(lines)}</table>")
    assert column(records, "Name") == NAMES
    assert all(f"Note {n}" in record.values() for n, record in enumerate(records))


@pytest.mark.parametrize(
    "lines",
    [
        "<tr><td colspan=600 rowspan=600>Tea<td>1" * 30,
        "<tr>" + "<td rowspan=0>Tea" * 400 + "<tr><td>Tea<td>1" * 400,
    ],
    ids=["wide", "tall"],
)
def test_a_table_of_mostly_merged_cells_is_refused(lines):
    with pytest.raises(PageError, match="merged cells"):
        read(f"<table><tr><th>A<th>B{lines}</table>")


@pytest.mark.parametrize("after", ["", "</main><footer><p>Tea Ltd <b>2026</b></p></footer>"])
@pytest.mark.parametrize("unclosed", [range(30), range(0, 30, 7), [4]], ids=str)
@pytest.mark.parametrize("opening", ["<div class=card>", "<div>", "<article class=tea><img>"])
def test_cards_with_no_end_tag_are_all_rows(opening, unclosed, after):
    def unclosed_card(n):
        badge = "<i class=badge>New</i>" if n % 4 == 3 else ""
        end = "" if n in unclosed else f"</{re.search('[a-z]+', opening)[0]}>"
        return f"{opening}<a href=/p/{n}>Lot {n} of tea</a>{badge}<b class=price>£{n + 1}</b>{end}"

    records = read("".join(map(unclosed_card, range(30))) + after)
    assert [(it["title"], it["price"]) for it in records] == [
        (f"Lot {n} of tea", n + 1) for n in range(30)
    ]


def test_a_thousand_cards_with_no_end_tag():
    main = "".join(
        f"<div class=card><a href=/p/{n}>Lot {n} of tea</a><b>£4</b>" for n in range(999)
    )
    assert len(read(main)) == 999


def with_a_tile(link, classes="tile", more=""):
    tile = f'<div class="{classes}"><a href="{link}"><img src="/x.jpg"></a><h3><a href="{link}">Free delivery over £40</a></h3>{more}</div>'
    page = Page(FRAME.format("".join([*CARDS[:3], tile, *CARDS[3:]])), "https://shop.example/teas")
    return ListStrategy().run(page), page.rejects


@pytest.mark.parametrize(("link", "classes"), [("/offers", "tile"), ("/p/offers", "tile promo")])
def test_a_promotion_among_priced_cards_is_rejected(link, classes):
    records, [reject] = with_a_tile(link, classes)
    assert (column(records, "title"), reject.raw["title"]) == (NAMES, "Free delivery over £40")


@pytest.mark.parametrize(
    "options",
    [
        {"link": "/p/9", "classes": "tile sold-out"},
        {"link": "/bespoke", "more": '<p class="price">On request</p>'},
    ],
)
def test_a_product_with_no_price_is_kept(options):
    records, rejects = with_a_tile(**options)
    assert (len(records), rejects) == (7, [])


@pytest.mark.parametrize(
    ("cell", "text"),
    [("$24<sup>95</sup>", "$24.95"), ("<b>24<small>95</small> €</b>", "24.95 €")],
)
def test_a_column_keeps_raised_cents_apart(cell, text):
    lines = each(f"<tr><td>{{name}}<td class=price>{cell}")
    assert read(f"<table><tr><th>Name<th>Price{lines}</table>")[0]["Price"] == text


def test_a_picture_before_each_heading_belongs_to_the_row_after_it():
    records = read(each('<img src="/{n}.jpg"><h3><a href="/p/{n}">{name}</a></h3><p>Lot {n}</p>'))
    assert column(records, "image") == [f"https://shop.example/{n}.jpg" for n in range(6)]


@pytest.mark.parametrize("period", [2, 3])
@pytest.mark.parametrize("opening", ["<div>", "<div class=card>"])
def test_cards_with_and_without_a_link_may_take_turns(opening, period):
    def tea(n):
        name = f"Tea of lot {n}" if n % period else f"<a href=/p/{n}>Tea of lot {n}</a>"
        return f"{opening}<h3>{name}</h3><b class=price>£{n + 1}.50</b></div>"

    records = read("".join(map(tea, range(12))))
    assert column(records, "price") == [n + Decimal("1.50") for n in range(12)]


@pytest.mark.parametrize("hiding", ["hidden", "style=display:none", "id=more"])
def test_rows_in_a_hidden_box_are_kept_unless_they_are_copies(hiding):
    style = "<style>#more { display: none }</style>"
    shown, hidden = "".join(CARDS[:3]), "".join(CARDS[2:])
    main = f"{style}<div class=grid>{shown}</div><div class=grid {hiding}>{hidden}</div>"
    assert column(read(main), "title") == NAMES


def test_what_is_hidden_inside_a_hidden_row_stays_out():
    last = card(5, more="<p class=price hidden>£99.00</p>").replace("<div", "<div hidden")
    record = read("".join(CARDS[:5]) + last)[-1]
    assert record["price"] == Decimal("9.50")
    assert "99" not in str(record)


@pytest.mark.parametrize(
    "main",
    [
        f"<div class=g id=cookies>{card(9, 'Matcha')}</div><div class=g>{''.join(CARDS)}</div>",
        "".join([*CARDS[:3], "<div class=tile>Matcha green tea, £9.00</div>", *CARDS[3:]]),
        f"<table>{''.join(map(tea_line, range(3)))}<tr><td>Matcha<td colspan=3>Sold out".replace("<td>Japan", "<td>Japan<td>Leaf"),
    ],
    ids=["named like a notice", "only text", "fewer cells"],
)  # fmt: skip
def test_a_row_is_delivered_or_rejected(main):
    page = Page(FRAME.format(main), "https://shop.example/teas")
    assert "Matcha" in str([ListStrategy().run(page), page.rejects])


def test_a_menu_in_a_table_of_its_own_is_no_row():
    menu = (
        '<table><tr class="a"><td>Menu</td><td><a href="/submit">Submit a tea</a></td></tr></table>'
    )
    assert column(read(menu + LAYOUTS["two lines a row"]), "title") == NAMES


def test_a_text_that_both_of_two_rows_have_is_no_title():
    row = """<li><a href="/p/{0}"><img src="/{0}.jpg"></a><p>{1}</p><b class="price">£{0}</b>
    <a class="order" href="/p/{0}">Nunua</a></li>""".format
    rows = ListStrategy().run(f"<h1>Teas</h1><ul>{row(4, 'Sencha green tea')}{row(5, 'Assam black tea')}</ul>")  # fmt: skip
    assert [row["title"] for row in rows] == ["Sencha green tea", "Assam black tea"]


def panel(caption="<h2>New in</h2>"):
    rows = "".join(
        f'<li><a href="/new/{n}"><img src="/n{n}.jpg"></a><strong><a href="/new/{n}">Cast iron teapot number {n}</a></strong>'
        f"<em>£{n + 20}.00</em><a href='/add?id={n}'>Add to basket</a></li>"
        for n in range(6)
    )
    return f"<div class=left>{caption}<ul>{rows}</ul></div>"


QUESTIONS = each("<details><summary>How is {name} brewed?</summary><p>%s</p></details>" % ("With water that has just boiled. " * 8))  # fmt: skip
BESIDE_A_CATEGORY = {
    "a panel before": f"{panel()}<div><h1>Teas</h1>{{}}</div>",
    "a panel after": f"<div><h1>Teas</h1>{{}}</div>{panel()}",
    "a panel with a named caption": f"<h1>Teas</h1>{{}}{panel('<div class=block-title><b>Neu</b></div>')}",
    "a lesser heading": f"<title>Teas | Shop</title><div><h2>Teas</h2>{{}}</div>{panel()}",
    "a caption of their own": "<h1>Teas</h1><div class=results><h2>All teas</h2>{}</div>",
    "subcategories": f"<h1>Teas</h1><ul>{each('<li><a href=/c/{n}><img src=/c{n}.jpg>All teas like {name}</a><p>Picked by hand</p>')}</ul>{{}}",
    "questions": f"<h1>Teas</h1>{{}}<section><h2>Questions</h2>{QUESTIONS}</section>",
    "questions first": f"<h1>Teas</h1><section>{QUESTIONS}</section>{{}}",
}


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("layout", BESIDE_A_CATEGORY)
def test_a_short_category_is_the_list_under_the_heading(layout, count):
    html = BESIDE_A_CATEGORY[layout].format(f"<div class=products>{''.join(CARDS[:count])}</div>")
    assert column(ListStrategy().run(html), "title") == NAMES[:count]


def test_offers_that_come_first_may_have_a_caption():
    html = f"<h1>Teas</h1>{panel()}<section>{card(0)}</section>"
    assert len(ListStrategy().run(html)) == 6


def test_the_colours_in_each_card_are_not_the_list():
    def colours(n):
        return "".join(f"<li><a href='/p/{n}?c={c}'>Tin number {c}</a>" for c in range(20))

    records = read("".join(card(n, more=f"<ul>{colours(n)}</ul>") for n in range(3)))
    assert column(records, "title") == NAMES[:3]


def test_one_card_whose_currency_has_its_own_tag():
    row = '<article><h3><a href="/p/1">Чай</a></h3><span>1 500 <small>₽</small></span></article>'
    assert column(read(row), "price") == [1500]


FACTS = [("Level", "Entry level"), ("Hours", "Full-time"), ("Team", "Night production"), ("Industry", "Food and drink")]  # fmt: skip


@pytest.mark.parametrize(
    "about",
    [
        '<script type="application/ld+json">{"@type": "JobPosting", "title": "Night Baker"}</script>',
        f"<p>{'Bake bread for the morning round. ' * 9}</p>",
    ],
    ids=["stated", "told"],
)
@pytest.mark.parametrize(
    "fact",
    [
        "<li><h3>{}</h3><span>{}, as agreed with us</span></li>",
        "<dt>{}</dt><dd>{}, as agreed with us</dd>",
        "<div class=fact><b>{}:</b> {}, as agreed with us</div>",
    ],
)
def test_a_box_of_facts_is_no_list(fact, about):
    facts = "".join(itertools.starmap(fact.format, FACTS))
    html = f"<h1>Night Baker</h1>{about}<div id=facts>{facts}</div>"
    assert ListStrategy().run(html) == []
    assert len(ListStrategy(scope="#facts").run(html)) == len(FACTS)


STORY = f"<p>{'A keeper tends the last lighthouse of the coast. ' * 3}</p>" * 9
FILM = '<meta property="og:type" content="video.movie">'
REVIEW = (
    '<li><a href="/u/{n}">Viewer {n}</a> <time>{day} May 2026</time><p>Slow, but fine.</p></li>'
)
ASIDES = {
    "reviews of a stated subject": f"{FILM}<p>{'Kurz gesagt. ' * 40}</p><ul>{each(REVIEW)}</ul>",
    "reviews of a stated home": '<script type="application/ld+json">{"@type": "Apartment", "name": "The Keeper"}</script>'
    + f"<p>{'Kurz gesagt. ' * 40}</p><ul>{each(REVIEW)}</ul>",
    "a few reviews after a text": STORY + REVIEW.format(n=1, day=13) + REVIEW.format(n=2, day=14),
    "many facts": "<p>A short film.</p>"
    + "".join(f"<div><b>Feld {it}:</b> <i>Wert {it} ist hier</i></div>" for it in "ABCDEFGHIJKLMNOP")
    + f"<p>{'Mehr dazu. ' * 12}</p>",
    "facts with links": f"<p>{'Kurz gesagt. ' * 5}</p>" * 14 + "<section>"
    + "".join(f'<div><b>Feld {it}:</b> <a href="/w/{it}">Wert {it} ist hier</a> <i>mehr</i></div>' for it in "ABCDEFGHIJKLMNOP")
    + "</section>",
    "chapters": "<section>"
    + "".join(f'<div><h2>Part {it} <a href="/edit/{it}">edit</a></h2><p>{"He keeps the light. " * 6}</p></div>' for it in "ABCDE")
    + f"</section><blockquote>{'A keeper tends the last lighthouse of the coast. ' * 20}</blockquote>",
    "offers after its own price and text": f"<b>£12.50</b>{STORY}<div>{''.join(CARDS[:3])}</div>",
    "previous and next": "<p>A short film.</p><ul>"
    '<li><a rel=prev href="/f/1"><img src="/1.jpg"><b>The Harbour at Dawn</b><i>1 May 2026</i></a></li>'
    '<li><a rel=next href="/f/3"><img src="/3.jpg"><b>The Road to the Sea</b><i>3 May 2026</i></a></li></ul>',
}  # fmt: skip


@pytest.mark.parametrize("aside", ASIDES)
def test_what_goes_with_one_subject_is_no_list(aside):
    html = f"<h1>The Keeper</h1><div>{ASIDES[aside]}</div>"
    assert ListStrategy().run(Page(html, "https://films.example/f/2")) == []


ABOUT = "<p>A keeper finds a boat.</p>" + "".join(f"<dt>{a}</dt><dd>{b}</dd>" for a, b in FACTS)
LONG_REVIEW = REVIEW.replace("Slow, but fine.", "Slow at first, but its second half is well worth the wait for it, part {n}.")  # fmt: skip
AS_LIKELY_ONE_SUBJECT = {
    "reviews": f"{ABOUT}<section><h2>Was Gäste sagen</h2><ul>{each(LONG_REVIEW)}</ul></section>",
    "pairs": f"<table>{each('<tr><td>{name}</td><td>Wert {day}</td></tr>')}</table>",
    "linked pairs": each('<div class=line><b>{name}</b> <a href="/w/{n}">Wert {day}</a></div>'),
    "groups": each("<section><h3>{name}</h3><dl><dt>Size<dd>{day} cm<dt>Power<dd>{n} W</dl></section>"),
    "chapters": each("<div><h2>{name}</h2><p>%s</p></div>" % ("He keeps the light. " * 7)),
}  # fmt: skip


@pytest.mark.parametrize("rows", AS_LIKELY_ONE_SUBJECT)
def test_rows_that_may_describe_one_subject_are_a_list_only_when_asked_for(rows):
    page = Page(f"<h1>The Keeper</h1>{AS_LIKELY_ONE_SUBJECT[rows]}", "https://films.example/f/2")
    assert "list" not in likely_kinds(page)
    assert len(ListStrategy().run(page)) == len(NAMES)


@pytest.mark.parametrize(
    "rows",
    [
        f"<ul>{each(LONG_REVIEW)}</ul>",
        each('<div class=line><a href="/w/{n}">{name}</a> <b>Feld {day}</b></div>'),
        each('<div class=line><b>No. {day}</b> <a href="/w/{n}">{name}</a></div>'),
        f"{ABOUT}<h2>Decided</h2><ul>{each(LONG_REVIEW.replace('/u/', '/case/'))}</ul>",
    ],
    ids=["only reviews", "linked titles", "numbered rows", "linked rows under a caption"],
)
def test_records_are_a_list_unasked(rows):
    page = Page(f"<h1>The Keeper</h1>{rows}", "https://films.example/f/2")
    assert kind_of(page, likely_kinds(page)) == "list"


@pytest.mark.parametrize(
    ("between", "kind"),
    [("", "list"), ("<h2>Further afield</h2>", "article"), ("<p>By Ann Lee</p>", "article")],
)
def test_an_introduction_does_not_make_a_category_an_article(between, kind):
    text = f"<p>{'Choosing well takes time, and we have tried to help. ' * 6}</p>" * 3
    page = Page(FRAME.format(f"{text}{between}<div>{''.join(CARDS[:3])}</div>"), LINKS[0])
    assert kind_of(page, likely_kinds(page)) == kind


def test_the_episodes_of_a_stated_series_are_its_list():
    series = '<script type="application/ld+json">{"@type": "TVSeries", "name": "Keepers"}</script>'
    episodes = each('<li><a href="/e/{n}">{name}</a> <span>Part {n} of the story</span></li>')
    assert (
        column(ListStrategy().run(f"{series}<h1>Keepers</h1><ul>{episodes}</ul>"), "title") == NAMES
    )


def test_a_page_that_is_mostly_reviews_is_their_list():
    assert len(ListStrategy().run(f"{FILM}<h1>The Keeper</h1><ul>{each(REVIEW)}</ul>")) == 6


@pytest.mark.parametrize("filters", ["", '<a href="?to=5">£5.00</a><label>£9.00</label>'])
def test_a_short_category_may_follow_a_long_introduction(filters):
    assert column(read(f"{STORY}{filters}<div>{''.join(CARDS[:2])}</div>"), "title") == NAMES[:2]


REMARK = "I tried the new kettle last week, and its lid keeps sticking when it is hot."


@pytest.mark.parametrize(
    "joined",
    [
        '<dl><dt><i title="Joined"></i></dt><dd>{day} May 2010</dd></dl><p>{day} May 2026</p>',
        '<p class=since>{day} May 2010</p><time datetime="2026-05-{day}">Yesterday</time>',
    ],
)
def test_a_post_is_not_dated_by_its_writer(joined):
    records = read(each(f"<article><a href=/u/{{n}}>u{{n}}</a>{joined}<p>{REMARK}</p></article>"))
    assert column(records, "date") == [date(2026, 5, day) for day in range(13, 19)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("<b>May {day}, 2026 @ 1:00 pm</b> - <b>9:00 pm</b>", datetime(2026, 5, 13, 13)),
        ("May {day} @ 1:00 pm - 9:00 pm", datetime(2026, 5, 13, 13)),
        ("{day} May 2026, 13:00", datetime(2026, 5, 13, 13)),
        ("{day} May", date(2026, 5, 13)),
        ("Book by 1 May 2026, 13:00", date(2026, 5, 13)),
    ],
)
def test_the_hour_that_a_row_shows_is_kept(text, wanted):
    row = f'<li><time datetime="2026-05-{{day}}">{text}</time><h3><a href=/p/{{n}}>{{name}}</a></h3></li>'
    assert read(each(row))[0]["date"] == wanted


def posts(names, texts=(REMARK,) * 4):
    return [
        f'<div class=meta><a class=user href="/u/{name}">{name}</a> <time class=when>1{n} May 2026</time></div><div class=message>{text}</div>'
        for n, (name, text) in enumerate(zip(names, texts, strict=True))
    ]


def test_a_name_is_no_price():
    rows = posts(["TL300", "MK120", "MDL450", "dev"])
    assert "price" not in read("".join(map("<div class=post>{}</div>".format, rows)))[0]
    assert read(each("<li><a href=/p/{n}>{name}</a> <b>RM{day}</b></li>"))[0]["price"] == 13


@pytest.mark.parametrize(
    "opening", ["<div class=question>{}</div>", "<div><article>{}</article></div>"]
)
def test_the_opening_post_is_a_row_of_its_thread(opening):
    first, *others = posts(names := ["anna", "bertil", "carmen", "dev"])
    replies = "".join(map("<li class=answer>{}</li>".format, others))
    records = read(f"{opening.format(first)}<div><h2>Answers</h2><ul>{replies}</ul></div>")
    assert column(records, "user") == names


@pytest.mark.parametrize(
    "text",
    [
        "<b>Unplug it.</b><br>Pour in vinegar.<ul><li>Wait.</li></ul>",
        "<blockquote class=quote>Unplug it.</blockquote><p>Pour in vinegar.</p><i>Wait.</i>",
        "<h4>Unplug it.</h4><table><tr><td>Pour in vinegar.<td>Wait.</table>",
    ],
)
def test_a_formatted_text_is_one_value(text):
    rows = posts("abcd", [REMARK, text, f"{REMARK} Yes.", f"{REMARK} No."])
    records = read("".join(map("<div class=post>{}</div>".format, rows)))
    assert records[1]["message"] == "Unplug it. Pour in vinegar. Wait."


@pytest.mark.parametrize("link", ["<a href=/c/{0}>{0}</a>", "<a class=tag href='?c={0}'>{0}</a>"])
@pytest.mark.parametrize("between", [", ", " ", " | "])
def test_a_field_of_one_link_or_several_keeps_its_column(link, between):
    kinds = [["Green", "Japan"], ["Roasted"], ["White"]]
    boxes = (f"<div class=kinds>{between.join(map(link.format, own))}</div>" for own in kinds)
    records = read("".join(card(n, more=box) for n, box in enumerate(boxes)))
    assert column(records, "kinds") == list(map(", ".join, kinds))


@pytest.mark.parametrize(
    "pay",
    [
        "<i class=mark>$</i><b class=sum>150</b> - <i class=mark>$</i><b class=sum>180</b> / week",
        "<b class=low>150</b> to <b class=high>180</b> <i class=mark>€</i>",
        "<i class=mark>$</i><b class=sum>150</b> / week",
    ],
)
def test_a_range_or_a_rate_is_one_value(pay):
    records = read(each(f"<li><h3><a href=/p/{{n}}>{{name}}</a></h3><p class=pay>{pay}</p></li>"))
    assert records[0]["pay"] == re.sub("<.*?>", "", pay)


@pytest.mark.parametrize(
    "row",
    [
        '<a href="/topic/lot{0}">Lot{0}</a><h3>{1}</h3><a href="/p/{2}">Read more</a>',
        '<a href="/p/{2}"><img src="/{2}.jpg"><i>Estuary Picture Agency {0}</i></a><a href="/p/{2}">{1}</a>',
        '<figure><img src="/{2}.jpg"><p class=credit>Estuary Picture Agency {0}</p></figure><p>{1}</p><a href="/p/{2}">More</a>',
        '<a href="/p/{2}"><span><b>{1}</b></span></a><p>Lot {2}</p>',
    ],
    ids=["a topic", "a text on the picture", "a credit", "a colon"],
)
def test_what_stands_beside_a_title_is_not_taken_for_it(row):
    titles = [f"Harvest{':' * ('<b>' in row)} {name} is in" for name in NAMES]
    rows = (row.format("abcdef"[n], title, n) for n, title in enumerate(titles))
    records = read("".join(map("<article>{}</article>".format, rows)))
    assert (column(records, "title"), column(records, "url")) == (titles, LINKS)


@pytest.mark.parametrize(
    ("sums", "price"),
    [
        (
            "<p>Retail price: <b>£12.50</b></p><p>In stock</p><p>Ships today</p><p>Your savings: <b>£1.00</b></p><p>Your price: <b>£11.50</b></p>",
            None,
        ),
        (
            '<table><tr><td class="one">£3.46<td class="ten">£2.49<td class="all">£1.44</table>',
            Decimal("3.46"),
        ),
        ('<span class="commentAmount">30</span>', None),
        ('<p>Sign in for prices</p><input name="qty">', None),
    ],
    ids=["offered below", "tiers", "a count", "an order form"],
)
def test_the_price_among_a_rows_other_numbers(sums, price):
    row = '<li><a href="/p/{0}"><img src="/{0}.jpg"><h3>{1}</h3></a>{2}</li>'
    rows = "".join(row.format(n, name, sums) for n, name in enumerate(NAMES))
    records = ListStrategy().run(Page(FRAME.format(f"<ul>{rows}</ul>"), "https://shop.example/"))
    assert [record.get("price") for record in records] == [price] * len(NAMES)
