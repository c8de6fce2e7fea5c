"""The names in a byline."""

import re
from collections.abc import Iterable, Iterator

from scrapy_extract.values.days import days_in
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.matching import letters_and_digits

Names = tuple[str, ...]

#: What ends the names in a byline: a date, a role or a place.
_END = re.compile(r"\s[-–—]\s|[|•·(@]|\d|\s(?:on|am|in|for|at|le|el|für|pour)\s")
#: What may stand between a byline's date and its "by".
_AFTER_THE_DATE = re.compile(r"(?:\d{4}|\d:\d\d|[|·•]),? ?(?:[-–] )?$")
_JOINT = re.compile(r"\s*[,;&/、，]\s*")
_DEGREE = re.compile(r"(?:[JS]r|I{2,3}|Ph\.?D|M\.?D|[A-Z]{2,4})\.?")
_SURNAME_FIRST = re.compile(r"([^\s,]+), ([^\s,]+(?: \w\.)?)")
_INSTITUTION = re.compile(r"\w+ (?:for|of|für) [^\d,|]{1,60}")
_ADDRESS = re.compile(r"://|^[^\s@]*@\S+$")
#: The words of a name, and of an introduction such as "Written by".
_LONGEST_NAME, _INTRODUCTION = 5, 3
_LONGEST_LINE = 500


def stated_names(texts: Iterable[str]) -> Names:
    """Read metadata, which may hold a whole byline, but never other words.

    >>> stated_names(["Lovelace, Ada", "Society for Tea and Coffee"])
    ('Ada Lovelace', 'Society for Tea and Coffee')
    """
    found: list[str] = []
    for line in (
        without_introduction(it[:_LONGEST_LINE]) for it in texts if not _ADDRESS.search(it)
    ):
        if (turned := _SURNAME_FIRST.fullmatch(line)) and line.istitle():
            found.append(f"{turned[2]} {turned[1]}")
        elif _INSTITUTION.fullmatch(line):
            found.append(line)
        else:
            found += _pieces(line if len(line.split()) <= _LONGEST_NAME else _END.split(line)[0])
    return _once(found)


def shown_names(text: str, language: str | None) -> Names:
    """
    >>> shown_names("By Ada Lovelace and Mary Somerville, FRAS May 5, 1843", "en")
    ('Ada Lovelace', 'Mary Somerville')
    """
    line = "" if _ADDRESS.search(text) else without_introduction(text)
    days = days_in(line, language) if re.search(r"\d", line) else []
    line = _END.split(line[: min((day.start for day in days), default=None)])[0]
    return _once(filter(_is_written_as_a_name, _pieces(line)))


def without_introduction(text: str) -> str:
    """Take "By" off a byline, with the date before it."""
    words = re.split(r"(?<=[\s:：])", text)
    starts = [0, *(at for at in range(len(words)) if _AFTER_THE_DATE.search("".join(words[:at])))]
    for start in reversed(starts):
        for end in range(min(start + _INTRODUCTION, len(words) - 1), start, -1):
            if is_just(Concept.AUTHOR, "".join(words[start:end])):
                return "".join(words[end:]).strip()
    return text


def is_introduction(text: str) -> bool:
    """A text such as "Posted on 5 May by" is one, and a sentence that ends in "by" is not."""
    *others, last = text.split() or [""]
    is_a_byline = len(others) < _INTRODUCTION or bool(re.search(r"[\d|·•]", text))
    return is_a_byline and len(text) < _LONGEST_LINE and is_just(Concept.AUTHOR, last)


def is_joint(text: str) -> bool:
    return bool(_JOINT.fullmatch(text)) or is_just(Concept.AND, text)


def _pieces(line: str) -> Iterator[str]:
    # A word for "and" is written in lower case, where an initial is not.
    words = ("," if it.islower() and is_just(Concept.AND, it) else it for it in line.split())
    earlier = ""
    for piece in filter(None, (it.strip(" :-–") for it in _JOINT.split(" ".join(words)))):
        if earlier and (piece.islower() or " of " in piece or says(Concept.ROLE, piece)):
            return
        is_degree = " " in earlier and _DEGREE.fullmatch(piece)
        is_short = len(piece.split()) <= _LONGEST_NAME and any(map(str.isalpha, piece))
        if is_short and not is_degree and not is_just(Concept.AUTHOR, piece):
            yield (earlier := piece)


def _is_written_as_a_name(text: str) -> bool:
    words = text.split()
    is_label = says(Concept.PUBLISHED, text) or says(Concept.UPDATED, text)
    has_capitals = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
    return has_capitals and not is_label and len(text) > 1


def _once(names: Iterable[str]) -> Names:
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(letters_and_digits(name), name)
    return tuple(found.values())
