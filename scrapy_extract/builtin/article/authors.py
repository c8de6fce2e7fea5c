"""Who wrote an article."""

import re
from collections.abc import Iterator
from itertools import islice

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.article.names import (
    Names,
    is_introduction,
    is_joint,
    shown_names,
    stated_names,
    without_introduction,
)
from scrapy_extract.builtin.article.story import PLACE_WEIGHTS, Story
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE, Candidate, Ranker, Verdict
from scrapy_extract.builtin.titles import site_names
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.cldr import is_unspaced
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.matching import letters_and_digits

_WEIGHTS = {
    **PLACE_WEIGHTS,
    "entity": SURE + HINT,
    "meta": STRONG,
    "only_person": FAIR,
    "introduced": FAIR + HINT,
    "called_an_author": FAIR + HINT,
    "author_link": FAIR,
    "full_names": HINT,
    "firm": -FAIR,
    "site_name": -HINT,
    "credits_another_work": -SURE,
}

_METAS = "author article:author parsely-author sailthru.author dc.creator dcterms.creator".split()
_AUTHOR_BOX = re.compile("author|autor|auteur|byline|writer|creator|vcard")
_ITS_OTHER_PARTS = re.compile(
    r"(?:author|byline)[\W_]*(?:bio|desc|role|job|title|position|date|time|social|follow|label)"
)
_AUTHOR_LINK = re.compile(
    r"/(?:authors?|autor\w*|auteurs?|by|profiles?|people|staff|writers?|contributors?)/[^/]"
)
_CREDIT = re.compile("photo|foto|caption|credit|copyright|©|image", re.IGNORECASE)
_LONGEST_LINE, _LEVELS, _MOST_TEXTS = 150, 3, 20


def authors_of(story: Story) -> Verdict[Names]:
    found = [it for it in (*_stated(story), *_shown(story)) if it.value]
    lists = [it.value for it in found if it.evidence.get("entity")]
    site = site_names(story.layout)

    def completed(candidate: Candidate[Names]) -> Candidate[Names]:
        # A site's software often knows of only the first of several authors.
        longer = (own for own in lists if _key(own) > _key(candidate.value))
        names = max(longer, key=len, default=candidate.value)
        # The site is an author only where nobody else is.
        people = tuple(name for name in names if letters_and_digits(name) not in site)
        are_full = bool(people) and all(" " in name or is_unspaced(name) for name in people)
        evidence = {**candidate.evidence, "site_name": not people, "full_names": are_full}
        return Candidate(people or names, evidence)

    return Ranker(_WEIGHTS, _key, _overlap).choose(map(completed, found))


def _key(names: Names) -> frozenset[str]:
    return frozenset(map(letters_and_digits, names))


def _overlap(one: Names, other: Names) -> bool:
    return any(a in b or b in a for a in _key(one) for b in _key(other))


def _stated(story: Story) -> Iterator[Candidate[Names]]:
    layout = story.layout
    for entity in story.entities:
        authors = entity.get("author") or entity.get("creator")
        people = [it for it in stated.objects(authors) if stated.is_of_type(it, "Person")]
        is_firm = not people and any(it.get("@type") for it in stated.objects(authors))
        names = stated_names(stated.texts(people or authors))
        yield Candidate(names, {"entity": 1, "firm": is_firm})
    # Some pages describe the author, and do not say that it is one.
    if len(persons := layout.entities("Person")) == 1:
        yield Candidate(stated_names(stated.texts(persons)), {"only_person": 1})
    # Scholarly pages put the surname first.
    cited = [" ".join(it.split(", ", 1)[::-1]) for it in layout.metas.get("citation_author", ())]
    for contents in (*map(layout.metas.get, _METAS), cited):
        yield Candidate(stated_names(stated.texts(contents)), {"meta": 1})


def _shown(story: Story) -> Iterator[Candidate[Names]]:
    layout, end = story.layout, 0
    for position, node in story.margins:
        if position < end or len(node.text) > _LONGEST_LINE or node.parent is story.heading:
            continue
        evidence = _as_byline(layout, position)
        if any(map(evidence.get, ("introduced", "called_an_author", "author_link"))):
            names, end = _names_from(layout, position)
            evidence |= story.place(node.parent, position)
            if not evidence["of_another_page"]:
                yield Candidate(names, evidence)


def _as_byline(layout: Layout, position: int) -> dict[str, float]:
    node, earlier = layout.nodes[position], layout.nodes[position - 1].text if position else ""
    boxes = list(islice(up_to(node.parent, None), _LEVELS))
    own, around = names_of(node.parent).lower(), " ".join(map(names_of, boxes)).lower()
    introduction = earlier if is_introduction(earlier) else ""
    is_caption = any(box.tag in ("figcaption", "blockquote") for box in boxes)
    return {
        "introduced": bool(introduction) or without_introduction(node.text) != node.text,
        "called_an_author": bool(_AUTHOR_BOX.search(around)) and not _ITS_OTHER_PARTS.search(own),
        "author_link": any(map(_is_author_link, boxes)),
        "credits_another_work": is_caption or bool(_CREDIT.search(f"{own} {introduction}")),
    }


def _names_from(layout: Layout, position: int) -> tuple[Names, int]:
    """Read a name and those in like tags after it. Give the position after the last, too."""
    first, end = layout.nodes[position].parent, position + 1
    names = shown_names(layout.nodes[position].text, layout.language)
    for at, node in enumerate(layout.nodes[end : end + _MOST_TEXTS] if names else (), end):
        if is_joint(node.text):
            continue
        is_twin = first.get("class") and node.parent.getparent() is first.getparent()
        is_joined = at > end or is_twin or _is_author_link(node.parent)
        is_alike = node.parent is not first and layout.name(node.parent) == layout.name(first)
        is_alike &= not says(Concept.ROLE, node.text)
        if not (
            is_joined
            and is_alike
            and (more := shown_names(node.text[:_LONGEST_LINE], layout.language))
        ):
            break
        names, end = names + more, at + 1
    return tuple(dict.fromkeys(names)), end


def _is_author_link(element: Element) -> bool:
    is_declared = "author" in element.get("rel", "")
    return is_declared or bool(_AUTHOR_LINK.search(element.get("href", "").lower()))
