"""Hiding the keys in addresses, wherever in a text they stand."""

import pytest

from scrapy_extract.runtime.redact import hide_keys, hide_keys_of


@pytest.mark.parametrize(
    "text",
    [
        "/p/1?api_key={}",
        "https://shop.example/?a=1&amp;accessToken={}&amp;b=2",
        "https://shop.example/tea;jsessionid={}?size=2",
        "https://shop.example/#access_token={}",
        "https://shop.example/?auth%5Btoken%5D={}",
        "https://shop.example/login?next=/tea?sid={}",
        "https://shop.example/login?next=%2Ftea%3Fsid%3D{}%26size%3D2",
        'cannot fetch "https://shop.example/?key={0}" (or /b?sig={0}), nor /c?token={0}.',
        r'{{"raw": "<a href=\"/?key={}\">"}}',
    ],
)
def test_a_key_is_hidden_and_the_text_around_it_is_kept(text):
    assert hide_keys(text.format("f9c04e1b.77-aa")) == text.format("hidden")


RANDOM, HEX = "q7Zk2LmX9vB4nR1tYw8KpD3sHj6FgC0aEu5N", "9f86d081884c7d659a2feaa0c55ad015"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("https://api.example/weather?q=Oslo&appid={}", HEX),
        ("https://shop.example/feed?k={}&page=2", RANDOM),
        ("/tea?id={}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbg"),
        ("cannot fetch https://shop.example/feeds/{}.", RANDOM),
        ("https://api.example/v6/{}/latest", HEX[:24]),
        ("https://api.example/api_key/{}/teas?page=2", "a81kd02mfh38dk1l"),
        ("https://api.example/{}/getUpdates", f"bot1234:{RANDOM}"),
        ("https://shop.example/{}/tea.aspx", "(S(lit3py55t21z5v55vlm25s55))"),
    ],
)
def test_a_key_is_known_by_its_shape(text, key):
    assert hide_keys(text.format(key)) == text.format("hidden")


@pytest.mark.parametrize(
    "path",
    [
        f"/detail/{HEX}",
        f"/product/{RANDOM}",
        f"/tea?productId={HEX}&variant={RANDOM}",
        f"/teas?after={RANDOM}&next_token={RANDOM}",
        f"/oat-cookies/{HEX}",
        "/key/yale-cylinder-key-blank-1109",
        "/t/3f2504e0-4f89-41d3-9a0c-0305e82c3301?ean=40063813339310000001",
        "/AppleIPhone15ProMax256GBBlackTitanium",
        "/Sony-WH-1000XM5-B09XS7JWHH-XL-2TB-EU/4iV5W9uYEdYUVa79Axb7Rh",
        "/%D0%97%D0%B5%D0%BB%D1%91%D0%BD%D1%8B%D0%B9-Sencha-100",
    ],
)
def test_a_products_slug_or_id_is_no_key(path):
    assert hide_keys(f"https://shop.example{path}") == f"https://shop.example{path}"


def test_only_the_keys_of_one_address_are_hidden_in_its_page():
    url = f"https://jo:pw@shop.example/f/{RANDOM}/teas?token=0a1b2c3d4e"
    page = f'{url} <a href="/f/{RANDOM}/7?a=1&amp;token=0a1b2c3d4e">?key=0a1b2c3d5f'
    assert hide_keys_of(url, page) == (
        "https://shop.example/f/hidden/teas?token=hidden "
        '<a href="/f/hidden/7?a=1&amp;token=hidden">?key=0a1b2c3d5f'
    )


def test_a_short_password_and_a_login_are_hidden():
    assert hide_keys("ftp://jo:p@ss@shop.example/?pwd=12") == "ftp://shop.example/?pwd=hidden"


@pytest.mark.parametrize(
    "text",
    [
        "https://shop.example/?key=teas&keywords=darjeeling&page_token=f9c04e1b77aa",
        "https://shop.example or jo@shop.example",
        '{"site": "https://shop.example","mail":"jo@shop.example"}',
        "https://shop.example/@jo",
    ],
)
def test_other_text_is_left_alone(text):
    assert hide_keys(text) == text
