"""Jobs, events, homes, recipes and businesses, from the metadata and from the page alone."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from scrapy_extract import BusinessStrategy, Page, RecipeStrategy
from scrapy_extract.builtin.kinds import likely_kinds
from scrapy_extract.strategies.registry import build_strategy
from tests.support.shop import script

URL = "https://town.example.co.uk/things/7"
ADDRESS = {
    "@type": "PostalAddress",
    "streetAddress": "1 York Road",
    "addressLocality": "Leeds",
    "postalCode": "LS1 1AA",
}
WHOLE_ADDRESS = "1 York Road, Leeds, LS1 1AA"
JOB = {
    "company": "Crust Ltd",
    "location": "Leeds",
    "salary_min": 30000,
    "salary_max": 35000,
    "currency": "GBP",
    "salary_period": "year",
    "date_posted": date(2026, 3, 5),
    "valid_through": date(2026, 4, 30),
}
EVENT = {"venue": "Town Hall", "address": WHOLE_ADDRESS, "organizer": "Leeds Choir"}
EVENT |= {"price": Decimal(12), "currency": "GBP"}
HOME = {"price": 950, "currency": "GBP", "address": WHOLE_ADDRESS, "bedrooms": 2}
HOME |= {"bathrooms": 1.5, "area": 64, "area_unit": "m2"}
RECIPE = {
    "author": "Ann Lee",
    "ingredients": ["2 eggs, beaten", "100 g flour"],
    "instructions": ["Mix them.", "Fry, and turn once."],
    "servings": "4",
    "prep_time": 10,
    "cook_time": 65,
    "total_time": 75,
}
FIRM = {"address": WHOLE_ADDRESS, "phone": "0113 496 0123", "email": "desk@crust.example"}
FIRM |= {"website": "https://crust.example/"}

STATED = {
    "job": {
        "@type": "JobPosting",
        "hiringOrganization": {"@type": "Organization", "name": "Crust Ltd"},
        "jobLocation": {"@type": "Place", "address": ADDRESS},
        "baseSalary": {
            "@type": "MonetaryAmount",
            "currency": "GBP",
            "value": {"minValue": 30000, "maxValue": "35000.00", "unitText": "YEAR"},
        },
        "jobLocationType": "TELECOMMUTE",
        "datePosted": "2026-03-05T09:00:00Z",
        "validThrough": "2026-04-30",
    },
    "event": {
        "@type": "MusicEvent",
        "startDate": "2026-10-17",
        "endDate": "2026-10-18",
        "location": {"@type": "Place", "name": "Town Hall", "address": ADDRESS},
        "organizer": {"name": "Leeds Choir", "url": "https://choir.example"},
        "offers": {"price": "12", "priceCurrency": "GBP"},
        "eventStatus": "https://schema.org/EventPostponed",
    },
    "property": {
        "@type": "RealEstateListing",
        "offers": {"price": 950, "priceCurrency": "GBP"},
        "about": {
            "@type": "Apartment",
            "address": ADDRESS,
            "numberOfBedrooms": 2,
            "numberOfBathroomsTotal": 1.5,
            "floorSize": {"value": 64, "unitCode": "MTK"},
        },
    },
    "recipe": {
        "@type": "Recipe",
        "author": {"name": "Ann Lee"},
        "recipeIngredient": RECIPE["ingredients"],
        "recipeInstructions": [
            {"name": "Batter", "itemListElement": [{"text": own} for own in RECIPE["instructions"]]}
        ],
        "recipeYield": ["4", "4 servings"],
        "prepTime": "PT10M",
        "cookTime": "PT1H5M",
        "totalTime": "PT75M",
    },
    "business": {
        "@type": "Bakery",
        "address": ADDRESS,
        "telephone": "0113 496 0123",
        "email": "mailto:desk@crust.example",
        "url": "https://crust.example/",
        "openingHoursSpecification": {"dayOfWeek": "Monday", "opens": "08:00", "closes": "16:00"},
    },
}
SHOWN = {
    "job": """<p class=company>Crust Ltd</p><ul><li>Location: Leeds<li>Salary: £30,000 - £35,000 per annum
        <li>Job type: Part-time<li>Posted 5 March 2026<li>Closing date: 30/04/2026</ul>""",
    "event": """<dl><dt>When<dd>17–18 October 2026<dt>Venue<dd>Town Hall
        <dt>Address<dd>1 York Road<br>Leeds<br>LS1 1AA<dt>Price<dd>£12</dl><p>Hosted by Leeds Choir""",
    "property": f"""<p class=price>£950 pcm</p><address>{WHOLE_ADDRESS}</address>
        <ul><li>2 bedrooms<li>1.5 bathrooms<li>64 m²</ul>""",
    "recipe": """<p>By Ann Lee</p><p>Serves 4</p><p>Prep: 10 mins | Cook: 1 hr 5 mins | Total time: 75 mins
        <h2>Ingredients</h2><ul><li>2 eggs, beaten</ul><h3>Then</h3><ul><li>100 g flour</ul>
        <h2>Method</h2><ol><li>Mix them.<li>Fry, and turn once.</ol><h2>Notes</h2><ul><li>Eat.</ul>""",
    "business": f"""<p>Address: {WHOLE_ADDRESS}</p><p>Tel: 0113 496 0123</p>
        <p><a href="mailto:desk@crust.example">Write to us</a></p>
        <p>Website: <a href="https://crust.example/">crust.ex…</a></p>
        <h2>Opening hours</h2><table><tr><td>Monday<td>08:00-16:00</table>""",
}
DAYS = {"start": date(2026, 10, 17), "end": date(2026, 10, 18)}
HOURS = {"opening_hours": ["Monday 08:00-16:00"]}


def page_of(body, language="en-GB"):
    return Page(f'<html lang="{language}"><main><h1>Rising Early</h1>{body}</main>', URL)


def check(kind, page, wanted, **options):
    [record] = build_strategy({"type": kind, **options}).run(page)
    assert {name: record[name] for name in wanted} == wanted
    assert record["name" if kind == "business" else "title"] == "Rising Early"
    assert record["url"] == record["canonical_url"] == URL


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("job", JOB | {"remote": True, "salary": "GBP 30000 - 35000 per year"}),
        ("event", EVENT | DAYS | {"status": "EventPostponed"}),
        ("property", HOME),
        ("recipe", RECIPE),
        ("business", FIRM | HOURS),
    ],
)
def test_from_the_metadata(kind, wanted):
    page = page_of(script(STATED[kind] | {"name": "Rising Early"}))
    check(kind, page, wanted)
    assert (list(likely_kinds(page)), page.rejects) == ([kind], [])


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("job", JOB | {"employment_type": "Part-time", "remote": None}),
        ("event", EVENT | DAYS),
        ("property", HOME | {"price_period": "month"}),
        ("recipe", RECIPE),
        ("business", FIRM | HOURS),
    ],
)
def test_from_the_page(kind, wanted):
    page = page_of(SHOWN[kind])
    check(kind, page, wanted)
    assert (list(likely_kinds(page)), page.rejects) == ([kind], [])


@pytest.mark.parametrize("kind", ["job", "event", "property", "recipe"])
def test_a_page_of_another_kind_gives_no_record(kind):
    strategy = build_strategy(kind)
    for other in STATED.keys() - {kind}:
        assert not strategy.run(page_of(script(STATED[other] | {"name": "Rising Early"})))


def test_a_local_time_and_the_metadatas_are_one():
    start = "2026-10-17T19:30:00+01:00"
    stated = script({"@type": "Event", "name": "Rising Early", "startDate": start})
    page = page_of(f"{stated}<p>When: 17 October 2026, 7:30pm</p>")
    check("event", page, {"start": datetime.fromisoformat(start)})


def test_the_page_settles_a_year():
    page = page_of("<p>Posted 2 October 2026</p><p>When: Saturday 17 October</p><p>Venue: Hall</p>")
    check("event", page, {"start": date(2026, 10, 17)})


def test_a_salary_that_the_page_contradicts_gives_no_figures():
    stated = script(STATED["job"] | {"name": "Rising Early"})
    page = page_of(f"{stated}{'<p>Text</p>' * 20}<p>Salary: £20,000 - £22,000</p>")
    check("job", page, dict.fromkeys(("salary", "salary_min", "salary_max")))
    assert "salary" in [reject.field for reject in page.rejects]


def test_an_employer_that_names_the_window_is_not_the_title():
    page = page_of("<title>Crust Ltd</title><dl><dt>Employer<dd>Crust Ltd<dt>Pay<dd>£13</dl>")
    check("job", page, {"company": "Crust Ltd"})


def test_labels_add_words():
    page = page_of("<p>Työnantaja: Crust Oy</p>", "fi")
    check("job", page, {"company": "Crust Oy"}, labels={"company": ["Työnantaja"]})


def test_a_shops_own_address_does_not_make_its_page_a_business():
    stated = script(STATED["business"] | {"name": "Rising Early"})
    assert "product" in likely_kinds(
        page_of(f"{stated}<p class=price>£4</p><button>Add to cart</button>")
    )


def test_labels_do_not_outweigh_a_products_own_metadata():
    offer = {"@type": "Product", "name": "Rising Early", "offers": {"price": 4}}
    assert "product" in likely_kinds(page_of(script(offer) + SHOWN["recipe"]))


@pytest.mark.parametrize("heading", ["Contact us", "This job has expired", "Search results"])
def test_a_page_about_the_site_is_no_job(heading):
    assert not build_strategy("job").run(f"<h1>{heading}</h1>{SHOWN['job']}")


def test_goods_with_ingredients_are_no_recipe():
    body = "<button>Add to cart</button><h3>Ingredients</h3><p>Aqua</p><h3>Directions</h3><p>Rinse."
    assert not build_strategy("recipe").run(page_of(body))


def test_a_field_that_is_overridden_keeps_its_type():
    override = [{"name": "salary_min", "selector": "b"}]
    check("job", page_of(SHOWN["job"] + "<b>£9</b>"), {"salary_min": 9}, override=override)


def test_a_piece_of_a_page_is_named_by_its_first_heading():
    check("job", Page(f"<h2>Rising Early</h2>{SHOWN['job']}", URL), {"location": "Leeds"})


def test_two_labelled_fields_make_a_long_text_a_job():
    text = "<p>We bake bread every night for the shops of the town, and need more hands.</p>" * 9
    page = page_of(f"<p>Employer: Crust</p><p>Location: Ely</p>{text}")
    assert list(likely_kinds(page)) == ["job"]


def test_the_type_of_an_address_is_no_category():
    page = page_of(script(STATED["business"] | {"name": "Rising Early"}))
    check("business", page, {"category": None})


def test_a_link_may_be_its_own_label():
    page = page_of('<p>Tel: 0113 496 0123</p><a href="https://crust.example/">Visit website</a>')
    check("business", page, {"website": "https://crust.example/"})


def test_a_recipe_card_far_below_the_title():
    wanted = ["2 eggs", "1 cup milk", "100 g flour"]
    rows = (own.rsplit(" ", 1) for own in wanted)
    entries = "".join(f"<li>▢ {it} <span class=ingredient-name>{name}</span>" for it, name in rows)
    body = f"""{"<p>A story.</p>" * 200}<div><h3>Ingredients</h3><ul><li>US<li>Metric</ul></div>
    <ul class=card-ingredients>{entries}</ul><div class=signup-description>{"Join us! " * 5}</div>
    <p><b>Method</b></p><p>Step 1</p><p>Mix.</p><p>Step 2</p><p>Fry.</p><p><b>Notes</b></p><p>Eat."""
    check("recipe", page_of(body), {"ingredients": wanted, "instructions": ["Mix.", "Fry."]})


def test_rows_that_all_say_the_same_are_still_a_list():
    rows = "<div><b>A role</b><p class=job-type>Full time</p></div>" * 4
    assert not build_strategy("job").run(page_of(rows))


def test_a_recipe_is_named_by_its_own_card_and_listed_once():
    stated = script({"@type": "Recipe", "name": "Rising Early", "url": URL})
    entries = "<ul><li class=ingredient>2 eggs<li class=ingredient>1 cup milk</ul>" * 2
    page = Page(f"<h1>What I ate on Monday</h1><h2>Rising Early</h2>{stated}{entries}", URL)
    check("recipe", page, {"ingredients": ["2 eggs", "1 cup milk"]})


def read_alone(kind, body):
    [record] = build_strategy({"type": kind}).run(Page(f'<html lang="en">{body}</html>', URL))
    return record


def test_an_address_under_an_agents_heading_is_not_the_homes():
    home = "<h1>Elm Cottage</h1><p>Bedrooms: 3</p><p>Bathrooms: 1</p>"
    box = '<h3>{}</h3><p class="address">12 High Street, York</p>'
    found = [read_alone("property", home + box.format(it)) for it in ("Where", "Your agent")]
    assert [it["address"] for it in found] == ["12 High Street, York", None]


def test_an_agents_job_keeps_its_location():
    job = "<title>Travel Agent</title><h2>Travel Agent</h2><p>Location: Leeds</p><p>Company: Go</p>"
    assert read_alone("job", job)["location"] == "Leeds"


def test_ingredients_go_on_under_the_label_of_a_part():
    groups = {"Ingredients": "2 leeks<br>1 potato", "For the top": "2 rolls", "Method": "Boil."}
    body = "".join(f"<p><b>{label}:</b><br>{lines}</p>" for label, lines in groups.items())
    recipe = read_alone("recipe", f"<h1>Soup</h1>{body}<p><b>For more:</b><br>See our book</p>")
    assert recipe["ingredients"] == ["2 leeks", "1 potato", "2 rolls"]


@pytest.mark.parametrize(
    "rest",
    [
        "<h2>Method</h2><p><b>For the sauce:</b></p><ol><li>Melt the butter</li></ol>",
        "<p><b>For best results:</b><br>Rest it for an hour.</p>",
    ],
)
def test_ingredients_do_not_go_on_into_the_method_or_a_tip(rest):
    recipe = read_alone(
        "recipe", f"<h1>Soup</h1><p><b>Ingredients:</b><br>2 leeks<br>1 potato</p>{rest}"
    )
    assert recipe["ingredients"] == ["2 leeks", "1 potato"]


def test_the_switch_that_multiplies_a_recipe_is_no_part_of_its_servings():
    facts = "<p>Yield: <span>6-8</span> <span><b>1</b>x</span></p><p>Prep time: 5 min</p>"
    assert read_alone("recipe", f"<h1>Soup</h1>{facts}")["servings"] == "6-8"


def test_a_remark_between_two_colons_belongs_to_the_label():
    facts = "<dt>Company</dt><dd>Go</dd><dt>Salary: (gross):</dt><dd>£25,000 a year</dd>"
    assert read_alone("job", f"<h1>Baker</h1><dl>{facts}</dl>")["salary"] == "£25,000 a year"


def test_a_class_does_not_make_a_links_words_an_address():
    firm = '<h1>Crust</h1><p>Phone: 0113 496 0123</p><a class="address" href="/maps">View map</a>'
    assert read_alone("business", firm)["address"] is None


@pytest.mark.parametrize(
    ("text", "is_an_address"),
    [
        ("12 Oak St, Austin, TX 78701", True),
        ("Elm Road, York YO24 1AB", True),
        ("Marktplatz 3a, 83022 Rosenheim", True),
        ("8 rue Neuve, 69002 Lyon", True),
        ("March 5, 2026 Open House", False),
        ("Flat 2, 1200 square feet", False),
    ],
)
@pytest.mark.parametrize("top", ["<h1>{}</h1>", "<h1>Elm Cottage</h1><p>{}</p>"])
def test_an_address_at_the_top_needs_no_label(top, text, is_an_address):
    home = read_alone("property", top.format(text) + "<p>Bedrooms: 3</p><p>Bathrooms: 1</p>")
    assert home["address"] == (text if is_an_address else None)


@pytest.mark.parametrize(
    ("language", "company", "location"),
    [
        ("ar", "الشركة", "مكان العمل"),
        ("da", "Virksomhed", "Arbejdssted"),
        ("el", "Εταιρεία", "Τοποθεσία"),
        ("fa", "شرکت", "محل کار"),
        ("fi", "Työnantaja", "Sijainti"),
        ("he", "חברה", "מיקום"),
        ("hu", "Cégnév", "Munkavégzés helye"),
        ("id", "Perusahaan", "Lokasi kerja"),
        ("nb", "Arbeidsgiver", "Sted"),
        ("ro", "Angajator", "Locație"),
        ("sk", "Zamestnávateľ", "Miesto práce"),
        ("th", "บริษัท", "สถานที่ทำงาน"),
        ("uk", "Компанія", "Місце роботи"),
        ("vi", "Công ty", "Địa điểm làm việc"),
    ],
)
def test_labels_are_read_in_the_pages_language(language, company, location):
    facts = f"<h1>Baker</h1><p>{company}: Crust</p><p>{location}: Leeds</p>"
    [job] = build_strategy({"type": "job"}).run(Page(f'<html lang="{language}">{facts}', URL))
    assert (job["company"], job["location"]) == ("Crust", "Leeds")


SHARED = '<meta property="og:site_name" content="Crust">'
ENQUIRY = "<form><input><textarea></textarea></form>"
CONTACTS = "<p>Phone: 0113 496 0123</p><p>Email: desk@crust.example</p>"


@pytest.mark.parametrize(
    ("path", "body", "name"),
    [
        ("/", script({"@type": "Bakery", "name": "Crust", "url": "/"}) + CONTACTS, "Crust"),
        ("/", SHARED + CONTACTS, "Crust"),
        ("/", CONTACTS, None),
        ("/x", SHARED + ENQUIRY + CONTACTS, None),
        ("/x", SHARED + CONTACTS + ENQUIRY, "Fresh Daily"),
    ],
    ids=["stated", "shared", "slogan", "contact form", "directory"],
)
def test_a_firms_own_site_may_have_a_slogan_for_its_heading(path, body, name):
    page = Page(f"<h1>Fresh Daily</h1>{body}", f"https://town.example{path}")
    assert [it["name"] for it in build_strategy({"type": "business"}).run(page)] == [name]


def test_the_contacts_in_a_sites_header_make_no_business_of_its_pages():
    page = Page(f"<div>{CONTACTS}</div><h1>Our prices</h1>", URL)
    assert build_strategy({"type": "business"}).run(page) == []


def test_a_posts_own_entity_does_not_hide_the_recipe_in_it():
    url, title = "https://cook.example/tea-cakes", "Sunny days: Lemon tea cakes"
    post = {"@type": "CreativeWork", "headline": title}
    recipe = {"@type": "Recipe", "name": "Lemon tea cakes", "url": url, "prepTime": "PT10M"}
    [record] = RecipeStrategy().run(Page(f"<h1>{title}</h1>{script([post, recipe])}", url))
    assert record["prep_time"] == 10


def test_the_addresses_of_a_papers_authors_make_no_business():
    places = ("1 York Road, Leeds", "9 Quay Street, Hull")
    body = "".join(f'<p class="address">{place}</p>' for place in places)
    body += '<p><a href="mailto:ann@lab.example">ann@lab.example</a></p><p>Category: Paper</p>'
    body += script({"@type": "ScholarlyArticle", "headline": "On tea"})
    page = Page(f"<title>On tea</title><h1>On tea</h1>{body}", URL)
    assert BusinessStrategy().run(page) == []
