"""The auto strategy, through real crawls against a stand-in model."""

import json
import re
from dataclasses import replace
from random import Random

import pytest

from example_project.demo_shop import Shop, book, catalogue_page, layout
from scrapy_extract import AutoStrategy, Page, SchemaStrategy
from tests.support.pages import shop_page, shop_pages, truth
from tests.support.servers import read_book

AUTO = {"type": "auto", "item": "shop.items.Book"}


def books(items):
    """The numbers of the books that are entirely right."""
    known = {truth(n)["isbn"]: n for n in range(400)}
    right = (
        item
        for item in items
        if item["isbn"] in known
        and float(item["price"]) == float(truth(known[item["isbn"]])["price"])
    )
    return sorted(
        known[item["isbn"]]
        for item in right
        if item | {"price": 0} == truth(known[item["isbn"]]) | {"price": 0}
    )


@pytest.fixture
def crawl(project, site, model):
    model.script = read_book

    def run(pages, strategy=AUTO, **settings):
        site.pages = pages
        model.calls.clear()
        return project.crawl(
            site.urls(), strategy, **model.settings | {"EXTRACT_LLM_CACHE": False} | settings
        )

    return run


def test_a_redesign_half_way_costs_few_calls_and_no_item(project, model):
    model.script = read_book
    with Shop(size=300) as shop:
        shop.redesign_after = 150
        urls = [f"{shop.url}/book/{n}" for n in range(1, 301)]
        first = project.crawl(urls, AUTO, EXTRACT_LLM_CACHE=False, **model.settings)
        second = project.crawl()
    assert books(first.items) == books(second.items) == list(range(1, 301))
    assert first.stats["extract/llm/calls"] <= 15
    assert (first.stats["extract/default/drifts"], first.stats["extract/default/repairs"]) == (1, 1)
    assert second.stats["extract/llm/calls"] <= 5


def test_a_small_change_within_a_template_lets_no_wrong_value_through(crawl):
    pages = shop_pages(range(1, 61))
    for path in list(pages)[30:]:
        pages[path] = pages[path].replace(
            '<p class="price">', '<p class="price">In stock</p><p class="now">'
        )
    result = crawl(pages)
    assert books(result.items) == list(range(1, 61))
    assert result.stats["extract/llm/calls"] <= 15


def test_a_crawl_of_one_page_ends(crawl):
    assert books(crawl(shop_pages([1])).items) == [1]


def test_lists_details_and_empty_pages_share_a_crawl(crawl, model):
    def script(call):
        cards = re.findall(r"## \[(.+?)\].*\s+£([\d.]+)", call.text)
        return [{"title": title, "price": float(price)} for title, price in cards] or read_book(
            call
        )

    model.script = script
    pages = shop_pages(range(1, 31)) | {
        f"/catalogue/{n}": catalogue_page(n, 200) for n in range(1, 11)
    }
    pages |= {
        f"/help/{n}": layout(f"<h1>Help</h1><ol class='faq'><li><em>Question {n}</em></li></ol>")
        for n in range(30)
    }
    result = crawl(pages)
    assert books(result.items) == list(range(1, 31))
    assert sorted(item["title"] for item in result.items if not item["isbn"]) == sorted(
        book(n)["title"] for n in range(1, 201)
    )
    assert len(model.calls) <= 14


def test_a_summary_stays_with_the_model_and_only_that_is_asked(crawl, model):
    result = crawl(shop_pages(range(1, 13)), {"type": "auto", "fields": ["title", "summary"]})
    assert sorted(item["title"] for item in result.items if item["summary"]) == sorted(
        book(n)["title"] for n in range(1, 13)
    )
    assert "stay with the model, at a call a page, as no selector gives them: summary" in result.log
    assert "title" not in model.calls[-1].fields


def test_a_field_that_turns_up_late_is_learned_then(crawl, model):
    pages = {
        path: re.sub('<p class="price">.*?</p>', "", html)
        for path, html in shop_pages(range(1, 21)).items()
    }
    result = crawl(pages | shop_pages(range(21, 61)), CONCURRENT_REQUESTS=1)
    assert books(item for item in result.items if item["price"]) == list(range(21, 61))
    assert len(model.calls) <= 12


def test_a_site_that_cannot_be_learned_stays_with_the_model(crawl, model, project):
    words = [f"Word{chr(97 + n)}x" for n in range(20)]
    model.script = lambda call: [{"name": max(re.findall(r"Word\w+", call.text))}]
    pages = {f"/{n}": "<p>" + " ".join(Random(n).sample(words[: n + 1], n + 1)) for n in range(20)}
    result = crawl(pages, {"type": "auto", "fields": ["name"]})
    assert sorted(item["name"] for item in result.items) == words
    assert len(model.calls) == len(pages)
    assert "so they stay with the model" in result.log
    assert not list(project.state.glob("schemas/**/template-*.json"))


def test_a_block_page_is_reported_and_costs_no_call(crawl, model):
    result = crawl({"/book/1": "<h1>Access denied</h1>"})
    assert (result.items, model.calls, result.rejects[0]["reason"]) == (
        [],
        [],
        "it looks like a block page",
    )


def test_a_stored_schema_works_as_a_plain_one_and_a_bad_file_is_left_in_place(crawl, project):
    crawl(shop_pages(range(1, 9)))
    (path,) = project.state.glob("schemas/default/*/*.json")
    assert SchemaStrategy(path).run(shop_page(40))[0]["isbn"] == truth(40)["isbn"]
    for content in (
        json.dumps(json.loads(path.read_text()) | {"version": 99}),
        '{"version": 1, "baseSel',
    ):
        path.write_text(content)
        result = crawl(shop_pages(range(1, 9)))
        assert books(result.items) == list(range(1, 9))
        assert "cannot be used, and is left in place" in result.log
        assert path.read_text() == content


def test_a_filter_in_a_stored_schema_is_not_ignored_in_silence(crawl, project):
    crawl(shop_pages(range(1, 9)))
    (path,) = project.state.glob("schemas/default/*/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"where": "isbn == '0'"}))
    result = crawl(shop_pages(range(1, 9)))
    assert books(result.items) == list(range(1, 9))
    assert f"{path.name} is ignored; only the type 'schema' uses it" in result.log


def test_examples_need_no_model_and_the_repair_is_stored(project, site):
    site.pages = shop_pages(range(1, 21)) | {"/catalogue/1": catalogue_page(1, 20)}
    lines = (json.dumps({"url": f"{site.url}/book/{n}", "records": [truth(n)]}) for n in (19, 20))
    project.write("examples.jsonl", b"\xef\xbb\xbf" + "\r\n\r\n".join(lines).encode())
    first = project.crawl(site.urls(), AUTO | {"examples": "examples.jsonl"})
    assert (books(first.items), len(first.items)) == (list(range(1, 21)), 20)
    site.pages |= shop_pages(range(1, 21), redesigned=True)
    for repairs in (1, 0):
        result = project.crawl()
        assert (books(result.items), result.stats["extract/default/repairs"]) == (
            list(range(1, 21)),
            repairs,
        )
    assert list(project.state.glob("schemas/default/*/earlier/examples-*.json"))


def test_wrong_examples_close_the_spider_with_the_cause(project, site):
    site.pages = shop_pages([1])
    project.write("examples.jsonl", {"url": site.urls()[0], "records": [{"title": "Dune"}]})
    result = project.crawl(site.urls(), AUTO | {"examples": "examples.jsonl"})
    assert (result.reason, result.items) == ("extract_examples", [])
    assert "title = 'Dune' is not on" in result.log


def test_it_learns_without_a_crawl_too(model):
    model.script = read_book
    strategy = AutoStrategy(fields=["title", "isbn"], settings=model.settings)
    assert [strategy.run(shop_page(n))[0]["isbn"] for n in range(1, 13)] == [
        truth(n)["isbn"] for n in range(1, 13)
    ]
    assert len(model.calls) == 4


def test_one_odd_page_outside_a_crawl_is_no_drift(tmp_path):
    def tea(n, name="price"):
        main = f"<h1>Tea {'abcdef'[n]}</h1><p class={name}>${n + 3}.50</p><ul><li>Green</li></ul>"
        frame = "<nav class=menu><a class=home href=/>Home</a></nav><main class=product>{}</main>"
        return Page(frame.format(main), f"https://shop.example/p/{n}")

    def auto(**options):
        return AutoStrategy(
            examples=str(examples), settings={"EXTRACT_STORE": str(tmp_path)}, **options
        )

    examples = tmp_path / "examples.jsonl"
    records = ({"name": f"Tea {'abcdef'[n]}", "price": f"${n + 3}.50"} for n in range(3))
    lines = ({"url": tea(n).url, "records": [record]} for n, record in enumerate(records))
    examples.write_text("\n".join(map(json.dumps, lines)))
    learner = auto()
    assert all(learner.run(tea(n)) for n in range(3))
    strategy = auto(frozen=True)
    assert [strategy.run(page)[0]["price"] for page in (tea(3, "cost"), tea(4))][1] == "$7.50"
    assert not strategy.context.events


def test_a_sale_price_that_turns_up_on_some_pages_is_never_the_old_one(crawl, model):
    def script(call):
        return read_book(
            replace(
                call,
                body={
                    "messages": [
                        {"content": call.system},
                        {"content": re.sub("~~.*?~~", "", call.text)},
                    ]
                },
            )
        )

    model.script = script
    pages = shop_pages(range(1, 91))
    for path in list(pages)[20::7]:
        pages[path] = re.sub(
            r'<p class="price">(.*?)</p>',
            r'<del><p class="price">£99.00</p></del><p class="price now">\1</p>',
            pages[path],
        )
    assert books(crawl(pages, CONCURRENT_REQUESTS=1).items) == list(range(1, 91))
    assert len(model.calls) <= 14


def test_cards_of_another_class_are_not_lost(crawl, model):
    model.script = lambda call: [
        {"title": title, "price": float(price)}
        for title, price in re.findall(r"## \[(.+?)\].*\s+£([\d.]+)", call.text)
    ]
    pages = {f"/catalogue/{n}": catalogue_page(n, 400) for n in range(1, 21)}
    for path in list(pages)[5::3]:
        pages[path] = pages[path].replace('class="book"', 'class="promo"', 1)
    assert len(crawl(pages, CONCURRENT_REQUESTS=1).items) == 400
    assert len(model.calls) <= 8


def test_frozen_schemas_answer_with_no_model_and_are_never_changed(project, site, crawl, model):
    def stored():
        return {path: path.read_bytes() for path in project.state.glob("schemas/**/*.json")}

    frozen = AUTO | {"frozen": True}
    assert (
        "no schema for these fields is stored"
        in crawl(shop_pages([1]), frozen).rejects[0]["reason"]
    )
    crawl(shop_pages(range(1, 11)))
    before = stored()
    site.pages = shop_pages(range(11, 21)) | shop_pages(range(21, 31), redesigned=True)
    result = project.crawl(site.urls(), frozen, CONCURRENT_REQUESTS=1)
    assert books(it for it in result.items if it["price"]) == list(range(11, 21))
    assert {line["url"] for line in result.rejects} == set(site.urls()[10:])
    assert (result.stats["extract/default/drifts"], stored()) == (1, before)


def test_a_frozen_schema_leaves_only_its_generated_fields_to_the_model(crawl, model):
    strategy = {"type": "auto", "fields": ["title", "isbn", "summary"], "many": False}
    crawl(shop_pages(range(1, 11)), strategy)
    result = crawl(shop_pages(range(11, 14)), strategy | {"frozen": True})
    assert [{"title", "summary"} & {*call.fields} for call in model.calls] == [{"summary"}] * 3
    assert all(all(item.values()) for item in result.items)
