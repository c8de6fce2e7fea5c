"""The add-on in projects that are laid out, deployed or configured in their own way."""

import pytest

from tests.support.pages import BY_SCHEMA, names, products


def test_a_project_with_no_scrapy_cfg_extracts(project, site):
    site.pages = {"/": products(1)}
    (project.root / "scrapy.cfg").unlink()
    result = project.crawl(site.urls(), BY_SCHEMA, env={"SCRAPY_SETTINGS_MODULE": "shop.settings"})
    assert names(result.items) == [1]


def test_where_nothing_can_be_written_the_rejects_go_to_the_log(project, site):
    site.pages = {"/": products(1, 1)}
    # Unlike a folder's permissions, a file in its place also stops root.
    project.write(".scrapy", "")
    result = project.crawl(site.urls(), BY_SCHEMA | {"unique": ["name"]})
    assert (result.code, names(result.items)) == (0, [1])
    assert '"reason": "a duplicate by name"' in result.log
    assert "Traceback" not in result.log


@pytest.mark.parametrize("name", ["EXTRACTOR_DIR", "EXTRACTION_REPORT"])
def test_a_setting_of_the_users_own_does_not_stop_the_start(project, site, name):
    site.pages = {"/": products(1)}
    assert names(project.crawl(site.urls(), BY_SCHEMA, **{name: "x"}).items) == [1]


def test_a_strategy_that_is_not_configured_stops_the_start(project, site):
    project.write(
        "shop/own.py",
        """
        from scrapy.exceptions import NotConfigured
        from scrapy_extract import Strategy

        class Own(Strategy):
            def open(self):
                raise NotConfigured("SHOP_TOKEN is not set")

            def run(self, page):
                return []
        """,
    )
    result = project.crawl([site.url], {"type": "shop.own.Own"})
    assert (result.code, "SHOP_TOKEN is not set" in result.log) == (1, True)
