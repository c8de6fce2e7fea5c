"""The pages that any site has give no record, and a form beside real content changes nothing."""

import pytest

from scrapy_extract import Page
from scrapy_extract.strategies.registry import build_strategy
from tests.support.shop import listing, script

URL = "https://town.example/x/7"
NOTES = (
    "<p>We keep what you tell us for as long as the law asks, and give it to nobody else at all.</p>"
    * 8
)
LINKS = "".join(
    f'<div class="box"><a href="/h/{n}">Help topic {n}</a><p>Read on</p></div>' for n in range(3)
)
SIGN_IN = '<form>Kunde <input name="u"> Kennwort <input type="PASSWORD"></form>'
WRITE_IN = """<form><p><label>Address</label> <span>*</span><input> <i>Required</i></p>
    <p><label>Location:</label><select><option>Leeds</select></p><textarea></textarea></form>"""
FIRM = "<p>Phone: 0113 496 0123</p><p>Email: desk@crust.example</p>"


def read(kind, body, title="Willkommen zurück"):
    page = Page(f"<html><title>{title}</title><body><h1>{title}</h1>{body}</body></html>", URL)
    return build_strategy({"type": kind}).run(page), page.rejects


@pytest.mark.parametrize(
    ("kind", "form", "rest"),
    [
        ("article", SIGN_IN, NOTES),
        ("article", WRITE_IN, NOTES),
        ("job", WRITE_IN, "<p>Location: Leeds</p>"),
        ("business", SIGN_IN, FIRM),
    ],
)
def test_a_page_that_opens_with_a_form_gives_no_record(kind, form, rest):
    assert read(kind, rest)[0]
    records, [reject] = read(kind, form + rest)
    assert (records, reject.reason) == ([], "it is taken for a form to fill in")


def test_the_boxes_beside_a_sign_in_form_are_no_list():
    assert [len(read("list", form + LINKS)[0]) for form in ("", SIGN_IN)] == [3, 0]


def test_the_rows_of_a_form_are_no_list():
    row = "<li><b>Question {0}</b> <input> <i>Please answer it in your own words</i></li>"
    assert read("list", f"<ul>{''.join(map(row.format, range(6)))}</ul>")[0] == []


@pytest.mark.parametrize(
    ("kind", "body", "count"),
    [
        ("article", NOTES + WRITE_IN, 1),
        ("article", f"<aside>{SIGN_IN}</aside><input>{NOTES}", 1),
        ("article", WRITE_IN + NOTES * 4, 1),
        ("article", f'<input readonly value="{URL}"><textarea readonly></textarea>{NOTES}', 1),
        ("job", "<p>Company: Crust Ltd</p>" + WRITE_IN, 1),
        ("business", FIRM + WRITE_IN, 1),
        ("list", WRITE_IN + listing(1, 2, 3), 3),
        ("list", SIGN_IN + listing(*range(1, 21)), 20),
    ],
    ids=[
        "comments",
        "side box",
        "essay",
        "share box",
        "application",
        "contact form",
        "filters",
        "long list",
    ],
)
def test_content_beside_a_form_is_read(kind, body, count):
    assert len(read(kind, body)[0]) == count


def test_a_forms_label_introduces_no_value():
    [job], _ = read("job", "<p>Company: Crust Ltd</p><p>Job type: Full-time</p>" + WRITE_IN)
    assert (job["company"], job["location"]) == ("Crust Ltd", None)


@pytest.mark.parametrize("kind", ["event", "property"])
@pytest.mark.parametrize(
    "body", ["<p>Address: 1 York Road, Leeds</p>", '<p class="price">£430.00</p>']
)
def test_an_address_or_a_price_alone_makes_no_thing(kind, body):
    assert read(kind, body)[0] == []


@pytest.mark.parametrize("kind", ["article", "list"])
def test_a_films_reviews_are_neither_an_article_nor_its_list(kind):
    review = f'<div class="say"><a href="/u/{{0}}">Reader {{0}}</a><time>5 March 2026</time>{NOTES}</div>'
    body = NOTES + "".join(map(review.format, range(15)))
    assert read(kind, script({"@type": "Movie", "name": "Amour"}) + body, "Amour")[0] == []


@pytest.mark.parametrize(("title", "count"), [("About us", 0), ("The truth about us", 1)])
def test_only_its_whole_heading_makes_an_article_a_page_about_the_site(title, count):
    assert len(read("article", NOTES, title)[0]) == count


def test_the_sites_phone_number_alone_makes_no_business():
    assert read("business", '<p><a href="tel:01134960123">0113 496 0123</a></p>')[0] == []


def test_an_entity_that_states_nothing_makes_no_record():
    assert read("business", script({"@type": "LocalBusiness", "url": URL}))[0] == []
