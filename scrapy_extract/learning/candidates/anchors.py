"""Selectors for an element inside a record, by its name or its place."""

from collections.abc import Iterator
from itertools import islice

from scrapy_extract.learning.candidates.names import Name, names
from scrapy_extract.learning.weights import VAGUE, WEAK, Candidate, propose
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import previous_of, up_to
from scrapy_extract.selectors.writing import place_of, position, tag_of

Selectors = Iterator[Candidate[str]]

_NAMES_TRIED = 3
_LEVELS_TRIED = 8


class Anchors:
    def __init__(self, field: str, avoid: frozenset[str]) -> None:
        self._field = field
        #: The examples' own values, which no selector may rest on.
        self._avoid = avoid
        self._known: dict[Element, list[Candidate[Name]]] = {}

    def names(self, element: Element, count: int = _NAMES_TRIED) -> list[Candidate[Name]]:
        if element not in self._known:
            self._known[element] = names(element, self._field, self._avoid)
        return self._known[element][:count]

    def with_tag(self, element: Element, count: int) -> list[Candidate[Name]]:
        """The cheapest names, and last the bare tag if it is not among them."""
        best = self.names(element, count)
        return best + [it for it in self._known[element][count:] if "[" not in it.proposal.xpath]

    def by_name(self, element: Element, scope: Element) -> Selectors:
        if element is scope:
            yield propose("", record_itself=1)
            return
        is_page = scope.getparent() is None
        own = self.with_tag(element, _NAMES_TRIED + 1)
        own = own if is_page else [_in_a_list(name, scope) for name in own]
        for name in own:
            # A bare tag says little in a record, and nothing on a whole page.
            kind = "vague_on_page" if is_page else "alone_in_record"
            yield name.to(name.proposal.css, **{kind: name.cost >= WEAK})
        if (before := previous_of(element)) is not None:
            for name in self.names(before, 2):
                if name.cost <= WEAK:
                    yield name.to(f"{name.proposal.css} + {own[0].proposal.css}", detour=1, step=3)
        path, inner = propose(""), element
        for height, outer in enumerate(islice(up_to(element, scope), 1, _LEVELS_TRIED + 1)):
            is_counted = bool(place_of(inner))
            steps = f"> {position(inner)} {path.proposal}".strip()
            path = path.to(steps, position=is_counted, step=not is_counted)
            if outer is scope:
                yield path.to(path.proposal, from_record=1)
                return
            yield from self._under(outer, height, path, own, is_page=is_page)
            inner = outer

    def _under(
        self,
        outer: Element,
        height: int,
        path: Candidate[str],
        own: list[Candidate[Name]],
        *,
        is_page: bool,
    ) -> Selectors:
        for anchor in self.names(outer):
            if anchor.cost >= VAGUE and height and is_page:
                continue
            css = anchor.proposal.css
            is_vague = is_page and anchor.has("utility_class", "bare_tag", "layout_attribute")
            start = anchor.to(css, level=height + 2, vague_on_page=is_vague)
            for name in own:
                yield start.plus(name).to(f"{css} {name.proposal.css}")
                if not height:
                    yield start.plus(name).to(f"{css} > {name.proposal.css}", level=1)
            yield start.plus(path, 1).to(f"{css} {path.proposal}", exact_path=1, level=-4)

    def by_xpath(self, element: Element, scope: Element) -> Selectors:
        """The same in XPath, which can go on to a text node."""
        for name in self.names(element):
            is_vague = scope.getparent() is None and name.cost >= WEAK
            yield name.to(f".//{name.proposal.xpath}", vague_on_page=is_vague)
        path = propose("")
        for inner in islice(up_to(element, scope), _LEVELS_TRIED // 2 + 1):
            if inner is scope:
                yield path.to(f".{path.proposal}", from_record=1)
                return
            for name in self.names(inner, 2) if path.proposal else ():
                if name.cost <= WEAK:
                    xpath = f".//{name.proposal.xpath}{path.proposal}"
                    yield name.plus(path, 1).to(xpath, detour=1)
            place = place_of(inner)
            step = f"{tag_of(inner)}[{place}]" if place else tag_of(inner)
            path = path.to(f"/{step}{path.proposal}", position=bool(place), step=not place)


def _in_a_list(name: Candidate[Name], record: Element) -> Candidate[Name]:
    """Raise the cost of a name that these records may have by luck."""
    # A record's only link needs no folder to tell it apart, and the next page may use another.
    targets = {link.get("href") for link in record.iter("a")}
    is_needless = '[href*="/' in name.proposal.css and len(targets) == 1
    return name.to(name.proposal, one_row_only=name.has("id") or is_needless)
