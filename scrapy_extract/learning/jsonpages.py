"""Learning a schema for pages that are JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_extract.errors import LearningError
from scrapy_extract.learning.candidates.embedded import expressions
from scrapy_extract.page.index import Path, jmespath_of, leaves
from scrapy_extract.page.page import Page
from scrapy_extract.record import is_blank
from scrapy_extract.values.matching import same


def learn_json(
    examples: Sequence[tuple[Page, Sequence[Mapping[str, Any]]]], *, many: bool, noisy_labels: bool
) -> dict[str, Any]:
    """Each example votes for the list and the paths under which all its values stand."""
    bases: Counter[Path] = Counter()
    votes: dict[tuple[Path, str], Counter[str]] = {}
    for page, records in examples:
        everything = list(leaves(page.view("json")))
        for record in records:
            found = {}
            for name, value in record.items():
                first = value[0] if isinstance(value, list) and value else value
                found[name] = (
                    []
                    if is_blank(value)
                    else [path for path, leaf in everything if same(leaf, first)]
                )
                if not found[name] and not is_blank(value) and not noisy_labels:
                    raise LearningError(
                        f"the example {name} = {value!r} is not on {page.url or 'its page'}"
                    )
            holders = Counter(
                holder
                for paths in found.values()
                for holder in {h for path in paths for h in _entries(path)}
            )
            holder = (
                max(holders, key=lambda path: (holders[path], len(path)), default=())
                if many
                else ()
            )
            base = tuple(0 if isinstance(key, int) else key for key in holder)
            bases[base] += 1
            for name, paths in found.items():
                inside = (path[len(holder) :] for path in paths if path[: len(holder)] == holder)
                votes.setdefault((base, name), Counter()).update(
                    expressions(path, is_list=isinstance(record[name], list))[0] for path in inside
                )
    base = bases.most_common(1)[0][0]
    fields = [
        {"name": name, "selector": count.most_common(1)[0][0] if count else []}
        for (own, name), count in votes.items()
        if own == base
    ]
    return {
        "input": "json",
        "baseSelector": jmespath_of(base).replace("[0]", "[]"),
        "fields": fields,
    }


def _entries(path: Path) -> list[Path]:
    return [path[: place + 1] for place, key in enumerate(path) if isinstance(key, int)]
