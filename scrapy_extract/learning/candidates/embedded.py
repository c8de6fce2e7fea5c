"""Routes to values in a page's metadata or in its scripts."""

import re
from collections.abc import Iterator
from itertools import islice

from scrapy_extract.learning.candidates.markup import Route
from scrapy_extract.learning.candidates.names import names, words_of
from scrapy_extract.page.index import PageIndex, Path, jmespath_of
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.xpath import xpath_literal
from scrapy_extract.values.matching import ExampleValue


def data_routes(
    sample: PageIndex, wanted: ExampleValue, field: str, *, is_list: bool
) -> Iterator[Route]:
    for script, path in islice(sample.data_paths(wanted), 20):
        keys = " ".join(key for key in path if isinstance(key, str))
        # Any index but the first is a position.
        cost = (
            0.15 * len(path)
            + 1.5 * any(isinstance(key, int) and key for key in path)
            - 0.5 * bool(words_of(field) & words_of(keys))
        )
        for expression in expressions(path, is_list=is_list):
            if script is None:
                yield (
                    2.6 + cost,
                    {"input": "metadata", "selector": expression}
                    | ({"multiple": True} if is_list else {}),
                )
            else:
                for extra, selector in _to_script(script):
                    yield (
                        3.0 + cost + extra,
                        {"selector": selector, "type": "json", "jmespath": expression},
                    )


def expressions(path: Path, *, is_list: bool) -> list[str]:
    spreads = (
        [place for place, key in enumerate(path) if isinstance(key, int)][-2:] if is_list else []
    )
    return [jmespath_of(path, spread) for spread in spreads[::-1]] + [jmespath_of(path)]


def _to_script(script: Element) -> Iterator[tuple[float, str]]:
    yield from ((name.cost / 3, name.css) for name in names(script) if name.cost < 3)
    if re.fullmatch(r"[\w/+-]*json", kind := script.get("type", "")):
        yield 0.8, f'script[type="{kind}"]'
    if variable := re.search(
        r"([\w$]{3,40})\W{0,2}\s*=\s*(?:[{\[]|JSON)", (script.text or "")[:2000]
    ):
        yield 0.7, f".//script[contains(., {xpath_literal(variable[1])})]"
