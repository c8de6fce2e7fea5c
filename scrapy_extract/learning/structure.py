"""What a page is built of, whatever it says."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from zlib import crc32

from lxml import etree

from scrapy_extract.learning.candidates.names import is_stable
from scrapy_extract.page.index import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import Element

#: Short hashes of a page's tags, classes and labels.
Structure = frozenset[str]

#: The similarity from which two pages count as one template.
SAME_TEMPLATE = 0.55

_NOT_CONTENT = frozenset({"head", "nav", "footer", "script", "style", "svg", "select", "template"})
_BLOCKED = re.compile(
    r"captcha|access denied|forbidden|just a moment|are you a (?:ro)?bot|not a robot"
    r"|you are (?:a )?human|unusual traffic"
    r"|too many requests|rate limit|checking your browser|been blocked|request blocked"
    r"|under maintenance|temporarily unavailable",
    re.IGNORECASE,
)
_NOTHING_FOUND = re.compile(
    r"\b(?:no|0|zero) (?:\w+ )?(?:results|matches|\w+s (?:were )?(?:found|match))"
    r"|nothing (?:was )?found|not found"
    r"|(?:did ?n.?t|did not|does not|could ?n.?t|could not|can.?t|cannot) (?:match|find|return)",
    re.IGNORECASE,
)
_BLOCK_PAGE_CHARACTERS = 800


def structure_of(page: Page) -> Structure:
    """Leave out navigation, which all of a site's templates share."""
    if page.kind == "json":
        return frozenset(
            _hashed(".".join(key for key in path if isinstance(key, str)))
            for path, _ in leaves(page.view("json"))
        )
    return structure_under([page.root])


def structure_under(tops: Iterable[Element]) -> Structure:
    return frozenset(
        feature
        for part in {part for top in tops for part in _parts(top)}
        for feature in _features(*part)
    )


def _parts(top: Element) -> Iterator[tuple[Any, ...]]:
    walk = etree.iterwalk(top, events=("start",), tag=etree.Element)
    for _, element in walk:
        tag = element.tag
        if tag in _NOT_CONTENT:
            walk.skip_subtree()
            continue
        parent = element.getparent()
        yield None if parent is None else parent.tag, tag, element.get("class"), element.get("id")
        label = element.text
        if label and len(label) < 40 and (tag in ("th", "dt") or label.rstrip().endswith(":")):
            yield None, "label", None, label.strip()


@lru_cache(maxsize=8192)
def _features(
    parent: object, tag: object, classes: str | None, ident: str | None
) -> tuple[str, ...]:
    names = [f"{tag}.{token}" for token in (classes or "").split() if is_stable(token)]
    names += [f"{tag}#{ident}"] if ident else []
    return tuple(_hashed(re.sub(r"\d+", "", name)) for name in (f"{parent}>{tag}", *names))


def _hashed(feature: str) -> str:
    return f"{crc32(feature.encode(errors='replace')) & 0xFFFFF:05x}"


def pack(structure: Structure) -> str:
    return "".join(sorted(structure))


def unpack(text: str) -> Structure:
    return frozenset(text[start : start + 5] for start in range(0, len(text), 5))


def similarity(one: Structure, other: Structure) -> float:
    return len(one & other) / (len(one | other) or 1)


def url_shape(url: str) -> str:
    """Reduce a URL to its first folder and its depth, which pages of one kind share."""
    first, *rest = urlsplit(url).path.strip("/").split("/")
    return (
        "/".join([re.sub(r"\d+", "0", first), *("*" for _ in rest)]) if rest else "*" * bool(first)
    )


def site_of(url: str) -> str:
    return (urlsplit(url).hostname or "local").removeprefix("www.")


def is_block_page(page: Page) -> bool:
    text = page.view("text")
    return len(text) < _BLOCK_PAGE_CHARACTERS and bool(_BLOCKED.search(text))


def says_nothing_found(page: Page) -> bool:
    return any(
        len(line) < 120 and _NOTHING_FOUND.search(line) for line in page.view("text").splitlines()
    )
