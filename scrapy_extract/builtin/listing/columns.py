"""Which of a list's columns fills each of the fields that a user has named."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Any

from scrapy_extract.builtin.beside import entries_in
from scrapy_extract.builtin.listing.names import UNNAMED
from scrapy_extract.builtin.listing.reading import FIELDS
from scrapy_extract.builtin.listing.titles import PROFILE
from scrapy_extract.builtin.names import LOOSE, OWN, SYNONYM, Name, is_among, label_words, with_unit
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.families import FEW, sample_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import address_of, site_address
from scrapy_extract.values.convert import DATE_KINDS, NUMERIC_KINDS, Conversion
from scrapy_extract.values.lexicon import spaced_words
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.matching import letters_and_digits
from scrapy_extract.values.types import value_type
from scrapy_extract.values.units import read_measure

#: The fit of a column with the field's very name, the least that will do, and its lead on a rival.
_EXACT, _ENOUGH, _LEAD = 2.0, 0.6, 0.04
#: What is left of a fit that is the markup's around the text, or its link's, or a box's above it.
_BY_MARKUP, _BY_LINK, _BY_BOX = 0.9, 0.75, 0.55
_PLACE_IN_A_BOX = re.compile(r"_[0-9a-f]{3}$")
#: Only the typed columns hold these. A text such as "From $29" is no price.
_TYPED_ONLY = ("title", "price", "currency", "url", "image")
_NAMES = ("author", "company", "brand", "venue", "location", "tags")
_TEXTS = ("body", "description")
#: A number after a word or two. With a "#", it is a row's place.
_A_COUNT = re.compile(r"[^#\d]{0,20}\d")
_A_PHRASE = re.compile(r"(?:[^\d ]+ ){4}\D*")
_LINK = re.compile(r"[^\s./]*[./]\S*")
_SHORTEST_TEXT, _CANDIDATES_SHOWN = 40, 3
_UNSETTLED = "no column surely holds it; name one in 'labels' or 'fields'"

#: A column's values, by the numbers of their rows.
_Column = dict[int, Any]


def with_fields(layout: Layout, found: Findings, fields: Mapping[Name, bool]) -> Findings:
    """Add these fields to a list's records. ``fields`` tells which of them have several values."""
    columns: dict[str, _Column] = {it.field: {} for it in found.rejects if it.field in FIELDS}
    for row, record in enumerate(found.records):
        for column in (column for column in record if record[column] is not None):
            columns.setdefault(column, {})[row] = record[column]
    if any(name.like in ("link", "website") for name in fields):
        for column in [column for column in columns if column not in FIELDS]:
            if links := _links(layout, found.elements, columns[column]):
                columns[f"{column}_url"] = links | columns.get(f"{column}_url", {})
    rater = _Rater(layout, found, columns)
    fits = {name: {it: rater.fit(name, it) for it in columns} for name in fields}
    records, rejects, free = [dict(it) for it in found.records], list(found.rejects), set(columns)
    for name in sorted(fits, key=lambda name: -max(fits[name].values(), default=0)):
        own = {it: fit for it, fit in fits[name].items() if fit and (it in free or fit == _EXACT)}
        ranked = sorted(own, key=lambda it: (own[it], len(columns[it])), reverse=True)
        taken, values = _joined(ranked, own, columns)
        if ranked and not taken:
            shown = {
                it: str(next(iter(columns[it].values()), "")) for it in ranked[:_CANDIDATES_SHOWN]
            }
            rejects.append(Reject("value", _UNSETTLED, shown, name.name))
        # One text may have a measure in two units.
        free.difference_update(() if name.unit else taken)
        withheld = (it for it in found.rejects if it.field in taken and it.field != name.name)
        rejects += (replace(it, field=name.name) for it in withheld)
        if taken and fields[name] and taken[0] not in FIELDS and name.like != "link":
            values = {at: _entries(layout, found.elements[at], name, values[at]) for at in values}
        if taken and name.unit:
            values = dict(_measures(name, taken[0], values, layout.language, rejects))
        for row, record in enumerate(records):
            record[name.name] = values.get(row)
    return replace(found, records=records, rejects=rejects)


def _entries(layout: Layout, head: Element, name: Name, text: str) -> list[str]:
    if "\n" in text or name.like in _TEXTS:
        return list(filter(None, text.splitlines()))
    # The texts of several tags are joined by commas only if they have none.
    nodes = layout.nodes[slice(*layout.index.extents[head])]
    is_one_text = any(text in node.text for node in nodes)
    return entries_in(text, has_commas=name.has_commas and is_one_text)


def _measures(
    name: Name, label: str, column: _Column, language: str | None, rejects: list[Reject]
) -> Iterator[tuple[int, Any]]:
    """Read a column in the unit that its field's name has."""

    def read(text: str) -> str | float:
        if name.is_in_its_unit(text, label, language):
            return text
        return read_measure(with_unit(text, label), name.unit, language)

    for row, text in column.items():
        try:
            yield row, list(map(read, text)) if isinstance(text, list) else read(str(text))
        except UnreadableError as error:
            rejects.append(Reject("value", f"not read as a measure: {error}", text, name.name))


def _links(layout: Layout, heads: list[Element], column: _Column) -> _Column:
    """Return where the texts of a column lead."""
    links = {}
    for row, value in column.items():
        holder = _holder_of(layout, heads[row], value)
        boxes = () if holder is None else up_to(holder, heads[row])
        if url := next(filter(None, map(layout.target, boxes)), ""):
            links[row] = url
    return links


def _is_a_style(column: str, language: str | None) -> bool:
    first, _, rest = column.partition("_")
    return bool(rest) and is_among("styling", first, language)


def _counts_others(name: Name, text: str, language: str | None) -> bool:
    """Tell "12 others" from "12" and "12 posts", for a number of posts."""
    words = [word for word in spaced_words(text).split() if word.isalpha() and word[1:]]
    return bool(words) and name.words(language).isdisjoint(words)


def _is_unlike(name: Name, value: Any) -> bool:
    """Tell a value that lacks the form of a well-known field."""
    if name.meaning in _NAMES:
        return value_type(value) in ("date", "money")
    if name.says_count:
        return not _A_COUNT.match(str(value))
    return name.meaning == "rating" and bool(_A_PHRASE.fullmatch(str(value)))


def _are_mostly_words(values: Sequence[Any]) -> bool:
    return sum(not _LINK.fullmatch(str(it)) for it in values) * 2 > len(values)


def _are_keywords(text: str) -> bool:
    """Tell a text with a comma after most of its words."""
    return text.count(", ") > max(text.count(" ") / 2, 1)


def _is_one_sentence(values: Sequence[Any]) -> bool:
    """Tell texts that differ only in their numbers, as "4 reviews with 5 stars" do."""
    texts = set(map(str, values))
    return len({re.sub(r"[\d.,]", "", text) for text in texts}) * 2 < len(texts)


def _holder_of(layout: Layout, head: Element, value: Any) -> Element | None:
    nodes = layout.nodes[slice(*layout.index.extents[head])]
    return next((node.parent for node in nodes if node.text == value), None)


def _joined(
    ranked: list[str], fits: dict[str, float], columns: dict[str, _Column]
) -> tuple[list[str], _Column]:
    """Take the best column unless it has a rival, and those that stand in for it in other rows."""
    taken: list[str] = []
    values: _Column = {}
    for name in (name for name in ranked if fits[name] >= _ENOUGH):
        differing = sum(values.get(row, it) != it for row, it in columns[name].items())
        if not taken or (taken[0] not in FIELDS and values.keys().isdisjoint(columns[name])):
            taken.append(name)
            values |= columns[name]
        elif fits[taken[0]] - fits[name] < _LEAD and differing > len(values) * FEW:
            return [], {}
    return taken, values


class _Rater:
    def __init__(self, layout: Layout, found: Findings, columns: dict[str, _Column]) -> None:
        self._layout, self._heads, self._columns = layout, found.elements, columns
        self._samples = {name: sample_of(list(own.values())) for name, own in columns.items()}
        self._signs = {name: list(self._signs_of(name)) for name in columns}
        texts = (it for it in columns if it not in FIELDS and not it.endswith("_url"))
        usual = (it for it in texts if len(columns[it]) * 2 > len(self._heads))
        usual = (it for it in usual if not _are_keywords(" ".join(self._samples[it])))
        lengths = sorted(
            (median(len(str(it)) for it in self._samples[name]), name) for name in usual
        )
        (second, _), (longest, name) = [(0, ""), (0, ""), *lengths][-2:]
        #: The column of the rows' running text, if one is much longer than the others.
        self._prose = name if longest > max(_SHORTEST_TEXT, 2 * second) else None

    def fit(self, name: Name, column: str) -> float:
        """Tell how well a column stands for a field. One of another form or type hardly does."""
        language, sample = self._layout.language, self._samples[column]
        is_exact = letters_and_digits(column) == letters_and_digits(name.name)
        if any(letters_and_digits(column) == letters_and_digits(it) for it in name.labels):
            return _EXACT + _LEAD * 2
        if name.meaning == "title" and column not in FIELDS and self._is_headed(column, name):
            # In a table of judges, the column "Judge" has their names.
            return _EXACT - _LEAD * 2
        # A column may be called "Transport links".
        needs_links = name.like == "url" or (name.like == "link" and not is_exact)
        if needs_links and not all(_LINK.fullmatch(str(it)) for it in sample):
            return 0
        if name.like == "website" and _are_mostly_words(sample):
            return 0
        if name.like == "link" and name.topic and self._leads_to_its_rows(column):
            return 0
        fit = max(name.fit(text, language) * share for text, share in self._signs[column])
        if column in FIELDS:
            fit += _LEAD * 2 * bool(fit)
        elif name.meaning in _TYPED_ONLY and not (name.labels and fit == OWN):
            fit = 0
        elif name.like in _TEXTS and column == self._prose:
            fit = max(fit, _BY_BOX / 2 if _is_one_sentence(sample) else LOOSE) + _LEAD * 2
        fit *= self._share_left(name, column, fit) if fit and sample else 1
        if (fit or is_exact) and sum(_is_unlike(name, it) for it in sample) * 2 > len(sample):
            return _BY_BOX / 2
        if fit and not (is_exact or name.unit) and name.kind in (*NUMERIC_KINDS, *DATE_KINDS):
            read = Conversion(name.kind).apply(sample, self._layout.page.origin, "", [])
            fit *= 1 if read.count(None) * 2 <= len(read) else _BY_BOX / 2
        return _EXACT if is_exact else fit

    def _share_left(self, name: Name, column: str, fit: float) -> float:
        """Weigh what speaks against a column, though its name fits."""
        language, sample = self._layout.language, self._samples[column]
        if name.topic == "author" and fit < _BY_MARKUP * SYNONYM and self._name_others:
            return _BY_BOX
        if name.meaning == "rating" and any(", " in str(it) for it in sample):
            # Its box has other texts too, such as the number of votes.
            return _BY_BOX / 2
        if name.says_count and fit <= _BY_LINK and _counts_others(name, str(sample[0]), language):
            return _BY_BOX
        # A "badge-brand" that says the same in all rows has the brand's colour.
        is_a_badge = fit <= LOOSE and len(set(sample)) == 1 and _is_a_style(column, language)
        return _BY_BOX if is_a_badge else 1

    def _is_headed(self, column: str, name: Name) -> bool:
        """Tell whether a table's column has the rows' subject for its header."""
        is_a_table = self._heads[0].tag == "tr" and bool(name.subject)
        return is_a_table and label_words(column, "en") == label_words(name.subject, "en")

    def _leads_to_its_rows(self, column: str) -> bool:
        """Tell whether a column's links are the rows' own, as where a whole card is one link."""
        urls = self._columns.get("url", {})
        row, link = next(iter(self._columns[column].items()), (0, ""))
        return row in urls and site_address(urls[row]) == site_address(str(link))

    @cached_property
    def _name_others(self) -> bool:
        """Whether rows that are no posts link to several people, such as the last to reply."""
        links = (map(self._layout.target, it.iter("a")) for it in sample_of(self._heads))
        counts = [len(set(filter(PROFILE.search, own))) for own in links]
        return not self._prose and sum(it > 1 for it in counts) > len(counts) * FEW

    def _signs_of(self, column: str) -> Iterator[tuple[str, float]]:
        """Yield the names that a column goes by, each with the share of a fit that it earns."""
        box = _PLACE_IN_A_BOX.sub("", column)
        yield column, _BY_BOX if column == UNNAMED else 1
        if column not in FIELDS:
            yield "_".join(box.split("_")[-2:]), 1 if box == column != UNNAMED else _BY_BOX
        elif column != "title":
            return
        row, value = next(iter(self._columns[column].items()), (0, None))
        index, head = self._layout.index, self._heads[row]
        holder = _holder_of(self._layout, head, value)
        if holder is not None and column == "title":
            # A quotation's text is its title too. A title's class may be any word.
            yield holder.get("itemprop", ""), _BY_MARKUP
        elif holder is not None:
            extent = index.extents[holder]
            for element in (it for it in up_to(holder, head) if index.extents[it] == extent):
                yield from ((it, _BY_MARKUP) for it in names_of(element).split())
                url = self._layout.target(element)
                folders = (
                    ["author"] if PROFILE.search(url) else address_of(url).path.split("/")[:-1]
                )
                yield from ((it, _BY_LINK) for it in folders)
