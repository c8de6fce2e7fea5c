"""The readers of the fields that most kinds of page have. Dates, people and money have modules."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from scrapy_extract.builtin import stated, weights
from scrapy_extract.builtin.beside import LABEL_MARKS, beside_label
from scrapy_extract.builtin.ranking import Candidate, Choice, Ranker, Verdict
from scrapy_extract.builtin.region import Field, Region, Usual
from scrapy_extract.builtin.titles import is_alike
from scrapy_extract.page.classes import class_words, names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.pictures import is_logo, picture_of
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.page.views import to_text
from scrapy_extract.page.views.clutter import is_trail
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.addresses import page_address, without_tracking
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.matching import letters_and_digits

_LABELLED = re.compile(
    r"([^\W\d][^\d:：#]{1,30}?(?:-?1[03])?) ?(?:[:：#№]+|\.(?= )|(?= \d)) ?#?(.*)"
)
_LABEL_TAGS = frozenset("th td dt b strong label span div".split())
_LONGEST_LINE, _LONGEST_VALUE = 90, 50
_SHORTEST_DESCRIPTION = 30
_HEAD_DESCRIPTIONS = ("og:description", "description")
_SHARED_IMAGES = ("og:image", "og:image:url", "og:image:secure_url")
_GALLERY_WORDS = frozenset({"gallery", "zoom", "photo", "image", "media", "picture"})
_CONTROL = re.compile(r"(?<![a-z])(?:btn|button|icon)(?![a-z])")
_GALLERY_LEVELS = 3
#: A part of a path with a number or several words, other than a language tag.
_SLUG = re.compile(r"\d|\w{3}[-_]|[-_]\w{3}")
_SIZE = re.compile(r"[?&](?:width|height|w|h)=\d+|[_-]\d+x\d*(?=\.\w+(?:\?|$))")


@dataclass(frozen=True)
class Computed(Field):
    """A value that a function of the region returns."""

    function: Callable[[Any], Any]
    is_list: bool = False

    def read(self, region: Region) -> Verdict[Any]:
        return Verdict.of(self.function(region))


class Url(Field):
    def read(self, region: Region) -> Verdict[str]:
        return Verdict.of(region.page.url or None)


class CanonicalUrl(Field):
    """The address that the site gives for this very page, or else the page's own."""

    def read(self, region: Region) -> Verdict[str]:
        layout = region.layout
        url = next((url for url in layout.stated_urls if not self._is_wider(region, url)), None)
        return Verdict.of(without_tracking(url or region.page.url) or None)

    def _is_wider(self, region: Region, url: str) -> bool:
        """Tell whether an address is that of a home page, a section or a bare script."""
        own, stated = page_address(without_tracking(region.page.url)), page_address(url)
        if stated[:3] == own[:3]:
            return False
        # With no query, its last part must name something: "/en/" and "/product" do not.
        last = stated.path.rpartition("/")[2].partition(".")[0].casefold()
        is_named = _SLUG.search(last) or last in re.findall(r"\w+", region.title.casefold())
        if not stated.query and not is_named:
            return True
        # A menu or a breadcrumb calls another page by another name.
        layout = region.layout
        return any(
            (Flags.NAVIGATION & layout.flags(link) or any(map(is_trail, link.iterancestors())))
            and not is_alike(text_of(link), region.title)
            for link in layout.root.iter("a")
            if page_address(layout.absolute(link.get("href"))) == stated
        )


class Title(Field):
    """The subject's name or headline, as the page shows it."""

    is_title = True

    def read(self, region: Region) -> Verdict[str]:
        return Verdict.of(region.title or None, region.heading)

    def overlap(self, one: str, other: str) -> bool:
        return is_alike(one, other)

    def better(
        self, region: Region, own: Choice[str], known: Choice[str], usual: Usual
    ) -> Choice[str] | None:
        """The one holds that the window's title has."""
        window = letters_and_digits(region.layout.root.findtext("head/title") or "")
        found = [it for it in (own, known) if letters_and_digits(it.value) in window]
        return found[0] if found else super().better(region, own, known, usual)


@dataclass(frozen=True)
class Metadata(Field):
    """The first value that the metadata states, whatever the page shows."""

    #: Properties of the subject's entities. A dot reaches into an object.
    stated: tuple[str, ...]
    #: The names of ``<meta>`` tags.
    metas: tuple[str, ...] = ()
    #: Takes what is written and the page's language, and returns the value or None.
    convert: Callable[[Any, str | None], Any] = lambda written, _: stated.prose(written)

    def read(self, region: Region) -> Verdict[Any]:
        written = chain(
            *(stated.values(statement.entity, *self.stated) for statement in region.statements),
            map(region.layout.meta, self.metas),
        )
        values = (self.convert(entry, region.language) for entry in written)
        return Verdict.of(next((value for value in values if value is not None), None))


@dataclass(frozen=True)
class Text(Field):
    """A short text that the metadata states, a label introduces, or a class names."""

    #: The words that its label or its class may have.
    labels: Concept
    stated: tuple[str, ...] = ()

    def read(self, region: Region) -> Verdict[str]:
        found = (
            Candidate(value, candidate.evidence, candidate.element)
            for candidate in self.candidates(region)
            if (value := self.cleaned(candidate))
        )
        return Ranker(weights.TEXT, self.key, self.overlap).choose(found)

    def candidates(self, region: Region) -> Iterator[Candidate[str]]:
        yield from self.stated_candidates(region)
        for value, position, sign in chain(self._labelled(region), self._named(region)):
            element = region.layout.nodes[position].parent
            if stated.text(value) and not region.is_foreign(element):
                yield Candidate(value, region.place(element, position) | {sign: 1}, element)

    def stated_candidates(self, region: Region) -> Iterator[Candidate[str]]:
        for statement in region.statements:
            if value := stated.text(stated.values(statement.entity, *self.stated)):
                yield Candidate(value, {statement.source: 1})

    def cleaned(self, candidate: Candidate[str]) -> str | None:
        """Return a candidate's value as it is delivered, or None if it cannot be the field."""
        text = candidate.value
        return text if len(text) <= _LONGEST_VALUE and not re.match(r"\w+://", text) else None

    def choice_at(self, region: Region, usual: Usual) -> Choice[str] | None:
        text = stated.text(usual.value)
        value = self.cleaned(Candidate(text, {}, usual.element)) if text else None
        return Verdict.of(value, usual.element).best

    def key(self, value: str) -> Hashable:
        return letters_and_digits(value)

    def overlap(self, one: str, other: str) -> bool:
        """Tell whether two values say the same, as "Acme" and "Acme Ltd" do."""
        short, long = sorted(map(letters_and_digits, (one, other)), key=len)
        return short in long

    def _labelled(self, region: Region) -> Iterator[tuple[str, int, str]]:
        nodes = region.layout.nodes
        # A table of details may stand far below the title.
        for position, (_, _, text) in enumerate(nodes[region.start :], region.start):
            if len(text) > _LONGEST_LINE or not says(self.labels, text, region.language):
                continue
            label, rest = match.groups() if (match := _LABELLED.fullmatch(text)) else (text, "")
            # "ISBN-13" is a label too.
            if is_just(self.labels, label.rstrip("-013"), region.language):
                is_marked = bool(match) or _may_hold_a_label(nodes[position].parent)
                if shown := beside_label(region.layout, position, rest, is_marked=is_marked):
                    # What follows in another tag is mostly a remark or a link.
                    line, first = shown.lines[0], rest or nodes[shown.position].text
                    first = first.strip(LABEL_MARKS)
                    yield first if first and line.startswith(first) else line, position, "labelled"

    def _named(self, region: Region) -> Iterator[tuple[str, int, str]]:
        for position, (element, _, text) in region.texts(_LONGEST_VALUE):
            is_named = ":" not in text and says(self.labels, names_of(element), region.language)
            if is_named and not says(self.labels, text, region.language):
                yield text, position, "called_so"


class Description(Field):
    """The subject's description in its metadata, or else in a box that is called one."""

    def read(self, region: Region) -> Verdict[str]:
        own = (stated.prose(statement.entity.get("description")) for statement in region.statements)
        longest = max(filter(None, own), key=len, default=None)
        return Verdict.of(longest or self._shown(region) or self._in_head(region))

    def _shown(self, region: Region) -> str | None:
        layout, heading = region.layout, region.heading
        for box in layout.root.iter("div", "section", "p"):
            if layout.index.size(box) < _SHORTEST_DESCRIPTION:
                continue
            if "descri" in names_of(box).lower() and layout.position(box) >= region.start:
                holds_more = heading is not None and layout.holds(box, heading)
                if not holds_more and _is_own(region, box):
                    return to_text(box)
        return None

    def _in_head(self, region: Region) -> str | None:
        """Return the head's description if it fits. Many sites have one for all their pages."""
        text = stated.prose(list(map(region.layout.meta, _HEAD_DESCRIPTIONS)))
        return text if text and self._is_about_the_subject(region, text) else None

    def _is_about_the_subject(self, region: Region, text: str) -> bool:
        return region.title.casefold() in text.casefold() or self._is_shown(region, text)

    def _is_shown(self, region: Region, text: str) -> bool:
        near = region.layout.nodes[region.start : region.end]
        return any(text[:_SHORTEST_DESCRIPTION] in node.text for node in near)


class Image(Field):
    """The address of the subject's main picture."""

    def read(self, region: Region) -> Verdict[str]:
        layout = region.layout
        own = (url for entity in region.entities for url in stated.addresses(entity.get("image")))
        shown = (
            image for image in _images_in(region) if not region.flags(image) & Flags.NOT_CONTENT
        )
        links = chain(
            _shared_images(region), own, [layout.meta("twitter:image")], map(picture_of, shown)
        )
        urls = map(layout.absolute, links)
        return Verdict.of(next((url for url in urls if url and not is_logo(url)), None))


class Gallery(Field):
    """The addresses of all the subject's pictures, the main one first."""

    is_list = True

    def read(self, region: Region) -> Verdict[list[str]]:
        own = (self._stated(statement.entity) for statement in region.statements)
        links = max(own, key=len, default=[]) or self._shared_or_shown(region)
        # One picture often comes in several sizes, the largest last.
        urls = filter(None, map(region.layout.absolute, links))
        return Verdict.of(list({_SIZE.sub("", url): url for url in urls}.values()))

    def _stated(self, entity: stated.Entity) -> list[str]:
        images = stated.values(entity, "image", "hasVariant.image")
        return [url for image in images for url in stated.addresses(image)]

    def _shared_or_shown(self, region: Region) -> list[str]:
        """List the pictures for sharing, unless the page shows others that have its title."""
        named: list[Element] = []
        placed: list[Element] = []
        for image in _images_in(region):
            words = class_words(image, _GALLERY_LEVELS)
            is_named = bool((alt := image.get("alt")) and is_alike(alt, region.title))
            is_placed = "product" in words and not _GALLERY_WORDS.isdisjoint(words)
            is_placed &= not _CONTROL.search(image.get("class", ""))
            if (is_named or is_placed) and _is_own(region, image):
                (named if is_named else placed).append(image)
        shown = list(filter(None, map(picture_of, [*named, *placed])))
        shared = _shared_images(region)
        stem = shared[0].rpartition("/")[2].partition(".")[0] if shared else ""
        return shared if shared and (not named or any(stem in url for url in shown)) else shown


def _may_hold_a_label(element: Element) -> bool:
    is_linked = next(element.iterancestors("a"), None) is not None
    return element.tag in _LABEL_TAGS and not is_linked and not is_in_sentence(element)


def _shared_images(region: Region) -> list[str]:
    urls: list[str] = next(filter(None, map(region.layout.metas.get, _SHARED_IMAGES)), [])
    return [url for url in urls if not is_logo(url)]


def _images_in(region: Region) -> Iterator[Element]:
    images = region.layout.root.iter("img")
    return (own for own in images if region.start <= region.layout.position(own) <= region.end)


def _is_own(region: Region, element: Element) -> bool:
    return not region.flags(element) & Flags.ASIDE and not region.is_foreign(element)
