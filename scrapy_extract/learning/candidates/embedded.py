"""Locations in JSON: a page's own, its metadata, or what a script or an attribute holds."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from scrapy_extract.learning.candidates.markup import Location, Markup
from scrapy_extract.learning.candidates.names import names
from scrapy_extract.learning.weights import VAGUE, propose
from scrapy_extract.page.index import DataBlock
from scrapy_extract.page.jsontext import Path, by_sibling, expressions
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.selectors.xpath import xpath_literal
from scrapy_extract.values.lexicon import is_named

_VARIABLE = re.compile(r"([\w$]{3,40})\W{0,2}\s*=\s*(?:[{\[]|JSON)")
_KINDS = ("type", "kind")
_SCRIPT_OPENING = 2000
_SELECTORS_TRIED, _PATHS_TRIED = 4, 20


def _in_data(data: Any, path: Path, scale: int, field: str, *, is_list: bool) -> Iterator[Location]:
    """Give the selectors for a path in JSON. Shops keep cents, which ``scale`` divides."""
    keys = [key for key in path if isinstance(key, str)]
    # In a list of pairs, the entry's own name or type is its label.
    filters = by_sibling(data, path)
    labelled = [it for it, key, text in filters if key in _KINDS or is_named(field, text)]
    for expression in expressions(path, is_list=is_list) + labelled * (not is_list):
        selector = expression if scale == 1 else f"divide({expression}, `{scale}`)"
        yield propose(
            {"selector": selector} | ({"multiple": True} if is_list else {}),
            key=len(path),
            # Any index but the first is a position.
            position=expression not in labelled and any(isinstance(it, int) and it for it in path),
            label_of_field=expression in labelled,
            named_for_field=any(is_named(field, key) for key in keys[-2:]),
            longer=keys[-1:] != [field],
            cut=scale != 1,
        )


def in_block(
    block: DataBlock,
    paths: Iterable[tuple[Path, int]],
    markup: Markup,
    scope: Any,
    *,
    is_list: bool,
) -> Iterator[Location]:
    """Lead from a record to these paths in a JSON, which may be the record itself."""
    steps = ["attribute", "json"] if block.attribute else "json"
    for path, scale in islice(paths, _PATHS_TRIED):
        for inner in _in_data(block.data, path, scale, markup.field, is_list=is_list):
            if block.data is scope:
                yield inner
            elif block.element is None and scope.getparent() is None:
                yield inner.to({"input": "metadata", **inner.proposal}, metadata=1)
            for holder in to_block(block, markup, scope):
                keys = {**holder.proposal, "type": steps, "jmespath": inner.proposal["selector"]}
                yield inner.plus(holder, 1).to(keys)


def to_block(block: DataBlock, markup: Markup, scope: Element) -> Iterator[Location]:
    element = block.element
    if element is None or scope not in up_to(element, scope):
        return
    if block.attribute:
        selectors = sorted(markup.to_element(element, scope))[:_SELECTORS_TRIED]
        if element is not scope and re.fullmatch(r"[\w-]+", block.attribute):
            selectors.insert(0, propose(f"[{block.attribute}]", microdata=1))
    else:
        selectors = [name.to(name.proposal.css) for name in names(element) if name.cost < VAGUE]
        if re.fullmatch(r"[\w/+-]*json", kind := element.get("type", "")):
            selectors.append(propose(f'script[type="{kind}"]', bare_tag=1))
        if variable := _VARIABLE.search((element.text or "")[:_SCRIPT_OPENING]):
            test = f"contains(., {xpath_literal(variable[1])})"
            selectors.append(propose(f".//script[{test}]", own_text=1))
    for found in islice(selectors, _SELECTORS_TRIED):
        pairs = (("selector", found.proposal), ("attribute", block.attribute))
        yield propose({key: own for key, own in pairs if own}, script=1, level=found.cost * 5)
