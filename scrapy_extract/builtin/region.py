"""The part of a page that presents its one subject, and the metadata about that subject."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.offers import MARKUP, Offer, Statement, offers_of
from scrapy_extract.builtin.ranking import Choice, Verdict
from scrapy_extract.builtin.stated import Entity
from scrapy_extract.builtin.titles import is_alike, title_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import TextNode
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import Element

#: The texts before and after the title that are searched, and the distance that halves nearness.
_BEFORE, _AFTER, _NEAR = 40, 500, 25
#: What stands above the title is seldom about the subject, so it counts as this much farther.
_ABOVE = 3
#: The entities that may be a subject's variants, with nothing but a like name to show it.
_MOST_ALIKE = 12

_T = TypeVar("_T")


class Usual(NamedTuple):
    """What stands on a page where the site's other pages have a field."""

    value: Any
    element: Element
    #: Whether all around it is as on those pages. Otherwise it can only cast doubt.
    is_sure: bool
    #: Tells whether an element stands where those pages have no sum below their price.
    is_new: Callable[[Element], bool]


class Field(ABC):
    """Reads one field of a kind of page."""

    #: Whether the value is a list, which is empty where nothing is found.
    is_list = False
    #: Whether it is the title, around which the other fields are looked for.
    is_title = False

    @abstractmethod
    def read(self, region: "Region") -> Verdict[Any]: ...

    def overlap(self, one: Any, other: Any) -> bool:
        """Tell whether two values say the same."""
        return bool(one == other)

    def choice_at(self, region: "Region", usual: Usual) -> Choice[Any] | None:
        """Take what stands in the usual place, unless the page shows it to be something else."""
        return Verdict.of(usual.value, usual.element).best

    def better(
        self, region: "Region", own: Choice[Any], known: Choice[Any], usual: Usual
    ) -> Choice[Any] | None:
        """Pick the page's own choice or the one in the usual place, if other evidence decides."""
        is_stated = own.element is None
        return own if is_stated or not usual.is_sure else None

    def reconciled(self, region: "Region", own: Verdict[Any], usual: Usual) -> Verdict[Any]:
        """Join what the page alone says with what stands in the field's usual place."""
        known = None if region.is_foreign(usual.element) else self.choice_at(region, usual)
        if not known or (own.best and own.doubt):
            return own
        if own.choice:
            if self.overlap(own.choice.value, known.value):
                return own
            better = self.better(region, own.choice, known, usual)
            return Verdict(better) if better else Verdict(own.choice, rival=known)
        likeliest = filter(None, (own.best, own.rival))
        is_among = not own.best or any(self.overlap(it.value, known.value) for it in likeliest)
        return Verdict(known) if usual.is_sure and is_among else own


class Region:
    """A page read as one kind. A kind whose pages have a shape of their own has a subclass."""

    def __init__(self, page: Page, types: Sequence[str], fields: Mapping[str, Field]) -> None:
        self.page, self.layout = page, page.shared(Layout)
        self.language = self.layout.language
        self.types, self.fields = types, fields
        self._verdicts: dict[str, Verdict[Any]] = {}
        self._usual: Mapping[str, Usual] = {}
        self._shared: dict[Callable[[Any], Any], Any] = {}
        title = page.shared(_title_without_entities)
        #: The schema.org entities that describe the subject.
        self.entities = self.own_among(self.typed_entities(), title)
        names = [name for entity in self.entities if (name := _name_of(entity))]
        if names and not (title and title.value == names[0]):
            title = title_of(self.layout, names[0])
        self.title = title.value if title else ""
        self.heading = title.element if title else None

    def expect(self, usual: Mapping[str, Usual]) -> None:
        """Take in what a site's template finds, before any field is read."""
        self._usual = usual
        for name in (name for name in usual if self.fields[name].is_title):
            if title := self.verdict(name).choice:
                self.title = title.value
                self.heading = usual[name].element if title.element is None else title.element

    def verdict(self, name: str) -> Verdict[Any]:
        """Read a field, once."""
        if name not in self._verdicts:
            field, usual = self.fields[name], self._usual.get(name)
            own = field.read(self)
            self._verdicts[name] = field.reconciled(self, own, usual) if usual else own
        return self._verdicts[name]

    def signs_from_elsewhere(self) -> dict[str, float]:
        """Return what the site's other pages say of this one's kind."""
        row = self.page.whole.linked_as
        taken = [
            name for name, own in self._usual.items() if own.is_sure and self.verdict(name).best
        ]
        return {
            "built_like_known_pages": len(taken) > 1,
            "named_like_known_pages": len(taken) == 1,
            "named_by_a_row": bool(row) and is_alike(row, self.title),
        }

    def shared(self, factory: Callable[["Region"], _T]) -> _T:
        """Return the one object that ``factory`` makes of this region, for several fields."""
        if factory not in self._shared:
            self._shared[factory] = factory(self)
        return self._shared[factory]  # type: ignore[no-any-return]

    def typed_entities(self) -> list[Entity]:
        """List the entities that may be the subject."""
        return self.layout.entities(*self.types)

    def own_among(self, entities: list[Entity], title: Choice[str] | None) -> list[Entity]:
        """Pick the entities that fit the page best, by their address and their name."""
        titles = [*([title.value] if title else ()), *filter(None, [self.layout.meta("og:title")])]
        fits = [self.fit(entity, titles) for entity in entities]
        best = max(fits, default=())
        if any(best):
            found = [entity for entity, fit in zip(entities, fits, strict=True) if fit == best]
            # The name of a category is a part of many of its entries' names.
            return found if any(best[:2]) or len(found) <= _MOST_ALIKE else []
        return entities if len(entities) == 1 and not _name_of(entities[0]) else []

    def fit(self, entity: Entity, titles: list[str]) -> tuple[bool, ...]:
        """Tell whether an entity is the subject: surely, likely, and perhaps."""
        name, links = _name_of(entity) or "", _addresses_of(entity) if self.page.url else []
        is_here = any(map(self.layout.is_own, links))
        is_elsewhere = bool(links) and not is_here
        is_same = any(name.casefold() == title.casefold() for title in titles)
        is_like = not is_elsewhere and any(is_alike(name, title) for title in titles)
        return is_same and not is_elsewhere, is_same or (is_here and is_like), is_here or is_like

    @cached_property
    def statements(self) -> list[Statement]:
        """What each source of metadata says of the subject."""
        return [Statement(MARKUP, own, offers_of(self.layout, own)) for own in self.entities]

    @cached_property
    def offers(self) -> list[Offer]:
        """The offers that the page is about, by all its sources."""
        return [offer for statement in self.statements for offer in statement.terms]

    @cached_property
    def buttons(self) -> list[Element]:
        """The controls that order the subject, for a kind that has them."""
        return []

    @cached_property
    def _anchor(self) -> int | None:
        anchor = self.heading if self.heading is not None else next(iter(self.buttons), None)
        return None if anchor is None else self.layout.position(anchor)

    @cached_property
    def start(self) -> int:
        """The position of the region's first text."""
        return max((self._anchor or 0) - _BEFORE, 0)

    @cached_property
    def end(self) -> int:
        return min((self._anchor or 0) + _AFTER, len(self.layout.nodes))

    def texts(self, longest: int) -> Iterator[tuple[int, TextNode]]:
        """Yield the short texts in which a field may stand, with their positions."""
        near = enumerate(self.layout.nodes[self.start : self.end], self.start)
        return ((position, node) for position, node in near if len(node.text) <= longest)

    def follows_title(self, position: int) -> bool:
        return self.heading is None or position >= self.layout.position(self.heading)

    def flags(self, element: Element) -> Flags:
        """Classify an element. What also holds for the title says nothing against it."""
        return self.layout.flags(element, self.heading)

    def is_foreign(self, element: Element) -> bool:
        """Tell whether an element is about another subject: a recommendation, or a card."""
        is_recommended = Flags.RECOMMENDED in self.flags(element)
        if is_recommended or not self.layout.is_listed(element, self.heading):
            return is_recommended
        # What only looks like a card may hold a value just where the site's other pages have it.
        usual = (own.element for own in self._usual.values() if own.is_sure)
        return self.layout.card(element) not in map(self.layout.card, usual)

    def nearness(self, position: int) -> float:
        """Return 1 at the title, and less the farther from it a position is."""
        distance = _AFTER if self._anchor is None else position - self._anchor
        return _NEAR / (_NEAR + max(distance, -_ABOVE * distance))

    def place(self, element: Element, position: int) -> dict[str, float]:
        """Return the evidence of a value's place, by the names in ``weights.PLACE``."""
        flags = self.flags(element)
        return {
            "near_the_title": self.nearness(position),
            "aside": bool(flags & Flags.NAVIGATION) or bool(flags & Flags.ASIDE) / 2,
            "hidden": bool(flags & Flags.UNSEEN),
        }


def _title_without_entities(page: Page) -> Choice[str] | None:
    return title_of(page.shared(Layout))


def _name_of(entity: Entity) -> str | None:
    return stated.text([entity.get(key) for key in ("headline", "name", "title")])


def _addresses_of(entity: Entity) -> list[Any]:
    """List the pages that an entity says it is on."""
    page = entity.get("mainEntityOfPage")
    links = [entity.get("url"), page if isinstance(page, str) else None]
    links += (own.get("@id") for own in stated.objects(page))
    links += (offer.get("url") for offer in stated.objects(entity.get("offers")))
    return list(filter(None, links))
