from datetime import date, datetime
from decimal import Decimal

import pytest

from scrapy_extract.changes.compare import doubt_of, is_same

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [
        ("price", Decimal("4.50"), 4.5),
        ("price", 100, Decimal("1E+2")),
        ("price", "£4.50", "£ 4.5"),
        ("price", "12.00", 12),
        ("price", "4,50 €", "4,5 €"),
        (
            "images",
            ["https://cdn.example/a?sig=0a1b2c3d4e"],
            ["https://cdn.example/a?sig=9f8e7d6c5b"],
        ),
        ("name", "Café “Noir”", 'CAFE\u0301\u00a0 "noir"'),
        ("start", at("2027-03-01T12:00+01:00"), at("2027-03-01T11:00+00:00")),
        ("start", date(2027, 3, 1), at("2027-03-01T11:00")),
        ("tags", ["a", "b"], ["B", "a"]),
        ("tags", [], None),
        (
            "variants",
            [{"sku": "a", "price": 1}, {"sku": "b"}],
            [{"sku": "b", "price": None}, {"price": 1.0, "sku": "a"}],
        ),
        (
            "image",
            "http://shop.example/a.jpg?w=1&utm_source=x",
            "https://www.shop.example/a.jpg?w=1",
        ),
    ],
)
def test_another_spelling_is_no_change(field, old, new):
    assert is_same(field, old, new)


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [
        ("price", 0, None),
        ("price", "1.000", "1"),
        ("price", "4.05", "4.5"),
        ("sku", "007", "7"),
        ("in_stock", False, None),
        ("start", at("2027-03-01T12:00+01:00"), at("2027-03-01T12:00+00:00")),
        ("tags", ["a", "a"], ["a"]),
        ("instructions", ["Boil", "Pour"], ["Pour", "Boil"]),
        ("image", "https://shop.example/A.jpg", "https://shop.example/a.jpg"),
    ],
)
def test_another_value_is_a_change(field, old, new):
    assert not is_same(field, old, new)


@pytest.mark.parametrize(
    ("field", "old", "new", "doubt"),
    [
        ("price", 4, 12, ""),
        ("price", Decimal("4.50"), 45, "it moved by a factor of 10"),
        ("salary_min", 50_000, 50, "it moved by a factor of 1,000"),
        ("price", 4, 0, "it fell to zero"),
        ("price", 4, None, "the value is no longer found"),
        ("regular_price", 4, None, ""),
        ("review_count", 2, 30, ""),
        ("area", 85, 8500, "it moved by a factor of 100"),
        ("price", float("nan"), 4, ""),
        ("images", ["//a/b.jpg?v=1"], ["//a/b.jpg?v=2"], "only the query of its address differs"),
        ("video", "https://a.example/watch?v=1", "https://a.example/watch?v=2", ""),
    ],
)
def test_doubts(field, old, new, doubt):
    assert doubt_of(field, old, new) == doubt
