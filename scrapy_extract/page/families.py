"""Families of like elements, and which of their members begin a row.

A family's members are built alike, and their parents are of one family too. So the families form
a tree, in which all the cards of a grid are one node, and all their titles another.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice
from operator import eq
from statistics import fmean
from typing import TypeVar

from lxml import etree

from scrapy_extract.page.classes import stable_classes
from scrapy_extract.page.flags import Flags, is_navigation
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import similarity
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.types import is_unfilled

SAMPLE_SIZE = 16
#: The shares that count as few, and as most.
FEW, MOST = 0.25, 0.8
#: The similarity from which two boxes are built alike, and from which they are one family.
ALIKE, _RELATED = 0.45, 0.6
_FAMILIES_COMPARED, _ELEMENTS_COMPARED = 12, 40
#: The numbers of like elements that may make up one row.
_PERIODS = (2, 3)

#: The names of the elements that a box begins with, its own among them.
Build = frozenset[str]

_T = TypeVar("_T")


class Family:
    def __init__(self, members: list[Element], parent: "Family | None") -> None:
        #: In the page's order.
        self.members = members
        self.parent = parent


class Families:
    """A page's families. Get it with ``page.shared(Families)``. Each is found when it is needed."""

    def __init__(self, page: Page) -> None:
        self.index = page.index
        self.root = Family([page.root], None)
        self._children: dict[Family, list[Family]] = {}
        self._of_member = {page.root: self.root}
        self._builds: dict[Element, Build] = {}

    def of(self, element: Element) -> Family | None:
        """Return an element's family. An HTML element without text has none."""
        if element not in self._of_member:
            for ancestor in reversed(list(element.iterancestors())):
                if family := self._of_member.get(ancestor):
                    self.children(family)
        return self._of_member.get(element)

    def children(self, family: Family) -> list[Family]:
        if family not in self._children:
            self._children[family] = [Family(own, family) for own in self._sorted_out(family)]
            for child in self._children[family]:
                self._of_member.update(dict.fromkeys(child.members, child))
        return self._children[family]

    def siblings(self, family: Family) -> list[Family]:
        return self.children(family.parent) if family.parent else []

    def _sorted_out(self, family: Family) -> list[list[Element]]:
        """Group the members' children by name, and then join the groups that are built alike."""
        extents, is_xml = self.index.extents, self.index.tree.is_xml
        by_name: dict[object, list[Element]] = defaultdict(list)
        for parent in family.members:
            for child in parent.iterchildren(etree.Element):
                start, end = extents[child]
                # An XML record may have all its values in attributes.
                if start < end or is_xml:
                    # The class of a table's row mostly gives its colour.
                    name = len(child.findall("td")) if child.tag == "tr" else name_of(child)
                    by_name[name].append(child)
        joined: list[list[Element]] = []
        for group in sorted(by_name.values(), key=len, reverse=True):
            for other in joined[:_FAMILIES_COMPARED]:
                if self._are_related(other[0], group[0]):
                    other += group
                    break
            else:
                joined.append(group)
        return [sorted(members, key=extents.__getitem__) for members in joined]

    def _are_related(self, one: Element, other: Element) -> bool:
        """Tell whether two names mean one thing, as for a plain, a featured and a sold-out card."""
        if not len(one) or not len(other):
            return False
        shares_class = not set(one.get("class", "").split()).isdisjoint(
            other.get("class", "").split()
        )
        if one.tag != other.tag and not shares_class:
            return False
        inner = self._inner_build(one)
        is_telling = len(inner) > 2 or one.tag in ("tr", "li") or shares_class
        return is_telling and similarity(inner, self._inner_build(other)) >= _RELATED

    def build(self, box: Element) -> Build:
        if box not in self._builds:
            inner = islice(box.iter(etree.Element), _ELEMENTS_COMPARED)
            self._builds[box] = frozenset([_name(str(it.tag), it.get("class")) for it in inner])
        return self._builds[box]

    def _inner_build(self, box: Element) -> Build:
        return self.build(box) - {name_of(box)}

    def usual_build(self, members: Sequence[Element]) -> Build:
        """Return the names that most of these elements have in their builds."""
        sample = sample_of(members)
        counts = Counter(name for member in sample for name in self.build(member))
        return frozenset(name for name, count in counts.items() if count * 2 > len(sample))

    def flags(self, member: Element) -> Flags:
        """Classify the list that an element is a row of.

        The row's own name, such as "suggested answer", does not count. Nor does hiding it, as rows
        beyond the first few often wait for a click on "Show more".
        """
        parent = member.getparent()
        flags = Flags.NONE if parent is None else self.index.flags(parent)
        if Flags.COMMENTS in flags:
            flags ^= Flags.COMMENTS
        if is_navigation(member):
            flags |= self.index.flags(member) & Flags.NAVIGATION
        return flags

    def openers(self, members: list[Element], known: Collection[Element]) -> list[Element]:
        """Leave out recommendations, copies and the later parts of a row, but none of ``known``."""
        unwanted = Flags.ASIDE
        for element in known:
            unwanted &= ~self.flags(element)
        plain = [member for member in members if not self.flags(member) & unwanted]
        single = self._without_hidden_copies(plain or members)
        turns = _first_of_each_turn(single, known)
        # Cards with a link and cards with none may take turns too.
        if len(turns) < len(single):
            other = next(member for member in single if _shape(member) != _shape(turns[0]))
            ours, theirs = self._inner_build(turns[0]), self._inner_build(other)
            if similarity(ours - {"td"}, theirs - {"td"}) > ALIKE:
                turns = single
        kept = {*(_in_step_with(known, turns) if len(known) > 1 else turns), *known}
        return [member for member in members if member in kept]

    def _without_hidden_copies(self, members: list[Element]) -> list[Element]:
        """Drop the hidden members that repeat a shown one, or are a script's template of a row."""
        hidden = {it for it in members if self.index.hides(it) or self.flags(it) & Flags.UNSEEN}
        if not hidden:
            return members
        shown = {text_of(member) for member in members if member not in hidden}

        def is_real(member: Element) -> bool:
            text, classes = text_of(member), member.get("class", "")
            is_placeholder = says(Concept.PLACEHOLDER, classes, self.index.origin.language)
            return text not in shown and not is_placeholder and not is_unfilled(text)

        return [member for member in members if member not in hidden or is_real(member)] or members


def _first_of_each_turn(members: list[Element], known: Collection[Element]) -> list[Element]:
    """Where like tags take turns, as in title, text, title, text, keep one of each turn."""
    sample = members[: 2 * SAMPLE_SIZE]
    shapes = list(map(_shape, sample))

    def likeness(step: int) -> float:
        return fmean(list(map(eq, shapes, shapes[step:])))

    periods = [period for period in _PERIODS if len(sample) >= 3 * period]
    if periods and likeness(1) < 1 / 2 and max(map(likeness, periods)) > MOST:
        first = _shape(next(iter(known))) if known else max(shapes)
        return [member for member in members if _shape(member) == first] or members
    return members


def _shape(element: Element) -> tuple[bool, bool]:
    """Tell whether an element has a link, and whether it has any tag inside it."""
    return next(element.iter("a"), None) is not None, len(element) > 0


def _in_step_with(known: Collection[Element], members: list[Element]) -> list[Element]:
    """Keep every nth member, if the known ones are among those and the others differ."""
    places = [place for place, member in enumerate(members) if member in known]
    for period in _PERIODS:
        if len({place % period for place in places}) == 1:
            later = members[places[0] % period :]
            forms = [(len(it), any(map(str.isdigit, text_of(it)))) for it in later[:SAMPLE_SIZE]]
            others = {form for place, form in enumerate(forms) if place % period}
            if fmean([form not in others for form in forms[::period]]) > 1 / 2:
                return later[::period]
    return members


def name_of(element: Element) -> str:
    """Return an element's tag and its first lasting class, as in "div.card"."""
    return _name(str(element.tag), element.get("class"))


@lru_cache(maxsize=8192)
def _name(tag: str, classes: str | None) -> str:
    return tag if tag == "tr" else ".".join([tag, *stable_classes(classes)[:1]])


def sample_of(entries: Sequence[_T]) -> Sequence[_T]:
    """Take two runs of neighbours. Every nth entry might always be the same part of a record."""
    if len(entries) <= SAMPLE_SIZE:
        return entries
    half, middle = SAMPLE_SIZE // 2, len(entries) // 2
    return [*entries[:half], *entries[middle : middle + half]]
