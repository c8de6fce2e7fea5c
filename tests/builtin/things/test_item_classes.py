"""An Item class is read by its fields' names and types."""

from dataclasses import dataclass, field, make_dataclass
from datetime import date, datetime
from decimal import Decimal

import pytest

from scrapy_extract import AutoStrategy, ConfigError, ItemStrategy, Page
from tests.support.shop import script

URL = "https://films.example/film/7"
PLOT = "<p>A keeper of a light spends one winter alone, and counts the ships that pass.</p>"


@dataclass
class Film:
    title: str
    directors: list[str]
    year: int
    runtime: int
    genres: list[str]


FILM = {
    "title": "The Light",
    "directors": ["Ann Lee", "Bo Wu"],
    "year": 2019,
    "runtime": 109,
    "genres": ["Drama", "Mystery"],
}


def page_of(body, language="en"):
    return Page(f'<html lang="{language}"><title>The Light</title><h1>The Light</h1>{body}', URL)


def read(body, types, language="en", **options):
    """Return the values of these fields, and the rejects."""
    page = page_of(f"<p>Colour: blue</p>{body}", language)
    item = make_dataclass("Thing", [("title", str), ("colour", str), *types.items()])
    [record] = AutoStrategy(item=item, **options).run(page)
    return {name: record[name] for name in types}, page.rejects


@pytest.mark.parametrize(
    ("language", "body"),
    [
        (
            "en",
            """<dl><dt>Directed by<dd>Ann Lee<dd>Bo Wu<dt>Release date<dd>18 October 2019
            <dt>Running time<dd>1 h 49 min<dt>Genre<dd><a href=/d>Drama</a>, <a href=/m>Mystery</a></dl>""",
        ),
        (
            "de",
            """<table><tr><td>Regie<td>Ann Lee, Bo Wu<td>Jahr<td>2019
            <tr><td>Länge<td>109 Minuten<td>Genre<td>Drama / Mystery</table>""",
        ),
        (
            "fr",
            """<p><b>Réalisation :</b> <a href=/a>Ann Lee</a> et <a href=/b>Bo Wu</a><br>
            <b>Année :</b> 2019<br><b>Durée :</b> 1h49<br><b>Genres :</b> Drama, Mystery</p>""",
        ),
        (
            "ja",
            "<ul><li>監督：Ann Lee、Bo Wu<li>製作年：2019年<li>上映時間：109分<li>ジャンル：Drama、Mystery</ul>",
        ),
        (
            "en",
            """<table><tr><th>Directors<th>Year<th>Runtime<th>Genres
            <tr><td>Ann Lee, Bo Wu<td>2019<td>109 min<td>Drama, Mystery</table>""",
        ),
        (
            "en",
            """<ul><li>2019<li>1h 49m</ul><div><span class=genre>Drama</span>
            <span class=genre>Mystery</span></div><p>Directed by Ann Lee, Bo Wu</p>""",
        ),
        (
            "en",
            """<p>Year: 2019 | Runtime: 109 mins</p><h3>Directors</h3><ul><li>Ann Lee<li>Bo Wu</ul>
            <h3>Genres</h3><ul><li>Drama<li>Mystery</ul><h3>Cast</h3><ul><li>Cy Young</ul>""",
        ),
        (
            "ko",
            script(
                {
                    "@type": "Movie",
                    "name": "The Light",
                    "director": [{"@type": "Person", "name": own} for own in FILM["directors"]],
                    "datePublished": "2019-10-18",
                    "duration": "PT1H49M",
                    "genre": FILM["genres"],
                }
            ),
        ),
    ],
)
def test_one_class_in_many_layouts(language, body):
    assert AutoStrategy(item=Film).run(page_of(body + PLOT, language)) == [FILM]


@pytest.mark.parametrize(
    "body",
    [
        "<p>3 beds · 2 baths</p>",
        "<p>3 bd, 2 ba</p>",
        "<ul><li><b>3</b> Bedrooms</li><li><b>2</b> Bathrooms</li></ul>",
        "<div><b>3</b><i>Beds</i><b>2</b><i>Baths</i></div>",
        "<div><b>Beds</b><i>3</i><b>Baths</b><i>2</i></div>",
        "<div><div><div>3</div><div>Beds</div></div><div><div>2</div><div>Baths</div></div></div>",
        "<p><span><i class='fa fa-bed'></i> 3</span> <span><i class='fa fa-bath'></i> 2</span></p>",
        "<p><i class='icon-bed'></i> 3 <i class='icon-bath'></i> 2</p>",
        "<p><span class='mdi mdi-bed'></span> 3 <span class='las la-bath'></span> 2</p>",
        "<p>Bedrooms: 3 Bathrooms: 2</p>",
    ],
)
def test_a_count_goes_with_its_own_word(body):
    assert read(body, {"beds": int, "baths": int})[0] == {"beds": 3, "baths": 2}


@pytest.mark.parametrize(
    ("name", "kind", "body"),
    [
        ("company", str, "<p>Company size: 50 people</p>"),
        ("company", str, "<footer><h4>Company</h4><ul><li><a href=/a>About us</a></ul></footer>"),
        ("location", str, "<ul><li>Overview<li>Location<li>Reviews</ul>"),
        ("location", str, "<label>Location</label><select><option>Leeds<option>York</select>"),
        ("location", str, "<p>Location: N/A</p>"),
        ("location", str, "<dl><dt>Location:<dd><dt>Floor:<dd>Second</dl>"),
        ("location", str, "<p><b>Location:</b><br><b>Floor:</b> Second</p>"),
        ("location", str, "<h2>Similar jobs</h2><div><p>Location: York</p></div>"),
        ("location", str, "<p>Location: York</p><p>Location: Hull</p><p>Location: Ely</p>"),
        ("address", str, "<p>Email address: desk@films.example</p>"),
        ("weight", str, "<p>Shipping weight: 2 kg</p>"),
        ("weight", str, "<p>Weight: <s>2 kg</s></p>"),
        ("website", str, "<p>Website: <a href=/out>Visit</a></p>"),
        ("isbn", str, "<p>ISBN: 9780000000001</p>"),
        ("height", int, "<p>Pot height: 3 cm</p>"),
        ("series", str, "<table><tr><td>Series:<td><td>Publisher<td>Fen</table>"),
        ("date", str, "<p>£12.50</p>"),
        ("runtime", str, "<p>12 reviews</p>"),
        ("date_posted", date, "<dl><dt>Interview</dt><dd>5 March 2026</dd></dl>"),
        ("start", date, "<time class=published>5 March 2026</time>"),
        ("area", float, "<p>Area: Zone 2</p>"),
        ("area", float, "<dl><dt>Garden</dt><dd>80 sq ft</dd></dl>"),
        ("price", Decimal, "<dl><dt>Ground rent</dt><dd>£250</dd></dl>"),
        ("price", Decimal, "<p>Price: Free, parking £3</p>"),
        ("salary_min", Decimal, "<p>Salary: Competitive + £5,000 for a car</p>"),
        ("salary_min", Decimal, "<p>Salary: Band 5 - 6</p>"),
        ("phone", str, "<div class=agent-box><p>Phone: 0113 496 0123</p></div>"),
        ("total_time", int, "<p>Prep time: 10 min</p>"),
        ("population", int, "<table><tr><th>Population <span>(2011)</span></table>"),
        ("population", int, "<table><tr><th>Population<tr><th>2024 estimate<td>900</table>"),
        ("capital", str, "<table><tr><th>Capital<div>and largest city</div><td>Paris</table>"),
        ("maker", str, "<p><span class=brand></span> <span>Steel kettle</span></p>"),
    ],
)
def test_what_only_looks_like_the_field(name, kind, body):
    assert read(body, {name: kind})[0] == {name: None}


@pytest.mark.parametrize(
    ("kind", "text"), [(int, "2.5"), (int, "2 - 3"), (date, "3 days ago"), (date, "5 March")]
)
def test_a_value_of_another_type_is_rejected(kind, text):
    values, [reject] = read(f"<p>Opened: {text}</p>", {"opened": kind})
    assert (values, reject.field, reject.raw) == ({"opened": None}, "opened", text)


@pytest.mark.parametrize(
    ("name", "kind", "body", "value"),
    [
        ("counts", list[int], "<p>Counts: 1,200, 3,400</p>", [1200, 3400]),
        ("dates", list[date], "<p>Dates: March 3, 2026</p>", [date(2026, 3, 3)]),
        ("cast", list[str], "<p>Cast: Al Roe, Jr., Bo Wu</p>", ["Al Roe, Jr.", "Bo Wu"]),
        ("awards", list[str], "<p>Awards: Hugo<br>Locus</p>", ["Hugo", "Locus"]),
        (
            "steps",
            list[str],
            "<h2>Steps</h2><ol><li>Stir.<li>Add.<li>Stir.</ol>",
            ["Stir.", "Add.", "Stir."],
        ),
        ("cook_time", int, "<p>Cook time (hours): 2</p>", 120),
        ("runtime", int, "<p>Runtime: 90 minutes<sup><a href=#n>[1]</a></sup></p>", 90),
        ("capacity", int, "<p>Capacity: Seating for up to 12</p>", 12),
        ("fee_incl_tax", int, "<p>Fee (excl. tax): 10</p><p>Fee (incl. tax): 12</p>", 12),
        ("low", int, "<p>Low: –15</p>", -15),
        ("phone", str, "<p>Tel: 0113 496 0000 / 0113 496 0001</p>", "0113 496 0000"),
        ("author", str, "<p>By Ann Lee on 5 March 2026</p>", "Ann Lee"),
        ("author", str, "<p><a href=/x>Ann Lee</a> (Author)</p>", "Ann Lee"),
        (
            "genres",
            list[str],
            "<p><a href=/genre/a>War</a> <a href=/genre/b>Noir</a>",
            ["War", "Noir"],
        ),
        (
            "director",
            str,
            """<ul><li><b>Writer:</b> <a href=/name/1>Bo Wu the Elder</a>
            <li><b>Director:</b> <a href=/name/2>Annabel Lee</a></ul>""",
            "Annabel Lee",
        ),
        (
            "director",
            str,
            """<dl><dt>Writer</dt><dd><a href=/name/1>Bo Wu the Elder</a></dd>
            <dt>Director</dt><dd><a href=/name/2>Annabel Lee</a></dd></dl>""",
            "Annabel Lee",
        ),
        ("remote", bool, "<p>Remote: No</p>", False),
        ("price", Decimal, "<p>Admission: Free</p>", 0),
        ("price", Decimal, "<dl><dt>Rent<dd>£900<dt>Service charge<dd>£80</dl>", 900),
        (
            "start",
            datetime,
            "<p>Date: 4 May 2027</p><p>Time: 7:30pm</p>",
            datetime(2027, 5, 4, 19, 30),
        ),
        (
            "town",
            str,
            """<table><tr><td><b>Town</b><td><b>Floor</b><td><b>Room</b>
            <tr><td>Ely<td>Second<td>4</table>""",
            "Ely",
        ),
    ],
)
def test_a_value_is_read_whole(name, kind, body, value):
    assert read(body, {name: kind})[0] == {name: value}


@pytest.mark.parametrize("more", ["<span>(<a href=/y>2019</a>)</span>", "<small>[DVD]</small>"])
def test_what_a_heading_adds_is_no_part_of_the_title(more):
    page = f"<h1>The Light {more}</h1><p>Director: Ann Lee</p>"
    assert AutoStrategy(item=Film).run(page)[0]["title"] == "The Light"


def test_the_heading_is_a_persons_name_and_not_their_title():
    person = make_dataclass("Person", [("title", str), ("name", str)])
    found = AutoStrategy(item=person).run("<h1>Ann Lee</h1><p>Title: Professor</p>")
    assert found == [{"name": "Ann Lee", "title": "Professor"}]


def test_a_label_with_a_unit_is_that_one_alone():
    body = "<p>Weight (lb): 22</p><p>Weight (kg): 10</p>"
    assert read(body, {"kilos": int}, labels={"kilos": "Weight (kg)"})[0] == {"kilos": 10}


def test_two_addresses_in_one_street_are_rivals():
    stated = script({"@type": "Thing", "name": "The Light", "address": "98 High Street, York"})
    body = f"{stated}{'<p>Text</p>' * 20}<p>Address: 12 High Street, Leeds</p>"
    assert read(body, {"address": str})[0] == {"address": None}


def test_a_text_that_is_too_much_for_its_field_is_rejected():
    _, [reject] = read("<p>Series: Star Wars: Legends</p>", {"series": str})
    assert reject.raw == "Star Wars: Legends"


def test_rivals_are_rejected_with_both_values():
    stated = script({"@type": "Book", "name": "The Light", "numberOfPages": 320})
    values, [reject] = read(f"{stated}{'<p>Text</p>' * 20}<p>Pages: 288</p>", {"pages": int})
    assert (values, sorted(reject.raw)) == ({"pages": None}, [288, 320])


def test_weak_evidence_is_rejected_with_its_candidates():
    values, [reject] = read(f"{'<p>Text</p>' * 60}<b class=team>Owls</b>", {"team": str})
    assert (values, reject.raw) == ({"team": None}, ["Owls"])


@pytest.mark.parametrize(
    ("text", "taken"), [("Town Hall", "venue"), ("1 York Road, Leeds", "address")]
)
def test_a_text_goes_to_one_field(text, taken):
    values, _ = read(f"<p>Location: {text}</p>", {"venue": str, "address": str})
    assert values == {"venue": None, "address": None, taken: text}


def test_labels_and_descriptions_name_a_field():
    body = "<p>Kammern: 4</p><p>Employer: Crust Ltd</p>"

    @dataclass
    class Thing:
        beds: int
        who: str = field(metadata={"description": "The company, with its legal form"})

    found = AutoStrategy(item=Thing, labels={"beds": "Kammern"}).run(page_of(body))
    assert found == [{"beds": 4, "who": "Crust Ltd"}]


def test_the_metadata_of_another_thing_gives_nothing():
    other = script({"@type": "Movie", "name": "Harbour Nights", "duration": "PT2H"})
    [record] = AutoStrategy(item=Film).run(page_of(f"{other}<p>Director: Ann Lee</p>"))
    assert record["runtime"] is None


@pytest.mark.parametrize(
    "body",
    [
        PLOT,
        f"<p>By Ann Lee, 5 March 2026</p>{PLOT}",
        script({"@type": "Recipe", "name": "The Light"}) + "<p>Duration: 20 min</p>",
    ],
)
def test_a_page_that_holds_no_such_thing_gives_no_record(body):
    page = page_of(body)
    assert AutoStrategy(item=Film).run(page) == []
    assert [reject.kind for reject in page.rejects] == ["empty"]


def test_the_fields_of_a_product_are_read_as_product_reads_them():
    body = "<p class=price><s>£6</s> £4.50</p><button>Add to cart</button>"
    types = {"price": Decimal, "regular_price": Decimal, "currency": str, "in_stock": bool}
    assert list(read(body, types)[0].values()) == [Decimal("4.50"), 6, "GBP", True]


def test_fields_with_no_type_get_the_usual_one():
    page = page_of("<p>Starts: 5 March 2026, 19:30</p><p>Duration: 2 hours</p><p>Hall: 4</p>")
    [record] = AutoStrategy(fields="title,start,duration,hall").run(page)
    assert list(record.values()) == ["The Light", datetime(2026, 3, 5, 19, 30), 120, "4"]


def test_a_kind_of_ones_own():
    class Lectures(ItemStrategy):
        item = make_dataclass("Talk", [("title", str), ("room", str), ("speaker", str)])
        types = ["EducationEvent"]
        labels = {"room": ["Hörsaal"]}

    stated = script({"@type": "EducationEvent", "name": "The Light", "performer": "Ann Lee"})
    [record] = Lectures().run(page_of(f"{stated}<p>Hörsaal: B2</p>"))
    assert record == {"title": "The Light", "room": "B2", "speaker": "Ann Lee"}


def test_labels_must_name_a_field():
    with pytest.raises(ConfigError, match=r"labels: .*'director'.*'directors'"):
        AutoStrategy(item=Film, labels={"director": ["Regie"]})


def test_a_class_for_goods_gets_the_price_to_pay_whatever_else_it_lacks():
    sums = """<p class="old-price"><span>List Price:</span> <span class="price">£59.00</span></p>
        <p class="special-price"><span>Our Price:</span> <span class="price">£41.30</span></p>"""
    goods = make_dataclass("Goods", [("name", str), ("price", Decimal), ("weight", str | None)])
    [record] = ItemStrategy(item=goods).run(page_of(f"{sums}<button>Add to cart</button>"))
    assert record == {"name": "The Light", "price": Decimal("41.30"), "weight": None}


def test_the_next_label_is_not_an_empty_fields_value():
    facts = '<p><span class="label">Size:</span><i></i><span class="label">Qty</span></p>'
    assert read(facts, {"size": str})[0]["size"] is None


RATED = {"@type": "Movie", "name": "The Light"}
RATED |= {"aggregateRating": {"ratingValue": "4", "ratingCount": "827"}}


@pytest.mark.parametrize(
    "body",
    [
        script(RATED),
        '<p><b class="thing-rating">4</b> from <i class="thing-rating-count">827</i></p>',
        "<p>Rating: 4</p><p>827 ratings</p>",
    ],
)
@pytest.mark.parametrize(
    ("name", "value"),
    [("rating", 4), ("average_rating", 4), ("rating_count", 827), ("num_ratings", 827)],
)
def test_a_rating_is_not_the_count_of_ratings(body, name, value):
    assert read(body, {name: float})[0] == {name: value}


@pytest.mark.parametrize(
    ("body", "name", "kind", "value"),
    [
        ('<p>Photos: 12</p><img src="/7.jpg" width="900">', "photo_count", int, 12),
        ("<h2>Ingredients</h2><ul><li>3 eggs<li>Flour</ul>", "ingredient_count", int, None),
        ("<p>Download count: 58</p>", "downloads", int, 58),
        ("<p>Piece count: 60 tablets</p>", "pieces", str, "60 tablets"),
        ("<p>Tag count: 3</p>", "tags", list[str], []),
        ("<p>Reviews: 12</p>", "reviews", list[str], []),
    ],
)
def test_a_count_is_not_what_it_counts(body, name, kind, value):
    assert read(body, {name: kind})[0] == {name: value}


ANN, BO = "https://films.example/ann", "https://films.example/bo"
DIRECTED = [{"name": "Ann Lee", "url": "/ann"}, {"name": "Bo Wu", "url": BO}]


@pytest.mark.parametrize(
    "body",
    [
        '<p>Directed by: <a href="/ann">Ann Lee</a>, <a href="/bo">Bo Wu</a></p>',
        script({"@type": "Movie", "name": "The Light", "director": DIRECTED}),
    ],
)
def test_a_field_for_a_link_takes_where_the_value_leads(body):
    fields = {"director_url": str, "director_links": list[str], "directors": list[str]}
    assert list(read(body, fields)[0].values()) == [ANN, [ANN, BO], ["Ann Lee", "Bo Wu"]]


@pytest.mark.parametrize(
    ("body", "name", "value"),
    [
        ('<p><a href="/ann">Trailer</a></p>', "trailer_url", ANN),
        ("<p>Director: Ann Lee</p>", "director_url", None),
        (script(RATED | {"brand": "Fen"}) + '<p>Brands: <a href="/bo">Bo</a>', "brand_url", None),
        (script(RATED | {"brand": "Ann"}) + '<p>Brand: <a href="/ann">Ann</a>', "brand_url", ANN),
        ('<p><a href="/ann">Directors</a></p>', "director_url", None),
        ('<p>Trailer: <a href="#player">Watch</a></p>', "trailer_url", None),
        ('<a class="site-logo" href="/">Films</a>', "logo_url", None),
        ("<p>Pages: 320</p>", "page_url", URL),
    ],
)
def test_a_field_for_a_link_has_an_address_or_nothing(body, name, value):
    assert read(body, {name: str})[0] == {name: value}


def test_a_papers_citation_tags_are_its_metadata():
    tags = {"journal_title": "Sea Letters", "volume": "12", "author": "Lee, Ann"}
    body = "".join(f'<meta name="citation_{key}" content="{it}">' for key, it in tags.items())
    body += "<h2>References</h2><p>(72)</p>"
    values, _ = read(body, {"journal": str, "volume": int, "authors": list[str], "id": str})
    assert list(values.values()) == ["Sea Letters", 12, ["Ann Lee"], None]


FILM_STATES = {"@type": "Movie", "name": "The Light"}


@pytest.mark.parametrize(
    ("body", "name", "kind"),
    [
        ('<p class="field-type"><label for="n">Name</label><input id="n"></p>', "type", str),
        ('<meta property="og:video:type" content="text/html">', "type", str),
        (script(FILM_STATES | {"performer": "Organization"}), "speaker", str),
        ("<p>Volume: Papers of the 2021 Meeting of the Friends of the Light</p>", "volume", int),
    ],
)
def test_what_only_looks_like_a_value(body, name, kind):
    assert read(body, {name: kind})[0] == {name: None}


def test_a_label_is_no_value_of_a_field_that_it_only_may_mean():
    body = '<p><i class="cuisine-icon"></i><b class="cuisine-label">Cuisine</b></p>'
    body += script(FILM_STATES | {"category": "Dinner"})
    assert read(body * 2, {"category": str})[0] == {"category": "Dinner"}


def test_a_description_leaves_out_its_heading():
    body = f'<div id="abstract-section"><h2>Abstract</h2>{PLOT}</div>'
    assert read(body, {"abstract": str})[0] == {"abstract": PLOT[3:-4]}


@pytest.mark.parametrize(
    "body", ["<p>Director: Ann <b>Lee</b></p>", "<p>2019<br>Director: Ann\n<a href=/l>Lee</a></p>"]
)
def test_a_value_goes_on_in_the_next_tag_after_a_space(body):
    assert read(body, {"director": str})[0] == {"director": "Ann Lee"}


@pytest.mark.parametrize(
    "place",
    [
        '1 York Road, Leeds <a href="https://maps.example/?q=1">+ Google Map</a>',
        '1 York Road, Leeds (<a href="/map">map</a>)',
        '1 York Road<br>Leeds<br><a href="https://maps.example/?q=1">Get directions</a>',
        '1 York Road, <a href="https://maps.example/?q=1">Leeds</a>',
        '<a href="https://maps.example/?q=1">1 York Road, Leeds</a>',
        '1 York Road<br><a href="https://maps.example/?q=1">Leeds</a>',
    ],
)
@pytest.mark.parametrize("body", ["<p>Address: {}</p>", "<dl><dt>Address<dd>{}</dl>"])
def test_a_link_to_a_map_adds_nothing_to_a_place(body, place):
    assert read(body.format(place), {"address": str})[0] == {"address": "1 York Road, Leeds"}


def test_a_field_named_for_the_subject_is_its_title():
    page = page_of('<p class="product">Crust Ltd</p><p>Colour: blue</p>')
    [record] = ItemStrategy(["product_name", "product_link", "colour"]).run(page)
    assert list(record.values()) == ["The Light", URL, "blue"]


def test_the_sites_name_is_no_title_though_it_is_called_a_name():
    body = '<title>Light - Films</title><a href="/" itemprop="name">Films</a><h1>The Light</h1>'
    [record] = ItemStrategy(["name", "colour"]).run(Page(f"{body}<p>Colour: blue</p>", URL))
    assert record["name"] == "The Light"


SHOP = "<p>{}</p><p>SKU: L-7</p><button>Add to cart</button>"


def test_a_price_on_a_products_page_is_the_one_that_product_gives():
    body = SHOP.format('<span hidden><i>Price:</i> 0.0</span><b class="price">£45</b>')
    page = page_of(body)
    assert ItemStrategy(["name", "price"]).run(page) == [{"name": "The Light", "price": 45}]


@pytest.mark.parametrize(
    ("prices", "values"),
    [("<s>£55</s> £45", [45, 55, 55, True]), ("£45", [45, None, None, True])],
)
def test_a_products_other_fields_go_by_their_usual_names(prices, values):
    fields = dict.fromkeys(("sale_price", "list_price", "old_price"), Decimal)
    body = SHOP.format(f'<b class="price">{prices}</b></p><p class="stock">In stock')
    assert list(read(body, fields | {"is_available": bool})[0].values()) == values
    assert read(body, {"list_price": Decimal})[0] == {"list_price": values[1] or 45}


@pytest.mark.parametrize("body", ["<p>List price: £450,000", '<p class="price">£450,000'])
@pytest.mark.parametrize("name", ["price", "list_price"])
def test_the_list_price_of_a_home_is_its_price(body, name):
    item = make_dataclass("Home", [("title", str), ("bedrooms", int), (name, int)])
    [record] = ItemStrategy(item=item).run(page_of(f"{body}<p>Bedrooms: 3"))
    assert record[name] == 450000


@pytest.mark.parametrize(
    ("body", "name", "kind"),
    [
        ('<p class="thing-rating">(2 reviews)</p>', "rating", float),
        ('<p class="thing-rating">No ratings yet</p>', "rating", str),
        ("<p>Rating: 0.0</p>", "rating", float),
        ('<select class="year"><option>2011<option selected>2010</select>', "year", int),
        ('<a class="thing-owner">Message this owner</a>', "owner", str),
        ('<p class="thing-score">Average for the last 12 months</p>', "score", float),
        ('<p class="thing-seller">(7147)</p>', "seller", str),
        ('<p class="usp-area__text">Free shipping over £60</p>', "sizes", str),
        ('<p class="thing-id">Add to cart</p>', "id", str),
        ("<p>Area: 45 m²</p>", "sqft", float),
        ("<p>Updated: 0001-01-01</p>", "updated", date),
        ('<p>Seller: <a role="button">Save this seller</a></p>', "seller", str),
    ],
)
def test_a_value_must_have_its_fields_form(body, name, kind):
    assert read(body, {name: kind})[0] == {name: None}


@pytest.mark.parametrize("text", ["Out of stock", "Large stock"])
def test_a_value_may_end_in_its_fields_name(text):
    assert read(f'<p class="stock">{text}</p>', {"stock": str})[0] == {"stock": text}


def test_a_link_that_calls_itself_a_button_is_a_value():
    body = '<p>Country: <a role="button" href="/cn">China</a></p>'
    assert read(body, {"country": str})[0] == {"country": "China"}


@pytest.mark.parametrize(
    "text", ["4.5/5", "Rated 4.5 out of 5 (12 votes)", "8.5分", "0.5", "12A", "Very good"]
)
def test_the_forms_of_a_rating(text):
    assert read(f"<p>Rating: {text}</p>", {"rating": str})[0] == {"rating": text}


NAMES = [f"Actor {letter}" for letter in "ABCDEFGHIJKL"]


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (script(FILM_STATES | {"actor": NAMES}), "cast"),
        ("<h2>Writers</h2><ul><li>" + "<li>".join(NAMES), "writers"),
        ("".join(f'<meta property="article:tag" content="{it}">' for it in NAMES), "tags"),
    ],
)
def test_a_text_for_several_values_has_them_all(body, name):
    assert read(body, {name: str})[0] == {name: ", ".join(NAMES)}


def test_image_urls_with_no_type_is_a_list():
    page = page_of(script(FILM_STATES | {"image": ["/ann", "/bo"]}) + "<p>Colour: blue</p>")
    [record] = ItemStrategy(["title", "colour", "image_urls"]).run(page)
    assert record["image_urls"] == [ANN, BO]


def test_a_jobs_date_is_not_its_start():
    item = make_dataclass("Job", [("title", str), ("salary", str), ("start_date", date)])
    [record] = ItemStrategy(item=item).run(page_of("<p>Salary: £9<p>Date: 5 March 2026"))
    assert record["start_date"] is None


@pytest.mark.parametrize(
    ("css", "name", "value"),
    [
        ("sale-tag", "tags", None),
        ("button__label", "label", None),
        ("type", "type", None),
        ("tags", "tags", "Drama"),
        ("thing-type", "type", "Drama"),
        ("product-style", "style", "Drama"),
        ('style" itemprop="style', "style", "Drama"),
    ],
)
def test_a_class_for_a_boxs_looks_names_no_field(css, name, value):
    values, rejects = read(f'<p class="{css}">Drama</p>', {name: str})
    assert (values, len(rejects)) == ({name: value}, value is None)


def test_a_class_with_a_price_has_a_record_wherever_product_has_one():
    cards = (f'<li><a href="/p/{n}"><h3>Lamp no. {n}</h3></a> £{n}9</li>' for n in range(9))
    offered = {"@type": "Product", "name": "The Light", "offers": {"price": "45"}}
    page = page_of(f'{script(offered)}<b class="price">£45</b><ul>{"".join(cards)}</ul>')
    assert ItemStrategy(["name", "price"]).run(page) == [{"name": "The Light", "price": 45}]


def test_a_text_that_is_repeated_for_screen_readers_counts_once():
    body = '<p>Condition: <span aria-hidden="true">Used</span><span class="clip">Used</span></p>'
    assert read(body, {"condition": str})[0] == {"condition": "Used"}


@pytest.mark.parametrize(
    ("item", "first", "second"),
    [("Employee", "employee_name", "job_title"), ("ReviewItem", "title", "product_name")],
)
def test_a_later_field_does_not_say_what_the_subject_is(item, first, second):
    page = page_of("<p>Job title: Baker</p><p>Product: Baker</p>")
    [record] = ItemStrategy(item=make_dataclass(item, [(first, str), (second, str)])).run(page)
    assert record == {first: "The Light", second: "Baker"}


@pytest.mark.parametrize(
    ("fact", "name", "kind", "value"),
    [
        ("Part number: ZX-9", "part_number", str, "ZX-9"),
        ("Available: 1 June 2027", "available", date, date(2027, 6, 1)),
        ("Original price: £15", "original_price", Decimal, 15),
    ],
)
def test_a_fields_own_label_outweighs_what_product_finds(fact, name, kind, value):
    body = SHOP.format(f'<b class="price">£45</b></p><p>{fact}')
    assert read(body, {name: kind})[0] == {name: value}


def test_links_that_are_written_out():
    body = f"<p>Source: www.films.example/ann</p><h2>Mirrors</h2><ul><li>{ANN}<li>{BO}</ul>"
    values, _ = read(body, {"source_url": str, "mirror_urls": list[str]})
    assert list(values.values()) == ["https://www.films.example/ann", [ANN, BO]]


@pytest.mark.parametrize(
    ("body", "name", "value"),
    [
        ("<p>Transport links: Bus and tram</p>", "transport_links", "Bus and tram"),
        ("<p>Thread count: 400 TC</p>", "thread_count", "400 TC"),
        ('<p>Apply link: <a href="/ann">here</a></p>', "apply_link", ANN),
        ('<a class="company-logo" href="/ann">Fen</a>', "company_logo_url", None),
        ("<p>Features: Fast</p>", "list_of_features", "Fast"),
        ('<p class="area">85 m²</p>', "area", "85 m²"),
        ('<p>Cast: <b aria-hidden="true">Ann</b><b hidden>Ann</b><!--Ann--></p>', "cast", "Ann"),
    ],
)
def test_names_that_only_seem_to_ask_for_something_else(body, name, value):
    assert read(body, {name: str})[0] == {name: value}


@pytest.mark.parametrize(
    ("fact", "name", "kind", "value"),
    [
        ("Total time: 1 hr 30 mins", "total_time_hours", float, 1.5),
        ("Total time: 1 hr 30 mins", "total_time_in_minutes", int, 90),
        ("Runtime: 3 min 20 s", "runtime_seconds", int, 200),
        ("Flight: 1 hour", "flight_minutes", int, 60),
        ("Credit hours: 3", "credit_hours", int, 3),
        ("Credit hours: 3 credits", "credit_hours", int, 3),
        ("Engine hours: 1,250", "engine_hours", int, 1250),
        ("Hours: 37.5 hours per week", "hours", float, 37.5),
        ("Days of holiday: 30", "holiday_days", int, 30),
        ("Elevation (m): -1", "elevation_m", int, -1),
        ("Time (hours): 2", "time_minutes", int, 120),
        ("Holiday: 25 days", "holiday_days", int, 25),
        ("Weight: 205 lb (93 kg)", "weight_kg", int, 93),
        ("Weight: 4.69 oz./133g", "weight_oz", float, 4.69),
        ("Weight (lb): 22<br>Weight (kg): 10", "weight_kg", int, 10),
        ("Weight: .5 kg", "weight_kg", float, 0.5),
        ("Screen: 15.6-inch", "screen_inches", float, 15.6),
        ("Height: 1.96 m", "height_m", float, 1.96),
        ("Area: 1,200 sq ft", "area_sqft", int, 1200),
        ("Area: 45 m²", "area_m2", int, 45),
        ("Area (km²): 468", "area_km2", int, 468),
        ("Length: 12 m", "length_metres", int, 12),
        ("Sq ft: 1,200", "sqft", int, 1200),
        ("Model year: 2019", "model_year", int, 2019),
        ("Vitamin C: 12 mg", "vitamin_c", int, 12),
        ("Office hours: 9 to 5", "office_hours", str, "9 to 5"),
    ],
)
def test_a_number_is_in_the_unit_that_its_name_ends_in(fact, name, kind, value):
    assert read(f"<p>{fact}</p>", {name: kind}) == ({name: value}, [])


@pytest.mark.parametrize(
    ("fact", "name"),
    [
        ("Weight: 2 lb", "weight_kg"),
        ("Weight: 2", "weight_kg"),
        ("Weight: 2 lb (boxed 3 kg)", "weight_kg"),
        ("Weight: 2 lb (3 kg for 3)", "weight_kg"),
        ("Weight: 1 lb 13 oz", "weight_lb"),
        ("Weight: 1 lb 13 oz", "weight_oz"),
        ("Weight: 1/2 lb", "weight_lb"),
        ("Weight: 2 - 3 kg", "weight_kg"),
        ("Size: 9 x 12 cm", "size_cm"),
        ("Holiday: 5 weeks", "holiday_days"),
        ("Duration: 2", "duration_hours"),
        ("Duration: 3 weeks", "duration_hours"),
        ("Weight: 2 lb (3 kg boxed)", "weight_kg"),
        ("Weight: 160 g/m²", "weight_g"),
        ("Age: 3 years and a half", "age_years"),
        ("Holiday days: 5 weeks", "holiday_days"),
        ("Warranty: Claims must be made within the first 3 months of use", "warranty_months"),
    ],
)
def test_a_number_in_another_unit_is_rejected(fact, name):
    values, [reject] = read(f"<p>{fact}</p>", {name: float})
    assert (values, reject.raw) == ({name: None}, fact.partition(": ")[2])


def test_one_text_gives_a_measure_in_two_units():
    values, _ = read("<p>Weight: 205 lb (93 kg)</p>", {"weight_kg": int, "weight_lbs": int})
    assert list(values.values()) == [93, 205]


def test_a_label_of_another_field_does_not_fit_by_its_last_word():
    item = make_dataclass("Job", [("title", str), ("salary", str), ("category", str)])
    [record] = ItemStrategy(item=item).run(page_of("<p>Salary: £9<p>Job type: Full-time"))
    assert record["category"] is None


@pytest.mark.parametrize(
    "choices",
    [
        '<input type="radio" id="a"><label for="a">Sea Blue</label><label for="b">Red</label>',
        "<div><label>Sea Blue</label><label>Red</label></div><p>Sea Blue</p>",
        '<a href="/a">Sea Blue</a><a href="/b">Red</a>',
    ],
)
@pytest.mark.parametrize(
    ("kind", "value"), [(str, "Sea Blue, Red"), (list[str], ["Sea Blue", "Red"])]
)
def test_entries_with_no_space_between_them_stay_apart(choices, kind, value):
    assert read(f"<dl><dt>Shades<dd>{choices}</dl>", {"shades": kind})[0] == {"shades": value}


@pytest.mark.parametrize(
    ("before", "link", "is_a_value"),
    [
        ("Agen, France", "Change location", False),
        ("Agen", "Standort ändern", False),
        ("Agen,", "Old town", True),
        ("Agen -", "Old town", True),
        ("Agen", "Old Town", True),
        ("In the", "Old town", True),
    ],
)
def test_a_command_that_follows_a_value_is_no_part_of_it(before, link, is_a_value):
    values, rejects = read(f'<p>Location: {before} <a href="/x">{link}</a></p>', {"location": str})
    text = f"{before} {link}"
    expected = (text, []) if is_a_value else (None, [text])
    assert (values["location"], [reject.raw for reject in rejects]) == expected


@pytest.mark.parametrize(
    "body",
    [
        "<h2>Ingredients</h2><ul><li><b>Sauce:</b><li>2 eggs<li>Milk<li>Topping:<li>Sugar</ul>",
        "<h2>Ingredients</h2><p>Sauce:<br>2 eggs<br>Milk<br>Topping:<br>Sugar</p>",
        "<h2>Ingredients</h2><h3>Sauce</h3><p>2 eggs<br>Milk</p><h3>Topping</h3><p>Sugar</p>",
        script(FILM_STATES | {"recipeIngredient": ["For the sauce:", "2 eggs", "Milk", "Sugar"]}),
    ],
)
def test_the_caption_of_a_group_is_no_entry(body):
    assert read(body, {"ingredients": list[str]})[0] == {"ingredients": ["2 eggs", "Milk", "Sugar"]}


def test_a_text_for_several_values_has_all_rows_but_the_caption():
    body = "<h2>Cast</h2><table><tr><td>Main roles:<tr><td>Ann Lee<tr><td>Bo Wu</table>"
    assert read(body, {"cast": str})[0] == {"cast": "Ann Lee, Bo Wu"}


@pytest.mark.parametrize("kind", [str, list[str]])
def test_labels_under_a_heading_are_not_its_value(kind):
    body = "<h2>Equipment</h2><p>Parking:</p><p>Yes</p><p>Lift:</p><p>No</p>"
    assert not read(body, {"equipment": kind})[0]["equipment"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("The Light (2019): reviews, ratings and trailers", ["description"]),
        (PLOT[3:-4], ["description", "plot"]),
        ("28m", ["description"]),
    ],
)
@pytest.mark.parametrize("name", ["description", "plot"])
def test_a_text_for_search_engines_is_no_plot(text, names, name):
    body = f'<meta name="description" content="{text}"><p>28m</p>{PLOT}'
    assert read(body, {name: str})[0] == {name: text if name in names else None}


def test_a_box_of_facts_is_no_summary():
    body = '<div class="summary"><p>ISBN-10: 031612558X<p>Pages: 192<p>Publisher: Fen Books</div>'
    assert read(body, {"summary": str})[0] == {"summary": None}


def test_a_bare_number_under_the_users_label_is_in_the_fields_unit():
    values, _ = read("<p>Mass: 2</p>", {"weight_kg": int}, labels={"weight_kg": "Mass"})
    assert values == {"weight_kg": 2}


def test_one_text_gives_a_time_in_words_and_in_minutes():
    values, _ = read("<p>Cook time: 1 hour</p>", {"cook_time": str, "cook_time_minutes": int})
    assert list(values.values()) == ["1 hour", 60]


def test_a_description_may_be_a_few_short_lines():
    lines = ["Boils in ninety seconds", "Holds two litres", "Made of steel"]
    body = f'<ul class="description"><li>{"<li>".join(lines)}</ul>'
    assert read(body, {"description": str})[0] == {"description": "\n".join(lines)}


@pytest.mark.parametrize(
    ("name", "entries", "value"),
    [
        ("speakers", "<li><h3>Ann Lee</h3><li><h3>Bo Wu</h3>", ["Ann Lee", "Bo Wu"]),
        ("features", "<li>Pool<li>Lift<li>Not included:<li>Parking", []),
        ("ingredients", "<h3>Cream</h3><li>Cream<li>2 eggs", ["Cream", "2 eggs"]),
    ],
)
def test_no_entry_is_lost_or_changed_with_a_caption(name, entries, value):
    values, rejects = read(f"<h2>{name}</h2><ul>{entries}</ul>", {name: list[str]})
    assert (values, len(rejects)) == ({name: value}, not value)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("Software<br>Hardware", "Software, Hardware"),
        ("Software, <div>Games, toys</div>", "Software, Games, toys"),
        ("Software<ul><li>Games<li>Toys</ul>", "Software, Games, Toys"),
    ],
)
def test_a_text_has_all_the_lines_of_its_cell(cell, value):
    body = f"<table><tr><th>Industry<td>{cell}</table>"
    assert read(body, {"industry": str})[0] == {"industry": value}


def test_a_text_is_not_only_the_first_of_many_stated_values():
    codes = [f"Sector {letter}" for letter in "ABCDEFGHIJ"]
    values, _ = read(script(FILM_STATES | {"industry": codes}), {"industry": str})
    assert values == {"industry": ", ".join(codes)}


@pytest.mark.parametrize("kind", [str, list[str]])
def test_a_row_of_several_cells_is_not_one_name(kind):
    body = "<h2>Cast</h2><table><tr><td>Ann Lee<td>Keeper<tr><td>Bo Wu<td>Mate</table>"
    values, [reject] = read(body, {"cast": kind})
    assert (bool(values["cast"]), reject.field) == (False, "cast")


@pytest.mark.parametrize(
    ("top", "title"),
    [
        ("<h1>Board</h1><h1>Night baker</h1>", None),
        ('<h1><a href="/">Board</a></h1><h3>Night baker</h3>', None),
        ("<h1>Board</h1><h2>Night baker</h2>", "Board"),
        ("<h1>Board</h1><h1>Description</h1>", "Board"),
    ],
)
def test_a_banner_above_the_pages_own_heading_is_no_title(top, title):
    page = Page(f"<title>Board</title>{top}<p>Colour: blue</p>", URL)
    [record] = ItemStrategy(["title", "colour"]).run(page)
    rejected = [] if title else [["Board", "Night baker"]]
    assert (record["title"], [reject.raw for reject in page.rejects]) == (title, rejected)


def test_a_sections_heading_is_no_title_of_a_page_that_has_none():
    body = "<h2>Contents</h2><p>Colour: blue</p>"
    strategy = ItemStrategy(["title", "colour"])
    assert (len(strategy.run(body)), strategy.run(f"<p>{PLOT[3:-4] * 2}</p>{body}")) == (1, [])


@pytest.mark.parametrize(
    ("name", "stated", "value"),
    [("genre", ["Drama", "Crime Drama"], "Drama, Crime Drama"), ("servings", ["4", "4 pies"], "4")],
)
def test_a_stated_value_within_another_is_the_same_only_in_a_field_for_one(name, stated, value):
    assert read(script(FILM_STATES | {name: stated}), {name: str})[0] == {name: value}
