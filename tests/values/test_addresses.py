"""How far on in a list one address is from another."""

import pytest

from scrapy_extract.values.addresses import move_between


@pytest.mark.parametrize("size", ["per_page", "perPage", "items-per-page"])
def test_the_size_of_a_page_is_not_its_number(size):
    assert move_between(f"/teas?{size}=24&seite=2", f"/teas?{size}=24&seite=3").pages == 1
