"""Patterns that cut a value out of a longer text."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from scrapy_extract.values.matching import Span, letters_and_digits

_Option = tuple[float, str]

_TOKEN = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.DOTALL)
_KNOWN_SHAPES = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}",
    r"[^\W\d_]{3,9}\.? \d{1,2},? ?\d{4}",
    r"\d{1,2}\.? [^\W\d_]{3,9}\.?,? \d{4}",
    r"[$£€¥] ?\d(?:[\d,.]*\d)?",
    r"\d(?:[\d,.]*\d)?",
)


def escape(text: str) -> str:
    """Escape only what must be, so that a person can read the pattern."""
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)


def patterns(cases: Sequence[tuple[str, Span]], avoid: frozenset[str]) -> list[_Option]:
    """Propose patterns, cheapest first, from texts and the places of their values."""
    values = [text[start:end] for text, (start, end) in cases]
    lefts = _shared(
        [list(_lefts(text[:start], avoid)) for text, (start, _) in cases], "^", r"^(?:{})?"
    )
    rights = _shared(
        [list(_rights(text[end:], avoid)) for text, (_, end) in cases], "$", r"(?:{}|$)"
    )
    found = [
        (left_cost + right_cost + 0.3, f"{left}(.+?){right}" if right != "$" else f"{left}(.+)")
        for (left_cost, left), (right_cost, right) in product(lefts, rights)
    ]
    for cost, shape in _shapes(values):
        # The edges keep a shape from matching half of a longer value.
        opening = (
            r"(?<![\w.,/-])"
            if not values[0][0].isalpha()
            and not any(re.search(r"[\w.,/-]$", text[:start]) for text, (start, _) in cases)
            else r"\b"
            if values[0][0].isalnum()
            else ""
        )
        closing = (
            r"(?![\w-])"
            if not any(re.match(r"[\w-]", text[end:]) for text, (_, end) in cases)
            else ""
        )
        for (left_cost, left), (right_cost, right) in product(
            [(0.6, opening), *lefts], [(0.1, closing), *rights]
        ):
            found.append((cost + left_cost + right_cost, f"{left}({shape}){right}"))
    return sorted(found)


def _shared(options: list[list[_Option]], edge: str, optional: str) -> list[_Option]:
    """Keep the contexts that all texts have. Some may end with the value instead."""
    inner = [
        {context: cost for cost, context in found} for found in options if found != [(0, edge)]
    ]
    if not inner:
        return [(0, edge)]
    common = [
        (cost, context)
        for context, cost in inner[0].items()
        if all(context in other for other in inner)
    ]
    if all(inner) and not any(cost < 0.6 for cost, _ in common):
        # Each text has a word of its own beside the value, such as "Dr." in one and "Prof." in
        # another.
        own = dict.fromkeys(
            min(
                (context for context in found if context[0] != "^"),
                key=found.__getitem__,
                default="^",
            )
            for found in inner
        )
        common += [(1.2, f"(?:{'|'.join(own)})")] if len(own) <= 3 else []
    if len(inner) == 1 < len(options):
        # A word that only one text has may be a part of its data.
        common = [
            (cost + 0.3 * bool(re.search(r"\w{3}", context)), context) for cost, context in common
        ]
    relaxed = [
        (cost + 0.25, optional.format(context.removeprefix("^"))) for cost, context in common
    ]
    return sorted(relaxed if len(inner) < len(options) else common + relaxed * (edge == "$"))[:8]


def _is_fixed(text: str, avoid: frozenset[str]) -> bool:
    plain = letters_and_digits(text)
    return not re.search(r"\d", text) and not any(value in plain for value in avoid)


def _lefts(before: str, avoid: frozenset[str]) -> Iterator[_Option]:
    gap = r"\s*"
    before = before.rstrip()
    if not before:
        yield 0, "^"
        return
    if len(before) <= 30 and _is_fixed(before, avoid):
        yield 0.1, f"^{escape(before)}{gap}"
    for count in (1, 2, 3):
        words = re.search(rf"(?:[^\W\d_]+[^\w]*){{{count}}}$", before[-60:])
        if words and _is_fixed(words[0], avoid):
            # A label is a short phrase: more words help, but not across a comma.
            length_cost = (
                0.2 * bool(re.search(r"[,;:].*\w", words[0]))
                + 0.03 * count
                + 0.1 * (len(words[0]) < 5)
            )
            yield (
                (0.2 if before[-1] in ":：" else 0.5) + length_cost,
                r"\b" * (len(words[0]) < 5 and words[0].isascii()) + escape(words[0]) + gap,
            )
    if (label := re.match(r"[^\d:]{2,30}:", before)) and 0 < (
        skipped := len(before[label.end() :].split())
    ) < 3:
        yield 0.55, f"^{escape(label[0])}{gap}" + r"\S+\s+" * skipped
    mark = before[-1]
    if not mark.isalnum():
        spaced = f" {mark}" if before[-2:-1] == " " and mark in "-–—/|" else mark
        count = before.count(spaced)
        yield 0.6, escape(spaced) + gap
        yield 0.8, f"^.*{escape(spaced)}{gap}"
        if 1 < count < 5:
            yield 0.9, f"^(?:.*?{escape(spaced)}){{{count}}}{gap}"
    if len(tokens := _TOKEN.findall(before)) <= 12 and re.search(r"\d", before):
        yield 0.7, f"^{_shape_of(tokens)}{gap}"
    if (skipped := len(before.split())) <= 3:
        yield 0.9, "^" + r"\S+\s+" * skipped
    if mark.isdigit():
        yield 1.0, r"\d\s+"
        yield 1.1, r"^.*\d\s+"
        if labelled := re.search(r"([^\W\d_]{2,}\W{1,3})\d\S*$", before[-60:]):
            yield 0.7, rf"{escape(labelled[1])}\S+\s+"


def _rights(after: str, avoid: frozenset[str]) -> Iterator[_Option]:
    gap = r"\s*"
    is_spaced = after[:1].isspace()
    after = after.strip()
    if not after:
        yield 0, "$"
        return
    if len(after) <= 30 and _is_fixed(after, avoid):
        yield 0.45, f"{gap}{escape(after)}$"
    for count in (1, 2):
        words = re.match(rf"(?:[^\w]*[^\W\d_]+){{{count}}}:?", after)
        if words and _is_fixed(words[0], avoid):
            ending = r"\b" * (words[0][-1].isalpha() and words[0].isascii())
            yield (
                0.35 + 0.05 * count + 0.5 * (len(words[0].strip(" ,.(")) < 2),
                (r"\s+" if is_spaced else gap) + escape(words[0]) + ending,
            )
    mark = after[0]
    if not mark.isalnum():
        opening = (r"\s+" if is_spaced else "") + escape(mark)
        yield 0.5, opening
        if mark not in after[1:]:
            yield 0.55, f"{opening}[^{re.escape(mark)}]*$"
    if re.search(r"\d", start := "".join(_TOKEN.findall(after)[:5])):
        yield 0.6, gap + _shape_of(_TOKEN.findall(re.match(r"\D*\d+", start)[0]))  # type: ignore[index]
    if is_spaced:
        yield 1.0, r"\s"
        if re.match(r"[A-Z][\w ]{1,20}:", after):
            yield 0.9, r"\s+[A-Z]\w+:"


def _shape_of(tokens: list[str]) -> str:
    return "".join(
        r"\d+"
        if token.isdigit()
        else r"[^\W\d_]+"
        if token.isalpha()
        else r"\s*"
        if token.isspace()
        else escape(token)
        for token in tokens
    )


def _shapes(values: list[str]) -> Iterator[_Option]:
    for index, shape in enumerate(_KNOWN_SHAPES):
        if all(re.fullmatch(shape, value) for value in values):
            yield 0.1 * (index > 2), shape
            return
    if not all(re.search(r"\d", value) and len(value) < 40 for value in values):
        return
    shapes = dict.fromkeys(_shape_of(_TOKEN.findall(value)) for value in values)
    if len(shapes) == 1:
        yield 0.7, next(iter(shapes))
    if all(re.fullmatch(code := r"(?=[^\s,;]*\d)\w(?:[^\s,;]*\w)?", value) for value in values):
        yield 0.5, code


def fits(pattern: str, cases: Sequence[tuple[str, Span]]) -> bool:
    search = re.compile(pattern).search
    return all(
        (match := search(text)) and match[1] == text[start:end] for text, (start, end) in cases
    )
