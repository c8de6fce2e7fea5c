"""What a page shows about its subject: each value, with the words or the class that name it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice

from scrapy_extract.builtin.beside import (
    COLON,
    LABEL_MARKS,
    MAP,
    Shown,
    after_icon,
    beside_label,
    ends_label,
    is_marked_as_label,
    shown_in,
)
from scrapy_extract.builtin.names import LOOSE, Name
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things.word_index import WordIndex
from scrapy_extract.page.classes import NAMED_BY, is_generated, names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import SUBHEADINGS
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import Concept, is_just, spaced_words

_LONGEST_LABEL, _LONGEST_LINE, _LONGEST_LABELLED = 45, 90, 400
#: The boxes around a text whose classes may name it, and the last words of a class that may.
_LEVELS, _CLASS_WORDS = 4, 3
_WORDS_UP_TO_BY = 3
#: The texts within which a list may go on under another label.
_LONGEST_LIST = 100
#: Shorter classes, such as "ba", give a style.
_SHORTEST_CLASS = 3
#: The texts after the title among which a value needs no label.
_BESIDE_THE_TITLE = 12
#: What parts two facts in one text: a mark, or the end of a figure before the next label.
_CLAUSES = re.compile(r" [|•·] |; |(?<=[\d,]) (?=[A-Z][^\d:]{1,25}: )")
_UP_TO_A_FIGURE = re.compile(r"([^\W\d][^\d,;]{2,30}?) (\W{0,3}\d.*)")
_OPENS_WITH_A_FIGURE = re.compile(r"\W*\d")
#: A label after its value, as in "Ann Lee (Author)".
_ROLE = re.compile(r"\(([^\W\d]+)\),?")
#: The folder of a link, which says what it leads to: "/genre/crime".
_FOLDER = re.compile(r"/([a-z_-]+)/[^/?#]+/?(?:[?#]|$)")
_COUNT = re.compile(
    r"(?<![\w.,/–-])(\d[\d.,½]*\+?(?: ?[-–] ?\d+)?)[ -]?([^\W\d_]+)((?: [^\W\d_]+){0,2})"
)
_CONTROLS = frozenset("button option select textarea title".split())
#: What an element is by its tag or by where it leads.
_LINK = re.compile(f"^(?P<phone>tel:)|^(?P<email>mailto:)|(?P<address>{MAP.pattern})")
_NAMED_BY = (*NAMED_BY, "data-qa", "data-ui", "data-test", "data-cy", "data-automation")
#: A font of icons has its name in two classes, as in "mdi mdi-bed".
_ICON = re.compile(r"(?i)ico|glyph|sprite|\bfa\b|\b(\w{1,20})\w? \1-")
_TAGS = {"address": "address", "time": "date"}


@dataclass(frozen=True)
class Fact:
    """A value, and the words that say what it is."""

    label: str
    #: How the two belong together, as a name in ``weights.FACT``.
    tie: str
    value: Shown


#: A label, its tie, and the reader of its value.
_Found = tuple[str, str, Callable[[], Shown | None]]
#: A box, or the position of a text that follows a tag.
_Place = Element | int


class Facts:
    """A page's labels and classes. Get it with ``region.shared(Facts)``.

    Few texts have a word of any field, so only those are searched for labels.
    """

    def __init__(self, region: Region) -> None:
        self._region, self._layout = region, region.layout
        nodes = self._layout.nodes
        self._texts = WordIndex(text if _may_hold_a_label(text) else "" for _, _, text in nodes)
        self._places = list(self._places_near_the_title())
        names = (" ".join([label for label, _ in self._names(own)]) for own in self._places)
        self._markup = WordIndex(names)
        self._in_texts: dict[int, list[_Found]] = {}
        self._in_markup: dict[int, list[_Found]] = {}
        self._facts: dict[_Found, Fact | None] = {}

    def named(self, name: Name) -> Iterator[Fact]:
        """Yield the facts whose label or class may stand for a field."""
        language, nodes = self._region.language, self._layout.nodes
        positions = self._texts.having(words := name.words(language))
        found = [own for position in positions for own in self._labels_in(position)]
        # A link called "Apply" leads there, but one called "Brands" to no brand.
        by_links = name.like == "website" or (name.like == "link" and not name.topic)
        for holder, _, text in (nodes[position] for position in positions if by_links):
            if holder.tag == "a" and name.fit(text, language) > LOOSE:
                found.append((text, "linked", partial(shown_in, self._layout, holder)))
        found += (own for number in self._markup.having(words) for own in self._classes(number))
        fitting = {label for label in {own[0] for own in found} if name.fit(label, language)}
        return filter(None, (self._fact(own) for own in found if own[0] in fitting))

    def labelled(self) -> Iterator[Fact]:
        """Yield every fact that has a label for a reader to see."""
        found = (own for at in range(len(self._layout.nodes)) for own in self._labels_in(at))
        return filter(None, (self._fact(own) for own in found if own[1] == "labelled"))

    def with_its_groups(self, fact: Fact) -> Fact:
        """Add to a list the groups that go on with it, under labels such as "For the sauce:"."""
        value, nodes = fact.value, self._layout.nodes
        for position in range(value.position + 1, min(value.position + _LONGEST_LIST, len(nodes))):
            holder, _, text = nodes[position]
            if holder.tag not in SUBHEADINGS and not ends_label(text):
                continue
            group = beside_label(self._layout, position, "", is_marked=True)
            is_a_part = is_just(Concept.OF, text.partition(" ")[0], self._region.language)
            # "For best results:" has a sentence.
            if not (is_a_part and group) or any(own.endswith(".") for own in group.lines):
                break
            if group.lines[0] not in fact.value.lines:
                lines, boxes = value.lines + group.lines, value.boxes + group.boxes
                value = value._replace(lines=lines, boxes=boxes)
        return replace(fact, value=value)

    def labels_at(self, position: int) -> list[str]:
        """List the labels, other than the title, whose value opens with the text at a position."""
        near = range(max(position - 2, 0), min(position + 1, len(self._layout.nodes)))
        found = (own for at in near for own in self._labels_in(at))
        return [
            fact.label
            for fact in filter(None, map(self._fact, found))
            if fact.value.position == position and fact.label not in self._region.title
            if fact.tie == "labelled" or not fact.value.is_a_part
        ]

    @cached_property
    def unlabelled(self) -> list[Fact]:
        """The title and the short texts after it. Ask ``is_free`` before taking one."""
        layout, heading = self._layout, self._region.heading
        if heading is None:
            return []
        first, end = layout.position(heading), layout.index.extents[heading][1]
        return [
            Fact("", "unlabelled", Shown((text.strip(LABEL_MARKS),), element, position))
            for position, (element, _, text) in enumerate(
                layout.nodes[first : end + _BESIDE_THE_TITLE], first
            )
            if len(text) <= _LONGEST_LINE and text.strip(LABEL_MARKS)
            if not COLON.search(text)
        ]

    def is_free(self, position: int) -> bool:
        """Tell whether a text is about the page's subject, and has no label."""
        return self._is_own(self._layout.nodes[position].parent) and not self.labels_at(position)

    def _fact(self, found: _Found) -> Fact | None:
        if found not in self._facts:
            label, tie, read = found
            value = read()
            is_own = value and value.element is not None and self._is_own(value.element, label)
            self._facts[found] = Fact(label, tie, value) if value and is_own else None
        return self._facts[found]

    def _is_own(self, element: Element, label: str = "") -> bool:
        region, layout = self._region, self._layout
        is_ruled_out = region.flags(element) & (Flags.COMMENTS | Flags.STRUCK | Flags.RECOMMENDED)
        if is_ruled_out or element.tag == "option":
            return False
        if not region.is_foreign(element):
            return True
        # Lines such as "Director: Ann Lee" lead to other pages too, but no card opens with a label.
        card = layout.card(element)
        assert card is not None
        start = layout.position(card)
        if label and start and (before := layout.nodes[start - 1]).text.startswith(label):
            # What looks like a card is then the value's own cell.
            return not region.is_foreign(before.parent)
        holder, _, first = layout.nodes[start]
        is_linked = any(box.tag == "a" for box in up_to(holder, card))
        return not is_linked and bool(COLON.search(first) or first == label)

    def _labels_in(self, position: int) -> list[_Found]:
        if position not in self._in_texts:
            self._in_texts[position] = list(self._labels(position))
        return self._in_texts[position]

    def _labels(self, position: int) -> Iterator[_Found]:
        """Yield the labels in one text. A table of details may stand far from the title."""
        region, (element, _, text) = self._region, self._layout.nodes[position]
        if len(text) > _LONGEST_LABELLED or element.tag in _CONTROLS:
            return
        clauses = _CLAUSES.split(text)
        for clause in clauses:
            label, *rest = COLON.split(clause, maxsplit=1)
            if rest and len(label) <= _LONGEST_LABEL:
                is_last = clause is clauses[-1]
                yield label, "labelled", self._beside(position, rest[0], runs_on=is_last)
            elif len(clause) <= _LONGEST_LINE and region.start <= position < region.end:
                for label, tie, value in _run_together(clause, region.language):
                    yield label, tie, partial(Shown, (value,), element, position, is_a_part=True)
        if len(text) <= _LONGEST_LABEL and not COLON.search(text):
            if is_marked_as_label(self._layout, position):
                yield text, "labelled", self._beside(position)
            elif (role := _ROLE.fullmatch(text)) and position:
                holder, _, name = self._layout.nodes[position - 1]
                yield role[1], "bare_label", partial(Shown, (name,), holder, position - 1)
            elif element.tag != "a" and not _OPENS_WITH_A_FIGURE.match(text):
                yield text, "bare_label", self._beside(position, is_marked=False)

    def _beside(
        self, position: int, rest: str = "", *, runs_on: bool = True, is_marked: bool = True
    ) -> Callable[[], Shown | None]:
        if not runs_on:
            element = self._layout.nodes[position].parent
            return partial(Shown, (rest.strip(LABEL_MARKS),), element, position, is_a_part=True)
        return partial(beside_label, self._layout, position, rest, is_marked=is_marked)

    def _places_near_the_title(self) -> Iterator[_Place]:
        layout, region, seen = self._layout, self._region, set[Element]()
        near = enumerate(layout.nodes[region.start : region.end], region.start)
        for position, (element, after, _) in near:
            for box in islice(up_to(element, None), _LEVELS):
                if box in seen:
                    break
                seen.add(box)
                yield box
            if after is not None:
                yield position

    def _classes(self, number: int) -> list[_Found]:
        if number not in self._in_markup:
            place = self._places[number]
            if isinstance(place, int):
                read = partial(after_icon, self._layout, place)
            else:
                read = partial(shown_in, self._layout, place)
            self._in_markup[number] = [(label, tie, read) for label, tie in self._names(place)]
        return self._in_markup[number]

    def _names(self, box: _Place) -> list[tuple[str, str]]:
        """List what a place's classes, its tag, its link and the picture before it call it."""
        if isinstance(box, int):
            return self._icon(self._layout.nodes[box].after)
        found = [(label, "called_so") for label in _class_labels(names_of(box, _NAMED_BY))]
        if (tag := box.tag) in _TAGS:
            found.append((_TAGS[str(tag)], "called_so"))
        elif tag == "a":
            if link := _LINK.search(href := box.get("href", "")):
                found.append((str(link.lastgroup), "linked"))
            elif folder := _FOLDER.search(href):
                found.append((folder[1], "called_so"))
        return found + self._icon(box.getprevious())

    def _icon(self, element: Element | None) -> list[tuple[str, str]]:
        """List what an element is called, if it has no text and may be a picture."""
        if element is None or element.tag not in ("i", "svg", "img", "span"):
            return []
        first, end = self._layout.index.extents[element]
        if first < end:
            return []
        # An empty span that is called "brand" is a value that the page lacks.
        is_a_picture = element.tag != "span" or len(element) or _ICON.search(names_of(element))
        if not (is_a_picture or element.get("aria-label") or element.get("title")):
            return []
        spoken = filter(None, map(element.get, ("aria-label", "title", "alt")))
        return [(label, "after_an_icon") for label in (*spoken, *_class_labels(names_of(element)))]


def _may_hold_a_label(text: str) -> bool:
    if len(text) > _LONGEST_LABELLED:
        return False
    return len(text) <= _LONGEST_LINE or bool(COLON.search(text) or _CLAUSES.search(text))


def _run_together(text: str, language: str | None) -> Iterator[tuple[str, str, str]]:
    """Yield the label and the value of "Serves 4", of "3 beds" and of "Directed by Ann Lee"."""
    if match := _UP_TO_A_FIGURE.fullmatch(text):
        yield match[1], "bare_label", match[2]
    for number, word, more in _COUNT.findall(text):
        yield from ((label, "counted", number) for label in dict.fromkeys((word, word + more)))
    words = text.split()
    for end in range(1, min(len(words), _WORDS_UP_TO_BY + 1)):
        if words[end][0].isupper() and is_just(Concept.AUTHOR, words[end - 1], language):
            yield " ".join(words[:end]), "bare_label", " ".join(words[end:])


@lru_cache(maxsize=8192)
def _class_labels(names: str) -> list[str]:
    """List the endings of an element's classes: "tribe-event-cost" may be an "event cost"."""
    found = []
    # Drupal puts this before the name of each field.
    for token in names.replace("field--name-", "").split():
        parts = [part for part in token.split("__") if not is_generated(part)]
        words = spaced_words(" ".join(parts).partition("--")[0]).split()
        found += [" ".join(words[-count:]) for count in range(2, _CLASS_WORDS + 1)]
        found += parts[1:][-1:]
    return [label for label in dict.fromkeys(found) if len(label) >= _SHORTEST_CLASS]
