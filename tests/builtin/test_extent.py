"""What a reply says of the length of its list."""

import json

import pytest

from scrapy_extract import Page
from scrapy_extract.builtin.extent import extent_of


def sign(text, rows=4):
    extent = extent_of(Page(text, "https://shop.example/"), rows)
    return extent.sign_of_more(extent.reached or extent.rows, 1)


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("Showing 4 of 8", "4 of 8 rows"),
        ("You have seen <b>4</b> products out of <b>1,200</b>", "4 of 1,200 rows"),
        ("Näytetään 5–8 / 20", "8 of 20 rows"),
        ("Показано с 1 по 4 из 20 (всего 5 страниц)", "4 of 20 rows"),
        ("20件中4件を表示", "4 of 20 rows"),
        ("Seite 1 von 7", "1 of 7 pages"),
        ("Page 7 of 7", None),
        ("Showing 17–20 of 20 results", None),
        ("Showing 4 of 4", None),
        ("Showing 3 of 8", None),
        ("4 out of 5 stars", None),
        ('<span class="rating">4 von 5</span>', None),
        ("Delivery in 4 to 6 days", None),
        ("4 for £10", None),
        ("Sizes 4/8", None),
        ("4 ports for RJ45", None),
        ("© 2021-2024 Licence 90210", None),
        ("Showing 4 of 90 reviews", None),
        ("<span hidden>Showing 4 of 8</span>", None),
        ("<i>4 of 9 left</i><br><i>2 of 9 left</i><br><i>1 of 9 left</i>", None),
    ],
)
def test_a_count_in_text(html, wanted):
    assert sign(f"<p>{html}</p>") == wanted


@pytest.mark.parametrize(
    ("data", "has_more"),
    [
        ({"count": 9}, True),
        ({"count": 4}, False),
        ({"count": 4, "next_cursor": "a"}, True),
        ({"last": False}, True),
        ({"pagination": {"current_page": 2, "last_page": 2}}, False),
        ({"has_more": False, "next_cursor": "a"}, False),
        ({"cursor": "a", "next_cursor": None}, False),
        ({"owner": {"followers": {"total": 90, "has_more": True}}}, False),
        ({"items": [{"total": 90}] * 4}, False),
        # The schema has left some entries out.
        ({"items": [{}] * 9, "total": 9}, False),
    ],
)
def test_a_sign_in_json(data, has_more):
    assert bool(sign(json.dumps({"data": {"items": [{}] * 4} | data}))) == has_more


@pytest.mark.parametrize(
    ("stated", "wanted"),
    [
        ({"currency": "USD"}, None),
        ({"subtotal": 1200}, None),
        ({"currency": "USD", "offset": 0}, "7 of 1,299 rows"),
        ({}, "7 of 1,299 rows"),
    ],
)
def test_the_total_of_a_cart_is_no_count_of_rows(stated, wanted):
    assert sign(json.dumps({"items": [{}] * 7, "total": 1299, "count": 7} | stated), 7) == wanted
