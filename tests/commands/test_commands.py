import gzip
import json
import re

import pytest

from tests.support.pages import BY_SCHEMA, PRODUCTS, names, products, sentences, shop_pages, truth
from tests.support.project import read_csv, read_lines
from tests.support.servers import Answer, free_port, read_book


def records(result):
    return [json.loads(line) for line in result.out.splitlines()]


def lamp(n):
    return f"<h1>Brass lamp {n}</h1><p class=price>£1{n}.50</p><button>Add to basket</button>"


def lamps(*numbers):
    rows = (f'<li><a href="/p/{n}">Brass lamp {n}</a> <b>£1{n}.50</b></li>' for n in numbers)
    return f"<h1>Lamps</h1><ul>{''.join(rows)}</ul>"


@pytest.fixture
def outside(project, tmp_path):
    """Run scrapy in a folder that is not a project."""
    (tmp_path / "s.json").write_text(json.dumps(PRODUCTS))
    return lambda *arguments: project.scrapy(*arguments, cwd=tmp_path)


def test_urls_files_and_folders(outside, site, tmp_path):
    site.pages = {"/": products(1)}
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/a.html").write_bytes(products(2).encode("utf-16"))
    (tmp_path / "pages/b.html.gz").write_bytes(gzip.compress(products(3).encode()))
    (tmp_path / "saved page").write_bytes(
        f"<meta charset=cp1252>{products(4)}".replace("$", "£").encode("cp1252")
    )
    result = outside("extract", "pages", "saved page", "--schema", "s.json")
    assert [record["price"] for record in records(result)] == ["$12", "$13", "£14"]
    assert (result.code, result.log) == (0, "")
    outside("extract", site.url + "/", "--schema", "s.json", "-O", "out.csv")
    assert read_csv(tmp_path / "out.csv") == [{"name": "Widget 1", "price": "$11"}]


@pytest.mark.parametrize(
    ("source", "schema", "words"),
    [
        ("/gone", "s.json", "HTTP 404"),
        ("/empty", "s.json", "NEVER MATCHED"),
        ("/empty", "z.json", "did you mean 's.json'"),
        (None, "s.json", "neither a file"),
    ],
)
def test_the_exit_code_is_0_only_on_success(outside, site, source, schema, words):
    site.pages = {"/empty": "<p>x</p>"}
    result = outside("extract", site.url + source if source else "nowhere.html", "--schema", schema)
    assert result.code == 1
    assert words in result.log
    assert "Traceback" not in result.log


def test_a_named_strategy_runs_without_the_projects_pipelines_and_feeds(project, site):
    site.pages = {"/": products(1)}
    project.configure(
        EXTRACT_STRATEGIES={"p": BY_SCHEMA},
        ITEM_PIPELINES={"shop.Database": 1},
        FEEDS={"live.csv": {"format": "csv"}},
    )
    assert names(records(project.scrapy("extract", site.url + "/", "--strategy", "p"))) == [1]
    assert not (project.root / "live.csv").exists()


def test_explain_says_where_each_match_stopped(outside, site):
    site.pages = {"/": products(1)}
    fields = [
        {"name": "name", "selector": "b"},
        {"name": "deep", "selector": "b > u.x"},
        {"name": "link", "selector": "b", "attribute": "href"},
        {"name": "day", "selector": "i", "as": "date"},
    ]
    strategy = json.dumps({"type": "schema", "schema": PRODUCTS | {"fields": fields}})
    log = outside("extract", site.url + "/", "--strategy", strategy, "--explain").log
    for words in (
        "name: 1 of 1 filled, such as 'Widget 1'",
        "'b' matched 1, then '> u.x' matched nothing",
        "it matched <b>",
        "'$11' was withheld",
    ):
        assert words in log


def test_views_and_patterns(outside, site):
    site.pages = {"/": '<h1>Hi</h1><a href="/x">desk@shop.example</a>'}
    assert (
        outside("extract", site.url + "/", "--view", "markdown").out
        == f"# Hi\n\n[desk@shop.example]({site.url}/x)\n"
    )
    assert [
        record["value"]
        for record in records(outside("extract", site.url + "/", "--regex", "email,url"))
    ] == ["desk@shop.example"]


def test_fields_ask_the_model_and_a_dry_run_does_not(project, site, model):
    site.pages = {"/": sentences(1)}
    project.configure(
        **model.settings | {"EXTRACT_LLM_MODEL": "gpt-4o-mini", "EXTRACT_TOKENIZER": "estimate"}
    )
    estimate = project.scrapy("extract", site.url + "/", "--fields", "name,price", "--dry-run")
    assert "Calls: 1." in estimate.out
    assert "about $0.0" in estimate.out
    assert model.calls == []
    assert names(records(project.scrapy("extract", site.url + "/", "--fields", "name,price"))) == [
        1
    ]


def test_a_dry_run_counts_the_calls_for_detail_pages(project, site, model):
    site.pages = {"/": lamps(1, 2, 3)} | {f"/p/{n}": lamp(n) for n in (1, 2, 3)}
    project.configure(**model.settings | {"EXTRACT_TOKENIZER": "estimate"})
    asked = {"type": "llm", "fields": ["url"]}
    result = project.scrapy("extract", site.url, "--detail", json.dumps(asked), "--dry-run")
    assert result.out.startswith("Pages: 3. Calls: 3.")
    assert (result.code, result.rejects, "WARNING" in result.log) == (0, [], False)
    both = json.dumps(asked | {"detail": asked, "next": True})
    out = project.scrapy("extract", site.url, "--strategy", both, "--dry-run").out
    assert out.startswith("Pages: 1. Calls: 1.")
    assert "Not counted, as the model's answers decide them: next pages, detail pages" in out
    free = project.scrapy("extract", site.url, "--detail", "product", "--dry-run")
    assert "calls no model" in free.out
    assert model.calls == []


def test_a_page_that_was_read_rightly_gets_no_warning(outside, site):
    site.pages = {"/refused": Answer(status=403), "/p/1": lamp(1)}
    refused, page = site.urls()
    assert outside("extract", refused).code == 1
    result = outside("extract", page)
    assert (result.code, result.log) == (0, f"{page}: read as product\n")


def test_sources_come_from_a_list_that_may_be_long(outside, site, tmp_path):
    site.pages = {"/": products(1)}
    (tmp_path / "a.html").write_text(products(2))
    pages = [f"{site.url}/?{n}" for n in range(510)]
    site.pages |= {url.removeprefix(site.url): products(1) for url in pages}
    (tmp_path / "list.txt").write_text("\n".join([*pages, "https://[", f"{site.url}/gone"]))
    result = outside("extract", "a.html", "--urls", "list.txt", "--schema", "s.json")
    assert sorted(names(records(result))) == [1] * 510 + [2]
    assert (result.code, "2 of 513 sources could not be read" in result.log) == (1, True)
    (line,) = read_lines(tmp_path / ".scrapy/extract/_commands/rejects.jsonl")
    assert (line["strategy"], line["reason"]) == ("default", "not fetched: HTTP 404")


def test_a_list_that_is_given_as_a_page_is_pointed_to_the_option(outside, site, tmp_path):
    (tmp_path / "pages.txt").write_text(f"{site.url}/1\n{site.url}/2\n")
    assert outside("extract", "pages.txt").log.endswith("give it as --urls pages.txt\n")
    assert outside("extract", "pages.txt", "--regex", "url").log == ""


def test_robots_txt_holds_for_every_source_that_waits_for_it(outside, site):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /private"}
    barred = [f"{site.url}/private/{n}" for n in range(6)]
    assert outside("extract", *barred, "--next").log.count(": Forbidden by robots.txt\n") == 6
    assert site.hits == ["/robots.txt"]


def test_a_host_that_is_down_gets_its_cause_and_no_other_message(outside):
    url = f"http://127.0.0.1:{free_port()}/"
    result = outside("extract", url, "--next", "--detail", "job", "-sRETRY_ENABLED=0", "-LINFO")
    assert (result.code, f"Cannot fetch {url}: Connection was refused" in result.log) == (1, True)
    assert not re.search("Traceback|NEVER MATCHED|listening on", result.log)


def test_a_spiders_settings_and_strategy(project, site):
    site.pages = {"/p/1": products(1), "/c/1": lamps(1, 2, 3)}
    own = {
        "EXTRACT_STRATEGIES": {"widget": BY_SCHEMA, "lamps": "list"},
        "EXTRACT_ROUTES": {"/p/": "widget", "/c/": "lamps"},
        "FEED_EXPORT_FIELDS": ["name"],
        "FEEDS": {"live.csv": {"format": "csv"}},
    }
    project.spider([], f"custom_settings = {own!r}")
    page, category = site.urls()
    assert records(project.scrapy("extract", page, "--spider", "test")) == [{"name": "Widget 1"}]
    assert project.scrapy("extract", category, "--spider", "test", "--strategy", "widget").code == 1
    mixed = project.scrapy("extract", page, category, "--spider", "test")
    assert "name one with --strategy: widget, lamps" in mixed.log
    assert "did you mean 'test'" in project.scrapy("extract", page, "--spider", "tests").log
    assert not (project.root / "live.csv").exists()


def test_the_command_that_a_crawl_advises_explains_its_strategy(project, site):
    site.pages = {"/": lamp(1)}
    blind = {"type": "schema", "schema": PRODUCTS | {"baseSelector": "div.absent"}}
    project.spider(site.urls(), f"custom_settings = {{'EXTRACT_STRATEGY': {blind!r}}}")
    advised = project.crawl().log.partition("See why with: scrapy ")[2].partition("\n")[0]
    assert "div.absent" in project.scrapy(*advised.replace("URL", site.url).split()).log


def test_learn_then_repair_then_extract(outside, site, tmp_path):
    site.pages = shop_pages([1, 2, 3])
    learned = outside(
        "learn-schema",
        *site.urls(),
        "--example",
        json.dumps(truth(2)),
        "--example",
        json.dumps(truth(1)),
        "-o",
        "old.json",
        "--report",
        "r.html",
    )
    assert truth(3)["title"] in learned.out
    assert "3/3 filled" in learned.out
    assert "ISBN" in (tmp_path / "r.html").read_text()
    site.pages = shop_pages([7, 8], redesigned=True)
    assert outside("repair-schema", "old.json", *site.urls(), "-o", "old.json").code == 1
    assert outside("repair-schema", "old.json", *site.urls(), "-o", "new.json").code == 0
    assert records(outside("extract", site.urls()[0], "--schema", "new.json")) == [truth(7)]


def test_an_example_that_is_not_there_writes_no_schema(outside, site, tmp_path):
    site.pages = shop_pages([1])
    result = outside(
        "learn-schema", *site.urls(), "--example", '{"title": "The Amber Orchid"}', "-o", "new.json"
    )
    assert result.code == 1
    assert "the nearest text is 'The Amber Orchard'" in result.log
    assert not (tmp_path / "new.json").exists()


def test_learning_fetches_more_than_scrapy_holds_at_a_time(outside, site):
    site.pages = {f"/{n}": f"<h1>Tea {n}</h1><!--{' ' * 500_000}-->" for n in range(60)}
    result = outside("learn-schema", *site.urls(), "--example", '{"name": "Tea 1"}', "-o", "s.json")
    assert result.code == 0


def test_learn_schema_fails_where_the_schema_misses_its_examples(outside, tmp_path):
    (tmp_path / "a.html").write_text('<h1>Fern</h1><div aria-hidden="true"></div>')
    result = outside(
        "learn-schema",
        "a.html",
        "--example",
        '{"name": "Fern", "in_stock": true}',
        "-o",
        "new.json",
    )
    assert result.code == 1
    assert "'in_stock' is left empty" in result.log


def test_a_table_schema_that_gives_nothing_is_not_called_healthy(outside, tmp_path):
    (tmp_path / "t.json").write_text('{"type": "table", "baseSelector": "table.prices"}')
    (tmp_path / "a.html").write_text('<table class="rates"><tr><th>Plant<tr><td>Fern</table>')
    result = outside("repair-schema", "t.json", "a.html", "-o", "new.json")
    assert (result.code, (tmp_path / "new.json").exists()) == (1, False)


def test_learn_from_field_names(project, site, model):
    site.pages, model.script = shop_pages([1, 2]), read_book
    project.configure(**model.settings)
    assert (
        project.scrapy("learn-schema", *site.urls(), "--fields", "title,isbn", "-o", "s.json").code
        == 0
    )
    assert json.loads((project.root / "s.json").read_text())["fields"][0] == {
        "name": "title",
        "selector": "h1",
    }
    assert len(model.calls) == 2
