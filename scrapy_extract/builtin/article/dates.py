"""When an article was published, and when it was last changed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from urllib.parse import urlsplit

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.article.story import PLACE_WEIGHTS, Story
from scrapy_extract.builtin.moments import Moment, day_of, moment_in, moments_in
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE, Candidate, Ranker, Verdict
from scrapy_extract.page.classes import names_around, names_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, says

_WEIGHTS = {
    **PLACE_WEIGHTS,
    "entity": SURE + HINT,
    "meta": SURE,
    "page_entity": STRONG,
    "vague_meta": STRONG,
    "in_the_address": STRONG,
    "month_in_the_address": HINT,
    "shown": FAIR,
    "called_a_date": FAIR - HINT / 2,
    "called_so": FAIR,
    "first_shown": HINT,
    "in_a_sentence": -FAIR - HINT,
}
# A time zone may put one moment on two days.
_RANKER: Ranker[Moment] = Ranker(_WEIGHTS, day_of, lambda a, b: abs(day_of(a) - day_of(b)).days < 2)

_PUBLISHED_META = re.compile(r"publi|pub[-_]?date|issued|creat")
_MODIFIED_META = re.compile(r"modified|updated|revised|lastmod")
_VAGUE_META = re.compile(r"(?:^|[.:_-])date$")
_DATE_NAME = re.compile(r"date|time|publi|posted|byline|meta|datum|fecha", re.IGNORECASE)
_IN_ADDRESS = re.compile(r"(?<!\d)((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?!\d)")
_LONGEST_LINE, _LABEL_LENGTH, _MOST_WORDS = 160, 30, 14
#: The boxes whose names count, and the texts within which a date stands just above the title.
_LEVELS, _JUST_ABOVE = 3, 7
#: Earlier dates in metadata are a template's zero.
_FIRST_YEAR = 1971


def dates_of(story: Story) -> tuple[Verdict[Moment], Verdict[Moment]]:
    published = [*_stated(story, ("datePublished", "dateCreated"), _PUBLISHED_META)]
    modified = [*_stated(story, ("dateModified",), _MODIFIED_META)]
    published += [*_in_metas(story, _VAGUE_META, "vague_meta"), *_in_address(story)]
    # "03/04" may have been read the other way round than the site means it.
    turned = {
        (it.value.year, it.value.day, it.value.month)
        for it in published
        if it.value.day != it.value.month
    }
    for candidate, is_update in _shown(story):
        if candidate.value.timetuple()[:3] not in turned:
            (modified if is_update else published).append(candidate)
    changes = {day_of(it.value) for it in modified if it.element is None}
    firsts = {day_of(it.value) for it in published if it.evidence.keys() & {"entity", "meta"}}
    # Many pages show the day of the last change with no word about it.
    published = [it for it in published if not firsts or day_of(it.value) not in changes - firsts]
    return _choose(published), _choose(modified)


def _choose(candidates: list[Candidate[Moment]]) -> Verdict[Moment]:
    """Give each day in its most exact form."""

    def exactness(moment: Moment) -> tuple[bool, bool]:
        return isinstance(moment, datetime), bool(getattr(moment, "tzinfo", None))

    exact: dict[date, Moment] = {}
    for moment in sorted((it.value for it in candidates), key=exactness, reverse=True):
        exact.setdefault(day_of(moment), moment)
    return _RANKER.choose(Candidate(exact[day_of(it.value)], it.evidence) for it in candidates)


def _stated(
    story: Story, keys: tuple[str, ...], meta: re.Pattern[str]
) -> Iterator[Candidate[Moment]]:
    pages = story.layout.entities("WebPage")
    for source, entities in (("entity", story.entities), ("page_entity", pages)):
        for written in (stated.text([entity.get(key) for key in keys]) for entity in entities):
            if moment := _read(story, written):
                yield Candidate(moment, {source: 1})
    yield from _in_metas(story, meta, "meta")


def _in_metas(story: Story, pattern: re.Pattern[str], source: str) -> Iterator[Candidate[Moment]]:
    for name, contents in story.layout.metas.items():
        # Several contents belong to a list of articles.
        if (
            pattern.search(name)
            and len(set(contents)) == 1
            and (moment := _read(story, contents[0]))
        ):
            yield Candidate(moment, {source: 1})


def _read(story: Story, written: str | None) -> Moment | None:
    moment = moment_in(written, story.layout.language) if written else None
    return moment if moment and moment.year >= _FIRST_YEAR else None


def _in_address(story: Story) -> Iterator[Candidate[Moment]]:
    if found := _IN_ADDRESS.search(urlsplit(story.layout.page.url).path):
        with suppress(ValueError):
            day = date(int(found[1]), int(found[3]), int(found[4]))
            # A run of eight digits may be an id.
            yield Candidate(day, {"in_the_address": 1 if found[2] else 1 / 2})


def _shown(story: Story) -> Iterator[tuple[Candidate[Moment], bool]]:
    """Yield the dates near the article, and whether each is called a change."""
    is_first = True
    for position, node in story.margins:
        for moment, label in _labelled_moments(story, position):
            own = names_of(node.parent)
            around = names_around(node.parent, _LEVELS)
            is_original = says(Concept.PUBLISHED, f"{label} | {own}") or "entry-date" in own
            is_update = says(Concept.UPDATED, label if is_original else f"{label} | {own}")
            evidence = story.place(node.parent, position) | {
                "shown": 1,
                "called_a_date": node.parent.tag == "time" or bool(_DATE_NAME.search(around)),
                "called_so": is_update or is_original,
                "month_in_the_address": f"/{moment:%Y/%m}/" in story.layout.page.url,
                "in_a_sentence": node.parent.tag == "h1"
                or (_is_sentence(node.text) and not (is_original or is_update)),
            }
            is_sound = _RANKER.against(evidence) > -FAIR and position >= story.start - _JUST_ABOVE
            evidence["first_shown"] = is_first and is_sound
            is_first &= is_update or not is_sound
            if not evidence["of_another_page"]:
                yield Candidate(moment, evidence, node.parent), is_update


def _is_sentence(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text)
    return len(words) > (_MOST_WORDS // 3 if text.endswith(".") else _MOST_WORDS)


def _labelled_moments(story: Story, position: int) -> Iterator[tuple[Moment, str]]:
    nodes = story.layout.nodes
    text, earlier = nodes[position].text, nodes[position - 1].text if position else ""
    if len(text) > _LONGEST_LINE:
        return
    label = earlier if len(earlier) <= _LABEL_LENGTH and not re.search(r"\d", earlier) else ""
    marks = (box.get("datetime") for box in islice(up_to(nodes[position].parent, None), 2))
    if marked := _read(story, next(filter(None, marks), None)):
        yield marked, f"{label} {text}"
        return
    for moment, before in moments_in(text, story.layout.language):
        yield moment, before if re.search(r"[^\W\d]{4}", before) else f"{label} {before}"
