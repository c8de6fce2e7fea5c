"""The ``compact`` view: what a model needs of a page, in as few tokens as will hold it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from lxml import etree

from scrapy_extract.page import views
from scrapy_extract.page.copies import remove
from scrapy_extract.page.flags import is_named_former
from scrapy_extract.page.jsontext import framework_data, objects_in, script_data
from scrapy_extract.page.parse import storable
from scrapy_extract.page.pictures import picture_of
from scrapy_extract.page.views.clutter import clutter_in
from scrapy_extract.record import Origin, Reject
from scrapy_extract.runtime.gc_pause import collection_paused
from scrapy_extract.selectors.text import Element, one_line, text_of
from scrapy_extract.values.matching import letters_and_digits

#: A number or a code in a path or a query, which a user may ask for as a record's id.
_ID = re.compile(
    r"(?<![^\W_])(?=[A-Z]{0,12}\d)(?:\d{4,14}|[A-Z\d]{8,14})(?![^\W_])"
    r"|(?:(?<=/)|(?<=[iI][dD]=))\d{1,3}(?=/?$|&)"
)
_REFERENCE = r"url:(\d{1,6})(?:#\w+)?"
_IN_A_VALUE = re.compile(rf"^\s*{_REFERENCE}\s*$|(?<![^\s(]){_REFERENCE}\b")
_IN_A_LINK = re.compile(rf"\]\({_REFERENCE}\)")
_IN_A_FACT = re.compile(f"={_REFERENCE}")

METADATA_HEADING = "The page's metadata:"

_EMPHASIS = ("b", "strong", "i", "em", "u", "font", "mark", "abbr")
#: A fragment with a number leads to a post or a comment.
_NO_TARGET = re.compile(r"\s*(?:#\D*$|javascript:|data:|$)", re.IGNORECASE)
_ICON = re.compile(r"\.(?:gif|svg)(?:$|\?)", re.IGNORECASE)
_EMPTY_LINE = re.compile(r"^(?:[ \t\xa0>*+#]|-(?!-))*$", re.MULTILINE)
_LINE_END = re.compile(" (?<!  ) *\n")
_ELLIPSES = ("...", "…")
_LONGEST_TITLE = 200

#: Types that describe the site, or that are inside the entity which they are a part of.
_NO_SUBJECTS = re.compile(
    r"WebSite|ListItem|ImageObject|\w*Action|EntryPoint|PropertyValue\w*|SiteNavigationElement|WP\w+"
)
_NO_FACTS = re.compile(
    r"(?:^|\.)(?:@\w+|_\w*|potentialAction|logo|sameAs|isPartOf|mainEntityOfPage|contactPoint"
    r"|hasMerchantReturnPolicy|shippingDetails|item\.url)(?:\.|$)"
    r"|(?:image|thumbnail)\w*[.:](?:width|height|type|secure_url)$",
    re.IGNORECASE,
)
_METAS = ("author", "date", "description")
_VOCABULARY = re.compile(r"^https?://(?:www\.)?schema\.org/")
_ADDRESS = re.compile(r"(?:https?:)?//\S+|/\S+\.(?:jpe?g|png|webp)\S*")
_TOO_MUCH = "its embedded data is longer than a model is shown; a schema can read all of it"
_TAG = re.compile(r"<[^<>]{1,200}>")
#: Characters for the metadata and for the embedded data, and for each on a page with no text.
_METADATA_ROOM, _DATA_ROOM, _ROOM_OF_A_BARE_PAGE = 1500, 800, 12_000
#: Characters below which a page is bare, and from which a text that it shows is not repeated.
_BARE, _LONG_TEXT = 500, 50
_DEEPEST, _LONGEST_LIST, _MOST_FACTS = 5, 50, 12_000
_PLACE_IN_A_LIST = re.compile(r"\.\d+(?=\.|$)")


class CompactView:
    def __init__(self, root: Element, origin: Origin) -> None:
        self._root, self._language = root, origin.language
        self.references = References(origin)

    @cached_property
    def title(self) -> str:
        titles = (*self._root.iterfind("head/title"), *self._root.iter("h1"))
        return next(filter(None, map(text_of, titles)), "")[:_LONGEST_TITLE]

    @collection_paused()
    def text(self, metadata: dict[str, Any] | None, rejects: list[Reject]) -> str:
        root = views.without_scripts(self._root)
        etree.strip_elements(root, "title", with_tail=False)
        # lxml makes a new Python object in each pass for an element that nobody holds.
        _held = list(root.iter())
        remove(root, clutter_in(root))
        names = [self.title, *map(text_of, root.iter("h1"))]
        shown = text_of(root)
        body = self._markdown(root, rejects)
        if not metadata:
            return body
        lines = _Summary(self._root, shown, self.references, rejects).lines(metadata, names)
        return "\n".join([METADATA_HEADING, *lines, "", "---", "", body]) if lines else body

    def _markdown(self, root: Element, rejects: list[Reject]) -> str:
        seen: set[str] = set()
        images = root.iter("img")
        remove(root, [image for image in images if not self._shorten_image(image, seen)])
        for link in root.iter("a"):
            self._shorten_link(link)
        for moment in root.iter("time"):
            stamp = moment.get("datetime", "")
            if stamp and not re.search(r"\d{4}", text_of(moment)):
                moment.tail = storable(f" ({stamp}){moment.tail or ''}")
        views.name_icons(root)
        views.part_values(root)
        for element in root.iter(*_EMPHASIS):
            element.tag = "span"
        named = root.iterfind(".//*[@class]")
        for price in [element for element in named if is_named_former(element, self._language)]:
            price.set("style", "text-decoration: line-through")
        text = _LINE_END.sub("\n", views.convert_copy(root, "", rejects))
        return re.sub(r"\n{3,}", "\n\n", _EMPTY_LINE.sub("", text)).strip()

    def _shorten_image(self, image: Element, seen: set[str]) -> bool:
        """Give an image a reference or its words, and tell whether it is worth showing."""
        source, words = picture_of(image), storable(one_line(image.get("alt", "")))
        image.attrib.clear()
        if not source or (_ICON.search(source) and not words):
            image.tag, image.text = "span", f" {words} "
            return bool(words)
        # A gallery's pictures mostly share their words.
        image.attrib.update(
            {"src": self.references.to(source), "alt": "" if words in seen else words}
        )
        is_new = not seen.issuperset((words, source))
        seen.update((words, source))
        return is_new

    def _shorten_link(self, link: Element) -> None:
        target, words = link.get("href", ""), link.get("title") or link.get("aria-label") or ""
        is_empty = not text_of(link) and link.find(".//img") is None
        if words and (is_empty or (not len(link) and text_of(link).endswith(_ELLIPSES))):
            link.text = storable(words)
        link.attrib.clear()
        if _NO_TARGET.match(target):
            link.tag, link.tail = "span", storable(f" {link.tail or ''}")
        elif target.startswith(("mailto:", "tel:")):
            link.set("href", storable(target))
        else:
            link.set("href", self.references.to(target, with_id=True))


class References:
    """Short names for a page's link and image targets.

    >>> references = References(Origin(base_url="https://shop.example/"))
    >>> references.to("/p/90210", with_id=True), references.resolved("url:1")
    ('url:1#90210', 'https://shop.example/p/90210')
    """

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._numbers: dict[str, int] = {}
        self._targets: list[str] = []
        self._ids: set[str] = set()

    def to(self, link: str, *, with_id: bool = False) -> str:
        url = link.strip()
        with suppress(ValueError):
            url = self._origin.absolute(url)
        if url in self._numbers:
            return f"url:{self._numbers[url]}"
        self._targets.append(url)
        self._numbers[url] = len(self._targets)
        # An id that many links have is a session's, or has been shown.
        codes = _ID.findall(url.split("/", 3)[-1]) if with_id else []
        ids = [code for code in codes if code not in self._ids]
        self._ids.update(ids)
        return f"url:{len(self._targets)}" + (f"#{max(ids, key=len)}" if ids else "")

    def resolved(self, text: str) -> str:
        """Put the target in place of each reference in a model's value."""
        return _IN_A_VALUE.sub(self._target, text)

    def expanded(self, view: str) -> str:
        """Write every reference as the target of a Markdown link."""
        view = _IN_A_FACT.sub(lambda match: f"=[](<{self._target(match)}>)", view)
        return _IN_A_LINK.sub(lambda match: f"](<{self._target(match)}>)", view)

    def _target(self, match: re.Match[str]) -> str:
        number = int(match[match.lastindex or 0])
        is_known = 0 < number <= len(self._targets)
        return self._targets[number - 1] if is_known else match[0].strip("=]()")


class _Summary:
    """A page's metadata and embedded data in a few lines, without what its text says anyway."""

    def __init__(
        self, root: Element, shown: str, references: References, rejects: list[Reject]
    ) -> None:
        self._root, self._references, self._rejects = root, references, rejects
        self._shown, self._is_bare = shown, len(shown) < _BARE
        self._said: set[tuple[str, str]] = set()
        self._is_cut = self._has_subject = False

    def lines(self, metadata: dict[str, Any], names: Iterable[str]) -> list[str]:
        """``names`` are the page's own, by which its object in the embedded data is known."""
        lines = [
            *self._fitted(self._stated(metadata), _METADATA_ROOM),
            *self._fitted(self._embedded(names), _DATA_ROOM),
        ]
        # With neither text nor a subject, what did not fit may be records.
        if self._is_cut and self._is_bare and not self._has_subject:
            self._rejects.append(Reject("page", _TOO_MUCH))
        return lines

    @cached_property
    def _shown_letters(self) -> str:
        return letters_and_digits(self._shown)

    def _stated(self, metadata: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Yield the metadata's entities with their types, the likeliest subject first."""
        kinds = [
            kind for kind in metadata if kind != "opengraph" and not _NO_SUBJECTS.fullmatch(kind)
        ]
        # What has an offer or a headline is likelier the subject than a shop or a trail of links.
        kinds.sort(key=lambda kind: not metadata[kind][0].keys() & {"offers", "headline", "author"})
        yield from ((kind, metadata[kind][0]) for kind in kinds[:1])
        yield "OpenGraph", metadata["opengraph"] | {"url": None}
        metas = {tag.get("name", "").lower(): tag.get("content") for tag in self._root.iter("meta")}
        yield "Meta", {name: metas.get(name) for name in _METAS}
        yield from ((kind, metadata[kind][0]) for kind in kinds[1:])
        if self._is_bare:
            yield from ((kind, entity) for kind in kinds for entity in metadata[kind][1:])

    def _embedded(self, names: Iterable[str]) -> Iterator[tuple[str, Any]]:
        """Yield the embedded object that has the page's name, and on a bare page all the data."""
        blocks = list(framework_data(self._root))
        for script in self._root.iter("script"):
            if script.get("type") == "application/json" and "__" not in script.get("id", ""):
                blocks.append(script_data(script.text or ""))
        keys = set(filter(None, map(letters_and_digits, names)))
        named = (
            entry
            for entry in objects_in(blocks)
            for name in map(entry.get, ("name", "title", "headline"))
            if isinstance(name, str) and letters_and_digits(name) in keys
        )
        if own := max(named, key=len, default=None):
            self._has_subject = True
            yield "Data", own
        if self._is_bare:
            yield from (("Data", block) for block in blocks)

    def _fitted(self, entities: Iterable[tuple[str, Any]], room: int) -> Iterator[str]:
        """Yield a line for each entity while there is room, short and shallow facts first."""
        room = _ROOM_OF_A_BARE_PAGE if self._is_bare else room
        for kind, entity in entities:
            # A list's values are shown all or not at all, as some would pass for the whole list.
            groups, kept = defaultdict(list), []
            for place, (path, text) in enumerate(islice(self._facts(entity), _MOST_FACTS)):
                key = place if self._is_bare else _PLACE_IN_A_LIST.sub("", path)
                groups[key].append((place, path, text))
            for group in sorted(groups.values(), key=lambda facts: self._rank(*facts[0][1:])):
                cost = sum(
                    len(f"{path}={'url:00' if _ADDRESS.fullmatch(text) else text}; ")
                    for _, path, text in group
                )
                self._is_cut |= cost > room
                if cost <= room:
                    room -= cost
                    kept += group
            if kept:
                yield f"{kind}: " + "; ".join(self._written(*fact[1:]) for fact in sorted(kept))

    def _rank(self, path: str, text: str) -> tuple[bool, int]:
        is_long = len(text) > _LONG_TEXT and not _ADDRESS.fullmatch(text)
        return (False, 0) if self._is_bare else (is_long, path.count("."))

    def _written(self, path: str, text: str) -> str:
        return f"{path}={self._references.to(text) if _ADDRESS.fullmatch(text) else text}"

    def _facts(
        self, value: Any, path: str = "", above: tuple[int, ...] = ()
    ) -> Iterator[tuple[str, str]]:
        """Yield the path and the text of each plain value that is new."""
        deepest = _DEEPEST * 2 if self._is_bare else _DEEPEST
        if value is None or id(value) in above or len(above) > deepest or _NO_FACTS.search(path):
            return
        if isinstance(value, dict | list):
            entries = value if self._is_bare or len(value) <= _LONGEST_LIST else ()
            is_lone = isinstance(value, list) and len(value) == 1
            for key, entry in value.items() if isinstance(value, dict) else enumerate(entries, 1):
                inner = path if is_lone else f"{path}.{key}".lstrip(".")
                yield from self._facts(entry, inner, (*above, id(value)))
        elif text := one_line(_TAG.sub(" ", _VOCABULARY.sub("", str(value)))):
            is_long = len(text) > _LONG_TEXT
            # An entity inside another is listed under its own type too.
            fact = ("" if is_long else path.rpartition(".")[2], text)
            is_repeat = fact in self._said and (is_long or "." not in path)
            self._said.add(fact)
            if not is_repeat and not (is_long and letters_and_digits(text) in self._shown_letters):
                yield path, text
