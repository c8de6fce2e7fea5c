"""The manual's examples run, and its reference is whole."""

import ast
import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from scrapy.settings import Settings

from example_project.demo_shop import Shop
from scrapy_extract.context import Context
from scrapy_extract.settings import SETTINGS
from scrapy_extract.strategies.registry import Strategies
from tests.support.project import read_csv

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "example_project/README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


def blocks(path, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def having(language):
    return pytest.mark.parametrize(
        "path", [path for path in PAGES if blocks(path, language)], ids=lambda path: path.name
    )


@pytest.fixture
def example(tmp_path, monkeypatch):
    folder = shutil.copytree(
        ROOT / "example_project",
        tmp_path / "example",
        ignore=shutil.ignore_patterns("output", ".scrapy"),
    )
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    return folder


@having("pycon")
def test_sessions(path):
    session = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(path, "pycon")), {}, path.name, None, 0
    )
    failed, tried = doctest.DocTestRunner().run(session)
    assert tried
    assert not failed


@having("python")
def test_code_runs_and_settings_build(path, example, request):
    for block in blocks(path, "python"):
        names = {}
        exec(block, names)
        if "semantic" in block:
            request.getfixturevalue("embedder")
        settings = Settings(
            {"EXTRACT_LLM_API_KEY": "unused", "EXTRACT_TOKENIZER": "estimate"}
            | {name: value for name, value in names.items() if name.isupper()}
        )
        built = Strategies(settings, Context(settings))
        assert bool(built.by_name) == block.startswith(("ADDONS", "EXTRACT_"))


def test_the_readme_example(project, tmp_path):
    with Shop() as shop:
        (tmp_path / "books.py").write_text(
            blocks(PAGES[0], "python")[0].replace("http://127.0.0.1:8765", shop.url)
        )
        project.scrapy("runspider", "books.py", "-O", "books.csv", cwd=tmp_path)
    assert read_csv(tmp_path / "books.csv")[0] == {"title": "The Amber Orchard", "price": "12.13"}


def test_from_a_url_to_a_crawl_in_three_commands(project, example):
    with Shop() as shop:
        for line in blocks(ROOT / "docs/learning.md", "sh")[0].splitlines():
            arguments = shlex.split(line.replace("http://127.0.0.1:8765", shop.url))[1:]
            running = project.start(*arguments, cwd=example, env={"SHOP_URL": shop.url}, feed=False)
            assert running.wait().code == 0
    assert len(read_csv(example / "books.csv")) == 60


def test_the_reference_has_every_setting_and_close_reason():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    source = "".join(path.read_text("utf-8") for path in (ROOT / "scrapy_extract").rglob("*.py"))
    assert set(re.findall(r"^\| `(EXTRACT_\w+)`", reference, re.MULTILINE)) == set(SETTINGS)
    assert set(re.findall(r"^\| `(extract_\w+)`", reference, re.MULTILINE)) == set(
        re.findall(r'"(extract_\w+)"', source)
    )


def test_troubleshooting_quotes_real_messages():
    """In a quotation, "..." stands for any text."""
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    tables = "".join(re.findall(r"^\| The log says .*?\n\n", page + "\n", re.MULTILINE | re.DOTALL))
    quotations = re.findall(r"^\| `(.+?)`", tables, re.MULTILINE)
    texts = "\n".join(
        node.value
        for path in (ROOT / "scrapy_extract").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    assert quotations
    assert [part for own in quotations for part in own.split(" ... ") if part not in texts] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
