"""Ways to name one element."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tinycss2.serializer import serialize_identifier, serialize_string_value

from scrapy_extract.learning.weights import VAGUE, WEAK, Candidate, propose
from scrapy_extract.page.classes import is_generated, is_stable, is_state, is_utility
from scrapy_extract.selectors.syntax import css_tag, place_of, position, tag_of, xpath_literal
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import previous_of, up_to
from scrapy_extract.values.lexicon import is_named
from scrapy_extract.values.matching import letters_and_digits

# CSS modules put a lasting name before the generated part.
_MODULE = re.compile(r"^([A-Za-z][\w-]*?[a-z](?:__|--|___))[\w-]{5,8}$")
_ATTRIBUTES = {
    **dict.fromkeys(("itemprop", "property"), "microdata"),
    **dict.fromkeys(("data-testid", "data-test", "data-qa", "data-cy"), "test_attribute"),
    **dict.fromkeys(("data-label", "data-th", "headers"), "test_attribute"),
    **dict.fromkeys(("data-title", "itemtype", "name", "rel"), "naming_attribute"),
    **dict.fromkeys(("align", "valign", "width", "colspan", "size"), "layout_attribute"),
    **dict.fromkeys(("target", "border", "cellpadding"), "layout_attribute"),
    "role": "data_attribute",
}
_TAGS = {
    "h1": "heading",
    **dict.fromkeys(("title", "article", "ins", "main", "time", "address"), "telling_tag"),
    **dict.fromkeys(("h2", "h3", "h4"), "subheading"),
}
_CLASSES_READ = 12
_LONGEST_VALUE = 60


class Name(NamedTuple):
    """One test of an element, in both languages."""

    css: str
    xpath: str


def names(element: Element, field: str = "", avoid: Iterable[str] = ()) -> list[Candidate[Name]]:
    """List an element's names, cheapest first. None holds one of the values in ``avoid``."""
    step, tag = tag_of(element), css_tag(element)
    is_field = is_named(field, step)
    kind = _TAGS.get(step, "telling_tag" if is_field else "bare_tag")
    found = [Candidate(Name(tag, step), {kind: 1, "named_for_field": is_field * 0.1})]
    for token, test in (*_by_id(element), *_by_class(element), *_by_attribute(element)):
        if not any(value in letters_and_digits(token) for value in avoid):
            css, predicate = test.proposal
            name = Name(css if css[0] == "#" else tag + css, f"{step}[{predicate}]")
            found.append(test.to(name, named_for_field=is_named(field, token)))
    return sorted(found)


_Tests = Iterator[tuple[str, Candidate[Name]]]


def _holding(attribute: str, operator: str, part: str) -> Name:
    function, text = "starts-with" if operator == "^" else "contains", xpath_literal(part)
    return Name(f'[{attribute}{operator}="{part}"]', f"{function}(@{attribute}, {text})")


def _by_id(element: Element) -> _Tests:
    ident = element.get("id", "").strip()
    if not ident or " " in ident or is_state(ident):
        return
    ending = re.search(r"[_-][A-Za-z]{4,}(?=(?:_\d+)?$)", ident)
    if not is_generated(ident) and not re.search(r"\d\d", ident):
        name = Name(f"#{serialize_identifier(ident)}", f"@id={xpath_literal(ident)}")
        yield ident, propose(name, id=1, has_digit=2 * any(map(str.isdigit, ident)))
    elif ending and not is_generated(ending[0][1:]):
        yield ending[0], propose(_holding("id", "*", ending[0]), part_of_name=1)
    elif opening := re.match(r"[A-Za-z_-]{4,}(?=\d+$)", ident):
        yield opening[0], propose(_holding("id", "^", opening[0]), part_of_name=1, step=1)


def _by_class(element: Element) -> _Tests:
    for place, token in enumerate(element.get("class", "").split()[:_CLASSES_READ]):
        if is_stable(token):
            name = Name(f".{serialize_identifier(token)}", f"has-class({xpath_literal(token)})")
            evidence = {
                "class": 1,
                "has_digit": any(map(str.isdigit, token)),
                # The first class says what an element is, and later ones how it is.
                "later_class": place,
                "modifier_class": "--" in token,
            }
            yield token, Candidate(name, {"utility_class": 1} if is_utility(token) else evidence)
        elif (module := _MODULE.match(token)) and not is_state(token):
            yield module[1], propose(_holding("class", "*", module[1]), part_of_name=1)


def _by_attribute(element: Element) -> _Tests:
    for attribute, value in element.items():
        kind = _ATTRIBUTES.get(attribute)
        is_lasting = kind == "layout_attribute" or not re.search(r"\d\d", value)
        if kind and is_lasting and 0 < len(value) < _LONGEST_VALUE:
            css = f'[{attribute}="{serialize_string_value(value)}"]'
            yield value, Candidate(Name(css, f"@{attribute}={xpath_literal(value)}"), {kind: 1})
        elif re.fullmatch(r"data-(?!v-)[a-z-]+|datetime|itemscope", attribute):
            yield attribute, propose(Name(f"[{attribute}]", f"@{attribute}"), data_attribute=1)
    for operator, part in _link_kinds(element.get("href", "")):
        yield part, propose(_holding("href", operator, part), link_kind=1)


def _link_kinds(href: str) -> list[tuple[str, str]]:
    """What links of one kind share: a scheme, a file type, a folder or a script's name."""
    if scheme := re.match("mailto:|tel:", href):
        return [("^", scheme[0])]
    path = re.sub(r"^(?:\w+:)?//[^/]*", "", href).partition("?")[0]
    marks = re.findall(r"\.(?:pdf|docx?|zip|mp3|csv|xlsx?)$", path, re.IGNORECASE)
    marks += re.findall(r"(?=(/[A-Za-z_-]{1,20}/))", path)[:2]
    if "?" in href:
        marks += re.findall(r"[A-Za-z_]{4,}(?:\.[a-z]+)?$", path)
    return [("*", mark) for mark in marks]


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
