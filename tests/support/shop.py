"""The parts of a made-up tea shop's pages."""

import json

from scrapy_extract import Page

URL = "https://shop.example/products/sencha"


BUY = "<form><button>Add to cart</button></form>"


FRAME = """<!doctype html><html lang="{lang}"><head><title>{title}</title>{head}</head><body class="{body}">
<header><a href="/">Leaf</a><p>Free shipping over $50.00</p><a href="/cart">Cart $0.00</a></header>
<main>{main}</main><footer><a href="/terms">Terms</a> Gift cards from $10.00</footer></body></html>"""


def cards(*prices):
    return "".join(
        f'<li class="tile"><a href="/products/other-{n}"><img src="/{n}.jpg"><h3>Other tea {n}</h3></a>'
        f'<span class="price">{price}</span><button>Add to cart</button></li>'
        for n, price in enumerate(prices)
    )


def script(data, kind="application/ld+json", **attributes):
    more = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<script type="{kind}"{more}>{json.dumps(data)}</script>'


def entity(offers, **more):
    return script({"@type": "Product", "name": "Sencha", "offers": offers} | more)


def page(box="", head="", *, url=URL, lang="en-US", body="", heading="<h1>Sencha</h1>", after=BUY):
    main = f"{heading}<div>{box}</div>{after}"
    return Page(
        FRAME.format(main=main, head=head, lang=lang, body=body, title="Sencha | Leaf"), url
    )


def listing(*links, onward=None):
    cards = "".join(
        f'<li class="tile"><a href="{link}"><img src="/{n}.jpg"><h3>Tea number {n}</h3></a>'
        f'<p class="price">£{n}.50</p><p class="origin">Hill {n}</p></li>'
        for n, link in (it if isinstance(it, tuple) else (it, f"/p/{it}") for it in links)
    )
    pager = f'<p class="pager"><a href="{onward}" rel="next">Next</a></p>' if onward else ""
    return f'<html lang="en-GB"><h1>Teas</h1><ul>{cards}</ul>{pager}</html>'
