import os
import shutil

import pytest

from scrapy_extract import ConfigError, LLMStrategy, Page
from scrapy_extract.page.chunks.embeddings import load_embedder
from tests.support.project import Project
from tests.support.servers import Site, StandInModel, redis_server


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A third of the tests' time is spent waiting for servers."""
    return (os.cpu_count() or 1) * 3 // 2


def missing(what):
    if os.environ.get("EXTRACT_TESTS_NO_SKIP"):
        pytest.fail(f"{what}, and EXTRACT_TESTS_NO_SKIP is set")
    pytest.skip(what)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", forks=not os.environ.get("EXTRACT_TESTS_NO_FORK"))


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def model():
    with StandInModel() as server:
        yield server


@pytest.fixture
def ask(model):
    def run(html, script=None, **options):
        model.script = script or model.script
        if not {"item", "json_schema", "instruction"} & options.keys():
            options.setdefault("fields", ["name", "price"])
        page = Page(html, "https://shop.example/")
        return LLMStrategy(settings=model.settings, **options).run(page), page.rejects

    return run


@pytest.fixture
def redis():
    if not shutil.which("redis-server"):
        missing("redis-server is not installed")
    with redis_server() as server:
        yield server


@pytest.fixture
def chromium():
    return shutil.which("chromium") or missing("Chromium is not installed")


@pytest.fixture(scope="session")
def embedder():
    try:
        return load_embedder()
    except ConfigError as error:
        missing(f"the model hub is out of reach ({error})")
