"""A made-up plant nursery, whose pages the tests of learning and drift vary."""

import json
import re

from scrapy_extract import Page, learn_schema

URL = "https://nursery.example"
FIELDS = ["name", "price", "code"]
BY_HAND = {
    "baseSelector": ".plant",
    "fields": [
        {"name": "name", "selector": "h1"},
        {"name": "price", "selector": ".price", "as": "float"},
        {"name": "code", "selector": "dt:contains('Code') + dd"},
    ],
}

_COLOURS = "Blue Copper Dwarf Golden Purple Silver Weeping White Wild Winter Woolly".split()
_KINDS = "Aster Birch Clover Fern Holly Iris Juniper Lupin Maple Sage Thyme Willow Yarrow".split()


def plant(number):
    return {
        "name": f"{_COLOURS[number % len(_COLOURS)]} {_KINDS[number % len(_KINDS)]}",
        "price": 4.25 + number,
        "code": f"PL-{1000 + number}",
    }


def plants(numbers):
    return [plant(number) for number in numbers]


def amount(value):
    return f'<span class="price">£{value:,.2f}</span>'


def framed(main, footer="Opening hours"):
    return (
        '<!doctype html><html lang="en"><title>Nursery</title><header><a href="/">Nursery</a></header>'
        f'<nav class="menu"><a href="/list/1">Plants</a></nav><main>{main}</main><footer>{footer}</footer>'
    )


def detail(record, price=None, more="", after="", **frame):
    price = amount(record["price"]) if price is None else price
    return framed(
        f'<div class="plant"><h1>{record["name"]}</h1><div class="buy">{price}</div>{more}'
        f"<dl><dt>Code</dt><dd>{record['code']}</dd><dt>Soil</dt><dd>Any</dd></dl></div>{after}",
        **frame,
    )


def redesigned(record, **frame):
    return framed(
        f'<section class="item-view"><h1 class="headline">{record["name"]}</h1>'
        f'<ul class="facts"><li>Code: <b>{record["code"]}</b></li></ul>'
        f'<p class="offer"><em class="cost">£{record["price"]:,.2f}</em></p></section>',
        **frame,
    )


def card(record, classes="card", price=None):
    price = amount(record["price"]) if price is None else price
    return (
        f'<div class="{classes}"><h3>{record["name"]}</h3><p class="buy">{price}</p>'
        f"<small>{record['code']}</small></div>"
    )


def listing(cards, after=""):
    return framed(f'<h1>Plants</h1><div class="grid">{"".join(cards)}</div>{after}')


def related(cards):
    return f'<section class="related"><h2>You may also like</h2>{"".join(cards)}</section>'


def json_ld(**properties):
    data = json.dumps({"@type": "Product", **properties})
    return f'<script type="application/ld+json">{data}</script>'


def details(numbers, page=detail):
    return {f"/plant/{number}": page(plant(number)) for number in numbers}


def learned(page=detail, records=None):
    """Learn from three pages, and give the schema as a file would."""
    examples = [
        (Page(page(record), f"{URL}/plant/{number}"), record)
        for number, record in enumerate(records or plants(range(3)))
    ]
    return json.loads(json.dumps(learn_schema(examples)))


def reader(truth=plant):
    """Script a stand-in model that is always right, and leaves out recommendations."""

    def read(call):
        own = call.text.partition("You may also like")[0]
        records = (truth(int(code) - 1000) for code in dict.fromkeys(re.findall(r"PL-(\d+)", own)))
        return [{name: record.get(name) for name in call.fields} for record in records]

    return read


def in_order(items):
    return sorted(items, key=lambda item: item["code"])
