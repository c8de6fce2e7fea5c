"""Small pages and schemas that several test files share."""

from datetime import date
from decimal import Decimal

from example_project.demo_shop import book, book_page
from scrapy_extract import Page, SchemaStrategy

PRODUCTS = {
    "baseSelector": ".p",
    "fields": [{"name": "name", "selector": "b"}, {"name": "price", "selector": "i"}],
}
BY_SCHEMA = {"type": "schema", "schema": PRODUCTS}
BY_MODEL = {"type": "llm", "fields": ["name", "price"]}


def products(*numbers):
    cards = "".join(
        f'<div class="p"><b>Widget {n}</b> costs <i>${n + 10}</i></div>' for n in numbers
    )
    return f'<html lang="en"><body>{cards}</body></html>'


def sentences(*numbers):
    return "".join(f"<p>Widget {n} costs ${n + 10}</p>" for n in numbers)


def names(items):
    return sorted(int(item["name"].split()[1]) for item in items)


def run(html, *fields, base="html", url="https://shop.example/a/b", **keys):
    return SchemaStrategy({"baseSelector": base, "fields": list(fields), **keys}).run(
        Page(html, url)
    )


def truth(number):
    """A book of the demo shop, as a feed has it."""
    return {name: value for name, value in book(number).items() if name != "id"}


def typed_truth(number):
    entry = truth(number)
    return entry | {
        "price": Decimal(entry["price"]),
        "published": date.fromisoformat(entry["published"]),
    }


def shop_page(number, redesigned=False):
    return Page(book_page(book(number), redesigned), f"https://shop.example/book/{number}")


def shop_pages(numbers, redesigned=False):
    return {f"/book/{n}": book_page(book(n), redesigned) for n in numbers}


BLOCK_PAGE = "<title>Just a moment...</title><h1>Checking your browser</h1>Verify you are human"


LISTING = {
    "type": "schema",
    "schema": {
        "baseSelector": "li",
        "fields": [{"name": "url", "selector": "a::attr(href)", "as": "url"}, {"name": "row"}],
    },
}


def listing(urls):
    return "".join(f'<li><a href="{url}">Row {n}</a></li>' for n, url in enumerate(urls))


BY_HAND = {
    "baseSelector": "main",
    "fields": [
        {"name": "title", "selector": "h1"},
        {"name": "price", "selector": ".price"},
        {"name": "isbn", "selector": "th:contains('ISBN') + td"},
    ],
}
