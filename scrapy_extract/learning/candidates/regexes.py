"""Patterns that cut a value out of a longer text."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from scrapy_extract.learning.weights import SMALL, Candidate, propose
from scrapy_extract.values.amounts import NUMBER
from scrapy_extract.values.matching import Span, letters_and_digits

Pattern = Candidate[str]
#: A text, and the place of the value in it.
Case = tuple[str, Span]

_WORDS = r"[^\W\d_]+(?: [^\W\d_]+)*"
_TOKEN = re.compile(rf"{NUMBER}|[^\W\d_]+(?: [^\W\d_]+)*|\s+|.", re.DOTALL)
_KNOWN_SHAPES = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}",
    r"[^\W\d_]{3,9}\.? \d{1,2},? ?\d{4}",
    r"\d{1,2}\.? [^\W\d_]{3,9}\.?,? \d{4}",
    rf"[$£€¥] ?{NUMBER}",
    NUMBER,
)
_CODE = r"(?=[^\s,;]*\d)\w(?:[^\s,;]*\w)?"
_CLOSING = r"(?![\w-]|[.,]\w)"
_WORD = re.compile(r"\w{3}")
_GAP = r"\s*"
_LONGEST_CONTEXT = 30
_SHORT_WORD = 5
_CONTEXTS_KEPT = 8
_MOST_TOKENS = 12
_MOST_OWN_WORDS = 3


def escape(text: str) -> str:
    """Escape only what must be, so that a person can read the pattern."""
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)


def patterns(cases: Sequence[Case], avoid: frozenset[str]) -> Iterator[Pattern]:
    """Yield the patterns that give each case's value, cheapest first."""
    befores = [text[:start] for text, (start, _) in cases]
    values = [text[start:end] for text, (start, end) in cases]
    afters = [text[end:] for text, (_, end) in cases]
    lefts = _shared([list(_lefts(text.rstrip(), avoid)) for text in befores], "^", "^(?:{})?")
    rights = _shared([list(_rights(text, avoid)) for text in afters], "$", "(?:{}|$)")
    found = [
        left.plus(right, 1).to(
            left.proposal + ("(.+)" if right.proposal == "$" else f"(.+?){right.proposal}"),
            any_text=1,
        )
        for left, right in product(lefts, rights)
    ]
    # The edges keep a shape from matching half of a longer value.
    is_free = not values[0][0].isalpha() and not any(re.search(r"[\w.,/-]$", t) for t in befores)
    opening = r"(?<![\w.,/-])" if is_free else r"\b" if values[0][0].isalnum() else ""
    closing = "" if any(not re.match(_CLOSING, text) for text in afters) else _CLOSING
    for shape, left, right in product(
        _shapes(values),
        [propose(opening, mark_beside=1), *lefts],
        [propose(closing, fixed_text=1), *rights],
    ):
        whole = f"{left.proposal}({shape.proposal}){right.proposal}"
        found.append(shape.plus(left, 1).plus(right, 1).to(whole))
    for pattern in sorted(found):
        matches = (re.search(pattern.proposal, text) for text, _ in cases)
        if all(match and match[1] == value for match, value in zip(matches, values, strict=True)):
            yield pattern


def _shared(contexts: list[list[Pattern]], edge: str, optional: str) -> list[Pattern]:
    """Keep the contexts that all texts have. Some texts may end with the value instead."""
    inner = [{found.proposal: found for found in own} for own in contexts if own]
    if not inner:
        return [propose(edge)]
    common = [found for text, found in inner[0].items() if all(text in own for own in inner)]
    if not any(found.cost <= SMALL for found in common):
        # Each text has one of a few words beside the value, such as "Dr." or "Prof.".
        best = (min(own.values(), key=lambda it: (it.proposal[0] == "^", it.cost)) for own in inner)
        words = dict.fromkeys(found.proposal for found in best)
        if len(words) <= _MOST_OWN_WORDS:
            common.append(propose(f"(?:{'|'.join(words)})", own_words=1))
    if len(inner) == 1 < len(contexts):
        # A word that only one text has may be a part of its data.
        common = [it.to(it.proposal, any_text=bool(_WORD.search(it.proposal))) for it in common]
    relaxed = [it.to(optional.format(it.proposal.removeprefix("^")), optional=1) for it in common]
    if len(inner) < len(contexts):
        common = relaxed
    elif edge == "$":
        common += relaxed
    return sorted(common)[:_CONTEXTS_KEPT]


def _is_fixed(text: str, avoid: frozenset[str]) -> bool:
    plain = letters_and_digits(text)
    is_short = len(text) <= _LONGEST_CONTEXT
    return is_short and not re.search(r"\d", text) and not any(value in plain for value in avoid)


def _lefts(before: str, avoid: frozenset[str]) -> Iterator[Pattern]:
    """Propose patterns for the text before a value."""
    if not before:
        return
    if _is_fixed(before, avoid):
        yield propose(f"^{escape(before)}{_GAP}", fixed_text=1)
    mark, ending = before[-1], before[-2 * _LONGEST_CONTEXT :]
    for count in (1, 2, 3):
        words = re.search(rf"(?:[^\W\d_]+[^\w]*){{{count}}}$", ending)
        if words and _is_fixed(words[0], avoid):
            is_short = len(words[0]) < _SHORT_WORD
            edge = r"\b" if is_short and words[0].isascii() else ""
            yield propose(
                edge + escape(words[0]) + _GAP,
                label_in_text=mark in ":：",
                words_beside=mark not in ":：",
                # A label is a short phrase: more words help, but not across a comma.
                longer=count / 2 + 2 * is_short + 4 * bool(re.search(r"[,;:].*\w", words[0])),
            )
    if not mark.isalnum():
        spaced = f" {mark}" if before[-2:-1] == " " and mark in "-–—/|" else mark
        yield propose(escape(spaced) + _GAP, mark_beside=1)
        yield propose(f"^.*{escape(spaced)}{_GAP}", mark_beside=1, optional=1)
    if len(_TOKEN.findall(before)) <= _MOST_TOKENS and re.search(r"\d", before):
        yield propose(f"^{_shape_of(before)}{_GAP}", shape_beside=1)
    if labelled := re.search(r"([^\W\d_]{2,}\W{1,3})\d\S*$", ending) if mark.isdigit() else None:
        yield propose(rf"{escape(labelled[1])}\S+\s+", shape_beside=1)


def _rights(after: str, avoid: frozenset[str]) -> Iterator[Pattern]:
    """Propose patterns for the text after a value."""
    space, after = r"\s+" if after[:1].isspace() else "", after.strip()
    if not after:
        return
    if _is_fixed(after, avoid):
        yield propose(f"{_GAP}{escape(after)}$", words_beside=1)
    for count in (1, 2):
        words = re.match(rf"(?:[^\w]*[^\W\d_]+){{{count}}}:?", after)
        if words and _is_fixed(words[0], avoid):
            edge = r"\b" if words[0][-1].isalpha() and words[0].isascii() else ""
            yield propose(
                (space or _GAP) + escape(words[0]) + edge,
                words_beside=1,
                longer=count - 2,
                detour=len(words[0].strip(" ,.(")) == 1,
            )
    if not (mark := after[0]).isalnum():
        yield propose(space + escape(mark), words_beside=1, longer=1)
    if start := re.match(rf"\W{{0,3}}(?:[^\W\d_]+\W?)?{NUMBER}", after[:_LONGEST_CONTEXT]):
        yield propose(_GAP + _shape_of(start[0]), mark_beside=1, longer=1)
    if space:
        yield propose(r"\s", space_beside=1)


def _shape_of(text: str) -> str:
    """Leave open how many words stand together, and how long a number is."""
    kinds = ((str.isdigit, NUMBER), (str.isalpha, _WORDS), (str.isspace, _GAP))
    return "".join(
        next((shape for is_kind, shape in kinds if is_kind(token[0])), escape(token))
        for token in _TOKEN.findall(text)
    )


def _shapes(values: list[str]) -> Iterator[Pattern]:
    """Propose patterns that all of these values fit."""
    for shape in _KNOWN_SHAPES:
        if all(re.fullmatch(shape, value) for value in values):
            yield propose(shape, fixed_text=shape in _KNOWN_SHAPES[-2:])
            return
    if all(re.search(r"\d", value) and len(value) <= _LONGEST_CONTEXT for value in values):
        if len(shapes := set(map(_shape_of, values))) == 1:
            yield propose(shapes.pop(), shape_beside=1)
        if all(re.fullmatch(_CODE, value) for value in values):
            yield propose(_CODE, words_beside=1)
