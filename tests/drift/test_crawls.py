"""What is a drift under the schema strategy, what is none, and what is delivered meanwhile."""

import json

import pytest

from tests.support.nursery import (
    BY_HAND,
    amount,
    card,
    detail,
    details,
    framed,
    in_order,
    json_ld,
    learned,
    listing,
    plant,
    plants,
    redesigned,
)
from tests.support.project import PROXIED

BLOCKED = "<html><body><h1>Access denied</h1><p>Solve the puzzle to go on.</p></body></html>"


@pytest.fixture
def crawl(project, site):
    def run(pages, schema, *arguments, **options):
        site.pages = pages
        strategy = {"type": "schema", "schema": schema, **options}
        result = project.crawl(site.urls(), strategy, *arguments, CONCURRENT_REQUESTS=1)
        result.drifts = result.stats["extract/default/drifts"]
        return result

    return run


def test_a_phrase_in_the_footer_does_not_excuse_a_redesign(crawl):
    footer = "Can't find a plant? No results? Ring us."
    pages = details(range(6), lambda record: detail(record, footer=footer))
    result = crawl(pages | details(range(6, 36), lambda it: redesigned(it, footer=footer)), BY_HAND)
    assert (result.drifts, len(result.items)) == (1, 6)
    assert [line["kind"] for line in result.rejects] == ["empty"] * 30


def test_a_generated_class_that_changes_is_a_drift(crawl):
    def page(number):
        generated = "css-4k1z9qe" if number < 5 else "css-8m2w7ty"
        return listing(card(own, generated) for own in plants(range(number * 4, number * 4 + 4)))

    fields = [
        {"name": "name", "selector": "h3"},
        *BY_HAND["fields"][1:2],
        {"name": "code", "selector": "small"},
    ]
    schema = {"baseSelector": ".css-4k1z9qe", "fields": fields}
    result = crawl({f"/list/{n}": page(n) for n in range(12)}, schema, on_drift="repair")
    assert (result.drifts, in_order(result.items)) == (1, plants(range(48)))


def test_a_run_of_sold_out_plants_is_no_drift(crawl):
    gone = details(range(6, 36), lambda record: detail(record, '<b class="gone">Sold out</b>'))
    result = crawl(details(range(6)) | gone, BY_HAND, on_drift="close")
    assert (result.drifts, len(result.items)) == (0, 36)


def test_a_run_of_price_ranges_is_withheld_and_is_no_drift(crawl):
    ranges = details(
        range(3, 28), lambda own: detail(own, f"{amount(own['price'])} – {amount(80)}")
    )
    result = crawl(details(range(3)) | ranges, learned())
    assert (result.drifts, [line["field"] for line in result.rejects]) == (0, ["price"] * 25)


def test_a_second_design_is_no_drift_and_is_read_too(crawl):
    pages = {
        f"/plant/{n}": (redesigned if n > 4 and n % 2 else detail)(plant(n)) for n in range(51)
    }
    result = crawl(pages, learned(), on_drift="repair")
    assert (result.drifts, in_order(result.items)) == (0, plants(range(51)))


def test_block_pages_give_no_item_and_are_retried(crawl, site):
    pages = details(range(30))
    result = crawl(pages | dict.fromkeys(list(pages)[5:], BLOCKED), learned())
    assert (result.drifts, in_order(result.items)) == (0, plants(range(5)))
    assert {line["reason"] for line in result.rejects} == {"it looks like a block page"}
    assert in_order(crawl(pages, learned(), "-s", "EXTRACT_RETRY=1").items) == plants(range(5, 30))


def test_values_of_a_new_sort_in_their_usual_place_are_no_drift(crawl):
    def record(number):
        return plant(number) | {
            "pot": str(9 + number) if number > 5 else ["Plug", "Tub"][number % 2]
        }

    def page(own):
        return detail(own, more=f"<p><b>Pot:</b> <i>{own['pot']}</i></p>")

    records = list(map(record, range(35)))
    result = crawl(
        {f"/plant/{n}": page(own) for n, own in enumerate(records)}, learned(page, records[:3])
    )
    assert (result.drifts, in_order(result.items), result.rejects) == (0, records, [])


def test_a_held_page_is_fetched_again_for_its_own_row(project, site):
    site.pages = details(range(12))
    site.pages |= details(range(5, 12), redesigned)
    # At first, too little stands on this page to repair from.
    waiting = framed(
        '<section class="item-view"><ul class="facts"><li>Please<li>ask<li>our<li>staff</ul></section>'
    )
    site.pages["/plant/5"] = iter([waiting, redesigned(plant(5))]).__next__
    project.spider(
        site.urls(),
        """
        async def start(self):
            for row, url in enumerate(self.start_urls):
                yield scrapy.Request(url, cb_kwargs={"row": row})

        async def parse(self, response, row):
            for record in await extract(response, "plant"):
                yield {"row": row} | record
        """,
    )
    strategy = {"type": "schema", "schema": BY_HAND, "on_drift": "repair"}
    result = project.crawl(
        EXTRACT_STRATEGIES={"plant": strategy},
        CONCURRENT_REQUESTS=1,
        DEPTH_PRIORITY=1,
        SCHEDULER_MEMORY_QUEUE="scrapy.squeues.FifoMemoryQueue",
    )
    assert sorted((item["row"], item["name"]) for item in result.items) == [
        (n, plant(n)["name"]) for n in range(12)
    ]
    assert site.hits.count("/plant/5") == 2


def test_a_false_alarm_leaves_nothing_behind_for_the_next_crawl(project, site):
    def record(number):
        code = "pl/odd 7" if number == 7 else plant(number)["code"]
        return plant(number) | {"code": code, "was": 60.5 if number == 2 else None}

    def page(own):
        was = f'<s class="price">{"£60.50" * bool(own["was"])}</s>'
        return detail(own, was + amount(own["price"]), json_ld(sku=own["code"]))

    records = list(map(record, range(15)))
    site.pages = {f"/plant/{n}": page(own) for n, own in enumerate(records)}
    lines = (
        json.dumps({"url": url, "records": [own]})
        for url, own in zip(site.urls(), records[:3], strict=False)
    )
    project.write("examples.jsonl", "\n".join(lines))
    for _ in range(2):
        result = project.crawl(site.urls(), {"type": "auto", "examples": "examples.jsonl"})
        assert (in_order(result.items), result.stats["extract/default/drifts"]) == (
            in_order(records),
            0,
        )


def test_examples_of_a_list_and_of_a_product_teach_two_schemas(project, site):
    menu = "".join(
        f'<p class="{own["name"].replace(" ", "-")}">Ideas</p>' for own in plants(range(90))
    )
    site.pages = details(range(6), lambda record: detail(record, after=menu))
    site.pages["/list/1"] = listing(map(card, plants(range(6, 12))), menu)
    examples = {"/plant/0": plants([0]), "/plant/1": plants([1]), "/list/1": plants((6, 7, 8))}
    lines = (json.dumps({"url": site.url + path, "records": own}) for path, own in examples.items())
    project.write("examples.jsonl", "\n".join(lines))
    result = project.crawl(site.urls(), {"type": "auto", "examples": "examples.jsonl"})
    assert (in_order(result.items), result.rejects) == (plants(range(12)), [])
    assert len(list(project.state.glob("schemas/**/examples-*.json"))) == 2


def test_the_last_site_of_a_broad_crawl_is_watched(project, site):
    for host in range(30):
        pages = details(range(4)) | details(range(4, 8), redesigned if host == 29 else detail)
        site.pages |= {f"http://nursery{host}.example{path}": page for path, page in pages.items()}
    result = project.crawl(
        site.pages,
        {"type": "schema", "schema": learned()},
        env={"SITE": site.url},
        **PROXIED,
        CONCURRENT_REQUESTS=1,
    )
    assert result.stats["extract/default/drifts"] == 1
    assert "the site has changed at http://nursery29.example/plant/4" in result.log


def test_urls_that_begin_with_a_growers_name_are_watched(crawl):
    pages = {
        f"/{plant(n)['name'].replace(' ', '-')}/{n}": (detail if n < 6 else redesigned)(plant(n))
        for n in range(30)
    }
    result = crawl(pages, BY_HAND, on_drift="repair")
    assert (result.drifts, in_order(result.items)) == (1, plants(range(30)))


def test_a_scope_hides_neither_a_block_page_nor_a_redesign(crawl):
    pages = details(range(4)) | {"/plant/4": BLOCKED} | details([5], redesigned)
    pages["/plant/6"] = detail(plant(6) | {"name": "Access Denied"}, "")
    result = crawl(pages, BY_HAND, scope=".plant")
    assert [line["kind"] for line in result.rejects] == ["page", "empty"]
    assert len(result.items) == 5


def test_a_table_with_no_declared_fields_is_watched(crawl):
    def page(number):
        rows = "".join(
            "<tr><td>{name}<td>{code}".format(**own) for own in plants(range(number, number + 5))
        )
        return framed(
            f"<table class={'stock' if number < 4 else 'range'}><tr><th>Name<th>Code{rows}</table>"
        )

    result = crawl(
        {f"/list/{n}": page(n) for n in range(16)}, {"type": "table", "baseSelector": ".stock"}
    )
    assert (result.drifts, len(result.rejects)) == (1, 12)


def test_a_field_renamed_in_a_learned_schema_is_watched(crawl):
    schema = learned()
    schema["fields"][1]["name"] = "cost"
    pages = details(range(3)) | details(
        range(3, 9), lambda own: detail(own).replace('"price"', '"now"')
    )
    result = crawl(pages, schema)
    assert (result.drifts, [line["field"] for line in result.rejects]) == (1, ["cost"] * 6)


@pytest.mark.parametrize(("base", "first_advert"), [(".card:not(.paid)", 4), (".own", 0)])
def test_rows_that_are_left_out_on_purpose_are_no_drift(crawl, base, first_advert):
    def page(number):
        adverts = [
            card(own, "card paid") for own in plants(range(90, 93)) if number >= first_advert
        ]
        return listing(
            [
                *(card(own, "card own") for own in plants(range(number * 2, number * 2 + 2))),
                *adverts,
            ]
        )

    schema = {"baseSelector": base, "fields": [{"name": "code", "selector": "small"}]}
    result = crawl({f"/list/{n}": page(n) for n in range(12)}, schema, on_drift="close")
    assert (result.drifts, len(result.items), result.rejects) == (0, 24, [])


def test_a_row_may_be_wrapped_in_a_tag_with_a_prefix(crawl):
    rows = "".join(f"<li><x:cell>{card(own)}</x:cell></li>" for own in plants(range(3)))
    schema = {"baseSelector": ".card", "fields": [{"name": "code", "selector": "small"}]}
    result = crawl(
        {f"/list/{n}": framed(f"<ul>{rows}<li>More</li></ul>") for n in range(5)}, schema
    )
    assert (len(result.items), result.rejects) == (15, [])


def test_repair_needs_no_asyncio(project, site):
    site.pages = details(range(5)) | details(range(5, 10), redesigned)
    result = project.crawl(
        site.urls(),
        {"type": "schema", "schema": learned(), "on_drift": "repair"},
        TWISTED_REACTOR="twisted.internet.selectreactor.SelectReactor",
    )
    assert in_order(result.items) == plants(range(10))


@pytest.mark.parametrize("taught", [("title", "studio"), ("studio",)])
def test_a_page_without_a_line_does_not_give_the_next_one(project, site, taught):
    films = [{"title": f"Film {n}", "studio": f"Studio {name}"} for n, name in enumerate("ABCDEF")]
    films[4]["studio"] = None
    site.pages = {
        f"/film/{n}": f"<main><h1>{film['title']}</h1>"
        + (f"<p>{film['studio']}</p>" if film["studio"] else "")
        + f"<p>A tale of {n + 2} long nights.</p></main>"
        for n, film in enumerate(films)
    }
    lines = (
        json.dumps({"url": url, "records": [{name: film[name] for name in taught}]})
        for url, film in zip(site.urls(), films[:2], strict=False)
    )
    project.write("films.jsonl", "\n".join(lines))
    options = {"type": "auto", "fields": ["title", "studio"], "examples": "films.jsonl"}
    result = project.crawl(site.urls(), options)
    # A record whose only taught value is suspect is rejected whole.
    expected = [film for film in films if film["studio"] or "title" in taught]
    assert sorted(result.items, key=lambda film: film["title"]) == expected
    assert any("6 long nights" in str(reject["raw"]) for reject in result.rejects)
