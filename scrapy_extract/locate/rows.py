"""Finding a list again after a redesign: like elements whose columns fit the fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import regex

from scrapy_extract.learning.candidates.names import is_stable, words_of
from scrapy_extract.learning.clues import class_words, label_of
from scrapy_extract.learning.profile import FieldProfile, Profile
from scrapy_extract.locate.single import label_key
from scrapy_extract.page.index import PageIndex
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.userregex import TIMEOUT, compile_pattern
from scrapy_extract.values.dates import dates_in
from scrapy_extract.values.matching import loose
from scrapy_extract.values.types import value_type

_ROWS_READ = 12
_FAMILIES_TRIED = 25
_ENOUGH = 1.55
_LEAD = 0.25
_LABELLED = re.compile(r"([^\W\d][^\d:]{1,28}:)\s+(.+)")
_CODE = re.compile(r"(?<![\w/.-])(?=[\w–-]*\d)\w+(?:[–-]\w+)*(?![\w/-])")


@dataclass
class _Column:
    """What stands at one place in each row."""

    is_part: bool
    is_list: bool
    element: Element
    label: str
    values: dict[int, Any] = field(default_factory=dict)


def find_rows(
    sample: PageIndex, profile: Profile, lists: set[str], patterns: list[str]
) -> list[dict[str, Any]]:
    """Return the first rows of the page's list, with the fields that are clearly recognised."""
    known = {name: entry for name, entry in profile.fields.items() if entry.fill}
    # A code of several words, such as "2014 UT 15", is looked for with its digits left open.
    codes = (
        entry.values[0]
        for entry in known.values()
        if entry.sorts[:1] == ["code"] and " " in entry.values[0]
    )
    shapes = [
        compile_pattern(pattern)
        for pattern in (
            *patterns,
            *(r"\b" + re.sub(r"\d+", r"\\d+", re.escape(code)) + r"\b" for code in codes),
        )
    ]
    best: tuple[float, list[dict[str, Any]]] = (0, [])
    for family in _families(sample):
        rows = family[:_ROWS_READ]
        columns = _columns(sample, rows, shapes)
        chosen = _assign(
            {
                name: [
                    (_fit(name, entry, column, len(rows)), column)
                    for column in columns
                    if column.is_list == (name in lists)
                ]
                for name, entry in known.items()
            }
        )
        if len(chosen) * 2 >= len(known) and len(chosen) >= min(2, len(known)):
            score = sum(fit for fit, _ in chosen.values()) * (1 + min(len(family), 30) / 60)
            records = [
                {
                    name: column.values[index]
                    for name, (_, column) in chosen.items()
                    if index in column.values
                }
                for index in range(len(rows))
            ]
            fullest = max(map(len, records))
            if score > best[0]:
                best = (score, [record for record in records if len(record) == fullest][:5])
    return best[1]


def _families(sample: PageIndex) -> list[list[Element]]:
    groups: dict[int, list[Element]] = defaultdict(list)
    paths: dict[Element | None, int] = {None: 0}
    for element in sample.tree.tagged(sample.tree.root, None):
        parent = paths[element.getparent()]
        is_chrome = parent == -1 or element.tag in ("nav", "footer", "head", "select")
        paths[element] = -1 if is_chrome else hash((parent, element.tag, _first_class(element)))
        first, end = sample.extents[element]
        is_header = element.tag == "tr" and element.find("td") is None
        if (
            not is_chrome
            and not is_header
            and end > first
            and (len(element) or (element.tag == "a" and (element.tail or "").strip()))
        ):
            groups[paths[element]].append(element)
    families = [family for family in groups.values() if len(family) > 1]
    return sorted(
        families,
        key=lambda family: (
            -sum(
                min(sample.size(element) + len(element.tail or ""), 300) for element in family[:60]
            )
        ),
    )[:_FAMILIES_TRIED]


def _first_class(element: Element) -> str:
    return (
        re.sub(r"\d", "", next(filter(is_stable, element.get("class", "").split()), ""))
        if element.tag != "tr"
        else ""
    )


def _columns(
    sample: PageIndex, rows: list[Element], shapes: list[regex.Pattern[str]]
) -> list[_Column]:
    columns: dict[tuple[Any, ...], _Column] = {}
    for index, row in enumerate(rows):
        for key, element, node, value in _cells(sample, row, shapes):
            if key not in columns:
                label = key[-1] if str(key[-1]).endswith(":") else label_of(sample, element, node)
                columns[key] = _Column("part" in key, "list" in key, element, label)
            columns[key].values.setdefault(index, value)
    return [column for column in columns.values() if len(column.values) * 2 >= len(rows)]


def _cells(
    sample: PageIndex, row: Element, shapes: list[regex.Pattern[str]]
) -> Iterator[tuple[tuple[Any, ...], Element, int | None, Any]]:
    keys: dict[Element | None, tuple[Any, ...]] = {row.getparent(): ()}
    seen: dict[tuple[Any, ...], list[Element]] = defaultdict(list)
    for element in islice(row.iter("*"), 150):
        place = (*keys[element.getparent()], element.tag, _first_class(element))
        seen[place].append(element)
        key = keys[element] = (*place, len(seen[place]))
        yield from (
            ((*key, name), element, None, value)
            for name in ("href", "src", "datetime")
            if (value := element.get(name, "").strip())
        )
        is_leaf = not any(child.tag in ("div", "p", "td", "li") for child in element)
        if element is not row and is_leaf and 0 < sample.size(element) < 600:
            text = text_of(element)
            if not _LABELLED.match(text) or element.tag in ("a", "h2", "h3", "h4"):
                yield key, element, None, text
    for place, elements in seen.items():
        if not len(elements[0]) and (
            texts := [text for element in elements if (text := text_of(element))]
        ):
            yield (*place, "list"), elements[0], None, texts
    first, end = sample.extents[row]
    # In running text, what follows the row's element belongs to it too.
    end += end < len(sample.nodes) and sample.nodes[end].parent is row.getparent()
    for index in range(first, min(end, first + 60)):
        node = sample.nodes[index]
        key = (
            *keys.get(node.parent, ()),
            "text",
            keys.get(node.after) if node.after is not None else None,
        )
        if labelled := _LABELLED.match(node.text):
            yield (*key, "part", labelled[1]), node.parent, index, labelled[2]
        elif len(node.parent):
            yield key, node.parent, index, node.text
        for number, shape in enumerate(shapes):
            if (match := shape.search(node.text, timeout=TIMEOUT)) and (
                part := match[min(shape.groups, 1)]
            ):
                yield (*key, "part", number), node.parent, index, part
        days = list(dates_in(node.text, sample.origin.language).values())
        for order, (start, stop) in enumerate(dict.fromkeys(days)):
            yield (*key, "part", "date", order), node.parent, index, node.text[start:stop]
        codes = (
            match
            for match in _CODE.finditer(node.text)
            if not any(start <= match.start() < stop for start, stop in days)
        )
        for order, code in enumerate(codes):
            yield (*key, "part", "code", order), node.parent, index, code[0]


def _fit(name: str, known: FieldProfile, column: _Column, rows: int) -> float:
    values = list(column.values.values())
    likeness = sum(map(known.likeness, values)) / len(values) if known.sorts else 0.9
    if likeness < 0.5:
        return 0
    texts = [
        str(text) for value in values for text in (value if isinstance(value, list) else [value])
    ]
    sort = known.sorts[0] if known.sorts else "words"
    # Many columns hold words. Few hold a date, a price or a file's address.
    fit = likeness * (1.0 if sort in ("words", "number") else 1.7)
    label_words = words_of(column.label)
    if column.label and label_key(column.label) in {
        label_key(label) for label in (*known.labels, name)
    }:
        fit += 1.2
    else:
        fit += (
            0.9
            * max(
                len(label_words & words) / (len(words) or 1)
                for words in map(words_of, (*known.labels, name))
            )
            ** 2
        )
    marks = class_words(column.element, 1)
    fit += 0.6 * (bool(marks) and marks >= words_of(name)) + 0.6 * len(marks & set(known.marks)) / (
        len(marks | set(known.marks)) or 1
    )
    fit += 1.5 * any(len(value) > 3 and loose(value) in map(loose, texts) for value in known.values)
    fit += 0.8 * _shared_words(known.values, texts)
    fit += 0.35 * (
        column.element.tag in known.places and column.element.tag in ("a", "h1", "h2", "h3", "h4")
    )
    if known.length and sort != "url":
        usual = sum(map(len, texts)) / len(texts)
        fit -= 0.7 * (not known.length[0] / 2 <= usual <= known.length[1] * 1.5)
    variety = len(set(texts)) / len(texts)
    fit -= (1.0 if variety < 0.3 and known.variety > 0.9 else 0) + 0.5 * max(
        known.fill - len(values) / rows, 0
    )
    return (
        fit
        - 0.2 * column.is_part
        - (sort == "url") * any(value_type(text) != "url" for text in texts) * 0.3
    )


def _shared_words(known: list[str], texts: list[str]) -> float:
    """Rate the words that recur in both, such as "v." in case names or ".pdf" in links."""

    def recurring(values: list[str]) -> set[str]:
        each = [set(re.findall(r"[^\W\d_]+", value.lower())) for value in values]
        return {
            word for word in set().union(*each) if sum(word in own for own in each) * 2 > len(each)
        } - {"http", "https", "www"}

    old = recurring(known) if len(known) > 1 else set()
    return len(old & recurring(texts)) / len(old) if old else 0


def _assign(fits: dict[str, list[tuple[float, _Column]]]) -> dict[str, tuple[float, _Column]]:
    """Give each field its best column, the surest first. A close second means no choice."""
    chosen: dict[str, tuple[float, _Column]] = {}
    for name in sorted(fits, key=lambda name: -max((fit for fit, _ in fits[name]), default=0)):
        free = [
            (fit, column)
            for fit, column in fits[name]
            if not any(_same(column, taken) for _, taken in chosen.values())
        ]
        if free:
            fit, column = max(free, key=lambda option: option[0])
            rivals = [
                other
                for other, rival in free
                if not _same(rival, column) and not _overlaps(rival, column)
            ]
            if fit >= _ENOUGH and fit - max(rivals, default=0) >= _LEAD:
                chosen[name] = (fit, column)
    return chosen


def _same(one: _Column, other: _Column) -> bool:
    return all(
        other.values[index] == value for index, value in one.values.items() if index in other.values
    )


def _overlaps(one: _Column, other: _Column) -> bool:
    """One is the other with its label, or a part of it."""
    pairs = [
        sorted((str(value), str(other.values[index])), key=len)
        for index, value in one.values.items()
        if index in other.values
    ]
    return all(short in long for short, long in pairs)
