"""What a page calls itself: a product's name, or an article's title."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.ranking import Candidate, Choice, Ranker, any_will_do
from scrapy_extract.builtin.subject_types import SOLE_SUBJECT_TYPES
from scrapy_extract.page.classes import class_words
from scrapy_extract.page.flags import Flags, is_for_screen_readers
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import site_of
from scrapy_extract.selectors.text import Element, one_line, text_of
from scrapy_extract.values.matching import letters_and_digits, loose
from scrapy_extract.values.types import is_unfilled

_RANKER: Ranker[str] = Ranker(weights.TITLE, letters_and_digits, any_will_do)

_SEPARATOR = re.compile(r"(\s+[-–—:/»«>~·•@]{1,2}\s+|\s*[|｜]\s*|:\s+)")
_BESIDE_THE_TITLE = re.compile(
    r"kicker|eyebrow|(?:over|top|roof)-?line|(?:pre|super|sur)-?title|dachzeile|edit-?section",
    re.IGNORECASE,
)
_BAR = re.compile(r"\s*[|｜]\s*")
_HEADINGS = ("h1", "h2", "h3")
_TITLE_WORDS = frozenset({"title", "headline", "name", "heading"})
_LONG_TITLE, _LONGEST_TITLE, _HEADINGS_READ = 30, 400, 40
#: Some sites give each page's whole title as their name.
_SHORTEST_SITE_NAME, _LONGEST_SITE_NAME = 3, 50
#: The ancestors of a breadcrumb that may be called one.
_TRAIL_LEVELS = 3
#: OpenGraph's types for one thing. Themes put "article" and "product" on lists too.
_SUBJECT_KINDS = re.compile(r"book$|books\.book|video\.(?:movie|episode|tv_show)|music\.song")


def title_of(layout: Layout, stated: str = "") -> Choice[str] | None:
    """Weigh the headings against the head's titles and the one ``stated`` by the page's entity."""
    names = layout.page.shared(site_names)
    tops = [top for top in layout.root.iter("h1") if layout.index.size(top)][:_HEADINGS_READ]
    written = {
        "stated": stated,
        "shared_title": layout.meta("og:title") or layout.meta("twitter:title"),
        "window_title": window_title(layout),
    }
    unseen = [
        Candidate(title, {source: 1, "site_name": letters_and_digits(title) in names})
        for source, text in written.items()
        if (title := _own_part(layout, _without_site(one_line(html.unescape(text)), names)))
        and not is_unfilled(title)
    ]
    titles = [own.value for own in unseen if not own.evidence["site_name"]]
    shown = list(_shown(layout, tops, titles, names))
    # The heading is the title in the page's own words, so it stands for the titles like it.
    headings = [own.value for own in shown if own.evidence["top_heading"]]
    keys = {letters_and_digits(own.value) for own in shown}

    def has_a_heading(title: str) -> bool:
        key, alike = letters_and_digits(title), [own for own in headings if is_alike(title, own)]
        is_cut_short = any(key in letters_and_digits(own)[:-1] for own in alike)
        return bool(alike) and (key not in keys or is_cut_short)

    unseen = [own for own in unseen if not has_a_heading(own.value)]
    return _RANKER.choose([*shown, *unseen]).choice


def names_a_subject(layout: Layout, heading: Element | None) -> bool:
    """Tell whether the metadata says that the page is about one thing, such as a book."""
    if _SUBJECT_KINDS.match(layout.meta("og:type")):
        return True
    things = layout.entities(*SOLE_SUBJECT_TYPES)
    names = (it.get(key) for it in things for key in ("name", "title"))
    stated = {loose(name) for name in names if isinstance(name, str)}
    return heading is not None and loose(text_of(heading)) in stated


def window_title(layout: Layout) -> str:
    return one_line(layout.root.findtext(".//title") or "")


def _shown(
    layout: Layout, tops: list[Element], titles: list[str], names: set[str]
) -> Iterator[Candidate[str]]:
    for element in dict.fromkeys([*tops, *_showing(layout, titles)]):
        text = _as_stated(layout, element, titles, names)
        text = text or text_of(element, _is_beside_the_title).lstrip(": ") or text_of(element)
        if not letters_and_digits(text) or len(text) > _LONGEST_TITLE or is_unfilled(text):
            continue
        part, links = layout.flags(element), [*element.iter("a"), *element.iterancestors("a")]
        linked = sum(layout.index.size(link) for link in links if layout.target(link))
        is_top = element.tag == "h1" or any(True for _ in element.iterancestors("h1"))
        evidence = {
            "top_heading": is_top,
            "only_top_heading": is_top and len(tops) == 1,
            "long_top_heading": is_top and len(tops) <= 2 and len(text) >= _LONG_TITLE,
            "shown": 1,
            "named_title": not _TITLE_WORDS.isdisjoint(class_words(element, 0)),
            "like_a_stated_title": max((_likeness(text, title) for title in titles), default=0),
            "site_name": letters_and_digits(text) in names or "logo" in class_words(element, 1),
            "aside": bool(part & Flags.NAVIGATION) or bool(part & Flags.ASIDE) / 2,
            "hidden": bool(Flags.UNSEEN & part),
            "leads_elsewhere": bool(layout.page.url) and linked >= layout.index.size(element),
        }
        yield Candidate(text, evidence, element)


def _as_stated(layout: Layout, heading: Element, titles: list[str], names: set[str]) -> str | None:
    """Find the stated title that a heading shows in parts, beside a badge or before the site."""
    texts = [node.text for node in layout.nodes[slice(*layout.index.extents[heading])]]
    whole = letters_and_digits("".join(texts))
    # Microdata only repeats the heading, with all that stands in it.
    shared = _without_site(layout.meta("og:title"), names)
    forms = [shared] if len(texts) > 1 and letters_and_digits(shared) == whole else []
    forms += [cut for own in texts if own.startswith(cut := _without_site(own, names))]
    return next((own for own in (*forms, *texts) if own in titles), None)


def _is_beside_the_title(element: Element) -> bool:
    """Tell a heading's kicker, its permalink and its words for screen readers."""
    is_permalink = element.tag == "a" and not letters_and_digits(text_of(element))
    is_named = bool(_BESIDE_THE_TITLE.search(element.get("class", "")))
    return is_permalink or is_named or is_for_screen_readers(element)


def _showing(layout: Layout, titles: list[str]) -> Iterator[Element]:
    """Yield the elements that hold just one of these titles, its beginning or its longest part."""
    parts = [_SEPARATOR.split(title) for title in titles]
    forms = {*titles, *(form for own in parts for form in (own[0], max(own, key=len)))}
    lengths = {len(form) for form in forms}
    keys = {letters_and_digits(form) for form in forms}
    headings = set(layout.root.iter("h2", "h3"))
    for element, _, text in layout.nodes:
        if (len(text) in lengths or element in headings) and letters_and_digits(text) in keys:
            is_shown = element.tag not in ("title", "option", "body")
            if is_shown and "breadcrumb" not in class_words(element, _TRAIL_LEVELS):
                yield element


def site_names(page: Page) -> set[str]:
    """Return the names by which the site goes, as letters and digits."""
    layout = page.shared(Layout)
    host = site_of(layout.page.url) if layout.page.url else ""
    owners = layout.entities("WebSite", "NewsMediaOrganization", "Organization")
    names: list[object] = [layout.meta("og:site_name"), layout.meta("application-name"), host]
    names += [*host.split(".")[:-1], *(owner.get("name") for owner in owners)]
    # A part of the window's title that leads to the home page is the site's name.
    parts = _SEPARATOR.split(window_title(layout).strip(" :"))[::2]
    home = re.compile(rf"/|https?://(?:[\w-]+\.)*{re.escape(host)}/?")
    homes = {text_of(own) for own in layout.root.iter("a") if home.fullmatch(own.get("href", ""))}
    names += homes.intersection(parts) if len(parts) > 1 else ()
    keys = (letters_and_digits(name) for name in names if isinstance(name, str))
    return {key for key in keys if _SHORTEST_SITE_NAME <= len(key) <= _LONGEST_SITE_NAME}


def _without_site(title: str, names: set[str]) -> str:
    """Cut the site's name off a title.

    >>> _without_site("Tea - a history | Books | The Daily Leaf", {"dailyleaf"})
    'Tea - a history | Books'
    """
    pieces = _SEPARATOR.split(title)

    def is_site(piece: str) -> bool:
        key = letters_and_digits(piece)
        return any(
            (name in key and len(name) * 3 > len(key)) or (key in name and len(key) * 3 > len(name))
            for name in names
        )

    if len(pieces) > 1 and is_site(pieces[0]) and not is_site(pieces[-1]):
        pieces = pieces[2:]
    end = next((at for at in range(2, len(pieces), 2) if is_site(pieces[at])), len(pieces) + 1)
    return "".join(pieces[: end - 1])


def _own_part(layout: Layout, title: str) -> str:
    """Cut a title at its bars, which hardly ever stand inside one, and keep the likeliest part."""
    first, *others = parts = _BAR.split(title)
    headings = {text_of(own) for own in layout.root.iter(*_HEADINGS)} if others else set()
    is_first = first in headings and headings.isdisjoint(others)
    return (first if is_first else max(parts, key=len)).strip()


@lru_cache(maxsize=1024)
def _likeness(one: str, other: str) -> float:
    """Return 1 for the same title, less for one cut short or reworded, and 0 for another."""
    short, long = sorted(map(letters_and_digits, (one, other)), key=len)
    if short in long:
        return min(2 * len(short) / (len(long) or 1), 1)
    few, many = sorted((set(re.findall(r"\w+", text.casefold())) for text in (one, other)), key=len)
    return len(few & many) / max(len(few), len(many) / 2, 1)


def is_alike(one: str, other: str) -> bool:
    return _likeness(one, other) > 1 / 2
