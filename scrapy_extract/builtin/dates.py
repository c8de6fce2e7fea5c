"""The reader of a date, such as when an article was published."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from urllib.parse import urlsplit

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.ranking import FAIR, Candidate, Choice, Ranker, Verdict
from scrapy_extract.builtin.region import Field, Region, Usual
from scrapy_extract.page.classes import names_around, names_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.scan import Moment, day_of, moment_in, moments_in

# A time zone may put one moment on two days.
_RANKER: Ranker[Moment] = Ranker(
    weights.DATE, day_of, lambda one, other: abs(day_of(one) - day_of(other)).days < 2
)

_VAGUE_META = r"(?:^|[.:_-])date$"
_DATE_NAME = re.compile(r"date|time|publi|posted|byline|meta|datum|fecha", re.IGNORECASE)
_IN_ADDRESS = re.compile(r"(?<!\d)((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?!\d)")
_PERIOD = re.compile(r"(?:1[5-9]|20)\d\d(?:[/-][01]\d)?")
_LONGEST_LINE, _LABEL_LENGTH, _MOST_WORDS = 160, 30, 14
#: The boxes whose names count, and the texts within which a date stands just above the title.
_LEVELS, _JUST_ABOVE = 3, 7
#: Earlier dates in metadata are a template's zero.
_FIRST_YEAR = 1971


@dataclass(frozen=True)
class Date(Field):
    """A day, with its time where the page gives one.

    A kind's first date field is its main one. That takes the dates with no label, and the one in
    the page's address.
    """

    #: The words that its label or its class may have.
    labels: Concept
    #: Properties of the subject's entities.
    stated: tuple[str, ...] = ()
    #: A pattern for the names of ``<meta>`` tags.
    metas: str | None = None

    def read(self, region: Region) -> Verdict[Moment]:
        main, *others = _date_fields(region)
        found = list(self.stated_candidates(region))
        if self is main:
            found += [*_in_metas(region, _VAGUE_META, "vague_meta"), *_in_address(region)]
        # "03/04" may have been read the other way round than the site means it.
        days = (day_of(candidate.value) for candidate in found)
        turned = {(day.year, day.day, day.month) for day in days if day.day != day.month}
        shown = region.shared(_shown)[self]
        found += (own for own in shown if own.value.timetuple()[:3] not in turned)
        sure = {day_of(own.value) for own in found if own.evidence.keys() & {"entity", "meta"}}
        if self is main and sure:
            # Many pages show another field's day, such as the last change, with no word about it.
            taken = {
                day_of(own.value) for other in others for own in other.stated_candidates(region)
            }
            found = [own for own in found if day_of(own.value) not in taken - sure]
        if not sure and (period := self._stated_period(region)):
            # A day outside it is that of a later copy, such as an archive's.
            found = [own for own in found if own.value.isoformat().startswith(period)]
        return _RANKER.choose(_most_exact(found))

    def choice_at(self, region: Region, usual: Usual) -> Choice[Moment] | None:
        """Take no day that is another field's. The two may have been one on the other pages."""
        others = (own.read(region).value for own in _date_fields(region) if own is not self)
        is_taken = usual.value in map(day_of, filter(None, others))
        return None if is_taken else super().choice_at(region, usual)

    def stated_candidates(self, region: Region) -> Iterator[Candidate[Moment]]:
        pages = region.layout.entities("WebPage")
        for source, entities in (("entity", region.entities), ("page_entity", pages)):
            for entity in entities:
                if moment := _read(region, stated.text(stated.values(entity, *self.stated))):
                    yield Candidate(moment, {source: 1})
        if self.metas:
            yield from _in_metas(region, self.metas, "meta")

    def _stated_period(self, region: Region) -> str | None:
        """Return the year, or the year and month, that the metadata gives in place of a day."""
        metas = region.layout.metas.items()
        written = stated.values(region.entities, *self.stated)
        written += (own[0] for name, own in metas if self.metas and re.search(self.metas, name))
        periods = filter(_PERIOD.fullmatch, stated.texts(written))
        return next((period.replace("/", "-") for period in periods), None)


def _date_fields(region: Region) -> list[Date]:
    return [field for field in region.fields.values() if isinstance(field, Date)]


def exactness(moment: Moment) -> tuple[bool, bool]:
    return isinstance(moment, datetime), bool(getattr(moment, "tzinfo", None))


def _most_exact(candidates: list[Candidate[Moment]]) -> Iterator[Candidate[Moment]]:
    """Give each candidate the most exact form that any has of its day."""
    exact: dict[date, Moment] = {}
    for moment in sorted((own.value for own in candidates), key=exactness, reverse=True):
        exact.setdefault(day_of(moment), moment)
    return (Candidate(exact[day_of(own.value)], own.evidence) for own in candidates)


def _in_metas(region: Region, pattern: str, source: str) -> Iterator[Candidate[Moment]]:
    search = re.compile(pattern).search
    for name, contents in region.layout.metas.items():
        # Several contents belong to a list of articles.
        if search(name) and len(set(contents)) == 1 and (moment := _read(region, contents[0])):
            yield Candidate(moment, {source: 1})


def _read(region: Region, written: str | None) -> Moment | None:
    moment = moment_in(written, region.language) if written else None
    return moment if moment and moment.year >= _FIRST_YEAR else None


def _in_address(region: Region) -> Iterator[Candidate[Moment]]:
    if found := _IN_ADDRESS.search(urlsplit(region.page.url).path):
        with suppress(ValueError):
            day = date(int(found[1]), int(found[3]), int(found[4]))
            # A run of eight digits may be an id.
            yield Candidate(day, {"in_the_address": 1 if found[2] else 1 / 2})


def _shown(region: Region) -> dict[Date, list[Candidate[Moment]]]:
    """List the dates that the region shows, by the field that each is for."""
    fields, found, is_first = _date_fields(region), defaultdict(list), True
    for position, (element, _, text) in region.texts(_LONGEST_LINE):
        for moment, label in _labelled_moments(region, position):
            if region.is_foreign(element):
                continue
            named = _field_named(fields, label, names_of(element), region.language)
            evidence = region.place(element, position) | {
                "shown": 1,
                "called_a_date": element.tag == "time"
                or bool(_DATE_NAME.search(names_around(element, _LEVELS))),
                "called_so": named is not None,
                "month_in_the_address": f"/{moment:%Y/%m}/" in region.page.url,
                "in_a_sentence": element.tag == "h1" or (_is_sentence(text) and not named),
            }
            field = named or fields[0]
            if _RANKER.against(evidence) > -FAIR and region.follows_title(position + _JUST_ABOVE):
                evidence["first_shown"] = is_first
                is_first &= field is not fields[0]
            found[field].append(Candidate(moment, evidence, element))
    return found


def _field_named(fields: list[Date], label: str, names: str, language: str | None) -> Date | None:
    """Pick the field that a date's label names, or else its class.

    A label with the words of two is for the later one, as "Published, updated" is. Themes put the
    classes of both on a date that was never changed.
    """
    by_label = (field for field in reversed(fields) if says(field.labels, label, language))
    by_class = (field for field in fields if says(field.labels, names, language))
    return next(by_label, None) or next(by_class, None)


def _is_sentence(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text)
    return len(words) > (_MOST_WORDS // 3 if text.endswith(".") else _MOST_WORDS)


def _labelled_moments(region: Region, position: int) -> Iterator[tuple[Moment, str]]:
    """Yield the dates in one text, each with the words before it."""
    nodes = region.layout.nodes
    text, earlier = nodes[position].text, nodes[position - 1].text if position else ""
    label = earlier if len(earlier) <= _LABEL_LENGTH and not re.search(r"\d", earlier) else ""
    marks = (box.get("datetime") for box in islice(up_to(nodes[position].parent, None), 2))
    marked = _read(region, next(filter(None, marks), None))
    # Where a text has two labels, nothing tells which of them the attribute is for.
    if marked and sum(says(own.labels, text, region.language) for own in _date_fields(region)) < 2:
        yield marked, f"{label} {text}"
        return
    for moment, before in moments_in(text, region.language):
        yield moment, before if re.search(r"[^\W\d]{4}", before) else f"{label} {before}"
