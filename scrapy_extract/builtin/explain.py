"""Saying why a page was read as it was, for ``scrapy extract --explain``."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.listing.choice import main_list
from scrapy_extract.builtin.ranking import Choice, Findings, Verdict
from scrapy_extract.builtin.things.named import Named
from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.page import Page
from scrapy_extract.record import is_blank, to_json
from scrapy_extract.selectors.text import Element

_LONGEST_VALUE, _LOSERS_SHOWN, _TEXTS_SHOWN = 60, 2, 3


def explain_kind(
    kind: Kind, page: Page, names: Mapping[str, str], record: Mapping[str, Any]
) -> Iterator[str]:
    """Explain a page's one record. ``names`` maps the names that were given to the kind's own."""
    found = page.shared(kind.find)
    yield _taken_for(kind.name, found, is_delivered=bool(record))
    region = kind.region(page, kind.types, kind.fields)
    for name, own in names.items():
        if own not in kind.fields or not (found.records or isinstance(kind.fields[own], Named)):
            continue
        verdict, value = region.verdict(own), record.get(name)
        if not is_blank(value) and not verdict.best:
            yield f"{name}: {_short(value)}, from the site's other pages or from your options"
        else:
            yield from _explain_field(name, verdict, value)
        if is_blank(value) and isinstance(field := kind.fields[own], Named):
            likeliest = field.likeliest(region)[:_TEXTS_SHOWN]
            for label, text in likeliest:
                yield f"  it may be {_short(text)}" + (label and f", called {_short(label)}")
            for label, text in likeliest[:1]:
                example = to_json({"url": page.url, "records": [{name: text}]})
                yield f"  if the first is right, put this into a file of 'examples': {example}"
                if label:
                    yield f'  or add the option "labels": {to_json({own: [label]})}'


def explain_list(page: Page, found: Findings) -> Iterator[str]:
    if not found.elements:
        yield f"no list: {found.why_none}"
        return
    choice = page.shared(main_list)
    why = f": {_reasons(choice)}" if choice else ""
    yield f"the page is read as 'list', with rows like {_tag(found.elements[0])}{why}"


def _taken_for(kind: str, found: Findings, *, is_delivered: bool) -> str:
    signs = sorted(found.signs, key=lambda name: -abs(found.signs[name]))
    pro, contra = ([it for it in signs if found.signs[it] * side > 0] for side in (1, -1))
    evidence = f"for: {_words(pro) or 'nothing'}; against: {_words(contra) or 'nothing'}"
    if found.records:
        return f"the page is read as {kind!r} ({evidence})"
    if is_delivered:
        return f"the page is read as {kind!r}, as it is built like the site's other pages"
    return f"no record: {found.why_none} ({evidence})"


def _explain_field(name: str, verdict: Verdict[Any], value: Any) -> Iterator[str]:
    if verdict.best and not is_blank(value):
        yield f"{name}: {_short(value)}, {_source(verdict.best)}"
    elif verdict.doubt:
        yield f"{name}: empty, as {verdict.doubt.reason} ({_short(verdict.doubt.raw)})"
    elif verdict.best and verdict.rival:
        yield f"{name}: empty, as nothing settles which of two values holds"
        yield f"  one is {_short(verdict.best.value)}, {_source(verdict.best)}"
    else:
        yield f"{name}: empty"
    for other in verdict.others[:_LOSERS_SHOWN]:
        why = _words(other.objections) or "too little speaks for it"
        outcome = "the other is" if other is verdict.rival else f"not taken ({why}):"
        yield f"  {outcome} {_short(other.value)}, {_source(other)}"


def _source(choice: Choice[Any]) -> str:
    reasons = _reasons(choice)
    if choice.element is None:
        return f"from: {reasons}" if reasons else "read directly, with no other value to weigh"
    return f"in {_tag(choice.element)}" + (reasons and f": {reasons}")


def _reasons(choice: Choice[Any]) -> str:
    return _words(name for name, amount in choice.evidence.items() if amount > 1 / 3)


def _words(names: Iterable[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)


def _tag(element: Element) -> str:
    return "<{}>".format(".".join([str(element.tag), *stable_classes(element.get("class"))[:1]]))


def _short(value: Any) -> str:
    text = to_json(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
