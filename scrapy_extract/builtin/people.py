"""The reader of the people who made something, such as an article's authors."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.names import LOOSE, Name
from scrapy_extract.builtin.ranking import Candidate, Ranker, Verdict
from scrapy_extract.builtin.region import Field, Region
from scrapy_extract.builtin.titles import site_names
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.families import name_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.record import as_list
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.cldr import is_unspaced
from scrapy_extract.values.dates import days_in
from scrapy_extract.values.lexicon import Concept, is_just, says, spaced_words
from scrapy_extract.values.matching import letters_and_digits

Names = tuple[str, ...]

_METAS = ("author", "authors", "article:author", "parsely-author", "sailthru.author", "byl")
_LIBRARY_METAS = ("dc.creator", "dcterms.creator")
_AUTHOR_BOX = re.compile("author(?!i[tsz])|autor(?!i[dtsz])|auteur|byline|writer|creator|vcard")
_ITS_OTHER_PARTS = re.compile(
    r"(?:author|byline)[\W_]*(?:bio|desc|role|job|title|position|date|time|social|follow|label"
    r"|section|categor|topic|tag|locat)"
)
_AUTHOR_LINK = re.compile(
    r"/(?:authors?|autor\w*|auteurs?|by|profiles?|people|staff|writers?|contributors?)/[^/]"
)
_SECTION = re.compile(r"/(?:categor\w+|section|topics?|tags?)/| (?:category|tag)\b")
_CREDIT = re.compile("photo|foto|caption|credit|copyright|©|image", re.IGNORECASE)
_LONGEST_LINE, _LEVELS, _MOST_TEXTS = 150, 3, 20

#: What ends the names in a byline: a date, a role or a place.
_END = re.compile(r"\s[-–—]\s|[|•·(@]|\d")
#: A user's name on a forum, whose digits end nothing.
_USER_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]+")
#: A first name, and another in brackets before the surname.
_NICKNAME = re.compile(r"[^\W\d]+ \([^()\d]{1,20}\) (?=\w)")
#: What may stand between a byline's date and its "by".
_AFTER_THE_DATE = re.compile(r"(?:\d{4}|\d:\d\d|[|·•]),? ?(?:[-–] )?$")
_JOINT = re.compile(r"\s*[,;&/、，]\s*")
_DEGREE = re.compile(r"(?:[JS]r|I{2,3}|Ph\.?D|M\.?D|[A-Z]{2,4})\.?")
_INSTITUTION = re.compile(r"\w+ (\w+) [^\d,|]{1,60}")
_ADDRESS = re.compile(r"://|^[^\s@]*@\S+$|^(?:www\.\S+|\S+\.\w\w+/\S*)$")
#: The words of a name, and of an introduction such as "Written by".
_LONGEST_NAME, _INTRODUCTION = 5, 3
_LONGEST_STATED = 500
_SUMMARY = Name("description")
_DATE_LABELS = (Concept.PUBLISHED, Concept.UPDATED)


class People(Field):
    """The names that the metadata states, or that a byline shows."""

    is_list = True

    def read(self, region: Region) -> Verdict[Names]:
        found = [own for own in (*self._stated(region), *_shown(region)) if own.value]
        lists = [own.value for own in found if own.evidence.get("entity")]
        site = region.page.shared(site_names)

        def completed(candidate: Candidate[Names]) -> Candidate[Names]:
            # A site's software often knows of only the first of several authors.
            longer = (own for own in lists if _key(own) > _key(candidate.value))
            names = max(longer, key=len, default=candidate.value)
            # The site is an author only where nobody else is.
            people = tuple(name for name in names if letters_and_digits(name) not in site)
            are_full = bool(people) and all(map(_is_full, people))
            evidence = {**candidate.evidence, "site_name": not people, "full_names": are_full}
            return Candidate(people or names, evidence)

        return Ranker(weights.PEOPLE, _key, _overlap).choose(map(completed, found))

    def _stated(self, region: Region) -> Iterator[Candidate[Names]]:
        layout, language = region.layout, region.language
        for entity in region.entities:
            makers = entity.get("author") or entity.get("creator")
            typed = [own for own in stated.objects(makers) if own.get("@type")]
            persons = [own for own in typed if stated.is_of_type(own, "Person")]
            names = [name for own in persons or as_list(makers) for name in _named(own, language)]
            yield Candidate(_once(names), {"entity": 1, "firm": bool(typed) and not persons})
        for meta in (*_METAS, *_LIBRARY_METAS, "citation_author"):
            texts = (surname_last(own, meta) for own in stated.texts(layout.metas.get(meta)))
            names = [name for text in texts for name in _stated_names(text, language)]
            yield Candidate(_once(names), {"meta": 1})


def surname_last(text: str, meta: str) -> str:
    """Turn a name round where the tag's format puts the surname first, however long that is."""
    parts = text.split(", ")
    is_a_library = meta in _LIBRARY_METAS and not all(map(_is_full, parts))
    is_turned = len(parts) == 2 and (is_a_library or meta == "citation_author")
    return " ".join(parts[::-1]) if is_turned else text


def _key(names: Names) -> frozenset[str]:
    return frozenset(map(letters_and_digits, names))


def _overlap(one: Names, other: Names) -> bool:
    return any(a in b or b in a for a in _key(one) for b in _key(other))


def _is_full(name: str) -> bool:
    return _length(name) > 1 or is_unspaced(name)


def _length(name: str) -> int:
    """Count a name's words. Small ones, such as "van" and "de la", count only if all are small."""
    words = name.split()
    return sum(not word.islower() for word in words) or len(words)


def _shown(region: Region) -> Iterator[Candidate[Names]]:
    end = 0
    for position, node in region.texts(_LONGEST_LINE):
        if position < end or node.parent is region.heading:
            continue
        if evidence := _as_byline(region.layout, position):
            names, end = _names_from(region.layout, position)
            if not region.is_foreign(node.parent):
                yield Candidate(names, evidence | region.place(node.parent, position))


def _as_byline(layout: Layout, position: int) -> dict[str, float]:
    """Return the evidence that a text is a byline, which is empty if there is none."""
    node, earlier = layout.nodes[position], layout.nodes[position - 1].text if position else ""
    boxes = list(islice(up_to(node.parent, None), _LEVELS))
    # Parted into words first, or "autoReload" would hold an "autor".
    names = [spaced_words(names_of(box)) for box in boxes]
    introduction = earlier if _is_introduction(earlier, layout.language) else ""
    evidence: dict[str, float] = {
        "introduced": bool(introduction)
        or _without_introduction(node.text, layout.language) != node.text,
        "called_an_author": any(map(_AUTHOR_BOX.search, names))
        and not _ITS_OTHER_PARTS.search(names[0])
        and not any(_SECTION.search(f"{box.get('href')} {box.get('rel')}") for box in boxes),
        "author_link": any(map(_is_author_link, boxes)),
    }
    if not any(evidence.values()):
        return {}
    is_caption = any(box.tag in ("figcaption", "blockquote") for box in boxes)
    is_credit = is_caption or bool(_CREDIT.search(f"{names[0]} {introduction}"))
    return evidence | {"credits_another_work": is_credit}


def _names_from(layout: Layout, position: int) -> tuple[Names, int]:
    """Read a name and those in like tags after it. Return the position after the last, too."""
    first, end, language = layout.nodes[position].parent, position + 1, layout.language
    names = _shown_names(layout.nodes[position].text, language)
    following = layout.nodes[end : end + _MOST_TEXTS] if names else []
    for at, (element, _, text) in enumerate(following, end):
        if _JOINT.fullmatch(text) or is_just(Concept.AND, text, language):
            continue
        is_twin = first.get("class") and element.getparent() is first.getparent()
        is_joined = at > end or is_twin or _is_author_link(element)
        is_alike = element is not first and name_of(element) == name_of(first)
        if not is_joined or not is_alike or says(Concept.ROLE, text, language):
            break
        if not (more := _shown_names(text[:_LONGEST_LINE], language)):
            break
        names, end = names + more, at + 1
    return tuple(dict.fromkeys(names)), end


def _is_author_link(element: Element) -> bool:
    is_declared = "author" in element.get("rel", "")
    return is_declared or bool(_AUTHOR_LINK.search(element.get("href", "").lower()))


def _named(maker: Any, language: str | None) -> list[str]:
    """Read an author in schema.org's terms: a text, a person or an organisation."""
    parts = stated.texts(stated.values(maker, "givenName", "additionalName", "familyName"))
    name = stated.text(maker) or " ".join(parts)
    is_a_firm = stated.values(maker, "@type") and not stated.is_of_type(maker, "Person")
    if is_a_firm and name and not _ADDRESS.search(name):
        return [_without_introduction(name, "en")]
    return _stated_names(name, language)


def _stated_names(text: str, language: str | None) -> list[str]:
    """Read metadata, which may hold a whole byline even where it is meant for one name.

    >>> _stated_names("van Dijk, Tom Jan; Di Wang", "it")
    ['Tom Jan van Dijk', 'Di Wang']
    """
    found: list[str] = []
    for part in () if _ADDRESS.search(text) else map(str.strip, text[:_LONGEST_STATED].split(";")):
        line = _without_introduction(part, language)
        # The "Di" of "Di Wang" is a word of a language too.
        line = line if _is_full(line) or ":" in part else _without_introduction(part, "en")
        is_short = len(line.split()) <= _LONGEST_NAME
        names = list(_pieces(line if is_short else _up_to_the_end(line, language), language))
        if (of := _INSTITUTION.fullmatch(line)) and _is_small_word(Concept.OF, of[1], language):
            names = [line]
        elif len(names) == 2 and line == ", ".join(names) and _is_a_surname(names[0]):
            names = [" ".join(names[::-1])]
        found += names
    return found


def _is_a_surname(name: str) -> bool:
    """Tell "Marlow" and "van Dijk" from a whole name, and from an agency such as "AFP" or "dpa"."""
    return not (_is_full(name) or name.isupper() or name.islower())


def _shown_names(text: str, language: str | None) -> Names:
    """Read the names in a byline.

    >>> _shown_names("By Ada Lovelace and Mary Somerville, FRAS May 5, 1843", "en")
    ('Ada Lovelace', 'Mary Somerville')
    """
    line = "" if _ADDRESS.search(text) else _without_introduction(text, language)
    days = days_in(line, language) if re.search(r"\d", line) else []
    line = _up_to_the_end(line[: min((day.start for day in days), default=None)], language)
    return _once(name for name in _pieces(line, language) if _is_written_as_a_name(name, language))


def _up_to_the_end(line: str, language: str | None) -> str:
    """Cut a byline where its names end."""
    if _USER_NAME.fullmatch(line):
        return line
    nickname = _NICKNAME.match(line)
    end = _END.search(line, nickname.end() if nickname else 0)
    words = line[: end.start() if end else None].split()
    ends = (
        at
        for at, word in enumerate(words[1:], 1)
        if _is_small_word(Concept.AT, word, language) or is_just(_DATE_LABELS, word, language)
    )
    return " ".join(words[: next(ends, None)])


def _is_small_word(concept: Concept, word: str, language: str | None) -> bool:
    """Tell whether a word is an "and" or the like, which unlike an initial is in lower case."""
    return word.islower() and is_just(concept, word, language)


def _without_introduction(text: str, language: str | None) -> str:
    """Take "By" off a byline, with the date before it."""
    if not says(Concept.AUTHOR, text, language):
        return text
    words = re.split(r"(?<=[\s:：])", text)
    starts = [0, *(at for at in range(len(words)) if _AFTER_THE_DATE.search("".join(words[:at])))]
    for start in reversed(starts):
        for end in range(min(start + _INTRODUCTION, len(words) - 1), start, -1):
            if is_just(Concept.AUTHOR, "".join(words[start:end]), language):
                return "".join(words[end:]).strip()
    return text


def _is_introduction(text: str, language: str | None) -> bool:
    """Tell a text such as "Posted on 5 May by" from a sentence that ends in "by"."""
    *others, last = text.split() or [""]
    is_a_byline = len(others) < _INTRODUCTION or bool(re.search(r"[\d|·•]", text))
    return is_a_byline and len(text) < _LONGEST_STATED and is_just(Concept.AUTHOR, last, language)


def _pieces(line: str, language: str | None) -> Iterator[str]:
    """Yield the names in a list of them, up to the first role."""
    earlier = ""
    for piece in filter(None, (own.strip(" :-–") for own in _parted(line, language))):
        has_of = any(_is_small_word(Concept.OF, word, language) for word in piece.split())
        if earlier and (piece.islower() or has_of or says(Concept.ROLE, piece, language)):
            return
        is_degree = " " in earlier and _DEGREE.fullmatch(piece)
        words = piece.split()
        length = len(words) if words[-1].islower() else _length(piece)
        is_short = length <= _LONGEST_NAME and any(map(str.isalpha, piece))
        if is_short and not is_degree and not is_just(Concept.AUTHOR, piece, language):
            yield (earlier := piece)


def _parted(line: str, language: str | None) -> Iterator[str]:
    """Cut a list at its commas and each "and", but not inside "Ortega y Gasset" or "Fox & Sons"."""
    for words in map(str.split, re.split("[,;/、，]", line)):
        joints = [at for at, word in enumerate(words) if _is_and(word, language)]
        start = 0
        for at, end in pairwise([*joints, len(words)]):
            sides = " ".join(words[start:at]), " ".join(words[at + 1 : end])
            are_names = all(not own or _is_full(own) or own.isupper() for own in sides)
            if are_names or len(words[at]) > 1:
                yield sides[0]
                start = at + 1
        yield " ".join(words[start:])


def _is_and(word: str, language: str | None) -> bool:
    return word == "&" or _is_small_word(Concept.AND, word, language)


def _is_written_as_a_name(text: str, language: str | None) -> bool:
    words = text.split()
    is_label = says(_DATE_LABELS, text, language) or _SUMMARY.fit(text, language) > LOOSE
    has_capitals = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
    return has_capitals and not is_label and len(text) > 1


def _once(names: Iterable[str]) -> Names:
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(letters_and_digits(name), name)
    return tuple(found.values())
