"""Joining the lists of records that a page's chunks gave."""

from collections import Counter
from collections.abc import Container
from typing import Any

from scrapy_extract.llm.checks.claims import Values, is_wordy, values_of
from scrapy_extract.llm.prompt import Prompt
from scrapy_extract.llm.wanted import QUOTE, WORDS
from scrapy_extract.page.chunks import Chunk
from scrapy_extract.record import Reject, as_list, is_blank
from scrapy_extract.values.matching import letters_and_digits
from scrapy_extract.values.passage import Passage, without_link_targets
from scrapy_extract.values.phrases import squeeze
from scrapy_extract.values.types import value_type

Answered = tuple[Chunk, list[Values]]


def merge_many(prompt: Prompt, parts: list[Answered]) -> list[Values]:
    """List the records in page order, with those that two chunks both saw given once.

    Two records are one only if their values stand in the text that the chunks share,
    and only as often as they stand there. A row that the page repeats stays repeated.
    """
    written = prompt.task.written
    merged: list[Values] = []
    earlier: list[Values] = []
    end = 0
    for chunk, rows in parts:
        shared = prompt.evidence(prompt.view[chunk.start : end]) if chunk.start < end else None
        tail = [row for row in reversed(earlier) if shared and _anchors(row, written, shared)]
        frequency = (
            Counter(str(leaf) for row in (*earlier, *rows) for leaf in _leaves(values_of(row)))
            if tail
            else Counter()
        )
        used: Counter[str] = Counter()
        earlier = []
        for row in rows:
            twin = _twin(row, tail, shared, written, used, frequency) if shared and tail else None
            if twin is None:
                merged.append(row)
            else:
                tail = [other for other in tail if other is not twin]
                complete(twin, row)
            earlier.append(row if twin is None else twin)
        end = chunk.end
    return merged


def copied(row: Values, written: Container[str]) -> Values:
    """Give the values that stand on the page, by which a record is known."""
    values = {name: value for name, value in values_of(row).items() if not is_blank(value)}
    quote = {QUOTE.name: values.pop(QUOTE.name)} if QUOTE.name in values else {}
    return {name: value for name, value in values.items() if name not in written} or quote


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        return [
            leaf
            for entry in (value.values() if isinstance(value, dict) else value)
            for leaf in _leaves(entry)
        ]
    return [] if is_blank(value) or isinstance(value, bool) else [value]


def _anchors(row: Values, written: Container[str], shared: Passage) -> list[Any]:
    return [leaf for leaf in _leaves(copied(row, written)) if shared.holds(leaf)]


def _twin(
    row: Values,
    tail: list[Values],
    shared: Passage,
    written: Container[str],
    used: Counter[str],
    frequency: Counter[str],
) -> Values | None:
    values = copied(row, written)
    candidates = []
    for other in tail:
        theirs = copied(other, written)
        both = [name for name in values if name in theirs]
        if both and all(agree(values[name], theirs[name]) for name in both):
            common = [leaf for name in both for leaf in _in_both(values[name], theirs[name])]
            # A value that many rows have, such as a currency, may stand in a heading far above.
            rarest = min((frequency[str(leaf)] for leaf in common), default=0)
            common = [leaf for leaf in common if frequency[str(leaf)] == rarest]
            if common and all(map(shared.holds, common)):
                candidates.append(
                    (sum(values[name] == theirs[name] for name in both), common, other)
                )
    if not candidates:
        return None
    _, common, twin = max(candidates, key=lambda candidate: candidate[0])
    key = repr(common)
    used[key] += 1
    times = min((count for leaf in common if (count := shared.count(leaf))), default=1)
    return twin if used[key] <= times else None


def agree(one: Any, other: Any) -> bool:
    """Equal, or one is what a chunk's edge left of the other."""
    if one == other or (isinstance(one, list) and isinstance(other, list)):
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return all(
            is_blank(value) or is_blank(other.get(name)) or agree(value, other[name])
            for name, value in one.items()
            if name != WORDS
        )
    short, long = sorted((squeeze(str(one)), squeeze(str(other))), key=len)
    return short == long or (len(short) > 60 and (long.startswith(short) or long.endswith(short)))


def complete(row: Values, other: Values) -> list[tuple[str, Any]]:
    """Fill ``row`` from ``other``, and return the values that conflict."""
    conflicts = []
    for name, value in other.items():
        held = row.get(name)
        if is_blank(held):
            row[name] = value if not is_blank(value) or name not in row else held
        elif isinstance(held, list) and isinstance(value, list):
            row[name] = held + [entry for entry in value if entry not in held]
        elif isinstance(held, dict) and isinstance(value, dict):
            conflicts += [(f"{name}.{inner}", lost) for inner, lost in complete(held, value)]
        elif not is_blank(value) and not agree(held, value):
            conflicts.append((name, value))
        elif isinstance(value, str) and len(value) > len(str(held)):
            row[name] = value
    return conflicts


def _in_both(one: Any, other: Any) -> list[Any]:
    if isinstance(one, dict | list):
        return [leaf for leaf in _leaves(one) if leaf in _leaves(other)]
    return _leaves(min(one, other, key=lambda value: len(str(value))))


#: Characters from which a text may run on into the next chunk, and from which it surely does.
_PARAGRAPH, _BODY = 200, 1000
#: Letters by which a text's end is found, and letters that may stand between two of its parts.
_EDGE, _WIDEST_GAP = 30, 600


def merge_one(
    prompt: Prompt, answers: list[Answered], refused: list[Reject], *, has_failed: bool
) -> tuple[list[Values], list[Reject]]:
    """Make one record of all chunks. Where they disagree, the earlier one wins.

    ``refused`` is what the chunks did not hold, and ``has_failed`` says that one got no reply.
    """
    written = prompt.task.written
    rejects = [
        Reject("record", "a second record, while 'many' is off", values_of(row))
        for _, rows in answers
        for row in rows[1:]
    ]
    parts = [(chunk, rows[0]) for chunk, rows in answers if rows]
    title = Passage(prompt.title, prompt.page.origin)
    names = [_name(copied(row, written)) for _, row in parts]
    titled = (
        row for (_, row), name in zip(parts, names, strict=True) if name and title.count(row[name])
    )
    subject = copied(next(titled, parts[0][1]), written) if parts else {}
    record: Values = {}
    ends: dict[str, Chunk] = {}
    for chunk, row in parts:
        own = copied(row, written)
        if _is_another_thing(own, copied(record, written) | subject, prompt.task.many):
            rejects.append(
                Reject("record", "this part of the page is about another thing", values_of(row))
            )
            continue
        for name, text in own.items():
            if name in ends and _runs_on(record.get(name), text, prompt.view, ends[name], chunk):
                record[name] = row[name] = _joined(record[name], text)
            ends[name] = chunk
        rejects += [
            Reject("value", "an earlier part of the page gave another value", value, name)
            for name, value in complete(record, row)
            if name.partition(".")[0] in own.keys() - {QUOTE.name}
        ]
    for name, text in copied(record, written).items():
        is_cut = _is_text(text, _BODY) and has_failed
        if is_cut or (_is_text(text, _PARAGRAPH) and name in _with_lost_text(refused)):
            rejects.append(Reject("value", "a part of this text is missing", text, name))
            record[name] = None
    return [record] if record else [], rejects


def _name(values: Values) -> str | None:
    """Give the field that says what a record is about: the first with a few words or a code."""
    return next(
        (
            name
            for name, it in values.items()
            if is_wordy(it) and value_type(it) in ("words", "code")
        ),
        None,
    )


def _is_another_thing(own: Values, known: Values, many: bool | None) -> bool:
    both = {
        name: value
        for name, value in own.items()
        if name in known
        and not isinstance(value, list | dict)
        and not _is_text(value, _PARAGRAPH)
        and not _is_text(known[name], _PARAGRAPH)
    }
    # Where a page may be a list, rows of one name are told apart by any other value.
    if (name := _name(both)) and many is False:
        short, long = sorted((str(own[name]), str(known[name])), key=len)
        is_titled = long.startswith(short) and long[len(short) :].lstrip()[:1] in "|-–—:·("
        return not agree(short, long) and not is_titled
    return not all(agree(value, known[name]) for name, value in both.items())


def _is_text(value: Any, length: int) -> bool:
    return isinstance(value, str) and len(value) >= length and value_type(value) != "url"


def _with_lost_text(refused: list[Reject]) -> set[str]:
    """Name the fields for which some chunk's long text was withheld, alone or with its record."""
    values = (it.raw if isinstance(it.raw, dict) else {it.field or "": it.raw} for it in refused)
    return {
        name
        for own in values
        for name, it in own.items()
        if any(_is_text(text, _PARAGRAPH) for text in as_list(it))
    }


def _runs_on(head: Any, tail: Any, view: str, earlier: Chunk, later: Chunk) -> bool:
    """Tell whether one chunk's text goes on in a later one's, and is not just another."""
    if not (_is_text(head, 1) and _is_text(tail, 1) and _is_text(head + tail, _PARAGRAPH)):
        return False
    if _is_text(head, _BODY) and _is_text(tail, _BODY):
        return True
    text = letters_and_digits(without_link_targets(view[earlier.start : later.end]))
    cut = len(letters_and_digits(without_link_targets(view[earlier.start : later.start])))
    end = text.rfind(letters_and_digits(head)[-_EDGE:], 0, len(letters_and_digits(earlier)))
    start = text.find(letters_and_digits(tail)[:_EDGE], cut)
    return min(end, start) >= 0 and start - end <= _WIDEST_GAP


def _joined(head: str, tail: str) -> str:
    """Give the words that both chunks had once."""
    ours, theirs = head.split(), tail.split()
    sizes = range(min(len(ours), len(theirs)), 0, -1)
    shared = next((it for it in sizes if ours[-it] == theirs[0] and ours[-it:] == theirs[:it]), 0)
    if len("".join(theirs[:shared])) < _EDGE and shared < len(theirs):
        return f"{head}\n\n{tail}"
    rest = tail
    for word in theirs[:shared]:
        rest = rest.lstrip().removeprefix(word)
    return head + rest
