"""A rule for each field, once it is known which node is each example's record."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeVar

from scrapy_extract.learning.candidates.markup import Location, Markup, doubts_about, in_block
from scrapy_extract.learning.coded import CodedSearch
from scrapy_extract.learning.examples import Example, Examples, Key
from scrapy_extract.learning.records import nearest
from scrapy_extract.learning.search import Rule, Search, TrainingRecords
from scrapy_extract.page.flags import is_struck
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.search import DataBlock, Occurrence
from scrapy_extract.selectors.syntax import css_tag
from scrapy_extract.selectors.text import BLOCKS, Element
from scrapy_extract.selectors.tree import signature, up_to
from scrapy_extract.values.lexicon import is_named
from scrapy_extract.values.matching import ExampleValue, meaning

_EXAMPLES_TRIED = 4
_SPOTS_ON_A_PAGE, _SPOTS_IN_A_ROW = 24, 5

_T = TypeVar("_T")


def few(entries: Sequence[_T], count: int) -> list[_T]:
    """Spread a choice over the whole sequence."""
    places = {place * len(entries) // count for place in range(count if entries else 0)}
    return [entries[place] for place in sorted(places)]


def rules_for(
    examples: Examples, records: dict[Example, Any], training: TrainingRecords
) -> dict[Key, Rule]:
    """``records`` maps the examples that are used to their nodes."""
    rules = {}
    for key, field in examples.fields.items():
        labelled = [example for example in records if key in example.wanted]
        given = [example for example in labelled if example.wanted[key]]
        if not given:
            continue
        labels = {training.place_of(records[it]): it.wanted[key] for it in labelled}
        chosen = few(given, _EXAMPLES_TRIED) + _unusual(given, key, records, training)
        found = []
        if given[0].wanted[key][0].kind != "bool":
            locations = (
                location
                for example in chosen
                for location in _locations(example, records[example], key, examples, training)
            )
            found.append(Search(training, labels, field, examples).best(locations))
        if field.is_coded:
            search = CodedSearch(training, labels, field, examples)
            found.append(search.best(_coded_locations(search, examples.avoid)))
        if best := min(filter(None, found), key=lambda rule: rule.total, default=None):
            rules[key] = best
    return rules


def _unusual(
    given: list[Example], key: Key, records: dict[Example, Any], training: TrainingRecords
) -> list[Example]:
    """Pick one example for each way in which the page holds the value."""
    if len(given) <= _EXAMPLES_TRIED or training.is_json:
        return []
    by_look = {
        signature(spot.element): it
        for it in given
        for spot in nearest(it.index, it.index.page.search.spots(it.wanted[key][0]), records[it])
    }
    return list(by_look.values())[: _EXAMPLES_TRIED - 1] if len(by_look) > 1 else []


def _locations(
    example: Example, record: Any, key: Key, examples: Examples, training: TrainingRecords
) -> Iterator[Location]:
    index, field, values = example.index, examples.fields[key], example.wanted[key]
    markup = Markup(index, field.name, examples.avoid)
    for wanted in dict.fromkeys([values[0], values[-1]]):
        for block in (
            [DataBlock(record)] if training.is_json else index.page.search.data_blocks(wanted)
        ):
            paths = index.page.search.paths(block.data, wanted)
            yield from in_block(block, paths, markup, record, is_list=field.is_list)
        for spot in () if training.is_json else _spots(index, wanted, record):
            strike = _strike(spot, wanted)
            doubts = doubts_about(index, spot.element, record, field.name)
            for plain in markup.locations(spot, record, wanted):
                keys = plain.proposal
                is_text = re.search(r"text(\(\)|$)", keys.get("selector", ""))
                found = plain.to(keys if is_text else keys | strike, **doubts)
                if field.is_list:
                    yield from _for_several(found, index, values)
                if not field.is_list or not spot.is_whole:
                    yield found


def _spots(index: PageIndex, wanted: ExampleValue, record: Element) -> list[Occurrence]:
    spots = index.page.search.spots(wanted)
    if record.getparent() is not None:
        return nearest(index, spots, record, _SPOTS_IN_A_ROW)
    spots = sorted(spots, key=lambda it: bool(it.attribute) and it.element.tag != "meta")
    spots.sort(key=lambda it: not it.is_whole)
    parts = [spot for spot in spots[_SPOTS_ON_A_PAGE:] if not spot.is_whole]
    return spots[:_SPOTS_ON_A_PAGE] + parts[: _SPOTS_ON_A_PAGE // 2]


def _strike(spot: Occurrence, wanted: ExampleValue) -> dict[str, bool]:
    """An amount is struck out or it is not, whether or not any example was on sale."""
    if spot.attribute:
        return {}
    if is_struck(spot.element) and (wanted.is_amount or spot.is_whole):
        return {"struck": True}
    return {"struck": False} if wanted.is_amount else {}


def _for_several(
    location: Location, index: PageIndex, values: list[ExampleValue]
) -> Iterator[Location]:
    """Examples with one entry must not teach a selector that can find only one."""
    keys: dict[str, Any] = location.proposal | {"multiple": True}
    if not (selector := keys.get("selector")):
        yield location.to(keys)
        return
    is_single = re.search(r"\[1\](?:\[self::\w+\])?$|:nth[^ ]*$|(?:^| )#[^ ]*$", selector)
    # "Author:" becomes "Authors:" on a page with two.
    opening = re.sub(
        r"normalize-space\(\)='(\w{4,}?)s?:'", r"starts-with(normalize-space(), '\1')", selector
    )
    yield location.to(keys | {"selector": opening}, exact_path=bool(is_single))
    # A list's entries may be of several tags, such as steps under subheadings.
    tags = sorted(set(filter(None, (_block_tag(index, wanted) for wanted in values))))
    mixed = re.fullmatch(rf"([^./(].* )(?:{'|'.join(map(re.escape, tags))})", selector)
    if len(tags) > 1 and mixed:
        yield location.to(keys | {"selector": f"{mixed[1]}:is({', '.join(tags)})"}, exact_path=1)


def _block_tag(index: PageIndex, wanted: ExampleValue) -> str:
    """Give the tag of the block that holds just this text, or else of its element."""
    for spot in index.page.search.spots(wanted):
        if spot.is_whole and not spot.attribute:
            block = next((it for it in up_to(spot.element, None) if it.tag in BLOCKS), spot.element)
            return css_tag(block if index.size(block) == index.size(spot.element) else spot.element)
    return ""


def _coded_locations(search: CodedSearch, avoid: frozenset[str]) -> Iterator[Location]:
    training, name = search.training, search.field.name
    by_value = {wanted[0].key: place for place, wanted in search.given.items()}
    cheapest: list[list[Location]] = []
    for place in list(by_value.values())[:_EXAMPLES_TRIED]:
        index, record, wanted = (
            training.indexes[place],
            training.nodes[place],
            search.given[place][0],
        )
        markup = Markup(index, name, avoid)
        if not training.is_json:
            own = sorted(search.locations(markup, place))
            cheapest.append([it for it in own if list(it.proposal) == ["selector"]][:2])
            yield from own
        for block in (
            [DataBlock(record)] if training.is_json else index.page.search.data_blocks(wanted)
        ):
            paths = (
                (path, 1)
                for path, leaf in leaves(block.data)
                if is_named(name, str(path[-1:]))
                or (training.is_json and meaning(name, leaf, wanted.value))
            )
            yield from in_block(block, paths, markup, record, is_list=False)
    # Each value may have an element of its own, as a button to buy and a notice of "Sold out" do.
    for pair in product(*cheapest[:2]) if len(cheapest) > 1 else ():
        yield max(pair).to({"selector": [it.proposal["selector"] for it in pair]}, detour=1)
