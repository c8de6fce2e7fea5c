"""`save-fixture`, `check-fixtures` and the pytest plugin."""

import json
import shutil
import subprocess
import sys

import pytest

from scrapy_extract.fixtures.check import differences
from tests.pages import BY_MODEL, BY_SCHEMA, PRODUCTS, products, sentences, shop_pages, truth
from tests.servers import Answer, read_book
from tests.test_account import BLOCK_PAGE

SWAPPED = BY_SCHEMA | {
    "schema": PRODUCTS | {"fields": [PRODUCTS["fields"][0], {"name": "price", "selector": "u"}]}
}
AUTO = {"type": "auto", "fields": ["title", "isbn"], "many": False}


def saved(project, name="records.json"):
    (path,) = project.root.glob(f"fixtures/**/{name}")
    return path


def test_a_change_is_shown_by_field_until_it_is_accepted(project, site):
    site.pages = {"/tea": products(1, 2)}
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA)
    assert "with 2 records" in project.scrapy("save-fixture", *site.urls()).out
    assert json.loads(saved(project).read_text())[0] == {"name": "Widget 1", "price": "$11"}
    assert project.scrapy("check-fixtures").out == "1 fixture: 1 unchanged.\n"
    project.configure(EXTRACT_STRATEGY=SWAPPED)
    result = project.scrapy("check-fixtures", cwd=project.root / "shop")
    assert (result.code, '  record 2, price: was "$12", is null\n' in result.out) == (1, True)
    assert [project.scrapy("check-fixtures", *flag).code for flag in (["--update"], [])] == [0, 0]
    assert site.hits == ["/tea"]


def test_pytest_collects_the_fixtures(project, site):
    site.pages = {"/1": products(1), "/2": '<p class="p"><b>Widget 2</b></p>'}
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA)
    project.scrapy("save-fixture", *site.urls())
    project.configure(EXTRACT_STRATEGY=SWAPPED)
    project.write("fixtures/other/fixture.json", "{}")
    command = [sys.executable, "-m", "pytest", "-q", project.root]
    out = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert ("1 failed, 1 passed" in out, 'price: was "$11", is null' in out) == (True, True)


def test_a_spiders_routes_and_a_saved_file(project):
    own = {
        "EXTRACT_STRATEGIES": {"p": BY_SCHEMA, "unused": BY_MODEL},
        "EXTRACT_ROUTES": {"/p/": "p"},
    }
    project.spider([], f"custom_settings = {own}")
    page = project.write("tea.html", products(1).replace("Widget", "Thé").encode("cp1252"))
    assert "no strategy applies" in project.scrapy("save-fixture", page).log
    project.scrapy("save-fixture", page, "--spider", "test", "--url", "https://shop.example/p/1")
    assert saved(project) == project.root / "fixtures/test/p/shop-example-p-1/records.json"
    assert "Thé 1" in saved(project).read_text("utf-8")
    project.scrapy("save-fixture", page, "--spider", "test", "--strategy", "p")
    assert project.scrapy("check-fixtures").out == "2 fixtures: 2 unchanged.\n"
    assert not any(
        str(project.root) in it.read_text() for it in project.root.glob("fixtures/**/*.json")
    )


def test_urls_that_would_share_a_folder_do_not(project, site):
    site.pages = {"/a-b": products(1), "/A/b": products(2)}
    project.configure(EXTRACT_STRATEGY=BY_SCHEMA)
    for _ in range(2):
        project.scrapy("save-fixture", *site.urls())
    assert project.scrapy("check-fixtures").out == "2 fixtures: 2 unchanged.\n"


def test_no_cookie_or_key_is_saved(project, site):
    secrets = [
        "hunter22-in-a-cookie",
        "hunter22-in-a-query",
        "hunter22-in-a-header",
        "hunter22f9c04e1b77d2",
    ]
    echo = f'{" ".join(secrets[:3])} <input name="csrfmiddlewaretoken" value="{secrets[3]}">'
    headers = {"Set-Cookie": f"sessionid={secrets[0]}; Path=/"}
    site.pages = {f"/?api_key={secrets[1]}": Answer(products(1) + echo, headers=headers)}
    project.configure(
        EXTRACT_STRATEGY=BY_SCHEMA,
        DEFAULT_REQUEST_HEADERS={"Authorization": f"Bearer {secrets[2]}"},
    )
    assert project.scrapy("save-fixture", *site.urls()).code == 0
    files = [path for path in project.root.glob("fixtures/**/*") if path.is_file()]
    assert len(files) == 3
    assert not [path for path in files if "hunter22" in f"{path} {path.read_text()}"]


def test_a_models_replies_are_replayed_with_no_model_set(project, site, model):
    site.pages = {"/": sentences(1, 2)}
    project.configure(EXTRACT_STRATEGY=BY_MODEL, **model.settings)
    project.scrapy("save-fixture", *site.urls())
    shutil.rmtree(project.state)
    project.configure(EXTRACT_STRATEGY=BY_MODEL)
    assert "Widget 2" in saved(project).read_text()
    assert project.scrapy("check-fixtures").code == 0
    project.configure(EXTRACT_STRATEGY=BY_MODEL | {"fields": ["name"]}, **model.settings)
    result = project.scrapy("check-fixtures", "--update")
    assert (result.code, "Save the fixture again" in result.out, len(model.calls)) == (1, True, 1)


@pytest.mark.parametrize("has_learned", [True, False])
def test_auto_is_replayed_where_nothing_is_stored(project, site, model, has_learned):
    site.pages, model.script = shop_pages(range(1, 9)), read_book
    project.crawl(site.urls() * has_learned, AUTO, **model.settings)
    project.scrapy("save-fixture", site.urls()[-1])
    assert truth(8)["isbn"] in saved(project).read_text()
    shutil.rmtree(project.state)
    project.configure(EXTRACT_STRATEGY=AUTO)
    assert project.scrapy("check-fixtures").code == 0


def test_a_change_to_a_learned_schema_is_noticed(project, site, model):
    site.pages, model.script = shop_pages(range(1, 9)), read_book
    project.crawl(site.urls(), AUTO, **model.settings)
    project.scrapy("save-fixture", site.urls()[-1])
    (path,) = project.state.glob("schemas/*/*/template-*.json")
    schema = json.loads(path.read_text())
    schema["fields"][0]["selector"] = "footer"
    path.write_text(json.dumps(schema))
    assert project.scrapy("check-fixtures").code == 1


def test_a_block_page_is_not_saved_and_no_fixture_is_no_success(project, site):
    site.pages = {"/": BLOCK_PAGE}
    result = project.scrapy("save-fixture", *site.urls(), "--strategy", "product")
    assert (result.code, "block page" in result.log) == (1, True)
    assert project.scrapy("check-fixtures").code == 1


def test_a_long_text_is_shown_where_it_differs():
    (line,) = differences([{"body": "a" * 500 + "old"}], [{"body": "a" * 500 + "new"}])
    assert line == f'record 1, body: was …{"a" * 30}old", is …{"a" * 30}new"'


def test_only_secrets_are_hidden(project, site):
    code, token = "AB12CD34EF56GH78", "f9c04e1b77d2a8c35e60"
    page = f'<div class="products" data-key="{code}"><p class="p"><b>{code}</b></p></div>'
    site.pages = {"/key-rings/": f'{page}<input name="csrf" type="hidden" value="{token}">'}
    strategy = BY_SCHEMA | {"scope": ".products"}
    project.configure(
        EXTRACT_STRATEGIES={"products": strategy}, EXTRACT_ROUTES={"/key-rings/": "products"}
    )
    project.scrapy("save-fixture", *site.urls())
    assert (
        code in saved(project).read_text(),
        token in saved(project, "page.html").read_text(),
    ) == (True, False)


def test_a_route_that_no_longer_matches_is_noticed(project, site):
    site.pages = {"/p/1": products(1)}
    project.configure(EXTRACT_STRATEGIES={"p": BY_SCHEMA}, EXTRACT_ROUTES={"/p/": "p"})
    project.scrapy("save-fixture", *site.urls())
    project.configure(EXTRACT_STRATEGIES={"p": BY_SCHEMA}, EXTRACT_ROUTES={"/products/": "p"})
    assert "no longer gets the strategy 'p'" in project.scrapy("check-fixtures").out
